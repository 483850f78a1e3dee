//! Ask in an editor. A server holds one inquiry, on a thread of its own; a new question that is
//! no follow-up takes its place.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_builder::ask::{Change, Choice, CitedAnswer, Inquiry, Question, Stop};
use countersign_builder::runtime::block_on;
use countersign_builder::search::Search;
use countersign_review::Peer;
use countersign_text::visible::one_line;
use countersign_workspace::{Error, Home, Result, Workspace, fail};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tower_lsp_server::ls_types::{MessageType, Position};

use super::answers::Answers;
use super::buffers::Buffers;
use super::editor::Editor;
use super::ext::{Location, Notification, Range, TourStop};
use super::prompt_files::write_private;
use super::queue::Queue;
use super::uris;

/// How long an answer's new words are gathered before they are drawn.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Asking {
    pub inquiry: Option<OpenInquiry>,
    editor: Editor,
    queue: Queue<Self>,
    buffers: Queue<Buffers>,
}

pub struct OpenInquiry {
    pub answers: Answers,
    /// The file in which a plain editor reads the answers.
    pub document: Option<PathBuf>,
    /// Counts the inquiries, so that late news from an earlier one is dropped.
    number: u64,
    questions: UnboundedSender<(Question, oneshot::Receiver<()>)>,
    /// Dropping it cancels the answer.
    cancel: Option<oneshot::Sender<()>>,
    draw_timer_is_set: bool,
}

impl Asking {
    pub fn new(editor: Editor, queue: Queue<Self>, buffers: Queue<Buffers>) -> Self {
        Self { inquiry: None, editor, queue, buffers }
    }

    /// Starts an inquiry in place of the last.
    pub fn open(
        &mut self,
        home: Home,
        workspace: Workspace,
        choice: Choice,
        document: Option<PathBuf>,
    ) {
        let number = self.inquiry.as_ref().map_or(0, |last| last.number + 1);
        let (queue, (questions, asked)) = (self.queue.clone(), unbounded_channel());
        std::thread::spawn(move || {
            if let Err(error) = inquire(home, workspace, choice, asked, &queue, number) {
                update(&queue, number, move |answers| answers.end(Err(error)));
            }
        });
        let (answers, cancel, draw_timer_is_set) = Default::default();
        self.inquiry =
            Some(OpenInquiry { answers, document, number, questions, cancel, draw_timer_is_set });
    }

    pub fn current(&mut self) -> Result<&mut OpenInquiry> {
        let nothing = || Error::new("nothing has been asked").hint("ask a question first");
        self.inquiry.as_mut().ok_or_else(nothing)
    }

    /// False if no answer is being written.
    pub fn cancel(&mut self) -> bool {
        let working = self.inquiry.as_mut().filter(|asked| asked.answers.is_working());
        working.and_then(|asked| asked.cancel.take()).is_some()
    }

    /// Puts a question to the inquiry. Gives the URI of the answer's document, if it has one.
    pub fn put(&mut self, question: Question) -> Result<Option<String>> {
        let asked = self.current()?;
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
            self.editor.show(Location::top_of(uri), true, drop);
        }
        Ok(uri)
    }

    fn draw_answers(&mut self, begins: bool) {
        let Some(asked) = &mut self.inquiry else { return };
        asked.draw_timer_is_set = false;
        let Some(path) = asked.document.clone() else {
            let view = asked.answers.view(self.editor.encoding, begins);
            return self.editor.send(&Notification::Answer(view));
        };
        match write_private(&path, asked.answers.markdown()) {
            Ok(()) => self.buffers.push(|buffers| buffers.files_written(&[path].into())),
            Err(error) => tracing::warn!("cannot write an answer: {error}"),
        }
    }
}

/// Shows a stop of the tour, on these 1-based lines.
pub fn go_to(buffers: &Buffers, path: &Path, lines: RangeInclusive<usize>, title: String) {
    let [start, end] = [lines.start() - 1, *lines.end()].map(|at| Position::new(at as u32, 0));
    let location = Location { uri: buffers.snapshot().uri(path), range: Range { start, end } };
    match buffers.editor.is_plain {
        false => buffers.editor.send(&Notification::TourStop(TourStop { location, title })),
        true => buffers.editor.show(location, true, drop),
    }
}

/// Answers each question, until the server has let go of the inquiry.
fn inquire(
    home: Home,
    workspace: Workspace,
    choice: Choice,
    mut questions: UnboundedReceiver<(Question, oneshot::Receiver<()>)>,
    queue: &Queue<Asking>,
    number: u64,
) -> Result<()> {
    let peer = Peer::open(home)?;
    let mut inquiry = Inquiry::new(&peer, &workspace, Search::new(&peer, &workspace)?, choice);
    let watcher = |answer: &CitedAnswer, change: Change<'_>| {
        let activity = match change {
            Change::Activity(text) | Change::Void(text) => Some(one_line(text, 80)),
            Change::Text(_) | Change::Stop(_) => None,
        };
        let answer = answer.clone();
        update(queue, number, move |answers| answers.grow(answer, activity));
        if let Change::Stop(stop) = change {
            follow(queue, number, stop.clone());
        }
    };
    block_on(async {
        while let Some((question, cancel)) = questions.recv().await {
            let answer = inquiry.ask(&question, cancel, &watcher).await;
            update(queue, number, move |answers| answers.end(answer));
        }
        inquiry.close().await;
        Ok(())
    })
}

fn update(queue: &Queue<Asking>, number: u64, change: impl FnOnce(&mut Answers) + Send + 'static) {
    queue.push(move |asking| {
        let Some(asked) = asking.inquiry.as_mut().filter(|it| it.number == number) else { return };
        change(&mut asked.answers);
        // A tour has taken a plain editor away from the document.
        let has_left = asked.document.is_some() && asked.answers.is_on_tour();
        let is_complete = !asked.answers.is_working();
        if !std::mem::replace(&mut asked.draw_timer_is_set, true) {
            asking.queue.push_after(PAUSE, |asking| asking.draw_answers(false));
        }
        if has_left && is_complete {
            asking.editor.tell(MessageType::INFO, "the answer has ended; a code action shows it");
        }
    });
}

fn follow(queue: &Queue<Asking>, number: u64, Stop { passage, .. }: Stop) {
    queue.push(move |asking| {
        let Some(asked) = asking.inquiry.as_mut().filter(|it| it.number == number) else { return };
        let title = asked.answers.reach_newest();
        let lines = passage.start.line..=passage.end.line;
        asking.buffers.push(move |buffers| go_to(buffers, &passage.file, lines, title));
    });
}
