//! What one repository did, file by file.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::jj::{self, CheckedOut, Jj, JjCommit};
use super::objects::{Difference, Objects};
use super::repository::Repository;
use super::step::{Blob, Step, StepKind, Story, TreeStep};
use crate::Result;
use crate::paths::slashed_bytes;
use crate::platform::os_string;
use crate::stamp::Stamp;

pub struct Activity {
    /// By the real path at which each ends.
    pub stories: BTreeMap<PathBuf, Story>,
    pub objects: Objects,
    repository: Repository,
    /// The trees at the start and at the end, if the rules of a sparse checkout have changed.
    pub(super) sparse_trees: Option<[String; 2]>,
    pub(super) jj_files: Option<CheckedOut>,
    /// These two are read when they are first needed.
    index: Option<HashMap<PathBuf, Indexed>>,
    converted: Option<HashSet<PathBuf>>,
}

/// What git's index says of a file in the work tree.
#[derive(PartialEq)]
enum Indexed {
    /// A sparse checkout does not have it.
    LeftOut,
    Written {
        modified: i64,
        size: u32,
    },
}

impl Activity {
    pub(super) fn new(
        repository: Repository,
        mut objects: Objects,
        steps: &[TreeStep],
        jj_commits: &[JjCommit],
    ) -> Result<Self> {
        let pairs = steps.iter().flat_map(|step| match step {
            TreeStep::Plain(_, from, to) => vec![[&**from, to]],
            TreeStep::Resolved { base, ours, theirs, result } => {
                vec![[&**base, theirs], [base, ours], [ours, result]]
            }
        });
        let mut differences = objects.differences(&Vec::from_iter(pairs))?.into_iter();
        let mut next = || differences.next().unwrap_or_default();
        let (stories, sparse_trees, jj_files, index, converted) = Default::default();
        let mut activity =
            Self { stories, objects, repository, sparse_trees, jj_files, index, converted };
        for step in steps {
            match step {
                TreeStep::Plain(kind, from, to) => {
                    let files = activity.with_jj_conflicts(next(), [from, to], jj_commits)?;
                    activity.add(*kind, files);
                }
                TreeStep::Resolved { .. } => activity.add_resolved([next(), next(), next()]),
            }
        }
        Ok(activity)
    }

    /// Adds the steps of a sparse checkout with new rules. None are logged, so it takes the caller
    /// to say which files have come, and which are gone.
    pub fn add_sparse_steps(
        &mut self,
        has_come: impl Fn(&Path) -> bool,
        is_gone: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let Some([old, new]) = &self.sparse_trees else { return Ok(()) };
        let all = self.objects.differences(&[["", old], [new, ""]])?.into_iter().flatten();
        for Difference { path, from, to, .. } in all {
            let path = self.repository.root.join(path);
            let step = Step { kind: StepKind::Moved, path: path.clone(), from, to };
            if step.to.is_some() && has_come(&path) {
                self.story(&path).steps.insert(0, step);
            } else if step.from.is_some() && is_gone(&path) && self.is_left_out(&path) {
                self.story(&path).steps.push(step);
            }
        }
        Ok(())
    }

    /// Whether the file, with this stamp or none, is as git left it.
    pub fn is_untouched(&mut self, path: &Path, stamp: Option<Stamp>) -> bool {
        let indexed = self.index.get_or_insert_with(|| read_index(&self.repository)).get(path);
        let written = |it: Stamp| Indexed::Written { modified: it.modified, size: it.size as u32 };
        match stamp {
            Some(stamp) => indexed == Some(&written(stamp)),
            None => indexed.is_none_or(|indexed| *indexed == Indexed::LeftOut),
        }
    }

    /// Whether a sparse checkout leaves the file out.
    pub fn is_left_out(&mut self, path: &Path) -> bool {
        if let Some(files) = &self.jj_files {
            return path.strip_prefix(&self.repository.root).is_ok_and(|name| files.lacks(name));
        }
        let index = self.index.get_or_insert_with(|| read_index(&self.repository));
        index.get(path) == Some(&Indexed::LeftOut)
    }

    /// Whether git changes more than the line ends on the way to the work tree, as Git LFS does.
    /// That takes a program which the repository names, so the objects tell nothing of such a file.
    pub fn is_converted(&mut self, path: &Path) -> bool {
        let Self { repository, stories, converted, .. } = self;
        let read = || {
            let names = stories.keys().map(|path| slashed_bytes(path));
            let words = ["check-attr", "--stdin", "-z", "filter", "ident", "working-tree-encoding"];
            let listed = repository.ask(&words, &bstr::join("\0", names)).unwrap_or_default();
            let fields: Vec<_> = listed.split_str("\0").collect();
            let set = fields.chunks_exact(3).filter(|one| !one[2].starts_with(b"uns"));
            set.map(|one| os_string(one[0].to_vec()).into()).collect()
        };
        converted.get_or_insert_with(read).contains(path)
    }

    fn add(&mut self, kind: StepKind, files: Vec<Difference>) {
        for file in files {
            let [old, new] = [&file.old_path, &file.path].map(|it| self.repository.root.join(it));
            // Git takes uncommitted work along to a file's new name.
            let is_free = self.stories.get(&new).is_none_or(|story| story.steps.is_empty());
            if old != new && kind == StepKind::Moved && is_free {
                let story = std::mem::take(self.story(&old));
                self.stories.insert(new.clone(), story);
                let step = Step { kind, path: new.clone(), from: file.from, to: file.to };
                self.story(&new).steps.push(step);
            } else {
                without_rename(file)
                    .for_each(|(path, [from, to])| self.step(kind, &path, from, to));
            }
        }
    }

    /// Takes the differences from base to theirs, from base to ours, and from ours to the result.
    fn add_resolved(&mut self, differences: [Vec<Difference>; 3]) {
        let [theirs, mut ours, mut result] = differences
            .map(|files| BTreeMap::from_iter(files.into_iter().flat_map(without_rename)));
        for (path, [base, theirs]) in theirs {
            let ours = ours.remove(&path).map_or(base.clone(), |[_, ours]| ours);
            let result = result.remove(&path).map_or(ours.clone(), |[_, result]| result);
            let merge = Some(Blob::Merge(Box::new([base, ours.clone(), theirs])));
            self.step(StepKind::Moved, &path, ours, merge.clone());
            self.step(StepKind::Recorded, &path, merge, result);
        }
        for (path, [from, to]) in result {
            self.step(StepKind::Recorded, &path, from, to);
        }
    }

    /// Git sees only the first side of a conflict in a commit of jj.
    fn with_jj_conflicts(
        &mut self,
        mut files: Vec<Difference>,
        commits: [&String; 2],
        jj_commits: &[JjCommit],
    ) -> Result<Vec<Difference>> {
        let conflicts = commits.map(|commit| {
            let found = jj_commits.iter().find(|copy| copy.commit == *commit);
            found.map_or(&[][..], |copy| &copy.conflicts)
        });
        if conflicts.iter().all(|names| names.is_empty()) {
            return Ok(files);
        }
        let names: HashSet<_> = conflicts.into_iter().flatten().collect();
        let is_plain = |path: &Path| {
            !jj::is_bookkeeping(path) && !names.iter().any(|name| path == Path::new(name))
        };
        let plain = files.into_iter().flat_map(without_rename).filter(|(path, _)| is_plain(path));
        let difference = |(path, [from, to]): (PathBuf, [Option<Blob>; 2])| Difference {
            old_path: path.clone(),
            path,
            from,
            to,
        };
        files = plain.map(difference).collect();
        for name in names {
            let [from, to] = [0, 1].map(|side| {
                let content = match conflicts[side].contains(name) {
                    true => Some(Jj(&self.repository.root).conflict(commits[side], name)?),
                    false => self.objects.file(commits[side], Path::new(name))?,
                };
                Result::<_>::Ok(content.map(|content| Blob::Written { content, mode: 0o100_644 }))
            });
            files.push(difference((name.into(), [from?, to?])));
        }
        Ok(files)
    }

    fn step(&mut self, kind: StepKind, name: &Path, from: Option<Blob>, to: Option<Blob>) {
        let path = self.repository.root.join(name);
        self.story(&path).steps.push(Step { kind, path: path.clone(), from, to });
    }

    fn story(&mut self, path: &Path) -> &mut Story {
        let new = || Story { origin: Some(path.to_owned()), steps: Vec::new() };
        self.stories.entry(path.to_owned()).or_insert_with(new)
    }
}

/// A rename as a deletion and a creation.
fn without_rename(file: Difference) -> impl Iterator<Item = (PathBuf, [Option<Blob>; 2])> {
    let Difference { old_path, path, mut from, to } = file;
    let deletion = (old_path != path).then(|| (old_path, [from.take(), None]));
    deletion.into_iter().chain([(path, [from, to])])
}

/// The commands that compare files with the index run filters, so the index's own record is read.
fn read_index(repository: &Repository) -> HashMap<PathBuf, Indexed> {
    let listed = repository.ask(&["ls-files", "-z", "-t", "--debug"], b"").unwrap_or_default();
    let mut rest = &listed[..];
    // Each file is "TAG NAME", a NUL, and five lines of labelled numbers.
    let next = || {
        let (heading, after) = rest.split_once_str("\0")?;
        let (details, after) = after.split_at(after.find_iter("\n").nth(4)? + 1);
        rest = after;
        let field = |label: &str| details.split_once_str(label)?.1.fields().next()?.to_str().ok();
        let (seconds, nanoseconds) = field("mtime: ")?.split_once(':')?;
        let modified =
            seconds.parse::<i64>().ok()? * 1_000_000_000 + nanoseconds.parse::<i64>().ok()?;
        let indexed = match heading.starts_with(b"S") {
            true => Indexed::LeftOut,
            false => Indexed::Written { modified, size: field("size: ")?.parse().ok()? },
        };
        Some((repository.root.join(os_string(heading.get(2..)?.to_vec())), indexed))
    };
    std::iter::from_fn(next).collect()
}
