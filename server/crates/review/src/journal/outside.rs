//! Edits by an agent that writes for itself: they wait for unsaved typing, and what was really
//! written is journalled afterwards.

use countersign_text::hunk;

use super::{Origin, Side, Stage, Write};
use crate::files::{self, File};
use crate::proposals::{FileChange, Proposal};
use crate::{Peer, Result, RunId};

impl Peer {
    /// What the journal will hold if the agent makes these changes. Call it before it does.
    pub fn writes_for(&self, changes: &[FileChange]) -> Result<Vec<Write>> {
        let write = |change: &FileChange| {
            let path = change.renamed_to.as_ref().unwrap_or(&change.path);
            Ok(Write {
                path: path.clone(),
                renamed_from: change.renamed_to.is_some().then(|| change.path.clone()),
                before: self.keep(&change.before)?,
                after: self.keep(&change.after)?,
                editor: None,
                floor: files::existing_folder(path).to_owned(),
            })
        };
        self.atomically(|| changes.iter().map(write).collect())
    }

    /// Journals what these files hold now that the agent has reported its edit. Returns, in words
    /// for a model, how each differs from what was `approved`.
    pub fn record_written(
        &self,
        run: RunId,
        origin: Origin,
        mut writes: Vec<Write>,
        approved: bool,
    ) -> Result<Vec<String>> {
        let mut differences = Vec::new();
        for write in &mut writes {
            let (expected, written) = (self.load(&write.after)?, files::read(&write.path)?);
            if approved && !write.is_void() && content(&expected) != content(&written) {
                let [old, new] = [&expected, &written].map(|file| content(file).unwrap_or(&[]));
                let diff: String = hunk::diff(old, new).split_inclusive('\n').take(40).collect();
                let name = self.run(run)?.workspace.name(&write.path);
                let flag = format!("{name} was not written as it was approved");
                self.update_run(run, |run| run.log(&flag))?;
                differences.push(format!("{flag}. It differs like this:\n{diff}"));
            }
            write.after = self.keep(&written)?;
        }
        self.record_outside(run, origin, writes).map(|()| differences)
    }

    /// Settles an edit of which no success was heard. Only the expected content is the agent's.
    pub fn record_if_written(
        &self,
        run: RunId,
        origin: Origin,
        mut writes: Vec<Write>,
        approved: bool,
    ) -> Result<()> {
        let paths: Vec<_> = writes.iter().map(|write| write.old_path().clone()).collect();
        writes.retain(|write| match (self.load(&write.after), files::read(&write.path)) {
            (Ok(expected), Ok(now)) => content(&expected) == content(&now),
            _ => false,
        });
        if approved && writes.is_empty() {
            self.update_run(run, |run| {
                let names: Vec<_> = paths.iter().map(|path| run.workspace.name(path)).collect();
                run.log(format_args!("the approved edit of {} was not made", names.join(", ")));
            })?;
        }
        self.record_outside(run, origin, writes)
    }

    /// Makes the [`Self::approved`] changes of an agent whose own call would make others.
    pub fn write_instead(
        &self,
        edit: &Proposal,
        approved: Vec<FileChange>,
        origin: Origin,
    ) -> Result<()> {
        let mut stage = Stage::new(self, &edit.workspace)?;
        for FileChange { path, renamed_to, before, after } in approved {
            let to = Side { path: renamed_to.unwrap_or_else(|| path.clone()), file: after };
            let staged = stage.edit(Side { path, file: before }, to, &edit.workspace.root);
            staged.map_err(|failure| failure.into_error("after it was approved"))?;
        }
        stage.commit(edit.run, edit.step, origin, |_| Ok(()))
    }

    fn record_outside(&self, run: RunId, origin: Origin, mut writes: Vec<Write>) -> Result<()> {
        writes.retain(|write| !write.is_void());
        if writes.is_empty() {
            return Ok(());
        }
        self.atomically(|| {
            for write in &writes {
                self.update_run(run, |run| run.log(write.title(&run.workspace)))?;
                if let Write { renamed_from: Some(from), path, .. } = write {
                    self.move_comments(from, path)?;
                }
            }
            self.record(&self.run(run)?, origin, writes).map(drop)
        })
    }
}

impl Write {
    fn is_void(&self) -> bool {
        self.before == self.after && self.renamed_from.is_none()
    }
}

fn content(file: &Option<File>) -> Option<&[u8]> {
    file.as_ref().map(|file| &file.content[..])
}
