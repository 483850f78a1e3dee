//! Reads the developer's uncommitted changes, for the recipe that reviews them and may run no
//! commands.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;
use countersign_review::workspace::is_secret;
use countersign_review::{Context, Result, Workspace, fail};
use tokio::process::Command;

use crate::models::KEY_VARIABLES;
use crate::tools::{capped, untrusted};

/// Returns the diff, leaving out files that usually hold secrets. `only` limits it to one file or
/// folder.
pub(super) async fn uncommitted(workspace: &Workspace, only: Option<&str>) -> Result<String> {
    let list = async |words: &[&str]| {
        let names = git(workspace, words, only.map(OsStr::new).as_slice()).await?;
        let names = names.split(|byte| *byte == 0).map(|name| OsStr::from_bytes(name).to_owned());
        Ok(names.filter(|name| !name.is_empty() && !is_secret(Path::new(name))).collect::<Vec<_>>())
    };
    let changed: Result<_> =
        list(&["diff", "HEAD", "--relative", "--no-renames", "--name-only", "-z"]).await;
    let (changed, mut text) = (changed?, String::new());
    for name in list(&["ls-files", "--others", "--exclude-standard", "-z"]).await? {
        text += &format!("new file, to be read: {}\n", name.display());
    }
    if !changed.is_empty() {
        let words = ["diff", "HEAD", "--relative", "--no-color", "--no-ext-diff", "--no-textconv"];
        text += &git(workspace, &words, &changed).await?.to_str_lossy();
    }
    Ok(if text.is_empty() {
        "Nothing is changed.".into()
    } else {
        untrusted("git", &capped(&text))
    })
}

async fn git(
    workspace: &Workspace,
    words: &[&str],
    paths: &[impl AsRef<OsStr>],
) -> Result<Vec<u8>> {
    let mut git = Command::new("git");
    // These keep it from writing the index, and from starting the repository's file monitor.
    git.args(["-c", "diff.autoRefreshIndex=false", "-c", "core.fsmonitor=false"]);
    git.args(["--no-optional-locks", "--literal-pathspecs"]).args(words).arg("--").args(paths);
    for name in KEY_VARIABLES {
        git.env_remove(name);
    }
    let output = git.current_dir(&workspace.root).kill_on_drop(true).output().await;
    let output = output.context("cannot run git")?;
    if !output.status.success() {
        let said = output.stderr.lines().next().unwrap_or_default().to_str_lossy();
        fail!("git cannot compare the workspace with its last commit: {said}");
    }
    Ok(output.stdout)
}
