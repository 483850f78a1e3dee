//! The way from a sent comment to its answer: which agent it goes to, whether it has arrived, and
//! what that agent then changed. Nothing here talks to an agent. Each asks for what is due to it.

mod answer;
mod message;
mod recipient;
mod send;

pub use self::send::{Deliveries, Sent};
