//! Starts a build or a repair, or resumes one: checks the request, takes the run's lock and sets
//! its budgets.

use countersign_review::runs::{Budgets, NewRun, Run, RunKind, Status};
use countersign_review::settings::{Mode, Settings};
use countersign_review::steps::StepState;
use countersign_review::{Peer, RunId};
use countersign_workspace::{Error, Home, Result, Workspace, fail};

use crate::budgets::BudgetOptions;
use crate::build::{self, BuildRequest, Builder, Worker};
use crate::context::{RunContext, UNTRUSTED_SETTINGS};
use crate::driver::{Driver, Observer};
use crate::models::Model;
use crate::repair::{self, Forwarded, Repair, RepairRequest};
use crate::sandbox::Sandbox;
use countersign_review::steps::NewStep;
use countersign_workspace::secrets::has_mask;

/// A live run, ready to be worked on. Dropping it interrupts the run.
pub struct LiveRun {
    context: RunContext,
    notices: Vec<String>,
    work: Work,
}

/// What has been worked out before a run is made or revived.
struct Preparation {
    peer: Peer,
    work: Work,
    settings: Settings,
    limits: BudgetOptions,
    observer: Observer,
}

enum Work {
    Build(Builder),
    Repair(Repair),
}

impl LiveRun {
    /// Starts a build. A problem that is known before the first turn is an error, and makes no run.
    pub async fn build(
        home: Home,
        workspace: &Workspace,
        request: BuildRequest,
        observer: Observer,
    ) -> Result<Self> {
        home.require_developer("start a build")?;
        let peer = Peer::open(home)?;
        let settings = peer.settings(workspace)?;
        let goal = request.checked_goal(&peer, workspace)?;
        let (recipe, limits) = (request.recipe.clone(), request.limits);
        let mode = request.mode.or(recipe.as_ref().and_then(|it| it.mode)).unwrap_or(settings.mode);
        let work = Work::Build(Builder::new(request, &settings, workspace).await?);
        let (recipe, steps) = recipe.map(|recipe| (recipe.name, recipe.steps)).unzip();
        let kind = |budgets| RunKind::Build { budgets, recipe };
        let preparation = Preparation { peer, work, settings, limits, observer };
        preparation.start(workspace, &goal, mode, kind, steps.unwrap_or_default()).await
    }

    pub async fn repair(
        home: Home,
        workspace: &Workspace,
        request: RepairRequest,
        observer: Observer,
    ) -> Result<Self> {
        home.require_developer("start a repair")?;
        let peer = Peer::open(home)?;
        let settings = peer.settings(workspace)?;
        let (mode, limits) = (request.mode.unwrap_or(settings.mode), request.limits);
        let (goal, scope) = (request.scope.goal(), serde_json::to_value(&request.scope)?);
        let work = Work::Repair(Repair::new(request, &settings, workspace).await?);
        let preparation = Preparation { peer, work, settings, limits, observer };
        let kind = |budgets| RunKind::Repair { budgets, scope };
        preparation.start(workspace, &goal, mode, kind, Vec::new()).await
    }

    /// `start` skips approval of a build's plan. `forwarded` is `None` outside an editor.
    pub async fn resume(
        home: Home,
        id: RunId,
        limits: BudgetOptions,
        start: bool,
        forwarded: Option<Forwarded>,
        observer: Observer,
    ) -> Result<Self> {
        home.require_developer("resume a run")?;
        let peer = Peer::open(home)?;
        let run = peer.runs().get(id)?;
        let doing = |error: Error| error.during(format!("cannot resume run {id}"));
        require_resumable(&run).map_err(doing)?;
        let settings = peer.settings(&run.workspace)?;
        let budgets = limits.raised(&run, &settings).map_err(doing)?;
        let work = match &run.kind {
            RunKind::Repair { scope, .. } if has_mask(&scope["checks"].to_string()) => {
                Err(Error::new("a check of it held a token, which was not kept")
                    .hint("start a new repair"))
            }
            RunKind::Repair { scope, .. } => {
                Repair::resume(&run, scope, &settings, forwarded).await.map(Work::Repair)
            }
            _ => Builder::resume(&run, &settings, start).await.map(Work::Build),
        };
        let preparation =
            Preparation { peer, work: work.map_err(doing)?, settings, limits, observer };
        let (model, budgets) = (preparation.work.model_name(), preparation.countable(budgets)?);
        let revive = |peer: &Peer| {
            require_resumable(&peer.runs().get(id)?).map_err(doing)?;
            peer.runs().resume(id, model, budgets)
        };
        preparation.open(revive).await
    }

    /// The run's id, and the notices to show the developer at its start. They are in its activity
    /// too.
    pub fn opening(&self) -> (RunId, &[String]) {
        (self.context.driver.id, &self.notices)
    }

    /// Works until the run is done, paused or stopped. A fault fails the run, and is returned.
    pub async fn work(self) -> Result<Run> {
        match &self.work {
            Work::Build(build) => build.work(&self.context).await,
            Work::Repair(repair) => repair.work(&self.context).await,
        }
    }
}

impl Preparation {
    async fn start(
        self,
        workspace: &Workspace,
        goal: &str,
        mode: Mode,
        kind: impl FnOnce(Budgets) -> RunKind,
        steps: Vec<NewStep>,
    ) -> Result<LiveRun> {
        let agent = match &self.work {
            Work::Build(_) => self.work.outside_agent().unwrap_or(build::AGENT).to_owned(),
            Work::Repair(_) => self.work.outside_agent().unwrap_or(repair::AGENT).to_owned(),
        };
        let kind = kind(self.countable(self.limits.budgets(&self.settings))?);
        let new =
            NewRun { workspace, kind, agent: &agent, goal, model: self.work.model_name(), mode };
        self.open(|peer| {
            let id = peer.runs().start(new)?.id;
            let run = peer.runs().change_steps(id, |all| **all = all.number(steps))?;
            Ok(Run { goal: goal.to_owned(), ..run })
        })
        .await
    }

    async fn open(self, make_or_revive: impl FnOnce(&Peer) -> Result<Run>) -> Result<LiveRun> {
        let Self { peer, work, settings, observer, .. } = self;
        let driver = Driver::new(peer, observer, make_or_revive)?;
        let mut notices = Vec::from_iter(work.notice());
        notices.extend(settings.untrusted.as_ref().map(|_| UNTRUSTED_SETTINGS.to_owned()));
        let sandbox = match driver.run()?.mode {
            Mode::Autopilot => work.autopilot(&driver.workspace, &mut notices).await,
            Mode::Copilot => None,
        };
        notices.iter().try_for_each(|notice| driver.peer.runs().log(driver.id, notice))?;
        Ok(LiveRun { context: RunContext { driver, settings, sandbox }, notices, work })
    }

    /// Drops the budgets that cannot be counted. If the developer asked for one of those, it is an
    /// error.
    fn countable(&self, budgets: Budgets) -> Result<Budgets> {
        if let Some(name) = self.work.outside_agent() {
            if self.limits.tokens.is_some() || self.limits.cost.is_some() {
                return Err(Error::new(format!("the tokens and cost of {name} cannot be counted"))
                    .hint("limit its time instead")
                    .terminal_hint("limit its time instead, with --max-seconds"));
            }
            return Ok(Budgets { tokens: None, cost: None, ..budgets });
        }
        let is_free = |name: &str| name.starts_with("ollama:") || !name.contains(':');
        if let (Some(name), Some(_)) = (self.work.model().map(Model::name), budgets.cost)
            && !is_free(name)
            && !self.settings.prices.contains_key(name)
        {
            let hint = format!(
                "set `input` and `output`, in dollars for a million tokens, under \
                [prices.{name:?}] in config.toml"
            );
            return Err(
                Error::new(format!("a budget of money needs the price of {name}")).hint(hint)
            );
        }
        Ok(budgets)
    }
}

impl Work {
    fn worker(&self) -> Option<&Worker> {
        match self {
            Self::Build(build) => Some(&build.worker),
            Self::Repair(repair) => repair.worker.as_ref().ok(),
        }
    }

    fn model(&self) -> Option<&Model> {
        let Worker::Model(model) = self.worker()? else { return None };
        Some(model)
    }

    fn model_name(&self) -> Option<String> {
        self.model().map(|model| model.name().to_owned())
    }

    fn outside_agent(&self) -> Option<&str> {
        let Worker::Agent(agent) = self.worker()? else { return None };
        Some(&agent.name)
    }

    /// A notice about the outside agent, or about why this model was picked.
    fn notice(&self) -> Option<String> {
        Some(match self.outside_agent() {
            Some(name) => format!(
                "{name} runs its commands outside the sandbox, and its tokens and cost are not counted."
            ),
            None => format!("Using {}: {}.", self.model()?.name(), self.model()?.reason()?),
        })
    }

    /// Looks for a sandbox, and adds notices that say what autopilot will do without asking.
    async fn autopilot(&self, workspace: &Workspace, notices: &mut Vec<String>) -> Option<Sandbox> {
        const EDITS: &str = "Autopilot edits the workspace without asking";
        if let (Self::Build(_), Some(_)) = (self, self.outside_agent()) {
            notices.push(format!("{EDITS}. Commands ask."));
            return None;
        }
        let found = Sandbox::detect(&workspace.root).await;
        notices.push(match (self, &found) {
            (Self::Build(_), Ok(_)) => {
                "Autopilot edits the workspace, and runs commands in a sandbox with no network, \
                without asking."
                    .to_owned()
            }
            (Self::Build(_), Err(Error { cause, .. })) => {
                format!("{EDITS}. Commands ask, because there is no sandbox: {cause}.")
            }
            (Self::Repair(_), Ok(_)) => {
                format!("{EDITS}, and checks it in a sandbox with no network.")
            }
            (Self::Repair(_), Err(Error { cause, .. })) => {
                format!("{EDITS}, and the checks run what it writes with no sandbox: {cause}.")
            }
        });
        if let Self::Build(_) = self {
            notices.push("Code that it writes is not sandboxed when you run it later.".to_owned());
        }
        found.ok()
    }
}

fn require_resumable(run: &Run) -> Result<()> {
    let undone = run.steps.iter().any(|step| step.state == StepState::Undone);
    match run.status {
        _ if run.budgets().is_none() => fail!("it is a run of {}, not of the Builder", run.agent),
        status if status.is_live() => Err(Error::conflict(format!("it is live: {status}"))),
        Status::Done if !undone => Err(Error::conflict("it is done")),
        _ => Ok(()),
    }
}
