//! Takes a copy of each file that a scan found changed. The files are read on all cores and with
//! no transaction open, and go into the store in small batches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use countersign_workspace::files::{self, FILE_LIMIT};
use countersign_workspace::scan::listing::{Node, NodeKind, Omission, Stamp};
use countersign_workspace::scan::{Folder, in_parallel};
use countersign_workspace::secrets::{holds_secrets, is_secret};
use countersign_workspace::version_control::ShortId;
use countersign_workspace::{Hash, Result, Workspace};

use super::snapshot::{SNAPSHOT_LIMIT, Snapshot};
use crate::store::{BATCH_BYTES, BATCH_COUNT, Store};

/// Afterwards no node of the `folders` is still to be read.
pub(super) fn copy_changed(
    store: &Store,
    snapshot: &Snapshot,
    folders: &mut [Folder],
) -> Result<()> {
    let (mut size, mut secrets, mut to_copy) =
        (size_after(snapshot.size, folders), HashSet::new(), Vec::new());
    for Folder { path, old, new, .. } in folders {
        let secret = old.iter().filter(|node| node.kind == NodeKind::Uncovered(Omission::Secret));
        secrets.extend(secret.map(|node| node.stamp.loosened()));
        let changed = new.iter_mut().filter(|node| node.kind == NodeKind::Changed);
        to_copy.extend(changed.map(|node| (path.join(&node.name), node)));
    }
    // Where there is not room for all, source files matter more than assets.
    to_copy.sort_by_key(|(_, node)| node.stamp.size);
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for (path, node) in to_copy {
        // A secret is still one under a new name.
        let was_secret = secrets.contains(&node.stamp.loosened()).then_some(Omission::Secret);
        if let Some(why) = was_secret.or(omission(&snapshot.workspace, &path, &node.stamp, size)) {
            node.kind = NodeKind::Uncovered(why);
            continue;
        }
        (size, bytes) = (size + node.stamp.size, bytes + node.stamp.size);
        batch.push((path, node));
        if bytes >= BATCH_BYTES || batch.len() >= BATCH_COUNT {
            copy(store, &snapshot.workspace, std::mem::take(&mut batch))?;
            bytes = 0;
        }
    }
    copy(store, &snapshot.workspace, batch)
}

/// The bytes of the files that a snapshot of this `size` has copies of, once it has these folders.
pub(super) fn size_after(size: u64, folders: &[Folder]) -> u64 {
    let bytes = |nodes: &[Node]| -> u64 {
        let copied = nodes.iter().filter(|node| matches!(node.kind, NodeKind::Copied(..)));
        copied.map(|node| node.stamp.size).sum()
    };
    folders.iter().fold(size, |size, it| (size + bytes(&it.new)).saturating_sub(bytes(&it.old)))
}

fn copy(store: &Store, workspace: &Workspace, batch: Vec<(PathBuf, &mut Node)>) -> Result<()> {
    let read = in_parallel(&batch, |(path, _)| {
        let file = files::read(path).ok().flatten().ok_or(Omission::Unreadable)?;
        if file.mode != files::LINK && holds_secrets(workspace.relative(path), &file.content) {
            return Err(Omission::Secret);
        }
        Ok((Hash::of(&file.content), ShortId::of(&file.content), file.content))
    });
    let contents = read.iter().flatten().map(|(hash, _, content)| (hash, &content[..]));
    store.keep_copies(&Vec::from_iter(contents))?;
    for ((_, node), read) in batch.into_iter().zip(read) {
        let copied = |(hash, id, _)| NodeKind::copied_as(&hash, Some(id));
        node.kind = read.map_or_else(NodeKind::Uncovered, copied);
    }
    Ok(())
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
