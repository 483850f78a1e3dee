//! The append-only record of what each run changed, and the one way in which Countersign changes
//! the developer's files.

mod authorship;
mod carry;
mod entry;
mod history;
mod lock;
mod outside;
mod recovery;
mod stage;
#[cfg(test)]
mod tests;
mod twins;
mod write;

pub(crate) use self::authorship::{Draft, edits_of};
pub(crate) use self::carry::carry;
pub use self::entry::{Entry, Origin, Twin, Write};
pub use self::history::{History, Journal};
pub(crate) use self::stage::{Failure, Stage};
