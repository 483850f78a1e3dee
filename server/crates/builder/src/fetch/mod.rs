//! Fetches a public web page as text for a model.

mod address;
#[cfg(test)]
mod tests;

use std::{net::SocketAddr, time::Duration};

use countersign_knowledge::{Index, html_to_markdown};
use countersign_workspace::{Context, Error, Result, fail};
use reqwest::{Response, Url, header, redirect};
use tokio::time::timeout;

use crate::driver::Driver;
use crate::recipes::RESEARCH;
use crate::runtime::on_thread;
use crate::web::{self, innermost};

/// A request for a page, and its limits.
#[derive(Clone, Copy, Debug)]
pub struct Fetch<'a> {
    pub url: &'a str,
    /// Each `host:port` that may be reached although its address is not public.
    pub exceptions: &'a [String],
    /// For the whole fetch, redirects and conversion included.
    pub time_limit: Duration,
    /// Bytes of the body, after decompression. A larger page is refused.
    pub size_limit: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// Where the redirects led.
    pub url: String,
    /// Markdown for HTML. Other text is as it was sent.
    pub text: String,
}

const REDIRECT_LIMIT: usize = 10;

impl Page {
    /// Adds a page that a research run fetched to the index, under its URL. If that fails, the
    /// run's log says so and the run goes on.
    pub async fn keep_if_research(&self, driver: &Driver) -> Result<()> {
        if driver.run()?.recipe() != Some(RESEARCH) {
            return Ok(());
        }
        let (index, Self { mut url, text }) =
            (Index::new(&driver.peer.home, &driver.workspace), self.clone());
        url.truncate(url.find('#').unwrap_or(url.len()));
        match on_thread(move || index.add_approved_page(&url, &text)).await {
            Ok(()) => driver.log("added the page to the search index"),
            Err(error) => driver.log(format_args!("the page is not searchable: {}", error.cause)),
        }
    }
}

impl<'a> Fetch<'a> {
    pub fn new(url: &'a str, exceptions: &'a [String]) -> Self {
        Self { url, exceptions, time_limit: Duration::from_secs(30), size_limit: 5 << 20 }
    }

    pub async fn run(self) -> Result<Page> {
        let late = |_| Err(Error::new(format!("it took more than {:?}", self.time_limit)));
        let page = timeout(self.time_limit, self.follow()).await.unwrap_or_else(late);
        page.map_err(|error| error.during(format_args!("cannot fetch {}", self.url)))
    }

    /// Redirects are followed here, not by the HTTP client, so that each passes the guard.
    async fn follow(&self) -> Result<Page> {
        let mut url = Url::parse(self.url).context("it is not a full URL")?;
        for _ in 0..=REDIRECT_LIMIT {
            let response = get(&url, &address::resolve(&url, self.exceptions).await?).await?;
            let status = response.status();
            match response.headers().get(header::LOCATION) {
                Some(location) if status.is_redirection() => {
                    let location = String::from_utf8_lossy(location.as_bytes());
                    url = url.join(&location).context("it redirects to a malformed URL")?;
                }
                _ if status.is_success() => {
                    return Ok(Page { url: url.to_string(), text: self.read(response).await? });
                }
                _ => fail!("the server answered {status}"),
            }
        }
        fail!("it redirects more than {REDIRECT_LIMIT} times")
    }

    async fn read(&self, mut response: Response) -> Result<String> {
        let declared = response.headers().get(header::CONTENT_TYPE);
        let declared = declared.and_then(|value| value.to_str().ok()).unwrap_or("text/plain");
        let kind = declared.split(';').next().unwrap_or_default().trim().to_lowercase();
        let textual = ["json", "xml", "javascript", "yaml", "toml", "x-sh"];
        if !kind.starts_with("text/") && !textual.iter().any(|end| kind.ends_with(end)) {
            fail!("it is {kind}, not text");
        }

        let mut whole = http::Response::new(Vec::new());
        *whole.headers_mut() = response.headers().clone();
        while let Some(chunk) = response.chunk().await.map_err(innermost)? {
            if whole.body().len() + chunk.len() > self.size_limit {
                fail!("it is larger than the limit of {} bytes", self.size_limit);
            }
            whole.body_mut().extend(&chunk);
        }
        let text = Response::from(whole).text().await.map_err(innermost)?;
        if !kind.contains("html") {
            return Ok(text);
        }

        let url = response.url().to_string();
        on_thread(move || html_to_markdown(&text, Some(&url))).await
    }
}

/// Connects only to `addresses`. A proxy, or a second look-up, could lead somewhere else.
async fn get(url: &Url, addresses: &[SocketAddr]) -> Result<Response> {
    let client = web::client(url)
        .no_proxy()
        .redirect(redirect::Policy::none())
        .resolve_to_addrs(url.host_str().unwrap_or_default(), addresses)
        .build()
        .map_err(innermost)?;
    let accepted = "text/markdown, text/html;q=0.9, */*;q=0.5";
    client.get(url.clone()).header(header::ACCEPT, accepted).send().await.map_err(innermost)
}
