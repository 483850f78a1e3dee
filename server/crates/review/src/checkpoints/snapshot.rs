//! A workspace's snapshot: a listing of each folder and a copy of each file, within fixed bounds.
//! The copies are contents of the store, so snapshots share those that are equal.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use countersign_workspace::platform::os_string;
use countersign_workspace::scan::listing::{self, NodeKind, Omission};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Hash, Result, Workspace, locks};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use crate::store::Store;
use crate::{EntryId, SnapshotId, record};
use countersign_workspace::version_control::Mark;

/// The most bytes of copies for one workspace.
pub const SNAPSHOT_LIMIT: u64 = 512 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: SnapshotId,
    pub workspace: Workspace,
    /// The bytes of the files that it has copies of.
    pub size: u64,
    /// The last journal entry that it takes into account.
    pub journal: EntryId,
    /// What editors have saved since the last update, while a command ran.
    pub saves: Vec<Save>,
    /// When it was last updated, in milliseconds since 1970.
    pub updated: u64,
    /// Where each of its repositories stood then, by its root.
    #[serde(default)]
    pub marks: BTreeMap<PathBuf, Mark>,
    /// A line for a person about the files that it has no copy of.
    #[serde(default)]
    pub notice: Option<String>,
}

record!(Snapshot, SnapshotId, "snapshots", "snapshot");

impl Snapshot {
    pub fn is_being_updated(&self, store: &Store) -> bool {
        locks::is_held(&store.home, lock_name(&self.workspace))
    }
}

/// The lock that is held while a workspace's snapshot is brought up to date.
pub fn lock_name(workspace: &Workspace) -> Hash {
    Hash::of_path(&workspace.root)
}

/// A save in an attached editor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Save {
    pub path: PathBuf,
    /// What the typing started from, and what was saved. `None` unless it is text that a
    /// snapshot would copy.
    pub texts: Option<[Hash; 2]>,
    /// The last journal entry before it.
    pub journal: EntryId,
}

#[derive(Clone, Copy)]
pub struct Snapshots<'a> {
    pub(crate) store: &'a Store,
}

impl Snapshots<'_> {
    pub(super) fn find_or_create(&self, workspace: &Workspace) -> Result<Snapshot> {
        self.store.write(|| {
            let (workspace, journal, updated) =
                (workspace.clone(), 0.into(), self.store.home.now());
            match self.find(&workspace)? {
                Some(snapshot) => Ok(snapshot),
                None => self.store.insert(|id| {
                    let (saves, marks, notice) = Default::default();
                    Ok(Snapshot { id, workspace, size: 0, journal, saves, updated, marks, notice })
                }),
            }
        })
    }

    pub(super) fn find(&self, workspace: &Workspace) -> Result<Option<Snapshot>> {
        Ok(self.store.all::<Snapshot>()?.into_iter().find(|one| one.workspace == *workspace))
    }

    /// Drops the snapshots that were last used before `cutoff`.
    pub fn prune(&self, cutoff: u64) -> Result<()> {
        self.store.write(|| {
            let all = self.store.all::<Snapshot>()?;
            let is_old = |it: &&Snapshot| it.updated < cutoff && !it.is_being_updated(self.store);
            all.iter().filter(is_old).try_for_each(|it| self.delete(it.id))
        })
    }

    /// Takes the secret files out of the snapshots.
    pub fn drop_secret_copies(&self) -> Result<()> {
        for snapshot in self.store.all::<Snapshot>()? {
            for (folder, listing) in self.listings(&snapshot)? {
                let (folder, mut nodes) = (Path::new(&folder), listing::decode(&listing));
                for node in &mut nodes {
                    let Some(copy) = self.store.load(&node.version())? else { continue };
                    let path = folder.join(&node.name);
                    if holds_secrets(snapshot.workspace.relative(&path), &copy.content) {
                        node.kind = NodeKind::Uncovered(Omission::Secret);
                    }
                }
                self.put_listing(&snapshot, folder, Some(&listing::encode(&nodes)))?;
            }
        }
        Ok(())
    }

    /// Its copies go with the next sweep.
    pub(super) fn delete(&self, id: SnapshotId) -> Result<()> {
        self.store.execute("DELETE FROM listings WHERE snapshot = ?", [i64::from(id)])?;
        self.store.delete::<Snapshot>(id)
    }

    /// Each folder's listing, by its real path.
    pub(super) fn listings(&self, snapshot: &Snapshot) -> Result<HashMap<OsString, Vec<u8>>> {
        let root = snapshot.workspace.root.as_os_str().as_encoded_bytes();
        let pair = |row: &rusqlite::Row| {
            let rest = row.get_ref(0)?.as_bytes()?;
            Ok((os_string([root, rest].concat()), row.get(1)?))
        };
        let sql = "SELECT folder, listing FROM listings WHERE snapshot = ?";
        Ok(self.store.rows(sql, [i64::from(snapshot.id)], pair)?.into_iter().collect())
    }

    pub(super) fn put_listing(
        &self,
        snapshot: &Snapshot,
        folder: &Path,
        listing: Option<&[u8]>,
    ) -> Result<()> {
        let (id, root) = (i64::from(snapshot.id), snapshot.workspace.root.as_os_str());
        let folder = &folder.as_os_str().as_encoded_bytes()[root.len()..];
        match listing {
            Some(listing) => self
                .store
                .execute("REPLACE INTO listings VALUES (?, ?, ?)", params![id, folder, listing]),
            None => {
                let sql = "DELETE FROM listings WHERE snapshot = ? AND folder = ?";
                self.store.execute(sql, params![id, folder])
            }
        }
    }
}
