//! The lines before a file's hunks: what happens to the file, and what cannot be carried out.

use bstr::ByteSlice;

use super::error::{PatchError, Problem};
use super::file::FilePatch;
use super::hunk;
use super::input::Cursor;
use super::paths::{self, Name};

/// Reads one file's change, if one starts here.
pub fn file(cursor: &mut Cursor) -> Result<Option<FilePatch>, PatchError> {
    let line = cursor.line;
    let git_names = cursor.peek(0).and_then(|line| line.strip_prefix(b"diff --git "));
    if git_names.is_none() && !cursor.at_file_names() {
        return Ok(None);
    }
    let mut header = git_names.map_or_else(Header::default, |_| Header::read(cursor));
    let mut names = None;
    if cursor.at_file_names() {
        names = Some([(); 2].map(|()| Name::read(&cursor.advance()[4..])));
        header.promises_hunks = true;
    }

    let path_pair = match (header.from, header.to, git_names.and_then(paths::of_git_line), &names) {
        (Some(from), Some(to), ..) => paths::unquote(from).zip(paths::unquote(to)),
        (.., Some(path), _) => Some((path.clone(), path)),
        (.., Some([Some(old), Some(new)])) => paths::of_names(old, new),
        _ => None,
    };
    let (old_path, new_path) = path_pair.ok_or(Problem::BadPath.at(line))?;
    let moved = header.from.is_some() && header.to.is_some();
    let folders = match &names {
        Some([Some(old), Some(new)]) if !moved => paths::folders(old, new, git_names.is_some()),
        _ => None,
    };
    let mut file = FilePatch {
        old_path: Some(old_path),
        new_path: Some(new_path),
        folders,
        renamed: moved && !header.copy,
        copy: moved && header.copy,
        executable: header.executable,
        hunks: Vec::new(),
        line,
    };
    if let Some(problem) = header.refusal {
        return Err(file.named(problem.at(line)));
    }
    while cursor.sees(0, "@@") {
        let hunk = hunk::read(cursor).map_err(|error| file.named(error))?;
        file.hunks.push(hunk);
    }

    if let (Some([Some(old), Some(new)]), Some(first)) = (&names, file.hunks.first()) {
        header.created |= old.is_missing(first.old.is_empty());
        header.deleted |= new.is_missing(first.new.is_empty());
    }
    let acts = header.created || header.deleted || moved || header.executable.is_some();
    // Only the `index` line would have said whether the file is empty.
    let unfinished =
        (header.created || header.deleted) && !header.has_index && cursor.peek(1).is_none();
    if file.hunks.is_empty() && (header.promises_hunks || unfinished || !acts) {
        return Err(file.named(Problem::NoChange.at(line)));
    }
    if header.deleted {
        let new_path = file.new_path.take();
        file.old_path = if moved { file.old_path } else { new_path };
    }
    if header.created {
        file.old_path = None;
    }
    if (header.created && header.deleted) || (moved && (header.created || header.deleted)) {
        return Err(Problem::BadPath.at(line));
    }
    Ok(Some(file))
}

/// The text around a diff is skipped, unless it stands for a change that would then be lost.
pub fn problem_in_prose(line: &[u8]) -> Option<Problem> {
    let starts = |start: &str| line.starts_with_str(start);
    let ends = |end: &str| line.ends_with_str(end);
    if starts("@@ -") || line.trim_end() == b"@@" {
        Some(Problem::NoHeader)
    } else if starts("diff --cc ") || starts("diff --combined ") {
        Some(Problem::Merge)
    } else if starts("Binary files ") && ends(" differ") {
        Some(Problem::Binary)
    } else if starts("Symbolic links ") && ends(" differ") {
        Some(Problem::Symlink)
    } else if starts("Submodule ") && line.contains_str("..") && (ends(":") || ends(")")) {
        Some(Problem::Submodule)
    } else if starts("Content-Transfer-Encoding: ") && (ends("quoted-printable") || ends("base64"))
    {
        Some(Problem::EncodedMail)
    } else {
        None
    }
}

/// The ids that git gives an empty file, under SHA-1 and SHA-256.
const EMPTY_FILE_IDS: [&str; 2] = [
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
];

/// What git's extended header lines say.
#[derive(Default)]
struct Header<'a> {
    from: Option<&'a [u8]>,
    to: Option<&'a [u8]>,
    copy: bool,
    created: bool,
    deleted: bool,
    executable: Option<bool>,
    has_index: bool,
    promises_hunks: bool,
    refusal: Option<Problem>,
}

impl<'a> Header<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Self {
        let mut header = Self::default();
        cursor.advance();
        while cursor.peek(0).is_some_and(|line| header.take(line)) {
            if !cursor.advance().ends_with(b"\n") {
                header.refusal.get_or_insert(Problem::UnendedLine);
            }
        }
        header
    }

    /// Notes what the line says. False if it is no header line.
    fn take(&mut self, line: &'a [u8]) -> bool {
        let after = |start: &str| line.strip_prefix(start.as_bytes());
        if let Some(path) = after("rename from ").or(after("copy from ")) {
            self.from = Some(path);
            self.copy = line.starts_with(b"copy");
        } else if let Some(path) = after("rename to ").or(after("copy to ")) {
            self.to = Some(path);
        } else if let Some(mode) = after("new mode ").or(after("new file mode ")) {
            self.created |= line.starts_with(b"new file");
            self.executable = Some(matches!(mode.get(3), Some(b'1' | b'3' | b'5' | b'7')));
            self.check_mode(mode);
        } else if let Some(mode) = after("old mode ").or(after("deleted file mode ")) {
            self.deleted |= line.starts_with(b"deleted");
            self.check_mode(mode);
        } else if let Some(score) = after("similarity index ").or(after("dissimilarity index ")) {
            self.promises_hunks |= score != b"100%";
        } else if let Some(index) = after("index ") {
            let (ids, mode) = index.split_once_str(" ").unwrap_or((index, b""));
            let is_nothing = |id: &[u8]| {
                id.iter().all(|&digit| digit == b'0')
                    || EMPTY_FILE_IDS.iter().any(|all| all.as_bytes().starts_with(id))
            };
            self.has_index = true;
            self.promises_hunks |= !ids.split_str("..").all(is_nothing);
            self.check_mode(mode);
        } else if line == b"GIT binary patch" || line.starts_with(b"Binary files ") {
            self.refusal = Some(Problem::Binary);
        } else {
            return false;
        }
        true
    }

    fn check_mode(&mut self, mode: &[u8]) {
        match mode.trim() {
            b"120000" => self.refusal = Some(Problem::Symlink),
            b"160000" => self.refusal = Some(Problem::Submodule),
            _ => {}
        }
    }
}
