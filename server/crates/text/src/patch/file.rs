//! What a patch does to one file.

use super::error::PatchError;
use super::hunk::Hunk;

/// The change to one file. Its paths are as the patch gives them, and may lead anywhere.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FilePatch {
    /// `None` if the file is created.
    pub old_path: Option<String>,
    /// `None` if the file is deleted.
    pub new_path: Option<String>,
    /// The folders that were compared, as in `diff -ru before after`. The paths start below them.
    pub folders: Option<[String; 2]>,
    /// The old path goes away. Paths that differ with neither this nor `copy`, as in
    /// `diff -u a.orig a`, are two names for one file.
    pub renamed: bool,
    /// The old path stays as it is.
    pub copy: bool,
    /// `None` if the patch sets no mode.
    pub executable: Option<bool>,
    pub(super) hunks: Vec<Hunk>,
    pub(super) line: usize,
}

impl FilePatch {
    /// The error with this file's name.
    pub(super) fn named(&self, error: PatchError) -> PatchError {
        PatchError { path: self.new_path.clone().or_else(|| self.old_path.clone()), ..error }
    }
}
