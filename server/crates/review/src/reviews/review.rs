//! What is kept of a review.

use std::path::{Path, PathBuf};

use countersign_workspace::version_control::Comparison;
use countersign_workspace::{Hash, Workspace, count};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{CommentId, ReviewId, record};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub id: ReviewId,
    pub workspace: Workspace,
    pub title: String,
    /// In Markdown, for the top of its page. It may be a stranger's, so no agent is shown it.
    #[serde(default)]
    pub description: String,
    /// What it is about, such as a branch and its base. A later review of the same is the next round.
    pub series: String,
    pub round: u32,
    /// The round before, and the first. `None` in the first.
    pub(super) earlier: Option<ReviewId>,
    pub(super) first: Option<ReviewId>,
    /// `None` for a review of the files that were named.
    pub comparison: Option<Comparison>,
    /// The files and folders to which the comparison is limited, from the workspace's root.
    #[serde(default)]
    pub(super) paths: Vec<PathBuf>,
    /// Those that were named. A comparison has none until it has ended, and then those that it had.
    pub files: Vec<ReviewFile>,
    /// Nobody waits for it, so only a decision ends it.
    #[serde(default)]
    pub stays_open: bool,
    /// A content that tells how each file was when it was last shown.
    pub shown: Option<Hash>,
    pub outcome: Option<Outcome>,
}

record!(Review, ReviewId, "reviews", "review");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewFile {
    pub path: PathBuf,
    pub text: Hash,
    /// What its changes are shown against: the round before, or a revision.
    pub base: Option<Hash>,
    /// Old and new, as git has them. It is 0 on a side that lacks the file.
    pub(super) modes: Option<[u32; 2]>,
    pub(super) renamed_from: Option<PathBuf>,
    /// What changed that is not lines.
    pub(super) note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum ReviewDecision {
    Approve,
    ApproveWithNotes,
    RequestChanges,
    Close,
}

/// The decision with the feedback that it carried, as it was at that moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub decision: ReviewDecision,
    pub markdown: String,
    pub json: serde_json::Value,
    /// How many files of a comparison were not marked as read.
    #[serde(default)]
    pub unread: usize,
    /// Each comment that it carried, at the generation that it had once sent.
    pub(super) carried: Vec<(CommentId, u32)>,
}

impl Outcome {
    /// For the developer.
    pub fn words(&self) -> String {
        match self.unread {
            left @ 1.. if self.decision.approves() => {
                format!("{}, with {} unread", self.decision.words(), count(left, "file"))
            }
            _ => self.decision.words().to_owned(),
        }
    }
}

impl ReviewDecision {
    pub fn approves(self) -> bool {
        matches!(self, Self::Approve | Self::ApproveWithNotes)
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Approve => "approved",
            Self::ApproveWithNotes => "approved with notes",
            Self::RequestChanges => "changes requested",
            Self::Close => "closed without a decision",
        }
    }
}

impl Review {
    pub fn has_file(&self, path: &Path) -> bool {
        self.files.iter().any(|file| file.path == path)
    }

    /// The first round's id, which stands for all rounds.
    pub(super) fn rounds(&self) -> ReviewId {
        self.first.unwrap_or(self.id)
    }
}
