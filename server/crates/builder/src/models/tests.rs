//! What the end-to-end tests cannot reach: OpenAI's own format, which is used only at OpenAI's
//! address, and the odd streams and answers that no scripted build needs.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

use super::provider::Api;
use super::*;

type Requests = Arc<Mutex<Vec<Value>>>;

/// Answers each POST with the next body, a few bytes at a time, and any GET with nothing.
async fn serve(name: &str, bodies: Vec<String>) -> (Model, Requests) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let requests = Requests::default();
    let received = requests.clone();
    tokio::spawn(async move {
        let mut bodies = bodies.into_iter();
        loop {
            let mut socket = BufReader::new(listener.accept().await.unwrap().0);
            let (mut line, mut request) = (String::new(), Vec::new());
            while socket.read_line(&mut line).await.unwrap() > 2 {
                if let Some(length) = std::mem::take(&mut line).strip_prefix("content-length:") {
                    request.resize(length.trim().parse().unwrap(), 0);
                }
            }
            socket.read_exact(&mut request).await.unwrap();
            let mut response = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n".to_owned();
            if let Ok(request) = serde_json::from_slice(&request) {
                received.lock().unwrap().push(request);
                response.extend(bodies.next());
            }
            for bytes in response.as_bytes().chunks(7) {
                // The client hangs up once it has seen the end event.
                _ = socket.write_all(bytes).await;
                tokio::task::yield_now().await;
            }
        }
    });
    let environment = |variable: &str| match variable {
        "OPENAI_BASE_URL" | "ANTHROPIC_BASE_URL" | "GEMINI_BASE_URL" | "OLLAMA_HOST" => {
            Some(address.clone())
        }
        "OPENAI_API_KEY" | "GEMINI_API_KEY" | "ANTHROPIC_API_KEY" => Some("dummy-key".to_owned()),
        _ => None,
    };
    (Model::resolve_in(Some(name), &environment).await.unwrap(), requests)
}

fn stream(events: &[Value]) -> String {
    let frame = |event: &Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or("message"))
    };
    events.iter().map(frame).collect()
}

fn transcript() -> Transcript {
    let mut transcript = Transcript::new("system");
    transcript.user("goal");
    transcript
}

fn tool(name: &str) -> [Tool; 1] {
    [Tool { name: name.into(), description: "A tool.".into(), schema: json!({"type": "object"}) }]
}

/// Streams these pieces of calls, and compares the calls that come out with `name(arguments)`.
async fn check_pieces(pieces: Value, expected: &str) {
    let chunk = |piece: &Value| json!({"choices": [{"delta": {"tool_calls": [piece]}}]});
    let mut events: Vec<_> = pieces.as_array().unwrap().iter().map(chunk).collect();
    events.push(json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
    let (model, _) = serve("openai:m", vec![stream(&events).replace('\n', "\r\n")]).await;
    let reply = model.turn(&mut transcript(), &tool("a"), |_| {}).await.unwrap();
    let show = |call: &Call| match &call.arguments {
        Ok(arguments) => format!("{}({arguments})", call.name),
        Err(_) => format!("{}(?)", call.name),
    };
    assert_eq!(reply.calls.iter().map(show).collect::<Vec<_>>().join(" "), expected);
    let ids: std::collections::HashSet<_> = reply.calls.iter().map(|call| &call.id).collect();
    assert_eq!(ids.iter().filter(|id| !id.is_empty()).count(), reply.calls.len());
}

#[tokio::test]
async fn calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |index: Option<u8>, id: Option<&str>, name: Option<&str>, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let (a, b, x, y) = (Some("a"), Some("b"), Some("x"), Some("y"));
    let (zero, one) = (Some(0), Some(1));
    let (open, close, whole) = (|| json!("{\"é\":"), || json!("1}"), || json!({"é": 1}));
    for pieces in [
        json!([piece(zero, x, a, whole()), piece(zero, y, b, whole())]),
        json!([piece(zero, x, a, whole()), piece(one, x, b, whole())]),
        json!([piece(None, None, a, whole()), piece(None, None, b, whole())]),
        json!([
            piece(zero, x, a, open()),
            piece(one, y, b, open()),
            piece(zero, None, None, close()),
            piece(one, y, b, close()),
        ]),
        json!([
            piece(zero, x, a, open()),
            piece(zero, Some(""), Some(""), close()),
            piece(zero, y, b, open()),
            piece(None, None, None, close()),
        ]),
    ] {
        check_pieces(pieces, r#"a({"é":1}) b({"é":1})"#).await;
    }
    let odd = [json!(""), open(), json!("[1]"), json!(r#""{\"n\":1}""#)];
    let odd = (0..).zip(odd).map(|(index, arguments)| piece(Some(index), None, a, arguments));
    check_pieces(odd.collect(), r#"a({}) a(?) a(?) a({"n":1})"#).await;
}

#[tokio::test]
async fn a_gateway_gets_its_thoughts_back_whole() {
    let chunk = |delta| json!({"choices": [{"delta": delta}]});
    let thought = |text, signature| json!({"reasoning_details": [{"type": "reasoning.text", "text": text, "signature": signature}]});
    let signed = json!({"google": {"thought_signature": "sealed"}});
    let call = json!({"id": "x", "function": {"name": "a"}, "extra_content": signed});
    let deltas = [thought("one ", ""), thought("two", "s"), json!({"tool_calls": [call]})];
    let body = stream(&deltas.map(chunk)) + "data: [DONE]";
    let (model, requests) = serve("openai:m", vec![body; 2]).await;
    let mut transcript = transcript();
    for _ in 0..2 {
        model.turn(&mut transcript, &tool("a"), |_| {}).await.unwrap();
    }
    let messages = &requests.lock().unwrap()[1]["messages"];
    assert_eq!(messages[2]["reasoning_details"], thought("one two", "s")["reasoning_details"]);
    assert_eq!(messages[2]["tool_calls"][0]["extra_content"], signed);
    assert_eq!(messages[3]["content"], "[This call was not run.]");
}

#[tokio::test]
async fn openai_gets_its_reasoning_and_phases_back_and_a_stream_with_no_end_is_tried_again() {
    let reasoning = json!({"type": "reasoning", "encrypted_content": "sealed", "summary": []});
    let call = json!({"type": "function_call", "call_id": "c", "name": "a", "arguments": "{}"});
    let content = json!([{"type": "output_text", "text": "Looking."}]);
    let message =
        json!({"type": "message", "role": "assistant", "content": content, "phase": "commentary"});
    let usage = json!({
        "input_tokens": 50, "input_tokens_details": {"cached_tokens": 20},
        "output_tokens": 7, "total_tokens": 57,
    });
    let response =
        json!({"id": "r", "status": "completed", "model": "m", "output": [], "usage": usage});
    let events = [
        json!({"type": "response.output_item.done", "output_index": 0, "item": reasoning}),
        json!({"type": "response.output_item.done", "output_index": 1, "item": message}),
        json!({"type": "response.output_item.done", "output_index": 2, "item": call}),
        json!({"type": "response.completed", "response": response}),
    ];
    let bodies = vec![stream(&events), stream(&events[..2]), stream(&events)];
    let (mut model, requests) = serve("openai:gpt-5.6", bodies).await;
    if let Source::Remote(remote) = &mut model.source {
        remote.wire = WireFormat::Hosted(Api::Responses);
    }

    let mut transcript = transcript();
    let first = model.turn(&mut transcript, &tool("a"), |_| {}).await.unwrap();
    assert_eq!(first.usage, Usage { input: 30, put_in_cache: 0, cached: 20, output: 7 });
    transcript.result(&first.calls[0], "done");
    let second = model.turn(&mut transcript, &tool("a"), |_| {}).await.unwrap();
    assert!(second.usage.input > 30, "the broken stream is counted too");

    let requests = requests.lock().unwrap();
    assert_eq!(requests.len(), 3);
    let result = json!({"type": "function_call_output", "call_id": "c", "output": "done"});
    assert_eq!(requests[2]["input"].as_array().unwrap()[2..], [reasoning, message, call, result]);
    assert_eq!(requests[2]["include"], json!(["reasoning.encrypted_content"]));
    assert_eq!((&requests[2]["store"], &requests[2]["reasoning"]), (&json!(false), &json!({})));
}

#[tokio::test]
async fn anthropic_gets_no_thinking_that_was_signed_over_another_history() {
    let start = |block| json!({"type": "content_block_start", "content_block": block});
    let reply = |signature: &str| {
        stream(&[
            start(json!({"type": "thinking", "thinking": "", "signature": signature})),
            json!({"type": "content_block_stop"}),
            start(json!({"type": "tool_use", "id": signature, "name": "a"})),
            json!({"type": "content_block_stop"}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
            json!({"type": "message_stop"}),
        ])
    };
    let (model, requests) = serve("anthropic:m", ["1", "2", "3", "4", "5"].map(reply).into()).await;
    let mut transcript = transcript();
    for (offered, result) in [("a", 1), ("a", 1), ("b", 1), ("b", 1_000_000), ("b", 1)] {
        let reply = model.turn(&mut transcript, &tool(offered), |_| {}).await.unwrap();
        transcript.result(&reply.calls[0], "x".repeat(result));
    }
    let signatures = |request: &Value| -> String {
        let messages = request["messages"].as_array().unwrap().iter();
        messages.filter_map(|message| message["content"][0]["signature"].as_str()).collect()
    };
    let sent: Vec<_> = requests.lock().unwrap().iter().map(signatures).collect();
    assert_eq!(sent, ["", "1", "", "3", ""]);
}

#[tokio::test]
async fn anthropic_text_never_arrives_with_a_piece_missing() {
    let delta = |text| json!({"type": "content_block_delta", "delta": {"text": text}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}});
    let whole = stream(&[delta("one "), delta("two"), end, json!({"type": "message_stop"})]);
    let parted = whole.replacen("\ndata", "\n\ndata", 1);
    let (model, _) = serve("anthropic:m", vec![parted, whole]).await;
    assert_eq!(model.turn(&mut transcript(), &[], |_| {}).await.unwrap().text, "one two");
}

#[tokio::test]
async fn gemini_gets_each_signature_on_its_own_call_and_all_results_in_one_message() {
    let call = |id| json!({"id": id, "name": "a", "args": {}});
    let parts = json!([
        {"text": "Both."},
        {"functionCall": call("x"), "thoughtSignature": "sealed"},
        {"functionCall": call("y")},
    ]);
    let reply = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    let (model, requests) = serve("gemini:m", vec![stream(&[reply]); 2]).await;
    let mut transcript = transcript();
    for _ in 0..2 {
        model.turn(&mut transcript, &tool("a"), |_| {}).await.unwrap();
    }
    let contents = &requests.lock().unwrap()[1]["contents"];
    assert_eq!(contents[1], json!({"role": "model", "parts": parts}));
    let results = contents[2]["parts"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(results.map(|part| &part["functionResponse"]["id"])), ["x", "y"]);
}

#[tokio::test]
async fn a_prompt_that_gemini_blocks_is_sent_once_and_the_reason_is_given() {
    let blocked = stream(&[json!({"promptFeedback": {"blockReason": "SAFETY"}})]);
    let (model, requests) = serve("gemini:m", vec![blocked; 3]).await;
    let error = model.turn(&mut transcript(), &[], |_| {}).await.unwrap_err();
    assert!(error.cause.ends_with("withheld the reply (SAFETY)"), "{error}");
    assert_eq!(requests.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn embeddings_come_back_in_order_or_not_at_all() {
    let item = |index: u8, vector: Value| json!({"index": index, "embedding": vector});
    let data = |items: &[Value]| json!({"data": items});
    for (name, answer, expected) in [
        ("openai:m", data(&[item(1, json!([2])), item(0, json!([1]))]), "[[1.0], [2.0]]"),
        ("openai:m", data(&[item(0, json!([2])), item(0, json!([1]))]), "not numbered"),
        ("ollama:m", json!({"embeddings": [[1], [2]]}), "[[1.0], [2.0]]"),
        ("ollama:m", json!({"embeddings": [[1]]}), "1 vectors for 2 texts"),
        ("ollama:m", json!({"embeddings": [[1], [2, 3]]}), "of 1 and of 2 numbers"),
        ("ollama:m", json!({"embeddings": [[1], [1e60]]}), "not finite"),
        ("anthropic:m", json!({}), "cannot be used for embeddings"),
    ] {
        let (model, _) = serve(name, vec![answer.to_string()]).await;
        let found = format!("{:?}", model.embed(&["a".into(), "b".into()]).await);
        assert!(found.contains(expected), "{found}");
    }
}

#[tokio::test]
async fn a_script_plays_once_and_its_turns_count_as_tokens() {
    let model = Model::scripted(r#"[{"text": "Hi", "calls": [{"name": "a"}]}]"#).unwrap();
    // Spawned, to show that a turn can move between threads.
    let turns = tokio::spawn(async move {
        let mut transcript = transcript();
        let first = model.turn(&mut transcript, &[], |_| {}).await;
        (first, model.turn(&mut transcript, &[], |_| {}).await)
    });
    let (first, second) = turns.await.unwrap();
    let Reply { text, calls, usage, .. } = first.unwrap();
    assert_eq!((&*text, &calls[0].arguments), ("Hi", &Ok(json!({}))));
    assert!(usage.input > 0 && usage.output > 0);
    assert_eq!(second.unwrap_err().cause, "the model's script has no more replies");
}
