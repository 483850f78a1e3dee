//! The one SQLite store of a user. All SQL is in this module.

mod queries;
mod snapshots;
mod upkeep;

use std::fs::{File, OpenOptions};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, params};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::upkeep::is_damaged;
use crate::workspace::real_path;
use crate::{Context, Error, ErrorKind, Hash, Home, Result, presence};

/// The format's version is the length of this list. A released entry never changes.
const MIGRATIONS: &[M] = &[M::up(include_str!("001.sql")), M::up(include_str!("002.sql"))];

const BUSY_LIMIT: Duration = Duration::from_secs(10);

pub struct Store {
    connection: Connection,
    /// Touched after each commit, to wake the other peers.
    bell: PathBuf,
    clock: fn() -> SystemTime,
    /// Its path, and the inode that was there when it was opened.
    file: (PathBuf, Option<u64>),
}

/// What is stored as one JSON document in a table of its own.
pub trait Record: Serialize + DeserializeOwned {
    type Id: Copy + std::fmt::Display + From<i64> + Into<i64>;
    const TABLE: &str;
    const NOUN: &str;

    fn id(&self) -> Self::Id;
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        home.folder(presence::FOLDER)?;
        // A store that is missing may be just being replaced.
        let _settled = (!home.store().exists())
            .then(|| presence::lock(home, crate::upkeep::LOCK))
            .transpose()?;
        if home.has_lost_store() {
            let lost = Error::new(format!("{} is empty or gone", home.store().display()));
            return Err(Error { kind: ErrorKind::Damage, ..lost });
        }
        Self::at(home, &home.store())
    }

    /// The store, or a backup of it, in today's format.
    pub fn at(home: &Home, path: &Path) -> Result<Self> {
        let bell = home.data.join(presence::FOLDER).join("bell");
        // Closing any handle of a file drops all of the process's SQLite locks on it, so the
        // file is opened here only while it is new.
        if !path.exists() {
            let _alone = presence::lock(home, "migrate")?;
            let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
            if !path.exists() {
                created.context(format_args!("cannot create {}", path.display()))?;
            }
        }
        let connection = connect(home, path).map_err(|error| error.during(path.display()))?;
        Ok(Self { connection, bell, clock: home.clock, file: (path.to_owned(), inode(path)) })
    }

    /// Whether another store has taken this one's place since it was opened.
    pub fn is_replaced(&self) -> bool {
        inode(&self.file.0) != self.file.1
    }

    pub fn now(&self) -> u64 {
        (self.clock)()
            .duration_since(SystemTime::UNIX_EPOCH)
            .map_or(0, |since| since.as_millis() as u64)
    }

    pub fn bell(&self) -> &Path {
        &self.bell
    }

    fn ring(&self) {
        if let Err(error) = presence::ring(&self.bell) {
            tracing::warn!("cannot wake the other peers: {error}");
        }
    }

    /// Runs `work` in a transaction, or in the one that is already open. What it acknowledges
    /// outlives a power cut, but the other peers are woken before the wait for the disk.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transact(work, || {
            self.ring();
            self.sync()
        })
    }

    /// Like [`Self::write`], for what means nothing after a power cut.
    pub fn write_fleeting<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transact(work, || {
            self.ring();
            Ok(())
        })
    }

    /// Like [`Self::write`], for what no other peer acts on while this one lives.
    pub fn write_quietly<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transact(work, || self.sync())
    }

    fn transact<T>(
        &self,
        work: impl FnOnce() -> Result<T>,
        changed: impl FnOnce() -> Result<()>,
    ) -> Result<T> {
        if !self.connection.is_autocommit() {
            return work();
        }
        let behavior = rusqlite::TransactionBehavior::Immediate;
        let transaction = rusqlite::Transaction::new_unchecked(&self.connection, behavior)?;
        let changes = self.connection.total_changes();
        let result = work()?;
        transaction.commit()?;
        if changes != self.connection.total_changes() {
            if self.is_replaced() {
                return Err(Error::new("the store was replaced meanwhile").hint("try again"));
            }
            changed()?;
        }
        Ok(result)
    }

    /// Waits until all commits so far are on the disk. SQLite has no lock on its log to drop.
    fn sync(&self) -> Result<()> {
        let mut log = real_path(&self.file.0)?.into_os_string();
        log.push("-wal");
        File::open(log).and_then(|log| log.sync_data()).context("cannot write the store to disk")
    }

    pub fn insert<R: Record>(&self, make: impl FnOnce(R::Id) -> Result<R>) -> Result<R> {
        self.write(|| {
            let sql = "SELECT ifnull(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = ?";
            let id: i64 = self.connection.query_row(sql, [R::TABLE], |row| row.get(0))?;
            let record = make(id.into())?;
            self.put(&record)?;
            Ok(record)
        })
    }

    pub fn put<R: Record>(&self, record: &R) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} (id, record) VALUES (?1, ?2)
             ON CONFLICT DO UPDATE SET record = ?2 WHERE record <> ?2",
            R::TABLE
        );
        self.execute(&sql, params![record.id().into(), serde_json::to_string(record)?])
    }

    pub fn find<R: Record>(&self, id: R::Id) -> Result<Option<R>> {
        Ok(self.select("id = ?", [id.into()])?.pop())
    }

    pub fn get<R: Record>(&self, id: R::Id) -> Result<R> {
        self.find(id)?.ok_or_else(|| Error::new(format!("there is no {} {id}", R::NOUN)))
    }

    /// Reads, changes and writes a record with no other writer in between.
    pub fn update<R: Record>(
        &self,
        id: R::Id,
        change: impl FnOnce(&mut R) -> Result<()>,
    ) -> Result<R> {
        self.write(|| {
            let mut record = self.get(id)?;
            change(&mut record)?;
            self.put(&record)?;
            Ok(record)
        })
    }

    pub fn delete<R: Record>(&self, id: R::Id) -> Result<()> {
        self.execute(&format!("DELETE FROM {} WHERE id = ?", R::TABLE), [id.into()])
    }

    pub fn all<R: Record>(&self) -> Result<Vec<R>> {
        self.select("true ORDER BY id", [])
    }

    pub fn keep(&self, content: &[u8]) -> Result<Hash> {
        let hash = Hash::of(content);
        let sql = "INSERT INTO contents VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET stored = ?2 WHERE stored < ?2 - 86400000";
        self.execute(sql, params![hash.0, self.now() as i64, content])?;
        Ok(hash)
    }

    pub fn content(&self, hash: &Hash) -> Result<Vec<u8>> {
        let mut query =
            self.connection.prepare_cached("SELECT bytes FROM contents WHERE hash = ?")?;
        let content = query.query_row([&hash.0], |row| row.get(0)).optional()?;
        content.ok_or_else(|| Error::new(format!("the store has no content {hash}")))
    }

    fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        self.write(|| Ok(self.connection.prepare_cached(sql)?.execute(parameters).map(drop)?))
    }

    /// The records that meet an SQL `condition` on their table's columns.
    pub fn select<R: Record>(&self, condition: &str, parameters: impl Params) -> Result<Vec<R>> {
        let sql = format!("SELECT record FROM {} WHERE {condition}", R::TABLE);
        let mut query = self.connection.prepare_cached(&sql)?;
        let rows = query.query_map(parameters, |row| row.get::<_, String>(0))?;
        rows.map(|row| serde_json::from_str(&row?).context("the store holds a damaged record"))
            .collect()
    }
}

fn inode(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|file| file.ino())
}

fn connect(home: &Home, path: &Path) -> Result<Connection> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_LIMIT)?;
    connection.set_prepared_statement_cache_capacity(64);
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version as usize > MIGRATIONS.len() {
        return Err(Error::new(format!("a newer Countersign wrote this store (format {version})"))
            .hint("upgrade Countersign; the store was not touched"));
    }
    // A store that was loaded from a dump has today's format, but no log.
    let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    if (version as usize) < MIGRATIONS.len() || mode != "wal" {
        let _alone = presence::lock(home, "migrate")?;
        connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let migrated = Migrations::from_slice(MIGRATIONS).to_latest(&mut connection);
        migrated.context("cannot bring the store up to date")?;
    }
    // `Store::write` syncs each commit itself.
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "journal_size_limit", 16 << 20)?;
    Ok(connection)
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let plain = Self::new(format!("cannot use the store: {error}"));
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => {
                plain.hint("another program has kept it locked; close that program and try again")
            }
            Some(ErrorCode::DiskFull) => plain.hint("free some space and try again"),
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
                plain.hint("see whether its disk is full, and whether its folder can be written")
            }
            _ if is_damage(&error) => Self { kind: ErrorKind::Damage, ..plain },
            _ => plain,
        }
    }
}
