//! Turns the names that a person gives into commits, in git and in jj.

use std::process::Command;

use bstr::ByteSlice;

use super::jj::{Jj, JjCommit};
use super::repository::Repository;
use crate::{Error, Result, git};

/// The branches that work is usually merged into, likeliest first.
const TRUNKS: [&str; 4] = ["main", "master", "trunk", "develop"];

#[derive(Clone, Copy)]
pub struct Revisions<'a>(pub &'a Repository);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    /// Its first parent.
    pub parent: Option<String>,
    pub author: String,
    pub message: String,
}

impl<'a> Revisions<'a> {
    /// Git, in the work tree. For jj alone, it is given jj's store of commits.
    pub(super) fn git(self) -> Command {
        let mut git = git::command(&self.0.root);
        if self.0.git.is_none() {
            git.arg("--git-dir").arg(&self.0.common.0).arg("--work-tree=.");
        }
        git
    }

    fn ask(self, words: &[&str]) -> Result<String> {
        Ok(git::run(self.git().args(words), b"")?.to_str_lossy().trim_end().to_owned())
    }

    pub(super) fn jj(self) -> Option<Jj<'a>> {
        self.0.root.join(".jj").is_dir().then_some(Jj(&self.0.root))
    }

    /// Whether this is jj's name for the work tree.
    pub(super) fn is_work_tree(self, name: &str) -> bool {
        name == "@" && self.jj().is_some()
    }

    /// Jj's commit for the work tree, unless git has moved the files since jj last ran.
    pub(super) fn working_copy(self) -> Option<JjCommit> {
        let own = self.jj()?.commit(None, "@").ok()?;
        let is_current = |head: String| own.parents.first() == Some(&head);
        (self.0.git.is_none() || self.head().ok()?.is_none_or(is_current)).then_some(own)
    }

    /// The commit that the work tree is on. `None` if there is none yet.
    pub(super) fn head(self) -> Result<Option<String>> {
        if self.0.git.is_none() {
            return self.in_jj("fork_point(@-)");
        }
        let listed = self.ask(&["rev-list", "-1", "--ignore-missing", "HEAD", "--"])?;
        Ok(Some(listed).filter(|id| !id.is_empty()))
    }

    /// The commit of this name. `None` stands for what came before the first commit.
    pub(super) fn commit(self, name: &str) -> Result<Option<String>> {
        if name == "HEAD" || name.is_empty() {
            return self.head();
        }
        // Beside jj, git knows better: jj hears of git's commands only when it is next run.
        let named = format!("{name}^{{commit}}");
        let in_git = (self.0.git.is_some() && !self.is_work_tree(name))
            .then(|| self.ask(&["rev-parse", "--verify", "--end-of-options", &named]));
        match in_git {
            Some(Ok(id)) => Ok(Some(id)),
            Some(Err(error)) if self.jj().is_none() => Err(match &*error.cause {
                "fatal: Needed a single revision" => self.or_shallow(
                    Error::new(format!("the repository has no commit called {name}")).hint(
                        "`git branch --all` lists its branches, and `git fetch` brings new ones",
                    ),
                ),
                _ => error,
            }),
            _ => self.in_jj(name),
        }
    }

    pub(super) fn in_jj(self, revset: &str) -> Result<Option<String>> {
        let hint = "`jj log` lists the revisions";
        let failed =
            |error: Error| Error::new(error.cause.trim_start_matches("Error: ")).hint(hint);
        match &Jj(&self.0.root).commits(revset).map_err(failed)?[..] {
            // Jj's root commit is not in git's store.
            [id] => Ok(Some(id.clone()).filter(|id| id.bytes().any(|digit| digit != b'0'))),
            all => {
                Err(Error::new(format!("{revset} names {} commits, not one", all.len())).hint(hint))
            }
        }
    }

    /// Where the histories of two commits part.
    pub(super) fn merge_base(self, ends: [Option<&str>; 2]) -> Result<Option<String>> {
        let [Some(base), Some(tip)] = ends else { return Ok(None) };
        match self.ask(&["merge-base", base, tip]) {
            // Git says nothing if there is none. In jj, all histories meet in the empty root.
            Err(error) if error.cause.is_empty() && self.jj().is_some() && !self.is_shallow() => {
                Ok(None)
            }
            Err(error) if error.cause.is_empty() => Err(self.or_shallow(
                Error::new("the two have no commit in common")
                    .hint("to compare them as they are, give a range such as BASE..HEAD"),
            )),
            found => found.map(Some),
        }
    }

    /// A commit's first parent.
    pub(super) fn parent(self, commit: &str) -> Result<Option<String>> {
        let text = self.ask(&["cat-file", "commit", commit])?;
        let parent = text.lines().nth(1).and_then(|line| line.strip_prefix("parent "));
        let missing = |error| self.or_shallow(error);
        parent
            .map(|id| self.ask(&["cat-file", "-e", id]).map_err(missing).map(|_| id.into()))
            .transpose()
    }

    fn is_shallow(self) -> bool {
        self.0.common.0.join("shallow").exists()
    }

    fn or_shallow(self, error: Error) -> Error {
        if !self.is_shallow() {
            return error;
        }
        Error::new("this is a shallow clone, and the commit to compare with is not in it").hint(
            "fetch the rest with `git fetch --unshallow`, and the base's branch if that is missing too",
        )
    }

    /// The branch that the work tree is on.
    pub fn branch(self) -> Option<String> {
        let named =
            self.0.git.as_ref().and_then(|_| self.ask(&["symbolic-ref", "-q", "HEAD"]).ok());
        Some(named?.strip_prefix("refs/heads/")?.to_owned())
    }

    /// The commits after `old` up to `tip`, oldest first, without those that merges brought in.
    pub(super) fn between(self, old: Option<&str>, tip: &str) -> Result<Vec<Commit>> {
        let range = old.map_or(tip.to_owned(), |old| format!("{old}..{tip}"));
        let format = "--format=%H%n%P%n%an%n%B";
        let words = [
            "log",
            "-z",
            "--reverse",
            "--first-parent",
            "-500",
            "--encoding=UTF-8",
            format,
            &range,
            "--",
        ];
        let commit = |text: &str| {
            let [id, parents, author, message] = text.splitn(4, '\n').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let parent = parents.split_whitespace().next().map(str::to_owned);
            Some(Commit {
                id: id.into(),
                parent,
                author: author.into(),
                message: message.trim_end().into(),
            })
        };
        Ok(self.ask(&words)?.split('\0').filter_map(commit).collect())
    }

    /// The branches that the work tree is ahead of, each with the number of commits. The one that it
    /// will most likely be merged into is first.
    pub fn likely_bases(self) -> Result<Vec<(String, usize)>> {
        let Some(head) = self.head()? else { return Ok(Vec::new()) };
        let (mut names, mut default) = (Vec::new(), None);
        if self.0.git.is_some() {
            let format = "--format=%(refname:short) %(symref:short)";
            let words =
                ["for-each-ref", "--sort=-committerdate", format, "refs/heads", "refs/remotes"];
            for line in self.ask(&words)?.lines() {
                match line.trim_end().split_once(' ') {
                    Some((_, target)) => default = Some(target.to_owned()),
                    None => names.push(line.trim_end().to_owned()),
                }
            }
        } else {
            let template = r#"bookmarks.map(|it| it.name() ++ if(it.remote(), "@" ++ it.remote())).join("\n")"#;
            names = Jj(&self.0.root).lines("bookmarks() | remote_bookmarks()", template)?;
        }
        let rank = |name: &String| {
            let own = name.split('@').next().and_then(|name| name.rsplit('/').next());
            let trunk = TRUNKS.iter().position(|trunk| Some(*trunk) == own);
            trunk.or((Some(name) == default.as_ref()).then_some(0))
        };
        names.retain(|name| !name.is_empty());
        names.sort_by_key(|name| rank(name).is_none());
        let ahead = |name: String| {
            let range = format!("{}..{head}", self.commit(&name).ok()??);
            let count = self.ask(&["rev-list", "--count", &range, "--"]).ok()?.parse().ok()?;
            (count > 0).then_some((name, count))
        };
        let mut bases = Vec::from_iter(names.into_iter().take(12).filter_map(ahead));
        bases.sort_by_key(|(name, count)| (rank(name).is_none(), *count, rank(name), name.len()));
        Ok(bases)
    }
}
