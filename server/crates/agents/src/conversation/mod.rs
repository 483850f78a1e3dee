//! The state machine of one outside agent's conversation, which hooks and ACP both feed.
//!
//! Only its waiter waits. For anything else that must be waited for, it has a check that the
//! caller repeats.

mod answering;
mod life;
mod news;
mod presence;
mod proposing;
mod state;
#[cfg(test)]
mod tests;
mod turns;

pub use self::answering::{is_answer, is_receipt};
pub use self::life::{Conversation, Event, Interruption, RunOwner};
pub use self::news::News;
pub use self::presence::WAKING_PROMPT;
pub use self::proposing::{ApprovedEdit, Decided, command_offer};
pub use self::state::{Background, Memory, Task};
