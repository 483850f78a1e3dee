//! What an adapter states about its agent. Shared code reads these facts, and never asks which
//! agent it serves.

use std::path::{Path, PathBuf};

use countersign_workspace::process::Process;
use countersign_workspace::{Error, Result, Workspace};
use serde_json::Value;

use crate::call::{Action, Answer, Input, Phase};
use crate::conversation::Interruption;
use crate::edit::{Edit, EditHabits};
use crate::hook_line::HookLine;

/// The ways in which one agent can be connected, and its files.
pub struct Adapter {
    pub hooks: Option<&'static Hooks>,
    pub acp: Option<&'static Acp>,
    /// The files and folders in a project that it runs, or takes its settings from, in lower case.
    /// An edit of one always asks.
    pub run_unasked: &'static [&'static str],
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
    /// The argument that is true where a command asks to leave its sandbox.
    pub sandbox_flag: Option<&'static str>,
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
    /// Reads a call in its own dialect.
    pub read: fn(&[u8]) -> serde_json::Result<Input>,
    /// For an agent that also runs another one's hooks: that one's name, and whether a call of
    /// them comes from this agent.
    pub borrows_hooks: Option<(&'static str, IsOwnCall)>,
    /// Reads what a tool call does.
    pub action: fn(&Input) -> Result<Action>,
    /// Puts an edit in the input of the tool that it was read from.
    pub put_edit: fn(&Edit, &mut Value),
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
    pub command_rules: CommandRules,
    /// The permission modes by which the developer tells it to edit without asking.
    pub accepting_modes: &'static [&'static str],
    /// A hook can leave a decision to the agent's own prompt, which also shows while a hook waits.
    pub has_own_prompt: bool,
    /// For an agent that sends no event when the developer cuts a turn short: what its transcript
    /// last says of that, unless the model has spoken since.
    pub interruption: Option<fn(&Path) -> Option<Interruption>>,
    /// An answer that lets a call through can carry context for the model.
    pub takes_context_before_call: bool,
    /// Its stop lists what goes on in the background, and each of those reports to it at its end.
    pub lists_background: bool,
    /// How many bytes of an answer's text reach the model uncut.
    pub room: usize,
    /// It has all of a message's calls approved before it makes the first.
    pub prepares_calls_together: bool,
    pub waking: Option<Waking>,
    /// It takes a hook that dies silently for an approval, but falls back on one answer from
    /// standard error. So a denial is left there before a wait, and nothing else is written there.
    pub reads_answer_from_stderr: bool,
    /// A JSON pointer into an edit's response, to what the file held just before the edit.
    pub overwritten_text: Option<&'static str>,
    pub edit_habits: EditHabits,
    pub installation: Installation,
}

pub type IsOwnCall = fn(&[u8]) -> bool;

/// How Countersign learns that the agent's own rules would ask about a command.
#[derive(Clone, Copy)]
pub enum CommandRules {
    /// It calls again, with a [`Phase::Permission`] event.
    Reported,
    /// This reads its settings, and says whether they allow the command.
    Read(fn(&Workspace, &str) -> Result<bool>),
    /// It does not tell, or has none. So each command waits, unless the mode is autopilot.
    Unknown,
}

/// How an idle agent is given a prompt, by a waiter: `hook --wait`.
pub struct Waking {
    /// From the agent's process, the one that shows the conversation to the developer. `None` if
    /// nobody is there, as when it was started for a single prompt.
    pub terminal: fn(&Process, &Workspace) -> Option<Process>,
    /// Gives it the prompt.
    pub prompt: fn(&Input, &Process, &str) -> Result<()>,
}

/// Where an agent keeps its hooks, and what it needs to run them.
pub struct Installation {
    /// The name of its command.
    pub program: &'static str,
    /// Its folder in the user's home.
    pub home_folder: &'static str,
    /// The variable that moves that folder, and the folder's path from that variable's value.
    pub home_variable: (&'static str, Option<&'static str>),
    /// From a work tree's root.
    pub project_file: &'static str,
    /// From its folder in the user's home.
    pub user_file: &'static str,
    pub form: Form,
    pub in_linked_work_tree: LinkedWorkTree,
    /// It runs a hook twice if both files have it.
    pub repeats_duplicates: bool,
    /// Fails where the agent's other settings make it skip the hooks in the given file.
    pub require_enabled: fn(&Path, &Workspace) -> Result<()>,
    /// What only the developer can do once the hooks are in place. Editors show it too.
    pub next_step: &'static str,
}

pub enum Form {
    /// Entries among the agent's other settings.
    Entries(Entries),
    /// A file that is all Countersign's. This gives its text, from the path of the program.
    File(fn(&Path) -> String),
}

/// How an agent's settings name a hook.
pub struct Entries {
    pub allows_comments: bool,
    pub allows_bom: bool,
    /// The field of a hook's entry that the agent shows while the hook runs.
    pub label_field: &'static str,
    /// The label of a hook that never waits for the developer, if it needs one.
    pub plain_label: Option<&'static str>,
    /// How many units of an entry's `timeout` make a second.
    pub timeout_units: u64,
    /// It honours `"onFailure": "block"` in an entry.
    pub can_block_on_failure: bool,
    /// The field in which an entry asks for PowerShell, if the agent has other shells on Windows.
    pub shell_field: Option<&'static str>,
    /// The entry that runs the waiter in the background, from the waiter's command.
    pub waiter: Option<fn(&HookLine) -> Value>,
}

/// Whose project file an agent reads when it is started in a repository's further work tree.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LinkedWorkTree {
    Own,
    /// The main work tree's, and its own too.
    Both,
    /// The main work tree's, but only if its own has the folder for such a file.
    MainIfFolder,
}

impl Installation {
    /// The agent's own folder in the user's home.
    pub fn home(&self) -> Result<PathBuf> {
        let (variable, below) = self.home_variable;
        let moved = std::env::var_os(variable).filter(|value| !value.is_empty());
        let moved =
            moved.map(|to| [Path::new(&to)].into_iter().chain(below.map(Path::new)).collect());
        let home = moved.or_else(|| Some(std::env::home_dir()?.join(self.home_folder)));
        home.ok_or_else(|| Error::new("cannot find a home folder").hint("set HOME"))
    }

    /// The place of the hooks in one workspace or, without one, for all of the user's.
    pub fn file(&self, workspace: Option<&Workspace>) -> Result<PathBuf> {
        Ok(match workspace {
            Some(workspace) => workspace.root.join(self.project_file),
            None => self.home()?.join(self.user_file),
        })
    }
}
