//! The names in a folder. Reading a folder takes five system calls, so one whose own stamp is as it
//! was is not read again: no name comes or goes without changing that.

use std::ffi::OsString;
use std::fs::{DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::listing::{Node, NodeKind, Stamp};
use crate::paths::REPOSITORY_FOLDERS;

pub struct Name {
    pub name: OsString,
    pub path: PathBuf,
    pub is_folder: bool,
    /// If the folder was read. Its metadata is quicker to get than that of the whole path.
    entry: Option<DirEntry>,
}

impl Name {
    /// Of a link itself.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.entry.as_ref().map_or_else(|| self.path.symlink_metadata(), DirEntry::metadata)
    }

    pub fn is_of_repository(&self) -> bool {
        REPOSITORY_FOLDERS.iter().any(|own| self.name.eq_ignore_ascii_case(own))
    }
}

/// The node by which a listing that is made from now on can stand in for the folder. `None` unless
/// the folder's stamp can be trusted: file systems with a coarse clock, such as FAT, may not keep a
/// folder's times at all, and Windows is quicker to read a folder than to look at its files.
pub fn seal(folder: &Path, now: SystemTime) -> Option<Node> {
    let stamp = Stamp::of(&cfg!(unix).then(|| folder.symlink_metadata().ok())??);
    let value = u128::from(stamp.inode) << 64 | u128::from(stamp.changed as u64);
    let node = Node { name: OsString::new(), kind: NodeKind::Seal(value), stamp: Stamp::default() };
    (stamp.is_fine() && stamp.as_of(now) == stamp).then_some(node)
}

/// Sorted.
pub fn read(folder: &Path) -> io::Result<Vec<Name>> {
    let name = |entry: io::Result<DirEntry>| {
        let entry = entry?;
        let (name, path, is_folder) =
            (entry.file_name(), entry.path(), entry.file_type()?.is_dir());
        Ok(Name { name, path, is_folder, entry: Some(entry) })
    };
    let mut names = folder.read_dir()?.map(name).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(names)
}

/// The names of a sealed listing's nodes.
pub fn recall(folder: &Path, nodes: &[Node]) -> Vec<Name> {
    let name = |node: &Node| {
        let path = folder.join(&node.name);
        let is_folder = match node.kind {
            NodeKind::Ignored => path.symlink_metadata().is_ok_and(|it| it.is_dir()),
            kind => kind == NodeKind::Folder,
        };
        Name { name: node.name.clone(), path, is_folder, entry: None }
    };
    nodes.iter().map(name).collect()
}
