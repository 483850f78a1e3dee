//! Files on Windows. `unix.rs` says what each call is for.

use std::ffi::OsString;
use std::fs::{self, File, FileType, Metadata, OpenOptions};
use std::io::{self, IoSlice, Write};
use std::os::windows::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use winapi_util::file::{Information, information};
use winsafe::co::{ERROR, REPLACEFILE};

/// A new file takes its folder's access rules, and those of a user's own folders keep others out.
/// A file can be locked only if it can be read.
pub fn private_file() -> OpenOptions {
    OpenOptions::new().read(true).clone()
}

pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Paths are compared as text in the store, so each has only Windows' own separator.
pub fn os_string(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).replace('/', "\\").into()
}

pub fn creation_of_only_name(path: &Path) -> Option<SystemTime> {
    look_at(path).ok().filter(|file| file.number_of_links() == 1)?;
    path.symlink_metadata().ok()?.created().ok()
}

pub fn file_id(path: &Path, _: &Metadata) -> Option<(u64, u64)> {
    look_at(path).ok().as_ref().map(id)
}

pub(crate) fn is_deleted(file: &File, path: &Path) -> io::Result<bool> {
    Ok(look_at(path).ok().as_ref().map(id) != Some(id(&information(file)?)))
}

/// A handle without any access is in no other program's way.
fn look_at(path: &Path) -> io::Result<Information> {
    const OPENS_FOLDERS_TOO: u32 = 0x0200_0000;
    information(OpenOptions::new().access_mode(0).custom_flags(OPENS_FOLDERS_TOO).open(path)?)
}

fn id(file: &Information) -> (u64, u64) {
    (file.volume_serial_number(), file.file_index())
}

pub fn is_socket_or_pipe(_: FileType) -> bool {
    false
}

/// Windows knows only whether a file is read-only.
pub(crate) fn mode(file: &Metadata) -> u32 {
    if file.permissions().readonly() { 0o444 } else { new_mode() }
}

pub(crate) fn new_mode() -> u32 {
    0o644
}

/// A folder's listing has neither a file's id nor a time of any change, and to open each file would
/// make a scan many times slower. As in git, the time of creation stands in for them.
pub(crate) fn inode_and_times(file: &Metadata) -> (u64, i64, i64) {
    const TICKS_BEFORE_1970: i64 = 116_444_736_000_000_000;
    let time = |ticks: u64| (ticks as i64).saturating_sub(TICKS_BEFORE_1970).saturating_mul(100);
    let (created, written) = (file.creation_time(), file.last_write_time());
    (created, time(written), time(created.max(written)))
}

/// On some file systems the name of a deleted file stays taken until its last handle is closed.
pub(crate) fn open_lock(path: &Path) -> io::Result<File> {
    patiently(|| private_file().append(true).create(true).open(path))
}

pub fn sync(path: &Path) -> io::Result<()> {
    OpenOptions::new().write(true).open(path)?.sync_data()
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    match link.with_file_name(target).is_dir() {
        true => symlink_dir(target, link),
        false => symlink_file(target, link),
    }
}

/// A file that cannot be replaced, as when another program keeps it open, is written in place too.
pub(crate) fn write(path: &Path, content: &[u8], mode: u32, staging: &Path) -> io::Result<()> {
    let fill = |mut out: File| {
        out.write_all(content)?;
        out.set_len(content.len() as u64)?;
        out.sync_data()
    };
    let is_read_only = mode & 0o200 == 0;
    let Some(old) = path.symlink_metadata().ok().filter(Metadata::is_file) else {
        fill(File::create_new(staging)?)?;
        rename(staging, path)?;
        return set_read_only(path, is_read_only);
    };
    set_read_only(path, false)?;
    let in_place = || OpenOptions::new().write(true).open(path).and_then(fill);
    let written = look_at(path).and_then(|file| {
        if file.number_of_links() > 1 || is_kept_open(path) {
            return in_place();
        }
        fill(File::create_new(staging)?)?;
        replace(staging, path).or_else(|_| in_place().and_then(|()| remove(staging)))
    });
    let is_read_only = if written.is_ok() { is_read_only } else { old.permissions().readonly() };
    written.and(set_read_only(path, is_read_only))
}

fn is_kept_open(path: &Path) -> bool {
    const DELETE: u32 = 0x0001_0000;
    patiently(|| OpenOptions::new().access_mode(DELETE).open(path)).is_err()
}

fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    if permissions.readonly() == is_read_only {
        return Ok(());
    }
    permissions.set_readonly(is_read_only);
    fs::set_permissions(path, permissions)
}

/// Unlike a rename, this keeps the old file's access rules, attributes and alternate streams.
fn replace(new: &Path, old: &Path) -> io::Result<()> {
    // Only in this form may a path be longer than 260 characters.
    let long = |path: &Path| path.canonicalize().map(|it| it.to_string_lossy().into_owned());
    patiently(|| {
        // A try that failed halfway has taken the old file away.
        if !old.exists() {
            return fs::rename(new, old);
        }
        winsafe::ReplaceFile(&long(old)?, &long(new)?, None, REPLACEFILE::IGNORE_MERGE_ERRORS)
            .map_err(|error| io::Error::from_raw_os_error(error.raw() as i32))
    })
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| fs::rename(from, to))
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let kind = path.symlink_metadata()?.file_type();
    if kind.is_file() {
        set_read_only(path, false)?;
    }
    patiently(|| if kind.is_symlink_dir() { fs::remove_dir(path) } else { fs::remove_file(path) })
}

/// A running program can be renamed, but not replaced or deleted. So it is moved aside, and deleted
/// by this update or a later one.
pub(crate) fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    if old.exists() {
        rename(old, &new.with_added_extension("old"))?;
    }
    rename(new, old)?;
    for file in old.with_file_name("").read_dir()?.flatten().map(|entry| entry.path()) {
        if file.extension().is_some_and(|extension| extension == "old") {
            let _ = fs::remove_file(file);
        }
    }
    Ok(())
}

pub fn print_together(parts: &mut [IoSlice]) -> io::Result<()> {
    let mut output = io::stdout().lock();
    parts.iter().try_for_each(|part| output.write_all(part))?;
    output.flush()
}

/// Tries again for a second while the file is in use, as it is just after each change by a virus
/// scanner or the search index.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    const IN_USE: [ERROR; 5] = [
        ERROR::ACCESS_DENIED,
        ERROR::SHARING_VIOLATION,
        ERROR::UNABLE_TO_REMOVE_REPLACED,
        ERROR::UNABLE_TO_MOVE_REPLACEMENT,
        ERROR::UNABLE_TO_MOVE_REPLACEMENT_2,
    ];
    let is_in_use =
        |error: &io::Error| IN_USE.iter().any(|it| error.raw_os_error() == Some(it.raw() as i32));
    let start = Instant::now();
    loop {
        match attempt() {
            Err(error) if is_in_use(&error) && start.elapsed() < Duration::from_secs(1) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            result => return result,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files;

    #[test]
    fn a_file_that_another_program_keeps_open_is_written_if_that_program_allows_it() {
        const READ: u32 = 1;
        const WRITE: u32 = 2;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("open.txt");
        for (shared, expected) in [(READ | WRITE, "new"), (READ, "the old text")] {
            fs::write(&path, "the old text").unwrap();
            let _other = OpenOptions::new().read(true).share_mode(shared).open(&path).unwrap();
            let written = files::write(&path, &files::File::new(b"new".into()));
            assert_eq!(written.is_ok(), expected == "new");
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
            assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        }
    }

    #[test]
    fn a_write_keeps_hard_links_and_the_read_only_mark() {
        let folder = tempfile::tempdir().unwrap();
        let [one, other] = ["one", "other"].map(|name| folder.path().join(name));
        for text in ["first", "second"] {
            let file = files::File { content: text.into(), mode: 0o444 };
            files::write(&one, &file).unwrap();
            assert_eq!(files::read(&one).unwrap(), Some(file));
        }
        files::write(&one, &files::File::new(b"third".into())).unwrap();
        fs::hard_link(&one, &other).unwrap();
        files::write(&one, &files::File::new(b"last".into())).unwrap();
        assert_eq!(fs::read_to_string(other).unwrap(), "last");
    }
}
