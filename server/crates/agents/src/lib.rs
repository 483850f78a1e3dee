//! Outside agents. Everything here is synchronous.
//!
//! A [`conversation`] is the life of one agent: its turns and runs, what it was allowed to write,
//! and what it has yet to hear. [`hook`] feeds it from an agent's hooks, and the Builder's ACP
//! client feeds it too. All that differs between agents is an [`adapter`], one file each under
//! [`adapters`].

pub mod adapter;
pub mod adapters;
pub mod call;
pub mod conversation;
pub mod edit;
pub mod guard;
pub mod hook;
mod hook_line;
mod plugin;
pub mod search;
pub mod settings_file;
pub mod setup;
mod transcript;
