//! Carries out what a stage has worked out. Files and the store share no transaction, so the
//! intent is committed first with both contents, then the files are written, then it is marked
//! done. An intent that nobody is working on is rolled back.

use bstr::ByteSlice;
use countersign_text::lines::without_bom;
use countersign_workspace::files::{self, Side};
use countersign_workspace::{Error, Hash, Result, locks};

use super::authorship::Draft;
use super::entry::{Entry, Origin, Write};
use super::history::Journal;
use super::stage::{Stage, Staged};
use crate::comments::Comments;
use crate::editors::{BufferAction, BufferReply, Editors};
use crate::steps::StepId;
use crate::store::Store;
use crate::{EditorId, RunId};

impl Stage<'_> {
    /// Writes all that is staged, or nothing. `finish` shares the transaction that marks it done,
    /// and gets the journal entry unless nothing had to be written.
    pub fn commit<T>(
        mut self,
        run: RunId,
        step: Option<StepId>,
        origin: Origin,
        finish: impl FnOnce(Option<&Entry>) -> Result<T>,
    ) -> Result<T> {
        let store = self.store;
        self.drop_what_cancels_out();
        if self.changes.is_empty() && !matches!(origin, Origin::Undo { .. } | Origin::Redo) {
            return store.write(|| finish(None));
        }
        // Buffers come last, for a crash cannot be rolled back in them.
        self.changes.sort_by_key(|change| change.editor.is_some());
        let mut _writing = None;
        let intend = |id| {
            _writing = Some(locks::lock(&store.home, id)?);
            let writes = self.changes.iter().map(|change| describe(store, change));
            let writes = writes.collect::<Result<_>>()?;
            Ok(Entry { id, run, step, origin, writes, done: false })
        };
        let intent = store.write_quietly(|| store.insert(intend))?;
        let mut made = 0;
        let result = (self.changes.iter())
            .try_for_each(|change| make(store, change).map(|()| made += 1))
            .and_then(|()| {
                let draft = Draft::of(store, intent.clone())?;
                store.write(|| {
                    store.put(&Entry { done: true, ..intent.clone() })?;
                    for write in intent.writes.iter().filter(|write| write.renamed_from.is_some()) {
                        Comments { store }.rename_file(write.old_path(), &write.path)?;
                    }
                    draft.add_edits(store, intent.id)?;
                    finish(Some(&intent))
                })
            });
        if result.is_err() {
            for change in self.changes[..made].iter().rev() {
                if let Some(editor) = change.editor
                    && let Err(error) = replace_buffer(store, editor, &change.after, &change.before)
                {
                    tracing::warn!("cannot take an edit back: {error}");
                }
            }
            // The entry may be done though its transaction reports a failure, such as one to sync.
            let undone = store.find::<Entry>(intent.id).map(|it| it.filter(|it| !it.done));
            let roll_back = |it: Entry| Journal { store }.roll_back_intent(&it);
            if let Err(error) = undone.and_then(|it| it.map_or(Ok(()), roll_back)) {
                tracing::warn!("cannot roll back in {}: {error}", self.workspace.root.display());
            }
        }
        result
    }
}

fn describe(store: &Store, Staged { before, after, editor, .. }: &Staged) -> Result<Write> {
    Ok(Write {
        path: after.path.clone(),
        renamed_from: (before.path != after.path).then(|| before.path.clone()),
        before: store.keep_file(&before.file)?,
        after: store.keep_file(&after.file)?,
        editor: *editor,
        floor: files::existing_folder(&after.path).to_owned(),
        is_moved_in: false,
    })
}

fn make(store: &Store, Staged { before, after, editor, floor }: &Staged) -> Result<()> {
    if let Some(editor) = editor {
        return replace_buffer(store, *editor, before, after);
    }
    let now = files::read(&before.path)?;
    // Another hard link to the same file may just have been written.
    if before.path == after.path && now == after.file {
        return Ok(());
    }
    if now != before.file {
        let cause = format!("{} was changed while it was being written", before.path.display());
        return Err(Error::conflict(cause).hint("try again"));
    }
    if before.path != after.path {
        files::rename(&before.path, &after.path)?;
    }
    match &after.file {
        None => files::remove(&after.path)?,
        Some(file) if after.file != before.file => files::write(&after.path, file)?,
        Some(_) => {}
    }
    files::remove_empty_folders(&before.path, floor);
    Ok(())
}

fn replace_buffer(store: &Store, editor: EditorId, before: &Side, after: &Side) -> Result<()> {
    let [old, new] = [before, after]
        .map(|side| side.file.as_ref().map_or(&[][..], |file| without_bom(&file.content)));
    let ask = BufferAction::Replace { read: Hash::of(old), text: new.to_str_lossy().into_owned() };
    match (Editors { store }).ask(editor, &after.path, ask)? {
        BufferReply::Refused(cause) => {
            let doing = format!("cannot change the unsaved buffer of {}", after.path.display());
            Err(Error::conflict(cause).during(doing).hint("try again"))
        }
        _ => Ok(()),
    }
}
