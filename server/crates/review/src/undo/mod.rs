//! Undo and redo: a run's writes, reversed through the stage, as a new journal entry.

mod applied;
mod choice;
mod moved;
mod options;
mod remains;
mod rescue;
mod reversal;
mod shelved;
mod tell;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use countersign_workspace::files::Side;
use countersign_workspace::{Error, Result, Workspace, fail};

use self::choice::undoable;
pub use self::options::UndoOptions;
pub use self::remains::{Extent, Remains};
use self::reversal::{Reversal, reversals};
use crate::checkpoints::Checkpoints;
use crate::journal::{Entry, Failure, History, Journal, Origin, Stage, Write};
use crate::runs::{Run, RunKind, Runs, Status};
use crate::steps::StepId;
use crate::store::Store;
use crate::{EntryId, RunId};

#[derive(Debug)]
pub struct Undone {
    /// Oldest first.
    pub runs: Vec<RunId>,
    pub writes: Vec<Write>,
    /// The ignored files that commands changed or deleted, which stay so.
    pub not_restored: BTreeSet<PathBuf>,
    /// The folder with the files that commands had moved in from outside, if there were any.
    pub rescued: Option<PathBuf>,
}

impl Undone {
    fn of(runs: Vec<RunId>, entry: Option<&Entry>) -> Self {
        let writes = entry.map(|entry| entry.writes.clone()).unwrap_or_default();
        Self { runs, writes, not_restored: BTreeSet::new(), rescued: None }
    }

    /// Such as "run r4", or "runs r4, r6".
    pub fn run_names(&self) -> String {
        let ids = Vec::from_iter(self.runs.iter().map(RunId::to_string));
        format!("run{} {}", if ids.len() == 1 { "" } else { "s" }, ids.join(", "))
    }
}

#[derive(Clone, Copy)]
pub struct Undo<'a> {
    pub(crate) store: &'a Store,
}

impl Undo<'_> {
    /// The run that `undo` means when it names none: the newest that changed something.
    pub fn newest(&self, workspace: &Workspace) -> Result<Run> {
        self.runs()
            .newest_that(workspace, |run| self.journal().of_run(run).is_ok_and(|it| !it.is_empty()))
    }

    /// The run that `redo` means when it names none.
    pub fn newest_undone(&self, workspace: &Workspace) -> Result<Run> {
        self.runs().newest_that(workspace, |run| {
            self.journal().history(run).is_ok_and(|it| !it.undos.is_empty())
        })
    }

    /// The runs that an undo covers, oldest first.
    pub fn covered(&self, id: RunId, options: &UndoOptions) -> Result<Vec<Run>> {
        let first = self.runs().get(id)?;
        if !options.since {
            return Ok(vec![first]);
        }
        let top = |run: &Run| Workspace::around(&run.workspace.root).ok();
        let mut runs = self.runs().list(&first.workspace, u32::MAX)?;
        // A work tree inside this one is a workspace of its own.
        runs.retain(|run| run.id >= id && top(run) == top(&first));
        runs.reverse();
        Ok(runs)
    }

    /// Whether this is a live turn that waits for nothing and runs no command. An agent need not
    /// report a turn that the developer cut short, so it may well be over.
    pub fn is_resting(&self, run: &Run) -> Result<bool> {
        Ok(matches!(run.kind, RunKind::Turn { .. })
            && run.status == Status::Running
            && !Checkpoints { store: self.store }.is_running(run.id)?)
    }

    /// The files that undo would revert only because they changed while a command ran. A
    /// checkpoint cannot see who wrote a file, so the developer confirms this list.
    pub fn changed_by_commands(
        &self,
        id: RunId,
        options: &UndoOptions,
    ) -> Result<BTreeSet<PathBuf>> {
        Checkpoints { store: self.store }.finish_abandoned(&self.runs().get(id)?.workspace)?;
        let mut entries = self.entries(&self.covered(id, options)?, options)?;
        entries.retain(|entry| matches!(entry.origin, Origin::Command { .. }));
        let paths = entries.into_iter().flat_map(|entry| entry.writes).map(|write| write.path);
        Ok(paths.filter(|path| !options.skips(path)).collect())
    }

    /// A sentence for each other run that may have made some of what undo would revert.
    pub fn overlaps(&self, id: RunId, options: &UndoOptions) -> Result<Vec<String>> {
        let (runs, mut shared) = (self.covered(id, options)?, BTreeMap::<_, BTreeSet<_>>::new());
        for entry in self.entries(&runs, options)? {
            for path in entry.writes.iter().map(|it| &it.path).filter(|path| !options.skips(path)) {
                for rival in self.journal().rivals(&entry, path)? {
                    shared.entry(rival).or_default().insert(runs[0].workspace.name(path));
                }
            }
        }
        shared.retain(|rival, _| runs.iter().all(|run| run.id != *rival));
        let sentence = |(run, names)| {
            let names = Vec::<String>::from_iter(names).join(", ");
            format!("Run {run} had a command running too, and may have changed {names}.")
        };
        Ok(shared.into_iter().map(sentence).collect())
    }

    pub fn run(&self, id: RunId, options: &UndoOptions) -> Result<Undone> {
        let doing = |id| format!("cannot undo run {id}");
        let runs = self.covered(id, options)?;
        for run in &runs {
            self.require_idle(run).map_err(|error| error.during(doing(run.id)))?;
        }
        self.undo_idle(&runs, options).map_err(|error| error.during(doing(id)))
    }

    fn undo_idle(&self, runs: &[Run], options: &UndoOptions) -> Result<Undone> {
        let first = &runs[0];
        let mut stage = Stage::new(self.store, &first.workspace)?;
        let mut by_run = BTreeMap::<RunId, Vec<Entry>>::new();
        for run in runs.iter().rev() {
            let history = self.journal().history(run.id)?;
            if history.standing.is_empty() && self.stage_discarded_undo(&mut stage, &history)? {
                by_run.insert(run.id, Vec::new());
            }
        }
        let entries = self.entries(runs, options)?;
        entries.iter().for_each(|entry| by_run.entry(entry.run).or_default().push(entry.clone()));
        let Some(&last) = by_run.keys().next_back() else {
            return Err(match self.journal().history(first.id)?.undos.is_empty() {
                true => Error::conflict("it changed nothing"),
                false => Error::conflict("it is already undone")
                    .hint("redo it to bring it back")
                    .terminal_hint(format!("bring it back with `countersign redo {}`", first.id)),
            });
        };
        self.require_changed(runs, &options.skip)?;
        let reversals = self.reversals(&entries, options)?;
        shelved::require_none(&first.workspace, &reversals)?;
        let lost = entries.iter().flat_map(Entry::uncovered).filter(|path| !options.skips(path));
        let mut faults = Vec::from_iter(lost.map(|path| {
            let name = first.workspace.name(path);
            (path.clone(), format!("{name} was changed by a command and cannot be restored"))
        }));
        faults.extend(moved::faults(self.store, &first.workspace, &reversals)?);
        faults.extend(stage_all(&mut stage, reversals, "after the run wrote it")?);
        refuse(first, faults)?;
        let rescued = rescue::copy_moved_in(self.store, first.id, &entries, options)?;
        let origin = |run: RunId, part_of| {
            let entries = by_run[&run].iter().map(|entry| entry.id).collect();
            Origin::Undo { entries, skipped: options.skip.clone(), part_of }
        };
        stage.commit(last, None, origin(last, None), |undo| {
            for (&run, entries) in &by_run {
                if run != last {
                    self.journal().record(
                        run,
                        None,
                        origin(run, undo.map(|it| it.id)),
                        Vec::new(),
                    )?;
                }
                // A resumed run does the undone steps again.
                self.runs().mark_undone(run, &steps_of(entries), true)?;
            }
            let not_restored = entries.iter().flat_map(Entry::ignored).cloned().collect();
            let undone = Undone::of(by_run.keys().copied().collect(), undo);
            self.pass_on(Undone { not_restored, rescued, ..undone }, false)
        })
    }

    /// Takes back the run's latest undo, and with it that of each run which was undone in that step.
    pub fn redo(&self, id: RunId, options: &UndoOptions) -> Result<Undone> {
        let redo = || {
            let run = self.runs().get(id)?;
            self.require_idle(&run)?;
            let mut stage = Stage::new(self.store, &run.workspace)?;
            let undos = self.latest_undos(id)?;
            let faults =
                stage_all(&mut stage, self.reversals(&undos[..1], options)?, "after the undo")?;
            refuse(&run, faults)?;
            stage.commit(undos[0].run, None, Origin::Redo, |redo| {
                for undo in &undos[1..] {
                    self.journal().record(undo.run, None, Origin::Redo, Vec::new())?;
                }
                let runs = BTreeSet::from_iter(undos.iter().map(|undo| undo.run));
                for &run in &runs {
                    self.runs().mark_undone(
                        run,
                        &steps_of(&self.journal().history(run)?.standing),
                        false,
                    )?;
                }
                self.pass_on(Undone::of(Vec::from_iter(runs), redo), true)
            })
        };
        redo().map_err(|error| error.during(format!("cannot redo run {id}")))
    }

    /// Lets agents and suggestions know of an undo, or of a redo after which the changes `stand`.
    fn pass_on(&self, undone: Undone, stand: bool) -> Result<Undone> {
        tell::tell_agents(self.store, &undone.runs, &undone.writes, stand)?;
        applied::follow_undo(self.store, &undone.runs, &undone.writes, stand)?;
        Ok(undone)
    }

    /// The undos that make up the run's latest one. That which holds the writes comes first.
    fn latest_undos(&self, id: RunId) -> Result<Vec<Entry>> {
        let latest = |run| Ok::<_, Error>(self.journal().history(run)?.undos.pop());
        let own = latest(id)?.ok_or_else(|| Error::conflict("it is not undone"))?;
        let first = part_of(&own).map_or(Ok(own), |whole| self.store.get(whole))?;
        let mut undos = self.journal().after(first.id)?;
        undos.retain(|entry| part_of(entry) == Some(first.id));
        undos.insert(0, first);
        for Entry { id, run, .. } in &undos {
            if latest(*run)?.is_none_or(|latest| latest.id != *id) {
                return Err(Error::conflict(format!("more of run {run} has been undone since"))
                    .hint("redo that first")
                    .terminal_hint(format!("take that back first with `countersign redo {run}`")));
            }
        }
        Ok(undos)
    }

    /// What an undo of these runs takes back, oldest first.
    fn entries(&self, runs: &[Run], options: &UndoOptions) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for run in runs {
            entries.extend(undoable(&self.journal().history(run.id)?.in_effect(options), options));
        }
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }

    fn reversals(&self, entries: &[Entry], options: &UndoOptions) -> Result<Vec<Reversal>> {
        let mut reversals = reversals(self.store, entries)?;
        reversals.retain(|one| !options.skips(&one.from.path) && !options.skips(&one.to.path));
        Ok(reversals)
    }

    /// Stages again what the latest undo made only in buffers that were then discarded.
    fn stage_discarded_undo(&self, stage: &mut Stage, history: &History) -> Result<bool> {
        let staged = stage.change_count();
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
        Ok(stage.change_count() > staged)
    }

    /// A mistyped path would skip nothing, and the file that was meant would be reverted.
    fn require_changed(&self, runs: &[Run], skip: &[PathBuf]) -> Result<()> {
        let journals = runs.iter().map(|run| self.journal().of_run(run.id));
        let (run, journal) = (&runs[0], journals.collect::<Result<Vec<_>>>()?.concat());
        let writes = journal.iter().flat_map(|entry| &entry.writes);
        let written = writes.flat_map(Write::paths);
        let touched: Vec<_> = written
            .chain(journal.iter().flat_map(|it| it.uncovered().iter().chain(it.ignored())))
            .collect();
        match skip.iter().find(|skip| !touched.iter().any(|path| path.starts_with(skip))) {
            Some(stray) => {
                fail!("it did not change {}, which was to be skipped", run.workspace.name(stray))
            }
            None => Ok(()),
        }
    }

    /// Reopens the suggestion of the run with this `journal` if its file's `text` has lost the change, as
    /// after an editor's own undo. If the text has it again, the suggestion is resolved again.
    pub fn follow_suggestion(&self, journal: &[Entry], text: &[u8]) -> Result<()> {
        applied::follow_text(self.store, journal, text)
    }

    /// What is left of a run's changes.
    pub fn remains(&self, run: RunId) -> Result<Remains> {
        Remains::of(self.store, run)
    }

    fn runs(&self) -> Runs<'_> {
        Runs { store: self.store }
    }

    fn journal(&self) -> Journal<'_> {
        Journal { store: self.store }
    }

    fn require_idle(&self, run: &Run) -> Result<()> {
        let id = run.id;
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
        Checkpoints { store: self.store }.finish_abandoned(&run.workspace)
    }
}

fn part_of(undo: &Entry) -> Option<EntryId> {
    let Origin::Undo { part_of, .. } = undo.origin else { return None };
    part_of
}

fn steps_of(entries: &[Entry]) -> Vec<StepId> {
    entries.iter().filter_map(|entry| entry.step).collect()
}

/// Stages the reversals, and returns each file in the way with what happened to it.
fn stage_all(
    stage: &mut Stage,
    reversals: Vec<Reversal>,
    when: &str,
) -> Result<Vec<(PathBuf, String)>> {
    let mut faults = Vec::new();
    for Reversal { from, to, floor } in reversals {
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
