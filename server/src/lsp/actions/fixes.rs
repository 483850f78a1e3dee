//! Other tools' diagnostics, and the action that has the Builder fix one.

use std::path::Path;

use countersign_builder::repair::CodeFault;
use countersign_text::visible::one_line;
use tower_lsp_server::ls_types::{self, CodeActionParams, DiagnosticSeverity};

use crate::lsp::ext::{self, Action, Command, Diagnostics, ToFix};
use crate::lsp::server::Server;
use crate::lsp::uris;

impl Server {
    pub fn forward(&mut self, Diagnostics { uri, version, diagnostics }: Diagnostics) {
        let (Ok(path), document) = (uris::key(&uri), self.documents.get(&uri)) else { return };
        if document.zip(version).is_some_and(|(open, version)| open.version != version) {
            return;
        }
        let faults = diagnostics.iter().filter_map(|one| fault(&path, one)).collect();
        self.forwarded.put(path, document.map(|open| open.text.to_string()), faults);
    }

    /// An action for each diagnostic of another tool on the request's lines.
    pub(super) fn fixes(
        &self,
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
        let forwarded = self.forwarded.of(&path).into_iter().filter(|it| lines.contains(&it.line));
        let offer = |(CodeFault { line, message, .. }, diagnostic): (CodeFault, _)| {
            let title = format!("Fix with the Builder: {}", one_line(&message, 60));
            let to_fix = Some(ToFix { line: line as u32 - 1, message });
            let repair =
                ext::Repair { uri: Some(uri.to_owned()), diagnostic: to_fix, ..Default::default() };
            (Action { title, command: Command::Repair(repair) }, diagnostic)
        };
        given.chain(forwarded.map(|fault| (fault, None))).take(MOST).map(offer).collect()
    }
}

/// `None` for our own.
fn fault(path: &Path, diagnostic: &ls_types::Diagnostic) -> Option<CodeFault> {
    let is_error = diagnostic.severity.is_none_or(|it| it == DiagnosticSeverity::ERROR);
    let line = diagnostic.range.start.line as usize + 1;
    (diagnostic.source.as_deref() != Some("countersign"))
        .then(|| CodeFault::new(path.to_owned(), line, diagnostic.message.clone(), is_error))
}
