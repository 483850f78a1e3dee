//! Makes the change that a comment suggests.

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::lines::BOM;
use countersign_text::merge::{is_same_place, retyped};
use countersign_workspace::files::{File, Side};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Error, Result, fail};

use crate::CommentId;
use crate::comments::{Anchor, CommentKind, CommentState, Comments};
use crate::editors::Editors;
use crate::journal::{Failure, Origin, Stage};
use crate::runs::{NewRun, RunKind, Runs};
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct Suggestions<'a> {
    pub(crate) store: &'a Store,
}

impl Suggestions<'_> {
    /// Makes a suggestion's or a deletion's change, as a run that can be undone, and resolves it.
    pub fn apply(&self, id: CommentId, generation: Option<u32>) -> Result<()> {
        self.store.home.require_developer("apply a comment")?;
        let Self { store } = *self;
        let comments = Comments { store };
        let comment = comments.get(id)?;
        comment.require_generation(generation)?;
        let (Some(path), CommentKind::Suggestion | CommentKind::Deletion) =
            (&comment.path, comment.kind)
        else {
            fail!("comment {id} suggests no change");
        };
        let mut stage = Stage::new(store, &comment.workspace)?;
        let stale = || {
            Error::conflict(format!("the text under comment {id} has changed since it was made"))
        };
        if comments.get(id)?.state == CommentState::Resolved {
            return Err(Error::conflict(format!("comment {id} is resolved")));
        }
        let file = Editors { store }.current(path)?.file.ok_or_else(stale)?;
        let text = countersign_text::lines::without_bom(&file.content);
        let placed = comments.place_in(vec![comment.clone()], Some(text))?.pop();
        let span =
            placed.filter(|placed| placed.anchor == Anchor::Exact).and_then(|placed| placed.span);
        let (span, (first, first_span)) =
            span.zip(comments.first_place(&comment)?).ok_or_else(stale)?;
        // A comment goes by its text, which is enough to show it but not to change the file.
        if !is_same_place([&first, text], [&first_span, &span]) {
            let cause = format!("the text under comment {id} may be in another block now");
            return Err(Error::conflict(cause)
                .hint("if it is the right one, put the comment there again")
                .terminal_hint(format!(
                    "if it is the right one, put the comment there with `countersign comment place {id}`"
                )));
        }
        let is_secret = |text| holds_secrets(comment.workspace.relative(path), text);
        if is_secret(text) && !is_secret(&first) {
            let name = comment.workspace.name(path);
            let cause = format!("{name} cannot be stored with the secret that was put in it");
            return Err(
                Error::conflict(cause).hint("make the change by hand, and resolve the comment")
            );
        }
        let content = replaced(&file, span, comment.replacement.as_deref())?;
        let side = |file| Side { path: path.clone(), file: Some(file) };
        let after = side(file.with_content(content));
        stage.edit(side(file), after, path).map_err(|failure| match failure {
            Failure::Other(error) => error,
            Failure::Overlap(_) => stale(),
        })?;
        let goal = format!("Apply comment {id}");
        let run = Runs { store }.start(NewRun::new(
            &comment.workspace,
            RunKind::Suggestion,
            "comment",
            &goal,
        ))?;
        stage.commit(run.id, None, Origin::Decision, |_| {
            comments.mark_applied(&comment, run.id).map(drop)
        })
    }
}

/// Deleting all of a line takes its line end too.
fn replaced(file: &File, mut span: Span, replacement: Option<&str>) -> Result<Vec<u8>> {
    let text = file.content.strip_prefix(BOM).unwrap_or(&file.content);
    let starts_line = span.start == 0 || text[span.start - 1] == b'\n';
    if replacement.is_none() && starts_line && !text[span.clone()].ends_with(b"\n") {
        let ends = [&b"\n"[..], b"\r\n"].into_iter().find(|end| text[span.end..].starts_with(end));
        span.end += ends.map_or(0, <[u8]>::len);
    }
    let typed =
        [&text[..span.start], replacement.unwrap_or("").as_bytes(), &text[span.end..]].concat();
    retyped(&file.content, &typed.to_str_lossy())
        .map_err(|_| Error::new("its line holds bytes that are not UTF-8"))
}
