//! Reads which block each line of a text belongs to.

use super::layout::{Depth, Layout, closes, is_comment};
use crate::lines::Lines;

/// For each line, the heading of the block that holds it, and the end of the block that it heads.
#[derive(Debug)]
pub struct Outline {
    /// `None` for a line in no block.
    pub headings: Vec<Option<usize>>,
    /// A line that heads nothing ends right after itself.
    pub ends: Vec<usize>,
}

impl Outline {
    pub fn new(text: &Lines, layout: &Layout) -> Self {
        let count = text.count();
        let mut headings = vec![None; count];
        let mut open: Vec<(usize, Depth)> = Vec::new();
        let mut blanks_from = 0;
        for at in 0..count {
            let Some(depth) = layout.depth(text, at) else { continue };
            let line = text.content(at).trim_ascii();
            // YAML does not indent a list under its key.
            let holds = |&(above, other): &(usize, Depth)| match other {
                Depth::Section if line.starts_with(b"```") => false,
                Depth::Caption | Depth::Record if blanks_from < at => false,
                _ if other == depth => {
                    line.starts_with(b"- ") && text.content(above).trim_ascii_end().ends_with(b":")
                }
                _ => other < depth,
            };
            let kept = open.iter().rposition(holds).map_or(0, |last| last + 1);
            let outer = kept.checked_sub(1).map(|last| open[last].0);
            let sibling = open.get(kept).filter(|it| it.1 == depth).map(|it| it.0);
            // Blank lines belong to the block that they end.
            let ended = open.get(kept).filter(|it| heads_block(it, blanks_from)).map(|it| it.0);
            let follows_signature = line == b"{" && sibling.is_some_and(|it| it + 1 == at);
            let continued = sibling.filter(|_| closes(line) || follows_signature);
            headings[blanks_from..at].fill(continued.or(ended).or(outer));
            headings[at] = continued.or(outer);
            blanks_from = at + 1;
            if continued.is_some() {
                // `} else {` stays inside the block that it continues, and heads one of its own.
                open.truncate(kept + 1);
                open.push((at, depth));
            } else if !is_comment(line) || depth <= Depth::Record {
                open.truncate(kept);
                open.push((at, depth));
            }
        }
        headings[blanks_from..]
            .fill(open.first().filter(|it| heads_block(it, blanks_from)).map(|it| it.0));
        let mut ends: Vec<usize> = (1..=count).collect();
        for at in (0..count).rev() {
            if let Some(heading) = headings[at] {
                ends[heading] = ends[heading].max(ends[at]);
            }
        }
        // An attribute belongs to the line below it.
        let mut owner = None;
        for at in (0..count).rev() {
            let line = text.content(at).trim_ascii();
            let is_attribute = line.starts_with(b"@") || line.starts_with(b"#[");
            match owner {
                Some(below) if is_attribute && ends[at] == at + 1 => headings[at] = Some(below),
                _ => owner = (!line.is_empty() && !closes(line)).then_some(at),
            }
        }
        Self { headings, ends }
    }
}

/// Whether an open line is a heading, given that its lines so far stop at `end`.
fn heads_block(&(at, depth): &(usize, Depth), end: usize) -> bool {
    depth <= Depth::Section || at + 1 < end
}
