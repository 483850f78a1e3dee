//! Reads which lines a file's unified diff shows, since a forge takes comments only on those.

use std::ops::RangeInclusive;

use crate::forge::{FileDiff, Position, Side};

/// One line of a hunk, with its 1-based number on each side that has it.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    old: Option<usize>,
    new: Option<usize>,
    pub text: &'a str,
}

impl Row<'_> {
    pub fn number(&self, side: Side) -> Option<usize> {
        if side == Side::Old { self.old } else { self.new }
    }
}

pub fn hunks(patch: &str) -> Vec<Vec<Row<'_>>> {
    let mut hunks: Vec<Vec<Row>> = Vec::new();
    let mut next = None;
    for line in patch.lines() {
        if let Some(starts) = header(line) {
            next = Some(starts);
            hunks.push(Vec::new());
            continue;
        }
        let (Some((old, new)), Some(hunk)) = (&mut next, hunks.last_mut()) else { continue };
        let take = |number: &mut usize| Some(std::mem::replace(number, number.saturating_add(1)));
        match line.split_at_checked(1) {
            Some((" ", text)) => hunk.push(Row { old: take(old), new: take(new), text }),
            Some(("-", text)) => hunk.push(Row { old: take(old), new: None, text }),
            Some(("+", text)) => hunk.push(Row { old: None, new: take(new), text }),
            Some(("\\", _)) => {}
            _ => next = None,
        }
    }
    hunks
}

/// The first line on each side, from `@@ -1,2 +3,4 @@`.
fn header(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    Some((start(old)?, start(new)?))
}

pub fn line_text(patch: &str, side: Side, line: usize) -> Option<&str> {
    let mut rows = hunks(patch).into_iter().flatten();
    Some(rows.find(|row| row.number(side) == Some(line))?.text)
}

/// Where the forge takes a comment on these lines: only if one hunk shows them all.
pub fn position(
    file: &FileDiff,
    patch: &str,
    side: Side,
    lines: RangeInclusive<usize>,
) -> Option<Position> {
    let rows = hunks(patch).into_iter().find_map(|mut rows| {
        rows.retain(|row| row.number(side).is_some_and(|number| lines.contains(&number)));
        (rows.len() == lines.clone().count()).then_some(rows)
    })?;
    let (first, last) = (rows.first()?, rows.last()?);
    // A forge knows an unchanged line by its new side. So a range on the old side ends at its last
    // removed line, or moves across if it has none.
    let removed =
        Vec::from_iter(rows.iter().filter(|row| row.new.is_none()).filter_map(|row| row.old));
    let (side, lines, unchanged_from) = match (removed.first(), removed.last()) {
        (Some(start), Some(end)) => (Side::Old, *start..=*end, None),
        _ => (Side::New, first.new?..=last.new?, last.old),
    };
    let (path, old_path) = (file.path.clone(), file.old_path.clone());
    Some(Position { path, old_path, side, lines, unchanged_from })
}

#[cfg(test)]
mod tests {
    use super::Side::{New, Old};
    use super::*;

    const PATCH: &str = "--- a/f\n+++ b/f\n@@ -1,3 +1,4 @@\n a\n--- b\n+++ B\n+C\n d\n@@ -20 +21,2 @@ fn f() {\n x\n+y\n\\ No newline at end of file\n";

    #[test]
    fn only_lines_within_one_hunk_have_a_position() {
        let file = FileDiff { path: "f".into(), old_path: "f".into(), patch: None };
        let at = |side, lines| {
            position(&file, PATCH, side, lines).map(|it| (it.side, it.lines, it.unchanged_from))
        };
        assert_eq!(at(New, 2..=3), Some((New, 2..=3, None)));
        assert_eq!(at(New, 3..=4), Some((New, 3..=4, Some(3))));
        assert_eq!(at(New, 22..=22), Some((New, 22..=22, None)));
        assert_eq!(at(Old, 1..=3), Some((Old, 2..=2, None)));
        assert_eq!(at(Old, 20..=20), Some((New, 21..=21, Some(20))));
        for (side, lines) in [(New, 4..=5), (New, 4..=21), (New, 23..=23), (Old, 4..=4)] {
            assert_eq!(at(side, lines), None);
        }
        assert_eq!(line_text(PATCH, Old, 2), Some("-- b"));
    }
}
