//! Finds the files that may hold something unread, and lists what does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use countersign_workspace::files::{self, File, Side};
use countersign_workspace::renames::Renames;
use countersign_workspace::{Result, Workspace};

use super::trace::Loaded;
use crate::changes::{ChangedFile, arrange};
use crate::editors::Editors;
use crate::edits::{AgentEdit, Edits, MarkKind};
use crate::refusals::{Refusals, repeated};
use crate::store::{Store, within};

#[derive(Clone, Copy)]
pub struct Unread<'a> {
    pub(crate) store: &'a Store,
}

/// A path at which something may be unread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// Where the file was when agents edited it, if somebody else has renamed it since.
    pub former: Vec<PathBuf>,
}

impl Source {
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), former: Vec::new() }
    }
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
        let sql = format!(
            "SELECT DISTINCT workspace, path FROM edits WHERE unread AND {}",
            within("path", "?1")
        );
        let edited: Vec<(String, String)> =
            self.store.rows(&sql, [workspace.root.to_string_lossy()], |row| row.try_into())?;
        let (mut sources, mut renames) =
            (BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new(), Renames::new(workspace));
        for group in edited
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|group| belongs(Path::new(&group[0].0), workspace))
        {
            for path in group.iter().map(|(_, path)| PathBuf::from(path)) {
                let (left_at, moved_to) = self.follow(&path, &mut renames)?;
                sources.entry(path).or_default();
                let former =
                    sources.entry(moved_to.clone().unwrap_or(left_at.clone())).or_default();
                former.extend(moved_to.map(|_| left_at));
            }
        }
        Ok(sources
            .into_iter()
            .map(|(path, former)| Source { path, former: Vec::from_iter(former) })
            .collect())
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

    /// Where agents' renames have left the file that was at `path`, and where somebody else's has
    /// moved it from there, if one has.
    fn follow(&self, path: &Path, renames: &mut Renames) -> Result<(PathBuf, Option<PathBuf>)> {
        let (mut path, mut seen) = (path.to_owned(), BTreeSet::new());
        while path.symlink_metadata().is_err() && seen.insert(path.clone()) {
            let last = self.edits().at(&path)?.pop();
            if let Some(rename) = self
                .edits()
                .rename_of(&path)?
                .filter(|it| Some(it.id) > last.as_ref().map(|last| last.id))
            {
                path = rename.path;
            } else if let Some(AgentEdit { after: Some(after), time, .. }) =
                last.filter(|last| !last.has_file_mark(MarkKind::Reverted))
            {
                let moved_to = renames.find(&self.store.content(&after.content)?, None, time);
                return Ok((path, moved_to));
            }
        }
        Ok((path, None))
    }

    /// A path with the names that its file had when agents edited it. This looks at every file
    /// that may be unread.
    pub fn source(&self, workspace: &Workspace, path: &Path) -> Result<Source> {
        let found = self.sources(workspace)?.into_iter().find(|source| source.path == path);
        Ok(found.unwrap_or_else(|| Source::at(path)))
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
        Ok(edits.into_values().collect())
    }

    /// The file as the developer sees it, which may be in an unsaved buffer.
    pub(super) fn today(&self, path: &Path) -> Result<Option<File>> {
        self.editors().current(path).map(|current| current.file).or_else(|_| on_disk(path))
    }

    pub(super) fn edits(&self) -> Edits<'_> {
        Edits { store: self.store }
    }

    pub(super) fn editors(&self) -> Editors<'_> {
        Editors { store: self.store }
    }
}

/// Whether what a run did at `root` is `workspace`'s to read. A work tree inside it has its own diff.
fn belongs(root: &Path, workspace: &Workspace) -> bool {
    workspace.root.starts_with(root)
        || Workspace::around(root).is_ok_and(|own| own == *workspace)
        || !Workspace::is_repository(&workspace.root)
}

/// A folder in a file's place counts as no file.
pub fn on_disk(path: &Path) -> Result<Option<File>> {
    files::read(path).or_else(|error| if path.is_dir() { Ok(None) } else { Err(error) })
}
