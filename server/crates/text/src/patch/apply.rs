//! Places hunks in a file and makes their changes. Line ends never decide a match.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::error::{PatchError, Problem};
use super::file::FilePatch;
use super::hunk::{Hunk, Kind};
use crate::Span;
use crate::lines::{
    BOM, Lines, is_binary, line_end, with_line_ends, without_bom, without_line_end,
};
use crate::visible::visible;

impl FilePatch {
    /// The new content, given that of the old path. A missing file, before or after, is empty.
    pub fn apply(&self, content: &[u8]) -> Result<Vec<u8>, PatchError> {
        apply(self, content).map_err(|error| self.named(error))
    }
}

fn apply(patch: &FilePatch, content: &[u8]) -> Result<Vec<u8>, PatchError> {
    if patch.old_path.is_none() && !content.is_empty() {
        return Err(Problem::Exists.at(patch.line));
    }
    if is_binary(content) && !patch.hunks.is_empty() {
        return Err(Problem::Binary.at(patch.line));
    }
    // A patch that shows the BOM decides what becomes of it. Under any other, it stays in front.
    let shows_bom = patch.hunks.iter().any(|hunk| hunk.old.text.starts_with(BOM));
    let text = if shows_bom { content } else { without_bom(content) };
    let mut file = File::new(text, patch);
    let usual_end = line_end(text);

    let mut edits = Vec::new();
    let mut ends_with_newline = text.is_empty() || text.ends_with(b"\n");
    for hunk in &patch.hunks {
        let start = file.place(hunk)?;
        file.check_edges(hunk, start)?;
        if file.may_be_cut(hunk, start) {
            return Err(Problem::CutShort.at(hunk.line));
        }
        if file.already_has(hunk, start) {
            return Err(Problem::Applied.at(hunk.line));
        }
        if hunk.old.unended != hunk.new.unended {
            ends_with_newline = hunk.old.unended;
        }
        push_edits(&mut edits, hunk, start, &file.lines, usual_end);
    }
    edits.sort_by_key(|edit| (edit.lines.start, edit.lines.end));
    let overlap =
        |pair: &&[Edit]| pair[0].lines.end > pair[1].lines.start || pair[0].lines == pair[1].lines;
    if let Some(pair) = edits.windows(2).find(overlap) {
        return Err(Problem::Overlap.at(pair[1].patch_line));
    }

    let mut pieces = Vec::new();
    let mut copied = 0;
    for edit in &edits {
        pieces.extend([file.lines.slice(copied..edit.lines.start), &edit.text]);
        copied = edit.lines.end;
    }
    pieces.push(file.lines.slice(copied..usize::MAX));
    let out = join(&pieces, usual_end.unwrap_or(b"\n"), ends_with_newline);
    match patch.new_path {
        None if out.is_empty() => Ok(out),
        None => Err(Problem::NotEmptied.at(patch.line)),
        Some(_) if text.len() < content.len() => Ok([BOM, without_bom(&out)].concat()),
        Some(_) => Ok(out),
    }
}

struct Edit {
    lines: Span,
    text: Vec<u8>,
    patch_line: usize,
}

fn push_edits(
    edits: &mut Vec<Edit>,
    hunk: &Hunk,
    start: usize,
    file: &Lines,
    usual_end: Option<&'static [u8]>,
) {
    // Where the hunk has the file's line ends, those that it adds are meant. Otherwise the file's are used.
    let found = file.slice(start..start + hunk.old.count);
    let knows_ends = found == hunk.old.text && found.contains(&b'\n');
    let local_end = if knows_ends { None } else { line_end(found).or(usual_end) };

    let mut new = hunk.new.text.lines_with_terminator();
    let mut line = start;
    for run in hunk.kinds.chunk_by(|a, b| (*a == Kind::Context) == (*b == Kind::Context)) {
        let lines = line..line + run.iter().filter(|&&kind| kind != Kind::Added).count();
        let new_count = run.iter().filter(|&&kind| kind != Kind::Removed).count();
        let text = bstr::concat(new.by_ref().take(new_count));
        line = lines.end;
        if run[0] != Kind::Context {
            let text = local_end.map(|end| with_line_ends(&text, end)).unwrap_or(text);
            edits.push(Edit { lines, text, patch_line: hunk.line });
        }
    }
}

/// Joins runs of lines, of which any may lack its last line end.
fn join(pieces: &[&[u8]], end: &[u8], ends_with_newline: bool) -> Vec<u8> {
    let mut out = Vec::new();
    let end_line = |out: &mut Vec<u8>| {
        if out.last().is_some_and(|&byte| byte != b'\n') {
            out.extend_from_slice(end);
        }
    };
    for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
        end_line(&mut out);
        out.extend_from_slice(piece);
    }
    if ends_with_newline {
        end_line(&mut out);
    } else {
        out.truncate(without_line_end(&out).len());
    }
    out
}

struct File<'a> {
    lines: Lines<'a>,
    /// Where each distinct line is. Built when a hunk is first found not to be at its stated line.
    index: Option<HashMap<&'a [u8], Vec<usize>>>,
    /// How far the last hunk was from its stated line.
    shift: isize,
    /// How many more bytes searches may compare, which keeps time linear in a repetitive file.
    allowance: usize,
}

impl<'a> File<'a> {
    fn new(text: &'a [u8], patch: &FilePatch) -> Self {
        let size = text.len() + patch.hunks.iter().map(|hunk| hunk.old.text.len()).sum::<usize>();
        Self {
            lines: Lines::new(text),
            index: None,
            shift: 0,
            allowance: size.saturating_mul(8).max(1 << 22),
        }
    }

    /// The 0-based line where the hunk's old side starts.
    fn place(&mut self, hunk: &Hunk) -> Result<usize, PatchError> {
        let old = Lines::new(&hunk.old.text);
        if hunk.old.is_empty() {
            let stated = hunk.stated.filter(|stated| stated.old_count == 0);
            let start = stated.and_then(|stated| stated.old_start.checked_add_signed(self.shift));
            let start = start.or((self.lines.count() == 0).then_some(0));
            return start
                .filter(|&start| self.fits(hunk, &old, start))
                .ok_or(Problem::Unplaced.at(hunk.line));
        }
        let Some(stated) = hunk.stated.map(|stated| stated.old_start.saturating_sub(1)) else {
            return self.search(hunk, &old, None);
        };
        let shifted = stated.saturating_add_signed(self.shift);
        if self.has_longer_last_line(hunk, &old, shifted) {
            return Err(Problem::UnendedLine.at(hunk.line));
        }
        let start = match [stated, shifted].map(|start| self.fits(hunk, &old, start)) {
            [true, true] if stated != shifted => {
                return Err(Problem::Ambiguous { lines: [stated + 1, shifted + 1] }.at(hunk.line));
            }
            [true, _] => stated,
            [_, true] => shifted,
            _ => self.search(hunk, &old, Some(shifted))?,
        };
        self.shift = start.wrapping_sub(stated).cast_signed();
        Ok(start)
    }

    fn search(
        &mut self,
        hunk: &Hunk,
        old: &Lines,
        stated: Option<usize>,
    ) -> Result<usize, PatchError> {
        let index = self.index.take().unwrap_or_else(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            (0..self.lines.count())
                .for_each(|line| index.entry(self.lines.content(line)).or_default().push(line));
            index
        });
        let places = |line| index.get(old.content(line)).map_or(&[][..], Vec::as_slice);
        let rarest = (0..hunk.old.count).min_by_key(|&line| places(line).len()).unwrap_or(0);
        let mut found = None;
        let mut closest = stated
            .filter(|_| !places(rarest).is_empty())
            .map_or(0, |at| self.matching(hunk, old, at));
        for start in places(rarest).iter().filter_map(|line| line.checked_sub(rarest)) {
            let matching = self.matching(hunk, old, start);
            let compared = old.span(0..matching + 1).end + 1;
            self.allowance =
                self.allowance.checked_sub(compared).ok_or(Problem::TooRepetitive.at(hunk.line))?;
            closest = closest.max(matching);
            if self.fits(hunk, old, start)
                && let Some(first) = found.replace(start)
            {
                return Err(Problem::Ambiguous { lines: [first + 1, start + 1] }.at(hunk.line));
            }
        }
        let lacking = if places(rarest).is_empty() { rarest } else { closest };
        self.index = Some(index);
        found.ok_or_else(|| self.mismatch(hunk, old, lacking))
    }

    /// Why the file is `lacking` this line of the hunk's old side.
    fn mismatch(&self, hunk: &Hunk, old: &Lines, lacking: usize) -> PatchError {
        let line = if lacking < hunk.old.count {
            old.content(lacking)
        } else {
            b"\\ No newline at end of file"
        };
        let problem = if self.lines.count() == 1 && self.lines.content(0).contains(&b'\r') {
            Problem::CarriageReturns
        } else if hunk.seems_to_lack_a_sign() {
            Problem::LostSign
        } else {
            let start: String = line.chars().take(80).collect();
            Problem::Mismatch { expected: visible(&start).replace('\u{a0}', "<no-break space>") }
        };
        problem.at(hunk.line_of_old(lacking))
    }

    /// Refuses a hunk whose last lines the file lets one read in two ways.
    fn check_edges(&self, hunk: &Hunk, start: usize) -> Result<(), PatchError> {
        let end = start + hunk.old.count;
        let mut after = (end..self.lines.count()).map(|line| self.lines.content(line));
        if let Some((line, item)) = &hunk.list_item
            && after.find(|line| !line.is_empty()).is_some_and(|next| next.trim() == item.trim())
        {
            return Err(Problem::ListOrChange.at(*line));
        }
        // Among equal lines, an added one that was written as context still fits.
        let context = hunk.kinds.iter().rev().take_while(|&&kind| kind == Kind::Context).count();
        let is_like_last = |line| self.lines.content(line) == self.lines.content(end - 1);
        if hunk.seems_to_lack_a_sign() && context > 0 && (end - context..end).all(is_like_last) {
            return Err(Problem::LostSign.at(hunk.line_of_old(hunk.old.count - context)));
        }
        Ok(())
    }

    /// How many of the hunk's old lines, from its first, the file has at `start`.
    fn matching(&self, hunk: &Hunk, old: &Lines, start: usize) -> usize {
        let room = self.lines.count().saturating_sub(start);
        (0..hunk.old.count.min(room))
            .take_while(|&line| old.content(line) == self.lines.content(start + line))
            .count()
    }

    fn fits(&self, hunk: &Hunk, old: &Lines, start: usize) -> bool {
        let lines_after = self.lines.count().checked_sub(start + hunk.old.count);
        let ends_file = hunk.old.unended || hunk.new.unended;
        lines_after.is_some_and(|after| after == 0 || !ends_file)
            && self.matching(hunk, old, start) == hunk.old.count
    }

    /// A hunk that adds lines at a file's edge has context on one side only, so it still fits once
    /// they are there.
    fn already_has(&self, hunk: &Hunk, start: usize) -> bool {
        let new = Lines::new(&hunk.new.text);
        let is_at =
            |start| self.lines.slice(start..start + new.count()).lines().eq(hunk.new.text.lines());
        let runs: Vec<_> =
            hunk.kinds.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
        match runs[..] {
            [(Kind::Context, _), (Kind::Added, _)] => is_at(start),
            [(Kind::Added, added), (Kind::Context, _)] => {
                start.checked_sub(added).is_some_and(is_at)
            }
            _ => false,
        }
    }

    /// Whether the patch stops in the middle of one of the file's lines.
    fn has_longer_last_line(&self, hunk: &Hunk, old: &Lines, start: usize) -> bool {
        let last = hunk.old.count - 1;
        let unended = !hunk.old.unended && !old.slice(last..last + 1).ends_with(b"\n");
        unended
            && self.matching(hunk, old, start) == last
            && self.lines.content(start + last).starts_with(old.content(last))
    }

    /// Whether a hunk with too few lines could be the start of a true one. If not, it is only miscounted.
    fn may_be_cut(&self, hunk: &Hunk, start: usize) -> bool {
        let Some((old, new)) = hunk.missing().filter(|_| hunk.open_ended) else { return false };
        let end = start + hunk.old.count;
        let context = hunk.kinds.iter().take_while(|&&kind| kind == Kind::Context).count();
        match self.lines.count().checked_sub(end + old) {
            None => false,
            Some(0) => true,
            // Trimming a patch drops its blank last lines. So few cannot hide a change and its context.
            Some(_) if old == new && old <= context => {
                !self.lines.slice(end..end + old).trim().is_empty()
            }
            // Short of the file's end, a true hunk with context ends in context, which both sides count.
            Some(_) => context == 0 || (old > 0 && new > 0),
        }
    }
}
