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
use countersign_workspace::{Error, Result};
use serde::Deserialize;

use self::checks::Checker;
pub use self::editor::Forwarded;
pub use self::faults::CodeFault;
pub use self::scope::RepairScope;
use self::task::RepairTask;
use self::validators::Validators;
use crate::budgets::BudgetOptions;
use crate::context::RunContext;
use crate::models::{Model, ModelChoice, Transcript};

/// The `agent` of repairs.
pub const AGENT: &str = "repair";

/// What a repair mends, and with which model.
pub(crate) struct Repair {
    scope: RepairScope,
    forwarded: Forwarded,
    /// A compiler's own fixes need no model, so an error here is reported only once one is needed.
    pub(crate) model: Result<Model>,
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
    pub(crate) async fn new(request: RepairRequest, settings: &Settings) -> Result<Self> {
        let RepairRequest { scope, forwarded, model, .. } = request;
        Ok(Self { scope, forwarded, model: choose(model, settings).await? })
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
        let model = choose(run.model.clone(), settings).await?;
        Ok(Self { scope, forwarded: forwarded.unwrap_or_default(), model })
    }

    /// The run is done only if no validator finds a fault.
    pub(crate) async fn work(&self, context: &RunContext) -> Result<Run> {
        let (driver, mut toolbox) = (&context.driver, context.toolbox());
        let work = async {
            let checker = Checker { driver, sandbox: context.sandbox.as_ref() };
            let validators = Validators::new(checker, &self.scope, &self.forwarded).await?;
            let mut transcript = self.transcript(context)?;
            let mut task = RepairTask::new(driver, &mut toolbox, validators);
            if let Some(summary) = task.validate_and_fix().await? {
                return Ok(summary);
            }
            let lack = |error| task.give_up(format!("The rest needs a model: {error}"));
            let model = self.model.as_ref().map_err(lack)?;
            task.begin_round()?;
            context.turns(model).work(&mut transcript, &mut task).await
        };
        driver.drive(work).await
    }

    /// On a resume the transcript starts with the developer's earlier remarks, so that nothing is
    /// asked twice.
    fn transcript(&self, context: &RunContext) -> Result<Transcript> {
        let driver = &context.driver;
        let mut transcript = context.transcript(task::ROLE.to_owned());
        self.scope.note.iter().for_each(|note| transcript.user(note));
        for proposal in driver.peer.proposals().of_run(driver.id)? {
            if !proposal.remarks.is_empty() {
                transcript.user(driver.peer.proposals().outcome(&proposal)?);
            }
        }
        Ok(transcript)
    }
}

/// The outer error is for a model that was named and is missing. The inner one can wait until a
/// model is needed.
async fn choose(name: Option<String>, settings: &Settings) -> Result<Result<Model>> {
    let is_named = name.is_some();
    let model = ModelChoice::from(name).resolve(settings).await;
    if is_named { model.map(Ok) } else { Ok(model) }
}
