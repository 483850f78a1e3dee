//! Comments, proposals, runs and the journal, in one store. Everything here is synchronous.
//!
//! A process opens a [`Peer`], and each module adds its operations to that type.

pub mod buffers;
pub mod checkpoint;
pub mod comments;
pub mod documents;
mod error;
pub mod files;
mod id;
pub mod journal;
mod peer;
pub mod presence;
pub mod proposals;
pub mod reviews;
pub mod runs;
pub mod settings;
mod store;
mod upkeep;
pub mod workspace;

pub use error::{Context, Error, ErrorKind, Result};
pub use id::{
    CheckpointId, CommentId, ConversationId, EditorId, EntryId, Hash, ProposalId, RequestId,
    ReviewId, RunId, SnapshotId,
};
pub use peer::{Home, Peer, RUN_VARIABLE};
pub use store::{Record, Store};
pub use workspace::Workspace;

/// "1 hunk", "2 hunks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
