//! The arguments and results of the commands on comments.

use countersign_review::CommentId;
use countersign_review::comments::CommentKind;
use countersign_workspace::Hash;

use super::common::{Location, Range, arguments, results};

arguments! {
    #[derive(Default)]
    pub struct AddComment {
        /// Without it, the comment is on the whole review.
        pub uri: Option<String>,
        /// The folder whose whole review is meant, if not the editor's first.
        pub folder: Option<String>,
        /// Without it, on the whole file. An empty range means its line.
        pub range: Option<Range>,
        /// The text that `range` counts in, if not the current one. A prompt fills this in.
        pub base: Option<Hash>,
        /// `base` is the old side of a diff, on which the comment stays.
        pub old: Option<bool>,
        /// When `base` was taken, by which a file that was renamed since is found.
        pub since: Option<u64>,
        pub kind: Option<CommentKind>,
        /// The comment, or a suggestion's replacement.
        pub text: Option<String>,
        /// What is said with a suggestion.
        pub note: Option<String>,
    }

    /// Fixes the place of a comment that is yet to be typed or, with `base`, finds it again.
    pub struct Pin {
        pub uri: String,
        pub range: Option<Range>,
        pub base: Option<Hash>,
        pub since: Option<u64>,
    }

    pub struct EditSuggestion {
        pub id: CommentId,
        /// Refuse if the comment has changed since this generation.
        pub generation: Option<u32>,
        /// The replacement.
        pub text: Option<String>,
    }

    pub struct ReopenComment {
        pub id: CommentId,
    }

    pub struct EditComment {
        pub id: CommentId,
        /// Refuse if the comment has changed since this generation.
        pub generation: Option<u32>,
        pub text: Option<String>,
    }

    pub struct ReplyToComment {
        pub id: CommentId,
        /// Ignored, since a reply fits any generation.
        pub generation: Option<u32>,
        pub text: Option<String>,
    }

    pub struct ResolveComment {
        pub id: CommentId,
        /// Refuse if the comment has changed since this generation.
        pub generation: Option<u32>,
    }

    pub struct DeleteComment {
        pub id: CommentId,
        /// Refuse if the comment has changed since this generation.
        pub generation: Option<u32>,
    }

    pub struct ApplyComment {
        pub id: CommentId,
        /// Refuse if the comment has changed since this generation.
        pub generation: Option<u32>,
    }

    pub struct PlaceComment {
        pub id: CommentId,
        pub uri: String,
        pub range: Range,
    }

    #[derive(Default)]
    pub struct SendComments {
        /// A file of the workspace that is meant. By default, every folder.
        pub uri: Option<String>,
        /// Steer the live Builder run with them, or start one.
        pub builder: Option<bool>,
        /// Only these comments.
        pub ids: Option<Vec<CommentId>>,
        /// The id of the agent to send them to. By default each goes to the one that wrote its lines.
        pub text: Option<String>,
        /// Without a `text`, the open agents are the result, to choose from.
        pub choose: Option<bool>,
    }
}

results! {
    pub struct Pinned {
        /// Give these two with the comment, beside the `uri` and `range` that were pinned.
        pub base: Hash,
        pub since: u64,
        /// Where that is now. Its range is empty, at the top, if the text is gone.
        pub location: Location,
    }

    pub struct CommentAdded {
        pub id: CommentId,
        pub message: String,
    }
}
