//! Real paths, and the names that mean something special in any project.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use crate::{Context, Error, Result};

/// A project's own settings.
pub const PROJECT_FILE: &str = "countersign.toml";

/// Where version control keeps its own data.
pub const REPOSITORY_FOLDERS: [&str; 3] = [".git", ".jj", ".hg"];

/// `path` with every link resolved, and spelled as it is on the disk. Its end need not exist.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let doing = || format!("cannot resolve {}", path.display());
    let mut rest = std::path::absolute(path).context(doing())?;
    'path: for _ in 0..MOST_LINKS {
        let mut real = PathBuf::new();
        let mut components = rest.components();
        while let Some(component) = components.next() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            // By itself, `C:` means that drive's current folder.
            if matches!(component, Component::Prefix(_)) {
                continue;
            }
            match real.read_link() {
                Ok(target) => {
                    real.pop();
                    rest = real.join(target).join(components.as_path());
                    continue 'path;
                }
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    return Err(error).context(doing());
                }
                Err(_) => {}
            }
        }
        return Ok(if cfg!(target_os = "linux") { real } else { respelled(real) });
    }
    Err(Error::new("its symbolic links form a loop").during(doing()))
}

/// Where case is ignored or files have short names, a file has many spellings. This gives the one
/// that the system reports, as far as the path exists.
fn respelled(path: PathBuf) -> PathBuf {
    let with_known = |start: &Path| {
        let (mut known, rest) = (existing_path(start).ok()?, path.strip_prefix(start).ok()?);
        known.extend(rest);
        Some(known)
    };
    path.ancestors().find_map(with_known).unwrap_or(path)
}

/// The real path of something that exists.
pub fn existing_path(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    // Windows answers in a form that git and editors do not take. The standard library goes back to
    // that form by itself where a path is too long for the usual one.
    let long = real.to_str().and_then(|real| real.strip_prefix(r"\\?\"));
    Ok(match long.map(|long| (long, long.strip_prefix(r"UNC\"))) {
        Some((_, Some(share))) => format!(r"\\{share}").into(),
        Some((on_drive, _)) if on_drive.get(1..2) == Some(":") => on_drive.into(),
        _ => real,
    })
}

/// A path with `/` between its names on every system, as git, patterns and agents have it.
pub fn slashed(path: &Path) -> String {
    slashed_bytes(path).to_str_lossy().into_owned()
}

/// Like [`slashed`], for a name that need not be UTF-8.
pub fn slashed_bytes(path: &Path) -> Cow<'_, [u8]> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if cfg!(windows) { bytes.replace(r"\", "/").into() } else { bytes.into() }
}

/// Whether a tool would make this ignored file or folder again.
pub fn is_made_by_tools(path: &Path) -> bool {
    const NAMES: &str = "target build _build dist out bin obj lib coverage htmlcov vendor deps tmp \
        logs __pycache__ .cache .coverage .gradle .next .nuxt .svelte-kit .turbo .nyc_output \
        .mypy_cache .pytest_cache .ruff_cache \
        .eslintcache .hypothesis .dart_tool .zig-cache zig-out package-lock.json .DS_Store";
    const EXTENSIONS: &str =
        "o a d so lo la pyc class map log lock tmp tsbuildinfo egg-info swp swo";
    let among =
        |list: &str, word: Option<&OsStr>| list.split(' ').any(|it| word == Some(it.as_ref()));
    among(NAMES, path.file_name()) || among(EXTENSIONS, path.extension()) || is_installed(path)
}

/// Dependencies and build output are large, and their keys and scripts are not the developer's.
/// The name decides, because a model could put a marker file in any folder.
pub fn is_installed(folder: &Path) -> bool {
    ["node_modules", ".venv", "venv", ".tox"].iter().any(|name| folder.ends_with(name))
        || (folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists())
}
