//! What is kept of a review.

use std::path::{Path, PathBuf};

use countersign_workspace::{Hash, Workspace};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{CommentId, ReviewId, record};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub id: ReviewId,
    pub workspace: Workspace,
    /// What was asked for. A later review with the same title is the next round.
    pub title: String,
    pub round: u32,
    pub files: Vec<ReviewFile>,
    pub outcome: Option<Outcome>,
}

record!(Review, ReviewId, "reviews", "review");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReviewFile {
    pub path: PathBuf,
    /// Its text when the review opened.
    pub text: Hash,
    /// What its changes are shown against: the round before, or a revision.
    pub base: Option<Hash>,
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
    /// Each comment that it carried, at the generation that it had once sent.
    pub(super) carried: Vec<(CommentId, u32)>,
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
}
