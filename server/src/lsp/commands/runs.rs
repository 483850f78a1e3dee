//! The commands that start, resume and stop runs. A run lives on a thread of this server, with
//! its own runtime and peer, and editors learn of it through the store like of any other.

use std::sync::{Arc, mpsc};

use countersign_builder::acp::Agent;
use countersign_builder::budgets::BudgetOptions;
use countersign_builder::build::BuildRequest;
use countersign_builder::driver::Observer;
use countersign_builder::launch::LiveRun;
use countersign_builder::recipes::{ADDRESS_COMMENTS, Recipe};
use countersign_builder::repair::{CodeFault, RepairRequest, RepairScope};
use countersign_builder::runtime::block_on;
use countersign_review::runs::Run;
use countersign_workspace::{Context as _, Result, Workspace, count, fail};

use super::context::Context;
use crate::lsp::ext::*;
use crate::lsp::uris;
use countersign_review::AgentId;

impl Execute<Context> for Build {
    fn execute(self, context: &Context) -> Result<RunStarted> {
        let Self { text, recipe, mode, model, agent, start, limits, uri, range } = self;
        let home = context.peer.home.clone();
        let workspace = context.workspace(uri.as_deref())?;
        let request = BuildRequest {
            goal: text,
            recipe: recipe.map(|name| Recipe::find(&home, &workspace.root, &name)).transpose()?,
            model: model.into(),
            agent,
            mode,
            start: start == Some(true),
            limits: limits_of(limits, false),
            context: uri.and_then(|uri| in_view(&workspace, &uri, range)),
        };
        launch("Started", async move |quiet| LiveRun::build(home, &workspace, request, quiet).await)
    }
}

impl Execute<Context> for Repair {
    fn execute(self, context: &Context) -> Result<RepairResult> {
        start_repair(context, self, None)
    }
}

/// `note` tells the model what the developer asked for.
pub fn start_repair(
    context: &Context,
    argument: Repair,
    note: Option<String>,
) -> Result<RepairResult> {
    let Repair { uri, diagnostic, mode, model, agent, limits } = argument;
    let workspace = context.workspace(uri.as_deref())?;
    let only = match (uri, diagnostic) {
        (_, None) => None,
        (None, Some(_)) => fail!("a diagnostic needs the `uri` of its file"),
        (Some(uri), Some(ToFix { line, message })) => {
            Some(CodeFault::new(uris::key(&uri)?, line as usize + 1, message, true))
        }
    };
    let (home, forwarded) = (context.peer.home.clone(), context.forwarded.clone());
    let mut scope =
        match RepairScope::find(&context.peer, &workspace, Vec::new(), &forwarded, only)? {
            Ok(scope) => scope,
            Err(nothing) => return Ok(RepairResult::NothingToCheck(done(nothing))),
        };
    (scope.note, scope.agent) = (note, agent);
    let request = RepairRequest { scope, forwarded, model, mode, limits: limits_of(limits, false) };
    launch("Started", async move |quiet| LiveRun::repair(home, &workspace, request, quiet).await)
        .map(RepairResult::Started)
}

/// Steers the live Builder run with the drafts, or starts a run that addresses them.
pub fn send_to_builder(context: &Context, uri: Option<String>) -> Result<RunStarted> {
    let peer = &context.peer;
    let workspace = context.snapshot.workspace(peer, uri.as_deref())?;
    let is_here = |run: &Run| run.budgets().is_some() && run.workspace.contains(&workspace.root);
    let Some(run) = peer.runs().live()?.into_iter().rfind(is_here) else {
        let recipe = Some(ADDRESS_COMMENTS.to_owned());
        return Build { recipe, uri, ..Build::default() }.execute(context);
    };
    let drafts = peer.comments().drafts(&workspace)?;
    peer.deliveries().send(&drafts, peer.agents().find(AgentId::Run(run.id))?.as_ref())?;
    let message = match drafts.comments.len() {
        0 => "There are no drafts to send".to_owned(),
        sent => format!("Sent {} to run {}", count(sent, "comment"), run.id),
    };
    Ok(RunStarted { id: run.id, message })
}

impl Execute<Context> for Resume {
    fn execute(self, context: &Context) -> Result<RunStarted> {
        let Self { run, limits, raise } = self;
        let (home, limits) = (context.peer.home.clone(), limits_of(limits, raise == Some(true)));
        let forwarded = Some(context.forwarded.clone());
        launch("Resumed", async move |quiet| {
            LiveRun::resume(home, run, limits, false, forwarded, quiet).await
        })
    }
}

impl Execute<Context> for StopRun {
    fn execute(self, context: &Context) -> Result<Done> {
        Ok(done(format!("Stopped run {}", context.peer.runs().stop(self.run)?.id)))
    }
}

impl Execute<Context> for ListRecipes {
    fn execute(self, context: &Context) -> Result<Recipes> {
        let (mut recipes, mut message) = (Vec::new(), None);
        for recipe in Recipe::list(&context.peer.home) {
            match recipe {
                Ok(Recipe { name, goal, .. }) => recipes.push(RecipeView { name, goal }),
                Err(error) => message = Some(format!("A recipe is left out: {}", error.cause)),
            }
        }
        Ok(Recipes { recipes, message })
    }
}

impl Execute<Context> for ListAgents {
    fn execute(self, context: &Context) -> Result<Agents> {
        let workspace = context.workspace(self.uri.as_deref())?;
        let agents = Agent::installed(&context.peer.settings(&workspace)?, &workspace);
        Ok(Agents { agents })
    }
}

impl Execute<Context> for SaveRecipe {
    fn execute(self, context: &Context) -> Result<RecipeSaved> {
        let name = self.text.as_deref().unwrap_or_default().trim();
        let path = Recipe::save(&context.peer.home, &context.peer.runs().get(self.run)?, name)?;
        Ok(RecipeSaved { uri: uris::of(&path), message: format!("Saved the recipe {name}") })
    }
}

/// Starts a run on a thread of its own. Returns once it is live, or has failed to start.
fn launch(
    verb: &'static str,
    open: impl AsyncFnOnce(Observer) -> Result<LiveRun> + Send + 'static,
) -> Result<RunStarted> {
    let (sender, started) = mpsc::channel();
    std::thread::spawn(move || {
        let ended = block_on(async {
            let live = open(Arc::new(|_| {})).await?;
            let (id, notices) = live.opening();
            let message = format!("{verb} run {id}. {}", notices.join(" "));
            sender.send(Ok(RunStarted { id, message: message.trim_end().to_owned() })).ok();
            live.work().await
        });
        // Only the first message is read. A later fault is in the run's summary.
        if let Err(error) = ended {
            tracing::warn!("a run failed: {error}");
            sender.send(Err(error)).ok();
        }
    });
    started.recv().context("cannot start the Builder")?
}

fn limits_of(limits: Option<Limits>, raise: bool) -> BudgetOptions {
    let Limits { steps, tokens, seconds, cost } = limits.unwrap_or_default();
    BudgetOptions { steps, tokens, seconds, cost, raise }
}

/// Tells the model which lines are in view. It gets no text, so that the rules for reading apply.
pub fn in_view(workspace: &Workspace, uri: &str, range: Option<Range>) -> Option<String> {
    let path = uris::key(uri).ok().filter(|path| workspace.contains(path) && !path.is_dir())?;
    let place = range
        .map(Range::lines)
        .map(|lines| format!(", at lines {} to {}", lines.start(), lines.end()));
    Some(format!(
        "The developer has {} in view{}.",
        workspace.name(&path),
        place.unwrap_or_default()
    ))
}
