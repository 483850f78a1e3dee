//! Markdown documents that Countersign writes for the developer to read in an editor.

use countersign_workspace::{Context, Hash, Home, Result};
use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::{AgentId, CommentId, ProposalId, ReviewId, RunId};

const MESSAGE: &str = "-message.md";

#[derive(Clone, Debug)]
pub struct Document {
    pub path: PathBuf,
    pub text: String,
    /// What stands on which 0-based lines.
    pub places: Vec<(Topic, countersign_text::Span)>,
    lines: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    /// A whole proposal or, with a 1-based number, one of its hunks.
    Proposal(ProposalId, Option<usize>),
    Comment(CommentId),
    /// A fault in a plan, or a gap.
    Fault(String),
}

impl Document {
    pub fn new(path: PathBuf) -> Self {
        Self { path, text: String::new(), places: Vec::new(), lines: 0 }
    }

    /// Replaces its file in one step. Every editor on the folder may be doing the same, and any of
    /// them can make it again, so it takes no lock and does not wait for the disk.
    pub fn write(&self, home: &Home) -> Result<()> {
        let folder = home.folder(self.path.parent().unwrap_or(&home.data))?;
        let write = || -> std::io::Result<()> {
            let mut staged = tempfile::NamedTempFile::new_in(folder)?;
            staged.write_all(self.text.as_bytes())?;
            Ok(staged.persist(&self.path).map(drop)?)
        };
        write().context(format_args!("cannot write {}", self.path.display()))
    }

    pub fn line(&mut self, text: impl Display) {
        let text = format!("{}\n", text.to_string().trim_end_matches('\n'));
        self.lines += text.matches('\n').count();
        self.text.push_str(&text);
    }

    /// Adds text after a blank line.
    pub fn block(&mut self, text: impl Display) {
        self.line("");
        self.line(text);
    }

    /// Says that what `write` adds is about `topic`.
    pub fn about(&mut self, topic: Topic, write: impl FnOnce(&mut Self)) {
        let start = self.lines;
        write(self);
        self.places.push((topic, start..self.lines));
    }
}

pub fn plan_path(home: &Home, run: RunId) -> PathBuf {
    home.data.join("plans").join(format!("{run}.md"))
}

pub fn review_path(home: &Home, review: ReviewId) -> PathBuf {
    home.data.join("reviews").join(format!("{review}.md"))
}

/// The file of one of an agent's messages.
pub fn message_path(home: &Home, agent: AgentId, message: &Hash) -> PathBuf {
    home.data.join("messages").join(format!("{message:.8}")).join(format!("{agent}{MESSAGE}"))
}

/// The agent whose message this file holds.
pub fn message_author(home: &Home, path: &Path) -> Option<AgentId> {
    named_author(path).filter(|_| path.starts_with(home.data.join("messages")))
}

/// Whether this is named like the file of a message.
pub fn is_message(path: &Path) -> bool {
    named_author(path).is_some()
}

fn named_author(path: &Path) -> Option<AgentId> {
    path.file_name()?.to_str()?.strip_suffix(MESSAGE)?.parse().ok()
}

/// The list of the comments that no file of this workspace shows.
pub fn comments_path(home: &Home, root: &Path) -> PathBuf {
    home.data.join("comments").join(Hash::of_path(root).to_string()).join("comments.md")
}

/// Whether this document is about many files, so that a comment made in it is on the whole review.
pub fn is_overview(home: &Home, path: &Path) -> bool {
    documented_review(home, path).is_some() || path.starts_with(home.data.join("comments"))
}

/// The run whose plan document this is.
pub fn planned_run(home: &Home, path: &Path) -> Option<RunId> {
    id_of(path).filter(|run| plan_path(home, *run) == path)
}

/// The review whose document this is.
pub fn documented_review(home: &Home, path: &Path) -> Option<ReviewId> {
    id_of(path).filter(|review| review_path(home, *review) == path)
}

fn id_of<Id: FromStr>(path: &Path) -> Option<Id> {
    path.file_stem()?.to_str()?.parse().ok()
}
