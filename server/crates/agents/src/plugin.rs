//! What the agents share that have no hooks of their own, but load a plugin in JavaScript. The
//! plugin calls the hook, in the common names, through the functions of `plugin.js`.

use std::path::Path;

use serde_json::{Value, json};

use crate::adapter::{Hooks, Waking};
use crate::call::{Answer, Phase, print_prompt};
use crate::hook_line::FAILED;

pub const EVENTS: &[(&str, Phase)] = &[
    ("start", Phase::Start),
    ("prompt", Phase::Prompt),
    ("before", Phase::Before),
    ("asking", Phase::Asking),
    ("refusal", Phase::Refusal),
    ("after", Phase::After),
    ("stop", Phase::Stop),
    ("interrupt", Phase::Interrupt),
    ("failure", Phase::Failure),
    ("end", Phase::End),
];

/// A plugin starts a waiter only where there is somebody to wake.
pub const WAKING: Waking =
    Waking { terminal: |agent, _| Some(agent.clone()), prompt: print_prompt };

/// One file, made of the shared functions and the agent's `own` part.
pub fn text(agent: &Hooks, program: &Path, own: &str) -> String {
    let hook =
        json!({ "program": program.to_string_lossy(), "agent": agent.name, "failed": FAILED });
    let own = own.lines().filter(|line| !line.starts_with("/* global"));
    let shared = include_str!("plugin.js").lines().filter(|line| !line.starts_with("/* "));
    let heading = format!(
        "// `countersign setup {0}` wrote this file, and replaces it. It calls `countersign hook {0}`.\n\
         const HOOK = {hook};\n",
        agent.name
    );
    [&*heading].into_iter().chain(shared).chain([""]).chain(own).flat_map(|it| [it, "\n"]).collect()
}

pub fn output(_: &str, _: Phase, answer: Answer, context: Option<String>) -> Value {
    let mut output = match answer {
        Answer::Pass | Answer::Ask => json!({}),
        Answer::Allow(input) => json!({ "decision": "allow", "input": input }),
        Answer::Deny(reason) => json!({ "decision": "deny", "reason": reason }),
        Answer::Halt(reason) => json!({ "decision": "deny", "reason": reason, "halt": true }),
    };
    context.into_iter().for_each(|context| output["context"] = json!(context));
    output
}
