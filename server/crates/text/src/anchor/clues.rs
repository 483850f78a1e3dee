//! A few lines by which a quick look tells whether a file can hold some text at all.

use std::cmp::Reverse;

use bstr::ByteSlice;

use super::diff::{whole_lines, worded_neighbour};
use crate::Span;

/// The longest lines of a span and of its neighbours, without their outer white space.
#[derive(Debug)]
pub struct Clues<'a> {
    /// The span with the rest of its lines.
    own: &'a [u8],
    longest: Vec<&'a [u8]>,
}

/// A line this long is seldom written twice by chance.
const LONG: usize = 20;

impl<'a> Clues<'a> {
    /// The span lies in the text.
    pub fn new(text: &'a [u8], span: &Span) -> Self {
        let own = whole_lines(text, span);
        let [above, below] = [false, true].map(|below| {
            let further = |line: &Span| worded_neighbour(text, line, below);
            std::iter::successors(Some(own.clone()), further).take(4).last().unwrap_or(own.clone())
        });
        let lines = text[above.start..below.end].lines().map(<[u8]>::trim_ascii);
        let mut longest: Vec<_> = lines.filter(|line| line.len() >= 8).collect();
        longest.sort_by_key(|line| Reverse(line.len()));
        longest.truncate(8);
        Self { own: &text[own], longest }
    }

    /// Whether `text` is worth comparing with the span's own file.
    pub fn point_to(&self, text: &[u8]) -> bool {
        self.count_in(text) > 1 || self.has_twin_in(text)
    }

    /// How many of the lines `text` has.
    pub fn count_in(&self, text: &[u8]) -> usize {
        self.longest.iter().filter(|line| text.contains_str(line)).count()
    }

    /// Whether `text` has something that could be taken for the span.
    pub fn has_twin_in(&self, text: &[u8]) -> bool {
        let mut own = self.own.lines().map(<[u8]>::trim_ascii);
        2 * self.count_in(text) > self.longest.len()
            || own.any(|line| line.len() >= LONG && text.contains_str(line))
    }

    /// Whether `text` has the span's lines and their neighbours, so that there is nothing to look for.
    pub fn are_all_in(&self, text: &[u8]) -> bool {
        text.contains_str(self.own) && self.count_in(text) == self.longest.len()
    }

    /// Whether this span of `text` stands on the same lines, indentation aside.
    pub fn is_at(&self, text: &[u8], span: &Span) -> bool {
        self.own.fields().eq(text[whole_lines(text, span)].fields())
    }
}
