//! Ask in an editor. A server holds one inquiry, on a thread of its own; a new question that is
//! no follow-up takes its place.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use countersign_builder::acp::Agent;
use countersign_builder::ask::{self, Change, Choice, Inquiry, Place, Question, Stop, locate};
use countersign_builder::runtime::block_on;
use countersign_builder::search::Search;
use countersign_review::{Context as _, Error, Home, Peer, Result, Workspace, fail};
use countersign_text::visible::one_line;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tower_lsp_server::ls_types::{MessageType, Position};

use super::{Context, prompts, said, write_private};
use crate::lsp::answers::Answers;
use crate::lsp::backend::Queue;
use crate::lsp::ext::{Answer, Ask, Location, Notification, Range, Tour, TourStop};
use crate::lsp::server::Server;
use crate::lsp::uris;

/// The server's inquiry.
pub struct Asked {
    pub answers: Answers,
    /// Where a plain editor reads it.
    pub document: Option<PathBuf>,
    /// Tells this inquiry's news from that of one before it.
    ticket: u64,
    questions: UnboundedSender<(Question, oneshot::Receiver<()>)>,
    /// Dropping it cancels the answer.
    cancel: Option<oneshot::Sender<()>>,
    is_drawing: bool,
}

/// How long an answer's new words are gathered before they are drawn.
const PAUSE: Duration = Duration::from_millis(100);

impl Context {
    pub(super) fn ask(&self, ask: Ask) -> Result<Answer> {
        let Ask { text, uri, range, follow_up, model, agent } = ask;
        let workspace = self.snapshot.workspace(&self.peer, uri.as_deref())?;
        let path = uri.and_then(|uri| uris::key(&uri).ok());
        let path = path.filter(|path| !path.starts_with(&self.peer.home.data) && !path.is_dir());
        let lines = range.filter(|range| range.start != range.end).map(Range::lines);
        let place = path.map(|path| Place { path, lines });
        let question = Question::new(&text.unwrap_or_default(), place)?;
        if follow_up == Some(true) {
            return self.on_loop(|server| server.put(question));
        }
        let choice = match agent {
            Some(name) => {
                Choice::Agent(Agent::find(&name, &self.peer.settings(&workspace)?, &workspace)?)
            }
            None => Choice::Model(model),
        };
        let home = self.peer.home.clone();
        let folder = self.is_plain.then(|| prompts::new_folder(&home, "answers")).transpose()?;
        let document = folder.map(|folder| folder.join("answer.md"));
        self.on_loop(move |server| {
            server.tickets += 1;
            let (ticket, queue) = (server.tickets, server.queue.clone());
            let (questions, asked) = unbounded_channel();
            std::thread::spawn(move || {
                if let Err(error) = inquire(home, workspace, choice, asked, &queue, ticket) {
                    update(&queue, ticket, move |answers| answers.end(Err(error)));
                }
            });
            let answers = Answers::default();
            server.asked = Some(Asked {
                answers,
                document,
                ticket,
                questions,
                cancel: None,
                is_drawing: false,
            });
            server.put(question)
        })
    }

    pub(super) fn cancel_ask(&self) -> Result<Answer> {
        self.on_loop(|server| {
            let asked = server.asked.as_mut().filter(|asked| asked.answers.is_working());
            Ok(match asked.and_then(|asked| asked.cancel.take()) {
                Some(_) => Answer::default(),
                None => said("No answer is being written"),
            })
        })
    }

    pub(super) fn tour(&self, Tour { by, citation }: Tour) -> Result<Answer> {
        let (stop, title) = self.on_loop(move |server| {
            let answers = &mut server.asked.as_mut().ok_or_else(nothing_asked)?.answers;
            match citation {
                Some(citation) => answers.cited(citation),
                None => answers.step(by.unwrap_or(1)),
            }
        })?;
        let lines = locate(&self.peer, &stop.passage)?;
        let message = self.is_plain.then(|| title.clone());
        self.queue.push(move |server| server.go_to(&stop.passage.file, lines, title));
        Ok(Answer { message, ..Answer::default() })
    }

    fn on_loop<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Server) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = mpsc::channel();
        self.queue.push(move |server| drop(sender.send(job(server))));
        result.recv().context("the server has stopped")?
    }
}

impl Server {
    fn put(&mut self, question: Question) -> Result<Answer> {
        let asked = self.asked.as_mut().ok_or_else(nothing_asked)?;
        if asked.answers.is_working() {
            return Err(Error::new("the last answer is still being written")
                .hint("wait for it, or cancel it"));
        }
        let (cancel, cancelled) = oneshot::channel();
        let text = question.text().to_owned();
        if asked.questions.send((question, cancelled)).is_err() {
            fail!("that answer cannot be followed up");
        }
        asked.cancel = Some(cancel);
        asked.answers.begin(text);
        let uri = asked.document.as_deref().map(uris::of);
        self.draw_answers(true);
        if let Some(uri) = uri.clone() {
            self.show_document(Location { uri, range: Range::default() }, true, |_, _| {});
        }
        // The developer is to stay with the answer, not to go back to where a prompt began.
        self.origin = None;
        Ok(Answer { uri, ..Answer::default() })
    }

    fn draw_answers(&mut self, begins: bool) {
        let Some(asked) = &mut self.asked else { return };
        asked.is_drawing = false;
        let Some(path) = asked.document.clone() else {
            let view = asked.answers.view(self.editor.encoding, begins);
            return self.send(&Notification::Answer(view));
        };
        match write_private(&path, asked.answers.markdown()) {
            Ok(()) => self.files_written(&[path].into()),
            Err(error) => tracing::warn!("cannot write an answer: {error}"),
        }
    }

    fn go_to(&self, path: &Path, lines: std::ops::RangeInclusive<usize>, title: String) {
        let [start, end] = [lines.start() - 1, *lines.end()].map(|at| Position::new(at as u32, 0));
        let location = Location { uri: self.snapshot().uri(path), range: Range { start, end } };
        match self.editor.notifications {
            true => self.send(&Notification::TourStop(TourStop { location, title })),
            false => self.show_document(location, true, |_, _| {}),
        }
    }
}

/// Answers each question, until the server has let go of the inquiry.
fn inquire(
    home: Home,
    workspace: Workspace,
    choice: Choice,
    mut questions: UnboundedReceiver<(Question, oneshot::Receiver<()>)>,
    queue: &Queue,
    ticket: u64,
) -> Result<()> {
    let peer = Peer::open(home)?;
    let mut inquiry = Inquiry::new(&peer, &workspace, Search::new(&peer, &workspace)?, choice);
    let watcher = |answer: &ask::CitedAnswer, change: Change<'_>| {
        let activity = match change {
            Change::Activity(text) | Change::Void(text) => Some(one_line(text, 80)),
            Change::Text(_) | Change::Stop(_) => None,
        };
        let answer = answer.clone();
        update(queue, ticket, move |answers| answers.grow(answer, activity));
        if let Change::Stop(stop) = change {
            follow(queue, ticket, stop.clone());
        }
    };
    block_on(async {
        while let Some((question, cancel)) = questions.recv().await {
            let answer = inquiry.ask(&question, cancel, &watcher).await;
            update(queue, ticket, move |answers| answers.end(answer));
        }
        inquiry.close().await;
        Ok(())
    })
}

fn update(queue: &Queue, ticket: u64, change: impl FnOnce(&mut Answers) + Send + 'static) {
    queue.push(move |server| {
        let Some(asked) = server.asked.as_mut().filter(|it| it.ticket == ticket) else { return };
        change(&mut asked.answers);
        // A tour has taken a plain editor away from the document.
        let has_left = asked.document.is_some() && asked.answers.is_on_tour();
        let is_complete = !asked.answers.is_working();
        if !std::mem::replace(&mut asked.is_drawing, true) {
            server.queue.push_after(PAUSE, |server| server.draw_answers(false));
        }
        if has_left && is_complete {
            server.tell(MessageType::INFO, "the answer has ended; a code action shows it");
        }
    });
}

fn follow(queue: &Queue, ticket: u64, Stop { passage, .. }: Stop) {
    queue.push(move |server| {
        let Some(asked) = server.asked.as_mut().filter(|it| it.ticket == ticket) else { return };
        let title = asked.answers.reach_newest();
        server.go_to(&passage.file, passage.start.line..=passage.end.line, title);
    });
}

fn nothing_asked() -> Error {
    Error::new("nothing has been asked").hint("ask a question first")
}
