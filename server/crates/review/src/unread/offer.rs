//! The unread diff as it was once listed, so that a later command acts on that and on nothing newer.

use std::collections::BTreeSet;
use std::path::PathBuf;

use countersign_workspace::{Error, Result, Workspace, fail};
use serde::{Deserialize, Serialize};

use super::decide::HunkRef;
use super::list::Unread;
use crate::changes::ChangedFile;
use crate::proposals::Proposal;
use crate::{OfferId, ProposalId, record};

/// So many of a workspace's offers can still be named.
const KEPT: u32 = 20;

/// The hunks that were unread at one time. They keep their numbers in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    id: OfferId,
    pub workspace: Workspace,
    pub hunks: Vec<HunkRef>,
    made: Made,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Made {
    /// `pending` listed it as the keep-or-revert proposal of this id.
    Listed(ProposalId),
    /// It was printed for a person: these files and folders, or with none all of it. The time is
    /// in milliseconds since 1970.
    Printed { time: u64, paths: Vec<PathBuf> },
}

record!(Offer, OfferId, "offers", "offer");

impl Unread<'_> {
    /// The workspace's latest keep-or-revert proposal if it still holds all of `files`, else a new one.
    pub fn offer(
        &self,
        workspace: &Workspace,
        files: &[ChangedFile],
    ) -> Result<(ProposalId, Offer)> {
        let holds_all = |offer: &Offer| {
            let own = BTreeSet::from_iter(&offer.hunks);
            files.iter().flat_map(HunkRef::all_of).all(|hunk| own.contains(&hunk))
        };
        let latest = self.offers(workspace, "proposal NOT NULL", 1)?.pop().filter(holds_all);
        if let Some(offer @ Offer { made: Made::Listed(id), .. }) = latest {
            return Ok((id, offer));
        }
        self.store.write_quietly(|| {
            // A row that comes and goes uses the id up, so that no real proposal gets it.
            let id = self.store.next_id::<Proposal>()?;
            self.store
                .execute("INSERT INTO proposals (id, record) VALUES (?, '{}')", [i64::from(id)])?;
            self.store.delete::<Proposal>(id)?;
            Ok((id, self.add_offer(workspace, files, Made::Listed(id))?))
        })
    }

    /// Remembers what a person has just been shown of `paths`, for [`Self::require_printed`].
    pub fn note_printed(
        &self,
        workspace: &Workspace,
        paths: &[PathBuf],
        files: &[ChangedFile],
    ) -> Result<()> {
        self.add_offer(
            workspace,
            files,
            Made::Printed { time: self.store.home.now(), paths: paths.to_vec() },
        )
        .map(drop)
    }

    /// `None` if this is the id of an ordinary proposal, or of none.
    pub fn find_offer(&self, id: ProposalId) -> Result<Option<Offer>> {
        Ok(self.store.select("proposal = ?", [id.to_string()])?.pop())
    }

    /// The hunk of this number in an offer, or all of its hunks that are still unread as they were.
    pub fn offered_hunks(&self, offer: &Offer, number: Option<usize>) -> Result<Vec<HunkRef>> {
        if let Some(number) = number {
            let Some(hunk) = number.checked_sub(1).and_then(|at| offer.hunks.get(at)) else {
                fail!("it has no hunk {number}, only 1 to {}", offer.hunks.len());
            };
            return Ok(vec![hunk.clone()]);
        }
        let now = self.list(&offer.workspace, &[])?;
        let own = BTreeSet::from_iter(&offer.hunks);
        let left =
            Vec::from_iter(now.iter().flat_map(HunkRef::all_of).filter(|hunk| own.contains(hunk)));
        match left.is_empty() {
            true => Err(Error::conflict("it no longer waits")),
            false => Ok(left),
        }
    }

    /// Refuses a hunk that has come since its file was printed, if that was within the hour.
    pub fn require_printed(&self, workspace: &Workspace, hunks: &[HunkRef]) -> Result<()> {
        let printed = self.was_printed(workspace, hunks)?;
        let new = hunks.iter().zip(printed).find(|(_, printed)| *printed == Some(false));
        let Some((new, _)) = new else { return Ok(()) };
        let cause =
            format!("{} has changed since you saw what is unread", workspace.name(&new.path));
        Err(Error::conflict(cause)
            .hint("nothing was kept or reverted; see it with `countersign unread`"))
    }

    /// For each hunk, whether `unread` showed it when it last printed its file. `None` if it has
    /// not done so within the hour.
    pub fn was_printed(
        &self,
        workspace: &Workspace,
        hunks: &[HunkRef],
    ) -> Result<Vec<Option<bool>>> {
        let hour_ago = self.store.home.now().saturating_sub(3_600_000);
        let printed = self.offers(workspace, &format!("printed > {hour_ago}"), KEPT)?;
        let printed =
            Vec::from_iter(printed.iter().map(|it| (&it.made, BTreeSet::from_iter(&it.hunks))));
        let was_printed = |hunk: &HunkRef| {
            let covers = |made: &Made| matches!(made, Made::Printed { paths, .. } if paths.is_empty() || paths.iter().any(|it| hunk.path.starts_with(it)));
            printed.iter().find(|(made, _)| covers(made)).map(|(_, own)| own.contains(hunk))
        };
        Ok(hunks.iter().map(was_printed).collect())
    }

    fn add_offer(&self, workspace: &Workspace, files: &[ChangedFile], made: Made) -> Result<Offer> {
        let hunks = files.iter().flat_map(HunkRef::all_of).collect();
        let surplus = format!(
            "DELETE FROM offers WHERE id IN
             (SELECT id FROM offers WHERE workspace = ? ORDER BY id DESC LIMIT -1 OFFSET {KEPT})"
        );
        self.store.write_quietly(|| {
            self.store.execute(&surplus, [workspace.root.to_string_lossy()])?;
            self.store.insert(|id| Ok(Offer { id, workspace: workspace.clone(), hunks, made }))
        })
    }

    /// Newest first.
    fn offers(&self, workspace: &Workspace, condition: &str, limit: u32) -> Result<Vec<Offer>> {
        let condition = format!("workspace = ? AND {condition} ORDER BY id DESC LIMIT {limit}");
        self.store.select(&condition, [workspace.root.to_string_lossy()])
    }
}
