//! Finds lines again in a text that has changed. A diff suggests the place, and `identity` checks it.

use super::identity::Versions;
use super::slide;
use crate::Span;
use crate::hunk::{Hunk, changes};
use crate::lines::{Lines, without_bom, without_line_end};

/// How a text has changed since an edit was made to it, line ends aside.
#[derive(Debug)]
pub struct LineMap {
    changes: Vec<Hunk>,
    /// `None` if nothing has changed.
    versions: Option<Versions>,
}

impl LineMap {
    pub fn new(base: &[u8], current: &[u8]) -> Self {
        Self::between(without_bom(base), without_bom(current))
    }

    pub(super) fn between(base: &[u8], current: &[u8]) -> Self {
        let found = changes(base, current, without_line_end);
        let settled = slide::settled(found, &Lines::new(base), &Lines::new(current));
        let changes: Vec<_> = settled.into_iter().map(|(change, _)| change).collect();
        let versions = (!changes.is_empty()).then(|| Versions::new([base, current], &changes));
        Self { changes, versions }
    }

    /// Where these lines of the base are now, or the change that touched them. If the text does
    /// not show that what is there is the same lines in the same block, it is the nearest change.
    pub fn place(&self, lines: Span) -> Result<Span, &Hunk> {
        let Some(versions) = &self.versions else { return Ok(lines) };
        let passed = self.changes.partition_point(|change| change.old.end <= lines.start);
        let (before, after) = (self.changes[..passed].last(), self.changes.get(passed));
        // Two insertions at one place have no right order.
        let rival = before.filter(|change| change.old == lines);
        if let Some(change) = rival.or(after.filter(|change| change.old.start < lines.end)) {
            return Err(change);
        }
        let (old, new) = before.map_or((0, 0), |change| (change.old.end, change.new.end));
        let place = lines.start - old + new..lines.end - old + new;
        let distance = |change: &&Hunk| {
            lines.start.saturating_sub(change.old.end) + change.old.start.saturating_sub(lines.end)
        };
        let nearest = before.into_iter().chain(after).min_by_key(distance);
        let is_same = match lines.is_empty() {
            true => versions.is_same_gap(
                [lines.start, place.start],
                nearest.filter(|change| distance(change) == 0),
            ),
            false => versions.are_same_lines([&lines, &place]),
        };
        nearest.filter(|_| !is_same).map_or(Ok(place), Err)
    }

    /// `None` if nothing has changed.
    pub(super) fn into_versions(self) -> Option<Versions> {
        self.versions
    }

    /// Whether this change is what it seems, and not half of a move or part of another block.
    pub(super) fn is_in_place(&self, change: &Hunk) -> bool {
        self.versions.as_ref().is_some_and(|versions| versions.is_in_place(change))
    }

    /// As `place`, for a change that may as well be meant `leeway` lines further up.
    pub(super) fn place_within(&self, lines: Span, leeway: usize) -> Result<Span, &Hunk> {
        let place = self.place(lines.clone())?;
        if leeway > 0 {
            self.place(lines.start - leeway..lines.end - leeway)?;
            self.place(lines.start - leeway..lines.end)?;
        }
        Ok(place)
    }
}
