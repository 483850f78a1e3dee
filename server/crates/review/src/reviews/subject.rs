//! What is to be reviewed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use countersign_text::visible::one_line;
use countersign_workspace::files::saved_text;
use countersign_workspace::paths::real_path;
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::version_control::{Comparison, Repository, Revisions};
use countersign_workspace::{Error, Result, Workspace, fail};

use crate::comments::Target;

#[derive(Clone, Debug, Default)]
pub struct ReviewSubject {
    pub title: String,
    pub description: String,
    /// Reviews with the same one are rounds of each other.
    pub series: String,
    pub(super) comparison: Option<Comparison>,
    pub(super) paths: Vec<PathBuf>,
    /// The files that were named, with their text.
    pub(super) files: Vec<(PathBuf, Vec<u8>)>,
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
                let text = Target::file(&path)?.text;
                files.push((path, text));
                continue;
            }
            let inside = Workspace::walk(&path).sort_by_file_name(Ord::cmp).build().flatten();
            files.extend(inside.filter_map(|entry| read(workspace, entry.into_path())));
        }
        let mut seen = HashSet::new();
        files.retain(|(path, _)| seen.insert(path.clone()));
        let title = names.join(", ");
        if files.is_empty() {
            fail!("{title} holds no text file to review");
        }
        Ok(Self::of_files(title, files))
    }

    pub(super) fn of_files(title: String, files: Vec<(PathBuf, Vec<u8>)>) -> Self {
        Self { series: title.clone(), title, files, ..Self::default() }
    }

    /// [`Self::compared`], from a base or a range as a person types it.
    pub fn diff(workspace: &Workspace, base: &str, paths: &[PathBuf]) -> Result<Self> {
        Self::compared(workspace, Comparison::named(base), paths)
    }

    /// The branches that the work tree may be compared with, likeliest first, each with the number
    /// of commits that it is ahead.
    pub fn likely_bases(workspace: &Workspace) -> Result<Vec<(String, usize)>> {
        Revisions(&repository(workspace)?).likely_bases()
    }

    /// What differs between two versions of the repository, under `paths` if there are any.
    pub fn compared(
        workspace: &Workspace,
        comparison: Comparison,
        paths: &[PathBuf],
    ) -> Result<Self> {
        let inside = |named: &PathBuf| match real_path(named)?.strip_prefix(&workspace.root) {
            Ok(path) => Ok(Path::new(".").join(path)),
            Err(_) => fail!("{} is outside the repository", named.display()),
        };
        let (paths, repository) =
            (paths.iter().map(inside).collect::<Result<Vec<_>>>()?, repository(workspace)?);
        let tied = comparison.clone().tied(&repository)?;
        // An amended commit is the next round of the one that it replaces.
        let named = if matches!(tied, Comparison::Commit(_)) { &comparison } else { &tied };
        let series = serde_json::to_string(&(named, tied.line_of_work(&repository)?, &paths))?;
        let title = one_line(&tied.title(), 200);
        Ok(Self { title, series, comparison: Some(tied), paths, ..Self::default() })
    }
}

pub(super) fn repository(workspace: &Workspace) -> Result<Repository> {
    Repository::at(&workspace.root).ok_or_else(|| {
        Error::new(format!("{} is not a git repository, nor one of jj", workspace.root.display()))
            .hint("there are no versions to compare; files and folders can be reviewed as they are")
    })
}

/// What was not asked for by name is left out if it is not text or usually holds secrets.
fn read(workspace: &Workspace, path: PathBuf) -> Option<(PathBuf, Vec<u8>)> {
    let text = saved_text(&path).filter(|text| !holds_secrets(workspace.relative(&path), text))?;
    Some((path, text))
}
