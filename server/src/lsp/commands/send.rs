//! The command that sends comments, and its picker of agents.

use countersign_agents::hook::end_interrupted_turns;
use countersign_review::agents::Agent;
use countersign_review::documents::Document;
use countersign_workspace::{Error, Hash, Result, Workspace, locks};

use super::choices::{chosen, offer};
use super::context::Context;
use super::runs::send_to_builder;
use crate::lsp::ext::*;
use crate::lsp::uris;

/// The feedback is also left in a file, for an agent that has to be handed it.
impl Execute<Context> for SendComments {
    fn execute(self, context: &Context) -> Result<CommentsSent> {
        // The second of a double click is to find the drafts sent, and any run started.
        let mut scopes = vec![scope(context, self.uri.as_deref())?];
        let name = format!("send-{}", Hash::of_path(&scopes[0].root));
        let _alone = locks::lock(&context.peer.home, name)?;
        if self.builder == Some(true) {
            return send_to_builder(context, self.uri).map(CommentsSent::ToBuilder);
        }
        let Context { peer, snapshot, .. } = context;
        end_interrupted_turns(peer)?;
        let to = chosen(self.text.as_deref()).map(|id| peer.agents().named(id)).transpose()?;
        scopes.extend(snapshot.scopes().into_iter().filter(|_| self.uri.is_none()));
        let (ids, chooses) = (self.ids.clone().unwrap_or_default(), self.choose == Some(true));
        let feedback = peer.deliveries().to_send(&scopes, &ids, chooses || to.is_some())?;
        if feedback.is_empty() {
            return Ok(CommentsSent::NoDrafts(done("There are no drafts to send")));
        }
        if chooses && to.is_none() {
            return offer(context, "Send to", agents(context)?, self).map(CommentsSent::Choose);
        }
        let (path, text) = (peer.home.data.join("feedback.md"), feedback.markdown());
        let mut document = Document::new(path.clone());
        document.line(&text);
        document.write(&peer.home)?;
        let sent = peer.deliveries().send(&feedback, to.as_ref())?;
        let (mut message, unheard) = (sent.words(), sent.has_unheard());
        if unheard {
            message += &format!("; the feedback is also in {}", path.display());
        }
        Ok(CommentsSent::AsFeedback { feedback: text, uri: uris::of(&path), message, unheard })
    }
}

/// A row of the inbox is meant by its root, whether or not the editor is shown it.
fn scope(context: &Context, uri: Option<&str>) -> Result<Workspace> {
    let root = uri.and_then(|uri| uris::key(uri).ok()).filter(|it| Workspace::is_repository(it));
    root.map_or_else(|| context.workspace(uri), |root| Ok(Workspace { root }))
}

/// The agents of the inbox, newest first in each row.
fn agents(context: &Context) -> Result<Vec<Choice>> {
    let mut choices = Vec::new();
    for row in context.snapshot.inbox(&context.peer)? {
        choices.extend(row.agents.iter().rev().map(|agent: &Agent| Choice {
            text: agent.id.to_string(),
            label: agent.to_string(),
            detail: format!("in {}: {}", row.name(), agent.describe()),
            missing_key: None,
        }));
    }
    match choices.is_empty() {
        true => Err(Error::new("no agent is open in this repository")
            .hint("a plain send keeps the comments for the next one")),
        false => Ok(choices),
    }
}
