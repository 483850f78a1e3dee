//! The known providers, with their environment variables, default addresses and wire formats.

use reqwest::Url;

pub(super) const CONTEXT_VARIABLE: &str = "COUNTERSIGN_CONTEXT_TOKENS";
pub(super) const TIMEOUT_VARIABLE: &str = "COUNTERSIGN_MODEL_TIMEOUT";
/// Holds a token for Anthropic that goes as a bearer's, as gateways want it.
pub(super) const BEARER_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WireFormat {
    Hosted(Api),
    Completions,
    Ollama,
}

pub(super) struct Provider {
    pub prefix: &'static str,
    pub wire: WireFormat,
    pub key_variables: &'static [&'static str],
    pub address_variables: &'static [&'static str],
    pub address: &'static str,
    /// The part of the path that users leave out of the address.
    version: &'static str,
    pub default_model: Option<&'static str>,
}

/// In the order in which they are picked when no model is named.
pub(super) static PROVIDERS: [Provider; 4] = [
    Provider {
        prefix: "anthropic",
        wire: WireFormat::Hosted(Api::Anthropic),
        key_variables: &["ANTHROPIC_API_KEY", BEARER_VARIABLE],
        address_variables: &["ANTHROPIC_BASE_URL"],
        address: "https://api.anthropic.com",
        version: "/v1",
        default_model: Some("claude-sonnet-5-5"),
    },
    Provider {
        prefix: "openai",
        wire: WireFormat::Hosted(Api::Responses),
        key_variables: &["OPENAI_API_KEY"],
        address_variables: &["OPENAI_BASE_URL"],
        address: "https://api.openai.com/v1",
        version: "",
        default_model: Some("gpt-5.6"),
    },
    Provider {
        prefix: "gemini",
        wire: WireFormat::Hosted(Api::Gemini),
        key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        address_variables: &["GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"],
        address: "https://generativelanguage.googleapis.com",
        version: "/v1beta",
        default_model: Some("gemini-flash-latest"),
    },
    Provider {
        prefix: "ollama",
        wire: WireFormat::Ollama,
        key_variables: &["OLLAMA_API_KEY"],
        address_variables: &["OLLAMA_HOST"],
        address: "127.0.0.1",
        version: "/api",
        default_model: None,
    },
];

impl Provider {
    pub fn base(&self, address: &str) -> Option<Url> {
        let mut url = if self.wire == WireFormat::Ollama && !address.contains("://") {
            // Ollama's variable is also what its server listens on: `host`, `:port` or `0.0.0.0`.
            let host = if address.starts_with(':') { "127.0.0.1" } else { "" };
            let mut url = Url::parse(&format!("http://{host}{address}")).ok()?;
            if url.port().is_none() && !address.ends_with(":80") {
                url.set_port(Some(11434)).ok()?;
            }
            url
        } else {
            Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?
        };
        if url.host_str() == Some("0.0.0.0") {
            url.set_host(Some("127.0.0.1")).ok()?;
        }
        let path = url.path().trim_end_matches('/');
        let path = format!("{}{}/", path.strip_suffix(self.version).unwrap_or(path), self.version);
        url.set_path(&path);
        Some(url)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Api {
    Anthropic,
    Gemini,
    Responses,
}
