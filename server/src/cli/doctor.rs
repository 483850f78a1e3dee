//! `doctor`: tries each link between an agent and the developer.

use countersign_agents::adapter::Hooks;
use countersign_agents::{adapters, setup};
use countersign_builder::models::Model;
use countersign_builder::runtime::block_on;
use countersign_builder::sandbox::Sandbox;
use countersign_review::settings::Settings;
use countersign_text::visible::visible;
use countersign_workspace::{Error, Home, Result, count, polling, wake};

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
        let (style, word, error) = match finding {
            Ok(Finding::Sound(text)) => (GREEN, "ok", Error::new(text)),
            Ok(Finding::Absent(error)) => (YELLOW, "note", error),
            Err(error) => (RED, "error", error),
        };
        let Error { cause: text, hint, .. } = error.for_terminal();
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
    drop(wake::watch(&peer.home, || ()));
    if let Some(refusal) = polling::refusal() {
        report("watches", Ok(Finding::Absent(refusal)))?;
    }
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
        report(agent.name, hooks(agent, &session))?;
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
    let tried = if model.try_key().await? {
        "its server takes the key"
    } else {
        "its key could not be tried without spending a turn"
    };
    model.check_tools().await?;
    let reason = model.reason().unwrap_or("the settings name it");
    Ok(Finding::Sound(format!("{}, because {reason}; {tried}", model.name())))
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

fn hooks(agent: &'static Hooks, Session { peer, workspace, .. }: &Session) -> Result<Finding> {
    Ok(match setup::check(agent, &peer.home, workspace)? {
        Some(path) => Finding::Sound(format!("the hook in {} answers", path.display())),
        None => Finding::Absent(Error::new(format!(
            "not set up; `countersign setup {}` does that",
            agent.name
        ))),
    })
}
