//! Deletes the contents that nothing needs any more, without holding up a checkpoint.
//!
//! An update of a snapshot counts on contents that its listings do not name yet. So the listings
//! are read with no lock, and each deletion is made only if no snapshot has been touched since. An
//! update takes its lock and then the store's, and so cannot begin while a deletion is under way.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use countersign_workspace::scan::listing;
use countersign_workspace::{Hash, Result};

use super::checkpoint::Checkpoint;
use super::snapshot::{Snapshot, Snapshots};
use crate::SnapshotId;
use crate::store::Store;

/// Past this many bytes of different files in all, the snapshots that have gone unused for longest
/// are dropped.
const TOTAL_LIMIT: u64 = 2 << 30;
/// So many contents are deleted in one transaction.
const BATCH: usize = 50;

pub struct Sweep<'a> {
    store: &'a Store,
    /// The snapshots' records when their listings were read.
    records: Vec<String>,
    /// The contents that the snapshots have copies of.
    pub listed: HashSet<Hash>,
    /// Those that have no room, or no workspace.
    unwanted: Vec<SnapshotId>,
}

impl<'a> Sweep<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        store.read(|| {
            let (mut snapshots, open) = (store.all::<Snapshot>()?, store.all::<Checkpoint>()?);
            snapshots.sort_by_key(|snapshot| Reverse(snapshot.updated));
            let (mut listed, mut unwanted, mut total) = (HashSet::new(), Vec::new(), 0);
            for snapshot in snapshots {
                let listings = Snapshots { store }.listings(&snapshot)?;
                let nodes = listings.values().flat_map(|listing| listing::decode(listing));
                let copies = nodes.filter_map(|it| Some((it.version()?.content, it.stamp.size)));
                let new = HashMap::<_, _>::from_iter(copies.filter(|it| !listed.contains(&it.0)));
                let size = new.values().sum::<u64>();
                let is_wanted = total + size <= TOTAL_LIMIT && snapshot.workspace.root.exists();
                if is_wanted || open.iter().any(|open| open.workspace == snapshot.workspace) {
                    total += size;
                } else {
                    unwanted.push(snapshot.id);
                    continue;
                }
                listed.extend(new.into_keys());
                listed.extend(snapshot.saves.into_iter().filter_map(|save| save.texts).flatten());
            }
            Ok(Self { store, records: records(store)?, listed, unwanted })
        })
    }

    /// Runs `work` in a transaction in which [`Self::listed`] is all that snapshots need. `None` if
    /// one of them has been touched, and the sweep has to be begun again.
    pub fn if_still<T>(&mut self, work: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        let store = self.store;
        store.write_quietly(|| {
            let is_busy = store.all::<Snapshot>()?.iter().any(|it| it.is_being_updated(store));
            if is_busy || records(store)? != self.records {
                return Ok(None);
            }
            self.unwanted.drain(..).try_for_each(|id| Snapshots { store }.delete(id))?;
            self.records = records(store)?;
            work(self).map(Some)
        })
    }

    /// Deletes the copies that no snapshot lists, and those of the `unnamed` contents that none
    /// does and that were last stored no later than `time`. False if it was cut short.
    pub fn delete(mut self, mut unnamed: Vec<Hash>, time: u64) -> Result<bool> {
        unnamed.extend(self.store.copied_contents()?);
        unnamed.retain(|hash| !self.listed.contains(hash));
        let last = (!self.unwanted.is_empty()).then_some(&[][..]);
        for batch in unnamed.chunks(BATCH).chain(last) {
            if self.if_still(|sweep| sweep.store.delete_contents(batch, time))?.is_none() {
                return Ok(false);
            }
            self.store.give_way();
        }
        Ok(true)
    }
}

fn records(store: &Store) -> Result<Vec<String>> {
    store.values("SELECT record FROM snapshots ORDER BY id", [])
}
