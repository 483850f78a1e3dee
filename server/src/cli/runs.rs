//! `runs`, `stop`, `undo` and `redo`: lists runs, stops them and reverses their changes.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Subcommand;
use countersign_builder::plans::Report;
use countersign_review::runs::Run;
use countersign_review::undo::{UndoOptions, Undone};
use countersign_text::visible::one_line;
use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, Result, count};

use super::draw::{self, BOLD, DIM};
use super::exit::Exit;
use super::terminal::Terminal;
use crate::session::Session;
use countersign_agents::hook::end_turns_before_undo;
use countersign_review::Peer;
use countersign_workspace::{Home, ago};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum RunsCommand {
    /// List this workspace's newest runs
    Runs {
        /// The older ones too
        #[arg(long)]
        all: bool,
        /// All of them, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a run; the newest by default
    Stop { run: Option<String> },
    /// Revert what a run changed, and nothing else; by default the newest that changed something
    Undo {
        run: Option<String>,
        /// This run and all later ones, as one step
        #[arg(long, value_name = "RUN", conflicts_with_all = ["run", "step"])]
        since: Option<String>,
        /// Only its newest step
        #[arg(long)]
        step: bool,
        /// Leave this file or folder as it is
        #[arg(long, value_name = "PATH")]
        skip: Vec<PathBuf>,
        /// Do not ask before reverting what changed while commands ran, or stopping an idle turn
        #[arg(long, short)]
        yes: bool,
    },
    /// Take back a run's latest undo; by default that of the newest undone run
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
            Self::Runs { all, json } => list(session, all || json, json)?,
            Self::Stop { run } => {
                note!("Stopped run {}.", peer.runs().stop(session.named_run(run)?.id)?.id)
            }
            Self::Undo { run, since, step, skip, yes } => {
                end_turns_before_undo(peer)?;
                let is_since = since.is_some();
                let run = match since.or(run) {
                    Some(id) => peer.runs().get(id.parse()?)?,
                    None => newest_to_undo(session)?,
                };
                let options = UndoOptions { step, since: is_since, skip: skipped(&run, &skip)? };
                if !confirm(peer, &run, &options, yes)? {
                    return Ok(Exit::Unfinished);
                }
                report(&run, "Undid", &peer.undo().run(run.id, &options)?)?;
            }
            Self::Redo { run, skip } => {
                let run = match run {
                    Some(id) => peer.runs().get(id.parse()?)?,
                    None => peer.undo().newest_undone(&session.workspace)?,
                };
                let options = UndoOptions { skip: skipped(&run, &skip)?, ..UndoOptions::default() };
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

fn list(Session { peer, workspace, .. }: &Session, all: bool, json: bool) -> Result<()> {
    const NEWEST: usize = 20;
    let mut runs = peer.runs().list(workspace, if all { u32::MAX } else { NEWEST as u32 + 1 })?;
    let has_older = !all && runs.len() > NEWEST;
    runs.truncate(runs.len() - usize::from(has_older));
    let reports = || runs.into_iter().map(|run| Report::of(peer, run)).collect();
    let reports: Vec<_> = peer.store().read(reports)?;
    match json {
        true => draw::json(&reports)?,
        false if reports.is_empty() => note!("No runs yet."),
        false => {
            say!("{}", Vec::from_iter(reports.iter().map(|it| headline(it, &peer.home))).join("\n"))
        }
    }
    if has_older {
        note!(
            "{DIM}These are the newest {NEWEST}. `countersign runs --all` lists the older ones too.{DIM:#}"
        );
    }
    Ok(())
}

pub fn headline(run: &Report, home: &Home) -> String {
    let undone = match (run.undone, run.partly_undone) {
        (true, _) => ", undone",
        (_, true) => ", partly undone",
        _ => "",
    };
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

/// The newest run that changed something, which is named if it is not the newest of all.
fn newest_to_undo(Session { peer, workspace, .. }: &Session) -> Result<Run> {
    peer.checkpoints().finish_abandoned(workspace)?;
    let run = peer.undo().newest(workspace)?;
    if peer.runs().list(workspace, 1)?.iter().any(|newest| newest.id != run.id) {
        note!("The newest run that changed something is {}: {}", run.id, one_line(&run.goal, 100));
    }
    Ok(run)
}

/// Asks about all that is in doubt, unless the answer is `yes`. With no terminal it is no.
fn confirm(peer: &Peer, run: &Run, options: &UndoOptions, yes: bool) -> Result<bool> {
    let terminal = || std::io::stdin().is_terminal().then(|| Terminal::open(&peer.home)).flatten();
    let agrees = |terminal: Terminal, question: &str| {
        let answer = terminal.ask(&format!("{question} [y/N]"), || Ok(false))?;
        Result::<_>::Ok(answer.is_some_and(|it| matches!(&*it.to_lowercase(), "y" | "yes")))
    };
    for live in peer.undo().covered(run.id, options)?.iter().filter(|it| it.status.is_live()) {
        let question = format!("Run {} is still live, but seems idle. Stop it?", live.id);
        let asks = || terminal().map_or(Ok(false), |terminal| agrees(terminal, &question));
        if !(peer.undo().is_resting(live)? && (yes || asks()?)) {
            // The undo itself says why it is refused.
            return Ok(true);
        }
        peer.runs().stop(live.id)?;
    }
    let paths = peer.undo().changed_by_commands(run.id, options)?;
    if yes || paths.is_empty() {
        return Ok(true);
    }
    note!(
        "These changed while the run's commands ran. If you changed one yourself, leave it with --skip."
    );
    paths.iter().for_each(|path| note!("    {}", run.workspace.name(path)));
    for warning in peer.undo().overlaps(run.id, options)? {
        note!("{warning}");
    }
    let unasked =
        Error::conflict(format!("cannot undo run {}: there is no terminal to ask in", run.id));
    agrees(
        terminal().ok_or(unasked.terminal_hint("add `--yes` to revert these files too"))?,
        "Revert them too?",
    )
}

fn report(run: &Run, verb: &str, undone: &Undone) -> Result<()> {
    let Undone { writes, not_restored, rescued, .. } = undone;
    say!("{verb} {}.", undone.run_names());
    if writes.is_empty() {
        say!("    no file needed a change");
    }
    for write in writes {
        let place = if write.editor.is_some() { " (in its unsaved buffer)" } else { "" };
        say!("    {}{place}", write.title(&run.workspace));
    }
    for path in not_restored {
        say!("    {} is ignored, and cannot be restored", run.workspace.name(path));
    }
    if let Some(folder) = rescued {
        say!("    what it had moved in from outside is now in {}", folder.display());
    }
    Ok(())
}
