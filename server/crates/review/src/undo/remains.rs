//! Tells how much of a run is undone, from the journal and from the files themselves.

use std::collections::BTreeSet;
use std::path::PathBuf;

use countersign_workspace::{Result, files};

use crate::RunId;
use crate::journal::{Journal, carry};
use crate::store::Store;

pub struct Remains {
    /// The files that undo would change.
    pub changed: BTreeSet<PathBuf>,
    pub undone: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    NotAtAll,
    Partly,
    Wholly,
}

impl Remains {
    pub(super) fn of(store: &Store, run: RunId) -> Result<Self> {
        let history = Journal { store }.history(run)?;
        let writes = history.standing.iter().chain(&history.left).flat_map(|entry| &entry.writes);
        let mut changed = BTreeSet::from_iter(writes.map(|write| write.path.clone()));
        let Some(undo) = history.undos.last() else {
            return Ok(Self { changed, undone: Extent::NotAtAll });
        };
        // What was undone in a buffer is on the disk until that buffer is saved.
        for write in undo.writes.iter().filter(|write| write.editor.is_some()) {
            let disk = files::read(&write.path).ok().flatten();
            let undone = carry(&store.load(&write.before)?, &store.load(&write.after)?, &disk);
            changed.extend(undone.is_some_and(|undone| undone != disk).then(|| write.path.clone()));
        }
        let journal = Journal { store }.of_run(run)?;
        let is_lost =
            journal.iter().any(|it| !it.uncovered().is_empty() || !it.ignored().is_empty());
        let undone = if changed.is_empty() && !is_lost { Extent::Wholly } else { Extent::Partly };
        Ok(Self { changed, undone })
    }
}
