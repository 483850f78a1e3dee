//! `index`: brings the search index up to date, and says what else it covers.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use clap::{Args, Subcommand};
use countersign_builder::fetch::Fetch;
use countersign_builder::runtime::block_on;
use countersign_builder::search::Search;
use countersign_knowledge::convert::{self, Format};
use countersign_knowledge::{Progress, Skipped};
use countersign_review::runs::Run;
use countersign_text::visible::one_line;
use countersign_workspace::files::{self, INPUT_LIMIT};
use countersign_workspace::{Context, Error, Result, count};

use super::draw;
use super::exit::Exit;
use crate::session::Session;
use countersign_workspace::process::limit_this_process;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct IndexArguments {
    #[command(subcommand)]
    command: Option<IndexCommand>,
    /// Start afresh, and try skipped files again; what was added is kept
    #[arg(long)]
    rebuild: bool,
}

#[derive(Subcommand)]
enum IndexCommand {
    /// Add files, folders, web pages or the summary of a finished run
    Add {
        /// A path, a URL, or run:ID
        #[arg(required = true)]
        sources: Vec<String>,
    },
    /// Take out something that was added
    Remove {
        #[arg(required = true)]
        sources: Vec<String>,
    },
    /// Print what was added
    List,
}

/// How many skipped files a search names as it meets them.
pub const SKIPS_SHOWN: usize = 10;

impl IndexArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let search = open(session, 0)?;
        let index = &search.index;
        let mut exit = Exit::Done;
        match &self.command {
            None if self.rebuild => index.clear()?,
            None => {}
            Some(IndexCommand::Add { sources }) => {
                let refusals = sources.iter().filter_map(|it| add(session, &search, it).err());
                let mut refusals = Vec::from_iter(refusals);
                let last = if refusals.len() == sources.len() { refusals.pop() } else { None };
                refusals.iter().for_each(draw::error);
                last.map_or(Ok(()), Err)?;
                exit = Exit::done_if(refusals.is_empty());
            }
            Some(IndexCommand::Remove { sources }) => {
                sources.iter().try_for_each(|it| index.remove(it, &session.folder.join(it)))?;
            }
            Some(IndexCommand::List) => {
                for added in index.added()? {
                    let gone = if added.path.exists() { "" } else { " (missing)" };
                    let name = added.name.unwrap_or_else(|| session.workspace.name(&added.path));
                    say!("{}{gone}", one_line(&name, usize::MAX));
                }
                return Ok(Exit::Done);
            }
        }
        let summary = index.update()?;
        summary.skipped.iter().for_each(show_skipped);
        say!("Indexed {} in {}.", count(summary.passages, "passage"), count(summary.files, "file"));
        if let Err(error) = block_on(search.embed_all()) {
            draw::error(&error.during("only words are indexed so far"));
            return Ok(Exit::Unfinished);
        }
        Ok(exit)
    }
}

fn add(session: &Session, Search { index, .. }: &Search, source: &str) -> Result<()> {
    if source.starts_with("http://") || source.starts_with("https://") {
        let private = session.peer.settings(&session.workspace)?.fetch.private;
        index.add_text(source, &block_on(Fetch::new(source, &private).run())?.text)
    } else if let Some(id) = source.strip_prefix("run:") {
        let run = session.named_run(Some(id.to_owned()))?;
        index.add_text(&format!("run:{}", run.id), &summary(&run)?)
    } else {
        index.add_path(&session.folder.join(source))
    }
}

fn summary(run: &Run) -> Result<String> {
    if run.status.is_live() {
        return Err(Error::new(format!("run {} is still {}", run.id, run.status))
            .hint("add it once it has ended"));
    }
    let section = |heading: String, text: &Option<String>| {
        format!("{heading}\n\n{}\n\n", text.as_deref().unwrap_or_default())
    };
    let steps = run.steps.iter().map(|step| section(format!("## {}", step.title), &step.summary));
    Ok(section(format!("# {} ({})", run.goal, run.status), &run.summary)
        + &String::from_iter(steps))
}

/// A search that shows its progress once it is slow, and names the first `skips` skipped files.
pub fn open(session: &Session, skips: usize) -> Result<Search> {
    let is_terminal = std::io::stderr().is_terminal();
    let pause = Duration::from_millis(if is_terminal { 200 } else { 5000 });
    let (shown, skipped) = (Mutex::new((Instant::now(), false)), AtomicUsize::new(0));
    let step = move |verb: &str, done: usize, total: usize, noun: &str| {
        let Ok(mut shown) = shown.lock() else { return };
        let (last, is_open) = *shown;
        if if done == total { is_open } else { last.elapsed() > pause } {
            let end = if is_terminal && done < total { '\r' } else { '\n' };
            draw::progress(format_args!("{verb} {done} of {}{end}", count(total, noun)));
            *shown = (Instant::now(), done < total);
        }
    };
    Ok(Search::new(&session.peer, &session.workspace)?.with_progress(move |event| match event {
        Progress::Waiting if is_terminal => {
            note!("Waiting for another process to finish indexing.")
        }
        Progress::Waiting => {}
        Progress::Rebuilding => note!("The index is damaged or outdated, and is being rebuilt."),
        Progress::Reading { done, total } => step("Read", done, total, "file"),
        Progress::Embedding { done, total } => step("Embedded", done, total, "passage"),
        Progress::Skipped(file) => match skipped.fetch_add(1, Ordering::Relaxed) {
            number if number < skips => show_skipped(file),
            number if number == skips && skips > 0 => {
                note!("More files were skipped; `countersign index` names them all.");
            }
            _ => {}
        },
    }))
}

fn show_skipped(Skipped { path, reason }: &Skipped) {
    note!("Skipped {}: {}.", one_line(path, usize::MAX), one_line(reason, 200));
}

/// The child process in which a document is turned into text.
pub fn read_document(format: &str) -> Result<Exit> {
    // The limit on time also ends a child whose parent has died.
    limit_this_process(convert::TIME_LIMIT.as_secs() + 1, 2 << 30);
    let format = Format::named(format).ok_or_else(|| Error::new("unknown format"))?;
    let text = format.to_text(&files::read_input("it", std::io::stdin(), INPUT_LIMIT)?);
    let output = text.as_ref().unwrap_or_else(|error| &error.cause);
    std::io::stdout().write_all(output.as_bytes()).context("cannot write the text")?;
    Ok(Exit::done_if(text.is_ok()))
}
