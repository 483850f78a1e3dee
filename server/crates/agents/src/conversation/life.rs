//! A conversation's events: how its turns become runs, and what they journal.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use countersign_review::agents::{Activity, Presence};
use countersign_review::proposals::{Proposal, Subject};
use countersign_review::runs::{NewRun, Run, RunKind, Status};
use countersign_review::steps::StepState;
use countersign_review::{Peer, RunId};
use countersign_text::merge::{retyped, shows};
use countersign_workspace::process::Process;
use countersign_workspace::{Result, Workspace};

use super::state::{ExpectedEdit, Memory, State, Task};
use countersign_review::steps::Steps;
use countersign_workspace::secrets::mask;

/// How long after an edit a change to its file counts as made by the agent's other hooks.
const HOOK_MILLISECONDS: u64 = 5000;
/// How long a command may go on writing after it was interrupted.
const DYING_MILLISECONDS: u64 = 200;

pub struct Conversation<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) workspace: Workspace,
    pub(super) memory: Memory<'a>,
    pub(super) owner: RunOwner<'a>,
}

/// Who starts and ends a conversation's runs.
pub enum RunOwner<'a> {
    /// The developer started the agent. Each of its turns gets a run when it first needs one.
    Conversation {
        agent: &'a str,
        title: &'a str,
        model: Option<&'a str>,
        /// Finds the agent's process, which keeps a run alive.
        process: fn() -> Process,
        transcript: Option<&'a Path>,
    },
    /// Countersign started the agent for this one run, and shows its activity through `observer`.
    Caller { run: RunId, observer: Box<dyn Fn(&str) + 'a> },
}

/// Something that has happened, and needs no decision.
pub enum Event<'a> {
    /// The agent has started, and waits for a prompt.
    Opened,
    /// The developer has begun a turn with these words.
    Prompted(Option<&'a str>),
    /// `overwritten` is what the agent says that the file held just before it wrote there.
    EditMade {
        paths: &'a [PathBuf],
        overwritten: Option<&'a str>,
    },
    /// The edit failed, or no report of it came.
    EditUnconfirmed(&'a [PathBuf]),
    /// The oldest running command that this function accepts is over.
    CommandEnded(&'a dyn Fn(&str) -> bool),
    /// The newest such command has not run after all.
    CommandCancelled(&'a str),
    /// The agent asks about the newest such command in its own prompt.
    CommandAskedAbout(&'a str),
    /// The developer answered in the agent's own prompt, so this command's proposal is moot.
    CommandAnsweredElsewhere(&'a str),
    /// With `whole`, these replace the to-do list. Otherwise they add to it or change it.
    Tasks {
        tasks: Vec<Task>,
        whole: bool,
    },
    /// The agent has hooks of its own that now run on an edit, and may rewrite the file.
    OtherHooksStarted,
    /// The message with which it is about to end its turn.
    Said(&'a str),
    TurnEnded,
    /// The developer cut a turn short at this time, in milliseconds since 1970.
    Interrupted(u64),
    /// The agent has gone.
    Closed,
}

impl<'a> Conversation<'a> {
    pub fn new(memory: Memory<'a>, workspace: Workspace, owner: RunOwner<'a>) -> Self {
        Self { peer: memory.peer, workspace, memory, owner }
    }

    pub fn handle(&self, event: Event<'_>) -> Result<()> {
        match event {
            Event::Opened => self.memory.update(|state| {
                let run = state.run.and_then(|id| self.peer.runs().get(id).ok());
                let is_working = run.is_some_and(|run| run.status.is_live());
                self.announce(state, if is_working { Activity::Working } else { Activity::Idle });
                Ok(())
            }),
            Event::Prompted(prompt) => self.memory.update(|state| {
                // An agent sends no event for a turn that the developer cuts short.
                self.end_run(state, Status::Interrupted)?;
                state.goal = prompt.map(|prompt| mask(prompt.trim()).chars().take(2000).collect());
                state.workspace = Some(self.workspace.clone());
                state
                    .tasks
                    .retain(|it| !matches!(it.state, Some(StepState::Done | StepState::Skipped)));
                self.announce(state, Activity::Working);
                Ok(())
            }),
            Event::EditMade { paths, overwritten } => {
                self.memory.update(|state| self.journal_edit(state, paths, overwritten))
            }
            Event::EditUnconfirmed(paths) => {
                self.memory.update(|state| self.settle_edits(state, |edit| edit.paths == paths))
            }
            Event::CommandEnded(is_it) => self.memory.update(|state| {
                let Some(run) = state.run else { return Ok(()) };
                let open =
                    self.peer.checkpoints().of_run(run)?.into_iter().find(|it| is_it(&it.command));
                open.map(|checkpoint| self.peer.checkpoints().finish(checkpoint))
                    .transpose()
                    .map(drop)
            }),
            Event::CommandCancelled(command) | Event::CommandAskedAbout(command) => {
                let Some(run) = self.memory.read()?.run else { return Ok(()) };
                let open = self
                    .peer
                    .checkpoints()
                    .of_run(run)?
                    .into_iter()
                    .rfind(|it| it.command == mask(command));
                open.map_or(Ok(()), |checkpoint| match event {
                    Event::CommandCancelled(_) => self.peer.checkpoints().cancel(checkpoint),
                    _ => self.peer.checkpoints().asked_about(checkpoint),
                })
            }
            Event::CommandAnsweredElsewhere(command) => {
                let run = self.memory.read()?.run;
                let mut pending = self.peer.proposals().pending(&self.workspace)?.into_iter();
                let asked = pending.find(|one| Some(one.run) == run && is_about(one, command));
                asked.map_or(Ok(()), |proposal| {
                    self.peer.proposals().withdraw(proposal.id).map(drop)
                })
            }
            Event::Tasks { tasks, whole } => self.track(tasks, whole),
            Event::OtherHooksStarted => self.memory.update(|state| {
                state.hooks_run_until = self.peer.home.now() + HOOK_MILLISECONDS;
                Ok(())
            }),
            Event::Said(text) => self.memory.update(|state| self.keep_message(state, text)),
            Event::TurnEnded => self.memory.update(|state| {
                self.end_run(state, Status::Done)?;
                self.set_activity(state, Activity::Idle);
                Ok(())
            }),
            Event::Interrupted(time) => self.memory.update(|state| {
                let run = state.run.and_then(|id| self.peer.runs().get(id).ok());
                if let Some(run) = run.filter(|run| run.started <= time) {
                    self.peer.checkpoints().ended_at(run.id, time + DYING_MILLISECONDS)?;
                    self.end_run(state, Status::Interrupted)?;
                }
                let was_cut =
                    |it: &Presence| it.activity == Activity::Working && it.prompted <= time;
                if state.presence.as_ref().is_some_and(was_cut) {
                    self.set_activity(state, Activity::Idle);
                }
                Ok(())
            }),
            Event::Closed => {
                self.memory.update(|state| self.end_run(state, Status::Interrupted))?;
                self.memory.forget()
            }
        }
    }

    /// The current run, which is started now if need be.
    pub fn run(&self) -> Result<Run> {
        let (agent, title, model, process, transcript) = match self.owner {
            RunOwner::Caller { run, .. } => return self.peer.runs().get(run),
            RunOwner::Conversation { agent, title, model, process, transcript } => {
                (agent, title, model, process, transcript)
            }
        };
        self.memory.update(|state| {
            match state.run.and_then(|id| self.peer.runs().get(id).ok()) {
                Some(run) if run.status == Status::Stopped => return Ok(run),
                Some(run) if run.status.is_live() && run.workspace == self.workspace => {
                    return Ok(run);
                }
                _ => self.end_run(state, Status::Done)?,
            }
            let mode = self.peer.settings(&self.workspace)?.hooks.mode.unwrap_or_default();
            let goal = state.goal.clone().unwrap_or_else(|| format!("a turn of {title}"));
            let (kind, model) = (RunKind::Turn { process: process() }, model.map(str::to_owned));
            let new = NewRun { workspace: &self.workspace, kind, agent, goal: &goal, model, mode };
            let run = self.peer.runs().start(new)?;
            state.workspace.get_or_insert_with(|| self.workspace.clone());
            (state.run, state.transcript) = (Some(run.id), transcript.map(Path::to_owned));
            self.announce(state, Activity::Working);
            Ok(run)
        })
    }

    /// Whether the developer has stopped this turn's run.
    pub fn is_stopped(&self) -> Result<bool> {
        let run = self.memory.read()?.run.and_then(|id| self.peer.runs().get(id).ok());
        Ok(run.is_some_and(|run| run.status == Status::Stopped))
    }

    /// Adds a line to the run's activity.
    pub fn log(&self, run: RunId, activity: impl Display) -> Result<()> {
        if let RunOwner::Caller { observer, .. } = &self.owner {
            observer(&activity.to_string());
        }
        self.peer.runs().log(run, activity)
    }

    /// Keeps a note for the model until it can next be told something.
    pub fn tell(&self, note: impl Into<String>) -> Result<()> {
        self.memory.update(|state| {
            state.notes.push(note.into());
            Ok(())
        })
    }

    /// Settles what the turn left open, and ends its run.
    fn end_run(&self, state: &mut State, status: Status) -> Result<()> {
        self.settle_edits(state, |_| true)?;
        self.record_formatting(state)?;
        let Some(run) = state.run.take().and_then(|id| self.peer.runs().get(id).ok()) else {
            return Ok(());
        };
        self.peer.checkpoints().finish_all_of(run.id)?;
        self.peer.runs().end(run.id, status, None)?;
        self.peer.runs().discard_if_empty(run.id)
    }

    /// Makes the to-do list the run's steps.
    fn track(&self, tasks: Vec<Task>, whole: bool) -> Result<()> {
        let title_of = |task: &Task| task.title.clone().unwrap_or(format!("task {}", task.key));
        let run = self.run()?;
        self.memory.update(|state| {
            let mut renamed = Vec::new();
            if whole {
                state.tasks.clear();
            }
            for task in tasks {
                match state.tasks.iter_mut().find(|known| !whole && known.key == task.key) {
                    Some(known) => {
                        renamed.extend(task.title.clone().map(|new| (title_of(known), new)));
                        known.title = task.title.or(known.title.take());
                        known.state = task.state.or(known.state);
                    }
                    None => state.tasks.push(task),
                }
            }
            let step = |task: &Task| (title_of(task), task.state.unwrap_or(StepState::Pending));
            let report = |steps: &mut Steps| {
                // A step is known by its title, and must keep its part of the journal.
                for (old, new) in renamed {
                    steps
                        .iter_mut()
                        .find(|it| it.title == old)
                        .into_iter()
                        .for_each(|it| it.title = new.clone());
                }
                steps.replace_with_reported(state.tasks.iter().map(step).collect());
            };
            match run.status.is_live() {
                true => self.peer.runs().change_steps(run.id, report).map(drop),
                false => Ok(()),
            }
        })
    }

    /// Journals what the edit really wrote, and tells the model where that was not approved.
    fn journal_edit(
        &self,
        state: &mut State,
        paths: &[PathBuf],
        overwritten: Option<&str>,
    ) -> Result<()> {
        let Some(at) = state.edits.iter().position(|edit| edit.paths == paths) else {
            return Ok(());
        };
        let ExpectedEdit { run, origin, mut writes, approved, .. } = state.edits.remove(at);
        let is_known = writes.iter().any(|write| write.before != write.after);
        for write in &mut writes {
            // The developer may have changed the file while the agent's own prompt was up.
            if let Some(text) = overwritten.map(|text| text.trim_start_matches('\u{feff}'))
                && let Some(file) = self.peer.load(&write.before)?
                && !shows(text.as_bytes(), &file.content)
                && let Ok(content) = retyped(&file.content, text)
            {
                write.before = self.peer.keep_file(&Some(file.with_content(content)))?;
            }
        }
        state.notes.extend(self.peer.journal().record_written(
            run,
            origin,
            writes,
            approved && is_known,
        )?);
        Ok(())
    }

    /// Journals what the agent's formatter has made of its edits. Call it before the next change.
    pub(super) fn record_formatting(&self, state: &State) -> Result<()> {
        let run = state.run.and_then(|id| self.peer.runs().get(id).ok());
        let Some(run) = run.filter(|run| run.status.is_live()) else { return Ok(()) };
        let expected = state.edits.iter().flat_map(|edit| &edit.writes);
        let expected = Vec::from_iter(expected.map(|write| write.path.clone()));
        self.peer.journal().record_formatting(&run, state.hooks_run_until, &expected)
    }

    /// Drops edits of which no success was heard, and journals those that were made all the same.
    pub(super) fn settle_edits(
        &self,
        state: &mut State,
        which: impl Fn(&ExpectedEdit) -> bool,
    ) -> Result<()> {
        state.edits.extract_if(.., |edit| which(edit)).try_for_each(|edit| {
            self.peer.journal().record_if_written(edit.run, edit.origin, edit.writes, edit.approved)
        })
    }
}

fn is_about(proposal: &Proposal, ran: &str) -> bool {
    matches!(&proposal.subject, Subject::Command { command, .. } if *command == mask(ran))
}
