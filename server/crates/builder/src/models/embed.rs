//! Asks a model's server for embedding vectors, and checks what comes back.

use countersign_workspace::{Error, Result, fail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::failure::Retries;
use super::provider::{Api, WireFormat};
use super::remote::Remote;

pub(super) async fn embed(remote: &Remote, texts: &[String]) -> Result<Vec<Vec<f32>>> {
    let path = match remote.wire {
        WireFormat::Ollama => "embed",
        WireFormat::Completions | WireFormat::Hosted(Api::Responses) => "embeddings",
        WireFormat::Hosted(Api::Anthropic | Api::Gemini) => return Err(unsupported()),
    };
    if texts.is_empty() {
        return Ok(Vec::new());
    }
    // OpenAI rejects a whole request for one empty text.
    let input = texts.iter().map(|text| if text.is_empty() { " " } else { text });
    let request = json!({ "model": remote.model, "input": input.collect::<Vec<_>>() });
    let mut retries = Retries::default();
    let response = loop {
        match remote.server.json(path, Some(&request)).await {
            Ok(response) => break response,
            Err(failure) => match retries.wait(&failure) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return Err(remote.error(failure)),
            },
        }
    };
    let vectors = read(response, texts.len())?;
    let length = vectors.first().map_or(0, Vec::len);
    for vector in &vectors {
        if vector.len() != length {
            fail!("the server sent vectors of {length} and of {} numbers", vector.len());
        }
        if vector.is_empty() || !vector.iter().all(|number| number.is_finite()) {
            fail!("the server sent a vector that is empty or not finite");
        }
    }
    Ok(vectors)
}

pub(super) fn unsupported() -> Error {
    Error::new("this provider cannot be used for embeddings")
        .hint("name an embedding model as ollama:NAME or openai:NAME")
}

fn read(response: Value, expected: usize) -> Result<Vec<Vec<f32>>> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Response {
        Ollama { embeddings: Vec<Vec<f32>> },
        OpenAi { data: Vec<Item> },
    }
    #[derive(Deserialize)]
    struct Item {
        index: Option<usize>,
        embedding: Vec<f32>,
    }

    let vectors = match serde_json::from_value(response) {
        Ok(Response::Ollama { embeddings }) => embeddings,
        Ok(Response::OpenAi { mut data }) => {
            data.sort_by_key(|item| item.index);
            if data.iter().enumerate().any(|(at, item)| item.index.is_some_and(|own| own != at)) {
                fail!("the server's vectors are not numbered as the texts were");
            }
            data.into_iter().map(|item| item.embedding).collect()
        }
        Err(_) => fail!("the server's answer holds no vectors"),
    };
    if vectors.len() != expected {
        fail!("the server sent {} vectors for {expected} texts", vectors.len());
    }
    Ok(vectors)
}
