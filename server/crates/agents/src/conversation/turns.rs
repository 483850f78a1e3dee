//! How a conversation's turns become runs, and how those end.
//!
//! A turn has one run in each work tree where it does something. They end together, once the agent
//! in charge has stopped and nothing that the turn started goes on in the background.

use std::path::Path;

use countersign_review::agents::{Activity, Presence};
use countersign_review::checkpoints::Checkpoint;
use countersign_review::runs::{NewRun, Run, RunKind, Status};
use countersign_review::steps::StepState;
use countersign_workspace::secrets::mask;
use countersign_workspace::{Result, Workspace};

use super::life::{Conversation, Interruption, RunOwner};
use super::state::{Background, State, Turn};
use countersign_text::visible::one_line;

/// How long a command may go on writing after it was interrupted.
const DYING_MILLISECONDS: u64 = 200;

impl Conversation<'_> {
    /// The current run, which is started now if need be.
    pub fn run(&self) -> Result<Run> {
        self.run_in(&self.workspace)
    }

    /// The same, in any work tree.
    pub fn run_in(&self, workspace: &Workspace) -> Result<Run> {
        let (agent, title, model, process, transcript) = match self.owner {
            RunOwner::Caller { run, .. } => return self.peer.runs().get(run),
            RunOwner::Conversation { agent, title, model, process, transcript } => {
                (agent, title, model, process, transcript)
            }
        };
        self.memory.update(|state| {
            // Another hook than ours may have sent the agent back to work.
            let is_at_work = |it: &Presence| it.activity == Activity::Working;
            if self.subagent.is_none() && !state.presence.as_ref().is_some_and(is_at_work) {
                self.continue_turn(state);
            }
            let turn = state.turn_of(self.subagent);
            let is_current = |run: &Run| {
                run.status == Status::Stopped || run.status.is_live() && run.workspace == *workspace
            };
            if let Some(run) = self.runs_of(turn).find(is_current) {
                return Ok(run);
            }
            let mode = self.peer.settings(workspace)?.hooks.mode.unwrap_or_default();
            let goal = turn.goal.clone().unwrap_or_else(|| format!("a turn of {title}"));
            let (kind, model) = (RunKind::Turn { process: process() }, model.map(str::to_owned));
            let new = NewRun { workspace, kind, agent, goal: &goal, model, mode };
            let run = self.peer.runs().start(new)?;
            turn.runs.push(run.id);
            if state.presence.is_none() {
                self.announce(state, Activity::Working);
            }
            state.presence.iter_mut().for_each(|presence| presence.runs.push(run.id));
            state.workspace.get_or_insert_with(|| self.workspace.clone());
            state.transcript = transcript.map(Path::to_owned);
            Ok(run)
        })
    }

    /// Whether the developer has stopped a run of this turn.
    pub fn is_stopped(&self) -> Result<bool> {
        Ok(self.runs_of(&self.read_turn()?).any(|run| run.status == Status::Stopped))
    }

    pub(super) fn read_turn(&self) -> Result<Turn> {
        Ok(std::mem::take(self.memory.read()?.turn_of(self.subagent)))
    }

    pub(super) fn runs_of(&self, turn: &Turn) -> impl Iterator<Item = Run> {
        turn.runs.iter().filter_map(|id| self.peer.runs().get(*id).ok())
    }

    pub(super) fn begin_turn(&self, state: &mut State, prompt: Option<&str>) -> Result<()> {
        // An agent may send no event for a turn that the developer cuts short.
        state.turn.ending.get_or_insert((Status::Interrupted, None));
        let goal = prompt.map(|prompt| mask(prompt.trim()).chars().take(2000).collect());
        let last = std::mem::replace(&mut state.turn, Turn { goal, ..Turn::default() });
        state.earlier.push(last);
        // A server that the agent has left running must not keep that turn open for ever.
        let ended = self.keep_background(state, |work| work.command.is_none());
        state.workspace = Some(self.workspace.clone());
        state.tasks.retain(|it| !matches!(it.state, Some(StepState::Done | StepState::Skipped)));
        self.announce(state, Activity::Working);
        ended
    }

    pub(super) fn continue_turn(&self, state: &mut State) {
        state.turn.ending = None;
        self.announce(state, Activity::Working);
    }

    /// The agent in charge has stopped.
    pub(super) fn end_turn(
        &self,
        state: &mut State,
        status: Status,
        summary: Option<String>,
    ) -> Result<()> {
        state.turn.ending.get_or_insert((status, summary));
        let ended = self.end_what_is_over(state);
        self.set_activity(state, Activity::Idle);
        ended
    }

    /// It may have been an earlier turn that was cut short.
    pub(super) fn interrupt(&self, state: &mut State, cut: Interruption) -> Result<()> {
        let was_cut = |it: &Presence| it.activity == Activity::Working && it.prompted <= cut.time;
        if !state.presence.as_ref().is_some_and(was_cut) {
            return Ok(());
        }
        // Of the rest no end may ever be reported.
        state.turn.background.retain(|work| work.is_listed);
        if state.turn.background.is_empty() {
            for run in &state.turn.runs {
                self.peer.checkpoints().ended_at(*run, cut.time + DYING_MILLISECONDS)?;
            }
        }
        let status = if cut.error.is_some() { Status::Failed } else { Status::Interrupted };
        self.end_turn(state, status, cut.error.map(|error| one_line(&mask(&error), 300)))
    }

    /// The agent has gone, and with it all that it had started.
    pub(super) fn close(&self, state: &mut State) -> Result<()> {
        for turn in state.earlier.iter_mut().chain([&mut state.turn]) {
            if turn.ending.is_none() || turn.background.iter().any(|it| it.command.is_none()) {
                turn.ending = Some((Status::Interrupted, None));
            }
        }
        self.keep_background(state, |_| false)
    }

    pub(super) fn note_running(&self, state: &mut State, running: &[Background]) -> Result<()> {
        // The developer can send a subagent to the background by hand.
        let is_new = |work: &&Background| {
            work.command.is_none() && !state.turns().any(|turn| turn.has_started(&work.id))
        };
        let new = Vec::from_iter(running.iter().filter(is_new).cloned());
        state.turn.background.extend(new);
        self.keep_background(state, |work| match work.is_listed {
            true => running.iter().any(|it| it.id == work.id),
            false => work.command.is_none(),
        })
    }

    /// The latest turn stays open if its agent is about to hear the result, and go on.
    pub(super) fn end_subagent(&self, state: &mut State, id: &str) -> Result<()> {
        match state.turn.background.iter().any(|work| work.id == id && work.is_listed) {
            true => Ok(()),
            false => self.keep_background(state, |work| work.id != id),
        }
    }

    /// Takes all other work in the background to be over.
    pub(super) fn keep_background(
        &self,
        state: &mut State,
        goes_on: impl Fn(&Background) -> bool,
    ) -> Result<()> {
        for turn in state.earlier.iter_mut().chain([&mut state.turn]) {
            let over = Vec::from_iter(turn.background.extract_if(.., |work| !goes_on(work)));
            // The end of a whole turn finishes its commands, and leaves out what came too late.
            if turn.ending.is_none() || !turn.background.is_empty() {
                for command in over.into_iter().filter_map(|work| work.command) {
                    self.finish_command(turn, &|open| open == command)?;
                }
            }
        }
        self.end_what_is_over(state)
    }

    /// Settles what the turns that are over have left open, and ends their runs.
    fn end_what_is_over(&self, state: &mut State) -> Result<()> {
        let is_over = |turn: &Turn| turn.ending.is_some() && turn.background.is_empty();
        let over = Vec::from_iter(state.turns().filter(|turn| is_over(turn)).cloned());
        let has_ended = |run| over.iter().any(|turn| turn.runs.contains(&run));
        // A run that the caller owns is in no turn.
        let is_all_over = state.turns().all(is_over);
        self.settle_edits(state, |edit| is_all_over || has_ended(edit.run))?;
        if over.iter().any(|turn| !turn.runs.is_empty()) {
            self.record_formatting(state)?;
        }
        state.earlier.retain(|turn| !is_over(turn));
        state.turn.runs.retain(|run| !has_ended(*run));
        for turn in &over {
            let Some((status, summary)) = &turn.ending else { continue };
            for run in self.runs_of(turn) {
                self.peer.checkpoints().finish_all_of(run.id)?;
                self.peer.runs().end(run.id, *status, summary.clone())?;
                self.peer.runs().discard_if_empty(run.id)?;
            }
        }
        Ok(())
    }

    /// The open checkpoints of each of the turn's runs, oldest first. A command that works in
    /// several work trees has one in each.
    pub(super) fn checkpoints(&self, turn: &Turn) -> Result<Vec<Vec<Checkpoint>>> {
        turn.runs.iter().map(|run| self.peer.checkpoints().of_run(*run)).collect()
    }

    /// Those of the newest call of this command.
    pub(super) fn newest_checkpoints(&self, command: &str) -> Result<Vec<Checkpoint>> {
        let runs = self.checkpoints(&self.read_turn()?)?.into_iter();
        let command = mask(command);
        Ok(runs.filter_map(|open| open.into_iter().rfind(|it| it.command == command)).collect())
    }

    /// Journals what the oldest command that `is_it` accepts has changed.
    pub(super) fn finish_command(&self, turn: &Turn, is_it: &dyn Fn(&str) -> bool) -> Result<()> {
        let runs = self.checkpoints(turn)?.into_iter();
        let mut oldest = runs.filter_map(|open| open.into_iter().find(|it| is_it(&it.command)));
        oldest.try_for_each(|open| self.peer.checkpoints().finish(open).map(drop))
    }
}
