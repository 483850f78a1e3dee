//! What a repair is to mend, and which checks and diagnostics say whether it has.

use countersign_review::Peer;
use countersign_workspace::{Error, Result, Workspace, fail};
use serde::{Deserialize, Serialize};

use super::editor::Forwarded;
use super::faults::CodeFault;
use super::suggest;
use crate::context::UNTRUSTED_SETTINGS;

/// What is to be mended, and who says whether it is. A run keeps it for a resume.
#[derive(Serialize, Deserialize)]
pub struct RepairScope {
    pub(super) checks: Vec<String>,
    pub(super) source: CheckSource,
    /// Whether the editor's diagnostics count.
    pub(super) editor: bool,
    pub(super) only: Option<CodeFault>,
    /// The developer's own words about the repair, for the model.
    pub note: Option<String>,
    /// The developer's own agent, which then does the model's rounds.
    #[serde(default)]
    pub agent: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CheckSource {
    Developer,
    Suggested,
}

impl RepairScope {
    pub(crate) fn goal(&self) -> String {
        self.only.as_ref().map_or("Repair the project".into(), |fault| format!("Fix {fault}"))
    }

    /// Picks the checks: those `typed`, else the settings', else suggested ones. `only` limits the
    /// repair to one diagnostic, given with its real path. The inner error is a message that there
    /// is nothing to check, which is not a failure.
    pub fn find(
        peer: &Peer,
        workspace: &Workspace,
        typed: Vec<String>,
        forwarded: &Forwarded,
        only: Option<CodeFault>,
    ) -> Result<Result<Self, String>> {
        let settings = peer.settings(workspace)?;
        let (mut checks, source) = match (typed, settings.checks) {
            (typed, _) if !typed.is_empty() => (typed, CheckSource::Developer),
            (_, set) if !set.is_empty() => (set, CheckSource::Developer),
            _ => (suggest::checks(&workspace.root), CheckSource::Suggested),
        };
        if checks.iter().any(|check| check.trim().is_empty()) {
            return Err(
                Error::new("a check is empty").hint("give a command, such as `cargo check`")
            );
        }
        let editor = match &only {
            Some(only) if !workspace.contains(&only.path) => {
                fail!("{} is outside the workspace", only.path.display())
            }
            Some(only) => forwarded.of(&only.path).iter().any(|fault| fault.is_like(only)),
            None => forwarded.has_errors(workspace),
        };
        if editor && only.is_some() {
            checks.clear();
        }
        if checks.is_empty() && !editor && only.is_none() {
            let next = match settings.untrusted {
                Some(_) => UNTRUSTED_SETTINGS,
                None => "Name the project's checks under `checks` in the settings.",
            };
            return Ok(Err(format!("There is nothing to check. {next}")));
        }
        let only = only.map(|it| CodeFault { path: workspace.relative(&it.path).to_owned(), ..it });
        Ok(Ok(Self { checks, source, editor, only, note: None, agent: None }))
    }
}
