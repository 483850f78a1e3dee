//! Undo and redo: a run's writes, reversed through the stage, as a new journal entry.

mod reversal;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use countersign_workspace::files::Side;
use countersign_workspace::{Error, Result, fail};

use self::reversal::{Reversal, reversals};
use crate::RunId;
use crate::checkpoints::Checkpoints;
use crate::journal::{Entry, Failure, History, Journal, Origin, Stage, Write};
use crate::runs::{Run, Runs};
use crate::steps::StepId;
use crate::store::Store;

#[derive(Clone, Debug, Default)]
pub struct UndoOptions {
    /// Only the newest step that changed something.
    pub step: bool,
    /// Real paths to leave as they are.
    pub skip: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct Undone {
    pub writes: Vec<Write>,
}

impl Undone {
    fn of(entry: Option<&Entry>) -> Self {
        Self { writes: entry.map(|entry| entry.writes.clone()).unwrap_or_default() }
    }
}

impl UndoOptions {
    fn skips(&self, path: &Path) -> bool {
        self.skip.iter().any(|skipped| path.starts_with(skipped))
    }
}

#[derive(Clone, Copy)]
pub struct Undo<'a> {
    pub(crate) store: &'a Store,
}

impl Undo<'_> {
    /// The files that undo would revert only because they changed while a command ran. A
    /// checkpoint cannot see who wrote a file, so a person who is there confirms this list.
    pub fn changed_by_commands(
        &self,
        run: RunId,
        options: &UndoOptions,
    ) -> Result<BTreeSet<PathBuf>> {
        Checkpoints { store: self.store }.finish_abandoned(&self.runs().get(run)?.workspace)?;
        let mut entries = undoable(&self.journal().history(run)?.in_effect(options), options);
        entries.retain(|entry| matches!(entry.origin, Origin::Command { .. }));
        let paths = entries.into_iter().flat_map(|entry| entry.writes).map(|write| write.path);
        Ok(paths.filter(|path| !options.skips(path)).collect())
    }

    pub fn run(&self, id: RunId, options: &UndoOptions) -> Result<Undone> {
        let doing = format!("cannot undo run {id}");
        let run = self.idle_run(id).map_err(|error| error.during(&doing))?;
        let mut stage = Stage::new(self.store, &run.workspace)?;
        let history = self.journal().history(id)?;
        let is_undone = !history.undos.is_empty();
        if history.standing.is_empty() && self.stage_discarded_undo(&mut stage, &history)? {
            let origin = Origin::Undo { entries: Vec::new(), skipped: Vec::new() };
            return stage.commit(id, None, origin, |entry| Ok(Undone::of(entry)));
        }
        let standing = history.in_effect(options);
        let entries = undoable(&standing, options);
        if entries.is_empty() {
            let cause = match is_undone {
                false => Error::conflict("it changed nothing"),
                true => Error::conflict("it is already undone")
                    .hint("redo it to bring it back")
                    .terminal_hint(format!("bring it back with `countersign redo {id}`")),
            };
            return Err(cause.during(doing));
        }
        self.require_changed(&run, &options.skip).map_err(|error| error.during(&doing))?;
        let lost = entries.iter().flat_map(Entry::uncovered).filter(|path| !options.skips(path));
        let mut faults = Vec::from_iter(lost.map(|path| {
            let name = run.workspace.name(path);
            (path.clone(), format!("{name} was changed by a command and cannot be restored"))
        }));
        let reversals = reversals(self.store, &entries)?;
        faults.extend(stage_all(&mut stage, reversals, options, "after the run wrote it")?);
        refuse(&run, faults).map_err(|error| error.during(doing))?;
        let ids = entries.iter().map(|entry| entry.id).collect();
        let origin = Origin::Undo { entries: ids, skipped: options.skip.clone() };
        stage.commit(id, None, origin, |entry| {
            // A resumed run does the undone steps again.
            self.runs().mark_undone(id, &steps_of(&entries), true)?;
            Ok(Undone::of(entry))
        })
    }

    pub fn redo(&self, id: RunId, options: &UndoOptions) -> Result<Undone> {
        let doing = format!("cannot redo run {id}");
        let run = self.idle_run(id).map_err(|error| error.during(&doing))?;
        let mut stage = Stage::new(self.store, &run.workspace)?;
        let undo = self.journal().history(id)?.undos.pop();
        let undo = undo.ok_or_else(|| Error::conflict("it is not undone").during(&doing))?;
        let undo = [undo];
        let faults =
            stage_all(&mut stage, reversals(self.store, &undo)?, options, "after the undo")?;
        refuse(&run, faults).map_err(|error| error.during(doing))?;
        stage.commit(id, None, Origin::Redo, |entry| {
            self.runs().mark_undone(id, &steps_of(&self.journal().history(id)?.standing), false)?;
            Ok(Undone::of(entry))
        })
    }

    /// Stages again what the latest undo made only in buffers that were then discarded.
    fn stage_discarded_undo(&self, stage: &mut Stage, history: &History) -> Result<bool> {
        let writes = history.undos.last().into_iter().flat_map(|undo| &undo.writes);
        for Write { path, before, after, floor, .. } in
            writes.filter(|write| write.editor.is_some())
        {
            let [from, to] = [self.store.load(before)?, self.store.load(after)?]
                .map(|file| Side { path: path.clone(), file });
            if let Err(Failure::Other(error)) = stage.edit(from, to, floor) {
                return Err(error);
            }
        }
        Ok(stage.changes_something())
    }

    /// A mistyped path would skip nothing, and the file that was meant would be reverted.
    fn require_changed(&self, run: &Run, skip: &[PathBuf]) -> Result<()> {
        let journal = self.journal().of_run(run.id)?;
        let writes = journal.iter().flat_map(|entry| &entry.writes);
        let written = writes.flat_map(Write::paths);
        let touched: Vec<_> = written.chain(journal.iter().flat_map(Entry::uncovered)).collect();
        match skip.iter().find(|skip| !touched.iter().any(|path| path.starts_with(skip))) {
            Some(stray) => {
                fail!("it did not change {}, which was to be skipped", run.workspace.name(stray))
            }
            None => Ok(()),
        }
    }

    fn runs(&self) -> Runs<'_> {
        Runs { store: self.store }
    }

    fn journal(&self) -> Journal<'_> {
        Journal { store: self.store }
    }

    fn idle_run(&self, id: RunId) -> Result<Run> {
        let run = self.runs().get(id)?;
        if !run.workspace.root.exists() {
            let cause = format!("its folder {} is gone", run.workspace.root.display());
            return Err(Error::conflict(cause).hint("if the folder was moved, move it back first"));
        }
        // A driver that has just ended its run may still be journalling its last command.
        if run.status.is_live() || !self.runs().wait_for_driver(id)? {
            return Err(Error::conflict("it is still live")
                .hint("stop it first")
                .terminal_hint(format!("stop it first with `countersign stop {id}`")));
        }
        Checkpoints { store: self.store }.finish_abandoned(&run.workspace)?;
        Ok(run)
    }
}

impl History {
    /// What stands, and what earlier undos skipped, unless it is all skipped again. Oldest first.
    /// Step by step, the skipped writes come last, so that each undo gets further back.
    fn in_effect(mut self, options: &UndoOptions) -> Vec<Entry> {
        let mut left = self.left.iter().flat_map(|entry| &entry.writes);
        let is_due = !options.step || self.standing.is_empty();
        if is_due && left.any(|write| !write.is_under(&options.skip)) {
            for entry in &mut self.left {
                // The developer has already been told that these cannot be restored.
                if let Origin::Command { uncovered, .. } = &mut entry.origin {
                    uncovered.clear();
                }
            }
            self.standing.append(&mut self.left);
            self.standing.sort_by_key(|entry| entry.id);
        }
        self.standing
    }
}

fn steps_of(entries: &[Entry]) -> Vec<StepId> {
    entries.iter().filter_map(|entry| entry.step).collect()
}

/// The entries that undo takes back, oldest first.
fn undoable(standing: &[Entry], options: &UndoOptions) -> Vec<Entry> {
    let newest = standing.last().and_then(|entry| entry.step);
    let earlier = standing.iter().rposition(|entry| options.step && entry.step != newest);
    standing[earlier.map_or(0, |at| at + 1)..].to_vec()
}

/// Stages the reversals, and returns each file in the way with what happened to it.
fn stage_all(
    stage: &mut Stage,
    reversals: Vec<Reversal>,
    options: &UndoOptions,
    when: &str,
) -> Result<Vec<(PathBuf, String)>> {
    let mut faults = Vec::new();
    for Reversal { from, to, floor } in reversals {
        if options.skips(&from.path) || options.skips(&to.path) {
            continue;
        }
        let path = from.path.clone();
        match stage.edit(from, to, &floor) {
            Ok(()) => {}
            Err(Failure::Overlap(what)) => faults.push((path, format!("{what} {when}"))),
            Err(Failure::Other(error)) => return Err(error),
        }
    }
    Ok(faults)
}

fn refuse(run: &Run, mut faults: Vec<(PathBuf, String)>) -> Result<()> {
    // Once a file is in the way, its earlier writes fail too, and say nothing new.
    let mut seen = BTreeSet::new();
    faults.retain(|(path, _)| seen.insert(path.clone()));
    let Some((first, _)) = faults.first() else { return Ok(()) };
    let first = run.workspace.name(first);
    let causes: Vec<_> = faults.into_iter().map(|(_, cause)| cause).collect();
    Err(Error { in_the_way: Vec::from_iter(seen), ..Error::conflict(causes.join("; ")) }
        .hint("undo the rest, and leave these files as they are")
        .terminal_hint(format!(
            "see the run's changes with `countersign show {}`, or leave a file with `--skip {}`",
            run.id,
            shell_words::quote(&first)
        )))
}
