//! The machine around Countersign: files, ignore rules, secrets, git and processes. All that
//! differs by platform belongs here. It knows nothing of the store or of what is kept in it.

pub mod baseline;
mod developer;
mod error;
pub mod files;
pub mod git;
mod hash;
pub mod heartbeat;
mod home;
pub mod locks;
pub mod paths;
pub mod platform;
pub mod polling;
pub mod process;
pub mod renames;
mod run_unasked;
pub mod scan;
pub mod secrets;
mod spelling;
mod stamp;
pub mod terminal;
mod untrusted;
pub mod version_control;
pub mod wake;
mod workspace;

pub use developer::developers_act;
pub use error::{Context, Error, ErrorKind, Result};
pub use hash::Hash;
pub use home::{Home, RUN_VARIABLE};
pub use run_unasked::is_run_unasked;
pub use untrusted::untrusted;
pub use workspace::Workspace;

/// "1 hunk", "2 hunks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// How long before `now` something happened, such as "5 minutes ago". Both are in milliseconds.
pub fn ago(then: u64, now: u64) -> String {
    match (now.saturating_sub(then) / 60_000) as usize {
        0 => "just now".to_owned(),
        minutes @ ..60 => count(minutes, "minute") + " ago",
        minutes @ ..2880 => count(minutes / 60, "hour") + " ago",
        minutes => count(minutes / 1440, "day") + " ago",
    }
}
