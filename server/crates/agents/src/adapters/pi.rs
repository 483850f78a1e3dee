//! The adapter of Pi. Its extension is `pi.js`.

use std::path::{Path, PathBuf};

use countersign_workspace::{Error, Result, Workspace};
use serde_json::{Value, json};

use crate::adapter::{Adapter, CommandRules, Form, Hooks, Installation, LinkedWorkTree};
use crate::call::{Action, EditArguments, Input, common_input};
use crate::edit::{Edit, EditHabits};
use crate::plugin;
use crate::search::{Search, Shows};
use crate::settings_file::read_settings;

pub static ADAPTER: Adapter = Adapter { hooks: Some(&HOOKS), acp: None, run_unasked: &[".pi"] };

static HOOKS: Hooks = Hooks {
    name: "pi",
    alias: None,
    title: "Pi",
    events: plugin::EVENTS,
    read: common_input,
    borrows_hooks: None,
    action,
    put_edit,
    output: plugin::output,
    shell_tool: "bash",
    is_own_file: |_, _| Ok(false),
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
        program: "pi",
        home_folder: ".pi/agent",
        home_variable: ("PI_CODING_AGENT_DIR", None),
        project_file: ".pi/extensions/countersign.js",
        user_file: "extensions/countersign.js",
        form: Form::File(|program| plugin::text(&HOOKS, program, include_str!("pi.js"))),
        in_linked_work_tree: LinkedWorkTree::Own,
        repeats_duplicates: true,
        require_enabled: require_trusted,
        next_step: "Start Pi in the project's root, and trust the project. Until you do, Pi skips \
            a project's extensions, and nothing waits for you.",
    },
};

fn action(input: &Input) -> Result<Action> {
    Ok(match input.tool()? {
        "write" => {
            Action::Edit(Edit::Write { path: path(input)?, content: input.text("content")? })
        }
        "edit" => {
            let pair =
                |it: &Value| Some((it["oldText"].as_str()?.into(), it["newText"].as_str()?.into()));
            let edits = input.tool_input["edits"].as_array();
            let pairs = edits.and_then(|edits| edits.iter().map(pair).collect());
            let pairs = pairs.ok_or_else(|| Error::new("the tool's input has no list `edits`"))?;
            Action::Edit(Edit::Replace { path: path(input)?, pairs, all: false })
        }
        "bash" | "powershell" => Action::Command(input.command(None)?),
        "read" => Action::Read(path(input)?),
        "grep" => Action::Search(vec![Search {
            path: path(input).unwrap_or_else(|_| input.cwd.clone()),
            only: input.texts("glob"),
            shows: Shows::Matches(input.text("pattern")?),
            reads_ignored: false,
        }]),
        _ => Action::Other,
    })
}

/// Pi takes more than paths for a path. What is shown must be what it writes, so those are refused.
fn path(input: &Input) -> Result<PathBuf> {
    let named = input.text("path")?;
    match (named.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => Ok(home.join(rest)),
        _ if named == "~" || named.starts_with("file://") => {
            Err(Error::new(format!("{named} is no plain path")).hint("give the absolute path"))
        }
        _ => input.path("path"),
    }
}

fn put_edit(edit: &Edit, input: &mut Value) {
    match edit {
        Edit::Replace { pairs, .. } => {
            let edits = pairs.iter().map(|(old, new)| json!({ "oldText": old, "newText": new }));
            input["edits"] = edits.collect();
        }
        _ => EditArguments::COMMON.put(edit, input),
    }
}

/// The decision that Pi has saved for the nearest folder counts, and else the user's default.
fn require_trusted(file: &Path, workspace: &Workspace) -> Result<()> {
    let home = HOOKS.installation.home()?;
    let (saved, settings) =
        (read_settings(&home.join("trust.json"))?, read_settings(&home.join("settings.json"))?);
    let nearest = workspace.root.ancestors().find_map(|it| saved[it.to_str()?].as_bool());
    if file.starts_with(&home) || nearest.unwrap_or(settings["defaultProjectTrust"] == "always") {
        return Ok(());
    }
    Err(Error::new("Pi skips the extension, because this project is not trusted")
        .hint("start Pi here, and save your trust with /trust"))
}
