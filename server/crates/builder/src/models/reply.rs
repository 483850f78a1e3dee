//! The types that go into a model's turn and come out of it, the same for every provider.

use std::time::Duration;

use countersign_review::settings::Price;
use genai::chat::ContentPart;
use serde_json::{Map, Value};

/// What a model said in one turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Usage,
    /// The reply hit the length limit. Its last call's arguments are then an error.
    pub cut_off: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Never empty, and unique within its reply.
    pub id: String,
    pub name: String,
    /// A JSON object, or what is wrong with the arguments, in words for the model.
    pub arguments: Result<Value, String>,
}

/// Tokens spent on one turn. A count that the provider left out is estimated from the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// What the model read afresh.
    pub input: u64,
    /// How much of that was written to the provider's cache, which costs extra.
    pub put_in_cache: u64,
    /// What it read from that cache.
    pub cached: u64,
    /// All that the model wrote, thinking included.
    pub output: u64,
}

impl Usage {
    /// What counts towards a budget of tokens.
    pub fn counted(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Unless the price says otherwise, the cache costs what Anthropic's and OpenAI's do: a quarter
    /// more to write, and a tenth to read.
    pub fn dollars(self, price: Price) -> f64 {
        let fresh = (self.input as f64 + self.put_in_cache as f64 / 4.0) * price.input;
        let cached = self.cached as f64 * price.cached_input.unwrap_or(price.input / 10.0);
        (fresh + cached + self.output as f64 * price.output) / 1e6
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments, which are an object.
    pub schema: Value,
}

/// What happens during a turn, for showing to the developer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress<'a> {
    Text(&'a str),
    /// The text so far is void: the turn starts again after `wait`.
    Retrying {
        cause: &'a str,
        wait: Duration,
    },
}

pub(super) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

/// A reply as it came off the wire, not yet checked.
#[derive(Default)]
pub(super) struct RawReply {
    pub text: String,
    pub calls: Vec<RawCall>,
    pub thinking: Thinking,
    /// The provider's own counts; zero where it gave none.
    pub usage: Usage,
    pub cut_off: bool,
}

impl RawReply {
    pub fn say(&mut self, text: &str, on_text: OnText<'_>) {
        if !text.is_empty() {
            self.text.push_str(text);
            on_text(text);
        }
    }
}

#[derive(Default)]
pub(super) struct RawCall {
    pub id: String,
    pub name: String,
    /// An object, or JSON text that should hold one.
    pub arguments: Value,
    /// What the provider attached to the call and wants back with it.
    pub signature: Value,
}

/// Reasoning and its signatures, kept only to be sent back as they came.
#[derive(Clone, Default)]
pub(super) struct Thinking {
    /// For Gemini.
    pub parts: Vec<ContentPart>,
    /// The whole reply in the provider's own form and order, for Anthropic and OpenAI's Responses.
    pub blocks: Vec<Value>,
    /// Fields of the assistant's message, for Chat Completions and Ollama.
    pub fields: Map<String, Value>,
}

impl Thinking {
    /// Adds a streamed piece of a field, which is text or a list.
    pub fn extend(&mut self, field: &str, delta: &Value) {
        match (self.fields.get_mut(field), &delta[field]) {
            (Some(Value::String(text)), Value::String(more)) => text.push_str(more),
            (Some(Value::Array(list)), Value::Array(more)) => {
                more.iter().for_each(|detail| add_detail(list, detail));
            }
            (None, first @ (Value::String(_) | Value::Array(_))) => {
                self.fields.insert(field.to_owned(), first.clone());
            }
            _ => {}
        }
    }
}

/// OpenRouter streams one thought as many details, and the last one's signature covers them all.
fn add_detail(list: &mut Vec<Value>, detail: &Value) {
    let is_text = |detail: &Value| detail["type"] == "reasoning.text";
    let unsigned = |detail: &Value| detail["signature"].as_str().is_none_or(str::is_empty);
    let Some(last) =
        list.last_mut().filter(|last| is_text(detail) && is_text(last) && unsigned(last))
    else {
        return list.push(detail.clone());
    };
    match &mut last["text"] {
        Value::String(text) => text.push_str(detail["text"].as_str().unwrap_or_default()),
        none => *none = detail["text"].clone(),
    }
    if !unsigned(detail) {
        last["signature"] = detail["signature"].clone();
    }
}

pub(super) fn parse_arguments(raw: Value) -> Result<Value, String> {
    match raw {
        Value::Object(_) => Ok(raw),
        Value::Null => Ok(Map::new().into()),
        Value::String(text) if text.trim().is_empty() => Ok(Map::new().into()),
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(value) => parse_arguments(value),
            Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
        },
        _ => Err("the arguments are not a JSON object".to_owned()),
    }
}
