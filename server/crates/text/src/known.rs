//! Works out the text that a reader knows: the old side of a diff, with the changes that they have
//! read. What is left to read is the difference from that to the new side.

use crate::Span;
use crate::hunk::{self, Hunk};
use crate::lines::Lines;
use crate::merge::merge;

/// `known` with the changes from `before` to `after`, which were read in this same diff. One that
/// the new side no longer has is taken too, so that its going is shown. One in doubt is left out.
pub fn with_read(known: Vec<u8>, [before, after]: [&[u8]; 2]) -> Vec<u8> {
    merge(before, after, &known).unwrap_or_else(|_| each_hunk(known, [before, after], |_| true))
}

/// `known` with those changes, read in some other diff, that leave less of `new` to read.
pub fn with_read_elsewhere(known: Vec<u8>, [before, after]: [&[u8]; 2], new: &[u8]) -> Vec<u8> {
    if known == new || (known == before && after == new) {
        return new.to_vec();
    }
    let mut least = lines_left(&known, new);
    each_hunk(known, [before, after], |merged| {
        let now = lines_left(merged, new);
        let is_less = now < least;
        least = least.min(now);
        is_less
    })
}

/// `known` without the old lines that `was_removed` and with the new lines that `was_added` says
/// were read. The first is given a line's text, and the new lines that stand in its place.
pub fn with_read_lines(
    known: &[u8],
    new: &[u8],
    mut was_removed: impl FnMut(&[u8], &Span) -> bool,
    was_added: impl Fn(usize) -> bool,
) -> Vec<u8> {
    let (old_lines, new_lines) = (Lines::new(known), Lines::new(new));
    let (mut parts, mut done) = (Vec::new(), 0);
    for Hunk { old, new } in changes(known, new) {
        parts.push(old_lines.slice(done..old.start));
        done = old.end;
        parts.extend(
            old.map(|at| old_lines.slice(at..at + 1)).filter(|line| !was_removed(line, &new)),
        );
        parts.extend(new.filter(|at| was_added(*at)).map(|at| new_lines.slice(at..at + 1)));
    }
    parts.push(old_lines.slice(done..old_lines.count()));
    let mut text = Vec::new();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        // A line that was the last may lack its end.
        text.extend(text.last().is_some_and(|last| *last != b'\n').then_some(b'\n'));
        text.extend_from_slice(part);
    }
    text
}

/// What is left to read.
pub fn changes(known: &[u8], new: &[u8]) -> Vec<Hunk> {
    hunk::changes(known, new, |line| line)
}

/// How many lines are left to read.
pub fn lines_left(known: &[u8], new: &[u8]) -> usize {
    changes(known, new).iter().map(|change| change.old.len() + change.new.len()).sum()
}

fn each_hunk(
    mut known: Vec<u8>,
    [before, after]: [&[u8]; 2],
    mut takes: impl FnMut(&[u8]) -> bool,
) -> Vec<u8> {
    for one in hunk::hunks(before, after) {
        let merged = merge(before, &hunk::apply(before, after, [one]), &known);
        known = merged.ok().filter(|merged| takes(merged)).unwrap_or(known);
    }
    known
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(words: &str) -> Vec<u8> {
        words.split(' ').flat_map(|word| format!("{word}\n").into_bytes()).collect()
    }

    #[test]
    fn what_was_read_follows_the_old_side_and_a_conflict_is_unread_again() {
        let read = [&lines("a b c d e f")[..], &lines("a B c d E f")];
        assert_eq!(with_read(lines("top a b c d e f"), read), lines("top a B c d E f"));
        assert_eq!(with_read(lines("a theirs c d e f"), read), lines("a theirs c d E f"));
    }

    #[test]
    fn what_was_read_elsewhere_counts_only_where_this_diff_has_it() {
        let read = [&lines("a b c d e f")[..], &lines("a B c d E f")];
        let known = |new| with_read_elsewhere(lines("a b c d e f"), read, &lines(new));
        assert_eq!(known("a B c d e f new"), lines("a B c d e f"));
        assert_eq!(known("a b c d e f B"), lines("a b c d e f"));
    }
}
