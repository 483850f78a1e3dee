//! OpenAI's Chat Completions, as the many servers that copy it really speak it.

use serde_json::{Value, json};

use super::failure::RequestFailure;
use super::remote::Remote;
use super::reply::{OnText, RawCall, RawReply, Tool, Usage};
use super::transcript::{AnsweredCall, Calls, Transcript};

pub(super) async fn turn(
    remote: &Remote,
    transcript: &Transcript,
    tools: &[Tool],
    on_text: OnText<'_>,
) -> Result<RawReply, RequestFailure> {
    let mut request = request(&remote.model, transcript, tools, write_call);
    request["stream_options"] = json!({ "include_usage": true });
    if transcript.calls == Calls::Forced {
        request["tool_choice"] = "required".into();
    }
    let server = &remote.server;
    let mut body = server.send("chat/completions", Some(&request)).await?;

    let mut answer = RawReply::default();
    let mut indexes = Vec::new();
    let mut ended = false;
    while let Some(line) = body.line().await? {
        let chunk = match line.strip_prefix("data:").map(str::trim) {
            None | Some("") => continue,
            Some("[DONE]") => return Ok(answer),
            Some(data) => server.parse(data)?,
        };
        if let usage @ Value::Object(_) = &chunk["usage"] {
            let cache = &usage["prompt_tokens_details"];
            answer.usage = Usage {
                input: count(&usage["prompt_tokens"])
                    .saturating_sub(count(&cache["cached_tokens"])),
                put_in_cache: count(&cache["cache_write_tokens"]),
                cached: count(&cache["cached_tokens"]),
                output: count(&usage["completion_tokens"]),
            };
        }
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        answer.say(text(&delta["content"]), on_text);
        answer.say(text(&delta["refusal"]), on_text);
        for field in ["reasoning", "reasoning_content", "reasoning_details"] {
            answer.thinking.extend(field, delta);
        }
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            add_piece(&mut answer.calls, &mut indexes, piece);
        }
        match text(&choice["finish_reason"]) {
            "" => continue,
            "error" => return Err(server.unfinished()),
            reason @ "content_filter" => return Err(server.filtered(reason)),
            reason => answer.cut_off |= reason == "length",
        }
        ended = true;
    }
    if ended { Ok(answer) } else { Err(server.unfinished()) }
}

/// Adds a streamed piece of a tool call. Some servers give every call the index 0, and some give no
/// index or no id, so a change in either starts a new call. With neither, a name that follows
/// complete arguments does.
fn add_piece(calls: &mut Vec<RawCall>, indexes: &mut Vec<Option<u64>>, piece: &Value) {
    let (index, id) = (piece["index"].as_u64(), text(&piece["id"]));
    let (name, arguments) = (text(&piece["function"]["name"]), &piece["function"]["arguments"]);
    let continued = calls.iter().zip(&*indexes).rposition(|(call, known)| {
        (index.is_none() || index == *known) && (id.is_empty() || name.is_empty() || id == call.id)
    });
    let starts_anew = |at: &usize| {
        let known = &calls[*at].arguments;
        let whole = || known.is_object() || serde_json::from_str::<Value>(text(known)).is_ok();
        let opens = arguments.is_object() || text(arguments).starts_with('{');
        !name.is_empty() && (opens || name != calls[*at].name) && whole()
    };
    let at = continued.filter(|at| !starts_anew(at)).unwrap_or_else(|| {
        calls.push(RawCall { id: id.to_owned(), ..RawCall::default() });
        indexes.push(index);
        calls.len() - 1
    });

    let call = &mut calls[at];
    if !name.is_empty() {
        name.clone_into(&mut call.name);
    }
    match (&mut call.arguments, arguments) {
        (Value::String(known), Value::String(more)) => known.push_str(more),
        (_, Value::Null) => {}
        (_, Value::String(more)) if more.is_empty() => {}
        (known, whole) => *known = whole.clone(),
    }
    // Gemini's compatible endpoint puts its thought signature here.
    if let signature @ Value::Object(_) = &piece["extra_content"] {
        call.signature = signature.clone();
    }
}

fn write_call(call: &AnsweredCall) -> (Value, Value) {
    let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
    let mut made = json!({ "id": call.id, "type": "function", "function": function });
    if !call.signature.is_null() {
        made["extra_content"] = call.signature.clone();
    }
    (made, json!({ "role": "tool", "tool_call_id": call.id, "content": call.result }))
}

/// Ollama's request has this shape too, apart from how a call and its result are written.
pub(super) fn request(
    model: &str,
    transcript: &Transcript,
    tools: &[Tool],
    write_call: fn(&AnsweredCall) -> (Value, Value),
) -> Value {
    let said =
        |role, text: &str| (!text.is_empty()).then(|| json!({"role": role, "content": text}));
    let mut messages = Vec::from_iter(said("system", &transcript.system));
    messages.extend(said("user", &transcript.opening));
    for exchange in &transcript.exchanges {
        let (calls, results): (Vec<_>, Vec<_>) = exchange.calls.iter().map(write_call).unzip();
        let mut reply = Value::from(exchange.thinking.fields.clone());
        reply["role"] = "assistant".into();
        reply["content"] = exchange.text.as_str().into();
        if !calls.is_empty() {
            reply["tool_calls"] = calls.into();
        }
        messages.push(reply);
        messages.extend(results);
        messages.extend(said("user", &exchange.then));
    }

    let mut request = json!({ "model": model, "stream": true, "messages": messages });
    if !tools.is_empty() {
        let write = |Tool { name, description, schema }: &Tool| {
            let function =
                json!({ "name": name, "description": description, "parameters": schema });
            json!({ "type": "function", "function": function })
        };
        request["tools"] = tools.iter().map(write).collect();
    }
    request
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A count too large to be true is cut down, so that sums of counts cannot overflow.
pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}
