//! Reads a journal entry as the edits of an agent, for the unread diff.

use std::path::PathBuf;

use countersign_text::hunk::likeness;
use countersign_workspace::files::{LINK, Version, saved_text};
use countersign_workspace::renames::{ALIKE, Trail};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Result, Workspace};

use super::entry::{Entry, Origin, Write};
use crate::edits::{AgentEdit, Edits, Mark, MarkKind, Part, SECRET, Size};
use crate::runs::{Run, RunKind};
use crate::steps::StepId;
use crate::store::Store;
use crate::{EntryId, RunId};
use countersign_workspace::version_control::Repository;

/// Past this many pairs of a deleted and a created file, only equal ones count as a rename.
const MOST_PAIRS: usize = 2500;

/// An entry with what an agent wrote in it. Working that out reads and compares the contents, so
/// it is best done before the transaction that stores them.
pub(crate) struct Draft {
    entry: Entry,
    edits: Vec<AgentEdit>,
}

impl Draft {
    /// Of writes that have been made already.
    pub fn new(
        store: &Store,
        run: RunId,
        step: Option<StepId>,
        origin: Origin,
        writes: Vec<Write>,
    ) -> Result<Self> {
        Self::of(store, Entry { id: 0.into(), run, step, origin, writes, done: true })
    }

    /// What the developer approved is already read.
    pub(super) fn of(store: &Store, entry: Entry) -> Result<Self> {
        let run: Run = store.get(entry.run)?;
        let marks = match entry.origin {
            _ if run.kind == RunKind::Suggestion => None,
            Origin::Decision => {
                Some(vec![Mark { kind: MarkKind::Read, by: None, part: Part::whole() }])
            }
            Origin::Policy | Origin::Command { .. } => Some(Vec::new()),
            _ => None,
        };
        let Some(marks) = marks else { return Ok(Self { entry, edits: Vec::new() }) };
        let mut edits = edits_of(store, &entry, &run.workspace)?;
        let root = &run.workspace.root;
        let main_root = Repository::at(root).map(|it| it.main_root().to_owned());
        for edit in &mut edits {
            (edit.marks, edit.trail) = (marks.clone(), Trail::take(root, &edit.path));
            edit.main_root = main_root.clone().filter(|main| main != root);
        }
        Ok(Self { entry, edits })
    }

    /// Stores the entry under a new id, with its edits.
    pub fn record(self, store: &Store) -> Result<Entry> {
        store.insert(|id| self.add_edits(store, id).map(|()| Entry { id, ..self.entry }))
    }

    pub(super) fn add_edits(&self, store: &Store, entry: EntryId) -> Result<()> {
        let of_entry = |edit: &AgentEdit| AgentEdit { entry: Some(entry), ..edit.clone() };
        self.edits.iter().try_for_each(|edit| Edits { store }.add(of_entry(edit)))
    }
}

/// An entry's edits, unmarked and as yet without ids.
pub(crate) fn edits_of(
    store: &Store,
    entry: &Entry,
    workspace: &Workspace,
) -> Result<Vec<AgentEdit>> {
    let unseen = |path: &PathBuf, why: &str| AgentEdit {
        id: 0.into(),
        run: entry.run,
        rivals: entry.twins().iter().map(|twin| twin.run).collect(),
        entry: Some(entry.id),
        time: store.home.now(),
        workspace: workspace.clone(),
        path: path.clone(),
        renamed_from: None,
        before: None,
        after: None,
        omitted: Some(why.to_owned()),
        floor: workspace.root.clone(),
        trail: Trail::default(),
        main_root: None,
        size: Some(Size { file: true, ..Size::default() }),
        marks: Vec::new(),
        unread: true,
        settled: false,
        revision: 0,
    };
    let holds = |path: &PathBuf, content: &[u8]| holds_secrets(workspace.relative(path), content);
    let lost = |path| {
        let is_secret = holds(path, &saved_text(path).unwrap_or_default());
        unseen(path, if is_secret { SECRET } else { "no copy of it could be taken" })
    };
    let mut edits = Vec::from_iter(entry.uncovered().iter().map(lost));
    for Write { path, renamed_from, before, after, floor, .. } in
        with_renames(store, &entry.writes)?
    {
        let (old, new) = (store.load(&before)?, store.load(&after)?);
        if old.iter().chain(&new).any(|file| file.mode != LINK && holds(&path, &file.content)) {
            edits.push(unseen(&path, SECRET));
            continue;
        }
        let size = Some(Size::of(&old, &new, renamed_from.is_some()));
        edits.push(AgentEdit {
            size,
            renamed_from,
            before,
            after,
            floor,
            omitted: None,
            ..unseen(&path, "")
        });
    }
    Ok(edits)
}

/// A checkpoint sees a rename as a deletion and a creation. This makes them one write again.
fn with_renames(store: &Store, writes: &[Write]) -> Result<Vec<Write>> {
    let (mut deleted, mut writes): (Vec<_>, Vec<_>) =
        writes.iter().cloned().partition(|it| it.after.is_none());
    let created = writes.iter().filter(|write| write.before.is_none()).count();
    let content =
        |side: &Option<Version>| Ok(store.load(side)?.map(|file| file.content).unwrap_or_default());
    let hash = |side: &Option<Version>| side.as_ref().map(|version| version.content.clone());
    for by_likeness in [false, true] {
        if by_likeness && deleted.len() * created > MOST_PAIRS {
            break;
        }
        for write in writes.iter_mut().filter(|write| write.before.is_none()) {
            if deleted.is_empty() {
                break;
            }
            let new: Result<_> = content(&write.after);
            let (new, mut best) = (new?, (ALIKE, None));
            for (at, old) in deleted.iter().enumerate().filter(|_| !new.is_empty()) {
                let score = match by_likeness {
                    true => likeness(&content(&old.before)?, &new),
                    false => f64::from(hash(&old.before) == hash(&write.after)),
                };
                best = if score > best.0 { (score, Some(at)) } else { best };
            }
            if let Some(old) = best.1.map(|at| deleted.remove(at)) {
                (write.renamed_from, write.before) = (Some(old.path), old.before);
            }
        }
    }
    deleted.append(&mut writes);
    Ok(deleted)
}
