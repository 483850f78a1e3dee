//! Cuts a text into passages at its headings or definitions, within a token budget.

use countersign_text::Span;
use countersign_text::lines::Position;

use crate::definitions;
use crate::section::{Section, Syntax, lines, shortened};

#[derive(Debug, PartialEq, Eq)]
pub struct Chunk {
    pub start: Position,
    pub end: Position,
    pub section: Section,
    /// Whether the chunk before it is of the same section.
    pub goes_on: bool,
    pub text: String,
}

pub const BYTES_PER_TOKEN: usize = 4;
/// 256 tokens are what small embedding models read.
const LONGEST: usize = 256 * BYTES_PER_TOKEN;
pub fn chunks(text: &str, syntax: Syntax) -> Vec<Chunk> {
    let text = &text.replace("\r\n", "\n");
    let mut cursor = Cursor { text, offset: 0, position: Position { line: 1, column: 1 } };
    let mut starts = match syntax {
        Syntax::Markdown => headings(text),
        Syntax::Prose => Vec::new(),
        Syntax::Code => definitions::sections(text),
    };
    if starts.first().is_none_or(|first| first.start > 0) {
        starts.insert(0, Section::default());
    }
    let mut chunks = Vec::new();
    for (at, section) in starts.iter().enumerate() {
        let end = starts.get(at + 1).map_or(text.len(), |next| next.start);
        let (mut rest, earlier) = (trimmed(text, section.start..end), chunks.len());
        while !rest.is_empty() {
            let cut = rest.start + first_cut(&text[rest.clone()]);
            let span = trimmed(text, rest.start..cut);
            rest = trimmed(text, cut..rest.end);
            if !span.is_empty() {
                let (start, end) = (cursor.advance(span.start), cursor.advance(span.end));
                let (section, goes_on) = (section.clone(), chunks.len() > earlier);
                chunks.push(Chunk { start, end, section, goes_on, text: text[span].into() });
            }
        }
    }
    chunks
}

/// Where each section starts, and the headings that it lies under.
fn headings(text: &str) -> Vec<Section> {
    let (mut starts, mut trail) = (Vec::<Section>::new(), Vec::<(usize, &str)>::new());
    let (mut fence, mut has_body) = (None, true);
    let mut lines = lines(text).peekable();
    while let Some((at, line)) = lines.next() {
        let marks = line.trim_start();
        let run = |mark| &marks[..marks.len() - marks.trim_start_matches(mark).len()];
        let hashes = run('#').len();
        let is_underline = |next: &(usize, &str), mark| {
            next.1.len() > 2
                && next.1.trim_end().trim_matches(mark).is_empty()
                && !next.1.starts_with(' ')
        };
        let heading = if let Some(open) = fence {
            fence = fence.filter(|_| !marks.starts_with(open));
            None
        } else if let Some(open) = [run('`'), run('~')].into_iter().find(|run| run.len() > 2) {
            fence = Some(open);
            None
        } else if line.starts_with('#') && hashes <= 6 && line[hashes..].starts_with(' ') {
            Some((hashes, line[hashes..].trim()))
        } else if line.starts_with(char::is_alphanumeric) {
            let mut levels = [(1, '='), (2, '-')].into_iter();
            let level = levels.find(|it| lines.next_if(|next| is_underline(next, it.1)).is_some());
            level.map(|(level, _)| (level, line.trim()))
        } else {
            None
        };
        let Some((level, heading)) = heading else {
            has_body |= !marks.is_empty();
            continue;
        };
        trail.retain(|above| above.0 < level);
        trail.push((level, shortened(heading)));
        // A heading with nothing under it belongs to the next one.
        let start = starts.pop_if(|_| !has_body).map_or(at, |empty| empty.start);
        let title = Vec::from_iter(trail.iter().map(|it| it.1)).join(" > ");
        starts.push(Section {
            start,
            title,
            name: shortened(heading).to_owned(),
            ..Section::default()
        });
        has_body = false;
    }
    starts
}

/// Where the first passage of `text` ends: after a paragraph, else a line, else a word.
fn first_cut(text: &str) -> usize {
    if text.len() <= LONGEST {
        return text.len();
    }
    // Aims at even parts, so that no scrap is left over.
    let longest = LONGEST.min(text.len() - LONGEST / 4);
    let (from, to) = (text.floor_char_boundary(LONGEST / 4), text.floor_char_boundary(longest));
    let after = |gap: &str| text[from..to].rfind(gap).map(|at| from + at + gap.len());
    ["\n\n", "\n", ". ", " ", ","].into_iter().find_map(after).unwrap_or(to)
}

/// Without blank lines before it or white space after it. The first line keeps its indentation.
fn trimmed(text: &str, span: Span) -> Span {
    let part = text[span.clone()].trim_end();
    let blank = part.len() - part.trim_start().len();
    let start = part[..blank].rfind('\n').map_or(0, |at| at + 1);
    let start = if blank - start > LONGEST / 4 { blank } else { start };
    span.start + start..span.start + part.len()
}

/// Turns offsets into lines and columns. It only moves forward, so a very long line is scanned
/// once.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    position: Position,
}

impl Cursor<'_> {
    fn advance(&mut self, offset: usize) -> Position {
        for c in self.text[self.offset..offset].chars() {
            let Position { line, column } = self.position;
            self.position = match c {
                '\n' => Position { line: line + 1, column: 1 },
                _ => Position { line, column: column + 1 },
            };
        }
        self.offset = offset;
        self.position
    }
}

#[cfg(test)]
mod tests {
    use countersign_text::lines::Lines;
    use proptest::prelude::*;

    use super::*;

    fn outline(text: &str, syntax: Syntax) -> Vec<String> {
        let line = |it: Chunk| format!("{}-{} {}", it.start.line, it.end.line, it.section.title);
        chunks(text, syntax).into_iter().map(line).collect()
    }

    #[test]
    fn markdown_is_cut_at_headings_outside_code() {
        let text = "# Top\n\n## One\n```sh\n# no\n```\n\nTwo\n---\nb\n# Next\nc\n";
        assert_eq!(
            outline(text, Syntax::Markdown),
            ["1-6 Top > One", "8-10 Top > Two", "11-12 Next"]
        );
    }

    #[test]
    fn a_definition_keeps_its_comment_and_names_all_its_parts() {
        let body = |lines| "    step(of, the, work);\n".repeat(lines);
        let text = format!(
            "/// One.\n#[inline]\npub(crate) fn one() {{\n{}}}\n\n// Two.\nint two(void) {{\n{}}}\n",
            body(5),
            body(60)
        );
        let expected = ["1-9 pub(crate) fn one()", "11-52 int two(void)", "53-73 int two(void)"];
        assert_eq!(outline(&text, Syntax::Code), expected);
    }

    proptest! {
        #[test]
        fn chunks_are_exact_bounded_and_lose_no_text(
            text in "(word |é😀|\u{3000}#|x{700}| {600}|\n|\r\n|\n\n|\n## h\n|\n===\n|\n```\n|\nfn f\\(\\) \\{\n|\n// c){0,60}",
            syntax in prop::sample::select(&[Syntax::Markdown, Syntax::Prose, Syntax::Code][..]),
        ) {
            let (lines, mut all) = (Lines::new(text.as_bytes()), String::new());
            let offset = |position| lines.offset(position).unwrap();
            for chunk in chunks(&text, syntax) {
                let cited = text[offset(chunk.start)..offset(chunk.end)].replace("\r\n", "\n");
                prop_assert_eq!(&cited, &chunk.text);
                prop_assert!(cited.len() <= LONGEST && !cited.trim().is_empty());
                all.extend(cited.split_whitespace());
            }
            prop_assert_eq!(all, text.split_whitespace().collect::<String>());
        }
    }
}
