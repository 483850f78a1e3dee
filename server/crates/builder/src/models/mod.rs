//! Language models behind one interface. No provider's types or keys leave this module.
//!
//! genai speaks to the three hosted APIs (`hosted`). Chat Completions and Ollama are spoken here,
//! because genai merges two calls that share an index and cannot send Ollama's context length.

mod completions;
mod connect;
mod embed;
mod failure;
mod hosted;
mod metadata;
mod offers;
mod ollama;
mod provider;
mod remote;
mod replay;
mod reply;
mod scripted;
mod server;
#[cfg(test)]
mod tests;
mod transcript;

use countersign_review::settings::Settings;
use countersign_workspace::Result;

use self::connect::Environment;
use self::failure::{FailureKind, Retries};
pub use self::offers::{ModelOffer, offers};
use self::provider::WireFormat;
use self::remote::Remote;
use self::reply::RawReply;
pub use self::reply::{Call, Progress, Reply, Tool, Usage};
use self::scripted::Script;
use self::transcript::Calls;
pub use self::transcript::Transcript;

/// One model at one provider. It is never swapped for another, whatever fails.
pub struct Model {
    name: String,
    reason: Option<String>,
    source: Source,
}

enum Source {
    Remote(Box<Remote>),
    Scripted(Script),
}

impl Model {
    /// Takes `PROVIDER:NAME`. With no name, picks by a key in the environment, else asks a local
    /// Ollama; only those look-ups touch the network.
    pub async fn resolve(name: Option<&str>) -> Result<Self> {
        Self::resolve_in(name, &|variable| std::env::var(variable).ok()).await
    }

    async fn resolve_in(name: Option<&str>, environment: &Environment<'_>) -> Result<Self> {
        let (name, reason) = match name {
            Some(name) => (name.trim().to_owned(), None),
            None => connect::choose(environment).await.map(|(name, why)| (name, Some(why)))?,
        };
        let source = Source::Remote(Box::new(connect::connect(&name, environment)?));
        Ok(Self { name, reason, source })
    }

    /// Plays `[{"text": "…", "calls": [{"name": "…", "arguments": {…}}]}, …]`, one reply a turn.
    pub fn scripted(json: &str) -> Result<Self> {
        let source = Source::Scripted(Script::parse(json)?);
        Ok(Self { name: "scripted".to_owned(), reason: None, source })
    }

    /// `PROVIDER:NAME`, which resolves to the same model again.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why this model was picked, where none was named: "ANTHROPIC_API_KEY is set".
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// Refuses a model whose metadata says that it is missing or cannot call tools. No turn is
    /// spent. A look-up that fails refuses nothing, and is made again before the next turn.
    pub async fn check_tools(&self) -> Result<()> {
        match &self.source {
            Source::Remote(remote) => remote.metadata().await?.require_tools(&self.name),
            Source::Scripted(_) => Ok(()),
        }
    }

    /// Known once [`Self::check_tools`] has looked the model up.
    pub fn is_small(&self) -> bool {
        matches!(&self.source, Source::Remote(remote) if remote.metadata.get().is_some_and(|it| it.is_small))
    }

    /// Fails if the server cannot be reached or refuses the key. False if that cannot be told
    /// without spending a turn.
    pub async fn try_key(&self) -> Result<bool> {
        match &self.source {
            Source::Remote(remote) => {
                remote.try_key().await.map_err(|error| error.during(&self.name))
            }
            Source::Scripted(_) => Ok(false),
        }
    }

    /// Trims the transcript to fit, streams the next reply, and adds it to the transcript.
    /// Dropping the future closes the connection and adds nothing.
    pub async fn turn(
        &self,
        transcript: &mut Transcript,
        tools: &[Tool],
        mut progress: impl FnMut(Progress<'_>) + Send,
    ) -> Result<Reply> {
        transcript.begin_turn(tools);
        let (answer, wasted) = match &self.source {
            Source::Remote(remote) => {
                remote.turn(&self.name, transcript, tools, &mut progress).await?
            }
            Source::Scripted(script) => (script.next(&mut progress)?, 0),
        };
        let mut reply = transcript.add(answer);
        reply.usage.input += wasted;
        Ok(reply)
    }

    /// One vector for each text, in order, all of one length. The texts go in one request.
    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        match &self.source {
            Source::Remote(remote) => embed::embed(remote, texts).await,
            Source::Scripted(_) => Err(embed::unsupported()),
        }
        .map_err(|error| error.during(&self.name))
    }
}

impl Remote {
    /// Also returns the estimated input of broken streams, which providers charge for too.
    async fn turn(
        &self,
        name: &str,
        transcript: &mut Transcript,
        tools: &[Tool],
        progress: &mut (dyn FnMut(Progress<'_>) + Send),
    ) -> Result<(RawReply, u64)> {
        let metadata = self.metadata().await?;
        if !tools.is_empty() {
            metadata.require_tools(name)?;
        }
        let context = self.context(&metadata);
        transcript.fit(context);

        let mut retries = Retries::default();
        let mut wasted = 0;
        loop {
            let on_text = &mut |text: &str| progress(Progress::Text(text));
            let attempt = match self.wire {
                WireFormat::Completions => {
                    completions::turn(self, transcript, tools, on_text).await
                }
                WireFormat::Ollama => ollama::turn(self, transcript, tools, context, on_text).await,
                WireFormat::Hosted(api) => {
                    hosted::turn(self, api, transcript, tools, on_text).await
                }
            };
            let failure = match attempt {
                Ok(answer) => return Ok((answer, wasted)),
                Err(failure) => failure,
            };
            match failure.kind {
                FailureKind::Overflow if transcript.shrink() => continue,
                FailureKind::Refused | FailureKind::NoTools
                    if transcript.calls == Calls::Forced =>
                {
                    transcript.calls = Calls::NotForceable;
                    continue;
                }
                FailureKind::NoTools => return Err(metadata::no_tools(name)),
                FailureKind::Broken => wasted += transcript.tokens(),
                _ => {}
            }
            let Some(wait) = retries.wait(&failure) else {
                return Err(self.error(failure).during(name));
            };
            progress(Progress::Retrying { cause: &failure.cause, wait });
            tokio::time::sleep(wait).await;
        }
    }
}

/// Which model is to work.
#[derive(Default)]
pub enum ModelChoice {
    #[default]
    FromSettings,
    Named(String),
    /// Such as [`Model::scripted`].
    Given(Model),
}

impl From<Option<String>> for ModelChoice {
    fn from(name: Option<String>) -> Self {
        name.map_or(Self::FromSettings, Self::Named)
    }
}

impl ModelChoice {
    /// A model that can call tools, as far as its metadata tells.
    pub async fn resolve(self, settings: &Settings) -> Result<Model> {
        let model = match self {
            Self::Given(model) => model,
            Self::Named(name) => Model::resolve(Some(&name)).await?,
            Self::FromSettings => Model::resolve(settings.model.as_deref()).await?,
        };
        model.check_tools().await?;
        Ok(model)
    }
}
