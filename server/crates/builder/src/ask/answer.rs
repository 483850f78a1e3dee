//! The answer to a question, and the changes that its watcher is told of while it grows.

use serde::Serialize;

use crate::search::Passage;

#[derive(Clone, Debug, Default, Serialize)]
pub struct CitedAnswer {
    pub question: String,
    pub tier: Tier,
    /// The model or agent.
    pub by: Option<String>,
    /// What the developer should know, such as why a model did not answer.
    pub notices: Vec<String>,
    /// Untrusted, but each citation that is left in it has been checked.
    pub text: String,
    pub citations: Vec<Passage>,
    /// How many citations were taken out of the text.
    pub dropped: usize,
    pub tour: Vec<Stop>,
    pub cancelled: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    #[default]
    Passages,
    Model,
    Agent,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stop {
    #[serde(flatten)]
    pub passage: Passage,
    pub note: Option<String>,
}

/// Called with the answer so far, each time that it changes.
pub type Watcher<'a> = &'a dyn Fn(&CitedAnswer, Change<'_>);

#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    Text(&'a str),
    /// The newest text was taken back, for this reason.
    Void(&'a str),
    Activity(&'a str),
    /// The tour has a new stop, which the editor should show.
    Stop(&'a Stop),
}

impl CitedAnswer {
    /// A line for the developer that says who answered.
    pub fn byline(&self) -> String {
        let by = self.by.as_deref().unwrap_or_default();
        match self.tier {
            _ if self.cancelled => "Cancelled.".to_owned(),
            Tier::Passages if !self.text.is_empty() => {
                "With no model, this comes from the manifests, the files and their imports."
                    .to_owned()
            }
            Tier::Passages if !self.tour.is_empty() => {
                "With no model, the tour follows the reading order.".to_owned()
            }
            Tier::Passages if self.citations.is_empty() => {
                "Searched without a model: no passage matches.".to_owned()
            }
            Tier::Passages => "Answered without a model: the passages that match best.".to_owned(),
            Tier::Model => format!("Answered by the model {by}."),
            Tier::Agent => format!("Answered by the agent {by}."),
        }
    }
}
