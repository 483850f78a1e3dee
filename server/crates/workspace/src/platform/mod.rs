//! Calls on files that differ between Unix and Windows. Both modules offer the same names.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod own;

pub use self::own::*;
