//! `ask`: a question about the workspace and, on a terminal, its follow-ups.

use std::cell::Cell;
use std::io::{IsTerminal, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::Args;
use countersign_agents::adapters::acp_names;
use countersign_builder::acp::Agent;
use countersign_builder::ask::{
    Change, Choice, CitedAnswer, Inquiry, Place, Question, Stop, TOUR_QUESTION, Tier,
};
use countersign_builder::runtime::{block_on, on_thread};
use countersign_review::editors::{self, BufferAction};
use countersign_text::visible::{one_line, visible};
use countersign_workspace::paths::real_path;
use countersign_workspace::process::{Signal, Signals};
use countersign_workspace::{Result, count, fail};

use super::draw::{self, BOLD, DIM, YELLOW};
use super::exit::Exit;
use super::index;
use crate::session::Session;

#[derive(Args)]
pub struct AskArguments {
    #[arg(required_unless_present_any = ["walk", "tour"])]
    question: Vec<String>,
    /// In place of a question: walk me through the changes of this review
    #[arg(long, value_name = "REVIEW", conflicts_with_all = ["question", "file"])]
    walk: Option<String>,
    /// In place of a question: a tour of the project's parts and entry points
    #[arg(long, conflicts_with_all = ["question", "file", "walk"])]
    tour: bool,
    /// The file that the question is about
    #[arg(long)]
    file: Option<PathBuf>,
    /// Its lines
    #[arg(long, value_name = "L[-L]", requires = "file", value_parser = lines)]
    at: Option<RangeInclusive<usize>>,
    /// Such as anthropic:NAME, openai:NAME, gemini:NAME or ollama:NAME
    #[arg(long, value_name = "PROVIDER:NAME", group = "answerer")]
    model: Option<String>,
    #[arg(help = format!("An ACP agent, such as {}", acp_names()))]
    #[arg(long, value_name = "NAME", group = "answerer")]
    agent: Option<String>,
    /// Only find the best passages
    #[arg(long, group = "answerer")]
    no_model: bool,
    /// Print {question, tier, by, notices, text, citations, dropped, tour, cancelled}
    #[arg(long)]
    json: bool,
}

impl AskArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Session { peer, workspace, .. } = session;
        let mut question = match &self.walk {
            Some(id) => {
                let review = peer.reviews().get(id.parse()?)?;
                Question::walk(peer, &review, &peer.reviews().listing(&review)?)?
            }
            None if self.tour => Question::new(TOUR_QUESTION, None)?,
            None => Question::new(&self.question.join(" "), self.place(session)?)?,
        };
        let choice = match &self.agent {
            Some(name) => Choice::Agent(Agent::find(name, &peer.settings(workspace)?, workspace)?),
            None if self.no_model => Choice::Passages,
            None => Choice::Model(self.model.clone()),
        };
        let converses =
            !self.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
        let search = index::open(session, index::SKIPS_SHOWN)?;
        let mut inquiry = Inquiry::new(peer, workspace, search, choice);
        let screen = Screen {
            session,
            streams: !self.json,
            in_line: Cell::new(false),
            follows: Cell::new(!peer.home.inside_run),
        };
        block_on(async {
            let mut signals = Signals::listen(&[Signal::Interrupt, Signal::Terminate])?;
            let mut goes_on = converses;
            let exit = loop {
                let cancel = async {
                    goes_on &= signals.next().await == Signal::Interrupt;
                };
                let answer = inquiry.ask(&question, cancel, &|_, it| screen.show(it)).await?;
                if self.json { draw::json(&answer) } else { screen.conclude(&answer) }?;
                let exit = Exit::done_if(!answer.cancelled);
                if !goes_on || answer.tier == Tier::Passages {
                    break exit;
                }
                let typed = tokio::select! {
                    typed = follow_up() => typed,
                    _ = signals.next() => None,
                };
                let Some(typed) = typed else { break exit };
                question = Question::new(&typed, None)?;
            };
            inquiry.close().await;
            Ok(exit)
        })
    }

    fn place(&self, session: &Session) -> Result<Option<Place>> {
        let Some(file) = &self.file else { return Ok(None) };
        let place = Place { path: session.folder.join(file), lines: self.at.clone() };
        if !real_path(&place.path)?.is_file() {
            fail!("there is no file {}", file.display());
        }
        Ok(Some(place))
    }
}

struct Screen<'a> {
    session: &'a Session,
    streams: bool,
    in_line: Cell<bool>,
    /// Whether an open editor is moved to each stop.
    follows: Cell<bool>,
}

impl Screen<'_> {
    fn show(&self, change: Change<'_>) {
        let activity = match change {
            Change::Text(text) => return self.write(text),
            Change::Void(why) => format!("the text above is withdrawn: {why}"),
            Change::Activity(activity) => activity.to_owned(),
            Change::Stop(stop) => {
                // An editor that does not answer is not waited for again.
                self.follows.set(self.follows.get() && self.move_editor(stop).unwrap_or(false));
                let Some(note) = &stop.note else { return };
                format!("{}: {note}", stop.passage.citation())
            }
        };
        self.end_line();
        note!("{DIM}· {}{DIM:#}", one_line(&activity, 300));
    }

    fn write(&self, text: &str) {
        if self.streams {
            self.in_line.set(!text.ends_with('\n'));
            let mut output = std::io::stdout();
            // A closed output is reported when the answer ends.
            let _ = output.write_all(visible(text).as_bytes()).and_then(|()| output.flush());
        }
    }

    fn end_line(&self) {
        if self.in_line.get() {
            self.write("\n");
        }
    }

    fn move_editor(&self, Stop { passage, .. }: &Stop) -> Result<bool> {
        let Session { peer, workspace, .. } = self.session;
        let Some(editor) = peer.editors().on(workspace)?.pop() else { return Ok(true) };
        let show =
            BufferAction::Show { lines: passage.start.line - 1..passage.end.line, focus: true };
        Ok(matches!(
            peer.editors().ask(editor.id, &passage.file, show)?,
            editors::BufferReply::Done
        ))
    }

    fn conclude(&self, answer: &CitedAnswer) -> Result<()> {
        self.end_line();
        answer.notices.iter().for_each(|notice| note!("{YELLOW}{}{YELLOW:#}", visible(notice)));
        say!("{DIM}{}{DIM:#}", visible(&answer.byline()));
        if answer.dropped > 0 {
            let dropped = count(answer.dropped, "citation");
            note!("{YELLOW}Dropped {dropped} that did not match what was read.{YELLOW:#}");
        }
        if answer.tier == Tier::Passages && !answer.tour.is_empty() {
            for (number, Stop { passage, note }) in (1..).zip(&answer.tour) {
                let stop =
                    format!("{}  {}", passage.citation(), note.as_deref().unwrap_or_default());
                say!("{number:3}. {}", one_line(&stop, usize::MAX));
            }
            return Ok(());
        }
        for passage in &answer.citations {
            let citation = one_line(&passage.citation(), usize::MAX);
            match answer.tier {
                Tier::Passages => {
                    say!("\n{BOLD}{citation}{BOLD:#}\n{}", draw::indented(&passage.excerpt))
                }
                Tier::Model | Tier::Agent => say!("  {citation}"),
            }
        }
        Ok(())
    }
}

/// Reads a follow-up question, or `None` for an empty line or the end of input. Reading blocks, so
/// it has a thread.
async fn follow_up() -> Option<String> {
    draw::progress(format_args!("\n{BOLD}Follow up, or Enter to end:{BOLD:#} "));
    let typed = on_thread(|| Ok(std::io::stdin().lines().next())).await;
    typed.ok()??.ok().filter(|line| !line.trim().is_empty())
}

fn lines(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let lines = first.parse().ok().zip(last.parse().ok()).map(|(first, last)| first..=last);
    lines.filter(|lines| *lines.start() > 0 && !lines.is_empty()).ok_or("give lines such as 10-14")
}
