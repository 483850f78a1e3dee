//! The ids of what the store keeps.

use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use countersign_workspace::{Error, Result};

/// An id is a letter for its kind and a number that the store never hands out twice.
macro_rules! id {
    ($name:ident, $letter:literal, $noun:literal) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS,
        )]
        #[serde(into = "String", try_from = "String")]
        #[ts(type = "string")]
        pub struct $name(i64);

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{}{}", $letter, self.0))
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let number = text.strip_prefix($letter).and_then(|number| number.parse().ok());
                number.map(Self).ok_or_else(|| {
                    Error::new(format!("there is no {} {text}", $noun))
                        .hint(format!("the id of a {} looks like {}7", $noun, $letter))
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl From<i64> for $name {
            fn from(number: i64) -> Self {
                Self(number)
            }
        }

        impl From<$name> for i64 {
            fn from(id: $name) -> Self {
                id.0
            }
        }
    };
}

id!(CheckpointId, 'k', "checkpoint");
id!(CommentId, 'c', "comment");
id!(ConversationId, 'a', "conversation");
id!(DecisionId, 'd', "keep or revert");
id!(EditId, 'w', "edit");
id!(EditorId, 'e', "editor");
id!(EntryId, 'j', "journal entry");
id!(NoticeId, 'n', "notice");
id!(OfferId, 'o', "offer");
id!(ProposalId, 'p', "proposal");
id!(ReadingId, 'g', "reading");
id!(RefusalId, 'f', "refusal");
id!(RequestId, 'q', "request");
id!(ReviewId, 'v', "review");
id!(RunId, 'r', "run");
id!(SnapshotId, 's', "snapshot");

/// An agent that can be sent comments: a conversation, or the run of one that has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(into = "String", try_from = "String")]
#[ts(type = "string")]
pub enum AgentId {
    Conversation(ConversationId),
    Run(RunId),
}

impl Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conversation(id) => id.fmt(f),
            Self::Run(id) => id.fmt(f),
        }
    }
}

impl FromStr for AgentId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::Run).or_else(|_| text.parse().map(Self::Conversation))
    }
}

impl TryFrom<String> for AgentId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<AgentId> for String {
    fn from(id: AgentId) -> Self {
        id.to_string()
    }
}
