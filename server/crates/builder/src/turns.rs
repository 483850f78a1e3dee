//! The loop: a model's turn, then its calls, until a task is done or something halts it.

use countersign_review::settings::Price;
use countersign_workspace::{Result, count};
use tokio::sync::mpsc;

use crate::driver::{Driver, Event, Halt, Observer};
use crate::models::{Model, Progress, Reply, Tool, Transcript};
use crate::tools::{Arguments, ToolResult};

/// The model, budgets and turn limit with which the loop runs a task.
#[derive(Clone, Copy)]
pub struct Turns<'a> {
    pub model: &'a Model,
    pub price: Option<Price>,
    /// The run whose budgets bind, if the task belongs to one.
    pub driver: Option<&'a Driver>,
    pub observer: &'a Observer,
    /// The most turns from one [`Effect::Advanced`] to the next.
    pub limit: u32,
}

/// What a model is asked to do, and the tools that it has for it.
pub trait Task {
    type Outcome;

    fn tools(&self) -> Vec<Tool>;

    /// Whether only a call takes the task further. If not, a reply in words may end it.
    fn needs_calls(&self) -> bool {
        true
    }

    /// What the model is to be told before its next turn, if anything.
    fn updates(&mut self) -> impl Future<Output = Result<String, Halt>> {
        async { Ok(String::new()) }
    }

    /// Called once the model has replied, which shows that it received the updates.
    fn on_reply(&mut self) -> Result<()> {
        Ok(())
    }

    fn call(
        &mut self,
        name: &str,
        arguments: Arguments<'_>,
    ) -> impl Future<Output = Result<Effect<Self::Outcome>, Halt>>;

    /// Handles a reply that calls no tool.
    fn text(&mut self, _: &str) -> impl Future<Output = Result<Effect<Self::Outcome>, Halt>> {
        async { Ok(Effect::Misuse(NO_CALL.to_owned())) }
    }

    /// Whether this tool only declares work done. Such a call needs no budget, and is turned
    /// down while its reply holds a notable result that the model has not read.
    fn concludes(&self, _name: &str) -> bool {
        false
    }
}

pub enum Effect<T> {
    /// The model gets this result, and the task goes on.
    Continue(ToolResult),
    /// A part of the task is done, so the count of turns starts again.
    Advanced(String),
    /// The model did not keep to the protocol, and is told how.
    Misuse(String),
    Done(T),
}

impl<T> Effect<T> {
    pub fn unknown_tool(name: &str, tools: &[Tool]) -> Self {
        let names: Vec<_> = tools.iter().map(|tool| &*tool.name).collect();
        Self::Misuse(format!("There is no tool `{name}`. The tools are: {}.", names.join(", ")))
    }
}

pub const NO_CALL: &str = "Your reply called no tool, so nothing happened. Text is never run, not \
    even a call that is written as JSON. Go on with a real tool call.";
const UNSEEN_RESULT: &str = "Not accepted: an earlier call of this reply did not go as you \
    assumed. Read its result first.";
const SAME_CALL: &str =
    "Nothing was done: that was your last call over again. Do something else, or finish.";
/// How many turns in a row may misuse the tools before the run pauses.
const MOST_MISUSES: usize = 3;
/// How often the same round of calls may be made in a row, and the longest round that is noticed.
const REPEATS: usize = 3;
const LONGEST_ROUND: usize = 4;

impl Turns<'_> {
    pub async fn work<T: Task>(
        &self,
        transcript: &mut Transcript,
        task: &mut T,
    ) -> Result<T::Outcome, Halt> {
        let (mut turns, mut misuses, mut made) = (0, 0, Vec::new());
        loop {
            self.check()?;
            if turns >= self.limit {
                let turns = count(self.limit as usize, "turn");
                return Err(Halt::Paused(format!("The model took {turns} without finishing.")));
            }
            transcript.user(task.updates().await?);
            // A model that makes its own calls is left free to think aloud, and to make several.
            if task.needs_calls() && (self.model.is_small() || misuses > 0) {
                transcript.force_calls();
            }
            let tools = task.tools();
            transcript.begin_turn(&tools);
            self.driver.map(|it| it.admit(transcript.tokens(), self.price)).transpose()?;
            let reply = self.turn(transcript, &tools).await?;
            task.on_reply()?;
            transcript.ruled_out = None;
            turns += 1;

            let (mut has_unseen_result, mut misuse) = (false, None);
            let calls = reply.calls.iter().map(Some);
            for call in calls.chain(reply.calls.is_empty().then_some(None)) {
                let effect = match call.map(|call| (&*call.name, &call.arguments)) {
                    None if reply.cut_off => {
                        Effect::Misuse("Your reply hit the length limit.".into())
                    }
                    None => task.text(&reply.text).await?,
                    Some((_, Err(fault))) => Effect::Misuse(format!("Nothing was done: {fault}.")),
                    Some((name, _)) if has_unseen_result && task.concludes(name) => {
                        Effect::Continue(ToolResult::Notable(UNSEEN_RESULT.to_owned()))
                    }
                    // A small model tends to copy its last call, and an edit may fit a second time.
                    Some((name, Ok(arguments)))
                        if self.model.is_small()
                            && !task.concludes(name)
                            && made.last() == Some(&(name.to_owned(), arguments.clone())) =>
                    {
                        transcript.ruled_out = Some(name.to_owned());
                        Effect::Misuse(SAME_CALL.to_owned())
                    }
                    Some((name, Ok(arguments))) => {
                        if !task.concludes(name) {
                            self.check()?;
                        }
                        made.push((name.to_owned(), arguments.clone()));
                        if is_repeating(&made) {
                            let why = format!("The model keeps repeating its call of {name}.");
                            return Err(Halt::Paused(why));
                        }
                        task.call(name, Arguments(arguments)).await?
                    }
                };
                let text = match effect {
                    Effect::Done(outcome) => return Ok(outcome),
                    Effect::Continue(ToolResult::Plain(text)) => text,
                    Effect::Continue(ToolResult::Notable(text)) => {
                        has_unseen_result = true;
                        text
                    }
                    Effect::Advanced(text) => {
                        (turns, made) = (0, Vec::new());
                        text
                    }
                    Effect::Misuse(text) => {
                        (has_unseen_result, misuse) = (true, Some(text.clone()));
                        text
                    }
                };
                match call {
                    Some(call) => transcript.result(call, text),
                    None => transcript.user(text),
                }
            }
            misuses = if misuse.is_some() { misuses + 1 } else { 0 };
            if let Some(result) = misuse.filter(|_| misuses > MOST_MISUSES) {
                let why =
                    format!("The model gave {misuses} unusable replies. It was told: {result}");
                return Err(Halt::Paused(why));
            }
        }
    }

    fn check(&self) -> Result<(), Halt> {
        self.driver.map_or(Ok(()), Driver::check)
    }

    async fn turn(&self, transcript: &mut Transcript, tools: &[Tool]) -> Result<Reply> {
        // The progress callback must be `Send` and the store is not, so retries are logged through
        // a channel.
        let (sender, mut retries) = mpsc::unbounded_channel();
        let observer = self.observer;
        let progress = move |progress: Progress<'_>| match progress {
            Progress::Text(text) => observer(Event::Text(text)),
            Progress::Retrying { cause, wait } => {
                sender.send(format!("trying again in {wait:.1?}: {cause}")).ok();
            }
        };
        let log_retries = async {
            while let Some(retry) = retries.recv().await {
                match self.driver {
                    Some(driver) => driver.log(retry)?,
                    None => observer(Event::Activity(&retry)),
                }
            }
            Ok(())
        };
        let (reply, ()) =
            tokio::try_join!(self.model.turn(transcript, tools, progress), log_retries)?;
        self.driver.map(|driver| driver.spend(reply.usage, self.price)).transpose()?;
        Ok(reply)
    }
}

/// Whether the newest calls repeat one short sequence more than `REPEATS` times.
fn is_repeating<T: PartialEq>(made: &[T]) -> bool {
    (1..=LONGEST_ROUND).any(|round| {
        let Some(start) = made.len().checked_sub(round * REPEATS + 1) else { return false };
        made[start..].iter().zip(&made[start + round..]).all(|(earlier, later)| earlier == later)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_same_calls_in_the_same_order_go_round() {
        let is_repeating = |calls: &str| super::is_repeating(calls.as_bytes());
        assert!(["aaaa", "xabababa", "abcabcabca"].into_iter().all(is_repeating));
        assert!(!["aaa", "ababab", "atbtctdtet", "aaab"].into_iter().any(is_repeating));
    }
}
