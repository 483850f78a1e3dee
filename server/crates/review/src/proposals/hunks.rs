//! A proposal's hunks as they are shown.

use std::path::PathBuf;

use bstr::ByteSlice;
use countersign_text::lines::{Lines, line_numbers, without_bom};
use countersign_text::{Span, hunk};
use countersign_workspace::Result;
use countersign_workspace::files::{self, File, Side};
use serde::Serialize;
use ts_rs::TS;

use super::edit::{Change, FileEdit};
use super::proposal::{Proposal, Verdict};
use super::waiting::Proposals;
use crate::refusals::{Refusals, repeated};

/// A hunk as it is shown.
#[derive(Clone, Debug)]
pub struct Hunk {
    /// 1-based, and the same for as long as the proposal lives.
    pub number: usize,
    /// Where the file is now.
    pub path: PathBuf,
    pub kind: HunkKind,
    pub verdict: Verdict,
    /// Such as "change src/main.rs:4-6".
    pub title: String,
    /// In unified form, and safe to draw. Empty where no lines change.
    pub diff: String,
    /// The lines that it takes out and puts in.
    pub removed: String,
    pub added: String,
    /// The 0-based lines that it is on, in the file with the verdicts so far.
    pub lines: Span,
    /// Says so, with the reason, if the developer has denied or reverted the same before.
    pub repeats: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum HunkKind {
    Change,
    Create,
    Delete,
    Rename,
    Mode,
}

impl Proposals<'_> {
    /// Each file as the proposal takes it to be now. The lines of its hunks count in this content.
    /// Only a proposal that no longer waits can lack one.
    pub fn expected(&self, proposal: &Proposal) -> Result<Vec<(PathBuf, Option<File>)>> {
        let applied = proposal.applied();
        let sides = proposal.numbered_files().filter_map(|(edit, at)| {
            edit.unless_erased(self.store, edit.with(self.store, &applied[at])).transpose()
        });
        sides.map(|side| side.map(|Side { path, file }| (path, file))).collect()
    }

    /// All of a proposal's hunks, decided or not.
    pub fn hunks(&self, proposal: &Proposal) -> Result<Vec<Hunk>> {
        let (applied, mut hunks) = (proposal.applied(), Vec::new());
        for (edit, at) in proposal.numbered_files() {
            let load = || Ok([self.store.load(&edit.before)?, self.store.load(&edit.after)?]);
            let Some([before, after]) = edit.unless_erased(self.store, load())? else {
                hunks.extend(at.map(|at| erased_hunk(proposal, edit, at)));
                continue;
            };
            let texts = [&before, &after].map(|file| match file {
                Some(file) if file.is_text() => &file.content[..],
                _ => &[],
            });
            let [old, new] = texts.map(Lines::new);
            let whole = hunk::Hunk { old: 0..old.count(), new: 0..new.count() };
            let lines_of = |change: &Change| match change {
                Change::Create | Change::Delete => Some(whole.clone()),
                other => other.lines(),
            };
            let in_lines: Vec<_> = edit.changes.iter().filter_map(lines_of).collect();
            let mut diffs = hunk::unified(texts[0], texts[1], &in_lines).into_iter();
            let path = edit.path_with(&applied[at.clone()]);
            let refusals = Refusals { store: self.store }.at(path)?;
            let (name, mut growth) = (proposal.workspace.name(path), 0);
            for (change, at) in edit.changes.iter().zip(at) {
                let lines = lines_of(change);
                let diff = lines.as_ref().and_then(|_| diffs.next()).unwrap_or_default();
                let hunk::Hunk { old: out, new: put } =
                    lines.unwrap_or(hunk::Hunk { old: 0..0, new: 0..0 });
                let start = out.start.saturating_add_signed(growth);
                let length = if applied[at] { put.len() } else { out.len() };
                let lines = start..start + length;
                growth += length as isize - out.len() as isize;
                let (kind, title) = match change {
                    Change::Create => {
                        (HunkKind::Create, format!("create {name}{}", nature(&after)))
                    }
                    Change::Delete => (HunkKind::Delete, format!("delete {name}")),
                    Change::Rename => (HunkKind::Rename, edit.title(&proposal.workspace)),
                    Change::Mode => {
                        let [old, new] =
                            [&before, &after].map(|f| f.as_ref().map_or(0, |f| f.mode));
                        (
                            HunkKind::Mode,
                            format!("change the mode of {name} from {old:o} to {new:o}"),
                        )
                    }
                    Change::Replace => {
                        (HunkKind::Change, format!("replace {name}{}", nature(&after)))
                    }
                    Change::Lines { .. } => {
                        (HunkKind::Change, format!("change {name}:{}", line_numbers(&lines)))
                    }
                };
                let text = |lines: &[u8]| without_bom(lines).to_str_lossy().into_owned();
                let earlier = refusals.iter().filter(|it| !it.is_of(proposal.id));
                let waits = proposal.verdicts[at] == Verdict::Waiting;
                hunks.push(Hunk {
                    repeats: waits.then(|| repeated(earlier, &diff)).flatten(),
                    number: at + 1,
                    path: path.to_owned(),
                    kind,
                    verdict: proposal.verdicts[at],
                    title,
                    diff: if out.is_empty() && put.is_empty() { String::new() } else { diff },
                    removed: text(old.slice(out)),
                    added: text(new.slice(put)),
                    lines,
                });
            }
        }
        Ok(hunks)
    }
}

fn erased_hunk(proposal: &Proposal, edit: &FileEdit, at: usize) -> Hunk {
    Hunk {
        number: at + 1,
        path: edit.path.clone(),
        kind: HunkKind::Change,
        verdict: proposal.verdicts[at],
        title: format!("{}; its text was erased with the secrets", edit.title(&proposal.workspace)),
        diff: String::new(),
        removed: String::new(),
        added: String::new(),
        lines: 0..0,
        repeats: None,
    }
}

/// What a file's lines do not tell about it.
fn nature(file: &Option<File>) -> String {
    match file {
        Some(file) if file.mode == files::LINK => {
            let target = countersign_text::visible::one_line(&file.content.to_str_lossy(), 200);
            format!(", a link to {target}")
        }
        Some(file) if !file.is_text() => format!(", binary, {} bytes", file.content.len()),
        Some(file) if file.mode & 0o111 != 0 => ", executable".to_owned(),
        _ => String::new(),
    }
}
