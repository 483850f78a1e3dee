//! Finds the faults in a check's output, in the forms that common compilers and linters print.

use std::path::{Path, PathBuf};
use std::str::Lines;
use std::sync::LazyLock;

use countersign_workspace::Workspace;
use regex::Regex;

use super::faults::{CodeFault, inside};
use super::rustc;
use crate::command::{Ending, Outcome};

/// A check's faults, and its output as a person would see it. The exit status decides: a check
/// that passes has no fault, and one that fails has at least one.
pub(super) fn read(
    workspace: &Workspace,
    check: &str,
    outcome: &Outcome,
) -> (Vec<CodeFault>, String) {
    let failure = match outcome.ending {
        Ending::Exited(0) => return Default::default(),
        Ending::Exited(status) => format!("`{check}` exited with status {status}"),
        Ending::TimedOut => format!("`{check}` ran out of time"),
    };
    let (mut faults, mut shown) = (Vec::new(), String::new());
    let output = COLOUR.replace_all(&outcome.output, "");
    let (mut previous, mut said) = ("", std::collections::HashSet::new());
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        match rustc::read(workspace, line) {
            // Cargo reports the same for each target that holds the file.
            Some((fault, text)) if said.insert(text.clone()) => {
                faults.extend(fault);
                shown += &text;
            }
            Some(_) => {}
            None => {
                let is_new = |_: &CodeFault| said.insert(format!("{previous}{line}"));
                faults.extend(in_text(workspace, previous, line, lines.clone()).filter(is_new));
                shown.extend([line, "\n"]);
                previous = line;
            }
        }
    }
    if faults.iter().any(|fault| fault.is_error) {
        faults.retain(|fault| fault.is_error);
    }
    if faults.is_empty() {
        faults.push(CodeFault::new(PathBuf::new(), 0, failure, true));
    }
    (faults, shown)
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[mK]"));

/// The forms in which tools print a fault. Each captures the file, the line and the rest.
static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [
        r"^(\S.*?)\((\d+),\d+\): ?(.*)",
        r"^\s*(?:--> |vet: |thread .* panicked at )?([^\s:][^:]*):(\d+)(?::\d+)?(?::| - |$)(.*)",
        r#"^(?:\*\*\*)?\s*File "(.+)", line (\d+)()$"#,
    ]
    .map(pattern)
});

fn in_text(
    workspace: &Workspace,
    previous: &str,
    line: &str,
    later: Lines<'_>,
) -> Option<CodeFault> {
    let is_prose = |line: &&str| line.starts_with(|first: char| !first.is_whitespace());
    FORMS.iter().find_map(|form| {
        let (_, [file, number, rest]) = form.captures(line)?.extract();
        let message = match rest.trim() {
            "" if line.trim_start().starts_with("-->") => previous,
            // A panic's message, and Python's, stands under the place and any quoted code.
            "" => later.clone().take(10).find(is_prose).unwrap_or("a fault is reported here"),
            rest => rest,
        };
        if ["note", "help", "info"].iter().any(|aside| message.starts_with(aside)) {
            return None;
        }
        let is_error = !message.starts_with("warning");
        let path = inside(workspace, Path::new(file))?;
        Some(CodeFault::new(path, number.parse().ok()?, message.to_owned(), is_error))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(status: i32, output: &str, expected: &[&str]) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a b.x"), "").unwrap();
        let outcome = Outcome { ending: Ending::Exited(status), output: output.into() };
        let (faults, _) = read(&Workspace::at(folder.path()).unwrap(), "make", &outcome);
        assert_eq!(Vec::from_iter(faults.iter().map(CodeFault::to_string)), expected, "{output}");
    }

    #[test]
    fn the_common_forms_are_read() {
        check(2, "a b.x(3,7): error TS1: no\r\n", &["a b.x:3: error TS1: no"]);
        check(2, "\x1b[96ma b.x\x1b[0m:3:7 - error TS1: no\n", &["a b.x:3: error TS1: no"]);
        check(1, "vet: ./a b.x:3:7: no\na b.x:4: no\n", &["a b.x:3: no", "a b.x:4: no"]);
        check(
            1,
            "error[E1]: no\n  --> a b.x:3:7\nnote: see\n --> a b.x:1:1\n",
            &["a b.x:3: error[E1]: no"],
        );
        check(
            1,
            "***   File \"./a b.x\", line 3\n    f(:\nSyntaxError: no\n",
            &["a b.x:3: SyntaxError: no"],
        );
        check(1, "thread 'a' (7) panicked at a b.x:3:7:\nno\n", &["a b.x:3: no"]);
    }

    #[test]
    fn warnings_count_only_where_nothing_else_explains_the_failure() {
        check(1, "a b.x:1:1: warning: hm\na b.x:2:1: error: no\n", &["a b.x:2: error: no"]);
        check(1, "a b.x:1:1: warning: hm\n", &["a b.x:1: warning: hm"]);
        check(0, "a b.x:2:1: error: no\n", &[]);
    }

    #[test]
    fn a_failure_that_names_no_file_of_the_workspace_is_one_fault() {
        check(3, "12:30:01: no\n/etc/passwd:1:1: no\n", &["`make` exited with status 3"]);
    }

    proptest::proptest! {
        #[test]
        fn any_output_of_a_failed_check_is_a_fault(
            output in r#"(Cargo\.toml|:|\(|\)|,|0|1|99999999999999999999999| |é|\n|error|warning|-->|File "|", line |\{"reason":"compiler-message"|\}){0,40}"#,
        ) {
            let outcome = Outcome { ending: Ending::Exited(1), output };
            let workspace = Workspace::at(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
            proptest::prop_assert!(!read(&workspace, "make", &outcome).0.is_empty());
        }
    }
}
