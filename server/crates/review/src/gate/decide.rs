//! Decisions: each is checked, applied and recorded as one step, and counts once.

use std::path::Path;

use countersign_text::merge::retyped;
use countersign_workspace::files::{self, File, Side};
use countersign_workspace::{Error, Hash, Result, fail};

use super::conflict::is_marked;
use super::decision::{Allowance, Amendment, Decision, Selection};
use crate::ProposalId;
use crate::journal::{Failure, Origin, Stage};
use crate::proposals::{
    Amended, FileEdit, Proposal, Proposals, Remark, Subject, Verdict, Writer, tally,
};
use crate::refusals::{Refusals, Refuser};
use crate::runs::{Run, Runs, Status};
use crate::settings::{self, Allowed};
use crate::store::Store;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Decider {
    Developer,
    Policy,
}

#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub(crate) store: &'a Store,
}

impl Gate<'_> {
    pub(super) fn runs(&self) -> Runs<'_> {
        Runs { store: self.store }
    }

    /// Carries out the developer's decision. An overlap with their own changes is recorded for the
    /// agent and returned as a conflict; after any other error the proposal still waits.
    pub fn decide(&self, id: ProposalId, decision: &Decision) -> Result<Proposal> {
        let doing = format!("cannot {} {id}", if decision.approve { "approve" } else { "deny" });
        if decision.approve {
            self.store.home.require_developer("approve")?;
        }
        files::check_size(
            "the note",
            decision.text.as_ref().map_or(0, String::len),
            crate::comments::LIMIT,
        )?;
        // What a dead agent asked for must not be approved.
        self.runs().recover()?;
        let proposal = self.store.get(id)?;
        let allowance = decision.allowance.as_ref().filter(|_| decision.approve);
        let allowed = allowance.map(|allowance| allowed(&proposal, allowance)).transpose()?;
        let proposal = self
            .carry_out(id, decision, Decider::Developer)
            .map_err(|error| error.during(doing))?;
        if let (Some(allowed), Some(Allowance { for_good: true, .. })) = (allowed, allowance) {
            settings::allow_for_good(self.store, &proposal.workspace, &allowed)?;
        }
        Ok(proposal)
    }

    pub(super) fn carry_out(
        &self,
        id: ProposalId,
        decision: &Decision,
        by: Decider,
    ) -> Result<Proposal> {
        let workspace = self.store.get::<Proposal>(id)?.workspace;
        let mut stage = Stage::new(self.store, &workspace)?;
        let mut proposal: Proposal = self.store.get(id)?;
        let earlier = proposal.verdicts.clone();
        let chosen = match by {
            Decider::Developer => choose(&proposal, &decision.selection)?,
            Decider::Policy => (0..earlier.len()).collect(),
        };
        let mut text = decision.text.clone().filter(|text| !text.trim().is_empty());
        if let (Subject::Question { choices, .. }, true) = (&proposal.subject, decision.approve) {
            text = Some(answer(id, choices, text)?);
        }
        let said = if decision.approve { Verdict::Approved } else { Verdict::Denied };
        let staged = self.stage_decision(&mut stage, &mut proposal, &chosen, decision);
        let overlap = match staged {
            Ok(()) => None,
            Err(Failure::Other(error)) => return Err(error),
            // The developer's own text is at stake, so the proposal goes on waiting.
            Err(Failure::Overlap(what)) if decision.amendment.is_some() => {
                return Err(Error::conflict(format!("{what} since")).hint("nothing was changed"));
            }
            Err(Failure::Overlap(what)) => Some(format!("{what} after the edit was proposed")),
        };
        let hunks: Vec<_> = chosen.iter().map(|at| at + 1).collect();
        let verdict = if overlap.is_some() { Verdict::Conflict } else { said };
        if let Some(cause) = &overlap {
            proposal.remarks.push(Remark { hunks: hunks.clone(), verdict, text: cause.clone() });
        }
        let denied = match said == Verdict::Denied && !proposal.secret {
            true => Proposals { store: self.store }.hunks(&proposal)?,
            false => Vec::new(),
        };
        let reason = text.clone();
        proposal.remarks.extend(text.map(|text| Remark { hunks, verdict: said, text }));
        chosen.iter().for_each(|&at| proposal.verdicts[at] = verdict);

        let record = || {
            let stored: Proposal = self.store.get(id)?;
            let stopped =
                by == Decider::Policy && !self.store.get::<Run>(stored.run)?.status.is_live();
            if stored.verdicts != earlier || stopped {
                return Err(Error::conflict("it was withdrawn"));
            }
            for hunk in chosen.iter().filter_map(|at| denied.get(*at)) {
                let (refusals, by) = (Refusals { store: self.store }, Refuser::Denial(id));
                refusals.add(&hunk.path, &hunk.diff, by, reason.as_deref())?;
            }
            self.store.put(&Proposal { attended: stored.attended, ..proposal.clone() })?;
            if proposal.secret {
                proposal.lend_contents(self.store)?;
            }
            if let (Some(allowance), Verdict::Approved) = (&decision.allowance, verdict) {
                let allowed = allowed(&proposal, allowance)?;
                self.runs().allow(proposal.run, allowed)?;
            }
            self.runs().end_with_patch(&proposal, Status::Done)
        };
        if let Some(cause) = overlap {
            self.store.write(record)?;
            return Err(Error::conflict(cause).hint("nothing was changed, and the agent is told"));
        }
        let origin = match by {
            Decider::Policy => Origin::Policy,
            Decider::Developer => Origin::Decision,
        };
        stage.commit(proposal.run, proposal.step, origin, |_| record())?;
        Ok(proposal)
    }

    fn stage_decision(
        &self,
        stage: &mut Stage,
        proposal: &mut Proposal,
        chosen: &[usize],
        decision: &Decision,
    ) -> Result<(), Failure> {
        let Some(writer) = proposal.writer() else { return Ok(()) };
        let (held, mut amended) = (proposal.applied(), None);
        let mut wanted = held.clone();
        // An agent that writes for itself still hears of an overlap now, before it writes.
        chosen.iter().for_each(|&at| wanted[at] = decision.approve);
        let mut edits = Vec::new();
        for (index, (edit, at)) in proposal.numbered_files().enumerate() {
            let amendment = decision.amendment.as_ref().filter(|_| at.contains(&chosen[0]));
            if held[at.clone()] == wanted[at.clone()] && amendment.is_none() {
                continue;
            }
            let (from, to) =
                (edit.with(self.store, &held[at.clone()])?, edit.with(self.store, &wanted[at])?);
            match amendment {
                Some(amendment) => amended = Some((index, from, to, amendment)),
                None => edits.push((from, to)),
            }
        }
        // What leaves a path goes before what takes it.
        edits.sort_by_key(|(from, to)| {
            (to.file.is_some(), from.file.is_none(), from.path == to.path)
        });
        for (from, to) in edits {
            stage.edit(from, to, &proposal.workspace.root)?;
        }
        if let (Some((index, from, to, amendment)), Subject::Edit { files, .. }) =
            (amended, &mut proposal.subject)
        {
            let kept = self.keep_amendment(&to.path, amendment)?;
            self.stage_amended(stage, from, to, &kept, &proposal.workspace.root)?;
            files[index].amended = Some(kept);
        }
        if writer == Writer::Agent {
            stage.clear();
        }
        Ok(())
    }

    fn keep_amendment(&self, path: &Path, amendment: &Amendment) -> Result<Amended> {
        let shown = self.store.content(&amendment.preview)?;
        let typed = retyped(&shown, &amendment.text).map_err(|overlap| {
            Error::new(format!(
                "line {} holds bytes that are not UTF-8, and cannot be retyped",
                overlap.0.start + 1
            ))
        })?;
        files::check_size(path.display(), typed.len(), files::FILE_LIMIT)?;
        let Amendment { preview, conflict, .. } = amendment.clone();
        if conflict.is_some() && is_marked(&typed) {
            return Err(Error::new("the text still has a conflict's markers")
                .hint("keep the lines that you want, and take out the markers"));
        }
        Ok(Amended { shown: preview, typed: self.store.keep(&typed)?, conflict })
    }

    /// Stages the edit that turns `from` into `to`, as the developer changed it. A version that
    /// settles a conflict stands for the whole edit, and starts from the text that they were shown.
    pub(super) fn stage_amended(
        &self,
        stage: &mut Stage,
        from: Side,
        to: Side,
        amended: &Amended,
        floor: &Path,
    ) -> Result<(), Failure> {
        let holding = |side: &Side, hash| {
            let mut file = side.file.clone().unwrap_or_else(|| File::new(Vec::new()));
            file.content = self.store.content(hash)?;
            Ok::<_, Error>(Side { path: side.path.clone(), file: Some(file) })
        };
        let typed = holding(&to, &amended.typed)?;
        let Some(conflict) = &amended.conflict else {
            let shown = holding(&to, &amended.shown)?;
            stage.edit(from, to, floor)?;
            return stage.edit(shown, typed, floor);
        };
        let deletes = to.file.is_none() && amended.typed == Hash::of(b"");
        stage.edit(holding(&from, conflict)?, if deletes { to } else { typed }, floor)
    }
}

pub(super) fn file_of<'a>(
    proposal: &'a Proposal,
    path: &Path,
) -> Result<(&'a FileEdit, std::ops::Range<usize>)> {
    let found = proposal.numbered_files().find(|(edit, _)| edit.paths().any(|own| own == path));
    let missing =
        || format!("proposal {} does not change {}", proposal.id, proposal.workspace.name(path));
    found.ok_or_else(|| Error::new(missing()))
}

/// The indices of the selected hunks that still wait; never none.
fn choose(proposal: &Proposal, selection: &Selection) -> Result<Vec<usize>> {
    let all = 0..proposal.verdicts.len();
    let selected = match selection {
        Selection::All => all,
        Selection::Hunk(number) if (1..=all.end).contains(number) => number - 1..*number,
        Selection::Hunk(number) => fail!("it has no hunk {number}, only 1 to {}", all.end),
        Selection::File(path) => file_of(proposal, path)?.1,
    };
    let waiting: Vec<_> =
        selected.clone().filter(|&at| proposal.verdicts[at] == Verdict::Waiting).collect();
    if waiting.is_empty() {
        let what = match selection {
            Selection::Hunk(number) if proposal.is_waiting() => format!("hunk {number}"),
            Selection::File(path) if proposal.is_waiting() => proposal.workspace.name(path),
            _ => "it".to_owned(),
        };
        let state = tally(&proposal.verdicts[selected]);
        return Err(Error::conflict(format!("{what} no longer waits ({state})")));
    }
    Ok(waiting)
}

/// A number stands for that choice.
fn answer(id: ProposalId, choices: &[String], text: Option<String>) -> Result<String> {
    let text = text.ok_or_else(|| {
        Error::new("a question needs an answer")
            .terminal_hint(format!("give it with `countersign approve {id} -m ANSWER`"))
    })?;
    let numbered = text.trim().parse::<usize>().ok().filter(|_| !choices.contains(&text));
    Ok(numbered.and_then(|number| choices.get(number.checked_sub(1)?)).cloned().unwrap_or(text))
}

fn allowed(proposal: &Proposal, allowance: &Allowance) -> Result<Allowed> {
    let mut allowed = Allowed::default();
    match (&proposal.subject, &allowance.pattern) {
        (Subject::Command { command, .. }, None) => allowed.commands.push(command.clone()),
        (Subject::Edit { .. }, pattern) => {
            allowed.paths.push(pattern.clone().unwrap_or_else(|| "**".to_owned()));
        }
        _ => fail!("only a command or a pattern of edited paths can be allowed from now on"),
    }
    allowed.check()?;
    Ok(allowed)
}
