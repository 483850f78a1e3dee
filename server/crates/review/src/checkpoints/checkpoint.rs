//! What is kept of a command while it runs.

use std::collections::HashSet;
use std::mem::take;
use std::path::PathBuf;

use countersign_workspace::process::Process;
use countersign_workspace::{Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::journal::{Entry, Journal, Origin, Write};
use crate::steps::StepId;
use crate::store::Store;
use crate::{CheckpointId, RunId, record};

/// A command that is running. It is in the store, so any process can finish it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub id: CheckpointId,
    pub run: RunId,
    pub workspace: Workspace,
    pub command: String,
    pub(super) step: Option<StepId>,
    pub(super) keeper: Keeper,
    /// False until the snapshot is up to date, and so until the command can have started.
    pub(super) ready: bool,
    /// Whether the agent asks about the command in its own prompt. A refusal there is not reported,
    /// so unless the command's end is, it counts as never having run.
    #[serde(default)]
    pub(super) is_asked_about: bool,
}

record!(Checkpoint, CheckpointId, "checkpoints", "checkpoint");

/// Who is going to finish a checkpoint.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Keeper {
    /// The run's driver, which keeps up a heartbeat.
    Driver(Process),
    /// A hook that may never be called. It is not waited for past `until`, in milliseconds
    /// since 1970.
    Hook { until: u64 },
}

impl Checkpoint {
    /// Journals what its command changed. An entry names a file only once, so one that was edited
    /// both before and after version control moved it takes several. Returns the last.
    pub(super) fn journal(
        &self,
        store: &Store,
        mut writes: Vec<Write>,
        mut uncovered: Vec<PathBuf>,
        mut ignored: Vec<PathBuf>,
    ) -> Result<Entry> {
        loop {
            let mut seen = HashSet::new();
            let first = Vec::from_iter(writes.extract_if(.., |it| seen.insert(it.path.clone())));
            let (uncovered, ignored) = (take(&mut uncovered), take(&mut ignored));
            let origin = Origin::Command { command: self.command.clone(), uncovered, ignored };
            let entry = Journal { store }.record(self.run, self.step, origin, first)?;
            if writes.is_empty() {
                return Ok(entry);
            }
        }
    }
}
