//! Reads HEAD's reflog, and turns the way from one position to another into steps.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use super::objects::GitFolder;
use super::position::{Position, Stash, branches_elsewhere};
use super::step::StepKind::{self, *};
use super::step::{TreeStep, move_on, push};
use crate::{Hash, Result};

/// One line of the reflog.
pub(super) struct Line {
    hash: Hash,
    commit: String,
    parents: Vec<String>,
    /// In seconds since 1970.
    time: u64,
    /// When its commit was first written, in the same unit.
    written: u64,
    /// Such as "commit (amend)" or "pull --rebase (pick)".
    action: String,
}

/// How many lines a position remembers. One would not do, since lines can be equal.
const REMEMBERED: usize = 8;
/// How many of the newest stashes are thought to have perhaps been applied.
const APPLIED_STASHES: usize = 10;

/// The lines that are newer than `earlier`, oldest first, and the hashes to remember. Where git has
/// dropped the earlier lines, `since` tells which are new.
pub(super) fn read(
    folder: &GitFolder,
    earlier: &[Hash],
    since: u64,
) -> Result<(Vec<Line>, Vec<Hash>)> {
    let mut limit = 64;
    loop {
        let (count, format) = (format!("-{limit}"), "--format=%H%x00%P%x00%gd%x00%gs%x00%at");
        let text = folder.ask(&["log", "-g", "--date=unix", &count, format, "HEAD", "--"])?;
        let mut lines: Vec<_> = text.lines().filter_map(Line::parse).collect();
        let hashes: Vec<_> = lines.iter().map(|line| line.hash.clone()).collect();
        let known =
            (0..lines.len()).find(|&at| !earlier.is_empty() && hashes[at..].starts_with(earlier));
        let new = known.or_else(|| lines.iter().position(|line| line.time < since));
        if new.is_some() || lines.len() < limit {
            lines.truncate(new.unwrap_or(limit));
            lines.reverse();
            return Ok((lines, hashes.into_iter().take(REMEMBERED).collect()));
        }
        limit *= 16;
    }
}

impl Line {
    fn parse(text: &str) -> Option<Self> {
        let (text, written) = text.rsplit_once('\0')?;
        let [commit, parents, selector, message] = Vec::from_iter(text.split('\0'))[..] else {
            return None;
        };
        Some(Self {
            hash: Hash::of(text.as_bytes()),
            commit: commit.to_owned(),
            parents: parents.split_whitespace().map(str::to_owned).collect(),
            time: selector.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok()?,
            written: written.parse().unwrap_or(0),
            action: message.split(": ").next()?.to_owned(),
        })
    }

    fn kind(&self) -> StepKind {
        match self.action.split(' ').next().unwrap_or_default() {
            // A revert and a mailed patch are edits like any other, made with git's help.
            "commit" | "revert" | "am" => Recorded,
            _ if self.action.ends_with("(continue)") => Recorded,
            "checkout" | "pull" | "merge" | "rebase" | "cherry-pick" | "clone" => Moved,
            _ => ProbablyMoved,
        }
    }

    /// Whether it commits on top of `head` under a name that we do not know, as other programs do.
    fn is_foreign_commit(&self, head: &str, since: u64) -> bool {
        let is_known = self.kind() != ProbablyMoved || ["reset", "branch"].contains(&&*self.action);
        !is_known && self.parents == [head] && self.written >= since
    }
}

/// What git's own part in these lines amounts to, where jj wrote the others.
pub(super) fn kind_of_all(lines: &[Line]) -> StepKind {
    let mut own = lines.iter().filter(|line| line.action != "export from jj").peekable();
    let only_commits = own.peek().is_some() && own.all(|line| line.kind() == Recorded);
    if only_commits { Recorded } else { ProbablyMoved }
}

/// The way of one work tree from `old` to `new`.
pub(super) struct Way<'a> {
    pub folder: &'a GitFolder,
    pub root: &'a Path,
    pub old: &'a Position,
    pub new: &'a Position,
    pub lines: &'a [Line],
    /// When it stood at `old`, in seconds since 1970.
    pub since: u64,
}

impl Way<'_> {
    pub fn steps(&self) -> Result<Vec<TreeStep>> {
        let Self { old, new, lines, .. } = *self;
        let mut steps = Vec::new();
        let mut made = self.unstash(&mut steps)?;
        let mut at = old.tree();
        for (number, line) in lines.iter().enumerate() {
            self.stash(&mut steps, &mut made, number);
            for [base, tip] in self.squashed(line)? {
                push(&mut steps, PerhapsApplied, &base, &tip);
            }
            // A merge that was under way at the start is already in the files.
            let merge = if number == 0 && old.is_merging { None } else { self.merge(line)? };
            match merge {
                Some([base, theirs]) => {
                    let (ours, result) = (at.to_owned(), line.commit.clone());
                    steps.push(TreeStep::Resolved { base, ours, theirs, result });
                }
                None if line.action.ends_with("(pick)") => move_on(&mut steps, at, &line.commit),
                None if line.is_foreign_commit(at, self.since) => {
                    push(&mut steps, Recorded, at, &line.commit);
                }
                None => push(&mut steps, line.kind(), at, &line.commit),
            }
            at = &line.commit;
        }
        self.stash(&mut steps, &mut made, lines.len());
        if new.head != lines.last().map_or(&*old.head, |line| &line.commit) {
            let base = self.below_new_commits()?;
            push(&mut steps, ProbablyMoved, at, &base);
            push(&mut steps, Recorded, &base, &new.head);
            at = &new.head;
        }
        push(&mut steps, if new.is_merging { Moved } else { ProbablyMoved }, at, new.tree());
        // A rebase leaves its last merge behind, although that was resolved.
        let is_resolved = steps.iter().any(|step| matches!(step, TreeStep::Resolved { .. }));
        if !(new.is_merging || is_resolved || new.merged.is_empty() || new.merged == old.merged) {
            push(&mut steps, Conflicted, &new.head, &new.merged);
        }
        Ok(steps)
    }

    /// Adds the steps of the earlier stashes, and returns the new ones, oldest first.
    fn unstash(&self, steps: &mut Vec<TreeStep>) -> Result<Vec<&Stash>> {
        let (old, new) = (&self.old.stashes, &self.new.stashes);
        // All work trees share one stash.
        let elsewhere =
            if old == new { Vec::new() } else { branches_elsewhere(self.folder, self.root)? };
        let is_ours = |stash: &Stash| !elsewhere.contains(&stash.branch);
        for (age, stash) in old.iter().enumerate() {
            let kind = match !new.contains(stash) && is_ours(stash) {
                true => Unstashed,
                false if age < APPLIED_STASHES => PerhapsApplied,
                false => continue,
            };
            changes(stash).for_each(|[from, to]| push(steps, kind, from, to));
        }
        Ok(new.iter().rev().filter(|stash| !old.contains(stash) && is_ours(stash)).collect())
    }

    /// Adds the steps of those stashes that were `made` just before the line of this number.
    fn stash(&self, steps: &mut Vec<TreeStep>, made: &mut Vec<&Stash>, number: usize) {
        let head_before = |at: usize| match at.checked_sub(1) {
            Some(previous) => &self.lines[previous].commit,
            None => &self.old.head,
        };
        // Most kinds of stash log a reset that goes nowhere.
        let is_reset = |at: &usize| {
            self.lines
                .get(*at)
                .is_some_and(|it| it.action == "reset" && it.commit == *head_before(*at))
        };
        let is_due = |stash: &mut &Stash| {
            let places = || (0..=self.lines.len()).filter(|at| *head_before(*at) == stash.base);
            places().rfind(is_reset).or(places().next_back()) == Some(number)
        };
        for stash in made.extract_if(.., is_due) {
            for [from, to] in changes(stash) {
                push(steps, Recorded, from, to);
                push(steps, ProbablyMoved, to, from);
            }
            // With `--keep-index`, what was staged stays in the files.
            stash.staged.iter().for_each(|staged| push(steps, PerhapsApplied, &stash.base, staged));
        }
    }

    /// The base and the other side of the merge that this line concludes by hand, if it does.
    fn merge(&self, line: &Line) -> Result<Option<[String; 2]>> {
        if let ("commit (merge)", [ours, theirs, ..]) = (&*line.action, &line.parents[..]) {
            let base = self.folder.ask(&["merge-base", ours, theirs]).unwrap_or_default();
            return Ok(Some([base, theirs.clone()]));
        }
        if line.action != "commit (cherry-pick)" && !line.action.ends_with("(continue)") {
            return Ok(None);
        }
        // The commit that was picked is not logged, but it has the same author, date and subject.
        let identity =
            self.folder.ask(&["log", "-1", "--format=%at %ae %s", &line.commit, "--"])?;
        let age = format!("--max-age={}", identity.split(' ').next().unwrap_or_default());
        let mut words = vec!["log", "--format=%H %P%x00%at %ae %s", "--no-merges", "--all", &age];
        let earlier = self.lines.iter().take_while(|other| !std::ptr::eq(*other, line));
        words.extend(
            earlier.map(|it| &*it.commit).chain([&*self.old.head]).filter(|it| !it.is_empty()),
        );
        words.extend(["--not", &line.commit, "--"]);
        let listed = self.folder.ask(&words)?;
        let mut commits = listed.lines().filter_map(|one| one.split_once('\0'));
        let picked = commits.rfind(|(_, other)| *other == identity);
        Ok(picked
            .and_then(|(ids, _)| ids.split_once(' '))
            .map(|(id, base)| [base.into(), id.into()]))
    }

    /// The branches that may have been squashed into this line's commit, each with its base. All
    /// that such a merge leaves behind is an ORIG_HEAD at the commit's parent.
    fn squashed(&self, line: &Line) -> Result<Vec<[String; 2]>> {
        let written = self.folder.0.join("ORIG_HEAD").metadata().and_then(|file| file.modified());
        let is_fresh =
            written.is_ok_and(|time| time >= UNIX_EPOCH + Duration::from_secs(self.since));
        let [parent] = &line.parents[..] else { return Ok(Vec::new()) };
        if line.action != "commit" || !is_fresh || self.new.original_head != *parent {
            return Ok(Vec::new());
        }
        let own = self.lines.iter().filter(|line| line.kind() == Recorded);
        let filters = own.map(|line| format!("--no-contains={}", line.commit));
        let filters = Vec::from_iter(filters.chain([format!("--no-merged={parent}")]));
        let mut words = vec!["for-each-ref", "--format=%(objectname)", "--sort=-committerdate"];
        words.extend(filters.iter().map(String::as_str));
        words.extend(["--count=20", "refs/heads", "refs/remotes"]);
        let with_base =
            |tip: &str| Some([self.folder.ask(&["merge-base", parent, tip]).ok()?, tip.into()]);
        let (branches, left) = (self.folder.ask(&words)?, self.tips_left()?);
        let mut tips = Vec::from_iter(branches.lines());
        tips.extend(left.iter().map(String::as_str).filter(|tip| !branches.contains(tip)));
        Ok(tips.into_iter().filter_map(with_base).collect())
    }

    /// The newest commits that an earlier checkout has left. Their branches may be deleted by now.
    fn tips_left(&self) -> Result<Vec<String>> {
        let listed = self.folder.ask(&["log", "-g", "-500", "--format=%H %gs", "HEAD", "--"])?;
        let lines = Vec::from_iter(listed.lines().filter_map(|line| line.split_once(' ')));
        let earlier = lines.windows(2).skip(self.lines.len().saturating_sub(1));
        let left = earlier.filter(|pair| pair[0].1.starts_with("checkout: "));
        Ok(left.map(|pair| pair[1].0.to_owned()).take(10).collect())
    }

    /// With no reflog, the commits that were written meanwhile and are on no remote count as made
    /// here. This is the commit below them.
    fn below_new_commits(&self) -> Result<String> {
        let mut base = self.new.head.clone();
        if base.is_empty() {
            return Ok(base);
        }
        let mut words = vec!["log", "--first-parent", "--format=%at %P", "-999", &self.new.head];
        words.extend(
            ["--not", "--remotes", &self.old.head, "--"].iter().filter(|it| !it.is_empty()),
        );
        for commit in self.folder.ask(&words)?.lines() {
            let (time, parents) = commit.split_once(' ').unwrap_or((commit, ""));
            if parents.contains(' ') || !time.parse().is_ok_and(|time: u64| time >= self.since) {
                break;
            }
            parents.clone_into(&mut base);
        }
        Ok(base)
    }
}

fn changes(stash: &Stash) -> impl Iterator<Item = [&str; 2]> {
    [[&*stash.base, &stash.id]].into_iter().chain(stash.untracked.iter().map(|new| ["", new]))
}
