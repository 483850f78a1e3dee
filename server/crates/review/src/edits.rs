//! What agents wrote, one record for each edit of a file, with the lines of it that the developer
//! has read. The unread diff and `blame` are worked out from these and today's content.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::hunk::changes_by_words;
use countersign_text::lines::{BOM, without_bom};
use countersign_text::weave::Side;
use countersign_workspace::files::{File, Version};
use countersign_workspace::renames::Trail;
use countersign_workspace::{Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::store::Store;
use crate::{DecisionId, EditId, EntryId, RunId, record};

/// Why the edit of a secret file is `omitted`.
pub const SECRET: &str = "it holds secrets";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentEdit {
    pub id: EditId,
    pub run: RunId,
    /// The other runs that may have made it, since they had a command running too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rivals: Vec<RunId>,
    /// The journal entry that made it.
    pub entry: Option<EntryId>,
    /// Milliseconds since 1970.
    pub time: u64,
    pub workspace: Workspace,
    /// The repository's main work tree, if `workspace` is a further one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub main_root: Option<PathBuf>,
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// Why the store has neither side, if it does not.
    pub omitted: Option<String>,
    /// The nearest folder above `path` that was there before.
    pub floor: PathBuf,
    /// By this the file is found again once somebody else has moved it.
    #[serde(default)]
    pub trail: Trail,
    /// All that there is to read of it. `None` for an edit from a store of format 1.
    pub size: Option<Size>,
    pub marks: Vec<Mark>,
    /// False once all of it was approved or kept.
    pub unread: bool,
    /// Whether every part of it has a mark of some kind. Only then may it be pruned.
    pub settled: bool,
    /// Rises, across all edits, with each one that is added or marked.
    pub revision: i64,
}

record!(AgentEdit, EditId, "edits", "edit");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub added: usize,
    pub removed: usize,
    /// Whether more than lines changed: the file's name, mode, existence or binary content.
    pub file: bool,
}

/// What became of a part of an edit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub kind: MarkKind,
    /// `None` for an approval before the edit was made.
    pub by: Option<DecisionId>,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    Read,
    /// If these lines come back, they are unread again.
    Reverted,
    /// Later edits wrote over these lines, and were kept. They too are unread if they come back.
    Overwritten,
}

/// Some of an edit: 0-based lines of its new and of its old text, and what is not lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub added: Vec<Span>,
    pub removed: Vec<Span>,
    pub file: bool,
}

impl Part {
    pub fn whole() -> Self {
        let all = Vec::from_iter(Some(0..u32::MAX as usize));
        Self { added: all.clone(), removed: all, file: true }
    }

    pub fn add(&mut self, side: Side, line: usize) {
        let spans = if side == Side::Added { &mut self.added } else { &mut self.removed };
        match spans.last_mut() {
            Some(last) if last.end == line => last.end += 1,
            _ => spans.push(line..line + 1),
        }
    }

    fn lines(&self, side: Side) -> &[Span] {
        if side == Side::Added { &self.added } else { &self.removed }
    }
}

impl AgentEdit {
    pub fn possible_runs(&self) -> impl Iterator<Item = RunId> {
        self.rivals.iter().copied().chain([self.run])
    }

    /// Gives it the paths that it would have, had its file been at `to` and not at `from`.
    pub fn move_file(&mut self, from: &Path, to: &Path) {
        let pairs = from.ancestors().zip(to.ancestors());
        let same = from.iter().rev().zip(to.iter().rev()).take_while(|(a, b)| a == b).count();
        let Some((from, to)) = pairs.take(same + 1).last() else { return };
        for path in [&mut self.path, &mut self.floor].into_iter().chain(&mut self.renamed_from) {
            if let Ok(rest) = path.strip_prefix(from) {
                *path = PathBuf::from_iter(to.iter().chain(rest));
            }
        }
    }

    pub fn has_mark(&self, kind: MarkKind, side: Side, line: usize) -> bool {
        self.parts(kind).flat_map(|part| part.lines(side)).any(|lines| lines.contains(&line))
    }

    pub fn has_file_mark(&self, kind: MarkKind) -> bool {
        self.parts(kind).any(|part| part.file)
    }

    pub fn was_reverted(&self, part: &Part) -> bool {
        let lines = |side| {
            part.lines(side).iter().any(|it| self.has_mark(MarkKind::Reverted, side, it.start))
        };
        lines(Side::Added)
            || lines(Side::Removed)
            || (part.file && self.has_file_mark(MarkKind::Reverted))
    }

    fn parts(&self, kind: MarkKind) -> impl Iterator<Item = &Part> {
        self.marks.iter().filter(move |mark| mark.kind == kind).map(|mark| &mark.part)
    }

    fn is_covered_by(&self, counts: impl Fn(&Mark) -> bool) -> bool {
        let parts = || self.marks.iter().filter(|mark| counts(mark)).map(|mark| &mark.part);
        let lines = |side| {
            let mut spans = Vec::from_iter(parts().flat_map(|part| part.lines(side)));
            spans.sort_by_key(|span| span.start);
            let count = |(count, end): (usize, usize), span: &&Span| {
                (count + span.end.saturating_sub(span.start.max(end)), span.end.max(end))
            };
            spans.iter().fold((0, 0), count).0
        };
        self.size.is_some_and(|size| {
            lines(Side::Added) >= size.added
                && lines(Side::Removed) >= size.removed
                && (!size.file || parts().any(|part| part.file))
        })
    }
}

impl Size {
    pub fn of(before: &Option<File>, after: &Option<File>, is_renamed: bool) -> Self {
        let (old, new) = (lines_of(before), lines_of(after));
        let changes = changes_by_words(old, new);
        Self {
            added: changes.iter().map(|change| change.new.len()).sum(),
            removed: changes.iter().map(|change| change.old.len()).sum(),
            file: is_renamed || Form::of(before) != Form::of(after),
        }
    }
}

/// All of a file but its path and its lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Form<'a> {
    pub exists: bool,
    pub mode: u32,
    pub has_bom: bool,
    /// The content of a binary file, or the target of a link.
    pub binary: Option<&'a [u8]>,
}

impl<'a> Form<'a> {
    pub fn of(file: &'a Option<File>) -> Self {
        file.as_ref().map_or_else(Self::default, |file| {
            let is_text = file.is_text();
            Self {
                exists: true,
                mode: file.mode,
                has_bom: is_text && without_bom(&file.content).len() < file.content.len(),
                binary: (!is_text).then_some(&file.content),
            }
        })
    }

    /// The file of this form that has these lines.
    pub fn with_lines(self, lines: Vec<u8>) -> Option<File> {
        let bom = if self.has_bom { BOM } else { b"" };
        let content = self.binary.map_or_else(|| [bom, &lines].concat(), <[u8]>::to_vec);
        self.exists.then_some(File { content, mode: self.mode })
    }
}

/// A file's text without its BOM. It is empty where there is no file, or no text.
pub fn lines_of(file: &Option<File>) -> &[u8] {
    file.as_ref().filter(|file| file.is_text()).map_or(&[], |file| without_bom(&file.content))
}

#[derive(Clone, Copy)]
pub struct Edits<'a> {
    pub store: &'a Store,
}

impl Edits<'_> {
    /// Stores a new edit under an id of its own.
    pub fn add(&self, edit: AgentEdit) -> Result<()> {
        self.store.insert(|id| self.counted(AgentEdit { id, ..edit })).map(drop)
    }

    pub fn change_marks(&self, id: EditId, change: impl FnOnce(&mut Vec<Mark>)) -> Result<()> {
        self.store.write(|| {
            let Some(mut edit) = self.store.find::<AgentEdit>(id)? else { return Ok(()) };
            change(&mut edit.marks);
            self.store.put(&self.counted(edit)?)
        })
    }

    /// Notes that an entry's edit of this file may be the work of `run` instead.
    pub fn share(&self, entry: EntryId, path: &Path, run: RunId) -> Result<()> {
        for mut edit in self.at(path)?.into_iter().filter(|edit| edit.entry == Some(entry)) {
            edit.rivals.push(run);
            self.store.put(&self.counted(edit)?)?;
        }
        Ok(())
    }

    /// The edits that left a file at this path, or deleted it there. Oldest first.
    pub fn at(&self, path: &Path) -> Result<Vec<AgentEdit>> {
        self.store.select("path = ? ORDER BY id", [path.to_string_lossy()])
    }

    /// The newest edit that renamed a file away from this path.
    pub fn rename_of(&self, path: &Path) -> Result<Option<AgentEdit>> {
        let condition = "renamed_from = ? ORDER BY id DESC LIMIT 1";
        Ok(self.store.select(condition, [path.to_string_lossy()])?.pop())
    }

    pub fn revision(&self) -> Result<i64> {
        Ok(self.store.values("SELECT ifnull(max(revision), 0) FROM edits", [])?[0])
    }

    /// The lines that a run's edits added and removed, edit by edit.
    pub fn size_of(&self, run: RunId) -> Result<(usize, usize)> {
        let sql = "SELECT total(record ->> '$.size.added'), total(record ->> '$.size.removed')
                   FROM edits WHERE run = ?";
        let (added, removed): (f64, f64) =
            self.store.rows(sql, [run.to_string()], |row| row.try_into())?[0];
        Ok((added as usize, removed as usize))
    }

    /// What a journalled write would have left, had it never made the changes that were reverted
    /// since. `None` if none was.
    pub fn without_reverted(&self, entry: EntryId, path: &Path) -> Result<Option<Option<File>>> {
        let is_reverted = |edit: &AgentEdit| {
            edit.entry == Some(entry) && edit.parts(MarkKind::Reverted).next().is_some()
        };
        let Some(edit) = self.at(path)?.into_iter().find(is_reverted) else { return Ok(None) };
        let (before, after) = (self.store.load(&edit.before)?, self.store.load(&edit.after)?);
        let (old, new) = (lines_of(&before), lines_of(&after));
        let [old_lines, new_lines] =
            [old, new].map(|text| Vec::from_iter(text.lines_with_terminator()));
        let reverted = |side, line| edit.has_mark(MarkKind::Reverted, side, line);
        let (mut lines, mut done) = (Vec::new(), 0);
        for change in changes_by_words(old, new) {
            lines.extend(&new_lines[done..change.new.start]);
            done = change.new.end;
            lines.extend(
                change.old.filter(|at| reverted(Side::Removed, *at)).map(|at| old_lines[at]),
            );
            lines.extend(
                change.new.filter(|at| !reverted(Side::Added, *at)).map(|at| new_lines[at]),
            );
        }
        lines.extend(&new_lines[done..]);
        let form = Form::of(if edit.has_file_mark(MarkKind::Reverted) { &before } else { &after });
        Ok(Some(form.with_lines(lines.concat())))
    }

    fn counted(&self, edit: AgentEdit) -> Result<AgentEdit> {
        Ok(AgentEdit {
            unread: !edit.is_covered_by(|mark| mark.kind == MarkKind::Read),
            settled: edit.is_covered_by(|_| true),
            revision: self.revision()? + 1,
            ..edit
        })
    }
}
