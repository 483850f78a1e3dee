//! Has each agent hear of its own part of an undo or a redo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use countersign_workspace::Result;

use crate::RunId;
use crate::agents::Agents;
use crate::journal::{Journal, Origin, Write};
use crate::notices::Notices;
use crate::store::Store;

/// The `writes` have taken the changes of these `runs` back or, if they `stand`, made them again.
pub(super) fn tell_agents(
    store: &Store,
    runs: &[RunId],
    writes: &[Write],
    stand: bool,
) -> Result<()> {
    if store.home.inside_run {
        return Ok(());
    }
    let written = BTreeSet::from_iter(writes.iter().flat_map(Write::paths));
    let mut by_agent = BTreeMap::<_, (Vec<RunId>, BTreeSet<PathBuf>)>::new();
    for &run in runs {
        let mut entries = Journal { store }.of_run(run)?;
        entries.retain(|entry| !matches!(entry.origin, Origin::Undo { .. } | Origin::Redo));
        let own = entries.iter().flat_map(|entry| &entry.writes).flat_map(Write::paths);
        let (runs, paths) = by_agent.entry(Agents { store }.of_run(run)?).or_default();
        runs.push(run);
        paths.extend(own.filter(|path| written.contains(path)).cloned());
    }
    let notices = Notices { store };
    by_agent
        .iter()
        .try_for_each(|(agent, (runs, paths))| notices.of_undo(*agent, runs, !stand, paths))
}
