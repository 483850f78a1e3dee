//! Replaces the tokens in a text with masks that say what was there.

use std::sync::LazyLock;

use serde_json::Value;

use super::tokens::{self, CUT, Name, has_letter_and_digit};
use crate::Hash;

/// The variables with model providers' keys and forges' tokens. No command that Countersign starts gets them.
pub const KEY_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "GOOGLE_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_API_KEY",
];

const MASK: &str = "[masked";
/// A shorter value of a variable would turn up by chance.
const SHORTEST: usize = 8;

/// The names and values of this process's variables that hold secrets, longest value first.
static VARIABLES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
    let all = std::env::vars_os();
    secret_variables(
        all.filter_map(|(name, it)| name.into_string().ok().zip(it.into_string().ok())),
    )
});

/// `text` with a mask for each token: `[masked OPENAI_API_KEY]` for a variable's value,
/// `[masked ghp_ 1f0c93ab]` for a long token, with a hash that tells it from others, and `[masked]`
/// for what is short enough to be guessed from a hash. Masked text stays as it is.
pub fn mask(text: &str) -> String {
    mask_with(&VARIABLES, text)
}

/// Masks every string, and those whole that stand under a name such as `password`.
pub fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => *text = mask(text),
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => {
            for (name, field) in fields {
                mask_json(field);
                if let Value::String(text) = field
                    && Name::of(name).is_some_and(|name| name != Name::Vague && name.hides(text))
                    && !has_mask(text)
                {
                    *text = mask_for(None, text);
                }
            }
        }
        _ => {}
    }
}

/// Whether something was masked in this text, so that it is no longer the real one.
pub fn has_mask(text: &str) -> bool {
    text.contains(MASK)
}

pub(super) fn secret_variables(
    all: impl Iterator<Item = (String, String)>,
) -> Vec<(String, String)> {
    let is_secret = |(name, value): &(String, String)| {
        // A password such as `postgres` is also a word that commands are made of.
        let stands_out = value.len() >= 16 || has_letter_and_digit(value);
        value.len() >= SHORTEST
            && (KEY_VARIABLES.contains(&&**name)
                || (stands_out && Name::of(name).is_some_and(|name| name.hides(value))))
    };
    let mut secret: Vec<_> = all.filter(is_secret).collect();
    secret.sort_by(|a, b| (b.1.len(), &a.0).cmp(&(a.1.len(), &b.0)));
    secret
}

pub(super) fn mask_with(variables: &[(String, String)], text: &str) -> String {
    let mut text = text.to_owned();
    for (name, value) in variables {
        let own = format!("{MASK} {name}]");
        text = text.replace(value, &own);
        if text.contains(CUT) {
            for start in (SHORTEST..value.len()).rev().filter_map(|length| value.get(..length)) {
                text = text.replace(&format!("{start}{CUT}"), &format!("{own}{CUT}"));
            }
        }
    }
    let (mut masked, mut at) = (String::new(), 0);
    for token in tokens::find(&text) {
        masked += &text[at..token.span.start];
        at = token.span.end;
        masked += &mask_for(token.prefix, &text[token.span]);
    }
    masked + &text[at..]
}

fn mask_for(prefix: Option<&str>, token: &str) -> String {
    let prefix = prefix.map(|prefix| format!(" {prefix}")).unwrap_or_default();
    match token.len() {
        ..20 => format!("{MASK}{prefix}]"),
        _ => format!("{MASK}{prefix} {:.8}]", Hash::of(token.as_bytes())),
    }
}
