//! `runs`, `stop`, `undo` and `redo`: lists runs, stops them and reverses their changes.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Subcommand;
use countersign_builder::plans::Report;
use countersign_review::runs::Run;
use countersign_review::undo::{UndoOptions, Undone};
use countersign_text::visible::one_line;
use countersign_workspace::paths::real_path;
use countersign_workspace::{Result, count};

use super::draw::{self, BOLD, DIM};
use super::exit::Exit;
use super::terminal::Terminal;
use crate::session::Session;
use countersign_workspace::{Home, ago};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum RunsCommand {
    /// List this workspace's runs, newest first
    Runs {
        #[arg(long)]
        json: bool,
    },
    /// Stop a run; the newest by default
    Stop { run: Option<String> },
    /// Revert what a run changed, and nothing else; the newest by default
    Undo {
        run: Option<String>,
        /// Only its newest step
        #[arg(long)]
        step: bool,
        /// Leave this file or folder as it is
        #[arg(long, value_name = "PATH")]
        skip: Vec<PathBuf>,
        /// Do not ask before reverting what commands changed
        #[arg(long, short)]
        yes: bool,
    },
    /// Take back a run's latest undo; the newest run by default
    Redo {
        run: Option<String>,
        /// Leave this file or folder as it is
        #[arg(long, value_name = "PATH")]
        skip: Vec<PathBuf>,
    },
}

impl RunsCommand {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let peer = &session.peer;
        match self {
            Self::Runs { json } => {
                let runs = peer
                    .runs()
                    .list(&session.workspace, u32::MAX)?
                    .into_iter()
                    .map(|run| Report::of(peer, run));
                let runs = runs.collect::<Result<Vec<_>>>()?;
                match json {
                    true => draw::json(&runs)?,
                    false if runs.is_empty() => note!("No runs yet."),
                    false => runs.iter().try_for_each(|run| {
                        draw::result(format_args!("{}", headline(run, &peer.home)))
                    })?,
                }
            }
            Self::Stop { run } => {
                note!("Stopped run {}.", peer.runs().stop(session.named_run(run)?.id)?.id)
            }
            Self::Undo { run, step, skip, yes } => {
                let run = session.named_run(run)?;
                let options = UndoOptions { step, skip: skipped(&run, &skip)? };
                if !yes && !confirm(session, &run, &options)? {
                    return Ok(Exit::Unfinished);
                }
                report(&run, "Undid", &peer.undo().run(run.id, &options)?)?;
            }
            Self::Redo { run, skip } => {
                let run = session.named_run(run)?;
                let options = UndoOptions { step: false, skip: skipped(&run, &skip)? };
                report(&run, "Redid", &peer.undo().redo(run.id, &options)?)?;
            }
        }
        Ok(Exit::Done)
    }
}

impl Session {
    /// The run of this id, else the newest.
    pub fn named_run(&self, id: Option<String>) -> Result<Run> {
        id.map_or_else(
            || self.peer.runs().newest(&self.workspace),
            |id| self.peer.runs().get(id.parse()?),
        )
    }
}

pub fn headline(run: &Report, home: &Home) -> String {
    let undone = if run.undone { ", undone" } else { "" };
    let (goal, changed) = (one_line(&run.goal, 100), count(run.changed.len(), "file"));
    let agent = one_line(&run.agent, 40);
    format!(
        "{BOLD}{}{BOLD:#} {}{undone}: {goal} {DIM}({agent}, {changed} changed, +{} -{}, {}){DIM:#}",
        run.id,
        run.standing(),
        run.added,
        run.removed,
        ago(run.started, home.now())
    )
}

/// Messages name files from the workspace's root, so that form is taken as well.
fn skipped(run: &Run, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let real = |path: &PathBuf| {
        real_path(&if path.exists() { path.clone() } else { run.workspace.root.join(path) })
    };
    paths.iter().map(real).collect()
}

fn confirm(Session { peer, .. }: &Session, run: &Run, options: &UndoOptions) -> Result<bool> {
    let paths = peer.undo().changed_by_commands(run.id, options)?;
    let asks = !paths.is_empty() && !run.status.is_live() && std::io::stdin().is_terminal();
    let Some(terminal) = asks.then(|| Terminal::open(&peer.home)).flatten() else {
        return Ok(true);
    };
    note!(
        "These changed while the run's commands ran. If you changed one yourself, leave it with --skip."
    );
    paths.iter().for_each(|path| note!("    {}", run.workspace.name(path)));
    let answer = terminal.ask("Revert them too? [y/N]", || Ok(false))?;
    Ok(answer.is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes")))
}

fn report(run: &Run, verb: &str, Undone { writes }: &Undone) -> Result<()> {
    say!("{verb} run {}.", run.id);
    if writes.is_empty() {
        say!("    no file needed a change");
    }
    for write in writes {
        let place = if write.editor.is_some() { " (in its unsaved buffer)" } else { "" };
        say!("    {}{place}", write.title(&run.workspace));
    }
    Ok(())
}
