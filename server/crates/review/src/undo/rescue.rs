//! Keeps the files that a command moved in from where no snapshot looks, such as the developer's
//! downloads. Undo takes them out of the workspace, and does not know where they came from.

use std::path::{Path, PathBuf};

use countersign_workspace::Result;
use countersign_workspace::files::{self, File, LINK};

use super::options::UndoOptions;
use crate::RunId;
use crate::journal::Entry;
use crate::runs::Run;
use crate::store::Store;

/// Copies those of these entries into a folder that is named after the run to `undo`, and is never
/// pruned. Returns it, if there are any.
pub(super) fn copy_moved_in(
    store: &Store,
    undo: RunId,
    entries: &[Entry],
    options: &UndoOptions,
) -> Result<Option<PathBuf>> {
    let mut rescued = None;
    for entry in entries {
        for write in entry.writes.iter().filter(|it| it.is_moved_in && !options.skips(&it.path)) {
            // A link holds no data, and could lead a later copy out of the folder.
            let Some(file) = store.load(&write.after)?.filter(|it| it.mode != LINK) else {
                continue;
            };
            let folder = rescued.insert(store.home.folder("rescued")?.join(undo.to_string()));
            let workspace = store.get::<Run>(entry.run)?.workspace;
            write_beside(&folder.join(workspace.relative(&write.path)), &file)?;
        }
    }
    Ok(rescued)
}

/// Adds a number to the name while another content has it.
fn write_beside(path: &Path, file: &File) -> Result<()> {
    let (mut free, mut number) = (path.to_owned(), 1);
    while files::read(&free)?.is_some_and(|there| there.content != file.content) {
        number += 1;
        free = path.with_added_extension(number.to_string());
    }
    files::write(&free, file)
}
