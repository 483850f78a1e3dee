//! Finds a file again, after something has moved it or a part of it.

mod trail;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::hunk::likeness;

pub use self::trail::Trail;
use self::trail::{born, identity, identity_at};
use crate::files::saved_text;
use crate::platform::file_id;
use crate::scan::listing::Stamp;
use crate::secrets::is_secret;
use crate::{Workspace, git};

/// Two texts that are at least this alike are one file at two times.
pub const ALIKE: f64 = 0.5;
/// Another file, which is only newer, has to be this alike.
const CLOSE: f64 = 0.75;
/// So many bytes of the same lines are in two files by no accident.
const TELLING: f64 = 200.0;

/// Lists the workspace when it is first asked, and reads each file once at most.
pub struct Renames<'a> {
    workspace: &'a Workspace,
    listed: OnceCell<Listed>,
}

#[derive(Default)]
struct Listed {
    candidates: Vec<Candidate>,
    /// Each file, link and folder by its [`identity`].
    paths: HashMap<u32, PathBuf>,
}

struct Candidate {
    path: PathBuf,
    stamp: Stamp,
    inode: Option<u64>,
    born: Option<u64>,
    text: OnceCell<Option<Vec<u8>>>,
}

impl<'a> Renames<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, listed: OnceCell::new() }
    }

    /// The newest files that have changed since this time, in milliseconds, with their texts.
    pub fn changed_since(&self, time: u64) -> impl Iterator<Item = (&Path, &[u8])> {
        const MOST: usize = 1000;
        // A file system's clock can lag.
        let is_newer = |file: &&Candidate| (file.stamp.changed / 1_000_000) as u64 + 2000 >= time;
        let mut changed = Vec::from_iter(self.listed().candidates.iter().filter(is_newer));
        changed.sort_by_key(|file| Reverse(file.stamp.changed));
        let searchable =
            changed.into_iter().filter(|file| is_searchable(&file.path, file.stamp.size));
        searchable.take(MOST).filter_map(|file| Some((&*file.path, file.text()?)))
    }

    /// Whether it is already known that no file but `own` has changed since this time.
    pub fn only_changed(&self, own: &Path, time: u64) -> bool {
        self.listed.get().is_some() && self.changed_since(time).all(|(path, _)| path == own)
    }

    /// The one file that is most like the lost file's `text`, among those that have its `inode` or
    /// have changed `since` it was last seen, in milliseconds. A twin that was there all along has
    /// done neither.
    pub fn find(&self, text: &[u8], inode: Option<u64>, since: u64) -> Option<PathBuf> {
        let long_lines = long_lines(text);
        let rank = |file: &Candidate| {
            let is_same = inode.is_some() && file.inode == inode;
            let has_changed = |stamp: Stamp| (stamp.changed / 1_000_000) as u64 >= since;
            // On Windows a rename leaves a file's times as they were, and changes only its folder's.
            let may_be_renamed = || {
                let folder = || Some(Stamp::of(&file.path.parent()?.metadata().ok()?));
                file.stamp.size == text.len() as u64 && folder().is_some_and(has_changed)
            };
            let is_newer =
                has_changed(file.stamp) || (cfg!(windows) && inode.is_none() && may_be_renamed());
            let fits = (text.len() / 3..=text.len() * 3).contains(&(file.stamp.size as usize));
            ((is_same || is_newer) && fits).then_some(())?;
            let now = file.text()?;
            (is_same || long_lines.iter().any(|line| now.contains_str(line))).then_some(())?;
            Some((score(text, now), is_same))
                .filter(|it| it.0 >= if is_same { ALIKE } else { CLOSE })
        };
        let candidates = self.listed().candidates.iter();
        let mut alike = Vec::from_iter(candidates.filter_map(|it| Some((rank(it)?, &it.path))));
        alike.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        match alike[..] {
            [(best, _), (next, _), ..] if best == next => None,
            _ => alike.first().map(|(_, path)| (*path).clone()),
        }
    }

    /// Where the file that left this `trail` at `path` has gone, if it has. Its `text` is known
    /// unless it was deleted or never copied. `time` is when that was, in milliseconds.
    pub fn follow(
        &self,
        path: &Path,
        trail: &Trail,
        text: Option<&[u8]>,
        time: u64,
    ) -> Option<PathBuf> {
        let share_at = |path: &Path| Some(share(text?, &saved_text(path)?));
        if path.symlink_metadata().is_ok_and(|file| !file.is_dir())
            && share_at(path).is_none_or(|share| share >= ALIKE)
        {
            return None;
        }
        // The file itself comes first, and then the nearest folder that has moved.
        let moved = path.ancestors().zip(&trail.ids).filter(|(at, id)| identity_at(at) != **id);
        let mut by_identity = moved.filter_map(|(from, id)| {
            let to = self.listed().paths.get(&(*id)?)?;
            Some(PathBuf::from_iter(to.iter().chain(path.strip_prefix(from).ok()?)))
        });
        let is_it = |now: &PathBuf| {
            let is_there = text.is_none() || now.symlink_metadata().is_ok();
            is_there && share_at(now).is_none_or(|share| share > 0.0 || trail.size == 0)
        };
        by_identity.find(is_it).or_else(|| self.written_anew(path, trail, text?, time))
    }

    /// The new file that holds the most of a lost file's text. A save or a checkout makes a new one.
    fn written_anew(&self, path: &Path, trail: &Trail, text: &[u8], time: u64) -> Option<PathBuf> {
        let long_lines = long_lines(text);
        let rank = |file: &Candidate| {
            let made = trail.changed.and(file.born).unwrap_or(file.stamp.changed as u64);
            let is_new = made / 1_000_000 >= trail.changed.unwrap_or(time);
            let fits = (text.len() / 3..=text.len() * 20).contains(&(file.stamp.size as usize));
            let now = (is_new && fits).then(|| file.text())??;
            long_lines.iter().any(|line| now.contains_str(line)).then_some(())?;
            let (share, score) = (share(text, now), score(text, now));
            let same_names = path.iter().rev().zip(file.path.iter().rev());
            (share >= ALIKE && (score >= ALIKE || share * text.len() as f64 >= TELLING))
                .then(|| (score, same_names.take_while(|(a, b)| a == b).count()))
        };
        let candidates = self.listed().candidates.iter();
        let mut alike = Vec::from_iter(candidates.filter_map(|it| Some((rank(it)?, &it.path))));
        alike.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        let (_, best) = alike.first()?;
        // A twin that was there all along looks new once it has been saved.
        let then = format!("HEAD@{{{} +0000}}:./{}", time / 1000 - 1, self.workspace.slashed(best));
        let was_there = git::output(&self.workspace.root, ["cat-file", "-e", &then]).is_ok();
        (!was_there).then(|| (*best).clone())
    }

    fn listed(&self) -> &Listed {
        self.listed.get_or_init(|| list(self.workspace))
    }
}

impl Candidate {
    fn text(&self) -> Option<&[u8]> {
        self.text.get_or_init(|| saved_text(&self.path)).as_deref()
    }
}

/// Looking for these rules most files out far more quickly than a comparison.
fn long_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::from_iter(text.lines().map(<[u8]>::trim_ascii));
    lines.sort_by_key(|line| Reverse(line.len()));
    lines.truncate(16);
    lines
}

/// How much of `text` is in `now`, from 0 to 1, whatever else is there.
fn share(text: &[u8], now: &[u8]) -> f64 {
    let size = |text: &[u8]| text.lines().map(|line| line.trim_ascii().len()).sum::<usize>() as f64;
    likeness(text, now) * (size(text) + size(now)) / (2.0 * size(text)).max(1.0)
}

/// The text of a file that code may have been moved to.
pub(crate) fn searchable_text(path: &Path) -> Option<Vec<u8>> {
    let metadata = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    is_searchable(path, metadata.len()).then(|| saved_text(path))?
}

fn is_searchable(path: &Path, size: u64) -> bool {
    size <= 1 << 20 && !is_secret(path)
}

/// How alike `text` and the file at `path` are, from 0 to 1.
pub fn likeness_to(text: &[u8], path: &Path) -> f64 {
    saved_text(path).map_or(0.0, |now| score(text, &now))
}

fn score(text: &[u8], now: &[u8]) -> f64 {
    if now == text { 1.0 } else { likeness(text, now).min(0.99) }
}

fn list(workspace: &Workspace) -> Listed {
    // Editors and `sed -i` move a file to such a name for a moment while they write it anew.
    const BACKUPS: &[&str] = &["~", ".bak", ".orig", ".tmp", ".swp"];
    let mut listed = Listed::default();
    for entry in Workspace::walk(&workspace.root).build().flatten() {
        let (Ok(file), path) = (entry.metadata(), entry.into_path()) else { continue };
        let is_backup = |ending: &&str| path.to_str().is_none_or(|it| it.ends_with(ending));
        if !file.is_dir() && BACKUPS.iter().any(is_backup) {
            continue;
        }
        listed.paths.extend(identity(&path, &file).map(|id| (id, path.clone())));
        if file.is_file() {
            let (stamp, inode) = (Stamp::of(&file), file_id(&path, &file).map(|id| id.1));
            let (born, text) = (born(&file), OnceCell::new());
            listed.candidates.push(Candidate { path, stamp, inode, born, text });
        }
    }
    listed
}
