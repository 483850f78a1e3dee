//! What can be done with each thing. Code actions and notifications both offer these.

pub mod ask;
pub mod comments;
pub mod decisions;
pub mod fixes;
pub mod inbox;
pub mod reviews;
pub mod runs;
pub mod unread;
