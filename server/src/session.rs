//! The store and the workspace that a command or the MCP server works in.

use std::path::{Path, PathBuf};

use countersign_review::Peer;
use countersign_workspace::paths::real_path;
use countersign_workspace::{Context, Home, Result, Workspace};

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
