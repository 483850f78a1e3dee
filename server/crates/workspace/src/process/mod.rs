//! Processes: this one, those that it starts, and the others on the machine.

mod programs;
mod table;
mod this;
mod tree;
mod watchdog;

pub use self::programs::{LastingProgram, command, command_without_environment, on_path, shell};
pub use self::table::{Invocation, Process, ancestors, invocations, is_shell, name, parent};
pub use self::this::{Signal, Signals, limit_this_process, start_again, this_program};
pub use self::tree::{ProcessTree, died_of_interrupt};
pub use self::watchdog::Watchdog;
