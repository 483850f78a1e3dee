//! The SQL of backing up, restoring, pruning and scrubbing.

use std::path::Path;

use countersign_workspace::{Context, Hash, Result};
use rusqlite::params;
use serde_json::Value;

use super::database::{Store, failed, store_path};
use super::masking::{FREE_TEXT, to_stored};
use super::secret_contents::is_needed;

/// The tables that a backup holds besides contents: those of records, and the plain ones. The
/// rest can be made again, or means nothing once its process is gone.
const RECORDS: &[&str] = &[
    "comments",
    "reviews",
    "pull_requests",
    "runs",
    "proposals",
    "journal",
    "ledgers",
    "edits",
    "decisions",
    "readings",
];
const PLAIN: &[&str] = &["trusted"];

impl Store {
    /// Makes this store, the backup, hold what the real one does. Only contents that are new are
    /// copied. If the real one cannot be read, the backup stays as it was.
    pub fn mirror(&self) -> Result<()> {
        self.with_attached(&store_path(&self.home), || {
            for table in RECORDS.iter().chain(PLAIN) {
                self.execute(&format!("DELETE FROM main.{table}"), [])?;
            }
            let gone = "DELETE FROM main.contents WHERE hash IN (SELECT hash FROM main.contents
                        EXCEPT SELECT hash FROM other.contents WHERE stored > 0)";
            self.execute(gone, [])?;
            self.copy_in()
        })
    }

    /// Adds all that the backup at `source` holds and this store does not.
    pub fn absorb(&self, source: &Path, finish: impl FnOnce() -> Result<()>) -> Result<()> {
        self.with_attached(source, || self.copy_in().and_then(|()| finish()))?;
        self.ring();
        Ok(())
    }

    /// Makes each kind of id go on from well past the last that `earlier` knows of, so that an id
    /// from before never means something new.
    pub fn continue_ids(&self, earlier: Option<Store>) -> Result<()> {
        const MARGIN: i64 = 1000;
        let last = |store: Store| {
            let sql = "SELECT ifnull(max(seq), 0) FROM sqlite_sequence";
            store.values::<i64>(sql, []).map(|last| last[0])
        };
        let sql = "INSERT INTO sqlite_sequence SELECT name, ? FROM sqlite_schema
                   WHERE sql LIKE '%AUTOINCREMENT%' AND name NOT IN (SELECT name FROM sqlite_sequence)";
        self.execute(sql, [earlier.map_or(Ok(0), last)? + MARGIN])
    }

    fn copy_in(&self) -> Result<()> {
        for table in RECORDS {
            let finished = if *table == "journal" { "done" } else { "true" };
            let sql = format!(
                "INSERT OR IGNORE INTO main.{table} (id, record)
                 SELECT id, record FROM other.{table} WHERE {finished}"
            );
            self.execute(&sql, [])?;
        }
        for table in PLAIN {
            self.execute(
                &format!("INSERT OR IGNORE INTO main.{table} SELECT * FROM other.{table}"),
                [],
            )?;
        }
        // What is only lent to a proposal, or copied for a snapshot, is never backed up.
        let new = format!(
            "INSERT INTO main.contents SELECT * FROM other.contents WHERE hash IN (
                SELECT hash FROM other.contents WHERE stored > 0
                EXCEPT SELECT hash FROM main.contents WHERE stored > 0
                EXCEPT SELECT hash FROM other.lent WHERE NOT ({}))
             ON CONFLICT DO UPDATE SET stored = excluded.stored",
            is_needed("other", "lent.hash")
        );
        self.execute(&new, [])
    }

    /// The transaction is deferred, so that the other store is only read and its writers go on.
    fn with_attached(&self, other: &Path, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.connection.execute("ATTACH ? AS other", [other.to_string_lossy()]).map_err(failed)?;
        let result =
            self.connection.unchecked_transaction().map_err(failed).and_then(|transaction| {
                work()?;
                transaction.commit().map_err(failed)
            });
        self.connection.execute("DETACH other", []).map_err(failed)?;
        result.and_then(|()| self.sync())
    }

    /// The contents that were last stored before `cutoff`, and that neither a record nor the text
    /// `spared` names.
    pub fn unnamed_contents(&self, cutoff: u64, spared: &str) -> Result<Vec<Hash>> {
        let named = RECORDS.iter().chain(&["checkpoints", "conversations"]).map(|table| {
            format!("SELECT atom FROM {table}, json_tree(record) WHERE type = 'text' AND length(atom) = 32")
        });
        let named = named.collect::<Vec<_>>().join(" UNION ");
        let sql = format!(
            "SELECT hash FROM contents WHERE stored > 0 AND stored < ?
             AND hash NOT IN ({named}) AND NOT instr(?, hash)"
        );
        self.rows(&sql, params![cutoff as i64, spared], |row| row.get(0).map(Hash))
    }

    /// The contents that only snapshots have asked for. It reads two indexes, and not the table.
    pub fn copied_contents(&self) -> Result<Vec<Hash>> {
        let sql = "SELECT hash FROM contents EXCEPT SELECT hash FROM contents WHERE stored > 0";
        self.rows(sql, [], |row| row.get(0).map(Hash))
    }

    /// Deletes those of these contents that were last stored no later than `time`.
    pub fn delete_contents(&self, hashes: &[Hash], time: u64) -> Result<()> {
        for hash in hashes {
            let sql = "DELETE FROM contents WHERE hash = ? AND stored <= ?";
            self.execute(sql, params![hash.0, time as i64])?;
        }
        self.rows("PRAGMA incremental_vacuum", [], |_| Ok(())).map(drop)
    }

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
