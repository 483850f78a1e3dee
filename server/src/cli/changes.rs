//! Draws a list of changed files in the terminal.

use countersign_review::changes::{ChangedFile, ChangedHunk, FileStatus};
use countersign_review::unread::{HunkRef, Offer};
use countersign_workspace::{Workspace, count};
use serde_json::{Value, json};

use super::draw::{self, BOLD, DIM, YELLOW};
use countersign_review::ProposalId;

/// Such as "src/a.rs changed, +3 -1", with a line on why it needs care.
pub fn heading(workspace: &Workspace, file: &ChangedFile) -> String {
    let ((added, removed), name) = (file.line_counts(), workspace.name(&file.path));
    let folded = file.folded.map(|reason| format!(", folded: {reason}")).unwrap_or_default();
    let care = file.care.as_ref().map(|why| format!("\n{YELLOW}Take care: {why}.{YELLOW:#}"));
    let (status, care) = (file.status.word(), care.unwrap_or_default());
    format!("{BOLD}{name}{BOLD:#} {DIM}{status}, +{added} -{removed}{folded}{DIM:#}{care}")
}

/// `number` is the one by which it can be kept or reverted.
pub fn hunk(number: usize, hunk: &ChangedHunk) -> String {
    let runs = Vec::from_iter(hunk.runs.iter().map(<_>::to_string)).join(", ");
    let note = hunk.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    let text = format!(
        "{BOLD}Hunk {number}{note}{BOLD:#} {DIM}({runs}){DIM:#}\n{}{}",
        draw::warning(&hunk.repeats),
        draw::diff(&hunk.diff)
    );
    text.trim_end_matches('\n').to_owned()
}

pub fn whole_file(workspace: &Workspace, file: &ChangedFile) -> String {
    let hunks = file.hunks.iter().zip(1..).map(|(one, number)| hunk(number, one));
    Vec::from_iter([heading(workspace, file)].into_iter().chain(hunks)).join("\n")
}

/// The unread diff in the words of a proposal.
pub fn summary(workspace: &Workspace, files: &[ChangedFile]) -> String {
    let what = match files {
        [file] => format!("{} {}", verb(file).0, workspace.name(&file.path)),
        _ => format!("edit {}", count(files.len(), "file")),
    };
    format!("keep or revert: {what}")
}

/// The hunks of an offer that are still among `files`, under the offer's numbers.
pub fn offer(id: ProposalId, offer: &Offer, files: &[ChangedFile]) -> String {
    let mut out = vec![format!("{BOLD}{id}: {}{BOLD:#}", summary(&offer.workspace, files))];
    for group in numbered(offer, files).chunk_by(|a, b| a.1.path == b.1.path) {
        out.push(format!("\n{}", heading(&offer.workspace, group[0].1)));
        out.extend(group.iter().map(|(number, _, one)| hunk(*number, one)));
    }
    out.join("\n")
}

/// An offer as `pending` lists a proposal.
pub fn offer_json(id: ProposalId, offer: &Offer, files: &[ChangedFile]) -> Value {
    let hunks = numbered(offer, files);
    let describe = |(number, file, hunk): &(usize, &ChangedFile, &ChangedHunk)| {
        json!({
            "path": offer.workspace.slashed(&file.path), "number": number,
            "kind": if hunk.note.is_some() || file.hunks.len() == 1 { verb(file).1 } else { "change" },
            "verdict": "waiting", "line": hunk.line(), "diff": hunk.diff, "repeats": hunk.repeats,
        })
    };
    json!({
        "id": id, "run": hunks.iter().flat_map(|(.., hunk)| &hunk.runs).max(), "kind": "edit",
        "summary": summary(&offer.workspace, files), "detail": null, "unread": true,
        "caution": files.iter().find_map(|it| Some(format!("{}: {}", offer.workspace.name(&it.path), it.care.as_ref()?))),
        "hunks": Vec::from_iter(hunks.iter().map(describe)),
    })
}

fn numbered<'a>(
    offer: &Offer,
    files: &'a [ChangedFile],
) -> Vec<(usize, &'a ChangedFile, &'a ChangedHunk)> {
    let numbers = std::collections::BTreeMap::from_iter(offer.hunks.iter().zip(1..));
    let hunks = files
        .iter()
        .flat_map(|file| HunkRef::all_of(file).zip(&file.hunks).map(move |it| (file, it)));
    hunks.filter_map(|(file, (id, hunk))| Some((*numbers.get(&id)?, file, hunk))).collect()
}

/// What a proposal's summary and its hunks call such a change.
fn verb(file: &ChangedFile) -> (&'static str, &'static str) {
    match file.status {
        FileStatus::Added => ("create", "create"),
        FileStatus::Changed => ("edit", "change"),
        FileStatus::Renamed => ("rename", "rename"),
        FileStatus::Deleted => ("delete", "delete"),
    }
}
