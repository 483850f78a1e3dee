//! `setup`: connects an agent, or installs the Neovim plugin.

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use countersign_agents::adapter::Hooks;
use countersign_agents::adapters;
use countersign_agents::setup::{self, Change};
use countersign_text::hunk;
use countersign_text::visible::visible;
use countersign_workspace::Result;

use super::draw;
use super::exit::Exit;
use crate::session::Session;

#[derive(Args)]
pub struct SetupArguments {
    #[arg(value_parser = names())]
    name: String,
    /// For all of your projects, not only this one
    #[arg(long)]
    user: bool,
    /// Take out again what setup added
    #[arg(long)]
    remove: bool,
    /// Show the change, and do not make it
    #[arg(long)]
    dry_run: bool,
}

fn names() -> PossibleValuesParser {
    let agents = adapters::with_hooks().map(|it| PossibleValue::new(it.name).aliases(it.alias));
    PossibleValuesParser::new(agents.chain([PossibleValue::new("neovim")]))
}

impl SetupArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        session.peer.home.require_developer("change a setup")?;
        match adapters::hooks_named(&self.name) {
            Some(agent) => self.agent(session, agent)?,
            None => super::neovim::setup(&session.peer.home, self.remove, self.dry_run)?,
        }
        Ok(Exit::Done)
    }

    fn agent(&self, session: &Session, agent: &'static Hooks) -> Result<()> {
        let Session { peer, workspace, .. } = session;
        let (scope, title) = ((!self.user).then_some(workspace), agent.title);
        let name = visible(&workspace.name(&setup::file(agent, scope)?)).into_owned();
        let change = match self.remove {
            true => Change::remove(agent, &peer.home, scope)?,
            false => Some(Change::install(agent, &peer.home, scope)?),
        };
        let Some(change) = change else {
            say!("{name} has no hooks of Countersign's.");
            return Ok(());
        };
        if self.dry_run {
            let after = change.after.as_deref().unwrap_or_default().as_bytes();
            match change.changes_nothing() {
                true => say!("{name} is up to date."),
                false => say!("{name}\n{}", draw::diff(&hunk::diff(&change.before.content, after))),
            }
            say!("Nothing was changed.");
            return Ok(());
        }
        let is_first = !setup::has_any(workspace);
        change.make()?;
        if self.remove {
            say!("{title} no longer calls Countersign from {name}.");
            return Ok(());
        }
        match (change.changes_nothing(), self.user) {
            (true, _) => say!("{title} is set up, and {name} is up to date."),
            (false, true) => say!("{title} is set up in {name}."),
            (false, false) => {
                say!("{title} is set up in {name}. Keep that file out of your commits.")
            }
        }
        say!("{}", agent.installation.next_step);
        say!("Check it all with `countersign doctor`.");
        if is_first { super::mode::ask(session, scope) } else { Ok(()) }
    }
}
