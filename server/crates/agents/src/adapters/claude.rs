//! The adapter of Claude Code.

use std::path::Path;

use countersign_workspace::paths::real_path;
use countersign_workspace::process::Process;
use countersign_workspace::{Result, Workspace};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{
    Acp, Adapter, CommandRules, Entries, Form, Hooks, Installation, LinkedWorkTree, Waking,
};
use crate::call::{
    self, Action, Command, EditArguments, Input, Phase, common_output, print_prompt,
};
use crate::conversation::{Background, Interruption};
use crate::edit::EditHabits;
use crate::hook_line::HookLine;
use crate::search::{Search, Shows};
use crate::settings_file::require_not_switched_off;
use crate::transcript;

pub static ADAPTER: Adapter =
    Adapter { hooks: Some(&HOOKS), acp: Some(&ACP), run_unasked: &[".claude"] };

static ACP: Acp = Acp {
    name: "claude",
    alias: Some("claude-code"),
    command: &["claude-agent-acp"],
    package: "@agentclientprotocol/claude-agent-acp",
    variables: &[],
    asking_mode: Some("default"),
    reads_missing_files: false,
    sandbox_flag: Some(SANDBOX_FLAG),
};

static HOOKS: Hooks = Hooks {
    name: "claude-code",
    alias: Some("claude"),
    title: "Claude Code",
    events: &[
        ("UserPromptSubmit", Phase::Prompt),
        ("PreToolUse", Phase::Before),
        ("PermissionRequest", Phase::Permission),
        ("PostToolUse", Phase::After),
        ("Stop", Phase::Stop),
        ("SessionEnd", Phase::End),
        ("PostToolUseFailure", Phase::After),
        ("SessionStart", Phase::Start),
        ("PermissionDenied", Phase::Refusal),
        ("SubagentStop", Phase::SubagentStop),
        ("StopFailure", Phase::Failure),
    ],
    read,
    borrows_hooks: None,
    action,
    put_edit: |edit, input| EDITS.put(edit, input),
    output: common_output,
    shell_tool: "Bash",
    is_own_file,
    plan_at_stop: None,
    plan_argument: Some("plan"),
    command_rules: CommandRules::Reported,
    accepting_modes: &["acceptEdits", "bypassPermissions"],
    has_own_prompt: true,
    interruption: Some(interruption),
    lists_background: true,
    takes_context_before_call: true,
    room: 9_500,
    prepares_calls_together: false,
    waking: Some(Waking { terminal, prompt: print_prompt }),
    reads_answer_from_stderr: false,
    overwritten_text: Some("/originalFile"),
    edit_habits: EditHabits { deletes_line_end: true, ..EditHabits::NONE },
    installation: Installation {
        program: "claude",
        home_folder: ".claude",
        home_variable: ("CLAUDE_CONFIG_DIR", None),
        project_file: ".claude/settings.local.json",
        user_file: "settings.json",
        form: Form::Entries(Entries {
            allows_comments: false,
            allows_bom: true,
            label_field: "statusMessage",
            plain_label: None,
            timeout_units: 1,
            can_block_on_failure: true,
            shell_field: Some("shell"),
            waiter: Some(waiter),
        }),
        in_linked_work_tree: LinkedWorkTree::Both,
        repeats_duplicates: false,
        require_enabled,
        next_step: "Start Claude Code afresh. While no editor runs Countersign on the project, \
            Claude Code asks in its own prompt.",
    },
};

const SANDBOX_FLAG: &str = "dangerouslyDisableSandbox";
const EDITS: EditArguments = EditArguments::COMMON;

fn read(bytes: &[u8]) -> serde_json::Result<Input> {
    #[derive(Deserialize)]
    struct Stop {
        #[serde(default)]
        background_tasks: Vec<Value>,
    }
    let mut input = call::common_input(bytes)?;
    input.is_report = input.prompt.as_ref().is_some_and(|it| it.starts_with("<task-notification>"));
    let work = |id: &Value, command| {
        Some(Background { id: id.as_str()?.to_owned(), command, is_listed: true })
    };
    let response = &input.tool_response;
    input.launched = match input.text("command") {
        Ok(command) => work(&response["backgroundTaskId"], Some(command)),
        Err(_) => work(&response["agentId"], None).filter(|_| response["isAsync"] == true),
    };
    if input.hook_event_name == "Stop" {
        let tasks = serde_json::from_slice::<Stop>(bytes)?.background_tasks.into_iter();
        let running = tasks
            .filter(|task| task["status"] == "running")
            .filter_map(|task| work(&task["id"], (task["type"] != "subagent").then(String::new)));
        input.still_running = running.collect();
    }
    Ok(input)
}

fn action(input: &Input) -> Result<Action> {
    let task = |key: &Value| {
        let task = call::task(key, &input.tool_input["subject"], &input.tool_input["status"]);
        task.map_or(Action::Other, |task| Action::Tasks { tasks: vec![task], whole: false })
    };
    Ok(match input.tool()? {
        "Write" => EDITS.write(input)?,
        "Edit" => EDITS.replace(input)?,
        "MultiEdit" => Action::OpaqueEdit(input.path("file_path")?),
        "NotebookEdit" => Action::OpaqueEdit(input.path("notebook_path")?),
        "Monitor" if input.tool_input["command"].is_null() => Action::Other,
        "Bash" | "PowerShell" | "Monitor" => Action::Command(command(input)?),
        "Read" => Action::Read(input.path("file_path")?),
        "Grep" => Action::Search(vec![grep(input)?]),
        "ExitPlanMode" => input.text("plan").map_or(Action::Other, Action::Plan),
        "TodoWrite" => input.tasks("todos", "content"),
        "TaskCreate" => task(&input.tool_response["task"]["id"]),
        "TaskUpdate" => task(&input.tool_response["taskId"]),
        _ => Action::Other,
    })
}

fn command(input: &Input) -> Result<Command> {
    let is_set = |flag| input.tool_input[flag] == true || input.tool_input[flag] == "true";
    let leaves_sandbox = is_set(SANDBOX_FLAG);
    let command = Command { always_asks: leaves_sandbox, ..input.command(None)? };
    Ok(command
        .remark_if(leaves_sandbox, "it asks to leave Claude Code's sandbox")
        .remark_if(is_set("run_in_background"), "it runs in the background"))
}

fn grep(input: &Input) -> Result<Search> {
    // Spaces part the globs, and so do commas in a glob without braces.
    let globs = input.text("glob").unwrap_or_default();
    let parted = |glob| str::split(glob, move |c| c == ',' && !str::contains(glob, '{'));
    Ok(Search {
        path: input.folder("path"),
        only: globs.split_whitespace().flat_map(parted).map(str::to_owned).collect(),
        shows: match input.tool_input["output_mode"] == "content" {
            true => Shows::Matches(input.text("pattern")?),
            false => Shows::Name,
        },
        reads_ignored: false,
    })
}

/// Esc, and a refusal at its own prompt, leave a message with these words in the transcript.
fn interruption(path: &Path) -> Option<Interruption> {
    let note = transcript::search(path, 64 << 10, |records| {
        records.take_while(|record| record["type"] != "assistant").find(|record| {
            let text = record["message"]["content"][0]["text"].as_str();
            text.is_some_and(|text| text.starts_with("[Request interrupted by user"))
        })
    });
    Some(Interruption { time: transcript::time_of(&note?)?, error: None })
}

/// Status 2 wakes it with what is on standard error, so nothing but a prompt may end in that.
fn waiter(call: &HookLine) -> Value {
    json!({
        "command": call.then_interrupt(),
        "asyncRewake": true,
        "rewakeMessage": "Countersign:",
        "rewakeSummary": "Review comments from Countersign",
    })
}

/// Without a person, as under `--print`, a waiter would keep it from exiting.
fn terminal(agent: &Process, _: &Workspace) -> Option<Process> {
    let attended = std::env::var_os("CLAUDE_CODE_SESSION_ATTENDED");
    attended.is_none_or(|it| it != "0").then(|| agent.clone())
}

/// Whether this real path is among the agent's plans, memories or scratch files.
fn is_own_file(input: &Input, path: &Path) -> Result<bool> {
    let home = real_path(&HOOKS.installation.home()?)?;
    let in_project = path.strip_prefix(home.join("projects"));
    let scratch = input.scratchpad_dir.as_deref().map(real_path).transpose()?;
    Ok(path.starts_with(home.join("plans"))
        || in_project.is_ok_and(|rest| rest.iter().nth(1).is_some_and(|name| name == "memory"))
        || scratch.is_some_and(|scratch| path.starts_with(scratch)))
}

fn require_enabled(_: &Path, workspace: &Workspace) -> Result<()> {
    require_not_switched_off(&HOOKS, workspace, |settings| settings["disableAllHooks"] == true)
}
