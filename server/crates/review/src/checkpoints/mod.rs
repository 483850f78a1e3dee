//! Checkpoints: what a command changed, found by comparing the workspace with a snapshot.
//!
//! A workspace has one snapshot. It is brought up to date when a command begins and when it ends,
//! and the difference is journalled if a command was running. So commands that overlap or nest
//! share the snapshot, none waits for another, and no change falls between them. What git or jj
//! did meanwhile is taken out.

mod attribution;
mod checkpoint;
mod combine;
mod commands;
mod copying;
mod differences;
mod overlap;
mod replay;
mod repositories;
mod snapshot;
mod sweep;
#[cfg(test)]
mod tests;
mod update;

pub use self::checkpoint::Checkpoint;
pub use self::commands::Checkpoints;
pub(crate) use self::snapshot::Snapshots;
pub(crate) use self::sweep::Sweep;
