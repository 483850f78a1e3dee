//! The tools that propose edits.

use std::path::{Path, PathBuf};

use countersign_review::gate::NewProposal;
use countersign_review::proposals::{FileChange, Writer};
use countersign_text::merge::{Overlap, merge, retyped};
use countersign_text::replace::{ReplaceError, replace, replace_all};
use countersign_workspace::files::{self, File};
use countersign_workspace::{Error, Result, fail};

use super::approval::outcome;
use super::read::{Reader, no_file};
use super::result::ToolResult;
use super::schema::{ArgType, Arguments};
use super::tool;
use crate::driver::Driver;
use crate::models::Tool;

pub(super) fn tools() -> [Tool; 4] {
    let path = ("path", ArgType::Text, "Such as src/main.rs");
    [
        tool(
            "edit_file",
            "Replace one piece of a file. Prefer this to write_file for a file that exists.",
            &[
                path,
                ("old_text", ArgType::Text, "Exactly as in the file, and long enough to be unique"),
                ("new_text", ArgType::Text, ""),
                ("replace_all?", ArgType::Flag, "Replace it wherever it stands"),
            ],
        ),
        tool(
            "write_file",
            "Create a file, or replace all of one that you have read.",
            &[path, ("content", ArgType::Text, "The whole file, with nothing left out")],
        ),
        tool("move_file", "Move or rename a file.", &[path, ("to", ArgType::Text, "Its new path")]),
        tool("delete_file", "Delete a file.", &[path]),
    ]
}

pub(super) struct FileEditor<'a, 'b> {
    pub driver: &'a Driver,
    /// It knows each file as the model last saw it, which is what an edit is based on.
    pub reader: &'a mut Reader<'b>,
}

impl FileEditor<'_, '_> {
    pub(super) async fn edit_file(&mut self, given: Arguments<'_>) -> Result<ToolResult> {
        let (old, new) = (given.text("old_text")?, given.text("new_text")?);
        let (path, name, before) = self.open(given)?;
        let before = before.ok_or_else(|| no_file(&name))?;
        let replace = if given.flag("replace_all") { replace_all } else { replace };
        let content = replace(&before.content, old, new).map_err(|error| {
            Error::new(&error).during(format!("cannot edit {name}")).hint(next_step(&error))
        })?;
        let after = before.with_content(content);
        self.propose_content(path, Some(before), after).await
    }

    /// Treats the content as a change to the file as the model last read it. What others have
    /// changed since is merged, or is a conflict.
    pub(super) async fn write_file(&mut self, given: Arguments<'_>) -> Result<ToolResult> {
        let text = given.text("content")?;
        let (path, name, now) = self.open(given)?;
        let stale = |what: String| {
            Error::conflict(format!("nothing was written: {what} since you read it"))
                .hint("read it again")
        };
        // A model that has not read the file cannot know of unsaved typing in it.
        let known = self.reader.seen.get(&path).cloned().map_or_else(|| files::read(&path), Ok)?;
        let after = match (&known, &now) {
            (None, None) => File::new(text.into()),
            (None, Some(_)) => return Err(stale(format!("{name} was created"))),
            (Some(_), None) => return Err(stale(format!("{name} was deleted"))),
            (Some(known), Some(now)) => {
                let wanted = retyped(&known.content, text).map_err(|Overlap(lines)| {
                    Error::new(format!("{name}:{} holds bytes that are not UTF-8", lines.start + 1))
                })?;
                now.with_content(merge(&known.content, &wanted, &now.content).map_err(
                    |Overlap(lines)| stale(format!("{name}:{} was changed", lines.start + 1)),
                )?)
            }
        };
        if now.as_ref() == Some(&after) {
            return Ok(ToolResult::Plain(format!("{name} already has this content.")));
        }
        self.propose_content(path, now, after).await
    }

    pub(super) async fn move_file(
        &mut self,
        tool: &str,
        given: Arguments<'_>,
    ) -> Result<ToolResult> {
        let (peer, workspace) = (&self.driver.peer, &self.driver.workspace);
        let entry = |name| workspace.resolve_entry(&peer.home, Path::new(given.text(name)?));
        let (path, renamed_to) = (entry("path")?, (tool == "move_file").then(|| entry("to")));
        let renamed_to = renamed_to.transpose()?;
        let Some(before) = peer.editors().current(&path)?.file else {
            fail!("there is no file {}", workspace.name(&path));
        };
        if let Some(to) = renamed_to.as_ref().filter(|to| to.symlink_metadata().is_ok()) {
            fail!("{} already exists", workspace.name(to));
        }
        let after = renamed_to.as_ref().map(|_| before.clone());
        let change = FileChange { path, renamed_to, before: Some(before), after };
        let proposal = self.driver.propose(offer(change.clone()), None).await?;
        if proposal.is_approved() {
            let known = self.reader.seen.remove(&change.path);
            if let Some(to) = change.renamed_to {
                self.reader.seen.insert(to, known.unwrap_or(change.after));
            }
        }
        outcome(self.driver, &proposal)
    }

    /// The real path, name and present text of the file that a call would change.
    fn open(&self, given: Arguments<'_>) -> Result<(PathBuf, String, Option<File>)> {
        let named = given.text("path")?;
        let path = self.reader.resolve(named)?;
        let name = self.driver.workspace.name(&path);
        self.driver.workspace.require_writable(&path)?;
        let file = self.driver.peer.editors().current(&path)?.file;
        file.iter().try_for_each(|file| files::require_text(&name, file))?;
        // Whether a text matches, and the lines around a denied hunk, would give a secret away.
        let known = self.reader.seen.get(&path).is_some_and(Option::is_some);
        let secret = self.driver.workspace.secret(Path::new(named));
        if let Some(secret) = secret.filter(|_| file.is_some() && !known) {
            let name = self.driver.workspace.name(&secret);
            fail!("{name} usually holds secrets, so it has to be read first, with approval");
        }
        Ok((path, name, file))
    }

    async fn propose_content(
        &mut self,
        path: PathBuf,
        before: Option<File>,
        after: File,
    ) -> Result<ToolResult> {
        let change = FileChange { path, renamed_to: None, before, after: Some(after) };
        let proposal = self.driver.propose(offer(change.clone()), None).await?;
        // Update the model's view of the file with its approved hunks only. It has not seen anyone
        // else's changes.
        if let Some((_, Some(made))) = self.driver.peer.proposals().expected(&proposal)?.pop() {
            match (self.reader.seen.get_mut(&change.path), change.before) {
                (Some(Some(known)), Some(before)) => {
                    if let Ok(merged) = merge(&before.content, &made.content, &known.content) {
                        known.content = merged;
                    }
                }
                _ => drop(self.reader.seen.insert(change.path, Some(made))),
            }
        }
        outcome(self.driver, &proposal)
    }
}

fn next_step(error: &ReplaceError) -> &'static str {
    match error {
        ReplaceError::Unchanged => {
            "put the changed text in new_text; if the file is right already, go on"
        }
        ReplaceError::Ambiguous { .. } => "quote more lines around it, or set replace_all",
        ReplaceError::Empty => {
            "to add text, quote the line before it, and repeat that line in new_text"
        }
        _ => {
            "read the file again, and quote a line or two exactly; an earlier edit may have made this change"
        }
    }
}

fn offer(change: FileChange) -> NewProposal {
    NewProposal::Edit { changes: vec![change], writer: Writer::Countersign }
}
