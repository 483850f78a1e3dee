//! Unified diffs as people and tools write them, read and applied without guessing.

mod apply;
mod error;
mod file;
mod header;
mod hunk;
mod input;
mod paths;
mod prose;
#[cfg(test)]
mod tests;

pub use error::{PatchError, Problem};
pub use file::FilePatch;
use input::Cursor;
pub use paths::unquoted_bytes;

/// The changes in a patch, in the order in which they apply. In a series, a path can come again.
pub fn parse(input: &[u8]) -> Result<Vec<FilePatch>, PatchError> {
    let text = input::clean(input)?;
    let mut cursor = Cursor::new(&text);
    let mut files = Vec::new();
    let mut commit = Vec::new();
    let mut from_git = false;
    let mut left_out = None;
    let mut has_messages = false;
    while let Some(line) = cursor.peek(0) {
        if let Some(file) = header::file(&mut cursor)? {
            from_git |= line.starts_with(b"diff --git ");
            commit.push(file);
            continue;
        }
        // A commit's message may quote a diff.
        has_messages |= line.starts_with(b"commit ") || line.starts_with(b"Subject: ");
        let hidden = prose::hides_change(&cursor).filter(|_| !has_messages);
        if let Some(problem) = header::problem_in_prose(line).or(hidden) {
            return Err(cursor.error(problem));
        }
        if line.starts_with(b"Only in ") {
            left_out.get_or_insert(cursor.error(Problem::LeftOut));
        }
        end_commit(&mut commit, &mut files);
        cursor.advance();
    }
    end_commit(&mut commit, &mut files);
    match left_out {
        Some(error) if !from_git => Err(error),
        _ if files.is_empty() => Err(Problem::NoDiff.into()),
        _ => Ok(files),
    }
}

/// A copy reads its source as it was before the commit, so it goes before the commit's other changes.
fn end_commit(commit: &mut Vec<FilePatch>, files: &mut Vec<FilePatch>) {
    commit.sort_by_key(|file| !file.copy);
    files.append(commit);
}
