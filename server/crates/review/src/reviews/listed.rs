//! One file of a review: its whole diff, and what is left of that to read.

use std::collections::HashMap;
use std::sync::Arc;

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::hunk::{self, CONTEXT, Hunk};
use countersign_text::known;
use countersign_text::lines::{Lines, without_bom, without_line_end};
use countersign_workspace::{Hash, Home, Workspace};

use super::pair::Pair;
use crate::ReadingId;
use crate::changes::{self, ChangedFile, ChangedHunk};
use crate::edits::SECRET;
use crate::proposals::FileChange;
use crate::unread::ReadLines;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedFile {
    /// As git shows it.
    pub whole: ChangedFile,
    /// From the text that the developer knows to the new side. Empty once the file is read.
    pub left: Vec<ChangedHunk>,
    pub(super) pair: Arc<Pair>,
    /// `None` if it is the old side.
    known: Option<Arc<[u8]>>,
    pub(super) marks: Marks,
}

/// What a file was worked out from besides its two sides: readings, and the revision of agents' edits.
pub(super) type Marks = (Vec<ReadingId>, Option<i64>);

impl ListedFile {
    /// `known` is the old side with what was read in reviews. `agents` may have had more of it read.
    pub(super) fn new(
        home: &Home,
        workspace: &Workspace,
        pair: Arc<Pair>,
        mut known: Vec<u8>,
        is_note_read: bool,
        agents: &ReadLines,
    ) -> Self {
        if !agents.added.is_empty() || !agents.removed.is_empty() {
            let mut removed = Vec::from_iter(agents.removed.iter().filter(|line| line.read));
            let was_removed = |text: &[u8], place: &Span| {
                let at = removed.iter().position(|line| {
                    with_context(place).contains(&line.above)
                        && without_line_end(&line.text) == without_line_end(without_bom(text))
                });
                at.map(|at| removed.remove(at)).is_some()
            };
            let was_added = |line: usize| matches!(agents.added.get(line), Some(Some((_, true))));
            known = known::with_read_lines(&known, &pair.new, was_removed, was_added);
        }
        let of_lines = hunks(&pair.old, &pair.new, &pair.changes, agents);
        let known = (known != pair.old).then(|| Arc::<[u8]>::from(known));
        let left = known.as_ref().map_or_else(
            || of_lines.clone(),
            |known| hunks(known, &pair.new, &known::changes(known, &pair.new), agents),
        );
        let note = pair.form().map(|form| ChangedHunk {
            id: format!("{form:.16}"),
            note: pair.note.clone(),
            ..ChangedHunk::default()
        });
        let left = left
            .into_iter()
            .chain(note.clone().filter(|_| !is_note_read && !agents.file))
            .collect();
        let whole = whole(home, workspace, &pair, of_lines.into_iter().chain(note).collect());
        Self { whole, left, pair, known, marks: Default::default() }
    }

    pub fn is_read(&self) -> bool {
        self.left.is_empty()
    }

    /// What is left to read of it or, once that is nothing or if the `whole` is wanted, all of it.
    pub fn shown(&self, whole: bool) -> ChangedFile {
        let hunks = if whole || self.is_read() { &self.whole.hunks } else { &self.left };
        ChangedFile { hunks: hunks.clone(), ..self.whole.clone() }
    }

    /// The old and the new text of [`Self::shown`].
    pub fn sides(&self, whole: bool) -> [&[u8]; 2] {
        [if whole || self.is_read() { &self.pair.old } else { self.known() }, &self.pair.new]
    }

    /// What is left to read of one of the hunks that are shown.
    pub fn left_of(&self, shown: &ChangedHunk) -> Vec<&ChangedHunk> {
        let meets = |left: &ChangedHunk| {
            left.note.is_none()
                && shown.note.is_none()
                && left.new.start <= shown.new.end
                && shown.new.start <= left.new.end
        };
        self.left.iter().filter(|left| left.id == shown.id || meets(left)).collect()
    }

    pub(super) fn known(&self) -> &[u8] {
        self.known.as_deref().unwrap_or(&self.pair.old)
    }
}

/// The lines that are on the screen with these.
pub(super) fn with_context(lines: &Span) -> std::ops::RangeInclusive<usize> {
    lines.start.saturating_sub(CONTEXT)..=lines.end + CONTEXT
}

fn whole(home: &Home, workspace: &Workspace, pair: &Pair, hunks: Vec<ChangedHunk>) -> ChangedFile {
    let (path, old_path, [before, after]) =
        (pair.path.clone(), pair.renamed_from.clone(), pair.files());
    let change = FileChange {
        path: old_path.clone().unwrap_or(path.clone()),
        renamed_to: old_path.as_ref().map(|_| path.clone()),
        before,
        after,
    };
    let is_secret = pair.note.as_ref().is_some_and(|note| note.ends_with(SECRET));
    let care =
        is_secret.then(|| SECRET.to_owned()).or_else(|| changes::care(home, workspace, &change));
    let folded = changes::folded(&path, &pair.old, &hunks).filter(|_| care.is_none());
    ChangedFile { path, old_path, status: pair.status(), hunks, care, folded }
}

fn hunks(old: &[u8], new: &[u8], changes: &[Hunk], agents: &ReadLines) -> Vec<ChangedHunk> {
    let (old, new, mut twins) = (Lines::new(old), Lines::new(new), HashMap::<Hash, usize>::new());
    let hunk = |(hunk, changes): (Hunk, &[Hunk])| {
        let diff = hunk.unified(&old, &new, changes, 0..old.count());
        // Its lines and their context name it, wherever it has moved to.
        let text = Hash::of(diff.split_once('\n').unwrap_or_default().1.as_bytes());
        let id = format!(
            "{text:.16}-{}",
            twins.entry(text.clone()).and_modify(|count| *count += 1).or_default()
        );
        let added = changes
            .iter()
            .flat_map(|change| change.new.clone())
            .filter_map(|line| Some((*agents.added.get(line)?)?.0));
        let removed = agents.removed.iter().filter(|line| {
            let has_it = |change: &Hunk| {
                old.slice(change.old.clone()).lines().any(|it| it == without_line_end(&line.text))
            };
            with_context(&hunk.new).contains(&line.above) && changes.iter().any(has_it)
        });
        let mut runs = Vec::from_iter(added.chain(removed.map(|line| line.run)));
        runs.sort();
        runs.dedup();
        let removed = without_bom(old.slice(hunk.old.clone())).to_str_lossy().into_owned();
        ChangedHunk {
            id,
            runs,
            old: hunk.old,
            new: hunk.new,
            diff,
            removed,
            ..ChangedHunk::default()
        }
    };
    hunk::grouped(changes).map(hunk).collect()
}
