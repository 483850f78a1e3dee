//! The arguments and results of the commands on the unread diff.

use countersign_review::{CommentId, DecisionId};
use countersign_workspace::Hash;

use super::common::{Location, Range, arguments, results};

arguments! {
    /// An unread hunk as it was shown.
    pub struct UnreadHunk {
        pub uri: String,
        pub id: String,
    }

    pub struct Keep {
        pub hunks: Vec<UnreadHunk>,
        /// A place for the server to show afterwards, for a client that cannot move on by itself.
        pub show: Option<Location>,
    }

    /// Keeps the files that are folded for this reason, if they still are as they were shown.
    pub struct KeepFolded {
        pub reason: String,
        /// Names the group's hunks.
        pub shown: Hash,
    }

    pub struct Revert {
        pub hunks: Vec<UnreadHunk>,
        /// The reason, for the agent.
        pub text: Option<String>,
    }

    /// Takes back a keep or a revert, by default the latest in the workspace of `uri`.
    pub struct TakeBack {
        pub decision: Option<DecisionId>,
        pub uri: Option<String>,
    }

    pub struct UnreadSides {
        pub uri: String,
    }
}

results! {
    pub struct KeptOrReverted {
        pub message: String,
        /// Give this to `countersign.takeBack`.
        pub decision: DecisionId,
    }

    /// A file as the developer last knew it, and as it is.
    pub struct Sides {
        pub before: String,
        pub after: String,
        /// Give this as `base`, with `old`, to comment on `before`.
        pub base: Hash,
        /// Where the file's comments on the old side are in `before`.
        pub comments: Vec<OldComment>,
    }

    pub struct OldComment {
        pub id: CommentId,
        pub range: Range,
    }
}
