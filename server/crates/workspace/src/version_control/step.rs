//! The steps that version control takes a file through.

use std::path::PathBuf;

use sha1::{Digest, Sha1};

/// All that happened to one file, which may have been renamed on the way.
#[derive(Clone, Debug, Default)]
pub struct Story {
    /// Where it was at first. `None` for a file that took the place of a renamed one.
    pub origin: Option<PathBuf>,
    pub steps: Vec<Step>,
}

/// One change between two versions that the repository holds. `None` where there is no file.
#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    /// Where the file is after the step.
    pub path: PathBuf,
    pub from: Option<Blob>,
    pub to: Option<Blob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// The change was in the work tree, and a commit or a stash took it from there.
    Recorded,
    /// Version control made the change in the work tree.
    Moved,
    /// The same, unless it left the files alone: a hard and a soft reset are logged alike.
    ProbablyMoved,
    /// The change left the stash, so it either came back to the work tree or was thrown away.
    Unstashed,
    /// The change is in a stash or on a branch, from which it may have been taken with no trace.
    PerhapsApplied,
    /// If the new version holds a conflict, git wrote it to the file when it applied a stash.
    Conflicted,
}

/// One version of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Blob {
    /// An object, with git's mode.
    Stored { id: String, mode: u32 },
    /// What a merge of base, ours and theirs left to be resolved. Git keeps no copy of that.
    Merge(Box<[Option<Blob>; 3]>),
    /// A conflict in a commit of jj, as jj writes it out.
    Written { content: Vec<u8>, mode: u32 },
}

/// The first 64 bits of the id that git gives a content, in a repository that uses SHA-1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortId(pub u64);

impl ShortId {
    pub fn of(content: &[u8]) -> Self {
        let header = format!("blob {}\0", content.len());
        let id = Sha1::new().chain_update(header).chain_update(content).finalize();
        Self(id[..8].iter().fold(0, |start, byte| start << 8 | u64::from(*byte)))
    }

    pub fn starts(self, id: &str) -> bool {
        id.get(..16).is_some_and(|start| u64::from_str_radix(start, 16) == Ok(self.0))
    }
}

/// A step of a whole work tree. The texts name commits or trees, and an empty one is no files.
pub(super) enum TreeStep {
    Plain(StepKind, String, String),
    /// A merge stopped at a conflict, and `result` was committed.
    Resolved {
        base: String,
        ours: String,
        theirs: String,
        result: String,
    },
}

pub(super) fn push(steps: &mut Vec<TreeStep>, kind: StepKind, from: &str, to: &str) {
    if from != to {
        steps.push(TreeStep::Plain(kind, from.to_owned(), to.to_owned()));
    }
}

/// Adds a move, as a part of the one before it if there is one.
pub(super) fn move_on(steps: &mut Vec<TreeStep>, from: &str, to: &str) {
    match steps.last_mut() {
        Some(TreeStep::Plain(StepKind::Moved, _, end)) if end == from => to.clone_into(end),
        _ => push(steps, StepKind::Moved, from, to),
    }
}
