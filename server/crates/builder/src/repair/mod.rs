//! Repair: mends what the project's checks and the editor's diagnostics find, as one run.

mod checks;
mod editor;
mod faults;
mod fixes;
mod output;
mod rustc;
mod scope;
mod suggest;
mod task;
mod validators;

use countersign_review::runs::Run;
use countersign_review::settings::{Mode, Settings};
use countersign_workspace::{Error, Result, Workspace, fail};
use serde::Deserialize;

use self::checks::Checker;
pub use self::editor::Forwarded;
pub use self::faults::CodeFault;
pub use self::scope::RepairScope;
use self::task::RepairTask;
use self::validators::Validators;
use crate::acp::Agent;
use crate::budgets::BudgetOptions;
use crate::build::Worker;
use crate::context::RunContext;
use crate::models::ModelChoice;

/// The `agent` of repairs.
pub const AGENT: &str = "repair";

/// What a repair mends, and who mends it.
pub(crate) struct Repair {
    scope: RepairScope,
    forwarded: Forwarded,
    /// A compiler's own fixes need no model, so an error here is reported only once one is needed.
    pub(crate) worker: Result<Worker>,
}

/// What the developer asks for. The settings fill in what is left out.
pub struct RepairRequest {
    pub scope: RepairScope,
    pub forwarded: Forwarded,
    pub model: Option<String>,
    pub mode: Option<Mode>,
    pub limits: BudgetOptions,
}

impl Repair {
    pub(crate) async fn new(
        request: RepairRequest,
        settings: &Settings,
        workspace: &Workspace,
    ) -> Result<Self> {
        let RepairRequest { scope, forwarded, model, .. } = request;
        let worker = choose(model, scope.agent.clone(), settings, workspace).await?;
        Ok(Self { scope, forwarded, worker })
    }

    /// Restores a repair from its run. It runs the same checks again from the start.
    pub(crate) async fn resume(
        run: &Run,
        scope: &serde_json::Value,
        settings: &Settings,
        forwarded: Option<Forwarded>,
    ) -> Result<Self> {
        let scope = RepairScope::deserialize(scope)?;
        if scope.editor && forwarded.is_none() {
            return Err(
                Error::new("it goes by an editor's diagnostics").hint("resume it in the editor")
            );
        }
        let worker =
            choose(run.model.clone(), scope.agent.clone(), settings, &run.workspace).await?;
        Ok(Self { scope, forwarded: forwarded.unwrap_or_default(), worker })
    }

    /// The run is done only if no validator finds a fault.
    pub(crate) async fn work(&self, context: &RunContext) -> Result<Run> {
        let (driver, mut toolbox) = (&context.driver, context.toolbox());
        let work = async {
            let checker = Checker { driver, sandbox: context.sandbox.as_ref() };
            let validators = Validators::new(checker, &self.scope, &self.forwarded).await?;
            let notes = self.notes(context)?;
            let mut task = RepairTask::new(driver, &mut toolbox, validators);
            if let Some(summary) = task.validate_and_fix().await? {
                return Ok(summary);
            }
            let lack = |error| task.give_up(format!("The rest needs a model: {error}"));
            let worker = self.worker.as_ref().map_err(lack)?;
            task.begin_round()?;
            let model = match worker {
                Worker::Model(model) => model,
                Worker::Agent(agent) => return task.hand_over(agent, notes).await,
            };
            task.is_lean = model.is_small();
            let mut transcript = context.transcript(task::ROLE.to_owned());
            notes.iter().for_each(|note| transcript.user(note));
            context.turns(model).work(&mut transcript, &mut task).await
        };
        driver.drive(work).await
    }

    /// What the developer has said. On a resume that includes their earlier remarks, so that nothing
    /// is asked twice.
    fn notes(&self, context: &RunContext) -> Result<Vec<String>> {
        let (driver, mut notes) = (&context.driver, Vec::from_iter(self.scope.note.clone()));
        for proposal in driver.peer.proposals().of_run(driver.id)? {
            if !proposal.remarks.is_empty() {
                notes.push(driver.peer.proposals().outcome(&proposal)?);
            }
        }
        Ok(notes)
    }
}

/// The outer error is for a model or an agent that was named and is missing. The inner one can wait
/// until a model is needed.
async fn choose(
    model: Option<String>,
    agent: Option<String>,
    settings: &Settings,
    workspace: &Workspace,
) -> Result<Result<Worker>> {
    let is_named = model.is_some();
    match agent.filter(|name| name != crate::build::AGENT) {
        Some(name) if is_named => fail!("{name} has its own model, so name none"),
        Some(name) => Ok(Ok(Worker::Agent(Agent::find(&name, settings, workspace)?))),
        None => {
            let model = ModelChoice::from(model).resolve(settings).await;
            let worker = model.map(|model| Worker::Model(model.into()));
            if is_named { worker.map(Ok) } else { Ok(worker) }
        }
    }
}
