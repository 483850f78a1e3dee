//! The arguments and results of the commands on pull requests.

use countersign_forge::PostVerdict;
use countersign_review::ReviewId;

use super::common::{arguments, results};

arguments! {
    /// Opens a pull request as a review. Without `text`, it offers the open ones.
    pub struct OpenPullRequest {
        /// A file of the repository that is meant.
        pub uri: Option<String>,
        /// A number, an address, or "current" for the current branch's.
        pub text: Option<String>,
    }

    /// Checks a review's pull request out in a new work tree, and opens it there.
    pub struct AddWorkTree {
        pub review: ReviewId,
    }

    /// Shows what a post would publish, in a prompt. Without `text`, it offers the verdicts.
    pub struct FinishReview {
        pub review: ReviewId,
        /// "comment", "approve" or "request_changes".
        pub text: Option<String>,
        /// The review's opening words.
        pub message: Option<String>,
    }

    /// What that prompt submits.
    pub struct PostReview {
        pub review: ReviewId,
        pub verdict: PostVerdict,
        pub message: Option<String>,
        /// The preview that was shown. If anything else would be published, nothing is.
        pub text: Option<String>,
    }
}

results! {
    pub struct WorkTreeAdded {
        /// Its folder.
        pub uri: String,
        pub message: String,
    }
}
