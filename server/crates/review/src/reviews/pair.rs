//! The two sides of one file under review.

use std::path::PathBuf;

use bstr::ByteSlice;
use countersign_text::hunk::Hunk;
use countersign_text::known::changes;
use countersign_text::lines::Lines;
use countersign_text::visible::one_line;
use countersign_workspace::files::{File, LINK};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::version_control::{FileDiff, SUBMODULE};
use countersign_workspace::{Hash, Workspace};

use crate::changes::FileStatus;
use crate::edits::SECRET;

const PLAIN: u32 = 0o100_644;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    /// Old and new. It is 0 on a side that lacks the file.
    pub modes: [u32; 2],
    /// Both are empty if no lines can be shown.
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    pub changes: Vec<Hunk>,
    /// What changed that is not lines, or why its lines cannot be shown.
    pub note: Option<String>,
    /// Tells apart the contents that cannot be shown.
    pub hidden: String,
}

impl Pair {
    pub fn of_texts(path: PathBuf, old: Vec<u8>, new: Vec<u8>, note: Option<String>) -> Self {
        let (changes, hidden) = (changes(&old, &new), String::new());
        Self { path, renamed_from: None, modes: [PLAIN; 2], old, new, changes, note, hidden }
    }

    pub fn of_diff(workspace: &Workspace, diff: FileDiff) -> Self {
        let FileDiff { path, renamed_from, modes, mut texts, changes: mut found, ids, omitted } =
            diff;
        let is_text = modes.map(|mode| ![0, LINK, SUBMODULE].contains(&mode));
        let names = [renamed_from.as_ref().unwrap_or(&path), &path];
        let is_secret =
            (0..2).any(|side| is_text[side] && holds_secrets(names[side], &texts[side]));
        let omitted = is_secret.then_some(SECRET).or(omitted);
        let kind = |side: usize| {
            if is_text[side] {
                return None;
            }
            let text = one_line(texts[side].to_str_lossy().trim_end(), 200);
            let kind = match (modes[side], text.strip_prefix("Subproject commit ")) {
                (LINK, _) if text.is_empty() => "a link".to_owned(),
                (LINK, _) => format!("a link to {text}"),
                (SUBMODULE, Some(id)) if id.ends_with("-dirty") => {
                    format!("a submodule at {id:.10}, with uncommitted changes")
                }
                (SUBMODULE, Some(id)) => format!("a submodule at {id:.10}"),
                (SUBMODULE, None) => "a submodule".to_owned(),
                _ => return None,
            };
            Some(if side == 0 { format!("was {kind}") } else { kind })
        };
        let notes = [
            renamed_from.as_ref().map(|from| format!("renamed from {}", workspace.name(from))),
            kind(1),
            kind(0),
            (is_text == [true; 2] && modes[0] != modes[1])
                .then(|| format!("mode {:o} to {:o}", modes[0] & 0o777, modes[1] & 0o777)),
            (!is_text[0] && is_text[1] && modes[1] & 0o111 != 0).then(|| "executable".to_owned()),
            omitted.map(|why| format!("cannot be shown: {why}")),
            (is_text[0] != is_text[1] && found.is_empty() && omitted.is_none())
                .then(|| "empty".to_owned()),
        ];
        let note = Vec::from_iter(notes.into_iter().flatten()).join(", ");
        let hides = |side: &usize| omitted.is_some() || (modes[*side] != 0 && !is_text[*side]);
        let hidden = if (0..2).any(|side| hides(&side)) { ids } else { String::new() };
        for side in (0..2).filter(hides) {
            texts[side].clear();
            found = changes(&texts[0], &texts[1]);
        }
        // The store holds paths as text. A file whose name is not UTF-8 is read in a copy.
        let ([old, new], in_workspace) =
            (texts, |path: PathBuf| workspace.root.join(&*path.to_string_lossy()));
        Self {
            path: in_workspace(path),
            renamed_from: renamed_from.map(in_workspace),
            note: Some(note).filter(|note| !note.is_empty()),
            changes: found,
            modes,
            old,
            new,
            hidden,
        }
    }

    pub fn status(&self) -> FileStatus {
        match self.modes {
            [0, _] => FileStatus::Added,
            [_, 0] => FileStatus::Deleted,
            _ if self.renamed_from.is_some() => FileStatus::Renamed,
            _ => FileStatus::Changed,
        }
    }

    /// Old and new.
    pub fn files(&self) -> [Option<File>; 2] {
        let file = |text: &[u8], mode| {
            (mode != 0).then(|| File { content: text.to_vec(), mode: mode & 0o777 })
        };
        [file(&self.old, self.modes[0]), file(&self.new, self.modes[1])]
    }

    /// Names what its `note` is about.
    pub fn form(&self) -> Option<Hash> {
        Some(Hash::of(format!("{} {}", self.note.as_ref()?, self.hidden).as_bytes()))
    }

    /// Names all of its changes and the line above each, whatever else lies between them.
    pub fn fingerprint(&self) -> Hash {
        let (old, new, form) = (Lines::new(&self.old), Lines::new(&self.new), self.form());
        let lines = self.changes.iter().flat_map(|it| {
            [old.slice(it.old.start.saturating_sub(1)..it.old.end), new.slice(it.new.clone())]
        });
        Hash::of(&bstr::join(b"\0", lines.chain(form.iter().map(|form| form.0.as_bytes()))))
    }
}
