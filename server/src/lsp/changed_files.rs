//! Describes unread and proposed files in the one form that the editors' screen shows.

use countersign_review::changes::{ChangedHunk, FileStatus, reading_order};
use countersign_review::proposals::HunkKind;
use countersign_text::visible::visible;

use super::actions::{decisions, unread};
use super::ext::{ChangedFileView, ChangedHunkView, HunkView, PreviewFile, UnreadSides};
use super::unread_list::UnreadFile;
use super::view::Waiting;

pub fn of_unread(uri: &str, UnreadFile { file, workspace, .. }: &UnreadFile) -> ChangedFileView {
    let hunk = |hunk: &ChangedHunk| ChangedHunkView {
        id: hunk.id.clone(),
        line: hunk.new.start,
        count: hunk.new.len(),
        other: hunk.removed.lines().map(|line| visible(line).into_owned()).collect(),
        note: hunk.note.clone(),
        runs: hunk.runs.clone(),
        actions: unread::decide(uri, "this hunk", [hunk]),
    };
    let ((added, removed), name) = (file.line_counts(), workspace.name(&file.path));
    ChangedFileView {
        uri: uri.to_owned(),
        status: file.status,
        added,
        removed,
        care: file.care.clone(),
        folded: file.folded,
        order: reading_order(workspace, file),
        is_made: true,
        sides: UnreadSides { uri: uri.to_owned() }.into(),
        hunks: file.hunks.iter().map(hunk).collect(),
        actions: unread::decide(uri, &format!("all of {name}"), &file.hunks),
        name,
    }
}

/// `hunks` are the views of the proposal's waiting hunks.
pub fn of_proposal(waiting: &Waiting, hunks: &[HunkView]) -> Vec<ChangedFileView> {
    let proposal = &waiting.proposal;
    let hunk = |hunk: &HunkView| ChangedHunkView {
        id: hunk.number.to_string(),
        line: if hunk.location.uri == hunk.uri {
            hunk.location.range.start.line as usize
        } else {
            0
        },
        count: hunk.removed.len(),
        other: hunk.added.clone(),
        note: (hunk.removed.is_empty() && hunk.added.is_empty()).then(|| hunk.title.clone()),
        runs: vec![proposal.run],
        actions: hunk.actions.clone(),
    };
    let paths = waiting.hunks.chunk_by(|a, b| a.1 == b.1).map(|own| &own[0].0.path);
    let file = |(own, path): (&[HunkView], _)| {
        let (uri, name) = (own[0].uri.clone(), proposal.workspace.name(path));
        ChangedFileView {
            status: match own[0].kind {
                HunkKind::Create => FileStatus::Added,
                HunkKind::Delete => FileStatus::Deleted,
                HunkKind::Rename => FileStatus::Renamed,
                HunkKind::Change | HunkKind::Mode => FileStatus::Changed,
            },
            added: own.iter().map(|hunk| hunk.added.len()).sum(),
            removed: own.iter().map(|hunk| hunk.removed.len()).sum(),
            care: proposal.caution.clone(),
            folded: None,
            order: format!("{:09}", own[0].number),
            is_made: false,
            sides: PreviewFile { proposal: proposal.id, uri: uri.clone() }.into(),
            hunks: own.iter().map(hunk).collect(),
            actions: decisions::on_file(proposal.id, &uri, &format!(" all of {name}")).into(),
            uri,
            name,
        }
    };
    hunks.chunk_by(|a, b| a.uri == b.uri).zip(paths.map(|path| &**path)).map(file).collect()
}
