//! Checks a place that was found by other means than a merge, as a comment's is.

use super::LineMap;
use super::layout::is_letter;
use crate::Span;
use crate::lines::Lines;

/// Whether these bytes of an old and of a new text, which read the same, are in the same block. They
/// are if a merge would take their lines for the same ones, or if only a formatter was at work.
pub fn is_same_place(texts: [&[u8]; 2], spans: [&Span; 2]) -> bool {
    let Some(versions) = LineMap::between(texts[0], texts[1]).into_versions() else { return true };
    let lines = texts.map(Lines::new);
    let covered = [0, 1].map(|side| {
        let (lines, Span { start, end }) = (&lines[side], spans[side]);
        let line_of = |at| lines.line_of(at).min(lines.count().saturating_sub(1));
        line_of(*start)..line_of(end.saturating_sub(1).max(*start)) + 1
    });
    if lines.iter().any(|lines| lines.count() == 0) || covered[0].len() != covered[1].len() {
        return false;
    }
    let letters_around = |side: usize| {
        let block = lines[side].span(versions.outermost_block(side, &covered[side]));
        [block.start..spans[side].start, spans[side].start..block.end]
            .map(|part| Vec::from_iter(texts[side][part].iter().filter(|byte| is_letter(**byte))))
    };
    versions.are_same_lines([&covered[0], &covered[1]]) || letters_around(0) == letters_around(1)
}
