//! The command line. Results go to standard output, and progress to standard error.

#[macro_use]
mod draw;

mod ask;
mod build;
mod changes;
mod comments;
mod demo;
mod doctor;
mod exec;
mod exit;
mod hook;
mod index;
mod mode;
mod neovim;
mod proposals;
mod pull_requests;
mod repair;
mod reviews;
mod runs;
mod search;
mod setup;
mod show;
mod status;
mod terminal;
mod unread;
mod unread_prompt;

use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use countersign_agents::adapters::run_unasked;
use countersign_text::visible::visible;
use countersign_workspace::paths::real_path;
use countersign_workspace::{ErrorKind, Home, Result, developers_act};

use self::exit::Exit;
use crate::session::Session;
use countersign_workspace::process::LastingProgram;

/// Review a coding agent's work in your editor.
#[derive(Parser)]
#[command(name = "countersign", version)]
#[command(after_help = "Exit status: 0 done, 1 in conflict or not finished, 2 error.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Deferred, so that a start builds the arguments of one command only.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    #[command(flatten)]
    Workspace(WorkspaceCommand),
    /// Try Countersign on a scratch copy of a small project
    Demo(demo::DemoArguments),
    /// Serve an editor on standard input and output
    Lsp {
        /// Some editors pass this; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Answer an agent's hook; `setup` installs it
    Hook(hook::HookArguments),
    /// Serve an agent that speaks MCP, on standard input and output
    Mcp,
    /// Check the store, the settings, the model, the sandbox, editors and agents' hooks
    Doctor,
    #[command(name = countersign_knowledge::convert::COMMAND, hide = true)]
    ReadDocument { format: String },
    #[command(name = crate::upkeep::COMMAND, hide = true)]
    Upkeep,
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
#[command(defer = true)]
enum WorkspaceCommand {
    /// Show each work tree of the repository: its agents, and what waits or is unread
    Status(status::StatusArguments),
    #[command(flatten)]
    Unread(unread::UnreadCommand),
    #[command(flatten)]
    Comments(comments::CommentsCommand),
    /// Put files before the developer, wait for one decision, and print the feedback
    Review(reviews::ReviewArguments),
    /// Publish the drafts as one review on a pull request
    Post(pull_requests::PostArguments),
    #[command(flatten)]
    Proposals(proposals::ProposalsCommand),
    /// Show a proposal, a run, a comment or a review
    Show(show::ShowArguments),
    #[command(flatten)]
    Build(build::BuildCommand),
    /// Mend what the project's checks find
    Repair(repair::RepairArguments),
    #[command(flatten)]
    Runs(runs::RunsCommand),
    /// Run any program, then keep, revert or undo what it changed
    Exec(exec::ExecArguments),
    /// Answer a question about the workspace, with citations
    Ask(ask::AskArguments),
    /// Find passages in the workspace and in what was added to its index
    Search(search::SearchArguments),
    /// Bring the search index up to date, or add documents to it
    Index(index::IndexArguments),
    /// Connect an agent to Countersign, by adding hooks to its settings, or install Neovim's plugin
    Setup(setup::SetupArguments),
    /// Show or set whether hooked agents' edits wait in this repository
    Mode(mode::ModeArguments),
    /// Let this project's countersign.toml take effect, until it next changes
    Trust,
    /// Bring back the last automatic backup of a store that was damaged
    Restore,
}

pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match guard(&matches).and_then(|()| run(cli.command)) {
        Ok(Exit::Done) => ExitCode::SUCCESS,
        Ok(Exit::Unfinished) => ExitCode::from(1),
        Err(error) => {
            draw::error(&error);
            ExitCode::from(if error.kind == ErrorKind::Conflict { 1 } else { 2 })
        }
    }
}

/// Refuses the developer's own commands inside a run.
fn guard(matches: &ArgMatches) -> Result<()> {
    let nested = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
    let act = developers_act(&Vec::from_iter(nested.map(|(name, _)| name)));
    act.map_or(Ok(()), |act| Home::from_environment(run_unasked())?.require_developer(act))
}

fn run(command: Command) -> Result<Exit> {
    let home = || {
        let home = Home::from_environment(run_unasked()).inspect(crate::log::start)?;
        if let Err(error) = LastingProgram::update_copy(&home) {
            tracing::warn!("{error}");
        }
        Result::<_>::Ok(home)
    };
    match command {
        Command::Workspace(command) => {
            let session = Session::open(home()?)?;
            if let Err(error) = countersign_builder::tools::hold_back_abandoned(&session.peer) {
                draw::error(&error);
            }
            // A checkpoint that cannot be finished must not lock the developer out of the rest.
            if let Err(error) = session.peer.checkpoints().finish_abandoned(&session.workspace) {
                tracing::warn!("cannot finish a checkpoint: {error}");
            }
            let home = session.peer.home.clone();
            let ended = command.run(&session);
            let kept_up = crate::upkeep::keep_up(&session.peer);
            drop(session);
            if let (Ok(_), Err(error)) = (&ended, kept_up) {
                draw::error(&countersign_review::set_aside_if_damaged(&home, error));
            }
            ended.map_err(|error| countersign_review::set_aside_if_damaged(&home, error))
        }
        Command::Demo(arguments) => arguments.run(home()?),
        Command::Lsp { .. } => Ok(Exit::done_if(crate::lsp::serve(home()?)?)),
        Command::Hook(arguments) => arguments.run(home()?),
        Command::Mcp => crate::mcp::serve(home()?).map(|()| Exit::Done),
        Command::Doctor => doctor::run(home()?),
        Command::ReadDocument { format } => index::read_document(&format),
        Command::Upkeep => crate::upkeep::run(home()?).map(|()| Exit::Done),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "countersign", &mut script);
            say!("{}", String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Done)
        }
    }
}

impl WorkspaceCommand {
    fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Status(arguments) => arguments.run(session),
            Self::Unread(command) => command.run(session),
            Self::Comments(command) => command.run(session),
            Self::Post(arguments) => arguments.run(session),
            Self::Review(arguments) => arguments.run(session),
            Self::Proposals(command) => command.run(session),
            Self::Show(arguments) => arguments.run(session),
            Self::Build(command) => command.run(session),
            Self::Repair(arguments) => arguments.run(session),
            Self::Runs(command) => command.run(session),
            Self::Exec(arguments) => arguments.run(session),
            Self::Ask(arguments) => arguments.run(session),
            Self::Search(arguments) => arguments.run(session),
            Self::Index(arguments) => arguments.run(session),
            Self::Setup(arguments) => arguments.run(session),
            Self::Mode(arguments) => arguments.run(session),
            Self::Restore => {
                let restored = session.peer.upkeep().restore()? > 0;
                say!(
                    "{}",
                    if restored {
                        "Restored the backup."
                    } else {
                        "No store was damaged, so there is nothing to restore."
                    }
                );
                Ok(Exit::done_if(restored))
            }
            Self::Trust => {
                let path = session.peer.trust(&session.workspace)?;
                let text = countersign_workspace::files::saved_text(&real_path(&path)?);
                note!("{}", visible(String::from_utf8_lossy(&text.unwrap_or_default()).trim_end()));
                say!("Trusted {} as it is now.", visible(&path.to_string_lossy()));
                Ok(Exit::Done)
            }
        }
    }
}
