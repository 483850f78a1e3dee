//! Other tools' diagnostics, and the action that has the Builder fix one.

use std::path::Path;

use countersign_builder::repair::{CodeFault, Forwarded};
use countersign_text::visible::one_line;
use tower_lsp_server::ls_types::{self, CodeActionParams, DiagnosticSeverity};

use crate::lsp::ext::{Action, ActionKind, Repair, ToFix};
use crate::lsp::uris;

/// An action for each diagnostic of another tool on the request's lines.
pub fn on_lines(
    forwarded: &Forwarded,
    params: &CodeActionParams,
) -> Vec<(Action, Option<ls_types::Diagnostic>)> {
    const MOST: usize = 10;
    let uri = params.text_document.uri.as_str();
    let Some(path) = uris::key(uri).ok().filter(|path| path.is_absolute()) else {
        return Vec::new();
    };
    let given = params.context.diagnostics.iter();
    let given = given.filter_map(|one| Some((fault(&path, one)?, Some(one.clone()))));
    let lines = params.range.start.line as usize + 1..=params.range.end.line as usize + 1;
    let forwarded = forwarded.of(&path).into_iter().filter(|it| lines.contains(&it.line));
    let offer = |(CodeFault { line, message, .. }, diagnostic): (CodeFault, _)| {
        let title = format!("Fix with the Builder: {}", one_line(&message, 60));
        let to_fix = Some(ToFix { line: line as u32 - 1, message });
        let repair = Repair { uri: Some(uri.to_owned()), diagnostic: to_fix, ..Default::default() };
        (ActionKind::AtCursor.action(title, repair), diagnostic)
    };
    given.chain(forwarded.map(|fault| (fault, None))).take(MOST).map(offer).collect()
}

/// `None` for a diagnostic of our own.
pub fn fault(path: &Path, diagnostic: &ls_types::Diagnostic) -> Option<CodeFault> {
    let is_error = diagnostic.severity.is_none_or(|it| it == DiagnosticSeverity::ERROR);
    let line = diagnostic.range.start.line as usize + 1;
    (diagnostic.source.as_deref() != Some("countersign"))
        .then(|| CodeFault::new(path.to_owned(), line, diagnostic.message.clone(), is_error))
}
