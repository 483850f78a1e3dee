//! One call of a hook, in terms that are the same for every agent.

use std::io::Write;
use std::path::PathBuf;

use countersign_review::steps::StepState;
use countersign_text::apply_patch;
use countersign_workspace::process::Process;
use countersign_workspace::{Context, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::conversation::{Background, Task};
use crate::edit::Edit;
use crate::search::Search;

/// The moment at which an agent calls a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The agent has started, and waits for a prompt.
    Start,
    /// The developer has begun a turn.
    Prompt,
    /// A tool is about to be called.
    Before,
    /// The agent's own rules do not allow the call, and it is about to ask.
    Permission,
    /// The agent's own prompt is up, and a refusal there may not be reported.
    Asking,
    /// The call was refused, and not by Countersign.
    Refusal,
    /// A tool call has ended.
    After,
    /// The agent wants to end its turn.
    Stop,
    SubagentStop,
    /// The developer has cut the turn short.
    Interrupt,
    /// An error has ended the turn.
    Failure,
    /// The session is over.
    End,
}

impl Phase {
    /// Whether a call waits for the answer, so that a failure has to block it.
    pub fn is_gate(self) -> bool {
        matches!(self, Self::Before | Self::Permission)
    }
}

/// What an agent sends, under the names that most agents use.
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
    /// The answer to this call cannot pass any text on to the model.
    #[serde(default)]
    pub takes_no_text: bool,
    /// Some text in it is not what the agent has: see [`without_half_characters`].
    #[serde(skip)]
    pub had_half_character: bool,
    /// The prompt is not the developer's, but a report of the agent's own work in the background.
    #[serde(skip)]
    pub is_report: bool,
    /// What the call has left going on in the background.
    #[serde(skip)]
    pub launched: Option<Background>,
    /// At a stop, all that goes on in the background.
    #[serde(skip)]
    pub still_running: Vec<Background>,
}

/// What a tool call does.
pub enum Action {
    Edit(Edit),
    /// An edit of this file whose result we cannot work out, such as a notebook's.
    OpaqueEdit(PathBuf),
    Command(Command),
    Read(PathBuf),
    Search(Vec<Search>),
    Plan(String),
    /// With `whole`, these are all of the agent's to-do list.
    Tasks {
        tasks: Vec<Task>,
        whole: bool,
    },
    Other,
}

pub struct Command {
    pub text: String,
    pub folder: PathBuf,
    /// What the developer should know of it besides its text, such as "it runs in the background".
    pub remarks: Vec<String>,
    /// A remark says that it is more than its text, so no allowance of that text covers it.
    pub always_asks: bool,
}

/// The names of the arguments of an agent's edit tools.
pub struct EditArguments {
    pub path: &'static str,
    pub content: &'static str,
    pub old: &'static str,
    pub new: &'static str,
    /// It asks for every match.
    pub all: &'static str,
    pub patch: &'static str,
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

    /// The command in the argument `command`. `folder` names the argument that says where it runs.
    pub fn command(&self, folder: Option<&str>) -> Result<Command> {
        let (text, folder) = (self.text("command")?, self.folder(folder.unwrap_or_default()));
        Ok(Command { text, folder, remarks: Vec::new(), always_asks: false })
    }

    /// The path in this argument, or else the current folder.
    pub fn folder(&self, argument: &str) -> PathBuf {
        self.path(argument).unwrap_or_else(|_| self.cwd.clone())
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

impl Command {
    pub fn remark_if(mut self, is_so: bool, remark: &str) -> Self {
        self.remarks.extend(is_so.then(|| remark.to_owned()));
        self
    }
}

impl EditArguments {
    pub const COMMON: Self = Self {
        path: "file_path",
        content: "content",
        old: "old_string",
        new: "new_string",
        all: "replace_all",
        patch: "command",
    };

    pub fn write(&self, input: &Input) -> Result<Action> {
        let (path, content) = (input.path(self.path)?, input.text(self.content)?);
        Ok(Action::Edit(Edit::Write { path, content }))
    }

    pub fn replace(&self, input: &Input) -> Result<Action> {
        let pairs = vec![(input.text(self.old)?, input.text(self.new)?)];
        let (path, all) = (input.path(self.path)?, input.tool_input[self.all] == true);
        Ok(Action::Edit(Edit::Replace { path, pairs, all }))
    }

    pub fn apply_patch(&self, input: &Input) -> Result<Action> {
        let sections = apply_patch::parse(&input.text(self.patch)?).map_err(Error::new)?;
        Ok(Action::Edit(Edit::Patch { folder: input.cwd.clone(), sections }))
    }

    /// Puts the edit in a tool's input. An edit that is handed back replaces one text.
    pub fn put(&self, edit: &Edit, input: &mut Value) {
        match edit {
            Edit::Write { content, .. } => input[self.content] = json!(content),
            Edit::Replace { pairs, .. } => pairs.iter().for_each(|(old, new)| {
                (input[self.old], input[self.new]) = (json!(old), json!(new));
            }),
            Edit::Patch { sections, .. } => input[self.patch] = json!(apply_patch::write(sections)),
        }
    }
}

/// This JSON with U+FFFD for each lone surrogate, such as `\ud83c`, or `None` if it has none.
/// JavaScript writes one where it has cut a text in the middle of an emoji.
pub fn without_half_characters(json: &[u8]) -> Option<Vec<u8>> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (None::<Vec<u8>>, 0);
    while let Some(skipped) = json.get(at..).and_then(|it| it.iter().position(|it| *it == b'\\')) {
        at += skipped;
        at += match unit(at) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => 12,
            Some(0xD800..0xE000) => {
                mended.get_or_insert_with(|| json.to_vec())[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// Reads a call that has the common names.
pub fn common_input(bytes: &[u8]) -> serde_json::Result<Input> {
    serde_json::from_slice(bytes)
}

/// Gives a prompt to an agent that takes it from the waiter's output.
pub fn print_prompt(_: &Input, _: &Process, prompt: &str) -> Result<()> {
    writeln!(std::io::stdout(), "{prompt}").context("cannot wake the agent")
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
