//! An agent's own formatter hook, which rewrites a file after the edit was reported.

use std::collections::BTreeMap;
use std::path::PathBuf;

use countersign_workspace::Result;
use countersign_workspace::files::{self, File};
use countersign_workspace::scan::listing::Stamp;
use countersign_workspace::secrets::holds_secrets;

use super::entry::{Entry, Origin, Write};
use super::history::Journal;
use crate::runs::Run;

impl Journal<'_> {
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
        // Nothing shows who wrote it, so undo asks, as it does about a command.
        let command = "the agent's formatter".into();
        let (uncovered, ignored, twins) = Default::default();
        let origin = Origin::Command { command, uncovered, ignored, twins };
        self.record(run.id, run.active_step(), origin, writes).map(drop)
    }
}

/// Whether two texts are equal but for white space, and the marks that formatters add and swap.
fn differ_in_layout(a: &File, b: &File) -> bool {
    let counts = |byte: &&u8| !byte.is_ascii_whitespace() && !b"'\",;()".contains(byte);
    a.is_text() && a.content.iter().filter(counts).eq(b.content.iter().filter(counts))
}
