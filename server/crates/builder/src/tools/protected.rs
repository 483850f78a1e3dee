//! Which of the workspace's paths a sandboxed command may not read, write or create.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use countersign_review::{Peer, RunId};
use countersign_workspace::files::FILE_LIMIT;
use countersign_workspace::paths::{REPOSITORY_FOLDERS, is_installed, is_made_by_tools};
use countersign_workspace::secrets::{is_secret, is_secret_on_disk, may_hold_secrets};
use countersign_workspace::{Context, Home, Result, Workspace, is_run_unasked};

use crate::driver::Driver;
use crate::sandbox::Protected;
use countersign_workspace::{git, heartbeat, platform};

/// Protects the workspace during one sandboxed command. The sandbox can protect only paths that
/// exist, so afterwards this renames any new file that other tools would run.
pub(super) struct CommandGuard<'a> {
    driver: &'a Driver,
    pub protected: Protected,
    /// The [`identity`] of each read-only path, and [`EDITOR_FOLDER`] if the guard made that. `None`
    /// once they have been compared.
    before: Option<BTreeSet<String>>,
}

/// The folder with a copy of each guard's `before`, for recovery after a crash. The file is named
/// for its run, and has a heartbeat while the command runs.
const FOLDER: &str = "guards";
/// Where VS Code puts a setting as soon as the developer changes it for this workspace.
const EDITOR_FOLDER: &str = ".vscode";

impl<'a> CommandGuard<'a> {
    pub fn new(driver: &'a Driver, irreplaceable: &[PathBuf]) -> Result<Self> {
        // With the folder there, the command cannot write in it, so all that appears in it is the
        // developer's. It is removed again if it stays empty.
        let editor_folder = driver.workspace.root.join(EDITOR_FOLDER);
        let is_lent = std::fs::create_dir(&editor_folder).is_ok();
        let mut protected = find_protected(&driver.peer.home, &driver.workspace);
        let mut before: BTreeSet<_> =
            protected.read_only.iter().map(|path| identity(path)).collect();
        before.extend(is_lent.then(|| EDITOR_FOLDER.to_owned()));
        protected.read_only.extend_from_slice(irreplaceable);
        let path = driver.peer.home.folder(FOLDER)?.join(driver.id.to_string());
        heartbeat::start(&path, &serde_json::to_vec(&before)?, || true)?;
        Ok(Self { driver, protected, before: Some(before) })
    }

    /// Renames the command's new files that other tools would run, and returns a message for each.
    pub fn hold_back(&mut self) -> Result<Vec<String>> {
        let Some(before) = self.before.take() else { return Ok(Vec::new()) };
        let Driver { peer, id, workspace, .. } = self.driver;
        let held = hold_back(&peer.home, workspace, &before, |_| true);
        std::fs::remove_file(peer.home.data.join(FOLDER).join(id.to_string())).ok();
        let held = held?;
        held.iter().try_for_each(|what| self.driver.log(what))?;
        Ok(held)
    }
}

/// Finishes the work of each guard whose process was killed. Files made after its last heartbeat
/// are the developer's, and are left alone.
pub fn hold_back_abandoned(peer: &Peer) -> Result<()> {
    for record in peer.home.data.join(FOLDER).read_dir().into_iter().flatten().flatten() {
        let id = record.file_name().to_string_lossy().parse::<RunId>();
        let Some(id) = id.ok().filter(|id| !peer.runs().is_driven(*id)) else { continue };
        let ended = heartbeat::ended(&record.path());
        let text = std::fs::read(record.path()).unwrap_or_default();
        let before = serde_json::from_slice::<BTreeSet<String>>(&text);
        // Whoever removes the record does the work.
        let taken = std::fs::remove_file(record.path());
        let (Ok(()), Some(ended), Ok(before), Ok(run)) =
            (taken, ended, before, peer.runs().get(id))
        else {
            continue;
        };
        let is_early = |path: &Path| {
            let made = path.symlink_metadata().and_then(|it| it.created().or(it.modified()));
            made.is_ok_and(|made| made <= ended)
        };
        let held = hold_back(&peer.home, &run.workspace, &before, is_early)?;
        held.iter().try_for_each(|what| peer.runs().log(id, what))?;
    }
    Ok(())
}

/// Adds `.held` to the name of each new file that other tools would run, which disables it without
/// losing it.
fn hold_back(
    home: &Home,
    workspace: &Workspace,
    before: &BTreeSet<String>,
    is_early: impl Fn(&Path) -> bool,
) -> Result<Vec<String>> {
    if before.contains(EDITOR_FOLDER) {
        let _ = std::fs::remove_dir(workspace.root.join(EDITOR_FOLDER));
    }
    let is_new = |path: &Path| {
        !before.contains(&identity(path)) && is_early(path) && !is_harmless_repository(path, before)
    };
    let mut held = Vec::new();
    for path in find_protected(home, workspace).read_only.iter().filter(|path| is_new(path)) {
        let mut inert = path.with_added_extension("held");
        while inert.symlink_metadata().is_ok() {
            inert.add_extension("held");
        }
        let [old, new] = [path, &inert].map(|path| workspace.name(path));
        std::fs::rename(path, &inert).context(format_args!("cannot rename {old}"))?;
        held.push(format!("Other tools would run the new {old} unasked, so it is now {new}"));
    }
    Ok(held)
}

/// Whether this is a `.git` that runs nothing, as `git init`, `clone` and `worktree add` make it.
/// Nothing shows who made it, and it may well be the developer's.
fn is_harmless_repository(path: &Path, before: &BTreeSet<String>) -> bool {
    const NAMES: &str = "HEAD FETCH_HEAD ORIG_HEAD COMMIT_EDITMSG branches config description \
        hooks index info logs objects packed-refs refs reftable shallow";
    const SECTIONS: &str = "core extensions remote branch user";
    const SETTINGS: &str = "repositoryformatversion filemode bare logallrefupdates ignorecase \
        precomposeunicode symlinks refstorage objectformat url fetch remote merge name email";
    if !path.ends_with(".git") || path.is_symlink() {
        return false;
    }
    if let Ok(text) = std::fs::read_to_string(path) {
        // A further work tree's data lies in a `.git` that the command could not write.
        let named = text.strip_prefix("gitdir: ").map(|to| path.with_file_name(to.trim_end()));
        let is_guarded = |at: &Path| at.ends_with(".git") && before.contains(&identity(at));
        return named
            .and_then(|to| to.canonicalize().ok())
            .is_some_and(|to| to.ancestors().any(is_guarded));
    }
    let among = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let holds_only = |folder: &Path, is_plain: &dyn Fn(&str) -> bool| {
        let mut inside = folder.read_dir().into_iter().flatten().flatten();
        inside.all(|it| !it.path().is_symlink() && is_plain(&it.file_name().to_string_lossy()))
    };
    let has_plain_settings = || {
        git::output(path, ["config", "--file", "config", "--list", "--name-only"]).is_ok_and(
            |keys| {
                let keys = String::from_utf8_lossy(&keys);
                keys.lines().all(|key| {
                    among(SECTIONS, key.split('.').next().unwrap_or_default())
                        && among(SETTINGS, key.rsplit('.').next().unwrap_or_default())
                })
            },
        )
    };
    holds_only(path, &|name| among(NAMES, name))
        && holds_only(&path.join("hooks"), &|name| name.ends_with(".sample"))
        && has_plain_settings()
}

/// A path and, for a link, its target.
fn identity(path: &Path) -> String {
    format!("{path:?} {:?}", path.read_link().ok())
}

impl Drop for CommandGuard<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.hold_back() {
            tracing::error!("{error}");
        }
    }
}

/// Walks the workspace for paths to hide or make read-only. Ignored files are included, since
/// secrets are usually ignored.
fn find_protected(home: &Home, workspace: &Workspace) -> Protected {
    let hidden = vec![home.data.clone(), home.settings.clone()];
    let mut found = Protected { hidden, read_only: Vec::new() };
    let mut folders = vec![workspace.root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            let name = PathBuf::from(entry.file_name());
            let is_repository = REPOSITORY_FOLDERS.iter().any(|own| name == Path::new(own));
            if is_repository
                || is_run_unasked(home, workspace.relative(&path))
                    && !is_run_unasked(home, workspace.relative(&folder))
            {
                found.read_only.push(path.clone());
            }
            let has_secret_content = || {
                kind.is_file()
                    && may_hold_secrets(&name)
                    && is_secret_on_disk(workspace.relative(&path), &path)
            };
            if platform::is_socket_or_pipe(kind) || is_secret(&name) || has_secret_content() {
                found.hidden.push(path);
            } else if kind.is_dir() && !is_repository && !is_installed(&path) && path != home.data {
                folders.push(path);
            }
        }
    }
    found
}

/// Lists the files that undo could not restore and no tool would make again: those past the size
/// limit, and ignored ones such as a local database. The sandbox makes them read-only.
pub(super) fn irreplaceable(workspace: &Workspace) -> Vec<PathBuf> {
    let entries: Vec<_> = Workspace::walk(&workspace.root).build().flatten().collect();
    let kept: HashSet<_> = entries.iter().map(|entry| entry.path()).collect();
    let mut found = Vec::new();
    for entry in &entries {
        match entry.metadata() {
            Ok(folder) if folder.is_dir() => {
                let inside = entry.path().read_dir().into_iter().flatten().flatten();
                let inside = inside.filter(|it| it.file_type().is_ok_and(|it| !it.is_symlink()));
                let ignored = inside.map(|it| it.path()).filter(|path| !kept.contains(&**path));
                found.extend(ignored.filter(|path| !is_made_by_tools(path)));
            }
            Ok(file) if file.len() > FILE_LIMIT as u64 => found.push(entry.path().to_owned()),
            _ => {}
        }
    }
    found
}
