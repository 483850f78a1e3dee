//! What the developer can choose about an undo.

use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct UndoOptions {
    /// Only the newest step that changed something.
    pub step: bool,
    /// All of the workspace's later runs too, as one step.
    pub since: bool,
    /// Real paths to leave as they are.
    pub skip: Vec<PathBuf>,
}

impl UndoOptions {
    pub(super) fn skips(&self, path: &Path) -> bool {
        self.skip.iter().any(|skipped| path.starts_with(skipped))
    }
}
