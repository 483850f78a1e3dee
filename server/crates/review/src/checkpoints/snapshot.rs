//! A workspace's snapshot: a listing of each folder and a copy of each file, within fixed bounds.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use countersign_workspace::platform::os_string;
use countersign_workspace::scan::listing::{self, NodeKind, Omission};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Error, Hash, Result, Workspace};
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::checkpoint::Checkpoint;
use crate::store::Store;
use crate::{EntryId, SnapshotId, record};
use countersign_workspace::version_control::Mark;

/// The most bytes of copies for one workspace.
pub const SNAPSHOT_LIMIT: u64 = 512 << 20;
/// Past this many bytes in all, the snapshots that have gone unused for longest are dropped.
const TOTAL_LIMIT: u64 = 2 << 30;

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
}

record!(Snapshot, SnapshotId, "snapshots", "snapshot");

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
    pub(super) fn coverage_notice(&self, workspace: &Workspace) -> Result<Option<String>> {
        const NAMED: usize = 5;
        let Some(snapshot) = self.find(workspace)? else { return Ok(None) };
        let mut omitted = BTreeMap::<PathBuf, _>::new();
        for (folder, listing) in self.listings(snapshot.id)? {
            for node in listing::decode(&listing) {
                if let NodeKind::Uncovered(why) = node.kind {
                    omitted.insert(Path::new(&folder).join(node.name), why.reason());
                }
            }
        }
        let named = omitted.iter().map(|(path, why)| format!("{} ({why})", workspace.name(path)));
        let more = (omitted.len() > NAMED).then(|| format!("and {} more", omitted.len() - NAMED));
        let list = named.take(NAMED).chain(more).collect::<Vec<_>>().join(", ");
        Ok((!omitted.is_empty()).then(|| format!("Undo does not cover {list}.")))
    }

    pub(super) fn find_or_create(&self, workspace: &Workspace) -> Result<Snapshot> {
        self.store.write(|| {
            let (workspace, journal, updated) =
                (workspace.clone(), 0.into(), self.store.home.now());
            match self.find(&workspace)? {
                Some(snapshot) => Ok(snapshot),
                None => self.store.insert(|id| {
                    let (saves, marks) = Default::default();
                    Ok(Snapshot { id, workspace, size: 0, journal, saves, updated, marks })
                }),
            }
        })
    }

    fn find(&self, workspace: &Workspace) -> Result<Option<Snapshot>> {
        Ok(self.store.all::<Snapshot>()?.into_iter().find(|one| one.workspace == *workspace))
    }

    /// Drops the copies that the snapshot no longer needs, and the snapshots that have no room.
    pub(super) fn drop_unneeded(&self, id: SnapshotId) -> Result<()> {
        self.store.write(|| {
            let saves = self.store.get::<Snapshot>(id)?.saves;
            let mut needed = HashSet::new();
            needed.extend(saves.iter().flat_map(|save| save.texts.iter().flatten()).cloned());
            for listing in self.listings(id)?.values() {
                let nodes = listing::decode(listing);
                needed.extend(nodes.iter().filter_map(|node| Some(node.version()?.content)));
            }
            let sql = "SELECT hash FROM copies WHERE snapshot = ?";
            let copies = self.store.values::<String>(sql, [i64::from(id)])?.into_iter().map(Hash);
            for unneeded in copies.filter(|hash| !needed.contains(hash)) {
                let sql = "DELETE FROM copies WHERE snapshot = ? AND hash = ?";
                self.store.execute(sql, params![i64::from(id), unneeded.0])?;
            }

            let (open, mut total) = (self.store.all::<Checkpoint>()?, 0);
            let mut snapshots = self.store.all::<Snapshot>()?;
            snapshots.sort_by_key(|snapshot| std::cmp::Reverse(snapshot.updated));
            for Snapshot { id, workspace, size, .. } in snapshots {
                let is_wanted = total + size <= TOTAL_LIMIT && workspace.root.exists();
                if is_wanted || open.iter().any(|open| open.workspace == workspace) {
                    total += size;
                } else {
                    self.delete(id)?;
                }
            }
            Ok(())
        })
    }

    /// Drops the snapshots that were last used before `cutoff`.
    pub fn prune(&self, cutoff: u64) -> Result<()> {
        self.store.write(|| {
            let all = self.store.all::<Snapshot>()?;
            all.iter().filter(|it| it.updated < cutoff).try_for_each(|it| self.delete(it.id))
        })
    }

    /// Drops each snapshot, to be taken anew. One that a command has yet to be compared with loses
    /// only its copies of secret files.
    pub fn drop_secret_copies(&self) -> Result<()> {
        let open = self.store.all::<Checkpoint>()?;
        for Snapshot { id, workspace, .. } in self.store.all()? {
            if !open.iter().any(|open| open.workspace == workspace) {
                self.delete(id)?;
                continue;
            }
            for (folder, listing) in self.listings(id)? {
                let (folder, mut nodes) = (Path::new(&folder), listing::decode(&listing));
                for node in &mut nodes {
                    let Some(version) = node.version() else { continue };
                    let (path, copy) = (folder.join(&node.name), self.copy(id, &version.content)?);
                    if holds_secrets(workspace.relative(&path), &copy) {
                        node.kind = NodeKind::Uncovered(Omission::Secret);
                    }
                }
                self.put_listing(id, folder, Some(&listing::encode(&nodes)))?;
            }
            self.drop_unneeded(id)?;
        }
        Ok(())
    }

    fn delete(&self, id: SnapshotId) -> Result<()> {
        self.store.execute("DELETE FROM copies WHERE snapshot = ?", [i64::from(id)])?;
        self.store.execute("DELETE FROM listings WHERE snapshot = ?", [i64::from(id)])?;
        self.store.delete::<Snapshot>(id)
    }

    /// Each folder's listing, by its real path.
    pub(super) fn listings(&self, id: SnapshotId) -> Result<HashMap<OsString, Vec<u8>>> {
        let sql = "SELECT folder, listing FROM listings WHERE snapshot = ?";
        let pair = |row: &rusqlite::Row| Ok((os_string(row.get(0)?), row.get(1)?));
        Ok(self.store.rows(sql, [i64::from(id)], pair)?.into_iter().collect())
    }

    pub(super) fn put_listing(
        &self,
        id: SnapshotId,
        folder: &Path,
        listing: Option<&[u8]>,
    ) -> Result<()> {
        let (id, folder) = (i64::from(id), folder.as_os_str().as_encoded_bytes());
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

    pub(super) fn keep_copy(&self, id: SnapshotId, content: &[u8]) -> Result<Hash> {
        let (sql, hash) = ("INSERT OR IGNORE INTO copies VALUES (?, ?, ?)", Hash::of(content));
        self.store.execute(sql, params![i64::from(id), hash.0, content])?;
        Ok(hash)
    }

    pub(super) fn copy(&self, id: SnapshotId, hash: &Hash) -> Result<Vec<u8>> {
        let sql = "SELECT bytes FROM copies WHERE snapshot = ? AND hash = ?";
        let copy = self.store.values(sql, params![i64::from(id), hash.0])?.pop();
        copy.ok_or_else(|| Error::new(format!("the snapshot has no copy {hash}")))
    }
}
