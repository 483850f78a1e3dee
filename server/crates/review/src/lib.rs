//! Comments, proposals, runs and the journal, in one store. Everything here is synchronous.
//!
//! A process opens a [`Peer`], which hands out one small type for each subject. The modules are
//! layered, and `docs/architecture.md` lists them from the bottom up.

pub mod agents;
pub mod changes;
pub mod checkpoints;
pub mod comments;
pub mod delivery;
pub mod documents;
pub mod editors;
mod edits;
pub mod gate;
mod id;
pub mod inbox;
pub mod journal;
pub mod notices;
mod peer;
pub mod proposals;
mod refusals;
pub mod reviews;
pub mod runs;
mod scrub;
pub mod settings;
pub mod steps;
mod store;
mod suggestions;
#[cfg(test)]
mod testing;
pub mod undo;
pub mod unread;
mod upkeep;
mod weakening;

pub use id::{
    AgentId, CheckpointId, CommentId, ConversationId, DecisionId, EditId, EditorId, EntryId,
    NoticeId, OfferId, ProposalId, ReadingId, RefusalId, RequestId, ReviewId, RunId, SnapshotId,
};
pub use peer::Peer;
pub use store::{OwnRecord, Record, Table, set_aside_if_damaged};
pub use upkeep::Upkeep;
