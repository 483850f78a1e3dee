//! Answers a question through an ACP agent. It may read ordinary files, and every other request of
//! it is refused.

use std::cell::RefCell;
use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, PermissionOptionKind, ReadTextFileRequest, ReadTextFileResponse, SessionUpdate,
    ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate, ToolKind,
};
use agent_client_protocol::{Error as Refusal, ErrorCode};
use countersign_agents::guard::NO_RUN;
use countersign_workspace::{RUN_VARIABLE, Result, Workspace, fail};
use serde_json::{Value, json};

use super::writer::AnswerWriter;
use crate::acp::{Agent, Connection, Incoming, Request, cancelled, choosing};

/// Starts the agent, marked as inside a run so that the developer's own commands refuse it.
pub async fn open(agent: &Agent, workspace: &Workspace) -> Result<Connection> {
    Connection::open(agent, &workspace.root, &[(RUN_VARIABLE, NO_RUN)]).await
}

pub async fn answer(
    writer: &RefCell<AnswerWriter<'_, '_>>,
    connection: &mut Connection,
    prompt: String,
) -> Result<()> {
    connection.prompt(prompt)?;
    let (mut turn, mut refusals) = (Turn::default(), 0);
    loop {
        match connection.next().await {
            Some(Incoming::Update(update)) => turn.update(&mut writer.borrow_mut(), *update),
            Some(Incoming::Request(request)) => {
                refusals += usize::from(turn.request(&mut writer.borrow_mut(), *request));
                if refusals > MOST_REFUSALS {
                    fail!("it kept asking to do more than read");
                }
            }
            // Some agents end their turn at a refusal, and ACP cannot give them the reason. So the
            // agent is told why and asked again.
            Some(Incoming::Ended(_)) if turn.was_refused => {
                turn = Turn::default();
                connection.prompt(format!("{READ_ONLY} Answer the question without it."))?;
            }
            Some(Incoming::Ended(Ok(_))) => return writer.borrow_mut().require_words(),
            Some(Incoming::Ended(Err(error))) => return Err(connection.failure(Some(error)).await),
            None => return Err(connection.failure(None).await),
        }
    }
}

const READ_ONLY: &str = "That was refused: while you answer a question you can only read.";
const MOST_REFUSALS: usize = 10;

#[derive(Default)]
struct Turn {
    /// Each call that has not ended, with its output so far.
    calls: HashMap<ToolCallId, (ToolCall, String)>,
    /// Whether a request was refused and the agent has said nothing since.
    was_refused: bool,
}

impl Turn {
    fn update(&mut self, writer: &mut AnswerWriter<'_, '_>, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(piece) = chunk.content {
                    self.was_refused = false;
                    writer.say(&piece.text);
                }
            }
            SessionUpdate::ToolCall(call) => {
                writer.end_paragraph();
                self.update_call(writer, call.into());
            }
            SessionUpdate::ToolCallUpdate(update) => self.update_call(writer, update),
            _ => {}
        }
    }

    /// Most agents read with their own tools. The output that they report shows which lines they
    /// have read.
    fn update_call(&mut self, writer: &mut AnswerWriter<'_, '_>, update: ToolCallUpdate) {
        let id = update.tool_call_id;
        let known = self.calls.remove(&id);
        let (mut call, mut output) =
            known.unwrap_or_else(|| (ToolCall::new(id.clone(), ""), String::new()));
        call.update(update.fields);
        // Some agents read with commands, whose output comes in pieces.
        output += json!(update.meta)["terminal_output_delta"]["data"].as_str().unwrap_or_default();
        if call.status != ToolCallStatus::Completed {
            self.calls.insert(id, (call, output));
            return;
        }
        writer.activity(&call.title);
        output.push('\n');
        collect_strings(&json!([call.content, call.raw_output]), &mut output);
        writer.evidence.note_matches(&output);
        if call.kind == ToolKind::Read {
            call.locations
                .iter()
                .for_each(|place| writer.evidence.note_output(&place.path, &output));
        }
    }

    /// Responds to a request of the agent, and returns true if it was refused.
    fn request(&mut self, writer: &mut AnswerWriter<'_, '_>, request: Request) -> bool {
        let refusal = |why: String| Refusal::new(ErrorCode::INVALID_PARAMS, why);
        // A response can only fail if the agent has exited, which the next read reports.
        let what = match request {
            Request::Read(asked, responder) => {
                let text = read(writer, &asked).map_err(|error| refusal(error.cause));
                responder.respond_with_result(text.map(ReadTextFileResponse::new)).ok();
                return false;
            }
            Request::Write(asked, responder) => {
                responder.respond_with_error(refusal(READ_ONLY.to_owned())).ok();
                format!("write {}", writer.evidence.within().1.name(&asked.path))
            }
            Request::Permission(asked, responder) => {
                let once = choosing(&asked, PermissionOptionKind::RejectOnce);
                responder.respond(once.unwrap_or_else(cancelled)).ok();
                asked.tool_call.fields.title.unwrap_or_else(|| "a call".to_owned())
            }
        };
        writer.end_paragraph();
        writer.activity(&format!("refused: {what}"));
        self.was_refused = true;
        true
    }
}

fn read(writer: &mut AnswerWriter<'_, '_>, asked: &ReadTextFileRequest) -> Result<String> {
    let text = writer.evidence.open(&asked.path)?;
    let skipped = asked.line.unwrap_or(1).max(1) as usize - 1;
    let most = asked.limit.map_or(usize::MAX, |limit| limit as usize);
    writer.evidence.note(&text, |number, _| number > skipped && number - skipped <= most);
    Ok(text.lines.iter().skip(skipped).take(most).flat_map(|line| [line, "\n"]).collect())
}

/// Appends every string in a JSON value to `out`, each on a line of its own.
fn collect_strings(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => out.extend([text, "\n"]),
        Value::Array(values) => values.iter().for_each(|value| collect_strings(value, out)),
        Value::Object(fields) => fields.values().for_each(|value| collect_strings(value, out)),
        _ => {}
    }
}
