//! How peers wake each other: whoever writes to the store touches a file, the bell, which the
//! others watch.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

use crate::{Context, Home, Result};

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
    let changed = std::sync::Arc::new(std::sync::Mutex::new(changed));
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
