//! Ollama's own chat format, the only one of its formats that takes a context length.

use serde_json::{Value, json};

use super::completions::{count, request, text};
use super::failure::RequestFailure;
use super::remote::Remote;
use super::reply::{OnText, RawCall, RawReply, Tool};
use super::transcript::{AnsweredCall, Transcript};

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
    let mut body = remote.server.send("chat", Some(&request)).await?;

    let mut answer = RawReply::default();
    while let Some(line) = body.line().await? {
        if line.is_empty() {
            continue;
        }
        let chunk = remote.server.parse(&line)?;
        let message = &chunk["message"];
        answer.say(text(&message["content"]), on_text);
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
            return Ok(answer);
        }
    }
    Err(remote.server.unfinished())
}

fn write_call(AnsweredCall { id, name, arguments, result, .. }: &AnsweredCall) -> (Value, Value) {
    (
        json!({ "id": id, "function": { "name": name, "arguments": arguments } }),
        json!({ "role": "tool", "tool_call_id": id, "tool_name": name, "content": result }),
    )
}
