//! `hook`: the front door for an agent's hooks.

use std::io::Write;
use std::time::Duration;

use super::exit::Exit;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use countersign_agents::adapter::Hooks;
use countersign_agents::settings_file::PATIENCE_SECONDS;
use countersign_agents::{adapters, hook};
use countersign_workspace::{Home, Result};

#[derive(clap::Args)]
pub struct HookArguments {
    #[arg(value_parser = agents())]
    agent: &'static Hooks,
    /// Block the call after this long, before the agent gives up and lets it through
    #[arg(long, value_name = "SECONDS", default_value_t = PATIENCE_SECONDS - 600)]
    time_limit: u64,
    /// Wait until the conversation is idle and has been sent comments, and then wake its agent
    #[arg(long)]
    wait: bool,
}

fn agents() -> impl TypedValueParser<Value = &'static Hooks> {
    PossibleValuesParser::new(adapters::with_hooks().map(|agent| agent.name))
        .try_map(|name| adapters::with_hooks().find(|it| it.name == name).ok_or("no such agent"))
}

impl HookArguments {
    /// Answers the call on standard input. An error is exit status 2, which blocks the call.
    pub fn run(self, home: Home) -> Result<Exit> {
        let Self { agent, time_limit, wait } = self;
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(time_limit));
            let _ =
                writeln!(std::io::stderr(), "Countersign had no decision after {time_limit} s.");
            std::process::exit(2);
        });
        match wait {
            true => hook::wait(agent, home)
                .inspect_err(|error| tracing::warn!("{error}"))
                .map(Exit::done_if),
            false => {
                hook::serve(agent, home.clone())?;
                // Some developers run nothing else for days.
                crate::upkeep::start_if_due(&home)
                    .unwrap_or_else(|error| tracing::warn!("{error}"));
                Ok(Exit::Done)
            }
        }
    }
}
