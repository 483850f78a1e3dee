//! The commands that connect an agent, and disconnect it.

use countersign_agents::adapter::Hooks;
use countersign_agents::adapters;
use countersign_agents::setup::{self, Change};
use countersign_review::settings::Mode;
use countersign_workspace::{Error, Result, fail};

use super::choices::{chosen, offer};
use super::context::Context;
use crate::lsp::ext::{Choice, ChoiceResult, Connect, Disconnect, Execute, done};

/// The first agent of a workspace is connected once one of these is chosen.
const MODES: [(Mode, &str, &str); 2] = [
    (Mode::Copilot, "Approve each edit first", "each edit waits for you"),
    (Mode::Autopilot, "Read afterwards", "edits go through, and are unread"),
];

impl Execute<Context> for Connect {
    fn execute(self, context: &Context) -> Result<ChoiceResult> {
        let (home, workspace) = (&context.peer.home, context.workspace(self.uri.as_deref())?);
        let answer = chosen(self.text.as_deref());
        let Some(name) = self.agent.as_deref().or(answer) else {
            let mut agents: Vec<_> = adapters::with_hooks().collect();
            agents.sort_by_cached_key(|agent| !setup::is_installed(agent));
            let state = |agent| match setup::check(agent, home, &workspace) {
                Ok(Some(_)) => "connected".to_owned(),
                Ok(None) if setup::is_installed(agent) => "installed, not connected".to_owned(),
                Ok(None) => "not found on this machine".to_owned(),
                Err(error) => format!("not working: {}", error.cause),
            };
            let choices = agents.into_iter().map(|agent| choice(agent, state(agent))).collect();
            return offer(context, "Connect an agent", choices, self);
        };
        let agent = named(name)?;
        if let Some(answer) = self.agent.as_ref().and(answer) {
            let Some((mode, ..)) = MODES.into_iter().find(|(mode, ..)| mode.name() == answer)
            else {
                fail!("there is no mode {answer}");
            };
            context.peer.choose_mode(Some(&workspace), mode)?;
        } else if !setup::has_any(&workspace)
            && context.peer.settings(&workspace)?.hooks.mode.is_none()
        {
            let choices = MODES.map(|(mode, label, detail)| Choice {
                text: mode.name().to_owned(),
                label: label.to_owned(),
                detail: detail.to_owned(),
                missing_key: None,
            });
            let then = Self { text: None, agent: Some(agent.name.to_owned()), uri: self.uri };
            return offer(
                context,
                "Approve each edit first, or read afterwards?",
                choices.into(),
                then,
            );
        }
        // Hooks that are there already are mended in place, so that no call is asked about twice.
        let mut scopes = setup::scopes(agent, &workspace)?;
        if scopes.is_empty() {
            scopes.push(Some(&workspace));
        }
        for &scope in &scopes {
            Change::install(agent, home, scope)?.make()?;
        }
        let (title, file) = (agent.title, workspace.name(&setup::file(agent, scopes[0])?));
        let commits = if scopes[0].is_some() { " Keep that file out of your commits." } else { "" };
        let (state, left) = match setup::check(agent, home, &workspace) {
            Ok(_) => ("and its hook answers".to_owned(), agent.installation.next_step.to_owned()),
            Err(Error { cause, hint: Some(hint), .. }) => (format!("but {cause}"), hint + "."),
            Err(error) => return Err(error.during(format_args!("{title} is set up, but"))),
        };
        // What is left comes early, since some editors show only one line.
        let message = format!(
            "{title} is set up, {state}. Left to do: {left} The hooks are in {file}.{commits}"
        );
        Ok(ChoiceResult::Made(done(message)))
    }
}

impl Execute<Context> for Disconnect {
    fn execute(self, context: &Context) -> Result<ChoiceResult> {
        let workspace = context.workspace(self.uri.as_deref())?;
        let Some(name) = chosen(self.text.as_deref()) else {
            let connected = adapters::with_hooks().filter_map(|agent| {
                let is_general = setup::scopes(agent, &workspace).ok()?.last()?.is_none();
                let place = if is_general { "in all of your projects" } else { "in this project" };
                Some(choice(agent, place.to_owned()))
            });
            let choices: Vec<_> = connected.collect();
            if choices.is_empty() {
                fail!("no agent is connected");
            }
            return offer(context, "Disconnect an agent", choices, self);
        };
        let agent = named(name)?;
        for scope in [Some(&workspace), None] {
            Change::remove(agent, &context.peer.home, scope)?.iter().try_for_each(Change::make)?;
        }
        Ok(ChoiceResult::Made(done(format!("{} no longer calls Countersign", agent.title))))
    }
}

fn choice(agent: &Hooks, detail: String) -> Choice {
    Choice { text: agent.name.to_owned(), label: agent.title.to_owned(), detail, missing_key: None }
}

fn named(name: &str) -> Result<&'static Hooks> {
    adapters::hooks_named(name).ok_or_else(|| Error::new(format!("there is no agent {name}")))
}
