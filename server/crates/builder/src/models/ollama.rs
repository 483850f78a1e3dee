//! Ollama's own chat format, the only one of its formats that takes a context length.

use serde_json::{Value, json};

use super::completions::{count, request, text};
use super::failure::RequestFailure;
use super::remote::Remote;
use super::reply::{OnText, RawCall, RawReply, Tool};
use super::transcript::{AnsweredCall, Calls, Transcript};

pub(super) async fn turn(
    remote: &Remote,
    transcript: &Transcript,
    tools: &[Tool],
    context: u64,
    on_text: OnText<'_>,
) -> Result<RawReply, RequestFailure> {
    let mut request = request(&remote.model, transcript, tools, write_call);
    request["options"] = json!({ "num_ctx": context });
    // Otherwise Ollama drops the start of a long transcript, goal and all, and says nothing.
    request["truncate"] = false.into();
    request["shift"] = false.into();
    let is_forced = transcript.calls == Calls::Forced;
    if is_forced {
        request["format"] =
            one_call(tools.iter().filter(|it| Some(&it.name) != transcript.ruled_out.as_ref()));
    }
    let mut body = remote.server.send("chat", Some(&request)).await?;

    let mut answer = RawReply::default();
    while let Some(line) = body.line().await? {
        if line.is_empty() {
            continue;
        }
        let chunk = remote.server.parse(&line)?;
        let message = &chunk["message"];
        match is_forced {
            true => answer.text += text(&message["content"]),
            false => answer.say(text(&message["content"]), on_text),
        }
        answer.thinking.extend("thinking", message);
        let calls = message["tool_calls"].as_array().into_iter().flatten();
        answer.calls.extend(calls.map(|call| RawCall {
            id: text(&call["id"]).to_owned(),
            name: text(&call["function"]["name"]).to_owned(),
            arguments: call["function"]["arguments"].clone(),
            signature: Value::Null,
        }));
        if chunk["done"] == true {
            answer.usage.input = count(&chunk["prompt_eval_count"]);
            answer.usage.output = count(&chunk["eval_count"]);
            answer.cut_off = chunk["done_reason"] == "length";
            if is_forced {
                take_call(&mut answer, on_text);
            }
            return Ok(answer);
        }
    }
    Err(remote.server.unfinished())
}

/// Ollama has no `tool_choice`, but holds a reply to a schema. A sentence of thought comes first,
/// which makes for better calls.
fn one_call<'a>(tools: impl Iterator<Item = &'a Tool>) -> Value {
    let call = |tool: &Tool| {
        let why = json!({ "type": "string", "maxLength": 300 });
        let properties =
            json!({ "why": why, "name": { "const": tool.name }, "arguments": tool.schema });
        json!({ "type": "object", "properties": properties, "required": ["why", "name", "arguments"] })
    };
    json!({ "anyOf": Vec::from_iter(tools.map(call)) })
}

/// Reads a reply that was held to [`one_call`]. One of any other form is only text.
fn take_call(answer: &mut RawReply, on_text: OnText<'_>) {
    let whole = std::mem::take(&mut answer.text);
    let mut reply: Value = serde_json::from_str(&whole).unwrap_or_default();
    let arguments = reply.get_mut("arguments").map(Value::take);
    match (reply["why"].as_str(), reply["name"].as_str(), arguments) {
        (Some(why), Some(name), Some(arguments)) => {
            answer.say(why, on_text);
            answer.calls.push(RawCall { name: name.to_owned(), arguments, ..RawCall::default() });
        }
        _ => answer.say(&whole, on_text),
    }
}

fn write_call(AnsweredCall { id, name, arguments, result, .. }: &AnsweredCall) -> (Value, Value) {
    (
        json!({ "id": id, "function": { "name": name, "arguments": arguments } }),
        json!({ "role": "tool", "tool_call_id": id, "tool_name": name, "content": result }),
    )
}
