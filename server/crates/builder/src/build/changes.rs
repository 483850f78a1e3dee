//! The developer's uncommitted changes, for a run that reviews them and has no commands.

use std::ffi::OsStr;

use bstr::ByteSlice;
use countersign_workspace::secrets::is_secret_on_disk;
use countersign_workspace::{Error, Result, Workspace, git};

use crate::tools::{capped, untrusted};

/// Returns the diff, leaving out files that usually hold secrets. `only` limits it to one file or
/// folder.
pub(super) fn uncommitted(workspace: &Workspace, only: Option<&str>) -> Result<String> {
    let failed =
        |error: Error| error.during("git cannot compare the workspace with its last commit");
    let list = |words: &[&str]| {
        let words = words.iter().copied().chain(["-z", "--"]).chain(only);
        let mut names = git::paths(&workspace.root, words).map_err(failed)?;
        names.retain(|name| !is_secret_on_disk(name, &workspace.root.join(name)));
        Result::<_>::Ok(names)
    };
    let changed = list(&["diff", "HEAD", "--relative", "--no-renames", "--name-only"])?;
    let mut text = String::new();
    for name in list(&["ls-files", "--others", "--exclude-standard"])? {
        text += &format!("new file, to be read: {}\n", name.display());
    }
    if !changed.is_empty() {
        let words =
            ["diff", "HEAD", "--relative", "--no-color", "--no-ext-diff", "--no-textconv", "--"];
        let words = words.map(OsStr::new).into_iter().chain(changed.iter().map(AsRef::as_ref));
        text += &git::output(&workspace.root, words).map_err(failed)?.to_str_lossy();
    }
    Ok(if text.is_empty() {
        "Nothing is changed.".into()
    } else {
        untrusted("git", &capped(&text))
    })
}
