//! An agent's requests as proposals, and the developer's decisions as answers.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, ReadTextFileRequest, ReadTextFileResponse, RequestPermissionRequest,
    RequestPermissionResponse, ToolCall, ToolCallStatus, ToolKind, WriteTextFileRequest,
    WriteTextFileResponse,
};
use agent_client_protocol::{Error as Refusal, ErrorCode};
use bstr::ByteSlice;
use countersign_review::files::{self, File};
use countersign_review::journal::Origin;
use countersign_review::proposals::{FileChange, Offer, Proposal, Subject, Verdict, Writer};
use countersign_review::settings::Scope;
use countersign_review::workspace::real_path;
use countersign_review::{Error, ErrorKind, Result, fail};
use countersign_text::lines::without_bom;
use countersign_text::merge::{retyped, shows};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::edit::effect;
use super::session::{Session, Writing};
use super::{Request, cancelled, choosing};
use crate::driver::{Driver, Halt};

pub(super) enum Ruling {
    /// By the developer, or at once by the policy.
    Decided(Box<Proposal>, Origin),
    /// It could not be put before the developer.
    Refused(Error),
}

impl Session<'_> {
    /// Answers what needs no decision, and hands back the rest.
    pub fn answer_at_once(&mut self, request: Request) -> Result<Option<Request>> {
        match request {
            Request::Read(asked, responder) if !self.is_secret(&asked.path) => {
                responder.respond_with_result(self.read(&asked)).ok();
            }
            Request::Write(asked, responder) if self.write_allowed(&asked)? => {
                responder.respond(WriteTextFileResponse::new()).ok();
            }
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    pub async fn decide(&mut self, request: &Request) -> Result<Ruling, Halt> {
        let driver = self.driver;
        let offered = self.offer(request);
        let proposed = offered.and_then(|(offer, why)| driver.peer.propose(driver.id, offer, why));
        let proposal = match proposed {
            Ok(proposal) => proposal,
            Err(error) => return Ok(Ruling::Refused(error)),
        };
        let origin = if proposal.is_waiting() { Origin::Decision } else { Origin::Policy };
        let deciding = async {
            let proposal = driver.decision(proposal, || Ok(request.is_cancelled())).await?;
            hold(driver, &proposal).await.map(|()| proposal)
        };
        tokio::select! {
            proposal = deciding => return Ok(Ruling::Decided(proposal?.into(), origin)),
            () = self.connection.gone() => {}
        }
        Err(self.connection.failure(None).await.into())
    }

    pub async fn answer(&mut self, request: Request, ruling: Ruling) -> Result<(), Halt> {
        self.driver.live_run()?;
        let (proposal, origin) = match ruling {
            Ruling::Decided(proposal, origin) => (proposal, origin),
            Ruling::Refused(error) => {
                self.driver.log(format_args!("refused: {}", error.cause))?;
                self.refuse(request, format!("Countersign refused your last call: {error}"));
                return Ok(());
            }
        };
        if request.is_cancelled() {
            request.refuse();
            return Ok(());
        }
        let outcome = self.driver.peer.outcome(&proposal)?;
        let instead = match (&request, proposal.writer()) {
            _ if !proposal.verdicts.contains(&Verdict::Approved) => {
                Some("It was not done. Do not do it in another way.".to_owned())
            }
            (Request::Permission(asked, _), Some(Writer::Agent)) => {
                hold(self.driver, &proposal).await?;
                self.expect(&self.call(asked), &proposal, origin)?
            }
            _ => (!proposal.is_approved()).then(|| WRITTEN.to_owned()),
        };
        if let Some(instead) = instead {
            self.refuse(request, outcome + &instead);
            return Ok(());
        }
        self.updates.extend((!proposal.is_plainly_approved()).then_some(outcome));
        self.allow(request);
        Ok(())
    }

    fn allow(&mut self, request: Request) {
        let sent = match request {
            Request::Permission(asked, responder) => {
                let call = self.call(&asked).status(ToolCallStatus::InProgress);
                self.calls.insert(call.tool_call_id.clone(), call);
                responder.respond(allowing(&asked).unwrap_or_else(cancelled))
            }
            Request::Read(asked, responder) => responder.respond_with_result(self.read(&asked)),
            Request::Write(_, responder) => responder.respond(WriteTextFileResponse::new()),
        };
        // An agent that is gone is noticed by whoever listens to it next.
        sent.ok();
    }

    /// With the reason why it needs more care than most.
    fn offer(&self, request: &Request) -> Result<(Offer, Option<String>)> {
        let (home, workspace) = (&self.driver.peer.home, &self.driver.workspace);
        match request {
            Request::Permission(asked, _) if allowing(asked).is_none() => {
                fail!("the agent offers no way to allow this call just once")
            }
            Request::Permission(asked, _) => match effect(&self.call(asked), home, workspace)? {
                Some(effect) => {
                    Ok((Offer::Edit { changes: effect.changes, writer: Writer::Agent }, None))
                }
                None => self.subject(asked).map(|(subject, why)| (Offer::Other(subject), why)),
            },
            Request::Read(asked, _) => {
                let real = workspace.resolve(home, &asked.path)?;
                let path = workspace.secret(&asked.path).unwrap_or(real);
                Ok((Offer::Other(Subject::Read { path }), None))
            }
            Request::Write(asked, _) => {
                let path = workspace.resolve(home, &asked.path)?;
                let before = files::read(&path)?;
                let after = Some(match &before {
                    Some(file) => {
                        file.with_content(retyped(&file.content, &asked.content).map_err(|_| {
                            Error::new("it changes a line with bytes that are not UTF-8")
                        })?)
                    }
                    None => File::new(asked.content.clone().into_bytes()),
                });
                let changes = vec![FileChange { path, renamed_to: None, before, after }];
                Ok((Offer::Edit { changes, writer: Writer::Countersign }, None))
            }
        }
    }

    fn subject(&self, asked: &RequestPermissionRequest) -> Result<(Subject, Option<String>)> {
        let (call, workspace) = (self.call(asked), &self.driver.workspace);
        let real = |path: &Path| real_path(&workspace.root.join(path));
        let input = call.raw_input.as_ref().unwrap_or(&Value::Null);
        match (call.kind, &input["command"], &input["url"], &call.locations[..]) {
            (ToolKind::Execute, Value::String(command), ..) => {
                // OpenCode names the folder only where it announces the call.
                let announced =
                    self.calls.get(&call.tool_call_id).and_then(|it| it.raw_input.as_ref());
                let mut folders = [input].into_iter().chain(announced).flat_map(|input| {
                    ["workdir", "dir_path", "cwd"].map(|key| input[key].as_str())
                });
                let folder = real(Path::new(folders.find_map(|it| it).unwrap_or_default()))?;
                let elsewhere = (folder != workspace.root)
                    .then(|| format!("it runs in {}", workspace.name(&folder)));
                return Ok((
                    Subject::Command { command: command.clone(), sandboxed: false },
                    elsewhere,
                ));
            }
            (ToolKind::Fetch, _, Value::String(url), _) => {
                return Ok((Subject::Fetch { url: url.clone() }, None));
            }
            (ToolKind::Read, _, _, [place]) => {
                // The agent's own rules ask about this one, so no policy of ours lets it through.
                let why = format!("{} asks before it reads this", self.agent.name);
                return Ok((Subject::Read { path: real(&place.path)? }, Some(why)));
            }
            (ToolKind::Edit | ToolKind::Delete | ToolKind::Move, _, _, places) => {
                for place in places {
                    let path = workspace.resolve(&self.driver.peer.home, &place.path)?;
                    workspace.require_writable(&path)?;
                }
            }
            _ => {}
        }
        let arguments = match call.content.is_empty() {
            true => input.clone(),
            false => json!({ "input": input, "content": call.content }),
        };
        Ok((Subject::Tool { name: call.title, arguments, scope: Some(Scope::Write) }, None))
    }

    /// Lets the agent write if that gives just what was approved. Otherwise Countersign writes,
    /// since an answer cannot change a call, and this returns what to tell the agent.
    fn expect(
        &mut self,
        call: &ToolCall,
        edit: &Proposal,
        origin: Origin,
    ) -> Result<Option<String>> {
        let (peer, workspace) = (&self.driver.peer, &self.driver.workspace);
        let written = peer.approved(edit).and_then(|approved| {
            let is_as_called =
                effect(call, &peer.home, workspace).ok().flatten().is_some_and(|now| {
                    now.certain
                        && now.changes.iter().filter(|it| it.before != it.after).eq(&approved)
                });
            if !is_as_called {
                return peer
                    .write_instead(edit, approved, origin)
                    .map(|()| Some(WRITTEN.to_owned()));
            }
            let (call, writes) = (call.tool_call_id.clone(), peer.writes_for(&approved)?);
            // Codex's sandbox lets it write an allowed file, but not make the folder for it.
            for folder in writes.iter().filter_map(|write| write.path.parent()) {
                std::fs::create_dir_all(folder).ok();
            }
            self.writing = Some(Writing { call, writes, origin, since: Instant::now() });
            Ok(None)
        });
        match written {
            Err(Error { kind: ErrorKind::Conflict, cause, .. }) => {
                self.driver.log(format_args!("{} was not applied: {cause}", edit.id))?;
                Ok(Some(format!("But {cause}, so nothing was written. Read it again.")))
            }
            other => other,
        }
    }

    /// Carries out a write that needs no new decision. Gemini CLI makes an allowed edit in this
    /// way, and OpenCode does so besides writing the file itself.
    fn write_allowed(&mut self, asked: &WriteTextFileRequest) -> Result<bool> {
        let (peer, workspace) = (&self.driver.peer, &self.driver.workspace);
        let Ok(path) = workspace.resolve(&peer.home, &asked.path) else { return Ok(false) };
        let Ok(now) = files::read(&path) else { return Ok(false) };
        let text = without_bom(asked.content.as_bytes());
        let mut writes = self.writing.iter().flat_map(|writing| &writing.writes);
        let Some(write) = writes.find(|write| write.path == path) else {
            return Ok(!self.is_secret(&asked.path)
                && now.is_some_and(|now| without_bom(&now.content) == text));
        };
        let Some(approved) = peer.load(&write.after)?.filter(|file| shows(text, &file.content))
        else {
            return self.end_writing(false).map(|()| false);
        };
        if now == peer.load(&write.before)? {
            files::write(&path, &approved)?;
        }
        Ok(true)
    }

    /// From the disk, where the agent's own tools and commands look too.
    fn read(&self, asked: &ReadTextFileRequest) -> Result<ReadTextFileResponse, Refusal> {
        let path = self.driver.workspace.resolve(&self.driver.peer.home, &asked.path);
        let text = path.and_then(|path| files::read_text(&path));
        let text =
            match text.map_err(|error| Refusal::new(ErrorCode::INVALID_PARAMS, error.cause))? {
                Some(text) => text,
                None if self.agent.reads_missing_files() => Vec::new(),
                None => {
                    return Err(ErrorCode::RESOURCE_NOT_FOUND.into());
                }
            };
        let lines = text.lines_with_terminator().skip(asked.line.unwrap_or(1).max(1) as usize - 1);
        let lines = lines.take(asked.limit.map_or(usize::MAX, |limit| limit as usize));
        Ok(ReadTextFileResponse::new(lines.map(<[u8]>::to_str_lossy).collect::<String>()))
    }

    /// A path outside the workspace is not: it is refused without a question.
    fn is_secret(&self, named: &Path) -> bool {
        let workspace = &self.driver.workspace;
        workspace.resolve(&self.driver.peer.home, named).is_ok()
            && workspace.secret(named).is_some()
    }

    /// A request holds only what is new about its call.
    fn call(&self, asked: &RequestPermissionRequest) -> ToolCall {
        let id = &asked.tool_call.tool_call_id;
        let mut call = self.calls.get(id).cloned().unwrap_or_else(|| ToolCall::new(id.clone(), ""));
        call.update(asked.tool_call.fields.clone());
        call
    }
}

const WRITTEN: &str = "Your call shows as refused, but Countersign has written what was approved. \
    Read the file before you edit it again.";

/// An agent writes to the disk, so its edit waits while one of the files has unsaved typing.
async fn hold(driver: &Driver, edit: &Proposal) -> Result<()> {
    if edit.writer() != Some(Writer::Agent) || !edit.verdicts.contains(&Verdict::Approved) {
        return Ok(());
    }
    let mut named = None;
    let saved = driver.wait(|| {
        let Some(path) = driver.peer.unsaved_file_of(edit)? else { return Ok(Some(())) };
        let name = driver.workspace.name(&path);
        if named.replace(path) != named {
            driver.log(format_args!("waiting for you to save {name}, which has unsaved typing"))?;
        }
        Ok(None)
    });
    saved.await
}

/// Never "always": the agent would stop asking.
fn allowing(asked: &RequestPermissionRequest) -> Option<RequestPermissionResponse> {
    choosing(asked, PermissionOptionKind::AllowOnce)
}
