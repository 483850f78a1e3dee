//! Begins and finishes the checkpoint around a command, also for a process that died.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use countersign_workspace::locks::{self, Lock};
use countersign_workspace::process::Process;
use countersign_workspace::{ErrorKind, Result, Workspace, heartbeat};

use super::checkpoint::{Changes, Checkpoint, Keeper};
use super::overlap::{Booking, book};
use super::snapshot::{Snapshots, lock_name};
use crate::RunId;
use crate::journal::Entry;
use crate::runs::{Run, RunKind, Runs};
use crate::store::Store;

/// The longest that agents let a command run by default.
pub(super) const HOOK_PATIENCE: Duration = Duration::from_secs(10 * 60);

#[derive(Clone, Copy)]
pub struct Checkpoints<'a> {
    pub(crate) store: &'a Store,
}

impl Checkpoints<'_> {
    /// Call it before the command starts. It never waits for another command.
    pub fn begin(&self, run: RunId, command: &str) -> Result<Checkpoint> {
        let run = self.runs().get(run)?;
        self.finish_leftovers(&run.workspace, |open| {
            Ok(self.is_abandoned(open)? || !open.is_asked_about && self.is_overdue(open)?)
        })?;
        let (keeper, callers) = match run.kind {
            RunKind::Turn { .. } => {
                let until = self.store.home.now() + HOOK_PATIENCE.as_millis() as u64;
                (Keeper::Hook { until }, Vec::new())
            }
            _ => (Keeper::Driver(Process::this()), self.callers()?),
        };
        let open = |id| {
            Ok(Checkpoint {
                id,
                run: run.id,
                workspace: run.workspace.clone(),
                command: command.to_owned(),
                step: run.active_step(),
                keeper,
                ready: false,
                is_asked_about: false,
                held: Vec::new(),
                callers: callers.iter().map(|caller| caller.id).collect(),
            })
        };
        // It means nothing until it is ready, and that is synced.
        let checkpoint = self.store.write_unsynced(|| self.store.insert(open))?;
        self.make_ready(checkpoint.clone()).or_else(|error| {
            self.close(&checkpoint)?;
            Err(error.during("cannot take a checkpoint"))
        })
    }

    /// Journals what the command changed. `None` if it changed nothing, or was finished before.
    pub fn finish(&self, checkpoint: Checkpoint) -> Result<Option<Entry>> {
        // If the agent asked about the command and then tried it again, the first try was refused.
        let is_retry =
            |it: &Checkpoint| checkpoint.is_asked_about && it.command == checkpoint.command;
        let retry = self.of_run(checkpoint.run)?.into_iter().rfind(is_retry);
        self.finish_at(&Checkpoint { is_asked_about: false, ..retry.unwrap_or(checkpoint) }, None)
    }

    /// Closes the checkpoint of a command that never ran, and journals nothing.
    pub fn cancel(&self, checkpoint: Checkpoint) -> Result<()> {
        let _alone = self.lock_snapshot(&checkpoint.workspace)?;
        self.close(&checkpoint)
    }

    /// Notes that the agent now asks about this command in its own prompt.
    pub fn asked_about(&self, checkpoint: Checkpoint) -> Result<()> {
        self.store.write(|| match self.store.find(checkpoint.id)? {
            Some(open) => self.store.put(&Checkpoint { is_asked_about: true, ..open }),
            None => Ok(()),
        })
    }

    /// Notes that the run's hooked commands were over at this time, in milliseconds since 1970.
    pub fn ended_at(&self, run: RunId, time: u64) -> Result<()> {
        self.store.write(|| {
            for mut open in self.of_run(run)? {
                if let Keeper::Hook { until } = &mut open.keeper {
                    *until = time.min(*until);
                    self.store.put(&open)?;
                }
            }
            Ok(())
        })
    }

    /// Whether one of the run's commands may be running.
    pub(crate) fn is_running(&self, run: RunId) -> Result<bool> {
        for open in self.of_run(run)? {
            if matches!(open.keeper, Keeper::Driver(_)) || self.has_shell(&open)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a hooked agent's command calls this process. A hook cannot give a command the run's
    /// variable. What the developer types into the agent's own shell passes no hook.
    pub fn hooked_command_calls_this(&self) -> Result<bool> {
        Ok(self.callers()?.iter().any(|open| matches!(open.keeper, Keeper::Hook { .. })))
    }

    /// The run's open checkpoints, oldest first.
    pub fn of_run(&self, run: RunId) -> Result<Vec<Checkpoint>> {
        let mut open = self.store.all::<Checkpoint>()?;
        open.retain(|checkpoint| checkpoint.run == run);
        Ok(open)
    }

    /// Finishes what the run has left open, when none of its commands can still be running.
    pub fn finish_all_of(&self, run: RunId) -> Result<()> {
        self.finish_leftovers(&self.store.get::<Run>(run)?.workspace, |open| Ok(open.run == run))
    }

    /// Finishes what dead drivers and ended runs have left open in the workspace.
    pub fn finish_abandoned(&self, workspace: &Workspace) -> Result<()> {
        self.finish_leftovers(workspace, |open| self.is_abandoned(open))
    }

    /// A line for a person about the files that undo could not restore if a command changed them,
    /// as of the latest checkpoint.
    pub fn coverage_notice(&self, workspace: &Workspace) -> Result<Option<String>> {
        Ok(self.snapshots().find(workspace)?.and_then(|snapshot| snapshot.notice))
    }

    /// Keeps the developer's save out of any running command's changes. `from` is the file as it
    /// was when they began to type. Neither text has the file's BOM.
    pub fn record_save(&self, path: &Path, from: &[u8], saved: &[u8]) -> Result<()> {
        self.snapshots().record_save(path, from, saved)
    }

    fn open_in(&self, workspace: &Workspace) -> Result<Vec<Checkpoint>> {
        let mut open = self.store.all::<Checkpoint>()?;
        open.retain(|checkpoint| checkpoint.workspace.overlaps(workspace));
        Ok(open)
    }

    /// The open commands that started this process.
    fn callers(&self) -> Result<Vec<Checkpoint>> {
        let mut callers = Vec::new();
        for open in self.store.all::<Checkpoint>()? {
            let calls_this = match (&open.keeper, self.store.get::<Run>(open.run)?.kind) {
                (Keeper::Driver(process), _) => process.is_ancestor(),
                (_, RunKind::Turn { process }) => {
                    open.command.contains("countersign") && process.is_ancestor()
                }
                _ => false,
            };
            callers.extend(calls_this.then_some(open));
        }
        Ok(callers)
    }

    /// Whether a hooked agent still has a shell that it started since this command began.
    fn has_shell(&self, checkpoint: &Checkpoint) -> Result<bool> {
        Ok(match (&checkpoint.keeper, self.store.get::<Run>(checkpoint.run)?.kind) {
            (Keeper::Hook { until }, RunKind::Turn { process }) => {
                process.runs_shell_since(until / 1000 - HOOK_PATIENCE.as_secs())
            }
            _ => false,
        })
    }

    /// Whether the report of a hooked command's end is no longer to be expected.
    fn is_overdue(&self, checkpoint: &Checkpoint) -> Result<bool> {
        let now = self.store.home.now();
        Ok(matches!(checkpoint.keeper, Keeper::Hook { until } if until < now)
            && !self.has_shell(checkpoint)?)
    }

    fn is_abandoned(&self, checkpoint: &Checkpoint) -> Result<bool> {
        Ok(match &checkpoint.keeper {
            Keeper::Driver(process) => {
                !process.is_alive() || !locks::is_held(&self.store.home, checkpoint.run)
            }
            Keeper::Hook { .. } => !self.runs().get(checkpoint.run)?.status.is_live(),
        })
    }

    fn finish_leftovers(
        &self,
        workspace: &Workspace,
        chosen: impl Fn(&Checkpoint) -> Result<bool>,
    ) -> Result<()> {
        // The newest first, for it may have run inside an older one.
        for checkpoint in self.open_in(workspace)?.iter().rev() {
            let is_chosen = chosen(checkpoint)?;
            if is_chosen && checkpoint.is_asked_about {
                self.cancel(checkpoint.clone())?;
            } else if is_chosen {
                let ended = match checkpoint.keeper {
                    Keeper::Driver(_) => heartbeat::ended(&self.heartbeat(checkpoint)?)
                        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
                        .map(|time| time.as_millis() as u64),
                    Keeper::Hook { until } => Some(until),
                };
                self.finish_at(checkpoint, ended)?;
            }
        }
        Ok(())
    }

    fn make_ready(&self, checkpoint: Checkpoint) -> Result<Checkpoint> {
        let _alone = self.lock_snapshot(&checkpoint.workspace)?;
        if let Keeper::Driver(_) = checkpoint.keeper {
            let (home, run) = (self.store.home.clone(), checkpoint.run);
            heartbeat::start(&self.heartbeat(&checkpoint)?, b"", move || {
                locks::is_held(&home, run)
            })?;
        }
        let running = self.sharing(&checkpoint)?.into_iter().max_by_key(|it| !it.is_asked_about);
        let checkpoint = Checkpoint { ready: true, ..checkpoint };
        self.snapshots().update(&checkpoint.workspace, running.as_ref(), None, || {
            self.store.put(&checkpoint)
        })?;
        Ok(checkpoint)
    }

    /// What changed after `ended`, in milliseconds since 1970, is not the command's doing.
    fn finish_at(&self, checkpoint: &Checkpoint, ended: Option<u64>) -> Result<Option<Entry>> {
        let _alone = self.lock_snapshot(&checkpoint.workspace)?;
        let is_ready = self.store.find::<Checkpoint>(checkpoint.id)?.is_some_and(|open| open.ready);
        if !is_ready {
            return self.close(checkpoint).map(|()| None);
        }
        // Where another command still runs, a late change is not the developer's for being late.
        let mut survivor = None;
        for other in self.sharing(checkpoint)?.into_iter().filter(|_| ended.is_some()) {
            if !(other.is_asked_about || self.is_abandoned(&other)? || self.is_overdue(&other)?) {
                survivor = Some(other);
            }
        }
        let (running, ended) = match &survivor {
            Some(other) if other.run == checkpoint.run => {
                return self.close(checkpoint).map(|()| None);
            }
            Some(other) => (other, None),
            None => (checkpoint, ended),
        };
        let close = || self.close(checkpoint);
        self.snapshots().update(&checkpoint.workspace, Some(running), ended, close).or_else(
            |error| {
                // Whoever comes next finishes it, and the command's changes are not lost.
                if error.kind == ErrorKind::Unavailable {
                    return Err(error);
                }
                // Left open, it would fail in the same way for everybody who comes next.
                self.store.write(|| {
                    self.runs().log(checkpoint.run, &error.cause)?;
                    let uncovered = vec![checkpoint.workspace.root.clone()];
                    let changes = Changes { uncovered, ..Changes::default() };
                    let booking = Booking::new(self.store, checkpoint, changes)?;
                    let entry = book(self.store, checkpoint, booking)?;
                    close().map(|()| entry)
                })
            },
        )
    }

    /// The other running commands that use the same snapshot, oldest first.
    fn sharing(&self, checkpoint: &Checkpoint) -> Result<Vec<Checkpoint>> {
        let mut open = self.store.all::<Checkpoint>()?;
        open.retain(|other| {
            other.ready && other.id != checkpoint.id && other.workspace == checkpoint.workspace
        });
        Ok(open)
    }

    fn close(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.store.delete::<Checkpoint>(checkpoint.id)?;
        let _ = std::fs::remove_file(self.heartbeat(checkpoint)?);
        Ok(())
    }

    /// The file that a driver touches for as long as its command runs.
    fn heartbeat(&self, checkpoint: &Checkpoint) -> Result<PathBuf> {
        Ok(self.store.home.folder("heartbeats")?.join(checkpoint.id.to_string()))
    }

    fn runs(&self) -> Runs<'_> {
        Runs { store: self.store }
    }

    fn snapshots(&self) -> Snapshots<'_> {
        Snapshots { store: self.store }
    }

    fn lock_snapshot(&self, workspace: &Workspace) -> Result<Lock> {
        locks::lock(&self.store.home, lock_name(workspace))
    }
}
