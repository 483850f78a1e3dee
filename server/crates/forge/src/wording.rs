//! Comments in a forge's Markdown, and suggestions read back from it.

use std::ops::RangeInclusive;

use countersign_review::comments::{Author, Comment};
use countersign_text::visible::{markdown, one_line};
use countersign_workspace::secrets::mask;

use crate::forge::{Kind, Suggestions};

/// What is new in a comment. `change` is its suggestion, which follows the opening words.
pub fn words(comment: &Comment, change: Option<String>) -> String {
    let opening = comment.thread.is_none().then(|| comment.body.clone());
    let replies = comment.unposted_replies().map(|reply| match reply.author {
        Author::Agent => mask(&reply.body).to_string(),
        _ => reply.body.clone(),
    });
    paragraphs(opening.into_iter().chain(change).chain(replies))
}

pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let parts = parts.into_iter().filter(|part| !part.trim().is_empty());
    Vec::from_iter(parts.map(|part| part.trim_end().to_owned())).join("\n\n")
}

/// Names what a reply answers, where it cannot stand in that thread.
pub fn answered(comment: &Comment) -> Option<String> {
    let name = &comment.thread.as_ref()?.note.name;
    Some(format!("> {}", markdown(&one_line(&format!("{name}: {}", comment.gist()), 200))))
}

/// `text` takes the place of all of `lines` lines, the last of which has the comment.
pub fn suggestion(kind: &Kind, lines: usize, text: &str) -> String {
    match kind.suggestions {
        Suggestions::Counted => fenced(&format!("suggestion:-{}+0", lines - 1), text),
        Suggestions::OnRange | Suggestions::Shown => fenced("suggestion", text),
    }
}

/// The one suggestion in a comment on `lines`: the lines that it replaces, its text, and the rest
/// of the comment.
pub fn read_suggestion(
    kind: &Kind,
    lines: RangeInclusive<usize>,
    text: &str,
) -> Option<(RangeInclusive<usize>, String, String)> {
    let all = Vec::from_iter(text.lines());
    let opening = |line: &str| {
        line.starts_with("```") && line.trim_start_matches('`').starts_with("suggestion")
    };
    let [start] = Vec::from_iter((0..all.len()).filter(|at| opening(all[*at])))[..] else {
        return None;
    };
    let (fence, counts) = all[start].trim_end().split_once("suggestion")?;
    let end = (start + 1..all.len()).find(|at| all[*at].trim_end() == fence)?;
    let last = *lines.end();
    let lines = match (kind.suggestions, counts) {
        (Suggestions::OnRange, "") => lines,
        (Suggestions::Counted, "") => last..=last,
        (Suggestions::Counted, counts) => {
            let (above, below) = counts.strip_prefix(":-")?.split_once('+')?;
            last.checked_sub(above.parse().ok()?)?..=last.checked_add(below.parse().ok()?)?
        }
        _ => return None,
    };
    // One empty line would be taken for no line at all.
    let new =
        Some(all[start + 1..end].join("\n")).filter(|new| !new.is_empty() || end == start + 1)?;
    Some((lines, new, paragraphs([all[..start].join("\n"), all[end + 1..].join("\n")])))
}

/// Text in a fence that it cannot close. Unlike a fence for our own pages, it keeps every character.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_fence(text).max(2) + 1);
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{}{end}{fence}", text.replace("\r\n", "\n"))
}

/// Such as "line 4" or "lines 4-6".
pub fn line_words(lines: &RangeInclusive<usize>) -> String {
    match (lines.start(), lines.end()) {
        (start, end) if start == end => format!("line {start}"),
        (start, end) => format!("lines {start}-{end}"),
    }
}

/// A path in which nothing is a mention or a link.
pub fn code(path: &str) -> String {
    let (path, length) = (one_line(path, usize::MAX), longest_fence(path));
    let (fence, gap) = ("`".repeat(length + 1), if length > 0 { " " } else { "" });
    format!("{fence}{gap}{path}{gap}{fence}")
}

fn longest_fence(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Escapes each line that the forge would run as a command, such as `/merge`.
pub fn without_commands(kind: &Kind, text: &str) -> String {
    let mut open: Option<usize> = None;
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let fence =
        |line: &str| Some(line.len() - line.trim_start_matches('`').len()).filter(|it| *it >= 3);
    let closes =
        |line: &str, open| fence(line).is_some_and(|it| it >= open && it == line.trim_end().len());
    let escaped = |(at, line): (usize, &&str)| {
        open = match open {
            Some(length) => Some(length).filter(|_| !closes(line, length)),
            None => fence(line).filter(|it| {
                !line[*it..].contains('`') && lines[at + 1..].iter().any(|later| closes(later, *it))
            }),
        };
        let is_command =
            line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
        if kind.has_commands && open.is_none() && is_command {
            format!("\\{line}")
        } else {
            line.to_string()
        }
    };
    lines.iter().enumerate().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::adapters::KINDS;

    #[test]
    fn a_suggestion_is_read_back_as_it_was_written() {
        for kind in KINDS.iter().filter(|kind| kind.suggestions != Suggestions::Shown) {
            for new in ["a\n```\nb", ""] {
                let text = format!("Shorter.\r\n{}\nThanks.", suggestion(kind, 3, new));
                let read = read_suggestion(kind, 4..=6, &text);
                assert_eq!(read, Some((4..=6, new.to_owned(), "Shorter.\n\nThanks.".to_owned())));
                assert_eq!(read_suggestion(kind, 4..=6, &format!("{text}\n{text}")), None);
            }
        }
    }

    #[test]
    fn no_line_outside_a_closed_fence_is_a_command() {
        let kind = KINDS.iter().find(|kind| kind.has_commands).unwrap();
        let text = "/merge\n```\n/usr/bin\n```\n// fine\n```\n/close";
        assert_eq!(
            without_commands(kind, text),
            "\\/merge\n```\n/usr/bin\n```\n// fine\n```\n\\/close"
        );
    }
}
