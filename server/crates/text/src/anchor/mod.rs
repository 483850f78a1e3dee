//! Maps a span from the content it was placed on to today's. `docs/anchoring.md` gives the method.

mod align;
mod candidate;
mod clues;
mod diff;
pub mod elsewhere;
mod moves;
mod project;
mod sequence;
mod stretches;
#[cfg(test)]
mod tests;
mod tokens;
mod white_space;

use std::sync::OnceLock;

use bstr::ByteSlice;

use self::candidate::Candidate;
use self::diff::{Diff, Window, boundary, overlap, trimmed, whole_lines};
use self::moves::AddedText;
use crate::Span;
use crate::lines::without_line_end;

/// Where a span of the old text is in the new one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Placement {
    /// The same text, line ends aside.
    Exact(Span),
    /// What the text was edited into.
    Changed(Span),
    /// The text is gone, or its place is in doubt.
    Unanchored,
}

impl Placement {
    pub fn span(self) -> Option<Span> {
        match self {
            Self::Exact(span) | Self::Changed(span) => Some(span),
            Self::Unanchored => None,
        }
    }
}

/// The difference between two versions of a file, which serves all of its comments.
pub struct Mapper<'a> {
    is_same: bool,
    forward: Direction<'a>,
    backward: OnceLock<Direction<'a>>,
}

impl<'a> Mapper<'a> {
    pub fn new(old: &'a [u8], new: &'a [u8]) -> Self {
        let file = Window { old: 0..old.len(), new: 0..new.len() };
        Self::along(Direction::new(Diff::new(old, new), vec![file]))
    }

    fn along(forward: Direction<'a>) -> Self {
        Self { is_same: forward.diff.old == forward.diff.new, forward, backward: OnceLock::new() }
    }

    /// A span that does not lie in the old text is unanchored.
    pub fn map(&self, span: Span) -> Placement {
        let Diff { old, new, .. } = self.forward.diff;
        let Some(quote) = old.get(span.clone()) else { return Placement::Unanchored };
        let core = trimmed(old, span.clone());
        let placed = if self.is_same {
            Some(span)
        } else if core.is_empty() {
            self.place_blank(&span)
        } else {
            self.place(&core).map(|placed| self.completed(&span, &core, placed))
        };
        match placed.map(|placed| boundary(new, placed.start)..boundary(new, placed.end)) {
            Some(placed) if same_text(quote, &new[placed.clone()]) => Placement::Exact(placed),
            Some(placed) => Placement::Changed(placed),
            None => Placement::Unanchored,
        }
    }

    /// The place of the whole `span`, given that of its `core`, which is without outer white space.
    fn completed(&self, span: &Span, core: &Span, placed: Span) -> Span {
        self.with_white_space(span, core, self.with_indented_body(core, placed))
    }

    /// Places a span that starts and ends with text.
    fn place(&self, span: &Span) -> Option<Span> {
        self.forward.diff.unchanged(span).or_else(|| {
            let here = self.in_place(span);
            let moved = self.moved(span, here.as_ref().map(Candidate::as_rival));
            match (moved, here) {
                (Some(moved), Some(here)) if here.is_as_likely_as(&moved) => None,
                (moved, here) => moved.or(here).map(|candidate| candidate.span),
            }
        })
    }

    /// What stands in the span's place, unless it came from somewhere else.
    fn in_place(&self, span: &Span) -> Option<Candidate> {
        self.forward.in_place(span).filter(|here| {
            let lines = whole_lines(self.forward.diff.new, &here.span);
            let origin = self.backward().moved(&lines, Some((span, here.as_rival().1)));
            origin.is_none_or(|origin| self.is_at(span, &origin))
        })
    }

    /// Where the span moved to, if the way back from there leads to it.
    fn moved(&self, span: &Span, rival: Option<(&Span, f32)>) -> Option<Candidate> {
        let moved = self.forward.moved(span, rival);
        moved.filter(|moved| !moved.may_be_a_lookalike(&self.forward.diff, span)).filter(|moved| {
            let origin = self.backward().best(&whole_lines(self.forward.diff.new, &moved.span));
            origin.is_some_and(|origin| self.is_at(span, &origin))
        })
    }

    fn is_at(&self, span: &Span, origin: &Candidate) -> bool {
        overlap(&origin.span, &whole_lines(self.forward.diff.old, span))
    }

    fn backward(&self) -> &Direction<'a> {
        self.backward.get_or_init(|| {
            let reversed = |file: &Window| Window { old: file.new.clone(), new: file.old.clone() };
            let files = self.forward.files.iter().map(reversed).collect();
            Direction::new(self.forward.diff.reversed(), files)
        })
    }
}

/// The search from one text to the other.
struct Direction<'a> {
    diff: Diff<'a>,
    /// Where each file lies in the two texts.
    files: Vec<Window>,
    added: OnceLock<AddedText>,
}

impl<'a> Direction<'a> {
    fn new(diff: Diff<'a>, files: Vec<Window>) -> Self {
        Self { diff, files, added: OnceLock::new() }
    }

    fn best(&self, span: &Span) -> Option<Candidate> {
        let here = self.in_place(span);
        self.moved(span, here.as_ref().map(Candidate::as_rival)).or(here)
    }

    fn in_place(&self, span: &Span) -> Option<Candidate> {
        Candidate::find(&self.diff, self.diff.window(span), span)
            .filter(Candidate::is_credible_in_place)
    }

    /// The `rival` is the place that the span has otherwise, and the likeness that beats it.
    fn moved(&self, span: &Span, rival: Option<(&Span, f32)>) -> Option<Candidate> {
        let to_beat = rival.map_or(0.0, |(_, likeness)| likeness);
        if to_beat >= 1.0 {
            return None;
        }
        let taken = rival.map_or(0..0, |(place, _)| whole_lines(self.diff.new, place));
        self.added
            .get_or_init(|| AddedText::new(&self.diff, &self.files))
            .find(&self.diff, span, &taken, to_beat)
    }
}

fn same_text(old: &[u8], new: &[u8]) -> bool {
    old == new || without_line_end(old).lines().eq(without_line_end(new).lines())
}
