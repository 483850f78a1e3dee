//! What git and jj did to a work tree between two moments, and how two versions of it differ.
//!
//! A [`Mark`] notes where a repository stands. From an earlier one, [`Repository::activity_since`]
//! lists the [`Step`]s that each file went through. A [`Comparison`] names two versions, and its
//! [`Ends`] give their diff. Nothing here writes to a repository, and the number
//! of processes does not grow with the number of files.

mod activity;
mod comparison;
mod diff;
mod diff_output;
mod jj;
mod jj_trees;
mod mark;
mod objects;
mod position;
mod reflog;
mod repository;
mod revisions;
mod step;

pub use self::activity::Activity;
pub use self::comparison::Comparison;
pub use self::diff::Ends;
pub use self::diff_output::{FileDiff, SUBMODULE};
pub use self::mark::Mark;
pub use self::objects::Objects;
pub use self::repository::{Repository, Shelf};
pub use self::revisions::{Commit, Revisions};
pub use self::step::{Blob, ShortId, Step, StepKind, Story};
