//! Finds text that left its place, among the text that was added.

use bstr::ByteSlice;

use super::candidate::Candidate;
use super::diff::{Diff, Window, boundary, overlap, whole_lines};
use super::tokens::{Token, key, spans};
use crate::Span;

/// The added text of each file.
pub struct AddedText(Vec<AddedWords>);

/// Every word that was added to one file, as its key and its place, sorted.
struct AddedWords(Vec<(u32, u32)>);

/// A word that was added more often than this points nowhere.
const COMMON: usize = 24;
/// How many of a span's words are looked up.
const MOST_WORDS: usize = 96;

impl AddedText {
    pub fn new(diff: &Diff, files: &[Window]) -> Self {
        Self(files.iter().map(|file| AddedWords::new(diff, file.new.clone())).collect())
    }

    /// The one place, other than `taken`, that is clearly most like the span, if it is more alike than `to_beat`.
    pub fn find(&self, diff: &Diff, span: &Span, taken: &Span, to_beat: f32) -> Option<Candidate> {
        let lines = whole_lines(diff.old, span);
        let widened = |text: &[u8], start: usize, end: usize, by: usize| {
            whole_lines(text, &(boundary(text, start.saturating_sub(by))..boundary(text, end + by)))
        };
        let surroundings = widened(diff.old, lines.start, lines.end, 120);
        let starts = self.0.iter().flat_map(|words| {
            // A line that many blocks have is found by the lines that moved with it.
            let in_company = words.likely_starts(diff.old, &surroundings, 0.5).into_iter().take(2);
            let alone = words.likely_starts(diff.old, &lines, to_beat.max(0.5));
            in_company.map(|start| start + (lines.start - surroundings.start)).chain(alone)
        });
        let mut found: Vec<Candidate> = Vec::new();
        for start in starts {
            let middle = start + lines.len() / 2;
            if taken.contains(&middle) {
                continue;
            }
            let new = widened(diff.new, start, start + lines.len(), 20 + lines.len() / 2);
            let candidate = Candidate::find(diff, Window { old: lines.clone(), new }, span);
            found.extend(
                candidate
                    .filter(|it| it.is_credible_elsewhere() && !taken.contains(&it.span.start)),
            );
        }
        let rank = |it: &Candidate| it.likeness + it.context / 300.0;
        found.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let best = found.pop().filter(|best| best.likeness > to_beat)?;
        let is_clear = found
            .iter()
            .all(|other| overlap(&other.span, &best.span) || rank(&best) - rank(other) > 0.04);
        // A short line could have been written afresh, unless it is the only one of its kind.
        let once = |text: &[u8]| text.find_iter(&diff.old[lines.clone()]).take(2).count() == 1;
        (is_clear && (best.shared + best.context >= 20.0 || (once(diff.old) && once(diff.new))))
            .then_some(best)
    }
}

impl AddedWords {
    fn new(diff: &Diff, file: Span) -> Self {
        let tokens = diff.added(file).flat_map(|added| spans(diff.new, added));
        let words = tokens.filter(|span| {
            diff.new[span.start] == b'_' || !diff.new[span.start].is_ascii_punctuation()
        });
        let mut words: Vec<_> =
            words.map(|span| (key(&diff.new[span.clone()]), span.start as u32)).collect();
        words.sort_unstable();
        Self(words)
    }

    /// Up to three places where this share of the lines' rarer words stand together.
    fn likely_starts(&self, old: &[u8], lines: &Span, share: f32) -> Vec<usize> {
        let (mut votes, mut total) = (Vec::new(), 0);
        let words =
            spans(old, lines.clone()).map(|span| Token::new(old, span)).filter(Token::is_word);
        for (index, word) in words.take(MOST_WORDS).enumerate() {
            let first = self.0.partition_point(|&(key, _)| key < word.key);
            let places =
                self.0[first..].iter().take(COMMON + 1).take_while(|&&(key, _)| key == word.key);
            if places.clone().count() <= COMMON {
                total += word.weight;
                votes.extend(places.map(|&(_, at)| {
                    (
                        (at as usize).saturating_sub(word.span.start - lines.start),
                        index,
                        word.weight,
                    )
                }));
            }
        }
        votes.sort_unstable();
        let slack = 30 + lines.len().min(1200) / 3;
        let support = |first: usize| {
            let mut weights = [0; MOST_WORDS];
            let near = votes[first..].iter().take_while(|vote| vote.0 <= votes[first].0 + slack);
            near.for_each(|&(_, word, weight)| weights[word] = weight);
            (weights.iter().sum::<i32>(), votes[first].0)
        };
        let mut places: Vec<_> = (0..votes.len())
            .map(support)
            .filter(|place| place.0 as f32 >= share * total as f32)
            .collect();
        places.sort_by_key(|place| -place.0);
        let mut starts: Vec<usize> = Vec::new();
        for (_, start) in places {
            if starts.len() < 3 && starts.iter().all(|other| other.abs_diff(start) > slack) {
                starts.push(start);
            }
        }
        starts
    }
}
