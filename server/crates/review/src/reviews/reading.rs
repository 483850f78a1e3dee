//! What the developer has read of a file in a review, by content.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use countersign_text::known;
use countersign_workspace::{Hash, Result};
use serde::{Deserialize, Serialize};

use super::pair::Pair;
use super::review::Review;
use crate::store::{Store, within};
use crate::{DecisionId, ReadingId, ReviewId, record};

/// So many other diffs of a file are looked at for what was read there.
const OTHER_DIFFS: usize = 20;

/// All that was read of one file in one diff. It takes the place of the earlier ones, which count
/// again if its keep is taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reading {
    pub id: ReadingId,
    pub decision: DecisionId,
    pub path: PathBuf,
    pub diff: DiffName,
    /// The old side, and the same with the changes that were read.
    pub before: Hash,
    pub after: Hash,
    /// The change that is not of lines, if that was read.
    pub form: Option<Hash>,
}

record!(Reading, ReadingId, "readings", "reading");

/// A review's whole diff through all its rounds, or one commit of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DiffName {
    pub rounds: ReviewId,
    pub commit: Option<String>,
}

/// The readings that count for a review's files, by path and oldest first.
pub struct Readings(HashMap<PathBuf, Vec<Reading>>);

impl Readings {
    pub fn of(store: &Store, review: &Review) -> Result<Self> {
        let condition =
            format!("{} OR record ->> '$.diff.rounds' = ?2 ORDER BY id DESC", within("path", "?1"));
        let named =
            [review.workspace.root.to_string_lossy().into_owned(), review.rounds().to_string()];
        let (mut by_path, mut seen) = (HashMap::<_, Vec<_>>::new(), HashSet::new());
        for reading in store.select::<Reading>(&condition, named)? {
            let own = by_path.entry(reading.path.clone()).or_default();
            let counts = own.len() < OTHER_DIFFS || reading.diff.rounds == review.rounds();
            if counts && seen.insert((reading.path.clone(), reading.diff.clone())) {
                own.insert(0, reading);
            }
        }
        Ok(Self(by_path))
    }

    pub fn of_file(&self, pair: &Pair) -> Vec<&Reading> {
        pair.renamed_from
            .iter()
            .chain([&pair.path])
            .filter_map(|path| self.0.get(path))
            .flatten()
            .collect()
    }
}

/// A file's old side with all that `readings` say was read. `diff` is the one that it is in.
pub fn known_text(
    store: &Store,
    pair: &Pair,
    diff: &DiffName,
    readings: &[&Reading],
) -> Result<Vec<u8>> {
    let own = readings.iter().rfind(|reading| reading.diff == *diff);
    let others = Vec::from_iter(readings.iter().filter(|reading| reading.diff != *diff));
    let is_step = |other: &DiffName| diff.commit.is_none() && other.rounds == diff.rounds;
    let with_all = |takes_steps: bool| {
        own.iter().chain(&others).try_fold(pair.old.clone(), |text, reading| {
            let (before, after) = (store.content(&reading.before)?, store.content(&reading.after)?);
            Ok(match reading.diff == *diff || (takes_steps && is_step(&reading.diff)) {
                true => known::with_read(text, [&before, &after]),
                false => known::with_read_elsewhere(text, [&before, &after], &pair.new),
            })
        })
    };
    let text: Result<_> = with_all(false);
    if !others.iter().any(|reading| is_step(&reading.diff)) {
        return text;
    }
    // Commits that were read one by one may lead to the new side only all together.
    Ok(std::cmp::min_by_key(text?, with_all(true)?, |text| known::lines_left(text, &pair.new)))
}
