//! Chooses the journal entries that an undo takes back.

use super::options::UndoOptions;
use crate::journal::{Entry, History, Origin};

impl History {
    /// What stands, and what earlier undos skipped, unless it is all skipped again. Oldest first.
    /// Step by step, the skipped writes come last, so that each undo gets further back.
    pub(super) fn in_effect(mut self, options: &UndoOptions) -> Vec<Entry> {
        let mut left = self.left.iter().flat_map(|entry| &entry.writes);
        let is_due = !options.step || self.standing.is_empty();
        if is_due && left.any(|write| !write.is_under(&options.skip)) {
            for entry in &mut self.left {
                // The developer has already been told that these cannot be restored.
                if let Origin::Command { uncovered, ignored, .. } = &mut entry.origin {
                    uncovered.clear();
                    ignored.clear();
                }
            }
            self.standing.append(&mut self.left);
            self.standing.sort_by_key(|entry| entry.id);
        }
        self.standing
    }
}

/// The entries that undo takes back, oldest first.
pub(super) fn undoable(standing: &[Entry], options: &UndoOptions) -> Vec<Entry> {
    let newest = standing.last().and_then(|entry| entry.step);
    let earlier = standing.iter().rposition(|entry| options.step && entry.step != newest);
    standing[earlier.map_or(0, |at| at + 1)..].to_vec()
}
