//! What an agent's request asks for, in the gate's terms, and the reads that need no gate.

use std::collections::HashMap;
use std::path::Path;

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, ReadTextFileRequest, ReadTextFileResponse, RequestPermissionRequest,
    RequestPermissionResponse, ToolCall, ToolCallId, ToolKind,
};
use agent_client_protocol::{Error as Refusal, ErrorCode};
use bstr::ByteSlice;
use countersign_agents::conversation::command_offer;
use countersign_review::gate::NewProposal;
use countersign_review::proposals::{FileChange, Subject, Writer};
use countersign_review::settings::ToolScope;
use countersign_text::merge::retyped;
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, Result, fail};
use serde_json::{Value, json};

use super::agent::Agent;
use super::connection::{Request, choosing};
use super::edit::effect;
use crate::driver::Driver;

/// Reads an agent's requests in the light of the tool calls that it has announced.
pub struct Requests<'a> {
    pub driver: &'a Driver,
    pub agent: &'a Agent,
    /// The tool calls that have not ended.
    pub calls: HashMap<ToolCallId, ToolCall>,
}

impl Requests<'_> {
    /// The offer, and a caution if it needs more care than most.
    pub fn offer(&self, request: &Request) -> Result<(NewProposal, Option<String>)> {
        let (home, workspace) = (&self.driver.peer.home, &self.driver.workspace);
        match request {
            Request::Permission(asked, _) if allowing(asked).is_none() => {
                fail!("the agent offers no way to allow this call just once")
            }
            Request::Permission(asked, _) => match effect(&self.call(asked), home, workspace)? {
                Some(effect) => {
                    Ok((NewProposal::Edit { changes: effect.changes, writer: Writer::Agent }, None))
                }
                None => self.other_offer(asked),
            },
            Request::Read(asked, _) => {
                let real = workspace.resolve(home, &asked.path)?;
                let path = workspace.secret(&asked.path).unwrap_or(real);
                Ok((NewProposal::Other(Subject::Read { path }), None))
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
                Ok((NewProposal::Edit { changes, writer: Writer::Countersign }, None))
            }
        }
    }

    fn other_offer(
        &self,
        asked: &RequestPermissionRequest,
    ) -> Result<(NewProposal, Option<String>)> {
        let (call, workspace) = (self.call(asked), &self.driver.workspace);
        let real = |path: &Path| real_path(&workspace.root.join(path));
        let input = call.raw_input.as_ref().unwrap_or(&Value::Null);
        match (call.kind, &input["command"], &input["url"], &call.locations[..]) {
            (ToolKind::Execute, Value::String(command), ..) => {
                // Some agents name the folder only where they announce the call.
                let announced =
                    self.calls.get(&call.tool_call_id).and_then(|it| it.raw_input.as_ref());
                let mut folders = [input].into_iter().chain(announced).flat_map(|input| {
                    ["workdir", "dir_path", "cwd"].map(|key| input[key].as_str())
                });
                let folder = Path::new(folders.find_map(|it| it).unwrap_or_default());
                let (offer, elsewhere) = command_offer(workspace, command, folder)?;
                let leaves = self.agent.sandbox_flag().filter(|flag| input[*flag] == true);
                let leaves = leaves.map(|_| "it asks to leave the agent's sandbox".to_owned());
                let cautions = elsewhere.into_iter().chain(leaves);
                return Ok((offer, cautions.reduce(|one, other| format!("{one}; {other}"))));
            }
            (ToolKind::Fetch, _, Value::String(url), _) => {
                return Ok((NewProposal::Other(Subject::Fetch { url: url.clone() }), None));
            }
            (ToolKind::Read, _, _, [place]) => {
                // The agent's own rules ask about this one, so no policy of ours lets it through.
                let why = format!("{} asks before it reads this", self.agent.name);
                return Ok((
                    NewProposal::Other(Subject::Read { path: real(&place.path)? }),
                    Some(why),
                ));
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
        Ok((
            NewProposal::Other(Subject::Tool {
                name: call.title,
                arguments,
                scope: Some(ToolScope::Write),
            }),
            None,
        ))
    }

    /// From the disk, where the agent's own tools and commands look too.
    pub fn read(&self, asked: &ReadTextFileRequest) -> Result<ReadTextFileResponse, Refusal> {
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

    /// Whether reading it needs approval. A path outside the workspace is refused unasked.
    pub fn is_secret(&self, named: &Path) -> bool {
        let workspace = &self.driver.workspace;
        workspace.resolve(&self.driver.peer.home, named).is_ok()
            && workspace.secret(named).is_some()
    }

    /// A request holds only what is new about its call.
    pub fn call(&self, asked: &RequestPermissionRequest) -> ToolCall {
        let id = &asked.tool_call.tool_call_id;
        let mut call = self.calls.get(id).cloned().unwrap_or_else(|| ToolCall::new(id.clone(), ""));
        call.update(asked.tool_call.fields.clone());
        call
    }
}

/// Never "always": the agent would stop asking.
pub fn allowing(asked: &RequestPermissionRequest) -> Option<RequestPermissionResponse> {
    choosing(asked, PermissionOptionKind::AllowOnce)
}
