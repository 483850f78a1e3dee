//! Ends a program and all that it started, even if Countersign is killed.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod own;

pub use self::own::Watchdog;
pub(super) use self::own::start_apart;
