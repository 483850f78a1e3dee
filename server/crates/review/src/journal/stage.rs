//! Works out in memory what a set of edits does to today's files. Approval, revert, undo and
//! redo all go through here, so all of them merge and conflict in the same way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use countersign_text::lines::line_numbers;
use countersign_text::merge::{Overlap, merge};
use countersign_workspace::files::{self, File, Side};
use countersign_workspace::locks::Lock;
use countersign_workspace::paths::real_path;
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Error, Result, Workspace};

use super::history::Journal;
use crate::EditorId;
use crate::editors::{Current, Editors};
use crate::store::Store;

/// While a stage exists, no other peer changes files or decides a proposal in its workspace.
pub struct Stage<'a> {
    pub(super) store: &'a Store,
    pub(super) workspace: &'a Workspace,
    pub(super) changes: Vec<Staged>,
    files: HashMap<PathBuf, Current>,
    /// The change that last left a file at each path.
    latest: HashMap<PathBuf, usize>,
    _alone: Lock,
}

pub(super) struct Staged {
    pub before: Side,
    pub after: Side,
    pub editor: Option<EditorId>,
    /// Empty folders that the change leaves below this one are removed.
    pub floor: PathBuf,
}

#[derive(Debug)]
pub enum Failure {
    /// The file has changed in a way that the edit does not merge with. Holds the place and what
    /// happened there, such as "a.rs:4-6 was changed".
    Overlap(String),
    /// The edit may still apply once the cause is gone.
    Other(Error),
}

impl Failure {
    /// `when` ends the sentence of an overlap, such as "after it was approved".
    pub fn into_error(self, when: &str) -> Error {
        match self {
            Self::Overlap(what) => Error::conflict(format!("{what} {when}")),
            Self::Other(error) => error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl<'a> Stage<'a> {
    pub fn new(store: &'a Store, workspace: &'a Workspace) -> Result<Self> {
        let _alone = Journal { store }.lock(workspace)?;
        let (files, latest) = (HashMap::new(), HashMap::new());
        Ok(Self { store, workspace, changes: Vec::new(), files, latest, _alone })
    }

    /// The file with all that is staged so far.
    pub fn current(&mut self, path: &Path) -> Result<Current, Failure> {
        if let Some(current) = self.files.get(path) {
            return Ok(current.clone());
        }
        let folder = path.parent().unwrap_or(path);
        let gone = |file: &Path| self.files.get(file).is_some_and(|now| now.file.is_none());
        // What lies behind a link that the changes so far remove is no longer at this path.
        let unlinked = folder.ancestors().any(|above| gone(above) && above.is_symlink());
        if !unlinked && real_path(folder)? != folder {
            let name = self.workspace.name(folder);
            return Err(Failure::Overlap(format!("{name} was replaced by a symbolic link")));
        }
        // A folder can give way to a file only if the changes so far have emptied it.
        let emptied = path.is_dir() && {
            let mut inside = Workspace::walk(path).standard_filters(false).build().flatten();
            self.files.keys().any(|file| file.starts_with(path))
                && inside.all(|entry| entry.path().is_dir() || gone(entry.path()))
        };
        let current = if unlinked || emptied {
            Current { file: None, editor: None }
        } else {
            Editors { store: self.store }.current(path)?
        };
        self.files.insert(path.to_owned(), current.clone());
        Ok(current)
    }

    /// Stages the edit that turns `from` into `to`, merged with whatever has changed since.
    pub fn edit(&mut self, from: Side, to: Side, floor: &Path) -> Result<(), Failure> {
        if from == to {
            return Ok(());
        }
        let name = self.workspace.name(&from.path);
        let overlap = |what: &str| Failure::Overlap(format!("{name}{what}"));
        let Current { file: now, editor } = self.current(&from.path)?;
        let merged = match (&from.file, &to.file, &now) {
            (_, None, None) => return Ok(()),
            (None, Some(new), Some(now)) if now.content == new.content => return Ok(()),
            (None, _, Some(_)) => return Err(overlap(" was created")),
            (None, Some(new), None) => Some(new.clone()),
            (Some(_), Some(_), None) => return Err(overlap(" was deleted or renamed")),
            (Some(old), None, Some(now)) if old.content == now.content => None,
            (Some(_), None, Some(_)) => return Err(overlap(" was changed")),
            (Some(old), Some(new), Some(now)) => {
                let by_line = [old, new, now].iter().all(|file| file.is_text());
                if !by_line && now.content != old.content && now.content != new.content {
                    return Err(overlap(" was changed"));
                }
                let content =
                    merge(&old.content, &new.content, &now.content).map_err(|Overlap(lines)| {
                        overlap(&format!(":{} was changed", line_numbers(&lines)))
                    })?;
                Some(File { content, mode: if old.mode == new.mode { now.mode } else { new.mode } })
            }
        };
        let renames = from.path != to.path;
        if renames && self.current(&to.path)?.file.is_some() {
            return Err(Failure::Overlap(format!("{} was created", self.workspace.name(&to.path))));
        }
        // The journal keeps all of the file, and nobody has agreed to that for a secret that is new.
        let is_secret = |file: &Option<File>| {
            let holds = |it: &File| holds_secrets(self.workspace.relative(&from.path), &it.content);
            file.as_ref().is_some_and(holds)
        };
        let merges = now != from.file && (renames || merged != now);
        if merges && is_secret(&now) && !is_secret(&from.file) && !is_secret(&to.file) {
            return Err(overlap(" cannot be stored with the secret that was put in it"));
        }
        let (before, after) = (Side { file: now, ..from }, Side { file: merged, ..to });
        self.check(&before, &after, editor)?;
        self.push(Staged { before, after, editor, floor: floor.to_owned() });
        Ok(())
    }

    pub fn change_count(&self) -> usize {
        self.changes.iter().filter(|change| change.before != change.after).count()
    }

    /// Forgets what is staged, after a trial.
    pub fn clear(&mut self) {
        self.changes.clear();
        self.files.clear();
        self.latest.clear();
    }

    /// Leaves alone each file that would end up as it is, such as one that a run made and deleted.
    pub(super) fn drop_what_cancels_out(&mut self) {
        let mut cancels = HashMap::new();
        for Staged { before, after, .. } in &self.changes {
            if before.path == after.path {
                let ends_as = self.files.get(&before.path).map(|last| &last.file);
                cancels.entry(before.path.clone()).or_insert(ends_as == Some(&before.file));
            } else {
                cancels.extend([before, after].map(|side| (side.path.clone(), false)));
            }
        }
        self.changes.retain(|change| change.before != change.after && !cancels[&change.after.path]);
    }

    fn check(&self, before: &Side, after: &Side, editor: Option<EditorId>) -> Result<()> {
        let name = self.workspace.name(&before.path);
        let [old_mode, new_mode] = [before, after].map(|side| side.file.as_ref().map(|f| f.mode));
        let only_content = before.path == after.path && old_mode == new_mode;
        // A buffer can be sent only UTF-8.
        let is_utf8 =
            || after.file.as_ref().is_some_and(|file| str::from_utf8(&file.content).is_ok());
        if editor.is_some() && !(only_content && is_utf8()) {
            return Err(Error::conflict(format!("{name} has unsaved typing"))
                .hint("save or discard it, and try again"));
        }
        if only_content && old_mode.is_some_and(|mode| mode != files::LINK && mode & 0o200 == 0) {
            return Err(
                Error::new(format!("{name} is read-only")).hint("make it writable, and try again")
            );
        }
        Ok(())
    }

    fn push(&mut self, change: Staged) {
        let Staged { before, after, editor, .. } = &change;
        self.files.insert(before.path.clone(), Current { file: None, editor: None });
        self.files
            .insert(after.path.clone(), Current { file: after.file.clone(), editor: *editor });
        // Many edits of one file are written once.
        let earlier = self.latest.remove(&before.path);
        let at = match earlier {
            Some(at) if before.path == after.path && after.file.is_some() => {
                self.changes[at].after.file = change.after.file;
                at
            }
            _ => {
                self.changes.push(change);
                self.changes.len() - 1
            }
        };
        let Side { path, file } = &self.changes[at].after;
        if file.is_some() {
            self.latest.insert(path.clone(), at);
        }
    }
}
