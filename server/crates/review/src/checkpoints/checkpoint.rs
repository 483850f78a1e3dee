//! What is kept of a command while it runs.

use std::path::PathBuf;

use countersign_workspace::Workspace;
use countersign_workspace::process::Process;
use serde::{Deserialize, Serialize};

use crate::journal::Write;
use crate::steps::StepId;
use crate::{CheckpointId, EntryId, RunId, record};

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
    /// What has changed since it was asked about, as far as other commands' checkpoints have seen.
    /// That becomes its run's only once its end is reported.
    #[serde(default)]
    pub(super) held: Vec<Held>,
    /// The commands that started this one. They wait for it, so its changes are not theirs.
    #[serde(default)]
    pub(super) callers: Vec<CheckpointId>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Held {
    /// No command was known to run, so this may be the developer's own work.
    Unbooked(Changes),
    /// Another command's entry.
    Booked(EntryId),
}

/// What changed between two updates of a snapshot, and is not known to be somebody else's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Changes {
    pub writes: Vec<Write>,
    pub uncovered: Vec<PathBuf>,
    pub ignored: Vec<PathBuf>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty() && self.uncovered.is_empty() && self.ignored.is_empty()
    }
}
