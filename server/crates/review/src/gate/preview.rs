//! What a proposal would make of today's files: for the developer to look at, or for an agent that
//! writes them itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use countersign_text::Span;
use countersign_text::merge::merge;
use countersign_workspace::files::{File, Side};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Hash, Result};

use super::conflict::{Overlaps, laid_over};
use super::decide::{Gate, file_of};
use crate::ProposalId;
use crate::editors::Editors;
use crate::journal::{Failure, Journal, Origin, Stage};
use crate::proposals::{FileChange, FileEdit, Proposal, Proposals, Verdict};

/// One file with and without its undecided hunks.
#[derive(Clone, Debug)]
pub struct Preview {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// Names `after`, for an amendment.
    pub hash: Hash,
    /// Names `before` if the edit does not merge with it. Only an amendment settles that.
    pub conflict: Option<Hash>,
    /// The proposal or today's file holds secrets, so neither text may be stored for good.
    pub is_secret: bool,
}

impl Gate<'_> {
    /// One file of an edit with and without its waiting hunks, around today's other changes.
    pub fn preview(&self, id: ProposalId, path: &Path, overlaps: Overlaps) -> Result<Preview> {
        let proposal: Proposal = self.store.get(id)?;
        let (edit, at) = file_of(&proposal, path)?;
        let held = &proposal.applied()[at.clone()];
        let with = |waiting: bool| {
            let applied = proposal.verdicts[at.clone()].iter().map(|verdict| match verdict {
                Verdict::Waiting => waiting,
                other => *other == Verdict::Approved,
            });
            edit.with(self.store, &applied.collect::<Vec<_>>())
        };
        let content = |file: Option<File>| file.map(|file| file.content).unwrap_or_default();
        let Side { path, file: expected } = edit.with(self.store, held)?;
        let current = Editors { store: self.store }.current(&path)?.file;
        let is_text = current.as_ref().is_some_and(File::is_text);
        let (expected, now) = (content(expected), content(current));
        let is_secret = proposal.secret || holds_secrets(proposal.workspace.relative(&path), &now);
        let [before, after] = [content(with(false)?.file), content(with(true)?.file)];
        let (before, after, conflicts) =
            match (merge(&expected, &before, &now), merge(&expected, &after, &now)) {
                (Ok(before), Ok(after)) => (before, after, false),
                _ if is_text => (now.clone(), laid_over(&expected, &after, &now, overlaps), true),
                _ => (before, after, false),
            };
        let keep = |content: &[u8]| {
            self.store.write(|| {
                let hash = self.store.keep(content)?;
                is_secret.then(|| self.store.lend_secret(id, &hash)).transpose().map(|_| hash)
            })
        };
        let conflict = conflicts.then(|| keep(&before)).transpose()?;
        Ok(Preview { hash: keep(&after)?, before, after, conflict, is_secret })
    }

    /// What an agent that writes for itself may write: each file as it is now, and with what the
    /// developer approved of it, their own edit included. An overlap is a conflict.
    pub fn approved(&self, proposal: &Proposal) -> Result<Vec<FileChange>> {
        let approved: Vec<_> = proposal.verdicts.iter().map(|v| *v == Verdict::Approved).collect();
        let (mut stage, root) =
            (Stage::new(self.store, &proposal.workspace)?, &proposal.workspace.root);
        let change = |(edit, at): (&FileEdit, Span)| {
            let from = Side { path: edit.path.clone(), file: self.store.load(&edit.before)? };
            let to = edit.with(self.store, &approved[at])?;
            let (path, before) = (to.path.clone(), stage.current(&edit.path)?.file);
            match &edit.amended {
                Some(amended) => self.stage_amended(&mut stage, from, to, amended, root)?,
                None => stage.edit(from, to, root)?,
            }
            let after = stage.current(&path)?.file;
            let renamed_to = (path != edit.path).then_some(path);
            Ok(FileChange { path: edit.path.clone(), renamed_to, before, after })
        };
        let changes: Result<Vec<_>, Failure> = proposal.numbered_files().map(change).collect();
        let changes =
            changes.map_err(|failure| failure.into_error("after the edit was proposed"))?;
        Ok(changes.into_iter().filter(|one| !one.is_void()).collect())
    }

    /// The files in which what was approved is only in an editor's unsaved buffer.
    pub fn unsaved(&self, proposal: &Proposal) -> Result<BTreeSet<PathBuf>> {
        let mut paths = Journal { store: self.store }.files_to_save(proposal.run)?;
        paths.retain(|path| proposal.files().iter().any(|file| file.path == *path));
        Ok(paths)
    }

    /// The outcome of a proposal, for an agent that goes on to read the files on disk.
    pub fn outcome_on_disk(&self, proposal: &Proposal) -> Result<String> {
        let mut outcome = Proposals { store: self.store }.outcome(proposal)?;
        for path in self.unsaved(proposal)? {
            let name = proposal.workspace.name(&path);
            outcome += &format!(
                "The change to {name} is not on disk yet: it is in the developer's unsaved buffer. \
                 Ask them to save it before you read, build or test that file.\n"
            );
        }
        Ok(outcome)
    }

    /// Makes the [`Self::approved`] changes of an agent whose own call would make others.
    pub fn write_instead(
        &self,
        edit: &Proposal,
        approved: Vec<FileChange>,
        origin: Origin,
    ) -> Result<()> {
        let mut stage = Stage::new(self.store, &edit.workspace)?;
        for FileChange { path, renamed_to, before, after } in approved {
            let to = Side { path: renamed_to.unwrap_or_else(|| path.clone()), file: after };
            let staged = stage.edit(Side { path, file: before }, to, &edit.workspace.root);
            staged.map_err(|failure| failure.into_error("after it was approved"))?;
        }
        stage.commit(edit.run, edit.step, origin, |_| Ok(()))
    }
}
