//! Lines, line ends, and positions as people count them.

use bstr::ByteSlice;

use crate::Span;

pub const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A place in a text. Both numbers are 1-based, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

/// The lines of a text, each with its line end. A final line end starts no further line.
#[derive(Debug)]
pub struct Lines<'a> {
    text: &'a [u8],
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut starts = vec![0];
        starts.extend(text.find_iter(b"\n").map(|at| at + 1));
        Self { text, starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len() - usize::from(self.starts.last() == Some(&self.text.len()))
    }

    /// The bytes that these 0-based lines cover. Lines past the end are empty.
    pub fn span(&self, lines: Span) -> Span {
        let start = |line| self.starts.get(line).copied().unwrap_or(self.text.len());
        start(lines.start)..start(lines.end)
    }

    pub fn slice(&self, lines: Span) -> &'a [u8] {
        &self.text[self.span(lines)]
    }

    /// The 0-based line without its line end.
    pub fn content(&self, line: usize) -> &'a [u8] {
        without_line_end(self.slice(line..line + 1))
    }

    /// The 0-based line that holds this byte.
    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.line_of(offset);
        Position {
            line: line + 1,
            column: self.text[self.starts[line]..offset].chars().count() + 1,
        }
    }

    /// `None` if the text has no such line, or the line is too short.
    pub fn offset(&self, position: Position) -> Option<usize> {
        let line = position.line.checked_sub(1)?;
        let start = *self.starts.get(line)?;
        let content = self.content(line);
        let mut boundaries = content.char_indices().map(|(at, ..)| at).chain([content.len()]);
        Some(start + boundaries.nth(position.column.checked_sub(1)?)?)
    }
}

/// 0-based lines as people name them: "4", or "4-6".
pub fn line_numbers(lines: &Span) -> String {
    match lines.len() {
        0 | 1 => (lines.start + 1).to_string(),
        _ => format!("{}-{}", lines.start + 1, lines.end),
    }
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n").map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix(BOM).unwrap_or(text)
}

/// The line end that most lines of `text` have, if it has any.
pub fn line_end(text: &[u8]) -> Option<&'static [u8]> {
    let (all, crlf) = (text.find_iter(b"\n").count(), text.find_iter(b"\r\n").count());
    (all > 0).then_some(if crlf * 2 > all { b"\r\n" } else { b"\n" })
}

/// `text` with each of its line ends replaced by `end`.
pub fn with_line_ends(text: &[u8], end: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for line in text.lines_with_terminator() {
        out.extend_from_slice(without_line_end(line));
        if line.ends_with(b"\n") {
            out.extend_from_slice(end);
        }
    }
    out
}

/// How to read the pairs of bytes of a text that starts as UTF-16 does, with or without a BOM.
pub fn utf16_order(text: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match text {
        [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(u16::from_le_bytes),
        [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

pub fn is_binary(content: &[u8]) -> bool {
    content.find_byte(0).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn positions_and_offsets_agree(text in "(a|é|😀|\u{2028}|\u{c}|\n){0,30}") {
            let lines = Lines::new(text.as_bytes());
            for offset in (0..=text.len()).filter(|&at| text.is_char_boundary(at)) {
                prop_assert_eq!(lines.offset(lines.position(offset)), Some(offset));
            }
        }
    }

    #[test]
    fn a_column_past_the_line_is_refused() {
        let lines = Lines::new(b"ab\r\nc");
        assert_eq!(lines.offset(Position { line: 1, column: 3 }), Some(2));
        assert_eq!(lines.offset(Position { line: 1, column: 4 }), None);
        assert_eq!(lines.offset(Position { line: 3, column: 1 }), None);
    }
}
