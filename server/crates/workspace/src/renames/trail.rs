//! What stays the same when a file, a folder above it or the whole workspace is renamed.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::platform::file_id;
use crate::stamp::Stamp;

/// A file as it was at one moment, by which [`super::Renames::follow`] finds it again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    /// The [`identity`] of the file, and then of each folder up to the workspace's root.
    pub(super) ids: Vec<Option<u32>>,
    pub(super) size: u64,
    /// When it had last changed, in milliseconds since 1970 by its file system's clock.
    pub(super) changed: Option<u64>,
}

impl Trail {
    pub fn take(root: &Path, path: &Path) -> Self {
        let file = path.symlink_metadata().ok();
        let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(root));
        let own = file.as_ref().and_then(|file| identity(path, file));
        Self {
            ids: [own].into_iter().chain(folders.map(identity_at)).collect(),
            size: file.as_ref().map_or(0, Metadata::len),
            changed: file.map(|file| Stamp::of(&file).changed as u64 / 1_000_000),
        }
    }

    /// Whether the workspace that it was taken in is now at `folder`, or around that.
    pub fn has_root_around(&self, folder: &Path) -> bool {
        self.root().is_some() && folder.ancestors().any(|above| identity_at(above) == self.root())
    }

    /// Whether the workspace that it was taken in is known to be another folder than this one.
    pub fn has_other_root_than(&self, folder: &Path) -> bool {
        self.root().zip(identity_at(folder)).is_some_and(|(then, now)| then != now)
    }

    fn root(&self) -> Option<u32> {
        self.ids.iter().skip(1).last().copied().flatten()
    }
}

/// Tells a file or a folder from any other, whatever its name. An inode alone is soon used again, so
/// a folder has no identity where its file system does not know when it was made.
pub(super) fn identity(path: &Path, file: &Metadata) -> Option<u32> {
    let written = || (!file.is_dir()).then(|| Stamp::of(file).modified as u64);
    let mixed = file_id(path, file)?.1.rotate_left(32) ^ born(file).or_else(written)?;
    Some((mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32)
}

pub(super) fn identity_at(path: &Path) -> Option<u32> {
    identity(path, &path.symlink_metadata().ok()?)
}

/// In nanoseconds since 1970, where the file system knows it.
pub(super) fn born(file: &Metadata) -> Option<u64> {
    Some(file.created().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos() as u64)
}
