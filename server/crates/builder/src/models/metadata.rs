//! Asks a server which models it has, and about their context length and support for tools.

use std::time::Duration;

use countersign_workspace::{Error, Result};
use serde_json::{Value, json};

use super::failure::{FailureKind, RequestFailure};
use super::server::Server;

#[derive(Clone, Copy, Default)]
pub(super) struct Metadata {
    tools: Option<bool>,
    /// The most tokens that the model can take.
    pub context: Option<u64>,
    /// The `num_ctx` of an Ollama model's own Modelfile.
    pub preferred_context: Option<u64>,
    /// It has so few parameters that it needs short prompts and forced calls. Only Ollama tells.
    pub is_small: bool,
}

const SMALL_PARAMETERS: u64 = 5_000_000_000;
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(15);

impl Metadata {
    pub fn require_tools(&self, name: &str) -> Result<()> {
        if self.tools == Some(false) { Err(no_tools(name)) } else { Ok(()) }
    }
}

pub(super) fn no_tools(name: &str) -> Error {
    Error::new(format!("{name} does not support tools, which the Builder needs"))
        .hint("choose a model that can call tools")
        .terminal_hint("choose a model that can call tools with `--model PROVIDER:NAME`")
}

/// Up to `most` of Ollama's models that run locally and call tools, newest first.
pub(super) async fn with_tools(
    server: &Server,
    most: usize,
) -> Result<Vec<String>, RequestFailure> {
    let (tags, mut found) = (ask(server, "tags", None).await?, Vec::new());
    for model in tags["models"].as_array().into_iter().flatten() {
        if let (Some(name), None) = (model["name"].as_str(), model["remote_host"].as_str())
            && found.len() < most
            && shown(server, name).await.is_ok_and(|metadata| metadata.tools == Some(true))
        {
            found.push(name.to_owned());
        }
    }
    Ok(found)
}

/// The models in a list of OpenAI's form, which Anthropic's has too.
pub(super) async fn names(server: &Server) -> Vec<String> {
    let list = ask(server, "models", None).await.unwrap_or_default();
    let entries = list["data"].as_array().into_iter().flatten();
    entries.filter_map(|entry| entry["id"].as_str().map(str::to_owned)).collect()
}

pub(super) async fn shown(server: &Server, model: &str) -> Result<Metadata, RequestFailure> {
    let shown = ask(server, "show", Some(&json!({ "model": model }))).await?;
    let mut facts = shown["model_info"].as_object().into_iter().flatten();
    let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
    Ok(Metadata {
        tools: lists_tools(&shown["capabilities"]),
        context: facts.find(|(name, _)| name.ends_with(".context_length")).and_then(|f| size(f.1)),
        preferred_context: parameters
            .find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok())
            .filter(|&tokens| tokens > 0),
        is_small: size(&shown["model_info"]["general.parameter_count"])
            .is_some_and(|it| it < SMALL_PARAMETERS),
    })
}

/// OpenAI's list has only names. OpenRouter and vLLM add these fields to it.
pub(super) async fn listed(server: &Server, model: &str) -> Result<Metadata, RequestFailure> {
    let list = match ask(server, "models", None).await {
        Err(failure) if failure.kind == FailureKind::Missing => Value::Null,
        other => other?,
    };
    let entry = list["data"].as_array().into_iter().flatten().find(|entry| entry["id"] == model);
    Ok(entry.map_or_else(Metadata::default, |entry| Metadata {
        tools: lists_tools(&entry["supported_parameters"]),
        context: size(&entry["context_length"]).or(size(&entry["max_model_len"])),
        ..Metadata::default()
    }))
}

pub(super) async fn ask(
    server: &Server,
    path: &str,
    body: Option<&Value>,
) -> Result<Value, RequestFailure> {
    let answer = tokio::time::timeout(LOOKUP_TIMEOUT, server.json(path, body)).await;
    answer.unwrap_or_else(|_| Err(server.failure(FailureKind::Silent, "did not answer in time")))
}

fn lists_tools(list: &Value) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == "tools"))
}

fn size(tokens: &Value) -> Option<u64> {
    tokens.as_u64().filter(|&tokens| tokens > 0)
}
