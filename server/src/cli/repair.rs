//! `repair`: mends what the project's checks find.

use clap::Args;
use countersign_agents::adapters::acp_names;
use countersign_builder::launch::LiveRun;
use countersign_builder::repair::{Forwarded, RepairRequest, RepairScope};
use countersign_workspace::Result;

use super::build::{BudgetArguments, Mode, follow, observer};
use super::exit::Exit;
use crate::session::Session;

#[derive(Args)]
pub struct RepairArguments {
    /// A command that must pass, in place of those in the settings; can be repeated
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// Such as anthropic:NAME, openai:NAME, gemini:NAME or ollama:NAME
    #[arg(long, value_name = "PROVIDER:NAME")]
    model: Option<String>,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("Have your own agent do the model's rounds: {}, or one from the settings", acp_names()))]
    agent: Option<String>,
    #[arg(long)]
    mode: Option<Mode>,
    #[command(flatten)]
    budgets: BudgetArguments,
}

impl RepairArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let (Session { peer, workspace, .. }, forwarded) = (session, Forwarded::default());
        let mut scope = match RepairScope::find(peer, workspace, self.check, &forwarded, None)? {
            Ok(scope) => scope,
            Err(nothing) => {
                say!("{nothing}");
                return Ok(Exit::Done);
            }
        };
        scope.agent = self.agent;
        let (mode, limits) = (self.mode.map(Into::into), self.budgets.limits(false));
        let request = RepairRequest { scope, forwarded, model: self.model, mode, limits };
        follow(
            session,
            LiveRun::repair(peer.home.clone(), workspace, request, observer(&peer.home)),
        )
    }
}
