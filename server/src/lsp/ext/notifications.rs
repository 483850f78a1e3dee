//! The `countersign/*` notifications that the server sends.

use countersign_builder::plans::Report;
use countersign_review::changes::FileStatus;
use countersign_review::comments::{Anchor, Author, CommentKind, CommentState, Delivery, Reply};
use countersign_review::proposals::HunkKind;
use countersign_review::{CommentId, ProposalId, ReviewId, RunId};
use serde::Serialize;
use ts_rs::TS;

use super::actions::Action;
use super::commands::Command;
use super::common::{Location, Range};
use countersign_review::AgentId;
use countersign_review::agents::Activity;
use countersign_review::settings::Mode;

macro_rules! notifications {
    ($($(#[$meta:meta])* $method:literal: $variant:ident $params:tt,)*) => {
        /// Goes only to clients that set `capabilities.experimental.countersign`.
        #[derive(PartialEq, Serialize, TS)]
        #[serde(tag = "method", content = "params")]
        pub enum Notification {
            $($(#[$meta])* #[serde(rename = $method)] $variant $params,)*
        }

        #[cfg(test)]
        pub const NOTIFICATIONS: &[&str] = &[$($method),*];
    };
}

notifications! {
    /// One run's whole state: at the start for each recent run, and whenever it changes.
    "countersign/runProgress": RunProgress(Box<RunProgress>),
    /// All comments that are unresolved or `unseen`, and the newest of the others, whenever one
    /// changes or has moved.
    "countersign/comments": Comments { comments: Vec<CommentView>, resolved: Vec<CommentView> },
    /// All waiting proposals, whenever one changes or has moved.
    "countersign/proposals": Proposals { proposals: Vec<ProposalView> },
    /// The unread diff, as what has changed since the last of these.
    "countersign/unread": Unread(UnreadUpdate),
    /// All open reviews, whenever one opens, changes or ends.
    "countersign/reviews": Reviews { reviews: Vec<ReviewView> },
    /// An open review's files, as what has changed since the last of these. Read files stay listed.
    "countersign/reviewFiles": ReviewFiles(ReviewUpdate),
    /// Each work tree of the editor's repositories, whenever something about one changes. `mode` is
    /// null until the developer has chosen one.
    "countersign/inbox": Inbox { rows: Vec<InboxRow>, mode: Option<Mode> },
    /// Countersign wrote, created or deleted these files on disk.
    "countersign/didWrite": DidWrite { uris: Vec<String> },
    /// A question with its follow-ups and their answers, whenever one grows.
    "countersign/answer": Answer(AnswerView),
    /// An answer's tour has come to this place, which the client is to show.
    "countersign/tourStop": TourStop(TourStop),
}

#[derive(PartialEq, Serialize, TS)]
pub struct AnswerView {
    pub lines: Vec<AnswerLine>,
    /// The developer has just asked, so the answer is to be brought into view.
    pub begins: bool,
    /// The newest answer has not ended.
    pub working: bool,
    /// How many stops its tour has.
    pub stops: usize,
}

#[derive(PartialEq, Serialize, TS)]
pub struct AnswerLine {
    pub kind: LineKind,
    /// Plain text, with no hidden character.
    pub text: String,
    pub links: Vec<AnswerLink>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Question,
    Text,
    Status,
    Notice,
    Place,
    Excerpt,
    Gap,
}

/// The characters of a line that name a place, and its number for `countersign.tour`.
#[derive(PartialEq, Serialize, TS)]
pub struct AnswerLink {
    pub start: u32,
    pub end: u32,
    pub citation: usize,
}

#[derive(PartialEq, Serialize, TS)]
pub struct TourStop {
    /// Whole lines.
    pub location: Location,
    pub title: String,
}

#[derive(PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RunProgress {
    #[serde(flatten)]
    pub report: Report,
    pub plan_uri: String,
    /// It has not ended: it is at work, or waits for a decision.
    pub live: bool,
    pub actions: Vec<Action>,
}

#[derive(PartialEq, Serialize, TS)]
pub struct CommentView {
    pub id: CommentId,
    /// Null for the whole review.
    pub uri: Option<String>,
    /// Null if it is unanchored, or on a whole file.
    pub range: Option<Range>,
    /// It is on the old side of the unread diff, where `countersign.unreadSides` places it.
    pub old: bool,
    /// Its line in the document of comments, if no file shows it: it is on the whole review, its
    /// file is gone, or it is resolved.
    pub listed: Option<Location>,
    /// An agent resolved it with an answer, which stays in view until it is dismissed.
    pub unseen: bool,
    pub anchor: Anchor,
    pub state: CommentState,
    pub kind: CommentKind,
    pub author: Author,
    /// The author's name on the forge, if it is a pull request's thread.
    pub name: Option<String>,
    /// Such a thread has something that the next post carries.
    pub unposted: bool,
    pub generation: u32,
    /// Whether the next send carries it.
    pub unsent: bool,
    /// Its state and kind in words.
    pub label: String,
    pub body: String,
    pub quote: Option<String>,
    pub replacement: Option<String>,
    pub replies: Vec<Reply>,
    /// The agent that it was sent to, and the change that answers it.
    pub delivery: Option<Delivery>,
    /// Who has it and how far it has come, in words. Null for a draft.
    pub progress: Option<String>,
    pub actions: Vec<Action>,
}

#[derive(PartialEq, Serialize, TS)]
pub struct ProposalView {
    pub id: ProposalId,
    pub run: RunId,
    #[ts(type = "'edit' | 'command' | 'read' | 'fetch' | 'tool' | 'plan' | 'question'")]
    pub kind: &'static str,
    pub summary: String,
    pub caution: Option<String>,
    /// The command, plan or question in full. An edit has hunks instead.
    pub detail: Option<String>,
    /// The same hunks by file, for the screen of changed files.
    pub files: Vec<ChangedFileView>,
    /// Where it stands in the plan document.
    pub location: Location,
    /// False while the editor's text of that document does not show it, as when it has unsaved
    /// typing. Offer no decision there.
    pub shown: bool,
    /// The hunks that still wait.
    pub hunks: Vec<HunkView>,
    pub actions: Vec<Action>,
}

#[derive(PartialEq, Serialize, TS)]
pub struct HunkView {
    pub number: usize,
    pub kind: HunkKind,
    pub title: String,
    /// Its file, which may not exist yet.
    pub uri: String,
    /// Where its diagnostic is: on whole lines of its file, else in the plan document. The range
    /// is empty where lines are only put in, before that position.
    pub location: Location,
    /// The file has changed there since, so approval would be a conflict.
    pub stale: bool,
    /// The lines that it takes out and puts in.
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// Says so, with the reason, if the developer has denied or reverted the same before.
    pub repeats: Option<String>,
    pub actions: Vec<Action>,
}

#[derive(PartialEq, Serialize, TS)]
pub struct ReviewView {
    pub id: ReviewId,
    pub title: String,
    pub round: u32,
    /// Its page, with the commits, the diff, and what was done about the last round's comments.
    pub uri: String,
    pub files: Vec<String>,
    /// How many of its files are unread, of how many.
    pub left: usize,
    pub total: usize,
    /// Its list has each file's whole diff, and not only what is left to read.
    pub whole: bool,
    /// The one commit that its list is of, such as "2 of 5: Read the settings".
    pub commit: Option<String>,
    pub actions: Vec<Action>,
}

#[derive(PartialEq, Serialize, TS)]
pub struct ReviewUpdate {
    pub review: ReviewId,
    #[serde(flatten)]
    pub update: UnreadUpdate,
}

#[derive(PartialEq, Serialize, TS)]
pub struct UnreadUpdate {
    /// Files that are new in the list, or that replace the one of the same `uri`.
    pub files: Vec<ChangedFileView>,
    /// The URIs of files in which nothing is unread any more.
    pub gone: Vec<String>,
    /// All the folded groups.
    pub groups: Vec<FoldedGroup>,
    /// How many files are unread, of how many since the list was last empty.
    pub left: usize,
    pub total: usize,
}

#[derive(PartialEq, Serialize, TS)]
pub struct FoldedGroup {
    /// The `folded` of its files.
    pub reason: &'static str,
    pub actions: Vec<Action>,
}

/// One row of the screen of changed files, whether it is unread, proposed or under review.
#[derive(PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFileView {
    pub uri: String,
    /// From the workspace's root, and safe to draw.
    pub name: String,
    pub status: FileStatus,
    /// How many lines it adds and removes.
    pub added: usize,
    pub removed: usize,
    /// Nothing in it is left to read. Only a review lists such a file.
    pub read: bool,
    /// It was named for a review, and has no changes to show. Open it as it is.
    pub unchanged: bool,
    /// Why it needs more care than most.
    pub care: Option<String>,
    /// Why it is folded.
    pub folded: Option<&'static str>,
    /// Files are read in the order of these strings.
    pub order: String,
    /// The file at `uri` is the new side. Otherwise it is the old one, and the change is not made yet.
    pub is_made: bool,
    /// Fetches the text of both sides: `countersign.unreadSides`, `countersign.reviewSides` or `countersign.preview`.
    pub sides: Command,
    pub hunks: Vec<ChangedHunkView>,
    /// Those on the whole file.
    pub actions: Vec<Action>,
}

#[derive(PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ChangedHunkView {
    pub id: String,
    /// Its 0-based first line in the file at `uri`, and how many lines it has there.
    pub line: usize,
    pub count: usize,
    /// Its lines on the other side, safe to draw.
    pub other: Vec<String>,
    /// What changed that is not lines, or why its lines cannot be shown.
    pub note: Option<String>,
    /// Says so, with the reason, if the developer has denied or reverted the same before.
    pub repeats: Option<String>,
    pub runs: Vec<RunId>,
    pub read: bool,
    pub actions: Vec<Action>,
}

/// One work tree, or a plain folder.
#[derive(PartialEq, Serialize, TS)]
pub struct InboxRow {
    /// Its root.
    pub uri: String,
    /// Its branch, or else its folder's name.
    pub name: String,
    /// Its counts in words.
    pub summary: String,
    /// Its unread diff, comments and runs are in the other notifications. Its proposals are there
    /// in any case, unless another editor has it open.
    pub shown: bool,
    /// How many files are unread, and how many comments the next send would carry.
    pub unread: usize,
    pub drafts: usize,
    pub waiting: Vec<WaitingView>,
    pub agents: Vec<AgentView>,
    pub actions: Vec<Action>,
}

/// A proposal or a review.
#[derive(PartialEq, Serialize, TS)]
pub struct WaitingView {
    pub id: String,
    pub summary: String,
}

#[derive(PartialEq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    pub id: AgentId,
    pub name: String,
    pub state: Activity,
    pub can_be_woken: bool,
    /// Its name, state and goal in words.
    pub label: String,
    pub actions: Vec<Action>,
}
