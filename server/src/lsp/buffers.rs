//! Keeps buffers and disk in step, and serves other peers that need an unsaved buffer.
//!
//! Editors differ in what `workspace/applyEdit` does and in what they say they did. So it is only
//! ever sent for one open buffer, and the next `didChange` is believed, not the reply.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use bstr::ByteSlice;
use countersign_review::editors::{
    BufferAction, BufferReply, BufferRequest, Editor as EditorRecord,
};
use countersign_review::{Peer, RequestId};
use countersign_text::hunk::changes;
use countersign_text::lines::Lines;
use countersign_text::merge::{merge, shows};
use countersign_workspace::files::saved_text;
use countersign_workspace::locks::Lock;
use countersign_workspace::{Hash, Result, Workspace};
use ropey::Rope;
use tower_lsp_server::ls_types::*;

use super::document::{Document, PendingEdit, Purpose};
use super::editor::{EDITOR_LIMIT, Editor};
use super::ext::{self, Notification};
use super::queue::Queue;
use super::snapshot::Snapshot;
use super::uris;

pub struct Buffers {
    pub peer: Peer,
    pub editor: Editor,
    queue: Queue<Self>,
    /// The editor's folders, each with its URI.
    folders: Vec<(String, Workspace)>,
    /// The other work trees that the developer has asked to see here.
    work_trees: Vec<Workspace>,
    /// By URI.
    pub documents: BTreeMap<String, Document>,
    /// The text for which code actions were last offered. The file can change while
    /// their menu is open, and their ranges count in this text.
    pub offered: Option<Rope>,
    /// What the store says of this editor.
    record: EditorRecord,
    /// The requests of other peers that are being answered.
    answering: HashSet<RequestId>,
    /// How many edits were sent. It numbers them, so that a timer can tell whether its own is pending.
    edits_sent: u64,
    _presence: Lock,
}

impl Buffers {
    pub fn new(
        peer: Peer,
        params: &InitializeParams,
        editor: Editor,
        queue: Queue<Self>,
    ) -> Result<Self> {
        let (record, _presence) = peer.editors().attach()?;
        #[expect(deprecated, reason = "it is all that a client without folders sends")]
        let root = params.root_uri.clone();
        let named = params.workspace_folders.iter().flatten().map(|folder| folder.uri.clone());
        let mut folders: Vec<_> = named.filter_map(folder).collect();
        if folders.is_empty() {
            folders.extend(root.and_then(folder));
        }
        let (documents, answering, edits_sent) = Default::default();
        let mut buffers = Self {
            peer,
            editor,
            queue,
            folders,
            work_trees: Vec::new(),
            documents,
            record,
            answering,
            offered: None,
            edits_sent,
            _presence,
        };
        buffers.record_editor();
        Ok(buffers)
    }

    /// Moves to the new store that has taken the place of a damaged one.
    pub fn reattach(&mut self) -> Result<()> {
        let peer = Peer::open(self.peer.home.clone())?;
        (self.record, self._presence) = peer.editors().attach()?;
        self.peer = peer;
        self.record_editor();
        Ok(())
    }

    pub fn snapshot(&self) -> Snapshot {
        let documents = self
            .documents
            .iter()
            .map(|(uri, open)| (uri.clone(), (open.path.clone(), open.text.clone())));
        let unsaved = self.documents.values().filter(|open| open.unsaved);
        let work_trees = self.work_trees.iter().filter(|it| it.root.exists());
        let work_trees = work_trees.map(|it| (uris::of(&it.root), it.clone()));
        Snapshot {
            home: self.peer.home.clone(),
            encoding: self.editor.encoding,
            folders: self.folders.iter().cloned().chain(work_trees).collect(),
            documents: documents.collect(),
            unsaved: unsaved.map(|open| (open.path.clone(), open.text.clone())).collect(),
            offered: self.offered.clone(),
        }
    }

    pub fn change_folders(&mut self, event: WorkspaceFoldersChangeEvent) {
        let removed: Vec<_> = event
            .removed
            .into_iter()
            .filter_map(|gone| folder(gone.uri))
            .map(|pair| pair.1)
            .collect();
        self.folders.retain(|(_, own)| !removed.contains(own));
        self.folders.extend(event.added.into_iter().filter_map(|added| folder(added.uri)));
        self.record_editor();
    }

    pub fn show_work_tree(&mut self, work_tree: Workspace, is_shown: bool) {
        self.work_trees.retain(|own| *own != work_tree);
        self.work_trees.extend(is_shown.then_some(work_tree));
        self.record_editor();
    }

    pub fn shows_work_tree(&self, work_tree: &Workspace) -> bool {
        self.work_trees.contains(work_tree)
    }

    /// Tells the other peers which folders and unsaved files this editor has.
    pub fn record_editor(&mut self) {
        let unsaved = || self.documents.values().filter(|open| open.unsaved);
        let path = |open: &Document| open.path.clone();
        let now = EditorRecord {
            id: self.record.id,
            workspaces: self.snapshot().scopes(),
            unsaved: unsaved().map(path).collect(),
            left_behind: unsaved().filter(|open| open.is_left_behind()).map(path).collect(),
        };
        if now != self.record {
            match self.peer.editors().update(&now) {
                Ok(()) => self.record = now,
                Err(error) => tracing::warn!("cannot record the unsaved files: {error}"),
            }
        }
    }

    /// Notices that a buffer has become unsaved, or that our edit has arrived in it. Other
    /// keystrokes return early.
    pub fn buffer_changed(&mut self, uri: &str) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        let text = &document.text;
        let arrived = document.pending_edit.take_if(|sent| {
            let now = text.to_string().into_bytes();
            merge(sent.before.as_bytes(), sent.after.as_bytes(), &now)
                .is_ok_and(|again| shows(&again, &now))
        });
        if document.unsaved && arrived.is_none() {
            return;
        }
        let request = match arrived.map(|sent| sent.purpose) {
            Some(Purpose::Peer(request)) => Some(request),
            Some(Purpose::CatchUp(disk)) => {
                document.saved = disk;
                None
            }
            None => None,
        };
        document.compare_with_disk();
        self.record_editor();
        if let Some(request) = request {
            self.answer(request, BufferReply::Done);
        }
        self.catch_up(uri);
        self.answer_requests();
    }

    pub fn compare_buffers(&mut self) {
        self.documents
            .values_mut()
            .filter(|open| open.unsaved)
            .for_each(|open| open.compare_with_disk());
        self.record_editor();
    }

    pub fn files_written(&mut self, paths: &BTreeSet<PathBuf>) {
        let open = self.documents.iter_mut().filter(|(_, open)| paths.contains(&open.path));
        let mut uris = Vec::new();
        for (uri, document) in open {
            document.behind = true;
            uris.push(uri.clone());
        }
        uris.iter().for_each(|uri| self.catch_up(uri));
        if !self.editor.is_plain && !paths.is_empty() {
            let snapshot = self.snapshot();
            let uris: BTreeSet<_> =
                paths.iter().map(|path| snapshot.uri(path)).chain(uris).collect();
            self.editor.send(&Notification::DidWrite { uris: uris.into_iter().collect() });
        }
    }

    /// Brings into a buffer what Countersign wrote to its file. An editor that reloads does so
    /// itself, unless typing began just as the file was written.
    fn catch_up(&mut self, uri: &str) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        if !document.behind
            || document.pending_edit.is_some()
            || (self.editor.reloads_files && !document.unsaved)
        {
            return;
        }
        let Some(disk) = saved_text(&document.path) else { return };
        let text = document.text.to_string();
        let [saved, now] = [&document.saved, &disk].map(|bytes| bytes.to_str_lossy().into_owned());
        // An editor may show an empty file as one empty line.
        let merged = if saved.is_empty() && !document.unsaved {
            Ok(now.into_bytes())
        } else {
            merge(saved.as_bytes(), now.as_bytes(), text.as_bytes())
        };
        match merged {
            Ok(merged) if shows(&merged, text.as_bytes()) => {
                (document.saved, document.behind) = (disk, false);
                document.compare_with_disk();
                self.record_editor();
            }
            // An editor that decodes the file in another way would save U+FFFD over the real bytes.
            Ok(merged)
                if text.contains('\u{fffd}')
                    || !merged.contains_str("\u{fffd}")
                    || disk.is_utf8() =>
            {
                self.send_edit(uri, merged.to_str_lossy().into_owned(), Purpose::CatchUp(disk))
            }
            _ => {
                document.leave_behind();
                let name = document.path.display().to_string();
                self.record_editor();
                self.editor.tell(
                    MessageType::WARNING,
                    format_args!(
                        "{name} has changed on disk, and its buffer cannot follow: reload it"
                    ),
                );
            }
        }
    }

    pub fn answer_requests(&mut self) {
        let requests = self.peer.editors().unanswered(self.record.id).unwrap_or_default();
        for BufferRequest { id, path, ask, .. } in requests {
            let mut buffers = self.documents.iter_mut().filter(|(_, open)| open.path == path);
            let unsaved = buffers.find(|(_, open)| open.unsaved);
            let several = buffers.any(|(_, open)| open.unsaved);
            // A buffer that an edit is on its way to is asked again once that has arrived.
            if unsaved.as_ref().is_some_and(|(_, open)| open.pending_edit.is_some())
                || !self.answering.insert(id)
            {
                continue;
            }
            match (ask, unsaved) {
                (BufferAction::Read, _) if several => self.answer(id, BufferReply::Several),
                (BufferAction::Read, Some((_, document))) => {
                    document.compare_with_disk();
                    let answer = if document.unsaved {
                        BufferReply::Unsaved(document.text.to_string())
                    } else {
                        BufferReply::Done
                    };
                    self.answer(id, answer);
                }
                (BufferAction::Read, None) => self.answer(id, BufferReply::Done),
                (BufferAction::Replace { read, text }, Some((uri, open)))
                    if Hash::of(open.text.to_string().as_bytes()) == read =>
                {
                    let uri = uri.clone();
                    self.send_edit(&uri, text, Purpose::Peer(id));
                }
                (BufferAction::Replace { .. }, _) => {
                    self.answer(id, BufferReply::Refused("it changed in the meantime".into()))
                }
                (BufferAction::Show { lines, focus }, _) => {
                    let [start, end] =
                        [lines.start, lines.end].map(|line| Position::new(line as u32, 0));
                    let location = ext::Location {
                        uri: self.snapshot().uri(&path),
                        range: ext::Range { start, end },
                    };
                    let queue = self.queue.clone();
                    self.editor.show(location, focus, move |shown| {
                        let refused = || BufferReply::Refused("the editor did not show it".into());
                        let reply = if shown { BufferReply::Done } else { refused() };
                        queue.push(move |buffers| buffers.answer(id, reply));
                    });
                }
            }
        }
    }

    fn answer(&mut self, request: RequestId, answer: BufferReply) {
        self.answering.remove(&request);
        if let Err(error) = self.peer.editors().answer(request, answer) {
            tracing::warn!("cannot answer a peer: {error}");
        }
    }

    fn send_edit(&mut self, uri: &str, after: String, purpose: Purpose) {
        let (Some(document), Ok(target)) = (self.documents.get_mut(uri), uri.parse::<Uri>()) else {
            return;
        };
        let before = document.text.to_string();
        let (old, new) = (Lines::new(before.as_bytes()), Lines::new(after.as_bytes()));
        let edits =
            changes(before.as_bytes(), after.as_bytes(), |line| line).into_iter().map(|change| {
                let range = self.editor.encoding.range(&document.text, &old.span(change.old));
                TextEdit::new(range.into(), after[new.span(change.new)].to_owned())
            });
        let edit = match self.editor.versioned_edits {
            false => WorkspaceEdit::new([(target, edits.collect())].into()),
            true => WorkspaceEdit {
                document_changes: Some(DocumentChanges::Edits(vec![TextDocumentEdit {
                    text_document: OptionalVersionedTextDocumentIdentifier::new(
                        target,
                        document.version,
                    ),
                    edits: edits.map(OneOf::Left).collect(),
                }])),
                ..Default::default()
            },
        };
        self.edits_sent += 1;
        let (ticket, version) = (self.edits_sent, document.version);
        document.pending_edit = Some(PendingEdit { ticket, before, after, purpose });
        let (client, queue, uri) = (self.editor.client.clone(), self.queue.clone(), uri.to_owned());
        tokio::spawn(async move {
            let deadline = tokio::time::Instant::now() + EDITOR_LIMIT;
            let reply = tokio::time::timeout_at(deadline, client.apply_edit(edit)).await;
            if reply.is_ok_and(|reply| reply.is_ok_and(|reply| reply.applied)) {
                tokio::time::sleep_until(deadline).await;
            }
            queue.push(move |buffers| {
                let Some(document) = buffers.documents.get_mut(&uri) else { return };
                if document.pending_edit.as_ref().is_some_and(|sent| sent.ticket == ticket) {
                    // Typing that overtook the edit is worth another try; a plain refusal is not.
                    document.behind &= document.version != version;
                    buffers.abandon_edit(&uri, "the editor did not apply the edit");
                    buffers.catch_up(&uri);
                    buffers.answer_requests();
                }
            });
        });
    }

    pub fn abandon_edit(&mut self, uri: &str, cause: &str) {
        let sent = self.documents.get_mut(uri).and_then(|document| document.pending_edit.take());
        if let Some(Purpose::Peer(request)) = sent.map(|sent| sent.purpose) {
            self.answer(request, BufferReply::Refused(cause.to_owned()));
        }
    }
}

fn folder(uri: Uri) -> Option<(String, Workspace)> {
    let root = uris::key(uri.as_str()).ok().filter(|root| root.is_absolute())?;
    Some((uri.as_str().to_owned(), Workspace { root }))
}
