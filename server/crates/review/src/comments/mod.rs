//! Comments: their threads, where each is today, and how they reach an agent.

mod comment;
mod departure;
mod document;
mod feedback;
mod follow;
mod forge_threads;
mod place;
mod progress;
mod target;
mod threads;

pub use self::comment::{
    Author, Comment, CommentKind, CommentState, ForgeNote, ForgeThread, Reply,
};
pub use self::document::comments_document;
pub use self::feedback::{Feedback, Listed};
pub use self::forge_threads::{ForgeThreads, NewThread, Published};
pub use self::place::{Anchor, Placed};
pub use self::progress::{Delivery, DeliveryState};
pub use self::target::Target;
pub use self::threads::{Comments, LIMIT, NewComment};
