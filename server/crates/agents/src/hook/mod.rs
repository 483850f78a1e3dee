//! One call of an agent's hook, as events and proposals of its conversation.

mod gate;
mod interruption;
mod place;
mod process;
mod reply;
mod request;
mod serve;
mod waiter;

pub use self::interruption::{
    end_interrupted_turns, end_turns_before_undo, end_turns_of_dead_agents,
};
pub use self::serve::serve;
pub use self::waiter::wait;
