//! Named OS locks. A lock goes when its process dies, so holding one also shows that a peer lives.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use crate::platform::{is_deleted, open_lock};
use crate::{Context, Home, Result};

/// A lock that lasts until it is dropped or its process dies.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that stays behind is unlocked, and so means the same as none.
        let _ = fs::remove_file(&self.path);
    }
}

/// Takes the lock of this name, waiting for whoever holds it.
pub fn lock(home: &Home, name: impl Display) -> Result<Lock> {
    let path = home.peers().join(format!("{name}.lock"));
    let take = || loop {
        let file = open_lock(&path)?;
        file.lock()?;
        // The last holder may have removed the file while this one waited.
        if !is_deleted(&file, &path)? {
            return Ok::<_, std::io::Error>(file);
        }
    };
    let file = take().context(format_args!("cannot lock {}", path.display()))?;
    Ok(Lock { path, _file: file })
}

pub fn is_held(home: &Home, name: impl Display) -> bool {
    is_locked(&home.peers().join(format!("{name}.lock")))
}

pub(crate) fn is_locked(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
