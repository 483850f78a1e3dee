//! Finds the folders that differ from a snapshot, without opening a file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use super::listing::{self, Node, NodeKind, Omission, Stamp};
use super::names::{self, Name};
use super::parallel::in_parallel;
use super::rules::Rules;
use crate::paths::is_made_by_tools;
use crate::version_control::Repository;
use crate::{Error, Result, Workspace};

/// The most files and folders in a snapshot, ignored ones aside.
const NAME_LIMIT: usize = 1_000_000;

pub struct Scan<'a> {
    pub workspace: &'a Workspace,
    /// The snapshot: each folder's listing, by its real path.
    pub listings: &'a HashMap<OsString, Vec<u8>>,
    /// Our own data, which may lie inside the workspace.
    pub store: &'a Path,
    pub purpose: Purpose,
    /// How many more bytes the snapshot can take.
    pub room: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Leaves out what git ignores, what `.ignore` names, and caches.
    Search,
    /// Covers the files that git would, and notes the stamps of ignored ones that no tool makes.
    BeforeCommand,
    /// The same, but names stay ignored or covered as they were, whatever the rules now say.
    /// Otherwise a command that edits the rules would seem to create and delete files.
    AfterCommand,
}

#[derive(Default)]
pub struct Scanned {
    pub folders: Vec<Folder>,
    /// The repository that holds the workspace, and those inside it. Search asks for none.
    pub repositories: Vec<Repository>,
}

/// A folder that differs from its listing.
pub struct Folder {
    pub path: PathBuf,
    pub old: Vec<Node>,
    pub new: Vec<Node>,
    pub state: FolderState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FolderState {
    Listed,
    Gone,
    Unreadable,
}

struct Visit {
    path: PathBuf,
    rules: Rules,
    /// Whether it is entered only for the stamps of its files, which are all ignored.
    is_ignored: bool,
}

#[derive(Default)]
struct Found {
    folders: Vec<Folder>,
    repositories: Vec<Repository>,
    next: Vec<Visit>,
}

impl Scan<'_> {
    pub fn run(&self) -> Result<Scanned> {
        let rules = Rules::above(self.workspace, self.purpose != Purpose::Search);
        let mut level = vec![Visit { path: self.workspace.root.clone(), rules, is_ignored: false }];
        let (mut scanned, names) = (Scanned::default(), AtomicUsize::new(0));
        while !level.is_empty() {
            let results = in_parallel(&level, |visit| {
                let mut found = Found::default();
                if names.load(Ordering::Relaxed) <= NAME_LIMIT {
                    names.fetch_add(self.visit(visit, &mut found), Ordering::Relaxed);
                }
                found
            });
            if names.load(Ordering::Relaxed) > NAME_LIMIT {
                let root = self.workspace.root.display();
                return Err(Error::new(format!("{root} holds more than {NAME_LIMIT} files"))
                    .hint("work in a smaller folder, or list what can be left out in .gitignore"));
            }
            level.clear();
            for found in results {
                scanned.folders.extend(found.folders);
                scanned.repositories.extend(found.repositories);
                level.extend(found.next);
            }
        }
        Ok(scanned)
    }

    /// Returns how many names count towards the limit.
    fn visit(&self, visit: &Visit, found: &mut Found) -> usize {
        let listing = self.listings.get(visit.path.as_os_str());
        let old = listing.map(|bytes| listing::decode(bytes)).unwrap_or_default();
        let new = match self.list(visit, &old, found) {
            Ok(new) => new,
            Err(error) => {
                let gone = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
                let is_lost = !gone && !visit.is_ignored;
                let state = if is_lost { FolderState::Unreadable } else { FolderState::Gone };
                self.report_missing(visit.path.clone(), state, found);
                return 0;
            }
        };
        let names =
            new.iter().filter(|node| node.is_file() || node.kind == NodeKind::Folder).count();
        if listing.is_none() || old != new {
            for node in old.iter().filter(|node| node.kind == NodeKind::Folder) {
                if listing::find(&new, &node.name).is_none_or(|now| now.kind != NodeKind::Folder) {
                    self.report_missing(visit.path.join(&node.name), FolderState::Gone, found);
                }
            }
            found.folders.push(Folder {
                path: visit.path.clone(),
                old,
                new,
                state: FolderState::Listed,
            });
        }
        names
    }

    /// Reports a folder, and those that the snapshot has under it, as gone or unreadable.
    fn report_missing(&self, path: PathBuf, state: FolderState, found: &mut Found) {
        let listing = self.listings.get(path.as_os_str());
        let old = listing.map(|bytes| listing::decode(bytes)).unwrap_or_default();
        for node in old.iter().filter(|node| node.kind == NodeKind::Folder) {
            self.report_missing(path.join(&node.name), state, found);
        }
        found.folders.push(Folder { path, old, new: Vec::new(), state });
    }

    fn list(&self, visit: &Visit, old: &[Node], found: &mut Found) -> io::Result<Vec<Node>> {
        let seals = self.purpose != Purpose::Search;
        let seal = seals.then(|| names::seal(&visit.path, SystemTime::now())).flatten();
        let entries = match old {
            [first, rest @ ..] if seal.as_ref() == Some(first) => names::recall(&visit.path, rest),
            _ => names::read(&visit.path)?,
        };
        let has = |wanted: &str| entries.iter().any(|entry| entry.name == wanted);
        let rules = visit.rules.clone().inside(&visit.path, has);
        let keeps_coverage = self.purpose == Purpose::AfterCommand;
        let (mut nodes, mut next) = (Vec::with_capacity(entries.len() + 1), Vec::new());
        // A listing leaves out `.git` and the like, and so cannot stand in for a folder with one.
        nodes.extend(seal.filter(|_| !entries.iter().any(Name::is_of_repository)));
        for entry in entries.into_iter().filter(|entry| !entry.is_of_repository()) {
            let (was, is_folder) = (listing::find(old, &entry.name), entry.is_folder);
            let ignored = match was {
                Some(was) if keeps_coverage => {
                    // A folder without a listing was unreadable, so nothing in it is known.
                    let is_listed = || self.listings.contains_key(entry.path.as_os_str());
                    was.kind == NodeKind::Ignored || (was.kind == NodeKind::Folder && !is_listed())
                }
                _ => rules.ignore(&entry.path, is_folder),
            };
            let (kind, stamp) = if is_folder && entry.path == self.store {
                (NodeKind::Ignored, Stamp::default())
            } else if ignored && !(is_folder && self.enters_ignored(&entry.path)) {
                (NodeKind::Ignored, self.ignored_stamp(&entry))
            } else if is_folder {
                let path = entry.path;
                next.push(Visit { rules: rules.for_folder(&path), path, is_ignored: ignored });
                (NodeKind::Folder, Stamp::default())
            } else {
                let stamp = match entry.metadata() {
                    Ok(file) if file.is_file() || file.is_symlink() => Stamp::of(&file),
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => continue,
                };
                let same =
                    was.filter(|was| was.is_file() && was.stamp == stamp).map(|was| was.kind);
                let fits_now = |kind: &NodeKind| {
                    *kind == NodeKind::Uncovered(Omission::NoRoom)
                        && !keeps_coverage
                        && stamp.size <= self.room
                };
                (same.filter(|kind| !fits_now(kind)).unwrap_or(NodeKind::Changed), stamp)
            };
            nodes.push(Node { name: entry.name, kind, stamp });
        }
        found.next.extend(next);
        let is_first =
            |it: &&Repository| it.root == visit.path || visit.path == self.workspace.root;
        found.repositories.extend(rules.repository().filter(is_first).cloned());
        Ok(nodes)
    }

    /// Whether to list an ignored folder, so that a lost file in it can be named. A large one is
    /// missed only as a whole.
    fn enters_ignored(&self, folder: &Path) -> bool {
        const MOST_NAMES: usize = 500;
        let names = || Workspace::walk(folder).standard_filters(false).build();
        self.purpose == Purpose::BeforeCommand
            && !is_made_by_tools(folder)
            && Repository::at(folder).is_none()
            && names().nth(MOST_NAMES).is_none()
    }

    /// The default stamp stands for a name that nobody would miss.
    fn ignored_stamp(&self, entry: &Name) -> Stamp {
        let path = &entry.path;
        let matters = self.purpose != Purpose::Search && !is_made_by_tools(path);
        match matters.then(|| entry.metadata()) {
            Some(Ok(file)) if file.is_file() => Stamp::of(&file).loosened(),
            Some(Ok(folder)) if folder.is_dir() && Repository::at(path).is_none() => {
                Stamp { inode: Stamp::of(&folder).inode, ..Stamp::default() }
            }
            _ => Stamp::default(),
        }
    }
}
