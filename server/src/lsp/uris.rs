//! URIs as editors spell them, and the real paths by which everything is keyed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use countersign_workspace::paths::real_path;
use countersign_workspace::{Result, fail};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

const NEVER_RAW: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');
const IN_PATH: &AsciiSet = &NEVER_RAW.add(b'%').add(b'#').add(b'?');

/// The real path of a file, or the URI itself for an untitled buffer.
pub fn key(uri: &str) -> Result<PathBuf> {
    if uri.starts_with("untitled:") {
        return Ok(uri.into());
    }
    let path = uri
        .strip_prefix("file:")
        .map(|rest| rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest));
    match path.filter(|path| path.starts_with('/')) {
        Some(path) => {
            real_path(Path::new(OsStr::from_bytes(&percent_decode_str(path).collect::<Vec<_>>())))
        }
        None => fail!("{uri} is not a file on this machine"),
    }
}

pub fn of(key: &Path) -> String {
    if key.is_absolute() {
        format!("file://{}", segments(key))
    } else {
        key.to_string_lossy().into_owned()
    }
}

pub fn segments(path: &Path) -> String {
    percent_encode(path.as_os_str().as_bytes(), IN_PATH).to_string()
}

/// `uri` with each character encoded that may not stand in one.
pub fn encode(uri: &str) -> String {
    let encoded = percent_encode(uri.as_bytes(), NEVER_RAW).to_string();
    let mut parts = encoded.split('%');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        let is_escape =
            part.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
        done + if is_escape { "%" } else { "%25" } + part
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_file_has_one_key() {
        let path = Path::new("/no where/[é] 100%.rs");
        for uri in [
            of(path),
            encode("file:///no where/[é] 100%.rs"),
            "file://localhost/no%20where/%5b%c3%a9%5d%20100%25.rs".into(),
        ] {
            assert!(uri.parse::<tower_lsp_server::ls_types::Uri>().is_ok(), "{uri}");
            assert_eq!(key(&uri).unwrap(), path);
        }
        assert!(key("git:/no/where.rs").is_err());
    }
}
