//! Reads the files that a tour is made from: source code, manifests and the README.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use countersign_knowledge::{Role, summary};
use countersign_workspace::Workspace;

use crate::ask::evidence::{Evidence, FileText};

#[derive(Default)]
pub struct Survey {
    /// Those nearest the root come first, here and among the manifests.
    pub code: Vec<Source>,
    pub manifests: Vec<Source>,
    readme: Option<Source>,
    /// How many files of each kind lie in each folder at the root.
    pub tests: BTreeMap<PathBuf, usize>,
    pub documents: BTreeMap<PathBuf, usize>,
    pub is_partial: bool,
}

/// A text file that is not empty.
pub struct Source {
    /// From the workspace's root.
    pub path: PathBuf,
    pub text: FileText,
}

pub const MOST_FILES: usize = 2000;
/// A larger file is data, or generated.
const LARGEST: u64 = 1 << 20;
const CODE: &str = "c cc cjs clj cpp cs cts dart erl ex go h hpp hs java js jsx kt lua m mjs ml mts \
    php pl py rb rs scala sh svelte swift ts tsx vue zig";
const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py setup.cfg go.mod pom.xml \
    build.gradle build.gradle.kts";
/// The names of the files that stand for their folders.
const FOLDER_ROOTS: &str = "lib.rs main.rs mod.rs __init__.py init.lua index.js index.jsx index.mjs \
    index.ts index.tsx";

impl Survey {
    pub async fn take(evidence: &Evidence<'_>) -> Self {
        let (workspace, mut paths) = (evidence.within().1, Vec::new());
        let mut walk = Workspace::walk(&workspace.root);
        for entry in walk.hidden(true).max_filesize(Some(LARGEST)).build().flatten() {
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                paths.push(workspace.relative(entry.path()).to_owned());
            }
            // Yield now and then, so that a cancel takes effect in a large tree.
            tokio::task::coop::consume_budget().await;
        }
        paths.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        let mut survey = Self::default();
        for path in paths {
            survey.add(evidence, path);
            tokio::task::coop::consume_budget().await;
        }
        survey
    }

    fn add(&mut self, evidence: &Evidence<'_>, path: PathBuf) {
        let top = PathBuf::from_iter(path.parent().and_then(|folder| folder.iter().next()));
        let read = || {
            let text = evidence.open(&path).ok().filter(|text| !text.lines.is_empty())?;
            Some(Source { path: path.clone(), text })
        };
        let is_readme = path.with_extension("").as_os_str().eq_ignore_ascii_case("readme");
        let is_script =
            path.extension().is_none() && path.parent().is_some_and(|it| it.ends_with("bin"));
        match Role::of(&path) {
            _ if is_readme && self.readme.is_none() => self.readme = read(),
            Role::Test => *self.tests.entry(top).or_default() += 1,
            Role::Prose if is_among("txt", path.extension()) => {}
            Role::Prose => *self.documents.entry(top).or_default() += 1,
            Role::Use => {}
            Role::Source if is_among(MANIFESTS, path.file_name()) => self.manifests.extend(read()),
            Role::Source if !is_among(CODE, path.extension()) && !is_script => {}
            Role::Source if self.code.len() == MOST_FILES => self.is_partial = true,
            Role::Source => self.code.extend(read()),
        }
    }

    /// The README, and the first line of its first paragraph of prose.
    pub fn introduction(&self) -> Option<(&Source, usize)> {
        let (readme, mut in_fence) = (self.readme.as_ref()?, false);
        let is_prose = |(line, _): &(&str, usize)| {
            in_fence ^= line.starts_with("```");
            let words = line.trim_start_matches(['*', '_', '>', ' ']);
            !in_fence && words.starts_with(char::is_alphabetic) && words.split(' ').count() > 3
        };
        Some((readme, readme.numbered().find(is_prose)?.1))
    }

    pub fn file(&self, path: &Path) -> Option<&Source> {
        self.code.iter().find(|source| source.path == path)
    }
}

impl Source {
    pub fn numbered(&self) -> impl Iterator<Item = (&str, usize)> {
        self.text.lines.iter().map(String::as_str).zip(1..)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn is_folder_root(&self) -> bool {
        is_among(FOLDER_ROOTS, self.path.file_name())
    }

    /// The line at which the file begins, after any licence, and the first sentence of its comment.
    pub fn heading(&self) -> (usize, String) {
        let is_start = |it: &(&str, usize)| !it.0.trim().is_empty() && !it.0.starts_with("#!");
        let line = self.numbered().find(is_start).map_or(1, |it| it.1);
        let mut said = summary(&self.text.lines[line - 1..].join("\n"));
        if ["copyright", "license"].iter().any(|it| said.to_lowercase().contains(it)) {
            let mut rest = self.numbered().skip(line).skip_while(is_start);
            return (rest.find(is_start).map_or(line, |it| it.1), String::new());
        }
        said.truncate(said.find(". ").map_or(said.len(), |at| at + 1));
        (line, said)
    }
}

fn is_among(list: &str, name: Option<&std::ffi::OsStr>) -> bool {
    name.is_some_and(|name| list.split(' ').any(|listed| name == listed))
}
