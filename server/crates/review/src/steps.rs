//! The steps of a run's plan.

use std::ops::{Deref, DerefMut};

use countersign_text::visible::one_line;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// A plan's steps in order. It derefs to the list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steps {
    list: Vec<Step>,
    /// The highest id so far, which may belong to a step that was replaced.
    last_id: u32,
}

/// Never used twice within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
pub struct StepId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Step {
    pub id: StepId,
    pub title: String,
    /// Workspace paths or named results.
    pub needs: Vec<String>,
    pub produces: Vec<String>,
    pub state: StepState,
    /// What was done, or why it was skipped.
    pub summary: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum StepState {
    Pending,
    Active,
    Done,
    Skipped,
    /// It was done, and then undone. A resumed run does it again.
    Undone,
}

impl Step {
    pub fn new(id: StepId, title: String) -> Self {
        let (needs, produces) = (Vec::new(), Vec::new());
        Self { id, title, needs, produces, state: StepState::Pending, summary: None }
    }

    /// Whether it still has to be done.
    pub fn is_left(&self) -> bool {
        !matches!(self.state, StepState::Done | StepState::Skipped)
    }
}

/// A step as a recipe, a model or the developer writes it, before it belongs to a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewStep {
    pub title: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub produces: Vec<String>,
}

impl NewStep {
    pub fn titled(title: &str) -> Self {
        Self { title: title.trim().to_owned(), needs: Vec::new(), produces: Vec::new() }
    }
}

impl From<&Step> for NewStep {
    fn from(step: &Step) -> Self {
        let Step { title, needs, produces, .. } = step.clone();
        Self { title, needs, produces }
    }
}

impl Steps {
    pub fn active(&self) -> Option<&Step> {
        self.iter().find(|step| step.state == StepState::Active)
    }

    /// Pending steps with ids that this run has never used. They are not in its plan yet.
    pub fn number(&mut self, new: Vec<NewStep>) -> Vec<Step> {
        let number = |NewStep { title, mut needs, mut produces }| {
            for names in [&mut needs, &mut produces] {
                names.iter_mut().for_each(|name| *name = name.trim().to_owned());
                names.retain(|name| !name.is_empty());
            }
            self.last_id += 1;
            Step { needs, produces, ..Step::new(StepId(self.last_id), title) }
        };
        new.into_iter().map(number).collect()
    }

    /// Makes the first step that is left the active one.
    pub fn begin_next(&mut self) {
        let mut left = self.iter_mut().filter(|step| step.is_left());
        if let Some(next) = left.next() {
            (next.state, next.summary) = (StepState::Active, None);
        }
        for later in left.filter(|step| step.state == StepState::Active) {
            later.state = StepState::Pending;
        }
    }

    /// Takes the plan of an outside agent, which reports all of it at each change. A step whose
    /// title stays keeps its id, and so its part of the journal.
    pub fn replace_with_reported(&mut self, reported: Vec<(String, StepState)>) {
        let mut earlier = std::mem::take(&mut self.list);
        for (title, state) in reported {
            let title = one_line(title.trim(), 300);
            let step = match earlier.iter().position(|step| step.title == title) {
                Some(at) => earlier.remove(at),
                None => self.number(vec![NewStep::titled(&title)]).remove(0),
            };
            self.push(Step { state, ..step });
        }
    }
}

impl Deref for Steps {
    type Target = Vec<Step>;

    fn deref(&self) -> &Vec<Step> {
        &self.list
    }
}

impl DerefMut for Steps {
    fn deref_mut(&mut self) -> &mut Vec<Step> {
        &mut self.list
    }
}

impl StepState {
    /// From the word that agents use for it.
    pub fn reported(status: &str) -> Option<Self> {
        Some(match status {
            "pending" => Self::Pending,
            "in_progress" => Self::Active,
            "completed" => Self::Done,
            "cancelled" | "deleted" => Self::Skipped,
            _ => return None,
        })
    }
}
