//! The adapter of GitHub Copilot CLI.

use std::path::{Path, PathBuf};

use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, Result, Workspace};
use serde_json::{Map, Value, json};

use crate::adapter::{Adapter, CommandRules, Form, Hooks, Installation, LinkedWorkTree};
use crate::call::{Action, Answer, EditArguments, Input, Phase, without_half_characters};
use crate::conversation::{Background, Interruption};
use crate::edit::{Edit, EditHabits};
use crate::hook_line::{FAILED, HookLine, IS_POWERSHELL};
use crate::search::{Search, Shows};
use crate::settings_file::{PATIENCE_SECONDS, read_settings};
use crate::transcript;

pub static ADAPTER: Adapter = Adapter {
    hooks: Some(&HOOKS),
    acp: None,
    run_unasked: &[".github/hooks", ".github/copilot", ".github/extensions", ".copilot"],
};

static HOOKS: Hooks = Hooks {
    name: "copilot",
    alias: None,
    title: "Copilot CLI",
    events: &[
        ("sessionStart", Phase::Start),
        ("userPromptSubmitted", Phase::Prompt),
        ("preToolUse", Phase::Before),
        ("permissionRequest", Phase::Permission),
        ("notification", Phase::Asking),
        ("postToolUse", Phase::After),
        ("postToolUseFailure", Phase::After),
        ("agentStop", Phase::Stop),
        ("sessionEnd", Phase::End),
    ],
    read,
    borrows_hooks: Some(("claude-code", is_own_call)),
    action,
    put_edit,
    output,
    shell_tool: SHELL,
    is_own_file: |_, path| {
        Ok(path.starts_with(real_path(&HOOKS.installation.home()?)?.join("session-state")))
    },
    plan_at_stop: None,
    plan_argument: None,
    // Its `permissionRequest` comes before it has looked at its rules.
    command_rules: CommandRules::Unknown,
    accepting_modes: &[],
    has_own_prompt: false,
    interruption: Some(interruption),
    lists_background: false,
    takes_context_before_call: true,
    room: 9_000,
    prepares_calls_together: true,
    waking: None,
    reads_answer_from_stderr: false,
    overwritten_text: None,
    edit_habits: EditHabits::NONE,
    installation: Installation {
        program: "copilot",
        home_folder: ".copilot",
        home_variable: ("COPILOT_HOME", None),
        project_file: ".github/hooks/countersign.json",
        user_file: "hooks/countersign.json",
        form: Form::File(hooks_file),
        in_linked_work_tree: LinkedWorkTree::Own,
        repeats_duplicates: true,
        require_enabled,
        next_step: "Start Copilot CLI afresh, and trust the folder for good. Until you do, it \
            skips a project's hooks, and nothing waits for you.",
    },
};

/// The name of its tool for commands, and of the field for a hook's line.
const SHELL: &str = if IS_POWERSHELL { "powershell" } else { "bash" };
const EDITS: EditArguments = EditArguments {
    path: "path",
    content: "file_text",
    old: "old_str",
    new: "new_str",
    ..EditArguments::COMMON
};

/// Few of its calls name their event, so that is told from a field that only one event has.
fn read(bytes: &[u8]) -> serde_json::Result<Input> {
    const NAMES: &[(&str, &str)] = &[
        ("sessionId", "session_id"),
        // A subagent has a session of its own.
        ("parentAgentId", "session_id"),
        ("agentId", "agent_id"),
        ("transcriptPath", "transcript_path"),
        ("toolName", "tool_name"),
        ("toolArgs", "tool_input"),
        ("toolInput", "tool_input"),
        ("toolResult", "tool_response"),
    ];
    const SIGNS: &[(&str, &str)] = &[
        ("notification_type", "notification"),
        ("toolInput", "permissionRequest"),
        ("toolResult", "postToolUse"),
        ("stopReason", "agentStop"),
        ("reason", "sessionEnd"),
        ("error", "postToolUseFailure"),
        ("toolName", "preToolUse"),
        ("prompt", "userPromptSubmitted"),
        ("source", "sessionStart"),
    ];
    let mut call: Map<String, Value> = serde_json::from_slice(bytes)?;
    if let Some((_, event)) = SIGNS.iter().find(|(field, _)| call.contains_key(*field)) {
        call.insert("hook_event_name".to_owned(), json!(event));
    }
    // The error that ends a session may not be in its transcript yet.
    if call.get("reason").is_some_and(|reason| reason == "error") {
        call.entry("error").or_insert(json!({ "message": "Copilot CLI ended with an error" }));
    }
    for (own, common) in NAMES {
        let value = call.remove(*own).filter(|value| !value.is_null());
        call.extend(value.map(|value| ((*common).to_owned(), value)));
    }
    let mut input: Input = serde_json::from_value(call.into())?;
    input.agent_id.take_if(|id| *id == input.session_id);
    // A patch is its tool's whole input, and older versions send any input as a text of JSON.
    if let Some(text) = input.tool_input.as_str() {
        let mended = without_half_characters(text.as_bytes());
        let parsed = serde_json::from_slice(mended.as_deref().unwrap_or(text.as_bytes())).ok();
        input.had_half_character = parsed.is_some() && mended.is_some();
        input.tool_input = parsed.unwrap_or(json!({ EDITS.patch: text }));
    }
    let result = input.tool_response["textResultForLlm"].as_str();
    if let (Some(SHELL), Some(result)) = (input.tool_name.as_deref(), result)
        && !result.lines().last().is_some_and(|line| line.contains("with exit code"))
    {
        input.launched = Some(Background {
            id: String::new(),
            command: input.text("command").ok(),
            is_listed: false,
        });
    }
    if input.hook_event_name == "agentStop" {
        input.last_assistant_message = input.transcript_path.as_deref().and_then(last_message);
    }
    // Only a stop names the transcript, and Esc is looked for before the first.
    let folder =
        HOOKS.installation.home().map(|it| it.join("session-state").join(&input.session_id));
    input.transcript_path = input.transcript_path.or(folder.ok().map(|it| it.join("events.jsonl")));
    Ok(input)
}

/// Claude Code's own calls have no time. The variable alone does not tell, since a program that
/// Copilot CLI starts inherits it.
fn is_own_call(bytes: &[u8]) -> bool {
    std::env::var_os("COPILOT_CLI").is_some()
        && serde_json::from_slice::<Value>(bytes).is_ok_and(|call| !call["timestamp"].is_null())
}

fn action(input: &Input) -> Result<Action> {
    Ok(match input.tool()? {
        // It asks about each file again after a hook has allowed the edit.
        "edit" if input.hook_event_name == "permissionRequest" => {
            Action::OpaqueEdit(real_path(&input.path("file_path")?)?)
        }
        _ if input.hook_event_name == "permissionRequest" => Action::Other,
        "create" => EDITS.write(input)?,
        "edit" => EDITS.replace(input)?,
        "apply_patch" => EDITS.apply_patch(input)?,
        "bash" | "powershell" => Action::Command(
            (input.command(None)?)
                .remark_if(input.tool_input["mode"] == "async", "it runs in the background")
                .remark_if(input.tool_input["detach"] == true, "it outlives Copilot CLI"),
        ),
        "view" => Action::Read(input.path("path")?),
        "grep" | "rg" => {
            let mut paths = input.texts("paths");
            paths.extend(paths.is_empty().then(String::new));
            Action::Search(paths.iter().map(|path| grep(input, path)).collect::<Result<_>>()?)
        }
        _ => Action::Other,
    })
}

fn grep(input: &Input, path: &str) -> Result<Search> {
    let shows = match input.tool_input["output_mode"] == "content" {
        true => Shows::Matches(input.text("pattern")?),
        false => Shows::Name,
    };
    Ok(Search {
        path: input.cwd.join(path),
        only: input.texts("glob"),
        shows,
        reads_ignored: false,
    })
}

fn put_edit(edit: &Edit, input: &mut Value) {
    EDITS.put(edit, input);
    if matches!(edit, Edit::Patch { .. }) {
        *input = input[EDITS.patch].take();
    }
}

fn output(_: &str, phase: Phase, answer: Answer, context: Option<String>) -> Value {
    let mut output = match (phase, answer) {
        (Phase::Stop, Answer::Deny(reason)) => json!({ "decision": "block", "reason": reason }),
        (Phase::Permission, Answer::Allow(_)) => json!({ "behavior": "allow" }),
        (Phase::Permission, Answer::Deny(reason) | Answer::Halt(reason)) => {
            json!({ "behavior": "deny", "message": reason })
        }
        (Phase::Before, Answer::Allow(None)) => json!({ "permissionDecision": "allow" }),
        (Phase::Before, Answer::Allow(Some(input))) => {
            json!({ "permissionDecision": "allow", "modifiedArgs": input })
        }
        (Phase::Before, Answer::Deny(reason) | Answer::Halt(reason)) => {
            json!({ "permissionDecision": "deny", "permissionDecisionReason": reason })
        }
        _ => json!({}),
    };
    context.into_iter().for_each(|context| output["additionalContext"] = json!(context));
    output
}

fn last_message(path: &Path) -> Option<String> {
    let record = transcript::search(path, 1 << 20, |records| {
        let mut of_turn = records.take_while(|record| record["type"] != "user.message");
        of_turn.find(|record| record["type"] == "assistant.message")
    });
    record?["data"]["content"].as_str().map(str::to_owned)
}

/// Its event for an error does not say whether that ends the turn, so the transcript has to.
fn interruption(path: &Path) -> Option<Interruption> {
    let record = transcript::search(path, 64 << 10, |records| {
        let own = records.filter(|record| record["agentId"].is_null());
        let mut latest = own.take_while(|record| record["type"] != "assistant.message");
        latest.find(|record| record["type"] == "abort" || record["type"] == "session.error")
    })?;
    let error = record["data"]["message"].as_str().map(str::to_owned);
    Some(Interruption { time: transcript::time_of(&record)?, error })
}

/// It hides a failed hook's own words from the model, so a failure is answered with a denial.
fn hooks_file(program: &Path) -> String {
    let call = HookLine::new(HOOKS.name, program);
    let entry = |&(event, phase): &(&str, Phase)| {
        let denial = output(event, phase, Answer::Deny(FAILED.to_owned()), None).to_string();
        let command = match phase.is_gate() {
            true => call.or_answer(&denial),
            false => call.alone().to_owned(),
        };
        let mut entry =
            json!({ "type": "command", SHELL: command, "timeoutSec": PATIENCE_SECONDS });
        if phase == Phase::Asking {
            entry["matcher"] = json!("permission_prompt");
        }
        (event.to_owned(), json!([entry]))
    };
    let hooks = Map::from_iter(HOOKS.events.iter().map(entry));
    format!("{:#}\n", json!({ "version": 1, "hooks": hooks }))
}

fn require_enabled(file: &Path, workspace: &Workspace) -> Result<()> {
    let (home, project) = (HOOKS.installation.home()?, workspace.root.join(".github/copilot"));
    let own = ["config.json", "settings.json"].map(|name| home.join(name));
    let shared = ["settings.json", "settings.local.json"].map(|name| project.join(name));
    let mut trusted = Vec::new();
    for path in own.iter().chain(&shared) {
        let settings = read_settings(path)?;
        if settings["disableAllHooks"] == true {
            let cause = format!("{} switches the hooks off", path.display());
            return Err(Error::new(cause).hint("take out `disableAllHooks`"));
        }
        let folders = settings["trustedFolders"].as_array().filter(|_| own.contains(path));
        trusted
            .extend(folders.into_iter().flatten().filter_map(|it| it.as_str().map(PathBuf::from)));
    }
    if file.starts_with(&home) || trusted.iter().any(|folder| workspace.root.starts_with(folder)) {
        return Ok(());
    }
    Err(Error::new("Copilot CLI skips the hooks, because this folder is not trusted")
        .hint("start Copilot CLI here, and trust the folder for future sessions"))
}
