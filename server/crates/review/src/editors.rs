//! The open editors and their unsaved buffers. Each editor records which files it holds unsaved,
//! and any peer reads or changes such a file by asking that editor through the store.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_text::Span;
use countersign_text::lines::BOM;
use countersign_workspace::files::{self, File};
use countersign_workspace::locks::{self, Lock};
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Error, Hash, Result, Workspace};
use serde::{Deserialize, Serialize};

use crate::store::Store;
use crate::{EditorId, RequestId, record};

const ANSWER_LIMIT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Editor {
    pub id: EditorId,
    pub workspaces: Vec<Workspace>,
    pub unsaved: BTreeSet<PathBuf>,
    /// Those of them whose typing overlaps a later change on disk, which they therefore lack.
    #[serde(default)]
    pub left_behind: BTreeSet<PathBuf>,
}

/// What a peer wants of one editor, and that editor's reply once it has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BufferRequest {
    pub id: RequestId,
    pub editor: EditorId,
    pub path: PathBuf,
    pub ask: BufferAction,
    pub answer: Option<BufferReply>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferAction {
    Read,
    /// Give the buffer this text, if it still holds what was read.
    Replace {
        read: Hash,
        text: String,
    },
    /// Show the file, at these 0-based lines.
    Show {
        lines: Span,
        focus: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BufferReply {
    Unsaved(String),
    /// The editor holds it unsaved under several names.
    Several,
    Done,
    Refused(String),
}

/// A file as the developer sees it now.
#[derive(Clone, Debug)]
pub struct Current {
    pub file: Option<File>,
    /// The editor whose unsaved buffer this is.
    pub editor: Option<EditorId>,
}

record!(Editor, EditorId, "editors", "editor");
record!(BufferRequest, RequestId, "requests", "request");

#[derive(Clone, Copy)]
pub struct Editors<'a> {
    pub(crate) store: &'a Store,
}

impl Editors<'_> {
    /// The unsaved buffer if an editor has one, else the disk.
    pub fn current(&self, path: &Path) -> Result<Current> {
        let disk = files::read(path)?;
        let mut unsaved = self.unsaved_buffers(path)?;
        if unsaved.len() > 1 {
            let cause = format!("{} has unsaved typing in two editors", path.display());
            return Err(Error::conflict(cause).hint("save or discard it in one of them"));
        }
        let Some((editor, text)) = unsaved.pop() else {
            return Ok(Current { file: disk, editor: None });
        };
        Ok(Current { file: Some(as_buffered(disk, &text)), editor: Some(editor) })
    }

    fn unsaved_buffers(&self, path: &Path) -> Result<Vec<(EditorId, String)>> {
        let mut buffers = Vec::new();
        for editor in self.all()?.iter().filter(|editor| editor.unsaved.contains(path)) {
            match self.ask(editor.id, path, BufferAction::Read)? {
                BufferReply::Unsaved(text) => buffers.push((editor.id, text)),
                BufferReply::Several => {
                    let cause = format!("{} has unsaved typing in two buffers", path.display());
                    return Err(Error::conflict(cause).hint("save or discard it in one of them"));
                }
                _ => {}
            }
        }
        Ok(buffers)
    }

    /// Every file that some editor holds unsaved.
    pub fn unsaved_paths(&self) -> Result<BTreeSet<PathBuf>> {
        Ok(self.all()?.into_iter().flat_map(|editor| editor.unsaved).collect())
    }

    /// Every file of which some editor's unsaved buffer could not follow the disk.
    pub fn left_behind(&self) -> Result<BTreeSet<PathBuf>> {
        Ok(self.all()?.into_iter().flat_map(|editor| editor.left_behind).collect())
    }

    /// The editors that have this workspace, or a part of it, open. Newest last.
    pub fn on(&self, workspace: &Workspace) -> Result<Vec<Editor>> {
        let mut editors = self.all()?;
        editors.retain(|editor| editor.workspaces.iter().any(|own| own.overlaps(workspace)));
        Ok(editors)
    }

    /// Whether an editor shows what waits in this workspace: its own, or that of another work tree
    /// of its repository, in the inbox.
    pub fn show_proposals_of(&self, workspace: &Workspace) -> Result<bool> {
        let is_near = |own: &Workspace| {
            let shares = |it: Repository| it.has_work_tree(&workspace.root);
            own.overlaps(workspace)
                || (own.root.is_dir() && Repository::around(&own.root).is_some_and(shares))
        };
        Ok(self.all()?.iter().flat_map(|editor| &editor.workspaces).any(is_near))
    }

    fn all(&self) -> Result<Vec<Editor>> {
        let mut editors = self.store.all::<Editor>()?;
        editors.retain(|editor| locks::is_held(&self.store.home, editor.id));
        Ok(editors)
    }

    pub fn ask(&self, editor: EditorId, path: &Path, ask: BufferAction) -> Result<BufferReply> {
        let path = path.to_owned();
        let new = |id| Ok(BufferRequest { id, editor, path, ask, answer: None });
        let request = self.store.write_unsynced(|| self.store.insert(new))?;
        let answer = self.store.wait(Some(ANSWER_LIMIT), || {
            let answer =
                self.store.find::<BufferRequest>(request.id)?.and_then(|asked| asked.answer);
            let closed = || BufferReply::Refused("the editor was closed".into());
            Ok(answer.or_else(|| (!locks::is_held(&self.store.home, editor)).then(closed)))
        });
        self.store.write_unsynced(|| self.store.delete::<BufferRequest>(request.id))?;
        answer?.ok_or_else(|| {
            let cause = format!("the editor that holds {} does not answer", request.path.display());
            Error::conflict(cause).hint("bring it to the foreground or close it, and try again")
        })
    }

    /// Makes this process known as an editor, for as long as the lock is kept.
    pub fn attach(&self) -> Result<(Editor, Lock)> {
        self.store.write_unsynced(|| {
            let gone = |editor| !locks::is_held(&self.store.home, editor);
            for editor in self.store.all::<Editor>()?.iter().filter(|editor| gone(editor.id)) {
                self.store.delete::<Editor>(editor.id)?;
                drop(locks::lock(&self.store.home, editor.id)?);
            }
            for request in
                self.store.all::<BufferRequest>()?.iter().filter(|asked| gone(asked.editor))
            {
                self.store.delete::<BufferRequest>(request.id)?;
            }
            let new = |id| {
                let (workspaces, unsaved, left_behind) = Default::default();
                Ok(Editor { id, workspaces, unsaved, left_behind })
            };
            let mut editor = self.store.insert(new)?;
            // An editor of a store that was deleted may still have this id.
            while locks::is_held(&self.store.home, editor.id) {
                self.store.delete::<Editor>(editor.id)?;
                editor = self.store.insert(new)?;
            }
            let presence = locks::lock(&self.store.home, editor.id)?;
            Ok((editor, presence))
        })
    }

    pub fn update(&self, editor: &Editor) -> Result<()> {
        self.store.write_unsynced(|| self.store.put(editor))
    }

    pub fn unanswered(&self, editor: EditorId) -> Result<Vec<BufferRequest>> {
        let mut requests = self.store.all::<BufferRequest>()?;
        requests.retain(|request| request.editor == editor && request.answer.is_none());
        Ok(requests)
    }

    pub fn answer(&self, id: RequestId, answer: BufferReply) -> Result<()> {
        self.store.write_unsynced(|| match self.store.find::<BufferRequest>(id)? {
            Some(request) => self.store.put(&BufferRequest { answer: Some(answer), ..request }),
            None => Ok(()),
        })
    }
}

/// The file that saving a buffer would make. An editor tells neither the mode nor the BOM.
pub fn as_buffered(disk: Option<File>, text: &str) -> File {
    let mut file = disk.unwrap_or_else(|| File::new(Vec::new()));
    file.content.truncate(if file.content.starts_with(BOM) { BOM.len() } else { 0 });
    file.content.extend_from_slice(text.as_bytes());
    file
}
