//! The file system that a sandboxed command sees, as bubblewrap's arguments.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use countersign_workspace::{Error, Result};

/// Keyed by place, so that a folder comes before whatever is mounted inside it. Everything is
/// mounted at its real path, so no second name leads round a protection.
#[derive(Clone, Debug, Default)]
pub(super) struct Mounts(BTreeMap<PathBuf, Mount>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Mount {
    Writable,
    ReadOnly,
    /// An empty folder in memory.
    Scratch,
    Link(PathBuf),
    HiddenFile,
    HiddenFolder,
}

/// Bubblewrap takes at most 9,000 arguments, and a mount needs up to four.
const MOUNT_LIMIT: usize = 2000;

impl Mounts {
    pub fn scratch(&mut self, path: &Path) {
        self.0.insert(path.to_owned(), Mount::Scratch);
    }

    /// Makes `path` readable, under the name given too, if it exists.
    pub fn show(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        // Never show a folder that contains the home or temporary folder.
        let mut inside = self.0.iter().filter(|(place, _)| place.starts_with(&real));
        if inside.any(|(_, mount)| *mount == Mount::Scratch) {
            return;
        }
        if real != path && !path.components().any(|part| part.as_os_str() == "..") {
            self.0.entry(path.to_owned()).or_insert(Mount::Link(real.clone()));
        }
        self.0.insert(real, Mount::ReadOnly);
    }

    /// Hides `path`, if it exists and would be seen.
    pub fn hide(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        if matches!(self.covering(&real), Some(Mount::Writable | Mount::ReadOnly)) {
            let mount = if real.is_dir() { Mount::HiddenFolder } else { Mount::HiddenFile };
            self.pin_parents(&real);
            self.0.insert(real, mount);
        }
    }

    fn keep_read_only(&mut self, path: &Path) {
        let Ok(real) = path.canonicalize() else { return };
        if self.covering(&real) == Some(&Mount::Writable) {
            self.pin_parents(&real);
            self.0.insert(real, Mount::ReadOnly);
        }
    }

    /// A mount point cannot be renamed, but a plain folder above it can, and another could then
    /// take its place. So the writable folders above become mount points too.
    fn pin_parents(&mut self, path: &Path) {
        for parent in path.ancestors().skip(1) {
            if self.covering(parent) == Some(&Mount::Writable) {
                self.0.insert(parent.to_owned(), Mount::Writable);
            }
        }
    }

    fn covering(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|place| self.0.get(place))
    }

    pub fn arguments(&self, workspace: &Path, protected: &Protected) -> Result<Vec<OsString>> {
        let mut all = self.clone();
        all.0.insert(workspace.to_owned(), Mount::Writable);
        protected.read_only.iter().for_each(|path| all.keep_read_only(&workspace.join(path)));
        protected.hidden.iter().for_each(|path| all.hide(&workspace.join(path)));

        let mut made = Self::default();
        for (place, mount) in all.0 {
            let wanted = match (made.covering(&place), &mount) {
                _ if place == workspace => true,
                (None | Some(Mount::Scratch), _) => true,
                (_, Mount::Link(_)) | (Some(Mount::Link(_) | Mount::HiddenFolder), _) => false,
                (Some(Mount::ReadOnly), Mount::ReadOnly | Mount::Writable) => false,
                _ => true,
            };
            if wanted {
                made.0.insert(place, mount);
            }
        }
        if made.0.len() > MOUNT_LIMIT {
            return Err(Error::new(format!(
                "the sandbox can protect {MOUNT_LIMIT} paths, and this workspace needs {}",
                made.0.len()
            ))
            .hint("open a smaller folder, or approve the command outside the sandbox"));
        }
        Ok(made.render())
    }

    fn render(&self) -> Vec<OsString> {
        let word = OsStr::new;
        let mut words = ["--dev", "/dev", "--proc", "/proc"].map(word).to_vec();
        // Root needs no capability to change the kernel's settings.
        words.extend(["--ro-bind", "/proc/sys", "/proc/sys"].map(word));
        let mut sealed = vec![word("/")];
        for (place, mount) in &self.0 {
            let place = place.as_os_str();
            match mount {
                Mount::Writable => words.extend([word("--bind"), place, place]),
                Mount::ReadOnly => words.extend([word("--ro-bind-try"), place, place]),
                Mount::Scratch => words.extend([word("--tmpfs"), place]),
                Mount::Link(target) => words.extend([word("--symlink"), target.as_os_str(), place]),
                // Devices do not open on such a mount, so a read fails rather than seem empty.
                Mount::HiddenFile => words.extend([word("--ro-bind"), word("/dev/null"), place]),
                Mount::HiddenFolder => {
                    words.extend([word("--tmpfs"), place]);
                    sealed.push(place);
                }
            }
        }
        words.extend(sealed.into_iter().flat_map(|place| [word("--remount-ro"), place]));
        words.into_iter().map(OsStr::to_owned).collect()
    }
}

/// Whether a command in `workspace` could change what `path` leads to.
pub(super) fn passes_through(path: &Path, workspace: &Path) -> bool {
    path.ancestors().any(|part| part.canonicalize().is_ok_and(|real| real.starts_with(workspace)))
}

/// The paths to protect from one command. They are absolute or relative to the workspace, and may
/// be files or folders.
///
/// Only what exists can be protected: a command can create a new `.git`, `.envrc` or `build.rs`,
/// and can replace a symbolic link (though not change its target). The caller must look for
/// those afterwards, and must list the paths afresh for each command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Protected {
    /// Neither read nor written: secret files, sockets, the store and the settings.
    pub hidden: Vec<PathBuf>,
    /// Read, but not written, moved or deleted: each `.git`, and files that other tools run.
    pub read_only: Vec<PathBuf>,
}
