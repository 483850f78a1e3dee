//! Brings a snapshot up to date. Contents go into the store first, in short transactions that
//! mean nothing by themselves. Then one transaction changes the listings and the journal together.
//! No file is read while a transaction is open.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;

use countersign_workspace::scan::listing::{self, Node, NodeKind};
use countersign_workspace::scan::{Folder, FolderState, Purpose, Scan, Scanned};
use countersign_workspace::{Result, Workspace};

use super::checkpoint::Checkpoint;
use super::copying::{copy_changed, size_after};
use super::repositories::Repositories;
use super::snapshot::{SNAPSHOT_LIMIT, Snapshot, Snapshots};
use crate::journal::{Entry, Journal};
use crate::store::BATCH_COUNT;

impl Snapshots<'_> {
    /// Journals the difference for the `running` command, up to the time at which it `ended`.
    /// `also` shares the last transaction. The caller holds the snapshot's lock.
    pub(super) fn update(
        &self,
        workspace: &Workspace,
        running: Option<&Checkpoint>,
        ended: Option<u64>,
        also: impl FnOnce() -> Result<()>,
    ) -> Result<Option<Entry>> {
        let journal = Journal { store: self.store };
        // An edit that is half applied is on disk and not yet in the journal.
        let _no_edits = running.map(|_| journal.hold_still(workspace)).transpose()?;
        let (mut snapshot, started) = (self.find_or_create(workspace)?, SystemTime::now());
        let (known, listings) = (journal.end()?, self.listings(&snapshot)?);
        let scan = Scan {
            workspace,
            listings: &listings,
            store: &self.store.home.data,
            purpose: running.map_or(Purpose::BeforeCommand, |_| Purpose::AfterCommand),
            room: SNAPSHOT_LIMIT.saturating_sub(snapshot.size),
        };
        let Scanned { mut folders, repositories } = scan.run()?;
        let earlier = &snapshot;
        // Git is asked what it did while the files are read.
        let mut repositories = std::thread::scope(|scope| {
            let asked =
                scope.spawn(|| Repositories::read(earlier, &repositories, running.is_some()));
            copy_changed(self.store, earlier, &mut folders)
                .map(|()| asked.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let mut changes = None;
        if let Some(running) = running {
            self.await_saves(&folders)?;
            snapshot = self.store.get(snapshot.id)?;
            let own = self.command_changes(
                &self.store.get(running.run)?,
                &snapshot,
                &listings,
                &folders,
                &mut repositories,
                ended,
            )?;
            changes = Some(own.prepare(self.store, running)?);
        }
        let is_uncovered = |node: &Node| matches!(node.kind, NodeKind::Uncovered(_));
        let is_notice_outdated =
            folders.iter().any(|it| it.old.iter().chain(&it.new).any(is_uncovered));
        let notice = is_notice_outdated.then(|| coverage_notice(workspace, &listings, &folders));
        for node in folders.iter_mut().flat_map(|folder| &mut folder.new) {
            if matches!(node.kind, NodeKind::Copied(..)) {
                node.stamp = node.stamp.as_of(started);
            }
        }
        // What is gone goes first, lest a crash leave a listing that no other names. The store packs
        // the rest best in the order of their keys.
        folders.sort_by_cached_key(|it| {
            (it.state == FolderState::Listed, it.path.as_os_str().to_owned())
        });
        // With no command to journal for, each listing stands by itself.
        let mut rest = &folders[..];
        while running.is_none() && rest.len() > BATCH_COUNT {
            let (batch, later) = rest.split_at(BATCH_COUNT);
            self.store.write_unsynced(|| self.store_listings(&snapshot, batch, &notice))?;
            self.store.give_way();
            rest = later;
        }
        self.store.write(|| {
            self.store_listings(&snapshot, rest, &notice)?;
            let earlier = journal.end()?;
            let entry = changes.map(|changes| changes.journal(self.store)).transpose()?.flatten();
            // The entries that were just made are in the listings already.
            let known = Some(journal.end()?).filter(|end| *end != earlier).unwrap_or(known);
            self.store.update(snapshot.id, |stored: &mut Snapshot| {
                stored.saves.drain(..snapshot.saves.len());
                (stored.marks, stored.journal) = (repositories.marks, known);
                stored.updated = self.store.home.now();
                Ok(())
            })?;
            also().map(|()| entry)
        })
    }

    /// Also stores the snapshot's new `notice`, if it has changed.
    fn store_listings(
        &self,
        snapshot: &Snapshot,
        folders: &[Folder],
        notice: &Option<Option<String>>,
    ) -> Result<()> {
        for Folder { path, new, state, .. } in folders {
            let listing = (*state == FolderState::Listed).then(|| listing::encode(new));
            self.put_listing(snapshot, path, listing.as_deref())?;
        }
        let note = |stored: &mut Snapshot| {
            stored.size = size_after(stored.size, folders);
            stored.notice = notice.clone().unwrap_or(stored.notice.take());
            Ok(())
        };
        self.store.update(snapshot.id, note).map(drop)
    }
}

/// Names the files that a snapshot has no copy of, once its `listings` have the changed `folders`.
fn coverage_notice(
    workspace: &Workspace,
    listings: &HashMap<OsString, Vec<u8>>,
    folders: &[Folder],
) -> Option<String> {
    const NAMED: usize = 5;
    let mut all =
        HashMap::<&Path, _>::from_iter(folders.iter().map(|it| (&*it.path, it.new.clone())));
    for (folder, listing) in listings {
        all.entry(Path::new(folder)).or_insert_with(|| listing::decode(listing));
    }
    let mut omitted = BTreeMap::new();
    for (folder, nodes) in all {
        for node in nodes {
            if let NodeKind::Uncovered(why) = node.kind {
                omitted.insert(folder.join(node.name), why.reason());
            }
        }
    }
    let named = omitted.iter().map(|(path, why)| format!("{} ({why})", workspace.name(path)));
    let more = (omitted.len() > NAMED).then(|| format!("and {} more", omitted.len() - NAMED));
    let list = named.take(NAMED).chain(more).collect::<Vec<_>>().join(", ");
    (!omitted.is_empty()).then(|| format!("Undo does not cover {list}."))
}
