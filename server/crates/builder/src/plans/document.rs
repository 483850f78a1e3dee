//! A run's plan document: goal, what waits, checklist, ledger, graph, budgets and activity.

use countersign_review::Peer;
use countersign_review::documents::{Document, Topic, plan_path};
use countersign_review::proposals::{Proposal, Subject, Verdict};
use countersign_review::runs::{Run, Status};
use countersign_review::steps::{Step, StepState};
use countersign_text::visible::{fenced, markdown, one_line};
use countersign_workspace::Result;

use super::graph::{self, PlanFault};
use super::ledger::{Plan, RequirementState, has};
use super::rounds::Rounds;

pub(super) const STEPS: &str = "## Steps";
pub(super) const REMARKS: [(StepState, &str); 3] = [
    (StepState::Active, " *(in progress)*"),
    (StepState::Skipped, " *(skipped)*"),
    (StepState::Undone, " *(undone)*"),
];

pub fn plan_document(peer: &Peer, run: &Run) -> Result<Document> {
    let mut document = Document::new(plan_path(&peer.home, run.id));
    let plan = Plan::of(peer, run)?;
    document.line(format_args!("# Run {}: {}", run.id, inline(&one_line(&run.goal, 80))));
    let undone = if peer.journal().history(run.id)?.undos.is_empty() { "" } else { ", undone" };
    let by = run.model.as_ref().unwrap_or(&run.agent);
    document.block(format_args!("**{}{undone}** · {}", run.status, inline(by)));
    if one_line(&run.goal, 80) != run.goal {
        document.block(markdown(&run.goal));
    }
    if let Some(summary) = &run.summary {
        document.block(markdown(summary));
    }
    for proposal in peer.proposals().of_run(run.id)?.iter().filter(|proposal| proposal.is_waiting())
    {
        describe_waiting(peer, &mut document, proposal)?;
    }
    if !run.steps.is_empty() {
        document.block(STEPS);
        document.line("");
        let is_current = run.status.is_live() || run.status == Status::Paused;
        let faults = if is_current { plan.faults(&has(peer, &run.workspace)) } else { Vec::new() };
        run.steps.iter().for_each(|step| describe_step(&mut document, step, &faults));
    }
    describe_ledger(&mut document, &plan);
    if run.steps.iter().any(|step| !step.needs.is_empty() || !step.produces.is_empty()) {
        document.block("## Graph");
        document.block(fenced("mermaid", &graph::mermaid(&run.steps)));
    }
    if let Some(budgets) = run.budgets() {
        document.block("## Budgets");
        document.block(budgets);
    }
    if !run.activity.is_empty() {
        document.block("## Activity");
        document.line("");
        run.activity.iter().for_each(|line| document.line(format_args!("- {}", inline(line))));
    }
    Ok(document)
}

fn describe_waiting(peer: &Peer, document: &mut Document, proposal: &Proposal) -> Result<()> {
    let hunks = peer.proposals().hunks(proposal)?;
    document.line("");
    document.about(Topic::Proposal(proposal.id, None), |document| {
        document.line(format_args!("## Waiting: {} ({})", inline(&proposal.summary), proposal.id));
        if let Some(caution) = &proposal.caution {
            document.block(format_args!("Take care: {}.", inline(caution)));
        }
        // The steps of a plan that waits to start follow as the checklist.
        if !matches!(proposal.subject, Subject::Plan { text: None, .. })
            && let Some((language, text)) = proposal.subject.detail()
        {
            document.block(fenced(language, &text));
        }
        for hunk in hunks.iter().filter(|hunk| hunk.verdict == Verdict::Waiting) {
            document.line("");
            document.about(Topic::Proposal(proposal.id, Some(hunk.number)), |document| {
                document.line(format_args!("### Hunk {}: {}", hunk.number, inline(&hunk.title)));
                hunk.repeats.iter().for_each(|words| document.block(inline(words)));
                if !hunk.diff.is_empty() {
                    document.block(fenced("diff", &hunk.diff));
                }
            });
        }
    });
    Ok(())
}

fn describe_step(document: &mut Document, step: &Step, faults: &[PlanFault]) {
    let mark = if step.state == StepState::Done { 'x' } else { ' ' };
    let remark = REMARKS.iter().find(|(state, _)| *state == step.state).map_or("", |pair| pair.1);
    document.line(format_args!("- [{mark}] {}{remark}", inline(&step.title)));
    for (label, names) in [("needs", &step.needs), ("produces", &step.produces)] {
        if !names.is_empty() {
            let names: Vec<_> = names.iter().map(|name| inline(name).replace(',', "\\,")).collect();
            document.line(format_args!("  - {label}: {}", names.join(", ")));
        }
    }
    if let Some(summary) = &step.summary {
        document.line(format_args!("  - {}", inline(summary)));
    }
    for PlanFault { message, .. } in faults.iter().filter(|fault| fault.step == step.id) {
        document.about(Topic::Fault(message.clone()), |document| {
            document.line(format_args!("  - **Fault:** {}", inline(message)));
        });
    }
}

fn describe_ledger(document: &mut Document, plan: &Plan) {
    if plan.ledger.is_empty() {
        return;
    }
    document.block("## Ledger");
    document.block(format_args!("{} of {} escalations", plan.escalations.begun, Rounds::CAP));
    document.line("");
    for entry in &plan.ledger {
        let text = entry.to_string();
        let write = |document: &mut Document| document.line(format_args!("- {}", inline(&text)));
        match entry.state {
            RequirementState::Resolved => write(document),
            _ => document.about(Topic::Fault(text.clone()), write),
        }
    }
}

pub(super) fn inline(text: &str) -> String {
    markdown(&one_line(text, usize::MAX))
}
