//! Cuts a change into parts that can be rewritten one at a time: when the developer rewrites a line
//! that replaced another, the replaced line is no longer theirs to read.

use crate::hunk::Hunk;

/// Past this many pairs of lines, a change of unequal sides stays whole.
const MOST_PAIRS: usize = 10_000;

pub fn parts(change: Hunk, old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    let pair = |old: usize, new: usize| Hunk { old: old..old + 1, new: new..new + 1 };
    let (mut parts, mut rest) = (Vec::new(), change.clone());
    for at in change.old.clone().filter(|_| change.old.len() * change.new.len() <= MOST_PAIRS) {
        if let Some(like) = rest.new.clone().find(|other| is_alike(old[at], new[*other])) {
            parts.extend([
                Hunk { old: rest.old.start..at, new: rest.new.start..like },
                pair(at, like),
            ]);
            (rest.old.start, rest.new.start) = (at + 1, like + 1);
        }
    }
    parts.push(rest);
    let line_by_line = |part: Hunk| match part.old.len() == part.new.len() {
        true => part.old.zip(part.new).map(|(old, new)| pair(old, new)).collect(),
        false => vec![part],
    };
    let parts = if change.old.len() == change.new.len() { vec![change] } else { parts };
    parts.into_iter().flat_map(line_by_line).collect()
}

/// Whether two lines share at least half of the longer one, at their starts and ends.
fn is_alike(a: &[u8], b: &[u8]) -> bool {
    let (a, b) = (a.trim_ascii(), b.trim_ascii());
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let tail =
        a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    head + tail > 1 && 2 * (head + tail) >= a.len().max(b.len())
}
