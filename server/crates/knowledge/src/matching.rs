//! Ranks passages by the words of a query. Each word counts once for a passage, by how rare it is
//! and where it stands, so the passage that covers most of the query comes first.

use std::collections::{HashMap, HashSet};

use crate::database::{Database, IndexError};
use crate::lookup::Field;
use crate::{Role, synonyms, words};

/// How much more a word counts in a definition's summary and name than anywhere in the passage.
const IN_SUMMARY: f64 = 0.8;
const IN_NAME: f64 = 1.0;
/// What these count, where a word of the query counts 1.
const SYNONYM: f64 = 0.7;
const COMPOUND: f64 = 0.5;
/// The share of BM25, which knows of repeated words, short passages and paths.
const BM25: f64 = 0.4;
/// What a definition gains if the query covers all of its name.
const WHOLE_NAME: f64 = 0.4;
/// A word in more passages than this selects none by itself, because scoring them all is slow.
const COMMON: usize = 5000;
/// The same for all the synonyms of a word together.
const COMMON_SYNONYMS: usize = 500;
/// So many passages are weighed for each one that is wanted, since most may turn out to be tests.
const WEIGHED: usize = 4;
const ABOUT_TESTS: &str = "test tests tested testing spec specs fixture fixtures mock mocks mocked";

/// One field of a passage has a word of the query, or a synonym of it.
struct Hit {
    id: i64,
    /// The word's place in the query.
    word: usize,
    is_synonym: bool,
    /// What the word counts.
    value: f64,
    field: Field,
}

#[derive(Clone, Copy, Default)]
struct Match {
    score: f64,
    /// How many of the query's words its name has.
    in_name: usize,
}

/// The best passages first. A definition that is cut into several has only its best one here.
pub fn by_words(database: &Database, query: &str, most: usize) -> Result<Vec<i64>, IndexError> {
    let (own, compounds) = (words::of_query(query), words::compounds(query));
    let (total, mut hits) = (database.passage_count()?, Vec::new());
    let (mut present, mut has_rare) = (Vec::new(), false);
    let weighted = own.iter().map(|it| (it, 1.0)).chain(compounds.iter().map(|it| (it, COMPOUND)));
    for (word, (text, weight)) in weighted.enumerate() {
        let (frequency, itself) = find(database, &[text], COMMON)?;
        let (others, synonyms) = find(database, &synonyms::of(text), COMMON_SYNONYMS)?;
        // However rare a synonym is, it says less than the word itself.
        let less = SYNONYM * rarity(frequency.max(others), total);
        for (is_synonym, found, value) in
            [(false, itself, rarity(frequency, total)), (true, synonyms, less)]
        {
            let value = value * weight;
            hits.extend(found.into_iter().map(|(id, field)| Hit {
                id,
                word,
                is_synonym,
                value,
                field,
            }));
        }
        present.extend((frequency > 0).then_some(&**text));
        has_rare |= (1..COMMON).contains(&frequency);
    }
    hits.sort_by_key(|hit| hit.id);
    let matches = Vec::from_iter(hits.chunk_by(|a, b| a.id == b.id).map(|it| (it[0].id, sum(it))));

    let weighed = most * WEIGHED;
    let mut chosen = best(matches.iter().map(|(id, found)| (*id, found.score)), weighed);
    let bm25 = database.bm25(&present, has_rare.then_some(&chosen), weighed)?;
    chosen.extend(bm25.keys());
    let (about_tests, mut definitions) = (words::has_any(query, ABOUT_TESTS), HashMap::new());
    let scored = database.standings(&chosen)?.into_iter().map(|passage| {
        let at = matches.binary_search_by_key(&passage.id, |it| it.0);
        let Match { score, in_name } = at.map(|at| matches[at].1).unwrap_or_default();
        let score = score + BM25 * bm25.get(&passage.id).unwrap_or(&0.0);
        let covered = (in_name as f64 / passage.name_words.max(1) as f64).min(1.0);
        definitions.insert(passage.id, passage.first);
        (passage.id, score * (1.0 + WHOLE_NAME * covered) * worth(passage.role, about_tests))
    });
    let (mut ranked, mut seen) = (best(scored, usize::MAX), HashSet::new());
    ranked.retain(|id| seen.insert(definitions[id]));
    ranked.truncate(most);
    Ok(ranked)
}

/// How many passages have one of the words, and which have it in which field. A field in which
/// they are `common` is left out.
fn find(
    database: &Database,
    words: &[&str],
    common: usize,
) -> Result<(usize, Vec<(i64, Field)>), IndexError> {
    let (mut frequency, mut found) = (0, Vec::new());
    for field in [Field::Text, Field::Summary, Field::Name] {
        let ids = database.holding(field, words, common)?;
        match ids.len() {
            0 if field == Field::Text => break,
            count if count == common => frequency = COMMON,
            count => {
                frequency = frequency.max(count);
                found.extend(ids.into_iter().map(|id| (id, field)));
            }
        }
    }
    Ok((frequency, found))
}

/// Adds up one passage's hits. A word counts as itself or as a synonym, whichever gives more.
fn sum(hits: &[Hit]) -> Match {
    let mut total = Match::default();
    for of_word in hits.chunk_by(|a, b| a.word == b.word) {
        let ways = of_word.chunk_by(|a, b| a.is_synonym == b.is_synonym).map(|way| {
            let gain = way.iter().map(|hit| match hit.field {
                Field::Text => 0.0,
                Field::Summary => IN_SUMMARY,
                Field::Name => IN_NAME,
            });
            way[0].value * (1.0 + gain.sum::<f64>())
        });
        total.score += ways.fold(0.0, f64::max);
        total.in_name += usize::from(of_word.iter().any(|hit| hit.field == Field::Name));
    }
    total
}

/// The inverse document frequency of a word that is `found` in so many passages.
fn rarity(found: usize, total: usize) -> f64 {
    (1.0 + (total.saturating_sub(found) as f64 + 0.5) / (found as f64 + 0.5)).ln()
}

fn worth(role: Role, about_tests: bool) -> f64 {
    match role {
        Role::Source => 1.0,
        Role::Use | Role::Prose => 0.7,
        Role::Test if about_tests => 1.2,
        Role::Test => 0.4,
    }
}

/// The ids of the `most` highest scores, highest first.
fn best(scores: impl Iterator<Item = (i64, f64)>, most: usize) -> Vec<i64> {
    let order = |a: &(i64, f64), b: &(i64, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let mut scores = Vec::from_iter(scores);
    if scores.len() > most {
        scores.select_nth_unstable_by(most, order);
        scores.truncate(most);
    }
    scores.sort_unstable_by(order);
    scores.into_iter().map(|(id, _)| id).collect()
}
