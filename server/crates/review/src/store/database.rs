//! The connection: opening and migrating, transactions, and records as JSON documents.

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::masking::to_stored;
use countersign_workspace::paths::real_path;
use countersign_workspace::platform::{self, file_id, private_file};
use countersign_workspace::{Context, Error, ErrorKind, Home, Result, locks, wake};
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, Params, Row, params};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The format's version is the length of this list. A released entry never changes.
const MIGRATIONS: &[M] = &[M::up(include_str!("001.sql")), M::up(include_str!("002.sql"))];

pub(super) const BUSY_LIMIT: Duration = Duration::from_secs(10);
/// How often a writer that waits tries the write lock.
const TURN: Duration = Duration::from_millis(1);
/// Held while the store is backed up, pruned or replaced.
pub const UPKEEP_LOCK: &str = "upkeep";

pub struct Store {
    pub home: Home,
    pub(super) connection: Connection,
    path: PathBuf,
    /// The file that was at `path` when it was opened.
    opened: Option<(u64, u64)>,
}

/// What is stored as one JSON document in a table of its own.
pub trait Record: Serialize + DeserializeOwned {
    type Id: Copy + std::fmt::Display + From<i64> + Into<i64>;
    const TABLE: &str;
    const NOUN: &str;

    fn id(&self) -> Self::Id;
}

/// Makes a type with an `id` field the [`Record`] of a table.
#[macro_export]
macro_rules! record {
    ($record:ty, $id:ty, $table:literal, $noun:literal) => {
        impl $crate::Record for $record {
            type Id = $id;
            const TABLE: &str = $table;
            const NOUN: &str = $noun;

            fn id(&self) -> $id {
                self.id
            }
        }
    };
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        home.folder(home.peers())?;
        let path = store_path(home);
        // If it is missing, another peer may be replacing it, and that is waited for.
        let _replaced = (!path.exists()).then(|| locks::lock(home, UPKEEP_LOCK)).transpose()?;
        if is_lost(home) {
            let lost = Error::new(format!("{} is empty or gone", path.display()));
            return Err(Error { kind: ErrorKind::Damage, ..lost });
        }
        Self::at(home, &path)
    }

    /// The store, or a backup of it, in today's format.
    pub fn at(home: &Home, path: &Path) -> Result<Self> {
        // Closing any handle of a file drops all of the process's SQLite locks on it, so the
        // file is opened here only while it is new.
        if !path.exists() {
            let _alone = locks::lock(home, "migrate")?;
            let created = private_file().write(true).create_new(true).open(path);
            if !path.exists() {
                created.context(format_args!("cannot create {}", path.display()))?;
            }
        }
        let connection = connect(home, path).map_err(|error| error.during(path.display()))?;
        Ok(Self { home: home.clone(), connection, path: path.to_owned(), opened: identify(path) })
    }

    /// Whether another store has taken this one's place since it was opened.
    pub fn is_replaced(&self) -> bool {
        identify(&self.path) != self.opened
    }

    pub(super) fn ring(&self) {
        if let Err(error) = wake::ring(&self.home) {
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

    /// Like [`Self::write`], but does not wait for the disk: for what is void after a power cut.
    pub fn write_unsynced<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transact(work, || {
            self.ring();
            Ok(())
        })
    }

    /// Like [`Self::write`], but wakes nobody: for what others act on only if this peer dies.
    pub fn write_quietly<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.transact(work, || self.sync())
    }

    /// Call it between two transactions of a long series, so that writers who wait get their turn.
    pub fn give_way(&self) {
        if self.connection.is_autocommit() {
            std::thread::sleep(TURN * 2);
        }
    }

    /// Runs `work`, which must not write, on one state of the store. Many queries are quicker so.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let is_first = self.connection.is_autocommit();
        let _reading = is_first
            .then(|| self.connection.unchecked_transaction())
            .transpose()
            .map_err(failed)?;
        work()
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
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.connection, behavior).map_err(failed)?;
        let changes = self.connection.total_changes();
        let result = work()?;
        transaction.commit().map_err(failed)?;
        if changes != self.connection.total_changes() {
            if self.is_replaced() {
                return Err(Error::new("the store was replaced meanwhile").hint("try again"));
            }
            changed()?;
        }
        Ok(result)
    }

    /// Waits until all commits so far are on the disk. Opening the log is safe: unlike the
    /// database file, it carries no SQLite lock that closing it would drop.
    pub(super) fn sync(&self) -> Result<()> {
        let mut log = real_path(&self.path)?.into_os_string();
        log.push("-wal");
        platform::sync(log.as_ref()).context("cannot write the store to disk")
    }

    pub fn insert<R: Record>(&self, make: impl FnOnce(R::Id) -> Result<R>) -> Result<R> {
        self.write(|| {
            let record = make(self.next_id::<R>()?)?;
            self.put(&record)?;
            Ok(record)
        })
    }

    /// The id that the next record of this type gets.
    pub fn next_id<R: Record>(&self) -> Result<R::Id> {
        let sql = "SELECT ifnull(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = ?";
        Ok(self.values::<i64>(sql, [R::TABLE])?[0].into())
    }

    /// Tokens in the record's free text are masked in what is stored.
    pub fn put<R: Record>(&self, record: &R) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} (id, record) VALUES (?1, ?2)
             ON CONFLICT DO UPDATE SET record = ?2 WHERE record <> ?2",
            R::TABLE
        );
        self.execute(&sql, params![record.id().into(), to_stored(R::TABLE, record)?])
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

    pub fn execute(&self, sql: &str, parameters: impl Params) -> Result<()> {
        let execute = || self.connection.prepare_cached(sql)?.execute(parameters);
        self.write(|| execute().map(drop).map_err(failed))
    }

    /// The records that meet an SQL `condition`.
    pub fn select<R: Record>(&self, condition: &str, parameters: impl Params) -> Result<Vec<R>> {
        let sql = format!("SELECT record FROM {} WHERE {condition}", R::TABLE);
        let parse = |row: &Row| Ok(serde_json::from_slice(row.get_ref(0)?.as_bytes()?));
        let records = self.rows(&sql, parameters, parse)?.into_iter();
        records.map(|record| record.context("the store holds a damaged record")).collect()
    }

    /// The first column of a query's rows.
    pub fn values<T: FromSql>(&self, sql: &str, parameters: impl Params) -> Result<Vec<T>> {
        self.rows(sql, parameters, |row| row.get(0))
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = || self.connection.prepare_cached(sql)?.query_map(parameters, read)?.collect();
        Result::map_err(rows(), failed)
    }

    /// Asks `ready` after each change to the store until it has an answer. `None` after `limit`.
    pub fn wait<T>(
        &self,
        limit: Option<Duration>,
        mut ready: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        // Not every platform reports the death of a peer as a change, so it also looks unasked.
        const PATIENCE: Duration = Duration::from_secs(2);
        if let Some(answer) = ready()? {
            return Ok(Some(answer));
        }
        let (sender, changes) = mpsc::sync_channel(1);
        let _watch = wake::watch(&self.home, move || sender.try_send(()).unwrap_or(()));
        let start = Instant::now();
        loop {
            let answer = ready()?;
            let left = limit.map_or(PATIENCE, |limit| limit.saturating_sub(start.elapsed()));
            if answer.is_some() || left.is_zero() {
                return Ok(answer);
            }
            let _ = changes.recv_timeout(left.min(PATIENCE));
        }
    }
}

/// SQL for "the path `inner` is `outer`, or lies under it".
pub fn within(inner: &str, outer: &str) -> String {
    let slash = format!("'{}'", std::path::MAIN_SEPARATOR);
    format!("instr({inner} || {slash}, rtrim({outer}, {slash}) || {slash}) = 1")
}

pub fn store_path(home: &Home) -> PathBuf {
    home.data.join("store.db")
}

pub fn backup_path(home: &Home) -> PathBuf {
    home.data.join("backup.db")
}

/// A file that is there from the migration of a store of format 1 until all has been scrubbed.
pub fn unscrubbed_marker(home: &Home) -> PathBuf {
    home.data.join("unscrubbed")
}

/// A store that is empty or gone while its backup is there has lost its content.
pub(super) fn is_lost(home: &Home) -> bool {
    !store_path(home).metadata().is_ok_and(|file| file.len() > 0) && backup_path(home).exists()
}

fn identify(path: &Path) -> Option<(u64, u64)> {
    file_id(path, &path.metadata().ok()?)
}

fn connect(home: &Home, path: &Path) -> Result<Connection> {
    let open = || {
        let mut connection = Connection::open(path)?;
        connection.busy_handler(Some(wait_for_turn))?;
        connection.set_prepared_statement_cache_capacity(64);
        let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
        // `Store::write` syncs each commit itself.
        connection.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216;
             PRAGMA secure_delete = ON",
        )?;
        Ok((connection, format as usize, mode))
    };
    let (mut connection, format, mode) = open().map_err(failed)?;
    if format > MIGRATIONS.len() {
        return Err(Error::new(format!("a newer Countersign wrote this store (format {format})"))
            .hint("upgrade Countersign; the store was not touched"));
    }
    // A store that was loaded from a dump may have today's format, but has no log.
    if format < MIGRATIONS.len() || mode != "wal" {
        let _alone = locks::lock(home, "migrate")?;
        if format == 1 {
            File::create(unscrubbed_marker(home)).context("cannot note that a scrub is due")?;
        }
        let modes = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL";
        connection.execute_batch(modes).map_err(failed)?;
        let migrated = Migrations::from_slice(MIGRATIONS).to_latest(&mut connection);
        migrated.context("cannot bring the store up to date")?;
    }
    Ok(connection)
}

/// SQLite's own wait tries ever more rarely, and so misses the gaps between a busy peer's writes.
fn wait_for_turn(tries: i32) -> bool {
    thread_local!(static BEGAN: Cell<Instant> = Cell::new(Instant::now()));
    if tries == 0 {
        BEGAN.set(Instant::now());
    }
    std::thread::sleep(TURN);
    BEGAN.get().elapsed() < BUSY_LIMIT
}

pub(super) fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// SQLite's error as ours, with the next step to take.
pub(super) fn failed(error: rusqlite::Error) -> Error {
    let plain = Error::new(format!("cannot use the store: {error}"));
    let passing = Error { kind: ErrorKind::Unavailable, ..plain.clone() };
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => {
            passing.hint("another program has kept it locked; close that program and try again")
        }
        Some(ErrorCode::DiskFull) => passing.hint("free some space and try again"),
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen | ErrorCode::ReadOnly) => {
            passing.hint("see whether its disk is full, and whether its folder can be written")
        }
        _ if is_damage(&error) => Error { kind: ErrorKind::Damage, ..plain },
        _ => plain,
    }
}
