//! Reads rustc's diagnostics as JSON, bare or in Cargo's messages.

use std::path::{Path, PathBuf};

use countersign_workspace::Workspace;
use serde::Deserialize;

use super::faults::{CodeFault, ToolFixes, inside};
use super::fixes::{Fix, Splice};

/// `None` if the line is no such message. The text is what the tool would have printed.
pub(super) fn read(workspace: &Workspace, line: &str) -> Option<(Option<CodeFault>, String)> {
    let (diagnostic, manifest) = match serde_json::from_str(line) {
        Ok(Cargo { reason, message, manifest_path }) => match &*reason {
            "compiler-message" => (message?, manifest_path),
            _ => return Some(Default::default()),
        },
        Err(_) => (serde_json::from_str::<Diagnostic>(line).ok()?, PathBuf::new()),
    };
    // A file's name counts from Cargo's workspace, which is the package's folder or lies above it.
    let locate = |span: &Span| {
        let mut folders = manifest.ancestors().skip(1).chain([Path::new("")]);
        folders.find_map(|folder| inside(workspace, &folder.join(&span.file_name)))
    };
    let is_error = diagnostic.level.starts_with("error");
    let primary = diagnostic.spans.iter().find(|span| span.is_primary);
    let fault =
        primary.filter(|_| is_error || diagnostic.level == "warning").map(|span| CodeFault {
            path: locate(span).unwrap_or_else(|| span.file_name.clone()),
            line: span.line_start,
            message: diagnostic.message.clone(),
            is_error,
            tool_fixes: tool_fixes(&diagnostic, &locate).unwrap_or_default(),
        });
    Some((fault, diagnostic.rendered.unwrap_or(diagnostic.message + "\n")))
}

#[derive(Deserialize)]
struct Cargo {
    reason: String,
    message: Option<Diagnostic>,
    #[serde(default)]
    manifest_path: PathBuf,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Span {
    file_name: PathBuf,
    byte_start: usize,
    byte_end: usize,
    line_start: usize,
    is_primary: bool,
    text: Vec<Line>,
    suggested_replacement: Option<String>,
    suggestion_applicability: Option<String>,
}

#[derive(Deserialize)]
struct Line {
    text: String,
}

fn tool_fixes(
    diagnostic: &Diagnostic,
    locate: &dyn Fn(&Span) -> Option<PathBuf>,
) -> Option<ToolFixes> {
    const MOST_CHOICES: usize = 8;
    let (mut fixes, mut is_certain) = (Vec::new(), true);
    for child in &diagnostic.children {
        let mut splices = Vec::new();
        for span in &child.spans {
            let Some(text) = span.suggested_replacement.clone() else { continue };
            match span.suggestion_applicability.as_deref()? {
                "MachineApplicable" => {}
                "MaybeIncorrect" => is_certain = false,
                _ => return None,
            }
            splices.push(Splice {
                path: locate(span)?,
                span: span.byte_start..span.byte_end,
                line: span.line_start,
                seen: span.text.first().map(|line| line.text.clone()),
                text,
            });
        }
        let Some(first) = splices.first() else { continue };
        // Spans are the parts of one fix, or else alternatives for one place.
        if splices.len() > 1 && splices.iter().all(|other| other.meets(first)) {
            let alone = |one: Splice| Fix { title: one.text.trim().to_owned(), splices: vec![one] };
            fixes.extend(splices.into_iter().map(alone));
        } else {
            let title = match &splices[..] {
                [one] if !one.text.trim().is_empty() => {
                    format!("{}: {}", child.message, one.text.trim())
                }
                _ => child.message.clone(),
            };
            fixes.push(Some(Fix { title, splices }).filter(Fix::is_consistent)?);
        }
    }
    match fixes.len() {
        1 if is_certain => fixes.pop().map(ToolFixes::Certain),
        2..=MOST_CHOICES => Some(ToolFixes::OneOf(fixes)),
        _ => None,
    }
}
