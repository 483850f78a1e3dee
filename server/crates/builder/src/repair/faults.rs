//! A fault in the code, as a check or an editor's diagnostic reports it.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use countersign_text::visible::one_line;
use countersign_workspace::Workspace;
use countersign_workspace::paths::{real_path, slashed};
use serde::{Deserialize, Serialize};

use super::fixes::Fix;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeFault {
    /// From the workspace's root. Empty for a check that failed and named no place.
    pub path: PathBuf,
    /// 1-based.
    pub line: usize,
    pub message: String,
    pub is_error: bool,
    #[serde(skip)]
    pub(super) tool_fixes: ToolFixes,
}

/// The fixes that the reporting tool suggests.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum ToolFixes {
    #[default]
    None,
    Certain(Fix),
    OneOf(Vec<Fix>),
}

impl CodeFault {
    pub fn new(path: PathBuf, line: usize, message: String, is_error: bool) -> Self {
        Self { path, line, message, is_error, tool_fixes: ToolFixes::None }
    }

    /// Whether the file and the message are the same. The line is ignored, since edits move it.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.path, &self.message) == (&other.path, &other.message)
    }

    pub(super) fn is_beside(&self, other: &Self) -> bool {
        (&self.path, self.line) == (&other.path, other.line)
    }
}

impl Display for CodeFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line > 0 {
            write!(f, "{}:{}: ", one_line(&slashed(&self.path), 200), self.line)?;
        }
        f.write_str(&one_line(&self.message, 300))
    }
}

/// The path from the root, if it is one of the workspace's files.
pub(super) fn inside(workspace: &Workspace, path: &Path) -> Option<PathBuf> {
    let real = real_path(&workspace.root.join(path)).ok()?;
    (workspace.contains(&real) && real.is_file()).then(|| workspace.relative(&real).to_owned())
}
