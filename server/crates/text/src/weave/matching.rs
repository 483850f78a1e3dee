//! Finds the lines of an edit's text again in a later text.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::Span;
use crate::hunk::{Hunk, is_substantial};

/// Which line of the later text each line has become. A formatter does not make a line another
/// one, so white space is overlooked, and neither does a move.
pub struct Matching {
    later: Vec<Option<usize>>,
    /// For each line of the later text, whether one has become it.
    taken: Vec<bool>,
    /// The other lines of the later text, by their content without white space.
    new_lines: HashMap<Vec<u8>, Vec<usize>>,
    /// Where the starts and ends of reformatted runs of lines are in the later text.
    edges: HashMap<usize, usize>,
}

impl Matching {
    pub fn new(earlier: &[&[u8]], later: &[&[u8]]) -> Self {
        let mut this = Self {
            later: vec![None; earlier.len()],
            taken: vec![false; later.len()],
            new_lines: HashMap::new(),
            edges: HashMap::new(),
        };
        let (head, tail) = common_ends(earlier, later);
        (0..head).for_each(|at| this.pair(at, at));
        (1..=tail).for_each(|back| this.pair(earlier.len() - back, later.len() - back));
        let mut numbers = HashMap::new();
        let [old, new] = [earlier, later].map(|lines| {
            let number = |line: &&[u8]| {
                let next = numbers.len();
                *numbers.entry(squeezed(line)).or_insert(next)
            };
            Vec::from_iter(lines[head..lines.len() - tail].iter().map(number))
        });
        for op in capture_diff_slices(Algorithm::Patience, &old, &new) {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                (head..head + len).for_each(|at| this.pair(old_index + at, new_index + at));
            }
        }
        // A line that went missing once and appeared once has moved, and takes its neighbours along.
        let mut loose = vec![(Vec::new(), Vec::new()); numbers.len()];
        (0..old.len())
            .filter(|at| this.later[head + at].is_none())
            .for_each(|at| loose[old[at]].0.push(at));
        (0..new.len()).filter(|at| !this.taken[head + at]).for_each(|at| loose[new[at]].1.push(at));
        for (gone, come) in loose {
            let (&[from], &[to]) = (&gone[..], &come[..]) else { continue };
            if is_substantial(earlier[head + from]) {
                let below = (from..old.len()).zip(to..new.len());
                let above = (0..from).rev().zip((0..to).rev());
                for way in
                    [&mut { below } as &mut dyn Iterator<Item = (usize, usize)>, &mut { above }]
                {
                    for (from, to) in way {
                        if old[from] != new[to]
                            || this.of(head + from).is_some()
                            || this.taken[head + to]
                        {
                            break;
                        }
                        this.pair(head + from, head + to);
                    }
                }
            }
        }
        for at in (0..later.len()).filter(|at| !this.taken[*at]) {
            this.new_lines.entry(squeezed(later[at])).or_default().push(at);
        }
        this
    }

    pub fn of(&self, line: usize) -> Option<usize> {
        self.later[line]
    }

    /// Notes the runs of lines that a formatter has laid out anew, in order. No line of them is new.
    pub fn note_reflowed(&mut self, runs: &[Hunk]) {
        let ends = |run: &Hunk| [(run.old.start, run.new.start), (run.old.end, run.new.end)];
        self.edges.extend(runs.iter().flat_map(ends));
        let is_new = |at: &usize| {
            let run = runs.get(runs.partition_point(|run| run.new.end <= *at));
            run.is_none_or(|run| !run.new.contains(at))
        };
        self.new_lines.values_mut().for_each(|places| places.retain(is_new));
    }

    pub fn is_taken(&self, later: usize) -> bool {
        self.taken[later]
    }

    /// The line of the later text before which lines that were removed at `at` would stand. `None`
    /// if all that was around them is gone too.
    pub fn gap(&self, at: usize) -> Option<usize> {
        let ((above, below), Span { start, end }) = (self.later.split_at(at), self.between(at..at));
        match (above.last(), below.first()) {
            _ if self.edges.contains_key(&at) => Some(self.edges[&at]),
            (None | Some(Some(_)), _) => Some(start),
            (_, None | Some(Some(_))) => Some(end),
            _ if start >= end => None,
            _ => {
                Some(end.min(start + above.iter().rev().take_while(|line| line.is_none()).count()))
            }
        }
    }

    /// Those of the `old` lines that a part removed which are not back in the later `text`.
    pub fn still_gone(&self, part: &Hunk, old: &[&[u8]], text: &[&[u8]]) -> Vec<usize> {
        let Span { start, end } = self.between(part.new.clone());
        // A diff may place lines that came back a little above or below where they were.
        let near = start.min(end).saturating_sub(part.old.len())..start.max(end) + part.old.len();
        let (mut back, mut gone, mut used) = (Vec::new(), Vec::new(), HashSet::new());
        for at in part.old.clone() {
            let line = old[at];
            // A line that had no twin is the same line wherever it turns up.
            let is_unique =
                || is_substantial(line) && old.iter().filter(|it| **it == line).count() == 1;
            let places = self.new_lines.get(&squeezed(line)).into_iter().flatten();
            let places = Vec::from_iter(places.filter(|place| !used.contains(*place)));
            let far = || places.iter().find(|place| text[***place] == line).filter(|_| is_unique());
            match places.iter().find(|place| near.contains(**place)).or_else(far) {
                Some(place) => {
                    used.insert(**place);
                    back.push(at);
                }
                None => gone.push(at),
            }
        }
        // Braces and blank lines go the way of the lines around them.
        match [&back, &gone].map(|lines| lines.iter().any(|at| is_substantial(old[*at]))) {
            [true, false] => Vec::new(),
            [false, true] => part.old.clone().collect(),
            _ => gone,
        }
    }

    /// The later text's lines between the nearest ones that are found above and below `lines`.
    fn between(&self, lines: Span) -> Span {
        let start = self.later[..lines.start].iter().rev().find_map(|line| Some((*line)? + 1));
        start.unwrap_or(0)
            ..self.later[lines.end..].iter().find_map(|line| *line).unwrap_or(self.taken.len())
    }

    fn pair(&mut self, earlier: usize, later: usize) {
        (self.later[earlier], self.taken[later]) = (Some(later), true);
    }
}

/// How many lines two texts share at their start, and how many more at their end.
pub fn common_ends(a: &[&[u8]], b: &[&[u8]]) -> (usize, usize) {
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let tail =
        a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    (head, tail)
}

pub fn squeezed(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}
