//! Pull requests: [`open`] makes a review of one and brings its threads in as comments, and a
//! [`Post`] publishes the drafts. Everything here is synchronous.

mod adapters;
mod commits;
mod forge;
mod http;
mod import;
mod link;
mod open;
mod patch;
mod placing;
mod post;
mod preview;
mod project;
mod publish;
mod record;
mod settle;
mod token;
mod wording;

pub use forge::{Listing, PostVerdict};
pub use open::{OpenRequest, is_elsewhere, open, open_in_work_tree, open_requests};
pub use post::Post;
