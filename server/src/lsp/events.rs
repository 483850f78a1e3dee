//! What the editor's notifications do to the server.

use std::sync::Arc;

use bstr::ByteSlice;
use countersign_builder::build::AGENT;
use countersign_review::{Peer, RunId};
use countersign_workspace::Result;
use tower_lsp_server::ls_types::*;

use super::actions::fixes::fault;
use super::document::Document;
use super::ext::ForwardedDiagnostics;
use super::server::Server;
use super::uris;
use countersign_builder::plans::edit_plan;

impl Server {
    pub fn open(&mut self, item: TextDocumentItem) {
        let uri = item.uri.as_str();
        let Ok(path) = uris::key(uri) else { return };
        self.close(uri);
        let document = Document::new(path, &item.text, item.version);
        if self.view.files.get(uri).is_some_and(|file| !file.was_placed_in(&item.text)) {
            self.view.files.remove(uri);
        }
        self.buffers.documents.insert(uri.to_owned(), document);
        // An editor may drop a file's diagnostics when it loads the file.
        self.published.forget(uri);
        self.published.publish(&self.buffers, &self.view, &self.unread, uri);
        self.buffers.record_editor();
        self.refresh_files();
    }

    pub fn change(&mut self, params: DidChangeTextDocumentParams) {
        let uri = params.text_document.uri.as_str();
        let Some(document) = self.buffers.documents.get_mut(uri) else { return };
        let mut file = self.view.files.get_mut(uri).map(Arc::make_mut);
        let mut followed = true;
        for change in &params.content_changes {
            let splice = document.change(change, self.editor.encoding);
            self.unread.follow(uri, &splice);
            followed &= file.as_mut().is_none_or(|file| file.follow(&splice));
        }
        document.version = params.text_document.version;
        if let Some(file) = file {
            file.fill_ranges(&document.text, self.editor.encoding);
        }
        // Editors move or drop a diagnostic whose text is replaced, even if ours stays the same.
        self.published.forget(uri);
        self.published.publish(&self.buffers, &self.view, &self.unread, uri);
        self.buffers.buffer_changed(uri);
        self.refresh_after_typing(followed);
    }

    pub fn save(&mut self, uri: &str) {
        let Some(document) = self.buffers.documents.get_mut(uri) else { return };
        let from = document.mark_saved();
        if let Err(error) =
            self.buffers.peer.checkpoints().record_save(&document.path, &from, &document.saved)
        {
            tracing::warn!("cannot record a save: {error}");
        }
        if let Some(run) =
            countersign_review::documents::planned_run(&self.buffers.peer.home, &document.path)
            && let Err(error) = plan_saved(&self.buffers.peer, run, &document.saved)
        {
            self.editor.tell(MessageType::WARNING, &error);
        }
        self.buffers.record_editor();
        self.refresh_files();
    }

    pub fn close(&mut self, uri: &str) {
        self.buffers.abandon_edit(uri, "it was closed");
        if self.buffers.documents.remove(uri).is_some() {
            if self.editor.lists_unread && self.unread.files.contains_key(uri) {
                self.published.publish(&self.buffers, &self.view, &self.unread, uri);
            }
            self.buffers.record_editor();
            self.refresh_files();
        }
    }

    pub fn change_folders(&mut self, event: WorkspaceFoldersChangeEvent) {
        self.buffers.change_folders(event);
        self.refresh_files();
    }

    pub fn rename(&mut self, files: Vec<FileRename>) {
        for FileRename { old_uri, new_uri } in files {
            if let (Ok(from), Ok(to)) = (uris::key(&old_uri), uris::key(&new_uri))
                && let Err(error) = self.buffers.peer.comments().rename_file(&from, &to)
            {
                self.editor.tell(MessageType::WARNING, &error);
            }
        }
    }

    pub fn forward(
        &mut self,
        ForwardedDiagnostics { uri, version, diagnostics }: ForwardedDiagnostics,
    ) {
        let (Ok(path), document) = (uris::key(&uri), self.buffers.documents.get(&uri)) else {
            return;
        };
        if document.zip(version).is_some_and(|(open, version)| open.version != version) {
            return;
        }
        let faults = diagnostics.iter().filter_map(|one| fault(&path, one)).collect();
        self.forwarded.put(path, document.map(|open| open.text.to_string()), faults);
    }
}

/// The developer saved a run's plan document with this text.
fn plan_saved(peer: &Peer, run: RunId, text: &[u8]) -> Result<()> {
    if peer.runs().get(run)?.agent != AGENT {
        return Ok(());
    }
    let edited = edit_plan(peer, run, &text.to_str_lossy());
    edited.map(drop).map_err(|error| error.during("the plan stays as it was"))
}
