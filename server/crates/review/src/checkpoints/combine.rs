//! Merges two versions of a file as git would, to tell what git must have written.
//!
//! Nothing that is worked out here is written to a file unchecked. So unlike the merge that
//! applies edits, it never refuses.

use bstr::ByteSlice;
use countersign_text::hunk::{self, Hunk};
use countersign_text::lines::Lines;
use countersign_workspace::files::File;

/// What stands where both sides changed the same lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clash {
    Ours,
    Theirs,
    /// Both, between conflict markers.
    Marked,
}

/// `ours` with the changes that turned `base` into `theirs`.
pub(super) fn combine(
    base: &Option<File>,
    ours: &Option<File>,
    theirs: &Option<File>,
    clash: Clash,
) -> Option<File> {
    if ours == base {
        return theirs.clone();
    } else if theirs == base || theirs == ours {
        return ours.clone();
    }
    let (Some(our), Some(their)) = (ours, theirs) else {
        // Git keeps a file that one side changed and the other deleted.
        let kept = if clash == Clash::Marked { ours.as_ref().or(theirs.as_ref()) } else { None };
        return kept.cloned().or(if clash == Clash::Theirs { theirs } else { ours }.clone());
    };
    let old = base.as_ref().map_or(&[][..], |base| &base.content);
    let content = if base.iter().chain([our, their]).all(File::is_text) {
        combine_lines(old, [&our.content, &their.content], clash)
    } else if our.content == old || (clash == Clash::Theirs && their.content != old) {
        their.content.clone()
    } else {
        our.content.clone()
    };
    let keeps_mode = base.as_ref().is_none_or(|base| base.mode == their.mode);
    Some(File { content, mode: if keeps_mode { our.mode } else { their.mode } })
}

/// Whether `marked` holds just `ours` and `theirs`, with conflict markers in any of git's styles.
pub(super) fn is_conflict_of(
    base: &Option<File>,
    ours: &Option<File>,
    theirs: &Option<File>,
    marked: &Option<File>,
) -> bool {
    let Some(marked) = marked else { return false };
    let is_in_base = |line| base.as_ref().is_some_and(|it| it.content.contains_str(line));
    // `within` is the sides that the next line belongs to.
    let (mut sides, mut within) = ([Vec::new(), Vec::new()], 0..2);
    for line in marked.content.lines_with_terminator() {
        match (line.get(..7), within == (0..2)) {
            (Some(b"<<<<<<<"), true) => within = 0..1,
            (Some(b"|||||||"), false) => within = 0..0,
            (Some(b"======="), false) => within = 1..2,
            (Some(b">>>>>>>"), false) => within = 0..2,
            _ if within.is_empty() && !is_in_base(line) => return false,
            _ => sides[within.clone()].iter_mut().for_each(|side| side.extend(line)),
        }
    }
    let [first, second] = sides.map(|side| Some(marked.with_content(side)));
    // Git also marks changes that only touch, so the sides are compared once they are merged.
    let agrees =
        |clash| combine(base, &first, &second, clash) == combine(base, ours, theirs, clash);
    first != second && agrees(Clash::Ours) && agrees(Clash::Theirs)
}

fn combine_lines(base: &[u8], sides: [&[u8]; 2], clash: Clash) -> Vec<u8> {
    let changes = |side: usize| hunk::changes(base, sides[side], |line| line).into_iter();
    let mut all: Vec<(usize, Hunk)> =
        (0..2).flat_map(|side| changes(side).map(move |hunk| (side, hunk))).collect();
    all.sort_by_key(|(_, hunk)| (hunk.old.start, hunk.old.end));
    let (base, sides) = (Lines::new(base), sides.map(Lines::new));
    let (mut out, mut done, mut rest) = (Vec::new(), 0, &all[..]);
    while let [(_, first), ..] = rest {
        let (mut region, mut count) = (first.old.clone(), 1);
        while let Some((_, next)) = rest.get(count)
            && (next.old.start < region.end
                || next.old.start == region.end && shares(&sides, &rest[..=count]))
        {
            (region.end, count) = (region.end.max(next.old.end), count + 1);
        }
        let (group, later) = rest.split_at(count);
        let [ours, theirs] = [0, 1].map(|side| {
            let mut own = group.iter().filter(|(by, _)| *by == side).map(|(_, hunk)| hunk);
            let first = own.next()?;
            let last = own.next_back().unwrap_or(first);
            let (start, end) = (first.old.start - region.start, region.end - last.old.end);
            Some(sides[side].slice(first.new.start - start..last.new.end + end))
        });
        out.extend(base.slice(done..region.start));
        match (ours, theirs, clash) {
            (Some(ours), Some(theirs), Clash::Marked) if ours != theirs => {
                for part in [b"<<<<<<< ours\n", ours, b"=======\n", theirs, b">>>>>>> theirs\n"] {
                    out.extend(part);
                    out.extend(part.last().filter(|last| **last != b'\n').map(|_| b'\n'));
                }
            }
            (_, Some(lines), Clash::Theirs) | (Some(lines), ..) | (_, Some(lines), _) => {
                out.extend(lines);
            }
            _ => {}
        }
        (done, rest) = (region.end, later);
    }
    out.extend(base.slice(done..base.count()));
    out
}

/// Whether the last of these changes, which only touches the others, clashes with them: both add
/// lines at one place, or they bring in an equal line.
fn shares(sides: &[Lines; 2], changes: &[(usize, Hunk)]) -> bool {
    let [earlier @ .., (side, last)] = changes else { return false };
    earlier.iter().any(|(by, hunk)| {
        let is_in_last =
            |at| last.new.clone().any(|own| sides[*side].content(own) == sides[*by].content(at));
        hunk.old == last.old || hunk.new.clone().any(is_in_last)
    })
}
