//! File contents, each stored once under its hash.

use countersign_workspace::files::{File, Version};
use countersign_workspace::{Error, Hash, Result};
use rusqlite::params;

use super::Store;

impl Store {
    pub fn keep(&self, content: &[u8]) -> Result<Hash> {
        let hash = Hash::of(content);
        // The time only guards against pruning, so it is renewed once a day at most.
        let sql = "INSERT INTO contents VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET stored = ?2 WHERE stored < ?2 - 86400000";
        self.execute(sql, params![hash.0, self.home.now() as i64, content])?;
        Ok(hash)
    }

    pub fn content(&self, hash: &Hash) -> Result<Vec<u8>> {
        let content = self.values("SELECT bytes FROM contents WHERE hash = ?", [&hash.0])?.pop();
        content.ok_or_else(|| Error::new(format!("the store has no content {hash}")))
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
