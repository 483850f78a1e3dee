//! Keeps the messages that go to a model with each turn, and trims them to fit its context.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::reply::{Call, RawReply, Reply, Thinking, Tool, Usage, parse_arguments};

/// What a model has been told and has said. Each result is stored with its call, so neither
/// trimming nor a call that was never answered can send one without the other.
#[derive(Clone)]
pub struct Transcript {
    pub(super) system: String,
    /// The user's text before the first reply that is still kept.
    pub(super) opening: String,
    pub(super) exchanges: Vec<Exchange>,
    tools: Vec<Tool>,
    /// A limit in tokens below the advertised context length, set once the provider rejects the
    /// transcript as too long.
    ceiling: u64,
    calls_made: usize,
    pub(super) calls: Calls,
    /// A tool that the next reply may not call, if the server can see to that.
    pub ruled_out: Option<String>,
}

/// Whether the server is asked to make each reply a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Calls {
    Free,
    Forced,
    /// It has refused to.
    NotForceable,
}

/// A reply, the results of its calls, and the user's text after them.
#[derive(Clone)]
pub(super) struct Exchange {
    pub text: String,
    pub calls: Vec<AnsweredCall>,
    pub thinking: Thinking,
    pub then: String,
    /// Something before this reply has changed since the model gave it.
    pub history_changed: bool,
}

#[derive(Clone)]
pub(super) struct AnsweredCall {
    pub id: String,
    pub name: String,
    /// Always an object, because providers reject anything else when it is sent back.
    pub arguments: Value,
    pub signature: Value,
    pub result: String,
}

/// Low for prose and about right for code, so that budgets and trimming err on the safe side.
const BYTES_PER_TOKEN: usize = 3;
/// Roles, ids and punctuation around each message, call and tool.
const FRAMING: usize = 48;
const NOT_RUN: &str = "[This call was not run.]";
const RESULT_REMOVED: &str = "[This result was removed to save context.]";
const TURNS_REMOVED: &str = "[Earlier turns were removed to save context.]";
const MIDDLE_REMOVED: &str = "\n[The middle of this result was removed to save context.]\n";
const SHORTEST_RESULT: usize = 512;
const CUT_OFF: &str = "the reply hit the length limit inside this call; make a smaller one";

impl Transcript {
    pub fn new(system: impl Into<String>) -> Self {
        Self {
            system: system.into(),
            opening: String::new(),
            exchanges: Vec::new(),
            tools: Vec::new(),
            ceiling: u64::MAX,
            calls_made: 0,
            calls: Calls::Free,
            ruled_out: None,
        }
    }

    /// Adds the user's text. Trimming never removes it.
    pub fn user(&mut self, text: impl AsRef<str>) {
        let last = self.exchanges.last_mut();
        append(last.map_or(&mut self.opening, |last| &mut last.then), text.as_ref());
    }

    /// From now on the server makes each reply a well-formed call, if it can.
    pub fn force_calls(&mut self) {
        if self.calls == Calls::Free {
            self.calls = Calls::Forced;
        }
    }

    /// Answers a call of the newest reply. The model is told that any other was not run.
    pub fn result(&mut self, call: &Call, result: impl Into<String>) {
        let mut calls = self.exchanges.last_mut().into_iter().flat_map(|last| &mut last.calls);
        if let Some(call) = calls.find(|made| made.id == call.id) {
            call.result = result.into();
            if call.result.is_empty() {
                call.result.push_str("[No output.]");
            }
        }
    }

    /// An estimate of what the next turn will read, with the tools of the last.
    pub fn tokens(&self) -> u64 {
        tokens(self.bytes())
    }

    pub(crate) fn begin_turn(&mut self, tools: &[Tool]) {
        // Providers reject a transcript that ends in the model's own words.
        if self.exchanges.last().is_some_and(|last| last.calls.is_empty() && last.then.is_empty()) {
            self.user("Go on.");
        }
        if self.tools != tools {
            self.tools = tools.to_vec();
            self.mark_changed();
        }
    }

    /// Checks a raw reply, fills in the ids and counts that the provider left out, and appends it.
    pub(super) fn add(&mut self, answer: RawReply) -> Reply {
        let RawReply { text, calls: raw_calls, thinking, usage, cut_off } = answer;
        let mut written = text.len() + thinking_bytes(&thinking);
        let (mut calls, mut answered, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
        let count = raw_calls.len();
        for (index, raw) in raw_calls.into_iter().enumerate() {
            self.calls_made += 1;
            written += raw.name.len() + raw.arguments.to_string().len();
            // Nine letters and digits is the one shape that every server accepts.
            let mut id =
                if raw.id.is_empty() { format!("c{:08}", self.calls_made) } else { raw.id };
            while !ids.insert(id.clone()) {
                id.push_str(&index.to_string());
            }
            let arguments = if cut_off && index + 1 == count {
                Err(CUT_OFF.to_owned())
            } else {
                parse_arguments(raw.arguments)
            };
            answered.push(AnsweredCall {
                id: id.clone(),
                name: raw.name.clone(),
                arguments: arguments.clone().unwrap_or_else(|_| Map::new().into()),
                signature: raw.signature,
                result: NOT_RUN.to_owned(),
            });
            calls.push(Call { id, name: raw.name, arguments });
        }
        let usage = Usage {
            input: if usage.input + usage.cached == 0 { self.tokens() } else { usage.input },
            output: if usage.output == 0 { tokens(written) } else { usage.output },
            ..usage
        };

        // Providers reject blank text and empty messages, even their own.
        let kept = if text.trim().is_empty() { String::new() } else { text.clone() };
        if !kept.is_empty() || !answered.is_empty() {
            self.exchanges.push(Exchange {
                text: kept,
                calls: answered,
                thinking,
                then: String::new(),
                history_changed: false,
            });
        }
        Reply { text, calls, usage, cut_off }
    }

    /// Trims the transcript if it leaves less than a quarter of the context for the reply, and
    /// returns whether it did. Trimming invalidates the provider's cache, so it goes down to half,
    /// and the next turns need none.
    pub(super) fn fit(&mut self, context: u64) -> bool {
        let context = usize::try_from(context.min(self.ceiling)).unwrap_or(usize::MAX);
        let room = context.saturating_mul(BYTES_PER_TOKEN);
        let (limit, target, before) = (room / 4 * 3, room / 2, self.bytes());
        if before <= limit {
            return false;
        }
        self.remove_old_results(before.saturating_sub(target));
        self.remove_old_replies(self.bytes().saturating_sub(target));
        self.shorten_newest_results(self.bytes().saturating_sub(limit));
        let trimmed = self.bytes() != before;
        if trimmed {
            self.mark_changed();
        }
        trimmed
    }

    /// Trims after the provider found the transcript too long. False when nothing more can go.
    pub(super) fn shrink(&mut self) -> bool {
        let before = self.bytes();
        self.ceiling = self.tokens();
        self.fit(self.ceiling) && self.bytes() < before
    }

    fn remove_old_results(&mut self, mut excess: usize) {
        let Some((_, old)) = self.exchanges.split_last_mut() else { return };
        for call in old.iter_mut().flat_map(|exchange| &mut exchange.calls) {
            // A short result is cheap, and may be a decision or an answer of the developer's.
            if excess > 0 && call.result.len() > SHORTEST_RESULT {
                excess = excess.saturating_sub(call.result.len() - RESULT_REMOVED.len());
                call.result = RESULT_REMOVED.to_owned();
            }
        }
    }

    fn remove_old_replies(&mut self, mut excess: usize) {
        while excess > 0 && self.exchanges.len() > 1 {
            let oldest = self.exchanges.remove(0);
            excess = excess.saturating_sub(oldest.bytes() - oldest.then.len());
            if !self.opening.contains(TURNS_REMOVED) {
                append(&mut self.opening, TURNS_REMOVED);
            }
            append(&mut self.opening, &oldest.then);
        }
    }

    fn shorten_newest_results(&mut self, excess: usize) {
        let Some(newest) = self.exchanges.last_mut().filter(|_| excess > 0) else { return };
        let mut results: Vec<_> = newest.calls.iter_mut().map(|call| &mut call.result).collect();
        let mut room = results.iter().map(|text| text.len()).sum::<usize>().saturating_sub(excess);
        // Shortest first, so that what a short result leaves of its share goes to the longer ones.
        results.sort_by_key(|text| text.len());
        for (left, text) in (1..=results.len()).rev().zip(results) {
            let share = (room / left).max(SHORTEST_RESULT);
            if text.len() > share {
                let side = (share - MIDDLE_REMOVED.len()) / 2;
                let end = text.ceil_char_boundary(text.len() - side);
                text.replace_range(text.floor_char_boundary(side)..end, MIDDLE_REMOVED);
            }
            room = room.saturating_sub(text.len());
        }
    }

    fn mark_changed(&mut self) {
        self.exchanges.iter_mut().for_each(|exchange| exchange.history_changed = true);
    }

    fn bytes(&self) -> usize {
        let tool = |tool: &Tool| {
            FRAMING + tool.name.len() + tool.description.len() + tool.schema.to_string().len()
        };
        let tools: usize = self.tools.iter().map(tool).sum();
        let exchanges: usize = self.exchanges.iter().map(Exchange::bytes).sum();
        FRAMING + self.system.len() + self.opening.len() + tools + exchanges
    }
}

impl Exchange {
    fn bytes(&self) -> usize {
        let call = |call: &AnsweredCall| {
            FRAMING + call.name.len() + call.arguments.to_string().len() + call.result.len()
        };
        let calls: usize = self.calls.iter().map(call).sum();
        FRAMING + self.text.len() + thinking_bytes(&self.thinking) + calls + self.then.len()
    }
}

fn thinking_bytes(thinking: &Thinking) -> usize {
    let fields: usize = thinking.fields.values().map(|field| field.to_string().len()).sum();
    // A reply's text and calls are counted by themselves.
    let thoughts = thinking.blocks.iter().flat_map(|block| {
        ["thinking", "signature", "data", "encrypted_content"].map(|it| &block[it])
    });
    let thoughts: usize = thoughts.filter_map(Value::as_str).map(str::len).sum();
    fields + thoughts + thinking.parts.iter().map(|part| part.size()).sum::<usize>()
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

/// Some chat templates reject two user messages in a row, so texts are joined.
fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str("\n\n");
    }
    text.push_str(more);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::super::reply::RawCall;
    use super::*;

    fn read(transcript: &mut Transcript, results: &[String]) {
        let call = |_| RawCall { name: "read".into(), arguments: json!({}), ..RawCall::default() };
        let reply = transcript
            .add(RawReply { calls: results.iter().map(call).collect(), ..RawReply::default() });
        reply.calls.iter().zip(results).for_each(|(call, text)| transcript.result(call, text));
    }

    #[test]
    fn old_results_go_first_and_the_next_turn_needs_no_trimming() {
        let mut transcript = Transcript::new("system");
        (0..8).for_each(|_| read(&mut transcript, &["x".repeat(3000)]));
        assert!(transcript.fit(10_000));
        let results: Vec<_> = transcript.exchanges.iter().map(|e| &e.calls[0].result).collect();
        assert_eq!((results.len(), &**results[0], results[7].len()), (8, RESULT_REMOVED, 3000));
        read(&mut transcript, &["x".repeat(3000)]);
        assert!(!transcript.fit(10_000));
    }

    #[test]
    fn shrinking_ends_when_only_the_users_text_is_left() {
        let mut transcript = Transcript::new("system");
        transcript.user("x".repeat(50_000));
        (0..8).for_each(|_| read(&mut transcript, &["y".repeat(30_000)]));
        let rounds = (0..100).take_while(|_| transcript.shrink()).count();
        assert!((1..10).contains(&rounds), "{rounds} rounds");
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]
        #[test]
        fn a_trimmed_conversation_fits_and_keeps_the_users_words(
            turns in prop::collection::vec(prop::collection::vec(0..9000_usize, 1..4), 1..30),
            context in 2000..20_000_u64,
        ) {
            let mut transcript = Transcript::new("system");
            for (turn, sizes) in turns.iter().enumerate() {
                let result = |size: &usize| format!("start{}end", "é".repeat(*size));
                read(&mut transcript, &sizes.iter().map(result).collect::<Vec<_>>());
                transcript.user(format!("<{turn}>"));
                transcript.fit(context);
                prop_assert!(transcript.tokens() <= context * 3 / 4 + 1);
                for call in &transcript.exchanges.last().unwrap().calls {
                    prop_assert!(call.result.starts_with("start") && call.result.ends_with("end"));
                }
            }
            let later = transcript.exchanges.iter().map(|exchange| &*exchange.then);
            let words = transcript.opening.clone() + &later.collect::<String>();
            let kept = (0..turns.len()).all(|turn| words.contains(&format!("<{turn}>")));
            prop_assert!(kept);
        }
    }
}
