//! `mode`: shows or sets whether hooked agents' edits wait.

use clap::{Args, ValueEnum};
use countersign_review::settings::Mode;
use countersign_workspace::{Result, Workspace};

use super::exit::Exit;
use super::terminal::Terminal;
use crate::session::Session;

#[derive(Args)]
pub struct ModeArguments {
    /// For each work tree of this repository, from the next edit on
    mode: Option<Choice>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    /// Approve each edit first
    Copilot,
    /// Let edits through, and read them afterwards
    Autopilot,
}

impl ModeArguments {
    pub fn run(self, Session { peer, workspace, .. }: &Session) -> Result<Exit> {
        match self.mode {
            Some(Choice::Copilot) => peer.choose_mode(Some(workspace), Mode::Copilot)?,
            Some(Choice::Autopilot) => peer.choose_mode(Some(workspace), Mode::Autopilot)?,
            None => {}
        }
        let hooks = peer.settings(workspace)?.hooks;
        say!("{}", hooks.mode.unwrap_or_default().name());
        note!("In this repository {}.", hooks.meaning());
        Ok(Exit::Done)
    }
}

/// Asks for the mode, if none has been chosen and a person is at the terminal.
pub fn ask(Session { peer, workspace, .. }: &Session, scope: Option<&Workspace>) -> Result<()> {
    const QUESTION: &str = "Approve each edit first (a), or read afterwards (r)?";
    let Some(terminal) = Terminal::open(&peer.home) else { return Ok(()) };
    while peer.settings(workspace)?.hooks.mode.is_none() {
        let answer = terminal.ask(QUESTION, || Ok(false))?.unwrap_or_default();
        match &*answer.to_lowercase() {
            "a" | "approve" => peer.choose_mode(scope, Mode::Copilot)?,
            "r" | "read" => peer.choose_mode(scope, Mode::Autopilot)?,
            "" => break,
            _ => {}
        }
    }
    let meaning = peer.settings(workspace)?.hooks.meaning();
    note!("Now {meaning}. Switch at any time with `countersign mode`.");
    Ok(())
}
