//! Looks for another history that gives the same three texts, and for which a result is right.
//! It knows nothing of the merge.

use crate::history::{History, Hunk};
use crate::writer::{Block, Line, Style};

/// The other history may take no more steps than the true one. If the hunk's heading is still in
/// the file, it must keep the hunk under that heading.
pub fn has_other(history: &History, merged: &str) -> bool {
    let History { style, base, hunk, current, .. } = history;
    let Some(was) = base.get(hunk.block).filter(|_| hunk.old.is_some()) else { return false };
    let has_heading = |block: &Block| same(&block[..style.head.len()], &was[..style.head.len()]);
    let mut edited = was.clone();
    edited.splice(hunk.old.clone().unwrap(), hunk.new.clone());
    let blocks = current.iter().enumerate();
    let mut blocks = blocks.filter(|(_, it)| has_heading(it) || !current.iter().any(has_heading));
    blocks.any(|(block, is)| {
        let fits = |cost| can_pair(history, (block, cost), &mut Vec::new(), 0);
        // The developer may have made the same change.
        (merged == history.text(current) && fits(1 + steps(style, &edited, is)))
            || equal_hunks(hunk, was, &edited).any(|hunk| {
                let old = hunk.old.clone().unwrap();
                (0..=is.len()).map(|at| at..at + old.len()).any(|at| {
                    is.get(at.clone()).is_some_and(|it| same(it, &was[old.clone()]))
                        && (old.len() < was.len() || is.len() == was.len())
                        && history.spliced(current, &hunk.at(block, at.clone())) == merged
                        && fits(
                            steps(style, &was[..old.start], &is[..at.start])
                                + steps(style, &was[old.end..], &is[at.end..]),
                        )
                })
            })
    })
}

/// The hunks of the same size that make the same text of the block, as among equal lines.
fn equal_hunks(hunk: &Hunk, was: &[Line], edited: &[Line]) -> impl Iterator<Item = Hunk> {
    let (removed, added) = (hunk.old.clone().unwrap().len(), hunk.new.len());
    let starts = (0..=was.len() - removed).filter(move |&at| {
        same(&was[..at], &edited[..at]) && same(&was[at + removed..], &edited[at + added..])
    });
    starts.map(move |at| Hunk {
        block: hunk.block,
        old: Some(at..at + removed),
        new: edited[at..at + added].to_vec(),
    })
}

/// Whether the base's remaining blocks can each be deleted or become one of the current blocks
/// within the history's steps. `own` is what the hunk's block becomes, and the steps for that.
fn can_pair(
    history: &History,
    own: (usize, usize),
    pairs: &mut Vec<Option<usize>>,
    spent: usize,
) -> bool {
    let History { style, base, current, .. } = history;
    let Some(block) = base.get(pairs.len()).filter(|_| spent <= history.steps) else {
        let kept: Vec<usize> = pairs.iter().flatten().copied().collect();
        let (added, moved) = (current.len() - kept.len(), kept.len() - longest_rise(&kept));
        return spent + added + moved <= history.steps;
    };
    let choices: Vec<_> = if pairs.len() == history.hunk.block {
        vec![(Some(own.0), own.1)]
    } else {
        let free = (0..current.len()).filter(|&at| at != own.0 && !pairs.contains(&Some(at)));
        free.map(|at| (Some(at), steps(style, block, &current[at]))).chain([(None, 1)]).collect()
    };
    choices.into_iter().any(|(choice, cost)| {
        pairs.push(choice);
        let found = can_pair(history, own, pairs, spent + cost);
        pairs.pop();
        found
    })
}

/// The fewest steps from the `old` lines to the `new` ones. Indenting is free, as in a history.
fn steps(style: &Style, old: &[Line], new: &[Line]) -> usize {
    let mut table = vec![vec![0; new.len() + 1]; old.len() + 1];
    for (from, to) in (0..=old.len()).flat_map(|from| (0..=new.len()).map(move |to| (from, to))) {
        let statements = style.common.iter().filter_map(|statement| {
            let start = to.checked_sub(statement.split('\n').count())?;
            let lines = new[start..to].iter().map(|line| line.text.trim());
            lines.eq(statement.split('\n').map(str::trim)).then(|| table[from][start] + 1)
        });
        let removed = (from > 0).then(|| table[from - 1][to] + 1);
        let added = (to > 0).then(|| table[from][to - 1] + 1);
        let changed = (from > 0 && to > 0).then(|| {
            table[from - 1][to - 1] + usize::from(!same(&old[from - 1..from], &new[to - 1..to]))
        });
        table[from][to] = statements.chain(removed).chain(added).chain(changed).min().unwrap_or(0);
    }
    table[old.len()][new.len()]
}

fn same(one: &[Line], other: &[Line]) -> bool {
    one.iter().map(|line| line.text.trim()).eq(other.iter().map(|line| line.text.trim()))
}

fn longest_rise(numbers: &[usize]) -> usize {
    let mut lengths: Vec<usize> = Vec::new();
    for number in numbers {
        let lower = numbers.iter().zip(&lengths).filter(|(other, _)| *other < number);
        lengths.push(1 + lower.map(|(_, &length)| length).max().unwrap_or(0));
    }
    lengths.into_iter().max().unwrap_or(0)
}
