//! What a tool call gives back to the model, with outside text capped and marked as untrusted.

use countersign_workspace::{Error, Hash};

/// The text that a model gets back from a tool call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ToolResult {
    Plain(String),
    /// The call failed or the developer left a note, so the model must read this before it finishes
    /// the step.
    Notable(String),
}

impl From<Error> for ToolResult {
    fn from(error: Error) -> Self {
        Self::Notable(format!("error: {error}"))
    }
}

/// The most bytes in one result.
pub(crate) const RESULT_LIMIT: usize = 48 << 10;

/// Marks text as data. The tag holds the text's own hash, so the text cannot close it.
pub(crate) fn untrusted(source: &str, text: &str) -> String {
    let tag = format!("untrusted-{:.10}", Hash::of(text.as_bytes()));
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("<{tag} source={source:?}>\n{text}{end}</{tag}>")
}

pub(crate) fn capped(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(RESULT_LIMIT)];
    match text.len() - kept.len() {
        0 => text.to_owned(),
        more => format!("{kept}\n[{more} more bytes are left out.]"),
    }
}
