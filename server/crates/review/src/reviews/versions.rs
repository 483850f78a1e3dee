//! Fetches both sides of each file of a review, as they are now.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use countersign_text::known::changes;
use countersign_text::lines::{BOM, line_end, with_line_ends, without_bom};
use countersign_text::merge::{merge, shows};
use countersign_workspace::files::saved_text;
use countersign_workspace::scan::in_parallel;
use countersign_workspace::scan::listing::Stamp;
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::version_control::{Commit, Ends, Repository};
use countersign_workspace::{Error, Hash, Result};

use super::pair::Pair;
use super::review::{Review, ReviewFile};
use super::subject::repository;
use crate::store::Store;

const REVERTED: &str = "reverted since the last round";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Versions {
    pub(super) pairs: Vec<Arc<Pair>>,
    /// The commits under review, oldest first.
    pub commits: Vec<Commit>,
    /// The one of them that the files are of. `None` for all changes together.
    pub commit: Option<usize>,
    /// The new side is the files on disk.
    pub(super) is_work_tree: bool,
}

impl Versions {
    /// With the start of a `commit`'s id, only that commit's changes.
    pub(super) fn of(store: &Store, review: &Review, commit: Option<&str>) -> Result<Self> {
        let Some(comparison) = review.comparison.as_ref().filter(|_| review.outcome.is_none())
        else {
            let pairs =
                review.files.iter().map(|file| of_stored(store, review, file).map(Arc::new));
            let is_work_tree = review.outcome.is_none();
            return Ok(Self {
                pairs: pairs.collect::<Result<_>>()?,
                is_work_tree,
                ..Self::default()
            });
        };
        let repository = repository(&review.workspace)?;
        let ends = comparison.ends(&repository)?;
        let commits = ends.commits(&repository)?;
        let commit =
            commit.and_then(|id| commits.iter().position(|commit| commit.id.starts_with(id)));
        let ends = commit.map_or(ends, |at| Ends::of_commit(&commits[at]));
        let diff = ends
            .diff(&repository, &review.paths)
            .map_err(|error| error.during("git cannot compare the versions"))?;
        let mut pairs =
            Vec::from_iter(diff.into_iter().map(|file| Pair::of_diff(&review.workspace, file)));
        if let Some(earlier) = review
            .earlier
            .filter(|_| commit.is_none())
            .map(|id| store.find(id))
            .transpose()?
            .flatten()
        {
            pairs.extend(reverted(store, &repository, &ends, &earlier, &pairs)?);
        }
        let pairs = pairs.into_iter().map(Arc::new).collect();
        Ok(Self { pairs, commits, commit, is_work_tree: ends.is_work_tree() })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.pairs.iter().map(|pair| &pair.path)
    }

    /// The files whose new side is not what the disk holds, with that side's text. `asked` is a time
    /// before these versions were fetched.
    pub(super) fn not_on_disk(&self, asked: SystemTime) -> impl Iterator<Item = (&Path, &[u8])> {
        let is_on_disk = move |pair: &Pair| {
            let has_no_lines = pair.new.is_empty() && (pair.modes[1] == 0 || pair.old.is_empty());
            // Of the work tree, only a file that goes through a filter differs for long.
            let is_new = || {
                pair.path
                    .metadata()
                    .map(|file| Stamp::of(&file))
                    .ok()
                    .is_none_or(|now| now.as_of(asked) != now)
            };
            has_no_lines
                || saved_text(&pair.path).is_some_and(|disk| shows(&disk, &pair.new))
                || (self.is_work_tree
                    && is_new()
                    && !pair.path.to_string_lossy().contains('\u{FFFD}'))
        };
        let pairs = self.pairs.iter().zip(in_parallel(&self.pairs, |pair| is_on_disk(pair)));
        pairs.filter(|(_, is_on_disk)| !is_on_disk).map(|(pair, _)| (&*pair.path, &*pair.new))
    }

    /// Takes an editor's unsaved text in place of a file that is on the new side.
    pub fn put_unsaved(&mut self, path: &Path, text: &[u8]) {
        let is_shown = |pair: &&mut Arc<Pair>| {
            pair.path == path && saved_text(path).is_some_and(|disk| shows(&disk, &pair.new))
        };
        let Some(pair) = self.pairs.iter_mut().find(is_shown).filter(|_| self.is_work_tree) else {
            return;
        };
        let pair = Arc::make_mut(pair);
        let bom = if pair.new.starts_with(BOM) { BOM } else { b"" };
        pair.new = [bom, &with_line_ends(without_bom(text), line_end(&pair.new).unwrap_or(b"\n"))]
            .concat();
        pair.changes = changes(&pair.old, &pair.new);
    }

    /// What an ended review keeps of its files.
    pub(super) fn stored(&self, store: &Store) -> Result<Vec<ReviewFile>> {
        let file = |pair: &Arc<Pair>| {
            let Pair { path, renamed_from, note, .. } = &**pair;
            let (base, text) = (Some(store.keep(&pair.old)?), store.keep(&pair.new)?);
            Ok(ReviewFile {
                path: path.clone(),
                text,
                base,
                modes: Some(pair.modes),
                renamed_from: renamed_from.clone(),
                note: note.clone(),
            })
        };
        self.pairs.iter().map(file).collect()
    }

    pub(super) fn require_changes(&self, title: &str) -> Result<()> {
        let nothing =
            || Error::new(format!("there is nothing to review in {title}: no file differs"));
        if self.pairs.is_empty() { Err(nothing()) } else { Ok(()) }
    }
}

/// A file that was named, or one of a review that has ended.
fn of_stored(store: &Store, review: &Review, file: &ReviewFile) -> Result<Pair> {
    let (path, old) = (file.path.clone(), store.content(file.base.as_ref().unwrap_or(&file.text))?);
    let new =
        if review.outcome.is_none() { saved_text(&path) } else { Some(store.content(&file.text)?) };
    let note = match (&file.base, file.modes) {
        (_, Some(_)) => file.note.clone(),
        (None, _) => Some("all of it is under review".to_owned()),
        _ => (new.as_ref() == Some(&old)).then(|| "unchanged since the last round".to_owned()),
    };
    let is_there = new.is_some();
    let pair = Pair::of_texts(path, old, new.unwrap_or_default(), note);
    Ok(Pair {
        modes: file.modes.unwrap_or([pair.modes[0], if is_there { pair.modes[1] } else { 0 }]),
        renamed_from: file.renamed_from.clone(),
        hidden: if pair.note.is_some() && file.modes.is_none() {
            file.text.to_string()
        } else {
            String::new()
        },
        ..pair
    })
}

/// The files of the `earlier` round that no longer differ from the base, but not because the base
/// has taken their changes in.
fn reverted(
    store: &Store,
    repository: &Repository,
    ends: &Ends,
    earlier: &Review,
    pairs: &[Pair],
) -> Result<Vec<Pair>> {
    let listed = HashSet::<_>::from_iter(
        pairs.iter().flat_map(|pair| pair.renamed_from.iter().chain([&pair.path])),
    );
    let is_gone =
        |file: &&ReviewFile| !listed.contains(&file.path) && file.note.as_deref() != Some(REVERTED);
    let (mut objects, mut found) = (repository.objects()?, Vec::new());
    for file in earlier.files.iter().filter(is_gone) {
        let (name, [was_there, is_there]) =
            (earlier.workspace.relative(&file.path), file.modes.unwrap_or([1; 2]));
        // What is too large to be read was not shown either.
        let now =
            objects.file(ends.old.as_deref().unwrap_or_default(), name).unwrap_or(Some(Vec::new()));
        let modes = [is_there, if now.is_some() { was_there.max(is_there) } else { 0 }];
        let now = now
            .filter(|text| file.base.as_ref() != Some(&file.text) && !holds_secrets(name, text))
            .unwrap_or_default();
        let text = |hash: Option<&Hash>| hash.map_or(Ok(Vec::new()), |hash| store.content(hash));
        let (base, then) = (text(file.base.as_ref())?, text(Some(&file.text))?);
        let with_change = merge(&base, &then, &now).unwrap_or(then);
        if with_change != now || (modes[0] == 0) != (modes[1] == 0) {
            found.push(Pair {
                modes,
                ..Pair::of_texts(file.path.clone(), with_change, now, Some(REVERTED.to_owned()))
            });
        }
    }
    Ok(found)
}
