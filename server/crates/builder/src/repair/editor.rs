//! Checks a repair against the diagnostics of other language servers, which the editor forwards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_text::merge::shows;
use countersign_workspace::{Result, Workspace};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::faults::CodeFault;
use crate::driver::Driver;

/// The newest diagnostics of each file, by real path. Clones share them.
#[derive(Clone, Default)]
pub struct Forwarded(watch::Sender<BTreeMap<PathBuf, Diagnostics>>);

#[derive(Clone)]
struct Diagnostics {
    /// These faults have absolute paths.
    faults: Vec<CodeFault>,
    /// The buffer's text when the diagnostics came, or `None` if the file was closed.
    text: Option<String>,
    arrived: Instant,
}

/// How long an edited file's tools may take to answer.
const LIMIT: Duration = Duration::from_secs(15);
/// Tools answer in several parts, and some clear their diagnostics first.
const QUIET: Duration = Duration::from_millis(1500);

impl Forwarded {
    pub fn put(&self, path: PathBuf, text: Option<String>, faults: Vec<CodeFault>) {
        let set = Diagnostics { faults, text, arrived: Instant::now() };
        self.0.send_modify(|sets| drop(sets.insert(path, set)));
    }

    pub fn of(&self, path: &Path) -> Vec<CodeFault> {
        self.0.borrow().get(path).map(|set| set.faults.clone()).unwrap_or_default()
    }

    pub(super) fn has_errors(&self, workspace: &Workspace) -> bool {
        let sets = self.0.borrow();
        let mut faults = sets.values().flat_map(|set| &set.faults);
        faults.any(|fault| fault.is_error && workspace.contains(&fault.path))
    }
}

/// The diagnostics as one repair sees them. A file's faults stand until fresh diagnostics replace
/// them.
pub(super) struct DiagnosticsWatch<'a> {
    driver: &'a Driver,
    forwarded: &'a Forwarded,
    /// The one diagnostic that is to be fixed, which need not be an error.
    only: Option<&'a CodeFault>,
    known: BTreeMap<PathBuf, Diagnostics>,
    /// The edits since the last look: when the first was proposed, and their files.
    edits: Option<(Instant, BTreeSet<PathBuf>)>,
}

impl<'a> DiagnosticsWatch<'a> {
    pub fn new(
        driver: &'a Driver,
        forwarded: &'a Forwarded,
        only: Option<&'a CodeFault>,
    ) -> Result<Self> {
        let mut known = forwarded.0.borrow().clone();
        known.retain(|path, _| driver.workspace.contains(path));
        let mut watch = Self { driver, forwarded, only, known, edits: None };
        // After a resume, assume that the fault is still there unless diagnostics for the open
        // file's current text lack it.
        if let Some(fault) = only {
            let path = driver.workspace.root.join(&fault.path);
            let is_told = match watch.known.get(&path) {
                Some(set) if set.faults.iter().any(|it| it.message == fault.message) => true,
                Some(set) => set.text.is_some() && watch.is_current(&path, set)?,
                None => false,
            };
            if !is_told {
                let faults = vec![CodeFault { path: path.clone(), ..fault.clone() }];
                watch.known.insert(
                    path,
                    Diagnostics { faults, text: Some(String::new()), arrived: Instant::now() },
                );
            }
        }
        Ok(watch)
    }

    /// Call it before an edit is proposed, since the editor may answer before the driver wakes.
    pub fn editing(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.edits.get_or_insert_with(|| (Instant::now(), BTreeSet::new())).1.extend(paths);
    }

    /// Waits for fresh diagnostics of the edited files. Returns the faults, and the files for which
    /// none came.
    pub async fn refresh(&mut self) -> Result<(Vec<CodeFault>, Vec<PathBuf>)> {
        let mut silent = Vec::new();
        if let Some((since, edited)) = self.edits.take() {
            self.known.retain(|path, _| path.exists() || !edited.contains(path));
            let (mut changes, deadline) = (self.forwarded.0.subscribe(), Instant::now() + LIMIT);
            let (before, mut sets) = (self.faults(&self.known).count(), self.known.clone());
            for (path, set) in sets.iter().filter(|(path, _)| edited.contains(*path)) {
                // The edit may have been denied.
                let is_changed = set.text.is_none() || !self.is_current(path, set)?;
                if is_changed && set.faults.iter().any(|fault| self.counts(fault)) {
                    silent.push(path.clone());
                }
            }
            loop {
                let fresh = self.fresh(since)?;
                silent.retain(|path| !fresh.contains_key(path));
                sets.extend(fresh);
                // A fast tool's update may still include a slow tool's old faults, so wait longer
                // until the count falls.
                let is_due = !silent.is_empty() || self.faults(&sets).count() >= before.max(1);
                let until = if is_due { deadline } else { deadline.min(Instant::now() + QUIET) };
                if Instant::now() >= until || timeout_at(until, changes.changed()).await.is_err() {
                    break;
                }
            }
            self.known = sets;
        }
        let relative = |path: &Path| self.driver.workspace.relative(path).to_owned();
        let faults =
            self.faults(&self.known).map(|it| CodeFault { path: relative(&it.path), ..it.clone() });
        Ok((faults.collect(), silent.iter().map(|path| relative(path)).collect()))
    }

    fn faults<'s>(
        &self,
        sets: &'s BTreeMap<PathBuf, Diagnostics>,
    ) -> impl Iterator<Item = &'s CodeFault> {
        sets.values().flat_map(|set| &set.faults).filter(|fault| self.counts(fault))
    }

    fn counts(&self, fault: &CodeFault) -> bool {
        fault.is_error || self.only.is_some_and(|only| only.message == fault.message)
    }

    fn fresh(&self, since: Instant) -> Result<BTreeMap<PathBuf, Diagnostics>> {
        let is_new = |(path, set): &(&PathBuf, &Diagnostics)| {
            set.arrived > since && self.driver.workspace.contains(path)
        };
        let own = |(path, set): (&PathBuf, &Diagnostics)| (path.clone(), set.clone());
        // Copied, since reading a buffer waits for the loop that forwards them.
        let new: Vec<_> = self.forwarded.0.borrow().iter().filter(is_new).map(own).collect();
        let mut fresh = BTreeMap::new();
        for (path, set) in new {
            // Many tools drop a file's diagnostics when it is closed, which mends nothing.
            let was_open = self.known.get(&path).is_some_and(|old| old.text.is_some());
            if (set.text.is_some() || !was_open) && self.is_current(&path, &set)? {
                fresh.insert(path, set);
            }
        }
        Ok(fresh)
    }

    fn is_current(&self, path: &Path, set: &Diagnostics) -> Result<bool> {
        let Some(text) = &set.text else { return Ok(true) };
        let now = self.driver.peer.editors().current(path)?.file;
        Ok(now.is_some_and(|now| shows(text.as_bytes(), &now.content)))
    }
}
