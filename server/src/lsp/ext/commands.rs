//! The table of the `countersign.*` commands, and the prompts that ask for a command's text.

use countersign_review::comments::CommentKind;
use countersign_workspace::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use ts_rs::TS;

use super::ask::*;
use super::comments::*;
use super::common::*;
use super::decisions::*;
use super::inbox::*;
use super::pull_requests::*;
use super::reviews::*;
use super::runs::*;
use super::setup::*;
use super::unread::*;

/// The argument of one command. The table implements it.
pub trait Argument {
    type Result: Serialize;
}

/// What the server does for a command, given the `Context` that it works with.
pub trait Execute<Context>: Argument {
    fn execute(self, context: &Context) -> Result<Self::Result>;
}

/// Takes each command's name, argument and result, and makes all that has to list the commands.
macro_rules! commands {
    ($($name:literal: $argument:ident -> $result:ident,)*) => {
        /// A `workspace/executeCommand` request, whose `arguments` hold this one `argument`.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
        #[serde(tag = "command", content = "argument")]
        pub enum Command {
            $(#[serde(rename = $name)] $argument($argument),)*
        }

        /// Each command's argument and result, by its name.
        #[cfg(test)]
        #[derive(TS)]
        #[expect(dead_code, non_snake_case, reason = "it only describes a TypeScript type")]
        pub struct Commands {
            $(#[ts(rename = $name)] $argument: Signature<$argument, $result>,)*
        }

        impl Command {
            pub const NAMES: &[&str] = &[$($name),*];

            /// Runs the command, and gives its result as JSON.
            pub fn dispatch<Context>(self, context: &Context) -> Result<Value>
            where
                $($argument: Execute<Context>,)*
            {
                Ok(match self {
                    $(Self::$argument(it) => serde_json::to_value(it.execute(context)?)?,)*
                })
            }
        }

        $(
            impl Argument for $argument {
                type Result = $result;
            }

            impl From<$argument> for Command {
                fn from(argument: $argument) -> Self {
                    Self::$argument(argument)
                }
            }
        )*
    };
}

commands! {
    "countersign.comment": AddComment -> CommentAdded,
    "countersign.pin": Pin -> Pinned,
    "countersign.editSuggestion": EditSuggestion -> Done,
    "countersign.editComment": EditComment -> Done,
    "countersign.reply": ReplyToComment -> Done,
    "countersign.resolve": ResolveComment -> Done,
    "countersign.reopen": ReopenComment -> Done,
    "countersign.deleteComment": DeleteComment -> Done,
    "countersign.applyComment": ApplyComment -> Done,
    "countersign.placeComment": PlaceComment -> Done,
    "countersign.send": SendComments -> CommentsSent,
    "countersign.lastMessage": LastMessage -> MessageOpened,
    "countersign.showWorkTree": ShowWorkTree -> Done,
    "countersign.mode": SetMode -> Done,
    "countersign.approve": Approve -> Decided,
    "countersign.deny": Deny -> Decided,
    "countersign.preview": PreviewFile -> Previewed,
    "countersign.amend": Amend -> PromptOpened,
    "countersign.review": StartReview -> ReviewResult,
    "countersign.decideReview": DecideReview -> Done,
    "countersign.markRead": MarkRead -> KeptOrReverted,
    "countersign.reviewSides": ReviewSides -> Sides,
    "countersign.showOldSide": ShowOldSide -> Quiet,
    "countersign.viewReview": ViewReview -> Done,
    "countersign.walkReview": WalkReview -> Asked,
    "countersign.pullRequest": OpenPullRequest -> ReviewResult,
    "countersign.addWorkTree": AddWorkTree -> WorkTreeAdded,
    "countersign.finishReview": FinishReview -> ChoiceResult,
    "countersign.post": PostReview -> Done,
    "countersign.keep": Keep -> KeptOrReverted,
    "countersign.keepFolded": KeepFolded -> KeptOrReverted,
    "countersign.revert": Revert -> KeptOrReverted,
    "countersign.takeBack": TakeBack -> Done,
    "countersign.unreadSides": UnreadSides -> Sides,
    "countersign.build": Build -> RunStarted,
    "countersign.repair": Repair -> RepairResult,
    "countersign.ask": Ask -> Asked,
    "countersign.cancelAsk": CancelAsk -> Quiet,
    "countersign.tour": Tour -> Quiet,
    "countersign.request": PromptBox -> Routed,
    "countersign.resume": Resume -> RunStarted,
    "countersign.recipes": ListRecipes -> Recipes,
    "countersign.agents": ListAgents -> Agents,
    "countersign.saveRecipe": SaveRecipe -> RecipeSaved,
    "countersign.stop": StopRun -> Done,
    "countersign.undo": Undo -> UndoResult,
    "countersign.redo": Redo -> Done,
    "countersign.connect": Connect -> ChoiceResult,
    "countersign.disconnect": Disconnect -> ChoiceResult,
    "countersign.model": CheckModel -> ModelState,
    "countersign.chooseModel": ChooseModel -> ChoiceResult,
    "countersign.show": Show -> Quiet,
    "countersign.prompt": Prompt -> PromptOpened,
    "countersign.submit": Submit -> Submitted,
    "countersign.discard": Discard -> Done,
}

#[cfg(test)]
#[derive(TS)]
#[expect(dead_code, reason = "it only describes a TypeScript type")]
pub struct Signature<A, R> {
    argument: A,
    result: R,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Show(pub Location);

arguments! {
    /// Asks for the `text` of another command. A client may ask in its own way and send `then`
    /// itself. If it sends this, the server makes a file to type in, and answers with its `uri`.
    pub struct Prompt {
        /// What submitting does, such as "Add comment".
        pub title: String,
        /// By default it follows from `then`. The server's own actions always give it.
        pub kind: Option<PromptKind>,
        /// What the file starts with.
        pub text: Option<String>,
        pub then: Box<Command>,
        /// With false, the client opens the file itself.
        pub show: Option<bool>,
    }

    /// Runs a prompt's command with the text of its file.
    pub struct Submit {
        pub uri: String,
        /// In place of the open buffer's text, or the file's.
        pub text: Option<String>,
        /// Only for the prompt box.
        pub route: Option<Route>,
    }

    pub struct Discard {
        pub uri: String,
        /// Ignored, like `route`, so that one argument can end a prompt either way.
        pub text: Option<String>,
        pub route: Option<Route>,
    }
}

/// The result of the command that the prompt was for.
#[derive(Serialize, TS)]
pub struct Submitted(#[ts(type = "object")] pub Value);

impl Prompt {
    pub fn new(title: String, text: Option<String>, then: impl Into<Command>) -> Self {
        let then = Box::new(then.into());
        Self { title, kind: Some(then.prompt_kind()), text, then, show: None }
    }
}

impl Command {
    /// The field that a prompt's text goes in. `None` if the command takes no text.
    pub fn text(&mut self) -> Option<&mut Option<String>> {
        match self {
            Self::AddComment(AddComment { text, .. })
            | Self::EditComment(EditComment { text, .. })
            | Self::EditSuggestion(EditSuggestion { text, .. })
            | Self::ReplyToComment(ReplyToComment { text, .. })
            | Self::SendComments(SendComments { text, .. })
            | Self::Approve(Approve(Decide { text, .. }))
            | Self::Deny(Deny(Decide { text, .. }))
            | Self::StartReview(StartReview { text, .. })
            | Self::DecideReview(DecideReview { text, .. })
            | Self::OpenPullRequest(OpenPullRequest { text, .. })
            | Self::FinishReview(FinishReview { text, .. })
            | Self::PostReview(PostReview { text, .. })
            | Self::Revert(Revert { text, .. })
            | Self::Build(Build { text, .. })
            | Self::Ask(Ask { text, .. })
            | Self::PromptBox(PromptBox { text, .. })
            | Self::Connect(Connect { text, .. })
            | Self::Disconnect(Disconnect { text, .. })
            | Self::ChooseModel(ChooseModel { text, .. })
            | Self::SaveRecipe(SaveRecipe { text, .. })
            | Self::Undo(Undo { text, .. }) => Some(text),
            _ => None,
        }
    }

    pub fn prompt_kind(&self) -> PromptKind {
        match self {
            Self::AddComment(AddComment { kind: Some(CommentKind::Suggestion), .. })
            | Self::EditSuggestion(_) => PromptKind::Suggestion,
            Self::AddComment(AddComment { uri: Some(_), .. }) => PromptKind::Comment,
            Self::Approve(Approve(Decide { preview: Some(_), .. })) => PromptKind::File,
            Self::PromptBox(_) => PromptKind::PromptBox,
            Self::PostReview(_) => PromptKind::Preview,
            _ => PromptKind::Text,
        }
    }
}

results! {
    #[serde(untagged)]
    pub enum CommentsSent {
        /// `feedback` is the comments as Markdown, and `uri` a file that holds it too. With
        /// `unheard`, some of it reaches no agent until one is prompted, so offer the clipboard.
        AsFeedback { feedback: String, uri: String, message: String, unheard: bool },
        Choose(ChoiceResult),
        ToBuilder(RunStarted),
        NoDrafts(Done),
    }

    #[serde(untagged)]
    pub enum ReviewResult {
        Opened(ReviewOpened),
        Choice(ChoiceResult),
    }

    #[serde(untagged)]
    pub enum ChoiceResult {
        Made(Done),
        /// Let the developer pick one, and send `then` with its `text`.
        Offered { title: String, choices: Vec<Choice>, then: Box<Command> },
        /// A client without the notifications is shown the choices in a prompt.
        Prompted(PromptOpened),
    }
}
