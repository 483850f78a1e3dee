//! The registry of agents. A new agent is one file in this folder, and its name in the list below.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod pi;

use crate::adapter::{Acp, Adapter, Hooks};

static ALL: &[&Adapter] = &[
    &claude::ADAPTER,
    &codex::ADAPTER,
    &gemini::ADAPTER,
    &copilot::ADAPTER,
    &opencode::ADAPTER,
    &pi::ADAPTER,
];

/// The agents that call hooks.
pub fn with_hooks() -> impl Iterator<Item = &'static Hooks> {
    ALL.iter().filter_map(|adapter| adapter.hooks)
}

/// The agent with hooks that has this name or alias.
pub fn hooks_named(name: &str) -> Option<&'static Hooks> {
    with_hooks().find(|agent| agent.name == name || agent.alias == Some(name))
}

/// The agents that Countersign can start over ACP with no settings.
pub fn with_acp() -> impl Iterator<Item = &'static Acp> {
    ALL.iter().filter_map(|adapter| adapter.acp)
}

/// The names of [`with_acp`], as a list for a help text.
pub fn acp_names() -> String {
    with_acp().map(|agent| agent.name).collect::<Vec<_>>().join(", ")
}

/// What all agents run unasked in a project, whether or not they are set up.
pub fn run_unasked() -> Vec<&'static str> {
    ALL.iter().flat_map(|adapter| adapter.run_unasked).copied().collect()
}
