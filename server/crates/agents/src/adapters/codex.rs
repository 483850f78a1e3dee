//! The adapter of Codex.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use bstr::ByteSlice;
use countersign_text::apply_patch;
use countersign_workspace::{Error, Result, Workspace};
use serde_json::Value;
use toml_edit::{DocumentMut, Item};

use crate::adapter::{Acp, Adapter, Hooks, Installation};
use crate::call::{Action, Answer, Input, Phase, common_output};
use crate::edit::{Edit, EditHabits};
use crate::settings_file::SettingsFile;

pub static ADAPTER: Adapter = Adapter { hooks: Some(&HOOKS), acp: Some(&ACP) };

static ACP: Acp = Acp {
    name: "codex",
    alias: None,
    command: &["codex-acp"],
    package: "@agentclientprotocol/codex-acp",
    variables: &[],
    asking_mode: Some("read-only"),
    reads_missing_files: false,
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
    ],
    action,
    output,
    shell_tool: "Bash",
    is_own_file: |_, _| Ok(false),
    plan_at_stop: Some(plan),
    plan_argument: None,
    allows_command: None,
    accepting_modes: &[],
    has_own_prompt: false,
    interrupted_at: None,
    takes_context_before_call: true,
    reads_answer_from_stderr: false,
    overwritten_text: None,
    edit_habits: EditHabits::NONE,
    installation: Installation {
        program: "codex",
        folder: ".codex",
        home_variable: ("CODEX_HOME", None),
        project_file: "hooks.json",
        user_file: "hooks.json",
        allows_comments: false,
        allows_bom: false,
        repeats_duplicates: true,
        label_field: "statusMessage",
        plain_label: None,
        timeout_units: 1,
        can_block_on_failure: true,
        require_enabled: require_trusted,
        next_step: "Start Codex, trust the project, and trust these hooks under /hooks. Until you \
            do, Codex skips them without a word, and nothing waits for you.",
    },
};

fn action(input: &Input) -> Result<Action> {
    Ok(match input.tool()? {
        "apply_patch" => {
            let sections = apply_patch::parse(&input.text("command")?).map_err(Error::new)?;
            Action::Edit(Edit::Patch { folder: input.cwd.clone(), sections })
        }
        "Bash" => Action::Command { command: input.text("command")?, folder: input.cwd.clone() },
        "update_plan" => input.tasks("plan", "step"),
        _ => Action::Other,
    })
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
    const TAIL: u64 = 1 << 20;
    let (mut transcript, mut tail) =
        (File::open(input.transcript_path.as_ref()?).ok()?, Vec::new());
    transcript
        .seek(SeekFrom::Start(transcript.metadata().ok()?.len().saturating_sub(TAIL)))
        .ok()?;
    transcript.read_to_end(&mut tail).ok()?;
    let mut records = tail.rsplit_str("\n").flat_map(serde_json::from_slice::<Value>);
    let record = records.find(|record| record["payload"]["role"].is_string())?;
    let message = Some(&record["payload"]).filter(|message| message["role"] == "assistant")?;
    Some(message["content"].as_array()?.iter().filter_map(|part| part["text"].as_str()).collect())
}

/// Codex skips a hook until the user has trusted it, and records that by the hook's place.
fn require_trusted(file: &Path, _: &Workspace) -> Result<()> {
    let settings = std::fs::read_to_string(HOOKS.installation.home()?.join("config.toml"));
    let settings: DocumentMut = settings.unwrap_or_default().parse().unwrap_or_default();
    for (event, [group, index], _) in SettingsFile::read(&HOOKS, file)?.installed()? {
        let key = format!("{}:{event}:{group}:{index}", file.display());
        let plain = |key: &str| key.replace('_', "").to_lowercase();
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
