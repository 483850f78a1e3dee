//! What an adapter states about its agent. Shared code reads these facts, and never asks which
//! agent it serves.

use std::path::{Path, PathBuf};

use countersign_workspace::{Error, Result, Workspace};
use serde_json::Value;

use crate::call::{Action, Answer, Input, Phase};
use crate::edit::EditHabits;

/// The ways in which one agent can be connected.
pub struct Adapter {
    pub hooks: Option<&'static Hooks>,
    pub acp: Option<&'static Acp>,
}

/// How to start an agent over the Agent Client Protocol so that it asks before it acts.
#[derive(Debug)]
pub struct Acp {
    /// What `--agent` takes.
    pub name: &'static str,
    pub alias: Option<&'static str>,
    pub command: &'static [&'static str],
    /// The npm package that has the command.
    pub package: &'static str,
    pub variables: &'static [(&'static str, &'static str)],
    /// The session mode in which it asks before it changes anything.
    pub asking_mode: Option<&'static str>,
    /// It reads a file before it creates it and gives up on an error, so it is sent empty content.
    pub reads_missing_files: bool,
}

/// How an agent calls hooks, and how it takes their answers.
pub struct Hooks {
    /// What `setup` and `hook` take, and what its runs are listed under.
    pub name: &'static str,
    /// Another name that `setup` takes.
    pub alias: Option<&'static str>,
    pub title: &'static str,
    /// Its names for the events that Countersign hooks.
    pub events: &'static [(&'static str, Phase)],
    /// Reads what a tool call does.
    pub action: fn(&Input) -> Result<Action>,
    /// Writes the answer to the named event, with any further context for the model.
    pub output: fn(&str, Phase, Answer, Option<String>) -> Value,
    /// The name of the tool that runs commands.
    pub shell_tool: &'static str,
    /// Whether a real path is among its own plans, memories or scratch files.
    pub is_own_file: fn(&Input, &Path) -> Result<bool>,
    /// Finds the plan in a turn's last message, for an agent that has no tool to present one.
    pub plan_at_stop: Option<fn(&Input) -> Option<String>>,
    /// The argument in which an approved plan must be handed back, or the agent asks again.
    pub plan_argument: Option<&'static str>,
    /// Whether its own rules allow a command, for an agent with no [`Phase::Permission`] event.
    pub allows_command: Option<fn(&Workspace, &str) -> Result<bool>>,
    /// The permission modes by which the developer tells it to edit without asking.
    pub accepting_modes: &'static [&'static str],
    /// A hook can leave a decision to the agent's own prompt, which also shows while a hook waits.
    pub has_own_prompt: bool,
    /// For an agent that sends no event when the developer cuts a turn short: when its transcript
    /// last says so, in milliseconds since 1970, unless the model has spoken since.
    pub interrupted_at: Option<fn(&Path) -> Option<u64>>,
    /// An answer that lets a call through can carry context for the model.
    pub takes_context_before_call: bool,
    /// It takes a hook that dies silently for an approval, but falls back on one answer from
    /// standard error. So a denial is left there before a wait, and nothing else is written there.
    pub reads_answer_from_stderr: bool,
    /// A JSON pointer into an edit's response, to what the file held just before the edit.
    pub overwritten_text: Option<&'static str>,
    pub edit_habits: EditHabits,
    pub installation: Installation,
}

/// Where an agent keeps its hooks, and what it needs to run them.
pub struct Installation {
    /// The name of its command.
    pub program: &'static str,
    /// Its folder in a project, and in the user's home.
    pub folder: &'static str,
    /// The variable that moves the user's folder, and the folder's path from that variable's value.
    pub home_variable: (&'static str, Option<&'static str>),
    pub project_file: &'static str,
    pub user_file: &'static str,
    pub allows_comments: bool,
    pub allows_bom: bool,
    /// It runs a hook twice if both files have it.
    pub repeats_duplicates: bool,
    /// The field of a hook's entry that the agent shows while the hook runs.
    pub label_field: &'static str,
    /// The label of a hook that never waits for the developer, if it needs one.
    pub plain_label: Option<&'static str>,
    /// How many units of an entry's `timeout` make a second.
    pub timeout_units: u64,
    /// It honours `"onFailure": "block"` in an entry.
    pub can_block_on_failure: bool,
    /// Fails where the agent's other settings make it skip the hooks in the given file.
    pub require_enabled: fn(&Path, &Workspace) -> Result<()>,
    /// What only the developer can do once the hooks are in place. Editors show it too.
    pub next_step: &'static str,
}

impl Installation {
    /// The agent's own folder in the user's home.
    pub fn home(&self) -> Result<PathBuf> {
        let (variable, below) = self.home_variable;
        let moved = std::env::var_os(variable).filter(|value| !value.is_empty());
        let moved =
            moved.map(|to| [Path::new(&to)].into_iter().chain(below.map(Path::new)).collect());
        let home = moved.or_else(|| Some(std::env::home_dir()?.join(self.folder)));
        home.ok_or_else(|| Error::new("cannot find a home folder").hint("set HOME"))
    }

    /// The file of hooks for one workspace or, without one, for all of the user's.
    pub fn file(&self, workspace: Option<&Workspace>) -> Result<PathBuf> {
        Ok(match workspace {
            Some(workspace) => workspace.root.join(self.folder).join(self.project_file),
            None => self.home()?.join(self.user_file),
        })
    }
}
