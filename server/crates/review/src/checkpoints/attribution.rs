//! Tells a command's changes from those that others are known to have made while it ran.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use countersign_text::lines::BOM;
use countersign_workspace::files::{self, File, Version};
use countersign_workspace::scan::listing::Node;
use countersign_workspace::scan::{Folder, FolderState};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Hash, Result, count, platform};

use super::checkpoint::{Changes, Checkpoint};
use super::differences::{Listed, changed_files, lost_ignored};
use super::overlap::{Booking, book};
use super::replay::Edit;
use super::repositories::Repositories;
use super::snapshot::{Save, Snapshot, Snapshots};
use crate::editors::Editors;
use crate::journal::{Entry, Journal, Write, carry};
use crate::runs::{Run, Runs};
use crate::store::{BATCH_BYTES, BATCH_COUNT, Store};

/// What a command did.
#[derive(Default)]
pub struct CommandChanges {
    writes: Vec<Write>,
    uncovered: BTreeSet<PathBuf>,
    ignored: BTreeSet<PathBuf>,
    /// How many files changed after the command had ended.
    late: usize,
}

/// The same, with all worked out that need not be in the transaction.
pub struct Prepared<'a> {
    running: &'a Checkpoint,
    booking: Booking,
    late: usize,
}

impl CommandChanges {
    pub(super) fn prepare<'a>(
        self,
        store: &Store,
        running: &'a Checkpoint,
    ) -> Result<Prepared<'a>> {
        let Self { writes, uncovered, late, ignored } = self;
        let (uncovered, ignored) = (Vec::from_iter(uncovered), Vec::from_iter(ignored));
        let booking = Booking::new(store, running, Changes { writes, uncovered, ignored })?;
        Ok(Prepared { running, booking, late })
    }
}

impl Prepared<'_> {
    pub(super) fn journal(self, store: &Store) -> Result<Option<Entry>> {
        if self.late > 0 {
            let files = count(self.late, "file");
            let note = format!("Undo leaves {files} that changed after its last command had ended");
            Runs { store }.log(self.running.run, note)?;
        }
        book(store, self.running, self.booking)
    }
}

/// Contents on their way into the store, a batch at a time.
#[derive(Default)]
struct Batch {
    contents: Vec<(Hash, Vec<u8>)>,
    bytes: u64,
}

impl Batch {
    fn add(&mut self, file: Option<File>) -> Option<Version> {
        let File { content, mode } = file?;
        let hash = Hash::of(&content);
        self.bytes += content.len() as u64;
        self.contents.push((hash.clone(), content));
        Some(Version { content: hash, mode })
    }

    fn is_full(&self) -> bool {
        self.bytes >= BATCH_BYTES || self.contents.len() >= BATCH_COUNT
    }

    fn keep(self, store: &Store) -> Result<()> {
        store.keep_all(&Vec::from_iter(self.contents.iter().map(|(hash, it)| (hash, &it[..]))))
    }
}

/// A change to one file that is not the command's.
enum Foreign {
    Journalled { before: Option<Version>, after: Option<Version> },
    Saved(Save),
}

impl Snapshots<'_> {
    pub(super) fn record_save(&self, path: &Path, from: &[u8], saved: &[u8]) -> Result<()> {
        let open = self.store.all::<Checkpoint>()?.into_iter().map(|open| open.workspace);
        let workspaces = open.filter(|workspace| workspace.contains(path));
        for workspace in workspaces.collect::<BTreeSet<_>>() {
            let id = self.find_or_create(&workspace)?.id;
            let is_secret =
                [from, saved].iter().any(|it| holds_secrets(workspace.relative(path), it));
            let is_copied = !is_secret && files::read_text(path).is_ok();
            self.store.update(id, |snapshot: &mut Snapshot| {
                let copy = |text| {
                    let hash = Hash::of(text);
                    self.store.keep_copies(&[(&hash, text)]).map(|()| hash)
                };
                let texts = if is_copied { Some([copy(from)?, copy(saved)?]) } else { None };
                let journal = Journal { store: self.store }.end()?;
                snapshot.saves.push(Save { path: path.to_owned(), texts, journal });
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Gives each editor that held a changed file unsaved the chance to report that it has just
    /// saved it. An editor answers in order, so any question will do.
    pub(super) fn await_saves(&self, folders: &[Folder]) -> Result<()> {
        let editors = Editors { store: self.store };
        let unsaved = editors.unsaved_paths()?;
        let changed = folders.iter().filter(|_| !unsaved.is_empty()).flat_map(changed_files);
        for (path, ..) in changed.filter(|(path, ..)| unsaved.contains(path)) {
            if let Err(error) = editors.current(&path) {
                tracing::warn!("a save may have gone unreported: {error}");
            }
        }
        Ok(())
    }

    /// `folders` differ from the snapshot's `listings`. The contents of the writes are kept.
    pub(super) fn command_changes(
        &self,
        run: &Run,
        snapshot: &Snapshot,
        listings: &HashMap<OsString, Vec<u8>>,
        folders: &[Folder],
        repositories: &mut Repositories,
        ended: Option<u64>,
    ) -> Result<CommandChanges> {
        let (foreign, mut changes) = (self.foreign_changes(snapshot)?, CommandChanges::default());
        let lossy = |path: &Path| PathBuf::from(&*path.to_string_lossy());
        let is_timely = ended.is_none_or(|end| end >= self.store.home.now());
        let mut changed = BTreeMap::new();
        for folder in folders {
            match folder.state {
                FolderState::Unreadable => drop(changes.uncovered.insert(lossy(&folder.path))),
                _ => changed.extend(
                    changed_files(folder).into_iter().map(|(path, old, new)| (path, [old, new])),
                ),
            }
        }
        let copies =
            changed.values().filter_map(|[_, new]| new.filter(|it| it.version().is_some()));
        let copies = HashMap::<_, _>::from_iter(copies.map(|node| (node.stamp.loosened(), node)));
        // An ignored file's stamp does not tell when it changed.
        for (path, stamp) in folders.iter().flat_map(lost_ignored).filter(|_| is_timely) {
            match copies.get(&stamp).filter(|_| !path.exists()) {
                // It was only moved. Undo deletes it at its new place, and so must put it back.
                Some(&moved) => drop(changed.insert(path, [Some(moved), None])),
                None => drop(changes.ignored.insert(lossy(&path))),
            }
        }
        // A file that ends as it began may have been edited and put away. But if the command ended a
        // while ago, that may have been done since.
        let origins = repositories.files(&changed);
        let paths = origins.keys().filter(|_| is_timely).chain(changed.keys());
        let paths = BTreeSet::from_iter(paths.filter(|path| snapshot.workspace.contains(path)));
        let mut listed = Listed { listings, decoded: HashMap::new() };
        let mut sides = |path: &Path| match changed.get(path) {
            Some(sides) => Some(sides.map(|node| node.cloned())),
            None => listed.file(path).map(|same| [same.clone(), same]),
        };
        let is_late =
            |node: &Node| ended.is_some_and(|end| node.stamp.changed / 1_000_000 > end as i64);
        let inodes = changed.values().filter_map(|[old, _]| old.map(|it| it.stamp.inode));
        let (inodes, mut batch) = (BTreeSet::from_iter(inodes), Batch::default());
        for path in paths {
            let origin = origins.get(path).map_or(Some(path), Option::as_ref);
            let Some([_, new]) = sides(path) else { continue };
            let old = origin.and_then(|origin| sides(origin)).and_then(|[old, _]| old);
            let others = foreign.get(path).map_or(&[][..], Vec::as_slice);
            let (stamp, is_changed) = (new.as_ref().map(|it| it.stamp), changed.contains_key(path));
            let is_copied = old.iter().chain(&new).all(|node| node.version().is_some());
            if new.as_ref().is_some_and(is_late) {
                changes.late += 1;
            } else if !is_copied {
                let is_own = is_changed && others.is_empty() && !repositories.brought(path, stamp);
                changes.uncovered.extend(is_own.then(|| lossy(path)));
            } else if !(others.is_empty() && repositories.only_moved(path, &old, &new)) {
                let [old, new] = [old, new].map(|node| node.as_ref().and_then(Node::version));
                let is_new_here = is_changed && stamp.is_some_and(|it| !inodes.contains(&it.inode));
                let mut is_first = true;
                let own = |before, after| {
                    let whole = Edit { path: path.clone(), before, after };
                    match std::mem::take(&mut is_first) {
                        true => repositories.own_edits(whole, stamp),
                        false => vec![whole],
                    }
                };
                for edit in self.without(others, &old, &new, own)? {
                    let mut above = edit.path.ancestors().skip(1);
                    let floor = above.find(|folder| listings.contains_key(folder.as_os_str()));
                    let floor = floor.unwrap_or(&snapshot.workspace.root).to_owned();
                    // A version from the repository has not been through the snapshot's checks.
                    if edit.path.to_str().is_none() || edit.holds_secrets(&snapshot.workspace) {
                        changes.uncovered.insert(lossy(&edit.path));
                        continue;
                    }
                    changes.writes.push(Write {
                        is_moved_in: is_new_here && is_older(&edit.path, run),
                        before: batch.add(edit.before),
                        after: batch.add(edit.after),
                        path: edit.path,
                        renamed_from: None,
                        editor: None,
                        floor,
                    });
                }
            }
            if batch.is_full() {
                std::mem::take(&mut batch).keep(self.store)?;
            }
        }
        batch.keep(self.store)?;
        // A file can take a folder's place, and the other way round, so deletions come first.
        let kept = changes.writes.iter().filter(|write| write.after.is_some());
        let kept = BTreeSet::from_iter(kept.map(|write| write.path.clone()));
        changes.writes.sort_by_cached_key(|it| (kept.contains(&it.path), it.path.clone()));
        Ok(changes)
    }

    /// For each file, what others did to it since the last update, in order.
    fn foreign_changes(&self, snapshot: &Snapshot) -> Result<HashMap<PathBuf, Vec<Foreign>>> {
        let mut changes = Vec::new();
        let entries = Journal { store: self.store }.after(snapshot.journal)?;
        for entry in entries.into_iter().filter(|entry| entry.first_twin() == entry.id) {
            for write in entry.writes.into_iter().filter(|write| write.editor.is_none()) {
                let Write { path, renamed_from, mut before, after, .. } = write;
                if let Some(from) = renamed_from {
                    let left = Foreign::Journalled { before: before.take(), after: None };
                    changes.push((entry.id, from, left));
                }
                changes.push((entry.id, path, Foreign::Journalled { before, after }));
            }
        }
        let saves = snapshot.saves.iter();
        changes
            .extend(saves.map(|one| (one.journal, one.path.clone(), Foreign::Saved(one.clone()))));
        changes.sort_by_key(|(entry, ..)| *entry);
        let mut by_path = HashMap::<_, Vec<_>>::new();
        changes.into_iter().for_each(|(_, path, one)| by_path.entry(path).or_default().push(one));
        Ok(by_path)
    }

    /// The edits that are left of `old` becoming `new`, once the changes of `others` are taken out.
    /// `own` takes out those of version control.
    fn without(
        &self,
        others: &[Foreign],
        old: &Option<Version>,
        new: &Option<Version>,
        mut own: impl FnMut(Option<File>, Option<File>) -> Vec<Edit>,
    ) -> Result<Vec<Edit>> {
        let (mut base, new, mut edits) = (self.store.load(old)?, self.store.load(new)?, Vec::new());
        for other in others {
            let (before, after) = match other {
                Foreign::Journalled { before, after } => {
                    (self.store.load(before)?, self.store.load(after)?)
                }
                Foreign::Saved(Save { texts: None, .. }) => return Ok(Vec::new()),
                Foreign::Saved(Save { texts: Some([from, saved]), .. }) => {
                    // An editor tells neither the mode nor the BOM.
                    let like = base.as_ref().filter(|file| file.is_text()).or(new.as_ref());
                    let Some(like) = like else { return Ok(Vec::new()) };
                    let bom = if like.content.starts_with(BOM) { BOM } else { b"" };
                    let file = |text: &[u8]| like.with_content([bom, text].concat());
                    let (from, saved) = (self.store.content(from)?, self.store.content(saved)?);
                    // To an editor, a file that is not there yet is an empty one, and one that
                    // it saves under a new name is opened only once it is written.
                    let existed = base.is_some() || !(from.is_empty() || from == saved);
                    (existed.then(|| file(&from)), Some(file(&saved)))
                }
            };
            base = match carry(&before, &after, &base) {
                Some(merged) => merged,
                // They rewrote what the command had written, so undo has a conflict to name.
                None => {
                    edits.extend(own(base, before));
                    after
                }
            };
        }
        edits.extend(own(base, new));
        edits.retain(|edit| edit.before != edit.after);
        Ok(edits)
    }
}

/// Whether the file was made before the run began. A file system's clock lags a little.
fn is_older(path: &Path, run: &Run) -> bool {
    let started = UNIX_EPOCH + Duration::from_millis(run.started);
    platform::creation_of_only_name(path).is_some_and(|it| it + Duration::from_millis(20) < started)
}
