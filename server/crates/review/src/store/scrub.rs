//! The SQL of ridding a store that had format 1 of the secrets that were kept in it.

use countersign_workspace::{Context, Result};
use rusqlite::params;
use serde_json::Value;

use super::Store;
use super::masking::{FREE_TEXT, to_stored};

impl Store {
    pub fn mask_all_records(&self) -> Result<()> {
        for (table, _) in FREE_TEXT {
            let pair = |row: &rusqlite::Row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?));
            let update = format!("UPDATE {table} SET record = ?2 WHERE id = ?1 AND record <> ?2");
            for (id, record) in self.rows(&format!("SELECT id, record FROM {table}"), [], pair)? {
                let record: Value = serde_json::from_str(&record).context("a record is damaged")?;
                self.execute(&update, params![id, to_stored(table, &record)?])?;
            }
        }
        Ok(())
    }

    /// Writes the store anew, without the free pages in which deleted bytes were left.
    pub fn compact(&self) -> Result<()> {
        self.rows("VACUUM", [], |_| Ok(()))?;
        self.empty_log()
    }
}
