//! The edits that take a run's entries back, and the changes that none can.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use countersign_workspace::files::{self, Side};
use countersign_workspace::{Result, Workspace};

use crate::edits::Edits;
use crate::journal::Entry;
use crate::store::Store;
use crate::unread::Unread;

/// One write, the other way round.
pub(super) struct Reversal {
    pub from: Side,
    pub to: Side,
    pub floor: PathBuf,
}

/// The reversals of these entries, newest first. A hunk that was reverted needs no undoing, so it is
/// left out of the writes that made it, unless its lines have come back.
pub(super) fn reversals(store: &Store, entries: &[Entry]) -> Result<Vec<Reversal>> {
    let (mut reversals, mut have_returned) = (Vec::new(), HashMap::new());
    // Twins are taken back once, at the place of the first.
    let (mut entries, mut seen) = (Vec::from_iter(entries), HashSet::new());
    entries.sort_by_key(|entry| entry.first_twin());
    for entry in entries {
        let mut is_new = |path| entry.twins().is_empty() || seen.insert((entry.first_twin(), path));
        for write in entry.writes.iter().filter(|write| is_new(&write.path)) {
            let (path, mut file) = (write.path.clone(), store.load(&write.after)?);
            if let Some(unreverted) =
                (Edits { store }).without_reverted(entry.first_twin(), &path)?
            {
                let returned = have_returned.entry(&write.path);
                if !returned
                    .or_insert_with(|| Unread { store }.has_reverted_lines(&path))
                    .clone()?
                {
                    file = unreverted;
                }
            }
            let to = Side { path: write.old_path().clone(), file: store.load(&write.before)? };
            reversals.push(Reversal { from: Side { path, file }, to, floor: write.floor.clone() });
        }
    }
    reversals.reverse();
    Ok(reversals)
}

/// Each file whose change in these entries cannot be taken back, with the reason.
pub(super) fn beyond_undo(
    store: &Store,
    workspace: &Workspace,
    entries: &[Entry],
) -> Result<Vec<(PathBuf, String)>> {
    let fault = |path: &PathBuf, why| (path.clone(), format!("{} {why}", workspace.name(path)));
    let uncovered = entries.iter().flat_map(Entry::uncovered);
    let mut faults = Vec::from_iter(
        uncovered.map(|path| fault(path, "was changed by a command and cannot be restored")),
    );
    for write in entries.iter().flat_map(|entry| &entry.writes).filter(|it| it.is_moved_in) {
        let now = files::read(&write.path).ok().flatten();
        if now.is_some() && now != store.load(&write.before)? {
            let why =
                "was moved here from a place that undo does not cover, and may be the only copy";
            faults.push(fault(&write.path, why));
        }
    }
    Ok(faults)
}
