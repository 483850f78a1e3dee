//! The protocol's methods. Each only queues its work for the loop, before any await.

use std::sync::OnceLock;

use countersign_workspace::{Error, ErrorKind, Home};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tower_lsp_server::jsonrpc::{self, ErrorCode};
use tower_lsp_server::ls_types::*;
use tower_lsp_server::{Client, LanguageServer};

use super::editor::Editor;
use super::output::Output;
use super::queue::Queue;
use super::server::Server;
use super::{code_actions, commands, ext, hover, uris};

const REQUEST_FAILED: i64 = -32803;

pub struct Backend {
    home: Home,
    client: Client,
    output: Output,
    queue: OnceLock<Queue<Server>>,
}

impl Backend {
    pub fn new(home: Home, client: Client, output: Output) -> Self {
        Self { home, client, output, queue: OnceLock::new() }
    }

    /// Waits for all that has been queued.
    pub async fn drain(&self) {
        let _ = self.on_loop(|_| ()).await;
        tokio::task::yield_now().await;
    }

    pub async fn forward(&self, diagnostics: ext::ForwardedDiagnostics) {
        self.push(|server| server.forward(diagnostics));
    }

    fn push(&self, job: impl FnOnce(&mut Server) + Send + 'static) {
        if let Some(queue) = self.queue.get() {
            queue.push(job);
        }
    }

    async fn on_loop<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Server) -> T + Send + 'static,
    ) -> jsonrpc::Result<T> {
        let (reply, result) = oneshot::channel();
        self.push(|server| drop(reply.send(job(server))));
        result.await.map_err(|_| self.crashed())
    }

    fn crashed(&self) -> jsonrpc::Error {
        let log = crate::log::path(&self.home);
        to_protocol(
            Error::new("Countersign met an internal error").hint(format!("see {}", log.display())),
        )
    }
}

fn to_protocol(error: Error) -> jsonrpc::Error {
    let mut data = json!({ "conflict": error.kind == ErrorKind::Conflict });
    if !error.in_the_way.is_empty() {
        data["skip"] = error.in_the_way.iter().map(|path| uris::of(path)).collect();
    }
    jsonrpc::Error {
        code: ErrorCode::ServerError(REQUEST_FAILED),
        message: countersign_text::visible::visible(&error.to_string()).into_owned().into(),
        data: Some(data),
    }
}

impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> jsonrpc::Result<InitializeResult> {
        let editor = Editor::new(params.clone(), self.client.clone(), self.output.clone());
        let capabilities = capabilities(editor.encoding.kind());
        let queue = Queue::start(|queue| Server::new(self.home.clone(), &params, editor, queue));
        let _ = self.queue.set(queue.map_err(to_protocol)?);
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        Ok(InitializeResult {
            capabilities,
            server_info: Some(ServerInfo { name: "countersign".into(), version }),
            ..Default::default()
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.push(Server::refresh_files);
    }

    async fn shutdown(&self) -> jsonrpc::Result<()> {
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.push(|server| server.open(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.push(|server| server.change(params));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.push(move |server| server.save(params.text_document.uri.as_str()));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.push(move |server| server.close(params.text_document.uri.as_str()));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.push(|server| server.change_folders(params.event));
    }

    async fn did_rename_files(&self, params: RenameFilesParams) {
        self.push(|server| server.rename(params.files));
    }

    async fn hover(&self, params: HoverParams) -> jsonrpc::Result<Option<Hover>> {
        let at = params.text_document_position_params;
        let hovered = self.on_loop(move |server| hover::at(server, &at)).await?;
        Ok(hovered.with_author(self.home.clone()).await)
    }

    async fn code_action(
        &self,
        params: CodeActionParams,
    ) -> jsonrpc::Result<Option<CodeActionResponse>> {
        self.on_loop(move |server| Some(code_actions::offer(server, &params))).await
    }

    async fn execute_command(
        &self,
        params: ExecuteCommandParams,
    ) -> jsonrpc::Result<Option<Value>> {
        let (reply, result) = oneshot::channel();
        self.push(|server| commands::start(server, params, |result| drop(reply.send(result))));
        result.await.map_err(|_| self.crashed())?.map(Some).map_err(to_protocol)
    }
}

fn capabilities(encoding: PositionEncodingKind) -> ServerCapabilities {
    let everything = FileOperationFilter {
        scheme: Some("file".into()),
        pattern: FileOperationPattern { glob: "**/*".into(), ..Default::default() },
    };
    ServerCapabilities {
        position_encoding: Some(encoding),
        text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        })),
        hover_provider: Some(true.into()),
        code_action_provider: Some(true.into()),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: ext::Command::NAMES.iter().map(|&name| name.to_owned()).collect(),
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(WorkspaceFoldersServerCapabilities {
                supported: Some(true),
                change_notifications: Some(OneOf::Left(true)),
            }),
            file_operations: Some(WorkspaceFileOperationsServerCapabilities {
                did_rename: Some(FileOperationRegistrationOptions { filters: vec![everything] }),
                ..Default::default()
            }),
        }),
        experimental: Some(json!({ "countersign": { "protocol": ext::PROTOCOL } })),
        ..Default::default()
    }
}
