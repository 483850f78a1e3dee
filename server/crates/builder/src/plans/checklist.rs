//! Reads a plan back from its document, once the developer has edited the checklist.

use countersign_review::proposals::Subject;
use countersign_review::runs::Status;
use countersign_review::steps::{NewStep, Step, StepState, Steps};
use countersign_review::{Peer, RunId};
use countersign_text::visible::one_line;
use countersign_workspace::{Error, Result, fail};

use super::document::{REMARKS, STEPS, inline};
use super::ledger::Plan;

/// Takes the pending steps from the developer's version of a plan document, and says whether they
/// changed. A plan that waits is withdrawn, since a decision binds to its exact content.
pub fn edit_plan(peer: &Peer, id: RunId, document: &str) -> Result<bool> {
    peer.atomically(|| {
        let mut run = peer.runs().get(id)?;
        let items = match checklist(document) {
            Some(items) => items,
            None if run.steps.is_empty() => return Ok(false),
            None => fail!("the document has no line `{STEPS}`, under which the steps must stand"),
        };
        let list = edited(&mut run.steps, items)?;
        if list == *run.steps {
            return Ok(false);
        }
        if run.status == Status::Done {
            fail!("run {id} is done");
        }
        Plan::change(peer, id, |plan| {
            // The same steps, but the new ones' ids are now used up.
            plan.steps = run.steps;
            plan.take_edited(list);
        })?;
        peer.runs().log(id, "the developer changed the plan")?;
        peer.proposals().withdraw_all(id, |it| matches!(it.subject, Subject::Plan { .. }))?;
        Ok(true)
    })
}

/// The steps of a document, each with whether it is pending. `None` if it has no such section.
fn checklist(document: &str) -> Option<Vec<(NewStep, bool)>> {
    // Text that is pasted from a page has no-break spaces.
    let document = document.replace('\u{a0}', " ");
    let lines: Vec<_> = document.lines().map(str::trim_end).collect();
    // What waits comes earlier, and may hold any text.
    let section = &lines[lines.iter().rposition(|line| *line == STEPS)? + 1..];
    let mut items: Vec<(NewStep, bool)> = Vec::new();
    for line in unwrapped(section.iter().copied().take_while(|line| !line.starts_with("## "))) {
        let text = without_marker(line.trim_start());
        let has_box = ["[ ]", "[x]", "[X]"].iter().any(|mark| text.starts_with(mark));
        if let Some((step, _)) = items.last_mut().filter(|_| is_indented(&line) && !has_box) {
            match text.split_once(':') {
                Some(("needs", list)) => step.needs = names(list),
                Some(("produces", list)) => step.produces = names(list),
                _ => {}
            }
            continue;
        }
        let checked = ["[x]", "[X]"].iter().find_map(|mark| text.strip_prefix(mark));
        let text = checked.or(text.strip_prefix("[ ]")).unwrap_or(text);
        // A formatter may write emphasis with the other mark.
        let remarked = REMARKS.iter().find_map(|(state, remark)| {
            let title = text.strip_suffix(remark).or(text.strip_suffix(&remark.replace('*', "_")));
            title.zip(Some(*state))
        });
        let title = plain(remarked.map_or(text, |(title, _)| title));
        if !title.is_empty() {
            let has_begun = remarked.is_some_and(|(_, state)| state != StepState::Skipped);
            items.push((NewStep::titled(&title), checked.is_none() && !has_begun));
        }
    }
    Some(items)
}

/// The lines, with each item that an editor or a formatter has wrapped on one line again.
fn unwrapped<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for line in lines {
        let text = line.trim_start();
        let starts_item = without_marker(text) != text
            || ["[ ]", "needs:", "produces:"].iter().any(|start| text.starts_with(start));
        match joined.last_mut().filter(|last| !last.is_empty()) {
            Some(last) if is_indented(line) && !starts_item => last.extend([" ", text]),
            _ => joined.push(line.to_owned()),
        }
    }
    joined
}

fn is_indented(line: &str) -> bool {
    line.starts_with(char::is_whitespace)
}

/// Splits at each comma that has no backslash.
fn names(list: &str) -> Vec<String> {
    let mut escaped = false;
    let names = list.split(|character| {
        let splits = character == ',' && !escaped;
        escaped = character == '\\' && !escaped;
        splits
    });
    names.map(plain).filter(|name| !name.is_empty()).collect()
}

fn without_marker(line: &str) -> &str {
    let after_number = line.trim_start_matches(|it: char| it.is_ascii_digit());
    let markers = if after_number == line { &['-', '*', '+'][..] } else { &['.', ')'] };
    let rest = after_number.strip_prefix(markers);
    rest.filter(|rest| rest.is_empty() || rest.starts_with(' ')).unwrap_or(line).trim_start()
}

/// Takes out the backslashes that [`inline`] puts in.
fn plain(text: &str) -> String {
    let (mut out, mut characters) = (String::new(), text.trim().chars().peekable());
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && next.is_ascii_punctuation());
        out.push(escaped.unwrap_or(character));
    }
    out
}

/// The document's pending and skipped steps, around those that have begun, which keep their place.
fn edited(old: &mut Steps, items: Vec<(NewStep, bool)>) -> Result<Vec<Step>> {
    let is_open = |step: &Step| matches!(step.state, StepState::Pending | StepState::Skipped);
    let (mut pending, mut begun): (Vec<_>, Vec<_>) = old.iter().cloned().partition(is_open);
    let mut steps = Vec::new();
    let take = |among: &mut Vec<Step>, item: &NewStep| {
        let at = among.iter().position(|step| plain(&inline(&step.title)) == item.title);
        at.map(|at| among.remove(at))
    };
    for (item, is_pending) in items {
        // A step may have begun while the developer was typing.
        if take(&mut begun, &item).is_some() {
            continue;
        }
        if !is_pending {
            let title = one_line(&item.title, 80);
            return Err(Error::conflict(format!("no step that has begun is called \"{title}\""))
                .hint("only pending steps can be changed, and only the Builder checks them off"));
        }
        match take(&mut pending, &item) {
            Some(step) => steps.push(Step { needs: item.needs, produces: item.produces, ..step }),
            None => steps.extend(old.number(vec![item])),
        }
    }
    for (at, step) in old.iter().enumerate().filter(|(_, step)| !is_open(step)) {
        steps.insert(at.min(steps.len()), step.clone());
    }
    if steps.is_empty() {
        return Err(Error::new("a plan needs a step").hint("to drop it, stop the run"));
    }
    Ok(steps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plans::plan_document;
    use countersign_review::runs::{NewRun, RunKind};
    use countersign_workspace::{Home, Workspace};

    /// Edits the document of a plan whose first step is done and whose second has begun since.
    fn check(from: &str, to: &str) -> Result<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        let peer = Peer::open(Home::at(&folder.path().join("home"))?)?;
        let workspace = Workspace::at(folder.path())?;
        let id = peer.runs().start(NewRun::new(&workspace, RunKind::Exec, "test", "goal"))?.id;
        let run = peer.runs().change_steps(id, |steps| {
            let titles = ["A", "B", "1. Use `*x` in C:\\[y]\n_z_", "D"];
            **steps = steps.number(titles.map(NewStep::titled).into());
            steps[0].state = StepState::Done;
            steps[0].summary = Some("- B".into());
            steps[2].needs = vec!["_a_.txt".into(), "b, c".into()];
        })?;
        let text = plan_document(&peer, &run)?.text;
        assert!(text.contains(from), "{text}");
        peer.runs().change_steps(id, Steps::begin_next)?;
        let begun = peer.runs().get(id)?.steps;
        let is_changed = edit_plan(&peer, id, &text.replace(from, to))?;
        let steps = peer.runs().get(id)?.steps;
        assert_eq!(is_changed, *steps != *begun);
        assert_eq!(steps[2], run.steps[2]);
        Ok(steps[3..].iter().map(|it| format!("{} {} {:?}", it.id.0, it.title, it.needs)).collect())
    }

    #[test]
    fn a_save_without_a_change_changes_nothing() {
        assert_eq!(check("D", "D").unwrap(), ["4 D []"]);
        assert_eq!(check("\n", "\r\n").unwrap(), ["4 D []"]);
    }

    #[test]
    fn pending_steps_are_added_changed_and_removed() {
        assert_eq!(check("- [ ] D", "").unwrap(), [""; 0]);
        assert_eq!(check("- [ ] D", "* E\n- [ ] D").unwrap(), ["5 E []", "4 D []"]);
        assert_eq!(check("- [ ] D", "2. F\n   - needs: x").unwrap(), [r#"5 F ["x"]"#]);
    }

    #[test]
    fn a_step_may_be_wrapped_or_indented() {
        assert_eq!(
            check("- [ ] D", "- [ ] E and\n      F\n  needs: x").unwrap(),
            [r#"5 E and F ["x"]"#]
        );
        assert_eq!(
            check("- [ ] D", "- [ ] D\n  -\u{a0}[\u{a0}]\u{a0}E").unwrap(),
            ["4 D []", "5 E []"]
        );
        assert_eq!(check("B\n- [ ] 1", "B _(in progress)_\n- [ ] 1").unwrap(), ["4 D []"]);
    }

    #[test]
    fn steps_without_their_heading_are_not_passed_over() {
        assert!(check("## Steps", "## Tasks").unwrap_err().cause.contains("no line `## Steps`"));
    }

    #[test]
    fn completed_steps_never_change() {
        for (from, to) in [("[x] A", "[x] Z"), ("[ ] D", "[x] D")] {
            assert!(check(from, to).unwrap_err().cause.starts_with("no step that has begun"));
        }
    }

    proptest::proptest! {
        #[test]
        fn any_checklist_has_no_more_steps_than_lines(
            typed in r"(- |\* |1\. |\[ \] |\[x\]|  |\t|needs: |produces:|,|é|\\|\*\(skipped\)\*|\n|\r\n|## |```){0,40}",
        ) {
            let steps = checklist(&format!("# Run\n\n## Steps\n\n{typed}")).unwrap_or_default();
            proptest::prop_assert!(steps.len() <= typed.lines().count());
        }
    }
}
