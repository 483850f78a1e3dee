//! Undoes what terminals and editors do to a patch on its way here, and walks its lines.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::error::{PatchError, Problem};
use crate::lines::{utf16_order, with_line_ends, without_bom, without_line_end};

/// The patch without a BOM, colours, or CR or CRLF line ends of its own.
pub fn clean(input: &[u8]) -> Result<Cow<'_, [u8]>, PatchError> {
    if utf16_order(input).is_some() {
        return Err(Problem::Utf16.into());
    }
    // Only header lines tell: in a hunk, an escape or a CR may be the file's own.
    let is_header = |line: &[u8]| line.starts_with(b"diff --git ") || line.starts_with(b"@@");
    let mut text = Cow::Borrowed(without_bom(input));
    // Patches that were joined have one each.
    if text.contains_str("\n\u{feff}") {
        text = Cow::Owned(text.replace("\n\u{feff}", "\n"));
    }
    let starts_lines = |end: &str| {
        ["@@", "+++ ", "\x1b[", "index ", "old mode ", "rename to "]
            .iter()
            .any(|start| text.contains_str([end, start].concat()))
    };
    if starts_lines("\r") && !starts_lines("\n") {
        text = Cow::Owned(text.replace("\r\n", "\n").replace("\r", "\n"));
    }
    if text.lines().any(|line| line.starts_with(b"\x1b[") && is_header(&without_colours(line))) {
        text = Cow::Owned(without_colours(&text));
    }
    if text
        .lines_with_terminator()
        .find(|line| is_header(line))
        .is_some_and(|line| line.ends_with(b"\r\n"))
    {
        text = Cow::Owned(with_line_ends(&text, b"\n"));
    }
    Ok(text)
}

fn without_colours(text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split_str(b"\x1b[");
    let mut out = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        match piece.find_not_byteset(b"0123456789;") {
            Some(end) if piece[end] == b'm' => out.extend_from_slice(&piece[end + 1..]),
            _ => out.extend([b"\x1b[", piece].concat()),
        }
    }
    out
}

pub struct Cursor<'a> {
    rest: &'a [u8],
    /// The 1-based number of the next line.
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text, line: 1 }
    }

    /// A coming line, without its line end.
    pub fn peek(&self, ahead: usize) -> Option<&'a [u8]> {
        self.rest.lines_with_terminator().nth(ahead).map(without_line_end)
    }

    /// The coming lines, without their line ends.
    pub fn coming(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.rest.lines()
    }

    pub fn sees(&self, ahead: usize, start: &str) -> bool {
        self.peek(ahead).is_some_and(|line| line.starts_with_str(start))
    }

    /// Takes the next line, with its line end.
    pub fn advance(&mut self) -> &'a [u8] {
        let line = self.rest.lines_with_terminator().next().unwrap_or_default();
        self.rest = &self.rest[line.len()..];
        self.line += 1;
        line
    }

    pub fn at_file_names(&self) -> bool {
        self.sees(0, "--- ") && self.sees(1, "+++ ")
    }

    pub fn error(&self, problem: Problem) -> PatchError {
        problem.at(self.line)
    }
}
