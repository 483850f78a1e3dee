//! A review's files in reading order, each with what is left to read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_text::lines::without_bom;
use countersign_workspace::scan::in_parallel;
use countersign_workspace::version_control::Commit;
use countersign_workspace::{Result, fail};

use super::listed::{ListedFile, Marks};
use super::pair::Pair;
use super::reading::{DiffName, Readings, known_text};
use super::review::Review;
use super::versions::Versions;
use crate::changes::{fold_moves, reading_order};
use crate::comments::Target;
use crate::store::Store;
use crate::unread::{EditedFiles, HunkRef, ReadLines, Unread, on_disk};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub versions: Versions,
    pub files: Vec<ListedFile>,
}

impl Listing {
    /// What has not changed since an `earlier` listing is taken from that.
    pub(super) fn new(
        store: &Store,
        review: &Review,
        versions: Versions,
        earlier: &Self,
    ) -> Result<Self> {
        let (workspace, unread, mut listing) =
            (&review.workspace, Unread { store }, Self { versions, files: Vec::new() });
        let (readings, edited, diff) = (
            Readings::of(store, review)?,
            EditedFiles::of(unread, workspace)?,
            listing.diff_name(review),
        );
        let earlier = earlier.files.iter().filter(|_| earlier.diff_name(review) == diff);
        let earlier = HashMap::<_, _>::from_iter(earlier.map(|file| (&file.pair.path, file)));
        let edited = |pair: &Pair| edited.get(&pair.path, pair.renamed_from.as_deref());
        // An ended review is shown whole, whatever was read before or since.
        let marks = |pair: &Pair| match review.outcome {
            Some(_) => Marks::default(),
            None => (
                readings.of_file(pair).iter().map(|it| it.id).collect(),
                edited(pair).map(|(_, revision)| revision),
            ),
        };
        let same = |pair: &Arc<Pair>| {
            earlier.get(&pair.path).filter(|it| it.marks == marks(pair) && it.pair == *pair)
        };
        // Most files have no marks, and so need no store.
        let unmarked = listing
            .versions
            .pairs
            .iter()
            .filter(|pair| marks(pair) == Marks::default() && same(pair).is_none());
        let home = &store.home;
        let mut unmarked = in_parallel(&Vec::from_iter(unmarked), |pair| {
            ListedFile::new(
                home,
                workspace,
                Arc::clone(pair),
                pair.old.clone(),
                false,
                &ReadLines::default(),
            )
        })
        .into_iter()
        .peekable();
        let list = |pair: &Arc<Pair>| {
            if let Some(file) = unmarked
                .next_if(|file| Arc::ptr_eq(&file.pair, pair))
                .or_else(|| same(pair).copied().cloned())
            {
                return Ok(file);
            }
            let (readings, marks) = (readings.of_file(pair), marks(pair));
            let agents = match marks.1.and_then(|_| edited(pair)) {
                None => ReadLines::default(),
                Some((source, _)) if pair.changes.is_empty() && listing.versions.is_work_tree => {
                    on_disk(&pair.path).map_or(Ok(ReadLines::default()), |file| {
                        ReadLines::of(unread, &source, file)
                    })?
                }
                Some((source, _)) => {
                    ReadLines::of(unread, &source, pair.files().into_iter().last().flatten())?
                }
            };
            // A file that was named is to be read whole, whoever wrote it.
            let agents = ReadLines { file: agents.file && review.comparison.is_some(), ..agents };
            let is_note_read = readings.iter().any(|reading| reading.form == pair.form());
            let mut file = ListedFile::new(
                &store.home,
                workspace,
                pair.clone(),
                known_text(store, pair, &diff, &readings)?,
                is_note_read,
                &agents,
            );
            file.marks = marks;
            Ok(file)
        };
        let mut files =
            store.read(|| listing.versions.pairs.iter().map(list).collect::<Result<Vec<_>>>())?;
        // Files that were named stay in the order in which they were.
        if review.comparison.is_some() {
            fold_moves(files.iter_mut().map(|file| &mut file.whole).collect());
            files.sort_by_cached_key(|file| reading_order(workspace, &file.whole));
        } else {
            files.iter_mut().for_each(|file| (file.whole.folded, file.whole.care) = (None, None));
        }
        listing.files = files;
        Ok(listing)
    }

    /// The file that has this path on either side.
    pub fn file(&self, path: &Path) -> Option<&ListedFile> {
        let at = self.files.iter().find(|file| file.whole.path == path);
        at.or_else(|| self.files.iter().find(|file| file.whole.old_path.as_deref() == Some(path)))
    }

    /// One side of a file, to comment on.
    pub fn side(&self, review: &Review, path: &Path, is_old: bool) -> Result<Target> {
        let file = self.file(path).map(|file| (file, file.sides(true)[usize::from(!is_old)]));
        let Some((file, text)) = file.filter(|(_, text)| !text.is_empty()) else {
            let (name, side) = (review.workspace.name(path), if is_old { "old" } else { "new" });
            fail!("review {} shows no lines on the {side} side of {name}", review.id);
        };
        Ok(Target { path: file.whole.path.clone(), text: without_bom(text).to_vec(), span: None })
    }

    /// The hunks that are left to read under these paths, or with none in all files.
    pub fn left_under(&self, paths: &[PathBuf], only_folded: bool) -> Vec<HunkRef> {
        let is_wanted = |file: &&ListedFile| {
            (paths.is_empty() || paths.iter().any(|path| file.whole.is_under(path)))
                && (!only_folded || file.whole.folded.is_some())
        };
        let hunks = self
            .files
            .iter()
            .filter(is_wanted)
            .flat_map(|file| file.left.iter().map(move |hunk| (file, hunk)));
        hunks
            .map(|(file, hunk)| HunkRef { path: file.whole.path.clone(), id: hunk.id.clone() })
            .collect()
    }

    /// How many files are not read.
    pub fn left(&self) -> usize {
        self.files.iter().filter(|file| !file.is_read()).count()
    }

    /// The one commit that it is of, if it is of one.
    pub fn commit(&self) -> Option<&Commit> {
        self.versions.commits.get(self.versions.commit?)
    }

    pub(super) fn diff_name(&self, review: &Review) -> DiffName {
        DiffName { rounds: review.rounds(), commit: self.commit().map(|commit| commit.id.clone()) }
    }
}
