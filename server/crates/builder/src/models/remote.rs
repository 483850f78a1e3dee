//! A model at a server: how to reach it, what it can do, and how its failures are explained.

use std::sync::OnceLock;

use countersign_workspace::{Error, Result};

use super::failure::{FailureKind, RequestFailure};
use super::metadata::{self, Metadata};
use super::provider::{self, WireFormat};
use super::server::Server;

pub(super) struct Remote {
    /// The model's name at its provider.
    pub model: String,
    pub wire: WireFormat,
    pub server: Server,
    /// The server's first successful answer about the model. A failed look-up is tried again.
    pub metadata: OnceLock<Metadata>,
    /// The context length that the developer set, in tokens.
    pub chosen_context: Option<u64>,
}

impl Remote {
    pub(super) async fn metadata(&self) -> Result<Metadata> {
        if let Some(known) = self.metadata.get() {
            return Ok(*known);
        }
        let answer = match self.wire {
            WireFormat::Hosted(_) => Ok(Metadata::default()),
            WireFormat::Completions => metadata::listed(&self.server, &self.model).await,
            WireFormat::Ollama => metadata::shown(&self.server, &self.model).await,
        };
        match answer {
            Ok(answer) => Ok(*self.metadata.get_or_init(|| answer)),
            // Ollama names the model that it lacks; a proxy that lacks the path does not.
            Err(failure)
                if failure.kind == FailureKind::Missing && failure.cause.contains("model '") =>
            {
                Err(self.error(failure))
            }
            Err(_) => Ok(Metadata::default()),
        }
    }

    /// Asks for the list of models, which takes the key and costs nothing. False if the server has no
    /// such list, or keeps it from this key.
    pub async fn try_key(&self) -> Result<bool> {
        let path = if self.wire == WireFormat::Ollama { "tags" } else { "models" };
        let Err(failure) = metadata::ask(&self.server, path, None).await else { return Ok(true) };
        // Gemini calls a wrong key a bad request.
        let is_wrong =
            failure.cause.contains("answered 401") || failure.cause.contains("API key not valid");
        match failure.kind {
            _ if is_wrong => {
                Err(self.error(RequestFailure { kind: FailureKind::Denied, ..failure }))
            }
            FailureKind::Unreachable | FailureKind::Silent => Err(self.error(failure)),
            _ => Ok(false),
        }
    }

    pub(super) fn context(&self, metadata: &Metadata) -> u64 {
        let usual = if self.wire == WireFormat::Ollama { OLLAMA_CONTEXT } else { CONTEXT };
        let wanted = self.chosen_context.or(metadata.preferred_context).unwrap_or(usual);
        wanted.min(metadata.context.unwrap_or(u64::MAX))
    }

    pub fn error(&self, failure: RequestFailure) -> Error {
        let address = self.server.provider.address_variables[0];
        let hint = match failure.kind {
            FailureKind::Unreachable if self.wire == WireFormat::Ollama => {
                format!("start Ollama with `ollama serve`, or correct {address}")
            }
            FailureKind::Unreachable => format!("check the network and {address}"),
            FailureKind::Silent => {
                format!("for a slow model, raise {}", provider::TIMEOUT_VARIABLE)
            }
            FailureKind::Busy(Some(wait)) => format!("try again in {} s", wait.as_secs()),
            FailureKind::Busy(None) | FailureKind::Broken => "try again later".to_owned(),
            FailureKind::Denied => format!("check {}", self.server.key_variable),
            FailureKind::Missing if self.wire == WireFormat::Ollama => {
                format!("download it with `ollama pull {}`", self.model)
            }
            FailureKind::Missing => format!("check the model's name and {address}"),
            FailureKind::Overflow => {
                format!("use a model with more context, or raise {}", provider::CONTEXT_VARIABLE)
            }
            FailureKind::NoTools | FailureKind::Refused => return Error::new(failure.cause),
        };
        Error::new(failure.cause).hint(hint)
    }
}

const CONTEXT: u64 = 128_000;

/// Ollama reserves memory for the whole context at once, so a model's maximum may not load.
const OLLAMA_CONTEXT: u64 = 32_768;
