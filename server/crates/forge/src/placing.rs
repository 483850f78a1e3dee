//! Decides where each comment goes: in its thread, on the request's lines, or into the body.

use std::ops::RangeInclusive;

use bstr::ByteSlice;
use countersign_review::comments::{Anchor, Comment, CommentKind, Placed};
use countersign_text::Span;
use countersign_text::lines::{Lines, without_line_end};
use countersign_workspace::Result;
use countersign_workspace::secrets::mask;

use crate::forge::{FileDiff, Position, Request, Side, Thread};
use crate::link::Link;
use crate::patch;
use crate::wording::{self, paragraphs};

pub enum Destination {
    /// A thread's [`Thread::reply_to`].
    Thread(String),
    Lines(Position),
    Body,
}

/// A request's diff as the forge has it now.
pub struct Diff<'a> {
    pub link: &'a Link<'a>,
    pub request: &'a Request,
    /// The merge base.
    pub base: String,
    /// The head that the developer was shown, in which a file may have had another name.
    pub shown: &'a str,
    pub files: Vec<FileDiff>,
}

/// A comment's text in the request's own file.
struct Found<'a> {
    file: Option<&'a FileDiff>,
    text: Vec<u8>,
    span: Span,
    lines: RangeInclusive<usize>,
}

impl Diff<'_> {
    /// Where what is new in a comment goes, and its text there. `thread` is its own on the forge.
    pub fn place(
        &self,
        placed: &Placed,
        thread: Option<&Thread>,
        may_be_on_lines: bool,
    ) -> Result<(Destination, String)> {
        let comment = &placed.comment;
        if let Some(to) = thread.and_then(|thread| thread.reply_to.clone()) {
            return Ok((Destination::Thread(to), wording::words(comment, None)));
        }
        let found = self.find(comment)?;
        if let Some(found) = found.as_ref().filter(|_| may_be_on_lines)
            && let Some(at) = self.position(comment, found)?
        {
            let text = self.on_lines(comment, found, &at, thread);
            return Ok((Destination::Lines(at), text));
        }
        Ok((Destination::Body, self.in_body(placed, found)?))
    }

    /// The comment's file as the request calls it.
    pub fn name(&self, comment: &Comment) -> Option<String> {
        let own = self.link.workspace.slashed(comment.path.as_ref()?);
        Some(self.link.commits.path_in([self.shown, &self.request.head], &own))
    }

    /// Whether a file that the request changes has the comment's text.
    pub fn has_text_of(&self, comment: &Comment) -> Result<bool> {
        Ok(self.find(comment)?.is_some_and(|found| found.file.is_some()))
    }

    fn find(&self, comment: &Comment) -> Result<Option<Found<'_>>> {
        let Some(name) = self.name(comment) else { return Ok(None) };
        let file = self.files.iter().find(|file| file.path == name);
        let file = file
            .or_else(|| self.files.iter().find(|file| comment.old_side && file.old_path == name));
        let text = match comment.old_side {
            true => self.link.commits.text(&self.base, file.map_or(&name, |file| &file.old_path)),
            false => self.link.commits.text(&self.request.head, &name),
        };
        let Some(text) = text else { return Ok(None) };
        // A new comment must find the very text that it is about. A reply goes where that text went.
        let fits = |it: &Placed| it.anchor == Anchor::Exact || comment.thread.is_some();
        let placed = self.link.peer.forge_threads().place(comment, &text)?.filter(fits);
        Ok(placed.and_then(|placed| {
            Some(Found { file, lines: lines_of(&placed)?, span: placed.span?, text })
        }))
    }

    fn position(&self, comment: &Comment, found: &Found) -> Result<Option<Position>> {
        let Some(file) = found.file else { return Ok(None) };
        let own = || self.link.commits.patch([&self.base, &self.request.head], file);
        let patch = file.patch.clone().map_or_else(own, Ok)?;
        let side = if comment.old_side { Side::Old } else { Side::New };
        Ok(patch::position(file, &patch, side, found.lines.clone()))
    }

    fn on_lines(
        &self,
        comment: &Comment,
        found: &Found,
        at: &Position,
        thread: Option<&Thread>,
    ) -> String {
        let kind = self.link.project.kind;
        let is_there = thread.and_then(|thread| thread.place.as_ref()).is_some_and(|place| {
            (&place.head, &place.path, place.side) == (&self.request.head, &at.path, at.side)
                && place.lines.as_ref().map(RangeInclusive::end) == Some(at.lines.end())
        });
        let change = replacement(comment).map(|new| {
            wording::suggestion(kind, found.lines.clone().count(), &found.replaced(new))
        });
        let range =
            (!kind.has_ranges && at.lines.start() != at.lines.end() && comment.thread.is_none())
                .then(|| format!("(On {}.)", wording::line_words(&at.lines)));
        let answered = wording::answered(comment).filter(|_| !is_there);
        paragraphs([answered, Some(wording::words(comment, change)), range].into_iter().flatten())
    }

    fn in_body(&self, placed: &Placed, found: Option<Found>) -> Result<String> {
        let comment = &placed.comment;
        let made = self.link.peer.forge_threads().as_made(comment)?;
        let side = if comment.old_side { "old " } else { "" };
        let lines = match (found, lines_of(placed).or_else(|| lines_of(&made?))) {
            (Some(found), _) => format!(", {side}{}", wording::line_words(&found.lines)),
            (None, Some(lines)) => {
                format!(", {side}{} in another version", wording::line_words(&lines))
            }
            (None, None) => String::new(),
        };
        let heading = self.name(comment).map(|name| format!("**{}{lines}**", wording::code(&name)));
        let quote = comment.quote().map(|quote| wording::fenced("", &mask(quote)));
        let change = replacement(comment).map(|new| match new {
            "" => "Delete this text.".to_owned(),
            new => format!("Replace it with:\n\n{}", wording::fenced("", new)),
        });
        let parts =
            [heading, quote, wording::answered(comment), Some(wording::words(comment, change))];
        Ok(paragraphs(parts.into_iter().flatten()))
    }
}

impl Found<'_> {
    /// A forge replaces whole lines, so this gives them with `new` in the span's place. Deleting
    /// all of them leaves no line.
    fn replaced(&self, new: &str) -> String {
        let whole = Lines::new(&self.text).span(self.lines.start() - 1..*self.lines.end());
        let (before, after) =
            (&self.text[whole.start..self.span.start], &self.text[self.span.end..whole.end]);
        let is_all = before.is_empty() && without_line_end(after).is_empty();
        match new.is_empty() && is_all {
            true => String::new(),
            false => [before, new.as_bytes(), after].concat().to_str_lossy().into_owned(),
        }
    }
}

/// What a draft puts in the place of its text. A deletion puts nothing there.
fn replacement(comment: &Comment) -> Option<&str> {
    let is_change = matches!(comment.kind, CommentKind::Suggestion | CommentKind::Deletion);
    (is_change && comment.thread.is_none())
        .then(|| comment.replacement.as_deref().unwrap_or_default())
}

fn lines_of(placed: &Placed) -> Option<RangeInclusive<usize>> {
    let (start, end) = (placed.start?, placed.end?);
    Some(start.line..=end.line - usize::from(end.column == 1 && end.line > start.line))
}
