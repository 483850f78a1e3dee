//! The one place that asks git.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use crate::platform::os_string;
use crate::secrets::KEY_VARIABLES;
use crate::{Context, Result, fail};

/// What a git command prints. If it fails, the error's cause is the first line of its complaint.
pub fn output(folder: &Path, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    // These keep git from writing its index, and from starting the repository's file monitor.
    git.args(["-c", "diff.autoRefreshIndex=false", "-c", "core.fsmonitor=false"]);
    git.args(["--no-optional-locks", "--literal-pathspecs"]).args(words).current_dir(folder);
    for name in KEY_VARIABLES {
        git.env_remove(name);
    }
    let output = git.output().context("cannot run git")?;
    if !output.status.success() {
        fail!("{}", output.stderr.lines().next().unwrap_or_default().to_str_lossy());
    }
    Ok(output.stdout)
}

/// The paths that a git command lists. Give it `-z`.
pub fn paths(folder: &Path, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<PathBuf>> {
    let listed = output(folder, words)?;
    let names = listed.split_str(b"\0").filter(|name| !name.is_empty());
    Ok(names.map(|name| os_string(name.to_vec()).into()).collect())
}
