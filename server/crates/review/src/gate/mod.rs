//! The one gate: every agent's proposals come through here, under one policy, and are decided here.

mod conflict;
mod decide;
mod decision;
mod patch;
mod policy;
mod preview;
mod propose;

pub use self::conflict::Overlaps;
pub use self::decide::Gate;
pub use self::decision::{Allowance, Amendment, Decision, Selection};
pub use self::preview::Preview;
pub use self::propose::NewProposal;
