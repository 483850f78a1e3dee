//! What the HTTP clients of models, MCP servers and fetches share.

use std::net::IpAddr;

use countersign_workspace::Error;
use reqwest::{Client, ClientBuilder, Url};

/// A client for `url`. It bypasses any proxy if the address is on this machine.
pub fn client(url: &Url) -> ClientBuilder {
    let client = Client::builder().user_agent(concat!("countersign/", env!("CARGO_PKG_VERSION")));
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|host: IpAddr| host.is_loopback());
    if is_local { client.no_proxy() } else { client }
}

/// The innermost error is the one that says what happened.
pub fn innermost(error: impl std::error::Error) -> Error {
    let last = std::iter::successors(error.source(), |&cause| cause.source()).last();
    last.map_or_else(|| Error::new(&error), Error::new)
}
