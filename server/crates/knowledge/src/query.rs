//! What is asked of the index, and what it gives back.

use std::path::PathBuf;

use countersign_text::lines::Position;
use serde::Serialize;

#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    pub by: By,
    /// The most passages.
    pub limit: usize,
    /// The most tokens in all excerpts together.
    pub tokens: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Words,
    Vectors,
    Both,
}

/// The vectors that can be compared with each other.
#[derive(Clone, Debug)]
pub struct Space {
    pub model: String,
    pub dimensions: usize,
}

#[derive(Clone, Debug)]
pub struct Ranked {
    /// Best first.
    pub passages: Vec<Passage>,
    /// How many of the index's passages a search by vectors could not see.
    pub unembedded: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Passage {
    /// From the workspace's root; else an absolute path, a page's URL or `run:ID`.
    pub path: String,
    pub start: Position,
    pub end: Position,
    /// Its line ends are LF, whatever the file's are.
    pub excerpt: String,
    /// Whether the positions count in text that was extracted from the file, and not in the file.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub extracted: bool,
    /// The page of a PDF. The positions count from its top.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<usize>,
    /// The real path to open. For a fetched page or a run, that is the saved copy.
    #[serde(skip)]
    pub file: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub files: usize,
    pub passages: usize,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

impl Query {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), by: By::Both, limit: 10, tokens: 4000 }
    }
}

impl Passage {
    /// `path:3-9`, or `path, page 2`.
    pub fn citation(&self) -> String {
        let Self { path, start, end, .. } = self;
        match self.page {
            Some(page) => format!("{path}, page {page}"),
            None if self.extracted => path.clone(),
            None if start.line == end.line => format!("{path}:{}", start.line),
            None => format!("{path}:{}-{}", start.line, end.line),
        }
    }
}
