//! Reviews: files put before the developer for a single decision.

mod document;
mod review;
mod rounds;
mod subject;

pub use self::review::{Outcome, Review, ReviewDecision, ReviewFile};
pub use self::rounds::Reviews;
pub use self::subject::{ReviewSubject, Reviewed};
