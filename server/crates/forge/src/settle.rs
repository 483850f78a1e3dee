//! Finds out what has become of an attempt to post, by reading the forge. Only what is found there
//! stops being a draft, so nothing is lost and nothing is posted twice.

use std::time::Duration;

use countersign_review::comments::ForgeNote;
use countersign_workspace::Result;

use crate::forge::{Request, Side, Thread};
use crate::link::Link;
use crate::record::{Expected, Opened};

/// How long after a call the forge is watched for its notes, in milliseconds.
const PATIENCE: u64 = 10_000;

/// Settles the record's attempt, if it has one, and gives the request's threads. What the forge
/// neither answered for nor shows stays in the attempt, since it may still appear at any time.
pub fn settle(link: &Link, request: &Request, opened: &mut Opened) -> Result<Vec<Thread>> {
    loop {
        let now = link.peer.home.now();
        let threads = account_for(link, request, opened)?;
        let Some(attempt) = &mut opened.attempt else { return Ok(threads) };
        if attempt.time.abs_diff(now) <= PATIENCE {
            std::thread::sleep(Duration::from_secs(1));
            continue;
        }
        for expected in attempt.expected.extract_if(.., |it| it.is_accepted) {
            opened.dropped.extend(expected.parts.iter().map(|(id, _)| id));
            opened.abandoned.push(expected.text);
        }
        opened.attempt.take_if(|it| it.expected.is_empty());
        link.peer.table().put(opened)?;
        return Ok(threads);
    }
}

/// Marks as posted what has appeared by now, and gives the request's threads.
pub fn account_for(link: &Link, request: &Request, opened: &mut Opened) -> Result<Vec<Thread>> {
    let threads = link.forge.threads(request)?;
    let Some(mut attempt) = opened.attempt.clone() else { return Ok(threads) };
    let (peer, url) = (link.peer, link.project.url(request.listing.number));
    let notes =
        threads.iter().flat_map(|thread| thread.notes.iter().map(move |note| (thread, note)));
    let mut new = Vec::from_iter(
        notes.filter(|(_, it)| it.author == link.user && !attempt.known.contains(&it.id)),
    );
    let mut settled = opened.clone();
    peer.atomically(|| {
        // A push can move a note from its spot, so the second round goes by the text alone.
        for by_spot in [true, false] {
            for expected in std::mem::take(&mut attempt.expected) {
                let Expected { text, spot, parts, summary, .. } = &expected;
                let found = new.iter().position(|(thread, note)| {
                    is_same_text(&note.text, text)
                        && match spot {
                            None => thread.place.is_none(),
                            Some(spot) => !by_spot || is_at(thread, spot),
                        }
                });
                let Some((_, note)) = found.map(|at| new.remove(at)) else {
                    attempt.expected.push(expected);
                    continue;
                };
                attempt.known.push(note.id.clone());
                let note = ForgeNote { id: note.id.clone(), name: note.author.clone() };
                for (id, texts) in parts {
                    peer.forge_threads().mark_posted(*id, &link.workspace, &url, texts, &note)?;
                }
                settled.summary = summary.clone().or(settled.summary.take());
            }
        }
        settled.attempt = (!attempt.expected.is_empty()).then_some(attempt);
        peer.table().put(&settled)
    })?;
    *opened = settled;
    Ok(threads)
}

/// The [`Expected::spot`] of a comment that ends on this line.
pub fn spot(path: &str, side: Side, line: usize) -> String {
    format!("{side:?} {line} {path}")
}

fn is_at(thread: &Thread, wanted: &str) -> bool {
    let line = thread
        .place
        .as_ref()
        .and_then(|it| Some(spot(&it.path, it.side, *it.lines.as_ref()?.end())));
    [line.as_deref(), thread.reply_to.as_deref()].contains(&Some(wanted))
}

/// Forges trim texts, and change their line ends.
pub fn is_same_text(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}
