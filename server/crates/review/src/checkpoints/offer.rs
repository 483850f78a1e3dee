//! Keep or revert: what a run changed unasked, put before the developer afterwards.

use countersign_workspace::Result;
use countersign_workspace::files::File;
use std::collections::BTreeMap;

use super::commands::Checkpoints;
use crate::gate::{Gate, NewProposal};
use crate::journal::{Journal, Origin, Write, carry_hunks};
use crate::proposals::{FileChange, Proposal, Proposals, Writer};
use crate::{EntryId, RunId};

impl Checkpoints<'_> {
    /// Proposes, as already written, the net effect of what the run changed unasked since the last
    /// offer. It takes the run's commands to have ended.
    pub fn offer_to_revert(&self, run: RunId) -> Result<Option<Proposal>> {
        let Self { store } = *self;
        self.finish_all_of(run)?;
        let offered = self.offered(run)?;
        let mut entries = Journal { store }.history(run)?.standing;
        entries.retain(|entry| {
            entry.id > offered && matches!(entry.origin, Origin::Policy | Origin::Command { .. })
        });
        let Some(last) = entries.last().map(|entry| entry.id) else { return Ok(None) };
        let changes = self.net_effect(entries.iter().flat_map(|entry| &entry.writes))?;
        let is_empty = changes.is_empty();
        let offer = NewProposal::Edit { changes, writer: Writer::Written };
        self.store.write(|| {
            if self.offered(run)? != offered {
                return Ok(None);
            }
            store.execute("REPLACE INTO offered VALUES (?, ?)", [i64::from(run), last.into()])?;
            if is_empty {
                return Ok(None);
            }
            let proposal = Proposals { store }
                .withdraw_rewritten(&Gate { store }.propose(run, offer, None)?)?;
            Ok(Some(proposal).filter(Proposal::is_waiting))
        })
    }

    /// The run's last journal entry that was offered to keep or revert.
    fn offered(&self, run: RunId) -> Result<EntryId> {
        let sql = "SELECT ifnull(max(entry), 0) FROM offered WHERE run = ?";
        Ok(self.store.values::<i64>(sql, [i64::from(run)])?[0].into())
    }

    /// Works back from each file's last write, so what others changed in between is on both sides.
    fn net_effect<'a>(
        &self,
        writes: impl DoubleEndedIterator<Item = &'a Write>,
    ) -> Result<Vec<FileChange>> {
        let mut changes = BTreeMap::new();
        let mut take_back =
            |path: &'a std::path::PathBuf, before: Option<File>, after: Option<File>| {
                let change = changes.entry(path).or_insert_with(|| FileChange {
                    path: path.clone(),
                    renamed_to: None,
                    before: after.clone(),
                    after: after.clone(),
                });
                change.before = carry_hunks(&after, &before, change.before.take());
            };
        for write in writes.rev() {
            let (mut before, after) =
                (self.store.load(&write.before)?, self.store.load(&write.after)?);
            if let Some(from) = &write.renamed_from {
                take_back(from, before.take(), None);
            }
            take_back(&write.path, before, after);
        }
        Ok(changes.into_values().filter(|change| change.before != change.after).collect())
    }
}
