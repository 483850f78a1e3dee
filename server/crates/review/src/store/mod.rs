//! The one SQLite store of a user: records, contents, transactions and the backup. It knows no
//! subject; each names its own table and queries.

mod backup;
mod contents;
mod damage;
mod database;
mod masking;
mod secret_contents;
mod table;
#[cfg(test)]
mod tests;

pub use self::contents::{BATCH_BYTES, BATCH_COUNT};
pub use self::damage::{backups_set_aside, is_damaged, restore_hint, set_aside_if_damaged};
pub use self::database::{
    Record, Store, UPKEEP_LOCK, backup_path, store_path, unscrubbed_marker, within,
};
pub use self::table::{OwnRecord, Table};
