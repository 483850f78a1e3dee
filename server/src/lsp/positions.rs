//! Between byte offsets and the protocol's positions, in each of its three encodings.

use bstr::ByteSlice;
use countersign_text::Span;
use ropey::Rope;
use tower_lsp_server::ls_types::{Position, PositionEncodingKind};

use super::ext::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    /// The client's first choice that we know, else the one that every client must know.
    pub fn choose(offered: &[PositionEncodingKind]) -> Self {
        let known = |kind: &PositionEncodingKind| {
            [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|own| own.kind() == *kind)
        };
        offered.iter().find_map(known).unwrap_or(Self::Utf16)
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    /// How many code units come before this byte.
    fn units(self, text: &Rope, offset: usize) -> usize {
        match self {
            // In ASCII all three agree, and most source text is ASCII.
            _ if text.len_chars() == text.len_bytes() => offset,
            Self::Utf8 => offset,
            Self::Utf16 => text.char_to_utf16_cu(text.byte_to_char(offset)),
            Self::Utf32 => text.byte_to_char(offset),
        }
    }

    pub fn position(self, text: &Rope, offset: usize) -> Position {
        let offset = offset.min(text.len_bytes());
        let line = text.byte_to_line(offset);
        let character = self.units(text, offset) - self.units(text, text.line_to_byte(line));
        Position::new(line as u32, character as u32)
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(self, text: &Rope, position: Position) -> usize {
        if position.line as usize >= text.len_lines() {
            return text.len_bytes();
        }
        let line = line_content(text, position.line as usize);
        let units = (self.units(text, line.start) + position.character as usize)
            .min(self.units(text, line.end));
        text.char_to_byte(match self {
            Self::Utf8 => text.byte_to_char(units),
            Self::Utf16 => text.utf16_cu_to_char(units),
            Self::Utf32 => units,
        })
    }

    pub fn range(self, text: &Rope, span: &Span) -> Range {
        let start = self.position(text, span.start);
        // Most spans are a few words of one chunk, which saves two walks down the rope.
        let (chunk, from, ..) = text.chunk_at_byte(span.start.min(text.len_bytes()));
        let covered = chunk.get(span.start - from..span.end - from);
        let is_plain =
            covered.is_some_and(|text| text.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        let on_line = || Position::new(start.line, start.character + span.len() as u32);
        Range { start, end: if is_plain { on_line() } else { self.position(text, span.end) } }
    }

    pub fn span(self, text: &Rope, range: Range) -> Span {
        let (start, end) = (self.offset(text, range.start), self.offset(text, range.end));
        start.min(end)..start.max(end)
    }
}

/// The 0-based line without its line end.
pub fn line_content(text: &Rope, line: usize) -> Span {
    without_line_end(text, text.line_to_byte(line)..text.line_to_byte(line + 1))
}

pub fn without_line_end(text: &Rope, mut span: Span) -> Span {
    for end in *b"\n\r" {
        if !span.is_empty() && text.get_byte(span.end - 1) == Some(end) {
            span.end -= 1;
        }
    }
    span
}

/// Where a span of `bytes` lies once they are decoded, which widens each byte that is not UTF-8.
pub fn decoded_span(bytes: &[u8], is_utf8: bool, span: Span) -> Span {
    let decoded = |offset| if is_utf8 { offset } else { bytes[..offset].to_str_lossy().len() };
    decoded(span.start)..decoded(span.end)
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;

    use super::*;

    pub const TEXT: &str = "(a|é|😀|\u{2028}|\u{c}|\n|\r\n|\r){0,24}";

    pub fn encodings() -> impl Strategy<Value = Encoding> {
        prop::sample::select(vec![Encoding::Utf8, Encoding::Utf16, Encoding::Utf32])
    }

    /// Each place where a cursor can be, counted the slow way.
    pub fn cursors(text: &str, encoding: Encoding) -> Vec<(usize, Position)> {
        let (mut all, mut at) = (vec![(0, Position::new(0, 0))], Position::new(0, 0));
        for (offset, letter) in text.char_indices() {
            match (letter, encoding) {
                ('\r', _) if text[offset..].starts_with("\r\n") => continue,
                ('\r' | '\n', _) => at = Position::new(at.line + 1, 0),
                (_, Encoding::Utf8) => at.character += letter.len_utf8() as u32,
                (_, Encoding::Utf16) => at.character += letter.len_utf16() as u32,
                (_, Encoding::Utf32) => at.character += 1,
            }
            all.push((offset + letter.len_utf8(), at));
        }
        all
    }

    proptest! {
        #[test]
        fn positions_count_as_the_protocol_says(text in TEXT, encoding in encodings()) {
            let rope = Rope::from_str(&text);
            for (offset, position) in cursors(&text, encoding) {
                prop_assert_eq!(encoding.position(&rope, offset), position);
                prop_assert_eq!(encoding.offset(&rope, position), offset);
                for (end, to) in cursors(&text, encoding).into_iter().filter(|(end, _)| *end >= offset) {
                    prop_assert_eq!(encoding.range(&rope, &(offset..end)), Range { start: position, end: to });
                }
            }
        }

        #[test]
        fn any_position_is_on_a_character(text in TEXT, encoding in encodings(), line in 0..30u32, character in 0..99u32) {
            let offset = encoding.offset(&Rope::from_str(&text), Position::new(line, character));
            prop_assert!(text.is_char_boundary(offset));
        }
    }
}
