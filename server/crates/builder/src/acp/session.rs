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
use countersign_agents::conversation::{Conversation, Event, Memory, RunOwner, Task};
use countersign_review::comments::Feedback;
use countersign_review::steps::StepState;
use countersign_workspace::{RUN_VARIABLE, Result};
use serde_json::Value;
use tokio::time::timeout_at;

use super::agent::Agent;
use super::connection::{Connection, Incoming, Request};
use super::gate::{Gate, Ruling};
use super::offer::Requests;
use crate::driver::{self, Driver, Halt};
use crate::tools::capped;
use countersign_review::runs::RunKind;

/// Has the agent work on the run until a turn ends with no news for it, and `more` has no further
/// task for it either. Gives its last words.
pub async fn work(
    driver: &Driver,
    agent: &Agent,
    goal: String,
    mut more: impl AsyncFnMut() -> Result<Option<String>, Halt>,
) -> Result<String, Halt> {
    let (run, root) = (driver.id.to_string(), &driver.workspace.root);
    let variables = [(RUN_VARIABLE, &*run)];
    let opening = Connection::open(agent, root, &variables);
    let mut connection = driver.checkpointed(&agent.name, opening).await??;
    let mut session = Session::new(driver, agent, &mut connection, goal)?;
    // No checkpoint is open while the developer decides: what changes then is their own doing.
    let mut ruled = None;
    loop {
        if let Some(request) =
            driver.checkpointed(&agent.name, session.follow(ruled.take())).await??
        {
            let ruling = session.decide(&request).await?;
            ruled = Some((request, ruling));
        } else if let Some(task) = more().await? {
            session.gate.conversation.tell(task)?;
        } else {
            break;
        }
    }
    let summary = capped(session.said.trim());
    drop(session);
    connection.close().await;
    Ok(summary)
}

struct Session<'a> {
    driver: &'a Driver,
    connection: &'a mut Connection,
    gate: Gate<'a>,
    turn: Turn,
    /// Requests wait for the edit before them, since they may be about the same file.
    queue: VecDeque<Request>,
    /// The comments in the last prompt, until the agent shows that it has them.
    in_flight: Option<Feedback>,
    /// Its latest message.
    said: String,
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
    ) -> Result<Self> {
        let memory = Memory::new(&driver.peer, &agent.name, &driver.id.to_string());
        // A resumed run starts a new session, so what a crash left of the last one is void.
        memory.forget()?;
        let observer = Box::new(|line: &str| (driver.observer)(driver::Event::Activity(line)));
        let owner = RunOwner::Caller { run: driver.id, observer };
        let conversation = Conversation::new(memory, driver.workspace.clone(), owner);
        conversation.tell(goal)?;
        let requests = Requests { driver, agent, calls: HashMap::new() };
        let gate = Gate { driver, conversation, requests, writing: None };
        let (queue, in_flight, said) = Default::default();
        Ok(Self { driver, connection, gate, turn: Turn::Over, queue, in_flight, said })
    }

    /// Waits for the decision on a request, for as long as the agent is there.
    async fn decide(&mut self, request: &Request) -> Result<Ruling, Halt> {
        tokio::select! {
            ruling = self.gate.decide(request) => return Ok(ruling?),
            () = self.connection.gone() => {}
        }
        Err(self.connection.failure(None).await.into())
    }

    async fn answer(&mut self, request: Request, ruling: Ruling) -> Result<(), Halt> {
        self.driver.live_run()?;
        match ruling {
            Ruling::Refused(error) => {
                self.driver.log(format_args!("refused: {}", error.cause))?;
                self.refuse(request, &format!("Countersign refused your last call: {error}"))?;
            }
            Ruling::Decided(_) if request.is_cancelled() => request.refuse(),
            Ruling::Decided(decided) => match self.gate.objection(&request, &decided).await? {
                Some(why) => self.refuse(request, &why)?,
                None => {
                    self.gate.conversation.tell_outcome(&decided.proposal)?;
                    self.gate.allow(request);
                }
            },
        }
        Ok(())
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
            let waited_for = self.gate.writing.as_ref().filter(|_| !self.queue.is_empty());
            let incoming = match waited_for.map(|writing| writing.since + EDIT_PATIENCE) {
                Some(deadline) => timeout_at(deadline, self.connection.next()).await,
                None => Ok(self.connection.next().await),
            };
            match incoming {
                Ok(Some(incoming)) => self.take(incoming).await?,
                Ok(None) => return Err(self.connection.failure(None).await.into()),
                Err(_) => self.gate.end_writing(false)?,
            }
        }
    }

    /// False if there is nothing to tell the agent.
    fn prompt(&mut self) -> Result<bool, Halt> {
        if !self.gate.conversation.has_news(true)? {
            return Ok(false);
        }
        self.driver.check()?;
        // The comments count as delivered first, or the agent's own hooks would hand them over too.
        let Some(news) = self.gate.conversation.deliver(true, |_| Ok(true))? else {
            return Ok(false);
        };
        self.in_flight = news.comments;
        self.connection.prompt(news.texts.join("\n\n"))?;
        self.turn = Turn::Running;
        self.said.clear();
        Ok(true)
    }

    /// The next request to put before the gate.
    fn due(&mut self) -> Result<Option<Request>, Halt> {
        while let Some(request) = self.queue.pop_front_if(|_| self.gate.writing.is_none()) {
            self.driver.check()?;
            let has_news = self.gate.conversation.has_news(true)?;
            if self.turn == Turn::Cancelled {
                request.refuse();
            } else if has_news && !self.runs_a_command(&request) {
                let why = "Your last call was not made, so that you read this first. It was not \
                    denied: make it again if it still fits.";
                self.refuse(request, why)?;
            } else {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    /// Ends the turn, so that the agent reads `why` before it does anything else.
    fn refuse(&mut self, request: Request, why: &str) -> Result<()> {
        if std::mem::replace(&mut self.turn, Turn::Cancelled) == Turn::Running {
            self.connection.cancel();
        }
        request.refuse();
        self.gate.conversation.tell(format!("{why}\nThen go on with your task."))
    }

    fn runs_a_command(&self, besides: &Request) -> bool {
        let asked: Vec<_> = self.queue.iter().chain([besides]).filter_map(call_of).collect();
        self.gate.requests.calls.values().any(|call| {
            (call.kind, call.status) == (ToolKind::Execute, ToolCallStatus::InProgress)
                && !asked.contains(&&call.tool_call_id)
        })
    }

    async fn take(&mut self, incoming: Incoming) -> Result<(), Halt> {
        match incoming {
            Incoming::Update(update) => self.update(*update)?,
            Incoming::Request(request) => {
                self.in_flight = None;
                let unanswered = self.gate.answer_at_once(*request)?;
                self.queue.extend(unanswered);
            }
            Incoming::Ended(ending) => {
                self.gate.end_writing(false)?;
                self.queue.drain(..).for_each(Request::refuse);
                self.gate.requests.calls.clear();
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
                    (self.driver.observer)(driver::Event::Text(&piece.text));
                    self.said += &piece.text;
                }
                Ok(())
            }
            SessionUpdate::Plan(plan) => self.track(&serde_json::to_value(plan.entries)?),
            SessionUpdate::ToolCall(call) => {
                let said = std::mem::take(&mut self.said);
                if !said.trim().is_empty() {
                    self.driver.peer.runs().log(self.driver.id, said.trim())?;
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
        let mut call =
            self.gate.requests.calls.remove(&id).unwrap_or_else(|| ToolCall::new(id.clone(), ""));
        call.update(update.fields);
        let is_done = call.status == ToolCallStatus::Completed;
        if !is_done && call.status != ToolCallStatus::Failed {
            self.gate.requests.calls.insert(id, call);
            return Ok(());
        }
        if self.gate.writing.as_ref().is_some_and(|writing| writing.call == id) {
            return self.gate.end_writing(is_done);
        }
        match call.raw_input.as_ref().map(|input| &input["todos"]) {
            _ if !is_done || call.title.is_empty() => Ok(()),
            // Some agents report their plan only as the input of a to-do tool.
            Some(todos @ Value::Array(_)) => self.track(todos),
            _ => self.driver.log(&call.title),
        }
    }

    /// Takes a list of `{content, status}` as the run's plan.
    fn track(&self, entries: &Value) -> Result<()> {
        // A repair's steps are its rounds.
        if matches!(self.driver.run()?.kind, RunKind::Repair { .. }) {
            return Ok(());
        }
        let tasks = entries.as_array().into_iter().flatten().filter_map(|entry| {
            let (key, state) =
                (entry["content"].as_str()?, StepState::reported(entry["status"].as_str()?)?);
            Some(Task { key: key.to_owned(), title: Some(key.to_owned()), state: Some(state) })
        });
        self.gate.conversation.handle(Event::Tasks { tasks: tasks.collect(), whole: true })
    }
}

/// A run can end before the agent has reported its edit, or read its comments.
impl Drop for Session<'_> {
    fn drop(&mut self) {
        let unread = self
            .in_flight
            .take()
            .map(|unread| self.driver.peer.comments().mark_sent(&unread, false));
        if let Err(error) = self.gate.conversation.handle(Event::Closed).and(unread.transpose()) {
            tracing::warn!("cannot wind up an agent's session: {error}");
        }
    }
}

fn call_of(request: &Request) -> Option<&ToolCallId> {
    let Request::Permission(asked, _) = request else { return None };
    Some(&asked.tool_call.tool_call_id)
}
