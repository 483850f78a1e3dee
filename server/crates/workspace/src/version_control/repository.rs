//! One work tree of git or jj, and the questions that are put to it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::jj::Jj;
use super::objects::{GitFolder, Objects};
use super::position::Position;
use crate::paths::existing_path;
use crate::platform::os_string;
use crate::{Error, Result, git};

#[derive(Clone, Debug)]
pub struct Repository {
    pub root: PathBuf,
    /// This work tree's own folder of git, unless it has only jj.
    pub(super) git: Option<GitFolder>,
    /// The folder with the objects, which all work trees share.
    pub(super) common: GitFolder,
}

/// A place that holds work which is not in the files: a stash, or another branch.
pub struct Shelf {
    /// Such as "in the stash" or "on the branch main".
    pub place: String,
    /// The work is the difference between these commits. The base is empty if there is none.
    pub base: String,
    pub tip: String,
    /// The commit that holds a stash's untracked files.
    pub untracked: Option<String>,
}

impl Repository {
    /// The work tree whose root is this folder. It starts no process.
    pub fn at(root: &Path) -> Option<Self> {
        let named = |file: PathBuf, prefix: &str| {
            let text = std::fs::read_to_string(&file).ok()?;
            existing_path(&file.with_file_name(text.strip_prefix(prefix)?.trim_end())).ok()
        };
        let own = named(root.join(".git"), "gitdir: ").unwrap_or(root.join(".git"));
        let git = own.join("HEAD").is_file().then_some(GitFolder(own));
        let shared = git.as_ref().and_then(|own| named(own.0.join("commondir"), ""));
        let common = shared.map(GitFolder).or(git.clone()).or_else(|| Jj(root).git_folder())?;
        Some(Self { root: root.to_owned(), git, common })
    }

    /// The innermost work tree that holds this path.
    pub fn around(path: &Path) -> Option<Self> {
        path.ancestors().find_map(Self::at)
    }

    /// The root of the repository's main work tree, which is the same from each of its work trees.
    /// A bare repository has none, and gives its own folder.
    pub fn main_root(&self) -> &Path {
        let common = &self.common.0;
        if self.git.as_ref().is_some_and(|own| own.0 == *common) {
            return &self.root;
        }
        let above = |name: &str| {
            let depth = Path::new(name).iter().count();
            common.ancestors().nth(depth).filter(|_| common.ends_with(name))
        };
        above(".git").or_else(|| above(".jj/repo/store/git")).unwrap_or(common)
    }

    /// The roots of those that are still there: the main one first, and then the others by path.
    /// It reads git's own files, since an editor asks at every refresh.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let root_of = |folder: PathBuf| {
            let link = std::fs::read_to_string(folder.join("gitdir")).ok()?;
            Some(
                existing_path(&folder.join(link.trim_end_matches('\n'))).ok()?.parent()?.to_owned(),
            )
        };
        let linked = self.common.0.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut roots = Vec::from_iter(linked.filter_map(|entry| root_of(entry.path())));
        roots.extend([self.main_root().to_owned(), self.root.clone()]);
        roots.sort_by_key(|root| (root != self.main_root(), root.clone()));
        roots.dedup();
        roots.retain(|root| self.has_work_tree(root));
        roots
    }

    /// Whether this folder is the root of one of its work trees, or of one of jj's workspaces.
    pub fn has_work_tree(&self, root: &Path) -> bool {
        Self::at(root).is_some_and(|other| other.common.0 == self.common.0)
    }

    /// `None` if no branch is checked out.
    pub fn branch(&self) -> Option<String> {
        let folder = self.git.as_ref()?;
        let head = std::fs::read_to_string(folder.0.join("HEAD")).ok()?;
        match head.trim_end().strip_prefix("ref: refs/heads/")? {
            // This stands in the file where the references are kept in a table.
            ".invalid" => folder.ask(&["symbolic-ref", "--short", "HEAD"]).ok(),
            name => Some(name.to_owned()),
        }
    }

    /// The stashes, and then the branches that were worked on last.
    pub fn shelves(&self) -> Result<Vec<Shelf>> {
        let (jj, mut shelves) = (Jj(&self.root), Vec::new());
        let (here, tips) = match (jj.operation(), &self.git) {
            (Some(operation), _) => {
                let heads = jj.other_heads()?.into_iter();
                let tips = heads.map(|[change, tip]| (format!("in the change {change}"), tip));
                (jj.working_copy(&operation)?.commit, tips.collect())
            }
            (None, Some(folder)) => {
                let position = Position::read(folder, &mut self.objects()?)?;
                shelves.extend(position.stashes.into_iter().map(|stash| Shelf {
                    place: "in the stash".into(),
                    base: stash.base,
                    tip: stash.id,
                    untracked: stash.untracked,
                }));
                let words = "for-each-ref --no-merged=HEAD --sort=-committerdate --count=50 \
                    --format=%(objectname):%(refname:short) refs/heads";
                let listed = folder.ask(&Vec::from_iter(words.split(' '))).unwrap_or_default();
                let tips = listed.lines().filter_map(|line| line.split_once(':'));
                let tips = tips.map(|(tip, name)| (format!("on the branch {name}"), tip.into()));
                (position.head, tips.collect())
            }
            (None, None) => (String::new(), Vec::new()),
        };
        for (place, tip) in tips {
            let base = self.common.ask(&["merge-base", &here, &tip]).unwrap_or_default();
            shelves.push(Shelf { place, base, tip, untracked: None });
        }
        Ok(shelves)
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::open(self.git.as_ref().unwrap_or(&self.common))
    }

    /// Whether it tracks this real path, or any file below it.
    pub fn tracks(&self, path: &Path) -> bool {
        let is_below = |name: &[u8]| self.root.join(os_string(name.to_vec())).starts_with(path);
        self.tracked().is_ok_and(|names| names.split_str("\0").any(is_below))
    }

    /// The names of the tracked files and submodules, each ended by a NUL.
    pub(crate) fn tracked(&self) -> Result<Vec<u8>> {
        match self.git {
            Some(_) => self.ask(&["ls-files", "-z"], b""),
            None => Jj(&self.root).tracked(),
        }
    }

    /// The repository's own list of what to ignore.
    pub(crate) fn exclude_file(&self) -> PathBuf {
        self.common.0.join("info/exclude")
    }

    /// The user's list of what to ignore, if the settings name one.
    pub(crate) fn user_exclude_file(&self) -> Option<PathBuf> {
        let words = ["config", "--path", "core.excludesFile"];
        let named = git::run(self.common.command().args(words), b"").ok()?;
        Some(self.root.join(os_string(named.trim_end().to_vec())))
    }

    /// Asks git about the work tree itself.
    pub(super) fn ask(&self, words: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let folder = self.git.as_ref().ok_or_else(|| Error::new("it is no work tree of git"))?;
        let mut git = git::command(&self.root);
        git::run(git.arg("--git-dir").arg(&folder.0).arg("--work-tree=.").args(words), input)
    }
}
