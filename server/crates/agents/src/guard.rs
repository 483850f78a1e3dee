//! Keeps an agent from deciding for the developer.

use std::path::Path;

use countersign_workspace::developers_act;

/// What [`countersign_workspace::RUN_VARIABLE`] holds for an agent that only answers a question.
pub const NO_RUN: &str = "ask";

/// The reason that is given for denying such a command.
pub const SELF_APPROVAL: &str = "Only the developer runs that command of Countersign's, so a command \
    that mentions it is denied.";

/// Whether a command holds a call such as `countersign approve`, however it is quoted or nested.
pub fn decides_for_the_developer(command: &str) -> bool {
    let bare = command.replace(['\'', '"', '\\'], "");
    bare.split([';', '&', '|']).any(|simple| {
        let words = simple.split(|c: char| c.is_whitespace() || "()`{}[],=".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        (1..words.len())
            .any(|at| developers_act(&words[at..]).is_some() && is_this_program(words[at - 1]))
    })
}

/// Whether a word of a command names Countersign.
pub fn is_this_program(word: &str) -> bool {
    let own = std::env::current_exe().unwrap_or_default();
    Path::new(word).file_name().is_some_and(|name| name == "countersign" || own.ends_with(name))
}
