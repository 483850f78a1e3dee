//! Which files hold secrets, by name or by content. Such a file is left out of undo and of diffs,
//! so the content counts only where a file is there to hold it: never in source code or prose.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use countersign_text::lines::{is_binary, utf16_order};

use super::tokens::{self, Certainty};
use crate::spelling::parts;

/// So much of a file's start is searched. Files of credentials are small.
const SEARCHED: usize = 64 << 10;
/// What marks a file as a sample of a secret one.
const SAMPLES: &str = "example sample template dist";

/// Whether a file of this workspace-relative path usually holds secrets, whatever is in it.
pub fn is_secret(path: &Path) -> bool {
    const FOLDERS: &str = ".ssh .aws .gnupg .kube";
    const NAMES: &str = ".env .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .s3cfg \
        .git-credentials .htpasswd .vault-token .dockercfg credentials.json credentials.toml \
        secrets.json secrets.toml secrets.yaml secrets.yml service-account.json service_account.json \
        credentials.yaml credentials.yml .secrets .authinfo .vault_pass kubeconfig secring.gpg";
    const STARTS: &str = ".env. .env- .env_ .dev.vars.";
    const ENDINGS: &str = ".env .pem .key .p8 .p12 .pfx .ppk .jks .keystore .kdbx .kubeconfig \
        .tfstate .tfvars .tfvars.json .keytab accesskeys.csv _credentials.csv";
    const SSH_KEYS: &str = "id_rsa id_dsa id_ecdsa id_ed25519";
    let name = name_of(path);
    let name = original_of(&name);
    let starts = |list: &str| list.split(' ').any(|start| name.starts_with(start));
    is_among(NAMES, name)
        || ENDINGS.split(' ').any(|ending| name.ends_with(ending))
        || (starts(STARTS) && !name.rsplit('.').take(1).any(|ending| is_among(SAMPLES, ending)))
        || (starts(SSH_KEYS) && !name.contains('.'))
        || parts(path).any(|part| is_among(FOLDERS, &part))
}

/// Whether a file of this workspace-relative path, with this content, holds secrets.
pub fn holds_secrets(path: &Path, content: &[u8]) -> bool {
    const TEST_FOLDERS: &str = "test tests __tests__ spec testdata fixtures __fixtures__";
    if is_secret(path) {
        return true;
    }
    let text = decoded(&content[..content.len().min(SEARCHED)]);
    let text = text.trim_start_matches('\u{feff}');
    let mut lines = text.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    if lines.clone().next().is_some_and(tokens::opens_private_key) {
        return true;
    }
    let least = match lines.all(sets_variable) {
        _ if is_one_word(text) && may_hold_secrets(path) => Certainty::Possible,
        true => Certainty::Likely,
        false if may_hold_secrets(path) => Certainty::Certain,
        false => return false,
    };
    !is_sample(&name_of(path))
        && !parts(path).any(|part| is_among(TEST_FOLDERS, &part))
        && tokens::has_token(text, least)
}

/// [`holds_secrets`] for the file at `path`, which the workspace calls `relative`.
pub fn is_secret_on_disk(relative: &Path, path: &Path) -> bool {
    let mut start = Vec::new();
    // Opening a pipe would wait for its writer. What cannot be read is judged by its name.
    if path.is_file() {
        let file = std::fs::File::open(path);
        let _ = file.and_then(|file| file.take(SEARCHED as u64).read_to_end(&mut start));
    }
    holds_secrets(relative, &start)
}

/// Whether settings or keys are saved under such a name. A walk of many files opens only these.
pub fn may_hold_secrets(path: &Path) -> bool {
    const EXTENSIONS: &str = "json jsonc yaml yml toml ini cfg cnf conf config properties xml \
        plist vars txt asc ovpn token secret secrets credentials local dev prod production staging \
        xcconfig crt bak backup old orig";
    let name = name_of(path);
    let extension =
        Path::new(name.trim_matches(['#', '~'])).extension().map(|it| it.to_string_lossy());
    is_secret(path)
        || (extension.is_none_or(|it| is_among(EXTENSIONS, &it)) && !name.contains("-lock."))
}

/// Tokens are ASCII, so it does not matter what becomes of other letters. Of a binary, this is only
/// the text that it starts with.
fn decoded(bytes: &[u8]) -> Cow<'_, str> {
    if let Some(unit) = utf16_order(bytes) {
        let units = bytes.as_chunks().0.iter().copied().map(unit).take_while(|unit| *unit != 0);
        return char::decode_utf16(units).map_while(Result::ok).collect();
    }
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(error) if is_binary(bytes) => String::from_utf8_lossy(&bytes[..error.valid_up_to()]),
        Err(_) => String::from_utf8_lossy(bytes),
    }
}

/// Whether a line is `NAME=value`, as every line of a `.env` is.
fn sets_variable(line: &str) -> bool {
    let name = line.strip_prefix("export ").unwrap_or(line).split_once('=').map(|pair| pair.0);
    name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'))
}

/// Whether a file is as one that a token was saved to.
fn is_one_word(text: &str) -> bool {
    let belongs = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.+/=".contains(&byte);
    text.len() < 4096 && text.trim().bytes().all(belongs)
}

fn is_sample(name: &str) -> bool {
    name.split(['.', '-', '_']).any(|part| is_among(SAMPLES, part))
}

/// The name of the file that this one is a backup of, or an editor's copy. Otherwise its own.
fn original_of(name: &str) -> &str {
    let name = name.trim_matches(['#', '~']);
    match name.rsplit_once('.') {
        Some((original, ending)) if is_among("bak backup old orig save swp", ending) => original,
        _ => name,
    }
}

/// In lower case.
fn name_of(path: &Path) -> String {
    parts(path).next_back().unwrap_or_default().to_string()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}
