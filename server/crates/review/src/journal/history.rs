//! Reads the journal, and adds to it what others have written.

use std::collections::BTreeSet;
use std::path::PathBuf;

use countersign_text::merge::merge;
use countersign_workspace::{Result, files};

use super::authorship::Draft;
use super::entry::{Entry, Origin, Write};
use crate::editors::Editors;
use crate::steps::StepId;
use crate::store::Store;
use crate::{EntryId, RunId};

/// The plus keeps SQLite from using the index on `done`, which would lead it through all entries.
const IS_DONE: &str = "+done = 1";

/// A run's journal, read as what stands and what was undone.
#[derive(Debug, Default)]
pub struct History {
    /// The changes in effect, oldest first.
    pub standing: Vec<Entry>,
    /// The undos that redo can take back, oldest first.
    pub undos: Vec<Entry>,
    /// The undone entries of which some writes were skipped, with only those writes.
    pub(crate) left: Vec<Entry>,
}

#[derive(Clone, Copy)]
pub struct Journal<'a> {
    pub(crate) store: &'a Store,
}

impl Journal<'_> {
    /// All of a run's entries, undos too, oldest first.
    pub fn of_run(&self, run: RunId) -> Result<Vec<Entry>> {
        self.store.select(&format!("run = ? AND {IS_DONE} ORDER BY id"), [run.to_string()])
    }

    pub fn history(&self, run: RunId) -> Result<History> {
        let mut history = self.own_history(run)?;
        self.drop_undone_by_twins(&mut history.standing)?;
        self.drop_undone_by_twins(&mut history.left)?;
        Ok(history)
    }

    /// The history as the run's own undos have left it.
    pub(super) fn own_history(&self, run: RunId) -> Result<History> {
        let mut history = History::default();
        for entry in self.of_run(run)? {
            match entry.origin {
                Origin::Undo { .. } => history.undos.push(entry),
                Origin::Redo => drop(history.undos.pop()),
                Origin::Revert => {}
                _ => history.standing.push(entry),
            }
        }
        for undo in &history.undos {
            let Origin::Undo { entries, skipped, .. } = &undo.origin else { continue };
            let is_undone = |entry: &mut Entry| entries.contains(&entry.id);
            history.left.extend(history.standing.extract_if(.., is_undone));
            history.left.retain_mut(|entry| {
                if is_undone(entry) {
                    entry.writes.retain(|write| write.is_under(skipped));
                }
                !entry.writes.is_empty()
            });
        }
        Ok(history)
    }

    /// Journals what a command or an outside agent has already written.
    pub(crate) fn record(
        &self,
        run: RunId,
        step: Option<StepId>,
        origin: Origin,
        writes: Vec<Write>,
    ) -> Result<Entry> {
        Draft::new(self.store, run, step, origin, writes)?.record(self.store)
    }

    /// The newest entry of any run.
    pub fn end(&self) -> Result<EntryId> {
        let sql = "SELECT ifnull(max(id), 0) FROM journal WHERE done = 1";
        Ok(self.store.values::<i64>(sql, [])?[0].into())
    }

    /// What any run has changed since `entry`.
    pub fn after(&self, entry: EntryId) -> Result<Vec<Entry>> {
        self.store.select(&format!("id > ? AND {IS_DONE} ORDER BY id"), [i64::from(entry)])
    }

    /// The files in which an edit of this run is still only in an unsaved buffer. A command would
    /// not see those edits, so it waits until this is empty.
    pub fn files_to_save(&self, run: RunId) -> Result<BTreeSet<PathBuf>> {
        let unsaved = Editors { store: self.store }.unsaved_paths()?;
        let writes = self.history(run)?.standing.into_iter().flat_map(|entry| entry.writes);
        let mut paths = BTreeSet::new();
        for write in writes.filter(|write| write.editor.is_some() && unsaved.contains(&write.path))
        {
            // The developer may have saved the edit and typed on.
            let disk = files::read(&write.path)?.map(|file| file.content).unwrap_or_default();
            let [before, after] = [&write.before, &write.after].map(|side| self.store.load(side));
            let (Some(before), Some(after)) = (before?, after?) else { continue };
            let merged = merge(&before.content, &after.content, &disk);
            if merged.is_ok_and(|merged| merged == disk) {
                paths.remove(&write.path);
            } else {
                paths.insert(write.path);
            }
        }
        Ok(paths)
    }
}
