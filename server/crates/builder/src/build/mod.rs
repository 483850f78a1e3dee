//! A build: a model plans a goal and works through the steps, or an outside agent does it instead.

mod changes;
mod escalation;
mod goal;
mod plan_parser;
mod prompt;
mod task;
#[cfg(test)]
mod tests;

use countersign_review::Peer;
use countersign_review::comments::{self, Author};
use countersign_review::runs::Run;
use countersign_review::settings::{Mode, Settings};
use countersign_workspace::{Error, Result, Workspace, fail, files};

use self::prompt::Opening;
use self::task::BuildTask;
use crate::acp::{self, Agent};
use crate::budgets::BudgetOptions;
use crate::context::RunContext;
use crate::driver::{Driver, Halt};
use crate::models::{Model, ModelChoice};
use crate::plans::Plan;
use crate::recipes::{ADDRESS_COMMENTS, Recipe};

/// The `agent` of the Builder's runs.
pub const AGENT: &str = "builder";

/// Who works on a build, and whether it is starting or resuming.
pub(crate) struct Builder {
    pub(crate) worker: Worker,
    opening: Opening,
}

pub(crate) enum Worker {
    /// A model, which works in our loop with our tools.
    Model(Box<Model>),
    Agent(Agent),
}

/// What the developer asks for. The settings fill in what is left out.
#[derive(Default)]
pub struct BuildRequest {
    pub goal: Option<String>,
    pub recipe: Option<Recipe>,
    pub model: ModelChoice,
    /// The developer's own agent, which then works in the Builder's place.
    pub agent: Option<String>,
    pub mode: Option<Mode>,
    /// Start without approval of the plan.
    pub start: bool,
    pub limits: BudgetOptions,
    /// More for the model to know, such as the file that is in view.
    pub context: Option<String>,
}

impl BuildRequest {
    /// The recipe's goal followed by the developer's. It is an error if there is nothing to do.
    pub(crate) fn checked_goal(&self, peer: &Peer, workspace: &Workspace) -> Result<String> {
        let parts = self.recipe.iter().map(|recipe| &recipe.goal).chain(&self.goal);
        let goal = Vec::from_iter(parts.map(|part| part.trim())).join("\n\n").trim().to_owned();
        if goal.is_empty() {
            return Err(Error::new("there is no goal").hint("say what to build, or name a recipe"));
        }
        files::check_size("the goal", goal.len(), comments::LIMIT)?;
        let needs_work = |placed: &comments::Placed| {
            placed.comment.author != Author::Agent || !placed.comment.replies.is_empty()
        };
        if self.recipe.as_ref().is_some_and(|recipe| recipe.name == ADDRESS_COMMENTS)
            && !peer.comments().sent_and_drafts(workspace)?.comments.iter().any(needs_work)
        {
            fail!("there are no comments to address");
        }
        Ok(goal)
    }
}

impl Builder {
    /// Finds the model or the outside agent that the request names.
    pub(crate) async fn new(
        request: BuildRequest,
        settings: &Settings,
        workspace: &Workspace,
    ) -> Result<Self> {
        let BuildRequest { recipe, model, agent, start, context, .. } = request;
        let explain = |error: Error| match &settings.untrusted {
            Some(_) => error.during("countersign.toml is left out until `countersign trust`"),
            None => error,
        };
        let worker = match agent.filter(|name| name != AGENT) {
            Some(name) if recipe.is_some() || !matches!(model, ModelChoice::FromSettings) => {
                fail!("{name} has its own model and makes its own plan, so name neither")
            }
            Some(name) => Worker::Agent(Agent::find(&name, settings, workspace)?),
            None => Worker::Model(model.resolve(settings).await.map_err(explain)?.into()),
        };
        Ok(Self { worker, opening: Opening { start, resumed: false, context } })
    }

    /// Takes a run up again from its stored plan, with its own model or agent.
    pub(crate) async fn resume(run: &Run, settings: &Settings, start: bool) -> Result<Self> {
        let worker = match &*run.agent {
            AGENT => {
                Worker::Model(ModelChoice::from(run.model.clone()).resolve(settings).await?.into())
            }
            name => Worker::Agent(Agent::find(name, settings, &run.workspace)?),
        };
        Ok(Self { worker, opening: Opening { start, resumed: true, context: None } })
    }

    pub(crate) async fn work(&self, context: &RunContext) -> Result<Run> {
        let driver = &context.driver;
        let model = match &self.worker {
            Worker::Model(model) => model,
            Worker::Agent(agent) => return driver.drive(self.hand_over(driver, agent)).await,
        };
        let (turns, mut toolbox) = (context.turns(model), context.toolbox());
        let work = async {
            let mut transcript = context.transcript(prompt::role(&context.settings));
            transcript.user(prompt::opening(driver, &self.opening)?);
            toolbox.connect().await?;
            let mut build =
                BuildTask::new(driver, turns, &mut toolbox, &self.opening, &context.settings)?;
            if !build.is_finished(&driver.plan()?) {
                turns.work(&mut transcript, &mut build).await?;
            }
            task::conclude(&driver.plan()?)
        };
        let ended = driver.drive(work).await;
        toolbox.close().await;
        ended
    }

    async fn hand_over(&self, driver: &Driver, agent: &Agent) -> Result<String, Halt> {
        let run = driver.peer.runs().set_planning(driver.id, false)?;
        let mut goal = prompt::opening(driver, &self.opening)?;
        goal.extend((!run.steps.is_empty()).then(|| prompt::plan_so_far(&run.steps)));
        // Only the agent can tell whether what it lacked is there now. If not, it says so again.
        let gaps = driver.plan()?.gaps();
        if !gaps.is_empty() {
            goal += &format!("\n\nYou reported these gaps. Try again:\n{}", gaps.join("\n"));
            driver.change_plan(Plan::retry_gaps)?;
        }
        acp::work(driver, agent, goal, async || Ok(None)).await
    }
}
