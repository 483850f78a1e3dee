//! The kinds of text, and the sections that a text has before it is cut into passages.

use std::path::Path;

/// A definition, the text under a heading, or what lies between such parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// An offset in the text.
    pub start: usize,
    /// The headings above it, or the first line of the definition and of the one around it.
    pub title: String,
    /// The last heading, or the name that is defined.
    pub name: String,
    /// What the definition's comment says first.
    pub summary: String,
    pub is_definition: bool,
    /// Whether it is a test within a file of other code.
    pub is_test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Markdown,
    Prose,
    Code,
}

const LONGEST_TITLE: usize = 120;

impl Syntax {
    pub fn of(path: &Path) -> Self {
        match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "md" | "markdown" | "mdx" => Self::Markdown,
            "txt" | "rst" | "adoc" => Self::Prose,
            _ => Self::Code,
        }
    }
}

pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').scan(0, |at, line| Some((std::mem::replace(at, *at + line.len() + 1), line)))
}

pub fn shortened(title: &str) -> &str {
    &title[..title.floor_char_boundary(LONGEST_TITLE)]
}
