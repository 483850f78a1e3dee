//! The commands that only the developer may run. They refuse inside a run, and hooks deny them.

/// The words of each command after `countersign`, and what it does.
const COMMANDS: &[(&str, &str)] = &[
    ("approve", "approve"),
    ("deny", "deny"),
    ("keep", "keep a change"),
    ("revert", "revert a change"),
    ("take-back", "take back a decision"),
    ("redo", "redo a run"),
    ("send", "send the drafts"),
    ("post", "post a review"),
    ("comment apply", "apply a comment"),
    ("comment delete", "delete a comment"),
    ("comment edit", "rewrite a draft"),
    ("comment place", "move a comment"),
    ("mode", "choose the mode"),
    ("trust", "trust a project"),
    ("setup", "change a setup"),
    ("restore", "restore a backup"),
    ("index add", "change what the index covers"),
    ("index remove", "change what the index covers"),
    ("recipe save", "save a recipe"),
    ("build", "start a build"),
    ("repair", "start a repair"),
    ("resume", "resume a run"),
    ("demo", "run the demo"),
];

/// What the command does, if the words after `countersign` begin one of the developer's own.
pub fn developers_act(words: &[&str]) -> Option<&'static str> {
    let is_it = |command: &str| words.starts_with(&Vec::from_iter(command.split(' ')));
    COMMANDS.iter().find(|(command, _)| is_it(command)).map(|(_, act)| *act)
}
