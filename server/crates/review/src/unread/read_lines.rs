//! What the developer has approved or kept of agents' edits, so that a review need not show it again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use countersign_workspace::files::File;
use countersign_workspace::{Hash, Result, Workspace};

use super::list::{Source, Unread};
use crate::edits::MarkKind;
use crate::store::within;

/// The changes that agents made in one text of a file, and that were read.
#[derive(Default)]
pub struct ReadLines {
    /// For each of its lines, whether it is such a change.
    pub added: Vec<bool>,
    /// Each removed line, with the 0-based line before which it stood.
    pub removed: Vec<(usize, Vec<u8>)>,
    /// The file is exactly as an edit left it, and its name, mode and binary content were read.
    pub file: bool,
}

impl Unread<'_> {
    /// The paths at which something that an agent wrote was read.
    pub fn paths_with_read_lines(&self, workspace: &Workspace) -> Result<BTreeSet<PathBuf>> {
        let sql = format!(
            "SELECT path FROM edits WHERE {} AND json_array_length(record, '$.marks') > 0",
            within("path", "?1")
        );
        let paths = self.store.values::<String>(&sql, [workspace.root.to_string_lossy()])?;
        Ok(paths.into_iter().map(PathBuf::from).collect())
    }

    pub fn read_lines(&self, path: &Path, file: Option<File>) -> Result<ReadLines> {
        let left = file.as_ref().map(|file| (Hash::of(&file.content), file.mode & 0o100));
        let file_was_read = self.edits().at(path)?.iter().any(|edit| {
            edit.has_file_mark(MarkKind::Read)
                && edit.omitted.is_none()
                && edit.after.clone().map(|after| (after.content, after.mode & 0o100)) == left
        });
        let loaded = self.load(&Source::at(path), Ok(file), true)?;
        let weave = loaded.trace().weave;
        Ok(ReadLines {
            added: weave.authors().map(|author| author.is_some_and(|(_, read)| read)).collect(),
            removed: weave.read_removals().map(|(line, text)| (line, text.to_vec())).collect(),
            file: file_was_read,
        })
    }
}
