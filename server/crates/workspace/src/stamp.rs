//! Tells that a file has changed without reading it.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use crate::{files, platform};

/// While this stays the same, so does a file's content. Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub inode: u64,
    pub size: u64,
    pub mode: u32,
    pub modified: i64,
    /// The time of the last change of any kind, which no program can set back, except on Windows.
    pub changed: i64,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        let (inode, modified, changed) = platform::inode_and_times(file);
        let mode = if file.is_symlink() { files::LINK } else { platform::mode(file) };
        Self { inode, size: file.len(), mode, modified, changed }
    }

    /// The stamp to remember for content that was read no earlier than `time`. A file can change
    /// twice within one tick of its file system's clock and keep its stamp, so a fresh one is not
    /// trusted. The coarsest clock, FAT's, ticks every two seconds, and the fine ones at least sixty
    /// times a second.
    pub fn as_of(self, time: SystemTime) -> Self {
        let tick = Duration::from_millis(if self.is_fine() { 100 } else { 2000 });
        let trusted = (time - tick).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        if self.changed < trusted.as_nanos() as i64 { self } else { self.loosened() }
    }

    /// Whether its file system's clock counts parts of a second.
    pub fn is_fine(self) -> bool {
        self.modified % 1_000_000_000 != 0 && self.changed % 1_000_000_000 != 0
    }

    /// The stamp without its time of change: what a rename or a new hard link leaves as it was.
    /// No file's own stamp equals it, so a file that is remembered so is read again.
    pub fn loosened(self) -> Self {
        Self { changed: 0, ..self }
    }
}
