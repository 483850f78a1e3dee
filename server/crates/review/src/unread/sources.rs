//! Finds the files that may hold something unread, wherever they have been moved since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use countersign_workspace::renames::Renames;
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
}

pub(super) fn sources(edits: Edits, workspace: &Workspace) -> Result<Vec<Source>> {
    let (mut sources, renames) =
        (BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new(), Renames::new(workspace));
    let roots =
        edits.store.values::<String>("SELECT DISTINCT workspace FROM edits WHERE unread", [])?;
    for root in roots.iter().map(Path::new) {
        let files = match fate(edits, root, workspace)? {
            Fate::Elsewhere => continue,
            Fate::Here => edited(edits, root, &workspace.root)?,
            Fate::Renamed => edited(edits, root, root)?,
            Fate::Removed { main_root } => {
                for (path, _) in edited(edits, root, root)? {
                    // Only content can tell whether a change has been merged.
                    let is_shown = edits.at(&path)?.iter().all(|edit| edit.omitted.is_none());
                    if let (Ok(name), true) = (path.strip_prefix(root), is_shown) {
                        sources.entry(main_root.join(name)).or_default().insert(path);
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
    /// It was a further work tree, whose work is now the main one's to read.
    Removed {
        main_root: PathBuf,
    },
    Elsewhere,
}

fn fate(edits: Edits, root: &Path, workspace: &Workspace) -> Result<Fate> {
    if !root.exists() {
        let newest = "id = (SELECT max(id) FROM edits WHERE unread AND workspace = ?)";
        match edits.store.select::<AgentEdit>(newest, [root.to_string_lossy()])?.pop() {
            Some(edit) if edit.trail.has_root_around(&workspace.root) => return Ok(Fate::Renamed),
            Some(AgentEdit { main_root: Some(main_root), .. }) => {
                let is_ours = workspace.root.starts_with(&main_root);
                return Ok(if is_ours { Fate::Removed { main_root } } else { Fate::Elsewhere });
            }
            _ => {}
        }
    }
    // A work tree inside the workspace has its own diff.
    let is_here = workspace.root.starts_with(root)
        || (workspace.contains(root)
            && (!Workspace::is_repository(&workspace.root)
                || Workspace::around(root).is_ok_and(|own| own == *workspace)));
    Ok(if is_here { Fate::Here } else { Fate::Elsewhere })
}

/// The paths under `folder` at which runs in `root` left something unread, each with its size then.
fn edited(edits: Edits, root: &Path, folder: &Path) -> Result<Vec<(PathBuf, Option<u64>)>> {
    let sql = format!(
        "SELECT path, record ->> '$.trail.size' FROM edits WHERE id IN
         (SELECT max(id) FROM edits WHERE unread AND workspace = ?1 AND {} GROUP BY path)",
        within("path", "?2")
    );
    edits.store.rows(&sql, [root, folder].map(Path::to_string_lossy), |row| {
        let (path, size): (String, Option<i64>) = row.try_into()?;
        Ok((path.into(), size.map(|size| size as u64)))
    })
}

/// Where agents' renames have left the file that was at `path`, and where somebody else's has
/// moved it from there, if one has.
fn follow(edits: Edits, path: &Path, renames: &Renames) -> Result<(PathBuf, Option<PathBuf>)> {
    let (mut path, mut seen) = (path.to_owned(), BTreeSet::new());
    let mut last = edits.at(&path)?.pop();
    while path.symlink_metadata().is_err() && seen.insert(path.clone()) {
        let is_later = |rename: &AgentEdit| Some(rename.id) > last.as_ref().map(|last| last.id);
        let Some(rename) = edits.rename_of(&path)?.filter(is_later) else { break };
        (last, path) = (edits.at(&rename.path)?.pop(), rename.path);
    }
    let Some(last) = last.filter(|last| !last.has_file_mark(MarkKind::Reverted)) else {
        return Ok((path, None));
    };
    let text = edits.store.load(&last.after)?.map(|file| file.content);
    let moved_to = renames.follow(&path, &last.trail, text.as_deref(), last.time);
    Ok((path, moved_to))
}
