//! A unified diff as a proposal in a run of its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::patch::{self, FilePatch};
use countersign_workspace::files::{self, File};
use countersign_workspace::paths::existing_path;
use countersign_workspace::renames::{ALIKE, likeness_to};
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Error, Home, Result, Workspace, count, fail};

use super::decide::Gate;
use super::propose::NewProposal;
use super::propose::secret_file;
use crate::ProposalId;
use crate::proposals::{FileChange, Proposal, Writer};
use crate::runs::{NewRun, RunKind, Status};

impl Gate<'_> {
    /// `attend` shares the transaction that stores the proposal, and its result is passed on.
    pub fn propose_patch<T>(
        &self,
        workspace: &Workspace,
        folder: &Path,
        agent: &str,
        input: &[u8],
        attend: impl FnOnce(ProposalId) -> Result<T>,
    ) -> Result<(Proposal, T)> {
        let changes = self.patched(workspace, folder, input)?;
        let goal = goal(workspace, input, &changes);
        let new = NewProposal::Edit { changes, writer: Writer::Countersign };
        let secret = secret_file(workspace, &new);
        // One transaction, so that a refused patch leaves no run for `undo` to mean.
        let (attending, proposal, applying) = self.store.write(|| {
            let run = self.runs().start(NewRun::new(workspace, RunKind::Patch, agent, &goal))?;
            let proposal = self.enter(run.id, new, secret, None)?;
            let applying =
                (!proposal.is_waiting()).then(|| self.runs().drive(run.id)).transpose()?;
            Ok((attend(proposal.id)?, proposal, applying))
        })?;
        let run = proposal.run;
        let passed = self.apply_if_allowed(proposal);
        if let (Err(error), Some(_)) = (&passed, applying) {
            self.runs().end(run, Status::Failed, Some(error.cause.clone()))?;
        }
        Ok((passed?, attending))
    }

    /// What a patch would change. Git writes paths from the workspace's root, and other tools from
    /// the current `folder`; the other one is tried if the patch does not fit. `git diff --relative`
    /// leaves no mark, so a patch that may mean either is refused.
    pub fn patched(
        &self,
        workspace: &Workspace,
        folder: &Path,
        input: &[u8],
    ) -> Result<Vec<FileChange>> {
        let patches = patch::parse(input)
            .map_err(|error| Error::new(error).during("cannot read the patch"))?;
        let from = |folder| {
            Series { home: &self.store.home, workspace, folder, changes: Vec::new() }
                .apply(&patches)
        };
        let is_git = input.contains_str("diff --git ");
        let root = &*workspace.root;
        let [first, second] = if is_git { [root, folder] } else { [folder, root] };
        let (changes, base, other) = match from(first) {
            Ok(changes) if first == second || !is_git => return Ok(changes),
            Ok(changes) => (changes, first, second),
            Err(error) => (from(second).map_err(|_| error)?, second, first),
        };
        // `web/new`, proposed in `web`, does not mean `web/web/new`.
        let is_new_here =
            |it: &FileChange| it.before.is_none() && base == root && it.path.starts_with(folder);
        let fits_both = from(other).is_ok() && !changes.iter().all(is_new_here);
        let namesakes = changes.iter().filter_map(|change| {
            let path = other.join(change.path.strip_prefix(base).ok()?);
            // The file that was meant may have the change already, or a later one.
            let mut versions = change.before.iter().chain(&change.after);
            let is_alike = versions.any(|it| likeness_to(&it.content, &path) >= ALIKE);
            Some((&change.path, path, is_alike))
        });
        let namesakes: Vec<_> = namesakes.collect();
        match namesakes.first() {
            Some((one, another, _)) if fits_both || namesakes.iter().all(|it| it.2) => {
                let [one, another] = [one, another].map(|path| workspace.name(path));
                let cause = format!("the patch may be meant for {one} or for {another}");
                let error = Error::new(cause).hint("give its paths from the workspace's root");
                Err(error.terminal_hint(
                    "propose it in the workspace's root, with paths from there, as `git diff` writes them without `--relative`",
                ))
            }
            _ => Ok(changes),
        }
    }
}

/// A series of patches may touch one file several times; each file gives one change.
struct Series<'a> {
    home: &'a Home,
    workspace: &'a Workspace,
    folder: &'a Path,
    changes: Vec<FileChange>,
}

impl Series<'_> {
    fn apply(mut self, patches: &[FilePatch]) -> Result<Vec<FileChange>> {
        let mut bases = HashMap::new();
        for patch in patches {
            let base = bases.entry(&patch.folders).or_insert_with(|| self.base(patch));
            let (old, new) = self.paths(base, patch)?;
            let Some(path) = old.clone().or(new.clone()) else { continue };
            let before = self.file(&path)?;
            let after = self.applied(patch, &path, before.clone())?;
            let after = new.is_some().then_some(after);
            let elsewhere = new.filter(|new| *new != path);
            if let Some(to) = &elsewhere
                && self.file(to)?.is_some()
            {
                fail!("the patch creates {}, which already exists", self.workspace.name(to));
            }
            self.record(match elsewhere {
                Some(path) if patch.copy => {
                    FileChange { path, renamed_to: None, before: None, after }
                }
                renamed_to => FileChange { path, renamed_to, before, after },
            });
        }
        Ok(self.changes)
    }

    /// Where the patch's paths start. `diff -ru web web.new` means `web` if the repository tracks
    /// files there. Otherwise both folders are copies of the current one.
    fn base(&self, patch: &FilePatch) -> PathBuf {
        let compared = patch.folders.iter().flatten();
        let mut inside = compared
            .filter_map(|name| existing_path(&self.folder.join(name)).ok())
            .filter(|folder| folder.starts_with(self.folder));
        let is_tracked = |folder: &PathBuf| {
            Repository::around(self.folder).is_some_and(|repository| repository.tracks(folder))
        };
        inside.find(is_tracked).unwrap_or_else(|| self.folder.to_owned())
    }

    /// The real paths before and after.
    fn paths(&self, base: &Path, patch: &FilePatch) -> Result<(Option<PathBuf>, Option<PathBuf>)> {
        let resolve = |path: &String| match patch.renamed || patch.new_path.is_none() {
            true => self.workspace.resolve_entry(self.home, &base.join(path)),
            false => self.workspace.resolve(self.home, &base.join(path)),
        };
        match [&patch.old_path, &patch.new_path].map(|path| path.as_ref().map(resolve)) {
            // `diff -u a.orig a` and `diff -u a a.new` both mean `a`: the one that the patch fits.
            [Some(old), Some(new)] if !patch.renamed && !patch.copy => {
                let fits = |path: &&PathBuf| matches!(self.file(path), Ok(Some(file)) if patch.apply(&file.content).is_ok());
                let fitting =
                    (old != new).then(|| new.iter().chain(&old).find(fits).cloned()).flatten();
                let path = match (fitting, new) {
                    // `a.orig` is a backup, and is not meant even if only it fits.
                    (Some(old), Ok(new)) if is_backup_of(&old, &new) => {
                        let content = |path| Some(self.file(path).ok()??.content);
                        if content(&old).and_then(|it| patch.apply(&it).ok()) == content(&new) {
                            fail!("{} has this change already", self.workspace.name(&new));
                        }
                        new
                    }
                    (fitting, new) => fitting.map_or(new, Ok)?,
                };
                Ok((Some(path.clone()), Some(path)))
            }
            [old, new] => Ok((old.transpose()?, new.transpose()?)),
        }
    }

    fn leading_to(&self, path: &Path) -> Option<usize> {
        self.changes
            .iter()
            .position(|change| change.renamed_to.as_ref().unwrap_or(&change.path) == path)
    }

    /// The file after the patches so far. A folder may be emptied by a later one.
    fn file(&self, path: &Path) -> Result<Option<File>> {
        match self.leading_to(path) {
            Some(at) => Ok(self.changes[at].after.clone()),
            None if path.is_dir() || self.changes.iter().any(|change| change.path == path) => {
                Ok(None)
            }
            None => files::read(path),
        }
    }

    fn applied(&self, patch: &FilePatch, path: &Path, before: Option<File>) -> Result<File> {
        let name = self.workspace.name(path);
        // `diff -N` writes a new file as a change of an empty one.
        let only_adds = || !patch.renamed && patch.apply(b"").is_ok_and(|new| !new.is_empty());
        let base = match (before, &patch.old_path) {
            (Some(_), None) => fail!("the patch creates {name}, which already exists"),
            (Some(file), Some(_)) => file,
            (None, Some(_)) if !only_adds() => {
                fail!("the patch changes {name}, which does not exist")
            }
            (None, _) => File::new(Vec::new()),
        };
        let content = patch.apply(&base.content);
        if content.as_ref().ok() != Some(&base.content) {
            files::require_text(&name, &base)?;
        }
        let content =
            content.map_err(|error| Error::new(error).during("the patch does not fit"))?;
        Ok(patch.executable.into_iter().fold(base.with_content(content), File::with_executable))
    }

    fn record(&mut self, next: FileChange) {
        let Some(at) = self.leading_to(&next.path) else { return self.changes.push(next) };
        let change = &mut self.changes[at];
        change.renamed_to =
            next.renamed_to.or(change.renamed_to.take()).filter(|_| next.after.is_some());
        change.after = next.after;
        if change.before.is_none()
            && let Some(path) = change.renamed_to.take()
        {
            change.path = path;
        }
    }
}

/// Such as `a.txt.orig`, `a.txt~` or `a.old.txt` for `a.txt`.
fn is_backup_of(copy: &Path, file: &Path) -> bool {
    let added = || {
        let name = copy.to_str()?;
        name.strip_prefix(file.to_str()?).or_else(|| {
            let stem = name.strip_suffix(file.extension()?.to_str()?)?.strip_suffix('.')?;
            stem.strip_prefix(file.with_extension("").to_str()?)
        })
    };
    added().is_some_and(|added| added.starts_with(['.', '~', '_', '-']))
}

/// The subject of a mailed patch, else what it touches.
fn goal(workspace: &Workspace, input: &[u8], changes: &[FileChange]) -> String {
    let mut header = input.lines().take_while(|line| !line.is_empty());
    if let Some(subject) = header.find_map(|line| line.strip_prefix(b"Subject: ")) {
        return subject
            .split_once_str("] ")
            .map_or(subject, |parts| parts.1)
            .to_str_lossy()
            .into_owned();
    }
    match changes {
        [change] => format!("Patch {}", workspace.name(&change.path)),
        _ => format!("Patch {}", count(changes.len(), "file")),
    }
}
