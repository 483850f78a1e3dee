//! The many ways to spell one name. Guards compare names only after folding them, on every system,
//! since Linux too can have a disk of Windows or macOS mounted.

use std::path::{Component, Path};

/// The names in a path, each folded.
pub(crate) fn parts(path: &Path) -> impl DoubleEndedIterator<Item = String> {
    path.iter().map(|part| fold(&part.to_string_lossy()))
}

/// Whether `path` is `folder` or lies in it, however either is spelled.
pub(crate) fn is_within(path: &Path, folder: &Path) -> bool {
    let mut path = parts(path);
    parts(folder).all(|part| path.next() == Some(part))
}

/// The plain name, in lower case, that some file system takes this one for.
fn fold(name: &str) -> String {
    let mut name = match name.is_ascii() {
        true => name.to_ascii_lowercase(),
        // By way of capitals, `ſ` becomes `s` and `ﬁ` becomes `fi`.
        false => name.replace(is_ignored_by_macos, "").to_uppercase().to_lowercase(),
    };
    // What follows a colon names a stream of the file, and `::$DATA` is its content.
    if let Some(colon) = name.find(':').filter(|_| cfg!(windows) || name.contains(":$")) {
        name.truncate(colon);
    }
    name.truncate(name.trim_end_matches(['.', ' ']).len());
    // Windows gives `.git` the short name `GIT~1`.
    match name.as_bytes() {
        [start @ .., b'~', b'1'..=b'9'] if start.len() <= 6 && !start.contains(&b'.') => {
            format!(".{}", &name[..start.len()])
        }
        _ => name,
    }
}

fn is_ignored_by_macos(character: char) -> bool {
    matches!(character, '\u{200C}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{206A}'..='\u{206F}' | '\u{FEFF}')
}

/// Why Windows would take a name in this path for something other than a file of that name.
pub(crate) fn misread_by_windows(path: &Path) -> Option<&'static str> {
    let mut names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.find_map(|name| {
        let name = name.as_os_str().to_string_lossy();
        if name.contains(':') {
            Some("what follows a colon is a stream inside a file")
        } else if name.ends_with(['.', ' ']) {
            Some("a dot or a space at the end of a name is dropped")
        } else if name.contains(|it: char| it < ' ' || "<>\"|?*".contains(it)) {
            Some("a name cannot hold a control character or any of < > \" | ? *")
        } else {
            is_device(&name).then_some("that name stands for a device")
        }
    })
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_lowercase();
    let port = stem.strip_prefix("com").or(stem.strip_prefix("lpt"));
    ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&&*stem)
        || port.is_some_and(|it| it.chars().count() == 1 && "123456789¹²³".contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_folds_to_the_name_that_it_can_reach() {
        for (plain, spellings) in [
            (".git", ".GIT|.git.|.git . |GIT~1|git~1.|.git::$INDEX_ALLOCATION|.g\u{200C}it"),
            (".vscode", ".VSCode|.v\u{17F}code|VSCODE~1|\u{FEFF}.vscode"),
            (".env", ".env::$DATA|ENV~1"),
        ] {
            spellings.split('|').for_each(|name| assert_eq!(fold(name), plain, "{name}"));
        }
        for name in [".github", "git", ".git~1", "git~", "git~10", "notes.txt~1", "é"] {
            assert_eq!(fold(name), name);
        }
    }

    #[test]
    fn names_that_windows_misreads_are_told_from_their_neighbours() {
        let is_misread = |path| misread_by_windows(Path::new(path)).is_some();
        for path in ["NUL", "src/aux.c", "Com1 .txt", "lpt²", "ab:c", "a./b", "a ", "a?", "a\n"] {
            assert!(is_misread(path), "{path}");
        }
        for path in ["null", "auxiliary.c", "com", "com10", "a.con", "../a", "./.a", "a b"] {
            assert!(!is_misread(path), "{path}");
        }
    }
}
