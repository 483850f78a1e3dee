//! The append-only record of what each run changed, and the one way in which Countersign changes
//! the developer's files.

mod carry;
mod entry;
mod history;
mod outside;
mod recovery;
mod stage;
#[cfg(test)]
mod tests;
mod write;

pub(crate) use self::carry::{carry, carry_hunks};
pub use self::entry::{Entry, Origin, Write};
pub use self::history::{History, Journal};
pub(crate) use self::recovery::WRITE_LOCK;
pub(crate) use self::stage::{Failure, Stage};
