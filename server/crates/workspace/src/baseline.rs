//! Enough of a workspace at one moment to tell later whether some text is new in a file.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::lines::without_bom;
use serde::{Deserialize, Serialize};

use crate::renames::searchable_text;
use crate::{Result, Workspace, git};

/// It keeps no file's content. Git knows the committed files, and the others are searched at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    /// Milliseconds since 1970.
    pub time: u64,
    commit: Option<String>,
    /// The uncommitted files that had the text already, relative to the workspace.
    twins: Vec<String>,
}

/// With more uncommitted files than this, the search would keep the developer waiting.
const MOST_FILES: usize = 2000;
/// How many deleted files are read from git.
const MOST_DELETED: usize = 20;

impl Baseline {
    /// `has_text` is asked of each uncommitted file but `own`. `None` if there are too many.
    pub fn take(
        workspace: &Workspace,
        time: u64,
        own: &Path,
        has_text: impl Fn(&[u8]) -> bool,
    ) -> Option<Self> {
        let head = git::output(&workspace.root, ["rev-parse", "--verify", "HEAD"]).ok();
        let commit = head.map(|id| id.trim().to_str_lossy().into_owned());
        let files = match &commit {
            Some(commit) => uncommitted(workspace, commit).ok()?,
            None => {
                let entries = Workspace::walk(&workspace.root).build().flatten();
                entries.take(MOST_FILES + 1).map(|entry| entry.into_path()).collect()
            }
        };
        (files.len() <= MOST_FILES).then_some(())?;
        let is_twin = |path: &&PathBuf| {
            *path != own && searchable_text(path).is_some_and(|text| has_text(&text))
        };
        let twins = files.iter().filter(is_twin).map(|path| workspace.name(path)).collect();
        Some(Self { time, commit, twins })
    }

    /// What the file held, as far as it matters to the text. `None` if the text may have been there.
    pub fn old_text(&self, workspace: &Workspace, path: &Path) -> Option<Vec<u8>> {
        // A twin that is gone may have been renamed to this file.
        let may_be =
            |twin: &String| *twin == workspace.name(path) || !workspace.root.join(twin).exists();
        if self.twins.iter().any(may_be) {
            return None;
        }
        let Some(commit) = &self.commit else { return Some(Vec::new()) };
        // The commit says nothing of a submodule's files.
        let repository = |folder| Workspace::around(folder).ok().map(|it| it.root);
        (repository(path.parent()?) == repository(&workspace.root)).then_some(())?;
        let name = format!("{commit}:./{}", path.to_str().map(|_| workspace.slashed(path))?);
        let text = git::output(&workspace.root, ["cat-file", "blob", &name]).unwrap_or_default();
        Some(without_bom(&text).to_vec())
    }

    /// Whether it was taken in this workspace's repository, or in a clone of it.
    pub fn is_of(&self, workspace: &Workspace) -> bool {
        let has = |commit| git::output(&workspace.root, ["cat-file", "-e", commit]).is_ok();
        self.commit.as_deref().is_some_and(has)
    }

    /// The committed files that are gone. `None` if they are too many, or git has lost the commit.
    pub fn deleted_files(&self, workspace: &Workspace) -> Option<Vec<PathBuf>> {
        let Some(commit) = &self.commit else { return Some(Vec::new()) };
        differing(workspace, commit, "D").ok().filter(|paths| paths.len() <= MOST_DELETED)
    }
}

fn uncommitted(workspace: &Workspace, commit: &str) -> Result<Vec<PathBuf>> {
    let untracked =
        git::paths(&workspace.root, ["ls-files", "-z", "--others", "--exclude-standard"])?;
    let mut paths = differing(workspace, commit, "d")?;
    paths.extend(untracked.iter().map(|path| workspace.root.join(path)));
    Ok(paths)
}

/// The files that differ from the commit, in the ways that git's `--diff-filter` selects.
fn differing(workspace: &Workspace, commit: &str, filter: &str) -> Result<Vec<PathBuf>> {
    let words =
        ["diff-index", "-z", "--name-only", "--relative", "--diff-filter", filter, commit, "--"];
    Ok(git::paths(&workspace.root, words)?.iter().map(|path| workspace.root.join(path)).collect())
}
