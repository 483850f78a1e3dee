//! The commands on the unread diff.

use std::path::Path;

use bstr::ByteSlice;
use countersign_review::unread::{HunkRef, Source, UnreadDecision};
use countersign_text::lines::without_bom;
use countersign_workspace::files::{File, Side};
use countersign_workspace::{Error, Result, Workspace};
use ropey::Rope;

use super::context::Context;
use crate::lsp::ext::*;
use crate::lsp::positions::decoded_span;
use crate::lsp::uris;
use countersign_workspace::secrets::holds_secrets;

impl Execute<Context> for Keep {
    fn execute(self, context: &Context) -> Result<KeptOrReverted> {
        let (workspace, hunks) = resolve(context, self.hunks)?;
        let kept = context.peer.unread().keep(&workspace, &hunks)?;
        self.show.map(|next| Show(next).execute(context)).transpose()?;
        Ok(decided("Kept", &kept))
    }
}

impl Execute<Context> for KeepFolded {
    fn execute(self, context: &Context) -> Result<KeptOrReverted> {
        let (workspace, hunks) =
            context.on_loop(move |server| match server.unread.group(&self.reason) {
                (files, hash) if hash == self.shown && !files.is_empty() => Ok((
                    files[0].workspace.clone(),
                    Vec::from_iter(files.iter().flat_map(|it| HunkRef::all_of(&it.file))),
                )),
                _ => Err(Error::conflict("the folded files have changed since they were shown")),
            })?;
        Ok(decided("Kept", &context.peer.unread().keep(&workspace, &hunks)?))
    }
}

impl Execute<Context> for Revert {
    fn execute(self, context: &Context) -> Result<KeptOrReverted> {
        let (workspace, hunks) = resolve(context, self.hunks)?;
        Ok(decided(
            "Reverted",
            &context.peer.unread().revert(&workspace, &hunks, self.text.as_deref())?,
        ))
    }
}

impl Execute<Context> for TakeBack {
    fn execute(self, context: &Context) -> Result<Done> {
        let workspace = context.workspace(self.uri.as_deref())?;
        Ok(done(context.peer.unread().take_back(&workspace, self.decision)?.taken_back()))
    }
}

impl Execute<Context> for UnreadSides {
    fn execute(self, context: &Context) -> Result<Sides> {
        let peer = &context.peer;
        let source = source(context, &self.uri)?;
        let text = |side: Side| {
            side.file.filter(File::is_text).map(|it| without_bom(&it.content).to_vec())
        };
        let mut texts = peer.unread().sides(&source)?.map(|side| text(side).unwrap_or_default());
        // The old side is stored for comments to refer to, which a secret must never be.
        let workspace = context.workspace(Some(&self.uri))?;
        if texts.iter().any(|side| holds_secrets(workspace.relative(&source.path), side)) {
            texts = Default::default();
        }
        sides(context, &source.path, texts.each_ref().map(Vec::as_slice))
    }
}

/// The old and the new text of a file, with the comments on the old.
pub fn sides(
    Context { peer, snapshot, .. }: &Context,
    path: &Path,
    [old, new]: [&[u8]; 2],
) -> Result<Sides> {
    let before = old.to_str_lossy().into_owned();
    let (rope, mut comments) = (Rope::from_str(&before), Vec::new());
    for placed in peer.comments().on_old_side(path, old)? {
        let span = placed.span.map(|span| decoded_span(old, before.as_bytes() == old, span));
        comments.extend(span.map(|span| OldComment {
            id: placed.comment.id,
            range: snapshot.encoding.range(&rope, &span),
        }));
    }
    Ok(Sides { base: peer.keep(old)?, before, after: new.to_str_lossy().into_owned(), comments })
}

/// The file that the list shows under this URI. It may be a link, which stands for itself.
fn source(context: &Context, uri: &str) -> Result<Source> {
    let uri = uri.to_owned();
    context.on_loop(move |server| match server.unread.files.get(&uri) {
        Some(unread) => Ok(unread.source.clone()),
        None => Ok(Source::at(&uris::key(&uri)?)),
    })
}

fn resolve(context: &Context, hunks: Vec<UnreadHunk>) -> Result<(Workspace, Vec<HunkRef>)> {
    let workspace = context.workspace(hunks.first().map(|hunk| &*hunk.uri))?;
    let hunk = |UnreadHunk { uri, id }| Ok(HunkRef { path: source(context, &uri)?.path, id });
    Ok((workspace, hunks.into_iter().map(hunk).collect::<Result<_>>()?))
}

fn decided(verb: &str, decision: &UnreadDecision) -> KeptOrReverted {
    KeptOrReverted { message: format!("{verb} {}", decision.what), decision: decision.id }
}
