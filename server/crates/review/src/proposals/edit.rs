//! An edit, cut into hunks that can be decided one by one and in any order.

use std::path::{Path, PathBuf};

use countersign_text::{Span, hunk};
use countersign_workspace::files::{File, Side, Version};
use countersign_workspace::{Hash, Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::store::Store;

/// What an agent wants one file to become. Paths are as the agent gave them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: PathBuf,
    pub renamed_to: Option<PathBuf>,
    /// What the agent saw there; `None` for a new file.
    pub before: Option<File>,
    /// `None` to delete it.
    pub after: Option<File>,
}

/// Who puts an approved edit on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Writer {
    /// Each hunk is applied as it is approved.
    Countersign,
    /// The agent writes, once every hunk is decided.
    Agent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: PathBuf,
    pub renamed_to: Option<PathBuf>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    pub changes: Vec<Change>,
    /// What the developer made of it before approving.
    pub amended: Option<Amended>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Amended {
    pub shown: Hash,
    pub typed: Hash,
    /// The text that `typed` took the place of, if it settled a conflict.
    pub conflict: Option<Hash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Create,
    Delete,
    Rename,
    Mode,
    /// Content that has no lines: a binary file, or a link.
    Replace,
    /// 0-based lines of `before` give way to lines of `after`.
    Lines {
        old: Span,
        new: Span,
    },
}

impl FileChange {
    pub(crate) fn is_void(&self) -> bool {
        self.before == self.after && self.renamed_to.is_none()
    }

    pub(crate) fn changes(&self) -> Vec<Change> {
        let (old, new) = match (&self.before, &self.after) {
            (None, None) => return Vec::new(),
            (None, Some(_)) => return vec![Change::Create],
            (Some(_), None) => return vec![Change::Delete],
            (Some(old), Some(new)) => (old, new),
        };
        let mut changes = Vec::from_iter(self.renamed_to.is_some().then_some(Change::Rename));
        if old.is_text() && new.is_text() {
            changes.extend((old.mode != new.mode).then_some(Change::Mode));
            let hunks = hunk::hunks(&old.content, &new.content).into_iter();
            changes.extend(hunks.map(|hunk::Hunk { old, new }| Change::Lines { old, new }));
        } else if old != new {
            changes.push(Change::Replace);
        }
        changes
    }
}

impl FileEdit {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.path].into_iter().chain(&self.renamed_to)
    }

    pub(crate) fn contents(&self) -> impl Iterator<Item = &Hash> {
        let sides = self.before.iter().chain(&self.after).map(|side| &side.content);
        sides.chain(self.amended.iter().flat_map(|amended| [&amended.shown, &amended.typed]))
    }

    /// What was `read` of this file's contents, or `None` if they were a secret's and are erased.
    pub(super) fn unless_erased<T>(&self, store: &Store, read: Result<T>) -> Result<Option<T>> {
        let is_erased = |content| store.has_content(content).is_ok_and(|has| !has);
        match read {
            Err(_) if self.contents().any(is_erased) => Ok(None),
            read => read.map(Some),
        }
    }

    pub(super) fn title(&self, workspace: &Workspace) -> String {
        let name = workspace.name(&self.path);
        match (&self.before, &self.after, &self.renamed_to) {
            (None, ..) => format!("create {name}"),
            (_, None, _) => format!("delete {name}"),
            (.., Some(to)) => format!("rename {name} to {}", workspace.name(to)),
            _ => format!("edit {name}"),
        }
    }

    /// The file with only those of its hunks that are `applied`.
    pub(crate) fn with(&self, store: &Store, applied: &[bool]) -> Result<Side> {
        let (mut file, after) = (store.load(&self.before)?, store.load(&self.after)?);
        let chosen = || self.changes.iter().zip(applied).filter(|(_, on)| **on).map(|pair| pair.0);
        if chosen()
            .any(|change| matches!(change, Change::Create | Change::Delete | Change::Replace))
        {
            file = after;
        } else if let (Some(file), Some(after)) = (&mut file, after) {
            let hunks = chosen().filter_map(Change::lines);
            file.content = hunk::apply(&file.content, &after.content, hunks);
            if chosen().any(|change| *change == Change::Mode) {
                file.mode = after.mode;
            }
        }
        Ok(Side { path: self.path_with(applied).to_owned(), file })
    }

    pub(super) fn path_with(&self, applied: &[bool]) -> &Path {
        let renamed = self.changes.iter().zip(applied).any(|pair| pair == (&Change::Rename, &true));
        self.renamed_to.as_ref().filter(|_| renamed).unwrap_or(&self.path)
    }
}

impl Change {
    pub(super) fn lines(&self) -> Option<hunk::Hunk> {
        let Self::Lines { old, new } = self else { return None };
        Some(hunk::Hunk { old: old.clone(), new: new.clone() })
    }
}
