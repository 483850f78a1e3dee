//! What an agent has under way here: its run, and all that it waits for.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use countersign_review::runs::{NewRun, Run, RunKind, Status};
use countersign_review::steps::StepState;
use countersign_review::{Peer, RunId};
use countersign_workspace::locks::Lock;
use countersign_workspace::process::Process;
use countersign_workspace::{Error, Result, Workspace};
use dashmap::DashMap;

pub struct AgentWork {
    pub workspace: Workspace,
    /// Where the agent started this server.
    pub folder: PathBuf,
    /// The proposals and reviews that the agent asked for, by id. Each presence is dropped once the
    /// agent has the decision.
    pub awaited: DashMap<String, Option<Lock>>,
    run: Mutex<Option<RunId>>,
}

impl AgentWork {
    pub fn new(workspace: Workspace, folder: PathBuf) -> Self {
        Self { workspace, folder, awaited: DashMap::new(), run: Mutex::new(None) }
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
                // No lock, so that a stop and an undo need not wait for this process.
                let kind = RunKind::Turn { process: Process::this() };
                peer.runs().start(NewRun::new(&self.workspace, kind, agent, goal))?.id
            }
            (_, None) => return Err(Error::new("a new plan needs its `goal`")),
        };
        *current = Some(id);
        let run = peer.runs().change_steps(id, |all| all.replace_with_reported(steps))?;
        if run.steps.iter().any(|step| step.is_left()) {
            return Ok(run);
        }
        end(peer, id, Status::Done).inspect(|_| *current = None)
    }

    /// Interrupts the run, because the agent has disconnected.
    pub fn abandon(&self, peer: &Peer) -> Result<()> {
        self.awaited.clear();
        let Some(run) = self.lock().take() else { return Ok(()) };
        peer.runs().end(run, Status::Interrupted, None).map(drop)
    }

    fn lock(&self) -> MutexGuard<'_, Option<RunId>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner)
    }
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
