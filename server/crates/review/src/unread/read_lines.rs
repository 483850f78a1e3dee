//! Which changes in a text of a file are agents', and which of those were approved or kept. A review
//! need not show those again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use countersign_workspace::files::File;
use countersign_workspace::{Hash, Result, Workspace};

use super::list::Unread;
use super::sources::Source;
use crate::RunId;
use crate::edits::MarkKind;
use crate::store::within;

#[derive(Default)]
pub struct ReadLines {
    /// For each line that an agent wrote, its run and whether it was read.
    pub added: Vec<Option<(RunId, bool)>>,
    pub removed: Vec<RemovedLine>,
    /// The file is exactly as an edit left it, and its name, mode and binary content were read.
    pub file: bool,
}

pub struct RemovedLine {
    /// The 0-based line before which it stood.
    pub above: usize,
    pub text: Vec<u8>,
    pub run: RunId,
    pub read: bool,
}

/// The files in which agents wrote, each with the [`Unread::revision`] that last touched it.
pub struct EditedFiles(HashMap<PathBuf, (Source, i64)>);

impl EditedFiles {
    pub fn of(unread: Unread, workspace: &Workspace) -> Result<Self> {
        let sql = format!(
            "SELECT path, max(revision) FROM edits WHERE {} GROUP BY path",
            within("path", "?1")
        );
        let paths: Vec<(String, i64)> =
            unread.store.rows(&sql, [workspace.root.to_string_lossy()], |row| row.try_into())?;
        let in_place = |(path, revision): (String, _)| (Source::at(Path::new(&path)), revision);
        let moved = unread.sources(workspace)?.into_iter().filter(|it| !it.former.is_empty());
        let newest = unread.revision()?;
        let all = paths.into_iter().map(in_place).chain(moved.map(|source| (source, newest)));
        Ok(Self(all.map(|file| (file.0.path.clone(), file)).collect()))
    }

    /// The file at `path`, which version control knows to be `renamed_from` another.
    pub fn get(&self, path: &Path, renamed_from: Option<&Path>) -> Option<(Source, i64)> {
        let own = self.0.get(path).cloned();
        let Some((old, revision)) = renamed_from.and_then(|old| self.0.get(old)) else {
            return own;
        };
        let (mut source, own) = own.unwrap_or((Source::at(path), 0));
        source.former.push(old.path.clone());
        Some((source, own.max(*revision)))
    }
}

impl ReadLines {
    pub fn of(unread: Unread, source: &Source, file: Option<File>) -> Result<Self> {
        let left = file.as_ref().map(|file| (Hash::of(&file.content), file.mode & 0o100));
        let file_was_read = unread.edits().at(&source.path)?.iter().any(|edit| {
            edit.has_file_mark(MarkKind::Read)
                && edit.omitted.is_none()
                && edit.after.clone().map(|after| (after.content, after.mode & 0o100)) == left
        });
        let loaded = unread.load(source, Ok(file), true)?;
        let (weave, run) = (loaded.trace().weave, |edit| loaded.edit(edit).run);
        let removed = |(above, text, edit, read): (_, &[u8], _, _)| RemovedLine {
            above,
            text: text.to_vec(),
            run: run(edit),
            read,
        };
        Ok(Self {
            added: weave
                .authors()
                .map(|author| author.map(|(edit, read)| (run(edit), read)))
                .collect(),
            removed: weave.removals().map(removed).collect(),
            file: file_was_read,
        })
    }
}
