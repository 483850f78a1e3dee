//! What the developer has done to an agent's work, kept until that agent has heard of it: reverts
//! and undos.

use std::collections::BTreeSet;
use std::path::PathBuf;

use countersign_text::visible::one_line;
use countersign_workspace::{Result, Workspace, count};
use serde::{Deserialize, Serialize};

use crate::agents::Agents;
use crate::runs::Run;
use crate::store::Store;
use crate::{AgentId, DecisionId, NoticeId, RunId, record};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub id: NoticeId,
    /// In words for a model.
    pub text: String,
    to: AgentId,
    /// If `to` is no longer open, the next agent to work here hears it instead.
    otherwise_in: Option<Workspace>,
    /// The revert that it tells of.
    decision: Option<DecisionId>,
    /// Milliseconds since 1970.
    time: u64,
}

record!(Notice, NoticeId, "notices", "notice");

#[derive(Clone, Copy)]
pub struct Notices<'a> {
    pub(crate) store: &'a Store,
}

impl Notices<'_> {
    /// What this agent has yet to hear, oldest first.
    pub fn due(&self, workspace: &Workspace, agent: Option<AgentId>) -> Result<Vec<Notice>> {
        let (id, root) = (agent.map(String::from), workspace.root.to_string_lossy());
        let condition = "recipient = ? OR otherwise_in = ? ORDER BY id";
        let mut due = Vec::new();
        for notice in self.store.select::<Notice>(condition, (id, root))? {
            if Some(notice.to) == agent || self.agents().find(notice.to)?.is_none() {
                due.push(notice);
            }
        }
        Ok(due)
    }

    pub fn mark_heard(&self, id: NoticeId) -> Result<()> {
        self.store.delete::<Notice>(id)
    }

    /// A reason holds for whoever goes on with the work, so it is not lost with the agent.
    pub(crate) fn of_revert(
        &self,
        decision: DecisionId,
        to: AgentId,
        text: String,
        reason_holds_in: Option<Workspace>,
    ) -> Result<()> {
        self.add(to, text, reason_holds_in, Some(decision))
    }

    /// An agent that has not heard of the revert yet never does. One that has is told that it is void.
    pub(crate) fn take_back(
        &self,
        decision: DecisionId,
        told: &[AgentId],
        what: &str,
    ) -> Result<()> {
        let unheard: Vec<Notice> =
            self.store.select("record ->> 'decision' = ?", [decision.to_string()])?;
        unheard.iter().try_for_each(|notice| self.mark_heard(notice.id))?;
        let text =
            format!("The developer took back their revert of {what}. Your change is there again.");
        let mut informed = told.iter().filter(|agent| unheard.iter().all(|it| it.to != **agent));
        informed.try_for_each(|agent| self.add(*agent, text.clone(), None, None))
    }

    /// Tells an agent of an undo of its `runs` or, if not `is_undone`, of a redo, which has changed
    /// these files.
    pub(crate) fn of_undo(
        &self,
        to: AgentId,
        runs: &[RunId],
        is_undone: bool,
        paths: &BTreeSet<PathBuf>,
    ) -> Result<()> {
        let Run { id, goal, workspace, .. } = self.store.get(runs[0])?;
        let names = Vec::from_iter(paths.iter().map(|path| workspace.name(path)));
        let files = match names.len() {
            0 => String::new(),
            1..=20 => format!(" in {}", names.join(", ")),
            many => format!(" in {}", count(many, "file")),
        };
        let later = if runs.len() > 1 { " and your later runs" } else { "" };
        let work =
            format!("your changes{files} from run {id} (\"{}\"){later}", one_line(&goal, 100));
        let text = match is_undone {
            true => {
                format!("The developer undid {work}. Do not make them again unless you are asked.")
            }
            false => format!("The developer restored {work}, which they had undone."),
        };
        let text = text + " Read each file again before you edit it.";
        self.add(to, text, None, None)
    }

    fn add(
        &self,
        to: AgentId,
        text: String,
        otherwise_in: Option<Workspace>,
        decision: Option<DecisionId>,
    ) -> Result<()> {
        let time = self.store.home.now();
        self.store.insert(|id| Ok(Notice { id, text, to, otherwise_in, decision, time })).map(drop)
    }

    fn agents(&self) -> Agents<'_> {
        Agents { store: self.store }
    }
}
