//! Traces a text's lines back through the edits that made it.
//!
//! A weave starts as today's lines. Edits are then taken back, newest first: the lines that an edit
//! added are labelled as its own, and those that it removed are put back as ghosts. Only content
//! counts. An edit whose lines are not there, because they were rewritten, undone or left on another
//! branch, leaves no trace, and what anybody else changed stays as unlabelled lines.

mod matching;
mod parts;
mod reflow;
mod stock;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use bstr::ByteSlice;

use self::matching::Matching;
use self::parts::parts;
use self::reflow::reflowed;
use self::stock::telling;
use crate::Span;
use crate::hunk::{Hunk, changes_by_words, is_substantial};
use crate::lines::{line_end, with_line_ends};

pub struct Weave<'a> {
    lines: Vec<Line<'a>>,
    line_end: Option<&'static [u8]>,
}

/// A line as one edit added or removed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    /// The number under which the edit was taken back.
    pub edit: usize,
    pub side: Side,
    /// 0-based, in the edit's new text if it was added and in its old text if it was removed.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Added,
    Removed,
}

/// Neighbouring unread lines, whichever edits made them.
#[derive(Clone, Debug)]
pub struct Unread {
    /// From [`Weave::known`] to today's text.
    pub hunk: Hunk,
    /// What a person who reads the hunk has read.
    pub shown: Vec<Piece>,
    /// What later edits wrote over. It is unread again if those are undone.
    pub overwritten: Vec<Piece>,
    /// Its lines of the weave.
    within: Span,
}

struct Line<'a> {
    text: Cow<'a, [u8]>,
    added: Option<Label>,
    /// `None` for a line of today's text.
    removed: Option<Label>,
}

#[derive(Clone, Copy)]
struct Label {
    piece: Piece,
    /// It needs no reading: it was read, or so was what has taken its place.
    read: bool,
    /// Of a removal: nothing is left in today's text of the lines that took its place.
    overwritten: bool,
    /// Of a removal: no edit made it. The line is in today's text, as a formatter has laid it out.
    formatted: bool,
}

impl<'a> Weave<'a> {
    pub fn new(today: &'a [u8]) -> Self {
        let line = |text| Line { text: Cow::Borrowed(text), added: None, removed: None };
        Self { lines: today.lines_with_terminator().map(line).collect(), line_end: line_end(today) }
    }

    /// Takes back what is left of the edit that turned `old` into `new`. False if nothing is.
    pub fn take_back(
        &mut self,
        edit: usize,
        old: &'a [u8],
        new: &'a [u8],
        is_read: impl Fn(Side, usize) -> bool,
    ) -> bool {
        let [old_lines, new_lines] =
            [old, new].map(|it| Vec::from_iter(it.lines_with_terminator()));
        let (mut open, mut text) = self.open();
        if text == old_lines {
            return false;
        }
        let (mut matching, changes) =
            (Matching::new(&new_lines, &text), changes_by_words(old, new));
        let label = |side, line, read: bool, overwritten| Label {
            piece: Piece { edit, side, line },
            read: read || is_read(side, line),
            overwritten,
            formatted: false,
        };
        // A checkout may have converted the file's line ends since.
        let converted = self.line_end.filter(|now| line_end(new).is_some_and(|then| then != *now));
        let ghost = |text: &'a [u8], label: Label| Line {
            text: converted.map_or(text.into(), |end| with_line_ends(text, end).into()),
            added: None,
            removed: Some(label),
        };
        // What a formatter made of unread lines is the edit's too, and is taken back first.
        let unread_in = |run: &Hunk| {
            let own = changes_in(&changes, &run.old);
            let now = &text[run.new.clone()];
            let is_undone =
                |it: &Hunk| old_lines[it.old.clone()].windows(now.len()).any(|old| old == now);
            let added = own.iter().flat_map(|it| it.new.clone()).filter(|at| run.old.contains(at));
            let removed = own.iter().filter(|it| it.new.is_empty()).flat_map(|it| it.old.clone());
            let pieces =
                added.map(|at| (Side::Added, at)).chain(removed.map(|at| (Side::Removed, at)));
            let unread = pieces.map(|(side, at)| label(side, at, false, false)).find(|it| !it.read);
            unread.filter(|_| !own.iter().any(is_undone)).map(|label| (run.clone(), label))
        };
        let mut runs = reflowed(&matching, &changes, &new_lines, &text);
        let unread = Vec::from_iter(runs.iter().filter_map(unread_in));
        if !unread.is_empty() {
            for (run, label) in unread.into_iter().rev() {
                let now = &open[run.new];
                now.iter().for_each(|at| self.lines[*at].added = Some(label));
                let removals =
                    Option::<Vec<_>>::from_iter(now.iter().map(|at| self.lines[*at].removed));
                let removal = removals.map_or(Label { formatted: true, ..label }, |all| all[0]);
                self.lines.splice(now[0]..now[0], run.old.map(|at| ghost(new_lines[at], removal)));
            }
            (open, text) = self.open();
            matching = Matching::new(&new_lines, &text);
            runs = reflowed(&matching, &changes, &new_lines, &text);
        }
        matching.note_reflowed(&runs);
        let (mut added, mut ghosts) = (Vec::new(), Vec::new());
        for change in changes {
            let telling = telling(change.new.clone(), &new_lines);
            let is_gone =
                !telling.is_empty() && telling.iter().all(|at| matching.of(*at).is_none());
            for part in parts(change, &old_lines, &new_lines) {
                if part.new.is_empty() {
                    let Some(gap) = matching.gap(part.new.start) else { continue };
                    let left = matching.still_gone(&part, &old_lines, &text);
                    let place = gap.checked_sub(1).map_or(0, |above| open[above] + 1);
                    ghosts.extend(
                        left.into_iter().map(|at| (place, label(Side::Removed, at, false, false))),
                    );
                    continue;
                }
                // Matching overlooks white space, so a line may have matched its own old form.
                let is_old = |at: usize, now: usize| {
                    text[now] != new_lines[at] && old_lines[part.old.clone()].contains(&text[now])
                };
                let found = part.new.clone().filter_map(|at| Some((at, matching.of(at)?)));
                let found =
                    Vec::from_iter(found.filter(|(at, now)| !is_gone && !is_old(*at, *now)));
                let Some(place) = found.first().map(|(_, now)| open[*now]) else { continue };
                let removals = || found.iter().map(|(_, now)| self.lines[open[*now]].removal());
                let read = removals().all(|removal| removal.is_some_and(|it| it.read));
                let overwritten = removals().all(|removal| removal.is_some());
                // A new brace nearby is no sign that the one which these lines replaced is back.
                let may_be_back =
                    overwritten || old_lines[part.old.clone()].iter().any(|it| is_substantial(it));
                let left = if may_be_back {
                    matching.still_gone(&part, &old_lines, &text)
                } else {
                    part.old.collect()
                };
                ghosts.extend(
                    left.into_iter().map(|at| (place, label(Side::Removed, at, read, overwritten))),
                );
                added.extend(
                    found
                        .iter()
                        .map(|(at, now)| (open[*now], label(Side::Added, *at, false, false))),
                );
            }
        }
        let is_there = !added.is_empty() || !ghosts.is_empty();
        for (at, label) in added {
            self.lines[at].added = Some(label);
        }
        ghosts.sort_by_key(|(place, _)| *place);
        for group in ghosts.chunk_by(|a, b| a.0 == b.0).rev() {
            let lines = group.iter().map(|(_, label)| ghost(old_lines[label.piece.line], *label));
            self.lines.splice(group[0].0..group[0].0, lines);
        }
        is_there
    }

    /// Whether the text was empty before the edits that have been taken back.
    pub fn was_empty(&self) -> bool {
        self.lines.iter().all(|line| line.added.is_some())
    }

    /// Today's text without what is unread.
    pub fn known(&self) -> Vec<u8> {
        self.join(|_, line| line.is_known())
    }

    /// Today's text without these hunks.
    pub fn without(&self, hunks: &[&Unread]) -> Vec<u8> {
        self.join(|at, line| match hunks.iter().any(|hunk| hunk.within.contains(&at)) {
            true => line.is_known(),
            false => line.removed.is_none(),
        })
    }

    /// For each of today's lines, the edit that added it, if one did, and whether that was read.
    pub fn authors(&self) -> impl Iterator<Item = Option<(usize, bool)>> {
        let today = self.lines.iter().filter(|line| line.removed.is_none());
        today.map(|line| line.added.map(|label| (label.piece.edit, label.read)))
    }

    /// Each line that an edit removed: the line of today's text before which it stood, its text,
    /// the edit, and whether the removal was read.
    pub fn removals(&self) -> impl Iterator<Item = (usize, &[u8], usize, bool)> {
        let mut above = 0;
        self.lines.iter().filter_map(move |line| {
            above += usize::from(line.removed.is_none());
            line.removal().map(|label| (above, &*line.text, label.piece.edit, label.read))
        })
    }

    /// The net difference from [`Self::known`] to today's text.
    pub fn unread(&self) -> Vec<Unread> {
        let (mut hunks, mut counted, mut old, mut new) = (Vec::new(), 0, 0, 0);
        for within in self.regions() {
            for line in &self.lines[counted..within.start] {
                old += usize::from(line.is_known());
                new += usize::from(line.removed.is_none());
            }
            counted = within.start;
            let lines = &self.lines[within.clone()];
            let texts = |which: fn(&Line) -> bool| {
                Vec::from_iter(lines.iter().filter(|line| which(line)).map(|line| &*line.text))
            };
            let (was, is) = (texts(|line| line.is_known()), texts(|line| line.removed.is_none()));
            if was == is {
                continue;
            }
            let (head, tail) = matching::common_ends(&was, &is);
            let hunk = Hunk {
                old: old + head..old + was.len() - tail,
                new: new + head..new + is.len() - tail,
            };
            let (mut shown, mut overwritten) = (Vec::new(), Vec::new());
            for line in lines {
                let added = line.added.map(|label| (label, line.removal().is_some()));
                let removed = line.removal().map(|label| (label, label.overwritten));
                for (label, is_hidden) in added.into_iter().chain(removed).filter(|it| !it.0.read) {
                    if is_hidden { overwritten.push(label.piece) } else { shown.push(label.piece) }
                }
            }
            hunks.push(Unread { hunk, shown, overwritten, within });
        }
        hunks
    }

    /// The text before the edits that have been taken back, with what others have changed since:
    /// each line's place in the weave, and the lines.
    fn open(&self) -> (Vec<usize>, Vec<&[u8]>) {
        let open = self.lines.iter().enumerate().filter(|(_, line)| line.added.is_none());
        open.map(|(at, line)| (at, &*line.text)).unzip()
    }

    /// The stretches of the weave that hold something unread. Two with only a blank line or a brace
    /// between them are one.
    fn regions(&self) -> Vec<Span> {
        let (mut regions, mut between) = (Vec::<Span>::new(), usize::MAX);
        for (at, line) in self.lines.iter().enumerate() {
            if line.added.iter().chain(&line.removed).any(|label| !label.read) {
                match regions.last_mut() {
                    Some(last) if between <= 2 => last.end = at + 1,
                    _ => regions.push(at..at + 1),
                }
                between = 0;
            } else if line.removed.is_none() {
                between =
                    if is_substantial(&line.text) { usize::MAX } else { between.saturating_add(1) };
            }
        }
        regions
    }

    fn join(&self, chosen: impl Fn(usize, &Line) -> bool) -> Vec<u8> {
        let mut text = Vec::new();
        for (_, line) in self.lines.iter().enumerate().filter(|(at, line)| chosen(*at, line)) {
            // A line that was once the last may lack its end.
            if text.last().is_some_and(|last| *last != b'\n') {
                text.extend(self.line_end.unwrap_or(b"\n"));
            }
            text.extend_from_slice(&line.text);
        }
        text
    }
}

/// The changes that add some of these lines of their new text, or remove lines from among them.
fn changes_in<'c>(changes: &'c [Hunk], lines: &Span) -> &'c [Hunk] {
    let later = &changes[changes.partition_point(|it| it.new.end <= lines.start)..];
    &later[..later.partition_point(|it| it.new.start < lines.end)]
}

impl Line<'_> {
    /// Its removal by an edit.
    fn removal(&self) -> Option<Label> {
        self.removed.filter(|label| !label.formatted)
    }

    /// Whether it is in the text as the developer last knew it.
    fn is_known(&self) -> bool {
        self.added.is_none_or(|label| label.read) && self.removed.is_none_or(|label| !label.read)
    }
}
