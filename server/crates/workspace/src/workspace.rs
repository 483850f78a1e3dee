//! The folder that is being worked on, and which of its paths an agent may reach.

use std::path::{Path, PathBuf};

use countersign_text::visible::one_line;
use serde::{Deserialize, Serialize};

use crate::paths::{PROJECT_FILE, REPOSITORY_FOLDERS, real_path, slashed};
use crate::secrets::is_secret_on_disk;
use crate::spelling::{is_within, misread_by_windows, parts};
use crate::{Home, Result, fail};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Workspace {
    /// A real path.
    pub root: PathBuf,
}

impl Workspace {
    pub fn at(folder: &Path) -> Result<Self> {
        Ok(Self { root: real_path(folder)? })
    }

    /// The repository that encloses `folder`, else `folder` itself.
    pub fn around(folder: &Path) -> Result<Self> {
        let folder = real_path(folder)?;
        let is_root = |at: &&Path| Self::is_repository(at);
        Ok(Self { root: folder.ancestors().find(is_root).unwrap_or(&folder).to_owned() })
    }

    /// Whether a folder is the top of a work tree.
    pub fn is_repository(folder: &Path) -> bool {
        REPOSITORY_FOLDERS.iter().any(|name| folder.join(name).exists())
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(&self.root)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.contains(&other.root) || other.contains(&self.root)
    }

    /// Whether one of the two is a part of the other. A work tree inside a folder is no part of it.
    pub fn shares_work_tree(&self, other: &Self) -> bool {
        let (outer, inner) = (self.min(other), self.max(other));
        let mut between = inner.root.ancestors().take_while(|folder| *folder != outer.root);
        outer.contains(&inner.root) && !between.any(Self::is_repository)
    }

    /// `path` from the root, if it lies inside.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// `path` from the root, with `/` between its names on every system.
    pub fn slashed(&self, path: &Path) -> String {
        slashed(self.relative(path))
    }

    /// How to call `path` before a person.
    pub fn name(&self, path: &Path) -> String {
        one_line(&self.slashed(path), usize::MAX)
    }

    /// The real path of what an agent named, if the agent may reach it.
    pub fn resolve(&self, home: &Home, path: &Path) -> Result<PathBuf> {
        self.confine(home, path, real_path(&self.join(path)?)?)
    }

    /// Like [`Self::resolve`], but a symbolic link at the end stands for itself, as it must
    /// when it is deleted or renamed.
    pub fn resolve_entry(&self, home: &Home, path: &Path) -> Result<PathBuf> {
        let joined = self.join(path)?;
        let (Some(folder), Some(name)) = (joined.parent(), joined.file_name()) else {
            return self.resolve(home, path);
        };
        let entry = real_path(folder)?.join(name);
        self.confine(home, path, if entry.is_symlink() { entry } else { real_path(&entry)? })
    }

    /// The path under which what an agent named usually holds secrets, if it does. A link that is
    /// called `.env` holds secrets, whatever its target is called.
    pub fn secret(&self, named: &Path) -> Option<PathBuf> {
        let joined = self.root.join(named);
        let link = || Some(real_path(joined.parent()?).ok()?.join(joined.file_name()?));
        link()
            .into_iter()
            .chain(real_path(&joined).ok())
            .find(|path| is_secret_on_disk(self.relative(path), path))
    }

    fn join(&self, named: &Path) -> Result<PathBuf> {
        if cfg!(windows)
            && let Some(why) = misread_by_windows(named)
        {
            fail!("{} cannot be a file on Windows: {why}", self.name(named));
        }
        Ok(self.root.join(named))
    }

    fn confine(&self, home: &Home, named: &Path, real: PathBuf) -> Result<PathBuf> {
        let name = self.name(named);
        if !self.contains(&real) {
            fail!("{name} is outside the workspace {}", self.root.display());
        }
        let ours = |folder: &&PathBuf| self.contains(folder) && is_within(&real, folder);
        if [&home.data, &home.settings].iter().any(ours) {
            fail!("{name} belongs to Countersign's own store and settings");
        }
        Ok(real)
    }

    /// Refuses the paths that no agent writes, even with approval.
    pub fn require_writable(&self, path: &Path) -> Result<()> {
        let name = self.name(path);
        if let Some(folder) = parts(path).find(|part| REPOSITORY_FOLDERS.contains(&&**part)) {
            fail!("{name} is part of the repository's {folder}, which is never written");
        }
        if real_path(&self.root.join(PROJECT_FILE)).is_ok_and(|file| file == path)
            || parts(self.relative(path)).eq([PROJECT_FILE])
        {
            fail!("{name} holds Countersign's settings, which only the developer changes");
        }
        Ok(())
    }

    /// The workspace's files and folders that ignore rules let through, hidden ones too.
    pub fn walk(folder: &Path) -> ignore::WalkBuilder {
        let mut walk = ignore::WalkBuilder::new(folder);
        // Only where git is required do the rules stop at the repository's root.
        let in_repository = folder.ancestors().any(|above| above.join(".git").exists());
        walk.hidden(false)
            .require_git(in_repository)
            .filter_entry(|entry| REPOSITORY_FOLDERS.iter().all(|own| entry.file_name() != *own));
        walk
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guards_hold_however_a_name_is_spelled() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(folder.path()).unwrap();
        let home = Home::at(&workspace.root.join("data")).unwrap();
        let writable = |path: &str| {
            let real = workspace.resolve(&home, Path::new(path));
            real.and_then(|real| workspace.require_writable(&real)).is_ok()
        };
        for path in [".GIT/config", ".git./config", "GIT~1/config", "a/.g\u{200D}it/config"] {
            assert!(!writable(path), "{path}");
        }
        for path in ["Countersign.TOML", "countersign.toml::$DATA", "DATA/store.db"] {
            assert!(!writable(path), "{path}");
        }
        assert!(writable(".github/a") && writable("a/countersign.toml") && writable("database"));
        assert_eq!(writable("aux.c"), !cfg!(windows));
        assert!(workspace.secret(Path::new(".ENV ")).is_some());
        assert!(crate::is_run_unasked(&home, Path::new("VSCODE~1/tasks.json")));
    }

    #[test]
    #[cfg(not(target_os = "linux"))]
    fn a_file_has_one_real_path_where_case_is_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let root = real_path(folder.path()).unwrap();
        std::fs::create_dir(root.join("Source")).unwrap();
        let shouted = format!("{}/source/New.rs", slashed(&root).to_uppercase());
        let real = real_path(shouted.as_ref()).unwrap();
        assert_eq!(real.as_os_str(), root.join("Source").join("New.rs"));
    }

    #[test]
    #[cfg(unix)]
    fn no_link_leads_out_of_the_workspace() {
        use std::os::unix::fs::symlink;
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        let home = Home::at(&workspace.root.join("data")).unwrap();
        std::fs::create_dir(&workspace.root).unwrap();
        symlink("..", workspace.root.join("up")).unwrap();
        symlink("../not-yet", workspace.root.join("dangling")).unwrap();
        symlink("loop", workspace.root.join("loop")).unwrap();
        let resolve = |path: &str| workspace.resolve(&home, Path::new(path));
        for path in ["../x", "up/x", "dangling", "new/../up/x", "/x", "loop", "data/store.db"] {
            assert!(resolve(path).is_err(), "{path}");
        }
        assert_eq!(resolve("up/project/new/x").unwrap(), workspace.root.join("new/x"));
    }

    #[test]
    fn ignore_rules_above_a_repository_do_not_reach_into_it() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        std::fs::create_dir_all(root.join(".git")).unwrap();
        std::fs::write(folder.path().join(".gitignore"), "*").unwrap();
        std::fs::write(root.join("file"), "").unwrap();
        assert!(Workspace::walk(&root).build().flatten().any(|entry| entry.file_name() == "file"));
    }
}
