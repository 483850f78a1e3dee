//! Sends HTTP requests to a model's server, and keeps its key out of error messages.

use std::error::Error as _;
use std::time::Duration;

use countersign_workspace::{Context, Result};
use reqwest::header::HeaderMap;
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;

use super::failure::{FailureKind, RequestFailure};
use super::provider::{Api, BEARER_VARIABLE, Provider, WireFormat};

/// A provider's address and key, and the HTTP that all wire formats share.
pub(super) struct Server {
    pub provider: &'static Provider,
    /// Ends in a slash.
    pub base: Url,
    pub key: Option<String>,
    /// The variable that holds it, or that should.
    pub key_variable: &'static str,
    pub client: Client,
}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_RESPONSE: usize = 64 << 20;
const LONGEST_CAUSE: usize = 600;

impl Server {
    pub fn new(
        provider: &'static Provider,
        base: Url,
        key: Option<(&'static str, String)>,
        idle: Duration,
    ) -> Result<Self> {
        // A redirect would carry a key in a provider's own header on to another host.
        let mut client = crate::web::client(&base)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(idle);
        if base.scheme() == "http" {
            // Loading the system's certificates is slow, and fails where there are none.
            client = client.tls_certs_only([]);
        }
        let (key_variable, key) = key.unzip();
        let key_variable = key_variable.unwrap_or(provider.key_variables[0]);
        Ok(Self {
            provider,
            base,
            key,
            key_variable,
            client: client.build().context("cannot set up HTTP")?,
        })
    }

    /// The address without a password or a query, either of which may be a secret.
    pub fn address(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{path}", self.base.path()));
        url
    }

    /// The key as this provider takes it.
    pub fn key_headers(&self) -> Vec<(String, String)> {
        let header = |key: &String| match self.provider.wire {
            WireFormat::Hosted(Api::Anthropic) if self.key_variable != BEARER_VARIABLE => {
                ("x-api-key", key.clone())
            }
            WireFormat::Hosted(Api::Gemini) => ("x-goog-api-key", key.clone()),
            _ => ("authorization", format!("Bearer {key}")),
        };
        let is_anthropic = self.provider.wire == WireFormat::Hosted(Api::Anthropic);
        let version = is_anthropic.then(|| ("anthropic-version", "2023-06-01".to_owned()));
        self.key
            .iter()
            .map(header)
            .chain(version)
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// Posts the body, or with none gets the path.
    pub async fn send(&self, path: &str, body: Option<&Value>) -> Result<Body<'_>, RequestFailure> {
        let url = self.url(path);
        let mut request = match body {
            Some(body) => self.client.post(url).json(body),
            None => self.client.get(url),
        };
        for (name, value) in self.key_headers() {
            request = request.header(name, value);
        }
        let response = request.send().await.map_err(|error| self.transport_failure(&error))?;
        let mut body = Body { server: self, response, bytes: Vec::new(), read: 0 };
        if body.response.status().is_success() {
            return Ok(body);
        }
        // The status says enough when the body cannot be read.
        while body.fill().await.unwrap_or(false) {}
        let text = String::from_utf8_lossy(&body.bytes);
        Err(self.status_failure(body.response.status(), body.response.headers(), &text))
    }

    pub async fn json(&self, path: &str, body: Option<&Value>) -> Result<Value, RequestFailure> {
        let mut body = self.send(path, body).await?;
        while body.fill().await? {}
        self.parse(&String::from_utf8_lossy(&body.bytes))
    }

    /// Reads one event or one whole body, which may report an error.
    pub fn parse(&self, json: &str) -> Result<Value, RequestFailure> {
        match serde_json::from_str::<Value>(json) {
            Ok(value) if value["error"].is_null() => Ok(value),
            Ok(_) => Err(self.stream_failure(json)),
            Err(_) => {
                Err(self.failure(FailureKind::Broken, &format!("sent malformed JSON: {json}")))
            }
        }
    }

    pub fn status_failure(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        body: &str,
    ) -> RequestFailure {
        let kind = FailureKind::of_response(status, headers, body);
        let said = format!("answered {}: {}", status.as_u16(), message(body));
        self.failure(kind, said.trim_end_matches([':', ' ']))
    }

    pub fn stream_failure(&self, body: &str) -> RequestFailure {
        let kind = FailureKind::of_stream_error(body);
        self.failure(kind, &format!("reported an error: {}", message(body)))
    }

    pub fn transport_failure(&self, error: &reqwest::Error) -> RequestFailure {
        // Only the innermost error says what happened; the outermost holds the whole URL.
        let root = std::iter::successors(error.source(), |&error| error.source()).last();
        let root = root.map_or_else(|| "the request failed".to_owned(), ToString::to_string);
        if error.is_connect() {
            self.failure(FailureKind::Unreachable, &format!("cannot be reached: {root}"))
        } else if error.is_timeout() {
            self.failure(FailureKind::Silent, "timed out: it sent nothing for too long")
        } else {
            self.failure(FailureKind::Broken, &format!("dropped the connection: {root}"))
        }
    }

    pub fn unfinished(&self) -> RequestFailure {
        self.failure(FailureKind::Broken, "ended the stream before the reply was complete")
    }

    pub fn filtered(&self, reason: &str) -> RequestFailure {
        self.failure(FailureKind::Refused, &format!("withheld the reply ({reason})"))
    }

    /// Says what the server did, in one short line. Some servers quote the key that they refuse.
    pub fn failure(&self, kind: FailureKind, did: &str) -> RequestFailure {
        let mut did = did.to_owned();
        for secret in [self.key.as_deref(), self.base.password(), self.base.query()] {
            // A placeholder such as "x", given to a local server, would match inside any word.
            if let Some(secret) = secret.filter(|secret| secret.len() >= 6) {
                did = did.replace(secret, "[hidden]");
            }
        }
        let words = did.split(|c: char| c.is_whitespace() || c.is_control());
        let mut did = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        if did.len() > LONGEST_CAUSE {
            did.replace_range(did.floor_char_boundary(LONGEST_CAUSE).., "…");
        }
        RequestFailure { kind, cause: format!("{} {did}", self.address()) }
    }
}

/// A response that is read as it comes.
pub(super) struct Body<'a> {
    server: &'a Server,
    response: Response,
    bytes: Vec<u8>,
    read: usize,
}

impl Body<'_> {
    /// The next whole line, trimmed, or at the end what is left.
    pub async fn line(&mut self) -> Result<Option<String>, RequestFailure> {
        let mut searched = self.read;
        let end = loop {
            if let Some(at) = self.bytes[searched..].iter().position(|&byte| byte == b'\n') {
                break searched + at + 1;
            }
            searched = self.bytes.len();
            if !self.fill().await? {
                break searched;
            }
        };
        let line = &self.bytes[std::mem::replace(&mut self.read, end)..end];
        Ok((!line.is_empty()).then(|| String::from_utf8_lossy(line).trim().to_owned()))
    }

    async fn fill(&mut self) -> Result<bool, RequestFailure> {
        let chunk = self.response.chunk().await;
        let Some(chunk) = chunk.map_err(|error| self.server.transport_failure(&error))? else {
            return Ok(false);
        };
        if self.bytes.len() + chunk.len() > LARGEST_RESPONSE {
            let did = format!("sent more than the limit of {} MiB", LARGEST_RESPONSE >> 20);
            return Err(self.server.failure(FailureKind::Refused, &did));
        }
        self.bytes.extend_from_slice(&chunk);
        Ok(true)
    }
}

/// The provider's own words, out of whichever envelope it uses.
fn message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/error", "/message", "/detail", "/0/error/message"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body).to_owned()
}
