//! The patch format of the `apply_patch` tool. The agent does the writing, so this places each chunk
//! where that tool does: at its first match after the chunk before.

use std::fmt::{self, Write};

use crate::hunk::changes;
use crate::lines::{line_end, without_line_end};

/// The sections of a patch, in the order in which they apply.
pub fn parse(patch: &str) -> Result<Vec<Section>, ApplyPatchError> {
    let lines = patch.lines().skip_while(|line| line.trim() != BEGIN).skip(1);
    let mut sections: Vec<Section> = Vec::new();
    for line in lines {
        let marker = if line.starts_with(' ') && in_update(&sections) { "" } else { line.trim() };
        let header = [
            (ADD, Operation::Add(String::new())),
            (DELETE, Operation::Delete),
            (UPDATE, Operation::Update { move_to: None, chunks: Vec::new() }),
        ];
        let header = header.into_iter().find_map(|(words, operation)| {
            Some(Section { path: marker.strip_prefix(words)?.to_owned(), operation })
        });
        if marker == END {
            // Nothing but the end of a here-document may follow, so that no section goes unseen.
            let is_whole = patch.lines().rev().take_while(|last| last.trim() != END).count() <= 2
                && patch.lines().filter(|other| other.trim_end() == END).count() <= 1;
            return match is_whole && !sections.is_empty() {
                true => Ok(sections),
                false => Err(ApplyPatchError::Unframed),
            };
        } else if let Some(section) = header {
            sections.push(section);
        } else if !sections.last_mut().is_some_and(|section| section.operation.take(line, marker)) {
            return Err(ApplyPatchError::Line(line.chars().take(200).collect()));
        }
    }
    Err(ApplyPatchError::Unframed)
}

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const ADD: &str = "*** Add File: ";
const DELETE: &str = "*** Delete File: ";
const UPDATE: &str = "*** Update File: ";
const MOVE: &str = "*** Move to: ";
const END_OF_FILE: &str = "*** End of File";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub path: String,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Overwrites a file that is there.
    Add(String),
    Delete,
    Update {
        move_to: Option<String>,
        chunks: Vec<Chunk>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    /// A line after which the chunk is looked for.
    after: Option<String>,
    /// Each with its sign: a space, `-` or `+`.
    lines: Vec<(char, String)>,
    ends_file: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApplyPatchError {
    Unframed,
    Line(String),
    NotFound(String),
}

impl fmt::Display for ApplyPatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unframed => write!(f, "a patch is `{BEGIN}`, one file or more, and `{END}`"),
            Self::Line(line) => write!(f, "this line has no place in the patch: {line}"),
            Self::NotFound(lines) => write!(f, "these lines are not in the file:\n{lines}"),
        }
    }
}

impl std::error::Error for ApplyPatchError {}

fn in_update(sections: &[Section]) -> bool {
    matches!(sections.last(), Some(Section { operation: Operation::Update { .. }, .. }))
}

impl Operation {
    /// Adds a line of the section's body. False if it cannot be one.
    fn take(&mut self, line: &str, marker: &str) -> bool {
        let (move_to, chunks) = match (self, line.strip_prefix('+')) {
            (Self::Update { move_to, chunks }, _) => (move_to, chunks),
            (Self::Add(content), Some(text)) => return writeln!(content, "{text}").is_ok(),
            _ => return marker.is_empty(),
        };
        if let Some(to) = marker.strip_prefix(MOVE).filter(|_| chunks.is_empty()) {
            *move_to = Some(to.to_owned());
        } else if marker == "@@" || marker.starts_with("@@ ") {
            let after = marker.strip_prefix("@@ ").map(str::to_owned);
            chunks.push(Chunk { after, ..Chunk::default() });
        } else if let (END_OF_FILE, Some(chunk)) = (marker, chunks.last_mut()) {
            chunk.ends_file = true;
        } else if !line.is_empty() || chunks.last().is_some_and(|chunk| !chunk.ends_file) {
            let mut text = line.chars();
            let sign @ (' ' | '-' | '+') = text.next().unwrap_or(' ') else { return false };
            let mut chunk = chunks.pop().unwrap_or_default();
            chunk.lines.push((sign, text.as_str().to_owned()));
            chunks.push(chunk);
        }
        true
    }

    /// The operation that turns `old` into `new`. Its one chunk covers the whole file, so there is
    /// only one place for it.
    pub fn between(old: &str, new: &str, move_to: Option<String>) -> Self {
        let hunks = changes(old.as_bytes(), new.as_bytes(), without_line_end);
        let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
        let (mut lines, mut done) = (Vec::new(), 0);
        let mut push = |sign, part: &[&str]| {
            lines.extend(part.iter().map(|line| (sign, (*line).to_owned())));
        };
        for hunk in hunks {
            push(' ', &old[done..hunk.old.start]);
            done = hunk.old.end;
            push('-', &old[hunk.old]);
            push('+', &new[hunk.new]);
        }
        push(' ', &old[done..]);
        Self::Update { move_to, chunks: vec![Chunk { lines, ..Chunk::default() }] }
    }
}

/// The patch's text.
pub fn write(sections: &[Section]) -> String {
    let mut out = vec![BEGIN.to_owned()];
    for Section { path, operation } in sections {
        match operation {
            Operation::Add(content) => {
                out.push(format!("{ADD}{path}"));
                out.extend(content.lines().map(|line| format!("+{line}")));
            }
            Operation::Delete => out.push(format!("{DELETE}{path}")),
            Operation::Update { move_to, chunks } => {
                out.push(format!("{UPDATE}{path}"));
                out.extend(move_to.iter().map(|to| format!("{MOVE}{to}")));
                for chunk in chunks {
                    out.push(chunk.after.as_ref().map_or("@@".into(), |at| format!("@@ {at}")));
                    out.extend(chunk.lines.iter().map(|(sign, text)| format!("{sign}{text}")));
                    out.extend(chunk.ends_file.then(|| END_OF_FILE.to_owned()));
                }
            }
        }
    }
    format!("{}\n{END}\n", out.join("\n"))
}

/// The new content, which always has a final line end, and whether every line matched exactly.
pub fn apply(content: &str, chunks: &[Chunk]) -> Result<(String, bool), ApplyPatchError> {
    let end = if line_end(content.as_bytes()) == Some(b"\r\n") { "\r\n" } else { "\n" };
    let (lines, whole): (Vec<_>, Vec<_>) =
        content.lines().zip(content.split_inclusive('\n')).unzip();
    let (mut placed, mut from, mut exact) = (Vec::new(), 0, true);
    let mut find = |wanted: &[&str], from: usize| {
        let ways: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
        let found = ways.iter().enumerate().find_map(|(way, key)| {
            let matches = |at: &[&str]| at.iter().zip(wanted).all(|(a, b)| key(a) == key(b));
            Some((way, from + lines.get(from..)?.windows(wanted.len()).position(matches)?))
        });
        let (way, at) = found.ok_or_else(|| ApplyPatchError::NotFound(wanted.join("\n")))?;
        exact &= way == 0;
        Ok(at)
    };
    for chunk in chunks {
        if let Some(after) = &chunk.after {
            from = find(&[after], from)? + 1;
        }
        let mut body = &chunk.lines[..];
        let kept = body.iter().filter(|line| line.0 != '+');
        let mut old: Vec<_> = kept.map(|line| &*line.1).collect();
        if old.is_empty() {
            placed.push((lines.len(), body));
            continue;
        }
        let mut seek = |old: &[&str]| {
            let last = lines.len().saturating_sub(old.len());
            find(old, if chunk.ends_file { last.max(from) } else { from })
        };
        let mut found = seek(&old);
        // A blank line at the end may be only the gap before the next section.
        if found.is_err() && old.len() > 1 && body.ends_with(&[(' ', String::new())]) {
            body = &body[..body.len() - 1];
            old.pop();
            found = seek(&old);
        }
        let at = found?;
        placed.push((at, body));
        from = at + old.len();
    }
    placed.sort_by_key(|(at, _)| *at);

    let (mut out, mut done) = (String::new(), 0);
    let mut push = |line: &str| out.extend([line, if line.ends_with('\n') { "" } else { end }]);
    for (at, body) in placed {
        whole[done..at].iter().for_each(|line| push(line));
        done = at;
        for (sign, text) in body {
            match sign {
                '+' => push(text),
                ' ' => push(whole[done]),
                _ => {}
            }
            done += usize::from(*sign != '+');
        }
    }
    whole[done..].iter().for_each(|line| push(line));
    Ok((out, exact))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn patched(content: &str, patch: &str) -> Result<String, ApplyPatchError> {
        match &parse(patch)?[0].operation {
            Operation::Update { chunks, .. } => Ok(apply(content, chunks)?.0),
            _ => Ok(String::new()),
        }
    }

    fn check(content: &str, body: &str) -> Result<String, ApplyPatchError> {
        patched(content, &format!("{BEGIN}\n{UPDATE}a\n{body}\n{END}"))
    }

    #[test]
    fn chunks_land_where_the_tool_puts_them() {
        for (content, body, expected) in [
            ("x\nf\nx\n", "@@\n-x\n+y", "y\nf\nx\n"),
            ("x\nf\nx\n", "@@ f\n-x\n+y", "x\nf\ny\n"),
            ("x\nf\nx\n", "-x\n+y\n*** End of File", "x\nf\ny\n"),
            ("x\n\n", "@@\n+end", "x\n\nend\n"),
            ("x  \nz\n", "@@\n x\n+y\n", "x  \ny\nz\n"),
            ("\u{feff}a\r\nb\r\nc", "@@\n-b\n+B", "\u{feff}a\r\nB\r\nc\r\n"),
        ] {
            assert_eq!(check(content, body).unwrap(), expected, "{body}");
        }
    }

    #[test]
    fn a_patch_that_cannot_be_followed_is_refused() {
        assert_eq!(check("a\n", "@@\n-b"), Err(ApplyPatchError::NotFound("b".into())));
        assert_eq!(check("a\n", "@@\na"), Err(ApplyPatchError::Line("a".into())));
        assert_eq!(check("a\n", &format!("-a\n{END}\n{DELETE}b")), Err(ApplyPatchError::Unframed));
        assert_eq!(parse(&format!("{BEGIN}\n{DELETE}b")), Err(ApplyPatchError::Unframed));
    }

    proptest! {
        #[test]
        fn any_patch_is_refused_or_read_back_the_same(
            body in r"((\*\*\* (Add|Update|Delete) File: é|\*\*\* Move to: b|\*\*\* End of File|@@|@@ a|\+a|-a| a|é|)\r?\n){0,12}",
        ) {
            let Ok(sections) = parse(&format!("{BEGIN}\n{body}{END}")) else { return Ok(()) };
            prop_assert_eq!(parse(&write(&sections)).map(|again| again.len()), Ok(sections.len()));
        }

        #[test]
        fn a_written_patch_makes_the_text_that_it_was_written_for(
            old in "((a|b| a|@@|\\+a|)\n){0,8}",
            new in "((a|b| a|@@|\\+a|)\n){0,8}",
        ) {
            let operation = Operation::between(&old, &new, None);
            let patch = write(&[Section { path: "a".into(), operation }]);
            prop_assert_eq!(patched(&old, &patch).unwrap(), new);
        }

        #[test]
        fn no_patch_panics(
            content in "(a|é|\r|\n| ){0,12}",
            body in "((@@|@@ a| a|-a|\\+é|-| |é|\\*\\*\\* End of File|)\n){0,8}",
        ) {
            let _ = check(&content, &body);
        }
    }
}
