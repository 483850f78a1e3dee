//! An agent's turns as one run: its prompts, its plan and words, and the checkpoints around it.
//!
//! The protocol has no way to tell an agent something within a turn. So when there is news for
//! it, such as a denial's reason, its turn is cancelled at a request, and the news is its next
//! prompt.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    ContentBlock, SessionUpdate, StopReason, ToolCall, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolKind,
};
use countersign_review::comments::Feedback;
use countersign_review::journal::{Origin, Write};
use countersign_review::runs::StepState;
use countersign_review::{RUN_VARIABLE, Result};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::gate::Ruling;
use super::{Agent, Connection, Incoming, Request};
use crate::driver::{Driver, Event, Halt};
use crate::tools::capped;

/// Has the agent work on the run until a turn ends with no news for it. Gives its last words.
pub async fn work(driver: &Driver, agent: &Agent, goal: String) -> Result<String, Halt> {
    let (run, root) = (driver.id.to_string(), &driver.workspace.root);
    let variables = [(RUN_VARIABLE, &*run)];
    let opening = Connection::open(agent, root, &variables);
    let mut connection = driver.checkpointed(&agent.name, opening).await??;
    let mut session = Session::new(driver, agent, &mut connection, goal);
    // No checkpoint is open while the developer decides: what changes then is their own doing.
    let mut ruled = None;
    while let Some(request) = driver.checkpointed(&agent.name, session.follow(ruled)).await?? {
        let ruling = session.decide(&request).await?;
        ruled = Some((request, ruling));
    }
    let summary = capped(session.said.trim());
    drop(session);
    connection.close().await;
    Ok(summary)
}

pub(super) struct Session<'a> {
    pub driver: &'a Driver,
    pub agent: &'a Agent,
    pub connection: &'a mut Connection,
    /// The tool calls that have not ended.
    pub calls: HashMap<ToolCallId, ToolCall>,
    /// The edit that the agent was allowed and is now making.
    pub writing: Option<Writing>,
    /// For the next prompt.
    pub updates: Vec<String>,
    turn: Turn,
    /// Requests wait for the edit before them, since they may be about the same file.
    queue: VecDeque<Request>,
    /// The comments in the last prompt, until the agent shows that it has them.
    in_flight: Option<Feedback>,
    /// Its latest message.
    said: String,
}

pub(super) struct Writing {
    pub call: ToolCallId,
    pub writes: Vec<Write>,
    pub origin: Origin,
    pub since: Instant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Over,
    Running,
    Cancelled,
}

/// How long a request waits for an agent to report the end of the edit before it.
const EDIT_PATIENCE: Duration = Duration::from_secs(10);

impl<'a> Session<'a> {
    fn new(
        driver: &'a Driver,
        agent: &'a Agent,
        connection: &'a mut Connection,
        goal: String,
    ) -> Self {
        let (calls, writing, queue, in_flight, said) = Default::default();
        let (updates, turn) = (vec![goal], Turn::Over);
        Self { driver, agent, connection, calls, writing, updates, turn, queue, in_flight, said }
    }

    /// Answers what was `ruled`, then goes on until the next request, or `None` at the end.
    async fn follow(&mut self, ruled: Option<(Request, Ruling)>) -> Result<Option<Request>, Halt> {
        if let Some((request, ruling)) = ruled {
            self.answer(request, ruling).await?;
        }
        loop {
            if self.turn == Turn::Over && !self.prompt()? {
                return Ok(None);
            }
            if let Some(request) = self.due()? {
                // A command that is still running may write while the developer decides.
                if !self.runs_a_command(&request) {
                    return Ok(Some(request));
                }
                let ruling = self.decide(&request).await?;
                self.answer(request, ruling).await?;
                continue;
            }
            let waited_for = self.writing.as_ref().filter(|_| !self.queue.is_empty());
            let incoming = match waited_for.map(|writing| writing.since + EDIT_PATIENCE) {
                Some(deadline) => timeout_at(deadline, self.connection.next()).await,
                None => Ok(self.connection.next().await),
            };
            match incoming {
                Ok(Some(incoming)) => self.take(incoming).await?,
                Ok(None) => return Err(self.connection.failure(None).await.into()),
                Err(_) => self.end_writing(false)?,
            }
        }
    }

    /// False if there is nothing to tell the agent.
    fn prompt(&mut self) -> Result<bool, Halt> {
        let comments = self.driver.peer.undelivered(&self.driver.workspace)?;
        if !comments.is_empty() {
            let comments = comments.markdown();
            self.updates
                .push(format!("The developer sent review comments. Address them.\n\n{comments}"));
        }
        if self.updates.is_empty() {
            return Ok(false);
        }
        self.driver.check()?;
        // At once, or the agent's own hooks would hand them over again.
        self.in_flight = Some(comments).filter(|comments| !comments.is_empty());
        self.in_flight
            .iter()
            .try_for_each(|comments| self.driver.peer.mark_sent(comments, true))?;
        self.connection.prompt(std::mem::take(&mut self.updates).join("\n\n"))?;
        self.turn = Turn::Running;
        self.said.clear();
        Ok(true)
    }

    /// The next request to put before the gate.
    fn due(&mut self) -> Result<Option<Request>, Halt> {
        while let Some(request) = self.queue.pop_front_if(|_| self.writing.is_none()) {
            self.driver.check()?;
            let comments = self.driver.peer.undelivered(&self.driver.workspace)?;
            let has_news = !self.updates.is_empty() || !comments.is_empty();
            if self.turn == Turn::Cancelled {
                request.refuse();
            } else if has_news && !self.runs_a_command(&request) {
                let why = "Your last call was not made, so that you read this first. It was not \
                    denied: make it again if it still fits.";
                self.refuse(request, why.to_owned());
            } else {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    /// Ends the turn, so that the agent reads `why` before it does anything else.
    pub fn refuse(&mut self, request: Request, why: String) {
        if std::mem::replace(&mut self.turn, Turn::Cancelled) == Turn::Running {
            self.connection.cancel();
        }
        request.refuse();
        self.updates.push(format!("{why}\nThen go on with your task."));
    }

    fn runs_a_command(&self, besides: &Request) -> bool {
        let asked: Vec<_> = self.queue.iter().chain([besides]).filter_map(call_of).collect();
        self.calls.values().any(|call| {
            (call.kind, call.status) == (ToolKind::Execute, ToolCallStatus::InProgress)
                && !asked.contains(&&call.tool_call_id)
        })
    }

    async fn take(&mut self, incoming: Incoming) -> Result<(), Halt> {
        match incoming {
            Incoming::Update(update) => self.update(*update)?,
            Incoming::Request(request) => {
                self.in_flight = None;
                let unanswered = self.answer_at_once(*request)?;
                self.queue.extend(unanswered);
            }
            Incoming::Ended(ending) => {
                self.end_writing(false)?;
                self.queue.drain(..).for_each(Request::refuse);
                self.calls.clear();
                let paused =
                    |why: &str| Halt::Paused(format!("The agent reached its limit of {why}."));
                match (std::mem::replace(&mut self.turn, Turn::Over), ending) {
                    // Some agents answer a cancelled prompt with an error.
                    (Turn::Cancelled, _) => {}
                    (_, Err(error)) => {
                        return Err(self.connection.failure(Some(error)).await.into());
                    }
                    (_, Ok(StopReason::MaxTokens)) => return Err(paused("tokens")),
                    (_, Ok(StopReason::MaxTurnRequests)) => return Err(paused("model turns")),
                    (_, Ok(StopReason::Refusal)) => {
                        return Err(Halt::Aborted("The agent refused to go on.".to_owned()));
                    }
                    (_, Ok(StopReason::Cancelled)) => return Err(Halt::Stopped(None)),
                    (_, Ok(_)) => self.in_flight = None,
                }
            }
        }
        Ok(())
    }

    fn update(&mut self, update: SessionUpdate) -> Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                if let ContentBlock::Text(piece) = chunk.content {
                    (self.driver.observer)(Event::Text(&piece.text));
                    self.said += &piece.text;
                }
                Ok(())
            }
            SessionUpdate::Plan(plan) => self.track(&serde_json::to_value(plan.entries)?),
            SessionUpdate::ToolCall(call) => {
                let said = std::mem::take(&mut self.said);
                if !said.trim().is_empty() {
                    self.driver.update(|run| run.log(said.trim()))?;
                }
                self.in_flight = None;
                self.update_call(call.into())
            }
            SessionUpdate::ToolCallUpdate(update) => self.update_call(update),
            _ => Ok(()),
        }
    }

    fn update_call(&mut self, update: ToolCallUpdate) -> Result<()> {
        let id = update.tool_call_id;
        let mut call = self.calls.remove(&id).unwrap_or_else(|| ToolCall::new(id.clone(), ""));
        call.update(update.fields);
        let is_done = call.status == ToolCallStatus::Completed;
        if !is_done && call.status != ToolCallStatus::Failed {
            self.calls.insert(id, call);
            return Ok(());
        }
        if self.writing.as_ref().is_some_and(|writing| writing.call == id) {
            return self.end_writing(is_done);
        }
        match call.raw_input.as_ref().map(|input| &input["todos"]) {
            _ if !is_done || call.title.is_empty() => Ok(()),
            // OpenCode's plan comes only as the input of its to-do tool.
            Some(todos @ Value::Array(_)) => self.track(todos),
            _ => self.driver.log(&call.title),
        }
    }

    /// Takes a list of `{content, status}` as the run's plan.
    fn track(&self, entries: &Value) -> Result<()> {
        let steps = entries.as_array().into_iter().flatten().filter_map(|entry| {
            let state = StepState::reported(entry["status"].as_str()?)?;
            Some((entry["content"].as_str()?.to_owned(), state))
        });
        self.driver.update(|run| run.report_steps(steps.collect())).map(drop)
    }

    /// Journals what the allowed edit really wrote.
    pub fn end_writing(&mut self, is_done: bool) -> Result<()> {
        let Some(Writing { writes, origin, .. }) = self.writing.take() else { return Ok(()) };
        let (peer, run) = (&self.driver.peer, self.driver.id);
        if is_done {
            self.updates.extend(peer.record_written(run, origin, writes, true)?);
            return Ok(());
        }
        peer.record_if_written(run, origin, writes, true)
    }
}

/// A run can end before the agent has reported its edit, or read its comments.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        let unread = self.in_flight.take().map(|unread| self.driver.peer.mark_sent(&unread, false));
        if let Err(error) = self.end_writing(false).and(unread.transpose()) {
            tracing::warn!("cannot wind up an agent's session: {error}");
        }
    }
}

fn call_of(request: &Request) -> Option<&ToolCallId> {
    let Request::Permission(asked, _) = request else { return None };
    Some(&asked.tool_call.tool_call_id)
}
