//! One adapter for each kind of forge. No forge is named outside its own file and this list.

mod gitea;
mod github;
mod gitlab;

use crate::forge::Kind;

pub const KINDS: [&Kind; 3] = [&github::KIND, &gitlab::KIND, &gitea::KIND];
