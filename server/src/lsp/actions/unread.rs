//! The actions on the unread diff.

use countersign_review::changes::ChangedHunk;
use countersign_workspace::count;

use crate::lsp::ext::{Action, ActionKind, Keep, KeepFolded, Revert, Show, TakeBack, UnreadHunk};
use crate::lsp::unread_list::UnreadList;

/// Keep, revert, and revert with a reason.
pub fn decide<'a>(
    uri: &str,
    what: &str,
    hunks: impl IntoIterator<Item = &'a ChangedHunk>,
) -> Vec<Action> {
    let hunks = Vec::from_iter(
        hunks.into_iter().map(|hunk| UnreadHunk { uri: uri.to_owned(), id: hunk.id.clone() }),
    );
    let revert = Revert { hunks: hunks.clone(), text: None };
    vec![
        ActionKind::Keep.action(format!("Keep {what}"), Keep { hunks, show: None }),
        ActionKind::Revert.action(format!("Revert {what}"), revert.clone()),
        ActionKind::RevertWithReason.prompt(format!("Revert {what} with a reason"), None, revert),
    ]
}

pub fn on_group(list: &UnreadList, reason: &str) -> Action {
    let (files, shown) = list.group(reason);
    let title = format!("Keep the folded {}: {reason}", count(files.len(), "file"));
    ActionKind::Keep.action(title, KeepFolded { reason: reason.to_owned(), shown })
}

/// The code actions on an unread hunk. The first also moves on, so that a plain editor can go
/// through the whole diff with one choice for each hunk.
pub fn on_hunk(list: &UnreadList, uri: &str, hunk: &ChangedHunk) -> Vec<Action> {
    let Some(unread) = list.files.get(uri) else { return Vec::new() };
    let (file, mut actions) = (&unread.file, decide(uri, "this hunk", [hunk]));
    if let Some(next) = list.next(Some((uri, hunk))) {
        let hunks = vec![UnreadHunk { uri: uri.to_owned(), id: hunk.id.clone() }];
        let keep = Keep { hunks, show: Some(next) };
        actions.insert(0, ActionKind::AtCursor.action("Keep this hunk, and show the next", keep));
    }
    if file.hunks.len() > 1 {
        let all = format!("all of {}", unread.workspace.name(&file.path));
        actions.extend(decide(uri, &all, &file.hunks).into_iter().take(2));
    }
    actions.extend(file.folded.map(|reason| on_group(list, reason)));
    actions
}

/// The actions that need no hunk under the cursor.
pub fn anywhere(list: &UnreadList, uri: &str) -> Vec<Action> {
    let title =
        format!("Show what is unread ({} of {})", list.files.len(), count(list.total(), "file"));
    let show = list.next(None).map(|first| ActionKind::AtCursor.action(title, Show(first)));
    let take_back = TakeBack { decision: None, uri: Some(uri.to_owned()) };
    let take_back = list
        .has_decision
        .then(|| ActionKind::AtCursor.action("Take back the last keep or revert", take_back));
    show.into_iter().chain(take_back).collect()
}
