//! Finds the agent's process from inside its hook.

use countersign_workspace::process::{self, Process};

/// The nearest process above this one that is not just a shell around the hook.
pub fn agent_process() -> Process {
    let is_shell = |pid: &u32| {
        process::name(*pid).is_some_and(|name| process::is_shell(&name) || name == "timeout")
    };
    Process::new(process::ancestors().find(|pid| !is_shell(pid)).unwrap_or_else(process::parent))
}
