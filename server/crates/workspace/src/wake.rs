//! How peers wake each other: whoever writes to the store touches a file, the bell, which the
//! others watch.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::polling::{self, Poll};
use crate::{Home, locks};

pub fn bell(home: &Home) -> PathBuf {
    home.peers().join("bell")
}

pub fn ring(home: &Home) -> std::io::Result<()> {
    OpenOptions::new().write(true).create(true).truncate(false).open(bell(home))?.write_all(b".")
}

/// Calls back, until it is dropped, whenever a peer writes to the store or dies.
pub struct Watch {
    _watcher: Option<RecommendedWatcher>,
    _poll: Option<Poll>,
}

pub fn watch(home: &Home, changed: impl Fn() + Send + 'static) -> Watch {
    let changed = Arc::new(Mutex::new(changed));
    let call = move || drop(changed.lock().map(|changed| changed()));
    let (folder, bell) = (home.peers(), bell(home));
    let watcher = ask_system(&folder, call.clone()).map_err(polling::note_refusal).ok();
    let poll = match watcher {
        None => {
            let look = move || (polling::look_at(&bell), lock_states(&folder));
            Some(Poll::start(Duration::from_millis(100), look, call))
        }
        // Only Linux reports that a dying process's files are closed.
        Some(_) if cfg!(target_os = "linux") => None,
        Some(_) => Some(Poll::start(Duration::from_secs(1), move || lock_states(&folder), call)),
    };
    Watch { _watcher: watcher, _poll: poll }
}

fn ask_system(
    folder: &Path,
    call: impl Fn() + Clone + Send + 'static,
) -> notify::Result<RecommendedWatcher> {
    let handle = move |event: notify::Result<Event>| {
        let call = call.clone();
        let Ok(Event { kind, paths, .. }) = event else { return call() };
        let of_lock = paths.iter().any(|path| path.extension().is_some());
        match kind {
            EventKind::Access(AccessKind::Close(AccessMode::Write)) if of_lock => {
                call();
                // A dying process's file is reported closed just before its lock is let go.
                if paths.iter().any(|path| path.exists()) {
                    std::thread::spawn(move || {
                        std::thread::sleep(Duration::from_millis(100));
                        call();
                    });
                }
            }
            EventKind::Access(_) => {}
            EventKind::Create(_) if of_lock => {}
            _ => call(),
        }
    };
    let mut watcher = notify::recommended_watcher(handle)?;
    watcher.watch(folder, RecursiveMode::NonRecursive).map(|()| watcher)
}

/// Each lock's file, and whether it is held. A peer that dies leaves its file behind.
fn lock_states(folder: &Path) -> Vec<(bool, PathBuf)> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let locks = files.filter(|file| file.extension().is_some());
    locks.map(|file| (locks::is_locked(&file), file)).collect()
}
