//! Notices when the editor's own undo or redo takes an applied suggestion out of its file, or puts it back.

use std::collections::HashMap;
use std::path::Path;

use countersign_review::runs::{Run, RunKind};
use countersign_review::{EntryId, Peer};
use countersign_workspace::files::saved_text;
use countersign_workspace::{Hash, Result};

use crate::lsp::snapshot::Snapshot;

/// Looks at a file only when its text has changed, so two editors cannot keep overruling each other.
#[derive(Default)]
pub struct Applied {
    looked_at: HashMap<EntryId, Hash>,
}

impl Applied {
    /// `seen` is the newest entry that the last refresh knew of.
    pub fn follow<'r>(
        &mut self,
        peer: &Peer,
        snapshot: &Snapshot,
        runs: impl Iterator<Item = &'r Run>,
        seen: EntryId,
    ) -> Result<()> {
        let earlier = std::mem::take(&mut self.looked_at);
        for run in runs.filter(|run| run.kind == RunKind::Suggestion) {
            let journal = peer.journal().of_run(run.id)?;
            let is_known = journal.iter().all(|entry| entry.id <= seen);
            if let Some(entry) = journal.first()
                && let Some(text) = current_text(peer, snapshot, &entry.writes[0].path, is_known)?
            {
                let content = Hash::of(&text);
                if earlier.get(&entry.id) != Some(&content) {
                    peer.undo().follow_suggestion(&journal, &text)?;
                }
                self.looked_at.insert(entry.id, content);
            }
        }
        Ok(())
    }
}

/// `None` if the file is gone, or if it is another editor that holds it unsaved. A buffer counts only
/// if the change `is_known`, since the snapshot may else have been taken before it.
fn current_text(
    peer: &Peer,
    snapshot: &Snapshot,
    path: &Path,
    is_known: bool,
) -> Result<Option<Vec<u8>>> {
    Ok(match snapshot.unsaved.get(path) {
        Some(text) => is_known.then(|| text.to_string().into_bytes()),
        None if peer.editors().unsaved_paths()?.contains(path) => None,
        None => saved_text(path),
    })
}
