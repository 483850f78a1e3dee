//! Makes a proposal: confines it to the workspace, cuts it into hunks, and asks the policy.

use std::collections::BTreeSet;
use std::path::PathBuf;

use countersign_workspace::files::{self, FILE_LIMIT};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Error, Result, Workspace, fail};

use super::decide::{Decider, Gate};
use super::decision::Decision;
use super::policy::{self, Ruling};
use crate::proposals::{FileChange, FileEdit, Proposal, Subject, Verdict, Writer};
use crate::runs::Run;
use crate::{RunId, settings};

/// What an agent puts before the gate.
#[derive(Clone, Debug)]
pub enum NewProposal {
    Edit {
        changes: Vec<FileChange>,
        writer: Writer,
    },
    /// Anything but an edit.
    Other(Subject),
}

impl Gate<'_> {
    /// Makes a proposal. What the policy allows comes back approved, and applied if it is ours to
    /// apply; what it refuses is an error; the rest waits. With a `caution` it always waits.
    pub fn propose(
        &self,
        run: RunId,
        new: NewProposal,
        caution: Option<String>,
    ) -> Result<Proposal> {
        let secret = secret_file(&self.store.get::<Run>(run)?.workspace, &new);
        self.apply_if_allowed(self.enter(run, new, secret, caution)?)
    }

    /// A step apart from [`Self::enter`], because files are never written inside a transaction.
    pub(super) fn apply_if_allowed(&self, proposal: Proposal) -> Result<Proposal> {
        match proposal.is_waiting() {
            true => Ok(proposal),
            false => self.carry_out(proposal.id, &Decision::approve(), Decider::Policy),
        }
    }

    /// Judges and stores a proposal. `secret` is from [`secret_file`], which reads all of the
    /// proposal's text, and so must not hold up the store in a transaction.
    pub(super) fn enter(
        &self,
        run: RunId,
        new: NewProposal,
        secret: Option<PathBuf>,
        caution: Option<String>,
    ) -> Result<Proposal> {
        let standing = settings::load(self.store, &self.store.get::<Run>(run)?.workspace)?.allow;
        self.store.write(|| {
            let run: Run = self.store.get(run)?;
            let (subject, caution) = match new {
                NewProposal::Edit { changes, writer } => {
                    let caution = caution.or_else(|| policy::caution(&run.workspace, &changes));
                    let files = self.cut(&run.workspace, changes)?;
                    (Subject::Edit { files, writer }, caution)
                }
                NewProposal::Other(subject) => (subject, caution),
            };
            let ruling =
                policy::judge(&self.store.home, &subject, secret.as_deref(), &run, &standing);
            let (allowed, caution) = match (ruling, caution) {
                (Ruling::Allow, None) => (true, None),
                (Ruling::Allow, caution) => (false, caution),
                (Ruling::Ask(reason), caution) => (false, caution.or(reason)),
            };
            let hunks = match &subject {
                Subject::Edit { files, .. } => files.iter().map(|file| file.changes.len()).sum(),
                _ => 1,
            };
            if !run.status.is_live() {
                return Err(Error::conflict(format!("run {} is {}", run.id, run.status)));
            }
            self.store.insert(|id| {
                let proposal = Proposal {
                    id,
                    run: run.id,
                    step: run.active_step(),
                    summary: subject.summary(&run.workspace),
                    workspace: run.workspace.clone(),
                    caution,
                    subject,
                    // What is allowed never shows as waiting. It counts as withdrawn until it is
                    // applied, which is also the truth if this process dies first.
                    verdicts: vec![
                        if allowed { Verdict::Withdrawn } else { Verdict::Waiting };
                        hunks
                    ],
                    remarks: Vec::new(),
                    attended: false,
                    secret: secret.is_some(),
                };
                if proposal.secret {
                    proposal.lend_contents(self.store)?;
                }
                Ok(proposal)
            })
        })
    }

    /// Confines each change to the workspace, and cuts it into hunks.
    fn cut(&self, workspace: &Workspace, changes: Vec<FileChange>) -> Result<Vec<FileEdit>> {
        let (mut files, mut sources, mut targets) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for mut change in changes {
            let moves = change.after.is_none() || change.renamed_to.is_some();
            let is_link = |file: &files::File| file.mode == files::LINK;
            change.path = match moves || change.before.iter().chain(&change.after).any(is_link) {
                true => workspace.resolve_entry(&self.store.home, &change.path)?,
                false => workspace.resolve(&self.store.home, &change.path)?,
            };
            let to = change.renamed_to.map(|to| workspace.resolve_entry(&self.store.home, &to));
            change.renamed_to = to.transpose()?.filter(|to| *to != change.path);
            let (name, target) = (workspace.name(&change.path), change.renamed_to.as_ref());

            [&change.path]
                .into_iter()
                .chain(target)
                .try_for_each(|path| workspace.require_writable(path))?;
            for file in change.before.iter().chain(&change.after) {
                files::check_size(&name, file.content.len(), FILE_LIMIT)?;
            }
            if (change.before.is_some() && !sources.insert(change.path.clone()))
                || (change.after.is_some()
                    && !targets.insert(target.unwrap_or(&change.path).clone()))
            {
                fail!("the edit changes {name} twice");
            }
            let hunks = change.changes();
            if !hunks.is_empty() {
                files.push(FileEdit {
                    before: self.store.keep_file(&change.before)?,
                    after: self.store.keep_file(&change.after)?,
                    path: change.path,
                    renamed_to: change.renamed_to,
                    changes: hunks,
                    amended: None,
                });
            }
        }
        if files.is_empty() {
            fail!("the edit changes nothing");
        }
        Ok(files)
    }
}

/// The first secret file that would be read or changed. An edit can also make a file one.
pub(super) fn secret_file(workspace: &Workspace, new: &NewProposal) -> Option<PathBuf> {
    let secret_of = |change: &FileChange| {
        [&change.path].into_iter().chain(&change.renamed_to).find_map(|named| {
            let (path, mut sides) =
                (workspace.root.join(named), change.before.iter().chain(&change.after));
            let holds = sides.any(|side| holds_secrets(workspace.relative(&path), &side.content));
            workspace.secret(named).or(holds.then_some(path))
        })
    };
    match new {
        NewProposal::Edit { changes, .. } => changes.iter().find_map(secret_of),
        NewProposal::Other(Subject::Read { path }) => workspace.secret(path),
        NewProposal::Other(_) => None,
    }
}
