//! Lays an edit over a file that it does not merge with, for the developer to settle.

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::hunk::{Hunk, changes};
use countersign_text::lines::{
    BOM, Lines, line_end, with_line_ends, without_bom, without_line_end,
};

/// What stands where both sides changed the same lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlaps {
    /// The proposed lines. It suits a diff, whose other side has the developer's.
    Proposed,
    /// Both, between markers.
    Marked,
}

const MARKERS: [&str; 3] = ["<<<<<<< yours", "=======", ">>>>>>> proposed"];

/// Whether a conflict in this text is still between its markers.
pub(super) fn is_marked(text: &[u8]) -> bool {
    text.lines().any(|line| line == MARKERS[0].as_bytes() || line == MARKERS[2].as_bytes())
}

/// `current` with the edit that turned `base` into `edited`, whatever has changed since.
pub(super) fn laid_over(base: &[u8], edited: &[u8], current: &[u8], overlaps: Overlaps) -> Vec<u8> {
    let mut out = if current.starts_with(BOM) { BOM.to_vec() } else { Vec::new() };
    let [base, edited, current] = [base, edited, current].map(without_bom);
    let end = line_end(current).or(line_end(edited)).unwrap_or(b"\n");
    let [theirs, mine] = [edited, current].map(|text| changes(base, text, without_line_end));
    let [edited, current] = [edited, current].map(Lines::new);
    let start = out.len();
    let mut push = |lines: &[u8]| {
        if !lines.is_empty() && out.len() > start && !out.ends_with(b"\n") {
            out.extend_from_slice(end);
        }
        out.extend_from_slice(lines);
    };
    let mut done = 0;
    for region in regions(&theirs, &mine) {
        let [(proposed, true), (own, is_mine)] = [&theirs, &mine].map(|side| follow(side, &region))
        else {
            continue;
        };
        push(current.slice(done..own.start));
        done = own.end;
        let (own, proposed) = (current.slice(own), with_line_ends(edited.slice(proposed), end));
        if is_mine && overlaps == Overlaps::Marked && own != &proposed[..] {
            let [open, middle, close] = MARKERS.map(|marker| [marker.as_bytes(), end].concat());
            [&open, own, &middle, &proposed, &close].into_iter().for_each(&mut push);
        } else {
            push(&proposed);
        }
    }
    push(current.slice(done..current.count()));
    out
}

/// The lines of the base that either side changed, joined wherever they overlap.
fn regions(theirs: &[Hunk], mine: &[Hunk]) -> Vec<Span> {
    let mut regions = Vec::from_iter(theirs.iter().chain(mine).map(|change| change.old.clone()));
    regions.sort_by_key(|lines| (lines.start, lines.end));
    regions.dedup_by(|next, region| {
        let joins = next.start < region.end || next == region;
        if joins {
            region.end = region.end.max(next.end);
        }
        joins
    });
    regions
}

/// What one side has in place of a region of the base, and whether it changed anything there.
fn follow(changes: &[Hunk], region: &Span) -> (Span, bool) {
    let is_before = |change: &Hunk| change.old.end <= region.start && change.old != *region;
    let first = changes.partition_point(is_before);
    let is_inside = |change: &Hunk| change.old.start < region.end || change.old == *region;
    let inside = changes[first..].partition_point(is_inside);
    let shifted = |line: usize, passed: &[Hunk]| {
        passed.last().map_or(line, |change| line - change.old.end + change.new.end)
    };
    (
        shifted(region.start, &changes[..first])..shifted(region.end, &changes[..first + inside]),
        inside > 0,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In each text, `/` is a line break.
    fn check(texts: [&str; 3], overlaps: Overlaps) -> String {
        let [base, edited, current] = texts.map(|text| text.replace('/', "\n").into_bytes());
        laid_over(&base, &edited, &current, overlaps).to_str_lossy().replace('\n', "/")
    }

    #[test]
    fn only_the_lines_that_both_changed_give_way() {
        let texts = ["a/b/c/d/e/", "a/B/c/d/E/", "top/a/mine/next/c/D/e/"];
        assert_eq!(check(texts, Overlaps::Proposed), "top/a/B/c/D/E/");
        assert_eq!(
            check(texts, Overlaps::Marked),
            "top/a/<<<<<<< yours/mine/next/=======/B/>>>>>>> proposed/c/D/E/"
        );
        assert_eq!(check(["a/b/", "a/x/b/", "a/y/b/"], Overlaps::Proposed), "a/x/b/");
    }

    #[test]
    fn the_files_bom_and_line_ends_stay() {
        assert_eq!(
            check(["a/b/", "A/b/", "\u{feff}x\r/b\r/"], Overlaps::Proposed),
            "\u{feff}A\r/b\r/"
        );
    }

    proptest::proptest! {
        #[test]
        fn a_side_that_changed_nothing_gives_way(base in "([a-d]/){0,8}", other in "([a-d]/){0,8}", third in "([a-d]/){0,8}") {
            proptest::prop_assert_eq!(&check([&base, &other, &base], Overlaps::Marked), &other);
            proptest::prop_assert_eq!(&check([&base, &base, &other], Overlaps::Marked), &other);
            check([&base, &other, &third], Overlaps::Marked);
        }
    }
}
