//! Keeps an agent from deciding for the developer.

use countersign_workspace::developers_act;

/// What [`countersign_workspace::RUN_VARIABLE`] holds for an agent that only answers a question.
pub const NO_RUN: &str = "ask";

/// The reason that is given for denying such a command.
pub const SELF_APPROVAL: &str = "Only the developer runs that command of Countersign's, so a command \
    that mentions it is denied.";

/// Whether a command holds a call such as `countersign approve`, however it is quoted or nested.
pub fn decides_for_the_developer(command: &str) -> bool {
    // A POSIX shell escapes with a backslash. In Windows' shells that parts the names of a path, and
    // a backtick or a caret escapes.
    let unquoted = command.replace(['\'', '"'], "");
    has_developers_call(&unquoted.replace('\\', ""))
        || has_developers_call(&unquoted.replace(['`', '^'], ""))
}

fn has_developers_call(bare: &str) -> bool {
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
    let (own, name) = (bare_name(&own.to_string_lossy()), bare_name(word));
    name == "countersign" || (name == own && !name.is_empty())
}

/// A program's name without its folder, its case and its `.exe`, which some systems do not mind.
fn bare_name(path: &str) -> String {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_found_in_the_words_of_any_shell() {
        for command in [
            r"c\ountersign app\rove p1",
            r"echo `countersign keep --all`",
            r"Countersign approve p1",
            r"& 'C:\Program Files\Countersign\countersign.exe' approve p1",
            r".\COUNTERSIGN.EXE ke`ep --all",
            r"cmd /c counter^sign approve p1",
        ] {
            assert!(decides_for_the_developer(command), "{command}");
        }
        for command in [r"countersign.exe unread", r"C:\countersign\other.exe approve"] {
            assert!(!decides_for_the_developer(command), "{command}");
        }
    }
}
