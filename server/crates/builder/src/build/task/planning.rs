//! Gets a plan from the model and the developer's approval for it, at the start and on a replan.

use crate::plans::graph;
use countersign_review::gate::NewProposal;
use countersign_review::proposals::{Subject, Verdict};
use countersign_review::steps::NewStep;
use countersign_workspace::{Result, count};

use super::state::{BuildTask, Consent, Stage};
use crate::build::prompt;
use crate::driver::Halt;
use crate::tools::{ToolResult, outcome};
use crate::turns::Effect;

const MOST_STEPS: usize = 200;

impl BuildTask<'_, '_> {
    /// Makes sure that a plan has started before a call that does work, and returns false if none
    /// has. If the model skipped planning, the goal becomes the only step.
    pub(super) async fn begin_work(&mut self) -> Result<bool, Halt> {
        if self.stage == Stage::Planning {
            let goal = self.driver.goal.clone();
            self.plan(vec![NewStep::titled(goal.lines().next().unwrap_or_default())], None).await?;
            self.await_start().await?;
            // To be told of this plan would be to be told to do the work again.
            self.last_sent_plan = prompt::plan(self.driver, &self.driver.plan()?);
        }
        self.await_start().await?;
        Ok(self.stage != Stage::Planning)
    }

    /// Asks for approval of a new plan if it needs any. The stage becomes `Working`, or `Planning`
    /// if the developer wants another plan.
    pub(super) async fn await_start(&mut self) -> Result<(), Halt> {
        let (driver, peer) = (self.driver, &self.driver.peer);
        let document = Some(countersign_review::documents::plan_path(&peer.home, driver.id));
        let commented = || {
            let sent = driver.comments_due()?.comments;
            Ok(sent.iter().any(|placed| placed.comment.path == document))
        };
        while self.stage == Stage::Planned {
            let length = self.checked()?.steps.len();
            if self.consent == Consent::Any || (self.consent == Consent::OneStep && length == 1) {
                self.advance(|_| {})?;
                break;
            }
            self.consent = Consent::None;
            // In one transaction, so that the steps cannot be edited in between.
            let proposal = peer.atomically(|| {
                let subject = Subject::Plan { steps: driver.run()?.steps.to_vec(), text: None };
                peer.gate().propose(driver.id, NewProposal::Other(subject), None)
            })?;
            let proposal = driver.decision(proposal, commented).await?;
            if !proposal.remarks.is_empty() {
                self.updates.push(peer.proposals().outcome(&proposal)?);
            }
            if proposal.is_approved() {
                self.advance(|_| {})?;
            } else if !proposal.remarks.is_empty() || commented()? {
                peer.runs().set_planning(driver.id, true)?;
                (self.stage, self.is_small_goal) = (Stage::Planning, false);
                self.updates.push(prompt::plan(driver, &driver.plan()?));
                self.updates.push("This plan was not started. Call plan with a better one.".into());
            } else if proposal.verdicts.contains(&Verdict::Denied) {
                return Err(Halt::Stopped(Some("The plan was denied.".to_owned())));
            }
        }
        Ok(())
    }

    pub(super) async fn plan(
        &mut self,
        mut steps: Vec<NewStep>,
        reason: Option<&str>,
    ) -> Result<Effect<()>> {
        if steps.is_empty() || steps.len() > MOST_STEPS {
            return Ok(Effect::Misuse(format!(
                "A plan needs 1 to {MOST_STEPS} steps with a title."
            )));
        }
        if matches!(self.stage, Stage::Planning | Stage::Planned) {
            if let Some(faults) = self.faults_to_send_back(&steps)? {
                return Ok(Effect::Continue(ToolResult::Notable(faults)));
            }
            self.driver.log(format_args!("planned {}", count(steps.len(), "step")))?;
            self.driver.change_plan(|plan| *plan.steps = plan.steps.number(steps))?;
            self.stage = Stage::Planned;
            return Ok(Effect::Advanced("The plan is recorded.".to_owned()));
        }
        let (driver, mut numbered) = (self.driver, Vec::new());
        self.stage = Stage::Working;
        // Models often give the whole plan again, from its first step.
        let done = driver.run()?.steps.to_vec().into_iter().filter(|step| !step.is_left());
        let done: Vec<_> = done.map(|step| step.title).collect();
        if steps.len() > done.len() && done.iter().zip(&steps).all(|(old, new)| *old == new.title) {
            steps.drain(..done.len());
        }
        let has = driver.has();
        let plan = driver.change_plan(|plan| numbered = plan.steps.number(steps))?;
        let replanned = match plan.replanned(&numbered, &has) {
            Ok(plan) => plan,
            Err(refusal) => return Ok(Effect::Continue(refusal.into())),
        };
        let text = format!("{}\nThe steps that are left become:", reason.unwrap_or_default());
        let subject = Subject::Plan { steps: numbered, text: Some(text) };
        let proposal = driver.propose(NewProposal::Other(subject), None).await?;
        if proposal.is_approved() {
            self.advance(|plan| *plan.steps = replanned)?;
        }
        outcome(driver, &proposal).map(Effect::Continue)
    }

    /// A model gets one chance to mend its plan. Faults that stay are for the developer to see.
    fn faults_to_send_back(&mut self, drafts: &[NewStep]) -> Result<Option<String>> {
        let mut plan = self.driver.plan()?;
        let steps = plan.steps.number(drafts.to_vec());
        let mut faults = graph::faults(&steps, &self.driver.has());
        faults.retain(|fault| !plan.ledger.iter().any(|entry| entry.missing == fault.name));
        if faults.is_empty() || std::mem::replace(&mut self.sent_back, true) {
            return Ok(None);
        }
        let faults: Vec<_> = faults.into_iter().map(|fault| fault.message).collect();
        Ok(Some(format!(
            "The plan is not recorded, for it has faults:\n{}\nCall plan again. Keep a need that \
            is real, even if nothing supplies it.",
            faults.join("\n")
        )))
    }
}
