//! Ranks passages by words and by vectors, fuses the two lists, and fits them to an allowance.

use std::collections::BTreeMap;

use crate::chunk::BYTES_PER_TOKEN;
use crate::database::{Database, IndexError};
use crate::matching::by_words;
use crate::refresh::refresh;
use crate::{By, Index, Query, Ranked, Space};

/// The constant of reciprocal rank fusion.
const K: f64 = 60.0;
/// How far down each list the fusion looks, at least.
const DEPTH: usize = 50;
impl Index {
    /// Updates the index, then searches it. Without the query's `vector`, only words count.
    pub fn search(
        &self,
        query: &Query,
        vector: Option<(&Space, &[f32])>,
    ) -> countersign_workspace::Result<Ranked> {
        self.using(|database| {
            refresh(self, database)?;
            rank(database, query, vector)
        })
    }
}

fn rank(
    database: &Database,
    query: &Query,
    vector: Option<(&Space, &[f32])>,
) -> Result<Ranked, IndexError> {
    let depth = query.limit.saturating_mul(2).clamp(DEPTH, 1 << 20);
    let (mut lists, mut unembedded) = (Vec::new(), 0);
    if query.by != By::Vectors || vector.is_none() {
        lists.push(by_words(database, &query.text, depth)?);
    }
    if let Some((space, vector)) = vector.filter(|_| query.by != By::Words) {
        let all = database.similarities(space, vector)?;
        let mut near: Vec<_> = all.iter().filter_map(|&(id, cosine)| Some((id, cosine?))).collect();
        unembedded = all.len() - near.len();
        near.retain(|(_, cosine)| *cosine > 0.0);
        near.sort_by(|a, b| b.1.total_cmp(&a.1));
        lists.push(near.iter().take(depth).map(|(id, _)| *id).collect());
    }
    let (mut passages, mut left) = (Vec::new(), query.tokens);
    for id in fuse(&lists) {
        if passages.len() == query.limit {
            break;
        }
        if let Some(passage) = database.passage(id)?
            && let Some(rest) = left.checked_sub(passage.excerpt.len().div_ceil(BYTES_PER_TOKEN))
        {
            left = rest;
            passages.push(passage);
        }
    }
    Ok(Ranked { passages, unembedded })
}

/// Merges ranked lists by reciprocal rank fusion. In a tie, the passage from the earlier list comes
/// first.
fn fuse(lists: &[Vec<i64>]) -> Vec<i64> {
    let mut scores = BTreeMap::new();
    for (number, list) in lists.iter().enumerate() {
        for (&id, rank) in list.iter().zip(1..) {
            scores.entry(id).or_insert((0.0, number)).0 += 1.0 / (K + f64::from(rank));
        }
    }
    let mut fused = Vec::from_iter(scores);
    fused.sort_by(|(_, a), (_, b)| f64::total_cmp(&b.0, &a.0).then(a.1.cmp(&b.1)));
    fused.into_iter().map(|(id, _)| id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_both_lists_found_beats_the_top_of_one() {
        assert_eq!(fuse(&[vec![9, 2, 3], vec![4, 5, 3]]), [3, 9, 4, 2, 5]);
    }
}
