//! Small calls that the standard library offers only for one platform at a time.

use std::ffi::OsString;
use std::fs::{File, FileType, Metadata, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};

/// Options under which a new file can be read only by the user.
pub fn private_file() -> OpenOptions {
    OpenOptions::new().mode(0o600).clone()
}

/// The reverse of [`std::ffi::OsStr::as_encoded_bytes`].
pub fn os_string(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// The same for all of a file's names, and for no other file.
pub fn file_id(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Whether an open file has lost its last name.
pub fn is_deleted(file: &File) -> io::Result<bool> {
    Ok(file.metadata()?.nlink() == 0)
}

pub fn is_socket_or_pipe(kind: FileType) -> bool {
    kind.is_socket() || kind.is_fifo()
}
