//! Reviews: files, a branch or some commits, put before the developer for a single decision.
//!
//! An open review stores what it compares, and not the result. Its [`Versions`] are fetched anew
//! whenever they are wanted, and a [`Listing`] takes from them what has been read.

mod copies;
mod document;
mod keep;
mod listed;
mod listing;
mod pair;
mod reading;
mod review;
mod rounds;
mod shown;
mod subject;
mod versions;

pub use self::copies::ReviewCopy;
pub use self::listed::ListedFile;
pub use self::listing::Listing;
pub use self::review::{Outcome, Review, ReviewDecision, ReviewFile};
pub use self::rounds::Reviews;
pub use self::subject::ReviewSubject;
pub use self::versions::Versions;
