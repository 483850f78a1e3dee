//! The actions that decide. The first of each list approves, and asks nothing further.

use countersign_review::ProposalId;
use countersign_review::gate::Allowance;
use countersign_review::proposals::{Hunk, HunkKind, Subject};
use countersign_text::visible::one_line;

use crate::lsp::ext::{Action, ActionKind, Amend, Approve, Decide, Deny};
use crate::lsp::view::{RecentRun, View, Waiting};
use countersign_review::runs::RunKind;

/// The actions that approve and deny without asking for anything.
fn pair(what: &str, decide: &Decide) -> [Action; 2] {
    [
        ActionKind::Approve.action(format!("Approve{what}"), Approve(decide.clone())),
        ActionKind::Deny.action(format!("Deny{what}"), Deny(decide.clone())),
    ]
}

/// Approve and deny with a note or a reason.
fn with_words(what: &str, decide: &Decide) -> Vec<Action> {
    vec![
        ActionKind::ApproveWithNote.prompt(
            format!("Approve{what} with a note"),
            None,
            Approve(decide.clone()),
        ),
        ActionKind::DenyWithReason.prompt(
            format!("Deny{what} with a reason"),
            None,
            Deny(decide.clone()),
        ),
    ]
}

pub fn on_hunk(waiting: &Waiting, hunk: &Hunk, uri: &str) -> Vec<Action> {
    let Waiting { proposal, hunks } = waiting;
    // With one hunk in all, these are the proposal's own actions, and are not offered twice.
    let number = (proposal.verdicts.len() > 1).then_some(hunk.number);
    let what = number.map(|number| format!(" hunk {number}")).unwrap_or_default();
    let own = Decide { hunk: number, ..Decide::all_of(proposal.id) };
    let mut actions = Vec::from(pair(&format!("{what}: {}", hunk.title), &own));
    actions.extend(with_words(&what, &own));
    let name = proposal.workspace.name(&hunk.path);
    if matches!(hunk.kind, HunkKind::Change | HunkKind::Create) {
        let amend = Amend { proposal: proposal.id, uri: uri.to_owned(), show: None };
        actions.push(ActionKind::Amend.action(format!("Approve {name} after editing it…"), amend));
    }
    let in_file = hunks.iter().filter(|(other, _)| other.path == hunk.path).count();
    if in_file > 1 && in_file < hunks.len() {
        let [approve, deny] = on_file(proposal.id, uri, &format!(" all {in_file} hunks of {name}"));
        actions.push(Action { kind: ActionKind::ApproveFile, ..approve });
        actions.push(Action { kind: ActionKind::DenyFile, ..deny });
    }
    actions
}

pub fn on_file(proposal: ProposalId, uri: &str, what: &str) -> [Action; 2] {
    pair(what, &Decide { uri: Some(uri.to_owned()), ..Decide::all_of(proposal) })
}

pub fn on_proposal(view: &View, waiting: &Waiting) -> Vec<Action> {
    let Waiting { proposal, hunks } = waiting;
    let (id, all) = (proposal.id, Decide::all_of(proposal.id));
    let allowing = |title: &str, pattern, for_good| {
        ActionKind::ApproveAndAllow.action(
            title,
            Approve(Decide { allow: Some(Allowance { pattern, for_good }), ..Decide::all_of(id) }),
        )
    };
    if let Subject::Question { choices, .. } = &proposal.subject {
        let answer = |choice: &String| {
            let title = format!("Approve with the answer: {}", one_line(choice, 100));
            ActionKind::Answer
                .action(title, Approve(Decide { text: Some(choice.clone()), ..Decide::all_of(id) }))
        };
        let own = [
            ActionKind::Answer.prompt(
                "Approve with your own answer",
                None,
                Approve(Decide::all_of(id)),
            ),
            ActionKind::Deny.action("Deny: do not answer", Deny(all)),
        ];
        return choices.iter().map(answer).chain(own).collect();
    }
    let what = if proposal.verdicts.len() > 1 { format!(" all of {id}") } else { String::new() };
    let mut actions = Vec::from(pair(&format!("{what}: {}", proposal.summary), &all));
    actions.extend(with_words(&what, &all));
    let goes_on = view
        .runs
        .iter()
        .any(|RecentRun { run, .. }| run.id == proposal.run && run.kind != RunKind::Patch);
    match &proposal.subject {
        Subject::Edit { .. } if goes_on => {
            actions.push(allowing("Approve this and the rest of the run's edits", None, false));
            let folder = hunks
                .first()
                .and_then(|(hunk, _)| Some(proposal.workspace.slashed(hunk.path.parent()?)));
            let is_plain = |folder: &String| {
                !folder.is_empty()
                    && folder.chars().all(|c| c.is_alphanumeric() || "/._- ".contains(c))
            };
            if let Some(folder) = folder.filter(is_plain) {
                actions.push(allowing(
                    &format!("Approve, and always allow edits in {folder}/"),
                    Some(format!("{folder}/**")),
                    true,
                ));
            }
        }
        Subject::Command { .. } => {
            actions.push(allowing(
                "Approve, and allow this command for the rest of the run",
                None,
                false,
            ));
            actions.push(allowing("Approve, and always allow this command here", None, true));
        }
        _ => {}
    }
    actions
}
