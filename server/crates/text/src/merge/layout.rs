//! Tells from the shape of a line how deep it stands, without knowing the text's language.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use crate::lines::Lines;

/// A line holds the deeper ones that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// `## Title`, or a title in another markup, with its level.
    Title(usize),
    /// `[section]`
    Section,
    /// A comment above some lines of a flat file. A blank line ends them.
    Caption,
    /// The first line of a record in a flat file. A blank line ends the record.
    Record,
    /// Any other line, by its indentation and what it is among the lines with the same.
    Indented(usize, Rank),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// `[section]` in settings that are indented as a whole, as in a YAML value or a string.
    Section,
    Line,
}

/// What only the whole of a file shows. Both of its versions are read with the same layout.
#[derive(Debug, Default)]
pub struct Layout<'a> {
    /// It has sections or indented bodies, so a single `#` starts a comment and not a title.
    is_code: bool,
    /// It has a section that is not indented, so an indented one is no list or attribute.
    has_sections: bool,
    /// It has an indented section with a setting below it, which no list or attribute has.
    has_indented_sections: bool,
    /// How the records of a flat file begin, as `Host` does in `Host a`, `User x`, `Host b`.
    record_forms: HashSet<&'a [u8]>,
}

impl<'a> Layout<'a> {
    pub fn of(texts: &[Lines<'a>; 2]) -> Self {
        let lines = || texts.iter().flat_map(|text| (0..text.count()).map(move |at| (text, at)));
        let has_sections = lines().any(|(text, at)| is_section(text.content(at)));
        let opens_body = |(text, at): (&Lines, usize)| {
            matches!(text.content(at).trim_ascii_end(), [.., b':' | b'{' | b'('])
                && matches!(text.content(at + 1), [b' ' | b'\t', ..])
        };
        let has_indented_sections = !has_sections
            && lines().any(|(text, at)| {
                is_section(text.content(at).trim_ascii()) && is_setting(text.content(at + 1))
            });
        let is_code = has_sections || has_indented_sections || lines().any(opens_body);
        let plain =
            Self { is_code, has_sections, has_indented_sections, record_forms: HashSet::new() };
        let is_title = |(text, at)| matches!(plain.depth(text, at), Some(Depth::Title(_)));
        if is_code || lines().any(is_title) {
            return plain;
        }
        Self { record_forms: record_forms(texts), ..plain }
    }

    /// `None` for a blank line.
    pub fn depth(&self, text: &Lines, at: usize) -> Option<Depth> {
        let (line, next) = (text.content(at).trim_ascii_end(), text.content(at + 1).trim_ascii());
        let indent = line.find_not_byteset(b" \t")?;
        let hashes = line.find_not_byteset(b"#").filter(|&end| line[end] == b' ').unwrap_or(0);
        let stands_alone = next.is_empty() && (at == 0 || is_blank(text, at - 1));
        let underline = |mark| next.len() >= line.len().max(3) && next.iter().all(|&it| it == mark);
        let continues_comment = || is_comment(line) && at > 0 && is_comment(text.content(at - 1));
        Some(if indent > 0 && !(self.has_sections && is_section(&line[indent..])) {
            let is_section = self.has_indented_sections && is_section(&line[indent..]);
            Depth::Indented(indent, if is_section { Rank::Section } else { Rank::Line })
        } else if hashes > 1 || (hashes == 1 && stands_alone && !self.is_code) {
            Depth::Title(hashes)
        } else if let Some(level) = b"=-~".iter().position(|&mark| underline(mark)) {
            Depth::Title(level + 1)
        } else if let Some(level) = marked_title(line) {
            Depth::Title(level)
        } else if is_section(&line[indent..]) {
            Depth::Section
        } else if self.record_forms.contains(form(line)) && !continues_comment() {
            if is_comment(line) { Depth::Caption } else { Depth::Record }
        } else {
            Depth::Indented(0, Rank::Line)
        })
    }
}

/// The level of a title in AsciiDoc, HTML or LaTeX. A bold line is a title below all others.
fn marked_title(line: &[u8]) -> Option<usize> {
    let latex = ["\\chapter", "\\section", "\\subsection", "\\subsubsection"];
    match line {
        [b'=', ..] => line.find_not_byteset(b"=").filter(|&end| line[end] == b' '),
        [b'<', b'h', level @ b'1'..=b'6', ..] => Some(usize::from(level - b'0')),
        [b'*', b'*', .., b'*', b'*'] => Some(7),
        _ => latex.iter().position(|command| line.starts_with_str(command)).map(|at| at + 1),
    }
}

/// The forms that begin a paragraph somewhere, and come again with lines of another form below them.
fn record_forms<'a>(texts: &[Lines<'a>; 2]) -> HashSet<&'a [u8]> {
    let (mut leading, mut repeated) = (HashSet::new(), HashSet::new());
    let mut last_seen = HashMap::new();
    for (side, text) in texts.iter().enumerate() {
        for at in 0..text.count() {
            let (line, next) = (text.content(at), text.content(at + 1));
            let is_short = (1..=4).contains(&line.fields().take(5).count());
            let is_head = is_short && !line[0].is_ascii_whitespace() && !closes(line);
            if !is_head || (form(line) == form(next) && !is_blank(text, at + 1)) {
                continue;
            }
            let above =
                at.checked_sub(1).map_or(&b""[..], |above| text.content(above).trim_ascii());
            let starts_paragraph = above.is_empty() || is_comment(above) || above == b"---";
            if starts_paragraph && !is_blank(text, at + 1) {
                leading.insert(form(line));
            }
            let (other_side, other) = last_seen.insert(form(line), (side, line)).unzip();
            // A setting whose value differs between the versions starts no second record.
            let is_renamed =
                other.is_some_and(|it| it != line) && line.find_byteset(b"=:").is_none();
            if other_side == Some(side) || is_renamed {
                repeated.insert(form(line));
            }
        }
    }
    &leading & &repeated
}

/// How a line begins: its first word, its tag or its first marks. Of a lone word, only the marks after it.
pub fn form(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    if let [b'<', name @ ..] = line {
        return &line[..=name.iter().take_while(|&&byte| is_letter(byte)).count()];
    }
    let starts_with_word = line.first().copied().is_some_and(is_letter);
    let end = line.iter().position(|&byte| is_letter(byte) != starts_with_word);
    let (first, rest) = line.split_at(end.unwrap_or(line.len()));
    if starts_with_word && !rest.iter().copied().any(is_letter) { rest } else { first.trim_end() }
}

/// `def total` of `def total(order):`. Any other line, such as `if (done) {`, stays whole.
pub fn without_parameters(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    let name = line.find_byte(b'(').map(|end| &line[..end]);
    let is_name =
        |name: &&[u8]| name.contains(&b' ') && name.last().copied().is_some_and(is_letter);
    name.filter(is_name).unwrap_or(line)
}

pub fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn is_blank(text: &Lines, at: usize) -> bool {
    text.content(at).trim_ascii().is_empty()
}

pub fn closes(line: &[u8]) -> bool {
    matches!(line, [b'}' | b']' | b')', ..] | [b'<', b'/', ..] | b"end" | b"fi" | b"done" | b"esac")
}

pub fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b';', ..] | [b'/', b'/', ..] | [b'-', b'-', b' ', ..])
}

/// Whether the lines below this one are apart from those above it.
pub fn ends_paragraph(line: &[u8]) -> bool {
    line.is_empty() || ["#else", "#elif", "#endif"].iter().any(|it| line.starts_with_str(it))
}

fn is_section(line: &[u8]) -> bool {
    let rest = line.find_byte(b']').map(|end| line[end..].trim_start_with(|it| it == ']'));
    line.starts_with(b"[")
        && rest.map(<[u8]>::trim_ascii).is_some_and(|rest| rest.is_empty() || is_comment(rest))
}

/// Such as `debug = true`, `log.level: 2` or `max connections=5`.
fn is_setting(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let is_key = |key: &[u8]| key.iter().all(|&byte| is_letter(byte) || b" .-".contains(&byte));
    line.find_byteset(b"=:").is_some_and(|end| is_key(&line[..end]))
        && !matches!(line, [.., b',' | b';' | b'{'])
}
