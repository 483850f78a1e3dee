//! Brings a snapshot up to date. Contents go into the store first, in short transactions that
//! mean nothing by themselves. Then one transaction changes the listings and the journal together.

use countersign_workspace::files::{self, FILE_LIMIT};
use countersign_workspace::scan::listing::{self, Node, NodeKind, Omission, Stamp};
use countersign_workspace::scan::{Folder, FolderState, Purpose, Scan, Scanned};
use countersign_workspace::secrets::{holds_secrets, is_secret};
use countersign_workspace::{Result, Workspace, locks};
use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::checkpoint::Checkpoint;
use super::repositories::Repositories;
use super::snapshot::{SNAPSHOT_LIMIT, Snapshot, Snapshots};
use crate::SnapshotId;
use crate::journal::{Entry, Journal, WRITE_LOCK};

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
        // An edit that is half applied is on disk and not yet in the journal.
        let _no_edits = running.map(|_| locks::lock(&self.store.home, WRITE_LOCK)).transpose()?;
        let (mut snapshot, started) = (self.find_or_create(workspace)?, SystemTime::now());
        let journal = Journal { store: self.store }.end()?;
        let listings = self.listings(snapshot.id)?;
        let scan = Scan {
            workspace,
            listings: &listings,
            store: &self.store.home.data,
            purpose: running.map_or(Purpose::BeforeCommand, |_| Purpose::AfterCommand),
            room: SNAPSHOT_LIMIT.saturating_sub(snapshot.size),
        };
        let Scanned { mut folders, repositories } = scan.run()?;
        let mut repositories = Repositories::read(&snapshot, &repositories, running.is_some());
        let size = self.copy_changed(&snapshot, &mut folders)?;
        let mut changed = None;
        if let Some(running) = running {
            self.await_saves(&folders)?;
            snapshot = self.store.get(snapshot.id)?;
            let changes =
                self.command_changes(&snapshot, &listings, &folders, &mut repositories, ended)?;
            changed = Some((running, changes));
        }
        let entry = self.store.write(|| {
            self.store_listings(snapshot.id, &mut folders, started)?;
            let end = || Journal { store: self.store }.end();
            let earlier = end()?;
            let entry = match changed {
                Some((running, changes)) => self.journal_changes(running, changes)?,
                None => None,
            };
            // The entries that were just made are in the listings already.
            let journal = Some(end()?).filter(|end| *end != earlier).unwrap_or(journal);
            self.store.update(snapshot.id, |stored: &mut Snapshot| {
                stored.saves.drain(..snapshot.saves.len());
                stored.marks = repositories.marks;
                (stored.size, stored.journal, stored.updated) =
                    (size, journal, self.store.home.now());
                Ok(())
            })?;
            also().map(|()| entry)
        })?;
        if !(folders.is_empty() && snapshot.saves.is_empty())
            && let Err(error) = self.drop_unneeded(snapshot.id)
        {
            tracing::warn!("cannot drop old copies: {error}");
        }
        Ok(entry)
    }

    /// Copies each file that the scan found changed, and returns the snapshot's new size.
    fn copy_changed(&self, snapshot: &Snapshot, folders: &mut [Folder]) -> Result<u64> {
        let (mut size, mut secrets, mut to_copy) = (snapshot.size, HashSet::new(), Vec::new());
        let bytes = |nodes: &[Node]| -> u64 {
            let copied = nodes.iter().filter(|node| matches!(node.kind, NodeKind::Copied(_)));
            copied.map(|node| node.stamp.size).sum()
        };
        for Folder { path, old, new, .. } in folders {
            size = (size + bytes(new)).saturating_sub(bytes(old));
            let secret =
                old.iter().filter(|node| node.kind == NodeKind::Uncovered(Omission::Secret));
            secrets.extend(secret.map(|node| node.stamp.loosened()));
            let changed = new.iter_mut().filter(|node| node.kind == NodeKind::Changed);
            to_copy.extend(changed.map(|node| (path.join(&node.name), node)));
        }
        // Where there is not room for all, source files matter more than assets.
        to_copy.sort_by_key(|(_, node)| node.stamp.size);
        self.in_batches(to_copy, |(path, node)| {
            // A secret is still one under a new name.
            node.kind = if secrets.contains(&node.stamp.loosened()) {
                NodeKind::Uncovered(Omission::Secret)
            } else if let Some(why) = omission(&snapshot.workspace, &path, &node.stamp, size) {
                NodeKind::Uncovered(why)
            } else if let Ok(Some(file)) = files::read(&path) {
                let relative = snapshot.workspace.relative(&path);
                if file.mode != files::LINK && holds_secrets(relative, &file.content) {
                    node.kind = NodeKind::Uncovered(Omission::Secret);
                    return Ok(());
                }
                size += node.stamp.size;
                NodeKind::copied(&self.keep_copy(snapshot.id, &file.content)?)
            } else {
                NodeKind::Uncovered(Omission::Unreadable)
            };
            Ok(())
        })?;
        Ok(size)
    }

    fn store_listings(
        &self,
        snapshot: SnapshotId,
        folders: &mut [Folder],
        started: SystemTime,
    ) -> Result<()> {
        for Folder { path, new, state, .. } in folders {
            for node in new.iter_mut().filter(|node| matches!(node.kind, NodeKind::Copied(_))) {
                node.stamp = node.stamp.as_of(started);
            }
            let listing = (*state == FolderState::Listed).then(|| listing::encode(new));
            self.put_listing(snapshot, path, listing.as_deref())?;
        }
        Ok(())
    }

    /// Works through `items` in transactions that are short enough not to hold up other peers.
    pub(super) fn in_batches<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        mut work: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        const BATCH: Duration = Duration::from_millis(250);
        // A waiting writer tries the store's lock ten times a second.
        const PAUSE: Duration = Duration::from_millis(20);
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            self.store.write(|| {
                let start = Instant::now();
                while let Some(item) = items.next_if(|_| start.elapsed() < BATCH) {
                    work(item)?;
                }
                Ok(())
            })?;
            if items.peek().is_some() {
                std::thread::sleep(PAUSE);
            }
        }
        Ok(())
    }
}

/// Why a snapshot of `size` bytes takes no copy of this file, if it does not.
fn omission(workspace: &Workspace, path: &Path, stamp: &Stamp, size: u64) -> Option<Omission> {
    match stamp.size {
        _ if stamp.mode != files::LINK && is_secret(workspace.relative(path)) => {
            Some(Omission::Secret)
        }
        _ if path.to_str().is_none() => Some(Omission::Name),
        own if own > FILE_LIMIT as u64 => Some(Omission::TooLarge),
        own if size + own > SNAPSHOT_LIMIT => Some(Omission::NoRoom),
        _ => None,
    }
}
