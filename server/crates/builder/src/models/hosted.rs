//! Anthropic's Messages, Gemini's `streamGenerateContent` and OpenAI's Responses, through genai.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_util::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart,
    MessageContent, StopReason, StreamEnd, ToolCall, ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Value, json};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::failure::{FailureKind, RequestFailure};
use super::provider::Api;
use super::remote::Remote;
use super::replay;
use super::reply::{OnText, RawCall, RawReply, Tool, Usage};
use super::server::Server;
use super::transcript::{Calls, Transcript};

pub(super) async fn turn(
    remote: &Remote,
    api: Api,
    transcript: &Transcript,
    tools: &[Tool],
    on_text: OnText<'_>,
) -> Result<RawReply, RequestFailure> {
    let server = &remote.server;
    let adapter = match api {
        Api::Anthropic => AdapterKind::Anthropic,
        Api::Gemini => AdapterKind::Gemini,
        Api::Responses => AdapterKind::OpenAIResp,
    };
    // With a whole target, genai neither guesses the provider nor reads the environment.
    let auth = match api {
        // genai knows only one of the two headers in which Anthropic takes a key.
        Api::Anthropic => AuthData::RequestOverride {
            url: server.url("messages").into(),
            headers: server.key_headers().into(),
        },
        Api::Gemini | Api::Responses => {
            AuthData::from_single(server.key.clone().unwrap_or_default())
        }
    };
    let target = ServiceTarget {
        endpoint: Endpoint::from_owned(server.base.as_str()),
        auth,
        model: ModelIden::new(adapter, remote.model.as_str()),
    };
    let request = request(api, transcript, tools);
    let (noticed, blocks) = (Arc::new(OnceLock::new()), Arc::new(Mutex::new(Vec::new())));
    let (notice, noted) = (noticed.clone(), blocks.clone());
    let options = options(api, &remote.model, transcript).with_raw_frame_fn(move |_, frame| {
        let event = serde_json::from_str(frame.data).unwrap_or_default();
        overlooked(api, frame.event, &event).map(|it| notice.set(it));
        let mut blocks = noted.lock().unwrap_or_else(PoisonError::into_inner);
        match api {
            Api::Anthropic => replay::note_anthropic(&mut blocks, &event),
            Api::Responses => replay::note_responses(&mut blocks, &event),
            Api::Gemini => {}
        }
    });
    let stream = async {
        let client = genai::Client::builder().with_reqwest(server.client.clone()).build()?;
        let mut events = client.exec_chat_stream(target, request, Some(&options)).await?.stream;
        while let Some(event) = events.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) => on_text(&chunk.content),
                ChatStreamEvent::End(end) => return Ok(Some(end)),
                _ => {}
            }
        }
        Ok(None)
    };
    // genai logs the bodies of failures, and a body can quote the key.
    match (stream.with_subscriber(NoSubscriber::new()).await, noticed.get()) {
        (_, Some(Overlooked::Blocked(reason))) => Err(server.filtered(reason)),
        (Ok(Some(end)), None) => answer(
            server,
            end,
            std::mem::take(&mut blocks.lock().unwrap_or_else(PoisonError::into_inner)),
        ),
        (Ok(_), _) => Err(server.unfinished()),
        (Err(error), _) => Err(failure(server, &error)),
    }
}

/// Something that we notice in the raw stream, and that genai does not report.
enum Overlooked {
    /// When a CRLF is split across two reads, genai separates an event's name from its data and,
    /// for Anthropic, skips the data. A tool call could then lose part of a file unnoticed.
    Skipped,
    /// Gemini answers a prompt that it blocks with this reason, and no candidate.
    Blocked(String),
}

fn overlooked(api: Api, name: Option<&str>, event: &Value) -> Option<Overlooked> {
    match api {
        Api::Anthropic if name.is_none() && event.is_object() => Some(Overlooked::Skipped),
        Api::Gemini => {
            Some(Overlooked::Blocked(event["promptFeedback"]["blockReason"].as_str()?.to_owned()))
        }
        Api::Anthropic | Api::Responses => None,
    }
}

/// Only Gemini's history goes through genai. The others' is put in by [`options`].
fn request(api: Api, transcript: &Transcript, tools: &[Tool]) -> ChatRequest {
    let user = |text: &str| (!text.is_empty()).then(|| ChatMessage::user(text));
    let system =
        (!transcript.system.is_empty()).then(|| ChatMessage::system(transcript.system.as_str()));
    // Anthropic caches up to each mark: the system text, which steps share, and the newest message.
    let cached = |system: ChatMessage| {
        if api == Api::Anthropic { system.with_options(CacheControl::Ephemeral) } else { system }
    };
    let mut messages =
        Vec::from_iter(system.map(cached).into_iter().chain(user(&transcript.opening)));
    for exchange in transcript.exchanges.iter().filter(|_| api == Api::Gemini) {
        let mut parts = exchange.thinking.parts.clone();
        if !exchange.text.is_empty() {
            parts.push(ContentPart::Text(exchange.text.clone()));
        }
        let mut results = Vec::new();
        for call in &exchange.calls {
            let made = ToolCall {
                call_id: call.id.clone(),
                fn_name: call.name.clone(),
                fn_arguments: call.arguments.clone(),
                thought_signatures: call
                    .signature
                    .as_str()
                    .map(|signature| vec![signature.to_owned()]),
            };
            results.push(ToolResponse::from_tool_call(&made, call.result.as_str()));
            parts.push(ContentPart::ToolCall(made));
        }
        messages.push(ChatMessage::assistant(MessageContent::from_parts(parts)));
        if !results.is_empty() {
            messages.push(ChatMessage::tool(MessageContent::from_tool_responses(results)));
        }
        messages.extend(user(&exchange.then));
    }

    let mut request = ChatRequest::new(messages);
    let write = |tool: &Tool| {
        let written = chat::Tool::new(tool.name.as_str())
            .with_description(tool.description.as_str())
            .with_schema(tool.schema.clone());
        // Left to itself, OpenAI makes a schema strict, and with it every argument required.
        if api == Api::Responses { written.with_strict(false) } else { written }
    };
    request.tools = (!tools.is_empty()).then(|| tools.iter().map(write).collect());
    request
}

fn options(api: Api, model: &str, transcript: &Transcript) -> ChatOptions {
    let mut options = ChatOptions::default()
        .with_capture_content(true)
        .with_capture_tool_calls(true)
        .with_capture_usage(true);
    // Anthropic's current models reject this.
    if transcript.calls == Calls::Forced && api != Api::Anthropic {
        options = options.with_tool_choice(chat::ToolChoice::Required);
    }
    match api {
        Api::Anthropic => {
            options.with_extra_body(json!({ "messages": replay::anthropic_messages(transcript) }))
        }
        // Gemini sends signatures without being asked, and caches without marks.
        Api::Gemini => options,
        Api::Responses => {
            // Without a key, genai switches the automatic cache of newer models off.
            let options = options.with_prompt_cache_key("countersign");
            let input = replay::responses_input(transcript);
            if model.contains("gpt-4") || model.contains("gpt-3") {
                return options.with_extra_body(json!({ "input": input }));
            }
            // genai would also ask for summaries, which only verified organisations may have.
            options
                .with_capture_reasoning_content(true)
                .with_extra_body(json!({ "input": input, "reasoning": {} }))
        }
    }
}

fn answer(server: &Server, end: StreamEnd, blocks: Vec<Value>) -> Result<RawReply, RequestFailure> {
    let cut_off = match end.captured_stop_reason {
        // genai makes up an end event for a stream that just stops.
        None => return Err(server.unfinished()),
        Some(StopReason::ContentFilter(reason)) => return Err(server.filtered(&reason)),
        Some(reason) => reason.is_max_tokens(),
    };
    let usage = end.captured_usage.unwrap_or_default();
    let count = |tokens: Option<i32>| u64::try_from(tokens.unwrap_or(0)).unwrap_or(0);
    let input = count(usage.prompt_tokens);
    let cache = usage.prompt_tokens_details.clone().unwrap_or_default();
    let usage = Usage {
        input: input.saturating_sub(count(cache.cached_tokens)),
        cached: count(cache.cached_tokens),
        put_in_cache: count(cache.cache_creation_tokens),
        // A Gemini reply that is all thinking shows only in the total.
        output: count(usage.completion_tokens).max(count(usage.total_tokens).saturating_sub(input)),
    };
    let mut answer = RawReply { usage, cut_off, ..RawReply::default() };
    for part in end.captured_content.map(MessageContent::into_parts).unwrap_or_default() {
        match part {
            ContentPart::Text(text) => answer.text.push_str(&text),
            ContentPart::ToolCall(call) => answer.calls.push(RawCall {
                id: call.call_id,
                name: call.fn_name,
                arguments: call.fn_arguments,
                signature: call.thought_signatures.into_iter().flatten().next().into(),
            }),
            thinking if blocks.is_empty() => answer.thinking.parts.push(thinking),
            _ => {}
        }
    }
    answer.thinking.blocks = blocks;
    Ok(answer)
}

fn failure(server: &Server, error: &genai::Error) -> RequestFailure {
    match error {
        genai::Error::HttpError { status, headers, body, .. } => {
            server.status_failure(*status, headers, body)
        }
        genai::Error::WebStream { error, cause, .. } => {
            match (error.downcast_ref(), error.downcast_ref()) {
                (Some(inner), _) => failure(server, inner),
                (_, Some(transport)) => server.transport_failure(transport),
                _ => server.stream_failure(cause),
            }
        }
        genai::Error::ChatResponse { body, .. } => server.stream_failure(&body.to_string()),
        genai::Error::StreamParse { serde_error, .. } => {
            server.stream_failure(&serde_error.to_string())
        }
        other => server.failure(FailureKind::Refused, &format!("could not be understood: {other}")),
    }
}
