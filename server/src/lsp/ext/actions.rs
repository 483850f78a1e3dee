//! Actions: the commands that the server offers, with their arguments filled in.

use serde::Serialize;
use ts_rs::TS;

use super::commands::{Command, Prompt};

/// One thing that can be done, as a code action or in a client's own menus and buttons.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Action {
    pub kind: ActionKind,
    pub title: String,
    #[serde(flatten)]
    pub command: Command,
}

/// What an action does, so that a client can give it a button or a key without reading its title.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum ActionKind {
    // On a proposal, a hunk or a review.
    Approve,
    Deny,
    ApproveWithNote,
    DenyWithReason,
    ApproveFile,
    DenyFile,
    ApproveAndAllow,
    Amend,
    Answer,
    RequestChanges,
    RequestChangesWithNote,
    Close,
    // On a review.
    Whole,
    NextCommit,
    PreviousCommit,
    AllCommits,
    Walk,
    // On an unread hunk, file or folded group.
    Keep,
    Revert,
    RevertWithReason,
    // On the review of a pull request.
    Finish,
    Update,
    WorkTree,
    // On a comment.
    PassOn,
    Reply,
    Edit,
    EditSuggestion,
    Apply,
    Resolve,
    Dismiss,
    Reopen,
    Delete,
    // On a work tree or an agent of the inbox.
    ShowWorkTree,
    HideWorkTree,
    LastMessage,
    Send,
    // On a run.
    Plan,
    Start,
    Stop,
    Resume,
    ResumeAndRaise,
    Undo,
    UndoStep,
    GoBack,
    Redo,
    SaveRecipe,
    /// It belongs to a place in a file, and is offered only as a code action.
    #[ts(skip)]
    AtCursor,
}

impl ActionKind {
    pub fn action(self, title: impl Into<String>, command: impl Into<Command>) -> Action {
        Action { kind: self, title: title.into(), command: command.into() }
    }

    /// An action that first asks for the text of its command, starting with `text`.
    pub fn prompt(
        self,
        title: impl Into<String>,
        text: Option<String>,
        then: impl Into<Command>,
    ) -> Action {
        let title = title.into();
        self.action(format!("{title}…"), Prompt::new(title, text, then))
    }
}
