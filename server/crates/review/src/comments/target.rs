//! The text that a comment is put on, as a person names it: by range or by quote.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::lines::{Lines, Position, with_line_ends};
use countersign_workspace::{Error, Result, count, fail, files};

/// What a comment is put on: a span of a file's text, or all of it.
#[derive(Clone, Debug)]
pub struct Target {
    pub path: PathBuf,
    /// As the writer saw it, without a BOM.
    pub text: Vec<u8>,
    pub span: Option<Span>,
}

impl Target {
    /// The whole of a text file on disk. `path` is real.
    pub fn file(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        let text =
            text.ok_or_else(|| Error::new(format!("there is no file {}", path.display())))?;
        Ok(Self { path: path.to_owned(), text, span: None })
    }

    /// Narrows it to `L[:C][-L[:C]]`. An end without a column is the end of its line.
    pub fn at(self, range: &str) -> Result<Self> {
        let lines = Lines::new(&self.text);
        let name = self.path.display();
        let offset = |text: &str, is_end: bool| {
            let malformed = || {
                Error::new(format!("`{range}` is not a range")).hint(
                    "write LINE[:COLUMN][-LINE[:COLUMN]], counting from 1, such as 12 or 12:5-14:2",
                )
            };
            let number =
                |text: &str| text.trim().parse().ok().filter(|n| *n > 0).ok_or_else(malformed);
            let (line, column) = text.split_once(':').map_or((text, None), |(l, c)| (l, Some(c)));
            let (line, column): (usize, _) = (number(line)?, column.map(number).transpose()?);
            if line > lines.count().max(1) + usize::from(is_end && column == Some(1)) {
                fail!("{name} has {}, so there is no line {line}", count(lines.count(), "line"));
            }
            let start = lines.span(line - 1..line).start;
            match column {
                None if is_end => Ok(start + lines.content(line - 1).len()),
                None | Some(1) => Ok(start),
                Some(column) => lines.offset(Position { line, column }).ok_or_else(|| {
                    let length = count(lines.content(line - 1).chars().count(), "character");
                    Error::new(format!(
                        "line {line} of {name} has {length}, so there is no column {column}"
                    ))
                }),
            }
        };
        let own_line = range.split(':').next().unwrap_or(range);
        let (start, end) = range.split_once('-').unwrap_or((range, own_line));
        let span = offset(start, false)?..offset(end, true)?;
        if span.start > span.end {
            fail!("the range {range} ends before it starts");
        }
        Ok(Self { span: Some(span), ..self })
    }

    /// Narrows it to the one place that has this text.
    pub fn quoting(self, quote: &str) -> Result<Self> {
        let forms = [
            quote.into(),
            with_line_ends(quote.as_bytes(), b"\n"),
            with_line_ends(quote.as_bytes(), b"\r\n"),
        ];
        let name = self.path.display();
        let Some(form) = forms.iter().find(|form| !form.is_empty() && self.text.contains_str(form))
        else {
            fail!("{name} does not contain the quoted text");
        };
        let found: Vec<_> = self.text.find_iter(form).take(10).collect();
        if let [start] = found[..] {
            return Ok(Self { span: Some(start..start + form.len()), ..self });
        }
        let lines = Lines::new(&self.text);
        let numbers: Vec<_> = found.iter().map(|at| (lines.line_of(*at) + 1).to_string()).collect();
        Err(Error::new(format!(
            "the quoted text is in {name} more than once: lines {}",
            numbers.join(", ")
        ))
        .hint("quote more of it, or give the range"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn any_range_is_refused_or_lies_on_characters(text in "(a|é|\n|\r\n){0,8}", range in "[0-4]{0,2}(:[0-4]?)?(-[0-4]?(:[0-4])?)?.?") {
            let whole = Target { path: "a".into(), text: text.clone().into_bytes(), span: None };
            proptest::prop_assert!(whole.at(&range).map_or(true, |target| text.get(target.span.unwrap()).is_some()));
        }
    }
}
