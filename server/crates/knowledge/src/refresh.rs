//! Brings the index up to date. The checkpoints' scan finds what has changed without opening a
//! file, which is cheap enough to do before every search.

use countersign_workspace::platform::file_id;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use countersign_text::lines::{is_binary, without_bom};
use countersign_workspace::files::{self, FILE_LIMIT, INPUT_LIMIT};
use countersign_workspace::paths::real_path;
use countersign_workspace::scan::listing::{self, Node, NodeKind, Omission, Stamp};
use countersign_workspace::scan::{Folder, FolderState, Purpose, Scan};
use countersign_workspace::secrets::{holds_secrets, is_secret};
use countersign_workspace::{Context, Hash, Result, Workspace, fail};

use crate::chunk::{Chunk, chunks};
use crate::convert::{self, Format};
use crate::database::{Content, Database, IndexError, IndexedFile};
use crate::section::Syntax;
use crate::{Added, Index, Progress, Role, Skipped, Summary};

/// How much work is lost if the process is killed.
const BATCH: Duration = Duration::from_secs(2);

impl Index {
    /// Brings the index up to date with the files on disk.
    pub fn update(&self) -> Result<Summary> {
        self.using(|database| {
            refresh(self, database)?;
            database.summary()
        })
    }
}

pub fn refresh(index: &Index, database: &Database) -> Result<(), IndexError> {
    let started = SystemTime::now();
    let added = index.added()?;
    let roots = [None].into_iter().chain(added.iter().map(Some));
    let roots = roots.map(|added| Root::scan(index, database, added));
    let (roots, changes): (Vec<_>, Vec<_>) = roots.collect::<Result<_, _>>()?;
    database.keep_roots(&Vec::from_iter(roots.iter().map(Root::key)))?;

    let to_read =
        |folder: &Folder| folder.new.iter().filter(|it| it.kind == NodeKind::Changed).count();
    let (mut done, total) = (0, changes.iter().flatten().map(to_read).sum());
    let names: Vec<_> =
        changes.iter().flatten().flat_map(|it| secrets(&it.path, &it.new)).collect();
    let secrets = LazyCell::new(|| secret_files(&roots, &names));
    let (mut batch, mut since) = (database.begin()?, Instant::now());
    for (root, mut folders) in roots.iter().zip(changes) {
        // A deleted folder is known only from its parent's old listing, so remove it before that
        // listing is replaced.
        folders.sort_by_key(|folder| folder.state == FolderState::Listed);
        for Folder { path, old, mut new, state } in folders {
            let is_file = |name| listing::find(&new, name).is_some_and(Node::is_file);
            for gone in old.iter().filter(|node| node.is_file() && !is_file(&node.name)) {
                database.remove_file(root.key(), &path.join(&gone.name))?;
            }
            for node in new.iter_mut().filter(|node| node.kind == NodeKind::Changed) {
                index.report(Progress::Reading { done, total });
                let was = listing::find(&old, &node.name).map(|node| node.kind);
                node.kind = root.index_file(database, &path.join(&node.name), was, &secrets)?;
                node.stamp = node.stamp.as_of(started);
                done += 1;
            }
            if state != FolderState::Unreadable {
                database.remove_file(root.key(), &path)?;
            } else if path.is_dir() && !database.has_file(root.key(), &path)? {
                root.skip(database, &path, "the folder cannot be read".to_owned())?;
            }
            let listing = (state == FolderState::Listed).then(|| listing::encode(&new));
            database.put_listing(root.key(), &path, listing.as_deref())?;
            if since.elapsed() > BATCH {
                batch.commit()?;
                (batch, since) = (database.begin()?, Instant::now());
            }
        }
    }
    batch.commit()?;
    if total > 0 {
        index.report(Progress::Reading { done, total });
    }
    Ok(())
}

/// The workspace, or one thing that was added.
struct Root<'a> {
    index: &'a Index,
    added: Option<&'a Added>,
    listings: HashMap<OsString, Vec<u8>>,
}

impl<'a> Root<'a> {
    fn scan(
        index: &'a Index,
        database: &Database,
        added: Option<&'a Added>,
    ) -> Result<(Self, Vec<Folder>), IndexError> {
        let mut root = Self { index, added, listings: HashMap::new() };
        let path = added.map_or(&index.workspace.root, |added| &added.path);
        // If the path has been replaced by a link, it could lead anywhere, so treat it as missing.
        let is_real = real_path(path).is_ok_and(|real| real == *path);
        let found = path.metadata().ok().filter(|_| is_real);
        let is_folder = found.as_ref().is_some_and(Metadata::is_dir);
        root.listings = database.listings(root.key())?;
        let was_folder = root.listings.contains_key(path.as_os_str());
        if !root.listings.is_empty() && (found.is_none() || is_folder != was_folder) {
            database.remove_root(root.key())?;
            root.listings.clear();
        }
        let changes = match found {
            None => Vec::new(),
            Some(file) if !is_folder => Vec::from_iter(root.scan_file(path, &file)),
            Some(_) => {
                Scan {
                    workspace: &Workspace { root: path.clone() },
                    listings: &root.listings,
                    store: &index.home.data,
                    purpose: Purpose::Search,
                    room: 0,
                }
                .run()?
                .folders
            }
        };
        Ok((root, changes))
    }

    /// Scans a single added file, as if it were the only one in its folder.
    fn scan_file(&self, path: &Path, file: &Metadata) -> Option<Folder> {
        let (folder, name, stamp) = (path.parent()?, path.file_name()?, Stamp::of(file));
        let old = self.listings.get(folder.as_os_str()).map(|bytes| listing::decode(bytes));
        let old = old.unwrap_or_default();
        let new = vec![Node { name: name.to_owned(), kind: NodeKind::Changed, stamp }];
        let changed = old.first().is_none_or(|node| node.stamp != stamp);
        changed.then(|| Folder { path: folder.to_owned(), old, new, state: FolderState::Listed })
    }

    /// The workspace's key sorts first, so that a file which was also added counts as added.
    fn key(&self) -> &'a OsStr {
        self.added.map_or(OsStr::new(""), |added| added.path.as_os_str())
    }

    fn saved_name(&self) -> Option<&String> {
        self.added.and_then(|added| added.name.as_ref())
    }

    fn name(&self, path: &Path) -> String {
        let relative = || self.index.workspace.slashed(path);
        self.saved_name().cloned().unwrap_or_else(relative)
    }

    /// Indexes a file unless its content `was` the same, and returns what its listing is to say.
    fn index_file(
        &self,
        database: &Database,
        path: &Path,
        was: Option<NodeKind>,
        secrets: &LazyCell<HashSet<(u64, u64)>, impl FnOnce() -> HashSet<(u64, u64)>>,
    ) -> Result<NodeKind, IndexError> {
        let is_off_limits = |file: &Metadata| {
            !file.is_file()
                || is_secret(self.index.workspace.relative(path))
                || (self.saved_name().is_none() && self.index.is_ours(path))
                || file_id(path, file).is_some_and(|id| secrets.contains(&id))
        };
        if path.symlink_metadata().is_ok_and(|file| is_off_limits(&file)) {
            database.remove_file(self.key(), path)?;
            return Ok(NodeKind::Uncovered(Omission::Secret));
        }
        // A page in the workspace is source code, which is cited by its lines.
        let format = Format::of(path).filter(|&it| it != Format::Html || self.added.is_some());
        let bytes = read(path, format);
        let relative = self.index.workspace.relative(path);
        if self.saved_name().is_none() && bytes.as_ref().is_ok_and(|it| holds_secrets(relative, it))
        {
            database.remove_file(self.key(), path)?;
            return Ok(NodeKind::Uncovered(Omission::Secret));
        }
        let kind = match &bytes {
            Ok(bytes) => NodeKind::copied(&Hash::of(bytes)),
            Err(_) => NodeKind::Uncovered(Omission::Unreadable),
        };
        if bytes.is_ok() && was == Some(kind) {
            return Ok(kind);
        }
        database.remove_file(self.key(), path)?;
        match bytes.and_then(|bytes| pages(path, format, bytes)) {
            Ok(pages) if pages.is_empty() => {}
            Ok(pages) => {
                let (name, extracted) = (&self.name(path), format.is_some());
                let role = if extracted {
                    Role::Prose
                } else {
                    Role::of(self.index.workspace.relative(path))
                };
                let source = IndexedFile { root: self.key(), path, name, extracted, role };
                database.add_file(&source, &Content::Pages(pages))?;
            }
            Err(error) => self.skip(database, path, error.cause)?,
        }
        Ok(kind)
    }

    fn skip(&self, database: &Database, path: &Path, reason: String) -> Result<(), IndexError> {
        let skipped = Skipped { path: self.name(path), reason };
        self.index.report(Progress::Skipped(&skipped));
        let source = IndexedFile {
            root: self.key(),
            path,
            name: &skipped.path,
            extracted: false,
            role: Role::Prose,
        };
        database.add_file(&source, &Content::Skipped(skipped.reason))
    }
}

fn read(path: &Path, format: Option<Format>) -> Result<Vec<u8>> {
    if path.to_str().is_none() {
        fail!("its name is not UTF-8");
    }
    let limit = if format.is_some() { INPUT_LIMIT } else { FILE_LIMIT };
    let file = std::fs::File::open(path).context("it cannot be read")?;
    files::check_size("it", file.metadata().context("it cannot be read")?.len() as usize, limit)?;
    files::read_input("it", file, limit)
}

/// Each page's number, if it has one, and its chunks. A file that is not text has no pages.
fn pages(
    path: &Path,
    format: Option<Format>,
    bytes: Vec<u8>,
) -> Result<Vec<(Option<usize>, Vec<Chunk>)>> {
    let Some(format) = format else {
        if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
            fail!("it is UTF-16 text; save it as UTF-8");
        }
        let syntax = Syntax::of(path);
        match is_binary(&bytes) {
            true if syntax == Syntax::Code => return Ok(Vec::new()),
            true => fail!("it holds a zero byte, so it is not text"),
            false => {}
        }
        let text = String::from_utf8_lossy(without_bom(&bytes));
        return Ok(vec![(None, chunks(&text, syntax))]);
    };
    let text = convert::in_child(format, bytes)?;
    if format != Format::Pdf {
        return Ok(vec![(None, chunks(&text, Syntax::Markdown))]);
    }
    let pages = text.split(convert::PAGE_BREAK).zip(1..);
    Ok(pages.map(|(page, number)| (Some(number), chunks(page, Syntax::Prose))).collect())
}

fn secrets<'a>(folder: &'a Path, nodes: &'a [Node]) -> impl Iterator<Item = PathBuf> + 'a {
    nodes.iter().filter(|node| is_secret(node.name.as_ref())).map(|node| folder.join(&node.name))
}

/// The device and inode behind each secret's name, since a link can give a secret another name.
fn secret_files(roots: &[Root], changed: &[PathBuf]) -> HashSet<(u64, u64)> {
    let mut paths = changed.to_vec();
    for (folder, bytes) in roots.iter().flat_map(|root| &root.listings) {
        paths.extend(secrets(folder.as_ref(), &listing::decode(bytes)));
    }
    paths.iter().filter_map(|path| file_id(path, &path.metadata().ok()?)).collect()
}
