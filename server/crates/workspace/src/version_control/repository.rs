//! One work tree of git or jj, and the questions that are put to it.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::jj::Jj;
use super::objects::{GitFolder, Objects};
use super::position::Position;
use super::reflog::{self, Way};
use super::step::{StepKind, TreeStep};
use crate::platform::os_string;
use crate::{Error, Result, git};

#[derive(Clone, Debug)]
pub struct Repository {
    pub root: PathBuf,
    /// This work tree's own folder of git, unless it has only jj.
    git: Option<GitFolder>,
    /// The folder with the objects, which all work trees share.
    common: GitFolder,
}

/// Where a repository stood at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    git: Option<(PathBuf, Position)>,
    jj_operation: Option<String>,
    common: PathBuf,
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
            file.with_file_name(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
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

    /// Where it stands, given an `earlier` mark. Git is asked only if something has happened.
    pub fn mark(&self, earlier: Option<&Mark>) -> Result<Mark> {
        Ok(self.read(earlier, u64::MAX)?.mark)
    }

    /// Where it stands, and what it did to the files after `earlier`, the mark of the time `since`.
    /// With no such mark, the work tree has appeared since.
    pub fn activity_since(
        &self,
        earlier: Option<&Mark>,
        since: Duration,
    ) -> Result<(Mark, Option<Activity>)> {
        let Reading { mark, lines, objects } = self.read(earlier, since.as_secs())?;
        let is_fresh = |file: PathBuf| {
            // A file system's clock lags a little.
            let time = file.metadata().and_then(|file| file.modified());
            time.is_ok_and(|time| time + Duration::from_millis(20) >= UNIX_EPOCH + since)
        };
        let old_operation = earlier.and_then(|earlier| earlier.jj_operation.as_deref());
        if let Some(operation) =
            mark.jj_operation.as_deref().filter(|it| Some(*it) != old_operation)
            && (old_operation.is_some()
                || earlier.is_none() && is_fresh(self.root.join(".jj/working_copy/type")))
        {
            let (steps, copies) = Jj(&self.root).steps(old_operation, operation)?;
            let activity = Activity::new(self.clone(), self.objects()?, &steps, &copies)?;
            return Ok((mark, Some(activity)));
        }
        let (Some(folder), Some((_, new)), Some(objects)) = (&self.git, &mark.git, objects) else {
            return Ok((mark, None));
        };
        let none = Position { stashes: new.stashes.clone(), ..Position::default() };
        let old = match earlier.and_then(|earlier| earlier.git.as_ref()) {
            Some((_, old)) => old,
            None if ["HEAD", "index"].iter().all(|name| is_fresh(folder.0.join(name))) => &none,
            // It was only moved here.
            None => return Ok((mark, None)),
        };
        let (root, since) = (&self.root, since.as_secs());
        let steps = Way { folder, root, old, new, lines: &lines, since }.steps()?;
        let activity =
            (!steps.is_empty()).then(|| Activity::new(self.clone(), objects, &steps, &[]));
        Ok((mark, activity.transpose()?))
    }

    /// What git did when it removed a further work tree or a submodule's files. `None` if they were
    /// deleted in another way.
    pub fn removal(root: &Path, last: &Mark) -> Result<Option<Activity>> {
        let common = GitFolder(last.common.clone());
        let Some((own, position)) = last.git.as_ref().filter(|_| common.0.exists()) else {
            return Ok(None);
        };
        let is_submodule = own.parent().is_some_and(|above| above.iter().any(|it| it == "modules"));
        let is_unlinked = || common.ask(&["config", "--local", "core.worktree"]).is_err();
        if own.exists() && !(is_submodule && is_unlinked()) {
            return Ok(None);
        }
        let repository = Self { root: root.to_owned(), git: None, common };
        let step = TreeStep::Plain(StepKind::Moved, position.tree().to_owned(), String::new());
        Activity::new(repository.clone(), repository.objects()?, &[step], &[]).map(Some)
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

    fn read(&self, earlier: Option<&Mark>, since: u64) -> Result<Reading> {
        let jj_operation = Jj(&self.root).operation();
        let mark = Mark { git: None, jj_operation, common: self.common.0.clone() };
        let mut reading = Reading { mark, lines: Vec::new(), objects: None };
        let Some(folder) = &self.git else { return Ok(reading) };
        let old = earlier.and_then(|earlier| earlier.git.as_ref()).map(|(_, old)| old);
        let stamp = Some(Position::stamp(folder, &self.common));
        let position = match old.filter(|old| old.stamp == stamp) {
            Some(same) => same.clone(),
            None => {
                let objects = reading.objects.insert(self.objects()?);
                let mut new = Position { stamp, ..Position::read(folder, objects)? };
                if !new.head.is_empty() {
                    let known = old.map_or(&[][..], |old| &old.reflog);
                    (reading.lines, new.reflog) = reflog::read(folder, known, since)?;
                }
                new
            }
        };
        reading.mark.git = Some((folder.0.clone(), position));
        Ok(reading)
    }
}

/// A new mark, with what is left from asking git for it.
struct Reading {
    mark: Mark,
    lines: Vec<reflog::Line>,
    objects: Option<Objects>,
}
