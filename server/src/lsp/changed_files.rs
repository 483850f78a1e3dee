//! Describes unread, proposed and reviewed files in the one form that the editors' screen shows.

use countersign_review::changes::{ChangedFile, ChangedHunk, FileStatus, reading_order};
use countersign_review::proposals::HunkKind;
use countersign_text::visible::visible;

use super::actions::{decisions, reviews, unread};
use super::ext::{
    ChangedFileView, ChangedHunkView, Command, HunkView, PreviewFile, ReviewSides, UnreadSides,
};
use super::review_list::{ReviewList, ReviewedFile};
use super::unread_list::UnreadFile;
use super::view::Waiting;
use countersign_review::inbox::Row;
use countersign_workspace::Workspace;

pub fn of_unread(
    uri: &str,
    UnreadFile { file, workspace, .. }: &UnreadFile,
    guests: &[&Row],
) -> ChangedFileView {
    let mut view = of_made(uri, workspace, file, UnreadSides { uri: uri.to_owned() }.into());
    // Another work tree's files say so, and come after the editor's own.
    if let Some(tree) = guests.iter().find(|row| row.workspace == *workspace).map(|row| row.name())
    {
        (view.name, view.order) =
            (format!("[{tree}] {}", view.name), format!("9 {tree} {}", view.order));
    }
    view.actions = unread::decide(uri, &format!("all of {}", view.name), &file.hunks);
    for (own, hunk) in view.hunks.iter_mut().zip(&file.hunks) {
        own.actions = unread::decide(uri, "this hunk", [hunk]);
    }
    view
}

pub fn of_reviewed(list: &ReviewList, uri: &str) -> ChangedFileView {
    let ReviewedFile { file, left, all_left, order } = &list.files[uri];
    let sides = ReviewSides { review: list.review.id, uri: uri.to_owned() };
    let mut view = of_made(uri, &list.review.workspace, file, sides.into());
    (view.read, view.order) = (all_left.is_empty(), order.clone());
    view.unchanged = list.review.comparison.is_none() && view.added + view.removed == 0;
    view.actions.extend(reviews::on_file(list, uri));
    for (own, left) in view.hunks.iter_mut().zip(left) {
        own.read = left.is_empty();
        own.actions.extend(reviews::mark_read(list, "this hunk", left.iter().map(|id| (uri, id))));
    }
    view
}

/// A file whose change is made, as yet without its actions.
fn of_made(
    uri: &str,
    workspace: &Workspace,
    file: &ChangedFile,
    sides: Command,
) -> ChangedFileView {
    let hunk = |hunk: &ChangedHunk| ChangedHunkView {
        id: hunk.id.clone(),
        line: hunk.new.start,
        count: hunk.new.len(),
        other: hunk.removed.lines().map(|line| visible(line).into_owned()).collect(),
        note: hunk.note.clone(),
        repeats: hunk.repeats.clone(),
        runs: hunk.runs.clone(),
        read: false,
        actions: Vec::new(),
    };
    let (added, removed) = file.line_counts();
    ChangedFileView {
        uri: uri.to_owned(),
        name: workspace.name(&file.path),
        status: file.status,
        added,
        removed,
        read: false,
        unchanged: false,
        care: file.care.clone(),
        folded: file.folded,
        order: reading_order(workspace, file),
        is_made: true,
        sides,
        hunks: file.hunks.iter().map(hunk).collect(),
        actions: Vec::new(),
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
        repeats: hunk.repeats.clone(),
        runs: vec![proposal.run],
        read: false,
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
            read: false,
            unchanged: false,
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
