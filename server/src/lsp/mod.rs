//! The language server.
//!
//! One loop owns the documents and what is shown on them, and never waits. The store is read on
//! the refresh thread, and each command runs on a thread of its own, as an ordinary peer.

mod actions;
mod answers;
mod asking;
mod backend;
mod buffers;
mod changed_files;
mod code_actions;
mod commands;
mod diagnostics;
mod document;
mod editor;
mod events;
mod ext;
mod hover;
mod inbox;
mod notifications;
mod output;
mod positions;
mod progress;
mod prompt_files;
mod queue;
mod refresh;
mod review_list;
mod routes;
mod server;
mod snapshot;
mod transport;
#[cfg(test)]
mod typescript;
mod unread_list;
mod uris;
mod view;

use countersign_workspace::{Context, Home, Result};
use tower_lsp_server::LspService;

/// Serves until the client leaves. True if it shut the server down first, as it should.
pub fn serve(home: Home) -> Result<bool> {
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.context("cannot start the server")?;
    Ok(runtime.block_on(async {
        let output = output::Output::open();
        let (service, socket) =
            LspService::build(|client| backend::Backend::new(home, client, output.clone()))
                .custom_method("countersign/diagnostics", backend::Backend::forward)
                .finish();
        transport::serve(service, socket, output).await
    }))
}
