//! Real paths, and the names that mean something special in any project.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crate::{Context, Error, Result};

/// A project's own settings.
pub const PROJECT_FILE: &str = "countersign.toml";

/// Where version control keeps its own data.
pub const REPOSITORY_FOLDERS: [&str; 3] = [".git", ".jj", ".hg"];

/// `path` with every link resolved. Its end need not exist.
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
        return Ok(real);
    }
    Err(Error::new("its symbolic links form a loop").during(doing()))
}

/// The names in a path, in lower case, since some file systems ignore case.
pub(crate) fn parts(path: &Path) -> impl DoubleEndedIterator<Item = String> {
    path.iter().map(|part| part.to_string_lossy().to_lowercase())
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
