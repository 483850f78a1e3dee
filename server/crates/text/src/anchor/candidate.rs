//! A place that a span may have gone to, and the evidence for it.

use super::align::{Alignment, Link};
use super::diff::{Diff, Window, boundary, worded_neighbour};
use super::tokens::{Break, Token, Tokens, break_at, spans};
use crate::Span;

#[derive(Debug)]
pub struct Candidate {
    pub span: Span,
    /// How much the old and the new lines have in common, from 0 to 1.
    pub likeness: f32,
    /// How much of the shorter of them is in the other.
    contained: f32,
    /// The weight of the tokens that they share.
    pub shared: f32,
    /// The weight of the equal tokens that adjoin them.
    pub context: f32,
    /// On how many sides the lines, or the span itself, still have their old neighbours.
    sides_held: usize,
    /// The share of the span's own words that is left.
    words_kept: f32,
    /// The share of the rest of its lines that is left, if there is any rest.
    rest_kept: Option<f32>,
    /// The weight of the first of several lines, if it is left: a function whose body was rewritten.
    heading: f32,
    /// The lines differ in one word only, however short they are.
    is_one_swap: bool,
}

/// The weight of equal neighbours that holds one side of a place.
const HELD: i32 = 8;
/// Texts that share this weight are not alike by chance.
pub const LONG: f32 = 80.0;
const MOST_CONTEXT: f32 = 48.0;

impl Candidate {
    pub fn find(diff: &Diff, window: Window, span: &Span) -> Option<Self> {
        let alignment = Alignment::new(diff, window);
        let (old, new) = (&alignment.old, &alignment.new);
        let from = Some(old.within(span)).filter(|tokens| !tokens.is_empty())?;
        let to = alignment.project(&from)?;
        let (old_lines, new_lines) = (old.lines(&from), new.lines(&to));
        let (old_bytes, new_bytes) = (old.bytes(&from), new.bytes(&to));
        let is_same = diff.old[old_bytes.clone()] == diff.new[new_bytes.clone()];

        let (old_weight, new_weight) = (weight(old, &old_lines), weight(new, &new_lines));
        let rest = old_weight - weight(old, &from);
        let rest_shared = |within: &Span| {
            shared(&alignment, &(old_lines.start..from.start), within)
                + shared(&alignment, &(from.end..old_lines.end), within)
        };
        let total = rest_shared(&new_lines)
            + if is_same { old_weight - rest } else { shared(&alignment, &from, &to) };
        let words = || from.clone().filter(|&at| old.items[at].is_word()).map(|at| at..at + 1);
        let words_weight: f32 = words().map(|word| weight(old, &word)).sum();
        let words_shared: f32 = words().map(|word| shared(&alignment, &word, &to)).sum();
        let heading = from.start..old.lines(&(from.start..from.start + 1)).end;
        let heading_shared = shared(&alignment, &heading, &to);
        let keeps_heading = heading.end < from.end && heading_shared >= 0.7 * weight(old, &heading);

        let by_lines = neighbours(diff, &old.bytes(&old_lines), &new.bytes(&new_lines));
        let is_whole = from == old_lines && to == new_lines;
        let by_span = if is_whole { by_lines } else { neighbours(diff, &old_bytes, &new_bytes) };
        let edited = edited_neighbours(&alignment, &old_lines, &new_lines);
        // An end inside a word stays there only if the words are the same.
        let (head, tail) =
            (span.start.saturating_sub(old_bytes.start), old_bytes.end.saturating_sub(span.end));

        Some(Self {
            span: if is_same { new_bytes.start + head..new_bytes.end - tail } else { new_bytes },
            likeness: 2.0 * total / (old_weight + new_weight),
            contained: total / old_weight.min(new_weight),
            shared: total,
            context: by_lines.iter().sum(),
            sides_held: (0..2)
                .filter(|&side| edited[side] || by_lines[side].max(by_span[side]) >= HELD as f32)
                .count(),
            words_kept: if is_same { 1.0 } else { words_shared / words_weight.max(1.0) },
            // Re-wrapping takes the rest of a line to the lines beside it.
            rest_kept: (rest > 0.0).then(|| {
                rest_shared(&(new_lines.start.saturating_sub(16)..new_lines.end + 16)) / rest
            }),
            heading: if keeps_heading { heading_shared } else { 0.0 },
            is_one_swap: differ_in_one_word(&old.items[old_lines], &new.items[new_lines]),
        })
    }

    /// The less that its neighbours vouch for a place, the more the text itself must.
    pub fn is_credible_in_place(&self) -> bool {
        let (likeness, contained, shared) =
            [(0.5, 0.75, 6.0), (0.35, 0.65, 3.0), (0.2, 0.5, 1.0)][self.sides_held];
        let lines_agree = (self.shared >= shared && self.likeness >= likeness)
            || (self.shared > shared.max(3.0) && self.contained >= contained);
        let has_a_place = self.words_kept > 0.0 || self.rest_kept.is_none_or(|kept| kept >= 0.5);
        (lines_agree && has_a_place)
            || (self.rest_kept >= Some(0.9)
                && self.shared >= 3.0
                && (self.likeness >= 0.5 || self.words_kept >= 0.9))
            || (self.words_kept >= 0.6 && self.shared >= 11.0)
            || self.heading >= 2.0 * shared + 1.0
            || (self.is_one_swap && self.sides_held == 2)
    }

    pub fn is_credible_elsewhere(&self) -> bool {
        self.likeness >= 0.7 && self.words_kept >= 0.5
    }

    /// Whether this may be new text of the same pattern, and not the `span` after a move: some of
    /// its few words differ, and neither of the lines beside it came along unchanged.
    pub fn may_be_a_lookalike(&self, diff: &Diff, span: &Span) -> bool {
        let came_along = |below| {
            let old = worded_neighbour(diff.old, span, below);
            let new = worded_neighbour(diff.new, &self.span, below);
            old.zip(new).is_some_and(|(old, new)| diff.old[old] == diff.new[new])
        };
        self.contained < 0.95 && self.shared < LONG && !came_along(false) && !came_along(true)
    }

    /// Whether one word was changed here, while the old line turned up elsewhere all by itself.
    /// Nothing tells which of the two is the new one.
    pub fn is_as_likely_as(&self, moved: &Self) -> bool {
        self.is_one_swap && self.sides_held > 0 && moved.context < HELD as f32
    }

    /// The place, and the likeness that another needs in order to be believed instead.
    pub fn as_rival(&self) -> (&Span, f32) {
        let to_beat = match (self.sides_held, self.words_kept >= 0.9) {
            (2, true) => 1.0,
            (2, false) => self.likeness + 0.4,
            (_, true) => self.contained + 0.2,
            (sides, false) => (self.likeness + 0.2 + 0.1 * sides as f32).min(0.99),
        };
        (&self.span, to_beat)
    }
}

fn weight(tokens: &Tokens, chosen: &Span) -> f32 {
    tokens.items[chosen.clone()].iter().map(|token| token.weight).sum::<i32>() as f32
}

/// The weight of the links from these old tokens to these new ones.
fn shared(alignment: &Alignment, old: &Span, new: &Span) -> f32 {
    let worth = |link: &Link| {
        link.likeness
            * alignment.old.items[link.old].weight.min(alignment.new.items[link.new].weight)
    };
    alignment.links_from(old).iter().filter(|link| new.contains(&link.new)).map(worth).sum::<i32>()
        as f32
        / 10.0
}

fn differ_in_one_word(old: &[Token], new: &[Token]) -> bool {
    let mut different = old.iter().zip(new).filter(|(old, new)| old.key != new.key);
    old.len() == new.len()
        && different.next().is_some_and(|(old, new)| old.is_word() && new.is_word())
        && different.next().is_none()
}

/// Whether the line before these, and the line after them, were only edited.
fn edited_neighbours(alignment: &Alignment, old: &Span, new: &Span) -> [bool; 2] {
    [false, true].map(|after| {
        let line = |tokens: &Tokens, beside: &Span| {
            let at = if after { Some(beside.end) } else { beside.start.checked_sub(1) };
            at.filter(|&at| at < tokens.items.len()).map(|at| tokens.lines(&(at..at + 1)))
        };
        line(&alignment.old, old).zip(line(&alignment.new, new)).is_some_and(|(old, new)| {
            shared(alignment, &old, &new) >= (0.5 * weight(&alignment.old, &old)).max(6.0)
        })
    })
}

/// The weight, up to `MOST_CONTEXT`, of the equal tokens before these two ranges of bytes, and after them.
fn neighbours(diff: &Diff, old: &Span, new: &Span) -> [f32; 2] {
    let outwards = |text: &[u8], from: &Span, after: bool| {
        let near = match after {
            false => boundary(text, from.start.saturating_sub(200))..from.start,
            true => from.end..boundary(text, from.end + 200),
        };
        // Re-wrapping a comment moves the marks that start its lines.
        let leads = |span: &Span| {
            b"/*#>-;%!".contains(&text[span.start]) && break_at(text, span.start) >= Break::Line
        };
        let mut tokens: Vec<Span> = spans(text, near).filter(|span| !leads(span)).collect();
        if !after {
            tokens.reverse();
        }
        tokens
    };
    [false, true].map(|after| {
        let (old, new) = (outwards(diff.old, old, after), outwards(diff.new, new, after));
        let equal =
            old.iter().zip(&new).take_while(|&(a, b)| diff.old[a.clone()] == diff.new[b.clone()]);
        let (count, weight) = equal.fold((0, 0), |sum, (token, _)| {
            (sum.0 + 1, sum.1 + Token::new(diff.old, token.clone()).weight)
        });
        let reaches_the_end = count == old.len() && count == new.len() && diff.shares_lines();
        if reaches_the_end { weight.max(HELD) as f32 } else { weight as f32 }.min(MOST_CONTEXT)
    })
}
