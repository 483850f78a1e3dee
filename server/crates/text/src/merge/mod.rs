//! Carries an edit over to a text that has changed since the edit was made.

mod identity;
mod layout;
mod line_map;
mod outline;
mod same_place;
mod slide;
#[cfg(test)]
mod tests;
mod version;

use bstr::ByteSlice;

pub use self::line_map::LineMap;
pub use self::same_place::is_same_place;
use crate::Span;
use crate::hunk::changes;
use crate::lines::{BOM, Lines, line_end, with_line_ends, without_bom, without_line_end};

/// The change at these 0-based lines of the current text overlaps the edit, or puts its place in doubt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Overlap(pub Span);

/// Makes in `current` the edit that turned `base` into `edited`. Changes on neighbouring lines
/// merge, and a change that `current` already has is not made twice.
pub fn merge(base: &[u8], edited: &[u8], current: &[u8]) -> Result<Vec<u8>, Overlap> {
    if current == base || current == edited {
        return Ok(edited.to_vec());
    }
    let texts = [base, edited, current];
    let has_bom = merged_flag(texts.map(|text| text.starts_with(BOM)));
    let texts @ [base, edited, current] = texts.map(without_bom);
    let is_unended = merged_flag(texts.map(lacks_line_end));
    let end = line_end(current).or(line_end(edited)).unwrap_or(b"\n");
    let base_end = line_end(base).or(line_end(edited)).unwrap_or(b"\n");
    let edited_end = line_end(edited).unwrap_or(base_end);
    let [base, edited, current] = [(base, base_end), (edited, edited_end), (current, end)]
        .map(|(text, end)| if lacks_line_end(text) { [text, end].concat() } else { text.to_vec() });

    let mut out = merge_lines(&base, &edited, &current, (base_end != end).then_some(end))?;
    if is_unended && lacks_line_end(without_line_end(&out)) {
        out.truncate(out.strip_suffix(end).unwrap_or(without_line_end(&out)).len());
    }
    Ok(if has_bom { [BOM, &out].concat() } else { out })
}

/// Merges texts whose lines all have a line end. The edit's lines get `new_end`, if there is one.
fn merge_lines(
    base: &[u8],
    edited: &[u8],
    current: &[u8],
    new_end: Option<&[u8]>,
) -> Result<Vec<u8>, Overlap> {
    let line_map = LineMap::between(base, current);
    let edits = changes(base, edited, |line| line);
    let [base, edited, current] = [base, edited, current].map(Lines::new);

    let (mut out, mut done) = (Vec::new(), 0);
    for (edit, leeway) in slide::settled(edits, &base, &edited) {
        let new = edited.slice(edit.new);
        let place = match line_map.place_within(edit.old.clone(), leeway) {
            Ok(place) => place,
            Err(made)
                if made.old == edit.old
                    && same(current.slice(made.new.clone()), new)
                    && line_map.is_in_place(made) =>
            {
                continue;
            }
            Err(change) => return Err(Overlap(change.new.clone())),
        };
        out.extend_from_slice(current.slice(done..place.start));
        out.extend(new_end.map_or_else(|| new.to_vec(), |end| with_line_ends(new, end)));
        done = place.end;
    }
    out.extend_from_slice(current.slice(done..current.count()));
    Ok(out)
}

/// What an edit left alone stays as the current text has it.
fn merged_flag([base, edited, current]: [bool; 3]) -> bool {
    if base == edited { current } else { edited }
}

fn lacks_line_end(text: &[u8]) -> bool {
    text.last().is_some_and(|&last| last != b'\n')
}

fn same(a: &[u8], b: &[u8]) -> bool {
    a.lines().eq(b.lines())
}

/// Whether an editor that loaded `file` could be showing `buffer`. Editors drop the BOM, change
/// line ends, add a final newline, and each decodes bytes that are not UTF-8 in its own way.
pub fn shows(buffer: &[u8], file: &[u8]) -> bool {
    let (buffer, file) = (without_bom(buffer), without_bom(file));
    let ascii = |text: &[u8]| text.iter().copied().filter(u8::is_ascii).collect::<Vec<_>>();
    same(buffer, file)
        || (file.is_empty() && without_line_end(buffer).is_empty())
        || (!file.is_utf8() && same(&ascii(buffer), &ascii(file)))
}

/// `original` with the changes that a person made to it in an editor, and none that the editor
/// made by itself.
pub fn retyped(original: &[u8], typed: &str) -> Result<Vec<u8>, Overlap> {
    let shown = with_line_ends(without_bom(original).to_str_lossy().as_bytes(), b"\n");
    let mut typed = with_line_ends(without_bom(typed.as_bytes()), b"\n");
    if lacks_line_end(&shown) {
        typed.truncate(without_line_end(&typed).len());
    }
    merge(&shown, &typed, original)
}
