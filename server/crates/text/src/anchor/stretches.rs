//! Finds lines that moved unchanged, by the whole stretch of lines that moved with them. It serves
//! lines that say too little by themselves, such as `end` or `return None`.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::diff::{Diff, Window, trimmed};
use crate::Span;

/// The lines of the old and of the new text that are not blank.
pub struct Stretches<'a>([Side<'a>; 2]);

struct Side<'a> {
    lines: Vec<Line<'a>>,
    /// The indices of the lines with each text.
    places: HashMap<&'a [u8], Vec<usize>>,
}

struct Line<'a> {
    /// Without its outer white space.
    text: &'a [u8],
    start: usize,
    file: usize,
    /// It was removed from the old text, or added to the new one.
    is_changed: bool,
}

/// The fewest bytes of a stretch that is no coincidence.
const LEAST: usize = 60;
/// How many lines a stretch is followed each way, and how many places of one line are tried.
const REACH: usize = 40;
const MOST_PLACES: usize = 2000;

impl<'a> Stretches<'a> {
    pub fn new(diff: &Diff<'a>, files: &[Window]) -> Self {
        let old = Side::new(diff, files.iter().map(|file| &file.old));
        Self([old, Side::new(&diff.reversed(), files.iter().map(|file| &file.new))])
    }

    /// Where the span is now, if its stretch has one clear best place, and that place came from it.
    pub fn find(&self, span: &Span) -> Option<Span> {
        let [old, new] = &self.0;
        let line_of =
            |offset| old.lines.partition_point(|line| line.start <= offset).checked_sub(1);
        let (first, last) = (line_of(span.start)?, line_of(span.end - 1)?);
        let count = last + 1 - first;
        let found = old.best_in(new, first, count)?;
        let shift = |offset: usize, by: usize| {
            offset - old.lines[first + by].start + new.lines[found + by].start
        };
        (new.best_in(old, found, count) == Some(first))
            .then(|| shift(span.start, 0)..shift(span.end, count - 1))
    }
}

impl<'a> Side<'a> {
    /// The old side of `diff`.
    fn new<'b>(diff: &Diff<'a>, files: impl Iterator<Item = &'b Span>) -> Self {
        let mut side = Self { lines: Vec::new(), places: HashMap::new() };
        for (file, within) in files.enumerate() {
            let mut end = within.start;
            for line in diff.old[within.clone()].lines_with_terminator() {
                end += line.len();
                let span = trimmed(diff.old, end - line.len()..end);
                if !span.is_empty() {
                    let (text, is_changed) =
                        (&diff.old[span.clone()], diff.unchanged(&span).is_none());
                    side.places.entry(text).or_default().push(side.lines.len());
                    side.lines.push(Line { text, start: span.start, file, is_changed });
                }
            }
        }
        side
    }

    /// The place in `other` that shares clearly the longest stretch with `count` lines from `first`.
    fn best_in(&self, other: &Self, first: usize, count: usize) -> Option<usize> {
        let places =
            other.places.get(self.lines[first].text).filter(|it| it.len() <= MOST_PLACES)?;
        let size = |place: usize| {
            let weight = |by: isize| {
                let own = self.lines.get(first.checked_add_signed(by)?)?;
                let their = other.lines.get(place.checked_add_signed(by)?)?;
                let files = (self.lines[first].file, other.lines[place].file);
                (own.text == their.text && (own.file, their.file) == files)
                    .then_some(if own.is_changed && their.is_changed { own.text.len() } else { 0 })
            };
            let own: usize = (0..).take(count).map(weight).sum::<Option<_>>()?;
            let above = (1..).take(REACH).map_while(|by| weight(-by));
            let below = (0..).skip(count).take(REACH).map_while(weight);
            Some((own + above.chain(below).sum::<usize>(), place))
        };
        let mut sizes: Vec<_> = places.iter().filter_map(|&place| size(place)).collect();
        sizes.sort_unstable();
        let (best, place) = sizes.pop()?;
        let next = sizes.last().map_or(0, |next| next.0);
        (best >= LEAST && best >= next + LEAST / 3).then_some(place)
    }
}
