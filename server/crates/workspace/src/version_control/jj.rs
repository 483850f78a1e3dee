//! The one place that asks jj. Its working copy is a commit, so its log of operations tells exactly
//! what was taken from the files and what was written to them.

use std::path::Path;
use std::process::Command;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::objects::GitFolder;
use super::step::{StepKind, TreeStep, push};
use crate::paths::existing_path;
use crate::secrets::KEY_VARIABLES;
use crate::stamp::Stamp;
use crate::{Hash, Result, git};

/// The operations that change the working copy as an edit does, by how they describe themselves.
const EDITS: [&str; 8] =
    [SNAPSHOT, "restore ", "abandon", "revert ", "fixed ", "Resolve ", "undo", "redo"];
const SNAPSHOT: &str = "snapshot working copy";
/// Git has moved the files, or has committed them as they were.
const IMPORT: &str = "import git";

/// A workspace of jj, by its root.
pub(super) struct Jj<'a>(pub &'a Path);

/// A commit, such as the working copy's after one operation.
#[derive(Default)]
pub(super) struct JjCommit {
    pub commit: String,
    pub parents: Vec<String>,
    pub conflicts: Vec<String>,
}

/// The folders and files that a sparse working copy has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CheckedOut {
    /// While this stays the same, jj need not be asked.
    stamp: Hash,
    /// `None` for all.
    pub paths: Option<Vec<String>>,
}

impl CheckedOut {
    pub fn lacks(&self, name: &Path) -> bool {
        self.paths.as_ref().is_some_and(|paths| !paths.iter().any(|at| name.starts_with(at)))
    }
}

impl Jj<'_> {
    /// Where the commits are kept.
    pub fn git_folder(&self) -> Option<GitFolder> {
        let follow = |file: &Path| Some(file.with_file_name(std::fs::read_to_string(file).ok()?));
        // In a repository's further workspaces, this is a file that names the first one's folder.
        let own = self.0.join(".jj/repo");
        let target = follow(&follow(&own).unwrap_or(own).join("store/git_target"))?;
        existing_path(&target).ok().map(GitFolder)
    }

    /// The operation that the files were last brought up to. Jj has no command that prints it, and
    /// keeps it as the first field of a protocol buffer.
    pub fn operation(&self) -> Option<String> {
        let state = std::fs::read(self.0.join(".jj/working_copy/checkout")).ok()?;
        let id = state.strip_prefix(&[0x12, 64])?.get(..64)?;
        Some(id.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// The steps from one operation to another, and each commit on the way. With no `old`, the
    /// workspace is new. What jj took over from git counts as an `imported` step.
    pub fn steps(
        &self,
        old: Option<&str>,
        new: &str,
        imported: StepKind,
    ) -> Result<(Vec<TreeStep>, Vec<JjCommit>)> {
        let first = old.map(|old| self.working_copy(old)).transpose()?.unwrap_or_default();
        let (mut steps, mut copies) = (Vec::new(), vec![first]);
        for (operation, description) in self.operations(old, new)? {
            // The workspace may not have been there yet.
            let Ok(now) = self.working_copy(&operation) else { continue };
            let was = &copies[copies.len() - 1];
            let is_edit = EDITS.iter().any(|edit| description.starts_with(edit));
            let kind = match is_edit && was.parents == now.parents {
                true => StepKind::Recorded,
                false if description.starts_with(IMPORT) => imported,
                false => StepKind::Moved,
            };
            push(&mut steps, kind, &was.commit, &now.commit);
            copies.push(now);
        }
        Ok((steps, copies))
    }

    /// Whether all that jj did between two operations was to take note of what others had done.
    pub fn only_looked_on(&self, old: &str, new: &str) -> Result<bool> {
        let is_note =
            |description: &str| description == SNAPSHOT || description.starts_with(IMPORT);
        Ok(self.operations(Some(old), new)?.iter().all(|(_, description)| is_note(description)))
    }

    /// A file with a conflict, as it is written to the working copy.
    pub fn conflict(&self, commit: &str, path: &str) -> Result<Vec<u8>> {
        let pattern = format!("root-file:\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\""));
        self.ask(None, &["file", "show", "-r", commit, "-T", "''", &pattern])
    }

    /// The names of the tracked files, each ended by a NUL.
    pub fn tracked(&self) -> Result<Vec<u8>> {
        self.ask(None, &["file", "list", "-T", r#"path ++ "\0""#])
    }

    /// The newest commit of each line of work that the working copy does not build on: its
    /// change's id, and its own.
    pub fn other_heads(&self) -> Result<Vec<[String; 2]>> {
        let template = r#"change_id.short(8) ++ " " ++ commit_id ++ "\n""#;
        let listed = self.log(None, "latest(heads(mutable()) ~ ::@, 50)", template)?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(change, commit)| [change.into(), commit.into()]).collect())
    }

    /// The commits that a revset names.
    pub fn commits(&self, revisions: &str) -> Result<Vec<String>> {
        self.lines(revisions, "commit_id")
    }

    /// One line for each commit of a revset, newest first.
    pub fn lines(&self, revisions: &str, template: &str) -> Result<Vec<String>> {
        let listed = self.log(None, revisions, &format!(r#"{template} ++ "\n""#))?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// Jj is asked only if the `earlier` answer may be out of date.
    pub fn checked_out(&self, earlier: Option<&CheckedOut>) -> Option<CheckedOut> {
        let state = self.0.join(".jj/working_copy/tree_state").metadata().ok()?;
        let stamp = Hash::of(format!("{:?}", Stamp::of(&state)).as_bytes());
        if let Some(same) = earlier.filter(|earlier| earlier.stamp == stamp) {
            return Some(same.clone());
        }
        let listed = self.ask(None, &["sparse", "list"]).ok()?;
        let paths = Vec::from_iter(listed.to_str_lossy().lines().map(str::to_owned));
        Some(CheckedOut { stamp, paths: Some(paths).filter(|it| !it.contains(&".".into())) })
    }

    /// A commit's own changes, as a patch.
    pub fn diff(&self, commit: &str) -> Result<Vec<u8>> {
        self.ask(None, &["diff", "--git", "--context=3", "-r", commit])
    }

    pub fn working_copy(&self, operation: &str) -> Result<JjCommit> {
        self.commit(Some(operation), "@")
    }

    pub fn commit(&self, operation: Option<&str>, revision: &str) -> Result<JjCommit> {
        let template = r#"commit_id ++ "\0" ++ parents.map(|it| it.commit_id()).join(" ")
            ++ self.conflicted_files().map(|it| "\0" ++ it.path()).join("")"#;
        let text = self.log(operation, revision, template)?;
        let mut fields = text.split('\0').map(str::to_owned);
        let [commit, parents] = [(); 2].map(|()| fields.next().unwrap_or_default());
        let parents = parents.split(' ').map(str::to_owned).collect();
        Ok(JjCommit { commit, parents, conflicts: fields.collect() })
    }

    /// Each operation's id and description, oldest first.
    fn operations(&self, old: Option<&str>, new: &str) -> Result<Vec<(String, String)>> {
        let (template, mut limit) = (r#"id ++ " " ++ description.first_line() ++ "\n""#, 32);
        loop {
            let words = ["op", "log", "--no-graph", "-T", template, "-n", &limit.to_string()];
            let text = self.ask(Some(new), &words)?.to_str_lossy().into_owned();
            let all = text.lines().filter_map(|line| line.split_once(' '));
            let is_new = |(id, description): &(&str, &str)| match old {
                Some(old) => *id != old,
                None => !description.starts_with("add workspace"),
            };
            let newer: Vec<_> = all.take_while(is_new).collect();
            if newer.len() < limit {
                return Ok(newer
                    .iter()
                    .rev()
                    .map(|&(id, text)| (id.into(), text.into()))
                    .collect());
            }
            limit *= 16;
        }
    }

    fn log(&self, operation: Option<&str>, revisions: &str, template: &str) -> Result<String> {
        let words = ["log", "--no-graph", &format!("--revisions={revisions}"), "-T", template];
        Ok(self.ask(operation, &words)?.to_str_lossy().into_owned())
    }

    /// At a named operation, jj neither takes a snapshot nor writes an operation of its own.
    fn ask(&self, operation: Option<&str>, words: &[&str]) -> Result<Vec<u8>> {
        let operation = operation.map(str::to_owned).or_else(|| self.operation());
        let mut jj = Command::new("jj");
        jj.args(["--ignore-working-copy", "--no-pager", "--color=never", "--at-operation"]);
        jj.arg(operation.as_deref().unwrap_or("@")).args(words).current_dir(self.0);
        for name in KEY_VARIABLES {
            jj.env_remove(name);
        }
        git::run(&mut jj, b"")
    }
}

/// Whether this path of a commit is part of how jj stores a conflict, and no file.
pub(super) fn is_bookkeeping(path: &Path) -> bool {
    path == Path::new("JJ-CONFLICT-README") || path.to_string_lossy().starts_with(".jjconflict-")
}
