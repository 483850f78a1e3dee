//! Notes where a repository stands, and finds what it has done since an earlier note.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::jj::{CheckedOut, Jj};
use super::objects::{GitFolder, Objects};
use super::position::Position;
use super::reflog::{self, Way};
use super::repository::Repository;
use super::step::{StepKind, TreeStep};
use crate::Result;

/// Where a repository stood at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    git: Option<(PathBuf, Position)>,
    jj_operation: Option<String>,
    jj_files: Option<CheckedOut>,
    common: PathBuf,
}

impl Repository {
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
        let jj = Jj(&self.root);
        let old_operation = earlier.and_then(|earlier| earlier.jj_operation.as_deref());
        let has_new_rules = (earlier.and_then(|it| it.jj_files.as_ref()))
            .zip(mark.jj_files.as_ref())
            .is_some_and(|(old, new)| old.paths != new.paths);
        if let Some(operation) = mark.jj_operation.as_deref()
            && (Some(operation) != old_operation || has_new_rules)
            && (old_operation.is_some()
                || earlier.is_none() && is_fresh(self.root.join(".jj/working_copy/type")))
            // Beside git, the reflog says better what git did.
            && (has_new_rules
                || lines.is_empty()
                || !old_operation.map_or(Ok(false), |old| jj.only_looked_on(old, operation))?)
        {
            let (steps, copies) =
                jj.steps(old_operation, operation, reflog::kind_of_all(&lines))?;
            let mut activity = Activity::new(self.clone(), self.objects()?, &steps, &copies)?;
            activity.jj_files.clone_from(&mark.jj_files);
            activity.sparse_trees =
                has_new_rules.then(|| [0, copies.len() - 1].map(|at| copies[at].commit.clone()));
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
        if steps.is_empty() && old.sparse == new.sparse {
            return Ok((mark, None));
        }
        let mut activity = Activity::new(self.clone(), objects, &steps, &[])?;
        if old.sparse != new.sparse {
            activity.sparse_trees = Some([old, new].map(|it| it.tree().to_owned()));
        }
        Ok((mark, Some(activity)))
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

    fn read(&self, earlier: Option<&Mark>, since: u64) -> Result<Reading> {
        let jj_operation = Jj(&self.root).operation();
        let jj_files = Jj(&self.root).checked_out(earlier.and_then(|it| it.jj_files.as_ref()));
        let mark = Mark { git: None, jj_operation, jj_files, common: self.common.0.clone() };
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
