//! Reads what `git diff` prints when all of each file is context.

use std::path::{Component, PathBuf};

use bstr::ByteSlice;
use countersign_text::hunk::Hunk;
use countersign_text::patch::unquoted_bytes;

use crate::files::FILE_LIMIT;
use crate::platform::os_string;
use crate::{Error, Result};

/// The mode of a submodule, whose text names its commit.
pub const SUBMODULE: u32 = 0o160_000;

/// One file of a diff.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileDiff {
    /// From the repository's root.
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    /// Old and new. It is 0 on a side that lacks the file.
    pub modes: [u32; 2],
    /// Old and new, as git would store them. Both are empty if no line differs.
    pub texts: [Vec<u8>; 2],
    /// Each run of lines that differ.
    pub changes: Vec<Hunk>,
    /// Tells its two contents from any others.
    pub ids: String,
    /// Why git shows no lines of it.
    pub omitted: Option<&'static str>,
}

const PLAIN: u32 = 0o100_644;
pub(super) const TOO_LARGE: &str = "it is too large";

impl FileDiff {
    /// A changed file, of which nothing else is known yet.
    pub fn at(path: PathBuf) -> Self {
        Self { path, modes: [PLAIN; 2], ..Self::default() }
    }

    /// A new file that git is not asked about.
    pub(super) fn not_shown(path: PathBuf, why: &'static str) -> Self {
        Self { modes: [0, PLAIN], omitted: Some(why), ..Self::at(path) }
    }
}

pub(super) fn parse(output: &[u8]) -> Result<Vec<FileDiff>> {
    let (mut files, mut lines) =
        (Vec::<FileDiff>::new(), output.lines_with_terminator().peekable());
    while let Some(line) = lines.next() {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        if let Some(name) = line.strip_prefix(b"* Unmerged path ") {
            files
                .push(FileDiff { omitted: Some("it has a conflict"), ..FileDiff::at(path(name)?) });
        } else if let Some(names) = line.strip_prefix(b"diff --git ") {
            // The two names are the same, but for a rename, whose own lines follow.
            files.push(FileDiff::at(path(&names[..names.len() / 2]).unwrap_or_default()));
        } else if let Some(file) = files.last_mut() {
            match line.starts_with(b"@@ ") {
                true => body(
                    file,
                    std::iter::from_fn(|| lines.next_if(|line| b" +-\\".contains(&line[0]))),
                ),
                false => header(file, line)?,
            }
        }
    }
    // Git shows a file that became a link, and the like, as a deletion and then an addition.
    files.dedup_by(|added, deleted| {
        let is_one = added.path == deleted.path && (added.modes[0], deleted.modes[1]) == (0, 0);
        if is_one {
            (deleted.modes[1], deleted.texts[1]) =
                (added.modes[1], std::mem::take(&mut added.texts[1]));
            deleted.ids += &added.ids;
            deleted.omitted = deleted.omitted.or(added.omitted);
            deleted.changes.append(&mut added.changes);
        }
        is_one
    });
    // Git overlooks its limit on a file that it has read in search of a rename.
    for file in
        files.iter_mut().filter(|file| file.texts.iter().any(|text| text.len() > FILE_LIMIT))
    {
        (file.texts, file.changes, file.omitted) =
            (Default::default(), Vec::new(), Some(TOO_LARGE));
    }
    match files.iter().any(|file| file.path.as_os_str().is_empty()) {
        true => Err(Error::new("git names a file that lies outside the repository")),
        false => Ok(files),
    }
}

fn path(name: &[u8]) -> Result<PathBuf> {
    let path = unquoted_bytes(name).map(|name| PathBuf::from(os_string(name)));
    let inside =
        path.filter(|path| path.components().all(|part| matches!(part, Component::Normal(_))));
    inside.ok_or_else(|| Error::new("git names a file that lies outside the repository"))
}

fn header(file: &mut FileDiff, line: &[u8]) -> Result<()> {
    let after = |start: &str| line.strip_prefix(start.as_bytes());
    let mode = |text: &[u8]| u32::from_str_radix(&text.to_str_lossy(), 8).unwrap_or(PLAIN);
    if let Some(name) = after("rename from ") {
        file.renamed_from = Some(path(name)?);
    } else if let Some(name) = after("rename to ") {
        file.path = path(name)?;
    } else if let Some(text) = after("new file mode ") {
        file.modes = [0, mode(text)];
    } else if let Some(text) = after("deleted file mode ") {
        file.modes = [mode(text), 0];
    } else if let Some(text) = after("old mode ") {
        file.modes[0] = mode(text);
    } else if let Some(text) = after("new mode ") {
        file.modes[1] = mode(text);
    } else if let Some(text) = after("index ") {
        let mut words = text.split_str(" ");
        file.ids = words.next().unwrap_or_default().to_str_lossy().into_owned();
        file.modes = words.next().map_or(file.modes, |text| [mode(text); 2]);
    } else if after("Binary files ").is_some() {
        file.omitted = Some("it is binary, or too large");
    }
    Ok(())
}

fn body<'a>(file: &mut FileDiff, lines: impl Iterator<Item = &'a [u8]>) {
    let (mut counts, mut sides) = ([0, 0], 0..0);
    for line in lines {
        if line[0] == b'\\' {
            // The line before has no line end.
            sides.clone().for_each(|side: usize| _ = file.texts[side].pop());
            continue;
        }
        let [old, new] = counts;
        sides = usize::from(line[0] == b'+')..2 - usize::from(line[0] == b'-');
        for side in sides.clone() {
            file.texts[side].extend_from_slice(&line[1..]);
            counts[side] += 1;
        }
        match file.changes.last_mut() {
            _ if line[0] == b' ' => {}
            Some(last) if (last.old.end, last.new.end) == (old, new) => {
                [last.old.end, last.new.end] = counts
            }
            _ => file.changes.push(Hunk { old: old..counts[0], new: new..counts[1] }),
        }
    }
}
