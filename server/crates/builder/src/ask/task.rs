//! Ask as a task of the Builder's loop. It has no tool that writes, runs or fetches.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;
use std::task::Poll;

use countersign_workspace::{Error, Result, fail};
use tokio::sync::mpsc;

use super::answer::Stop;
use super::writer::AnswerWriter;
use crate::driver::{Event, Halt, Observer};
use crate::models::{Model, Tool, Transcript};
use crate::search::{Query, Search};
use crate::tools::{ArgType, Arguments, Reader, ToolResult, tool};
use crate::turns::{Effect, Task, Turns};

pub async fn answer(
    writer: &RefCell<AnswerWriter<'_, '_>>,
    search: &Search,
    model: &Model,
    transcript: &mut Transcript,
    limit: u32,
) -> Result<()> {
    // The observer must be `Send` and the writer is not, so text reaches the writer through a
    // channel.
    let (sender, streamed) = mpsc::unbounded_channel();
    let observer: Observer = Arc::new(move |event| {
        let piece = match event {
            Event::Text(text) => Streamed::Text(text.to_owned()),
            Event::Activity(retry) => Streamed::Retry(retry.to_owned()),
            Event::Waiting(_) => return,
        };
        sender.send(piece).ok();
    });
    let (streamed, (peer, workspace)) = (RefCell::new(streamed), writer.borrow().evidence.within());
    let stream = std::future::poll_fn(|context| {
        while let Poll::Ready(Some(piece)) = streamed.borrow_mut().poll_recv(context) {
            piece.add_to(&mut writer.borrow_mut());
        }
        Poll::Pending
    });
    let mut task =
        AskTask { writer, streamed: &streamed, search, reader: Reader::new(peer, workspace) };
    let turns = Turns { model, price: None, driver: None, observer: &observer, limit };
    let ended = tokio::select! {
        ended = turns.work(transcript, &mut task) => ended,
        never = stream => never,
    };
    ended.map_err(|halt| match halt {
        Halt::Fault(error) => error,
        Halt::Paused(why) | Halt::Aborted(why) => Error::new(why),
        Halt::Stopped(_) => Error::new("it was stopped"),
    })
}

pub const TOUR_INSTRUCTIONS: &str = "As you come to each place, call show_in_editor, so that the developer \
    sees the lines that you explain. A reply that calls no tool ends your answer.";

struct AskTask<'a, 'b, 'c> {
    writer: &'a RefCell<AnswerWriter<'b, 'c>>,
    streamed: &'a RefCell<mpsc::UnboundedReceiver<Streamed>>,
    search: &'a Search,
    reader: Reader<'c>,
}

enum Streamed {
    Text(String),
    Retry(String),
}

impl Streamed {
    fn add_to(self, writer: &mut AnswerWriter<'_, '_>) {
        match self {
            Self::Text(text) => writer.say(&text),
            Self::Retry(why) => writer.take_back(&why),
        }
    }
}

impl Task for AskTask<'_, '_, '_> {
    type Outcome = ();

    fn needs_calls(&self) -> bool {
        false
    }

    fn tools(&self) -> Vec<Tool> {
        let mut tools = Reader::tools();
        tools.push(tool(
            "show_in_editor",
            "Move the developer's editor to the lines that you are explaining.",
            &[
                ("path", ArgType::Text, "From the workspace's root"),
                ("start_line", ArgType::Number, "1-based"),
                ("end_line?", ArgType::Number, "The last line"),
                ("note?", ArgType::Text, "What to see there, in a few words"),
            ],
        ));
        tools
    }

    fn on_reply(&mut self) -> Result<()> {
        let mut writer = self.writer.borrow_mut();
        while let Ok(piece) = self.streamed.borrow_mut().try_recv() {
            piece.add_to(&mut writer);
        }
        writer.end_paragraph();
        Ok(())
    }

    async fn call(&mut self, name: &str, given: Arguments<'_>) -> Result<Effect<()>, Halt> {
        let result = match name {
            "read_file" => self.read_file(given).map(ToolResult::Plain),
            "show_in_editor" => self.show(given).map(ToolResult::Plain),
            "search" => self.find(given).await.map(ToolResult::Plain),
            _ => match self.reader.call(name, given).await {
                Some(result) => result,
                None => return Ok(Effect::unknown_tool(name, &self.tools())),
            },
        };
        if let ("grep", Ok(ToolResult::Plain(matches))) = (name, &result) {
            let mut writer = self.writer.borrow_mut();
            writer
                .activity(&format!("search for {}", given.optional("pattern").unwrap_or_default()));
            writer.evidence.note_matches(matches);
        }
        Ok(Effect::Continue(result.unwrap_or_else(ToolResult::from)))
    }

    async fn text(&mut self, _: &str) -> Result<Effect<()>, Halt> {
        Ok(match self.writer.borrow_mut().require_words() {
            Ok(()) => Effect::Done(()),
            Err(_) => Effect::Misuse("Your reply was empty. Answer the question.".to_owned()),
        })
    }
}

impl AskTask<'_, '_, '_> {
    /// Unlike the Builder's `read_file`, this numbers the lines, so that the model can cite them.
    fn read_file(&self, given: Arguments<'_>) -> Result<String> {
        let (path, mut writer) = (given.text("path")?, self.writer.borrow_mut());
        let text = writer.evidence.open(Path::new(path))?;
        let (first, most) = Reader::wanted_lines(given, path, text.lines.len())?;
        writer.activity(&format!("read {path}"));
        Ok(writer.evidence.read(&text, first..=first + most - 1))
    }

    fn show(&self, given: Arguments<'_>) -> Result<String> {
        let mut writer = self.writer.borrow_mut();
        let text = writer.evidence.open(Path::new(given.text("path")?))?;
        let Some(first) = given.number("start_line") else { fail!("`start_line` is missing") };
        let passage = text.passage(first..=given.number("end_line").unwrap_or(first))?;
        let result = format!("{} is a stop of the developer's tour.", passage.citation());
        writer.stop_at(Stop { passage, note: given.optional("note").map(str::to_owned) });
        Ok(result)
    }

    async fn find(&self, given: Arguments<'_>) -> Result<String> {
        let query = Query::new(given.text("query")?);
        self.writer.borrow().activity(&format!("search for {}", query.text));
        let found = self.search.find(&query).await?;
        let evidence = &mut self.writer.borrow_mut().evidence;
        found.passages.iter().for_each(|passage| evidence.note_passage(passage));
        Ok(found.for_model())
    }
}
