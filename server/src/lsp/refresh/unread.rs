//! Keeps the unread diff up to date, on a thread of its own. There can be thousands of files, so
//! only those that have changed are traced again, and nothing else waits for them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TryRecvError};
use std::time::SystemTime;

use countersign_review::Peer;
use countersign_review::changes::{ChangedFile, ChangedHunk, fold_moves};
use countersign_review::editors::as_buffered;
use countersign_review::unread::{Source, on_disk};
use countersign_workspace::scan::listing::Stamp;
use countersign_workspace::{Result, Workspace};
use ropey::Rope;

use super::comments::stamp;
use super::watch::FileWatch;
use crate::lsp::snapshot::Snapshot;
use crate::lsp::unread_list::UnreadFile;

/// How many files are traced before the editor is told, and newer requests are looked at.
const BATCH: usize = 100;

/// What has changed in the list.
pub struct Traced {
    /// By URI; `None` for a file in which nothing is unread.
    pub files: Vec<(String, Option<UnreadFile>)>,
    pub has_decision: bool,
}

pub struct UnreadThread(mpsc::Sender<(Snapshot, bool)>);

impl UnreadThread {
    pub fn spawn(
        file_touched: impl Fn() + Send + 'static,
        traced: impl Fn(Result<Traced>) + Send + 'static,
    ) -> Self {
        let ((requests, received), watch) =
            (mpsc::channel::<(Snapshot, bool)>(), FileWatch::new(file_touched));
        std::thread::spawn(move || {
            let Ok((snapshot, _)) = received.recv() else { return };
            match Tracker::new(snapshot, watch) {
                Ok(tracker) => tracker.serve(&received, traced),
                Err(error) => traced(Err(error)),
            }
        });
        Self(requests)
    }

    /// With `files_changed`, it looks at the files too, and not only at the store and the buffers.
    pub fn request(&self, snapshot: Snapshot, files_changed: bool) {
        let _ = self.0.send((snapshot, files_changed));
    }
}

struct Tracker {
    peer: Peer,
    watch: FileWatch,
    snapshot: Snapshot,
    scopes: Vec<Workspace>,
    revision: i64,
    files: BTreeMap<PathBuf, Tracked>,
    /// The open documents that are unsaved, as they were last traced.
    buffers: BTreeMap<PathBuf, Rope>,
    due: BTreeSet<PathBuf>,
    /// The files that stay listed only because a running command may be what has changed them.
    held: BTreeSet<PathBuf>,
    /// The files whose unsaved buffers could not follow the disk.
    left_behind: BTreeSet<PathBuf>,
    /// Files may have come, gone or been renamed since they were listed.
    is_list_outdated: bool,
    /// A file turned out to be gone or replaced when it was traced, and so may have been renamed.
    has_lost_file: bool,
    /// A file has changed since moved code was looked for.
    are_folds_outdated: bool,
}

struct Tracked {
    source: Source,
    /// Its stamp, and the store's revision, from before it was read.
    stamp: Option<Stamp>,
    revision: i64,
    /// What the editor was last told, and under which URI.
    told: Option<(String, UnreadFile)>,
}

impl Tracker {
    fn new(snapshot: Snapshot, watch: FileWatch) -> Result<Self> {
        let peer = Peer::open(snapshot.home.clone())?;
        let (scopes, files, buffers, due, held, left_behind) = Default::default();
        let revision = peer.unread().revision()?;
        Ok(Self {
            peer,
            watch,
            snapshot,
            scopes,
            revision,
            files,
            buffers,
            due,
            held,
            left_behind,
            is_list_outdated: true,
            has_lost_file: false,
            are_folds_outdated: false,
        })
    }

    fn serve(
        mut self,
        requests: &mpsc::Receiver<(Snapshot, bool)>,
        traced: impl Fn(Result<Traced>),
    ) {
        let mut request = Some((self.snapshot.clone(), false));
        loop {
            let result = self.step(request.take());
            let is_busy = result.is_ok()
                && (self.is_list_outdated
                    || self.has_lost_file
                    || self.are_folds_outdated
                    || !self.due.is_empty());
            traced(result);
            loop {
                let waits = !is_busy && request.is_none();
                let next = if waits {
                    requests.recv().map_err(|_| TryRecvError::Disconnected)
                } else {
                    requests.try_recv()
                };
                match next {
                    Ok((snapshot, changed)) => {
                        request = Some((snapshot, changed || request.is_some_and(|it| it.1)))
                    }
                    Err(TryRecvError::Empty) => break,
                    Err(TryRecvError::Disconnected) => return,
                }
            }
        }
    }

    /// Does the most pressing piece of work: what the developer is looking at comes first.
    fn step(&mut self, request: Option<(Snapshot, bool)>) -> Result<Traced> {
        let mut files = Vec::new();
        if let Some((snapshot, files_changed)) = request {
            let pressing = self.notice(snapshot, files_changed)?;
            pressing.iter().try_for_each(|path| self.trace(path, &mut files))?;
        } else if std::mem::take(&mut self.is_list_outdated) {
            self.list(&mut files)?;
        } else if !self.due.is_empty() {
            let batch = Vec::from_iter(self.due.iter().take(BATCH).cloned());
            batch.iter().try_for_each(|path| self.trace(path, &mut files))?;
        } else if std::mem::take(&mut self.has_lost_file) {
            self.list(&mut files)?;
        } else if std::mem::take(&mut self.are_folds_outdated) {
            let all = self
                .files
                .values_mut()
                .filter_map(|tracked| Some(&mut tracked.told.as_mut()?.1.file));
            let refolded =
                Vec::from_iter(fold_moves(all.collect()).iter().map(|file| file.path.clone()));
            let told = refolded.iter().filter_map(|path| self.files[path].told.clone());
            files.extend(told.map(|(uri, unread)| (uri, Some(unread))));
        }
        let has_decision =
            |scope| self.peer.unread().latest_decision(scope).is_ok_and(|it| it.is_some());
        Ok(Traced { files, has_decision: self.scopes.iter().any(has_decision) })
    }

    /// Works out which files are due, and returns those of them that should not wait.
    fn notice(&mut self, snapshot: Snapshot, files_changed: bool) -> Result<BTreeSet<PathBuf>> {
        if self.peer.is_outdated() {
            (self.peer, self.revision) = (Peer::open(snapshot.home.clone())?, 0);
            self.due.extend(self.files.keys().cloned());
        }
        let (unread, scopes) = (self.peer.unread(), snapshot.scopes());
        let revision = unread.revision()?;
        let mut touched = unread.touched_since(std::mem::replace(&mut self.revision, revision))?;
        touched.retain(|path| scopes.iter().any(|scope| scope.contains(path)));
        let is_known = |path: &PathBuf| self.files.get(path).is_some_and(|it| it.stamp.is_some());
        self.is_list_outdated |= scopes != self.scopes || !touched.iter().all(is_known);
        if !touched.is_empty() {
            let is_renamed =
                |it: &Tracked| it.source.former.iter().any(|old| touched.contains(old));
            self.due.extend(self.files.iter().filter(|it| is_renamed(it.1)).map(|it| it.0.clone()));
        }
        for (path, tracked) in self.files.iter().filter(|_| files_changed) {
            let now = stamp(path);
            // Another file in its place may mean that it was renamed.
            self.is_list_outdated |= now.map(|it| it.inode) != tracked.stamp.map(|it| it.inode);
            self.due.extend((now != tracked.stamp).then(|| path.clone()));
        }
        if files_changed {
            self.watch.only(self.files.keys(), true);
        }
        self.due.extend(std::mem::take(&mut self.held));
        let unsaved = self.peer.editors().unsaved_paths()?;
        let buffers = snapshot.documents.values().filter(|(path, _)| unsaved.contains(path));
        let buffers = BTreeMap::from_iter(buffers.cloned());
        let left_behind = self.peer.editors().left_behind()?;
        self.due.extend(left_behind.symmetric_difference(&self.left_behind).cloned());
        self.left_behind = left_behind;
        // The first files that were touched, and each document that was opened, closed or changed.
        let mut pressing = BTreeSet::from_iter(
            touched.iter().take(BATCH).filter(|it| self.files.contains_key(*it)).cloned(),
        );
        self.due.extend(touched);
        for (uri, (path, _)) in snapshot.documents.iter().chain(&self.snapshot.documents) {
            // A reload counts too, since the loop moves its hunks with any edit.
            let texts = snapshot.documents.get(uri).zip(self.snapshot.documents.get(uri));
            let is_untouched = texts.is_some_and(|(now, earlier)| now.1.is_instance(&earlier.1));
            let is_same = is_untouched
                && scopes == self.scopes
                && buffers.get(path) == self.buffers.get(path);
            if !is_same || self.due.contains(path) {
                pressing.insert(path.clone());
            }
        }
        (self.snapshot, self.scopes, self.buffers) = (snapshot, scopes, buffers);
        Ok(pressing)
    }

    /// Lists the files that may be unread, and drops those that no longer may.
    fn list(&mut self, changes: &mut Vec<(String, Option<UnreadFile>)>) -> Result<()> {
        let mut earlier = std::mem::take(&mut self.files);
        for scope in &self.scopes {
            for source in self.peer.unread().sources(scope)? {
                let path = source.path.clone();
                let tracked = earlier.remove(&path).or_else(|| self.files.remove(&path));
                let is_current = tracked.as_ref().is_some_and(|tracked| tracked.source == source);
                self.due.extend((!is_current).then(|| path.clone()));
                let (stamp, revision, told) =
                    tracked.map(|it| (it.stamp, it.revision, it.told)).unwrap_or_default();
                self.files.insert(path, Tracked { source, stamp, revision, told });
            }
        }
        changes.extend(earlier.into_values().filter_map(|tracked| Some((tracked.told?.0, None))));
        self.due.retain(|path| self.files.contains_key(path));
        // Watched before they are read, so that no change falls in between.
        self.watch.only(self.files.keys(), false);
        Ok(())
    }

    fn trace(
        &mut self,
        path: &Path,
        changes: &mut Vec<(String, Option<UnreadFile>)>,
    ) -> Result<()> {
        self.due.remove(path);
        let Some(workspace) = self.scopes.iter().rfind(|scope| scope.contains(path)) else {
            return Ok(());
        };
        // A file outside the editor's folders is a scope by itself.
        let workspace = match workspace.root == path {
            true => Workspace::around(path.parent().unwrap_or(path))?,
            false => workspace.clone(),
        };
        let tracked = self.files.remove(path);
        let (is_listed, earlier) = (tracked.is_some(), tracked.as_ref().and_then(|it| it.stamp));
        let (source, revision, told) = tracked
            .map_or_else(|| (Source::at(path), 0, None), |it| (it.source, it.revision, it.told));
        let stamp = stamp(path).map(|stamp| stamp.as_of(SystemTime::now()));
        let is_left_behind = self.left_behind.contains(path);
        let today =
            on_disk(path).map(|disk| match self.buffers.get(path).filter(|_| !is_left_behind) {
                Some(text) => Some(as_buffered(disk, &text.to_string())),
                None => disk,
            });
        let mut file = self.peer.unread().file(&workspace, &source, today)?;
        // The watch's report of a rename may come after this, and would then find nothing changed.
        self.has_lost_file |= match earlier {
            Some(earlier) => stamp.map(|it| it.inode) != Some(earlier.inode),
            None => is_listed && stamp.is_none() && file.is_none(),
        };
        // A command's changes are journalled when it ends. Until then they look like a rewrite by
        // the developer, which would take the file off the list.
        if let (None, Some((_, told))) = (&file, &told)
            && !self.buffers.contains_key(path)
            && self.peer.unread().may_change_unseen(&workspace, path, revision)?
        {
            let note = Some("a command that is still running has changed it".to_owned());
            let hunks = vec![ChangedHunk { note, ..ChangedHunk::default() }];
            file = Some(ChangedFile { hunks, folded: None, ..told.file.clone() });
            self.held.insert(path.to_owned());
        }
        // Its hunks count lines on disk, and would be drawn on others in the buffer.
        if let Some(file) = file.as_mut().filter(|_| is_left_behind) {
            let note = "an agent changed lines on disk where you have unsaved typing: reload it";
            file.hunks = vec![ChangedHunk { note: Some(note.into()), ..ChangedHunk::default() }];
        }
        // Whether its code only moved is not known from the file alone.
        if let Some((file, (_, told))) = file.as_mut().zip(told.as_ref())
            && file.hunks == told.file.hunks
        {
            file.folded = told.file.folded;
        }
        let now = file.map(|file| {
            (self.snapshot.uri(path), UnreadFile { workspace, source: source.clone(), file })
        });
        if let Some((uri, _)) =
            told.as_ref().filter(|(uri, _)| now.as_ref().is_none_or(|now| now.0 != *uri))
        {
            changes.push((uri.clone(), None));
        }
        // It is sent even if it is as before, since typing may have moved the loop's copy.
        changes.extend(now.clone().map(|(uri, unread)| (uri, Some(unread))));
        self.are_folds_outdated |= now != told;
        if is_listed || now.is_some() {
            self.is_list_outdated |= !is_listed;
            self.files.insert(
                path.to_owned(),
                Tracked { source, stamp, revision: self.revision, told: now },
            );
        }
        Ok(())
    }
}
