//! The arguments and results of the commands on reviews.

use countersign_review::ReviewId;
use countersign_review::reviews::ReviewDecision;
use countersign_workspace::Hash;

use super::common::{Location, arguments, results};
use super::unread::UnreadHunk;

arguments! {
    /// Starts a review of changes, or opens an earlier one. Without `text`, it offers the choices.
    pub struct StartReview {
        /// A file of the repository that is meant.
        pub uri: Option<String>,
        /// One of the choices, or any base or range.
        pub text: Option<String>,
    }

    pub struct DecideReview {
        pub review: ReviewId,
        pub decision: ReviewDecision,
        pub text: Option<String>,
        /// Names what had been shown when the action was made. With any other, it is refused.
        pub shown: Option<Hash>,
    }

    pub struct MarkRead {
        pub review: ReviewId,
        pub hunks: Vec<UnreadHunk>,
        /// A place for the server to show afterwards, for a client that cannot move on by itself.
        pub show: Option<Location>,
    }

    pub struct ReviewSides {
        pub review: ReviewId,
        pub uri: String,
    }

    /// Shows a read-only copy of a file's old side, for a client that has no diff to comment in.
    pub struct ShowOldSide {
        pub review: ReviewId,
        pub uri: String,
    }

    /// Chooses what a review's list holds.
    pub struct ViewReview {
        pub review: ReviewId,
        /// The whole diff of each file, and not only what is left to read.
        pub whole: bool,
        /// The id of the one commit to list.
        pub commit: Option<String>,
    }

    /// Asks for a tour of a review's changes, which comes as an answer does.
    pub struct WalkReview {
        pub review: ReviewId,
        pub model: Option<String>,
        /// An ACP agent, in place of a model.
        pub agent: Option<String>,
    }
}

results! {
    pub struct ReviewOpened {
        pub review: ReviewId,
        /// Its page.
        pub uri: String,
        /// Its list has been sent. If not, it has ended and there is only its page.
        pub open: bool,
        pub message: String,
    }
}
