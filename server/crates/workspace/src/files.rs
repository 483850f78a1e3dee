//! Reads and writes the developer's files on disk, byte for byte.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use countersign_text::lines::{is_binary, without_bom};
use serde::{Deserialize, Serialize};

use crate::paths::{existing_path, slashed_bytes};
use crate::{Context, Error, Hash, Result, fail, platform};

/// The largest file that can be commented on or edited.
pub const FILE_LIMIT: usize = 16 << 20;
/// The largest patch or hook input.
pub const INPUT_LIMIT: usize = 64 << 20;
/// The mode of a symbolic link, whose content is its target.
pub const LINK: u32 = 0o120_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub content: Vec<u8>,
    pub mode: u32,
}

/// A file whose content is kept elsewhere, under its hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub content: Hash,
    pub mode: u32,
}

/// A path at one moment, before or after an edit. `file` is `None` where there is none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    pub path: PathBuf,
    pub file: Option<File>,
}

impl File {
    /// A file with the mode that any other program would give it.
    pub fn new(content: Vec<u8>) -> Self {
        Self { content, mode: platform::new_mode() }
    }

    pub fn with_content(&self, content: Vec<u8>) -> Self {
        Self { content, mode: self.mode }
    }

    /// Windows has no such mode, and so a file there never has it.
    pub fn with_executable(self, executable: bool) -> Self {
        let readers = if cfg!(windows) { 0 } else { (self.mode & 0o444) >> 2 };
        Self { mode: if executable { self.mode | readers } else { self.mode & !0o111 }, ..self }
    }

    pub fn is_text(&self) -> bool {
        self.mode != LINK && !is_binary(&self.content)
    }
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<File>> {
    let doing = || format!("cannot read {}", path.display());
    let metadata = match path.symlink_metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.context(doing())?,
    };
    if metadata.is_symlink() {
        let content = slashed_bytes(&path.read_link().context(doing())?).into_owned();
        return Ok(Some(File { content, mode: LINK }));
    }
    if !metadata.is_file() {
        let kind = if metadata.is_dir() { "a folder" } else { "a device, pipe or socket" };
        fail!("{} is {kind}, not a file", path.display());
    }
    check_size(path.display(), metadata.len() as usize, FILE_LIMIT)?;
    Ok(Some(File { content: fs::read(path).context(doing())?, mode: platform::mode(&metadata) }))
}

/// A text file's content as an editor counts it: without the BOM.
pub fn read_text(path: &Path) -> Result<Option<Vec<u8>>> {
    let Some(file) = read(path)? else { return Ok(None) };
    require_text(path.display(), &file)?;
    Ok(Some(without_bom(&file.content).to_vec()))
}

/// `None` for a file that is missing, unreadable, too large or not text, and an untitled buffer.
pub fn saved_text(path: &Path) -> Option<Vec<u8>> {
    path.is_absolute().then(|| read_text(path).ok()?)?
}

pub fn require_text(name: impl std::fmt::Display, file: &File) -> Result<()> {
    match &*file.content {
        _ if file.is_text() => Ok(()),
        _ if file.mode == LINK => fail!("{name} is a symbolic link, not text"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            Err(Error::new(format!("{name} is UTF-16 text")).hint("save it as UTF-8"))
        }
        _ => fail!("{name} is a binary file, not text"),
    }
}

/// Reads a stream to its end, or refuses it as soon as it passes `limit`.
pub fn read_input(name: &str, input: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = input.take(limit as u64 + 1).read_to_end(&mut bytes);
    read.context(format_args!("cannot read {name}"))?;
    check_size(name, bytes.len(), limit)?;
    Ok(bytes)
}

pub fn check_size(name: impl std::fmt::Display, size: usize, limit: usize) -> Result<()> {
    match limit >> 20 {
        _ if size <= limit => Ok(()),
        0 => fail!("{name} is larger than the limit of {} KiB", limit >> 10),
        mebibytes => fail!("{name} is larger than the limit of {mebibytes} MiB"),
    }
}

/// Replaces the file in one step. One with other hard links is written in place, to keep them.
pub fn write(path: &Path, file: &File) -> Result<()> {
    let written = write_through(path, file, &staging_path(path));
    if written.is_err() {
        discard_staged(path);
    }
    written.context(format_args!("cannot write {}", path.display()))
}

fn write_through(path: &Path, file: &File, staging: &Path) -> io::Result<()> {
    make_parent(path)?;
    discard_staged(path);
    if file.mode == LINK {
        platform::symlink(platform::os_string(file.content.clone()).as_ref(), staging)?;
        return platform::rename(staging, path);
    }
    platform::write(path, &file.content, file.mode, staging)
}

/// Where new content is written before it replaces the file. The name is fixed, so that another
/// process can remove what a killed one left.
fn staging_path(path: &Path) -> PathBuf {
    path.with_file_name(format!(".countersign-{:.12}.tmp", Hash::of_path(path)))
}

pub fn discard_staged(path: &Path) {
    let _ = fs::remove_file(staging_path(path));
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    let renamed = make_parent(to).and_then(|()| platform::rename(from, to));
    renamed.context(format_args!("cannot rename {} to {}", from.display(), to.display()))
}

pub fn remove(path: &Path) -> Result<()> {
    platform::remove(path).context(format_args!("cannot delete {}", path.display()))
}

/// Removes the empty folders between `path` and `floor`.
pub fn remove_empty_folders(path: &Path, floor: &Path) {
    let above = path.ancestors().skip(1);
    for folder in above.take_while(|folder| folder.starts_with(floor) && *folder != floor) {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
}

/// The nearest folder above `path` that exists, and not only behind a link.
pub fn existing_folder(path: &Path) -> &Path {
    let is_real = |folder: &Path| existing_path(folder).is_ok_and(|real| real == folder);
    path.ancestors().skip(1).find(|folder| folder.is_dir() && is_real(folder)).unwrap_or(path)
}
