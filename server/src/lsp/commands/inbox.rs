//! The commands on the inbox's work trees and agents.

use countersign_review::settings::Mode;
use countersign_workspace::{Error, Result};

use super::context::Context;
use crate::lsp::ext::*;
use crate::lsp::uris;

impl Execute<Context> for ShowWorkTree {
    fn execute(self, context: &Context) -> Result<Done> {
        let (root, is_shown) = (uris::key(&self.uri)?, self.shown != Some(false));
        context.on_loop(move |server| {
            let row = server.view.inbox.iter().find(|row| row.workspace.root == root);
            let row = row.ok_or_else(|| Error::new(format!("{} is not in the inbox", self.uri)))?;
            let message = format!("{} {}", if is_shown { "Showing" } else { "Hid" }, row.name());
            server.buffers.show_work_tree(row.workspace.clone(), is_shown);
            Ok(done(message))
        })
    }
}

impl Execute<Context> for LastMessage {
    fn execute(self, context: &Context) -> Result<MessageOpened> {
        let Context { peer, snapshot, .. } = context;
        let agent = match self.agent {
            Some(id) => peer.agents().named(&id.to_string())?,
            None => peer.deliveries().last_speaker(&context.workspace(self.uri.as_deref())?)?,
        };
        let uri = snapshot.uri(&peer.deliveries().last_message(&agent)?);
        if self.show != Some(false) {
            Show(Location::top_of(uri.clone())).execute(context)?;
        }
        Ok(MessageOpened { uri })
    }
}

impl Execute<Context> for SetMode {
    fn execute(self, context: &Context) -> Result<Done> {
        let (peer, workspace) = (&context.peer, context.workspace(self.uri.as_deref())?);
        let mode = self.mode.unwrap_or(match peer.settings(&workspace)?.hooks.mode {
            Some(Mode::Autopilot) => Mode::Copilot,
            _ => Mode::Autopilot,
        });
        peer.choose_mode(Some(&workspace), mode)?;
        Ok(done(format!("Mode {}: {}", mode.name(), peer.settings(&workspace)?.hooks.meaning())))
    }
}
