//! Reads one hunk. Its lines decide where it ends; its counts settle doubts and reveal a cut.

use bstr::ByteSlice;

use super::error::{PatchError, Problem};
use super::input::Cursor;
use super::prose;
use crate::lines::is_binary;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hunk {
    /// The line of the patch that starts the hunk.
    pub line: usize,
    /// `None` after a bare `@@`.
    pub stated: Option<Stated>,
    pub kinds: Vec<Kind>,
    pub old: Side,
    pub new: Side,
    /// Nothing after the hunk shows that its author ended it here.
    pub open_ended: bool,
    /// The first item of a `-` list that follows the hunk: its line, and its text as a removed line.
    pub list_item: Option<(usize, Vec<u8>)>,
}

/// The numbers between `@@` and `@@`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stated {
    pub old_start: usize,
    pub old_count: usize,
    pub new_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Context,
    Removed,
    Added,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Side {
    pub text: Vec<u8>,
    pub count: usize,
    /// The patch says "No newline at end of file".
    pub unended: bool,
}

impl Side {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

pub fn read(cursor: &mut Cursor) -> Result<Hunk, PatchError> {
    let mut hunk = Hunk { line: cursor.line, stated: stated(cursor.advance()), ..Hunk::default() };
    // Empty lines are context that lost its space, unless they only follow the hunk.
    let mut empty_lines = 0;
    // The line and the bullet with which a list starts that lasts to here.
    let mut list = None;
    while let Some(line) = cursor.peek(0) {
        let (is_complete, bullet) = (hunk.is_complete(empty_lines), prose::bullet(line));
        let may_be_prose = bullet.is_some() || (empty_lines > 0 && line.starts_with(b" "));
        if is_complete && may_be_prose && prose::is_next(cursor) {
            hunk.list_item = bullet.map(|_| (cursor.line, line[1..].to_vec()));
            break;
        }
        let kind = match line.first() {
            _ if hunk.ends_at(cursor, empty_lines) => break,
            None => {
                empty_lines += 1;
                cursor.advance();
                continue;
            }
            Some(b'\\') => None,
            Some(b' ') => Some(Kind::Context),
            Some(b'-') => Some(Kind::Removed),
            Some(b'+') => Some(Kind::Added),
            Some(_) => break,
        };
        let number = cursor.line;
        let starts_list = bullet.filter(|_| is_complete || empty_lines > 0);
        list =
            list.filter(|&(_, first)| bullet == Some(first)).or(starts_list.map(|it| (number, it)));
        let text = &cursor.advance()[1..];
        (0..std::mem::take(&mut empty_lines))
            .try_for_each(|_| hunk.push(Kind::Context, b"\n"))
            .and_then(|()| kind.map_or(Ok(()), |kind| hunk.push(kind, text)))
            .and_then(|()| if kind.is_none() { hunk.mark_unended() } else { Ok(()) })
            .map_err(|problem| problem.at(number))?;
    }
    if let Some((old, _)) = hunk.missing().filter(|&(old, new)| old == new && old <= empty_lines) {
        (0..old)
            .try_for_each(|_| hunk.push(Kind::Context, b"\n"))
            .map_err(|problem| cursor.error(problem))?;
    }
    if hunk.kinds.is_empty() && !cursor.sees(0, "\u{a0}") {
        return Err(Problem::NoChange.at(hunk.line));
    }
    check_end(&mut hunk, cursor, empty_lines, list.map(|(line, _)| line))?;
    Ok(hunk)
}

/// Refuses a hunk that may end too early or too late. `list` is the line from which it is like a list.
fn check_end(
    hunk: &mut Hunk,
    cursor: &Cursor,
    empty_lines: usize,
    list: Option<usize>,
) -> Result<(), PatchError> {
    let next = cursor.peek(0);
    let bad_line = || match next.is_some_and(|line| line.starts_with_str("\u{a0}")) {
        true => cursor.error(Problem::NoBreakSpace),
        false => cursor.error(Problem::BadLine),
    };
    let at_fence = cursor.sees(0, "```") || cursor.sees(0, "~~~");
    let is_counted = hunk.missing() == Some((0, 0));
    let is_apart = is_counted && (at_fence || empty_lines > 0 || hunk.list_item.is_some());
    if !is_apart && prose::interrupts_hunk(cursor) {
        return Err(bad_line());
    }
    if is_counted {
        let last = hunk.new.text.lines().next_back().unwrap_or_default();
        let is_open = !is_apart && hunk.kinds.last() == Some(&Kind::Added);
        return match is_open && prose::continues(cursor, last) {
            true => Err(cursor.error(Problem::Wrapped)),
            false => Ok(()),
        };
    }
    if let Some(line) = list.filter(|_| !at_fence && !cursor.sees(0, "@@")) {
        return Err(Problem::ListOrChange.at(line));
    }
    if hunk.missing().is_some_and(|(old, new)| old == 0 && new <= empty_lines) {
        return Err(Problem::LostSign.at(cursor.line - empty_lines));
    }
    if next.is_none() || at_fence {
        hunk.open_ended = !at_fence || hunk.kinds.last() != Some(&Kind::Context);
    } else if !next.is_some_and(prose::starts_part) {
        return Err(bad_line());
    }
    Ok(())
}

impl Hunk {
    /// How many old and new lines it has fewer than it states. `None` if either side has more.
    pub fn missing(&self) -> Option<(usize, usize)> {
        let stated = self.stated?;
        stated
            .old_count
            .checked_sub(self.old.count)
            .zip(stated.new_count.checked_sub(self.new.count))
    }

    /// Whether its counts are those of a hunk in which an added line is written as context.
    pub fn seems_to_lack_a_sign(&self) -> bool {
        self.stated
            .is_some_and(|it| self.old.count > it.old_count && self.new.count == it.new_count)
    }

    /// The line of the patch that holds this 0-based line of the old side.
    pub fn line_of_old(&self, old: usize) -> usize {
        let mut lines =
            (self.line + 1..).zip(&self.kinds).filter(|(_, kind)| **kind != Kind::Added);
        lines.nth(old).map_or(self.line, |(line, _)| line)
    }

    /// Whether it has the lines that it states, if some of the empty ones after it are its context.
    fn is_complete(&self, empty_lines: usize) -> bool {
        self.missing().is_some_and(|(old, new)| old == new && old <= empty_lines)
    }

    /// Whether the next line only looks like part of the hunk: a mail's signature, a rule, a header.
    fn ends_at(&self, cursor: &Cursor, empty_lines: usize) -> bool {
        let complete = self.is_complete(empty_lines);
        let next_starts =
            |test: fn(&u8) -> bool| cursor.peek(1).and_then(<[u8]>::first).is_some_and(test);
        match cursor.peek(0) {
            Some(b"-- ") => complete || next_starts(u8::is_ascii_digit),
            Some(b"--" | b"---") => complete && !next_starts(|byte| b" +-\\@".contains(byte)),
            _ if cursor.at_file_names() => {
                // The lines `-- a` and `++ b` can end a hunk that has no context, or that ends the file.
                let last_two_lines = self.missing() == Some((1, 1))
                    && (!cursor.sees(2, "@@") || !self.kinds.contains(&Kind::Context));
                !last_two_lines && (complete || cursor.sees(2, "@@"))
            }
            _ => false,
        }
    }

    fn push(&mut self, kind: Kind, text: &[u8]) -> Result<(), Problem> {
        if is_binary(text) {
            return Err(Problem::Binary);
        }
        // The other kinds of line are compared with the file, which shows whether they are whole.
        if kind == Kind::Added && !text.ends_with(b"\n") {
            return Err(Problem::UnendedLine);
        }
        self.kinds.push(kind);
        for side in self.sides(kind) {
            if side.unended {
                return Err(Problem::BadLine);
            }
            side.text.extend_from_slice(text);
            side.count += 1;
        }
        Ok(())
    }

    fn mark_unended(&mut self) -> Result<(), Problem> {
        let kind = *self.kinds.last().ok_or(Problem::BadLine)?;
        for side in self.sides(kind).filter(|side| !side.unended) {
            side.text.pop();
            side.unended = true;
        }
        Ok(())
    }

    fn sides(&mut self, kind: Kind) -> impl Iterator<Item = &mut Side> {
        let old = (kind != Kind::Added).then_some(&mut self.old);
        old.into_iter().chain((kind != Kind::Removed).then_some(&mut self.new))
    }
}

fn stated(line: &[u8]) -> Option<Stated> {
    let range = |text: &[u8]| {
        let text = text.to_str().ok()?;
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        // No sum of two of these can overflow.
        let number = |text: &str| usize::try_from(text.parse::<i32>().ok()?).ok();
        number(start).zip(number(count))
    };
    let mut fields = line[2..].fields();
    let (old_start, old_count) = range(fields.next()?.strip_prefix(b"-")?)?;
    let (_, new_count) = range(fields.next()?.strip_prefix(b"+")?)?;
    Some(Stated { old_start, old_count, new_count })
}
