//! Rolls back the files of an intent whose writer died, or failed, part way.

use countersign_workspace::files::{self, File};
use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Result, Workspace};

use super::entry::{Entry, Write};
use super::history::Journal;
use super::lock::lock_workspace;
use crate::runs::Run;

impl Journal<'_> {
    /// Rolls back the intents of a peer that died while it wrote.
    pub(crate) fn recover(&self) -> Result<()> {
        let home = &self.store.home;
        for (intent, workspace) in self.intents()? {
            if !locks::is_held(home, intent.id) {
                let _alone = lock_workspace(home, &workspace)?;
                // A file that cannot be restored now must not lock the developer out of their comments.
                if let Err(error) = self.roll_back_intents(&workspace) {
                    tracing::warn!("cannot roll back: {error}");
                }
            }
        }
        Ok(())
    }

    /// Takes the workspace's write lock, at a moment when no edit is half done there.
    pub(super) fn lock(&self, workspace: &Workspace) -> Result<Lock> {
        loop {
            let lock = lock_workspace(&self.store.home, workspace)?;
            let mut half_done = self.intents()?.into_iter().map(|(_, workspace)| workspace);
            let Some(other) = half_done.find(|it| it.overlaps(workspace)) else { return Ok(lock) };
            drop(lock);
            let _alone = lock_workspace(&self.store.home, &other)?;
            self.roll_back_intents(&other)?;
        }
    }

    /// The same for one who only reads the files, and so goes on if an edit cannot be rolled back.
    pub(crate) fn hold_still(&self, workspace: &Workspace) -> Result<Lock> {
        self.lock(workspace).or_else(|error| {
            tracing::warn!("cannot roll back: {error}");
            lock_workspace(&self.store.home, workspace)
        })
    }

    /// The caller holds the workspace's lock, so nobody is working on these.
    pub(super) fn roll_back_intents(&self, workspace: &Workspace) -> Result<()> {
        for (intent, _) in self.intents()?.into_iter().filter(|(_, own)| own == workspace) {
            self.roll_back_intent(&intent)?;
        }
        Ok(())
    }

    pub(super) fn roll_back_intent(&self, intent: &Entry) -> Result<()> {
        for write in intent.writes.iter().rev().filter(|write| write.editor.is_none()) {
            self.roll_back(write).map_err(|error| error.during("an earlier edit is half done"))?;
        }
        self.store.delete::<Entry>(intent.id)
    }

    /// Newest first, each with its run's workspace.
    pub(crate) fn intents(&self) -> Result<Vec<(Entry, Workspace)>> {
        let placed = |intent: Entry| {
            let workspace = self.store.get::<Run>(intent.run)?.workspace;
            Ok((intent, workspace))
        };
        self.store.read(|| {
            self.store.select("done = 0 ORDER BY id DESC", [])?.into_iter().map(placed).collect()
        })
    }

    /// Content that is neither the write's old nor its new one is somebody else's, and stays.
    fn roll_back(&self, write: &Write) -> Result<()> {
        files::discard_staged(&write.path);
        let (before, after) = (self.store.load(&write.before)?, self.store.load(&write.after)?);
        let Ok(now) = files::read(&write.path) else { return Ok(()) };
        let untouched = now == before;
        let written = now == after || is_torn(&now, &before, &after);
        if write.renamed_from.is_some() {
            if !(untouched || written) || write.old_path().symlink_metadata().is_ok() {
                return Ok(());
            }
            files::rename(&write.path, write.old_path())?;
        }
        match &before {
            _ if untouched || !written => {}
            Some(file) => files::write(write.old_path(), file)?,
            None => files::remove(&write.path)?,
        }
        files::remove_empty_folders(&write.path, &write.floor);
        Ok(())
    }
}

/// Whether a write in place stopped part way, leaving the new start and the old end.
fn is_torn(now: &Option<File>, before: &Option<File>, after: &Option<File>) -> bool {
    let (Some(now), Some(before), Some(after)) = (now, before, after) else { return false };
    let written = now.content.iter().zip(&after.content).take_while(|(a, b)| a == b).count();
    now.content.len() >= before.content.len()
        && now.content[written..] == *before.content.get(written..).unwrap_or_default()
}
