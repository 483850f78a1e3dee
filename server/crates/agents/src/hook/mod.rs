//! One call of an agent's hook, as events and proposals of its conversation.

mod gate;
mod process;
mod serve;

pub use self::serve::serve;
