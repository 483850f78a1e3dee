//! Tells the text around a patch from the patch, where the two look alike.

use bstr::ByteSlice;

use super::error::Problem;
use super::input::Cursor;

/// The bullet of a Markdown list's item. It is also the sign of a removed or an added line.
pub fn bullet(line: &[u8]) -> Option<u8> {
    match line {
        [sign @ (b'-' | b'+'), b' ', first, ..] if !first.is_ascii_whitespace() => Some(*sign),
        _ => None,
    }
}

/// Whether the coming lines, as far as they could be a hunk's, are a `-` list or indented text.
pub fn is_next(cursor: &Cursor) -> bool {
    let lines = cursor.coming().take_while(|line| !starts_part(line));
    let in_hunk = |line: &&[u8]| line.first().is_none_or(|first| b" +-".contains(first));
    lines.take_while(in_hunk).all(|line| !is_change(line) && bullet(line) != Some(b'+'))
}

/// Whether the next line, which has no sign, is followed by more of the hunk that it seems to end.
pub fn interrupts_hunk(cursor: &Cursor) -> bool {
    let paragraph = cursor.coming().take_while(|line| !line.is_empty() && !starts_part(line));
    paragraph.skip(1).any(is_change)
}

/// Whether the next line may be the end of the `added` one, which a mailer has wrapped.
pub fn continues(cursor: &Cursor, added: &[u8]) -> bool {
    // Mailers wrap at 70 to 80 columns.
    let word = cursor.peek(0).filter(|line| !starts_part(line)).and_then(|it| it.fields().next());
    word.is_some_and(|word| added.len() < 80 && added.len() + word.len() >= 69)
}

/// Whether this line starts a hunk, a file or a commit, or ends a mail.
pub fn starts_part(line: &[u8]) -> bool {
    let starts = ["@@", "diff -", "--- ", "Index: ", "Only in ", "Binary files "];
    let names_commit = |start: &str| {
        let id = line.strip_prefix(start.as_bytes()).and_then(|rest| rest.fields().next());
        id.is_some_and(|id| id.len() >= 4 && id.iter().all(u8::is_ascii_hexdigit))
    };
    starts.iter().any(|start| line.starts_with_str(start))
        || line == b"-- "
        || names_commit("From ")
        || names_commit("commit ")
}

/// Why the next line starts a change that would be skipped as text, if it does: it is indented or
/// quoted, as in a list or a reply, or it is written in another way.
pub fn hides_change(cursor: &Cursor) -> Option<Problem> {
    let (line, next) = (cursor.peek(0)?, cursor.peek(1).unwrap_or_default());
    let text = line.trim_start_with(|it| it.is_whitespace() || it == '>');
    if text.starts_with(b"@@ -") || text.starts_with(b"diff --git ") {
        return Some(Problem::Indented);
    }
    let markers = ["@@ ", "*** Begin Patch", "<<<<<<< SEARCH"];
    let is_marked = markers.iter().any(|it| line.starts_with_str(it))
        || (line == b"***************" && next.starts_with(b"*** "));
    let in_fence = |line: &&[u8]| !starts_part(line) && !line.starts_with(b"```");
    let is_bare = line == b"```diff" && cursor.coming().skip(1).take_while(in_fence).any(is_change);
    // Without `-u`, diff writes `2c2` and then `< old`.
    let is_plain = matches!(line, [b'0'..=b'9', _, _, ..])
        && line.iter().all(|byte| b"0123456789,acd".contains(byte))
        && matches!(next, [b'<' | b'>', b' ', ..]);
    (is_marked || is_bare || is_plain).then_some(Problem::OtherFormat)
}

fn is_change(line: &[u8]) -> bool {
    let is_rule = line.len() > 1 && line.iter().all(|&byte| byte == b'-');
    matches!(line, [b'+' | b'-', ..]) && bullet(line).is_none() && !is_rule
}
