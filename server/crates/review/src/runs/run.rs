//! What is kept of a run.

use std::fmt::{self, Display};

use countersign_workspace::Workspace;
use countersign_workspace::process::Process;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::budgets::Budgets;
use crate::settings::{Allowed, Mode};
use crate::steps::{StepId, Steps};
use crate::{RunId, record};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub workspace: Workspace,
    pub kind: RunKind,
    pub goal: String,
    /// Who does the work: `builder`, `patch`, `exec`, or an outside agent's name.
    pub agent: String,
    pub model: Option<String>,
    pub mode: Mode,
    /// The two that begin `awaiting` are never stored, but read from the proposals that wait.
    pub status: Status,
    /// How it ended, or why it is paused.
    pub summary: Option<String>,
    pub steps: Steps,
    /// A line for each gap in its ledger. With any, it ends as paused and not as done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// The latest things that it did, oldest first.
    pub activity: Vec<String>,
    /// What the developer allowed for the rest of this run.
    pub allowed: Allowed,
    /// Milliseconds since 1970.
    pub started: u64,
}

record!(Run, RunId, "runs", "run");

/// How a run came about. All but a turn are driven by a process of ours, which holds its lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunKind {
    /// One proposal. The run ends when that is decided, and needs no process until then.
    Patch,
    /// The change that a comment suggested, made at once.
    Suggestion,
    /// A program under `countersign exec`.
    Exec,
    /// The work of an outside agent that calls us, through hooks or MCP, for as long as it lives.
    Turn { process: Process },
    /// A goal for the Builder, or for an ACP agent in its place.
    Build { budgets: Budgets, recipe: Option<String> },
    /// `scope` is the Builder's record of what is mended and how that is checked, for a resume.
    Repair { budgets: Budgets, scope: serde_json::Value },
}

/// What a run starts with.
pub struct NewRun<'a> {
    pub workspace: &'a Workspace,
    pub kind: RunKind,
    pub agent: &'a str,
    pub goal: &'a str,
    pub model: Option<String>,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Planning,
    AwaitingStart,
    Running,
    AwaitingApproval,
    Paused,
    Stopped,
    Interrupted,
    Failed,
    Done,
}

impl Run {
    pub fn budgets(&self) -> Option<Budgets> {
        match self.kind {
            RunKind::Build { budgets, .. } | RunKind::Repair { budgets, .. } => Some(budgets),
            _ => None,
        }
    }

    /// The name of the recipe that gave its plan.
    pub fn recipe(&self) -> Option<&str> {
        let RunKind::Build { recipe, .. } = &self.kind else { return None };
        recipe.as_deref()
    }

    pub fn active_step(&self) -> Option<StepId> {
        self.steps.active().map(|step| step.id)
    }
}

impl RunKind {
    pub(super) fn budgets_mut(&mut self) -> Option<&mut Budgets> {
        match self {
            Self::Build { budgets, .. } | Self::Repair { budgets, .. } => Some(budgets),
            _ => None,
        }
    }

    /// The status in which such a run starts, or is resumed.
    pub(super) fn first_status(&self) -> Status {
        match self {
            Self::Build { .. } => Status::Planning,
            Self::Suggestion => Status::Done,
            _ => Status::Running,
        }
    }
}

impl<'a> NewRun<'a> {
    /// One that asks before it acts, and has no model.
    pub fn new(workspace: &'a Workspace, kind: RunKind, agent: &'a str, goal: &'a str) -> Self {
        Self { workspace, kind, agent, goal, model: None, mode: Mode::Copilot }
    }
}

impl Status {
    pub fn is_live(self) -> bool {
        matches!(
            self,
            Self::Planning | Self::AwaitingStart | Self::Running | Self::AwaitingApproval
        )
    }
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Planning => "planning",
            Self::AwaitingStart => "awaiting start",
            Self::Running => "running",
            Self::AwaitingApproval => "awaiting approval",
            Self::Paused => "paused",
            Self::Stopped => "stopped",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
            Self::Done => "done",
        })
    }
}
