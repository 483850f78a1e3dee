//! What the words of a goal name: files, and checks that are to pass.

use std::path::PathBuf;

use countersign_workspace::process::on_path;

use crate::plans::graph::is_file;

/// A goal that is no longer, and names a file that exists, is tried in one step.
const LONGEST_SMALL: usize = 400;

pub(super) fn is_small(goal: &str, has: &dyn Fn(&str) -> bool) -> bool {
    let named = files(goal).iter().filter(|path| has(&path.to_string_lossy())).count();
    goal.len() <= LONGEST_SMALL && !goal.contains("://") && (1..=3).contains(&named)
}

/// The words that read as paths, whether or not there are such files.
pub(super) fn files(goal: &str) -> Vec<PathBuf> {
    let words = goal.split(|it: char| it.is_whitespace() || "`'\"()[],;:".contains(it));
    let mut paths = Vec::new();
    for path in words
        .map(|word| word.trim_end_matches(['.', '?', '!']))
        .filter(|word| is_file(word))
        .map(PathBuf::from)
    {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// The project's `checks` that the goal quotes, and each command in backticks that it says is to pass.
pub(super) fn checks(goal: &str, known: &[String]) -> Vec<String> {
    let parts = Vec::from_iter(goal.split('`'));
    let quoted = (1..parts.len().saturating_sub(1)).step_by(2).filter(|at| {
        let (command, mut after) = (parts[*at], parts[at + 1].split_whitespace().take(3));
        let program = command.split(' ').next().unwrap_or_default();
        let is_command =
            program.starts_with("./") || (command.contains(' ') && on_path(program).is_some());
        let is_to_pass =
            after.any(|word| ["pass", "succeed"].iter().any(|verb| word.starts_with(verb)));
        known.iter().any(|check| check == command) || (is_command && is_to_pass)
    });
    quoted.map(|at| parts[at].to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_names_files_and_checks() {
        let goal = "Fix mean() in `src/stats.py`, see notes.md. Keep `make all`; `sh check.sh` must pass. \
            Never run `rm -r build`. `x + 1` passes, and so does `test_mean` pass.";
        assert_eq!(files(goal), ["src/stats.py", "notes.md", "check.sh"].map(PathBuf::from));
        let check = if cfg!(windows) { "cmd check.sh" } else { "sh check.sh" };
        let goal = goal.replace("sh check.sh", check);
        assert_eq!(checks(&goal, &["make all".to_owned()]), ["make all", check]);
    }
}
