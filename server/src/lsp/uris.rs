//! URIs as editors spell them, and the real paths by which everything is keyed.

use std::path::{Path, PathBuf};

use countersign_workspace::paths::{real_path, slashed_bytes};
use countersign_workspace::platform::os_string;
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
    match uri.strip_prefix("file:").and_then(|rest| path_of(rest, cfg!(windows))) {
        Some(path) => real_path(os_string(path).as_ref()),
        None => fail!("{uri} is not a file on this machine"),
    }
}

/// The path in what follows `file:`. On Windows it starts with a drive, or with a share's host.
fn path_of(rest: &str, is_windows: bool) -> Option<Vec<u8>> {
    let decode = |text| Vec::from_iter(percent_decode_str(text));
    let local = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let path = decode(local);
    match path[..] {
        [b'/', _, b':', ..] if is_windows => Some(path[1..].to_vec()),
        [b'/', b'/', ..] => Some(path),
        [b'/', ..] if !is_windows => Some(path),
        [first, ..] if is_windows && first != b'/' && rest.starts_with("//") => Some(decode(rest)),
        _ => None,
    }
}

pub fn of(key: &Path) -> String {
    if !key.is_absolute() {
        return key.to_string_lossy().into_owned();
    }
    match segments(key) {
        path if !cfg!(windows) => format!("file://{path}"),
        share if share.starts_with("//") => format!("file:{share}"),
        on_drive => format!("file:///{on_drive}"),
    }
}

pub fn segments(path: &Path) -> String {
    percent_encode(&slashed_bytes(path), IN_PATH).to_string()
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
        let drive = if cfg!(windows) { "/C:" } else { "" };
        let path = Path::new(if cfg!(windows) { "C:/" } else { "/" }).join("no where/[é] 100%.rs");
        let path = path.as_path();
        for uri in [
            of(path),
            encode(&format!("file://{drive}/no where/[é] 100%.rs")),
            format!("file://localhost{drive}/no%20where/%5b%c3%a9%5d%20100%25.rs"),
        ] {
            assert!(uri.parse::<tower_lsp_server::ls_types::Uri>().is_ok(), "{uri}");
            assert_eq!(key(&uri).unwrap(), path);
        }
        assert!(key("git:/no/where.rs").is_err());
    }

    #[test]
    fn on_windows_a_uri_names_a_drive_or_a_share() {
        let path = |rest| path_of(rest, true).map(|it| String::from_utf8(it).unwrap());
        assert_eq!(path("///c%3A/a%20b").unwrap(), "c:/a b");
        assert_eq!(path("/C:/a").unwrap(), "C:/a");
        assert_eq!(path("//host/share/a").unwrap(), "//host/share/a");
        assert_eq!(path("////host/share/a").unwrap(), "//host/share/a");
        assert_eq!(path("///no/drive"), None);
        assert_eq!(path_of("//host/share/a", false), None);
    }
}
