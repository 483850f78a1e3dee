//! The arguments and results of the commands that decide on proposals.

use countersign_review::ProposalId;
use countersign_review::gate::Allowance;
use countersign_workspace::Hash;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::common::{arguments, results};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Approve(pub Decide);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Deny(pub Decide);

arguments! {
    pub struct Decide {
        pub proposal: ProposalId,
        /// Only this hunk.
        pub hunk: Option<usize>,
        /// Only this file.
        pub uri: Option<String>,
        /// A note, a reason or an answer; with `preview`, the developer's version of the file.
        pub text: Option<String>,
        /// The preview of `uri` that `text` was made from.
        pub preview: Option<Hash>,
        /// That preview's `conflict`, which `text` settles.
        pub conflict: Option<Hash>,
        pub allow: Option<Allowance>,
    }

    pub struct PreviewFile {
        pub proposal: ProposalId,
        pub uri: String,
    }

    /// Opens the proposed file for editing, as a prompt. Submitting it approves it.
    pub struct Amend {
        pub proposal: ProposalId,
        pub uri: String,
        /// With false, the client opens the file itself.
        pub show: Option<bool>,
    }

}

impl Decide {
    pub fn all_of(proposal: ProposalId) -> Self {
        Self {
            proposal,
            hunk: None,
            uri: None,
            text: None,
            preview: None,
            conflict: None,
            allow: None,
        }
    }
}

results! {
    pub struct Decided {
        pub message: String,
        /// The files that have to be saved before the agent sees what was approved.
        pub unsaved: Vec<String>,
    }

    pub struct Previewed {
        pub preview: Preview,
    }

    /// A file with and without its waiting hunks.
    pub struct Preview {
        pub before: String,
        pub after: String,
        /// Give this as `base` for a comment on `before`, which need not be the file's text. A
        /// secret has none.
        pub base: Option<Hash>,
        /// Give this as `preview` to approve an edited `after`.
        pub hash: Hash,
        /// Set if the hunks do not merge with the file. `before` is then the file as it is, and
        /// `after` has the proposed lines in place of those in the way. To settle the conflict,
        /// approve with this, the `preview` and the `text`, edited or not.
        pub conflict: Option<Hash>,
    }
}
