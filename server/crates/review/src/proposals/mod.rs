//! Proposals: what an agent wants to do, and what the developer said to it. They are made and
//! decided at the [gate](crate::gate).

mod edit;
mod hunks;
mod outcome;
mod proposal;
mod waiting;

pub use self::edit::{Amended, Change, FileChange, FileEdit, Writer};
pub use self::hunks::{Hunk, HunkKind};
pub use self::proposal::{Proposal, Remark, Subject, Verdict, tally};
pub use self::waiting::Proposals;
