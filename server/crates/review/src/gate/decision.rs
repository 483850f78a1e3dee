//! What the developer says to a proposal.

use std::path::PathBuf;

use countersign_workspace::Hash;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Debug)]
pub struct Decision {
    pub approve: bool,
    pub selection: Selection,
    /// A note, a reason, or the answer to a question.
    pub text: Option<String>,
    pub amendment: Option<Amendment>,
    pub allowance: Option<Allowance>,
}

/// Which of the waiting hunks a decision is about.
#[derive(Clone, Debug)]
pub enum Selection {
    All,
    /// 1-based.
    Hunk(usize),
    File(PathBuf),
}

/// The developer's own version of the selected file.
#[derive(Clone, Debug)]
pub struct Amendment {
    /// The hash of the preview that they started from.
    pub preview: Hash,
    /// The text that this version takes the place of, if the preview showed a conflict.
    pub conflict: Option<Hash>,
    pub text: String,
}

/// What else an approval lets through from now on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Allowance {
    /// Edits to the paths that match. Without it: this very command, or any edit.
    #[ts(optional)]
    pub pattern: Option<String>,
    /// In this workspace for good, and not only in this run.
    #[serde(default)]
    pub for_good: bool,
}

impl Decision {
    pub fn approve() -> Self {
        Self {
            approve: true,
            selection: Selection::All,
            text: None,
            amendment: None,
            allowance: None,
        }
    }

    pub fn deny() -> Self {
        Self { approve: false, ..Self::approve() }
    }
}
