//! Watches the files that have marks. Not every editor can, and a closed file's marks move too.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use countersign_workspace::files::existing_folder;
use countersign_workspace::polling::{self, Poll};
use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher};

/// Only the folders of those files are watched, so the size of the workspace does not matter.
pub struct FileWatch {
    /// `None` if the system refused it, and on Windows.
    watcher: Option<RecommendedWatcher>,
    /// Looks at the files for as long as any of their folders is not watched.
    poll: Option<Poll>,
    changed: Arc<dyn Fn() + Send + Sync>,
    /// In order, so that a folder comes just before what lies in it.
    files: Arc<Mutex<Vec<PathBuf>>>,
    folders: BTreeSet<PathBuf>,
}

impl FileWatch {
    pub fn new(changed: impl Fn() + Send + 'static) -> Self {
        let changed = Mutex::new(changed);
        let changed = Arc::new(move || drop(changed.lock().map(|changed| changed())));
        let files = Arc::<Mutex<Vec<PathBuf>>>::default();
        let (shared, report) = (files.clone(), changed.clone());
        let handle = move |event: notify::Result<Event>| {
            let Ok(event) = event else { return report() };
            let written = EventKind::Access(AccessKind::Close(AccessMode::Write));
            let concerns = |path: &PathBuf| {
                let files = shared.lock().unwrap_or_else(PoisonError::into_inner);
                let next = files.get(files.partition_point(|file| file < path));
                next.is_some_and(|file| file.starts_with(path))
            };
            if (!event.kind.is_access() || event.kind == written)
                && (event.need_rescan() || event.paths.iter().any(concerns))
            {
                report();
            }
        };
        // On Windows, a watch on a folder keeps the developer from renaming any folder above it.
        let watcher = (!cfg!(windows)).then(|| notify::recommended_watcher(handle));
        let watcher = watcher.and_then(|watcher| watcher.map_err(polling::note_refusal).ok());
        Self { watcher, poll: None, changed, files, folders: BTreeSet::new() }
    }

    /// With `renew`, a folder that was replaced by another of its name is watched again.
    pub fn only<'a>(&mut self, files: impl Iterator<Item = &'a PathBuf>, renew: bool) {
        let mut files: Vec<_> = files.filter(|file| file.is_absolute()).collect();
        files.sort();
        let mut known = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if !renew && known.iter().eq(files.iter().copied()) {
            return;
        }
        *known = files.iter().copied().cloned().collect();
        drop(known);
        files.dedup_by_key(|file| file.parent());
        let folders = files.iter().map(|file| existing_folder(file).to_owned()).collect();
        let earlier = std::mem::replace(&mut self.folders, folders);
        let Some(watcher) = &mut self.watcher else { return self.start_polling() };
        for gone in earlier.difference(&self.folders) {
            // A folder that was deleted has taken its watch with it.
            let _ = watcher.unwatch(gone);
        }
        let mut due = self.folders.iter().filter(|folder| renew || !earlier.contains(*folder));
        let refusal = due.find_map(|folder| {
            watcher.watch(folder, RecursiveMode::NonRecursive).err().filter(|_| folder.exists())
        });
        if let Some(refusal) = refusal {
            polling::note_refusal(refusal);
            self.start_polling();
        } else if renew {
            self.poll = None;
        }
    }

    fn start_polling(&mut self) {
        let (files, changed) = (self.files.clone(), self.changed.clone());
        let look = move || {
            let files = files.lock().unwrap_or_else(PoisonError::into_inner).clone();
            Vec::from_iter(files.iter().map(|file| polling::look_at(file)))
        };
        self.poll
            .get_or_insert_with(|| Poll::start(Duration::from_secs(1), look, move || changed()));
    }
}
