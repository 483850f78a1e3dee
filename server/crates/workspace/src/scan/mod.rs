//! Finds what has changed in a tree since it was last listed. Checkpoints and the search index
//! each keep their own listings.

pub mod listing;
mod names;
mod parallel;
mod rules;
mod walk;

pub use self::parallel::in_parallel;
pub use self::walk::{Folder, FolderState, Purpose, Scan, Scanned};
