//! The adapter of Gemini CLI.

use std::path::{Path, PathBuf};

use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, Result, Workspace, files};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item};

use crate::adapter::{
    Acp, Adapter, CommandRules, Entries, Form, Hooks, Installation, LinkedWorkTree,
};
use crate::call::{Action, Answer, Command, EditArguments, Input, Phase, common_input};
use crate::conversation::Interruption;
use crate::edit::EditHabits;
use crate::search::{Search, Shows};
use crate::settings_file::{SettingsFile, require_not_switched_off};
use crate::transcript;

pub static ADAPTER: Adapter =
    Adapter { hooks: Some(&HOOKS), acp: Some(&ACP), run_unasked: &[".gemini"] };

static ACP: Acp = Acp {
    name: "gemini",
    alias: None,
    command: &["gemini", "--acp"],
    package: "@google/gemini-cli",
    variables: &[],
    asking_mode: Some("default"),
    reads_missing_files: true,
    sandbox_flag: None,
};

static HOOKS: Hooks = Hooks {
    name: "gemini",
    alias: None,
    title: "Gemini CLI",
    events: &[
        ("BeforeAgent", Phase::Prompt),
        ("BeforeTool", Phase::Before),
        ("AfterTool", Phase::After),
        ("AfterAgent", Phase::Stop),
        ("SessionEnd", Phase::End),
        ("Notification", Phase::Asking),
    ],
    read,
    borrows_hooks: None,
    action,
    put_edit: |edit, input| EDITS.put(edit, input),
    output,
    shell_tool: SHELL,
    is_own_file,
    plan_at_stop: None,
    plan_argument: None,
    command_rules: CommandRules::Read(allows),
    accepting_modes: &[],
    has_own_prompt: false,
    interruption: Some(interruption),
    lists_background: false,
    takes_context_before_call: false,
    room: 20_000,
    prepares_calls_together: false,
    waking: None,
    reads_answer_from_stderr: true,
    overwritten_text: Some("/returnDisplay/originalContent"),
    edit_habits: EditHabits {
        write_keeps_crlf: true,
        deletes_line_end: false,
        keeps_final_line_end: true,
    },
    installation: Installation {
        program: "gemini",
        home_folder: ".gemini",
        home_variable: ("GEMINI_CLI_HOME", Some(".gemini")),
        project_file: ".gemini/settings.json",
        user_file: "settings.json",
        form: Form::Entries(Entries {
            allows_comments: true,
            allows_bom: false,
            label_field: "name",
            plain_label: Some("Countersign"),
            timeout_units: 1000,
            can_block_on_failure: false,
            shell_field: None,
            waiter: None,
        }),
        in_linked_work_tree: LinkedWorkTree::Own,
        repeats_duplicates: false,
        require_enabled,
        next_step: "Start Gemini CLI in the project's root, and trust the folder. In its \
            auto-edit mode it does not ask again about an edit that you approved.",
    },
};

const SHELL: &str = "run_shell_command";
const EDITS: EditArguments = EditArguments { all: "allow_multiple", ..EditArguments::COMMON };

fn read(bytes: &[u8]) -> serde_json::Result<Input> {
    let mut input = common_input(bytes)?;
    // Its session's id changes in mid-turn when it falls back on another model. This path stays.
    if let Some(path) = input.transcript_path.as_ref().filter(|it| !it.as_os_str().is_empty()) {
        input.session_id = path.to_string_lossy().into_owned();
    }
    if input.hook_event_name == "AfterAgent" {
        let said = &serde_json::from_slice::<Value>(bytes)?["prompt_response"];
        input.last_assistant_message = said.as_str().map(str::to_owned);
    }
    Ok(input)
}

fn action(input: &Input) -> Result<Action> {
    Ok(match input.tool()? {
        "write_file" | "replace" if may_name_a_plan(input) => {
            let cause = "this name could mean a plan, or a file of the project";
            return Err(Error::new(cause).hint("give the file's absolute path"));
        }
        "write_file" => EDITS.write(input)?,
        "replace" => EDITS.replace(input)?,
        SHELL => {
            let is_background = input.tool_input["is_background"] == true;
            let widens = !input.tool_input["additional_permissions"].is_null();
            let command = Command { always_asks: widens, ..input.command(Some("dir_path"))? };
            Action::Command(
                command
                    .remark_if(widens, "it asks for more than Gemini CLI's sandbox allows")
                    .remark_if(is_background, "it runs in the background"),
            )
        }
        "read_file" => Action::Read(input.path("file_path")?),
        "read_many_files" => Action::Search(vec![Search {
            path: input.cwd.clone(),
            only: [input.texts("include"), input.texts("paths")].concat(),
            shows: Shows::All,
            reads_ignored: false,
        }]),
        "grep_search" | "search_file_content" => Action::Search(vec![Search {
            path: input.folder("dir_path"),
            only: [input.texts("include_pattern"), input.texts("include")].concat(),
            shows: match input.tool_input["names_only"] == true {
                true => Shows::Name,
                false => Shows::Matches(input.text("pattern")?),
            },
            reads_ignored: input.tool_input["no_ignore"] == true,
        }]),
        "exit_plan_mode" => {
            let path = plans().unwrap_or_default().join(input.text("plan_filename")?);
            let plan = files::read_text(&real_path(&path)?)?;
            plan.map_or(Action::Other, |plan| Action::Plan(String::from_utf8_lossy(&plan).into()))
        }
        "write_todos" => input.tasks("todos", "description"),
        _ => Action::Other,
    })
}

/// In plan mode a relative path leads among the plans, and a hook is not told the mode.
fn may_name_a_plan(input: &Input) -> bool {
    let name = input.text("file_path").unwrap_or_default();
    input.hook_event_name == "BeforeTool"
        && Path::new(&name).is_relative()
        && plans().is_some_and(|plans| plans.join(&name).is_file())
}

fn plans() -> Option<PathBuf> {
    std::env::var_os("GEMINI_PLANS_DIR").map(PathBuf::from)
}

/// Whether this real path is among the agent's plans or scratch files.
fn is_own_file(_: &Input, path: &Path) -> Result<bool> {
    Ok(path.starts_with(real_path(&HOOKS.installation.home()?)?.join("tmp")))
}

/// Whether the developer has told Gemini CLI not to ask about this command. It calls hooks before
/// it looks at its rules, so we look for ourselves, and only for a command with no shell syntax.
fn allows(workspace: &Workspace, command: &str) -> Result<bool> {
    if command.contains(|c: char| c.is_control() || "$`;&|<>(){}\\".contains(c)) {
        return Ok(false);
    }
    let mut prefixes = Vec::new();
    for scope in [Some(workspace), None] {
        let settings = SettingsFile::read(&HOOKS, &HOOKS.installation.file(scope)?)?.value()?;
        let rules = settings["tools"]["allowed"].as_array().into_iter().flatten();
        let prefix = |rule: &Value| {
            Some(
                rule.as_str()?
                    .strip_prefix(SHELL)?
                    .strip_prefix('(')?
                    .strip_suffix(')')?
                    .to_owned(),
            )
        };
        prefixes.extend(rules.filter_map(prefix));
    }
    for file in
        HOOKS.installation.home()?.join("policies").read_dir().into_iter().flatten().flatten()
    {
        let is_policy = file.path().extension().is_some_and(|extension| extension == "toml");
        let text = std::fs::read_to_string(file.path()).ok().filter(|_| is_policy);
        let policy: DocumentMut = text.and_then(|text| text.parse().ok()).unwrap_or_default();
        for rule in policy.get("rule").and_then(Item::as_array_of_tables).into_iter().flatten() {
            let texts = |key| match rule.get(key).and_then(Item::as_array) {
                Some(list) => list.iter().filter_map(|one| one.as_str()).collect(),
                None => Vec::from_iter(rule.get(key).and_then(Item::as_str)),
            };
            if texts("decision") == ["allow"] && texts("toolName").contains(&SHELL) {
                prefixes.extend(texts("commandPrefix").into_iter().map(str::to_owned));
            }
        }
    }
    let command = format!("{} ", command.trim());
    Ok(prefixes.iter().any(|prefix| command.starts_with(&format!("{} ", prefix.trim()))))
}

fn require_enabled(_: &Path, workspace: &Workspace) -> Result<()> {
    require_not_switched_off(&HOOKS, workspace, |settings| {
        let switches = &settings["hooksConfig"];
        let mut disabled = switches["disabled"].as_array().into_iter().flatten();
        switches["enabled"] == false
            || disabled.any(|name| name.as_str().is_some_and(|name| name.contains("Countersign")))
    })
}

fn output(event: &str, _: Phase, answer: Answer, context: Option<String>) -> Value {
    let mut output = match answer {
        Answer::Pass | Answer::Ask => json!({}),
        Answer::Allow(None) => json!({ "decision": "allow" }),
        Answer::Allow(Some(input)) => {
            let specific = json!({ "hookEventName": event, "tool_input": input });
            json!({ "decision": "allow", "hookSpecificOutput": specific })
        }
        Answer::Deny(reason) => json!({ "decision": "deny", "reason": reason }),
        Answer::Halt(reason) => json!({ "decision": "deny", "reason": reason, "continue": false }),
    };
    if let Some(context) = context {
        output["hookSpecificOutput"] =
            json!({ "hookEventName": event, "additionalContext": context });
    }
    output
}

/// Esc calls no hook, and leaves this note in the transcript.
fn interruption(path: &Path) -> Option<Interruption> {
    let is_note =
        |record: &Value| record["type"] == "info" && record["content"] == "Request cancelled.";
    let note =
        transcript::search(path, 64 << 10, |mut records| Iterator::find(&mut records, is_note))?;
    Some(Interruption { time: transcript::time_of(&note)?, error: None })
}
