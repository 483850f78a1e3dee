//! Works out a model's address, key and wire format from its name and the environment.

use std::sync::OnceLock;
use std::time::Duration;

use countersign_workspace::{Error, Result};

use super::metadata;
use super::provider::{Api, CONTEXT_VARIABLE, PROVIDERS, Provider, TIMEOUT_VARIABLE, WireFormat};
use super::remote::Remote;
use super::server::Server;

/// Reads a variable.
pub(super) type Environment<'a> = dyn Fn(&str) -> Option<String> + Sync + 'a;

/// A local model is silent while it loads and reads, and Ollama also while it writes a call.
const IDLE_SECONDS: u64 = 300;

pub(super) fn connect(name: &str, environment: &Environment<'_>) -> Result<Remote> {
    let known = name.split_once(':').and_then(|(prefix, model)| {
        let provider = PROVIDERS.iter().find(|known| known.prefix.eq_ignore_ascii_case(prefix))?;
        Some((provider, model.trim())).filter(|(_, model)| !model.is_empty())
    });
    let Some((provider, model)) = known else {
        return Err(Error::new(format!("{name:?} is not a model's full name"))
            .hint("write openai:NAME, anthropic:NAME, gemini:NAME or ollama:NAME"));
    };
    let (server, wire) = server_of(provider, environment)?;
    if server.key.is_none() && matches!(wire, WireFormat::Hosted(_)) {
        return Err(Error::new(format!("{name} needs an API key"))
            .hint(format!("set {}", provider.key_variables[0])));
    }
    let chosen_context = number(environment, CONTEXT_VARIABLE, "tokens")?;
    Ok(Remote { model: model.to_owned(), wire, server, metadata: OnceLock::new(), chosen_context })
}

/// Picks a model when none is named. Returns its full name and the reason.
pub(super) async fn choose(environment: &Environment<'_>) -> Result<(String, String)> {
    let mut ollama = String::new();
    for provider in &PROVIDERS {
        let key = first_set(environment, provider.key_variables);
        let address = first_set(environment, provider.address_variables);
        let named = |model: &str, why: String| Ok((format!("{}:{model}", provider.prefix), why));
        let Some(default) = provider.default_model else {
            let (server, _) = server_of(provider, environment)?;
            match metadata::with_tools(&server, 1).await.map(|mut found| found.pop()) {
                Ok(Some(model)) => {
                    return named(&model, format!("Ollama at {} has it", server.address()));
                }
                Ok(None) => ollama = "Ollama has no local model that can call tools".to_owned(),
                Err(failure) => ollama = format!("Ollama at {}", failure.cause),
            }
            continue;
        };
        if let (Some((variable, _)), WireFormat::Hosted(Api::Responses)) = (address, provider.wire)
        {
            let (server, wire) = server_of(provider, environment)?;
            if wire == WireFormat::Completions
                && let [model] = &metadata::names(&server).await[..]
            {
                return named(model, format!("it is the one model at {variable}"));
            }
        }
        if let Some((variable, _)) = key {
            return named(default, format!("{variable} is set"));
        }
    }
    Err(Error::new(format!("no model is named, no API key is set, and {ollama}"))
        .hint("choose a model, or set an API key")
        .terminal_hint(
            "set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, give Ollama a model that can \
         call tools, or pass `--model PROVIDER:NAME`",
        ))
}

/// An empty variable counts as unset, and a line end left by a `.env` file is dropped.
pub(super) fn first_set(
    environment: &Environment<'_>,
    variables: &[&'static str],
) -> Option<(&'static str, String)> {
    let values = variables.iter().filter_map(|&name| Some((name, environment(name)?)));
    values.map(|(name, value)| (name, value.trim().to_owned())).find(|(_, value)| !value.is_empty())
}

fn number(environment: &Environment<'_>, variable: &'static str, of: &str) -> Result<Option<u64>> {
    let Some((_, text)) = first_set(environment, &[variable]) else { return Ok(None) };
    match text.parse::<u32>() {
        Ok(number @ 1..) => Ok(Some(number.into())),
        _ => Err(Error::new(format!("{variable} is {text:?}"))
            .hint(format!("set it to a whole number of {of}, above 0"))),
    }
}

pub(super) fn server_of(
    provider: &'static Provider,
    environment: &Environment<'_>,
) -> Result<(Server, WireFormat)> {
    let address = first_set(environment, provider.address_variables);
    let (variable, address) = address.unwrap_or(("", provider.address.to_owned()));
    let base = provider.base(&address).ok_or_else(|| {
        Error::new(format!("{variable} is not an HTTP address"))
            .hint("write it as http://HOST:PORT/PATH or https://HOST/PATH")
    })?;
    let compatible = provider.wire == WireFormat::Hosted(Api::Responses)
        && base.host_str() != Some("api.openai.com");

    let key = first_set(environment, provider.key_variables);
    if let Some((variable, key)) = &key
        && !key.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
    {
        return Err(Error::new(format!("{variable} holds a character that no key has"))
            .hint("copy the key again"));
    }
    let idle = number(environment, TIMEOUT_VARIABLE, "seconds")?.unwrap_or(IDLE_SECONDS);
    let server = Server::new(provider, base, key, Duration::from_secs(idle))?;
    Ok((server, if compatible { WireFormat::Completions } else { provider.wire }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use countersign_workspace::secrets::KEY_VARIABLES;

    /// Sends nothing: connecting only works out where a request would go.
    fn check(name: &str, variables: &[(&str, &str)], expected: &str) {
        let environment = |name: &str| {
            variables.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
        };
        let found = match connect(name, &environment) {
            Ok(remote) => format!("{:?} {} {}", remote.wire, remote.server.base, remote.model),
            Err(error) => error.cause,
        };
        assert_eq!(found, expected);
    }

    #[test]
    fn addresses_are_read_as_people_write_them() {
        for (host, base) in [
            ("", "http://127.0.0.1:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":9", "http://127.0.0.1:9"),
            ("box:80", "http://box"),
            ("[::1]:9\r\n", "http://[::1]:9"),
            ("https://box/llm/", "https://box/llm"),
        ] {
            check("ollama:a/b:7b", &[("OLLAMA_HOST", host)], &format!("Ollama {base}/api/ a/b:7b"));
        }
        for address in ["http://box", "http://box/v1/"] {
            let variables = [("ANTHROPIC_BASE_URL", address), ("ANTHROPIC_API_KEY", "k")];
            check("anthropic:m", &variables, "Hosted(Anthropic) http://box/v1/ m");
        }
    }

    #[test]
    fn only_openai_itself_gets_the_responses_format_and_needs_a_key() {
        let responses = "Hosted(Responses) https://api.openai.com/v1/ m";
        check("openai:m", &[("OPENAI_API_KEY", "k")], responses);
        check("openai:m", &[("OPENAI_API_KEY", " ")], "openai:m needs an API key");
        check("openai:m", &[("OPENAI_BASE_URL", "http://box/v1")], "Completions http://box/v1/ m");
    }

    #[test]
    fn a_bad_name_or_variable_is_named() {
        check("llama3:8b", &[], r#""llama3:8b" is not a model's full name"#);
        check("openai:", &[], r#""openai:" is not a model's full name"#);
        let address = [("OPENAI_BASE_URL", "box:80")];
        check("openai:m", &address, "OPENAI_BASE_URL is not an HTTP address");
        let key = [("GEMINI_API_KEY", "“key”")];
        check("gemini:m", &key, "GEMINI_API_KEY holds a character that no key has");
        check("ollama:m", &[(CONTEXT_VARIABLE, "32k")], r#"COUNTERSIGN_CONTEXT_TOKENS is "32k""#);
    }

    #[test]
    fn every_key_that_is_read_is_kept_from_commands() {
        let mut read = PROVIDERS.iter().flat_map(|provider| provider.key_variables);
        assert!(read.all(|variable| KEY_VARIABLES.contains(variable)));
    }
}
