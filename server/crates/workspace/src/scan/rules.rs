//! The ignore rules in force in a folder. A scan lists what is ignored, and enters folders that a
//! command has just begun to ignore, so it cannot leave the rules to a ready-made walk.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Workspace;
use crate::paths::slashed_bytes;
use crate::version_control::Repository;

#[derive(Clone)]
pub struct Rules {
    /// Whether to leave out exactly what git would. Search leaves out more, and does not ask git.
    follows_git: bool,
    /// The user's own rules, unless a repository's settings name others.
    global: Arc<Gitignore>,
    repository: Option<Arc<Asked>>,
    /// The outermost come first.
    lists: Vec<Arc<Gitignore>>,
    /// Inside an ignored folder, only what is tracked counts.
    ignores_all: bool,
}

/// A repository, with its answers. Each question is put when it first matters.
struct Asked {
    repository: Repository,
    global: OnceLock<Option<Gitignore>>,
    /// Sorted.
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl Rules {
    /// The user's own rules, and those of the repository's folders above the workspace.
    pub fn above(workspace: &Workspace, follows_git: bool) -> Self {
        let top = Workspace::around(&workspace.root).unwrap_or_else(|_| workspace.clone());
        let global = Arc::new(GitignoreBuilder::new(&top.root).build_global().0);
        let first =
            Self { follows_git, global, repository: None, lists: Vec::new(), ignores_all: false };
        let above = workspace.root.ancestors().skip(1).take_while(|folder| top.contains(folder));
        Vec::from_iter(above)
            .into_iter()
            .rfold(first, |rules, folder| rules.inside(folder, |name| folder.join(name).exists()))
    }

    /// With the rules of a folder that `has` these names.
    pub fn inside(mut self, folder: &Path, has: impl Fn(&str) -> bool) -> Self {
        let mut files = Vec::new();
        if (has(".git") || has(".jj")) && (!self.ignores_all || self.tracks(folder)) {
            // A nested repository does not follow the rules of the one around it.
            let repository = Repository::at(folder);
            let exclude = repository.as_ref().map(Repository::exclude_file);
            files.push(exclude.unwrap_or(folder.join(".git/info/exclude")));
            (self.lists, self.ignores_all) = (Vec::new(), false);
            self.repository = repository.filter(|_| self.follows_git).map(|repository| {
                Arc::new(Asked { repository, global: OnceLock::new(), tracked: OnceLock::new() })
            });
        }
        let names = [".gitignore"].into_iter().chain((!self.follows_git).then_some(".ignore"));
        files.extend(names.filter(|name| has(name)).map(|name| folder.join(name)));
        // The mark that Cargo, pytest and others put in a folder that they can make again.
        let is_cache = self.repository.is_none() && has("CACHEDIR.TAG");
        if !files.is_empty() || is_cache {
            let mut builder = GitignoreBuilder::new(folder);
            // Like git, go on past a rule that makes no sense.
            files.iter().filter(|file| file.is_file()).for_each(|file| drop(builder.add(file)));
            if is_cache {
                drop(builder.add_line(None, "*"));
            }
            self.lists.extend(builder.build().map(Arc::new));
        }
        self
    }

    /// The rules for a folder in this one.
    pub fn for_folder(&self, path: &Path) -> Self {
        Self { ignores_all: self.rule_out(path, true), ..self.clone() }
    }

    /// The repository that the folder belongs to.
    pub fn repository(&self) -> Option<&Repository> {
        self.repository.as_ref().map(|asked| &asked.repository)
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        self.rule_out(path, is_folder) && !self.tracks(path)
    }

    fn rule_out(&self, path: &Path, is_folder: bool) -> bool {
        let global = std::iter::once_with(|| self.global_list());
        let lists = self.lists.iter().rev().map(Arc::as_ref).chain(global);
        let mut rulings = lists.map(|rules| rules.matched(path, is_folder));
        self.ignores_all
            || rulings.find(|ruling| !ruling.is_none()).is_some_and(|ruling| ruling.is_ignore())
    }

    fn global_list(&self) -> &Gitignore {
        let named = self.repository.as_ref().and_then(|asked| {
            let read = || {
                let mut builder = GitignoreBuilder::new(&asked.repository.root);
                drop(builder.add(asked.repository.user_exclude_file()?));
                builder.build().ok()
            };
            asked.global.get_or_init(read).as_ref()
        });
        named.unwrap_or(&self.global)
    }

    /// Whether the repository tracks this path, or something under it.
    fn tracks(&self, path: &Path) -> bool {
        let Some(Asked { repository, tracked, .. }) = self.repository.as_deref() else {
            return false;
        };
        let tracked = tracked.get_or_init(|| {
            let listed = repository.tracked().unwrap_or_default();
            // With a slash at its end, a name sorts just before the names under it.
            let mut names = Vec::from_iter(listed.split_str("\0").map(|it| [it, b"/"].concat()));
            names.sort();
            names
        });
        let name = path.strip_prefix(&repository.root).unwrap_or(path);
        let name = [&*slashed_bytes(name), b"/"].concat();
        let next = tracked.get(tracked.partition_point(|other| *other < name));
        next.is_some_and(|next| next.starts_with(&name))
    }
}
