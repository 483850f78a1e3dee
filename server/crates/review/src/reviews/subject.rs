//! Gathers the files of a review.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::lines::without_bom;
use countersign_workspace::files::{File, saved_text};
use countersign_workspace::paths::real_path;
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Result, Workspace, fail, git};

use crate::comments::Target;

#[derive(Clone, Debug)]
pub struct ReviewSubject {
    pub title: String,
    pub files: Vec<Reviewed>,
}

#[derive(Clone, Debug)]
pub struct Reviewed {
    pub path: PathBuf,
    pub text: Vec<u8>,
    /// Its text at the revision that it is compared with.
    pub base: Option<Vec<u8>>,
}

impl ReviewSubject {
    /// Files in the order given, and each folder's text files in the order of their names.
    pub fn paths(workspace: &Workspace, paths: &[PathBuf]) -> Result<Self> {
        let (mut names, mut files) = (Vec::new(), Vec::new());
        for named in paths {
            let path = real_path(named)?;
            names.push(if path == workspace.root { ".".to_owned() } else { workspace.name(&path) });
            if !path.exists() {
                fail!("there is no file or folder {}", named.display());
            }
            if !path.is_dir() {
                files.push(Reviewed { text: Target::file(&path)?.text, path, base: None });
                continue;
            }
            let inside = Workspace::walk(&path).sort_by_file_name(Ord::cmp).build().flatten();
            files.extend(inside.filter_map(|entry| read(workspace, entry.into_path())));
        }
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.path.clone()));
        let title = names.join(", ");
        if files.is_empty() {
            fail!("{title} holds no text file to review");
        }
        Ok(Self { title, files })
    }

    /// What differs from a git revision, new and deleted files included, under `paths` if any.
    pub fn diff(workspace: &Workspace, revision: &str, paths: &[PathBuf]) -> Result<Self> {
        let git = |words: &[&str]| {
            let output = git::output(&workspace.root, words);
            output.map_err(|error| error.during(format!("cannot compare with {revision}")))
        };
        let tree =
            git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{tree}}")])?;
        let tree = tree.trim().to_str_lossy();
        let changed =
            git(&["diff-index", "--name-only", "--relative", "--ignore-submodules", "-z", &tree])?;
        let new = git(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        let mut names: Vec<_> =
            [&changed, &new].iter().flat_map(|list| list.split_str(b"\0")).collect();
        names.sort();
        names.dedup();
        let within = paths.iter().map(|path| real_path(path)).collect::<Result<Vec<_>>>()?;
        let mut files = Vec::new();
        for name in names.into_iter().filter(|name| !name.is_empty()).map(<[u8]>::to_str_lossy) {
            let path = workspace.root.join(&*name);
            if !within.is_empty() && !within.iter().any(|folder| path.starts_with(folder)) {
                continue;
            }
            let base = git(&["cat-file", "blob", &format!("{tree}:./{name}")]).unwrap_or_default();
            let base = File::new(without_bom(&base).to_vec());
            let deleted = (!path.exists()).then(|| Reviewed {
                path: path.clone(),
                text: Vec::new(),
                base: None,
            });
            let file = deleted.or_else(|| read(workspace, path));
            let differs = |file: &Reviewed| {
                base.is_text()
                    && !holds_secrets(Path::new(&*name), &base.content)
                    && !file.text.lines().eq(base.content.lines())
            };
            files.extend(
                file.filter(differs).map(|file| Reviewed { base: Some(base.content), ..file }),
            );
        }
        if files.is_empty() {
            fail!("no text file has changed since {revision}");
        }
        Ok(Self { title: format!("changes since {revision}"), files })
    }
}

/// What was not asked for by name is left out if it is not text or usually holds secrets.
fn read(workspace: &Workspace, path: PathBuf) -> Option<Reviewed> {
    let text = saved_text(&path).filter(|text| !holds_secrets(workspace.relative(&path), text))?;
    Some(Reviewed { path, text, base: None })
}
