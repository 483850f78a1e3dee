//! Asks git for the diff between two versions, so that its rules on renames, line ends, filters and
//! sparse checkouts all hold.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::diff_output::{self, FileDiff, TOO_LARGE};
use super::jj::is_bookkeeping;
use super::jj_trees::JjTrees;
use super::repository::Repository;
use super::revisions::{Commit, Revisions};
use crate::files::FILE_LIMIT;
use crate::platform::os_string;
use crate::stamp::Stamp;
use crate::{Context, Error, Result, git};

/// The two versions that a comparison stands for at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ends {
    /// A commit. `None` stands for no files at all.
    pub old: Option<String>,
    pub(super) new: NewSide,
    /// The newest commit that the new side has.
    pub tip: Option<String>,
    /// A merge in jj, whose parents merged take the place of `old`.
    pub(super) merge: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NewSide {
    WorkTree,
    Index,
    Tip,
}

/// The user's settings may choose the algorithm, but neither a program to run nor the output's form.
/// With all of a file as context, one process gives both of its texts as well as its changes.
const DIFF: &str = "diff --no-ext-diff --no-textconv --no-color --no-relative --no-prefix --full-index \
    --submodule=short --find-renames --unified=100000000";

impl Ends {
    pub(super) fn new(old: Option<String>, new: NewSide, tip: Option<String>) -> Self {
        Self { old, new, tip, merge: None }
    }

    pub fn of_commit(commit: &Commit) -> Self {
        Self::new(commit.parent.clone(), NewSide::Tip, Some(commit.id.clone()))
    }

    pub fn is_work_tree(&self) -> bool {
        self.new == NewSide::WorkTree
    }

    /// The commits from one end to the other, oldest first.
    pub fn commits(&self, repository: &Repository) -> Result<Vec<Commit>> {
        let tip = self.tip.as_deref().filter(|_| self.tip != self.old);
        tip.map_or(Ok(Vec::new()), |tip| Revisions(repository).between(self.old.as_deref(), tip))
    }

    /// The files that differ, under `paths` if there are any.
    pub fn diff(&self, repository: &Repository, paths: &[PathBuf]) -> Result<Vec<FileDiff>> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let git = Git::new(repository, scratch.path())?;
        let (mut diff, mut files) = (git.command()?, Vec::new());
        diff.args(DIFF.split_whitespace()).arg(git.tree(&self.old, &self.merge)?);
        match self.new {
            NewSide::Tip => _ = diff.arg(git.tree(&self.tip, &None)?),
            NewSide::Index => _ = diff.arg("--cached"),
            NewSide::WorkTree => {}
        }
        git.copy_index()?;
        if self.is_work_tree() {
            git.skip_what_jj_leaves_out()?;
            files = git.add_untracked(paths)?;
        }
        let printed = git::run(diff.arg("--").args(paths), b"").map_err(or_partial_clone)?;
        files.extend(diff_output::parse(&printed)?);
        files.retain(|file| git.revisions.jj().is_none() || !is_bookkeeping(&file.path));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(files)
    }
}

fn or_partial_clone(error: Error) -> Error {
    if !error.cause.contains("lazy fetching disabled") {
        return error;
    }
    Error::new("this is a partial clone, and some of the files' contents are not in it")
        .hint("run `git diff` on the same versions, which fetches them")
}

/// Git with an index of our own, so that the repository's stays as it is.
struct Git<'a> {
    revisions: Revisions<'a>,
    index: PathBuf,
    /// Beside jj, it also has a folder of objects of our own.
    objects: Option<PathBuf>,
}

impl<'a> Git<'a> {
    fn new(repository: &'a Repository, scratch: &Path) -> Result<Self> {
        let revisions = Revisions(repository);
        let objects = revisions.jj().map(|_| scratch.join("objects"));
        if let Some(info) = objects.as_ref().map(|objects| objects.join("info")) {
            let real = repository.common.0.join("objects").into_os_string().into_encoded_bytes();
            let made =
                fs::create_dir_all(&info).and_then(|()| fs::write(info.join("alternates"), real));
            made.context("cannot make a temporary folder")?;
        }
        Ok(Self { revisions, index: scratch.join("index"), objects })
    }

    /// What to compare for a commit or, in its place, for what a `merge` in jj started from.
    fn tree(&self, commit: &Option<String>, merge: &Option<String>) -> Result<String> {
        let git = |words: &[&str], input: &[u8]| self.run(words, &[], input);
        // Jj may not know of the commit yet, and its patch cannot take a binary file back.
        let in_jj = self.revisions.jj().and_then(|jj| {
            let trees = JjTrees { jj, git: &git };
            let before = merge.as_ref().and_then(|merge| trees.before(merge).ok());
            before.or_else(|| trees.of(commit.as_ref()?).ok())
        });
        in_jj.or(commit.clone()).map_or_else(|| self.empty("tree"), Ok)
    }

    fn command(&self) -> Result<Command> {
        let mut git = self.revisions.git();
        git.env("GIT_INDEX_FILE", &self.index).env_remove("GIT_DIFF_OPTS");
        git.envs(self.objects.iter().map(|folder| ("GIT_OBJECT_DIRECTORY", folder)));
        // Writing an index would otherwise run a hook, and leave half of a split one in `.git`.
        git.arg("-c").arg(format!("core.hooksPath={}", self.index.display()));
        git.args(["-c", "core.splitIndex=false", "-c", "diff.suppressBlankEmpty=false"]);
        git.arg("-c").arg(format!("core.bigFileThreshold={FILE_LIMIT}"));
        if self.revisions.0.git.is_none() {
            // Jj takes files byte for byte.
            git.env("GIT_ATTR_SOURCE", self.empty("tree")?).args(["-c", "core.autocrlf=false"]);
        }
        Ok(git)
    }

    fn run(&self, words: &[&str], paths: &[PathBuf], input: &[u8]) -> Result<Vec<u8>> {
        git::run(self.command()?.args(words).args(paths), input)
    }

    /// The id of the empty tree or blob.
    fn empty(&self, kind: &str) -> Result<String> {
        self.revisions.0.common.ask(&["hash-object", "-t", kind, "--stdin"])
    }

    fn copy_index(&self) -> Result<()> {
        let Some(folder) = &self.revisions.0.git else { return self.index_working_copy() };
        let Ok(mut real) = fs::File::open(folder.0.join("index")) else { return Ok(()) };
        // By the index's own time git tells which files may have changed just as it was written.
        let copied = fs::File::create(&self.index).and_then(|mut copy| {
            std::io::copy(&mut real, &mut copy)?;
            copy.set_modified(real.metadata()?.modified()?)
        });
        copied.context("cannot copy git's index")
    }

    /// Jj has no index, and asking it for its diff would make it write a commit.
    fn index_working_copy(&self) -> Result<()> {
        let Some(commit) = self.revisions.in_jj("@")? else { return Ok(()) };
        self.run(&["read-tree", &commit], &[], b"").map(drop)
    }

    /// The files that a sparse working copy lacks are not deleted.
    fn skip_what_jj_leaves_out(&self) -> Result<()> {
        let present = self.revisions.jj().and_then(|jj| jj.checked_out(None));
        let Some(present) = present.filter(|present| present.paths.is_some()) else {
            return Ok(());
        };
        let tracked = self.run(&["ls-files", "-z"], &[], b"")?;
        let is_absent =
            |name: &&[u8]| present.lacks(Path::new(name.to_str_lossy().trim_end_matches('\0')));
        let absent = Vec::from_iter(tracked.split_inclusive(|byte| *byte == 0).filter(is_absent));
        self.run(&["update-index", "--skip-worktree", "-z", "--stdin"], &[], &absent.concat())
            .map(drop)
    }

    /// Puts new files in the index, so that git reads them and finds renames among them. Returns
    /// those that it cannot take: repositories inside this one, and files that are too large.
    fn add_untracked(&self, paths: &[PathBuf]) -> Result<Vec<FileDiff>> {
        let listed = self.run(
            &["ls-files", "-z", "--others", "--exclude-standard", "--exclude=.jj", "--"],
            paths,
            b"",
        )?;
        let names = listed.split_str(b"\0").filter(|name| !name.is_empty());
        let (mut left_out, mut names) = (Vec::new(), Vec::from_iter(names));
        names.retain(|name| {
            let path = PathBuf::from(os_string(name.strip_suffix(b"/").unwrap_or(name).to_vec()));
            let file = self.revisions.0.root.join(&path).symlink_metadata().ok();
            let (why, ids) = match file.map(|file| Stamp::of(&file)) {
                _ if name.ends_with(b"/") => ("it is a repository of its own", String::new()),
                Some(stamp) if stamp.size > FILE_LIMIT as u64 => (TOO_LARGE, format!("{stamp:?}")),
                _ => return true,
            };
            left_out.push(FileDiff { ids, ..FileDiff::not_shown(path, why) });
            false
        });
        if !names.is_empty() {
            // An entry with no times is read from the work tree, whatever content and mode it names.
            let start = format!("100644 {}\t", self.empty("blob")?);
            let entries =
                Vec::from_iter(names.iter().flat_map(|name| [start.as_bytes(), name, b"\0"]));
            self.run(
                &["update-index", "--add", "--replace", "-z", "--index-info"],
                &[],
                &entries.concat(),
            )?;
        }
        Ok(left_out)
    }
}
