//! Chooses the agent that a comment goes to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use countersign_workspace::{Result, Workspace};

use crate::agents::{Agent, Agents};
use crate::comments::{Comment, Placed};
use crate::documents::{message_author, planned_run};
use crate::edits::Edits;
use crate::store::Store;
use crate::unread::{Source, Unread, on_disk};
use crate::{AgentId, RunId};

pub struct Recipients<'a> {
    store: &'a Store,
    open: Vec<Agent>,
    /// For each workspace that was looked at, the files that agents edited.
    sources: HashMap<PathBuf, Vec<Source>>,
    /// For each file that was looked at, the run that wrote each of its lines.
    writers: HashMap<PathBuf, Vec<Option<RunId>>>,
}

impl<'a> Recipients<'a> {
    pub fn new(store: &'a Store) -> Result<Self> {
        let (sources, writers) = Default::default();
        Ok(Self { store, open: Agents { store }.open()?, sources, writers })
    }

    /// Of the open agents: the one that has had the thread so far, else the one that wrote what the
    /// comment is on, else the workspace's newest.
    pub fn of(&mut self, placed: &Placed) -> Result<Option<&Agent>> {
        let Comment { path, delivery, workspace, .. } = &placed.comment;
        let runs = match path {
            Some(path) if !self.open.is_empty() => self.runs_behind(path, placed)?,
            _ => Vec::new(),
        };
        let by_id = |id: AgentId| self.open.iter().find(|agent| agent.id == id);
        let by_run = |run: &RunId| self.open.iter().find(|agent| agent.runs.contains(run));
        let speaker = path.as_ref().and_then(|path| message_author(&self.store.home, path));
        // The comment may have been made from another work tree than its file's.
        let tree =
            path.iter().flat_map(|it| it.ancestors()).find(|it| Workspace::is_repository(it));
        let tree = tree.map(|root| Workspace { root: root.to_owned() });
        let is_ours = |path: &PathBuf| path.starts_with(&self.store.home.data);
        let tree = tree.filter(|_| !path.as_ref().is_some_and(is_ours));
        let newest = || {
            self.open
                .iter()
                .rfind(|it| it.workspace.shares_work_tree(tree.as_ref().unwrap_or(workspace)))
        };
        Ok((delivery.as_ref().and_then(|it| by_id(it.agent)))
            .or_else(|| by_id(speaker?))
            .or_else(|| runs.iter().find_map(by_run))
            .or_else(newest))
    }

    /// The runs that wrote what a comment is on, newest first.
    fn runs_behind(&mut self, path: &Path, placed: &Placed) -> Result<Vec<RunId>> {
        let (store, comment) = (self.store, &placed.comment);
        let unread = Unread { store };
        let mut runs = Vec::from_iter(planned_run(&store.home, path));
        let sources = match self.sources.entry(comment.workspace.root.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(unread.all_sources(&comment.workspace)?),
        };
        let source = Source::among(sources, path);
        if let Some(lines) = placed.line_span() {
            if !self.writers.contains_key(path) {
                self.writers.insert(path.to_owned(), unread.writers(&source)?);
            }
            let writers = self.writers[path].iter().take(lines.end).skip(lines.start);
            runs.extend(writers.flatten());
        } else {
            // Its text is not in the file. An unread hunk may say who took it out.
            let file = unread.file(&comment.workspace, &source, on_disk(path))?;
            let hunks = file.into_iter().flat_map(|file| file.hunks);
            let quoted = hunks.filter(|hunk| comment.quotes_from(hunk.lines('-')));
            runs.extend(quoted.flat_map(|hunk| hunk.runs));
            if runs.is_empty() {
                for name in source.former.iter().chain([&source.path]) {
                    runs.extend(Edits { store }.at(name)?.iter().map(|edit| edit.run));
                }
            }
        }
        runs.sort_by_key(|run| std::cmp::Reverse(*run));
        Ok(runs)
    }
}
