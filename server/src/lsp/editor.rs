//! The editor at the other end: what it can do, and the ways to show it something.

use std::time::Duration;

use countersign_text::visible::visible;
use serde::Serialize;
use tower_lsp_server::Client;
use tower_lsp_server::ls_types::*;

use super::ext::{self, InitializationOptions, Notification};
use super::output::Output;
use super::positions::Encoding;

/// How long an editor may take over a request. A peer that waits for the outcome waits longer.
pub const EDITOR_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Editor {
    pub client: Client,
    pub output: Output,
    pub encoding: Encoding,
    /// It has no views of ours, and so gets no `countersign/*` notifications.
    pub is_plain: bool,
    pub reloads_files: bool,
    pub lists_unread: bool,
    pub progress: bool,
    pub versioned_edits: bool,
}

impl Editor {
    pub fn new(params: InitializeParams, client: Client, output: Output) -> Self {
        let ClientCapabilities { general, window, workspace, experimental, .. } =
            params.capabilities;
        let options =
            params.initialization_options.and_then(|options| serde_json::from_value(options).ok());
        let InitializationOptions { reloads_files, lists_unread } = options.unwrap_or_default();
        Self {
            encoding: Encoding::choose(
                &general.and_then(|general| general.position_encodings).unwrap_or_default(),
            ),
            client,
            output,
            is_plain: !experimental.is_some_and(|experimental| experimental["countersign"] == true),
            reloads_files,
            lists_unread,
            progress: window.and_then(|window| window.work_done_progress) == Some(true),
            versioned_edits: workspace
                .and_then(|workspace| workspace.workspace_edit?.document_changes)
                != Some(false),
        }
    }

    pub fn send(&self, notification: &Notification) {
        self.output.send(&Envelope { jsonrpc: "2.0", notification });
    }

    pub fn tell(&self, typ: MessageType, message: impl std::fmt::Display) {
        let message = visible(&format!("Countersign: {message}")).into_owned();
        // Some editors turn this form into a link, even one that runs a command.
        self.output.notify(
            "window/showMessage",
            ShowMessageParams { typ, message: message.replace("](", "] (") },
        );
    }

    /// Asks the editor to show a place, and tells `done` whether it did.
    pub fn show(
        &self,
        location: ext::Location,
        focus: bool,
        done: impl FnOnce(bool) + Send + 'static,
    ) {
        let client = self.client.clone();
        tokio::spawn(async move {
            let selection = Some(location.range.into());
            let shown = async {
                let params = ShowDocumentParams {
                    uri: location.uri.parse().ok()?,
                    external: None,
                    take_focus: Some(focus),
                    selection,
                };
                tokio::time::timeout(EDITOR_LIMIT, client.show_document(params)).await.ok()?.ok()
            };
            done(shown.await == Some(true));
        });
    }
}

#[derive(Serialize)]
struct Envelope<'a> {
    jsonrpc: &'a str,
    #[serde(flatten)]
    notification: &'a Notification,
}
