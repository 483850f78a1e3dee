//! The commands that write, change and send comments.

use std::collections::HashSet;

use countersign_review::comments::{Author, CommentKind, Feedback, NewComment};
use countersign_workspace::{Result, count};

use super::context::Context;
use super::runs::send_to_builder;
use crate::lsp::ext::*;
use crate::lsp::prompt_files::write_private;
use crate::lsp::uris;

impl Execute<Context> for AddComment {
    fn execute(self, context: &Context) -> Result<CommentAdded> {
        let Self { uri, range, base, old, kind, text, note } = self;
        let Context { peer, snapshot, .. } = context;
        let target =
            uri.as_ref().map(|uri| snapshot.target(peer, uri, range, base.as_ref())).transpose()?;
        // A comment made in a review's document is on the whole review.
        let target = target.filter(|target| {
            countersign_review::documents::documented_review(&peer.home, &target.path).is_none()
        });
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
        let workspace = snapshot.workspace(peer, uri.as_deref())?;
        let id = match old {
            Some(true) => peer.comments().add_on_old_side(&workspace, new)?.id,
            _ => peer.comments().add(&workspace, new)?.id,
        };
        Ok(CommentAdded { id, message: format!("Added draft {id}") })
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
        context.peer.comments().reply(
            self.id,
            Author::Developer,
            &self.text.unwrap_or_default(),
        )?;
        Ok(done(format!("Replied to {}; the next send carries it", self.id)))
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
        Ok(done(format!("Applied and resolved {}", self.id)))
    }
}

impl Execute<Context> for PlaceComment {
    fn execute(self, context: &Context) -> Result<Done> {
        let target = context.snapshot.target(&context.peer, &self.uri, Some(self.range), None)?;
        context.peer.comments().place(self.id, &target)?;
        Ok(done(format!("Placed {}", self.id)))
    }
}

/// The feedback is also left in a file, for an agent that has to be handed it.
impl Execute<Context> for SendComments {
    fn execute(self, context: &Context) -> Result<CommentsSent> {
        let Self { uri, builder } = self;
        if builder == Some(true) {
            return send_to_builder(context, uri).map(CommentsSent::ToBuilder);
        }
        let Context { peer, snapshot, .. } = context;
        let workspace = snapshot.workspace(peer, uri.as_deref())?;
        let scopes = if uri.is_some() { vec![workspace.clone()] } else { snapshot.scopes() };
        let (mut feedback, mut seen) =
            (Feedback { workspace, comments: Vec::new() }, HashSet::new());
        for scope in &scopes {
            let drafts = peer.comments().drafts(scope)?.comments.into_iter();
            feedback.comments.extend(drafts.filter(|placed| seen.insert(placed.comment.id)));
        }
        if feedback.is_empty() {
            return Ok(CommentsSent::NoDrafts(done("There are no drafts to send")));
        }
        let (path, text) = (peer.home.data.join("feedback.md"), feedback.markdown());
        write_private(&path, text.as_str())?;
        peer.comments().mark_sent(&feedback, false)?;
        let sent = count(feedback.comments.len(), "comment");
        let message = format!("Sent {sent}; the feedback is also in {}", path.display());
        Ok(CommentsSent::AsFeedback { feedback: text, uri: uris::of(&path), message })
    }
}
