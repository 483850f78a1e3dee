//! The developer's own agent, driven over the Agent Client Protocol.
//!
//! A [`Connection`] is the program and the protocol, and leaves every request to its caller.
//! [`work`] is the caller that makes a run of it, with each request put before the gate.

mod agent;
mod connection;
mod edit;
mod gate;
mod offer;
mod session;

pub use self::agent::Agent;
pub(crate) use self::connection::{Connection, Incoming, Request, cancelled, choosing};
pub(crate) use self::session::work;
