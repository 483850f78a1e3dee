//! Turns marks into diagnostics, and publishes those that have changed.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;
use std::sync::Arc;

use countersign_review::comments::{Anchor, Comment, CommentState};
use countersign_review::proposals::Subject;
use countersign_review::settings::Severity;
use countersign_text::visible::{one_line, visible};
use serde::Serialize;
use tower_lsp_server::ls_types::{self, DiagnosticSeverity};

use super::buffers::Buffers;
use super::ext::Range;
use super::review_list::ReviewList;
use super::unread_list::UnreadList;
use super::view::{About, FileView, Mark, View, drawn};
use countersign_review::changes::{ChangedFile, ChangedHunk, FileStatus};

/// The diagnostics that the editor has, as JSON by URI; `None` where it may have dropped them.
#[derive(Default)]
pub struct Published(HashMap<String, Option<Arc<Vec<u8>>>>);

impl Published {
    /// Publishes what may differ from the `earlier` view.
    pub fn publish_changes(
        &mut self,
        buffers: &Buffers,
        view: &View,
        unread: &UnreadList,
        earlier: &View,
    ) {
        let is_same = |uri: &str| {
            let both = view.files.get(uri).zip(earlier.files.get(uri));
            both.is_some_and(|(now, before)| Arc::ptr_eq(now, before))
        };
        let uris = view.files.keys().chain(earlier.files.keys());
        let changed: BTreeSet<_> = uris.filter(|uri| !is_same(uri)).cloned().collect();
        changed.iter().for_each(|uri| self.publish(buffers, view, unread, uri));
    }

    pub fn publish(&mut self, buffers: &Buffers, view: &View, unread: &UnreadList, uri: &str) {
        let version = buffers.documents.get(uri).map(|document| document.version);
        // An untitled buffer that is closed cannot be opened again.
        let file = view.files.get(uri).filter(|_| version.is_some() || uri.starts_with("file:"));
        let mut list = file.map(|file| encode(view, file)).unwrap_or_default();
        let is_wanted = version.is_some() || !buffers.editor.lists_unread;
        let files = unread.files.get(uri).filter(|_| is_wanted).into_iter();
        let hunks =
            files.flat_map(|it| it.file.hunks.iter().map(|hunk| of_unread(view, &it.file, hunk)));
        let reviewed = unread.reviews.values().flat_map(|own| {
            let hunks =
                own.marked(uri).filter(|_| is_wanted).map(|(hunk, _)| of_reviewed(own, hunk));
            hunks.chain((own.page_uri == uri).then(|| of_review(view, own)))
        });
        for diagnostic in hunks.chain(reviewed) {
            list.extend((!list.is_empty()).then_some(b','));
            let _ = serde_json::to_writer(&mut list, &ls_types::Diagnostic::from(diagnostic));
        }
        let list = Arc::new(list);
        let known = self.0.remove(uri).unwrap_or(Some(Arc::default()));
        if known.as_ref() != Some(&list) {
            let version =
                version.map(|version| format!(r#""version":{version},"#)).unwrap_or_default();
            let start = format!(
                r#"{{"jsonrpc":"2.0","method":"textDocument/publishDiagnostics","params":{{"uri":{},{version}"diagnostics":["#,
                serde_json::Value::from(uri)
            );
            buffers.editor.output.send_parts(start, list.clone(), "]}}");
        }
        if !list.is_empty() {
            self.0.insert(uri.to_owned(), Some(list));
        }
    }

    pub fn forget(&mut self, uri: &str) {
        self.0.entry(uri.to_owned()).and_modify(|published| *published = None);
    }
}

#[derive(Serialize)]
pub struct Diagnostic {
    #[serde(skip)]
    range: Range,
    severity: DiagnosticSeverity,
    /// The id that the command line knows it by.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    source: &'static str,
    message: String,
}

impl From<Diagnostic> for ls_types::Diagnostic {
    fn from(Diagnostic { range, severity, code, source, message }: Diagnostic) -> Self {
        let code = code.map(ls_types::NumberOrString::String);
        Self::new(range.into(), Some(severity), code, Some(source.to_owned()), message, None, None)
    }
}

/// A file's diagnostics as JSON, with commas between them.
fn encode(view: &View, file: &FileView) -> Vec<u8> {
    const RANGE_BYTES: usize = 100;
    let parts = file.marks.iter().filter_map(|mark| {
        let range = mark.ranges?.drawn;
        let encode = || serde_json::to_string(&diagnostic(view, mark)?).ok();
        Some((range, mark.encoded.get_or_init(encode).as_ref()?.strip_prefix('{')?))
    });
    let parts: Vec<_> = parts.collect();
    let mut list = Vec::with_capacity(parts.iter().map(|it| RANGE_BYTES + it.1.len()).sum());
    for (range, rest) in parts {
        list.extend_from_slice(br#"{"range":"#);
        let _ = serde_json::to_writer(&mut list, &range);
        list.push(b',');
        list.extend_from_slice(rest.as_bytes());
        list.push(b',');
    }
    list.pop();
    list
}

pub fn diagnostic(view: &View, mark: &Mark) -> Option<Diagnostic> {
    let severities = view.severities;
    let with_caution = |mut message: String, caution: &Option<String>| {
        caution
            .iter()
            .for_each(|caution| _ = write!(message, "\nTake care: {}.", visible(caution)));
        message
    };
    let (severity, code, message) = match &mark.about {
        About::Comment { comment, anchor } => {
            (severities.comment, Some(comment.id.to_string()), of_comment(comment, *anchor))
        }
        About::Listed(id) => {
            let is_due = |it: &&Comment| {
                it.path.is_none() && (it.unseen || it.state != CommentState::Resolved)
            };
            let comment = view.listed.get(id).filter(is_due)?;
            (severities.comment, Some(id.to_string()), of_comment(comment, Anchor::Exact))
        }
        About::Unshown(id) => {
            let proposal = &view.proposals.get(id)?.proposal;
            let message = format!(
                "This page is out of date until you save or reload it. It does not show {id}, which waits: {}",
                proposal.summary
            );
            (Severity::Information, None, message)
        }
        About::Hunk { repeated: true, .. } => return None,
        About::Hunk { proposal, number, stale, .. } => {
            let (waiting, hunk, _) = view.hunk(*proposal, *number)?;
            let mut message = format!("Waiting for approval: {}", hunk.title);
            if let Some(line) = hunk.added.lines().map(str::trim).find(|line| !line.is_empty()) {
                let _ = write!(message, " → {}", one_line(line, 80));
            }
            if waiting.proposal.verdicts.len() > 1 {
                let _ = write!(message, " (hunk {number} of {})", waiting.proposal.verdicts.len());
            }
            hunk.repeats.iter().for_each(|words| _ = write!(message, "\n{words}"));
            if *stale {
                message.push_str("\nThese lines have changed since, so this would conflict. Edit it to settle that.");
            }
            (
                severities.proposal,
                Some(proposal.to_string()),
                with_caution(message, &waiting.proposal.caution),
            )
        }
        About::Proposal(id) => {
            let proposal = &view.proposals.get(id)?.proposal;
            if matches!(proposal.subject, Subject::Edit { .. }) {
                return None;
            }
            let message = format!("Waiting for approval: {}", proposal.summary);
            (severities.proposal, Some(id.to_string()), with_caution(message, &proposal.caution))
        }
        About::Prompt { title, .. } => (
            Severity::Hint,
            None,
            format!(
                "Type here, then choose the code action \"{title}\". Saving does not submit it."
            ),
        ),
        About::Fault(fault) => (Severity::Warning, None, visible(fault).into_owned()),
    };
    let range = mark.ranges?.drawn;
    Some(Diagnostic {
        range,
        severity: to_protocol(severity),
        code,
        source: "countersign",
        message,
    })
}

pub fn of_unread(view: &View, file: &ChangedFile, hunk: &ChangedHunk) -> Diagnostic {
    let [added, removed] = ['+', '-'].map(|sign| hunk.lines(sign).count());
    let mut message = match (&hunk.note, file.status) {
        (Some(note), _) => format!("Unread: {note}"),
        (_, FileStatus::Added | FileStatus::Deleted) => {
            format!("Unread: {} file", file.status.word())
        }
        _ => format!("Unread: +{added} -{removed}"),
    };
    if let Some(line) = hunk.lines('-').map(str::trim).find(|line| !line.is_empty()) {
        let _ = write!(message, ", was: {}", one_line(line, 80));
    }
    file.folded.iter().for_each(|reason| _ = write!(message, " (folded: {reason})"));
    hunk.repeats.iter().for_each(|words| _ = write!(message, "\n{words}"));
    file.care.iter().for_each(|why| _ = write!(message, "\nTake care: {why}."));
    let severity = to_protocol(if file.care.is_some() {
        view.severities.proposal
    } else {
        view.severities.unread
    });
    Diagnostic {
        range: drawn(hunk),
        severity,
        code: Some("unread".to_owned()),
        source: "countersign",
        message,
    }
}

/// Stands at the top of an open review's page.
pub fn of_review(view: &View, ReviewList { review, .. }: &ReviewList) -> Diagnostic {
    let end = ls_types::Position::new(1, 0);
    Diagnostic {
        range: Range { end, ..Range::default() },
        severity: to_protocol(view.severities.proposal),
        code: Some(review.id.to_string()),
        source: "countersign",
        message: format!("Waiting for your decision: review of {}", review.title),
    }
}

pub fn of_reviewed(ReviewList { review, .. }: &ReviewList, hunk: &ChangedHunk) -> Diagnostic {
    let [added, removed] = ['+', '-'].map(|sign| hunk.lines(sign).count());
    let since =
        if review.round > 1 && review.comparison.is_none() { " since the last round" } else { "" };
    let what = hunk.note.clone().unwrap_or_else(|| format!("+{added} -{removed}"));
    Diagnostic {
        range: drawn(hunk),
        severity: DiagnosticSeverity::HINT,
        code: Some(review.id.to_string()),
        source: "countersign",
        message: format!("Changed{since}, and under review: {what}"),
    }
}

fn to_protocol(severity: Severity) -> DiagnosticSeverity {
    match severity {
        Severity::Error => DiagnosticSeverity::ERROR,
        Severity::Warning => DiagnosticSeverity::WARNING,
        Severity::Information => DiagnosticSeverity::INFORMATION,
        Severity::Hint => DiagnosticSeverity::HINT,
    }
}

fn of_comment(comment: &Comment, anchor: Anchor) -> String {
    /// How much of the body is shown. Hover has the rest, since a diagnostic is sent again on every keystroke.
    const SHOWN: usize = 1000;
    let mut message = comment.label();
    match (anchor, comment.quote()) {
        (Anchor::Exact, _) => {}
        (Anchor::Changed, _) => message.push_str(" (its text has changed)"),
        (Anchor::Unanchored, None) => message.push_str(" (unanchored)"),
        (Anchor::Unanchored, Some(quote)) => {
            _ = write!(message, " (unanchored, was on \"{}\")", one_line(quote, 60))
        }
    }
    if !comment.body.is_empty() {
        let shown = &comment.body[..comment.body.floor_char_boundary(SHOWN)];
        let _ = write!(
            message,
            ": {}{}",
            visible(shown),
            if shown.len() < comment.body.len() { "…" } else { "" }
        );
    }
    if let Some(replacement) = &comment.replacement {
        let _ = write!(message, " → {}", one_line(replacement, 80));
    }
    if let Some(answer) = comment.replies.last().filter(|_| comment.unseen) {
        let _ = write!(message, "\nAgent: {}", one_line(&answer.body, SHOWN));
    } else if !comment.replies.is_empty() {
        let noun = if comment.replies.len() == 1 { "reply" } else { "replies" };
        let _ = write!(message, " ({} {noun})", comment.replies.len());
    }
    if let Some(delivery) = &comment.delivery {
        let said = delivery.message.as_ref().map(|text| format!(" {}", one_line(text, SHOWN)));
        let _ = write!(message, "\n{}{}", delivery.words(), said.unwrap_or_default());
    }
    message
}
