//! Reads a hook's call, sends it to the conversation or the gate, and writes the answer. Most calls
//! need no decision, and those write nothing.

use std::io::Write;
use std::path::{Path, PathBuf};

use countersign_review::Peer;
use countersign_text::lines::without_bom;
use countersign_workspace::files::{INPUT_LIMIT, read_input};
use countersign_workspace::paths::real_path;
use countersign_workspace::secrets::mask;
use countersign_workspace::{Context, Error, Home, RUN_VARIABLE, Result, Workspace};

use super::gate::Gate;
use super::process::agent_process;
use crate::adapter::Hooks;
use crate::call::{Action, Answer, Input, Phase};
use crate::conversation::{Conversation, Event, Memory, News, RunOwner};
use crate::guard::{NO_RUN, SELF_APPROVAL, decides_for_the_developer};
use crate::settings_file::has_other_hooks;
use countersign_workspace::process;

const NEWS: &str = "From Countersign:";
const STOPPED: &str = "The developer stopped this run in Countersign. End your turn now.";

/// Answers the call on standard input.
pub fn serve(agent: &'static Hooks, home: Home) -> Result<()> {
    let parent = process::parent();
    let bytes = read_input("the hook's input", std::io::stdin(), INPUT_LIMIT)?;
    let input: &Input =
        &serde_json::from_slice(without_bom(&bytes)).context("cannot read the hook's input")?;
    let event = &input.hook_event_name;
    let Some(&(_, phase)) = agent.events.iter().find(|(name, _)| name == event) else {
        return Err(Error::new(format!("Countersign does not hook {}'s {event}", agent.title))
            .hint(format!("install the hooks with `countersign setup {}`", agent.name)));
    };
    let peer = Peer::open(home)?;
    let memory = Memory::new(&peer, agent.name, &input.session_id);
    let workspace = workspace(memory.workspace()?, &input.cwd, phase)?;
    let owner = RunOwner::Conversation {
        agent: agent.name,
        title: agent.title,
        model: input.model.as_deref(),
        process: agent_process,
        transcript: input.transcript_path.as_deref(),
    };
    let conversation = &Conversation::new(memory, workspace, owner);
    let hook = Hook {
        agent,
        phase,
        input,
        conversation,
        gate: Gate { agent, input, conversation, parent },
    };
    match hook.answer() {
        Ok(answer) => hook.reply(answer).inspect(|()| peer.upkeep().erase_secrets()),
        Err(error) if !phase.is_gate() => Err(error),
        Err(_) if conversation.is_stopped()? => hook.print(Answer::Halt(STOPPED.into()), None),
        Err(error) => hook.print(Answer::Deny(format!("Countersign refused this: {error}")), None),
    }
}

/// A conversation keeps to the workspace in which it began, unless it moves to a work tree of its own.
fn workspace(first: Option<Workspace>, folder: &Path, phase: Phase) -> Result<Workspace> {
    let here = Workspace::around(folder)?;
    let is_work_tree =
        |root: &Path| root.parent().is_some_and(|above| above.ends_with("worktrees"));
    let has_moved = |first: &Workspace| phase == Phase::Prompt && !first.contains(&here.root);
    let has_left = |first: &Workspace| is_work_tree(&first.root) && here.contains(&first.root);
    let first =
        first.filter(|first| !is_work_tree(&here.root) && !has_moved(first) && !has_left(first));
    Ok(first.unwrap_or(here))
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
    fn answer(&self) -> Result<Answer> {
        let Self { conversation, input, .. } = self;
        let action = match self.phase {
            Phase::Prompt | Phase::Stop | Phase::End => Action::Other,
            _ => (self.agent.action)(input)?,
        };
        if let (Action::Command { command, .. }, true) = (&action, self.phase.is_gate())
            && decides_for_the_developer(command)
        {
            return Ok(Answer::Deny(SELF_APPROVAL.into()));
        }
        if self.is_gated_already() {
            return Ok(Answer::Pass);
        }
        if let (Phase::Prompt | Phase::End, Some(read)) = (self.phase, self.agent.interrupted_at)
            && let Some(time) = input.transcript_path.as_deref().and_then(read)
        {
            conversation.handle(Event::Interrupted(time))?;
        }
        match (self.phase, self.agent.plan_at_stop) {
            (Phase::Before, _) if conversation.is_stopped()? => {
                return Ok(Answer::Halt(STOPPED.into()));
            }
            (Phase::Before, _) => return self.before(action),
            (Phase::Permission, _) => return self.permission(action),
            (Phase::Stop, Some(find_plan)) if !conversation.is_stopped()? => {
                return find_plan(input).map_or(Ok(Answer::Pass), |plan| self.gate.plan(&plan));
            }
            // Whether the turn ends depends on the news, so the reply settles that.
            (Phase::Stop, _) => {}
            // An agent may report our answer to its stop as a prompt, but the turn goes on.
            (Phase::Prompt, _) if input.prompt.as_ref().is_some_and(|it| it.starts_with(NEWS)) => {}
            (Phase::Prompt, _) => conversation.handle(Event::Prompted(input.prompt.as_deref()))?,
            (Phase::After, _) => self.after(action)?,
            (Phase::End, _) => conversation.handle(Event::Closed)?,
        }
        Ok(Answer::Pass)
    }

    fn before(&self, action: Action) -> Result<Answer> {
        let Self { conversation, gate, .. } = self;
        match action {
            Action::Edit(edit) if self.is_own_file(&edit.paths())? => Ok(Answer::Pass),
            Action::Edit(edit) => {
                // The command around such a patch never runs, and no end of it is reported.
                if self.input.parent_tool_use_id.is_some() {
                    conversation
                        .handle(Event::CommandEnded(&|it| it.contains("*** Begin Patch")))?;
                }
                gate.edit(&edit)
            }
            Action::OpaqueEdit(path) => gate.opaque_edit(path),
            Action::Command { command, folder } => {
                let answer = match self.agent.allows_command {
                    Some(allows) if !allows(&conversation.workspace, &command)? => {
                        gate.command(&command, &folder)?
                    }
                    // Any other agent calls again if its own rules do not allow the command.
                    _ => Answer::Pass,
                };
                gate.checkpointed(&command, answer)
            }
            Action::Read(path) => gate.read(conversation.workspace.secret(&path)),
            Action::Search(search) => gate.read(search.secrets(&conversation.workspace)),
            Action::Plan(plan) => gate.plan(&plan),
            Action::Tasks { tasks, whole: true } => {
                conversation.handle(Event::Tasks { tasks, whole: true }).map(|()| Answer::Pass)
            }
            Action::Tasks { .. } | Action::Other => Ok(Answer::Pass),
        }
    }

    fn permission(&self, action: Action) -> Result<Answer> {
        let paths = match action {
            Action::Command { command, folder } => {
                // What the developer changes while they decide is not the command's doing. But an
                // agent that shows its own prompt meanwhile may start the command from there.
                if !self.agent.has_own_prompt {
                    self.conversation
                        .handle(Event::CommandEnded(&|open| open == mask(&command)))?;
                }
                self.conversation.handle(Event::CommandAskedAbout(&command))?;
                let answer = self.gate.command(&command, &folder)?;
                if matches!(answer, Answer::Ask) {
                    return Ok(answer);
                }
                self.conversation.handle(Event::CommandCancelled(&command))?;
                return self.gate.checkpointed(&command, answer);
            }
            Action::Edit(edit) => edit.paths(),
            Action::OpaqueEdit(path) => vec![path],
            _ => return Ok(Answer::Pass),
        };
        let is_approved = self.conversation.expects_approved_edit(&paths)?;
        Ok(if is_approved { Answer::Allow(None) } else { Answer::Pass })
    }

    fn after(&self, action: Action) -> Result<()> {
        let Self { conversation, input, .. } = self;
        let paths = &match action {
            Action::Edit(edit) => edit.paths(),
            Action::OpaqueEdit(path) => vec![path],
            Action::Command { command, .. } => {
                conversation.handle(Event::CommandEnded(&|open| open == mask(&command)))?;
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

    /// Whether `exec` or `build` started the agent, as a run that already answers for it. Or `ask`
    /// did, whose refusals a hook's approval would get round.
    fn is_gated_already(&self) -> bool {
        let Conversation { peer, workspace, .. } = self.conversation;
        let id = std::env::var(RUN_VARIABLE).unwrap_or_default();
        let run = id.parse().ok().and_then(|id| peer.runs().get(id).ok());
        id == NO_RUN
            || run
                .is_some_and(|run| run.status.is_live() && run.workspace.contains(&workspace.root))
    }

    /// Sends the answer, and with it the notes and sent comments if it has room for them.
    fn reply(&self, answer: Answer) -> Result<()> {
        let has_room = match (self.phase, &answer) {
            (Phase::End, _) | (_, Answer::Halt(_)) => false,
            (Phase::Stop, _) => !self.conversation.is_stopped()?,
            (Phase::Prompt | Phase::After, _) | (_, Answer::Deny(_)) => true,
            (Phase::Before, _) => self.agent.takes_context_before_call,
            (Phase::Permission, _) => false,
        };
        let may_end = self.phase == Phase::Stop && !matches!(answer, Answer::Deny(_));
        // A subagent has a task of its own, and would keep the comments from the one in charge.
        let with_comments = self.input.agent_id.is_none();
        let send = |news: &News| {
            // Notes alone are no reason to send the agent back to work.
            if may_end && news.comments.is_none() {
                return Ok(false);
            }
            let news = format!("{NEWS}\n{}", news.texts.join("\n"));
            match &answer {
                Answer::Deny(reason) => {
                    self.print(Answer::Deny(format!("{reason}\n\n{news}")), None)?
                }
                _ if may_end => self.print(Answer::Deny(news), None)?,
                answer => self.print(answer.clone(), Some(news))?,
            }
            Ok(true)
        };
        if has_room && self.conversation.deliver(with_comments, send)?.is_some() {
            return Ok(());
        }
        if may_end {
            self.conversation.handle(Event::TurnEnded)?;
            return self.print(Answer::Pass, None);
        }
        self.print(answer, None)
    }

    fn print(&self, answer: Answer, context: Option<String>) -> Result<()> {
        let output = (self.agent.output)(&self.input.hook_event_name, self.phase, answer, context);
        writeln!(std::io::stdout(), "{output}").context("cannot answer the agent")
    }
}
