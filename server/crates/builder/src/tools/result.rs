//! What a tool call gives back to the model, with outside text capped and marked as untrusted.

use countersign_workspace::Error;
pub(crate) use countersign_workspace::untrusted;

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

pub(crate) fn capped(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(RESULT_LIMIT)];
    match text.len() - kept.len() {
        0 => text.to_owned(),
        more => format!("{kept}\n[{more} more bytes are left out.]"),
    }
}
