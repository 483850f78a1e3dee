//! Decides whether a line of an old text and a line of a new one are the same line, which a diff
//! cannot do. They are if they stand under the same headings, and no twin could be taken for them.
//!
//! A *twin* is an equal line in the same block. A *landmark* is a line that each text has exactly
//! once. Each `[usize; 2]` here is a 0-based line of the old text and one of the new.

use super::version::{Line, Version};
use crate::Span;
use crate::hunk::Hunk;

/// How many lines a search for evidence covers. It keeps time linear in a text that has none.
const REACH: usize = 300;

/// The old and the new text.
#[derive(Debug)]
pub struct Versions([Version; 2]);

impl Versions {
    pub fn new(texts: [&[u8]; 2], changes: &[Hunk]) -> Self {
        Self(Version::both(texts, changes))
    }

    /// Whether these lines, which have the same text, are the same lines.
    pub fn are_same_lines(&self, spans @ [old, new]: [&Span; 2]) -> bool {
        let Some(lines) = self.0[0].lines.get(old.clone()) else { return false };
        let first = lines.iter().position(|line| !line.is_blank).unwrap_or(0);
        let last = lines.iter().rposition(|line| !line.is_blank).unwrap_or(0);
        // Lines that were a whole block must still be, or its new lines would be left to another.
        let [held, holds] = [0, 1].map(|side| self.0[side].heads_lines_beside(spans[side]));
        (0..2).all(|edge| held[edge] || !holds[edge])
            && [first, last].iter().all(|by| self.is_same([old.start + by, new.start + by]))
    }

    /// Whether the places before these lines are the same place. It is known by both of its
    /// neighbours, of which one may have been reworded by the change `beside` it.
    pub fn is_same_gap(&self, gap: [usize; 2], beside: Option<&Hunk>) -> bool {
        let is_same = |pair: [usize; 2]| {
            let Some(change) = beside.filter(|change| change.old.contains(&pair[0])) else {
                return self.is_same(pair);
            };
            change.new.contains(&pair[1]) && self.is_reworded(pair, change)
        };
        let above = gap[0].checked_sub(1).zip(gap[1].checked_sub(1)).map(<[usize; 2]>::from);
        let has_above = above.map_or(gap == [0, 0], is_same);
        let has_below = match [0, 1].map(|side| self.0[side].lines.get(gap[side])) {
            [None, None] => true,
            // What is added before a blank line belongs to the lines above it.
            [Some(old), Some(new)] => (old.is_blank && new.is_blank) || is_same(gap),
            _ => false,
        };
        has_above && has_below
    }

    /// Whether the lines that a change removes have not turned up elsewhere, and the block that it
    /// is in is the same.
    pub fn is_in_place(&self, change: &Hunk) -> bool {
        let [old, new] =
            [0, 1].map(|side| &self.0[side].lines[[&change.old, &change.new][side].clone()]);
        let is_moved = |line: &Line| {
            let is_kept = || new.iter().take(REACH).any(|it| it.text == line.text);
            line.has_word && line.counts[1] >= line.counts[0] && !is_kept()
        };
        let above = change.old.start.checked_sub(1).zip(change.new.start.checked_sub(1));
        !old.iter().any(is_moved) && above.is_none_or(|pair| self.is_same(pair.into()))
    }

    /// These lines of the old (0) or the new (1) text, with all of the blocks that they start in.
    pub fn outermost_block(&self, side: usize, lines: &Span) -> Span {
        let all = &self.0[side].lines;
        let headings = std::iter::successors(Some(lines.start), |at| all[*at].heading);
        headings.fold(lines.clone(), |block, at| block.start.min(at)..block.end.max(all[at].end))
    }

    fn is_reworded(&self, pair: [usize; 2], change: &Hunk) -> bool {
        let [old, new] = self.lines(pair);
        let is_edit = (change.old.len(), change.new.len()) == (1, 1)
            || (old.form == new.form && !old.is_blank);
        is_edit && self.is_same(pair)
    }

    /// Whether a line has left the comment of its paragraph behind, and stands under another now.
    fn is_under_other_comment(&self, pair: [usize; 2]) -> bool {
        let [old, new] = [0, 1].map(|side| {
            let above = self.0[side].lines[..=pair[side]].iter().rev().take(REACH);
            above.take_while(|line| !line.ends_paragraph).filter(|line| line.is_comment)
        });
        let is_left = |own: &Line| new.clone().all(|line| line.text != own.text);
        new.clone().next().is_some()
            && old.filter(|line| line.is_landmark()).last().is_some_and(is_left)
    }

    /// Checks the lines, and then each heading above them.
    fn is_same(&self, mut pair: [usize; 2]) -> bool {
        if self.is_under_other_comment(pair) {
            return false;
        }
        let mut is_heading = false;
        loop {
            let [old, new] = self.lines(pair);
            let headings = [old.heading, new.heading];
            let is_same = if old.text != new.text {
                let heads_block = is_heading || old.end > pair[0] + 1 || new.end > pair[1] + 1;
                self.counts(pair, old)[1] < old.twins
                    && self.counts(pair, new)[0] < new.twins
                    && (!heads_block || old.name == new.name || self.keeps_body(pair, 1))
            } else if old.is_nameless || old.is_blank || old.twins > 1 || new.twins > 1 {
                self.is_same_twin(pair)
            } else {
                true
            };
            match headings {
                [Some(old), Some(new)] if is_same => (pair, is_heading) = ([old, new], true),
                [None, None] => return is_same,
                _ => return false,
            }
        }
    }

    /// Twins that head blocks are told apart by their first and last landmark, and others by their order.
    fn is_same_twin(&self, pair: [usize; 2]) -> bool {
        let [old, new] = [0, 1].map(|side| self.0[side].body(pair[side], 1));
        let name = |body: &[Line]| {
            body.iter().take(REACH).find(|line| line.is_landmark()).map(|line| line.text)
        };
        let first = |body: &[Line]| body.first().map(|line| line.text);
        let last = |body: &[Line]| {
            body.iter().rev().take(REACH).find(|line| line.is_landmark()).map(|line| line.text)
        };
        if name(old) != name(new) || last(old) != last(new) {
            return false;
        }
        let is_named = name(old).is_some() && name(old) == first(old);
        is_named
            || (self.is_in_order(pair) && (first(old) == first(new) || self.keeps_body(pair, 2)))
    }

    /// Whether as many twins as before lie on the way to the nearest line that has none, either way.
    fn is_in_order(&self, pair: [usize; 2]) -> bool {
        let [old, new] = self.lines(pair);
        let has_same_twins = old.twins == new.twins;
        [true, false].into_iter().all(|upwards| {
            let [old, new] = [0, 1].map(|side| {
                let (version, mut twins) = (&self.0[side], 0);
                let own = &version.lines[pair[side]];
                let stop = version.block_from(pair[side], upwards).take(REACH).find(|line| {
                    let is_sibling = line.heading == own.heading;
                    twins += usize::from(is_sibling && line.text == own.text);
                    line.text != own.text
                        && (line.is_landmark()
                            || (is_sibling && !line.is_blank && self.counts(pair, line) == [1, 1]))
                });
                (twins, stop.filter(|_| upwards || !has_same_twins).map(|line| line.text))
            });
            old == new
        })
    }

    /// Whether a block whose name changed is still the same block, by its lines from the `first` on:
    /// none changed and it has no new or lost copy, or over two landmarks stayed for each change.
    fn keeps_body(&self, pair: [usize; 2], first: usize) -> bool {
        let [old, new] = [0, 1].map(|side| self.0[side].tally(pair[side], first));
        // Lines that are unchanged, but in another block now, count as changed.
        let changed = old.changed + new.changed + old.worded.abs_diff(new.worded);
        2 * changed < old.landmarks.min(new.landmarks)
            || (changed == 0 && old.steady == new.steady && (old.steady > 0 || old.worded == 0))
    }

    fn lines(&self, pair: [usize; 2]) -> [&Line; 2] {
        [0, 1].map(|side| &self.0[side].lines[pair[side]])
    }

    /// How often the blocks that hold the `pair` have this line.
    fn counts(&self, pair: [usize; 2], line: &Line) -> [usize; 2] {
        [0, 1].map(|side| self.0[side].count(self.0[side].lines[pair[side]].heading, line.text))
    }
}
