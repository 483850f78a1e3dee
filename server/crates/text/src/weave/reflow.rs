//! Finds lines again after a formatter has wrapped or joined them, or changed their punctuation.

use super::matching::Matching;
use crate::Span;
use crate::hunk::{Hunk, is_substantial};

/// A formatter adds and drops these, as it does white space.
const PUNCTUATION: &[u8] = b",;'\"(){}\\";
/// How many lines of the later text are tried for each lost line.
const MOST_TRIES: usize = 200;

/// The runs of lines that `matching` has not found and that say the same in both texts, in order.
pub fn reflowed(matching: &Matching, earlier: &[&[u8]], later: &[&[u8]]) -> Vec<Hunk> {
    let (mut found, mut old) = (Vec::<Hunk>::new(), 0);
    while old < earlier.len() {
        let lost = old..(old..earlier.len())
            .find(|at| matching.of(*at).is_some())
            .unwrap_or(earlier.len());
        old = lost.end + 1;
        if lost.is_empty() {
            continue;
        }
        let Span { start, end } = matching.between(lost.clone());
        let start = start.max(found.last().map_or(0, |last| last.new.end));
        let free = start..(start..end).find(|at| matching.is_taken(*at)).unwrap_or(end.max(start));
        let same = same_runs(&earlier[lost.clone()], &later[free.clone()]);
        found.extend(same.into_iter().map(|Hunk { old, new }| Hunk {
            old: lost.start + old.start..lost.start + old.end,
            new: free.start + new.start..free.start + new.end,
        }));
    }
    found
}

fn same_runs(old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    let [old_words, new_words] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().map(|line| words(line))));
    let (mut runs, mut done) = (Vec::new(), [0, 0]);
    for from in (0..old.len()).filter(|at| is_substantial(old[*at])) {
        let run = |to: usize| {
            let lengths = same_words([&old_words[from..], &new_words[to..]])?;
            let [old_length, new_length] = closed([&old[from..], &new[to..]], lengths);
            Some(Hunk { old: from..from + old_length, new: to..to + new_length })
        };
        let tries = (done[1]..new.len()).take(if from < done[0] { 0 } else { MOST_TRIES });
        if let Some(run) = tries.filter(|to| !new_words[*to].is_empty()).find_map(run) {
            done = [run.old.end, run.new.end];
            runs.push(run);
        }
    }
    runs
}

/// The fewest lines from the start of each side that hold the same words.
fn same_words(sides: [&[Vec<u8>]; 2]) -> Option<[usize; 2]> {
    let (mut counts, mut rest) = ([1, 1], [&sides[0][0][..], &sides[1][0][..]]);
    loop {
        let short = usize::from(rest[1].len() < rest[0].len());
        rest[1 - short] = rest[1 - short].strip_prefix(rest[short])?;
        if rest[1 - short].is_empty() {
            return Some(counts);
        }
        rest[short] = sides[short].get(counts[short])?;
        counts[short] += 1;
    }
}

/// Adds to either side the lines that close a bracket which the other side has closed already.
fn closed(sides: [&[&[u8]]; 2], mut counts: [usize; 2]) -> [usize; 2] {
    let depth = |lines: &[&[u8]]| {
        let count = |set: &[u8]| lines.concat().iter().filter(|it| set.contains(it)).count();
        count(b"({") as isize - count(b")}") as isize
    };
    loop {
        let depths = [0, 1].map(|side| depth(&sides[side][..counts[side]]));
        let open = usize::from(depths[1] > depths[0]);
        let closes = |line: &&&[u8]| words(line).is_empty() && depth(&[line]) < 0;
        if depths[0] == depths[1] || sides[open].get(counts[open]).filter(closes).is_none() {
            return counts;
        }
        counts[open] += 1;
    }
}

fn words(line: &[u8]) -> Vec<u8> {
    let counts = |byte: &u8| !byte.is_ascii_whitespace() && !PUNCTUATION.contains(byte);
    line.iter().copied().filter(counts).collect()
}
