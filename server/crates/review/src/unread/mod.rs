//! The unread diff: all that agents wrote in a workspace and the developer has not read.
//!
//! Nothing here follows the files as they change. Each edit of an agent is stored once, with marks
//! on the lines that were read, and the diff is traced from today's content whenever it is asked
//! for. That is why it survives any commit, rebase, stash, branch switch or undo.

mod decide;
mod history;
mod list;
mod offer;
mod read_lines;
mod sources;
#[cfg(test)]
mod tests;
mod trace;
mod words;

pub use self::decide::{HunkRef, UnreadDecision};
pub use self::history::Authored;
pub use self::list::{Unread, on_disk};
pub use self::offer::Offer;
pub use self::read_lines::{EditedFiles, ReadLines};
pub use self::sources::Source;
pub(crate) use self::sources::follow;
