//! A conversation's proposals: from an agent's call to the decision, and on to the edit that the
//! agent is then left to make.

use std::path::{Path, PathBuf};

use countersign_review::RunId;
use countersign_review::gate::NewProposal;
use countersign_review::journal::{Origin, Write};
use countersign_review::proposals::{FileChange, Proposal, Subject};
use countersign_review::runs::Run;
use countersign_workspace::paths::real_path;
use countersign_workspace::{Error, ErrorKind, Result, Workspace, files};

use super::life::Conversation;
use super::state::{ExpectedEdit, State};
use countersign_text::merge::merge;

/// A proposal that is no longer waiting, and whether the developer or the policy decided it.
pub struct Decided {
    pub proposal: Proposal,
    pub origin: Origin,
}

/// The approved hunks and the developer's own edit, merged with what has changed since.
pub struct ApprovedEdit {
    pub changes: Vec<FileChange>,
    /// Whether the agent's call, left as it is, makes exactly these changes.
    pub is_as_called: bool,
}

/// A command as an offer, with a caution if it runs outside the workspace's root.
pub fn command_offer(
    workspace: &Workspace,
    command: &str,
    folder: &Path,
) -> Result<(NewProposal, Option<String>)> {
    let folder = real_path(&workspace.root.join(folder))?;
    let caution =
        (folder != workspace.root).then(|| format!("it runs in {}", workspace.name(&folder)));
    Ok((
        NewProposal::Other(Subject::Command { command: command.to_owned(), sandboxed: false }),
        caution,
    ))
}

impl Conversation<'_> {
    /// Puts an offer before the gate. Returns the proposal, and who decides it.
    pub fn propose(
        &self,
        offer: NewProposal,
        caution: Option<String>,
    ) -> Result<(Proposal, Origin)> {
        let proposal = self.peer.gate().propose(self.run()?.id, offer, caution)?;
        let origin = if proposal.is_waiting() { Origin::Decision } else { Origin::Policy };
        Ok((proposal, origin))
    }

    /// An agent writes to the disk, so it must wait while one of its files has unsaved typing.
    /// Returns a check that says whether all are saved. The check logs each file that it comes to
    /// wait for, and passes the same words to `announce`.
    pub fn saved_check(
        &self,
        run: RunId,
        paths: Vec<PathBuf>,
        announce: impl Fn(&str),
    ) -> impl FnMut() -> Result<bool> {
        let mut announced = None;
        move || {
            let unsaved = self.peer.editors().unsaved_paths()?;
            let Some(path) = paths.iter().find(|path| unsaved.contains(*path)) else {
                return Ok(true);
            };
            if announced.replace(path.clone()).as_ref() != Some(path) {
                let what =
                    format!("you to save {}, which has unsaved typing", self.workspace.name(path));
                announce(&what);
                self.log(run, format_args!("waiting for {what}"))?;
            }
            Ok(false)
        }
    }

    /// What may now be written. `called` is what the agent's call would do, if that is certain.
    pub fn approved_edit(
        &self,
        edit: &Proposal,
        called: Option<Vec<FileChange>>,
    ) -> Result<ApprovedEdit> {
        let changes = self.peer.gate().approved(edit)?;
        let is_change = |it: &&FileChange| it.before != it.after || it.renamed_to.is_some();
        let is_as_called =
            called.is_some_and(|called| called.iter().filter(is_change).eq(&changes));
        Ok(ApprovedEdit { changes, is_as_called })
    }

    /// Logs a conflict that kept an approved edit from being written, and returns the words for
    /// the model. Any other error is passed on.
    pub fn explain_conflict(&self, edit: &Proposal, error: Error) -> Result<String> {
        if error.kind == ErrorKind::Conflict {
            self.explain_failure(edit, error)
        } else {
            Err(error)
        }
    }

    /// The same for any error.
    pub fn explain_failure(&self, edit: &Proposal, error: Error) -> Result<String> {
        let Error { kind, cause, hint, .. } = error;
        self.log(edit.run, format_args!("{} was not applied: {cause}", edit.id))?;
        let next = match hint.filter(|_| kind != ErrorKind::Conflict) {
            Some(hint) => format!("\nhint: {hint}"),
            None => " Read it again.".to_owned(),
        };
        Ok(format!("But {cause}, so nothing was written.{next}"))
    }

    /// Remembers an edit that the agent is about to make, and will report under `paths`. It is not
    /// `approved` if the agent's own prompt decides.
    pub fn expect_edit(
        &self,
        decided: &Decided,
        paths: Vec<PathBuf>,
        changes: &[FileChange],
        approved: bool,
    ) -> Result<()> {
        self.memory.update(|state| self.add_expected(state, decided, paths, changes, approved))
    }

    fn add_expected(
        &self,
        state: &mut State,
        decided: &Decided,
        paths: Vec<PathBuf>,
        changes: &[FileChange],
        approved: bool,
    ) -> Result<()> {
        let (run, origin) = (decided.proposal.run, decided.origin.clone());
        let writes = self.peer.journal().writes_for(changes)?;
        self.settle_edits(state, |old| old.paths.iter().any(|path| paths.contains(path)))?;
        self.record_formatting(state)?;
        let (further_calls, is_made) = (0, false);
        state.edits.push(ExpectedEdit {
            run,
            paths,
            writes,
            origin,
            approved,
            further_calls,
            is_made,
        });
        Ok(())
    }

    /// Like [`Self::expect_edit`], for an agent that has several calls approved before it makes the
    /// first. Its edits of one file become one, since no report shows the file between them. False,
    /// with nothing remembered, if this one does not go with those before it.
    pub fn expect_further_edit(
        &self,
        decided: &Decided,
        paths: Vec<PathBuf>,
        changes: &[FileChange],
    ) -> Result<bool> {
        // One update, since the hooks of those calls run at the same time.
        self.memory.update(|state| {
            let shares_a_file = |old: &&mut ExpectedEdit| {
                old.writes.iter().any(|write| changes.iter().any(|it| it.path == write.path))
            };
            let Some(old) = state.edits.iter_mut().find(shares_a_file) else {
                let changes = Vec::from_iter(changes.iter().map(on_todays_file));
                return self.add_expected(state, decided, paths, &changes, true).map(|()| true);
            };
            let ([write], [FileChange { before: Some(before), after: Some(after), .. }], true) =
                (&mut old.writes[..], changes, old.paths == paths)
            else {
                return Ok(false);
            };
            let so_far = self.peer.load(&write.after)?;
            let both =
                so_far.and_then(|it| merge(&before.content, &after.content, &it.content).ok());
            let Some(both) = both else { return Ok(false) };
            write.after = self.peer.keep_file(&Some(after.with_content(both)))?;
            old.further_calls += 1;
            if decided.origin != old.origin {
                old.origin = Origin::Policy;
            }
            Ok(true)
        })
    }

    /// Whether the agent has been allowed an edit of these paths, and has not made it yet.
    pub fn expects_approved_edit(&self, paths: &[PathBuf]) -> Result<bool> {
        let is_it = |edit: &ExpectedEdit| {
            let is_written = |path| edit.writes.iter().any(|it| it.paths().any(|own| own == path));
            edit.paths == paths || matches!(paths, [path] if is_written(path))
        };
        Ok(self.memory.read()?.edits.iter().any(|edit| edit.approved && is_it(edit)))
    }

    /// What the agent is expected to write at this real path.
    pub fn expected_write(&self, path: &Path) -> Result<Option<Write>> {
        let mut writes = self.memory.read()?.edits.into_iter().flat_map(|edit| edit.writes);
        Ok(writes.find(|write| write.path == path))
    }

    /// Tells the model of a note or a change that came with an approval.
    pub fn tell_outcome(&self, proposal: &Proposal) -> Result<()> {
        match proposal.is_plainly_approved() {
            true => Ok(()),
            false => self.tell(self.peer.proposals().outcome(proposal)?),
        }
    }

    /// The words that refuse a call: the decision with its reasons, and then `result`.
    pub fn refusal(&self, proposal: &Proposal, result: &str) -> Result<String> {
        Ok(self.peer.proposals().outcome(proposal)? + result)
    }

    /// Opens the checkpoint of a command that is about to run.
    pub fn begin_command(&self, run: &Run, command: &str) -> Result<()> {
        self.memory.update(|state| self.record_formatting(state))?;
        self.peer.checkpoints().begin(run.id, command)?;
        let notice = self.peer.checkpoints().coverage_notice(&run.workspace)?;
        let unheard = notice.filter(|notice| !run.activity.contains(notice));
        unheard.map_or(Ok(()), |notice| self.log(run.id, notice))
    }
}

/// Another call of the same message may have been made, and journalled, since this one was read.
fn on_todays_file(change: &FileChange) -> FileChange {
    let moved = || {
        let (before, after) = (change.before.as_ref()?, change.after.as_ref()?);
        let now = files::read(&change.path).ok()??;
        let both = merge(&before.content, &after.content, &now.content).ok()?;
        Some(FileChange {
            after: Some(after.with_content(both)),
            before: Some(now),
            ..change.clone()
        })
    };
    moved().unwrap_or_else(|| change.clone())
}
