//! The adapter of Claude Code.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use countersign_workspace::paths::real_path;
use countersign_workspace::{Result, Workspace};
use serde_json::Value;

use crate::adapter::{Acp, Adapter, Hooks, Installation};
use crate::call::{self, Action, Input, Phase, common_output};
use crate::edit::EditHabits;
use crate::search::{Search, Shows};
use crate::settings_file::require_not_switched_off;

pub static ADAPTER: Adapter = Adapter { hooks: Some(&HOOKS), acp: Some(&ACP) };

static ACP: Acp = Acp {
    name: "claude",
    alias: Some("claude-code"),
    command: &["claude-agent-acp"],
    package: "@agentclientprotocol/claude-agent-acp",
    variables: &[],
    asking_mode: Some("default"),
    reads_missing_files: false,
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
    ],
    action,
    output: common_output,
    shell_tool: "Bash",
    is_own_file,
    plan_at_stop: None,
    plan_argument: Some("plan"),
    allows_command: None,
    accepting_modes: &["acceptEdits", "bypassPermissions"],
    has_own_prompt: true,
    interrupted_at: Some(interrupted_at),
    takes_context_before_call: true,
    reads_answer_from_stderr: false,
    overwritten_text: Some("/originalFile"),
    edit_habits: EditHabits { deletes_line_end: true, ..EditHabits::NONE },
    installation: Installation {
        program: "claude",
        folder: ".claude",
        home_variable: ("CLAUDE_CONFIG_DIR", None),
        project_file: "settings.local.json",
        user_file: "settings.json",
        allows_comments: false,
        allows_bom: true,
        repeats_duplicates: false,
        label_field: "statusMessage",
        plain_label: None,
        timeout_units: 1,
        can_block_on_failure: true,
        require_enabled,
        next_step: "Start Claude Code afresh. While no editor runs Countersign on the project, \
            Claude Code asks in its own prompt.",
    },
};

fn action(input: &Input) -> Result<Action> {
    let task = |key: &Value| {
        let task = call::task(key, &input.tool_input["subject"], &input.tool_input["status"]);
        task.map_or(Action::Other, |task| Action::Tasks { tasks: vec![task], whole: false })
    };
    Ok(match input.tool()? {
        "Write" => input.write()?,
        "Edit" => input.replace("replace_all")?,
        "MultiEdit" => Action::OpaqueEdit(input.path("file_path")?),
        "NotebookEdit" => Action::OpaqueEdit(input.path("notebook_path")?),
        "Monitor" if input.tool_input["command"].is_null() => Action::Other,
        "Bash" | "PowerShell" | "Monitor" => {
            Action::Command { command: input.text("command")?, folder: input.cwd.clone() }
        }
        "Read" => Action::Read(input.path("file_path")?),
        "Grep" => Action::Search(grep(input)?),
        "ExitPlanMode" => input.text("plan").map_or(Action::Other, Action::Plan),
        "TodoWrite" => input.tasks("todos", "content"),
        "TaskCreate" => task(&input.tool_response["task"]["id"]),
        "TaskUpdate" => task(&input.tool_response["taskId"]),
        _ => Action::Other,
    })
}

fn grep(input: &Input) -> Result<Search> {
    // Spaces part the globs, and so do commas in a glob without braces.
    let globs = input.text("glob").unwrap_or_default();
    let parted = |glob| str::split(glob, move |c| c == ',' && !str::contains(glob, '{'));
    Ok(Search {
        path: input.path("path").unwrap_or_else(|_| input.cwd.clone()),
        only: globs.split_whitespace().flat_map(parted).map(str::to_owned).collect(),
        shows: match input.tool_input["output_mode"] == "content" {
            true => Shows::Matches(input.text("pattern")?),
            false => Shows::Name,
        },
        reads_ignored: false,
    })
}

/// Esc leaves a message of the developer's with these words in the transcript.
fn interrupted_at(transcript: &Path) -> Option<u64> {
    const TAIL: u64 = 64 << 10;
    let (mut file, mut tail) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    let lines = tail.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Value>);
    let note = lines.take_while(|line| line["type"] != "assistant").find(|line| {
        let text = line["message"]["content"][0]["text"].as_str();
        text.is_some_and(|text| text.starts_with("[Request interrupted by user"))
    })?;
    let time: jiff::Timestamp = note["timestamp"].as_str()?.parse().ok()?;
    time.as_millisecond().try_into().ok()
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
