//! The commands that start and resume the Builder. A run lives on a thread of this server, with
//! its own runtime and peer, and editors learn of it through the store like of any other.

use std::sync::{Arc, mpsc};

use bstr::ByteSlice;
use countersign_builder::acp::Agent;
use countersign_builder::budgets::BudgetOptions;
use countersign_builder::build::{AGENT, BuildRequest, is_build};
use countersign_builder::driver::Observer;
use countersign_builder::launch::LiveRun;
use countersign_builder::recipes::{ADDRESS_COMMENTS, Recipe};
use countersign_builder::runtime::block_on;
use countersign_review::runs::Run;
use countersign_review::{Context as _, Peer, Result, RunId, Workspace, count};

use super::{Context, said};
use crate::lsp::ext::{self, Answer, Build, InWorkspace, OnRun, Range, RecipeView, Resume, Send};
use crate::lsp::uris;

impl Context {
    pub(super) fn build(&self, build: Build) -> Result<Answer> {
        let Build { text, recipe, mode, model, agent, start, limits, uri, range } = build;
        let home = self.peer.home.clone();
        let workspace = self.snapshot.workspace(&self.peer, uri.as_deref())?;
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

    pub(super) fn send_to_builder(&self, Send { uri, .. }: Send) -> Result<Answer> {
        let peer = &self.peer;
        let workspace = self.snapshot.workspace(peer, uri.as_deref())?;
        let is_here = |run: &Run| is_build(run) && run.workspace.contains(&workspace.root);
        let Some(run) = peer.live_runs()?.into_iter().rfind(is_here) else {
            let recipe = Some(ADDRESS_COMMENTS.to_owned());
            return self.build(Build { recipe, uri, ..Build::default() });
        };
        let drafts = peer.drafts(&workspace)?;
        peer.mark_sent(&drafts, false)?;
        let message = match drafts.comments.len() {
            0 => "There are no drafts to send".to_owned(),
            sent => format!("Sent {} to run {}", count(sent, "comment"), run.id),
        };
        Ok(Answer { id: Some(run.id.to_string()), ..said(message) })
    }

    pub(super) fn resume(&self, Resume { run, limits, raise }: Resume) -> Result<Answer> {
        let (home, limits) = (self.peer.home.clone(), limits_of(limits, raise == Some(true)));
        let forwarded = Some(self.forwarded.clone());
        launch("Resumed", async move |quiet| {
            LiveRun::resume(home, run, limits, false, forwarded, quiet).await
        })
    }

    pub(super) fn recipes(&self) -> Result<Answer> {
        let (mut recipes, mut message) = (Vec::new(), None);
        for recipe in Recipe::list(&self.peer.home) {
            match recipe {
                Ok(Recipe { name, goal, .. }) => recipes.push(RecipeView { name, goal }),
                Err(error) => message = Some(format!("A recipe is left out: {}", error.cause)),
            }
        }
        Ok(Answer { recipes: Some(recipes), message, ..Answer::default() })
    }

    pub(super) fn agents(&self, InWorkspace { uri }: InWorkspace) -> Result<Answer> {
        let workspace = self.snapshot.workspace(&self.peer, uri.as_deref())?;
        let agents = Agent::installed(&self.peer.settings(&workspace)?, &workspace);
        Ok(Answer { agents: Some(agents), ..Answer::default() })
    }

    pub(super) fn save_recipe(&self, OnRun { run, text }: OnRun) -> Result<Answer> {
        let name = text.as_deref().unwrap_or_default().trim();
        let path = Recipe::save(&self.peer.home, &self.peer.run(run)?, name)?;
        Ok(Answer { uri: Some(uris::of(&path)), ..said(format!("Saved the recipe {name}")) })
    }
}

/// The developer saved a run's plan document with this text.
pub fn plan_saved(peer: &Peer, run: RunId, text: &[u8]) -> Result<()> {
    if peer.run(run)?.agent != AGENT {
        return Ok(());
    }
    let edited = peer.edit_plan(run, &text.to_str_lossy());
    edited.map(drop).map_err(|error| error.during("the plan stays as it was"))
}

/// Answers once the run is live, or with the reason that there is none.
pub(super) fn launch(
    verb: &'static str,
    open: impl AsyncFnOnce(Observer) -> Result<LiveRun> + std::marker::Send + 'static,
) -> Result<Answer> {
    let (sender, answer) = mpsc::channel();
    std::thread::spawn(move || {
        let ended = block_on(async {
            let live = open(Arc::new(|_| {})).await?;
            let (id, notices) = live.opening();
            let message = format!("{verb} run {id}. {}", notices.join(" "));
            sender.send(Ok(Answer { id: Some(id.to_string()), ..said(message.trim_end()) })).ok();
            live.work().await
        });
        // Only the first message is read. Of a later fault, the run's summary tells the developer.
        if let Err(error) = ended {
            tracing::warn!("a run failed: {error}");
            sender.send(Err(error)).ok();
        }
    });
    answer.recv().context("cannot start the Builder")?
}

pub(super) fn limits_of(limits: Option<ext::Limits>, raise: bool) -> BudgetOptions {
    let ext::Limits { steps, tokens, seconds, cost } = limits.unwrap_or_default();
    BudgetOptions { steps, tokens, seconds, cost, raise }
}

/// Only the place: the model reads the file itself, under the rules for reading.
pub(super) fn in_view(workspace: &Workspace, uri: &str, range: Option<Range>) -> Option<String> {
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
