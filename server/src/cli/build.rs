//! `build`, `resume` and `recipe`: runs the Builder, with its progress and questions on the
//! terminal.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use clap::{Args, Subcommand, ValueEnum};
use countersign_agents::adapters::acp_names;
use countersign_builder::budgets::BudgetOptions;
use countersign_builder::build::BuildRequest;
use countersign_builder::driver::{Event, Observer};
use countersign_builder::launch::LiveRun;
use countersign_builder::recipes::Recipe;
use countersign_builder::runtime::block_on;
use countersign_review::proposals::Proposal;
use countersign_review::runs::{Run, Status};
use countersign_review::{Peer, ProposalId, RunId};
use countersign_text::visible::{one_line, visible};
use countersign_workspace::process::{Signal, Signals};
use countersign_workspace::{Home, Result};

use super::draw::{self, BOLD, DIM, YELLOW};
use super::exit::Exit;
use super::terminal::Terminal;
use crate::session::Session;
use countersign_builder::plans::Report;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum BuildCommand {
    /// Have the Builder plan a goal and work through it
    Build {
        #[arg(required_unless_present = "recipe")]
        goal: Option<String>,
        /// Take the plan from a recipe
        #[arg(long, value_name = "NAME|FILE")]
        recipe: Option<String>,
        /// Such as anthropic:NAME, openai:NAME, gemini:NAME or ollama:NAME
        #[arg(long, value_name = "PROVIDER:NAME")]
        model: Option<String>,
        #[arg(long, value_name = "NAME")]
        #[arg(help = format!("Have your own agent do it: {}, or one from the settings", acp_names()))]
        agent: Option<String>,
        #[arg(long)]
        mode: Option<Mode>,
        #[command(flatten)]
        options: StartArguments,
    },
    /// Take a run up again from its plan; the newest by default
    Resume {
        run: Option<String>,
        /// Double each budget that is used up
        #[arg(long)]
        raise: bool,
        #[command(flatten)]
        options: StartArguments,
    },
    /// List and save recipes
    #[command(subcommand)]
    Recipe(RecipeCommand),
}

#[derive(Args)]
pub struct StartArguments {
    /// Start without approval of the plan
    #[arg(long)]
    start: bool,
    #[command(flatten)]
    budgets: BudgetArguments,
}

#[derive(Args)]
pub struct BudgetArguments {
    /// Pause after this many steps
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,
    /// Pause after this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
    /// Pause after this much time, not counting the waits for you
    #[arg(long, value_name = "N")]
    max_seconds: Option<u32>,
    /// Pause at this cost; the settings must give the model's price
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Mode {
    /// Ask before everything but reading
    Copilot,
    /// Edit the workspace and run sandboxed commands without asking
    Autopilot,
}

#[derive(Subcommand)]
pub enum RecipeCommand {
    /// List the built-in and saved recipes
    List {
        #[arg(long)]
        json: bool,
    },
    /// Save a finished build as a recipe; the newest run by default
    Save { name: String, run: Option<String> },
}

impl BuildCommand {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let home = &session.peer.home;
        match self {
            Self::Build { goal, recipe, model, agent, mode, options } => {
                let recipe = recipe.map(|name| Recipe::find(home, &session.folder, &name));
                let request = BuildRequest {
                    goal,
                    recipe: recipe.transpose()?,
                    model: model.into(),
                    agent,
                    mode: mode.map(Into::into),
                    start: options.start,
                    limits: options.budgets.limits(false),
                    context: None,
                };
                build(session, request)
            }
            Self::Resume { run, raise, options } => {
                let run = session.named_run(run)?;
                let raise = raise || offer_to_raise(session, &run, options.budgets.limits(false))?;
                let limits = options.budgets.limits(raise);
                follow(
                    session,
                    LiveRun::resume(
                        home.clone(),
                        run.id,
                        limits,
                        options.start,
                        None,
                        observer(home),
                    ),
                )
            }
            Self::Recipe(command) => command.run(session),
        }
    }
}

/// Runs the Builder to its end, with progress and questions on the terminal.
pub fn build(session: &Session, request: BuildRequest) -> Result<Exit> {
    let home = &session.peer.home;
    follow(session, LiveRun::build(home.clone(), &session.workspace, request, observer(home)))
}

pub fn follow(session: &Session, launch: impl Future<Output = Result<LiveRun>>) -> Result<Exit> {
    let run = block_on(async {
        let live = launch.await?;
        let (id, notices) = live.opening();
        let stop = stop_on_signal(&session.peer, id)?;
        note!("{BOLD}Run {id}{BOLD:#}");
        notices.iter().for_each(|notice| note!("{YELLOW}{}{YELLOW:#}", visible(notice)));
        let ended = tokio::select! {
            ended = live.work() => ended,
            Err(error) = stop => Err(error),
        };
        ended
            .inspect_err(|_| note!("\nRun {id} failed. `countersign resume {id}` goes on with it."))
    });
    conclude(&session.peer, run?)
}

/// Turns Ctrl-C into a stop in the store, which the driver then sees. The future completes only
/// with an error.
fn stop_on_signal(peer: &Peer, id: RunId) -> Result<impl Future<Output = Result<()>>> {
    let mut signals = Signals::listen(&[Signal::Interrupt, Signal::Terminate])?;
    Ok(async move {
        signals.next().await;
        peer.runs().end(id, Status::Stopped, None)?;
        std::future::pending().await
    })
}

fn conclude(peer: &Peer, run: Run) -> Result<Exit> {
    let workspace = run.workspace.clone();
    let report = Report::of(peer, run)?;
    let id = report.id;
    note!("");
    say!("{}", super::runs::headline(&report, &peer.home));
    if let Some(summary) = &report.summary {
        say!("{}", visible(summary));
    }
    report.budgets.iter().for_each(|budgets| note!("{DIM}{budgets}{DIM:#}"));
    let unread = peer.unread().list(&workspace, &[])?;
    if unread.iter().flat_map(|file| &file.hunks).any(|hunk| hunk.runs.contains(&id)) {
        note!("What it changed unasked is unread: keep or revert it with `countersign unread`.");
    }
    if report.status != Status::Done {
        let raise = report.budgets.and_then(|budgets| budgets.used_up()).map_or("", |_| " --raise");
        note!("Go on with `countersign resume {id}{raise}`.");
    }
    Ok(Exit::done_if(report.status == Status::Done))
}

pub fn observer(home: &Home) -> Observer {
    let (questions, in_line) = (ask_on_terminal(home), AtomicBool::new(false));
    Arc::new(move |event| {
        let open = matches!(event, Event::Text(text) if !text.ends_with('\n'));
        if in_line.swap(open, Ordering::Relaxed) && !matches!(event, Event::Text(_)) {
            note!("");
        }
        match event {
            Event::Text(text) => draw::progress(format_args!("{}", visible(text))),
            Event::Activity(text) => note!("{DIM}· {}{DIM:#}", one_line(text, 300)),
            Event::Waiting(proposal) => {
                if questions.as_ref().is_none_or(|questions| questions.send(proposal.id).is_err()) {
                    announce(proposal);
                }
            }
        }
    })
}

fn announce(Proposal { id, summary, .. }: &Proposal) {
    note!("Waiting for {id}: {summary}");
    note!("{DIM}Decide in an editor, or with `countersign approve {id}` or `deny {id}`.{DIM:#}");
}

/// Reading the keyboard blocks, so it has a thread and a peer of its own.
fn ask_on_terminal(home: &Home) -> Option<mpsc::Sender<ProposalId>> {
    let (terminal, home) = (Terminal::open(home)?, home.clone());
    let (sender, questions) = mpsc::channel();
    std::thread::spawn(move || {
        let ask = |peer: Peer| {
            questions.iter().try_for_each(|id| {
                terminal.decide(&peer, id)?;
                // It still waits if the input has ended.
                Some(peer.proposals().get(id)?).filter(Proposal::is_waiting).inspect(announce);
                Ok(())
            })
        };
        Peer::open(home).and_then(ask).unwrap_or_else(|error| draw::error(&error));
    });
    Some(sender)
}

fn offer_to_raise(
    Session { peer, .. }: &Session,
    run: &Run,
    limits: BudgetOptions,
) -> Result<bool> {
    let refusal = limits.raised(run, &peer.settings(&run.workspace)?).err();
    let asks = matches!(run.status, Status::Paused | Status::Stopped | Status::Interrupted);
    let (Some(refusal), Some(terminal)) = (refusal.filter(|_| asks), Terminal::open(&peer.home))
    else {
        return Ok(false);
    };
    let question = format!("Run {}: {}. Double it? [y/N]", run.id, refusal.cause);
    let answer = terminal.ask(&question, || Ok(false))?;
    Ok(answer.is_some_and(|answer| matches!(&*answer.to_lowercase(), "y" | "yes")))
}

impl From<Mode> for countersign_review::settings::Mode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Copilot => Self::Copilot,
            Mode::Autopilot => Self::Autopilot,
        }
    }
}

impl BudgetArguments {
    pub fn limits(&self, raise: bool) -> BudgetOptions {
        let Self { max_steps: steps, max_tokens: tokens, max_seconds: seconds, .. } = *self;
        BudgetOptions { steps, tokens, seconds, cost: self.max_cost, raise }
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("give an amount such as 2.50")
}

impl RecipeCommand {
    fn run(self, session: &Session) -> Result<Exit> {
        let home = &session.peer.home;
        match self {
            Self::List { json } => {
                let read = |recipe: Result<Recipe>| recipe.inspect_err(draw::error).ok();
                let recipes: Vec<_> = Recipe::list(home).into_iter().filter_map(read).collect();
                if json {
                    return draw::json(&recipes).map(|()| Exit::Done);
                }
                for Recipe { name, goal, .. } in &recipes {
                    say!("{BOLD}{:18}{BOLD:#} {}", one_line(name, 60), one_line(goal, 100));
                }
            }
            Self::Save { name, run } => {
                let path = Recipe::save(home, &session.named_run(run)?, &name)?;
                say!("{}", visible(&path.to_string_lossy()));
            }
        }
        Ok(Exit::Done)
    }
}
