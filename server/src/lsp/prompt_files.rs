//! The files of prompts. The protocol has no way to ask for text, so the developer types it in a
//! file. That stays until its command has succeeded, so neither a refusal nor a crash loses it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_workspace::files::{self, File, saved_text};
use countersign_workspace::{Context, Home, Result, Workspace};
use serde::{Deserialize, Serialize};

use super::ext::{Command, Location, PromptKind};
use super::uris;

pub const FOLDER: &str = "prompts";
pub const RECORD: &str = ".prompt.json";

/// What a prompt is for. It is stored beside the file that is typed in.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub title: String,
    pub kind: Option<PromptKind>,
    pub then: Command,
    pub file: String,
    pub workspace: Workspace,
    /// Whether the text came with a final newline. If not, the one that an editor adds is dropped.
    pub ends_line: bool,
    /// Where the developer was before it. A plain editor is taken back there.
    pub origin: Option<Location>,
}

impl Record {
    pub fn kind(&self) -> PromptKind {
        self.kind.unwrap_or_else(|| self.then.prompt_kind())
    }
}

/// Whether this is the file of a prompt that has not ended.
pub fn is_prompt(uri: &str) -> bool {
    uris::key(uri).is_ok_and(|path| path.with_file_name(RECORD).exists())
}

/// The file, title and kind of each prompt that was neither submitted nor discarded.
pub fn unfinished(home: &Home, scopes: &[Workspace]) -> Vec<(PathBuf, String, PromptKind)> {
    let folders = home.data.join(FOLDER).read_dir().into_iter().flatten().flatten();
    let prompts = folders.filter_map(|folder| {
        let record = read(&folder.path())?;
        let (file, kind) = (folder.path().join(&record.file), record.kind());
        scopes
            .iter()
            .any(|scope| scope.overlaps(&record.workspace) || scope.root == file)
            .then_some((file, record.title, kind))
    });
    prompts.collect()
}

/// Makes a folder for one prompt or answer, and removes those of its kind that ended long ago.
pub fn new_folder(home: &Home, kind: &str) -> Result<PathBuf> {
    const KEPT: Duration = Duration::from_secs(24 * 60 * 60);
    let all = home.folder(kind)?;
    for folder in all.read_dir().into_iter().flatten().flatten() {
        let age = folder.metadata().ok().and_then(|about| about.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT) && !folder.path().join(RECORD).exists() {
            let _ = std::fs::remove_dir_all(folder.path());
        }
    }
    Ok(tempfile::Builder::new().prefix("").tempdir_in(&all).context(all.display())?.keep())
}

pub fn read(folder: &Path) -> Option<Record> {
    serde_json::from_slice(&saved_text(&folder.join(RECORD))?).ok()
}

pub fn write(folder: &Path, record: &Record) -> Result<()> {
    write_private(&folder.join(RECORD), serde_json::to_vec(record)?)
}

/// Writes a file that only its owner can read, since it holds the developer's words.
pub fn write_private(path: &Path, content: impl Into<Vec<u8>>) -> Result<()> {
    files::write(path, &File { content: content.into(), mode: 0o600 })
}
