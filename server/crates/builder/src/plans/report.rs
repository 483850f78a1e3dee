//! What `runs --json` prints and editors are sent.

use std::path::PathBuf;

use countersign_review::runs::{Budgets, Run, RunKind, Status};
use countersign_review::settings::Mode;
use countersign_review::steps::Step;
use countersign_review::{Peer, RunId};
use countersign_workspace::{Result, count};
use serde::Serialize;
use ts_rs::TS;

use super::ledger::{Plan, Requirement};
use countersign_review::undo::Extent;

/// A run's whole state, as scripts and editors get it.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Report {
    pub id: RunId,
    pub goal: String,
    pub status: Status,
    /// How it ended, or why it is paused.
    pub summary: Option<String>,
    pub agent: String,
    pub model: Option<String>,
    pub mode: Mode,
    pub workspace: PathBuf,
    /// Milliseconds since 1970.
    #[ts(type = "number")]
    pub started: u64,
    pub steps: Vec<Step>,
    pub budgets: Option<Budgets>,
    pub ledger: Vec<Requirement>,
    /// One line for each requirement that was surrendered. A run with a gap is never `done`.
    pub gaps: Vec<String>,
    /// How many escalations it has used.
    pub escalations: u32,
    pub activity: Vec<String>,
    /// The files that undo would change.
    pub changed: Vec<PathBuf>,
    /// How many lines its edits added and removed.
    pub added: usize,
    pub removed: usize,
    /// Whether an undo has taken back all of its changes.
    pub undone: bool,
    /// Whether an undo has taken back only some. In both cases redo has something to bring back.
    pub partly_undone: bool,
    /// Whether it is one proposal, and ends with the decision on that.
    #[serde(skip)]
    pub is_patch: bool,
}

impl Report {
    pub fn of(peer: &Peer, run: Run) -> Result<Self> {
        let (remains, plan) = (peer.undo().remains(run.id)?, Plan::of(peer, &run)?);
        let (added, removed) = peer.unread().line_counts(run.id)?;
        Ok(Self {
            added,
            removed,
            changed: remains.changed.iter().map(|it| run.workspace.relative(it).into()).collect(),
            undone: remains.undone == Extent::Wholly,
            partly_undone: remains.undone == Extent::Partly,
            gaps: plan.gaps(),
            escalations: plan.escalations.begun,
            budgets: run.budgets(),
            is_patch: run.kind == RunKind::Patch,
            id: run.id,
            goal: run.goal,
            status: run.status,
            summary: run.summary,
            agent: run.agent,
            model: run.model,
            mode: run.mode,
            workspace: run.workspace.root,
            started: run.started,
            steps: run.steps.to_vec(),
            ledger: plan.ledger,
            activity: run.activity,
        })
    }

    /// Its status with its gaps: "paused with 2 gaps".
    pub fn standing(&self) -> String {
        match self.gaps.len() {
            0 => self.status.to_string(),
            gaps => format!("{} with {}", self.status, count(gaps, "gap")),
        }
    }
}
