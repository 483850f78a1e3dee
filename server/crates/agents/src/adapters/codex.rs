//! The adapter of Codex.

use std::path::Path;
use std::process::Stdio;

use countersign_workspace::process::{Invocation, Process, invocations};
use countersign_workspace::{Context, Error, Result, Workspace, fail};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item};

use crate::adapter::{
    Acp, Adapter, CommandRules, Entries, Form, Hooks, Installation, LinkedWorkTree, Waking,
};
use crate::call::{
    Action, Answer, Command, EditArguments, Input, Phase, common_input, common_output,
};
use crate::conversation::Interruption;
use crate::edit::EditHabits;
use crate::settings_file::SettingsFile;
use crate::transcript;

pub static ADAPTER: Adapter =
    Adapter { hooks: Some(&HOOKS), acp: Some(&ACP), run_unasked: &[".codex"] };

static ACP: Acp = Acp {
    name: "codex",
    alias: None,
    command: &["codex-acp"],
    package: "@agentclientprotocol/codex-acp",
    variables: &[],
    asking_mode: Some("read-only"),
    reads_missing_files: false,
    sandbox_flag: None,
};

static HOOKS: Hooks = Hooks {
    name: "codex",
    alias: None,
    title: "Codex",
    events: &[
        ("UserPromptSubmit", Phase::Prompt),
        ("PreToolUse", Phase::Before),
        ("PermissionRequest", Phase::Permission),
        ("PostToolUse", Phase::After),
        ("Stop", Phase::Stop),
        ("SessionEnd", Phase::End),
        ("Interrupt", Phase::Interrupt),
        ("SubagentStop", Phase::SubagentStop),
    ],
    read: common_input,
    borrows_hooks: None,
    action,
    put_edit: |edit, input| EditArguments::COMMON.put(edit, input),
    output,
    shell_tool: "Bash",
    is_own_file: |_, _| Ok(false),
    plan_at_stop: Some(plan),
    plan_argument: None,
    command_rules: CommandRules::Reported,
    accepting_modes: &[],
    has_own_prompt: false,
    interruption: Some(interruption),
    lists_background: false,
    takes_context_before_call: true,
    // It keeps 2,500 tokens, and counts four bytes to each.
    room: 9_000,
    prepares_calls_together: false,
    waking: Some(Waking { terminal, prompt: queue }),
    reads_answer_from_stderr: false,
    overwritten_text: None,
    edit_habits: EditHabits::NONE,
    installation: Installation {
        program: "codex",
        home_folder: ".codex",
        home_variable: ("CODEX_HOME", None),
        project_file: ".codex/hooks.json",
        user_file: "hooks.json",
        form: Form::Entries(Entries {
            allows_comments: false,
            allows_bom: false,
            label_field: "statusMessage",
            plain_label: None,
            timeout_units: 1,
            can_block_on_failure: true,
            shell_field: None,
            waiter: Some(|call| json!({ "command": call.or_exit(0), "async": true })),
        }),
        in_linked_work_tree: LinkedWorkTree::MainIfFolder,
        repeats_duplicates: true,
        require_enabled: require_trusted,
        next_step: "Start Codex, trust the project, and trust these hooks under /hooks. Until you \
            do, Codex skips them without a word, and nothing waits for you.",
    },
};

fn action(input: &Input) -> Result<Action> {
    Ok(match input.tool()? {
        "apply_patch" => EditArguments::COMMON.apply_patch(input)?,
        "Bash" => {
            Action::Command(Command { remarks: vec![leaving(input)], ..input.command(None)? })
        }
        "write_stdin" if input.text("chars")?.is_empty() => Action::Other,
        "write_stdin" => Action::Command(Command {
            text: input.text("chars")?,
            folder: input.cwd.clone(),
            remarks: vec!["it is typed into a command that runs outside Codex's sandbox".into()],
            always_asks: true,
        }),
        "update_plan" => input.tasks("plan", "step"),
        _ => Action::Other,
    })
}

/// Codex gives the model's reason for leaving the sandbox, and no other sign of that.
fn leaving(input: &Input) -> String {
    match input.text("description") {
        Ok(reason) => format!("it asks to leave Codex's sandbox, and says: {reason}"),
        Err(_) => "it may leave Codex's sandbox".to_owned(),
    }
}

/// Its daemon runs the hooks, and ends a conversation only a minute after the terminal has quit.
/// Nothing says which terminal shows a conversation, so any in the workspace counts.
fn terminal(agent: &Process, workspace: &Workspace) -> Option<Process> {
    const WITHOUT_TERMINAL: &[&str] = &["app-server", "exec", "e", "review", "queue", "mcp-server"];
    let has =
        |it: &Invocation, words: &[&str]| it.arguments.iter().any(|it| words.contains(&&**it));
    let all = invocations("codex");
    let own = all.iter().find(|it| it.pid == agent.pid)?;
    let is_near = |it: &Invocation| {
        Workspace::around(&it.folder).is_ok_and(|there| there.overlaps(workspace))
    };
    let shows_it = |it: &&Invocation| match has(own, &["--managed-daemon"]) {
        true => is_near(it),
        false => it.pid == own.pid,
    };
    let found = all.iter().filter(|it| !has(it, WITHOUT_TERMINAL)).find(shows_it)?;
    Some(Process::new(found.pid))
}

fn queue(input: &Input, agent: &Process, prompt: &str) -> Result<()> {
    let own = invocations("codex").into_iter().find(|it| it.pid == agent.pid);
    let mut queue =
        std::process::Command::new(own.ok_or_else(|| Error::new("Codex has gone"))?.program);
    queue.args(["queue", "--thread", &input.session_id, "--message", prompt]).stdin(Stdio::null());
    let output = queue.output().context("cannot run `codex queue`")?;
    if !output.status.success() {
        fail!("`codex queue` failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(())
}

/// The plan with which the turn ends, if it ends with one.
fn plan(input: &Input) -> Option<String> {
    let within = |message: &str| {
        let (_, rest) = message.rsplit_once("<proposed_plan>\n")?;
        Some(rest.split_once("\n</proposed_plan>")?.0.to_owned() + "\n")
    };
    let told = input.last_assistant_message.as_deref().and_then(within);
    told.or_else(|| within(&last_message(input)?))
}

/// In plan mode Codex cuts the plan out of the message that it hands to a hook.
fn last_message(input: &Input) -> Option<String> {
    let record = transcript::search(input.transcript_path.as_ref()?, 1 << 20, |mut records| {
        Iterator::find(&mut records, |record| record["payload"]["role"].is_string())
    })?;
    let message = Some(&record["payload"]).filter(|message| message["role"] == "assistant")?;
    Some(message["content"].as_array()?.iter().filter_map(|part| part["text"].as_str()).collect())
}

/// No hook reports an API error. That for Esc is killed after a second, which is too soon in a large
/// or busy workspace.
fn interruption(path: &Path) -> Option<Interruption> {
    let error = |record: &Value| record["payload"]["error"]["message"].as_str().map(str::to_owned);
    let record = transcript::search(path, 64 << 10, |records| {
        let mut latest = records.take_while(|record| record["payload"]["type"] != "task_started");
        latest.find(|record| match record["payload"]["type"].as_str() {
            Some("task_complete") => error(record).is_some(),
            other => other == Some("turn_aborted"),
        })
    })?;
    Some(Interruption { time: transcript::time_of(&record)?, error: error(&record) })
}

/// Codex skips a hook until the user has trusted it, and records that by the hook's place.
fn require_trusted(file: &Path, _: &Workspace) -> Result<()> {
    let settings = std::fs::read_to_string(HOOKS.installation.home()?.join("config.toml"));
    let settings: DocumentMut = settings.unwrap_or_default().parse().unwrap_or_default();
    for (event, [group, index], _) in SettingsFile::read(&HOOKS, file)?.installed()? {
        let key = format!("{}:{event}:{group}:{index}", file.display());
        let plain = |key: &str| key.replace('_', "").replace('\\', "/").to_lowercase();
        let states = settings.get("hooks").and_then(|hooks| hooks.get("state")?.as_table_like());
        let mut states = states.into_iter().flat_map(|states| states.iter());
        let is_trusted = states.any(|(own, state)| {
            plain(own) == plain(&key)
                && state.get("trusted_hash").is_some()
                && state.get("enabled").and_then(Item::as_bool) != Some(false)
        });
        if !is_trusted {
            return Err(Error::new(format!("Codex skips the {event} hook, which is not trusted"))
                .hint("start Codex, and trust Countersign's hooks under /hooks"));
        }
    }
    Ok(())
}

/// Codex takes an answer that it does not support for a failure of the hook.
fn output(event: &str, phase: Phase, answer: Answer, context: Option<String>) -> Value {
    let answer = match answer {
        Answer::Allow(None) if phase == Phase::Before => Answer::Pass,
        Answer::Halt(reason) => Answer::Deny(reason),
        other => other,
    };
    common_output(event, phase, answer, context)
}
