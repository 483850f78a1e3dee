//! Finds lines again after a formatter has wrapped or joined them, or changed their punctuation.

use super::matching::{Matching, squeezed};
use crate::hunk::{Hunk, is_substantial};

/// A formatter adds and drops these, as it does white space.
const PUNCTUATION: &[u8] = b",;'\"(){}\\";
/// So many lines are tried for a lost line, and so many make a run at most.
const MOST_LINES: usize = 200;

struct Line<'a> {
    text: &'a [u8],
    /// Its text without white space and punctuation.
    words: Vec<u8>,
    /// How many more brackets it opens than it closes.
    opens: isize,
}

/// The runs of lines that say the same in both texts and are laid out differently, in order. None
/// are looked for unless a line is lost near one of the `changes` that made the earlier text.
pub fn reflowed(
    matching: &Matching,
    changes: &[Hunk],
    earlier: &[&[u8]],
    later: &[&[u8]],
) -> Vec<Hunk> {
    let near = |Hunk { old, new }: &Hunk| {
        new.start.saturating_sub(old.len() + 1)..earlier.len().min(new.end + old.len() + 1)
    };
    if changes.iter().flat_map(near).all(|at| matching.of(at).is_some()) {
        return Vec::new();
    }
    let [old, new] = [earlier, later].map(|text| Vec::from_iter(text.iter().map(|it| line(it))));
    let (mut runs, mut done) = (Vec::<Hunk>::new(), [0, 0]);
    for from in (0..old.len()).filter(|at| !old[*at].words.is_empty()) {
        if from < done[0] {
            continue;
        }
        // A short line may have been matched with a piece of another, unless its neighbour agrees.
        let matched = matching.of(from);
        let sure =
            matched.filter(|to| from + 1 < old.len() && matching.of(from + 1) == Some(to + 1));
        let is_free = |to: &usize| !matching.is_taken(*to) || !is_substantial(new[*to].text);
        let next = (done[1]..new.len()).filter(|to| !new[*to].words.is_empty()).take_while(is_free);
        let next = next.take(if is_substantial(old[from].text) { MOST_LINES } else { 1 });
        let found = sure.into_iter().chain(next).chain(matched).find_map(|to| {
            let [old_length, new_length] = run([&old[from..], &new[to..]])?;
            Some(Hunk { old: from..from + old_length, new: to..to + new_length })
        });
        let Some(found) = found else { continue };
        done = [found.old.end, found.new.end];
        let is_in_order = runs.last().is_none_or(|last| last.new.end <= found.new.start);
        if is_in_order && !is_same(&old[found.old.clone()], &new[found.new.clone()]) {
            runs.push(found);
        }
    }
    runs
}

/// The fewest lines from the start of each side that hold the same words and, if that can be had,
/// leave as many brackets open.
fn run(sides: [&[Line]; 2]) -> Option<[usize; 2]> {
    let mut all = std::iter::successors(same_words(sides, [0, 0]), |at| same_words(sides, *at));
    let first = all.next()?;
    let longer = all.take_while(|counts| counts[0] <= MOST_LINES);
    [first].into_iter().chain(longer).find_map(|counts| closed(sides, counts)).or(Some(first))
}

/// The next counts of lines after these at which both sides have said the same.
fn same_words(sides: [&[Line]; 2], mut counts: [usize; 2]) -> Option<[usize; 2]> {
    let mut rest: [&[u8]; 2] = [b"", b""];
    loop {
        for side in 0..2 {
            while rest[side].is_empty() {
                rest[side] = &sides[side].get(counts[side])?.words;
                counts[side] += 1;
            }
        }
        let shared = rest[0].len().min(rest[1].len());
        (rest[0][..shared] == rest[1][..shared]).then_some(())?;
        rest = rest.map(|words| &words[shared..]);
        if rest.iter().all(|words| words.is_empty()) {
            return Some(counts);
        }
    }
}

/// Adds those of the following lines of mere punctuation in which the sides differ, or else as few
/// of them as leave the same number of brackets open.
fn closed(sides: [&[Line]; 2], counts: [usize; 2]) -> Option<[usize; 2]> {
    let is_mark = |line: &&Line| line.words.is_empty() && !line.text.trim_ascii().is_empty();
    let most =
        [0, 1].map(|at| counts[at] + sides[at][counts[at]..].iter().take_while(is_mark).count());
    let mut differing = most;
    while (0..2).all(|at| differing[at] > counts[at])
        && squeezed(sides[0][differing[0] - 1].text) == squeezed(sides[1][differing[1] - 1].text)
    {
        differing = differing.map(|count| count - 1);
    }
    let in_old = (counts[0]..=most[0]).map(|old| [old, counts[1]]);
    let in_new = (counts[1]..=most[1]).map(|new| [counts[0], new]);
    let open =
        |at: usize, count: usize| sides[at][..count].iter().map(|it| it.opens).sum::<isize>();
    [differing].into_iter().chain(in_old).chain(in_new).find(|it| open(0, it[0]) == open(1, it[1]))
}

fn is_same(old: &[Line], new: &[Line]) -> bool {
    old.iter().map(|it| squeezed(it.text)).eq(new.iter().map(|it| squeezed(it.text)))
}

fn line(text: &[u8]) -> Line<'_> {
    let count = |set: &[u8]| text.iter().filter(|byte| set.contains(byte)).count() as isize;
    let is_word = |byte: &u8| !byte.is_ascii_whitespace() && !PUNCTUATION.contains(byte);
    let words = text.iter().copied().filter(is_word).collect();
    Line { text, words, opens: count(b"({") - count(b")}") }
}
