//! A list of changed files with two sides: the one form in which unread work, a run and a proposal
//! are read.

mod file;
mod order;

pub use self::file::{ChangedFile, ChangedHunk, FileStatus};
pub use self::order::{arrange, fold_moves, reading_order};
pub(crate) use self::order::{care, folded};
