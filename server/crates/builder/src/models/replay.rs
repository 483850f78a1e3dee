//! Gives Anthropic and OpenAI their own replies back as they came. genai would put all thinking
//! first, which Anthropic rejects, and would drop the `phase` of OpenAI's messages.

use serde_json::{Value, json};

use super::completions::text;
use super::transcript::{AnsweredCall, Exchange, Transcript};

/// Adds an event of Anthropic's stream to the reply's blocks.
pub(super) fn note_anthropic(blocks: &mut Vec<Value>, event: &Value) {
    match (text(&event["type"]), blocks.last_mut()) {
        ("content_block_start", _) => blocks.push(event["content_block"].clone()),
        ("content_block_delta", Some(block)) => {
            for field in ["text", "thinking", "signature"] {
                if let Some(more) = event["delta"][field].as_str() {
                    let mut whole = match block[field].take() {
                        Value::String(start) => start,
                        _ => String::new(),
                    };
                    whole.push_str(more);
                    block[field] = whole.into();
                }
            }
        }
        _ => {}
    }
}

/// Adds an event of a Responses stream to the reply's items. They go without their ids, which name
/// nothing while `store` is off.
pub(super) fn note_responses(items: &mut Vec<Value>, event: &Value) {
    let item = &event["item"];
    let kept: &[&str] = match (text(&event["type"]), text(&item["type"])) {
        ("response.output_item.done", "reasoning") if item["encrypted_content"].is_string() => {
            &["type", "encrypted_content", "summary"]
        }
        ("response.output_item.done", "message") => &["type", "role", "content", "phase"],
        ("response.output_item.done", "function_call") => &["type"],
        _ => return,
    };
    let fields = kept.iter().filter(|field| !item[**field].is_null());
    items.push(Value::Object(
        fields.map(|field| (field.to_string(), item[*field].clone())).collect(),
    ));
}

/// Anthropic's `messages`. The newest is marked for the cache.
pub(super) fn anthropic_messages(transcript: &Transcript) -> Value {
    let said = |text: &str| (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
    let mut messages = vec![("user", Vec::from_iter(said(&transcript.opening)))];
    for exchange in &transcript.exchanges {
        let call = |call: &AnsweredCall| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments });
        let mut blocks = in_order(exchange, ["text", "tool_use"], said(&exchange.text), call);
        blocks.retain(|block| match text(&block["type"]) {
            "text" => !text(&block["text"]).trim().is_empty(),
            "tool_use" => true,
            // Thinking is signed together with all that came before, and a mismatch is rejected.
            _ => !exchange.history_changed,
        });
        let result = |call: &AnsweredCall| json!({ "type": "tool_result", "tool_use_id": call.id, "content": call.result });
        messages.push(("assistant", blocks));
        messages.push((
            "user",
            exchange.calls.iter().map(result).chain(said(&exchange.then)).collect(),
        ));
    }
    messages.retain(|(_, content)| !content.is_empty());
    if let Some(newest) = messages.last_mut().and_then(|(_, content)| content.last_mut()) {
        newest["cache_control"] = json!({ "type": "ephemeral" });
    }
    messages
        .into_iter()
        .map(|(role, content)| json!({ "role": role, "content": content }))
        .collect()
}

/// The `input` of a Responses request.
pub(super) fn responses_input(transcript: &Transcript) -> Value {
    let said = |role: &str, text: &str| {
        (!text.is_empty()).then(|| json!({ "role": role, "content": text }))
    };
    let mut items = Vec::from_iter(said("system", &transcript.system));
    items.extend(said("user", &transcript.opening));
    for exchange in &transcript.exchanges {
        let call = |call: &AnsweredCall| json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.to_string() });
        items.extend(in_order(
            exchange,
            ["message", "function_call"],
            said("assistant", &exchange.text),
            call,
        ));
        let result = |call: &AnsweredCall| json!({ "type": "function_call_output", "call_id": call.id, "output": call.result });
        items.extend(exchange.calls.iter().map(result).chain(said("user", &exchange.then)));
    }
    items.into()
}

/// A reply's blocks, in which each call is written anew, since its id or arguments may have been
/// mended. The text and the calls that the stream gave no block for come last.
fn in_order(
    exchange: &Exchange,
    [text_type, call_type]: [&str; 2],
    text: Option<Value>,
    write: impl Fn(&AnsweredCall) -> Value,
) -> Vec<Value> {
    let (blocks, mut calls) = (&exchange.thinking.blocks, exchange.calls.iter().map(write));
    let own =
        |block: &Value| if block["type"] == call_type { calls.next() } else { Some(block.clone()) };
    let mut all = Vec::from_iter(blocks.iter().filter_map(own));
    all.extend(text.filter(|_| blocks.iter().all(|block| block["type"] != text_type)));
    all.extend(calls);
    all
}
