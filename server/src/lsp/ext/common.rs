//! The places and results that many commands share, and the macros that declare the others.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tower_lsp_server::ls_types;
use ts_rs::TS;

/// Declares arguments. An optional field may be left out, and an unknown one is refused.
macro_rules! arguments {
    ($($(#[$meta:meta])* pub struct $name:ident $fields:tt)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, ts_rs::TS)]
        $(#[$meta])*
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        #[ts(optional_fields)]
        pub struct $name $fields
    )*};
}

/// Declares results. A field named `message` tells the developer what happened.
macro_rules! results {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, serde::Serialize, ts_rs::TS)]
        $item
    )*};
}

pub(super) use {arguments, results};

/// Its positions count in the encoding that client and server agreed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Range {
    #[ts(type = "{ line: number, character: number }")]
    pub start: ls_types::Position,
    #[ts(type = "{ line: number, character: number }")]
    pub end: ls_types::Position,
}

impl Range {
    /// 0-based. A range that ends at the start of a line leaves that line out.
    pub fn last_line(self) -> u32 {
        self.end.line - u32::from(self.end.character == 0 && self.end.line > self.start.line)
    }

    /// The 1-based lines that it is on.
    pub fn lines(self) -> RangeInclusive<usize> {
        self.start.line as usize + 1..=self.last_line() as usize + 1
    }
}

impl From<ls_types::Range> for Range {
    fn from(range: ls_types::Range) -> Self {
        Self { start: range.start, end: range.end }
    }
}

impl From<Range> for ls_types::Range {
    fn from(range: Range) -> Self {
        Self::new(range.start, range.end)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Location {
    pub uri: String,
    pub range: Range,
}

impl Location {
    pub fn top_of(uri: String) -> Self {
        Self { uri, range: Range::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum PromptKind {
    /// Any words for which there is no other kind.
    Text,
    /// A new comment on a file.
    Comment,
    /// Code that is to replace the selection.
    Suggestion,
    /// The developer's version of a proposed file.
    File,
    /// The prompt box, whose text can take any of the routes.
    PromptBox,
    /// A list with one choice on each line, for a client that has no picker.
    Choice,
    /// What a post will publish. It is only read, and submitting it posts.
    Preview,
}

results! {
    pub struct Done {
        pub message: String,
    }

    /// The result of a command whose effect is usually plain to see.
    #[derive(Default)]
    pub struct Quiet {
        #[serde(skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        pub message: Option<String>,
    }

    pub struct PromptOpened {
        /// The file to type in.
        pub uri: String,
        pub kind: PromptKind,
    }
}

pub fn done(message: impl Into<String>) -> Done {
    Done { message: message.into() }
}
