//! Watches the files that have marks. Not every editor can, and a closed file's marks move too.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use countersign_workspace::files::existing_folder;
use countersign_workspace::{Context, Result};
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// Only the folders of those files are watched, so the size of the workspace does not matter.
pub struct FileWatch {
    watcher: RecommendedWatcher,
    /// In order, so that a folder comes just before what lies in it.
    files: Arc<Mutex<Vec<PathBuf>>>,
    folders: BTreeSet<PathBuf>,
}

impl FileWatch {
    pub fn new(changed: impl Fn() + Send + 'static) -> Result<Self> {
        let files = Arc::<Mutex<Vec<PathBuf>>>::default();
        let shared = files.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let Ok(event) = event else { return changed() };
            let written = EventKind::Access(AccessKind::Close(AccessMode::Write));
            let concerns = |path: &PathBuf| {
                let files = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let next = files.get(files.partition_point(|file| file < path));
                next.is_some_and(|file| file.starts_with(path))
            };
            if (!event.kind.is_access() || event.kind == written)
                && (event.need_rescan() || event.paths.iter().any(concerns))
            {
                changed();
            }
        });
        let watcher = watcher.context("cannot watch files")?;
        Ok(Self { watcher, files, folders: BTreeSet::new() })
    }

    /// With `renew`, a folder that was replaced by another of its name is watched again.
    pub fn only<'a>(
        &mut self,
        files: impl Iterator<Item = &'a PathBuf>,
        renew: bool,
    ) -> Result<()> {
        let mut files: Vec<_> = files.filter(|file| file.is_absolute()).collect();
        files.sort();
        let mut known = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if !renew && known.iter().eq(files.iter().copied()) {
            return Ok(());
        }
        *known = files.iter().copied().cloned().collect();
        drop(known);
        files.dedup_by_key(|file| file.parent());
        let folders = files.iter().map(|file| existing_folder(file).to_owned()).collect();
        let earlier = std::mem::replace(&mut self.folders, folders);
        for gone in earlier.difference(&self.folders) {
            // A folder that was deleted has taken its watch with it.
            let _ = self.watcher.unwatch(gone);
        }
        let mut result = Ok(());
        for folder in self.folders.iter().filter(|folder| renew || !earlier.contains(*folder)) {
            let watched = self.watcher.watch(folder, RecursiveMode::NonRecursive);
            if folder.exists() {
                result =
                    result.and(watched.context(format_args!("cannot watch {}", folder.display())));
            }
        }
        result
    }
}
