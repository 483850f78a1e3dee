//! One call of a hook, in terms that are the same for every agent.

use std::path::PathBuf;

use countersign_review::steps::StepState;
use countersign_workspace::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::conversation::Task;
use crate::edit::Edit;
use crate::search::Search;

/// The moment at which an agent calls a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The developer has begun a turn.
    Prompt,
    /// A tool is about to be called.
    Before,
    /// The agent's own rules do not allow the call, and it is about to ask.
    Permission,
    /// A tool call has ended.
    After,
    /// The agent wants to end its turn.
    Stop,
    /// The session is over.
    End,
}

impl Phase {
    /// Whether a call waits for the answer, so that a failure has to block it.
    pub fn is_gate(self) -> bool {
        matches!(self, Self::Before | Self::Permission)
    }
}

/// What an agent sends. Every agent so far uses these names.
#[derive(Debug, Deserialize)]
pub struct Input {
    pub session_id: String,
    pub cwd: PathBuf,
    pub hook_event_name: String,
    pub transcript_path: Option<PathBuf>,
    pub permission_mode: Option<String>,
    pub model: Option<String>,
    pub prompt: Option<String>,
    pub last_assistant_message: Option<String>,
    /// Set in a subagent's calls.
    pub agent_id: Option<String>,
    pub tool_name: Option<String>,
    #[serde(default)]
    pub tool_input: Value,
    #[serde(default)]
    pub tool_response: Value,
    /// Set where the tool failed.
    pub error: Option<Value>,
    /// Set where the agent has found a patch in a command, and applies it itself.
    pub parent_tool_use_id: Option<String>,
    pub scratchpad_dir: Option<PathBuf>,
}

/// What a tool call does.
pub enum Action {
    Edit(Edit),
    /// An edit of this file whose result we cannot work out, such as a notebook's.
    OpaqueEdit(PathBuf),
    Command {
        command: String,
        folder: PathBuf,
    },
    Read(PathBuf),
    Search(Search),
    Plan(String),
    /// With `whole`, these are all of the agent's to-do list.
    Tasks {
        tasks: Vec<Task>,
        whole: bool,
    },
    Other,
}

/// What the hook tells the agent.
#[derive(Clone)]
pub enum Answer {
    /// The agent's own rules decide.
    Pass,
    /// The agent asks in its own prompt.
    Ask,
    /// With the tool's input, where that has to change.
    Allow(Option<Value>),
    /// At a stop, this sends the agent back to work.
    Deny(String),
    /// Denies, and ends the turn where the agent allows it.
    Halt(String),
}

impl Input {
    pub fn tool(&self) -> Result<&str> {
        self.tool_name.as_deref().ok_or_else(|| Error::new("the hook's input has no `tool_name`"))
    }

    pub fn text(&self, argument: &str) -> Result<String> {
        let missing = || Error::new(format!("the tool's input has no text `{argument}`"));
        self.tool_input[argument].as_str().map(str::to_owned).ok_or_else(missing)
    }

    pub fn path(&self, argument: &str) -> Result<PathBuf> {
        Ok(self.cwd.join(self.text(argument)?))
    }

    /// The argument's text, or those of its list.
    pub fn texts(&self, argument: &str) -> Vec<String> {
        let given = &self.tool_input[argument];
        let items = given.as_array().into_iter().flatten().chain([given]);
        items.filter_map(|item| item.as_str().map(str::to_owned)).collect()
    }

    pub fn write(&self) -> Result<Action> {
        Ok(Action::Edit(Edit::Write {
            path: self.path("file_path")?,
            content: self.text("content")?,
        }))
    }

    /// `all` names the argument that asks for every match.
    pub fn replace(&self, all: &str) -> Result<Action> {
        let (old, new) = (self.text("old_string")?, self.text("new_string")?);
        let (path, all) = (self.path("file_path")?, self.tool_input[all] == true);
        Ok(Action::Edit(Edit::Replace { path, old, new, all }))
    }

    /// The whole to-do list, whose items have their words under `title`.
    pub fn tasks(&self, list: &str, title: &str) -> Action {
        let items = self.tool_input[list].as_array().into_iter().flatten();
        let tasks = items.filter_map(|item| task(&item[title], &item[title], &item["status"]));
        Action::Tasks { tasks: tasks.collect(), whole: true }
    }

    pub fn has_failed(&self) -> bool {
        self.error.is_some() || !self.tool_response["error"].is_null()
    }
}

/// An item of a to-do list, from the agent's own values for it.
pub fn task(key: &Value, title: &Value, status: &Value) -> Option<Task> {
    let state = status.as_str().map(|it| StepState::reported(it).unwrap_or(StepState::Pending));
    Some(Task { key: key.as_str()?.to_owned(), title: title.as_str().map(str::to_owned), state })
}

/// Writes an answer in the form that most agents share.
pub fn common_output(event: &str, phase: Phase, answer: Answer, context: Option<String>) -> Value {
    let mut output = json!({});
    if let Answer::Halt(reason) = &answer {
        output = json!({ "continue": false, "stopReason": reason });
    }
    let mut specific = match (phase, answer) {
        (Phase::Stop, Answer::Deny(reason)) => {
            return json!({ "decision": "block", "reason": reason });
        }
        (Phase::Permission, Answer::Allow(_)) => json!({ "decision": { "behavior": "allow" } }),
        (Phase::Permission, Answer::Deny(reason) | Answer::Halt(reason)) => {
            json!({ "decision": { "behavior": "deny", "message": reason } })
        }
        (Phase::Before, Answer::Allow(None)) => json!({ "permissionDecision": "allow" }),
        (Phase::Before, Answer::Allow(Some(input))) => {
            json!({ "permissionDecision": "allow", "updatedInput": input })
        }
        (Phase::Before, Answer::Ask) => {
            let reason = "No editor runs Countersign on this project, so decide here.";
            json!({ "permissionDecision": "ask", "permissionDecisionReason": reason })
        }
        (Phase::Before, Answer::Deny(reason) | Answer::Halt(reason)) => {
            json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
        }
        _ if context.is_none() => return output,
        _ => json!({}),
    };
    specific["hookEventName"] = json!(event);
    context.into_iter().for_each(|context| specific["additionalContext"] = json!(context));
    output["hookSpecificOutput"] = specific;
    output
}
