//! Names the two versions of a repository that a review compares.

use serde::{Deserialize, Serialize};

use super::diff::{Ends, NewSide};
use super::repository::Repository;
use super::revisions::Revisions;
use crate::{Error, Result};

/// Its names are looked up anew each time, so it follows a rebase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    /// The work tree against its merge base with `base`. While the work tree is not on `branch`,
    /// that branch's last commit takes its place.
    WorkTree {
        base: String,
        branch: Option<String>,
    },
    Staged,
    /// A commit against its first parent. In jj, against its parents merged, and a revset of several that follow each other too.
    Commit(String),
    /// `A..B` or `A...B`, as `git diff` takes them. In jj, both start at the merge base.
    Range(String),
}

impl Comparison {
    /// From a base or a range, as a person types it.
    pub fn named(text: &str) -> Self {
        if split(text).is_some() { Self::range(text) } else { Self::work_tree(text) }
    }

    pub fn work_tree(base: &str) -> Self {
        Self::WorkTree { base: base.to_owned(), branch: None }
    }

    pub fn range(range: &str) -> Self {
        Self::Range(range.to_owned())
    }

    /// Ties it to the branch or the commit that it means now, so that a later switch or commit does
    /// not make it mean another.
    pub fn tied(self, repository: &Repository) -> Result<Self> {
        let revisions = Revisions(repository);
        let tie = |name: &str| match name {
            "" | "HEAD" => revisions.branch().unwrap_or_else(|| "HEAD".to_owned()),
            _ => name.to_owned(),
        };
        Ok(match &self {
            Self::WorkTree { base, .. } => {
                Self::WorkTree { base: base.clone(), branch: revisions.branch() }
            }
            Self::Commit(name) if revisions.jj().is_none() => {
                let commit = revisions.commit(name).map_err(|error| self.failed(error))?;
                Self::Commit(commit.unwrap_or_else(|| name.clone()))
            }
            Self::Range(range) => match split(range) {
                Some([from, dots, to]) => Self::Range(format!("{}{dots}{}", tie(from), tie(to))),
                None => self,
            },
            _ => self,
        })
    }

    pub fn title(&self) -> String {
        match self {
            Self::WorkTree { base, .. } if base == "HEAD" => "uncommitted changes".to_owned(),
            Self::WorkTree { base, branch: Some(branch) } => format!("{branch} against {base}"),
            Self::WorkTree { base, .. } => format!("changes since {base}"),
            Self::Staged => "staged changes".to_owned(),
            Self::Commit(id) if id.len() >= 40 && id.is_ascii() => format!("commit {id:.10}"),
            Self::Commit(name) => format!("commit {name}"),
            Self::Range(range) => range.clone(),
        }
    }

    /// The line of work that it is about: a branch or, where there is none, the first change since
    /// the base. Jj's id for that change outlives a rebase.
    pub fn line_of_work(&self, repository: &Repository) -> Result<String> {
        let (revisions, ends) = (Revisions(repository), || self.ends(repository));
        if let Self::Range(_) = self {
            return Ok(String::new());
        }
        if let Some(branch) = revisions.branch() {
            return Ok(branch);
        }
        let (ends, is_work_tree) = (ends()?, matches!(self, Self::WorkTree { .. }));
        let Some(jj) = revisions.jj() else {
            let first = ends.commits(repository)?.into_iter().next();
            return Ok(first.map(|commit| commit.message).or(ends.old).unwrap_or_default());
        };
        let tip = ends.tip.as_deref().filter(|_| !is_work_tree).unwrap_or("@");
        let own = format!("roots({}..{tip})", ends.old.as_deref().unwrap_or("root()"));
        Ok(jj.lines(&own, "change_id")?.pop().unwrap_or_default())
    }

    /// What its names stand for now.
    pub fn ends(&self, repository: &Repository) -> Result<Ends> {
        let revisions = Revisions(repository);
        let mut ends = self.find_ends(revisions).map_err(|error| self.failed(error))?;
        let Some(jj) = revisions.jj() else { return Ok(ends) };
        let working_copy = revisions.working_copy();
        // Under any of its names, jj's commit for the work tree lacks what was changed since jj ran.
        if working_copy.as_ref().is_some_and(|it| ends.tip.as_ref() == Some(&it.commit)) {
            ends.new = NewSide::WorkTree;
        }
        let single = match self {
            Self::WorkTree { base, .. } if base == "HEAD" => working_copy,
            Self::Commit(name) if jj.commits(name).is_ok_and(|all| all.len() == 1) => {
                jj.commit(None, name).ok()
            }
            _ => None,
        };
        ends.merge = single.filter(|it| it.parents.len() > 1).map(|it| it.commit);
        Ok(ends)
    }

    fn find_ends(&self, revisions: Revisions) -> Result<Ends> {
        let since = |base: &str, tip: Option<String>, new| {
            let base = revisions.commit(base)?;
            Ok(Ends::new(revisions.merge_base([base.as_deref(), tip.as_deref()])?, new, tip))
        };
        match self {
            Self::WorkTree { base, branch } => {
                let left = branch.as_ref().filter(|_| revisions.branch() != *branch);
                match left.and_then(|left| revisions.commit(&format!("refs/heads/{left}")).ok()) {
                    // What was not committed has come along, or is stashed.
                    Some(tip) if base != "HEAD" => since(base, tip, NewSide::Tip),
                    _ => since(base, revisions.head()?, NewSide::WorkTree),
                }
            }
            Self::Staged if revisions.0.git.is_none() => {
                Err(Error::new("jj has no staged changes").hint("review the uncommitted changes"))
            }
            Self::Staged => Ok(Ends::new(revisions.head()?, NewSide::Index, None)),
            Self::Commit(name) if revisions.is_work_tree(name) => {
                Self::work_tree("HEAD").find_ends(revisions)
            }
            Self::Commit(name) => match revisions.commit(name) {
                Ok(None) => {
                    Err(Error::new("there is no commit yet").hint("review the uncommitted changes"))
                }
                Ok(Some(tip)) => Ok(Ends::new(revisions.parent(&tip)?, NewSide::Tip, Some(tip))),
                Err(error) if revisions.jj().is_some() => {
                    let ends = [format!("fork_point(roots({name})-)"), format!("heads({name})")];
                    let [Ok(old), Ok(tip)] = ends.map(|end| revisions.in_jj(&end)) else {
                        return Err(error);
                    };
                    Ok(Ends::new(old, NewSide::Tip, tip))
                }
                Err(error) => Err(error),
            },
            Self::Range(range) => {
                let [from, dots, to] =
                    split(range).ok_or_else(|| Error::new("it is not a range"))?;
                if revisions.is_work_tree(to) {
                    return Self::work_tree(from).find_ends(revisions);
                }
                let tip = revisions.commit(to)?;
                match dots == "..." || revisions.jj().is_some() {
                    true => since(from, tip, NewSide::Tip),
                    false => Ok(Ends::new(revisions.commit(from)?, NewSide::Tip, tip)),
                }
            }
        }
    }

    fn failed(&self, error: Error) -> Error {
        let error = match error.cause.starts_with("cannot run git") {
            true => error.hint("install git, which compares the versions, and put it on your PATH"),
            false => error,
        };
        error.during(match self {
            Self::WorkTree { base, .. } => format!("cannot compare with {base}"),
            _ => format!("cannot review {}", self.title()),
        })
    }
}

/// A range's start, dots and end. Dots inside the brackets of a revset make no range.
fn split(range: &str) -> Option<[&str; 3]> {
    let is_outside = |(at, _): &(usize, &str)| {
        range[..*at].matches('(').count() == range[..*at].matches(')').count()
    };
    let (at, _) = range.match_indices("..").find(is_outside)?;
    let end = at + if range[at..].starts_with("...") { 3 } else { 2 };
    Some([&range[..at], &range[at..end], &range[end..]])
}
