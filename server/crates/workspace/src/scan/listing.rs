//! What a scan remembers about one folder. Every scan reads all listings, so they are stored as
//! fixed-width numbers and not as JSON.

use std::ffi::{OsStr, OsString};

use crate::Hash;
use crate::files::Version;
use crate::platform::os_string;
pub use crate::stamp::Stamp;
use crate::version_control::ShortId;

/// One name in a folder. A listing is sorted by name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub name: OsString,
    pub kind: NodeKind,
    pub stamp: Stamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Folder,
    /// Listed so that it does not look new when a command changes the ignore rules. It has a
    /// stamp if its loss is to be named.
    Ignored,
    /// A file or link of which the snapshot has a copy, by its hash. A checkpoint also notes what
    /// git would call it.
    Copied(u128, Option<ShortId>),
    Uncovered(Omission),
    /// Has changed since the last scan, and is still to be read. Never stored.
    Changed,
    /// The folder itself, under the empty name, as it was when these were all of its names.
    Seal(u128),
}

/// Why a snapshot has no copy of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omission {
    TooLarge,
    NoRoom,
    Secret,
    Unreadable,
    Name,
}

const OMISSIONS: [Omission; 5] =
    [Omission::TooLarge, Omission::NoRoom, Omission::Secret, Omission::Unreadable, Omission::Name];

impl Omission {
    pub fn reason(self) -> &'static str {
        match self {
            Self::TooLarge => "too large",
            Self::NoRoom => "no room",
            Self::Secret => "usually holds secrets",
            Self::Unreadable => "unreadable",
            Self::Name => "its name is not UTF-8",
        }
    }
}

impl NodeKind {
    pub fn copied(hash: &Hash) -> Self {
        Self::copied_as(hash, None)
    }

    pub fn copied_as(hash: &Hash, id: Option<ShortId>) -> Self {
        let copied = |hash| Self::Copied(hash, id);
        u128::from_str_radix(&hash.0, 16).map_or(Self::Uncovered(Omission::Unreadable), copied)
    }
}

impl Node {
    pub fn is_file(&self) -> bool {
        !matches!(self.kind, NodeKind::Folder | NodeKind::Ignored | NodeKind::Seal(_))
    }

    pub fn version(&self) -> Option<Version> {
        let NodeKind::Copied(hash, _) = self.kind else { return None };
        Some(Version { content: Hash(format!("{hash:032x}")), mode: self.stamp.mode })
    }
}

pub fn find<'a>(nodes: &'a [Node], name: &OsStr) -> Option<&'a Node> {
    nodes.binary_search_by(|node| node.name.as_os_str().cmp(name)).ok().map(|at| &nodes[at])
}

pub fn encode(nodes: &[Node]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Node { name, kind, stamp } in nodes {
        let (tag, value) = match *kind {
            NodeKind::Folder => (0, 0),
            NodeKind::Ignored if *stamp != Stamp::default() => (4, 0),
            NodeKind::Ignored | NodeKind::Changed => (1, 0),
            NodeKind::Copied(hash, None) => (2, hash),
            NodeKind::Copied(hash, Some(_)) => (6, hash),
            NodeKind::Seal(value) => (5, value),
            NodeKind::Uncovered(why) => (3, why as u128),
        };
        bytes.push(tag);
        bytes.extend((name.len() as u16).to_le_bytes());
        bytes.extend(name.as_encoded_bytes());
        if tag >= 2 {
            bytes.extend(value.to_le_bytes());
        }
        if let NodeKind::Copied(_, Some(ShortId(id))) = kind {
            bytes.extend(id.to_le_bytes());
        }
        if tag >= 2 && tag != 5 {
            bytes.extend(stamp.inode.to_le_bytes());
            bytes.extend(stamp.size.to_le_bytes());
            bytes.extend(stamp.mode.to_le_bytes());
            bytes.extend(stamp.modified.to_le_bytes());
            bytes.extend(stamp.changed.to_le_bytes());
        }
    }
    bytes
}

pub fn decode(mut bytes: &[u8]) -> Vec<Node> {
    std::iter::from_fn(|| decode_node(&mut bytes)).collect()
}

fn decode_node(bytes: &mut &[u8]) -> Option<Node> {
    fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
        bytes.split_off(..N)?.try_into().ok()
    }
    let ([tag], length) = (take(bytes)?, u16::from_le_bytes(take(bytes)?));
    let name = os_string(bytes.split_off(..usize::from(length))?.to_vec());
    let kind = match tag {
        0 => return Some(Node { name, kind: NodeKind::Folder, stamp: Stamp::default() }),
        1 => return Some(Node { name, kind: NodeKind::Ignored, stamp: Stamp::default() }),
        5 => {
            let kind = NodeKind::Seal(u128::from_le_bytes(take(bytes)?));
            return Some(Node { name, kind, stamp: Stamp::default() });
        }
        2 => NodeKind::Copied(u128::from_le_bytes(take(bytes)?), None),
        6 => {
            let (hash, id) = (take(bytes)?, take(bytes)?);
            NodeKind::Copied(u128::from_le_bytes(hash), Some(ShortId(u64::from_le_bytes(id))))
        }
        4 => take::<16>(bytes).map(|_| NodeKind::Ignored)?,
        _ => NodeKind::Uncovered(*OMISSIONS.get(u128::from_le_bytes(take(bytes)?) as usize)?),
    };
    let stamp = Stamp {
        inode: u64::from_le_bytes(take(bytes)?),
        size: u64::from_le_bytes(take(bytes)?),
        mode: u32::from_le_bytes(take(bytes)?),
        modified: i64::from_le_bytes(take(bytes)?),
        changed: i64::from_le_bytes(take(bytes)?),
    };
    Some(Node { name, kind, stamp })
}
