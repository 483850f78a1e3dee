//! Which files and variables hold secrets.

use std::path::Path;

use crate::paths::parts;

/// The variables that hold model providers' keys. No command that Countersign starts gets them.
pub const KEY_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OLLAMA_API_KEY",
    "OPENAI_API_KEY",
];

/// Whether a file of this workspace-relative path usually holds secrets.
pub fn is_secret(path: &Path) -> bool {
    const FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];
    const NAMES: &[&str] = &[
        ".env",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".pgpass",
        ".git-credentials",
        ".htpasswd",
        "credentials.json",
        "credentials.toml",
        "secrets.json",
        "secrets.toml",
        "secrets.yaml",
        "secrets.yml",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    const ENDINGS: &[&str] =
        &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfstate", ".tfvars"];
    const SAMPLES: &[&str] = &[".example", ".sample", ".template", ".dist"];
    let name = parts(path).next_back().unwrap_or_default();
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    NAMES.contains(&&*name)
        || ends_in(ENDINGS)
        || (name.starts_with(".env.") && !ends_in(SAMPLES))
        || parts(path).any(|part| FOLDERS.contains(&&*part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_their_samples() {
        for path in [".env", "app/.ENV.local", "certs/site.pem", ".ssh/config"] {
            assert!(is_secret(Path::new(path)), "{path}");
        }
        for path in [".env.example", "src/key.rs", "environment.md"] {
            assert!(!is_secret(Path::new(path)), "{path}");
        }
    }
}
