//! The text that stayed in place, and the windows between it in which a span is looked for.

use std::sync::OnceLock;

use bstr::ByteSlice;

use super::sequence::{MOST_PAIRS, Run, common, without_chance};
use super::tokens::{cut_cost, indent, key, spans};
use crate::Span;

/// Two texts and the blocks of bytes that they share.
pub struct Diff<'a> {
    pub old: &'a [u8],
    pub new: &'a [u8],
    /// Made of whole lines, less their outer white space. The first and last are empty.
    blocks: Vec<Run>,
    /// The shared runs of tokens after each block, found only in a large gap that a span lies in.
    finer: Vec<OnceLock<Box<[Run]>>>,
}

/// A stretch of the old text, and the stretch of the new one that took its place.
pub struct Window {
    pub old: Span,
    pub new: Span,
}

/// How many bytes a window reaches beyond its span.
const REACH: usize = 3000;

impl<'a> Diff<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let (before, after) = (Units::lines(old), Units::lines(new));
        let mut runs = common(&before.keys, &after.keys);
        for index in 1..runs.len() {
            slide(&mut runs[index - 1..=index], &before, &after);
        }
        // A lone `}` or `else` amid changes says nothing about what became of the lines around it.
        let runs = without_chance(&runs, usize::MAX, |previous, run, next| {
            let gap = |from: Run, to: Run| {
                before.size(from.old_end()..to.old).max(after.size(from.new_end()..to.new))
            };
            let (size, gaps) =
                (before.size(run.old..run.old_end()), [gap(previous, run), gap(run, next)]);
            size < 40 && gaps[0].min(gaps[1]) > 0 && 4 * size < gaps[0] + gaps[1]
        });
        Self::with_blocks(old, new, blocks(&runs, &before, &after))
    }

    /// The diffs of several files as one, and where each file lies in it. `old` and `new` are their
    /// texts end to end, with `gap` equal bytes between two files.
    pub fn joined<'b>(
        old: &'a [u8],
        new: &'a [u8],
        files: impl Iterator<Item = Diff<'b>>,
        gap: usize,
    ) -> (Self, Vec<Window>) {
        let (mut blocks, mut places) = (Vec::new(), Vec::new());
        let mut start = (0, 0);
        for file in files {
            let shifted = |it: &Run| Run { old: start.0 + it.old, new: start.1 + it.new, ..*it };
            blocks.extend(file.blocks.iter().map(shifted));
            let end = (start.0 + file.old.len(), start.1 + file.new.len());
            places.push(Window { old: start.0..end.0, new: start.1..end.1 });
            start = (end.0 + gap, end.1 + gap);
        }
        (Self::with_blocks(old, new, blocks), places)
    }

    pub fn reversed(&self) -> Self {
        let blocks =
            self.blocks.iter().map(|block| Run { old: block.new, new: block.old, len: block.len });
        Self::with_blocks(self.new, self.old, blocks.collect())
    }

    fn with_blocks(old: &'a [u8], new: &'a [u8], blocks: Vec<Run>) -> Self {
        Self { old, new, finer: vec![OnceLock::new(); blocks.len()], blocks }
    }

    pub fn shares_lines(&self) -> bool {
        self.blocks.len() > 2
    }

    /// Where the span is, if its lines stayed as they were.
    pub fn unchanged(&self, span: &Span) -> Option<Span> {
        let block = self.blocks[self.blocks.partition_point(|block| block.old <= span.start) - 1];
        (span.end <= block.old_end())
            .then(|| block.new + (span.start - block.old)..block.new + (span.end - block.old))
    }

    /// The stretches of the new text that start `within` it and are in no block.
    pub fn added(&self, within: Span) -> impl Iterator<Item = Span> {
        let first = self.blocks.partition_point(|block| block.new < within.start);
        let gaps = self.blocks[first..].windows(2).map(|pair| pair[0].new_end()..pair[1].new);
        gaps.take_while(move |gap| gap.start < within.end)
    }

    /// The span's lines with the changes that they touch.
    pub fn window(&self, span: &Span) -> Window {
        let lines = whole_lines(self.old, span);
        let (start, end) = (self.edge(lines.start, false), self.edge(lines.end, true));
        Window { old: start.0..end.0, new: start.1..end.1.max(start.1) }
    }

    /// The nearest place, at or beyond this one, that is known in both texts; or a guess, if that is far.
    fn edge(&self, at: usize, forward: bool) -> (usize, usize) {
        let gap_in =
            |blocks: &[Run]| blocks[1..blocks.len() - 1].partition_point(|block| block.old < at);
        let index = gap_in(&self.blocks);
        let (mut before, mut after) = (self.blocks[index], self.blocks[index + 1]);
        let (old, new) = (before.old_end()..after.old, before.new_end()..after.new);
        if at >= old.start && old.len().max(new.len()) > REACH && !old.is_empty() && !new.is_empty()
        {
            let finer = self.finer[index].get_or_init(|| self.shared_tokens(old, new));
            let index = gap_in(finer);
            (before, after) = (finer[index], finer[index + 1]);
        }
        if at < before.old_end() {
            return (at, before.new + (at - before.old));
        }
        let guess = if at - before.old_end() <= after.old - at {
            (before.new_end() + (at - before.old_end())).min(after.new)
        } else {
            after.new.saturating_sub(after.old - at).max(before.new_end())
        };
        let (old, new) = match forward {
            true => (after.old.min(at + REACH), after.new.min(guess + REACH)),
            false => (
                before.old_end().max(at.saturating_sub(REACH)),
                before.new_end().max(guess.saturating_sub(REACH)),
            ),
        };
        (boundary(self.old, old), boundary(self.new, new))
    }

    fn shared_tokens(&self, old: Span, new: Span) -> Box<[Run]> {
        let old = Units::new(self.old, old.clone(), spans(self.old, old));
        let new = Units::new(self.new, new.clone(), spans(self.new, new));
        let runs = without_chance(&common(&old.keys, &new.keys), MOST_PAIRS / 32, |_, run, _| {
            run.len < 12
        });
        blocks(&runs, &old, &new).into()
    }
}

/// The span with the rest of its lines, less their outer white space. Of a long line, only what is near.
pub fn whole_lines(text: &[u8], span: &Span) -> Span {
    let (from, to) =
        (boundary(text, span.start.saturating_sub(200)), boundary(text, span.end + 200));
    let start = text[from..span.start].rfind_byte(b'\n').map_or(from, |at| from + at);
    let end = text[span.end..to].find_byte(b'\n').map_or(to, |at| span.end + at);
    trimmed(text, start..end)
}

/// The nearest line with a word in it above or below the span's lines.
pub fn worded_neighbour(text: &[u8], span: &Span, below: bool) -> Option<Span> {
    let lines = whole_lines(text, span);
    let is_letter = |&at: &usize| text[at].is_ascii_alphanumeric();
    let at = match below {
        true => (lines.end..text.len()).take(200).find(is_letter),
        false => (0..lines.start).rev().take(200).find(is_letter),
    }?;
    Some(whole_lines(text, &(at..at + 1)))
}

pub fn overlap(one: &Span, other: &Span) -> bool {
    one.start < other.end && other.start < one.end
}

pub fn trimmed(text: &[u8], span: Span) -> Span {
    let start = span.end - text[span.clone()].trim_ascii_start().len();
    start..start + text[span].trim_ascii().len()
}

/// The start of the character that holds this byte.
pub fn boundary(text: &[u8], at: usize) -> usize {
    let at = at.min(text.len());
    (at.saturating_sub(3)..at)
        .find(|&start| start + bstr::decode_utf8(&text[start..]).1 > at)
        .unwrap_or(at)
}

/// Lines or tokens, kept small because a file can have millions.
struct Units<'a> {
    text: &'a [u8],
    within: Span,
    spans: Vec<(u32, u32)>,
    keys: Vec<u32>,
}

impl<'a> Units<'a> {
    fn new(text: &'a [u8], within: Span, spans: impl Iterator<Item = Span>) -> Self {
        let (spans, keys) =
            spans.map(|span| ((span.start as u32, span.end as u32), key(&text[span]))).unzip();
        Self { text, within, spans, keys }
    }

    fn lines(text: &'a [u8]) -> Self {
        let mut end = 0;
        let lines = text.lines_with_terminator().map(|line| {
            end += line.len();
            trimmed(text, end - line.len()..end)
        });
        Self::new(text, 0..text.len(), lines.filter(|line| !line.is_empty()))
    }

    fn span(&self, unit: usize) -> Span {
        self.spans
            .get(unit)
            .map_or(self.within.end..self.within.end, |&(start, end)| start as usize..end as usize)
    }

    fn indent(&self, unit: usize) -> usize {
        indent(self.text, self.span(unit).start)
    }

    /// The bytes in these units, counted only as far as is needed to tell few from many.
    fn size(&self, units: Span) -> usize {
        units.take(160).map(|unit| self.span(unit).len()).sum()
    }
}

/// Lines added or removed between two runs can often be placed in several ways. Takes the most natural.
fn slide(pair: &mut [Run], old: &Units, new: &Units) {
    let [before, after] = pair else { return };
    let (units, gap, other, place) =
        match (before.old_end()..after.old, before.new_end()..after.new) {
            (removed, added) if added.is_empty() => (old, removed, new, added.start),
            (removed, added) if removed.is_empty() => (new, added, old, removed.start),
            _ => return,
        };
    if gap.is_empty() || before.len == 0 || after.len == 0 {
        return;
    }
    let same = |line: usize| units.keys[line] == units.keys[line + gap.len()];
    let up = (1..=before.len.min(32)).take_while(|by| same(gap.start - by)).count();
    let down = (0..after.len.min(32)).take_while(|by| same(gap.start + by)).count();
    let cut = |line: usize| cut_cost(units.text, units.span(line).start);
    let cost = |&start: &usize| {
        let reindented = (gap.start - up..gap.start + down).filter(|&line| {
            units.indent(if line < start { line } else { line + gap.len() })
                != other.indent(place + line - gap.start)
        });
        cut(start) + cut(start + gap.len()) + 4 * reindented.count() as i32
    };
    let best = (gap.start - up..=gap.start + down).rev().min_by_key(cost);
    let start = best.unwrap_or(gap.start);
    before.len = before.len + start - gap.start;
    *after = Run {
        old: after.old + start - gap.start,
        new: after.new + start - gap.start,
        len: after.len + gap.start - start,
    };
}

/// Turns runs of units into runs of equal bytes, between two empty ones.
fn blocks(runs: &[Run], old: &Units, new: &Units) -> Vec<Run> {
    let mut blocks = vec![Run { old: old.within.start, new: new.within.start, len: 0 }];
    for run in runs {
        let first = blocks.len();
        for (from, to) in (0..run.len).map(|at| (old.span(run.old + at), new.span(run.new + at))) {
            match blocks[first..].last_mut() {
                Some(last)
                    if old.text[last.old_end()..from.end] == new.text[last.new_end()..to.end] =>
                {
                    last.len = from.end - last.old;
                }
                _ if old.text[from.clone()] == new.text[to.clone()] => {
                    blocks.push(Run { old: from.start, new: to.start, len: from.len() });
                }
                _ => {}
            }
        }
    }
    blocks.push(Run { old: old.within.end, new: new.within.end, len: 0 });
    blocks
}
