//! The adapter of OpenCode. Its plugin is `opencode.js`.

use std::path::Path;

use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, Result, Workspace};

use crate::adapter::{Acp, Adapter, CommandRules, Form, Hooks, Installation, LinkedWorkTree};
use crate::call::{Action, EditArguments, Input, common_input};
use crate::edit::EditHabits;
use crate::plugin;
use crate::search::{Search, Shows};

pub static ADAPTER: Adapter = Adapter {
    hooks: Some(&HOOKS),
    acp: Some(&ACP),
    run_unasked: &[".opencode", "opencode.json", "opencode.jsonc"],
};

static ACP: Acp = Acp {
    name: "opencode",
    alias: None,
    command: &["opencode", "acp"],
    package: "opencode-ai",
    variables: &[("OPENCODE_PERMISSION", r#"{"edit":"ask","bash":"ask"}"#)],
    asking_mode: None,
    reads_missing_files: false,
    sandbox_flag: None,
};

static HOOKS: Hooks = Hooks {
    name: "opencode",
    alias: None,
    title: "OpenCode",
    events: plugin::EVENTS,
    read: common_input,
    borrows_hooks: None,
    action,
    put_edit: |edit, input| EDITS.put(edit, input),
    output: plugin::output,
    shell_tool: "bash",
    is_own_file,
    plan_at_stop: None,
    plan_argument: None,
    command_rules: CommandRules::Unknown,
    accepting_modes: &[],
    has_own_prompt: false,
    interruption: None,
    lists_background: false,
    takes_context_before_call: false,
    room: 40_000,
    prepares_calls_together: true,
    waking: Some(plugin::WAKING),
    reads_answer_from_stderr: false,
    overwritten_text: None,
    edit_habits: EditHabits::NONE,
    installation: Installation {
        program: "opencode",
        home_folder: ".config/opencode",
        home_variable: ("XDG_CONFIG_HOME", Some("opencode")),
        project_file: ".opencode/plugins/countersign.js",
        user_file: "plugins/countersign.js",
        form: Form::File(|program| plugin::text(&HOOKS, program, include_str!("opencode.js"))),
        in_linked_work_tree: LinkedWorkTree::Own,
        repeats_duplicates: true,
        require_enabled,
        next_step: "Start OpenCode afresh. In its pure mode it loads no plugin, and nothing waits \
            for you.",
    },
};

const EDITS: EditArguments = EditArguments {
    path: "filePath",
    content: "content",
    old: "oldString",
    new: "newString",
    all: "replaceAll",
    patch: "patchText",
};

fn action(input: &Input) -> Result<Action> {
    Ok(match input.tool()? {
        "write" => EDITS.write(input)?,
        "edit" => EDITS.replace(input)?,
        "apply_patch" => EDITS.apply_patch(input)?,
        "bash" => Action::Command(input.command(Some("workdir"))?),
        "read" => Action::Read(input.path("filePath")?),
        "grep" => Action::Search(vec![Search {
            path: input.folder("path"),
            only: input.texts("include"),
            shows: Shows::Matches(input.text("pattern")?),
            reads_ignored: false,
        }]),
        "todowrite" => input.tasks("todos", "content"),
        _ => Action::Other,
    })
}

/// Whether this real path is among the agent's scratch files.
fn is_own_file(_: &Input, path: &Path) -> Result<bool> {
    Ok(path.starts_with(real_path(&std::env::temp_dir())?.join("opencode")))
}

fn require_enabled(file: &Path, workspace: &Workspace) -> Result<()> {
    let of_project = workspace.contains(file).then_some("OPENCODE_DISABLE_PROJECT_CONFIG");
    let is_set = |name: &&str| std::env::var(name).is_ok_and(|it| it == "1" || it == "true");
    match of_project.into_iter().chain(["OPENCODE_PURE"]).find(is_set) {
        Some(name) => Err(Error::new(format!("{name} makes OpenCode skip the plugin"))
            .hint("take that variable out of your environment")),
        None => Ok(()),
    }
}
