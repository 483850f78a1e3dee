//! The actions on an open review, its files and its hunks.

use countersign_review::changes::{ChangedHunk, FileStatus};
use countersign_review::reviews::ReviewDecision;
use countersign_text::visible::one_line;
use countersign_workspace::count;
use countersign_workspace::version_control::Commit;

use crate::lsp::ext::ActionKind::{self, AtCursor};
use crate::lsp::ext::{
    Action, AddWorkTree, DecideReview, FinishReview, Location, MarkRead, OpenPullRequest, Show,
    ShowOldSide, UnreadHunk, ViewReview, WalkReview,
};
use crate::lsp::review_list::ReviewList;
use crate::lsp::uris;

pub fn on_review(list: &ReviewList) -> Vec<Action> {
    let mut actions = [decisions(list), views(list)].concat();
    // Whoever has read one commit most likely wants the next.
    actions.sort_by_key(|action| {
        action.kind != ActionKind::NextCommit || list.listing.commit().is_none()
    });
    actions
}

pub fn decisions(ReviewList { review, listing, is_elsewhere, .. }: &ReviewList) -> Vec<Action> {
    let (id, left) = (review.id, listing.left());
    let decide = |decision: ReviewDecision| DecideReview {
        review: id,
        decision,
        text: None,
        shown: review.shown.clone().filter(|_| decision.approves()),
    };
    let unread = (left > 0 && review.comparison.is_some() && listing.commit().is_none())
        .then(|| format!(" ({} unread)", count(left, "file")));
    let unread = unread.unwrap_or_default();
    let close = ActionKind::Close
        .action(format!("Close review {id}, keeping the drafts"), decide(ReviewDecision::Close));
    if let Some(is_elsewhere) = is_elsewhere {
        let (name, finish) =
            (&review.title, FinishReview { review: id, text: None, message: None });
        let again = OpenPullRequest {
            uri: Some(uris::of(&review.workspace.root)),
            text: Some(review.series.clone()),
        };
        let work_tree = || {
            ActionKind::WorkTree
                .action(format!("Check {name} out in a new work tree"), AddWorkTree { review: id })
        };
        let always = [
            ActionKind::Finish.action(format!("Finish the review of {name}{unread}…"), finish),
            ActionKind::Update.action(format!("Bring in what is new on {name}"), again),
        ];
        return always.into_iter().chain(is_elsewhere.then(work_tree)).chain([close]).collect();
    }
    vec![
        ActionKind::Approve
            .action(format!("Approve review {id}{unread}"), decide(ReviewDecision::Approve)),
        ActionKind::ApproveWithNote.prompt(
            format!("Approve review {id} with a note{unread}"),
            None,
            DecideReview { shown: None, ..decide(ReviewDecision::ApproveWithNotes) },
        ),
        ActionKind::RequestChanges.action(
            format!("Request changes in review {id}"),
            decide(ReviewDecision::RequestChanges),
        ),
        ActionKind::RequestChangesWithNote.prompt(
            format!("Request changes in review {id}, with a note"),
            None,
            decide(ReviewDecision::RequestChanges),
        ),
        close,
    ]
}

/// The other ways to look at it.
fn views(ReviewList { review, listing, viewing, agents, .. }: &ReviewList) -> Vec<Action> {
    let (commits, at) = (&listing.versions.commits, listing.versions.commit);
    let view = |whole, at: Option<usize>| ViewReview {
        review: review.id,
        whole,
        commit: at.map(|at| commits[at].id.clone()),
    };
    let title = if viewing.whole { "Show only what is not read" } else { "Show the whole diff" };
    let mut actions = vec![ActionKind::Whole.action(title, view(!viewing.whole, at))];
    let next = Some(at.map_or(0, |at| at + 1)).filter(|next| *next < commits.len());
    for (kind, to) in [
        (ActionKind::NextCommit, next),
        (ActionKind::PreviousCommit, at.and_then(|at| at.checked_sub(1))),
    ] {
        let show = |to| {
            kind.action(
                format!("Show commit {}", commit_title(commits, to)),
                view(viewing.whole, Some(to)),
            )
        };
        actions.extend(to.map(show));
    }
    actions.extend(at.map(|_| {
        ActionKind::AllCommits.action("Show all commits together", view(viewing.whole, None))
    }));
    let walk = |agent: Option<&String>| {
        let with = agent.map(|name| format!(", with {}", one_line(name, 60))).unwrap_or_default();
        let walk = WalkReview { review: review.id, model: None, agent: agent.cloned() };
        ActionKind::Walk.action(format!("Walk me through this{with}"), walk)
    };
    if review.comparison.is_some() {
        actions.extend([None].into_iter().chain(agents.iter().map(Some)).map(walk));
    }
    actions
}

/// Such as "2 of 5: Read the settings".
pub fn commit_title(commits: &[Commit], at: usize) -> String {
    let subject = commits[at].message.lines().next().unwrap_or_default();
    format!("{} of {}: {}", at + 1, commits.len(), one_line(subject, 80))
}

/// Nothing if no hunk is left. Each is given as the URI of its file, and its id.
pub fn mark_read<'a>(
    list: &ReviewList,
    what: &str,
    hunks: impl IntoIterator<Item = (&'a str, &'a String)>,
) -> Option<Action> {
    let hunks = Vec::from_iter(
        hunks.into_iter().map(|(uri, id)| UnreadHunk { uri: uri.to_owned(), id: id.clone() }),
    );
    let mark = Some(MarkRead { review: list.review.id, hunks, show: None })
        .filter(|mark| !mark.hunks.is_empty())?;
    Some(ActionKind::Keep.action(format!("Mark {what} as read"), mark))
}

pub fn on_file(list: &ReviewList, uri: &str) -> Option<Action> {
    let file = list.files.get(uri)?;
    mark_read(
        list,
        &format!("all of {}", list.review.workspace.name(&file.file.path)),
        file.all_left.iter().map(|id| (uri, id)),
    )
}

pub fn on_group(list: &ReviewList, reason: &str) -> Option<Action> {
    let files = Vec::from_iter(
        list.files
            .iter()
            .filter(|(_, it)| it.file.folded == Some(reason) && !it.all_left.is_empty()),
    );
    let hunks =
        files.iter().flat_map(|(uri, file)| file.all_left.iter().map(|id| (uri.as_str(), id)));
    mark_read(list, &format!("the folded {} ({reason})", count(files.len(), "file")), hunks)
}

/// The code actions on an unread hunk, of which `left` is left. The first also moves on.
pub fn on_hunk(list: &ReviewList, uri: &str, hunk: &ChangedHunk, left: &[String]) -> Vec<Action> {
    let hunks =
        Vec::from_iter(left.iter().map(|id| UnreadHunk { uri: uri.to_owned(), id: id.clone() }));
    let show = list.next(Some((uri, hunk)));
    let title = if show.is_some() {
        "Mark this hunk as read, and show the next"
    } else {
        "Mark this hunk as read"
    };
    let mark = AtCursor.action(title, MarkRead { review: list.review.id, hunks, show });
    let group = list.files[uri].file.folded.and_then(|reason| on_group(list, reason));
    [mark].into_iter().chain(on_file(list, uri)).chain(group).collect()
}

/// The code actions that need no hunk under the cursor.
pub fn anywhere(list: &ReviewList, uri: &str) -> Vec<Action> {
    let (review, file, mut actions) = (&list.review, list.files.get(uri), Vec::new());
    if list.page_uri != uri {
        let page = Show(Location::top_of(list.page_uri.clone()));
        actions.push(AtCursor.action(format!("Show review {}: {}", review.id, review.title), page));
    }
    let title = format!(
        "Show what is unread in review {} ({} of {})",
        review.id,
        list.listing.left(),
        count(list.files.len(), "file")
    );
    actions.extend(list.next(None).map(|first| AtCursor.action(title, Show(first))));
    actions.extend(on_file(list, uri));
    if file.is_some_and(|it| it.file.status != FileStatus::Added && it.file.line_counts().1 > 0) {
        actions.push(AtCursor.action(
            "Show the old side, to comment on it",
            ShowOldSide { review: review.id, uri: uri.to_owned() },
        ));
    }
    actions.extend(
        (file.is_some() || list.page_uri == uri).then(|| on_review(list)).into_iter().flatten(),
    );
    actions
}
