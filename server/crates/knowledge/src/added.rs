//! The list of files, folders and texts that the developer added to the index. It is stored
//! separately, so that the index is safe to delete.

use std::path::{Path, PathBuf};

use countersign_workspace::files::{self, File};
use countersign_workspace::paths::real_path;
use countersign_workspace::secrets::{is_secret_on_disk, mask};
use countersign_workspace::{Context, Error, Hash, Result, fail};
use serde::{Deserialize, Serialize};

use crate::Index;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Added {
    /// The real path of a file or folder, or of the saved copy of a text.
    pub path: PathBuf,
    /// What a saved text is called: a URL or `run:ID`.
    pub name: Option<String>,
}

impl Index {
    pub fn added(&self) -> Result<Vec<Added>> {
        let path = self.home.data.join(self.added_folder()).join(LIST);
        let Some(text) = files::read_text(&path)? else { return Ok(Vec::new()) };
        serde_json::from_slice(&text).map_err(|error| {
            Error::new(format!(
                "{}, the list of what was added, is damaged: {error}",
                path.display()
            ))
            .hint("mend or delete that file")
        })
    }

    /// Adds a file or folder, which is then followed as the workspace is.
    pub fn add_path(&self, named: &Path) -> Result<()> {
        self.require_developer()?;
        let (path, name) = (real_path(named)?, self.workspace.name(named));
        path.metadata().context(format_args!("cannot add {name}"))?;
        if [named, &path].iter().any(|path| is_secret_on_disk(self.workspace.relative(path), path))
        {
            fail!("{name} usually holds secrets, and is never indexed");
        }
        if self.is_ours(&path) {
            fail!("{name} belongs to Countersign's own store and settings");
        }
        if path.iter().any(|part| part == ".git") {
            fail!("{name} is part of a repository's .git, which is never indexed");
        }
        self.add(Added { path, name: None })
    }

    /// Saves Markdown under this name, in place of any earlier text of that name.
    pub fn add_text(&self, name: &str, markdown: &str) -> Result<()> {
        self.require_developer()?;
        self.save(name, markdown)
    }

    /// Saves a page whose fetch the developer has approved, which a run may therefore do.
    pub fn add_approved_page(&self, url: &str, markdown: &str) -> Result<()> {
        self.save(&mask(url), &mask(markdown))
    }

    fn save(&self, name: &str, markdown: &str) -> Result<()> {
        let folder = self.home.folder(self.added_folder())?;
        let path = folder.join(format!("{}.md", Hash::of(name.as_bytes())));
        files::write(&path, &File { content: markdown.into(), mode: 0o600 })?;
        self.add(Added { path, name: Some(name.to_owned()) })
    }

    /// Takes out what was added under this name or path.
    pub fn remove(&self, name: &str, path: &Path) -> Result<()> {
        self.require_developer()?;
        let path = real_path(path)?;
        self.change_added(|list| {
            let named = |one: &Added| one.name.as_deref() == Some(name) || one.path == path;
            let missing = || {
                Error::new(format!("{name} was not added to the index"))
                    .hint("`countersign index list` prints what was; .ignore leaves out a file")
            };
            let removed = list.remove(list.iter().position(named).ok_or_else(missing)?);
            if removed.name.is_some() {
                // A copy that is not listed is never read.
                let _ = std::fs::remove_file(removed.path);
            }
            Ok(())
        })
    }

    fn add(&self, added: Added) -> Result<()> {
        self.change_added(|list| {
            if !list.contains(&added) {
                list.push(added);
            }
            Ok(())
        })
    }

    /// Otherwise an agent could add a file from outside the workspace, and then search it.
    fn require_developer(&self) -> Result<()> {
        self.home.require_developer("change what the index covers")
    }

    fn change_added(&self, change: impl FnOnce(&mut Vec<Added>) -> Result<()>) -> Result<()> {
        let _alone = self.lock()?;
        let mut list = self.added()?;
        change(&mut list)?;
        let path = self.home.folder(self.added_folder())?.join(LIST);
        files::write(&path, &File { content: serde_json::to_vec_pretty(&list)?, mode: 0o600 })
    }

    fn added_folder(&self) -> PathBuf {
        Path::new("added").join(self.key().to_string())
    }

    pub(crate) fn is_ours(&self, path: &Path) -> bool {
        let holds = |own: &&PathBuf| path.starts_with(own) && !self.workspace.root.starts_with(own);
        [&self.home.data, &self.home.settings].iter().any(holds)
            || path == self.home.settings.join("config.toml")
    }
}

const LIST: &str = "list.json";
