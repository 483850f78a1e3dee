//! A local index of a workspace, and search over it. Everything here is synchronous, and nothing
//! reaches the network: vectors and fetched pages are handed in.

mod added;
mod chunk;
pub mod convert;
mod database;
mod definitions;
mod html;
mod index;
mod lookup;
mod matching;
mod query;
mod rank;
mod refresh;
mod role;
mod section;
mod synonyms;
mod words;

pub use added::Added;
pub use definitions::summary;
pub use html::html_to_markdown;
pub use index::{Index, Progress};
pub use query::{By, Passage, Query, Ranked, Skipped, Space, Summary};
pub use role::Role;
