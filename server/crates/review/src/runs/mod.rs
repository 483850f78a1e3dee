//! Runs: one agent's work on one goal. A run changes only through the transitions here.

mod budgets;
mod run;

use std::fmt::Display;
use std::time::Duration;

use countersign_text::visible::one_line;
use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Error, Result, Workspace};
use rusqlite::params;

pub use self::budgets::{Budget, Budgets};
pub use self::run::{NewRun, Run, RunKind, Status};
use crate::RunId;
use crate::proposals::{Proposal, Proposals, Subject};
use crate::settings::{Allowed, Mode};
use crate::steps::{StepId, StepState, Steps};
use crate::store::{Store, within};

#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub(crate) store: &'a Store,
}

impl Runs<'_> {
    pub fn get(&self, id: RunId) -> Result<Run> {
        Ok(with_true_status(self.store.get(id)?, &self.proposals().waiting()?))
    }

    /// The runs in this workspace, above it or under it, newest first.
    pub fn list(&self, workspace: &Workspace, limit: u32) -> Result<Vec<Run>> {
        let (under, above) = (within("workspace", "?1"), within("?1", "workspace"));
        let condition = format!("{under} OR {above} ORDER BY id DESC LIMIT ?2");
        self.select(&condition, params![workspace.root.to_string_lossy(), limit])
    }

    pub fn live(&self) -> Result<Vec<Run>> {
        self.select("live = 1 ORDER BY id", [])
    }

    /// The run that a command means when it names none: never one of another project.
    pub fn newest(&self, workspace: &Workspace) -> Result<Run> {
        self.newest_that(workspace, |_| true)
    }

    /// The same, among the runs that are `wanted` if there are any.
    pub(crate) fn newest_that(
        &self,
        workspace: &Workspace,
        wanted: impl Fn(RunId) -> bool,
    ) -> Result<Run> {
        let mut runs = self.list(workspace, 1)?;
        if !runs.iter().all(|run| wanted(run.id)) {
            runs = self.list(workspace, u32::MAX)?;
        }
        let at = runs.iter().position(|run| wanted(run.id));
        let run = runs.into_iter().nth(at.unwrap_or(0));
        let run =
            run.ok_or_else(|| Error::new(format!("{} has no runs", workspace.root.display())))?;
        if run.workspace != *workspace && Workspace::around(&run.workspace.root)? != *workspace {
            let cause =
                format!("the newest run, {}, is one of {}", run.id, run.workspace.root.display());
            return Err(Error::new(cause).hint("name the run that you mean"));
        }
        Ok(run)
    }

    /// Unless it is a patch or a turn, call [`Self::drive`] in the same transaction.
    pub fn start(&self, new: NewRun) -> Result<Run> {
        self.store.insert(|id| {
            Ok(Run {
                id,
                workspace: new.workspace.clone(),
                status: new.kind.first_status(),
                kind: new.kind,
                goal: new.goal.to_owned(),
                agent: new.agent.to_owned(),
                model: new.model,
                mode: new.mode,
                summary: None,
                steps: Steps::default(),
                gaps: Vec::new(),
                activity: Vec::new(),
                allowed: Allowed::default(),
                started: self.store.home.now(),
            })
        })
    }

    /// Makes an ended run live again. Call [`Self::drive`] in the same transaction.
    pub fn resume(&self, id: RunId, model: Option<String>, budgets: Budgets) -> Result<Run> {
        self.store.write(|| {
            self.log(id, "resumed")?;
            self.spend(id, |old| *old = budgets)?;
            self.change(id, |run| {
                (run.status, run.summary, run.model) = (run.kind.first_status(), None, model);
            })
        })
    }

    /// Makes this process the run's driver. If the lock goes while the run is live, the run is
    /// interrupted.
    pub fn drive(&self, id: RunId) -> Result<Lock> {
        if self.is_driven(id) {
            return Err(Error::conflict(format!("another process is driving run {id}")));
        }
        locks::lock(&self.store.home, id)
    }

    pub fn is_driven(&self, id: RunId) -> bool {
        locks::is_held(&self.store.home, id)
    }

    /// Moves a live run back to planning, or on to working through its plan.
    pub fn set_planning(&self, id: RunId, is_planning: bool) -> Result<Run> {
        self.change(id, |run| {
            if run.status.is_live() {
                run.status = if is_planning { Status::Planning } else { Status::Running };
            }
        })
    }

    /// Changes the mode for the run's proposals from now on.
    pub fn set_mode(&self, id: RunId, mode: Mode) -> Result<Run> {
        self.change(id, |run| run.mode = mode)
    }

    /// Adds a line to the run's activity.
    pub fn log(&self, id: RunId, activity: impl Display) -> Result<()> {
        const KEPT: usize = 40;
        let log = |run: &mut Run| {
            run.activity.push(one_line(&activity.to_string(), 300));
            run.activity.drain(..run.activity.len().saturating_sub(KEPT));
        };
        self.change(id, log).map(drop)
    }

    /// Changes the plan. Each step that this completes counts towards the budget of steps.
    pub fn change_steps(&self, id: RunId, change: impl FnOnce(&mut Steps)) -> Result<Run> {
        let done = |steps: &Steps| -> Vec<StepId> {
            steps.iter().filter(|step| step.state == StepState::Done).map(|step| step.id).collect()
        };
        self.change(id, |run| {
            let before = done(&run.steps);
            change(&mut run.steps);
            if let Some(budgets) = run.kind.budgets_mut() {
                let completed = done(&run.steps).into_iter().filter(|id| !before.contains(id));
                budgets.steps.used += completed.count() as u32;
            }
        })
    }

    /// Changes the run's budgets, if it has any.
    pub fn spend(&self, id: RunId, change: impl FnOnce(&mut Budgets)) -> Result<Run> {
        self.change(id, |run| run.kind.budgets_mut().map_or((), change))
    }

    pub(crate) fn allow(&self, id: RunId, allowed: Allowed) -> Result<Run> {
        self.change(id, |run| run.allowed.extend(allowed))
    }

    /// Marks completed steps as undone, so that a resumed run does them again, or the reverse.
    pub(crate) fn mark_undone(&self, id: RunId, steps: &[StepId], undone: bool) -> Result<Run> {
        use StepState::{Done, Undone};
        let (from, to) = if undone { (Done, Undone) } else { (Undone, Done) };
        self.change(id, |run| {
            let chosen = run.steps.iter_mut().filter(|step| steps.contains(&step.id));
            chosen.filter(|step| step.state == from).for_each(|step| step.state = to);
        })
    }

    pub fn set_gaps(&self, id: RunId, gaps: Vec<String>) -> Result<Run> {
        self.change(id, |run| run.gaps = gaps)
    }

    /// Ends a run that is still live, and withdraws what it was waiting for.
    pub fn end(&self, id: RunId, status: Status, summary: Option<String>) -> Result<Run> {
        self.store.write(|| {
            self.proposals().withdraw_all(id, |_| true)?;
            self.change(id, |run| {
                if run.status.is_live() {
                    (run.status, run.summary) = match status {
                        Status::Done if !run.gaps.is_empty() => {
                            (Status::Paused, Some(run.gaps.join("\n")))
                        }
                        _ => (status, summary),
                    };
                }
            })
        })
    }

    /// Ends the run of a patch once nothing of its proposal waits.
    pub(crate) fn end_with_patch(&self, proposal: &Proposal, status: Status) -> Result<()> {
        if !proposal.is_waiting() && self.store.get::<Run>(proposal.run)?.kind == RunKind::Patch {
            self.end(proposal.run, status, Some(proposal.tally()))?;
        }
        Ok(())
    }

    /// Stops a run, and waits for its driver to let go.
    pub fn stop(&self, id: RunId) -> Result<Run> {
        let status = self.get(id)?.status;
        if !status.is_live() {
            return Err(Error::conflict(format!("run {id} is not live: it is {status}")));
        }
        let run = self.end(id, Status::Stopped, None)?;
        self.wait_for_driver(id).map(|_| run)
    }

    /// Gives the driver of an ended run ten seconds to let go, and says whether it has.
    pub(crate) fn wait_for_driver(&self, id: RunId) -> Result<bool> {
        let gone = || Ok((!self.is_driven(id)).then_some(()));
        Ok(self.store.wait(Some(Duration::from_secs(10)), gone)?.is_some())
    }

    /// Deletes a run that has ended with nothing to show, such as a turn that only ran `ls`.
    pub fn discard_if_empty(&self, id: RunId) -> Result<()> {
        let sql = "DELETE FROM runs WHERE id = ?1 AND NOT live AND record -> '$.steps.list' = '[]'
                   AND record -> 'gaps' IS NULL
                   AND NOT EXISTS (SELECT 1 FROM proposals WHERE run = ?2)
                   AND NOT EXISTS (SELECT 1 FROM journal WHERE run = ?2)
                   AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE record ->> 'run' = ?2)";
        self.store.execute(sql, params![i64::from(id), id.to_string()])
    }

    /// Withdraws each proposal whose waiting process has died, and interrupts each run whose
    /// driver or agent has.
    pub(crate) fn recover(&self) -> Result<()> {
        for proposal in self.proposals().abandoned()? {
            let withdraw = || self.proposals().withdraw(proposal);
            self.store.write(|| self.end_with_patch(&withdraw()?, Status::Interrupted))?;
        }
        for run in self.store.select::<Run>("live = 1", [])? {
            // Looked at again in the transaction, since its driver may have just ended it.
            if self.is_orphan(&run)? {
                self.store.write(|| match self.is_orphan(&self.store.get(run.id)?)? {
                    true => self.end(run.id, Status::Interrupted, None).map(drop),
                    false => Ok(()),
                })?;
            }
        }
        Ok(())
    }

    fn is_orphan(&self, run: &Run) -> Result<bool> {
        let is_kept = match &run.kind {
            RunKind::Turn { process } => process.is_alive(),
            RunKind::Patch if self.proposals().any_waits(run.id)? => true,
            _ => self.is_driven(run.id),
        };
        Ok(run.status.is_live() && !is_kept)
    }

    fn select(&self, condition: &str, parameters: impl rusqlite::Params) -> Result<Vec<Run>> {
        let waiting = self.proposals().waiting()?;
        let runs = self.store.select(condition, parameters)?.into_iter();
        Ok(runs.map(|run| with_true_status(run, &waiting)).collect())
    }

    fn change(&self, id: RunId, change: impl FnOnce(&mut Run)) -> Result<Run> {
        self.store.update(id, |run| {
            change(run);
            Ok(())
        })
    }

    fn proposals(&self) -> Proposals<'_> {
        Proposals { store: self.store }
    }
}

/// A live run that one of the `waiting` proposals holds up is awaiting its start or an approval.
fn with_true_status(mut run: Run, waiting: &[Proposal]) -> Run {
    if run.status.is_live()
        && run.status != Status::AwaitingStart
        && let Some(proposal) = waiting.iter().find(|proposal| proposal.run == run.id)
    {
        let begun = run.steps.iter().any(|step| step.state != StepState::Pending);
        run.status = match proposal.subject {
            Subject::Plan { .. } if !begun => Status::AwaitingStart,
            _ => Status::AwaitingApproval,
        };
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::World;

    #[test]
    fn a_run_without_its_driver_is_interrupted_by_recovery_and_not_by_a_read() {
        let world = World::new("a");
        let runs = world.peer.runs();
        let id = runs.start(NewRun::new(&world.workspace, RunKind::Exec, "exec", "")).unwrap().id;
        let driving = runs.drive(id).unwrap();
        world.peer.recover().unwrap();
        drop(driving);
        assert_eq!(runs.get(id).unwrap().status, Status::Running);
        world.peer.recover().unwrap();
        assert_eq!(runs.get(id).unwrap().status, Status::Interrupted);
        assert_eq!(runs.end(id, Status::Done, None).unwrap().status, Status::Interrupted);
    }
}
