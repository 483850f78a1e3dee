//! The ignore rules in force in a folder. A scan lists what is ignored, and enters folders that a
//! command has just begun to ignore, so it cannot leave the rules to a ready-made walk.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::Workspace;

/// The outermost rules come first.
#[derive(Clone)]
pub struct Rules(Vec<Arc<Gitignore>>);

impl Rules {
    /// The user's own rules, and those of the repository's folders above the workspace.
    pub fn above(workspace: &Workspace) -> Self {
        let top = Workspace::around(&workspace.root).unwrap_or_else(|_| workspace.clone());
        let global = Self(vec![Arc::new(GitignoreBuilder::new(&top.root).build_global().0)]);
        let above = workspace.root.ancestors().skip(1).take_while(|folder| top.contains(folder));
        Vec::from_iter(above)
            .into_iter()
            .rfold(global, |rules, folder| rules.inside(folder, |name| folder.join(name).exists()))
    }

    /// With the rules of a folder that `has` these names.
    pub fn inside(mut self, folder: &Path, has: impl Fn(&str) -> bool) -> Self {
        let mut files = Vec::new();
        if has(".git") {
            // A nested repository does not follow the rules of the one around it.
            self.0.truncate(1);
            files.push(".git/info/exclude");
        }
        files.extend([".gitignore", ".ignore"].into_iter().filter(|name| has(name)));
        // The mark that Cargo, pytest and others put in a folder that they can make again.
        let is_cache = has("CACHEDIR.TAG");
        if !files.is_empty() || is_cache {
            let mut builder = GitignoreBuilder::new(folder);
            // Like git, go on past a rule that makes no sense.
            let files = files.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
            files.for_each(|file| drop(builder.add(file)));
            if is_cache {
                drop(builder.add_line(None, "*"));
            }
            self.0.extend(builder.build().map(Arc::new));
        }
        self
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut rulings = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        rulings.find(|ruling| !ruling.is_none()).is_some_and(|ruling| ruling.is_ignore())
    }
}
