//! Moves a started plan from step to step, and escalates when the ledger blocks a step.

use crate::plans::{RequirementState, Rounds};
use countersign_review::steps::StepState;
use countersign_workspace::{Result, count};

use super::state::{BuildTask, Stage};
use crate::build::escalation;
use crate::driver::Halt;
use crate::plans::{Plan, graph};
use crate::tools::{Arguments, ToolResult};
use crate::turns::Effect;

const MOST_FAILED_CHECKS: u32 = 4;

impl BuildTask<'_, '_> {
    pub fn is_finished(&self, plan: &Plan) -> bool {
        self.stage == Stage::Working && plan.steps.active().is_none() && plan.blockers() == 0
    }

    /// Makes `change`, checks the plan and begins the first step that is left, in one write.
    pub(super) fn advance(&mut self, change: impl FnOnce(&mut Plan)) -> Result<Plan> {
        self.stage = Stage::Working;
        let driver = self.driver;
        let plan = driver.peer.atomically(|| {
            driver.peer.runs().set_planning(driver.id, false)?;
            driver.change_plan(|plan| {
                change(plan);
                plan.reconcile(&driver.has());
                plan.steps.begin_next();
            })
        })?;
        self.announce(&plan)?;
        let active = plan.steps.iter().zip(1..).find(|(step, _)| step.state == StepState::Active);
        if let Some((step, number)) = active.filter(|_| plan.blockers() == 0) {
            self.driver.log(format_args!(
                "step {number} of {}: {}",
                plan.steps.len(),
                step.title
            ))?;
        }
        Ok(plan)
    }

    /// Returns the run after checking its plan again, since the developer or a command may have
    /// changed the files that it needs.
    pub(super) fn checked(&mut self) -> Result<Plan, Halt> {
        let plan = self.driver.live_plan()?;
        if matches!(self.stage, Stage::Working | Stage::Replanning) {
            let mut now = plan.clone();
            now.reconcile(&self.driver.has());
            if now != plan {
                return Ok(self.advance(|_| {})?);
            }
        }
        self.announce(&plan)?;
        Ok(plan)
    }

    /// Logs the plan's faults and ledger entries that are new.
    fn announce(&mut self, plan: &Plan) -> Result<()> {
        let faults = plan.faults(&self.driver.has()).into_iter();
        let faults = faults.map(|fault| format!("Fault: {}", fault.message));
        let lines: Vec<_> = faults.chain(plan.ledger.iter().map(<_>::to_string)).collect();
        for line in lines.iter().filter(|line| !self.announced.contains(line)) {
            self.driver.log(line)?;
        }
        self.announced = lines;
        Ok(())
    }

    /// Escalates until no requirement is open.
    pub(super) async fn unblock(&mut self) -> Result<Plan, Halt> {
        let mut plan = self.checked()?;
        while self.stage != Stage::Planning && plan.blockers() > 0 {
            // A small model would mend the plan with a step that makes up what is missing.
            let failure = match self.turns.model.is_small() {
                true => Some("nothing in the workspace supplies it".to_owned()),
                false => escalation::escalate(self.driver, self.turns, self.toolbox).await?,
            };
            self.advance(|plan| failure.iter().for_each(|why| plan.surrender(why)))?;
            plan = self.driver.live_plan()?;
        }
        // With no step left for the model, a gap ends the run here.
        if self.is_finished(&plan) {
            conclude(&plan)?;
        }
        Ok(plan)
    }

    pub(super) async fn complete_step(
        &mut self,
        summary: Option<&str>,
    ) -> Result<Effect<()>, Halt> {
        let plan = self.driver.plan()?;
        let last = plan.steps.iter().filter(|step| step.is_left()).count() <= 1;
        if last && !self.driver.comments_due()?.is_empty() {
            let text = "Not accepted yet: the developer has just sent comments.";
            return Ok(Effect::Continue(ToolResult::Notable(text.to_owned())));
        }
        let has = self.driver.has();
        let owed =
            plan.steps.active().map(|step| graph::owed(step, &has).join(", ")).unwrap_or_default();
        if !owed.is_empty() {
            self.driver.log(format_args!("the step is not complete without {owed}"))?;
            return Ok(Effect::Continue(ToolResult::Notable(format!(
                "Not accepted: the workspace lacks {owed}, which this step promised. If that \
                cannot be made from what there is, call raise_requirement."
            ))));
        }
        if last && let Some(failure) = self.failed_check().await? {
            return Ok(Effect::Continue(ToolResult::Notable(failure)));
        }
        let plan = self.advance(|plan| plan.complete_step(summary))?;
        Ok(match self.is_finished(&plan) {
            true => Effect::Done(()),
            false => Effect::Advanced("The step is complete. Others are left.".to_owned()),
        })
    }

    /// Runs the checks that the goal names, and tells the model of the first that fails.
    async fn failed_check(&mut self) -> Result<Option<String>, Halt> {
        for check in &self.checks {
            self.driver.check()?;
            let Some(output) = self.toolbox.shell.failure_of(check).await? else { continue };
            self.checks_failed += 1;
            if self.checks_failed == MOST_FAILED_CHECKS {
                return Err(Halt::Paused(format!(
                    "The goal's check `{check}` still does not pass."
                )));
            }
            return Ok(Some(format!(
                "Not accepted: `{check}` does not pass. {output}\nMend the cause, and then finish. If it \
                needs something that is not there, call raise_requirement."
            )));
        }
        Ok(None)
    }

    pub(super) fn raise_requirement(&self, given: Arguments<'_>) -> Result<Effect<()>> {
        let (Some(unmet), Some(missing)) = (given.optional("unmet"), given.optional("missing"))
        else {
            return Ok(Effect::Misuse("Give both `unmet` and `missing`.".to_owned()));
        };
        let has = self.driver.has();
        let before = self.driver.plan()?;
        let step = before.steps.active().map(|step| step.id);
        self.driver.change_plan(|plan| plan.raise(step, unmet, missing, &has))?;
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
pub fn conclude(plan: &Plan) -> Result<String, Halt> {
    let done = plan.steps.iter().filter(|step| step.state == StepState::Done);
    let said = done.clone().rev().find_map(|step| step.summary.clone());
    let (resolved, gaps): (Vec<_>, Vec<_>) =
        plan.ledger.iter().partition(|entry| entry.state == RequirementState::Resolved);
    let entries = gaps.iter().chain(&resolved).map(<_>::to_string);
    let skipped = plan.steps.len() - done.count();
    if gaps.is_empty() && skipped == 0 {
        return Ok(said.into_iter().chain(entries).collect::<Vec<_>>().join("\n"));
    }
    // The model's own summary is left out, since it may claim the whole goal.
    let headline = format!(
        "Ended with {}, and {skipped} of {} skipped. Supply what is missing, and resume.",
        count(gaps.len(), "gap"),
        count(plan.steps.len(), "step")
    );
    Err(Halt::Paused([headline].into_iter().chain(entries).collect::<Vec<_>>().join("\n")))
}
