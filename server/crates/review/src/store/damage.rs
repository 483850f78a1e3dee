//! A damaged store is moved aside with its backup, and a new one takes its place.

use std::fs;
use std::path::{Path, PathBuf};

use countersign_workspace::{Context, Error, ErrorKind, Home, Result, count, locks};
use rusqlite::Connection;

use super::database::{
    BUSY_LIMIT, Store, UPKEEP_LOCK, backup_path, is_damage, is_lost, store_path,
};

const FOLDER: &str = "damaged";
const BACKUP: &str = "backup.db";

/// If `error` is about a damaged store, moves that store aside, starts a new one, and returns
/// the error that says so. Any other error is returned as it is.
pub fn set_aside_if_damaged(home: &Home, error: Error) -> Error {
    if error.kind != ErrorKind::Damage {
        return error;
    }
    match set_aside(home) {
        Ok(None) => error,
        Ok(Some(folder)) => {
            let (cause, place) = (error.cause, folder.display());
            Error::new(format!(
                "{cause}; the damaged store was moved to {place}, and a new one begun"
            ))
            .hint(restore_hint(home, &folder.join(BACKUP)))
        }
        Err(failure) => failure.during(error.cause),
    }
}

/// Whether SQLite finds the file broken, as opposed to busy, full or forbidden.
pub fn is_damaged(path: &Path) -> bool {
    let check = || {
        let connection = Connection::open(path)?;
        connection.busy_timeout(BUSY_LIMIT)?;
        connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))
    };
    check().map_or_else(|error| is_damage(&error), |verdict| verdict != "ok")
}

/// The backups of damaged stores that have not been restored, oldest first.
pub fn backups_set_aside(home: &Home) -> Vec<PathBuf> {
    let folders = home.data.join(FOLDER).read_dir().into_iter().flatten().flatten();
    let backups = folders.map(|folder| folder.path().join(BACKUP));
    let mut backups: Vec<_> = backups.filter(|backup| backup.exists()).collect();
    backups.sort();
    backups
}

pub fn restore_hint(home: &Home, backup: &Path) -> String {
    let Ok(made) = backup.metadata().and_then(|file| file.modified()) else {
        return "it had no backup yet".to_owned();
    };
    let minutes = (home.clock)().duration_since(made).unwrap_or_default().as_secs() / 60;
    let age = count(minutes as usize, "minute");
    format!("`countersign restore` brings back its last automatic backup, made {age} ago")
}

/// Returns the folder that it was moved to, or `None` if another peer has already replaced it.
fn set_aside(home: &Home) -> Result<Option<PathBuf>> {
    let _alone = locks::lock(home, UPKEEP_LOCK)?;
    if !is_lost(home) && !is_damaged(&store_path(home)) {
        return Ok(None);
    }
    let folder = home.folder(Path::new(FOLDER).join(format!("{:.3}", home.now() as f64 / 1e3)))?;
    // The new store is made apart, so that no peer finds it before its ids are set.
    let (backup, fresh) = (backup_path(home), folder.join("new.db"));
    let backup = backup.exists().then(|| Store::at(home, &backup).ok()).flatten();
    Store::at(home, &fresh)?.continue_ids(backup)?;
    let rename = |from: &Path, to| {
        fs::rename(from, to).context(format_args!("cannot move {}", from.display()))
    };
    for name in [BACKUP, "store.db"] {
        for name in ["-wal", "-shm", ""].map(|ending| format!("{name}{ending}")) {
            if home.data.join(&name).exists() {
                rename(&home.data.join(&name), folder.join(&name))?;
            }
        }
    }
    rename(&fresh, store_path(home))?;
    Ok(Some(folder))
}
