//! A conversation's events, and what they journal.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use countersign_review::agents::{Activity, Presence};
use countersign_review::proposals::{Proposal, Subject};
use countersign_review::runs::Status;
use countersign_review::steps::StepState;
use countersign_review::{Peer, RunId};
use countersign_text::merge::{merge, retyped, shows};
use countersign_workspace::process::Process;
use countersign_workspace::{Result, Workspace};

use super::state::{Background, ExpectedEdit, Memory, State, Task};
use countersign_review::steps::Steps;
use countersign_workspace::secrets::mask;

/// How long after an edit a change to its file counts as made by the agent's other hooks.
const HOOK_MILLISECONDS: u64 = 5000;
pub struct Conversation<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) workspace: Workspace,
    pub(super) memory: Memory<'a>,
    pub(super) owner: RunOwner<'a>,
    /// Set where the events are those of one of its subagents.
    pub(super) subagent: Option<&'a str>,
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
    /// The agent goes on with its turn, since work in the background has reported to it.
    Continued,
    /// The agent in charge now works in this work tree.
    Moved,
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
    /// The agent's own prompt is up, about any of the commands that it has announced.
    Asking,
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
    /// It has started this, which may outlast its turn.
    Launched(Background),
    /// At a stop, what the agent lists as going on in the background.
    StillRunning(&'a [Background]),
    /// The subagent with this id has ended.
    SubagentEnded(&'a str),
    /// The developer no longer waits for the commands that an ended turn has left running.
    CommandsGivenUp,
    TurnEnded,
    Interrupted(Interruption),
    /// The agent has gone.
    Closed,
}

/// A turn was cut short, by the developer or by an error.
#[derive(Clone, PartialEq)]
pub struct Interruption {
    /// In milliseconds since 1970.
    pub time: u64,
    pub error: Option<String>,
}

impl<'a> Conversation<'a> {
    pub fn new(memory: Memory<'a>, workspace: Workspace, owner: RunOwner<'a>) -> Self {
        Self { peer: memory.peer, workspace, memory, owner, subagent: None }
    }

    /// The same conversation, for the events of one of its subagents.
    pub fn of_subagent(self, subagent: Option<&'a str>) -> Self {
        Self { subagent, ..self }
    }

    pub fn handle(&self, event: Event<'_>) -> Result<()> {
        let memory = &self.memory;
        let change = |change: &dyn Fn(&mut State)| {
            memory.update(|state| {
                change(state);
                Ok(())
            })
        };
        match event {
            Event::CommandCancelled(command) => {
                let newest = self.newest_checkpoints(command)?;
                newest.into_iter().try_for_each(|open| self.peer.checkpoints().cancel(open))
            }
            Event::CommandAskedAbout(command) => {
                let newest = self.newest_checkpoints(command)?;
                newest.into_iter().try_for_each(|open| self.peer.checkpoints().asked_about(open))
            }
            Event::Asking => {
                let turn = self.read_turn()?;
                let mut open = self.checkpoints(&turn)?.into_iter().flatten();
                open.try_for_each(|open| match turn.has_in_background(&open.command) {
                    true => Ok(()),
                    false => self.peer.checkpoints().asked_about(open),
                })
            }
            Event::CommandAnsweredElsewhere(command) => {
                let runs = self.read_turn()?.runs;
                let mut pending = self.peer.proposals().pending(&self.workspace)?.into_iter();
                let asked = pending.find(|one| runs.contains(&one.run) && is_about(one, command));
                asked.map_or(Ok(()), |proposal| {
                    self.peer.proposals().withdraw(proposal.id).map(drop)
                })
            }
            Event::Tasks { tasks, whole } => self.track(tasks, whole),
            Event::Closed => {
                self.memory.update(|state| self.close(state))?;
                self.memory.forget()
            }
            // An agent also starts over in mid-turn, such as after it has compacted its context.
            Event::Opened => change(&|state| {
                let is_open =
                    |it: &Presence| it.activity != Activity::Closed && it.process.is_alive();
                if !state.presence.as_ref().is_some_and(is_open) {
                    self.announce(state, Activity::Idle);
                }
            }),
            Event::Prompted(prompt) => memory.update(|state| self.begin_turn(state, prompt)),
            Event::Continued => change(&|state| self.continue_turn(state)),
            Event::Moved => change(&|state| {
                state.workspace = Some(self.workspace.clone());
                state.presence.iter_mut().for_each(|it| it.workspace = self.workspace.clone());
            }),
            Event::EditMade { paths, overwritten } => {
                memory.update(|state| self.journal_edit(state, paths, overwritten))
            }
            Event::EditUnconfirmed(paths) => memory.update(|state| {
                let awaited = |it: &&mut ExpectedEdit| it.paths == paths && it.further_calls > 0;
                let Some(edit) = state.edits.iter_mut().find(awaited) else {
                    return self.settle_edits(state, |edit| edit.paths == paths);
                };
                edit.further_calls -= 1;
                Ok(())
            }),
            Event::CommandEnded(is_it) => {
                memory.update(|state| self.finish_command(state.turn_of(self.subagent), is_it))
            }
            Event::OtherHooksStarted => {
                change(&|state| state.hooks_run_until = self.peer.home.now() + HOOK_MILLISECONDS)
            }
            Event::Said(text) => memory.update(|state| self.keep_message(state, text)),
            Event::Launched(work) => change(&|state| {
                let command = work.command.as_deref().map(mask);
                if command.is_some() || !state.turns().any(|turn| turn.has_started(&work.id)) {
                    let work = Background { command, ..work.clone() };
                    state.turn_of(self.subagent).background.push(work);
                }
            }),
            Event::StillRunning(work) => memory.update(|state| self.note_running(state, work)),
            Event::SubagentEnded(id) => memory.update(|state| self.end_subagent(state, id)),
            Event::CommandsGivenUp => memory.update(|state| {
                let is_working = state.turn.ending.is_none();
                self.keep_background(state, |work| is_working || work.command.is_none())
            }),
            Event::TurnEnded => memory.update(|state| self.end_turn(state, Status::Done, None)),
            Event::Interrupted(cut) => memory.update(|state| self.interrupt(state, cut)),
        }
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
        if let edit @ ExpectedEdit { further_calls: 1.., .. } = &mut state.edits[at] {
            (edit.further_calls, edit.is_made) = (edit.further_calls - 1, true);
            return Ok(());
        }
        let ExpectedEdit { run, origin, mut writes, approved, .. } = state.edits.remove(at);
        let is_known = writes.iter().any(|write| write.before != write.after);
        for write in &mut writes {
            // The developer may have changed the file while the agent's own prompt was up.
            if let Some(text) = overwritten.map(|text| text.trim_start_matches('\u{feff}'))
                && let Some(file) = self.peer.load(&write.before)?
                && !shows(text.as_bytes(), &file.content)
                && let Ok(content) = retyped(&file.content, text)
            {
                if let Some(after) = self.peer.load(&write.after)?
                    && let Ok(both) = merge(&file.content, &after.content, &content)
                {
                    write.after = self.peer.keep_file(&Some(after.with_content(both)))?;
                }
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
        let expected = state.edits.iter().flat_map(|edit| &edit.writes);
        let expected = Vec::from_iter(expected.map(|write| write.path.clone()));
        let runs = state.turns().flat_map(|turn| self.runs_of(turn));
        runs.filter(|run| run.status.is_live()).try_for_each(|run| {
            self.peer.journal().record_formatting(&run, state.hooks_run_until, &expected)
        })
    }

    /// Drops edits of which no success was heard, and journals those that were made all the same.
    pub(super) fn settle_edits(
        &self,
        state: &mut State,
        which: impl Fn(&ExpectedEdit) -> bool,
    ) -> Result<()> {
        let journal = self.peer.journal();
        for edit in state.edits.extract_if(.., |edit| which(edit)) {
            let ExpectedEdit { run, origin, writes, approved, .. } = edit;
            match edit.is_made {
                true => state.notes.extend(journal.record_written(run, origin, writes, approved)?),
                false => journal.record_if_written(run, origin, writes, approved)?,
            }
        }
        Ok(())
    }
}

fn is_about(proposal: &Proposal, ran: &str) -> bool {
    matches!(&proposal.subject, Subject::Command { command, .. } if *command == mask(ran))
}
