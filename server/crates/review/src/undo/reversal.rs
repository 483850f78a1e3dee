//! The edits that take a run's entries back.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use countersign_workspace::Result;
use countersign_workspace::files::Side;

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
