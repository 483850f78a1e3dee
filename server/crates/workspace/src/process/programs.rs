//! Where programs are: others on PATH, and this one at a path that outlives its updates.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Context, Error, Home, Result, platform};

/// A relative folder on PATH is passed over, since it could be in any repository.
pub fn on_path(program: &str) -> Option<PathBuf> {
    // On Windows, npm's programs are batch files, with scripts for Unix under the bare names.
    let endings: &[&str] = match Path::new(program).extension() {
        _ if !cfg!(windows) => &[""],
        Some(_) => &[".exe", ".cmd", ".bat", ""],
        None => &[".exe", ".cmd", ".bat"],
    };
    let in_folder =
        |folder: PathBuf| endings.iter().map(move |it| folder.join(format!("{program}{it}")));
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .flat_map(in_folder)
        .find(|path| path.is_absolute() && path.is_file())
}

/// Starts a program by the name that the developer would type. On Windows that may be a batch
/// file's, such as `npx` or `code`, which the standard library does not look for.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    prepare(program.as_ref(), |_| {})
}

/// Like [`command`], for a program that is to inherit no variable.
pub fn command_without_environment(program: impl AsRef<OsStr>) -> Command {
    prepare(program.as_ref(), |command| _ = command.env_clear())
}

fn prepare(program: &OsStr, first: fn(&mut Command)) -> Command {
    let bare =
        program.to_str().filter(|name| cfg!(windows) && !name.contains(std::path::is_separator));
    let mut command = Command::new(bare.and_then(on_path).unwrap_or(program.into()));
    first(&mut command);
    if cfg!(windows) {
        // A batch file would otherwise take `node` from the workspace, if that has one.
        command.env("NoDefaultCurrentDirectoryInExePath", "1");
    }
    command
}

/// The shell for command lines. Models write for bash, so it is preferred to a stricter `sh`.
pub fn shell() -> Result<PathBuf> {
    if !cfg!(windows) {
        let places = ["/bin/bash", "/run/current-system/sw/bin/bash"];
        return Ok(places
            .into_iter()
            .find(|path| Path::new(path).exists())
            .unwrap_or("/bin/sh")
            .into());
    }
    // The `bash` on PATH is usually WSL's, which would run the command in another system.
    let git = on_path("git").unwrap_or_default();
    let mut places = git.ancestors().skip(2).take(2).map(|top| top.join(r"bin\bash.exe"));
    places.find(|path| path.is_file()).ok_or_else(|| {
        Error::new("commands need the bash of Git for Windows")
            .hint("install that, with its `git` on PATH")
    })
}

/// The path of this program that other tools' settings may name.
///
/// Editors and package managers install each version in a folder named after it, and delete that
/// folder at the next update. Such a program is called through a copy among the user's data.
pub struct LastingProgram {
    pub path: PathBuf,
    running: PathBuf,
}

impl LastingProgram {
    pub fn find(home: &Home) -> Result<Self> {
        let running = std::env::current_exe().context("cannot find this program's own path")?;
        let is_versioned = running.parent().is_some_and(has_version);
        Ok(Self { path: if is_versioned { copy_path(home) } else { running.clone() }, running })
    }

    /// Puts the program at its path, if it is not there yet.
    pub fn provide(&self) -> Result<()> {
        match self.path == self.running {
            true => Ok(()),
            false => copy_if_newer(&self.running, &self.path),
        }
    }

    /// Brings an older copy up to this program, so that hooks can read the store that it writes.
    pub fn update_copy(home: &Home) -> Result<()> {
        let copy = copy_path(home);
        if copy.exists() { copy_if_newer(&Self::find(home)?.running, &copy) } else { Ok(()) }
    }
}

fn copy_path(home: &Home) -> PathBuf {
    home.data.join("bin").join(format!("countersign{}", std::env::consts::EXE_SUFFIX))
}

fn has_version(folder: &Path) -> bool {
    let is_version = |it: &[u8]| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']);
    folder.as_os_str().as_encoded_bytes().windows(3).any(is_version)
}

/// The copy is given its source's time, and takes its place in one step, since it may be running.
fn copy_if_newer(source: &Path, copy: &Path) -> Result<()> {
    let copied = || -> io::Result<()> {
        let (new, old) = (source.metadata()?, copy.metadata());
        let time = new.modified()?;
        if let Ok(old) = old
            && (old.modified()? > time || (old.modified()? == time && old.len() == new.len()))
        {
            return Ok(());
        }
        copy.parent().map_or(Ok(()), fs::create_dir_all)?;
        let staged = copy.with_extension(std::process::id().to_string());
        let mut file = File::create(&staged)?;
        io::copy(&mut File::open(source)?, &mut file)?;
        file.set_permissions(new.permissions())?;
        file.set_modified(time)?;
        file.sync_all()?;
        // A program that is still open for writing cannot be started.
        drop(file);
        platform::replace_program(&staged, copy)
    };
    copied().context(format_args!("cannot copy this program to {}", copy.display()))
}
