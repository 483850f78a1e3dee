//! Rolls back the files of an intent whose writer died, or failed, part way.

use countersign_workspace::files::{self, File};
use countersign_workspace::{Result, locks};

use super::entry::{Entry, Write};
use super::history::Journal;

/// Held by whoever changes the developer's files or decides a proposal.
pub(crate) const WRITE_LOCK: &str = "write";

impl Journal<'_> {
    /// Rolls back the intents of a peer that died while it wrote.
    pub(crate) fn recover(&self) -> Result<()> {
        if self.intents()?.iter().all(|intent| locks::is_held(&self.store.home, intent.id)) {
            return Ok(());
        }
        let _alone = locks::lock(&self.store.home, WRITE_LOCK)?;
        // A file that cannot be restored now must not lock the developer out of their comments.
        if let Err(error) = self.roll_back_intents() {
            tracing::warn!("cannot roll back: {error}");
        }
        Ok(())
    }

    /// The caller holds the lock, so nobody is working on these.
    pub(super) fn roll_back_intents(&self) -> Result<()> {
        for intent in self.intents()? {
            for write in intent.writes.iter().rev().filter(|write| write.editor.is_none()) {
                self.roll_back(write)
                    .map_err(|error| error.during("an earlier edit is half done"))?;
            }
            self.store.delete::<Entry>(intent.id)?;
        }
        Ok(())
    }

    fn intents(&self) -> Result<Vec<Entry>> {
        self.store.select("done = 0 ORDER BY id DESC", [])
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
