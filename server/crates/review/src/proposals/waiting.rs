//! Finds proposals, and withdraws those that nobody waits for any more.

use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Result, Workspace};

use super::proposal::{Proposal, Verdict};
use crate::store::Store;
use crate::{ProposalId, RunId};

#[derive(Clone, Copy)]
pub struct Proposals<'a> {
    pub(crate) store: &'a Store,
}

impl Proposals<'_> {
    pub fn get(&self, id: ProposalId) -> Result<Proposal> {
        self.store.get(id)
    }

    pub fn of_run(&self, run: RunId) -> Result<Vec<Proposal>> {
        self.store.select("run = ? ORDER BY id", [run.to_string()])
    }

    /// What waits in any workspace, oldest first.
    pub(crate) fn waiting(&self) -> Result<Vec<Proposal>> {
        self.store.select("waiting = 1 ORDER BY id", [])
    }

    pub(crate) fn any_waits(&self, run: RunId) -> Result<bool> {
        let sql = "SELECT 1 FROM proposals WHERE run = ? AND waiting = 1";
        Ok(!self.store.values::<bool>(sql, [run.to_string()])?.is_empty())
    }

    /// Those that still wait although the process that attended them has died.
    pub(crate) fn abandoned(&self) -> Result<Vec<ProposalId>> {
        let sql = "SELECT id FROM proposals WHERE waiting = 1 AND record ->> 'attended'";
        let attended = self.store.values::<i64>(sql, [])?.into_iter().map(ProposalId::from);
        Ok(attended.filter(|id| !locks::is_held(&self.store.home, id)).collect())
    }

    /// The waiting proposals of this workspace's runs, oldest first.
    pub fn pending(&self, workspace: &Workspace) -> Result<Vec<Proposal>> {
        let mut waiting = self.waiting()?;
        waiting.retain(|proposal| proposal.workspace.overlaps(workspace));
        Ok(waiting)
    }

    /// The proposal, once nothing of it waits.
    pub fn decided(&self, id: ProposalId) -> Result<Option<Proposal>> {
        Ok(Some(self.get(id)?).filter(|proposal| !proposal.is_waiting()))
    }

    /// Ties a proposal to this process: it is withdrawn if the lock goes while it waits.
    pub fn attend(&self, id: ProposalId) -> Result<Lock> {
        let presence = locks::lock(&self.store.home, id)?;
        let attend = |proposal: &mut Proposal| {
            proposal.attended = true;
            Ok(())
        };
        self.store.write_unsynced(|| self.store.update(id, attend))?;
        Ok(presence)
    }

    pub fn withdraw(&self, id: ProposalId) -> Result<Proposal> {
        self.store.update(id, |proposal: &mut Proposal| {
            let waiting = proposal.verdicts.iter_mut().filter(|v| **v == Verdict::Waiting);
            waiting.for_each(|verdict| *verdict = Verdict::Withdrawn);
            Ok(())
        })
    }

    pub fn withdraw_all(&self, run: RunId, which: fn(&Proposal) -> bool) -> Result<()> {
        let waiting = self.waiting()?;
        let mut chosen = waiting.iter().filter(|proposal| proposal.run == run && which(proposal));
        chosen.try_for_each(|proposal| self.withdraw(proposal.id).map(drop))
    }
}
