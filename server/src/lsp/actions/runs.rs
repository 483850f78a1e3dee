//! The actions on a run.

use countersign_builder::acp::Agent;
use countersign_builder::plans::Report;
use countersign_review::proposals::Subject;
use countersign_review::runs::{RunKind, Status};
use countersign_review::steps::StepState;
use countersign_text::visible::one_line;
use countersign_workspace::{Result, count};

use crate::lsp::buffers::Buffers;
use crate::lsp::ext::{
    Action, ActionKind, Approve, Build, Decide, Location, Redo, Resume, SaveRecipe, Show, StopRun,
    Undo,
};
use crate::lsp::view::{RecentRun, View};

/// All that can be done with a run.
pub fn on_run(view: &View, recent: &RecentRun) -> Vec<Action> {
    let (report, mut actions) = (&recent.report, vec![show_plan(recent)]);
    actions.extend(start(view, report));
    actions.extend(stop_undo_or_resume(report));
    actions.extend((!report.steps.is_empty()).then(|| save_recipe(report)));
    actions
}

/// Approves the run's plan, if that waits.
pub fn start(view: &View, &Report { id: run, status, .. }: &Report) -> Option<Action> {
    let mut waiting = view.proposals.values().map(|waiting| &waiting.proposal);
    let plan = waiting.find(|it| it.run == run && matches!(it.subject, Subject::Plan { .. }))?;
    let approve = Approve(Decide::all_of(plan.id));
    (status == Status::AwaitingStart)
        .then(|| ActionKind::Start.action(format!("Start run {run}"), approve))
}

/// The part of [`on_run`] that is worth a line in the menu of code actions.
pub fn in_menu(RecentRun { run, report, .. }: &RecentRun) -> Vec<Action> {
    let mut actions = stop_undo_or_resume(report);
    let is_build = matches!(run.kind, RunKind::Build { .. });
    actions.extend((is_build && is_finished(report)).then(|| save_recipe(report)));
    actions
}

/// An action for each ACP agent that is installed, which starts `build` with it.
pub fn with_agents(buffers: &Buffers, build: &Build) -> Result<Vec<Action>> {
    let workspace = buffers.snapshot().workspace(&buffers.peer, build.uri.as_deref())?;
    let start = |name: String| {
        let title = format!("Start a build with {}", one_line(&name, 40));
        ActionKind::AtCursor.prompt(title, None, Build { agent: Some(name), ..build.clone() })
    };
    let agents = Agent::installed(&buffers.peer.settings(&workspace)?, &workspace);
    Ok(agents.into_iter().map(start).collect())
}

pub fn show_plan(RecentRun { run, plan_uri, .. }: &RecentRun) -> Action {
    let title = format!("Show run {} ({}): {}", run.id, run.status, one_line(&run.goal, 50));
    ActionKind::Plan.action(title, Show(Location::top_of(plan_uri.clone())))
}

fn stop_undo_or_resume(report: &Report) -> Vec<Action> {
    let (run, mut actions) = (report.id, Vec::new());
    if report.status.is_live() {
        return vec![ActionKind::Stop.action(format!("Stop run {run}"), StopRun { run })];
    }
    if !report.changed.is_empty() {
        let undo = |step| Undo { run, step, since: None, skip: None, confirmed: None, text: None };
        let title = format!("Undo run {run} ({})", count(report.changed.len(), "file"));
        actions.push(ActionKind::Undo.action(title, undo(None)));
        if report.steps.len() > 1 {
            let title = format!("Undo the last step of run {run}");
            actions.push(ActionKind::UndoStep.action(title, undo(Some(true))));
        }
        let title = "Go back to before this run".to_owned();
        actions.push(ActionKind::GoBack.action(title, Undo { since: Some(true), ..undo(None) }));
    }
    if report.undone || report.partly_undone {
        actions.push(ActionKind::Redo.action(format!("Redo run {run}"), Redo { run, skip: None }));
    }
    // Only the runs that Countersign drives itself have budgets, and only those can be resumed.
    if report.budgets.is_some() && !is_finished(report) {
        let resume = |raise| Resume { run, limits: None, raise };
        actions.push(ActionKind::Resume.action(format!("Resume run {run}"), resume(None)));
        if report.status == Status::Paused {
            let title = format!("Resume run {run}, doubling any budget that is used up");
            actions.push(ActionKind::ResumeAndRaise.action(title, resume(Some(true))));
        }
    }
    actions
}

fn save_recipe(&Report { id: run, .. }: &Report) -> Action {
    let title = format!("Save run {run} as a recipe");
    ActionKind::SaveRecipe.prompt(title, None, SaveRecipe { run, text: None })
}

fn is_finished(report: &Report) -> bool {
    report.status == Status::Done && report.steps.iter().all(|step| step.state != StepState::Undone)
}
