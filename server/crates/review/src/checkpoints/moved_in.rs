//! Finds the files that a command moved in from where no snapshot looks, such as the developer's
//! downloads. Undo cannot put those back, so it must not delete them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use countersign_workspace::scan::listing::Node;
use countersign_workspace::{Result, platform};

use crate::RunId;
use crate::edits::Edits;
use crate::journal::{Journal, Write};
use crate::runs::Run;
use crate::store::Store;

/// How far a file system's clock may be behind the system's.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// Marks each write whose file is older than the run, and was not in the workspace before it.
/// `changed` has every file that differs, as it was and as it is.
pub(super) fn mark(
    store: &Store,
    run: RunId,
    changed: &BTreeMap<PathBuf, [Option<&Node>; 2]>,
    writes: &mut [Write],
) -> Result<()> {
    let started = UNIX_EPOCH + Duration::from_millis(store.get::<Run>(run)?.started);
    let old_paths = changed.iter().filter_map(|(path, [old, _])| Some(((*old)?.stamp.inode, path)));
    let old_paths = HashMap::<_, _>::from_iter(old_paths);
    let older = writes.iter_mut().filter_map(|write| {
        let old_path = old_paths.get(&changed.get(&write.path)?[1]?.stamp.inode).copied();
        let is_older = old_path != Some(&write.path)
            && platform::creation_of_only_name(&write.path)? + CLOCK_LAG < started;
        is_older.then_some((write, old_path))
    });
    let older = Vec::from_iter(older);
    if older.is_empty() {
        return Ok(());
    }
    let journal = Journal { store }.of_run(run)?;
    let earlier = || journal.iter().flat_map(|entry| &entry.writes);
    for (write, old_path) in older {
        write.is_moved_in = match old_path {
            Some(old_path) => earlier().any(|it| it.is_moved_in && it.path == *old_path),
            // An agent may be bringing back what it had set aside.
            None => {
                let edits = Edits { store }.at(&write.path)?;
                let mut replaced =
                    earlier().map(|it| &it.before).chain(edits.iter().map(|it| &it.before));
                !replaced.any(|before| *before == write.after)
            }
        };
    }
    Ok(())
}
