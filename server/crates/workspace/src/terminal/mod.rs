//! The terminal that controls this process, whatever its standard streams are.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod own;

pub use self::own::{Bell, Tty};
