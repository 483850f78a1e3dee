//! The lock that is held while a workspace's files are changed, its proposals decided, or its
//! changes read by a checkpoint. It keeps out the workspaces above and below, and no others.

use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Context, Hash, Home, Result, Workspace};

const PREFIX: &str = "write";
/// Workspaces that lie deeper share a lock, so that its name is not too long for a file.
const MOST_FOLDERS: usize = 24;

/// Each peer takes its own lock first and then looks for the others, so of two that overlap at
/// least one sees the other. The inner one gives way.
pub(super) fn lock_workspace(home: &Home, workspace: &Workspace) -> Result<Lock> {
    let own = name_of(workspace);
    loop {
        let lock = locks::lock(home, &own)?;
        let files = home.peers().read_dir().context("cannot list the locks")?.flatten();
        let names = files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned()));
        let others = Vec::from_iter(names.filter(|name| name.starts_with(PREFIX) && *name != own));
        let is_outer = |name: &&String| own.starts_with(*name) && locks::is_held(home, name);
        if let Some(outer) = others.iter().find(is_outer) {
            drop(lock);
            drop(locks::lock(home, outer)?);
            continue;
        }
        for inner in others.iter().filter(|name| name.starts_with(&own)) {
            drop(locks::lock(home, inner)?);
        }
        return Ok(lock);
    }
}

/// It has a part for each folder on the way, so it begins with the name of any workspace above.
fn name_of(workspace: &Workspace) -> String {
    let parts = workspace.root.iter().take(MOST_FOLDERS).map(|part| Hash::of_path(part.as_ref()));
    parts.fold(PREFIX.to_owned(), |name, part| format!("{name}-{part:.6}"))
}
