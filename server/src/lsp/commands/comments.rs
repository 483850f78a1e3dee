//! The commands that write, change and send comments.

use bstr::ByteSlice;
use countersign_review::comments::{Author, Comment, CommentKind, NewComment, Target};
use countersign_review::documents::{documented_review, is_overview};
use countersign_text::anchor::{Mapper, Placement};
use countersign_workspace::Result;
use countersign_workspace::renames::Renames;
use ropey::Rope;

use super::context::Context;
use crate::lsp::ext::*;
use crate::lsp::uris;
use countersign_review::reviews::ReviewCopy;

impl Execute<Context> for AddComment {
    fn execute(self, context: &Context) -> Result<CommentAdded> {
        let Self { uri, folder, range, base, old, since, kind, text, note } = self;
        let Context { peer, snapshot, .. } = context;
        let target =
            uri.clone().map(|uri| target(context, &Pin { uri, range, base, since })).transpose()?;
        let page = target.as_ref().and_then(|target| documented_review(&peer.home, &target.path));
        let mut target = target.filter(|target| !is_overview(&peer.home, &target.path));
        let copy = target.as_ref().and_then(|target| ReviewCopy::at(&peer.home, &target.path));
        let review = copy.as_ref().map(|copy| copy.review).or(page);
        let review = review.map(|id| peer.reviews().get(id)).transpose()?;
        if let (Some(target), Some(copy), Some(review)) = (&mut target, &copy, &review) {
            target.path = review.workspace.root.join(&copy.path);
        }
        let kind = kind.unwrap_or_default();
        let (body, replacement) =
            if kind == CommentKind::Suggestion { (note, text) } else { (text, None) };
        let new = NewComment {
            target,
            kind,
            author: Author::Developer,
            body: body.unwrap_or_default(),
            replacement,
        };
        let workspace = snapshot.workspace(peer, uri.or(folder).as_deref())?;
        let id = match old.or(copy.map(|copy| copy.is_old)) {
            Some(true) => peer.comments().add_on_old_side(&workspace, new)?.id,
            _ => peer.comments().add(&workspace, new)?.id,
        };
        review.map(|review| peer.forge_threads().note_series(id, &review.series)).transpose()?;
        Ok(CommentAdded { id, message: format!("Added draft {id}") })
    }
}

impl Execute<Context> for Pin {
    fn execute(self, context: &Context) -> Result<Pinned> {
        let Context { peer, snapshot, .. } = context;
        let Target { path, text, span } = target(context, &self)?;
        let uri = if path == uris::key(&self.uri)? { self.uri } else { snapshot.uri(&path) };
        let now = snapshot.file(&uri).map(|file| file.text).unwrap_or_default();
        let now = now.to_str_lossy();
        let range = match span.map(|span| Mapper::new(&text, now.as_bytes()).map(span)) {
            Some(Placement::Exact(span) | Placement::Changed(span)) => {
                snapshot.encoding.range(&Rope::from_str(&now), &span)
            }
            _ => Range::default(),
        };
        let since = self.since.unwrap_or_else(|| peer.home.now());
        Ok(Pinned { base: peer.keep(&text)?, since, location: Location { uri, range } })
    }
}

/// The text that was pinned, in the file that holds it now.
fn target(context: &Context, Pin { uri, range, base, since }: &Pin) -> Result<Target> {
    let mut target = context.snapshot.target(&context.peer, uri, *range, base.as_ref())?;
    if let Some(since) = since.filter(|_| target.path.is_absolute() && !target.path.exists()) {
        let renamed = Renames::new(&context.workspace(Some(uri))?).find(&target.text, None, since);
        target.path = renamed.unwrap_or(target.path);
    }
    Ok(target)
}

impl Execute<Context> for EditSuggestion {
    fn execute(self, context: &Context) -> Result<Done> {
        let text = self.text.unwrap_or_default();
        context.peer.comments().edit_replacement(self.id, self.generation, &text)?;
        Ok(done(format!("Changed draft {}", self.id)))
    }
}

impl Execute<Context> for ReopenComment {
    fn execute(self, context: &Context) -> Result<Done> {
        context.peer.comments().reopen(self.id)?;
        Ok(done(format!("Reopened {}", self.id)))
    }
}

impl Execute<Context> for EditComment {
    fn execute(self, context: &Context) -> Result<Done> {
        context.peer.comments().edit(self.id, self.generation, &self.text.unwrap_or_default())?;
        Ok(done(format!("Changed draft {}", self.id)))
    }
}

impl Execute<Context> for ReplyToComment {
    fn execute(self, context: &Context) -> Result<Done> {
        let comment = context.peer.comments().reply(
            self.id,
            Author::Developer,
            &self.text.unwrap_or_default(),
        )?;
        let way = if comment.thread.is_some() { "post" } else { "send" };
        Ok(done(format!("Replied to {}; the next {way} carries it", self.id)))
    }
}

impl Execute<Context> for ResolveComment {
    fn execute(self, context: &Context) -> Result<Done> {
        context.peer.comments().resolve(self.id, self.generation, Author::Developer)?;
        Ok(done(format!("Resolved {}", self.id)))
    }
}

impl Execute<Context> for DeleteComment {
    fn execute(self, context: &Context) -> Result<Done> {
        context.peer.comments().delete(self.id, self.generation)?;
        Ok(done(format!("Deleted {}", self.id)))
    }
}

impl Execute<Context> for ApplyComment {
    fn execute(self, context: &Context) -> Result<Done> {
        context.peer.suggestions().apply(self.id, self.generation)?;
        let Comment { workspace, path, .. } = context.peer.comments().get(self.id)?;
        let unsaved = context.peer.editors().unsaved_paths()?;
        let name = path.filter(|path| unsaved.contains(path)).map(|path| workspace.name(&path));
        let remark = name.map(|name| format!("; {name} is not saved")).unwrap_or_default();
        Ok(done(format!("Applied and resolved {}{remark}", self.id)))
    }
}

impl Execute<Context> for PlaceComment {
    fn execute(self, context: &Context) -> Result<Done> {
        let target = context.snapshot.target(&context.peer, &self.uri, Some(self.range), None)?;
        context.peer.comments().place(self.id, &target)?;
        Ok(done(format!("Placed {}", self.id)))
    }
}
