//! Where a git work tree stands: its HEAD, an unfinished merge, and the work that is put away.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::objects::{GitFolder, Objects};
use crate::stamp::Stamp;
use crate::{Hash, Result};

/// Git rewrites one of these files whenever a position changes.
const WATCHED: &str = "HEAD logs/HEAD index ORIG_HEAD AUTO_MERGE MERGE_MSG SQUASH_MSG \
    MERGE_AUTOSTASH reftable/tables.list";
/// The same, among the files that a repository's work trees share.
const WATCHED_IN_COMMON: &str = "logs/refs/stash reftable/tables.list";

/// Each text names an object, or is empty where there is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    /// While this stays the same, git need not be asked.
    pub stamp: Option<Hash>,
    pub head: String,
    pub original_head: String,
    /// The tree that git's latest merge wrote to the files, with its conflict markers.
    pub merged: String,
    /// Whether that merge is still to be committed.
    pub is_merging: bool,
    /// The newest lines of HEAD's reflog, by which later lines are told from earlier ones.
    pub reflog: Vec<Hash>,
    /// Newest first, and with what a rebase or a merge has put away for the time being.
    pub stashes: Vec<Stash>,
    /// Changes with the rules of a sparse checkout. `None` if there have never been any.
    pub sparse: Option<Hash>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stash {
    pub id: String,
    /// The commit that it was made on.
    pub base: String,
    /// The commit that holds what was staged.
    pub staged: Option<String>,
    /// The commit that holds its untracked files.
    pub untracked: Option<String>,
    pub branch: String,
}

impl Position {
    pub fn stamp(own: &GitFolder, common: &GitFolder) -> Hash {
        let files = [(own, WATCHED), (common, WATCHED_IN_COMMON)].into_iter();
        let paths = files.flat_map(|(at, names)| names.split(' ').map(|name| at.0.join(name)));
        let stamps: Vec<_> = paths.map(|path| Some(Stamp::of(&path.metadata().ok()?))).collect();
        Hash::of(format!("{stamps:?}").as_bytes())
    }

    /// All but the stamp and the reflog.
    pub fn read(folder: &GitFolder, objects: &mut Objects) -> Result<Self> {
        let text = |name: &str| std::fs::read_to_string(folder.0.join(name)).ok();
        let head = objects.id("HEAD")?.unwrap_or_default();
        let mut merged = objects.id("AUTO_MERGE")?.unwrap_or_default();
        let squash = text("SQUASH_MSG");
        // A squash that can go straight to the other commit makes no merge.
        let squashed = squash.iter().flat_map(|text| text.lines());
        if let Some(newest) = squashed.filter_map(|line| line.strip_prefix("commit ")).next()
            && folder
                .ask(&["merge-base", "--is-ancestor", "--end-of-options", &head, newest])
                .is_ok()
        {
            merged = objects.id(newest)?.unwrap_or_default();
        }
        // A revert is an edit like any other, with its conflicts.
        if objects.id("REVERT_HEAD")?.is_some() {
            merged.clear();
        }
        let is_merging = !merged.is_empty() && (squash.is_some() || text("MERGE_MSG").is_some());

        let mut stashes = Vec::new();
        if objects.id("refs/stash")?.is_some() {
            let listed = folder.ask(&["rev-list", "--walk-reflogs", "refs/stash", "--"])?;
            stashes.extend(listed.lines().map(str::to_owned));
        }
        stashes.extend(objects.id("MERGE_AUTOSTASH")?);
        for name in ["rebase-merge", "rebase-apply"] {
            stashes.extend(text(&format!("{name}/autostash")).map(|id| id.trim().to_owned()));
        }
        let stashes = stashes.into_iter().map(|id| Stash::read(id, objects));
        let stashes = stashes.collect::<Result<_>>()?;
        let original_head = objects.id("ORIG_HEAD")?.unwrap_or_default();
        let sparse = text("info/sparse-checkout").map(|rules| {
            Hash::of((rules + &text("config.worktree").unwrap_or_default()).as_bytes())
        });
        Ok(Self { head, original_head, merged, is_merging, stashes, sparse, ..Self::default() })
    }

    /// What the files hold where nobody has edited them.
    pub fn tree(&self) -> &str {
        if self.is_merging { &self.merged } else { &self.head }
    }
}

impl Stash {
    fn read(id: String, objects: &mut Objects) -> Result<Self> {
        let commit = String::from_utf8_lossy(&objects.read(&id)?).into_owned();
        let (headers, message) = commit.split_once("\n\n").unwrap_or_default();
        let mut parents = headers.lines().filter_map(|line| line.strip_prefix("parent "));
        let base = parents.next().unwrap_or_default().to_owned();
        // The message begins "WIP on main:" or "On main:".
        let branch = message.split(':').next().and_then(|start| start.rsplit(' ').next());
        let [staged, untracked] = [(); 2].map(|()| parents.next().map(str::to_owned));
        Ok(Self { id, base, staged, untracked, branch: branch.unwrap_or_default().to_owned() })
    }
}

/// The branches that are checked out in the repository's other work trees.
pub(super) fn branches_elsewhere(folder: &GitFolder, root: &Path) -> Result<Vec<String>> {
    let listed = folder.ask(&["worktree", "list", "--porcelain"])?;
    let is_ours = |tree: &&str| {
        let path = tree.lines().next().and_then(|line| line.strip_prefix("worktree "));
        path.is_some_and(|path| [root, &folder.0].contains(&Path::new(path)))
    };
    let lines = listed.split("\n\n").filter(|tree| !is_ours(tree)).flat_map(str::lines);
    Ok(lines.filter_map(|line| line.strip_prefix("branch refs/heads/")).map(<_>::into).collect())
}
