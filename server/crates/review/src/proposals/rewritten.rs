//! Takes hunks off the list to keep or revert once their lines have been written again.

use std::collections::HashSet;
use std::path::PathBuf;

use countersign_text::merge::Drift;
use countersign_workspace::{Result, Workspace, files};

use super::edit::Change;
use super::proposal::{Proposal, Verdict};
use super::waiting::Proposals;
use crate::editors::Editors;

impl Proposals<'_> {
    /// Withdraws the offered hunks that these writes have rewritten. They could not be reverted
    /// any more, and would wait beside the hunks that replace them.
    pub(crate) fn retire_offers(&self, workspace: &Workspace, written: HashSet<&PathBuf>) {
        let retire = || -> Result<()> {
            for offer in self.waiting()? {
                if !offer.holds_up_its_run()
                    && offer.workspace.overlaps(workspace)
                    && offer.files().iter().any(|file| written.contains(&file.path))
                {
                    self.withdraw_rewritten(&offer)?;
                }
            }
            Ok(())
        };
        // The writes are made, whatever becomes of this.
        if let Err(error) = retire() {
            tracing::warn!("cannot withdraw rewritten hunks: {error}");
        }
    }

    pub(crate) fn withdraw_rewritten(&self, offer: &Proposal) -> Result<Proposal> {
        let (hunks, unsaved) = (self.hunks(offer)?, Editors { store: self.store }.unsaved_paths()?);
        let mut rewritten = Vec::new();
        for ((edit, at), (path, expected)) in offer.numbered_files().zip(self.expected(offer)?) {
            let now = files::read(&path).unwrap_or_default();
            if now == expected || unsaved.contains(&path) {
                continue;
            }
            let both = expected.zip(now);
            let drift = both.as_ref().map(|(old, now)| Drift::new(&old.content, &now.content));
            for (change, at) in edit.changes.iter().zip(at) {
                let stands = both.as_ref().zip(drift.as_ref()).is_some_and(
                    |((old, now), drift)| match change {
                        Change::Lines { .. } => drift.place(hunks[at].lines.clone()).is_ok(),
                        Change::Mode => old.mode == now.mode,
                        _ => old.content == now.content,
                    },
                );
                rewritten.extend((!stands).then_some(at));
            }
        }
        self.store.update(offer.id, |offer: &mut Proposal| {
            rewritten.retain(|&at| offer.verdicts[at] == Verdict::Waiting);
            rewritten.iter().for_each(|&at| offer.verdicts[at] = Verdict::Withdrawn);
            Ok(())
        })
    }
}
