//! What git and jj did to a work tree between two moments, read from their own logs.
//!
//! A [`Mark`] notes where a repository stands. From an earlier one, [`Repository::activity_since`]
//! lists the [`Step`]s that each file went through. Nothing here writes to a repository, and the
//! number of processes does not grow with the number of files.

mod activity;
mod jj;
mod mark;
mod objects;
mod position;
mod reflog;
mod repository;
mod step;

pub use self::activity::Activity;
pub use self::mark::Mark;
pub use self::objects::Objects;
pub use self::repository::{Repository, Shelf};
pub use self::step::{Blob, Step, StepKind, Story};
