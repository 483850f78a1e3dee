//! What changed while commands of several runs overlapped may be the work of any of them. So each
//! of those runs has an entry for it, and these entries are twins.

use std::path::{Path, PathBuf};

use countersign_workspace::{Result, Workspace};

use super::entry::{Entry, Origin, Twin};
use super::history::Journal;
use crate::edits::Edits;
use crate::steps::StepId;
use crate::{EntryId, RunId};

impl Journal<'_> {
    /// Gives `run` a twin of an entry, with as much of it as lies in that run's `workspace`.
    pub(crate) fn share(
        &self,
        entry: EntryId,
        run: RunId,
        step: Option<StepId>,
        command: &str,
        workspace: &Workspace,
    ) -> Result<()> {
        let first: Entry = self.store.get(entry)?;
        let mut twins = vec![Twin { entry, run: first.run }];
        twins.extend(first.twins());
        let inside = |paths: &[PathBuf]| {
            Vec::from_iter(paths.iter().filter(|path| workspace.contains(path)).cloned())
        };
        let (uncovered, ignored) = (inside(first.uncovered()), inside(first.ignored()));
        let writes = first.writes.iter().filter(|write| workspace.contains(&write.path));
        let writes = Vec::from_iter(writes.cloned());
        let is_empty = writes.is_empty() && uncovered.is_empty() && ignored.is_empty();
        if is_empty || twins.iter().any(|twin| twin.run == run) {
            return Ok(());
        }
        for path in writes.iter().map(|write| &write.path).chain(&uncovered) {
            Edits { store: self.store }.share(entry, path, run)?;
        }
        let command = command.to_owned();
        let origin = Origin::Command { command, uncovered, ignored, twins: twins.clone() };
        let new =
            self.store.insert(|id| Ok(Entry { id, run, step, origin, writes, done: true }))?;
        for twin in twins {
            self.store.update(twin.entry, |earlier: &mut Entry| {
                if let Origin::Command { twins, .. } = &mut earlier.origin {
                    twins.push(Twin { entry: new.id, run });
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// The other runs that may have made an entry's change to this file.
    pub(crate) fn rivals(&self, entry: &Entry, path: &Path) -> Result<Vec<RunId>> {
        let mut runs = Vec::new();
        for twin in entry.twins() {
            let has_it = self.store.find::<Entry>(twin.entry)?.is_some_and(|twin| {
                twin.writes.iter().map(|it| &it.path).chain(twin.uncovered()).any(|it| it == path)
            });
            runs.extend(has_it.then_some(twin.run));
        }
        Ok(runs)
    }

    /// Takes out of these entries the writes that the undo of a twin has already taken back.
    pub(super) fn drop_undone_by_twins(&self, entries: &mut Vec<Entry>) -> Result<()> {
        for entry in entries.iter_mut() {
            for Twin { entry: twin, run } in entry.twins().to_vec() {
                let Some(whole) = self.store.find::<Entry>(twin)? else { continue };
                let history = self.own_history(run)?;
                let standing = history.standing.iter().chain(&history.left);
                let left = Vec::from_iter(standing.filter(|it| it.id == twin));
                entry.writes.retain(|write| {
                    !whole.writes.contains(write) || left.iter().any(|it| it.writes.contains(write))
                });
            }
        }
        entries.retain(|entry| {
            let is_empty = entry.writes.is_empty()
                && entry.uncovered().is_empty()
                && entry.ignored().is_empty();
            entry.twins().is_empty() || !is_empty
        });
        Ok(())
    }
}
