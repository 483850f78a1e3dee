//! The edits that take a run's entries back.

use std::collections::HashMap;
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
    for entry in entries {
        for write in &entry.writes {
            let (path, mut file) = (write.path.clone(), store.load(&write.after)?);
            if let Some(unreverted) = (Edits { store }).without_reverted(entry.id, &path)? {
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
