//! Moves a started plan from step to step, and escalates when the ledger blocks a step.

use countersign_review::runs::{RequirementState, Rounds, Run, Status, StepState};
use countersign_review::{Result, count};

use super::state::{BuildTask, Stage};
use crate::build::escalation;
use crate::driver::Halt;
use crate::tools::{Arguments, ToolResult};
use crate::turns::Effect;

impl BuildTask<'_, '_> {
    pub fn is_finished(&self, run: &Run) -> bool {
        self.stage == Stage::Working && run.active_step().is_none() && run.blockers() == 0
    }

    /// Makes `change`, checks the plan and begins the first step that is left, in one write.
    pub(super) fn advance(&mut self, change: impl FnOnce(&mut Run)) -> Result<Run> {
        self.stage = Stage::Working;
        let run = self.driver.update(|run| {
            change(run);
            run.status = Status::Running;
            run.reconcile(&self.driver.peer.has(&self.driver.workspace));
            run.begin_next_step();
        })?;
        self.announce(&run)?;
        let active = run.steps.iter().zip(1..).find(|(step, _)| step.state == StepState::Active);
        if let Some((step, number)) = active.filter(|_| run.blockers() == 0) {
            self.driver.log(format_args!(
                "step {number} of {}: {}",
                run.steps.len(),
                step.title
            ))?;
        }
        Ok(run)
    }

    /// Returns the run after checking its plan again, since the developer or a command may have
    /// changed the files that it needs.
    pub(super) fn checked(&mut self) -> Result<Run, Halt> {
        let run = self.driver.live_run()?;
        if matches!(self.stage, Stage::Working | Stage::Replanning) {
            let mut now = run.clone();
            now.reconcile(&self.driver.peer.has(&self.driver.workspace));
            if (&now.steps, &now.ledger) != (&run.steps, &run.ledger) {
                return Ok(self.advance(|_| {})?);
            }
        }
        self.announce(&run)?;
        Ok(run)
    }

    /// Logs the plan's faults and ledger entries that are new.
    fn announce(&mut self, run: &Run) -> Result<()> {
        let faults = self.driver.peer.plan_faults(run).into_iter();
        let faults = faults.map(|fault| format!("Fault: {}", fault.message));
        let lines: Vec<_> = faults.chain(run.ledger.iter().map(<_>::to_string)).collect();
        for line in lines.iter().filter(|line| !self.announced.contains(line)) {
            self.driver.log(line)?;
        }
        self.announced = lines;
        Ok(())
    }

    /// Escalates until no requirement is open.
    pub(super) async fn unblock(&mut self) -> Result<Run, Halt> {
        let mut run = self.checked()?;
        while self.stage != Stage::Planning && run.blockers() > 0 {
            let failure = escalation::escalate(self.driver, self.turns, self.toolbox).await?;
            self.advance(|run| failure.iter().for_each(|why| run.surrender(why)))?;
            run = self.driver.live_run()?;
        }
        // With no step left for the model, a gap ends the run here.
        if self.is_finished(&run) {
            conclude(&run)?;
        }
        Ok(run)
    }

    pub(super) fn complete_step(&mut self, summary: Option<&str>) -> Result<Effect<()>> {
        let run = self.driver.run()?;
        let last = run.steps.iter().filter(|step| step.is_left()).count() <= 1;
        if last && !self.driver.peer.undelivered(&run.workspace)?.is_empty() {
            let text = "Not accepted yet: the developer has just sent comments.";
            return Ok(Effect::Continue(ToolResult::Notable(text.to_owned())));
        }
        let has = self.driver.peer.has(&run.workspace);
        let owed = run.active_step().map(|step| step.owed(&has).join(", ")).unwrap_or_default();
        if !owed.is_empty() {
            self.driver.log(format_args!("the step is not complete without {owed}"))?;
            return Ok(Effect::Continue(ToolResult::Notable(format!(
                "Not accepted: the workspace lacks {owed}, which this step promised. If that \
                cannot be made from what there is, call raise_requirement."
            ))));
        }
        let run = self.advance(|run| run.complete_step(summary))?;
        Ok(match self.is_finished(&run) {
            true => Effect::Done(()),
            false => Effect::Advanced("The step is complete. Others are left.".to_owned()),
        })
    }

    pub(super) fn raise_requirement(&self, given: Arguments<'_>) -> Result<Effect<()>> {
        let (Some(unmet), Some(missing)) = (given.optional("unmet"), given.optional("missing"))
        else {
            return Ok(Effect::Misuse("Give both `unmet` and `missing`.".to_owned()));
        };
        let has = self.driver.peer.has(&self.driver.workspace);
        let before = self.driver.run()?;
        let step = before.active_step().map(|step| step.id);
        self.driver.update(|run| run.raise(step, unmet, missing, &has))?;
        let recorded = "It is in the ledger, and the step is not complete.".to_owned();
        Ok(match self.stage {
            Stage::Planning => Effect::Continue(ToolResult::Notable(
                "It is in the ledger. Call plan, and list what is missing under `needs` of the \
                step that lacks it."
                    .to_owned(),
            )),
            // The turn count restarts for the escalation that follows. The cap on escalations keeps
            // a model from using this to go on for ever.
            _ if before.blockers() == 0 && before.escalations.begun < Rounds::CAP => {
                Effect::Advanced(recorded)
            }
            _ => Effect::Continue(ToolResult::Notable(recorded)),
        })
    }
}

/// The summary of a run that has no step left, with its ledger. With a gap, the run is not done.
pub fn conclude(run: &Run) -> Result<String, Halt> {
    let done = run.steps.iter().filter(|step| step.state == StepState::Done);
    let said = done.clone().rev().find_map(|step| step.summary.clone());
    let (resolved, gaps): (Vec<_>, Vec<_>) =
        run.ledger.iter().partition(|entry| entry.state == RequirementState::Resolved);
    let entries = gaps.iter().chain(&resolved).map(<_>::to_string);
    let skipped = run.steps.len() - done.count();
    if gaps.is_empty() && skipped == 0 {
        return Ok(said.into_iter().chain(entries).collect::<Vec<_>>().join("\n"));
    }
    // The model's own summary is left out, since it may claim the whole goal.
    let headline = format!(
        "Ended with {}, and {skipped} of {} skipped. Supply what is missing, and resume.",
        count(gaps.len(), "gap"),
        count(run.steps.len(), "step")
    );
    Err(Halt::Paused([headline].into_iter().chain(entries).collect::<Vec<_>>().join("\n")))
}
