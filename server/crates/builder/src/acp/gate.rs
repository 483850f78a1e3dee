//! An agent's requests as proposals of its conversation, and the decisions as answers.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ToolCall, ToolCallId, ToolCallStatus, WriteTextFileRequest, WriteTextFileResponse,
};
use countersign_agents::conversation::{ApprovedEdit, Conversation, Decided, Event};
use countersign_review::proposals::{Proposal, Verdict, Writer};
use countersign_text::lines::without_bom;
use countersign_text::merge::shows;
use countersign_workspace::{Error, Result, files};
use tokio::time::Instant;

use super::connection::{Request, cancelled};
use super::edit::effect;
use super::offer::{Requests, allowing};
use crate::driver::{Driver, Halt};

pub struct Gate<'a> {
    pub driver: &'a Driver,
    pub conversation: Conversation<'a>,
    pub requests: Requests<'a>,
    pub writing: Option<Writing>,
}

/// The edit that the agent was allowed and is now making.
pub struct Writing {
    pub call: ToolCallId,
    paths: Vec<PathBuf>,
    pub since: Instant,
}

pub enum Ruling {
    Decided(Box<Decided>),
    /// It could not be put before the developer.
    Refused(Error),
}

const WRITTEN: &str = "Your call shows as refused, but Countersign has written what was approved. \
    Read the file before you edit it again.";

impl Gate<'_> {
    /// Answers what needs no decision, and hands back the rest.
    pub fn answer_at_once(&mut self, request: Request) -> Result<Option<Request>> {
        match request {
            Request::Read(asked, responder) if !self.requests.is_secret(&asked.path) => {
                responder.respond_with_result(self.requests.read(&asked)).ok();
            }
            Request::Write(asked, responder) if self.write_allowed(&asked)? => {
                responder.respond(WriteTextFileResponse::new()).ok();
            }
            other => return Ok(Some(other)),
        }
        Ok(None)
    }

    /// Proposes what the request asks for, and waits for the decision.
    pub async fn decide(&self, request: &Request) -> Result<Ruling> {
        let offered = self.requests.offer(request);
        let (proposal, origin) =
            match offered.and_then(|(offer, caution)| self.conversation.propose(offer, caution)) {
                Ok(proposed) => proposed,
                Err(error) => return Ok(Ruling::Refused(error)),
            };
        let proposal = self.driver.decision(proposal, || Ok(request.is_cancelled())).await?;
        self.wait_until_saved(&proposal).await?;
        Ok(Ruling::Decided(Decided { proposal, origin }.into()))
    }

    /// Says why the request must be refused. `None` if it can be allowed.
    pub async fn objection(
        &mut self,
        request: &Request,
        decided: &Decided,
    ) -> Result<Option<String>, Halt> {
        let proposal = &decided.proposal;
        let result = match (request, proposal.writer()) {
            _ if !proposal.verdicts.contains(&Verdict::Approved) => {
                Some("It was not done. Do not do it in another way.".to_owned())
            }
            (Request::Permission(asked, _), Some(Writer::Agent)) => {
                self.wait_until_saved(proposal).await?;
                self.begin_writing(&self.requests.call(asked), decided).or_else(|error| {
                    self.conversation.explain_conflict(proposal, error).map(Some)
                })?
            }
            _ => (!proposal.is_approved()).then(|| WRITTEN.to_owned()),
        };
        Ok(result.map(|result| self.conversation.refusal(proposal, &result)).transpose()?)
    }

    pub fn allow(&mut self, request: Request) {
        let sent = match request {
            Request::Permission(asked, responder) => {
                let call = self.requests.call(&asked).status(ToolCallStatus::InProgress);
                self.requests.calls.insert(call.tool_call_id.clone(), call);
                responder.respond(allowing(&asked).unwrap_or_else(cancelled))
            }
            Request::Read(asked, responder) => {
                responder.respond_with_result(self.requests.read(&asked))
            }
            Request::Write(_, responder) => responder.respond(WriteTextFileResponse::new()),
        };
        // An agent that is gone is noticed by whoever listens to it next.
        sent.ok();
    }

    /// Journals what the allowed edit really wrote.
    pub fn end_writing(&mut self, is_done: bool) -> Result<()> {
        let Some(Writing { paths, .. }) = &self.writing.take() else { return Ok(()) };
        self.conversation.handle(match is_done {
            true => Event::EditMade { paths, overwritten: None },
            false => Event::EditUnconfirmed(paths),
        })
    }

    /// Lets the agent write if that gives just what was approved. Otherwise Countersign writes,
    /// since an answer cannot change a call, and this returns what to tell the agent.
    fn begin_writing(&mut self, call: &ToolCall, decided: &Decided) -> Result<Option<String>> {
        let Driver { peer, workspace, .. } = self.driver;
        let called =
            effect(call, &peer.home, workspace).ok().flatten().and_then(|it| it.if_certain());
        let ApprovedEdit { changes, is_as_called } =
            self.conversation.approved_edit(&decided.proposal, called)?;
        if !is_as_called {
            peer.gate().write_instead(&decided.proposal, changes, decided.origin.clone())?;
            return Ok(Some(WRITTEN.to_owned()));
        }
        let paths = Vec::from_iter(changes.iter().map(|change| change.path.clone()));
        self.conversation.expect_edit(decided, paths.clone(), &changes, true)?;
        // An agent's sandbox may let it write an allowed file, but not make the folder for it.
        for folder in paths.iter().filter_map(|path| path.parent()) {
            std::fs::create_dir_all(folder).ok();
        }
        self.writing =
            Some(Writing { call: call.tool_call_id.clone(), paths, since: Instant::now() });
        Ok(None)
    }

    /// Carries out a write that needs no new decision. Some agents make an allowed edit in this
    /// way, and some do so besides writing the file themselves.
    fn write_allowed(&mut self, asked: &WriteTextFileRequest) -> Result<bool> {
        let (peer, workspace) = (&self.driver.peer, &self.driver.workspace);
        let Ok(path) = workspace.resolve(&peer.home, &asked.path) else { return Ok(false) };
        let Ok(now) = files::read(&path) else { return Ok(false) };
        let text = without_bom(asked.content.as_bytes());
        let Some(write) = self.conversation.expected_write(&path)? else {
            return Ok(!self.requests.is_secret(&asked.path)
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

    async fn wait_until_saved(&self, edit: &Proposal) -> Result<()> {
        if edit.writer() != Some(Writer::Agent) || !edit.verdicts.contains(&Verdict::Approved) {
            return Ok(());
        }
        let paths = edit.files().iter().flat_map(|file| file.paths()).cloned().collect();
        let mut is_saved = self.conversation.saved_check(edit.run, paths, |_| {});
        self.driver.wait(|| Ok(is_saved()?.then_some(()))).await
    }
}
