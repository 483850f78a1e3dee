//! What the journal keeps: each entry is the writes of one edit, command or undo.

use std::path::PathBuf;

use countersign_workspace::Workspace;
use countersign_workspace::files::Version;
use serde::{Deserialize, Serialize};

use crate::steps::StepId;
use crate::{EditorId, EntryId, RunId, record};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: EntryId,
    pub run: RunId,
    pub step: Option<StepId>,
    pub origin: Origin,
    pub writes: Vec<Write>,
    /// False while the entry is only an intent, whose files may be partly written.
    pub done: bool,
}

record!(Entry, EntryId, "journal", "journal entry");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The developer decided on this edit.
    Decision,
    /// The developer reverted unread hunks, or took that back. It is no part of the run's history.
    Revert,
    /// A policy let this edit through.
    Policy,
    /// Seen by a checkpoint around a command, so another program may have written some of it.
    Command {
        command: String,
        /// These changed too, and cannot be restored.
        uncovered: Vec<PathBuf>,
        /// The same, for files that git ignores.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        ignored: Vec<PathBuf>,
        /// The entries for the same changes of the other runs that had a command running.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        twins: Vec<Twin>,
    },
    Undo {
        entries: Vec<EntryId>,
        /// The files and folders in which their writes were left as they are.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        skipped: Vec<PathBuf>,
        /// Where several runs were undone as one step, the undo that holds the writes of them all.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        part_of: Option<EntryId>,
    },
    /// Takes back the latest undo that stands.
    Redo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Twin {
    pub entry: EntryId,
    pub run: RunId,
}

/// What happened to one file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Write {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// The editor in whose unsaved buffer it was made, and not on disk.
    pub editor: Option<EditorId>,
    /// The nearest folder above `path` that was there before; undo removes those below it.
    pub floor: PathBuf,
    /// Whether a command moved the file here from a place that no snapshot covers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_moved_in: bool,
}

impl Entry {
    pub(crate) fn twins(&self) -> &[Twin] {
        match &self.origin {
            Origin::Command { twins, .. } => twins,
            _ => &[],
        }
    }

    /// The oldest among it and its twins. Only that one has edits in the unread diff.
    pub(crate) fn first_twin(&self) -> EntryId {
        self.twins().iter().map(|twin| twin.entry).fold(self.id, Ord::min)
    }

    /// The files that a command changed and that undo cannot restore.
    pub fn uncovered(&self) -> &[PathBuf] {
        match &self.origin {
            Origin::Command { uncovered, .. } => uncovered,
            _ => &[],
        }
    }

    /// The ignored files that a command changed or deleted.
    pub fn ignored(&self) -> &[PathBuf] {
        match &self.origin {
            Origin::Command { ignored, .. } => ignored,
            _ => &[],
        }
    }
}

impl Write {
    pub fn old_path(&self) -> &PathBuf {
        self.renamed_from.as_ref().unwrap_or(&self.path)
    }

    /// Its path, and the one that it had before a rename.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.renamed_from.iter().chain([&self.path])
    }

    pub(super) fn is_void(&self) -> bool {
        self.before == self.after && self.renamed_from.is_none()
    }

    pub(crate) fn is_under(&self, paths: &[PathBuf]) -> bool {
        self.paths().any(|own| paths.iter().any(|path| own.starts_with(path)))
    }

    /// Such as "changed src/main.rs".
    pub fn title(&self, workspace: &Workspace) -> String {
        let name = workspace.name(&self.path);
        match (&self.before, &self.after, &self.renamed_from) {
            (None, ..) => format!("created {name}"),
            (_, None, _) => format!("deleted {name}"),
            (.., Some(from)) => format!("renamed {} to {name}", workspace.name(from)),
            _ => format!("changed {name}"),
        }
    }
}
