//! How far a sent comment has come: who has it, whether it has arrived, and what answers it.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{AgentId, EditId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Delivery {
    pub agent: AgentId,
    /// The agent's name.
    pub name: String,
    pub state: DeliveryState,
    /// Once its turn has ended: what the agent changed at the comment's place, as unified hunks
    /// that are safe to draw.
    pub change: Option<String>,
    /// The files in which it changed anything else, from the workspace's root.
    pub elsewhere: Vec<String>,
    /// What the agent said as it ended its turn, if neither a reply nor a change answers the comment.
    pub message: Option<String>,
    /// Only edits from this one on can answer the comment, since it had not arrived before.
    #[ts(skip)]
    pub(crate) first_edit: Option<EditId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    /// The agent is idle, and is being woken.
    Waking,
    /// It is at work, and hears at its next step.
    NextStep,
    /// It is idle and cannot be woken, so it hears at its next prompt.
    NextPrompt,
    Arrived,
    /// The turn in which it arrived is over.
    TurnEnded,
}

impl Delivery {
    /// Such as "arrived at builder (r7)".
    pub fn words(&self) -> String {
        let agent =
            format!("{} ({})", countersign_text::visible::one_line(&self.name, 60), self.agent);
        let files = match self.elsewhere.len() {
            0..=3 => self.elsewhere.join(", "),
            many => countersign_workspace::count(many, "file"),
        };
        let words = match self.state {
            DeliveryState::Waking => format!("{agent} is being woken"),
            DeliveryState::NextStep => format!("{agent} will hear at its next step"),
            DeliveryState::NextPrompt => {
                format!("{agent} is idle and cannot be woken, so it will hear at its next prompt")
            }
            DeliveryState::Arrived => format!("arrived at {agent}, which is working"),
            DeliveryState::TurnEnded if self.change.is_some() => format!("{agent} changed this"),
            DeliveryState::TurnEnded if files.is_empty() => format!("{agent} changed nothing"),
            DeliveryState::TurnEnded => {
                format!("{agent} changed nothing here, but other lines in {files}")
            }
        };
        if self.message.is_some() { words + ", and said:" } else { words }
    }
}
