//! Finds the files that may hold something unread, wherever they have been moved since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use countersign_workspace::renames::Renames;
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Result, Workspace};

use crate::edits::{AgentEdit, Edits, MarkKind};
use crate::store::within;

/// A path at which something may be unread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: PathBuf,
    /// Where the file was when agents edited it, if somebody else has renamed it since.
    pub former: Vec<PathBuf>,
}

impl Source {
    pub fn at(path: &Path) -> Self {
        Self { path: path.to_owned(), former: Vec::new() }
    }

    /// The one for this path, which has had no other name if it is not among them.
    pub(crate) fn among(sources: &[Self], path: &Path) -> Self {
        sources.iter().find(|it| it.path == path).cloned().unwrap_or_else(|| Self::at(path))
    }
}

/// With `with_read`, also those of the files in which all is read.
pub(super) fn sources(edits: Edits, workspace: &Workspace, with_read: bool) -> Result<Vec<Source>> {
    let which = if with_read { "true" } else { "unread" };
    let (mut sources, renames) =
        (BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new(), Renames::new(workspace));
    let roots = format!("SELECT DISTINCT workspace FROM edits WHERE {which}");
    for root in edits.store.values::<String>(&roots, [])?.iter().map(Path::new) {
        let files = match fate(edits, which, root, workspace)? {
            Fate::Elsewhere => continue,
            Fate::Here => edited(edits, which, root, &workspace.root)?,
            Fate::Renamed => edited(edits, which, root, root)?,
            Fate::Removed { heir } => {
                for (path, _) in edited(edits, which, root, root)? {
                    // Only content can tell whether a change has been merged.
                    let own = edits.at(&path)?;
                    let is_shown = own.iter().all(|edit| edit.omitted.is_none());
                    if let (Ok(name), Some(last), true) =
                        (path.strip_prefix(root), own.last(), is_shown)
                    {
                        let here = heir.join(name);
                        let moved_to =
                            (!here.exists()).then(|| moved(edits, &here, last, &renames));
                        let now = moved_to.transpose()?.flatten().unwrap_or(here);
                        sources.entry(now).or_default().insert(path);
                    }
                }
                continue;
            }
        };
        for (path, size) in files {
            // Only a file that is gone, or is far from its size, is worth a search.
            let is_in_place = path.symlink_metadata().is_ok_and(|file| {
                !file.is_dir() && size.is_none_or(|size| file.len().abs_diff(size) <= size / 10)
            });
            let (left_at, moved_to) =
                if is_in_place { (path.clone(), None) } else { follow(edits, &path, &renames)? };
            if moved_to.is_none() || path.exists() {
                sources.entry(path).or_default();
            }
            let former = sources.entry(moved_to.clone().unwrap_or(left_at.clone())).or_default();
            former.extend(moved_to.map(|_| left_at));
        }
    }
    let sources = sources.into_iter().filter(|(path, _)| workspace.contains(path));
    Ok(sources.map(|(path, former)| Source { path, former: Vec::from_iter(former) }).collect())
}

/// What a folder in which runs worked is to the workspace that is being listed.
enum Fate {
    Here,
    /// It is the workspace, under its earlier name.
    Renamed,
    /// It was a further work tree, whose work is now to be read in the one at `heir`.
    Removed {
        heir: PathBuf,
    },
    Elsewhere,
}

fn fate(edits: Edits, which: &str, root: &Path, workspace: &Workspace) -> Result<Fate> {
    let edit = |end: &str| {
        let id = format!("id = (SELECT {end}(id) FROM edits WHERE {which} AND workspace = ?)");
        Result::<_>::Ok(edits.store.select::<AgentEdit>(&id, [root.to_string_lossy()])?.pop())
    };
    let removed = |main_root: PathBuf| match heir(main_root, workspace) {
        Some(heir) => Fate::Removed { heir },
        None => Fate::Elsewhere,
    };
    if !root.exists() {
        match edit("max")? {
            Some(edit) if edit.trail.has_root_around(&workspace.root) => return Ok(Fate::Renamed),
            Some(AgentEdit { main_root: Some(main_root), .. }) => return Ok(removed(main_root)),
            _ => {}
        }
    }
    // A work tree inside the workspace has its own diff.
    let is_here = workspace.root.starts_with(root)
        || (workspace.contains(root)
            && (!Workspace::is_repository(&workspace.root)
                || Workspace::around(root).is_ok_and(|own| own == *workspace)));
    if is_here {
        return Ok(Fate::Here);
    }
    // A new work tree may have taken the place of a removed one.
    let replaced = edit("min")?.filter(|edit| edit.trail.has_other_root_than(root));
    Ok(replaced.and_then(|edit| edit.main_root).map_or(Fate::Elsewhere, removed))
}

/// The root of the workspace's work tree, if that takes over from the repository's removed ones.
/// The main one does, and in a bare repository each.
fn heir(main_root: PathBuf, workspace: &Workspace) -> Option<PathBuf> {
    let repository =
        Repository::around(&workspace.root).filter(|it| it.main_root() == main_root)?;
    (repository.root == main_root || !repository.has_work_tree(&main_root))
        .then_some(repository.root)
}

/// The paths under `folder` of `which` edits of the runs in `root`, each with its size then.
fn edited(
    edits: Edits,
    which: &str,
    root: &Path,
    folder: &Path,
) -> Result<Vec<(PathBuf, Option<u64>)>> {
    let sql = format!(
        "SELECT path, record ->> '$.trail.size' FROM edits WHERE id IN
         (SELECT max(id) FROM edits WHERE {which} AND workspace = ?1 AND {} GROUP BY path)",
        within("path", "?2")
    );
    edits.store.rows(&sql, [root, folder].map(Path::to_string_lossy), |row| {
        let (path, size): (String, Option<i64>) = row.try_into()?;
        Ok((path.into(), size.map(|size| size as u64)))
    })
}

/// Where agents' renames have left the file that was at `path`, and where somebody else's has
/// moved it from there, if one has.
pub(crate) fn follow(
    edits: Edits,
    path: &Path,
    renames: &Renames,
) -> Result<(PathBuf, Option<PathBuf>)> {
    let (mut path, mut seen) = (path.to_owned(), BTreeSet::new());
    let mut last = edits.at(&path)?.pop();
    while path.symlink_metadata().is_err() && seen.insert(path.clone()) {
        let is_later = |rename: &AgentEdit| Some(rename.id) > last.as_ref().map(|last| last.id);
        let Some(rename) = edits.rename_of(&path)?.filter(is_later) else { break };
        (last, path) = (edits.at(&rename.path)?.pop(), rename.path);
    }
    let moved_to = last.map_or(Ok(None), |last| moved(edits, &path, &last, renames))?;
    Ok((path, moved_to))
}

/// Where the file of this `last` edit has gone, if it is not at `path`.
fn moved(
    edits: Edits,
    path: &Path,
    last: &AgentEdit,
    renames: &Renames,
) -> Result<Option<PathBuf>> {
    if last.has_file_mark(MarkKind::Reverted) {
        return Ok(None);
    }
    let text = edits.store.load(&last.after)?.map(|file| file.content);
    Ok(renames.follow(path, &last.trail, text.as_deref(), last.time))
}
