//! Edits by an agent that writes for itself: what it really wrote is journalled afterwards. So
//! is what its own formatter hook then makes of the file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use countersign_text::hunk;
use countersign_text::merge::merge;
use countersign_workspace::Result;
use countersign_workspace::files::{self, File};
use countersign_workspace::scan::listing::Stamp;
use countersign_workspace::secrets::holds_secrets;

use super::entry::{Entry, Origin, Write};
use super::history::Journal;
use crate::RunId;
use crate::comments::Comments;
use crate::edits::Edits;
use crate::proposals::FileChange;
use crate::runs::{Run, Runs};

impl Journal<'_> {
    /// What the journal will hold if the agent makes these changes. Call it before it does.
    pub fn writes_for(&self, changes: &[FileChange]) -> Result<Vec<Write>> {
        let write = |change: &FileChange| {
            let path = change.renamed_to.as_ref().unwrap_or(&change.path);
            Ok(Write {
                path: path.clone(),
                renamed_from: change.renamed_to.is_some().then(|| change.path.clone()),
                before: self.store.keep_file(&change.before)?,
                after: self.store.keep_file(&change.after)?,
                editor: None,
                floor: files::existing_folder(path).to_owned(),
                is_moved_in: false,
            })
        };
        self.store.write(|| changes.iter().map(write).collect())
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
        let (mut differences, mut unapproved) = (Vec::new(), Vec::new());
        let mut origin_of_rest = Origin::Policy;
        for write in &mut writes {
            let (expected, written) = (self.store.load(&write.after)?, files::read(&write.path)?);
            if self.was_built_on(write, &written)? {
                continue;
            }
            if approved && !write.is_void() && content(&expected) != content(&written) {
                let [old, new] = [&expected, &written].map(|file| content(file).unwrap_or(&[]));
                let diff: String = hunk::diff(old, new).split_inclusive('\n').take(40).collect();
                let name = self.store.get::<Run>(run)?.workspace.name(&write.path);
                let flag = format!("{name} was not written as it was approved");
                Runs { store: self.store }.log(run, &flag)?;
                differences.push(format!("{flag}. It differs like this:\n{diff}"));
                // The edit may have waited at the agent's own prompt while the developer saved.
                if origin == Origin::Policy
                    && has_other_changes([&self.store.load(&write.before)?, &expected, &written])
                {
                    origin_of_rest = of_unknown_writer("the agent's edit");
                }
                // What was approved is read, and the rest is not.
                let (before, after) = (write.after.clone(), self.store.keep_file(&written)?);
                unapproved.push(Write { before, after, renamed_from: None, ..write.clone() });
            } else {
                write.after = self.store.keep_file(&written)?;
            }
        }
        self.record_outside(run, origin, writes)?;
        self.record_outside(run, origin_of_rest, unapproved).map(|()| differences)
    }

    /// Whether another agent's edit, journalled already, has turned what `write` left into `now`.
    fn was_built_on(&self, write: &Write, now: &Option<File>) -> Result<bool> {
        if self.store.load(&write.after)? == *now || write.is_void() {
            return Ok(false);
        }
        let last = Edits { store: self.store }.at(&write.path)?.pop();
        let next = last.filter(|edit| edit.omitted.is_none() && edit.before == write.after);
        next.map_or(Ok(false), |edit| Ok(self.store.load(&edit.after)? == *now))
    }

    /// For an edit that the agent never reported as made: journals each file that holds exactly the
    /// expected content. Anything else there is not taken to be the agent's.
    pub fn record_if_written(
        &self,
        run: RunId,
        origin: Origin,
        mut writes: Vec<Write>,
        approved: bool,
    ) -> Result<()> {
        let paths: Vec<_> = writes.iter().map(|write| write.old_path().clone()).collect();
        writes.retain(|write| match (self.store.load(&write.after), files::read(&write.path)) {
            (Ok(expected), Ok(now)) => content(&expected) == content(&now),
            _ => false,
        });
        if approved && writes.is_empty() {
            let workspace = self.store.get::<Run>(run)?.workspace;
            let names: Vec<_> = paths.iter().map(|path| workspace.name(path)).collect();
            let note = format!("the approved edit of {} was not made", names.join(", "));
            Runs { store: self.store }.log(run, note)?;
        }
        self.record_outside(run, origin, writes)
    }

    fn record_outside(&self, run: RunId, origin: Origin, mut writes: Vec<Write>) -> Result<()> {
        writes.retain(|write| !write.is_void());
        if writes.is_empty() {
            return Ok(());
        }
        self.store.write(|| {
            let (store, run) = (self.store, self.store.get::<Run>(run)?);
            for write in &writes {
                Runs { store }.log(run.id, write.title(&run.workspace))?;
                if let Write { renamed_from: Some(from), path, .. } = write {
                    Comments { store }.rename_file(from, path)?;
                }
            }
            self.record(run.id, run.active_step(), origin, writes).map(drop)
        })
    }

    /// Journals each file that the run has edited since its last command, and whose layout alone
    /// has changed since. Any change counts that was made while other hooks of the agent ran, up to
    /// `hooks_ran_until` in milliseconds since 1970. The paths in `except` are being edited again.
    pub fn record_formatting(
        &self,
        run: &Run,
        hooks_ran_until: u64,
        except: &[PathBuf],
    ) -> Result<()> {
        let is_edit = |entry: &Entry| matches!(entry.origin, Origin::Decision | Origin::Policy);
        let own = self.of_run(run.id)?;
        let Some(first) = own.iter().rev().take_while(|it| is_edit(it)).last() else {
            return Ok(());
        };
        let (later, mut latest) = (self.after(first.id)?, BTreeMap::new());
        for entry in [first].into_iter().chain(&later) {
            let is_own =
                |write: &&Write| entry.run == run.id && is_edit(entry) && write.editor.is_none();
            latest
                .extend(entry.writes.iter().map(|write| (&write.path, Some(write).filter(is_own))));
        }
        let mut writes = Vec::new();
        for write @ Write { path, .. } in latest.into_values().flatten() {
            let (Some(written), Ok(Some(now))) =
                (self.store.load(&write.after)?, files::read(path))
            else {
                continue;
            };
            let changed = path.symlink_metadata().map(|file| Stamp::of(&file).changed / 1_000_000);
            let is_by_hook = changed.is_ok_and(|time| time <= hooks_ran_until as i64);
            if written != now
                && !except.contains(path)
                && [&written, &now]
                    .iter()
                    .all(|it| !holds_secrets(run.workspace.relative(path), &it.content))
                && (is_by_hook || differ_in_layout(&written, &now))
            {
                let (before, after) = (write.after.clone(), self.store.keep_file(&Some(now))?);
                writes.push(Write { before, after, renamed_from: None, ..write.clone() });
            }
        }
        if writes.is_empty() {
            return Ok(());
        }
        let origin = of_unknown_writer("the agent's formatter");
        self.record(run.id, run.active_step(), origin, writes).map(drop)
    }
}

/// Nothing shows who wrote it, so undo asks, as it does about a command.
fn of_unknown_writer(during: &str) -> Origin {
    let (uncovered, ignored, twins) = Default::default();
    Origin::Command { command: during.into(), uncovered, ignored, twins }
}

/// Whether what was written holds the expected edit, and more than a new layout besides.
fn has_other_changes(versions: [&Option<File>; 3]) -> bool {
    let [Some(before), Some(expected), Some(written)] = versions else { return false };
    let both = merge(&before.content, &expected.content, &written.content);
    !differ_in_layout(expected, written) && both.is_ok_and(|both| both == written.content)
}

fn content(file: &Option<File>) -> Option<&[u8]> {
    file.as_ref().map(|file| &file.content[..])
}

/// Whether two texts are equal but for white space, and the marks that formatters add and swap.
fn differ_in_layout(a: &File, b: &File) -> bool {
    let counts = |byte: &&u8| !byte.is_ascii_whitespace() && !b"'\",;()".contains(byte);
    a.is_text() && a.content.iter().filter(counts).eq(b.content.iter().filter(counts))
}
