//! `hook`: the front door for an agent's hooks.

use std::io::Write;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use countersign_agents::adapter::Hooks;
use countersign_agents::adapters;
use countersign_agents::settings_file::PATIENCE_SECONDS;
use countersign_workspace::{Home, Result};

#[derive(clap::Args)]
pub struct HookArguments {
    #[arg(value_parser = agents())]
    agent: &'static Hooks,
    /// Block the call after this long, before the agent gives up and lets it through
    #[arg(long, value_name = "SECONDS", default_value_t = PATIENCE_SECONDS - 600)]
    time_limit: u64,
}

fn agents() -> impl TypedValueParser<Value = &'static Hooks> {
    PossibleValuesParser::new(adapters::with_hooks().map(|agent| agent.name))
        .try_map(|name| adapters::with_hooks().find(|it| it.name == name).ok_or("no such agent"))
}

impl HookArguments {
    /// Answers the call on standard input. An error is exit status 2, which blocks the call.
    pub fn run(self, home: Home) -> Result<()> {
        let Self { agent, time_limit } = self;
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(time_limit));
            let _ =
                writeln!(std::io::stderr(), "Countersign had no decision after {time_limit} s.");
            std::process::exit(2);
        });
        countersign_agents::hook::serve(agent, home)
    }
}
