//! Calls one forge with its token, which goes to no other address.

use std::time::Duration;

use countersign_text::visible::one_line;
use countersign_workspace::{Context, Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, HeaderMap, LINK, LOCATION, RETRY_AFTER};
use reqwest::{Client, Method, Url, redirect};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 5;

pub type Answer<T> = Result<T, Failure>;

#[derive(Debug)]
pub struct Failure {
    pub error: Box<Error>,
    pub status: Option<u16>,
    /// The forge may have done what was asked all the same.
    pub is_in_doubt: bool,
}

pub struct Http {
    runtime: Runtime,
    client: Client,
    token: String,
    /// Where the token came from and which rights it needs, for messages.
    source: String,
    rights: &'static str,
}

impl Http {
    pub fn new(token: String, source: String, rights: &'static str) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let client = Client::builder()
            .user_agent(concat!("countersign/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(TIME_LIMIT)
            // Nothing watches a connection between two calls, so it could have closed unnoticed.
            .pool_max_idle_per_host(0)
            .build();
        let doing = "cannot set up a connection";
        Ok(Self {
            runtime: runtime.context(doing)?,
            client: client.context(doing)?,
            token,
            source,
            rights,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, url: &str) -> Answer<T> {
        parse(url, self.call(Method::GET, url, None)?.1)
    }

    /// Every page of a list. `url` ends with the size of a page, which is `size`.
    pub fn list<T: DeserializeOwned>(&self, url: &str, size: usize) -> Answer<Vec<T>> {
        let mut all = Vec::new();
        // Pages go by number, since a link to the next one can name another host.
        for page in 1.. {
            let (headers, body) = self.call(Method::GET, &format!("{url}&page={page}"), None)?;
            let items = parse::<Option<Vec<T>>>(url, body)?.unwrap_or_default();
            let is_empty = items.is_empty();
            all.extend(items);
            let total = header(&headers, "x-total-count").parse().unwrap_or(0);
            // A total also counts what this user may not see.
            let falls_short = all.len() < total && (!is_empty || page * size < total);
            let has_next = header(&headers, LINK.as_str()).contains("rel=\"next\"")
                || !header(&headers, "x-next-page").is_empty();
            if !has_next && !falls_short {
                break;
            }
        }
        Ok(all)
    }

    /// Asks for a change, and gives the forge's answer.
    pub fn send(&self, method: Method, url: &str, body: Option<&Value>) -> Answer<Value> {
        Ok(self.call(method, url, body)?.1)
    }

    fn call(&self, method: Method, url: &str, body: Option<&Value>) -> Answer<(HeaderMap, Value)> {
        let mut url = Url::parse(url).context(format_args!("{url} is not an address"))?;
        let (origin, forge) = (url.origin(), url.origin().ascii_serialization());
        for _ in 0..MOST_REDIRECTS {
            let mut request = self.client.request(method.clone(), url.clone());
            request = request.bearer_auth(&self.token).header(ACCEPT, "application/json");
            if let Some(body) = body {
                request = request.json(body);
            }
            let answered = self.runtime.block_on(async {
                let response = request.send().await?;
                Ok((response.status(), response.headers().clone(), response.bytes().await?))
            });
            let (status, headers, bytes) = answered.map_err(|error| unanswered(&forge, &error))?;
            let said = serde_json::from_slice(&bytes).unwrap_or_default();
            if status.is_success() {
                return Ok((headers, said));
            }
            if !status.is_redirection() {
                return Err(self.refusal(&forge, status.as_u16(), &headers, &said));
            }
            let next = url.join(header(&headers, LOCATION.as_str())).ok();
            url = next.filter(|next| next.origin() == origin).ok_or_else(|| {
                Error::new(format!("{forge} redirects to another host, which gets no token")).hint(
                    "if the forge has moved, change its address in the remote and in [forges]",
                )
            })?;
        }
        Err(Error::new(format!("{forge} redirects in a circle")).into())
    }

    /// Words a refusal. `said` is the body that came with it.
    pub fn refusal(&self, forge: &str, status: u16, headers: &HeaderMap, said: &Value) -> Failure {
        let Self { source, rights, .. } = self;
        let said = one_line(&complaints(said).join("; ").replace(&self.token, "[token]"), 400);
        let said = if said.is_empty() { format!("status {status}") } else { said };
        let wait = header(headers, RETRY_AFTER.as_str()).parse::<u64>().ok();
        let is_limited = wait.is_some()
            || header(headers, "x-ratelimit-remaining") == "0"
            || said.to_lowercase().contains("rate limit");
        let error = match status {
            403 | 429 if is_limited || status == 429 => {
                Error::new(format!("{forge} has reached its rate limit")).hint(match wait {
                    Some(seconds) => format!("try again in {seconds} s"),
                    None => "try again later".to_owned(),
                })
            }
            401 => Error::new(format!("{forge} does not accept the token from {source}: {said}"))
                .hint("it may have expired, or belong to another host"),
            403 => {
                Error::new(format!("{forge} does not let the token from {source} do this: {said}"))
                    .hint(format!("the token needs {rights}"))
            }
            500.. => Error::new(format!("{forge} failed: {said}")).hint("try again"),
            _ => Error::new(format!("{forge} refused: {said}")),
        };
        Failure { error: Box::new(error), status: Some(status), is_in_doubt: status >= 500 }
    }
}

fn unanswered(forge: &str, error: &reqwest::Error) -> Failure {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let cause = match causes.last() {
        Some(cause) if !error.is_timeout() => cause.to_string(),
        _ => format!("timed out after {} s", TIME_LIMIT.as_secs()),
    };
    let failed = Error::new(format!("no answer from {forge}: {cause}")).hint("try again");
    Failure { is_in_doubt: !error.is_connect() && !error.is_builder(), ..failed.into() }
}

/// The texts in the fields where forges put the reason for a refusal.
fn complaints(said: &Value) -> Vec<&str> {
    match said {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(complaints).collect(),
        Value::Object(fields) => {
            let names = ["message", "errors", "error", "error_description", "base"];
            names.iter().filter_map(|name| fields.get(*name)).flat_map(complaints).collect()
        }
        _ => Vec::new(),
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub fn parse<T: DeserializeOwned>(url: &str, body: Value) -> Answer<T> {
    let parsed = serde_json::from_value(body).context(format_args!("cannot understand {url}"));
    Ok(parsed.map_err(|error| error.hint("check that [forges] gives this host the right kind"))?)
}

/// Text as one part of an address.
pub fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error: Box::new(error), status: None, is_in_doubt: false }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        *failure.error
    }
}
