//! What is known of each line of a text, once it has been compared with another version.

use std::collections::HashMap;

use super::layout::{Layout, ends_paragraph, form, is_comment, is_letter, without_parameters};
use super::outline::Outline;
use crate::Span;
use crate::hunk::{Hunk, numbered};
use crate::lines::Lines;

#[derive(Debug)]
pub struct Version {
    pub lines: Vec<Line>,
    /// How often each heading has each text directly under it.
    counts: HashMap<(Option<usize>, usize), usize>,
    /// The tally of the lines before each line.
    tallies: Vec<Tally>,
}

#[derive(Debug)]
pub struct Line {
    /// Lines that are equal, white space at their ends aside, have the same number.
    pub text: usize,
    /// Lines that begin alike have the same number.
    pub form: usize,
    /// Signatures of the same function have the same number, whatever their parameters.
    pub name: usize,
    /// How often the old and the new version have this text.
    pub counts: [usize; 2],
    /// How often its block has this text.
    pub twins: usize,
    pub heading: Option<usize>,
    /// The end of the block that it heads.
    pub end: usize,
    pub is_blank: bool,
    pub has_word: bool,
    pub is_comment: bool,
    pub ends_paragraph: bool,
    /// It opens an item of a list, as `{` and `[[bin]]` do, and leaves the name to a line inside.
    pub is_nameless: bool,
}

impl Line {
    pub fn is_landmark(&self) -> bool {
        self.counts == [1, 1] && !self.is_blank
    }
}

/// How many of some lines are of each kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub changed: usize,
    /// Unchanged lines with a word in them.
    pub worded: usize,
    /// Those of them that both versions have equally often.
    pub steady: usize,
    /// Those of them that both versions have once.
    pub landmarks: usize,
}

impl Version {
    pub fn both(texts: [&[u8]; 2], changes: &[Hunk]) -> [Self; 2] {
        let numbers = numbered(texts, <[u8]>::trim_ascii);
        let [forms, names] = [form, without_parameters].map(|key| numbered(texts, key));
        let mut totals = vec![[0; 2]; numbers.iter().flatten().max().map_or(0, |last| last + 1)];
        for (side, numbers) in numbers.iter().enumerate() {
            numbers.iter().for_each(|&number| totals[number][side] += 1);
        }
        let texts = texts.map(Lines::new);
        let layout = Layout::of(&texts);
        [0, 1].map(|side| {
            let (text, numbers) = (&texts[side], &numbers[side]);
            let Outline { headings, ends } = Outline::new(text, &layout);
            let mut counts = HashMap::with_capacity(numbers.len());
            for key in headings.iter().copied().zip(numbers.iter().copied()) {
                *counts.entry(key).or_default() += 1;
            }
            let line = |at: usize| {
                let content = text.content(at).trim_ascii();
                let is_item = headings[at].is_some_and(|heading| {
                    matches!(text.content(heading).trim_ascii().last(), Some(b'[' | b'(' | b':'))
                });
                Line {
                    text: numbers[at],
                    form: forms[side][at],
                    name: names[side][at],
                    counts: totals[numbers[at]],
                    twins: counts[&(headings[at], numbers[at])],
                    heading: headings[at],
                    end: ends[at],
                    is_blank: content.is_empty(),
                    is_comment: is_comment(content) || content.starts_with(b"/*"),
                    ends_paragraph: ends_paragraph(content),
                    has_word: content.iter().copied().any(is_letter),
                    is_nameless: content.starts_with(b"[[")
                        || (is_item && matches!(content, b"{" | b"[" | b"(" | b"-")),
                }
            };
            let lines: Vec<_> = (0..numbers.len()).map(line).collect();
            let changed =
                changes.iter().flat_map(|change| [&change.old, &change.new][side].clone());
            Self { tallies: tallies(&lines, changed), lines, counts }
        })
    }

    pub fn count(&self, heading: Option<usize>, text: usize) -> usize {
        self.counts.get(&(heading, text)).copied().unwrap_or(0)
    }

    /// The block that starts at `heading`, without its `first` lines.
    pub fn body(&self, heading: usize, first: usize) -> &[Line] {
        self.lines.get(heading + first..self.lines[heading].end).unwrap_or_default()
    }

    /// The tally of that body.
    pub fn tally(&self, heading: usize, first: usize) -> Tally {
        let end = self.lines[heading].end;
        let (from, to) = (self.tallies[end.min(heading + first)], self.tallies[end]);
        Tally {
            changed: to.changed - from.changed,
            worded: to.worded - from.worded,
            steady: to.steady - from.steady,
            landmarks: to.landmarks - from.landmarks,
        }
    }

    /// The lines from this one to the start or the end of the block that holds it.
    pub fn block_from(&self, at: usize, upwards: bool) -> impl Iterator<Item = &Line> {
        let block = match self.lines[at].heading {
            Some(heading) if heading < at => heading + 1..self.lines[heading].end,
            Some(owner) => 0..owner,
            None => 0..self.lines.len(),
        };
        let lines = if upwards { block.start..at } else { at + 1..block.end };
        let mut lines = self.lines[lines].iter();
        let owner = self.lines[at].heading.filter(|&heading| heading > at);
        std::iter::from_fn(move || if upwards { lines.next_back() } else { lines.next() })
            .take_while(move |line| owner.is_none() || line.heading == owner)
    }

    /// Whether the nearest line above these, and the nearest below, belong to one of them.
    pub fn heads_lines_beside(&self, lines: &Span) -> [bool; 2] {
        let above = self.lines[..lines.start].last();
        let below = self.lines[lines.end..].iter().find(|line| !line.is_blank);
        [above, below]
            .map(|line| line.and_then(|it| it.heading).is_some_and(|it| lines.contains(&it)))
    }
}

fn tallies(lines: &[Line], changed: impl Iterator<Item = usize>) -> Vec<Tally> {
    let (mut changed, mut sum) = (changed.peekable(), Tally::default());
    let mut tallies = vec![sum];
    for (at, line) in lines.iter().enumerate() {
        if changed.next_if_eq(&at).is_some() {
            sum.changed += 1;
        } else if line.has_word {
            sum.worded += 1;
            sum.steady += usize::from(line.counts[0] == line.counts[1]);
            sum.landmarks += usize::from(line.is_landmark());
        }
        tallies.push(sum);
    }
    tallies
}
