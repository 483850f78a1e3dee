//! The actions that make, answer and send comments.

use countersign_review::comments::{Anchor, Comment, CommentKind, CommentState};
use countersign_text::visible::one_line;
use countersign_workspace::Hash;
use countersign_workspace::count;

use crate::lsp::buffers::Buffers;
use crate::lsp::ext::ActionKind::{self, AtCursor};
use crate::lsp::ext::{
    Action, AddComment, ApplyComment, DeleteComment, EditComment, EditSuggestion, Location,
    PlaceComment, Range, ReopenComment, ReplyToComment, ResolveComment, SendComments, Show,
};
use crate::lsp::uris;
use crate::lsp::view::{About, View};

pub fn on_comment(comment: &Comment, anchor: Anchor) -> Vec<Action> {
    let (id, generation) = (comment.id, Some(comment.generation));
    // Of a pull request's thread, only a reply that is not posted can be changed.
    let draft_reply = comment.thread.as_ref().and(comment.unposted_replies().last());
    let own =
        if draft_reply.is_some() { format!("the draft reply to {id}") } else { id.to_string() };
    let delete = (comment.thread.is_none() || draft_reply.is_some()).then(|| {
        ActionKind::Delete.action(format!("Delete {own}"), DeleteComment { id, generation })
    });
    let mut actions = vec![ActionKind::Reply.prompt(
        format!("Reply to {id}"),
        None,
        ReplyToComment { id, generation, text: None },
    )];
    actions.extend(draft_reply.map(|reply| {
        let edit = EditComment { id, generation, text: None };
        ActionKind::Edit.prompt(format!("Edit {own}"), Some(reply.body.clone()), edit)
    }));
    if comment.state == CommentState::Resolved {
        let dismiss = ResolveComment { id, generation };
        actions.extend(
            comment.unseen.then(|| {
                ActionKind::Dismiss.action(format!("Dismiss the answer to {id}"), dismiss)
            }),
        );
        actions.push(ActionKind::Reopen.action(format!("Reopen {id}"), ReopenComment { id }));
        actions.extend(delete);
        return actions;
    }
    if comment.thread.is_some() {
        let (uri, ids) = (Some(uris::of(&comment.workspace.root)), Some(vec![id]));
        let send = SendComments { uri, ids, ..SendComments::default() };
        actions.push(ActionKind::PassOn.action(format!("Send {id} to the agent"), send));
    }
    if comment.state == CommentState::Draft {
        let is_suggestion = comment.replacement.is_some();
        actions.extend(is_suggestion.then(|| {
            ActionKind::EditSuggestion.prompt(
                format!("Edit suggestion {id}"),
                comment.replacement.clone(),
                EditSuggestion { id, generation, text: None },
            )
        }));
        actions.push(ActionKind::Edit.prompt(
            format!("Edit {}{id}", if is_suggestion { "the note of " } else { "" }),
            Some(comment.body.clone()),
            EditComment { id, generation, text: None },
        ));
    }
    if matches!(comment.kind, CommentKind::Suggestion | CommentKind::Deletion)
        && anchor == Anchor::Exact
    {
        actions.push(ActionKind::Apply.action(
            format!("Apply {} {id}", comment.kind.word().to_lowercase()),
            ApplyComment { id, generation },
        ));
    }
    actions.push(
        ActionKind::Resolve.action(format!("Resolve {id}"), ResolveComment { id, generation }),
    );
    actions.extend(delete);
    actions
}

pub fn anywhere(buffers: &Buffers, view: &View, uri: &str, range: Range) -> Vec<Action> {
    let add = |uri: Option<&str>, range, kind| AddComment {
        uri: uri.map(str::to_owned),
        range,
        kind: Some(kind),
        ..AddComment::default()
    };
    let base = buffers.offered.as_ref().map(|text| Hash::of(text.to_string().as_bytes()));
    let here = |kind| AddComment { base: base.clone(), ..add(Some(uri), Some(range), kind) };
    let selected = buffers.snapshot().target(&buffers.peer, uri, Some(range), None).ok();
    let selected =
        selected.and_then(|target| String::from_utf8(target.text[target.span?].to_vec()).ok());
    let mut actions = vec![
        AtCursor.prompt("Add a comment", None, here(CommentKind::Comment)),
        AtCursor.prompt("Ask the agent a question", None, here(CommentKind::Question)),
        AtCursor.prompt("Suggest a replacement", selected, here(CommentKind::Suggestion)),
        AtCursor.action("Suggest deleting this", here(CommentKind::Deletion)),
        AtCursor.prompt(
            "Add a comment on the whole file",
            None,
            add(Some(uri), None, CommentKind::Comment),
        ),
    ];
    let mut comments: std::collections::BTreeMap<_, _> =
        view.listed.values().map(|comment| (comment.id, comment)).collect();
    for (own, file) in &view.files {
        for mark in &file.marks {
            let About::Comment { comment, anchor } = &mark.about else { continue };
            comments.insert(comment.id, comment);
            // A comment whose file is gone can be placed in any file.
            if *anchor == Anchor::Unanchored && (own == uri || file.was_placed_in("")) {
                let title = format!("Place {} here: {}", comment.id, one_line(&comment.body, 40));
                actions.push(
                    AtCursor
                        .action(title, PlaceComment { id: comment.id, uri: uri.to_owned(), range }),
                );
            }
        }
    }
    if !view.listed.is_empty() && view.list_uri != uri {
        let list = Show(Location::top_of(view.list_uri.clone()));
        actions.push(AtCursor.action("Show the resolved comments, and those on no file", list));
    }
    let drafts = comments.values().filter(|comment| comment.is_unsent()).count();
    if drafts > 0 {
        let drafts = count(drafts, "comment");
        actions.push(AtCursor.action(format!("Send {drafts}"), SendComments::default()));
        if view.inbox.iter().flat_map(|row| &row.agents).nth(1).is_some() {
            let choose = SendComments { choose: Some(true), ..SendComments::default() };
            actions.push(AtCursor.action(format!("Send {drafts} to…"), choose));
        }
        let to_builder = SendComments {
            uri: Some(uri.to_owned()),
            builder: Some(true),
            ..SendComments::default()
        };
        actions.push(AtCursor.action(format!("Send {drafts} to the Builder"), to_builder));
    }
    actions
}
