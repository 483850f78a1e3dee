//! Turns the fixes that a compiler suggests into one edit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use countersign_review::proposals::FileChange;
use countersign_text::Span;
use countersign_text::lines::{Lines, line_end, with_line_ends, without_bom};
use countersign_workspace::Workspace;
use countersign_workspace::files::{self, File};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Fix {
    pub title: String,
    pub splices: Vec<Splice>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Splice {
    /// From the workspace's root.
    pub path: PathBuf,
    pub span: Span,
    /// Where the span starts, 1-based, and that line as the tool saw it.
    pub line: usize,
    pub seen: Option<String>,
    pub text: String,
}

/// The files as they were when the check ended, so that the gate merges what changes later.
pub(super) struct Sources(BTreeMap<PathBuf, File>);

impl Fix {
    pub fn is_consistent(&self) -> bool {
        let mut numbered = self.splices.iter().enumerate();
        numbered.all(|(at, one)| !self.splices[..at].iter().any(|other| one.meets(other)))
    }
}

impl Splice {
    pub fn meets(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.span, &other.span);
        self.path == other.path
            && (own.start == theirs.start || (own.start < theirs.end && theirs.start < own.end))
    }

    /// Whether the file still has the line that the tool saw. It may have been saved while the tool
    /// ran.
    fn fits(&self, file: &File) -> bool {
        let lines = Lines::new(&file.content);
        file.content.get(self.span.clone()).is_some()
            && lines.line_of(self.span.start) + 1 == self.line
            && self
                .seen
                .as_ref()
                .is_none_or(|seen| without_bom(lines.content(self.line - 1)) == seen.as_bytes())
    }
}

impl Sources {
    pub fn read<'a>(workspace: &Workspace, fixes: impl Iterator<Item = &'a Fix>) -> Self {
        let mut sources = BTreeMap::new();
        for Splice { path, .. } in fixes.flat_map(|fix| &fix.splices) {
            if !sources.contains_key(path)
                && let Ok(Some(file)) = files::read(&workspace.root.join(path))
            {
                sources.insert(path.clone(), file);
            }
        }
        Self(sources)
    }

    /// Applies the fixes. One that overlaps an earlier one is left out, and the next check offers
    /// it again.
    pub fn changes(self, fixes: &[&Fix]) -> Vec<FileChange> {
        let mut taken: Vec<&Splice> = Vec::new();
        for fix in fixes {
            let is_free = |splice: &Splice| {
                !taken.iter().any(|other| splice.meets(other))
                    && self.0.get(&splice.path).is_some_and(|file| splice.fits(file))
            };
            if fix.splices.iter().all(is_free) {
                taken.extend(&fix.splices);
            }
        }
        taken.sort_by_key(|splice| std::cmp::Reverse(splice.span.start));
        let change = |(path, before): (PathBuf, File)| {
            let (mut content, end) = (before.content.clone(), line_end(&before.content));
            for splice in taken.iter().filter(|splice| splice.path == path) {
                let text = with_line_ends(splice.text.as_bytes(), end.unwrap_or(b"\n"));
                content.splice(splice.span.clone(), text);
            }
            let after = Some(before.with_content(content)).filter(|after| *after != before)?;
            Some(FileChange { path, renamed_to: None, before: Some(before), after: Some(after) })
        };
        self.0.into_iter().filter_map(change).collect()
    }
}
