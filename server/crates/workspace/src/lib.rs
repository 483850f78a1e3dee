//! The machine around Countersign: files, ignore rules, secrets, git and processes. All that
//! differs by platform belongs here. It knows nothing of the store or of what is kept in it.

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
pub mod process;
pub mod renames;
pub mod scan;
pub mod secrets;
pub mod terminal;
pub mod wake;
mod workspace;

pub use developer::developers_act;
pub use error::{Context, Error, ErrorKind, Result};
pub use hash::Hash;
pub use home::{Home, RUN_VARIABLE};
pub use workspace::Workspace;

/// "1 hunk", "2 hunks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
