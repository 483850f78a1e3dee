//! The models that the developer can choose from.

use super::connect::{first_set, server_of};
use super::metadata;
use super::provider::{Api, PROVIDERS, WireFormat};

pub struct ModelOffer {
    /// `PROVIDER:NAME`.
    pub name: String,
    /// The variable that must hold a key before it can be used.
    pub missing_key: Option<&'static str>,
}

/// Those that can be used now come first. Only Ollama, and a provider for which a key or an
/// address is set, are asked what they have.
pub async fn offers() -> Vec<ModelOffer> {
    let (environment, mut offers) = (|variable: &str| std::env::var(variable).ok(), Vec::new());
    for provider in &PROVIDERS {
        let Ok((server, wire)) = server_of(provider, &environment) else { continue };
        let has_key = first_set(&environment, provider.key_variables).is_some();
        let mut names = match wire {
            WireFormat::Ollama => metadata::with_tools(&server, 50).await.unwrap_or_default(),
            WireFormat::Completions => metadata::names(&server).await,
            WireFormat::Hosted(Api::Anthropic) if has_key => metadata::names(&server).await,
            // The other providers' lists do not tell a chat model from one for speech or images.
            WireFormat::Hosted(_) => Vec::new(),
        };
        let is_hosted = matches!(wire, WireFormat::Hosted(_));
        if names.is_empty() && is_hosted {
            names.extend(provider.default_model.map(str::to_owned));
        }
        let missing_key = (is_hosted && !has_key).then(|| provider.key_variables[0]);
        let offer = |name| ModelOffer { name: format!("{}:{name}", provider.prefix), missing_key };
        offers.extend(names.into_iter().map(offer));
    }
    offers.sort_by_key(|offer| offer.missing_key.is_some());
    offers
}
