//! The changes that a model may make to a plan that has started, and those that it may not.

use countersign_review::steps::{NewStep, Step, StepState};
use countersign_text::visible::one_line;
use countersign_workspace::{Error, Result, fail};

use super::graph::{self, Has, is_file, key, lists};
use super::ledger::{Plan, Requirement, RequirementState};

/// What an escalation may do about an open requirement.
#[derive(Clone, Debug)]
pub enum Remedy {
    /// Steps to go before the one that is blocked.
    Insert(Vec<NewStep>),
    /// The blocked step does less, and no longer produces what is `dropped`.
    Narrow { title: String, left_out: String, dropped: Vec<String> },
}

impl Remedy {
    pub const MOST_STEPS: usize = 3;
}

impl Plan {
    /// This plan with the ledger's entry at `at` resolved, or why the remedy does not resolve it.
    pub fn remedied(&self, at: usize, remedy: &Remedy, has: Has<'_>) -> Result<Self> {
        let open = self.ledger.get(at).filter(|entry| entry.state == RequirementState::Open);
        let Some(entry) = open.filter(|entry| self.place(entry.step) < self.steps.len()) else {
            fail!("requirement {} is not open", at + 1);
        };
        let mut plan = self.clone();
        let outcome = match remedy {
            Remedy::Insert(new) => plan.insert(at, new)?,
            Remedy::Narrow { title, left_out, dropped } => {
                plan.narrow(entry, title, dropped)?;
                let dropped = dropped.iter().map(|name| format!("; {name} is not produced"));
                let dropped: String = dropped.collect();
                format!("narrowed to \"{title}\", which leaves out {left_out}{dropped}")
            }
        };
        require_no_new_fault(&self.steps, &plan.steps, has)?;
        plan.ledger[at].resolve(one_line(&outcome, 1000));
        Ok(plan)
    }

    /// This plan with `steps` in place of those that are left, unless that gets round the ledger.
    pub fn replanned(&self, steps: &[Step], has: Has<'_>) -> Result<Vec<Step>> {
        let left = || self.steps.iter().filter(|step| step.is_left());
        let is_bound = |step: &&Step| {
            self.ledger.iter().any(|entry| [entry.step, entry.supplier].contains(&Some(step.id)))
        };
        if let Some(bound) = left().rfind(is_bound) {
            fail!("the plan stays as it is until \"{}\" is done: it is in the ledger", bound.title);
        }
        let promising = left().filter(|it| self.is_recipe || it.state == StepState::Active);
        let is_kept = |file: &&str| steps.iter().any(|step| lists(&step.produces, file));
        if let Some(file) =
            promising.flat_map(|step| graph::owed(step, has)).find(|it| !is_kept(it))
        {
            return Err(Error::new(format!("no step would produce {file}, which was promised"))
                .hint("if it cannot be made, call raise_requirement"));
        }
        let kept = self.steps.iter().filter(|step| !step.is_left());
        let plan: Vec<_> = kept.chain(steps).cloned().collect();
        require_no_new_fault(&self.steps, &plan, has).map(|()| plan)
    }

    fn insert(&mut self, at: usize, new: &[NewStep]) -> Result<String> {
        let (place, missing) = (self.place(self.ledger[at].step), self.ledger[at].missing.clone());
        let Some((last, path)) = new.split_last().filter(|_| new.len() <= Remedy::MOST_STEPS)
        else {
            fail!("insert 1 to {} steps, each with a title", Remedy::MOST_STEPS);
        };
        // What is missing may be a sentence, and then a file that it names will do.
        let is_needed = lists(&self.steps[place].needs, &missing);
        let words = missing.split([' ', ',', ';', ':', '`', '"', '\'', '(', ')']);
        let files = words.map(|word| word.trim_end_matches('.')).filter(|word| is_file(word));
        let mut names = files.filter(|_| !is_needed).chain([&*missing]);
        let Some(product) = names.find(|name| lists(&last.produces, name)) else {
            fail!("the last step has to list what is missing under `produces`: {missing}");
        };
        for (step, next) in path.iter().zip(1..) {
            let is_used = |name: &String| new[next..].iter().any(|it| lists(&it.needs, name));
            if !step.produces.iter().any(is_used) {
                fail!("no later inserted step needs what \"{}\" produces", step.title);
            }
        }
        let blocked = &mut self.steps[place];
        if !lists(&blocked.needs, product) {
            blocked.needs.push(product.to_owned());
        }
        blocked.state = StepState::Pending;
        let steps = self.steps.number(new.to_vec());
        self.ledger[at].supplier = steps.last().map(|step| step.id);
        self.steps.splice(place..place, steps);
        Ok(format!("the inserted step \"{}\" produces {product}", last.title))
    }

    fn narrow(&mut self, entry: &Requirement, title: &str, dropped: &[String]) -> Result<()> {
        let place = self.place(entry.step);
        let step = &mut self.steps[place];
        if let Some(name) = dropped.iter().find(|name| !lists(&step.produces, name)) {
            fail!("the step does not produce {name}");
        }
        if title == step.title {
            fail!("the new title has to say what the step still does");
        }
        step.produces.retain(|product| !lists(dropped, product));
        if self.is_recipe && lists(&step.needs, &entry.missing) {
            fail!("the recipe says that the step needs {}", entry.missing);
        }
        if self.is_recipe && step.produces.is_empty() && !dropped.is_empty() {
            fail!("the step would produce nothing that the recipe asks of it");
        }
        step.needs.retain(|need| key(need) != key(&entry.missing));
        title.clone_into(&mut step.title);
        Ok(())
    }
}

fn require_no_new_fault(old: &[Step], new: &[Step], has: Has<'_>) -> Result<()> {
    graph::added_fault(old, new, has).map_or(Ok(()), |fault| Err(Error::new(fault.message)))
}
