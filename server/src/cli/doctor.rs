//! `doctor`: tries each link between an agent and the developer.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use countersign_agents::adapter::Hooks;
use countersign_agents::adapters;
use countersign_agents::call::Phase;
use countersign_agents::guard::SELF_APPROVAL;
use countersign_agents::settings_file::{self, SettingsFile};
use countersign_builder::models::Model;
use countersign_builder::runtime::block_on;
use countersign_builder::sandbox::Sandbox;
use countersign_review::settings::Settings;
use countersign_text::visible::visible;
use countersign_workspace::{Context, Error, Home, Result, Workspace, count};
use serde_json::json;

use super::draw::{CYAN, GREEN, RED, YELLOW};
use super::exit::Exit;
use crate::session::Session;

enum Finding {
    Sound(String),
    /// Something that is absent, and that not everybody needs.
    Absent(Error),
}

/// Ends unfinished if anything that is set up does not work.
pub fn run(home: Home) -> Result<Exit> {
    let mut is_sound = true;
    let mut report = |subject: &str, finding: Result<Finding>| {
        is_sound &= finding.is_ok();
        let (style, word, text, hint) = match finding {
            Ok(Finding::Sound(text)) => (GREEN, "ok", text, None),
            Ok(Finding::Absent(Error { cause, hint, .. })) => (YELLOW, "note", cause, hint),
            Err(Error { cause, hint, .. }) => (RED, "error", cause, hint),
        };
        say!("{style}{word:<5}{style:#} {subject}: {}", visible(&text));
        if let Some(hint) = hint {
            say!("      {CYAN}hint:{CYAN:#} {}", visible(&hint));
        }
        Ok::<_, Error>(())
    };
    let session = Session::open(home).and_then(|session| {
        // Takes the lock that every write needs.
        session.peer.atomically(|| Ok(()))?;
        Ok(session)
    });
    let session = match session {
        Ok(session) => session,
        Err(error) => return report("store", Err(error)).map(|()| Exit::Unfinished),
    };
    let Session { peer, workspace, .. } = &session;
    let log = crate::log::path(&peer.home);
    let place = format!("in {}, with the log {}", peer.home.data.display(), log.display());
    report("store", Ok(Finding::Sound(place)))?;
    report("workspace", Ok(Finding::Sound(workspace.root.display().to_string())))?;

    let settings = peer.settings(workspace);
    report("settings", settings.clone().map(|settings| trust(&session, &settings)))?;
    if let Ok(settings) = &settings {
        report("model", block_on(model(settings)))?;
    }
    let sandbox = block_on(Sandbox::detect(&workspace.root));
    let works = |_| Finding::Sound("the Builder's commands run in bubblewrap".into());
    report("sandbox", Ok(sandbox.map_or_else(Finding::Absent, works)))?;
    report("editors", editors(&session))?;
    for agent in adapters::with_hooks() {
        report(agent.name, hooks(agent, workspace))?;
    }
    Ok(Exit::done_if(is_sound))
}

fn trust(Session { peer, .. }: &Session, settings: &Settings) -> Finding {
    match &settings.untrusted {
        Some(file) => Finding::Absent(
            Error::new(format!("{} is not trusted, so most of it is left out", file.display()))
                .hint("read it, then run `countersign trust`"),
        ),
        None => Finding::Sound(format!("yours belong in {}", peer.home.settings_file().display())),
    }
}

async fn model(settings: &Settings) -> Result<Finding> {
    let model = match Model::resolve(settings.model.as_deref()).await {
        Err(error) if settings.model.is_none() => {
            return Ok(Finding::Absent(error.during("none, which only the Builder needs")));
        }
        other => other?,
    };
    model.check_tools().await?;
    let reason = model.reason().unwrap_or("the settings name it");
    Ok(Finding::Sound(format!("{}, because {reason}; no turn was spent to try it", model.name())))
}

fn editors(Session { peer, workspace, .. }: &Session) -> Result<Finding> {
    Ok(match peer.editors().on(workspace)?.len() {
        0 => Finding::Absent(
            Error::new("none is attached")
                .hint("open this folder in an editor that starts `countersign lsp`"),
        ),
        attached => Finding::Sound(format!("{} attached", count(attached, "editor"))),
    })
}

fn hooks(agent: &'static Hooks, workspace: &Workspace) -> Result<Finding> {
    let setup = format!("countersign setup {}", agent.name);
    let (wanted, mut places) = (settings_file::entries(agent)?, Vec::new());
    for (scope, option) in [(Some(workspace), ""), (None, " --user")] {
        let path = agent.installation.file(scope)?;
        let mut document = SettingsFile::read(agent, &path)?;
        if document.installed()?.is_empty() || places.contains(&path) {
            continue;
        }
        let (found, name) = (document.text(), path.display());
        document.install(&wanted)?;
        let mend = |cause| Err(Error::new(cause).hint(format!("mend it with `{setup}{option}`")));
        if document.is_unreadable() {
            return mend(format!("{name} starts with a BOM, which {} cannot read", agent.title));
        } else if document.text() != found {
            return mend(format!("the hooks in {name} differ from what this program installs"));
        }
        (agent.installation.require_enabled)(&path, workspace)?;
        places.push(path);
    }
    let path = match &places[..] {
        [] => return Ok(Finding::Absent(Error::new(format!("not set up; `{setup}` does that")))),
        [_, _] if agent.installation.repeats_duplicates => {
            return Err(Error::new("it is set up twice, and so would ask about everything twice")
                .hint(format!("take this project's hooks out with `{setup} --remove`")));
        }
        [path, ..] => path,
    };
    // The command is our own, so nothing from the repository is run.
    for ((event, phase), (_, hook)) in agent.events.iter().zip(&wanted) {
        if *phase == Phase::Before {
            call(agent, event, hook["command"].as_str().unwrap_or_default(), &workspace.root)?;
        }
    }
    Ok(Finding::Sound(format!("the hook in {} answers", path.display())))
}

/// Calls the hook as the agent does, about a command that it has to deny.
fn call(agent: &'static Hooks, event: &str, command: &str, folder: &Path) -> Result<()> {
    let input = json!({
        "session_id": "doctor", "cwd": folder.to_string_lossy(), "hook_event_name": event,
        "tool_name": agent.shell_tool,
        "tool_input": { "command": "countersign approve" },
    });
    let called = || {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = shell.stderr(Stdio::piped()).spawn()?;
        child.stdin.take().map(|mut pipe| write!(pipe, "{input}")).transpose()?;
        child.wait_with_output()
    };
    let output = called().context("cannot call the hook")?;
    match String::from_utf8_lossy(&output.stdout).contains(SELF_APPROVAL) {
        true => Ok(()),
        false => Err(Error::new(String::from_utf8_lossy(&output.stderr).trim()))
            .context("the hook did not deny what it must"),
    }
}
