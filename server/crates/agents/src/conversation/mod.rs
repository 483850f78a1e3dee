//! The state machine of one outside agent's conversation, which hooks and ACP both feed.
//!
//! It never waits. Where something must be waited for, it has a check that the caller repeats.

mod life;
mod proposing;
mod state;
#[cfg(test)]
mod tests;

pub use self::life::{Conversation, Event, News, RunOwner};
pub use self::proposing::{ApprovedEdit, Decided, command_offer};
pub use self::state::{Memory, Task};
