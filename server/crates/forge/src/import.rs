//! Makes comments of a request's threads, and brings in what is new in those that it has made.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use countersign_review::comments::{
    Author, Comment, CommentKind, ForgeNote, NewThread, Published, Target,
};
use countersign_text::lines::Lines;
use countersign_workspace::Result;

use crate::forge::{Note, Place, Request, Side, Thread};
use crate::link::Link;
use crate::{patch, wording};

/// Returns how many notes were new: those that no work tree had.
pub fn import(link: &Link, request: &Request, threads: &[Thread]) -> Result<usize> {
    let (own, url) = (link.peer.forge_threads(), link.project.url(request.listing.number));
    let comments = own.of(&link.workspace, &url)?;
    let everywhere = own.everywhere(&url)?;
    let seen = HashSet::<_>::from_iter(everywhere.iter().flat_map(Comment::notes).map(|it| &it.id));
    let held =
        comments.iter().flat_map(|comment| comment.notes().map(move |note| (&*note.id, comment)));
    let (holders, mut new) = (HashMap::<_, _>::from_iter(held), 0);
    for thread in threads {
        let mut holder =
            thread.notes.iter().find_map(|note| holders.get(&*note.id)).map(|it| it.id);
        if holder.is_none() && thread.is_resolved {
            continue;
        }
        for note in thread.notes.iter().filter(|note| !note.text.trim().is_empty()) {
            match (holders.get(&*note.id), holder) {
                (Some(comment), _) => {
                    holder = Some(comment.id);
                    bring_edit(link, request, thread, comment, note)?;
                    continue;
                }
                (None, Some(id)) => own.bring(id, published(link, note, note.text.clone()))?,
                (None, None) => {
                    holder = Some(
                        own.add(&link.workspace, &url, new_thread(link, request, thread, note))?.id,
                    )
                }
            }
            new += usize::from(!seen.contains(&note.id));
        }
    }
    // One that was deleted on the forge is dealt with too.
    let states =
        threads.iter().flat_map(|it| it.notes.iter().map(|note| (&*note.id, it.is_resolved)));
    let states = HashMap::<_, _>::from_iter(states);
    for comment in own.of(&link.workspace, &url)? {
        let is_resolved =
            comment.notes().find_map(|note| states.get(&*note.id).copied()).unwrap_or(true);
        if comment.thread.as_ref().is_some_and(|thread| thread.is_resolved != is_resolved) {
            own.set_resolved(comment.id, is_resolved)?;
        }
    }
    Ok(new)
}

fn published(link: &Link, note: &Note, body: String) -> Published {
    let author = if note.author == link.user { Author::Developer } else { Author::Colleague };
    Published { note: ForgeNote { id: note.id.clone(), name: note.author.clone() }, author, body }
}

/// Takes over a colleague's note, if they have rewritten it since it came.
fn bring_edit(
    link: &Link,
    request: &Request,
    thread: &Thread,
    comment: &Comment,
    note: &Note,
) -> Result<()> {
    let own = link.peer.forge_threads();
    let reply =
        comment.replies.iter().find(|it| it.note.as_ref().is_some_and(|it| it.id == note.id));
    let is_same = match (reply, suggestion(link, thread, note)) {
        (Some(reply), _) => reply.body == note.text,
        (None, Some((lines, new, rest))) if comment.kind != CommentKind::Comment => {
            rest == comment.body
                && new == comment.replacement.as_deref().unwrap_or_default()
                && comment.quote().is_some_and(|it| it.split('\n').count() == lines.count())
        }
        (None, _) => comment.kind == CommentKind::Comment && comment.body == note.text,
    };
    match reply {
        _ if is_same || note.author == link.user => Ok(()),
        Some(_) => own.bring(comment.id, published(link, note, note.text.clone())),
        None => own.rewrite(comment.id, new_thread(link, request, thread, note)),
    }
}

fn suggestion(
    link: &Link,
    thread: &Thread,
    note: &Note,
) -> Option<(RangeInclusive<usize>, String, String)> {
    let place = thread.place.as_ref().filter(|place| place.side == Side::New)?;
    wording::read_suggestion(link.project.kind, place.lines.clone()?, &note.text)
}

fn new_thread(link: &Link, request: &Request, thread: &Thread, first: &Note) -> NewThread {
    let plain = |target, is_on_old_side, body| NewThread {
        first: published(link, first, body),
        target,
        is_on_old_side,
        replacement: None,
    };
    let Some(place) = &thread.place else { return plain(None, false, first.text.clone()) };
    let commit = Some(&*place.head)
        .filter(|head| link.fetch(request.listing.number, &[(head, head)]).is_ok());
    let path = commit.map_or(place.path.clone(), |then| {
        link.commits.path_in([then, &request.head], &place.path)
    });
    let Some(path) = link.local_path(&path) else {
        return plain(None, false, format!("On {}: {}", wording::code(&place.path), first.text));
    };
    let (text, skipped) = text_of(link, request, place, commit);
    let on = |lines: &RangeInclusive<usize>| {
        let (all, start, end) = (
            Lines::new(&text),
            lines.start().checked_sub(skipped + 1)?,
            lines.end().checked_sub(skipped + 1)?,
        );
        let span = all.span(start..start).start..all.span(end..end).start + all.content(end).len();
        (start <= end && end < all.count()).then(|| Target {
            path: path.clone(),
            text: text.clone(),
            span: Some(span),
        })
    };
    if let Some((lines, new, rest)) = suggestion(link, thread, first)
        && let Some(target) = on(&lines)
    {
        return NewThread { replacement: Some(new), ..plain(Some(target), false, rest) };
    }
    // A hunk may hold only the end of a range.
    match place
        .lines
        .as_ref()
        .and_then(|lines| on(lines).or_else(|| on(&(*lines.end()..=*lines.end()))))
    {
        Some(target) => plain(Some(target), place.side == Side::Old, first.text.clone()),
        None => plain(Some(Target { path, text, span: None }), false, first.text.clone()),
    }
}

/// The text that a thread was made on, and how many of the file's first lines it lacks. That is
/// the file in its `commit` or, if the forge no longer has that one, the lines that it shows.
fn text_of(
    link: &Link,
    request: &Request,
    place: &Place,
    commit: Option<&str>,
) -> (Vec<u8>, usize) {
    let Place { path, side, hunk, .. } = place;
    let read = |head: &str| match side {
        Side::New => link.commits.text(head, path),
        Side::Old => {
            let base = link.commits.merge_base(&request.base, head).ok()?;
            link.commits.text(&base, &link.commits.path_in([head, &base], path))
        }
    };
    let line = place.lines.as_ref().map_or(0, |lines| *lines.end());
    let shown = patch::line_text(hunk, *side, line);
    let agrees = |text: &Vec<u8>| {
        let line =
            String::from_utf8_lossy(Lines::new(text).content(line.saturating_sub(1))).into_owned();
        shown.is_none_or(|shown| shown.trim_start_matches('\u{feff}').trim() == line.trim())
    };
    // A forge can name the commit at which a review was ended for a comment that is older, and can
    // cut a hunk from today's head for a comment on an older commit. Only then is the hunk wrong.
    let is_sound = |text: &Vec<u8>| {
        agrees(text)
            || (place.head != request.head && read(&request.head).is_some_and(|it| agrees(&it)))
    };
    if let Some(text) = commit.and_then(read).filter(is_sound) {
        return (text, 0);
    }
    let mut rows = patch::hunks(hunk).pop().unwrap_or_default();
    rows.retain(|row| row.number(*side).is_some());
    let first = rows.first().and_then(|row| row.number(*side)).unwrap_or(1);
    (
        rows.iter().flat_map(|row| [row.text, "\n"]).collect::<String>().into_bytes(),
        first.saturating_sub(1),
    )
}
