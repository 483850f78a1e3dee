//! `demo`: a scratch project with an agent's unread work in it, and then a real build.

use std::io::IsTerminal;
use std::path::Path;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use countersign_builder::build::BuildRequest;
use countersign_builder::driver::{Event, Observer};
use countersign_builder::launch::LiveRun;
use countersign_builder::models::{Model, ModelChoice};
use countersign_builder::runtime::block_on;
use countersign_review::Peer;
use countersign_review::gate::Decision;
use countersign_review::proposals::Proposal;
use countersign_review::runs::{NewRun, RunKind, Status};
use countersign_review::settings::Mode;
use countersign_review::undo::UndoOptions;
use countersign_text::visible::{one_line, visible};
use countersign_workspace::files::{self, File};
use countersign_workspace::{Context, Error, Home, Result, Workspace, count};

use super::draw::{self, BOLD, DIM};
use super::exit::Exit;
use super::neovim;
use super::terminal::Terminal;
use super::{changes, unread, unread_prompt};
use crate::session::Session;
use countersign_builder::plans::Report;
use countersign_review::unread::HunkRef;
use countersign_workspace::process::{self, Process};

#[derive(Args)]
pub struct DemoArguments {
    /// Where to review; by default the first of these that is installed
    #[arg(long = "in", value_name = "PLACE")]
    place: Option<Place>,
    /// Play scripted replies even if a model is set up
    #[arg(long)]
    scripted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Place {
    Neovim,
    Vscode,
    Terminal,
}

const GOAL: &str = "Let an invoice take a percentage discount before tax, and test it";
const REPLIES: &str = include_str!("../../../fixtures/demo/replies.json");
const NEOVIM_SCRIPT: &str = include_str!("../../../fixtures/demo/neovim.lua");
const MAIN_FILE: &str = "invoice.py";
const PROJECT: [(&str, &str); 4] = [
    ("customers.py", include_str!("../../../fixtures/demo/project/customers.py")),
    ("test_customers.py", include_str!("../../../fixtures/demo/project/test_customers.py")),
    (MAIN_FILE, include_str!("../../../fixtures/demo/project/invoice.py")),
    ("test_invoice.py", include_str!("../../../fixtures/demo/project/test_invoice.py")),
];

/// The prompts and patches of the turns that an agent has already taken, unasked.
const EARLIER_TURNS: [(&str, &str); 2] = [
    (
        "Show a customer's city beside their name",
        include_str!("../../../fixtures/demo/first-turn.patch"),
    ),
    ("Put the city in brackets", include_str!("../../../fixtures/demo/second-turn.patch")),
];

impl DemoArguments {
    pub fn run(self, home: Home) -> Result<Exit> {
        let place = self.place()?;
        let session = scratch_project(home)?;
        let folder = visible(&session.folder.to_string_lossy()).into_owned();
        note!("The demo works in a scratch project: {folder}");
        note!("An agent has worked there for two turns, and you have not read what it wrote.");
        // Where nobody decides, no real model gets to run commands.
        let scripted = self.scripted || place.is_none() || !has_model(&session)?;
        let mut model = ModelChoice::FromSettings;
        if scripted {
            model = ModelChoice::Given(Model::scripted(REPLIES)?);
            note!("The model's replies are scripted, so they take no notice of what you decide.");
            note!("All else is real.");
        }
        let request = BuildRequest {
            goal: Some(GOAL.to_owned()),
            model,
            mode: Some(Mode::Copilot),
            ..BuildRequest::default()
        };
        let exit = match place {
            None => return block_on(unattended(&session, request)),
            Some(Place::Neovim) => block_on(in_neovim(&session, request, scripted))?,
            Some(Place::Vscode) => {
                let mut code = process::command("code");
                code.arg(&session.folder).arg(session.folder.join(MAIN_FILE));
                code.status().context("cannot start VS Code")?;
                note!("In VS Code, trust the folder and open Countersign's side bar.");
                super::build::build(&session, request)?
            }
            Some(Place::Terminal) => {
                if let Some(terminal) = Terminal::open(&session.peer.home) {
                    unread_prompt::go_through(&terminal, &session.peer, &session.workspace, &[])?;
                }
                note!("\nNow the Builder gets a goal. It asks before each edit.");
                super::build::build(&session, request)?
            }
        };
        note!(
            "In {folder}, try `countersign unread`, `countersign runs`, `countersign undo` and `countersign redo`."
        );
        Ok(exit)
    }

    /// Where the developer will review, or `None` if there is no terminal to ask on.
    fn place(&self) -> Result<Option<Place>> {
        let attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
        let lacks = |cause, hint| Err(Error::new(cause).hint(hint));
        match self.place {
            Some(Place::Vscode) if !has_extension() => lacks(
                "`code` does not list Countersign's extension",
                "install it, or use `--in terminal`",
            ),
            Some(Place::Vscode) => Ok(self.place),
            None if !attended => Ok(None),
            Some(_) if !attended => {
                lacks("there is no terminal to review in", "leave out `--in` to watch it play")
            }
            Some(Place::Neovim) if !neovim::is_installed() => lacks(
                "PATH has no `nvim` of version 0.11 or later",
                "install it, or use `--in terminal`",
            ),
            Some(place) => Ok(Some(place)),
            None if neovim::is_installed() => Ok(Some(Place::Neovim)),
            None if has_extension() => Ok(Some(Place::Vscode)),
            None => Ok(Some(Place::Terminal)),
        }
    }
}

fn has_extension() -> bool {
    process::command("code").arg("--list-extensions").output().is_ok_and(|listed| {
        String::from_utf8_lossy(&listed.stdout).lines().any(|name| name.ends_with(".countersign"))
    })
}

/// Makes the scratch project. It is kept after the demo, so that the run can be looked at and
/// undone.
fn scratch_project(home: Home) -> Result<Session> {
    let made = tempfile::Builder::new().prefix("countersign-demo-").tempdir();
    let workspace = Workspace::at(&made.context("cannot make a scratch folder")?.keep())?;
    for (name, text) in PROJECT {
        files::write(&workspace.root.join(name), &File::new(text.into()))?;
    }
    let peer = Peer::open(home)?;
    for (goal, patch) in EARLIER_TURNS {
        let new = NewRun::new(&workspace, RunKind::Turn { process: Process::this() }, "demo", goal);
        let run = peer.runs().start(NewRun { mode: Mode::Autopilot, ..new })?.id;
        let checkpoint = peer.checkpoints().begin(run, "apply a patch")?;
        for change in peer.gate().patched(&workspace, &workspace.root, patch.as_bytes())? {
            change.after.map(|file| files::write(&change.path, &file)).transpose()?;
        }
        peer.checkpoints().finish(checkpoint)?;
        peer.runs().end(run, Status::Done, None)?;
    }
    Ok(Session { peer, folder: workspace.root.clone(), workspace })
}

fn has_model(Session { peer, workspace, .. }: &Session) -> Result<bool> {
    let model = block_on(ModelChoice::FromSettings.resolve(&peer.settings(workspace)?));
    match &model {
        Ok(model) => note!("It uses {}; `--scripted` needs no model.", visible(model.name())),
        Err(error) => note!("{DIM}It uses no model: {}.{DIM:#}", visible(&error.cause)),
    }
    Ok(model.is_ok())
}

/// This process drives the run, and Neovim is one more peer.
async fn in_neovim(session: &Session, request: BuildRequest, scripted: bool) -> Result<Exit> {
    let Session { peer, workspace, .. } = session;
    let plugin = tempfile::tempdir().context("cannot make a scratch folder")?;
    let script = plugin.path().join("demo.lua");
    neovim::unpack(plugin.path(), std::env::current_exe().context("cannot find this program")?)?;
    std::fs::write(&script, NEOVIM_SCRIPT).context(script.display())?;

    let build = LiveRun::build(peer.home.clone(), workspace, request, Arc::new(|_| {})).await?;
    let id = build.opening().0;
    let editor = async {
        let ended = nvim(&workspace.root, &script, scripted).status().await;
        peer.runs().end(id, Status::Stopped, None)?;
        ended.context("cannot start Neovim")
    };
    let (run, editor) = tokio::join!(build.work(), editor);
    editor?;
    say!("{}", super::runs::headline(&Report::of(peer, run?)?, &peer.home));
    Ok(Exit::Done)
}

fn nvim(folder: &Path, script: &Path, scripted: bool) -> tokio::process::Command {
    let mut nvim = tokio::process::Command::new("nvim");
    // A copy of the plugin that the user has installed may be of another version.
    nvim.args(["--cmd", "let g:loaded_countersign = 1", "-S"]).arg(script).arg(MAIN_FILE);
    nvim.current_dir(folder).env("COUNTERSIGN_DEMO", if scripted { "scripted" } else { "model" });
    nvim
}

/// Plays the developer's part too: keeps what is unread, approves each of the script's proposals,
/// then undoes.
async fn unattended(
    Session { peer, workspace, .. }: &Session,
    request: BuildRequest,
) -> Result<Exit> {
    note!("There is no terminal to ask you on, so the demo keeps and approves everything itself.");
    let files = peer.unread().list(workspace, &[])?;
    files.iter().for_each(|file| note!("\n{}", changes::whole_file(workspace, file)));
    unread::keep(peer, workspace, &Vec::from_iter(files.iter().flat_map(HunkRef::all_of)))?;
    let home = peer.home.clone();
    let observer: Observer = Arc::new(move |event| match event {
        Event::Waiting(proposal) => approve(&home, proposal),
        Event::Activity(text) => note!("{DIM}· {}{DIM:#}", one_line(text, 300)),
        Event::Text(_) => {}
    });
    let run = LiveRun::build(peer.home.clone(), workspace, request, observer).await?.work().await?;
    let report = Report::of(peer, run)?;
    say!("{}", super::runs::headline(&report, &peer.home));
    let undone = peer.undo().run(report.id, &UndoOptions::default())?;
    say!("Undid run {}: {} as before.", report.id, count(undone.writes.len(), "file"));
    note!("To decide for yourself, run {BOLD}countersign demo{BOLD:#} in a terminal.");
    Ok(Exit::done_if(report.status == Status::Done))
}

/// Shows and approves a proposal. A failure stops the run, which would otherwise wait for ever.
fn approve(home: &Home, proposal: &Proposal) {
    let approved = Peer::open(home.clone()).and_then(|peer| {
        note!("\n{}\n", draw::proposal(&peer, proposal)?);
        peer.gate()
            .decide(proposal.id, &Decision::approve())
            .inspect_err(|_| drop(peer.runs().end(proposal.run, Status::Stopped, None)))
    });
    approved.iter().for_each(|decided| note!("{}: {}", decided.id, decided.tally()));
    approved.err().iter().for_each(draw::error);
}
