//! Which of the workspace's paths a sandboxed command may not read, write or create.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use countersign_review::{Peer, RunId};
use countersign_workspace::files::FILE_LIMIT;
use countersign_workspace::paths::{REPOSITORY_FOLDERS, is_run_unasked};
use countersign_workspace::secrets::{is_secret, is_secret_on_disk, may_hold_secrets};
use countersign_workspace::{Context, Home, Result, Workspace};

use crate::driver::Driver;
use crate::sandbox::Protected;
use countersign_workspace::{heartbeat, platform};

/// Protects the workspace during one sandboxed command. The sandbox can protect only paths that
/// exist, so afterwards this renames any new file that other tools would run.
pub(super) struct CommandGuard<'a> {
    driver: &'a Driver,
    pub protected: Protected,
    /// The [`identity`] of each read-only path. `None` once they have been compared.
    before: Option<BTreeSet<String>>,
}

/// The folder with a copy of each guard's `before`, for recovery after a crash. The file is named
/// for its run, and has a heartbeat while the command runs.
const FOLDER: &str = "guards";

impl<'a> CommandGuard<'a> {
    pub fn new(driver: &'a Driver, irreplaceable: &[PathBuf]) -> Result<Self> {
        let mut protected = find_protected(&driver.peer.home, &driver.workspace);
        let before: BTreeSet<_> = protected.read_only.iter().map(|path| identity(path)).collect();
        protected.read_only.extend_from_slice(irreplaceable);
        let path = driver.peer.home.folder(FOLDER)?.join(driver.id.to_string());
        heartbeat::start(&path, &serde_json::to_vec(&before)?, || true)?;
        Ok(Self { driver, protected, before: Some(before) })
    }

    /// Renames the command's new files that other tools would run, and returns a message for each.
    pub fn hold_back(&mut self) -> Result<Vec<String>> {
        let Some(before) = self.before.take() else { return Ok(Vec::new()) };
        let Driver { peer, id, workspace, .. } = self.driver;
        let held = hold_back(&peer.home, workspace, |path| !before.contains(&identity(path)));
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
        let is_new = |path: &Path| {
            let made = path.symlink_metadata().and_then(|it| it.created().or(it.modified()));
            !before.contains(&identity(path)) && made.is_ok_and(|made| made <= ended)
        };
        let held = hold_back(&peer.home, &run.workspace, is_new)?;
        held.iter().try_for_each(|what| peer.runs().log(id, what))?;
    }
    Ok(())
}

/// Adds `.held` to the name of each new file that other tools would run, which disables it without
/// losing it.
fn hold_back(
    home: &Home,
    workspace: &Workspace,
    is_new: impl Fn(&Path) -> bool,
) -> Result<Vec<String>> {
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
                || is_run_unasked(&name) && !is_run_unasked(workspace.relative(&folder))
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

fn is_made_by_tools(path: &Path) -> bool {
    const NAMES: &str = "target build _build dist out bin obj lib coverage htmlcov vendor deps tmp \
        logs __pycache__ .cache .coverage .gradle .next .nuxt .svelte-kit .turbo .nyc_output \
        .mypy_cache .pytest_cache .ruff_cache \
        .eslintcache .hypothesis .dart_tool .zig-cache zig-out package-lock.json";
    const EXTENSIONS: &str = "o a d so lo la pyc class map log lock tmp tsbuildinfo egg-info";
    let among =
        |list: &str, word: Option<&OsStr>| list.split(' ').any(|it| word == Some(it.as_ref()));
    among(NAMES, path.file_name()) || among(EXTENSIONS, path.extension()) || is_installed(path)
}

/// Dependencies and build output are large, and their keys and scripts are not the developer's.
/// The name decides, because a model could put a marker file in any folder.
fn is_installed(folder: &Path) -> bool {
    ["node_modules", ".venv", "venv", ".tox"].iter().any(|name| folder.ends_with(name))
        || (folder.ends_with("target") && folder.join("CACHEDIR.TAG").exists())
}
