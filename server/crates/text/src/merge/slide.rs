//! Lines that were added or removed beside equal ones fit in several places. Finds the natural one.

use super::layout::{Depth, Layout, closes, is_blank};
use crate::hunk::Hunk;
use crate::lines::Lines;

/// How many lines a change can slide.
const REACH: usize = 100;

/// Moves each change to where it joins its neighbour, or else cuts the fewest blocks. Each comes
/// with its leeway: how many lines further up it would fit just as well.
pub fn settled(changes: Vec<Hunk>, old: &Lines, new: &Lines) -> Vec<(Hunk, usize)> {
    let mut settled: Vec<(Hunk, usize)> = Vec::new();
    let mut changes = changes.into_iter().peekable();
    // How much further down the last change could have gone.
    let mut slack = 0;
    while let Some(change) = changes.next() {
        let reach_of_last = std::mem::take(&mut slack);
        let (text, lines) = match (change.old.is_empty(), change.new.is_empty()) {
            (true, _) => (new, change.new.clone()),
            (_, true) => (old, change.old.clone()),
            _ => {
                settled.push((change, 0));
                continue;
            }
        };
        let above = change.old.start - settled.last().map_or(0, |(last, _)| last.old.end);
        let below = changes.peek().map_or(old.count(), |next| next.old.start) - change.old.end;
        let line = |at: usize| text.slice(at..at + 1);
        let repeats = |at: usize| line(at) == line(at + lines.len());
        let up = (1..=REACH.min(above)).take_while(|by| repeats(lines.start - by)).count();
        let down = (0..REACH.min(below)).take_while(|by| repeats(lines.start + by)).count();
        let cost = |step: &usize| {
            let [start, end] = [lines.start, lines.end].map(|at| cut(text, at - up + step));
            (start.max(end), start.min(end))
        };
        let first = (0..=up + down).min_by_key(cost).unwrap_or(up);
        let last = (first..=up + down).rev().min_by_key(cost).unwrap_or(up);
        // A join must not cut deeper into a block than the best place does.
        let can_join = |step: usize| cost(&step).0.0 == cost(&last).0.0;
        if let Some((before, leeway)) =
            settled.last_mut().filter(|_| up + reach_of_last >= above && can_join(0))
        {
            (before.old.end, before.new.end) = (change.old.end - up, change.new.end - up);
            *leeway = 0;
        } else if let Some(next) =
            changes.peek_mut().filter(|_| down == below && can_join(up + down))
        {
            (next.old.start, next.new.start) = (change.old.start + down, change.new.start + down);
        } else {
            let [old, new] =
                [change.old, change.new].map(|it| it.start - up + last..it.end - up + last);
            settled.push((Hunk { old, new }, last - first));
            slack = if can_join(up + down) { up + down - last } else { 0 };
        }
    }
    settled
}

/// How badly a cut before this line parts what belongs together.
fn cut(text: &Lines, at: usize) -> (Option<Depth>, bool, bool) {
    let next = (at..text.count().min(at + REACH)).find(|&line| !is_blank(text, line));
    let Some(next) = next.filter(|_| at > 0) else { return (None, false, false) };
    let follows_blank = next == at && is_blank(text, at - 1);
    (Layout::default().depth(text, next), closes(text.content(next).trim_ascii()), !follows_blank)
}
