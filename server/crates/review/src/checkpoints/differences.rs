//! Reads a scan's folders as the files that differ.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use countersign_workspace::scan::Folder;
use countersign_workspace::scan::listing::{self, Node, NodeKind, Stamp};

/// Each file of the folder that differs, as it was and as it is.
pub(super) fn changed_files(folder: &Folder) -> Vec<(PathBuf, Option<&Node>, Option<&Node>)> {
    let names = folder.old.iter().chain(&folder.new).filter(|node| node.is_file());
    let names: BTreeSet<_> = names.map(|node| &node.name).collect();
    let sides = names.into_iter().filter_map(|name| {
        let [old, new] = [&folder.old, &folder.new]
            .map(|nodes| listing::find(nodes, name).filter(|node| node.is_file()));
        let same = old.zip(new).is_some_and(|(old, new)| match (old.kind, new.kind) {
            (NodeKind::Copied(a, _), NodeKind::Copied(b, _)) => {
                a == b && old.stamp.mode == new.stamp.mode
            }
            _ => old.stamp.loosened() == new.stamp.loosened(),
        });
        (!same).then(|| (folder.path.join(name), old, new))
    });
    sides.collect()
}

/// The ignored files that were changed or deleted, other than those which tools make again,
/// each with its old stamp.
pub(super) fn lost_ignored(folder: &Folder) -> impl Iterator<Item = (PathBuf, Stamp)> {
    let is_lost = |old: &&Node| {
        let now = listing::find(&folder.new, &old.name);
        old.kind == NodeKind::Ignored
            && old.stamp != Stamp::default()
            && now.is_none_or(|now| now.stamp != old.stamp)
    };
    folder.old.iter().filter(is_lost).map(|old| (folder.path.join(&old.name), old.stamp))
}

/// Looks up files in a snapshot's listings.
pub(super) struct Listed<'a> {
    pub listings: &'a HashMap<OsString, Vec<u8>>,
    pub decoded: HashMap<PathBuf, Vec<Node>>,
}

impl Listed<'_> {
    /// The file at this path, if there is one. The outer `None` is for a path that is ignored.
    pub fn file(&mut self, path: &Path) -> Option<Option<Node>> {
        let is_listed = |folder: &Path| self.listings.contains_key(folder.as_os_str());
        let nearest = path.ancestors().find(|at| at.parent().is_some_and(is_listed))?;
        let folder = nearest.parent()?;
        let decode = || listing::decode(&self.listings[folder.as_os_str()]);
        let nodes = self.decoded.entry(folder.to_owned()).or_insert_with(decode);
        match listing::find(nodes, nearest.file_name()?) {
            Some(node) if node.kind == NodeKind::Ignored => None,
            Some(node) if node.is_file() && nearest == path => Some(Some(node.clone())),
            // It was made, and is ignored, or it would be among the files that differ.
            _ if path.symlink_metadata().is_ok_and(|there| !there.is_dir()) => None,
            _ => Some(None),
        }
    }
}
