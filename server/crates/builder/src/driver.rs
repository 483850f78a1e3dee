//! What every agent that we drive shares: the run's lock, its budgets, waiting for the developer,
//! and being stopped.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use countersign_review::gate::NewProposal;
use countersign_review::proposals::Proposal;
use countersign_review::runs::{Budgets, Run, Status};
use countersign_review::settings::Price;
use countersign_review::{Peer, RunId};
use countersign_workspace::locks::Lock;
use countersign_workspace::wake::{self, Watch};
use countersign_workspace::{Error, Result, Workspace};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::models::Usage;
use crate::plans::{self, Plan};

/// Holds a live run's lock, and records the run's progress in the store.
pub struct Driver {
    pub peer: Peer,
    pub id: RunId,
    pub workspace: Workspace,
    /// As the developer gave it. The stored one, from which a resume goes on, has its tokens masked.
    pub goal: String,
    pub observer: Observer,
    stopwatch: Stopwatch,
    /// Whether the notice about files that checkpoints cannot restore has been logged.
    covered: Cell<bool>,
    changes: watch::Receiver<()>,
    _watch: Watch,
    _lock: Lock,
}

/// Shows a run as it goes. The store has all of it too, but for the model's text.
pub type Observer = Arc<dyn Fn(Event<'_>) + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A piece of what the model is saying, as it came.
    Text(&'a str),
    Activity(&'a str),
    Waiting(&'a Proposal),
}

/// Why work on a run ends before it is done. Each can be resumed.
#[derive(Debug)]
pub enum Halt {
    Paused(String),
    Stopped(Option<String>),
    /// The agent gave up.
    Aborted(String),
    Fault(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

/// How often to look at the store in case a change was not reported, and to save the time spent so
/// far.
const TICK: Duration = Duration::from_secs(5);

impl Driver {
    /// Takes the lock of the run that `open` starts or revives, in the same transaction.
    pub fn new(
        peer: Peer,
        observer: Observer,
        open: impl FnOnce(&Peer) -> Result<Run>,
    ) -> Result<Self> {
        let (sender, changes) = watch::channel(());
        let _watch = wake::watch(&peer.home, move || sender.send_replace(()));
        let (run, _lock) = peer.atomically(|| {
            let run = open(&peer)?;
            peer.runs().drive(run.id).map(|lock| (run, lock))
        })?;
        let stopwatch = Stopwatch::new(run.budgets().map_or(0, |budgets| budgets.seconds.used));
        let Run { id, workspace, goal, .. } = run;
        let covered = Cell::new(false);
        Ok(Self { peer, id, workspace, goal, observer, stopwatch, covered, changes, _watch, _lock })
    }

    /// Runs `work`, which returns the run's summary, and then ends the run. A stop or the end of
    /// the time budget cancels `work`. An error fails the run, and is returned.
    pub async fn drive(&self, work: impl Future<Output = Result<String, Halt>>) -> Result<Run> {
        let ending = tokio::select! {
            biased;
            Err(halt) = self.supervise() => Err(halt),
            ending = work => ending,
        };
        let (status, summary) = match &ending {
            Ok(summary) => (Status::Done, Some(summary.clone())),
            Err(Halt::Paused(why)) => (Status::Paused, Some(why.clone())),
            Err(Halt::Stopped(why)) => (Status::Stopped, why.clone()),
            Err(Halt::Aborted(why)) => (Status::Failed, Some(why.clone())),
            Err(Halt::Fault(error)) => (Status::Failed, Some(error.to_string())),
        };
        self.record_time()?;
        // A command that was cut short has left its checkpoint open.
        let finished = self.peer.checkpoints().finish_all_of(self.id);
        let run = self.peer.runs().end(self.id, status, summary.filter(|text| !text.is_empty()))?;
        finished?;
        match ending {
            Err(Halt::Fault(error)) if run.status == Status::Failed => Err(error),
            _ => Ok(run),
        }
    }

    async fn supervise(&self) -> Result<std::convert::Infallible, Halt> {
        let mut changes = self.changes.clone();
        loop {
            let mut pause = TICK;
            if let Some(budgets) = self.live_run()?.budgets() {
                let (limit, spent) = (budgets.seconds.limit, self.stopwatch.elapsed());
                let left = Duration::from_secs(limit.into()).saturating_sub(spent);
                if left.is_zero() {
                    return Err(used_up(countersign_workspace::count(limit as usize, "second")));
                }
                if spent >= Duration::from_secs(budgets.seconds.used.into()) + TICK {
                    self.record_time()?;
                }
                pause = pause.min(left.max(Duration::from_millis(50)));
            }
            timeout(pause, changes.changed()).await.ok();
        }
    }

    pub fn run(&self) -> Result<Run> {
        self.peer.runs().get(self.id)
    }

    pub fn live_run(&self) -> Result<Run, Halt> {
        Some(self.run()?).filter(|run| run.status.is_live()).ok_or(Halt::Stopped(None))
    }

    /// Halts unless the run is live and within every budget.
    pub fn check(&self) -> Result<(), Halt> {
        let Some(mut budgets) = self.live_run()?.budgets() else { return Ok(()) };
        budgets.seconds.used = self.stopwatch.seconds();
        budgets.used_up().map_or(Ok(()), |what| Err(used_up(what)))
    }

    /// Halts unless the budgets have room for a turn that reads this many tokens.
    pub fn admit(&self, input: u64, price: Option<Price>) -> Result<(), Halt> {
        let Some(budgets) = self.live_run()?.budgets() else { return Ok(()) };
        let dollars = price.map_or(0.0, |price| input as f64 * price.input / 1e6);
        let refused = Some((input.try_into().unwrap_or(u32::MAX), dollars));
        let Some(budget) = (Budgets { refused, ..budgets }).used_up() else { return Ok(()) };
        self.peer.runs().spend(self.id, |budgets| budgets.refused = refused)?;
        Err(Halt::Paused(format!(
            "The budget of {budget} has no room for the next turn, which would read about {input} \
            tokens."
        )))
    }

    pub fn spend(&self, usage: Usage, price: Option<Price>) -> Result<Run> {
        self.peer.runs().spend(self.id, |budgets| {
            budgets.seconds.used = self.stopwatch.seconds();
            let tokens = u32::try_from(usage.counted()).unwrap_or(u32::MAX);
            budgets.tokens.iter_mut().for_each(|it| it.used = it.used.saturating_add(tokens));
            if let (Some(cost), Some(price)) = (&mut budgets.cost, price) {
                cost.used += usage.dollars(price);
            }
        })
    }

    pub fn plan(&self) -> Result<Plan> {
        Plan::of(&self.peer, &self.run()?)
    }

    pub fn live_plan(&self) -> Result<Plan, Halt> {
        Ok(Plan::of(&self.peer, &self.live_run()?)?)
    }

    /// Changes the plan, unless the run has been stopped.
    pub fn change_plan(&self, change: impl FnOnce(&mut Plan)) -> Result<Plan> {
        self.peer.atomically(|| match self.run()?.status.is_live() {
            true => self.record_time().and_then(|_| Plan::change(&self.peer, self.id, change)),
            false => self.plan(),
        })
    }

    /// Whether the workspace has a file or folder of this name.
    pub fn has(&self) -> impl Fn(&str) -> bool + '_ {
        plans::has(&self.peer, &self.workspace)
    }

    pub fn log(&self, activity: impl Display) -> Result<()> {
        let activity = activity.to_string();
        (self.observer)(Event::Activity(&activity));
        self.peer.runs().log(self.id, &activity)
    }

    /// Makes a proposal, and returns it once it is decided or withdrawn.
    pub async fn propose(&self, offer: NewProposal, caution: Option<String>) -> Result<Proposal> {
        let proposal = self.peer.gate().propose(self.id, offer, caution)?;
        self.decision(proposal, || Ok(false)).await
    }

    /// Waits for a proposal's decision, and withdraws the proposal if `moot` returns true first.
    pub async fn decision(
        &self,
        mut proposal: Proposal,
        moot: impl Fn() -> Result<bool>,
    ) -> Result<Proposal> {
        if proposal.is_waiting() {
            (self.observer)(Event::Waiting(&proposal));
            let id = proposal.id;
            let decided = || match self.peer.proposals().decided(id)? {
                None if moot()? => self.peer.proposals().withdraw(id).map(Some),
                decided => Ok(decided),
            };
            proposal = self.wait(decided).await?;
        }
        self.log(format_args!("{} ({})", proposal.summary, proposal.tally()))?;
        Ok(proposal)
    }

    /// Calls `ready` after each change to the store until it returns a value. The wait does not
    /// count against the time budget.
    pub async fn wait<T>(&self, mut ready: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let (_held, mut changes) = (self.stopwatch.hold(), self.changes.clone());
        loop {
            changes.mark_unchanged();
            self.peer.recover()?;
            if let Some(answer) = ready()? {
                return Ok(answer);
            }
            timeout(TICK, changes.changed()).await.ok();
        }
    }

    /// Waits until another program would see every edit of this run on disk.
    async fn wait_until_saved(&self) -> Result<()> {
        let mut named = std::collections::BTreeSet::new();
        self.wait(|| {
            let unsaved = self.peer.journal().files_to_save(self.id)?;
            for path in unsaved.iter().filter(|path| named.insert((*path).clone())) {
                let name = self.workspace.name(path);
                self.log(format_args!("waiting: save {name}, so that the command sees its edit"))?;
            }
            Ok(unsaved.is_empty().then_some(()))
        })
        .await
    }

    /// Journals what `work` changes in the workspace. If the future is dropped half-way, the
    /// checkpoint is finished when the run ends.
    pub async fn checkpointed<T>(&self, command: &str, work: impl Future<Output = T>) -> Result<T> {
        self.wait_until_saved().await?;
        let checkpoint = self.peer.checkpoints().begin(self.id, command)?;
        if !self.covered.replace(true) {
            self.peer
                .checkpoints()
                .coverage_notice(&self.workspace)?
                .map_or(Ok(()), |gaps| self.log(gaps))?;
        }
        // The wait may have been long, and a stop must not start a command.
        if !self.run()?.status.is_live() {
            return Err(Error::conflict(format!("run {} was stopped", self.id)));
        }
        let result = work.await;
        self.peer.checkpoints().finish(checkpoint)?;
        Ok(result)
    }

    fn record_time(&self) -> Result<Run> {
        self.peer.runs().spend(self.id, |budgets| budgets.seconds.used = self.stopwatch.seconds())
    }
}

fn used_up(budget: String) -> Halt {
    Halt::Paused(format!("The budget of {budget} is used up."))
}

/// Measures a run's working time. It stands still while any [`Hold`] exists.
struct Stopwatch {
    counted: Cell<Duration>,
    since: Cell<Instant>,
    holds: Cell<usize>,
}

struct Hold<'a>(&'a Stopwatch);

impl Stopwatch {
    fn new(seconds: u32) -> Self {
        let counted = Duration::from_secs(seconds.into()).into();
        Self { counted, since: Instant::now().into(), holds: 0.into() }
    }

    fn elapsed(&self) -> Duration {
        let running = (self.holds.get() == 0).then(|| self.since.get().elapsed());
        self.counted.get() + running.unwrap_or_default()
    }

    fn seconds(&self) -> u32 {
        self.elapsed().as_secs().try_into().unwrap_or(u32::MAX)
    }

    fn hold(&self) -> Hold<'_> {
        self.counted.set(self.elapsed());
        self.holds.update(|holds| holds + 1);
        Hold(self)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.holds.update(|holds| holds - 1);
        self.0.since.set(Instant::now());
    }
}
