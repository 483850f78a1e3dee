//! One call of an agent's hook, as events and proposals of its conversation.

mod gate;
mod interruption;
mod process;
mod serve;

pub use self::interruption::end_interrupted_turns;
pub use self::serve::serve;
