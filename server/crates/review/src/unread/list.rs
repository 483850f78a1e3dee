//! Lists what is unread, file by file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use countersign_workspace::files::{self, File, Side};
use countersign_workspace::{Result, Workspace};

use super::sources::{Source, sources};
use super::trace::Loaded;
use crate::changes::{ChangedFile, arrange};
use crate::editors::Editors;
use crate::edits::{AgentEdit, Edits};
use crate::refusals::{Refusals, repeated};
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct Unread<'a> {
    pub(crate) store: &'a Store,
}

impl Unread<'_> {
    /// The workspace's unread diff in reading order. With `paths`, only what lies under them.
    pub fn list(&self, workspace: &Workspace, paths: &[PathBuf]) -> Result<Vec<ChangedFile>> {
        let is_wanted =
            |path: &PathBuf| paths.is_empty() || paths.iter().any(|it| path.starts_with(it));
        let (unsaved, mut files) = (self.editors().unsaved_paths()?, Vec::new());
        // Asking an editor takes a write, so that comes first.
        let unsaved = unsaved.iter().filter(|path| workspace.contains(path) && is_wanted(path));
        let mut buffers = BTreeMap::from_iter(unsaved.map(|path| (path.clone(), self.today(path))));
        self.store.read(|| {
            for source in self.sources(workspace)?.iter().filter(|source| is_wanted(&source.path)) {
                let today = buffers.remove(&source.path).unwrap_or_else(|| on_disk(&source.path));
                files.extend(self.file(workspace, source, today)?);
            }
            Ok(())
        })?;
        arrange(workspace, &mut files);
        Ok(files)
    }

    /// What is unread in one file, which now holds `today`. The list as a whole is then arranged.
    pub fn file(
        &self,
        workspace: &Workspace,
        source: &Source,
        today: Result<Option<File>>,
    ) -> Result<Option<ChangedFile>> {
        let loaded = self.load(source, today, false)?;
        let trace = loaded.trace();
        let Some(mut file) = trace.changed_file(&self.store.home, workspace) else {
            return Ok(None);
        };
        let refusals = Refusals { store: self.store }.at(&source.path)?;
        for (hunk, traced) in file.hunks.iter_mut().zip(&trace.hunks) {
            let newest = traced.shown.keys().max().map(|at| loaded.edit(*at).id);
            let earlier = refusals.iter().filter(|it| newest.is_some_and(|id| it.came_before(id)));
            hunk.repeats = repeated(earlier, &hunk.diff);
        }
        Ok(Some(file))
    }

    /// A file as the developer last knew it, and as it is: the two sides of its unread diff.
    pub fn sides(&self, source: &Source) -> Result<[Side; 2]> {
        let loaded = self.load(source, self.today(&source.path), false)?;
        let trace = loaded.trace();
        Ok([trace.known(), trace.today()])
    }

    /// Every path of the workspace that has to be traced, in order.
    pub fn sources(&self, workspace: &Workspace) -> Result<Vec<Source>> {
        sources(self.edits(), workspace, false)
    }

    /// Changes whenever an edit is added or marked.
    pub fn revision(&self) -> Result<i64> {
        self.edits().revision()
    }

    /// The paths of the edits that were added or marked after a [`Self::revision`].
    pub fn touched_since(&self, revision: i64) -> Result<BTreeSet<PathBuf>> {
        let sql = "SELECT path FROM edits WHERE revision > ?1
                   UNION ALL SELECT renamed_from FROM edits WHERE revision > ?1 AND +renamed_from NOT NULL";
        Ok(self.store.values::<String>(sql, [revision])?.into_iter().map(PathBuf::from).collect())
    }

    /// Whether a command is under way there, and no edit or mark after `revision` accounts for what
    /// has become of this file.
    pub fn may_change_unseen(
        &self,
        workspace: &Workspace,
        path: &Path,
        revision: i64,
    ) -> Result<bool> {
        let roots =
            self.store.values::<String>("SELECT record ->> 'workspace' FROM checkpoints", [])?;
        let is_here = |root: String| workspace.shares_work_tree(&Workspace { root: root.into() });
        Ok(roots.into_iter().any(is_here) && !self.touched_since(revision)?.contains(path))
    }

    /// A path with the names that its file had when agents edited it. This looks at every file
    /// that they did.
    pub fn source(&self, workspace: &Workspace, path: &Path) -> Result<Source> {
        Ok(Source::among(&self.all_sources(workspace)?, path))
    }

    /// Like [`Self::sources`], with the files in which all is read.
    pub(crate) fn all_sources(&self, workspace: &Workspace) -> Result<Vec<Source>> {
        sources(self.edits(), workspace, true)
    }

    /// Unless `with_read`, the edits before the oldest unread one are left out.
    pub(super) fn load(
        &self,
        source: &Source,
        today: Result<Option<File>>,
        with_read: bool,
    ) -> Result<Loaded> {
        let edits = self.edits_of(source, matches!(today, Ok(None)))?.into_iter();
        let edits = edits.skip_while(|edit| !with_read && !edit.unread);
        Loaded::new(self.store, &source.path, today, edits.collect())
    }

    /// A file's edits under all of its names, oldest first.
    pub(super) fn edits_of(&self, source: &Source, is_missing: bool) -> Result<Vec<AgentEdit>> {
        let mut edits = BTreeMap::new();
        let mut due = Vec::from_iter(
            source.former.iter().chain([&source.path]).map(|path| (path.clone(), None)),
        );
        while let Some((path, before)) = due.pop() {
            // What an agent renamed away is no longer the file at this path.
            let is_gone = before.is_none() && path == source.path && is_missing;
            let since = is_gone
                .then(|| self.edits().rename_of(&path))
                .transpose()?
                .flatten()
                .map(|it| it.id);
            for edit in self.edits().at(&path)? {
                if Some(edit.id) > since
                    && before.is_none_or(|before| edit.id < before)
                    && !edits.contains_key(&edit.id)
                {
                    due.extend(edit.renamed_from.clone().map(|from| (from, Some(edit.id))));
                    edits.insert(edit.id, edit);
                }
            }
        }
        for former in &source.former {
            let there = edits.values_mut().filter(|edit| edit.path == *former);
            there.for_each(|edit| edit.move_file(former, &source.path));
        }
        Ok(edits.into_values().collect())
    }

    /// The file as the developer sees it, which may be in an unsaved buffer. One that could not
    /// follow the disk would hide what an agent wrote there.
    pub(super) fn today(&self, path: &Path) -> Result<Option<File>> {
        if self.editors().left_behind()?.contains(path) {
            return on_disk(path);
        }
        self.editors().current(path).map(|current| current.file).or_else(|_| on_disk(path))
    }

    pub(super) fn edits(&self) -> Edits<'_> {
        Edits { store: self.store }
    }

    pub(super) fn editors(&self) -> Editors<'_> {
        Editors { store: self.store }
    }
}

/// A folder in a file's place counts as no file.
pub fn on_disk(path: &Path) -> Result<Option<File>> {
    files::read(path).or_else(|error| if path.is_dir() { Ok(None) } else { Err(error) })
}
