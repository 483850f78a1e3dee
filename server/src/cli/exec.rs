//! `exec`: any program as a run, with the terminal and the standard streams left to it.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitStatus;
use std::sync::Arc;

use clap::Args;
use countersign_builder::runtime::block_on;
use countersign_review::runs::Status;
use countersign_review::{Peer, RunId};
use countersign_workspace::{Context, Error, RUN_VARIABLE, Result, count, wake};
use tokio::process::{Child, Command};
use tokio::sync::Notify;

use super::draw::{DIM, YELLOW};
use super::exit::Exit;
use crate::session::Session;
use countersign_builder::plans::Report;
use countersign_review::runs::{NewRun, RunKind};
use countersign_workspace::process::{self, Signal, Signals, Watchdog, died_of_interrupt};
use countersign_workspace::terminal::Tty;

#[derive(Args)]
pub struct ExecArguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl ExecArguments {
    pub fn run(self, Session { peer, workspace, .. }: &Session) -> Result<Exit> {
        let goal = shell_words::join(self.command.iter().map(|word| word.to_string_lossy()));
        let (run, _driving) = peer.atomically(|| {
            let run = peer.runs().start(NewRun::new(workspace, RunKind::Exec, "exec", &goal))?.id;
            Ok((run, peer.runs().drive(run)?))
        })?;
        let ending = peer.checkpoints().begin(run, &goal).and_then(|checkpoint| {
            if let Some(notice) = peer.checkpoints().coverage_notice(workspace)? {
                note!("{DIM}{notice}{DIM:#}");
            }
            let ending = block_on(supervise(peer, run, &self.command));
            peer.checkpoints().finish(checkpoint)?;
            ending
        });
        let (status, summary) =
            ending.clone().unwrap_or_else(|error| (Status::Failed, Some(error.cause)));
        let status = peer.runs().end(run, status, summary)?.status;
        ending?;
        report(peer, run)?;
        Ok(Exit::done_if(status == Status::Done))
    }
}

/// Runs the program to its end, and returns the run's status and summary.
async fn supervise(
    peer: &Peer,
    run: RunId,
    words: &[OsString],
) -> Result<(Status, Option<String>)> {
    let mut signals =
        Signals::listen(&[Signal::Interrupt, Signal::Quit, Signal::Terminate, Signal::HangUp])?;
    let changed = Arc::new(Notify::new());
    let bell = changed.clone();
    let _watch = wake::watch(&peer.home, move || bell.notify_one());
    if !peer.runs().get(run)?.status.is_live() {
        return Ok((Status::Stopped, None));
    }
    let terminal = Tty::open();
    let (mut child, mut watchdog) = spawn(words, run)?;
    // The terminal sends Ctrl-C to the program too, and an interactive one may live through it.
    let mut interrupted = false;
    let exit = loop {
        tokio::select! {
            biased;
            signal = signals.next() => {
                let is_typed = matches!(signal, Signal::Interrupt | Signal::Quit)
                    && terminal.as_ref().is_some_and(Tty::is_in_front);
                if is_typed { interrupted = true } else { break None }
            }
            exit = child.wait() => break Some(exit.context("cannot wait for the program")?),
            () = changed.notified() => if !peer.runs().get(run)?.status.is_live() { break None },
        }
    };
    let was_cut =
        |exit: &ExitStatus| died_of_interrupt(*exit) || (interrupted && exit.code() == Some(130));
    if let Some(exit) = exit.filter(|exit| !was_cut(exit)) {
        // What a program leaves running on purpose, such as a build server, stays.
        watchdog.dismiss().await;
        return Ok(match exit.success() {
            true => (Status::Done, None),
            false => (Status::Failed, Some(exit.to_string())),
        });
    }
    let _ = tokio::join!(watchdog.end_all(), child.wait());
    terminal.iter().for_each(Tty::restore_modes);
    Ok((Status::Stopped, None))
}

fn spawn(words: &[OsString], run: RunId) -> Result<(Child, Watchdog)> {
    let mut command = Command::from(process::command(&words[0]));
    command.args(&words[1..]).env(RUN_VARIABLE, run.to_string());
    Watchdog::spawn(command).map_err(|error| {
        let name = words[0].to_string_lossy();
        match error.kind() {
            ErrorKind::NotFound => Error::new(format!("there is no program {name}"))
                .hint("for a shell's command line, use `countersign exec -- sh -c '…'`"),
            _ => Error::new(format!("cannot start {name}: {error}")),
        }
    })
}

fn report(peer: &Peer, run: RunId) -> Result<()> {
    let run = peer.runs().get(run)?;
    let (id, workspace) = (run.id, run.workspace.clone());
    let summary = run.summary.as_ref().map(|why| format!(" ({why})")).unwrap_or_default();
    let report = Report::of(peer, run)?;
    note!("Run {id} {}{summary}: {} changed.", report.status, count(report.changed.len(), "file"));
    let entries = peer.journal().history(id)?.standing;
    for path in entries.iter().flat_map(|entry| entry.uncovered().iter().chain(entry.ignored())) {
        note!(
            "{YELLOW}{} changed too, and undo cannot restore it.{YELLOW:#}",
            workspace.name(path)
        );
    }
    if !report.changed.is_empty() {
        note!(
            "Read it in your editor or with `countersign unread`, or take it all back with `countersign undo {id}`."
        );
    }
    Ok(())
}
