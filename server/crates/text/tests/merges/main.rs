//! Merges seeded histories of files in which every line has a hidden identity, and counts how
//! often a hunk lands in a wrong place, and how often one that could land is refused.
#![cfg(test)]

mod history;
mod readings;
mod writer;

use std::collections::BTreeMap;
use std::ops::Range;
use std::process::Command;

use countersign_text::merge::merge;

use self::history::History;

#[test]
fn no_hunk_lands_in_a_wrong_place() {
    assert_eq!(total(0..8000, ours).wrong, Vec::<u64>::new());
}

#[test]
fn no_more_clean_cases_are_refused_than_by_git() {
    let [ours, git] = [ours, git].map(|method| total(0..1000, method));
    assert!(ours.refused <= git.refused, "{ours:?}\n{git:?}");
    // Git's wrong results show that the histories are hard, and that a wrong result is noticed.
    assert!(!git.wrong.is_empty());
}

/// `SEEDS=FIRST..END` picks the histories, and `METHOD=git` the method. A single one is printed.
#[test]
#[ignore = "prints a row of the table in docs/undo.md"]
fn table() {
    let seeds = std::env::var("SEEDS").unwrap();
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds: Range<u64> = first.parse().unwrap()..end.parse().unwrap();
    let method = if std::env::var("METHOD").is_ok_and(|name| name == "git") { git } else { ours };
    for (row, Counts { cases, wrong, indistinguishable, clean, refused }) in
        count(seeds.clone(), method)
    {
        let (wrong, seeds) = (wrong.len(), &wrong[..wrong.len().min(5)]);
        println!(
            "{row}: {cases} cases, {wrong} wrong {seeds:?}, {indistinguishable} indistinguishable, \
             {refused} of {clean} clean ones refused"
        );
    }
    if seeds.end == seeds.start + 1 {
        let texts = History::new(seeds.start).texts();
        let merged = method(texts.each_ref().map(String::as_str));
        println!("{}=====\n{}", texts.join("=====\n"), merged.unwrap_or_default());
    }
}

/// Merges the base, the text that the hunk makes of it, and the developer's text.
type Method = fn([&str; 3]) -> Option<String>;

fn ours(texts: [&str; 3]) -> Option<String> {
    let [base, edited, current] = texts.map(str::as_bytes);
    merge(base, edited, current).ok().map(|merged| String::from_utf8(merged).unwrap())
}

fn git(texts: [&str; 3]) -> Option<String> {
    let folder = env!("CARGO_TARGET_TMPDIR");
    for (name, text) in ["base", "edited", "current"].into_iter().zip(texts) {
        // Git would take other line ends for changes.
        std::fs::write(format!("{folder}/{name}"), plain(text)).unwrap();
    }
    let arguments = ["merge-file", "-p", "current", "base", "edited"];
    let output = Command::new("git").args(arguments).current_dir(folder).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
}

fn plain(text: &str) -> String {
    text.lines().flat_map(|line| [line, "\n"]).collect()
}

#[derive(Debug, Default)]
struct Counts {
    cases: usize,
    /// The seeds of the wrong results.
    wrong: Vec<u64>,
    /// The result is right for another history that gives the same three texts.
    indistinguishable: usize,
    /// The cases in which the developer left the hunk's own lines alone.
    clean: usize,
    refused: usize,
}

fn total(seeds: Range<u64>, method: Method) -> Counts {
    count(seeds, method).remove("all").unwrap()
}

fn count(seeds: Range<u64>, method: Method) -> BTreeMap<String, Counts> {
    let mut rows = BTreeMap::<_, Counts>::new();
    for seed in seeds {
        let history = History::new(seed);
        let merged = method(history.texts().each_ref().map(String::as_str)).map(|it| plain(&it));
        let doubtful = merged.as_ref().filter(|merged| !history.is_right(merged));
        let is_wrong = doubtful.is_some_and(|merged| !readings::has_other(&history, merged));
        let direction = if history.is_undo { "undos" } else { "approvals" };
        let (style, edit) = (format!("in {}", history.style.name), format!("to {}", history.edit));
        for row in ["all".to_owned(), direction.to_owned(), style, edit] {
            let row = rows.entry(row).or_default();
            row.cases += 1;
            row.wrong.extend(is_wrong.then_some(seed));
            row.indistinguishable += usize::from(doubtful.is_some() && !is_wrong);
            row.clean += usize::from(history.is_clean());
            row.refused += usize::from(history.is_clean() && merged.is_none());
        }
    }
    rows
}
