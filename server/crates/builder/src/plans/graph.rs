//! The plan as a graph of what its steps need and produce. Pure: the workspace is passed in.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use countersign_review::steps::{Step, StepId, StepState};
use countersign_text::visible::one_line;

/// Whether the workspace has a file or folder of this name.
pub type Has<'a> = &'a dyn Fn(&str) -> bool;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanFault {
    pub step: StepId,
    pub kind: FaultKind,
    /// The need or the product.
    pub name: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    Unsupplied,
    Cycle,
    ClaimedTwice,
}

/// What is wrong with the steps that have not begun. One that has may have used its inputs up.
pub fn faults(steps: &[Step], has: Has<'_>) -> Vec<PlanFault> {
    let mut faults = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        let mut add = |kind, name: &str, what: String| {
            let message = format!("Step {} {what}", at + 1);
            faults.push(PlanFault { step: step.id, kind, name: name.to_owned(), message });
        };
        if !matches!(step.state, StepState::Pending | StepState::Undone) {
            continue;
        }
        for need in step.needs.iter().filter(|need| !is_supplied(steps, at, need, has)) {
            let later = (at + 1..steps.len()).find(|later| gives(&steps[*later], need));
            let (kind, why) = match later {
                None => (
                    FaultKind::Unsupplied,
                    "which neither the workspace nor an earlier step supplies".to_owned(),
                ),
                Some(later) if depends(steps, later, at) => (
                    FaultKind::Cycle,
                    format!("from step {}, which depends on it: a cycle", later + 1),
                ),
                Some(later) => {
                    (FaultKind::Unsupplied, format!("which step {} produces too late", later + 1))
                }
            };
            add(kind, need, format!("needs {}, {why}", one_line(need, 200)));
        }
        // A step that needs what it produces revises it.
        for product in step.produces.iter().filter(|product| !lists(&step.needs, product)) {
            if let Some(first) = steps[..at].iter().position(|it| lists(&it.produces, product)) {
                let what = format!(
                    "produces {}, as step {} does; to revise it, list it as a need too",
                    one_line(product, 200),
                    first + 1
                );
                add(FaultKind::ClaimedTwice, product, what);
            }
        }
    }
    faults
}

/// The first fault of `new` that `old` did not have.
pub(super) fn added_fault(old: &[Step], new: &[Step], has: Has<'_>) -> Option<PlanFault> {
    // The active step is not checked, yet what it lacks is nothing new.
    let mut old = old.to_vec();
    old.iter_mut().filter(|step| step.is_left()).for_each(|step| step.state = StepState::Pending);
    let known = faults(&old, has);
    let is_known =
        |fault: &PlanFault| known.iter().any(|it| (it.step, &it.name) == (fault.step, &fault.name));
    faults(new, has).into_iter().find(|fault| !is_known(fault))
}

/// Whether the step at `at` will have `need` when its turn comes.
pub(super) fn is_supplied(steps: &[Step], at: usize, need: &str, has: Has<'_>) -> bool {
    has(need) || supplier(steps, at, need).is_some()
}

/// A completed step's word stands for a named result, but not for a file that is gone.
pub(super) fn supplier<'a>(steps: &'a [Step], at: usize, need: &str) -> Option<&'a Step> {
    let supplies = |(own, step): &(usize, &Step)| match step.state {
        StepState::Done => !is_file(need) && lists(&step.produces, need),
        _ => *own < at && gives(step, need),
    };
    steps.iter().enumerate().rfind(supplies).map(|(_, step)| step)
}

fn depends(steps: &[Step], from: usize, on: usize) -> bool {
    let (mut seen, mut next) = (BTreeSet::from([from]), vec![from]);
    while let Some(at) = next.pop().filter(|_| !seen.contains(&on)) {
        let feeds = |other: &usize| steps[at].needs.iter().any(|need| gives(&steps[*other], need));
        next.extend((0..steps.len()).filter(feeds).filter(|other| seen.insert(*other)));
    }
    seen.contains(&on)
}

/// Whether a step produces this, a folder around it, or something in it.
fn gives(step: &Step, need: &str) -> bool {
    let mut products = step.produces.iter().map(|product| key(product));
    products.any(|product| product.starts_with(key(need)) || key(need).starts_with(product))
}

/// The files that a step promises and the workspace does not have.
pub fn owed<'a>(step: &'a Step, has: Has<'_>) -> Vec<&'a str> {
    // Models also write such things as "updated stats.py".
    let is_there = |name: &str| has(name) || name.split_whitespace().next_back().is_some_and(has);
    step.produces.iter().map(String::as_str).filter(|it| is_file(it) && !is_there(it)).collect()
}

/// Whether a name reads as a path, and not as a named result.
pub(crate) fn is_file(name: &str) -> bool {
    let extension = name.trim().rsplit_once('.').map_or("", |(_, extension)| extension);
    let has_extension = extension.chars().all(|it| it.is_ascii_alphanumeric())
        && extension.contains(|it: char| it.is_ascii_alphabetic());
    let has_folder = name.contains('/') && !name.trim().contains(' ');
    let is_sentence = name.split_whitespace().count() > 3 || name.contains("()");
    (has_extension || has_folder) && !is_sentence && !name.contains('*') && !name.contains("://")
}

pub(super) fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|own| key(own) == key(name))
}

/// `./out/` and `out` are one name.
pub(super) fn key(name: &str) -> &Path {
    let name = name.trim();
    Path::new(name.strip_prefix("./").filter(|rest| !rest.is_empty()).unwrap_or(name))
}

/// A flowchart in which each name stands between the steps that produce and need it.
pub(super) fn mermaid(steps: &[Step]) -> String {
    let (mut chart, mut names) = ("flowchart TD\n".to_owned(), Vec::new());
    for (step, number) in steps.iter().zip(1..) {
        let _ = writeln!(chart, "  s{number}[\"Step {number}, {}\"]", label(&step.title));
        let needs = step.needs.iter().map(|name| (name, true));
        for (name, is_need) in needs.chain(step.produces.iter().map(|name| (name, false))) {
            let node = names.iter().position(|known| *known == key(name)).unwrap_or_else(|| {
                let _ = writeln!(chart, "  n{}([\"{}\"])", names.len(), label(name));
                names.push(key(name));
                names.len() - 1
            });
            let _ = match is_need {
                true => writeln!(chart, "  n{node} --> s{number}"),
                false => writeln!(chart, "  s{number} --> n{node}"),
            };
        }
    }
    chart
}

/// Anything that could be Mermaid, Markdown or HTML becomes an entity code.
fn label(text: &str) -> String {
    let escape = |character: char| match character {
        _ if character.is_alphanumeric() || " ,./".contains(character) => character.to_string(),
        _ => format!("#{};", u32::from(character)),
    };
    // Mermaid takes this word for a statement wherever it stands on a line.
    one_line(text, 60)
        .chars()
        .map(escape)
        .collect::<String>()
        .replace("direction ", "direction#32;")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From "needs > produces; needs > produces".
    fn steps(plan: &str) -> Vec<Step> {
        let names = |list: &str| list.split_whitespace().map(str::to_owned).collect();
        let step = |(text, id): (&str, u32)| {
            let (needs, produces) = text.split_once('>').unwrap();
            let (needs, produces) = (names(needs), names(produces));
            Step { needs, produces, ..Step::new(StepId(100 + id), format!("S{id}")) }
        };
        plan.split(';').zip(1..).map(step).collect()
    }

    fn check(plan: &str) -> Vec<String> {
        let found = faults(&steps(plan), &|name| name == "have.txt");
        found.iter().map(|it| format!("{} {:?} {}", it.step.0 - 100, it.kind, it.name)).collect()
    }

    #[test]
    fn the_workspace_and_earlier_steps_supply_needs() {
        assert_eq!(check("have.txt > ./a.txt out/; a.txt out/b.txt > a.txt; a.txt >"), [""; 0]);
        assert_eq!(
            check("> out.txt; out none.txt >"),
            ["2 Unsupplied out", "2 Unsupplied none.txt"]
        );
        assert_eq!(check("a >; > a"), ["1 Unsupplied a"]);
        assert_eq!(check("a > a"), ["1 Unsupplied a"]);
    }

    #[test]
    fn cycles_and_double_claims_are_found() {
        assert_eq!(check("c > a; a > b; b > c"), ["1 Cycle c"]);
        assert_eq!(check("> a.txt; > ./a.txt"), ["2 ClaimedTwice ./a.txt"]);
    }

    #[test]
    fn a_completed_step_does_not_supply_a_file_that_is_gone() {
        let mut plan = steps("> a.txt notes; a.txt notes >");
        plan[0].state = StepState::Done;
        let names: Vec<_> = faults(&plan, &|_| false).into_iter().map(|it| it.name).collect();
        assert_eq!(names, ["a.txt"]);
    }

    #[test]
    fn paths_are_told_from_named_results() {
        assert!(
            ["a.rs", "my notes.md", ".gitignore", "out/", "./Makefile"].into_iter().all(is_file)
        );
        let named = [
            "commits",
            "v1.2",
            "a pass/fail list",
            "src/*.rs",
            "The data. All of it",
            "Understanding of mean() in stats.py",
        ];
        assert!(!named.into_iter().any(is_file));
    }

    #[test]
    fn labels_stay_text() {
        assert_eq!(label("\"]\n<b>`%%#1;"), "#34;#93; #8629; #60;b#62;#96;#37;#37;#35;1#59;");
    }
}
