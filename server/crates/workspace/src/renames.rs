//! Finds a file again by its content, after something has moved it or a part of it.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::hunk::likeness;

use crate::Workspace;
use crate::files::saved_text;
use crate::platform::file_id;
use crate::scan::listing::Stamp;
use crate::secrets::is_secret;

/// Two texts that are at least this alike are one file at two times.
pub const ALIKE: f64 = 0.5;
/// Another file, which is only newer, has to be this alike.
const CLOSE: f64 = 0.75;

/// Lists the workspace when it is first asked, and reads each file once at most.
pub struct Renames<'a> {
    workspace: &'a Workspace,
    candidates: OnceCell<Vec<Candidate>>,
}

struct Candidate {
    path: PathBuf,
    stamp: Stamp,
    inode: Option<u64>,
    text: OnceCell<Option<Vec<u8>>>,
}

impl<'a> Renames<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, candidates: OnceCell::new() }
    }

    /// The newest files that have changed since this time, in milliseconds, with their texts.
    pub fn changed_since(&self, time: u64) -> impl Iterator<Item = (&Path, &[u8])> {
        const MOST: usize = 1000;
        // A file system's clock can lag.
        let is_newer = |file: &&Candidate| (file.stamp.changed / 1_000_000) as u64 + 2000 >= time;
        let candidates = self.candidates.get_or_init(|| list(self.workspace));
        let mut changed = Vec::from_iter(candidates.iter().filter(is_newer));
        changed.sort_by_key(|file| Reverse(file.stamp.changed));
        let searchable =
            changed.into_iter().filter(|file| is_searchable(&file.path, file.stamp.size));
        searchable.take(MOST).filter_map(|file| {
            Some((&*file.path, file.text.get_or_init(|| saved_text(&file.path)).as_deref()?))
        })
    }

    /// Whether it is already known that no file but `own` has changed since this time.
    pub fn only_changed(&self, own: &Path, time: u64) -> bool {
        self.candidates.get().is_some() && self.changed_since(time).all(|(path, _)| path == own)
    }

    /// The one file that is most like the lost file's `text`, among those that have its `inode` or
    /// have changed `since` it was last seen, in milliseconds. A twin that was there all along has
    /// done neither.
    pub fn find(&self, text: &[u8], inode: Option<u64>, since: u64) -> Option<PathBuf> {
        // Looking for a few long lines rules most files out far more quickly than a comparison.
        let mut long_lines = Vec::from_iter(text.lines().map(<[u8]>::trim_ascii));
        long_lines.sort_by_key(|line| Reverse(line.len()));
        long_lines.truncate(16);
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
            let now = file.text.get_or_init(|| saved_text(&file.path)).as_ref()?;
            (is_same || long_lines.iter().any(|line| now.contains_str(line))).then_some(())?;
            Some((score(text, now), is_same))
                .filter(|it| it.0 >= if is_same { ALIKE } else { CLOSE })
        };
        let candidates = self.candidates.get_or_init(|| list(self.workspace)).iter();
        let mut alike = Vec::from_iter(candidates.filter_map(|it| Some((rank(it)?, &it.path))));
        alike.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        match alike[..] {
            [(best, _), (next, _), ..] if best == next => None,
            _ => alike.first().map(|(_, path)| (*path).clone()),
        }
    }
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

fn list(workspace: &Workspace) -> Vec<Candidate> {
    // Editors and `sed -i` move a file to such a name for a moment while they write it anew.
    const BACKUPS: &[&str] = &["~", ".bak", ".orig", ".tmp", ".swp"];
    let files = Workspace::walk(&workspace.root).build().flatten().filter_map(|entry| {
        let file = entry.metadata().ok().filter(std::fs::Metadata::is_file)?;
        let (stamp, inode) = (Stamp::of(&file), file_id(entry.path(), &file).map(|id| id.1));
        let is_backup = BACKUPS
            .iter()
            .any(|ending| entry.path().to_str().is_none_or(|it| it.ends_with(ending)));
        (!is_backup).then(|| Candidate {
            path: entry.into_path(),
            stamp,
            inode,
            text: OnceCell::new(),
        })
    });
    files.collect()
}
