//! Keeps a suggestion resolved for only as long as the change that applied it stands.

use countersign_text::merge::{merge, shows};
use countersign_workspace::Result;

use super::reversal::reversals;
use super::shelved;
use crate::RunId;
use crate::comments::Comments;
use crate::journal::{Entry, Journal, Write};
use crate::store::Store;

/// Goes by a later `text` of the file, since an editor's own undo leaves no entry in the journal.
/// Lines that were rewritten in another way, stashed or left on another branch change nothing.
pub(super) fn follow_text(store: &Store, journal: &[Entry], text: &[u8]) -> Result<()> {
    let Some(entry) = journal.first() else { return Ok(()) };
    let (comments, reversals) =
        (Comments { store }, reversals(store, std::slice::from_ref(entry))?);
    let [reversal] = &reversals[..] else { return Ok(()) };
    let (Some(before), Some(after)) = (&reversal.to.file, &reversal.from.file) else {
        return Ok(());
    };
    let (Ok(applied), Some(comment)) =
        (merge(&before.content, &after.content, text), comments.applied_by(entry.run)?)
    else {
        return Ok(());
    };
    // An undo or a redo since the journal was read may have come after the text, too.
    if (Journal { store }).of_run(entry.run)?.len() != journal.len() {
        return Ok(());
    }
    let stands = shows(text, &applied);
    if stands || shelved::require_none(&comment.workspace, &reversals).is_ok() {
        comments.follow_change(&comment, stands)?;
    }
    Ok(())
}

/// Goes by an undo, or by a redo after which the runs' changes `stand` again.
pub(super) fn follow_undo(
    store: &Store,
    runs: &[RunId],
    writes: &[Write],
    stand: bool,
) -> Result<()> {
    let comments = Comments { store };
    for run in runs {
        if let Some(comment) = comments.applied_by(*run)?
            && writes.iter().any(|write| Some(&write.path) == comment.path.as_ref())
        {
            comments.follow_change(&comment, stand)?;
        }
    }
    Ok(())
}
