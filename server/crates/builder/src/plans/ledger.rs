//! The ledger: what steps need and nothing supplies, and what becomes of each entry.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use countersign_text::visible::one_line;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A run's steps, with its ledger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub steps: Steps,
    pub ledger: Vec<Requirement>,
    pub escalations: Rounds,
    /// A recipe is the developer's own word on what each step needs and produces.
    pub(super) is_recipe: bool,
}

/// What is stored beside a run, once it has raised a requirement.
#[derive(Serialize, Deserialize)]
struct StoredLedger {
    id: RunId,
    requirements: Vec<Requirement>,
    escalations: Rounds,
}

record!(StoredLedger, RunId, "ledgers", "ledger");
impl OwnRecord for StoredLedger {}

/// An entry of the ledger: what a step needs and nothing supplies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Requirement {
    /// `None` if the planning turn raised it, until the plan starts.
    pub step: Option<StepId>,
    pub unmet: String,
    /// The evidence that is missing.
    pub missing: String,
    pub state: RequirementState,
    /// What resolved it, or why it was surrendered.
    pub outcome: Option<String>,
    /// The step that resolves it by producing what is missing.
    #[serde(default)]
    pub supplier: Option<StepId>,
    /// Nothing had the name in `missing` when it was raised, so its arrival resolves it.
    #[serde(default)]
    #[ts(skip)]
    absent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum RequirementState {
    Open,
    Resolved,
    /// Given up: a gap in the run's result.
    Surrendered,
}

use RequirementState::{Open, Resolved, Surrendered};
use countersign_review::runs::Run;
use countersign_review::steps::{Step, StepId, StepState, Steps};
use countersign_review::{OwnRecord, Peer, RunId, record};
use countersign_workspace::{Hash, Result, Workspace, files};

use super::graph::{self, FaultKind, Has, PlanFault, is_file, key, lists};
use super::rounds::Rounds;

impl Plan {
    pub fn of(peer: &Peer, run: &Run) -> Result<Self> {
        let stored = peer.table::<StoredLedger>().find(run.id)?;
        let (ledger, escalations) =
            stored.map(|it| (it.requirements, it.escalations)).unwrap_or_default();
        Ok(Self {
            steps: run.steps.clone(),
            ledger,
            escalations,
            is_recipe: run.recipe().is_some(),
        })
    }

    /// Reads, changes and stores a run's plan, with no other writer in between.
    pub fn change(peer: &Peer, id: RunId, change: impl FnOnce(&mut Self)) -> Result<Self> {
        peer.atomically(|| {
            let mut plan = Self::of(peer, &peer.runs().get(id)?)?;
            change(&mut plan);
            peer.runs().change_steps(id, |steps| steps.clone_from(&plan.steps))?;
            if !plan.ledger.is_empty() {
                let (requirements, escalations) = (plan.ledger.clone(), plan.escalations);
                peer.table().put(&StoredLedger { id, requirements, escalations })?;
                peer.runs().set_gaps(id, plan.gaps())?;
            }
            Ok(plan)
        })
    }

    /// The faults of its graph, but for those that the ledger has taken over.
    pub fn faults(&self, has: Has<'_>) -> Vec<PlanFault> {
        let mut faults = graph::faults(&self.steps, has);
        faults.retain(|it| {
            !self.ledger.iter().any(|entry| entry.stands_for(Some(it.step), &it.name))
        });
        faults
    }

    pub fn requirements(&self, state: RequirementState) -> impl Iterator<Item = &Requirement> {
        self.ledger.iter().filter(move |entry| entry.state == state)
    }

    /// A line for each requirement that was surrendered.
    pub fn gaps(&self) -> Vec<String> {
        self.requirements(Surrendered).map(<_>::to_string).collect()
    }

    /// The number of open requirements. No step works while there is one.
    pub fn blockers(&self) -> usize {
        self.requirements(Open).count()
    }

    pub fn raise(&mut self, step: Option<StepId>, unmet: &str, missing: &str, has: Has<'_>) {
        let absent = !graph::is_supplied(&self.steps, self.place(step), missing, has);
        let (unmet, missing) = (one_line(unmet, 500), missing.trim().to_owned());
        self.ledger.retain(|entry| !entry.stands_for(step, &missing));
        let (state, outcome, supplier) = (Open, None, None);
        self.ledger.push(Requirement { step, unmet, missing, state, outcome, supplier, absent });
    }

    /// Brings the ledger and the steps that are skipped in line with the plan and the workspace.
    pub fn reconcile(&mut self, has: Has<'_>) {
        self.resolve_supplied(Open, has);
        // What planning raised falls to the step that needs it, else to the one that ends the goal.
        for entry in self.ledger.iter_mut().filter(|it| it.step.is_none() && it.state == Open) {
            let needing = self.steps.iter().find(|step| lists(&step.needs, &entry.missing));
            entry.step = needing.or(self.steps.last()).map(|step| step.id);
        }
        self.skip_dependants();
        for fault in graph::faults(&self.steps, has) {
            let step = Some(fault.step);
            let is_known = self.ledger.iter().any(|entry| entry.stands_for(step, &fault.name));
            if fault.kind != FaultKind::ClaimedTwice && !is_known {
                let title = self.steps[self.place(step)].title.clone();
                self.raise(step, &title, &fault.name, has);
            }
        }
    }

    /// Makes each open requirement a gap, and skips its step and those that depend on it.
    pub fn surrender(&mut self, why: &str) {
        for entry in self.ledger.iter_mut().filter(|entry| entry.state == Open) {
            (entry.state, entry.outcome) = (Surrendered, Some(one_line(why, 500)));
            for step in self.steps.iter_mut().filter(|step| Some(step.id) == entry.step) {
                skip(step, &entry.missing);
            }
        }
        self.skip_dependants();
    }

    /// On a resume, takes up each skipped step whose gaps may have been filled.
    pub fn take_up_gaps(&mut self, has: Has<'_>) {
        self.resolve_supplied(Surrendered, has);
        let is_recipe = self.is_recipe;
        for step in self.steps.iter_mut().filter(|step| step.state == StepState::Skipped) {
            let own =
                |entry: &&Requirement| entry.step == Some(step.id) && entry.state == Surrendered;
            let gaps: Vec<_> = self.ledger.iter().filter(own).collect();
            let is_still_absent = |gap: &&Requirement| {
                let is_name = is_file(&gap.missing) && !gap.missing.contains(' ');
                let is_needed = lists(&step.needs, &gap.missing);
                gap.absent && (is_name || is_needed && (is_recipe || is_file(&gap.missing)))
            };
            // Only the step can tell whether something that is described in words is there now.
            if !gaps.iter().any(is_still_absent) {
                step.needs
                    .retain(|need| !gaps.iter().any(|gap| gap.absent && gap.missing == *need));
                (step.state, step.summary) = (StepState::Pending, None);
            }
        }
    }

    /// Closes every gap, for an outside agent that is about to try again.
    pub fn retry_gaps(&mut self) {
        for entry in self.ledger.iter_mut().filter(|entry| entry.state == Surrendered) {
            entry.resolve("it was tried again after a resume".to_owned());
        }
    }

    pub(super) fn skip_steps_with_gaps(&mut self) {
        for gap in self.ledger.iter().filter(|entry| entry.state == Surrendered) {
            let own = self.steps.iter_mut().filter(|step| Some(step.id) == gap.step);
            own.for_each(|step| skip(step, &gap.missing));
        }
    }

    /// Completes the active step, which closes the gaps that a resume had it try again.
    pub fn complete_step(&mut self, summary: Option<&str>) {
        let active = self.steps.iter_mut().find(|step| step.state == StepState::Active);
        let Some(step) = active else { return };
        (step.state, step.summary) = (StepState::Done, summary.map(str::to_owned));
        for entry in self.ledger.iter_mut().filter(|entry| entry.step == Some(step.id)) {
            if entry.state == Surrendered {
                entry.resolve("the step was completed after a resume".to_owned());
            }
        }
    }

    /// Takes the developer's steps. A requirement goes with its step, or with its need.
    pub(super) fn take_edited(&mut self, steps: Vec<Step>) {
        for entry in self.ledger.iter_mut().filter(|entry| entry.state != Resolved) {
            let needs = |steps: &[Step]| {
                let step = steps.iter().find(|step| Some(step.id) == entry.step);
                step.map(|step| lists(&step.needs, &entry.missing))
            };
            if needs(&steps) < needs(&self.steps) {
                entry.resolve("the developer took it out of the plan".to_owned());
            }
        }
        *self.steps = steps;
    }

    /// Where a step is in the plan; past its end for one that is not.
    pub(super) fn place(&self, step: Option<StepId>) -> usize {
        self.steps.iter().position(|own| Some(own.id) == step).unwrap_or(self.steps.len())
    }

    pub(super) fn resolve_supplied(&mut self, state: RequirementState, has: Has<'_>) {
        for at in 0..self.ledger.len() {
            let place = self.place(self.ledger[at].step);
            let entry = &mut self.ledger[at];
            if entry.state != state || !entry.absent {
                continue;
            }
            let supplier = graph::supplier(&self.steps, place, &entry.missing);
            if has(&entry.missing) {
                entry.resolve("it is in the workspace now".to_owned());
            } else if let Some(step) = supplier.filter(|step| step.state != StepState::Skipped) {
                entry.supplier = Some(step.id);
                entry.resolve(format!("the step \"{}\" supplies it", one_line(&step.title, 200)));
            }
        }
    }

    /// An old copy in the workspace does not stand in for what a skipped step would have made.
    fn skip_dependants(&mut self) {
        for at in 0..self.steps.len() {
            let (steps, step) = (&self.steps, &self.steps[at]);
            let is_lost = |need: &&String| {
                graph::supplier(steps, at, need).is_some_and(|it| it.state == StepState::Skipped)
            };
            let lost = step.needs.iter().find(is_lost).cloned();
            let has_gap = self.requirements(Surrendered).any(|gap| gap.step == Some(step.id));
            let step = &mut self.steps[at];
            match lost {
                Some(need) if step.is_left() => skip(step, &need),
                None if step.state == StepState::Skipped && !has_gap => {
                    (step.state, step.summary) = (StepState::Pending, None);
                }
                _ => {}
            }
        }
    }
}

/// How the plan's graph sees the workspace. Nothing outside it is looked at.
pub fn has<'a>(peer: &'a Peer, workspace: &'a Workspace) -> impl Fn(&str) -> bool + 'a {
    |name| workspace.resolve(&peer.home, key(name)).is_ok_and(|path| path.exists())
}

/// Like [`has`], without what a step wrote that it never promised: it may be made up.
pub fn has_for_gaps<'a>(peer: &'a Peer, run: &'a Run) -> Result<impl Fn(&str) -> bool + 'a> {
    let mut written = BTreeSet::new();
    for entry in peer.journal().history(run.id)?.standing {
        let step = run.steps.iter().find(|step| Some(step.id) == entry.step);
        for write in entry.writes {
            let name = run.workspace.slashed(&write.path);
            if !step.is_some_and(|step| lists(&step.produces, &name)) {
                written.extend(write.after.map(|after| (write.path, after.content)));
            }
        }
    }
    Ok(move |name: &str| {
        let Ok(path) = run.workspace.resolve(&peer.home, key(name)) else { return false };
        let content = files::read(&path).ok().flatten().map(|file| Hash::of(&file.content));
        path.exists() && !content.is_some_and(|content| written.contains(&(path, content)))
    })
}

fn skip(step: &mut Step, missing: &str) {
    let summary = format!("Skipped for lack of {}", one_line(missing, 200));
    (step.state, step.summary) = (StepState::Skipped, Some(summary));
}

impl Requirement {
    /// Whether it is this step's entry for this name, and is not resolved.
    pub(super) fn stands_for(&self, step: Option<StepId>, missing: &str) -> bool {
        self.state != Resolved && self.step == step && key(&self.missing) == key(missing)
    }

    pub(super) fn resolve(&mut self, outcome: String) {
        (self.state, self.outcome) = (Resolved, Some(outcome));
    }
}

/// One line, which is the same wherever the entry is shown.
impl Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = match self.state {
            Open => "Open",
            Resolved => "Resolved",
            Surrendered => "Gap",
        };
        write!(f, "{label}: {} (missing: {})", self.unmet, one_line(&self.missing, 500))?;
        self.outcome.iter().try_for_each(|outcome| write!(f, ": {outcome}"))
    }
}
