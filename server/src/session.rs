//! The store and the workspace that a command or the MCP server works in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use countersign_review::Peer;
use countersign_workspace::paths::real_path;
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Context, Error, Home, Result, Workspace};

pub struct Session {
    pub peer: Peer,
    pub workspace: Workspace,
    /// The current folder.
    pub folder: PathBuf,
}

impl Session {
    pub fn open(home: Home) -> Result<Self> {
        let folder =
            real_path(&std::env::current_dir().context("cannot find the current folder")?)?;
        let mut peer = Peer::open(home)?;
        if !peer.home.inside_run && peer.checkpoints().hooked_command_calls_this()? {
            peer = Peer::open(Home { inside_run: true, ..peer.home.clone() })?;
        }
        Ok(Self { peer, workspace: Workspace::around(&folder)?, folder })
    }

    /// The session in another work tree of this repository, if these real paths lie in one.
    pub fn in_work_tree_of(&self, paths: &[PathBuf]) -> Result<Option<Self>> {
        let Some(repository) = Repository::at(&self.workspace.root) else { return Ok(None) };
        let tree_of = |path: &PathBuf| {
            let other = path.ancestors().find(|folder| repository.has_work_tree(folder));
            Workspace { root: other.unwrap_or(&self.workspace.root).to_owned() }
        };
        let mut trees = BTreeSet::from_iter(paths.iter().map(tree_of));
        if trees.len() > 1 {
            return Err(Error::new("those paths lie in several work trees")
                .hint("name those of one at a time"));
        }
        let other = trees.pop_first().filter(|tree| *tree != self.workspace);
        let open = |workspace| {
            Ok(Self {
                peer: Peer::open(self.peer.home.clone())?,
                workspace,
                folder: self.folder.clone(),
            })
        };
        other.map(open).transpose()
    }

    /// The workspace of a real path, which may lie outside the current one.
    pub fn workspace_of(&self, path: &Path) -> Result<Workspace> {
        match path.parent() {
            Some(folder) if !self.workspace.contains(path) => {
                Workspace::around(if path.is_dir() { path } else { folder })
            }
            _ => Ok(self.workspace.clone()),
        }
    }
}
