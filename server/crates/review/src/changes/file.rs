//! One changed file.

use std::path::{Path, PathBuf};

use countersign_text::Span;
use countersign_workspace::Workspace;
use serde::Serialize;
use serde_json::{Value, json};
use ts_rs::TS;

use crate::RunId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    /// The real path that it has now, or had when it was deleted.
    pub path: PathBuf,
    pub old_path: Option<PathBuf>,
    pub status: FileStatus,
    /// Never empty. A change that is not of lines, such as a rename, is a hunk with a `note`.
    pub hunks: Vec<ChangedHunk>,
    /// Why it needs more care than most.
    pub care: Option<String>,
    /// Why it needs less, and is folded.
    pub folded: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Changed,
    Renamed,
    Deleted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangedHunk {
    /// Names exactly this change. It stays while other hunks are decided or move it, and goes as
    /// soon as anything is written over it.
    pub id: String,
    /// The runs that made it, oldest first.
    pub runs: Vec<RunId>,
    /// Its 0-based lines on each side.
    pub old: Span,
    pub new: Span,
    /// In unified form, and safe to draw. Empty where no lines change.
    pub diff: String,
    /// The text of its `old` lines.
    pub removed: String,
    /// What changed that is not lines, or why its lines cannot be shown.
    pub note: Option<String>,
    /// Says so, with the reason, if the developer has denied or reverted the same before.
    pub repeats: Option<String>,
}

impl ChangedFile {
    pub fn is_under(&self, path: &Path) -> bool {
        self.old_path.iter().chain([&self.path]).any(|own| own.starts_with(path))
    }

    /// How many lines it adds, and how many it removes.
    pub fn line_counts(&self) -> (usize, usize) {
        let count = |sign| self.hunks.iter().flat_map(|hunk| hunk.lines(sign)).count();
        (count('+'), count('-'))
    }

    /// The form that scripts get.
    pub fn json(&self, workspace: &Workspace, read: bool) -> Value {
        let name = |path: &PathBuf| workspace.slashed(path);
        let of_lines = self.hunks.iter().filter(|hunk| !hunk.diff.is_empty());
        let hunk = |hunk: &ChangedHunk| {
            let mut own = json!({ "line": hunk.line(), "diff": hunk.diff, "runs": hunk.runs });
            if let Some(words) = &hunk.repeats {
                own["repeats"] = json!(words);
            }
            own
        };
        json!({
            "path": name(&self.path),
            "old_path": self.old_path.as_ref().map(name),
            "status": self.status,
            "read": read,
            "hunks": Vec::from_iter(of_lines.map(hunk)),
            "note": self.hunks.iter().find_map(|hunk| hunk.note.as_ref()),
            "care": self.care,
            "folded": self.folded,
        })
    }
}

impl ChangedHunk {
    /// The 1-based line at which it starts on the new side.
    pub fn line(&self) -> usize {
        self.new.start + 1
    }

    /// The lines that it adds (`+`) or removes (`-`), as they are drawn.
    pub fn lines(&self, sign: char) -> impl Iterator<Item = &str> {
        self.diff.lines().filter_map(move |line| line.strip_prefix(sign))
    }
}

impl FileStatus {
    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Renamed => "renamed",
            Self::Deleted => "deleted",
        }
    }
}
