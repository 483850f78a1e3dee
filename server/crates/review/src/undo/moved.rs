//! Notices that a file which a run created has been moved. Undo would take it for deleted, and call
//! a run undone whose file is still there.

use std::collections::HashSet;
use std::path::PathBuf;

use countersign_workspace::renames::Renames;
use countersign_workspace::{Result, Workspace};

use super::reversal::Reversal;
use crate::edits::Edits;
use crate::store::Store;
use crate::unread::follow;

/// Each such file, with what happened to it.
pub(super) fn faults(
    store: &Store,
    workspace: &Workspace,
    reversals: &[Reversal],
) -> Result<Vec<(PathBuf, String)>> {
    let own = HashSet::<_>::from_iter(reversals.iter().map(|it| &it.from.path));
    let (renames, mut seen, mut faults) = (Renames::new(workspace), HashSet::new(), Vec::new());
    for Reversal { from, to, .. } in reversals {
        let is_newest = seen.insert(&from.path);
        seen.insert(&to.path);
        if is_newest && to.file.is_none() && from.path.symlink_metadata().is_err() {
            let (left_at, moved_to) = follow(Edits { store }, &from.path, &renames)?;
            let now = moved_to.unwrap_or(left_at);
            // Another file of the same run may look like it.
            if !own.contains(&now) && now.symlink_metadata().is_ok() {
                let [old, new] = [&from.path, &now].map(|path| workspace.name(path));
                let fault = format!("{old} was moved to {new} after the run wrote it");
                faults.push((from.path.clone(), fault));
            }
        }
    }
    Ok(faults)
}
