//! Files on Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, FileType, Metadata, OpenOptions, Permissions};
use std::io::{self, IoSlice, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

/// Options under which a new file can be read only by the user.
pub fn private_file() -> OpenOptions {
    OpenOptions::new().mode(0o600).clone()
}

/// Makes a folder that only the user can enter, and those above it.
pub(crate) fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A path from its bytes, as git or [`std::ffi::OsStr::as_encoded_bytes`] gives them.
pub fn os_string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// The same for all of a file's names, and for no other file. `file` is what is at the path.
pub fn file_id(_: &Path, file: &Metadata) -> Option<(u64, u64)> {
    Some((file.dev(), file.ino()))
}

/// When the file at this path was made, which a move leaves as it is. `None` if it has other names.
pub fn creation_of_only_name(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok().filter(|file| file.nlink() == 1)?.created().ok()
}

/// Whether a file that was opened at this path has been deleted since.
pub(crate) fn is_deleted(file: &File, _: &Path) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}

pub fn is_socket_or_pipe(kind: FileType) -> bool {
    kind.is_socket() || kind.is_fifo()
}

pub(crate) fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o7777
}

/// The mode that any other program would give a new file.
pub(crate) fn new_mode() -> u32 {
    static MASK: LazyLock<u32> = LazyLock::new(|| {
        let mask = rustix::process::umask(rustix::fs::Mode::RWXO | rustix::fs::Mode::RWXG);
        rustix::process::umask(mask);
        mask.as_raw_mode() as _
    });
    0o666 & !*MASK
}

/// A number that a rename leaves as it is, the time of the last write, and that of the last change
/// of any kind. Times are nanoseconds since 1970.
pub(crate) fn inode_and_times(file: &Metadata) -> (u64, i64, i64) {
    let time =
        |seconds: i64, nanoseconds| seconds.wrapping_mul(1_000_000_000).wrapping_add(nanoseconds);
    (file.ino(), time(file.mtime(), file.mtime_nsec()), time(file.ctime(), file.ctime_nsec()))
}

/// Opens a file to be locked, which is made if need be.
pub(crate) fn open_lock(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).open(path)
}

/// Waits until all that any process has written to the file is on the disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_data()
}

pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Gives the file this content and mode, by way of `staging` unless it has other hard links.
pub(crate) fn write(path: &Path, content: &[u8], mode: u32, staging: &Path) -> io::Result<()> {
    let old = path.symlink_metadata().ok().filter(Metadata::is_file);
    let in_place = old.as_ref().is_some_and(|old| old.nlink() > 1);
    let target = if in_place { path } else { staging };
    let mut out = private_file().write(true).create_new(!in_place).open(target)?;
    out.write_all(content)?;
    out.set_len(content.len() as u64)?;
    if let Some(old) = old {
        // Only root may give a file away; for anyone else it already has the right owner.
        let _ = std::os::unix::fs::fchown(&out, Some(old.uid()), Some(old.gid()));
        if !in_place {
            copy_attributes(path, &out)?;
        }
    }
    out.set_permissions(Permissions::from_mode(mode))?;
    out.sync_data()?;
    if in_place { Ok(()) } else { rename(staging, path) }
}

/// Gives `new` the extended attributes of the file at `path`, which on Linux hold its
/// access control list too.
fn copy_attributes(path: &Path, new: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fsetxattr, getxattr, getxattr_query, listxattr, listxattr_query};
    // Not every file system has them.
    let Ok(size) = listxattr_query(path) else { return Ok(()) };
    let mut names = vec![0u8; size];
    let size = listxattr(path, &mut names[..])?;
    for name in names[..size].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0u8; getxattr_query(path, name)?];
        let size = getxattr(path, name, &mut value[..])?;
        // Some are the system's own to set.
        let _ = fsetxattr(new, name, &value[..size], XattrFlags::empty());
    }
    Ok(())
}

/// A rename that outlasts a power cut, as the journal's record of it does.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    sync_folder_of(to);
    if from.parent() != to.parent() {
        sync_folder_of(from);
    }
    Ok(())
}

/// Deletes a file or a link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).map(|()| sync_folder_of(path))
}

/// Not every file system can sync a folder, and the change itself has been made.
fn sync_folder_of(path: &Path) {
    let _ = path.parent().map(|folder| File::open(folder)?.sync_all());
}

/// Puts a program in the place of one that may be running.
pub(crate) fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    fs::rename(new, old)
}

/// Writes to standard output past its line buffer, which would wake the reader for each part.
pub fn print_together(mut parts: &mut [IoSlice]) -> io::Result<()> {
    while !parts.is_empty() {
        let written = rustix::io::retry_on_intr(|| rustix::io::writev(io::stdout(), parts))?;
        IoSlice::advance_slices(&mut parts, written);
    }
    Ok(())
}
