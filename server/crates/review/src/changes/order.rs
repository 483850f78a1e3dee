//! The order in which changed files are read: what needs care, code, tests, and what is folded.

use std::collections::HashMap;
use std::path::Path;

use bstr::ByteSlice;
use countersign_workspace::{Home, Workspace, is_run_unasked};

use super::file::{ChangedFile, ChangedHunk};
use crate::proposals::FileChange;
use crate::weakening::{is_test, weakening};

const MOVED: &str = "code that was only moved";

/// Puts the files in reading order, and folds those whose code only moved.
pub fn arrange(workspace: &Workspace, files: &mut [ChangedFile]) {
    fold_moves(files.iter_mut().collect());
    files.sort_by_cached_key(|file| reading_order(workspace, file));
}

/// Files are read in the order of these strings.
pub fn reading_order(workspace: &Workspace, file: &ChangedFile) -> String {
    let name = workspace.slashed(&file.path);
    let rank = match (&file.care, file.folded) {
        (Some(_), _) => 0,
        (_, Some(_)) => 3,
        _ => 1 + u8::from(is_test(&name.to_lowercase())),
    };
    format!("{rank} {} {name}", file.folded.unwrap_or_default())
}

/// Folds the files whose code only moved, within this list, and unfolds those for which that is no
/// longer so. Returns the files that it changed.
pub fn fold_moves(files: Vec<&mut ChangedFile>) -> Vec<&mut ChangedFile> {
    // For each block of lines, how many more times it was added than removed.
    let mut balance = HashMap::<Vec<&str>, isize>::new();
    for hunk in files.iter().flat_map(|file| &file.hunks) {
        *balance.entry(block(hunk, '+')).or_default() += 1;
        *balance.entry(block(hunk, '-')).or_default() -= 1;
    }
    let is_move = |hunk: &ChangedHunk| {
        let blocks = ['+', '-'].map(|sign| block(hunk, sign));
        // A line or two that change places are a change of order, which matters.
        let has_moved = |block: &Vec<&str>| block.len() >= 3 && balance[block] == 0;
        blocks.iter().any(has_moved) && blocks.iter().all(|it| it.is_empty() || has_moved(it))
    };
    let moved = Vec::from_iter(files.iter().map(|file| file.hunks.iter().all(is_move)));
    let refolded = files.into_iter().zip(moved).filter_map(|(file, is_moved)| {
        let own = file.folded.filter(|reason| *reason != MOVED);
        let folded = own.or(is_moved.then_some(MOVED)).filter(|_| file.care.is_none());
        (std::mem::replace(&mut file.folded, folded) != folded).then_some(file)
    });
    refolded.collect()
}

/// Why a change needs care, if it does.
pub fn care(home: &Home, workspace: &Workspace, change: &FileChange) -> Option<String> {
    let paths = || change.renamed_to.iter().chain([&change.path]).map(|it| workspace.relative(it));
    if paths().any(|path| is_run_unasked(home, path)) {
        return Some("other tools run it without asking".to_owned());
    }
    weakening(&workspace.root, change)
        .map(|how| format!("it may weaken a test or a check: it {how}"))
}

/// Why a file is folded whatever the other files hold, if it is. `old` is its text on that side.
pub fn folded(path: &Path, old: &[u8], hunks: &[ChangedHunk]) -> Option<&'static str> {
    const LOCKS: &[&str] = &[".lock", "-lock.json", "-lock.yaml", ".lockb", ".lock.json", "go.sum"];
    const BUILT: &[&str] = &[".min.js", ".min.css", ".js.map", ".css.map", ".pb.go", "_pb2.py"];
    /// Where indentation is meaning.
    const INDENTED: &[&str] = &[".py", ".pyi", ".yml", ".yaml", ".hs", ".nim", ".mk", "Makefile"];
    let name = path.to_string_lossy();
    let is_among = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    // Only the old side counts, so that an agent cannot fold a file by writing the mark.
    let is_marked = old
        .lines()
        .take(5)
        .any(|line| line.contains_str("@generated") || line.contains_str("DO NOT EDIT"));
    let is_layout = |hunk: &ChangedHunk| {
        let [added, removed] = ['+', '-'].map(|sign| {
            let lines = hunk.lines(sign).map(|line| line.trim_end_matches('␍').trim_end());
            let lines = lines.map(|line| if is_among(INDENTED) { line } else { line.trim_start() });
            Vec::from_iter(lines.filter(|line| !line.is_empty()))
        });
        hunk.note.is_none() && added == removed
    };
    match () {
        () if is_among(LOCKS) => Some("lock files"),
        () if is_among(BUILT) || is_marked => Some("generated files"),
        () => hunks.iter().all(is_layout).then_some("white space only"),
    }
}

/// The lines that a hunk adds or removes, without the blank ones.
fn block(hunk: &ChangedHunk, sign: char) -> Vec<&str> {
    hunk.lines(sign).filter(|line| !line.trim().is_empty()).collect()
}
