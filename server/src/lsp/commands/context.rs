//! What a command works with.

use countersign_builder::repair::Forwarded;
use countersign_review::Peer;
use countersign_workspace::{Context as _, Result, Workspace};

use crate::lsp::editor::Editor;
use crate::lsp::queue::Queue;
use crate::lsp::server::Server;
use crate::lsp::snapshot::Snapshot;

pub struct Context {
    pub peer: Peer,
    pub snapshot: Snapshot,
    pub editor: Editor,
    pub forwarded: Forwarded,
    pub queue: Queue<Server>,
}

impl Context {
    /// The workspace that a command about this file, or about none, acts in.
    pub fn workspace(&self, uri: Option<&str>) -> Result<Workspace> {
        self.snapshot.workspace(&self.peer, uri)
    }

    /// Runs `job` on the loop, and waits for its result.
    pub fn on_loop<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Server) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, result) = std::sync::mpsc::channel();
        self.queue.push(move |server| drop(sender.send(job(server))));
        result.recv().context("the server has stopped")?
    }
}
