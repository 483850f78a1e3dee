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
    // The text may be from a write that is under way, or from before an undo or a redo.
    let mut under_way = Journal { store }.intents()?.into_iter().flat_map(|(it, _)| it.writes);
    if under_way.any(|write| write.path == reversal.from.path)
        || (Journal { store }).of_run(entry.run)?.len() != journal.len()
    {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::comments::{Author, CommentKind, CommentState, NewComment, Target};
    use crate::testing::{World, lines};
    use crate::undo::UndoOptions;

    #[test]
    fn a_suggestion_that_is_being_applied_again_is_left_to_that() {
        let World { peer, workspace, .. } = &World::new("colour");
        let target =
            Target { span: Some(0..6), ..Target::file(&workspace.root.join("f")).unwrap() };
        let new = NewComment {
            target: Some(target),
            kind: CommentKind::Suggestion,
            author: Author::Developer,
            body: String::new(),
            replacement: Some("color".into()),
        };
        let id = peer.comments().add(workspace, new).unwrap().id;
        peer.suggestions().apply(id, None).unwrap();
        let run = peer.runs().newest(workspace).unwrap().id;
        peer.undo().run(run, &UndoOptions::default()).unwrap();
        let journal = peer.journal().of_run(run).unwrap();
        let state = || {
            follow_text(&peer.store, &journal, &lines("color")).unwrap();
            peer.comments().get(id).unwrap().state
        };
        let intent = |id| Ok(Entry { id, done: false, ..journal[0].clone() });
        let intent = peer.store.insert(intent).unwrap();
        assert_eq!(state(), CommentState::Draft);
        peer.store.delete::<Entry>(intent.id).unwrap();
        assert_eq!(state(), CommentState::Resolved);
    }
}
