//! File contents, each stored once under its hash, and compressed.

use countersign_workspace::files::{File, Version};
use countersign_workspace::scan::in_parallel;
use countersign_workspace::{Error, Hash, Result};
use rusqlite::params;
use zlib_rs::{DeflateConfig, InflateConfig, ReturnCode};

use super::Store;

/// A caller with many contents hands them over in batches of at most so many bytes, or so many
/// contents. Each is one transaction, which other peers wait for.
pub const BATCH_BYTES: u64 = 2 << 20;
pub const BATCH_COUNT: usize = 500;
/// The time at which a content counts as stored if only snapshots have asked for it.
pub(super) const ONLY_COPIED: u64 = 0;
const DAY: u64 = 24 * 60 * 60 * 1000;

impl Store {
    pub fn keep(&self, content: &[u8]) -> Result<Hash> {
        let hash = Hash::of(content);
        self.keep_all(&[(&hash, content)]).map(|()| hash)
    }

    /// Stores contents that a record is going to name.
    pub fn keep_all(&self, contents: &[(&Hash, &[u8])]) -> Result<()> {
        self.put_contents(contents, self.home.now())
    }

    /// Stores contents for a snapshot. They stay only as long as one lists them.
    pub fn keep_copies(&self, contents: &[(&Hash, &[u8])]) -> Result<()> {
        self.put_contents(contents, ONLY_COPIED)
    }

    /// What is new is compressed before the write lock is taken.
    fn put_contents(&self, contents: &[(&Hash, &[u8])], time: u64) -> Result<()> {
        let mut due = Vec::new();
        self.read(|| {
            for &(hash, content) in contents {
                let sql = "SELECT stored FROM contents WHERE hash = ?";
                let stored = self.values::<i64>(sql, [&hash.0])?.pop();
                // The time only guards against pruning, so it is renewed once a day at most.
                if stored.is_none_or(|stored| stored as u64 + DAY < time) {
                    due.push((hash, content, stored.is_none()));
                }
            }
            Ok(())
        })?;
        if due.is_empty() {
            return Ok(());
        }
        let streams =
            in_parallel(&due, |(_, content, is_new)| is_new.then(|| compress(content))?);
        self.write_quietly(|| {
            due.iter().zip(&streams).try_for_each(|((hash, content, _), stream)| {
                let sql = "INSERT INTO contents VALUES (?1, ?2, ?3, ?4)
                           ON CONFLICT DO UPDATE SET stored = ?2 WHERE stored < ?2";
                let size = stream.is_some().then_some(content.len() as i64);
                let bytes = stream.as_deref().unwrap_or(content);
                self.execute(sql, params![hash.0, time as i64, bytes, size])
            })
        })
    }

    pub fn content(&self, hash: &Hash) -> Result<Vec<u8>> {
        let read = |row: &rusqlite::Row| {
            let bytes = row.get_ref(0)?.as_bytes()?;
            Ok(match row.get::<_, Option<u32>>(1)? {
                Some(size) => decompress(bytes, size),
                None => Some(bytes.to_vec()),
            })
        };
        match self.rows("SELECT bytes, size FROM contents WHERE hash = ?", [&hash.0], read)?.pop() {
            Some(Some(content)) => Ok(content),
            Some(None) => Err(Error::new(format!("the store's content {hash} is damaged"))),
            None => Err(Error::new(format!("the store has no content {hash}"))),
        }
    }

    pub fn keep_file(&self, file: &Option<File>) -> Result<Option<Version>> {
        let keep =
            |file: &File| Ok(Version { content: self.keep(&file.content)?, mode: file.mode });
        file.as_ref().map(keep).transpose()
    }

    pub fn load(&self, version: &Option<Version>) -> Result<Option<File>> {
        let load =
            |kept: &Version| Ok(File { content: self.content(&kept.content)?, mode: kept.mode });
        version.as_ref().map(load).transpose()
    }
}

/// `None` where that would save too little.
fn compress(content: &[u8]) -> Option<Vec<u8>> {
    const SMALLEST: usize = 128;
    /// On source code, higher levels only take longer.
    const LEVEL: i32 = 5;
    if content.len() < SMALLEST {
        return None;
    }
    let mut stream = vec![0; zlib_rs::compress_bound(content.len())];
    let (written, result) =
        zlib_rs::compress_slice(&mut stream, content, DeflateConfig::new(LEVEL));
    (result == ReturnCode::Ok && written.len() < content.len()).then(|| written.to_vec())
}

/// `None` if the stream is not whole, or fails its checksum.
fn decompress(stream: &[u8], size: u32) -> Option<Vec<u8>> {
    let mut content = vec![0; size as usize];
    let (written, result) =
        zlib_rs::decompress_slice(&mut content, stream, InflateConfig::default());
    (result == ReturnCode::Ok && written.len() == size as usize).then_some(content)
}
