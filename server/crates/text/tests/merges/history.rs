//! One case: a file, a hunk that is approved or undone, and what the developer did meanwhile.

use std::ops::Range;

use crate::writer::{Block, Line, Style, Writer};

pub struct History {
    pub style: &'static Style,
    pub base: Vec<Block>,
    pub hunk: Hunk,
    pub is_undo: bool,
    pub current: Vec<Block>,
    /// What the developer did, and in how many steps.
    pub edit: &'static str,
    pub steps: usize,
    has_crlf: bool,
    is_unended: bool,
}

pub struct Hunk {
    pub block: usize,
    /// The lines of that block that give way. `None` if the hunk is a new block before it.
    pub old: Option<Range<usize>>,
    pub new: Vec<Line>,
}

impl History {
    pub fn new(seed: u64) -> Self {
        let mut writer = Writer::new(seed);
        // A quarter of the files are tiny, down to a heading and one line.
        let (blocks, size) = if writer.below(4) == 0 { (2, 1) } else { (6, 6) };
        writer.size = size;
        let mut base: Vec<_> = (0..=writer.below(blocks)).map(|_| writer.block()).collect();
        if writer.below(3) == 0 {
            let twin = writer.below(base.len());
            base.insert(twin, writer.copy(&base[twin]));
        }
        let mut hunk = Hunk::draw(&mut writer, &base);
        let is_undo = writer.below(2) == 0;
        if is_undo {
            hunk = hunk.make(&mut base);
        }
        let (mut current, mut steps, mut edit) = (base.clone(), 0, "do three things");
        let times = if writer.below(5) == 0 { 3 } else { 1 };
        for _ in 0..times {
            // Most edits are of the hunk's block or a neighbour, for the others are easy.
            let near = [hunk.block, hunk.block, hunk.block + 1, hunk.block.saturating_sub(1)];
            let (at, (name, make)) = (near[writer.below(4)], EDITS[writer.below(EDITS.len())]);
            if let Some(last) = current.len().checked_sub(1) {
                steps += make(&mut writer, &mut current, at.min(last));
            }
            edit = if times == 1 { name } else { edit };
        }
        let (has_crlf, is_unended) = (writer.below(8) == 0, writer.below(8) == 0);
        Self {
            style: writer.style,
            base,
            hunk,
            is_undo,
            current,
            edit,
            steps,
            has_crlf,
            is_unended,
        }
    }

    /// The base, what the hunk makes of it, and the developer's text.
    pub fn texts(&self) -> [String; 3] {
        let edited = self.spliced(&self.base, &self.hunk);
        let mut texts = [self.text(&self.base), edited, self.text(&self.current)];
        if self.is_unended && texts.iter().all(|text| !text.ends_with("\n\n")) {
            texts.iter_mut().for_each(|text| text.truncate(text.len().saturating_sub(1)));
        }
        if self.has_crlf {
            texts[2] = texts[2].replace('\n', "\r\n");
        }
        texts
    }

    pub fn text(&self, blocks: &[Block]) -> String {
        let lines = blocks.iter().flatten().flat_map(|line| [&line.text, "\n"]);
        [self.style.frame[0]].into_iter().chain(lines).chain([self.style.frame[1]]).collect()
    }

    /// The text of `blocks` with this hunk made.
    pub fn spliced(&self, blocks: &[Block], hunk: &Hunk) -> String {
        let mut blocks = [blocks, &[Block::new()]].concat();
        blocks[hunk.block].splice(hunk.old.clone().unwrap_or(0..0), hunk.new.clone());
        self.text(&blocks)
    }

    /// Where the hunk's block is now.
    fn own_block(&self) -> Option<usize> {
        let id = self.base.get(self.hunk.block)?[0].id;
        self.current.iter().position(|block| block[0].id == id)
    }

    /// The places in the current text that are the hunk's own.
    fn places(&self) -> Vec<(usize, Range<usize>)> {
        let Some(old) = &self.hunk.old else {
            return (0..=self.current.len()).map(|block| (block, 0..0)).collect();
        };
        let Some(block) = self.own_block() else { return Vec::new() };
        let (was, is) = (&self.base[self.hunk.block], &self.current[block]);
        let find =
            |at: usize| is.iter().position(|line| was.get(at).is_some_and(|it| it.id == line.id));
        let starts = match old.is_empty() {
            true => [find(old.start - 1).map(|at| at + 1), find(old.start)],
            false if old.len() == was.len() => [(was == is).then_some(0), None],
            false => [find(old.start).filter(|&at| is[at..].starts_with(&was[old.clone()])), None],
        };
        starts.into_iter().flatten().map(|at| (block, at..at + old.len())).collect()
    }

    pub fn is_right(&self, merged: &str) -> bool {
        let places = self.places();
        // Where the developer has removed the same lines, nothing is left to do.
        let removed = self.hunk.old.clone().map(|old| &self.base[self.hunk.block][old]);
        let is_left = |line: &Line| self.current.iter().flatten().any(|it| it.id == line.id);
        let is_done = self.hunk.new.is_empty() && !removed.unwrap_or_default().iter().any(is_left);
        (is_done && merged == self.text(&self.current))
            || places
                .into_iter()
                .any(|(block, at)| merged == self.spliced(&self.current, &self.hunk.at(block, at)))
    }

    /// Whether the lines that the hunk replaces, or the two that it goes between, are as they were.
    pub fn is_clean(&self) -> bool {
        let lines = self.hunk.old.clone().unwrap_or(0..0);
        let before: usize = self.base[..self.hunk.block].iter().map(Vec::len).sum();
        let margin = usize::from(lines.is_empty());
        let edge = [Line { id: 0, text: String::new() }];
        let [base, current] =
            [&self.base, &self.current].map(|blocks| [&edge, &blocks.concat()[..], &edge].concat());
        let own = &base[before + 1 + lines.start - margin..before + 1 + lines.end + margin];
        current.windows(own.len()).any(|lines| lines == own) && !self.places().is_empty()
    }
}

impl Hunk {
    fn draw(writer: &mut Writer, blocks: &[Block]) -> Self {
        let block = writer.below(blocks.len());
        let lines = &blocks[block];
        let (body, new) = (writer.body(lines), writer.statement());
        let (gap, line) = (writer.gap(lines), writer.line(lines).unwrap());
        let (old, new) = match writer.below(12) {
            0 => return Self { block: block + writer.below(2), old: None, new: writer.block() },
            1 if blocks.len() > 1 => (0..lines.len(), Vec::new()),
            2 => (body.start..body.start, new),
            3 | 4 => (body.end..body.end, new),
            5 | 6 => (gap..gap, new),
            7 => (line..line + 1, Vec::new()),
            8 => (line..body.end.min(line + 2), new),
            _ => (line..line + 1, new),
        };
        // With a line that stays, it would be two hunks or none.
        if lines[old.clone()].iter().any(|line| new.iter().any(|it| it.text == line.text)) {
            return Self::draw(writer, blocks);
        }
        Self { block, old: Some(old), new }
    }

    /// The same new lines in another place.
    pub fn at(&self, block: usize, lines: Range<usize>) -> Self {
        Self { block, old: Some(lines), new: self.new.clone() }
    }

    /// Makes the change, and returns the one that undoes it.
    fn make(self, blocks: &mut Vec<Block>) -> Self {
        let (block, added) = (self.block, self.new.len());
        let (old, new) = match self.old {
            None => {
                blocks.insert(block, self.new);
                (Some(0..added), Vec::new())
            }
            Some(old) if old.start == 0 => (None, blocks.remove(block)),
            Some(old) => {
                (Some(old.start..old.start + added), blocks[block].splice(old, self.new).collect())
            }
        };
        Self { block, old, new }
    }
}

/// Changes the block at this index, and returns how many steps that took. A step changes, adds or
/// removes a line or a statement, or adds, deletes, moves or renames a block.
type Edit = fn(&mut Writer, &mut Vec<Block>, usize) -> usize;

const EDITS: [(&str, Edit); 14] = [
    ("change a line", |writer, blocks, at| {
        writer.alter(&mut blocks[at]);
        1
    }),
    ("add a statement", |writer, blocks, at| {
        let gap = writer.gap(&blocks[at]);
        blocks[at].splice(gap..gap, writer.statement());
        1
    }),
    ("remove a line", |writer, blocks, at| {
        writer.line(&blocks[at]).map(|line| blocks[at].remove(line)).iter().count()
    }),
    ("rename a block", |writer, blocks, at| {
        writer.rename(&mut blocks[at]);
        1
    }),
    ("re-indent a block's body", |writer, blocks, at| {
        let body = writer.body(&blocks[at]);
        blocks[at][body].iter_mut().for_each(|line| line.text.insert_str(0, "  "));
        0
    }),
    ("add a similar block", |writer, blocks, at| {
        blocks.insert(at + writer.below(2), writer.block());
        1
    }),
    ("append a copy of a block", |writer, blocks, at| {
        blocks.push(writer.copy(&blocks[at]));
        1
    }),
    ("copy a block and alter the copy", |writer, blocks, at| {
        let mut copy = writer.copy(&blocks[at]);
        (0..writer.below(3)).for_each(|_| writer.alter(&mut copy));
        blocks.insert(at + writer.below(2), copy);
        1
    }),
    ("copy a block and alter the original", |writer, blocks, at| {
        let (copy, times) = (writer.copy(&blocks[at]), 1 + writer.below(3));
        (0..times).for_each(|_| writer.alter(&mut blocks[at]));
        blocks.insert(at + writer.below(2), copy);
        1 + times
    }),
    ("alter a block and add a similar one", |writer, blocks, at| {
        let times = 1 + writer.below(3);
        (0..times).for_each(|_| writer.alter(&mut blocks[at]));
        blocks.insert(at + writer.below(2), writer.block());
        1 + times
    }),
    ("replace a block", |writer, blocks, at| {
        blocks[at] = writer.block();
        2
    }),
    ("move a block", |writer, blocks, at| {
        let block = blocks.remove(at);
        blocks.insert(writer.below(blocks.len() + 1), block);
        1
    }),
    ("swap two blocks", |writer, blocks, at| {
        let other = writer.below(blocks.len());
        blocks.swap(at, other);
        at.abs_diff(other).min(2)
    }),
    ("delete a block", |_, blocks, at| {
        blocks.remove(at);
        1
    }),
];
