//! The ledger of an outside agent's run. Countersign cannot mend that agent's plan, so what it
//! raises is a gap at once.

use countersign_review::runs::Run;
use countersign_review::steps::StepState;
use countersign_review::{Peer, RunId};
use countersign_workspace::Result;

use super::ledger::{Plan, RequirementState, has, has_for_gaps};

/// Records a gap, and skips the step that is in progress.
pub fn raise_gap(peer: &Peer, run: &Run, unmet: &str, missing: &str) -> Result<Plan> {
    Plan::change(peer, run.id, |plan| {
        let step = plan.steps.active().map(|step| step.id);
        plan.raise(step, unmet, missing, &has(peer, &run.workspace));
        plan.surrender(&format!("reported by {}", run.agent));
    })
}

/// Takes the steps that the agent reports. One with a gap stays skipped, whatever the agent says,
/// until somebody else has put what was missing in the workspace.
pub fn report_steps(peer: &Peer, id: RunId, steps: Vec<(String, StepState)>) -> Result<Plan> {
    let run = peer.runs().get(id)?;
    let has = has_for_gaps(peer, &run)?;
    Plan::change(peer, id, |plan| {
        plan.steps.replace_with_reported(steps);
        plan.resolve_supplied(RequirementState::Surrendered, &has);
        plan.skip_steps_with_gaps();
    })
}
