//! A refresh reads the store and the files into a new view, on a thread of its own.

mod comments;
mod marks;
pub mod reader;
pub mod reviews;
mod suggestions;
pub mod thread;
pub mod unread;
mod watch;
