//! Sends a hook's call to the conversation or the gate. Most calls need no decision, and those write
//! nothing.

use std::path::PathBuf;

use countersign_review::Peer;
use countersign_review::settings::Mode;
use countersign_workspace::paths::real_path;
use countersign_workspace::secrets::mask;
use countersign_workspace::{ErrorKind, Home, Result, Workspace};
use serde_json::json;

use super::gate::Gate;
use super::place;
use super::reply::{NEWS, print, reply};
use super::request::{Request, is_gated_already};
use crate::adapter::{CommandRules, Hooks};
use crate::call::{Action, Answer, Command, Input, Phase};
use crate::conversation::{
    Background, Conversation, Event, Interruption, WAKING_PROMPT, is_answer, is_receipt,
};
use crate::guard::{SELF_APPROVAL, decides_for_the_developer};
use crate::settings_file::has_other_hooks;

const STOPPED: &str = "The developer stopped this run in Countersign. End your turn now.";
const RECORDED: &str = "Countersign has recorded your answer, so there is nothing to run.";
const HALF_CHARACTER: &str = "Countersign refused this: the edit has half of a character (a lone \
    surrogate). Make it again with whole characters.";

/// Answers the call on standard input.
pub fn serve(agent: &'static Hooks, home: Home) -> Result<()> {
    let Some(request) = &Request::read(agent)? else { return Ok(()) };
    let (peer, Request { phase, input, .. }) = (&Peer::open(home)?, request);
    let last = request.memory(peer).workspace()?;
    let own = place::of_agent(last.as_ref(), &input.cwd, *phase)?;
    let conversation = &request.conversation(peer, own.clone());
    let answer = || {
        let action = match phase {
            Phase::Before | Phase::Permission | Phase::Refusal | Phase::After => {
                (agent.action)(input)?
            }
            _ => Action::Other,
        };
        if let (Action::Command(command), true) = (&action, phase.is_gate())
            && decides_for_the_developer(&command.text)
            && !is_answer(&command.text)
        {
            return Ok(Answer::Deny(SELF_APPROVAL.into()));
        }
        if is_gated_already(peer, &own) {
            return Ok(Answer::Pass);
        }
        if input.agent_id.is_none() && last.is_some_and(|last| last != own) {
            conversation.handle(Event::Moved)?;
        }
        let conversation = &request.conversation(peer, workspace_of(&action, &own)?);
        let gate = Gate { agent, input, conversation, parent: request.parent };
        Hook { agent, phase: *phase, input, conversation, gate }.answer(action)
    };
    match answer() {
        Ok(answer) => {
            reply(request, conversation, answer).inspect(|()| peer.upkeep().erase_secrets())
        }
        Err(error) if !phase.is_gate() => Err(error),
        Err(_) if conversation.is_stopped()? => print(request, Answer::Halt(STOPPED.into()), None),
        Err(error) => {
            print(request, Answer::Deny(format!("Countersign refused this: {error}")), None)
        }
    }
}

/// An agent that is in `own` can reach into the repository's other work trees.
fn workspace_of(action: &Action, own: &Workspace) -> Result<Workspace> {
    match action {
        Action::Edit(edit) => place::of_edit(own, edit),
        Action::OpaqueEdit(path) => place::of_path(own, path),
        Action::Command(command) => place::of_path(own, &command.folder),
        _ => Ok(own.clone()),
    }
}

/// One call of the hook.
struct Hook<'a> {
    agent: &'static Hooks,
    phase: Phase,
    input: &'a Input,
    conversation: &'a Conversation<'a>,
    gate: Gate<'a>,
}

impl Hook<'_> {
    fn answer(&self, action: Action) -> Result<Answer> {
        let Self { conversation, input, .. } = self;
        if let (Phase::Prompt, Some(id)) = (self.phase, input.agent_id.clone()) {
            let work = Background { id, command: None, is_listed: self.agent.lists_background };
            return conversation.handle(Event::Launched(work)).map(|()| Answer::Pass);
        }
        if let (Phase::Prompt | Phase::End, Some(read)) = (self.phase, self.agent.interruption)
            && let Some(cut) = input.transcript_path.as_deref().and_then(read)
        {
            conversation.handle(Event::Interrupted(cut))?;
        }
        let said = input.last_assistant_message.as_deref();
        let cut = |error: Option<&str>| {
            let (time, error) = (conversation.peer.home.now(), error.map(str::to_owned));
            Event::Interrupted(Interruption { time, error })
        };
        let event = match self.phase {
            Phase::Before if conversation.is_stopped()? => return Ok(Answer::Halt(STOPPED.into())),
            Phase::Before => return self.before(action),
            Phase::Permission => return self.permission(action),
            Phase::After => return self.after(action).map(|()| Answer::Pass),
            Phase::Refusal => return self.refusal(action).map(|()| Answer::Pass),
            Phase::Stop => return self.stop(said),
            Phase::Start => Event::Opened,
            Phase::Prompt => match input.prompt.as_deref() {
                // An agent may report our answer to its stop as a prompt, but the turn goes on.
                Some(prompt) if prompt.starts_with(NEWS) => return Ok(Answer::Pass),
                Some(prompt) if input.is_report && prompt.contains(WAKING_PROMPT) => {
                    Event::Prompted(Some(WAKING_PROMPT))
                }
                _ if input.is_report => Event::Continued,
                prompt => Event::Prompted(prompt),
            },
            Phase::Asking => Event::Asking,
            Phase::SubagentStop => {
                Event::SubagentEnded(input.agent_id.as_deref().unwrap_or_default())
            }
            Phase::Interrupt => cut(None),
            Phase::Failure => cut(said.or(Some("the agent failed"))),
            Phase::End => {
                if let Some(error) = &input.error {
                    conversation.handle(cut(error["message"].as_str()))?;
                }
                Event::Closed
            }
        };
        conversation.handle(event).map(|()| Answer::Pass)
    }

    /// Whether the turn ends depends on the news, so the reply settles that.
    fn stop(&self, said: Option<&str>) -> Result<Answer> {
        let Self { conversation, input, .. } = self;
        conversation.handle(Event::StillRunning(&input.still_running))?;
        said.map_or(Ok(()), |said| conversation.handle(Event::Said(said)))?;
        match self.agent.plan_at_stop.and_then(|find| find(input)) {
            Some(plan) if !conversation.is_stopped()? => self.gate.plan(&plan),
            _ => Ok(Answer::Pass),
        }
    }

    fn before(&self, action: Action) -> Result<Answer> {
        let Self { conversation, gate, .. } = self;
        match action {
            Action::Edit(edit) if self.is_own_file(&edit.paths())? => Ok(Answer::Pass),
            // The agent might match or write half of a character, which no diff can show.
            Action::Edit(_) | Action::OpaqueEdit(_) if self.input.had_half_character => {
                Ok(Answer::Deny(HALF_CHARACTER.into()))
            }
            Action::Edit(edit) => {
                // The command around such a patch never runs, and no end of it is reported.
                if self.input.parent_tool_use_id.is_some() {
                    conversation
                        .handle(Event::CommandEnded(&|it| it.contains("*** Begin Patch")))?;
                }
                gate.edit(&edit)
            }
            Action::OpaqueEdit(path) => gate.opaque_edit(path),
            Action::Command(command) => self.before_command(&command),
            Action::Read(path) => gate.read(conversation.workspace.secret(&path)),
            Action::Search(searches) => {
                gate.read(searches.iter().flat_map(|it| it.secrets(&conversation.workspace)))
            }
            Action::Plan(plan) => gate.plan(&plan),
            Action::Tasks { tasks, whole: true } => {
                conversation.handle(Event::Tasks { tasks, whole: true }).map(|()| Answer::Pass)
            }
            Action::Tasks { .. } | Action::Other => Ok(Answer::Pass),
        }
    }

    fn before_command(&self, command: &Command) -> Result<Answer> {
        let Self { conversation, gate, .. } = self;
        let receipt = match conversation.answer_comment(&command.text) {
            // Unlike a failure, a denial brings the reply that the agent has yet to hear.
            Err(error) if error.kind == ErrorKind::Conflict => {
                return Ok(Answer::Deny(error.cause));
            }
            receipt => receipt?,
        };
        if let Some(receipt) = receipt {
            let mut input = self.input.tool_input.clone();
            input["command"] = json!(receipt);
            return Ok(match self.agent.command_rules {
                // It would ask about the receipt, whatever a hook says.
                CommandRules::Read(_) => Answer::Deny(RECORDED.into()),
                _ => Answer::Allow(Some(input)),
            });
        }
        let waits = match self.agent.command_rules {
            CommandRules::Reported => false,
            CommandRules::Read(allows) => {
                command.always_asks || !allows(&conversation.workspace, &command.text)?
            }
            CommandRules::Unknown => gate.mode()? == Mode::Copilot,
        };
        gate.checkpointed(command, if waits { gate.command(command)? } else { Answer::Pass })
    }

    fn permission(&self, action: Action) -> Result<Answer> {
        let paths = match action {
            Action::Command(command) if is_receipt(&command.text) => {
                return Ok(Answer::Allow(None));
            }
            Action::Command(command) => {
                let text = &command.text;
                // What the developer changes while they decide is not the command's doing. But an
                // agent that shows its own prompt meanwhile may start the command from there.
                if !self.agent.has_own_prompt {
                    self.conversation.handle(Event::CommandEnded(&|open| open == mask(text)))?;
                }
                self.conversation.handle(Event::CommandAskedAbout(text))?;
                let answer = self.gate.command(&command)?;
                if matches!(answer, Answer::Ask) {
                    return Ok(answer);
                }
                self.conversation.handle(Event::CommandCancelled(text))?;
                return self.gate.checkpointed(&command, answer);
            }
            Action::Edit(edit) => edit.paths(),
            Action::OpaqueEdit(path) => vec![path],
            _ => return Ok(Answer::Pass),
        };
        let is_approved = self.conversation.expects_approved_edit(&paths)?;
        Ok(if is_approved { Answer::Allow(None) } else { Answer::Pass })
    }

    fn refusal(&self, action: Action) -> Result<()> {
        match action {
            Action::Command(command) => {
                self.conversation.handle(Event::CommandCancelled(&command.text))
            }
            Action::Edit(edit) => self.conversation.handle(Event::EditUnconfirmed(&edit.paths())),
            Action::OpaqueEdit(path) => self.conversation.handle(Event::EditUnconfirmed(&[path])),
            _ => Ok(()),
        }
    }

    fn after(&self, action: Action) -> Result<()> {
        let Self { conversation, input, .. } = self;
        if let Some(work) = &input.launched {
            conversation.handle(Event::Launched(work.clone()))?;
        }
        let paths = &match action {
            Action::Edit(edit) => edit.paths(),
            Action::OpaqueEdit(path) => vec![path],
            Action::Command(Command { text: command, .. }) => {
                if input.launched.is_none() {
                    conversation.handle(Event::CommandEnded(&|open| open == mask(&command)))?;
                }
                if self.agent.has_own_prompt {
                    conversation.handle(Event::CommandAnsweredElsewhere(&command))?;
                }
                return Ok(());
            }
            Action::Tasks { tasks, whole } if !input.has_failed() => {
                return conversation.handle(Event::Tasks { tasks, whole });
            }
            _ => return Ok(()),
        };
        let tool = input.tool()?;
        if has_other_hooks(self.agent, &conversation.workspace, &input.hook_event_name, tool) {
            conversation.handle(Event::OtherHooksStarted)?;
        }
        let overwritten =
            self.agent.overwritten_text.and_then(|at| input.tool_response.pointer(at)?.as_str());
        conversation.handle(match input.has_failed() {
            true => Event::EditUnconfirmed(paths),
            false => Event::EditMade { paths, overwritten },
        })
    }

    /// An agent's notes to itself are no part of the workspace, and are left to its own rules.
    fn is_own_file(&self, paths: &[PathBuf]) -> Result<bool> {
        let [path] = paths else { return Ok(false) };
        (self.agent.is_own_file)(self.input, &real_path(path)?)
    }
}
