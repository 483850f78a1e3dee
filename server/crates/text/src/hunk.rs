//! The difference between two texts, as hunks of whole lines.

use std::collections::HashMap;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::Span;
use crate::lines::{Lines, without_bom, without_line_end};
use crate::visible::visible;

/// How many unchanged lines are shown on each side of a change.
pub const CONTEXT: usize = 3;

/// The 0-based lines `old` of one text give way to the lines `new` of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub old: Span,
    pub new: Span,
}

/// The hunks that a person decides on. Changes with only a blank line or a brace between them
/// are one thought, so they are one hunk.
pub fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let lines = Lines::new(old);
    let mut hunks: Vec<Hunk> = Vec::new();
    for hunk in changes(old, new, |line| line) {
        let trivial = |gap: Span| gap.len() <= 2 && !is_substantial(lines.slice(gap));
        match hunks.last_mut() {
            Some(last) if trivial(last.old.end..hunk.old.start) => {
                (last.old.end, last.new.end) = (hunk.old.end, hunk.new.end);
            }
            _ => hunks.push(hunk),
        }
    }
    hunks
}

/// Each run of lines that differ, compared by `key`.
pub fn changes(old: &[u8], new: &[u8], key: fn(&[u8]) -> &[u8]) -> Vec<Hunk> {
    let (skipped, middles) = without_common_ends(old, new);
    let [old, new] = numbered(middles, key);
    between(equal_runs(&old, &new).chain([(old.len(), new.len(), 0)]), skipped)
}

/// Like [`changes`], but a brace or a blank line is never kept at the cost of a line with words.
/// So a line that stayed is not said to be removed and added again.
pub fn changes_by_words(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let (skipped, middles) = without_common_ends(old, new);
    let [old, new] = numbered(middles, |line| line);
    let [old_words, new_words] = middles.map(|text| {
        let lines = text.lines_with_terminator().enumerate();
        Vec::from_iter(lines.filter(|(_, line)| is_substantial(line)).map(|(at, _)| at))
    });
    let [old_kept, new_kept] = [(&old_words, &old), (&new_words, &new)]
        .map(|(places, numbers)| Vec::from_iter(places.iter().map(|at| numbers[*at])));
    let anchors =
        equal_runs(&old_kept, &new_kept).flat_map(|(old, new, len)| (old..old + len).zip(new..));
    let anchors = anchors.map(|(old, new)| (old_words[old], new_words[new], 1));
    let (mut same, mut from) = (Vec::new(), (0, 0));
    for (old_at, new_at, len) in anchors.chain([(old.len(), new.len(), 0)]) {
        let (old, new) = (&old[from.0..old_at], &new[from.1..new_at]);
        match old == new {
            true => same.push((from.0, from.1, old.len())),
            false => {
                same.extend(equal_runs(old, new).map(|it| (from.0 + it.0, from.1 + it.1, it.2)))
            }
        }
        same.push((old_at, new_at, len));
        from = (old_at + len, new_at + len);
    }
    between(same.into_iter(), skipped)
}

/// Whether a line is more than punctuation and white space.
pub(crate) fn is_substantial(line: &[u8]) -> bool {
    line.chars().any(char::is_alphanumeric)
}

/// Each run of lines that two texts share: its start in each, and its length.
fn equal_runs(old: &[usize], new: &[usize]) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
    capture_diff_slices(Algorithm::Patience, old, new).into_iter().filter_map(|op| {
        let DiffOp::Equal { old_index, new_index, len } = op else { return None };
        Some((old_index, new_index, len))
    })
}

/// The changes between runs of equal lines, in texts whose first `skipped` lines were left out.
fn between(same: impl Iterator<Item = (usize, usize, usize)>, skipped: usize) -> Vec<Hunk> {
    let (mut changes, mut from) = (Vec::new(), (0, 0));
    for (old, new, len) in same {
        if (old, new) != from {
            changes.push(Hunk {
                old: skipped + from.0..skipped + old,
                new: skipped + from.1..skipped + new,
            });
        }
        from = (old + len, new + len);
    }
    changes
}

/// The texts without the first and last lines that they share, and how many first ones that is.
/// Some of the last ones stay, so that the diff can still slide a change down over them.
fn without_common_ends<'a>(old: &'a [u8], new: &'a [u8]) -> (usize, [&'a [u8]; 2]) {
    const KEPT: usize = 32;
    let [old_lines, new_lines] = [old, new].map(<[u8]>::lines_with_terminator);
    let first = old_lines.zip(new_lines).take_while(|(old, new)| old == new);
    let (count, start) = first.fold((0, 0), |sum, (line, _)| (sum.0 + 1, sum.1 + line.len()));
    let [old_lines, new_lines] = [old, new].map(|text| text[start..].lines_with_terminator().rev());
    let last = old_lines.zip(new_lines).take_while(|(old, new)| old == new);
    let lengths: Vec<_> = last.map(|(line, _)| line.len()).collect();
    let end: usize = lengths.iter().rev().skip(KEPT).sum();
    (count, [old, new].map(|text| &text[start..text.len() - end]))
}

/// Each line as a number, counted from 0, that it shares with the lines of the same `key`.
pub(crate) fn numbered(texts: [&[u8]; 2], key: fn(&[u8]) -> &[u8]) -> [Vec<usize>; 2] {
    let mut numbers = HashMap::new();
    texts.map(|text| {
        let number = |line| {
            let next = numbers.len();
            *numbers.entry(key(line)).or_insert(next)
        };
        text.lines_with_terminator().map(number).collect()
    })
}

/// `old` with only the `chosen` hunks applied. They are in order.
pub fn apply(old: &[u8], new: &[u8], chosen: impl IntoIterator<Item = Hunk>) -> Vec<u8> {
    let (old, new) = (Lines::new(old), Lines::new(new));
    let (mut out, mut done) = (Vec::new(), 0);
    for hunk in chosen {
        out.extend_from_slice(old.slice(done..hunk.old.start));
        out.extend_from_slice(new.slice(hunk.new));
        done = hunk.old.end;
    }
    out.extend_from_slice(old.slice(done..old.count()));
    out
}

/// The share of two texts' bytes that stand on lines which both have, from 0 to 1.
pub fn likeness(a: &[u8], b: &[u8]) -> f64 {
    let mut unmatched: HashMap<&[u8], usize> = HashMap::new();
    let (mut shared, mut all) = (0, 0);
    for line in a.lines().map(<[u8]>::trim_ascii) {
        *unmatched.entry(line).or_default() += 1;
        all += line.len();
    }
    for line in b.lines().map(<[u8]>::trim_ascii) {
        all += line.len();
        if let Some(count @ 1..) = unmatched.get_mut(line) {
            *count -= 1;
            shared += 2 * line.len();
        }
    }
    shared as f64 / all.max(1) as f64
}

impl Hunk {
    /// The hunk in unified form, for people to read: nothing in it is hidden or acts. Its context
    /// stays inside the old lines `room`, so that it shows no line that a neighbour changes.
    /// `changes` are those that it is made of.
    pub fn unified(&self, old: &Lines, new: &Lines, changes: &[Self], room: Span) -> String {
        let before = self.old.start.saturating_sub(CONTEXT).max(room.start)..self.old.start;
        let after = self.old.end..(self.old.end + CONTEXT).min(room.end);
        let range = |lines: &Span| {
            let count = before.len() + lines.len() + after.len();
            format!("{},{count}", lines.start - before.len() + usize::from(count > 0))
        };
        let mut out = format!("@@ -{} +{} @@\n", range(&self.old), range(&self.new));
        let crlf = |text: &Lines, lines: &Span| text.slice(lines.clone()).contains_str("\r\n");
        let ends_differ = crlf(old, &self.old) != crlf(new, &self.new)
            && !(self.old.is_empty() || self.new.is_empty());
        let (mut parts, mut done) = (Vec::new(), before.start);
        for Self { old: removed, new: added } in changes.iter().cloned() {
            parts.push((' ', old, done..removed.start));
            done = removed.end;
            parts.extend([('-', old, removed), ('+', new, added)]);
        }
        for (sign, text, lines) in parts.into_iter().chain([(' ', old, done..after.end)]) {
            for line in text.slice(lines).lines_with_terminator() {
                out.push(sign);
                out.push_str(&visible(&without_bom(without_line_end(line)).to_str_lossy()));
                out.push_str(match line {
                    [.., b'\r', b'\n'] if ends_differ => "␍\n",
                    [.., b'\n'] => "\n",
                    _ => "\n\\ No newline at end of file\n",
                });
            }
        }
        out
    }
}

/// Each of `hunks` in unified form.
pub fn unified(old: &[u8], new: &[u8], hunks: &[Hunk]) -> Vec<String> {
    let (old, new) = (Lines::new(old), Lines::new(new));
    let room = |at: usize| {
        let start = at.checked_sub(1).map_or(0, |before| hunks[before].old.end);
        start..hunks.get(at + 1).map_or(old.count(), |next| next.old.start)
    };
    let unified = |(at, hunk): (usize, &Hunk)| {
        let placed = |Hunk { old, new }: Hunk| Hunk {
            old: hunk.old.start + old.start..hunk.old.start + old.end,
            new: hunk.new.start + new.start..hunk.new.start + new.end,
        };
        let changes = changes_by_words(old.slice(hunk.old.clone()), new.slice(hunk.new.clone()));
        hunk.unified(&old, &new, &Vec::from_iter(changes.into_iter().map(placed)), room(at))
    };
    hunks.iter().enumerate().map(unified).collect()
}

/// Changes in the hunks that git makes of them: two are in one if their contexts meet.
pub fn grouped(changes: &[Hunk]) -> impl Iterator<Item = (Hunk, &[Hunk])> {
    changes.chunk_by(|a, b| b.old.start <= a.old.end + 2 * CONTEXT).map(|own| {
        let (first, last) = (&own[0], &own[own.len() - 1]);
        (Hunk { old: first.old.start..last.old.end, new: first.new.start..last.new.end }, own)
    })
}

/// The whole difference in unified form.
pub fn diff(old: &[u8], new: &[u8]) -> String {
    unified(old, new, &hunks(old, new)).concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn all_hunks_give_the_new_text(old in "[ab}\r\n]{0,40}", new in "[ab}\r\n]{0,40}") {
            let (old, new) = (old.as_bytes(), new.as_bytes());
            prop_assert_eq!(apply(old, new, hunks(old, new)), new);
        }
    }

    #[test]
    fn a_brace_joins_changes_and_code_parts_them() {
        assert_eq!(hunks(b"a\n}\nb\n", b"A\n}\nB\n").len(), 1);
        assert_eq!(hunks(b"a\nx\nb\n", b"A\nx\nB\n").len(), 2);
    }

    #[test]
    fn a_line_that_stays_inside_a_hunk_is_context() {
        assert_eq!(diff(b"a\n}\nb\n", b"A\n}\nB\n"), "@@ -1,3 +1,3 @@\n-a\n+A\n }\n-b\n+B\n");
    }

    #[test]
    fn shared_first_and_last_lines_keep_their_numbers() {
        let text = |middle: &str| format!("{0}{middle}{0}", "x\n".repeat(100));
        let found = changes(text("a\n").as_bytes(), text("b\nc\n").as_bytes(), |line| line);
        assert_eq!(found, [Hunk { old: 100..101, new: 100..102 }]);
    }

    #[test]
    fn a_change_of_line_ends_can_be_seen() {
        assert_eq!(diff(b"x\na\r\n", b"x\na\n"), "@@ -1,2 +1,2 @@\n x\n-a␍\n+a\n");
    }
}
