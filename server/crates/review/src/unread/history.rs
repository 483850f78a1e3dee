//! Who wrote what: a file's lines by agent, and a run's net diff.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use countersign_workspace::files::File;
use countersign_workspace::{Result, Workspace};
use serde::Serialize;

use super::list::{Unread, on_disk};
use super::sources::Source;
use super::trace::Loaded;
use crate::RunId;
use crate::changes::{ChangedFile, arrange};
use crate::edits::AgentEdit;
use crate::journal::{Journal, edits_of};
use crate::runs::Run;

/// A line that an agent wrote.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Authored {
    /// 1-based.
    pub line: usize,
    pub run: RunId,
    pub agent: String,
    pub goal: String,
    pub read: bool,
    /// When it was written, in milliseconds since 1970.
    pub time: u64,
}

impl Unread<'_> {
    /// The lines of a file that agents wrote, in order. An unsaved buffer counts in the file's place.
    pub fn blame(&self, source: &Source) -> Result<Vec<Authored>> {
        let loaded = self.load(source, self.today(&source.path), true)?;
        let (trace, mut runs, mut lines) =
            (loaded.trace(), HashMap::<RunId, Run>::new(), Vec::new());
        for (line, author) in trace.weave.authors().enumerate() {
            let Some((at, read)) = author else { continue };
            let AgentEdit { run, time, .. } = *loaded.edit(at);
            let Run { agent, goal, .. } = match runs.entry(run) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.store.get(run)?),
            };
            // A line that edits changed and changed back is in no hunk, and needs no reading.
            let read = read || !trace.hunks.iter().any(|hunk| hunk.is_at(line));
            lines.push(Authored {
                line: line + 1,
                run,
                agent: agent.clone(),
                goal: goal.clone(),
                read,
                time,
            });
        }
        Ok(lines)
    }

    /// For each line of a file on disk, the run that wrote it.
    pub(crate) fn writers(&self, source: &Source) -> Result<Vec<Option<RunId>>> {
        let loaded = self.load(source, on_disk(&source.path), true)?;
        let run = |author: Option<(usize, bool)>| Some(loaded.edit(author?.0).run);
        Ok(loaded.trace().weave.authors().map(run).collect())
    }

    /// What these edits, read or not, made of a file, and the file as the last of them left it.
    pub(crate) fn net_change(
        &self,
        workspace: &Workspace,
        path: &Path,
        wanted: &[AgentEdit],
    ) -> Result<(Option<ChangedFile>, Option<File>)> {
        let mut edits = self.edits_of(&Source::at(path), false)?;
        edits.retain(|edit| wanted.iter().any(|it| it.id == edit.id));
        edits.iter_mut().for_each(|edit| (edit.marks, edit.unread) = (Vec::new(), true));
        let left = self.left_by(path, &edits)?;
        let loaded = Loaded::new(self.store, path, Ok(left.clone()), edits)?;
        Ok((loaded.trace().changed_file(&self.store.home, workspace), left))
    }

    fn left_by(&self, path: &Path, edits: &[AgentEdit]) -> Result<Option<File>> {
        match edits.iter().rfind(|edit| edit.omitted.is_none()) {
            Some(last) => self.store.load(&last.after),
            None => Ok(path.exists().then(|| File::new(Vec::new()))),
        }
    }

    /// Whether a file holds changes that were reverted, as it does if the revert was made in a
    /// buffer that was then discarded.
    pub(crate) fn has_reverted_lines(&self, path: &Path) -> Result<bool> {
        let loaded = self.load(&Source::at(path), self.today(path), false)?;
        let trace = loaded.trace();
        let mut shown = trace.hunks.iter().flat_map(|hunk| &hunk.shown);
        Ok(shown.any(|(at, part)| loaded.edit(*at).was_reverted(part)))
    }

    /// How many lines a run's edits added, and how many they removed.
    pub fn line_counts(&self, run: RunId) -> Result<(usize, usize)> {
        self.edits().size_of(run)
    }

    /// The net effect of a run's changes that are not undone, read or not, in reading order.
    pub fn net_diff(&self, run: &Run) -> Result<Vec<ChangedFile>> {
        let mut by_file = BTreeMap::<PathBuf, Vec<AgentEdit>>::new();
        for entry in (Journal { store: self.store }).history(run.id)?.standing {
            for edit in edits_of(self.store, &entry, &run.workspace)? {
                let earlier = edit.renamed_from.as_ref().and_then(|from| by_file.remove(from));
                let edits = by_file.entry(edit.path.clone()).or_default();
                edits.extend(earlier.into_iter().flatten().chain([edit]));
            }
        }
        let mut files = Vec::new();
        for (path, edits) in by_file {
            let left = self.left_by(&path, &edits)?;
            files.extend(
                Loaded::new(self.store, &path, Ok(left), edits)?
                    .trace()
                    .changed_file(&self.store.home, &run.workspace),
            );
        }
        arrange(&run.workspace, &mut files);
        Ok(files)
    }
}
