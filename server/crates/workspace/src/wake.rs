//! How peers wake each other: whoever writes to the store touches a file, the bell, which the
//! others watch.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::{Context, Home, Result, locks};

pub fn bell(home: &Home) -> PathBuf {
    home.peers().join("bell")
}

pub fn ring(home: &Home) -> std::io::Result<()> {
    OpenOptions::new().write(true).create(true).truncate(false).open(bell(home))?.write_all(b".")
}

/// Calls back, until it is dropped, whenever a peer writes to the store or dies.
pub struct Watch {
    _watcher: RecommendedWatcher,
}

pub fn watch(home: &Home, changed: impl Fn() + Send + 'static) -> Result<Watch> {
    let changed = Arc::new(Mutex::new(changed));
    if !cfg!(target_os = "linux") {
        let (folder, changed) = (home.peers(), Arc::downgrade(&changed));
        let dead = abandoned_locks(&folder);
        std::thread::spawn(move || report_deaths(&folder, dead, &changed));
    }
    let handle = move |event: notify::Result<Event>| {
        let changed = changed.clone();
        let call = move || drop(changed.lock().map(|changed| changed()));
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
    let doing = "cannot watch the store for changes";
    let mut watcher = notify::recommended_watcher(handle).context(doing)?;
    watcher.watch(&home.peers(), RecursiveMode::NonRecursive).context(doing)?;
    Ok(Watch { _watcher: watcher })
}

/// Only Linux reports that a dying process's files are closed. Elsewhere this looks at the locks
/// each second, for as long as the watch lasts.
fn report_deaths(folder: &Path, mut dead: Vec<PathBuf>, changed: &Weak<Mutex<impl Fn()>>) {
    loop {
        std::thread::sleep(Duration::from_secs(1));
        let Some(changed) = changed.upgrade() else { return };
        let before = std::mem::replace(&mut dead, abandoned_locks(folder));
        if dead.iter().any(|lock| !before.contains(lock)) {
            drop(changed.lock().map(|changed| changed()));
        }
    }
}

/// A peer that ends well removes its lock's file.
fn abandoned_locks(folder: &Path) -> Vec<PathBuf> {
    let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter(|file| file.extension().is_some() && !locks::is_locked(file)).collect()
}
