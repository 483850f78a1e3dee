//! The edits that take a run's entries back.
//!
//! A reverted hunk is not brought back only to be undone again, for the developer may have
//! rewritten its lines since. It is taken out of the writes that made it.

use countersign_workspace::files::Side;
use countersign_workspace::{Error, Result};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::EntryId;
use crate::journal::{Entry, Origin, Write, carry_hunks};
use crate::store::Store;

/// One write, the other way round.
pub(super) struct Reversal {
    pub from: Side,
    pub to: Side,
    pub floor: PathBuf,
}

/// The reversals of the `chosen` among the `standing` entries, newest first.
pub(super) fn reversals(
    store: &Store,
    standing: &[Entry],
    chosen: &[Entry],
) -> Result<Vec<Reversal>> {
    let mut reverts = HashMap::<&Path, Vec<(EntryId, &Write)>>::new();
    for entry in standing.iter().filter(|entry| entry.origin == Origin::Revert) {
        // A revert in an unsaved buffer may have been discarded since.
        for write in entry.writes.iter().filter(|write| write.editor.is_none()) {
            reverts.entry(&write.path).or_default().push((entry.id, write));
        }
    }
    let (mut reversals, mut written) = (Vec::new(), HashSet::new());
    for entry in standing.iter().filter(|entry| entry.origin != Origin::Revert) {
        let is_chosen = chosen.iter().any(|one| one.id == entry.id);
        let side = |path: &Path, mut file, has_hunks: bool| {
            let later = reverts.get(path).into_iter().flatten();
            for (_, revert) in later.filter(|(id, _)| has_hunks && *id > entry.id) {
                file = carry_hunks(&store.load(&revert.before)?, &store.load(&revert.after)?, file);
            }
            Ok::<_, Error>(Side { path: path.to_owned(), file })
        };
        for write in &entry.writes {
            let (old, new) = (write.old_path().as_path(), write.path.as_path());
            // A rename is offered, and so reverted, as a deletion and a creation.
            let parts = match old != new && [old, new].iter().any(|p| reverts.contains_key(p)) {
                true => {
                    vec![((old, &write.before), (old, &None)), ((new, &None), (new, &write.after))]
                }
                false => vec![((old, &write.before), (new, &write.after))],
            };
            for ((old, before), (new, after)) in parts.into_iter().filter(|_| is_chosen) {
                reversals.push(Reversal {
                    from: side(new, store.load(after)?, true)?,
                    to: side(old, store.load(before)?, written.contains(old))?,
                    floor: write.floor.clone(),
                });
            }
            written.extend([old, new]);
        }
    }
    reversals.reverse();
    Ok(reversals)
}
