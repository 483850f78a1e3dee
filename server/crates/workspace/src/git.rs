//! The one place that starts git.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::platform::os_string;
use crate::secrets::KEY_VARIABLES;
use crate::{Context, Result, fail};

/// What a git command prints. If it fails, the error's cause is the first line of its complaint.
pub fn output(folder: &Path, words: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>> {
    run(command(folder).args(words), b"")
}

/// Like [`output`], with each `[name, value]` added to git's environment.
pub fn output_with(
    folder: &Path,
    variables: &[[String; 2]],
    words: impl IntoIterator<Item: AsRef<OsStr>>,
) -> Result<Vec<u8>> {
    run(command(folder).envs(variables.iter().map(|[name, value]| (name, value))).args(words), b"")
}

/// Git, kept from changing the repository and from starting the programs that its settings name.
pub(crate) fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.args(["-c", "diff.autoRefreshIndex=false", "-c", "core.fsmonitor=false"]);
    git.args(["-c", "log.showSignature=false", "--no-optional-locks", "--literal-pathspecs"]);
    git.env("GIT_NO_LAZY_FETCH", "1").current_dir(folder);
    // Git sets these for its hooks, in which they would lead to another repository.
    for name in KEY_VARIABLES.iter().chain(&["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]) {
        git.env_remove(name);
    }
    git
}

/// What a program prints when it is given `input`.
pub(crate) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let doing = format!("cannot run {}", command.get_program().display());
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().context(&doing)?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output().context(&doing)
    })?;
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
