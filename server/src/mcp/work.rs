//! What an agent has under way here: its run, and all that it waits for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use countersign_builder::plans;
use countersign_review::runs::{NewRun, Run, RunKind, Status};
use countersign_review::steps::StepState;
use countersign_review::{AgentId, Peer, RunId};
use countersign_workspace::locks::Lock;
use countersign_workspace::process::Process;
use countersign_workspace::{Error, RUN_VARIABLE, Result, Workspace};
use dashmap::{DashMap, DashSet};

pub struct AgentWork {
    pub workspace: Workspace,
    /// Where the agent started this server.
    pub folder: PathBuf,
    /// The proposals and reviews that the agent asked for, by id. Each presence is dropped once the
    /// agent has the decision.
    pub awaited: DashMap<String, Option<Lock>>,
    /// Each run that holds work of the agent's, ended or not.
    pub runs: DashSet<RunId>,
    run: Mutex<Option<RunId>>,
}

impl AgentWork {
    pub fn new(workspace: Workspace, folder: PathBuf) -> Self {
        let runs = DashSet::from_iter(enclosing_run());
        Self { workspace, folder, awaited: DashMap::new(), runs, run: Mutex::new(None) }
    }

    /// The reverts and undos that the agent has yet to hear of, oldest first. They then count as heard.
    pub fn take_notices(&self, peer: &Peer) -> Result<Vec<String>> {
        let (notices, mut due) = (peer.notices(), BTreeMap::new());
        for agent in self.runs.iter().map(|run| Some(AgentId::Run(*run))).chain([None]) {
            due.extend(notices.due(&self.workspace, agent)?.into_iter().map(|it| (it.id, it.text)));
        }
        due.into_iter().map(|(id, text)| notices.mark_heard(id).map(|()| text)).collect()
    }

    /// The run of the current plan, if any. If the developer has stopped it, this fails once, which
    /// tells the agent.
    pub fn run(&self, peer: &Peer) -> Result<Option<Run>> {
        live(peer, &mut self.lock())
    }

    /// Records the agent's plan. A new goal starts a new run, and a plan with no step left ends it.
    pub fn report(
        &self,
        peer: &Peer,
        agent: &str,
        goal: Option<&str>,
        steps: Vec<(String, StepState)>,
    ) -> Result<Run> {
        let mut current = self.lock();
        let id = match (live(peer, &mut current)?, goal) {
            (Some(run), goal) if goal.is_none_or(|goal| goal == run.goal) => run.id,
            (earlier, Some(goal)) => {
                earlier.map(|run| end(peer, run.id, Status::Interrupted)).transpose()?;
                self.start(peer, agent, goal)?.id
            }
            (_, None) => return Err(Error::new("a new plan needs its `goal`")),
        };
        *current = Some(id);
        if plans::report_steps(peer, id, steps)?.steps.iter().any(|step| step.is_left()) {
            return peer.runs().get(id);
        }
        end(peer, id, Status::Done).inspect(|_| *current = None)
    }

    /// Records a gap on the run of the agent's plan, else on the run that it is working in. With
    /// neither, the gap is a run of its own.
    pub fn raise(&self, peer: &Peer, agent: &str, unmet: &str, missing: &str) -> Result<RunId> {
        let started_this = |run: &Run| match &run.kind {
            _ if !run.workspace.overlaps(&self.workspace) => false,
            RunKind::Turn { process } => process.is_ancestor(),
            _ => enclosing_run() == Some(run.id),
        };
        let planned = self.run(peer)?;
        peer.atomically(|| {
            if let Some(run) = planned.or(peer.runs().live()?.into_iter().rfind(started_this)) {
                return plans::raise_gap(peer, &run, unmet, missing).map(|_| run.id);
            }
            let run = self.start(peer, agent, unmet)?;
            plans::raise_gap(peer, &run, unmet, missing)?;
            end(peer, run.id, Status::Done).map(|run| run.id)
        })
    }

    /// Interrupts the run, because the agent has disconnected.
    pub fn abandon(&self, peer: &Peer) -> Result<()> {
        self.awaited.clear();
        let Some(run) = self.lock().take() else { return Ok(()) };
        peer.runs().end(run, Status::Interrupted, None).map(drop)
    }

    fn start(&self, peer: &Peer, agent: &str, goal: &str) -> Result<Run> {
        // No lock, so that a stop and an undo need not wait for this process.
        let kind = RunKind::Turn { process: Process::this() };
        peer.runs().start(NewRun::new(&self.workspace, kind, agent, goal))
    }

    fn lock(&self) -> MutexGuard<'_, Option<RunId>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The run that started the agent, as `exec` does.
fn enclosing_run() -> Option<RunId> {
    std::env::var(RUN_VARIABLE).ok()?.parse().ok()
}

fn live(peer: &Peer, current: &mut Option<RunId>) -> Result<Option<Run>> {
    match current.map(|id| peer.runs().get(id)).transpose()? {
        Some(run) if !run.status.is_live() => {
            *current = None;
            Err(Error::conflict(format!("the developer stopped run {}", run.id))
                .hint("do no more on that plan, and ask them how to go on"))
        }
        run => Ok(run),
    }
}

/// Ends the run, unless that would withdraw a patch that the developer is still reading.
fn end(peer: &Peer, run: RunId, status: Status) -> Result<Run> {
    if let Some(waiting) =
        peer.proposals().of_run(run)?.iter().find(|proposal| proposal.is_waiting())
    {
        return Err(Error::conflict(format!("run {run} cannot end while {} waits", waiting.id))
            .hint("call wait with that id, then report the plan again"));
    }
    peer.runs().end(run, status, None)
}
