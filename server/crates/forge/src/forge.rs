//! What every forge offers, in words that belong to none of them.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::http::{Answer, Http};

/// One kind of forge. Each adapter fills one in.
pub struct Kind {
    /// As the settings name it.
    pub name: &'static str,
    pub title: &'static str,
    /// The one address that needs no entry in the settings.
    pub public: Option<&'static str>,
    /// "pull request #" or "merge request !".
    pub numbered: &'static str,
    /// What stands between the repository and the number in a request's address.
    pub infix: &'static str,
    /// The variables that may hold a token, the first of them winning.
    pub variables: &'static [&'static str],
    /// The forge's own program, with the words that print its token for the host that follows.
    pub program: Option<&'static [&'static str]>,
    /// The rights that a token needs.
    pub rights: &'static str,
    /// Whether a comment can lie on several lines.
    pub has_ranges: bool,
    pub suggestions: Suggestions,
    /// Whether an approval is a step of its own, and the forge decides who may give it.
    pub approves_apart: bool,
    /// Whether a line that starts with `/` is run as a command.
    pub has_commands: bool,
    /// Takes the forge's address and the repository's path on it.
    pub connect: fn(Http, &str, &str) -> Box<dyn Forge>,
}

/// How a forge knows which lines a suggestion replaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Suggestions {
    /// They are the comment's own.
    OnRange,
    /// The fence counts them from the comment's line.
    Counted,
    /// It shows a suggestion as code, and cannot apply it.
    Shown,
}

/// One repository on a forge.
pub trait Forge {
    /// The name of the token's owner.
    fn user(&self) -> Answer<String>;
    /// The open requests, most recently changed first. It may leave out those of other branches.
    fn open_requests(&self, branch: Option<&str>) -> Answer<Vec<Listing>>;
    fn request(&self, number: u64) -> Answer<Request>;
    fn checks(&self, request: &Request) -> Answer<Vec<Check>>;
    /// All that is published on it, resolved threads and reviews without words included.
    fn threads(&self, request: &Request) -> Answer<Vec<Thread>>;
    fn files(&self, request: &Request) -> Answer<Vec<FileDiff>>;

    /// What this user has begun on the forge, and a new review would publish along with itself.
    fn unpublished(&self, _request: &Request, _user: &str) -> Answer<Vec<Unpublished>> {
        Ok(Vec::new())
    }
    fn discard(&self, _request: &Request, _unpublished: &Unpublished) -> Answer<()> {
        Ok(())
    }

    /// Publishes all of the review, or none of it.
    fn review(&self, request: &Request, review: &NewReview) -> Answer<()>;
    /// Only where [`Kind::approves_apart`]. To approve twice is to approve once.
    fn approve(&self, _request: &Request, _user: &str) -> Answer<()> {
        Ok(())
    }
    /// `to` is a thread's [`Thread::reply_to`].
    fn reply(&self, _request: &Request, _to: &str, _text: &str) -> Answer<()> {
        Ok(())
    }
    /// `thread` is a thread's [`Thread::resolve_as`].
    fn resolve(&self, _request: &Request, _thread: &str, _is_resolved: bool) -> Answer<()> {
        Ok(())
    }
    /// The files that could be marked as viewed, and are not.
    fn unviewed(&self, _request: &Request) -> Answer<Vec<String>> {
        Ok(Vec::new())
    }
    fn mark_viewed(&self, _request: &Request, _paths: &[String]) -> Answer<()> {
        Ok(())
    }
}

/// A request, as a list shows it.
#[derive(Clone, Debug)]
pub struct Listing {
    pub number: u64,
    pub title: String,
    pub author: String,
    pub branch: String,
    pub is_from_fork: bool,
    pub is_draft: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub listing: Listing,
    /// What the forge's own calls know it by, where that is not its number.
    pub id: String,
    pub description: String,
    pub state: State,
    pub base_branch: String,
    /// A commit of the base branch. The request's changes start at its merge base with `head`.
    pub base: String,
    /// The base branch's commit when the forge last compared the two.
    pub start: String,
    pub head: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Open,
    Merged,
    Closed,
}

pub struct Check {
    pub name: String,
    pub state: CheckState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckState {
    Failed,
    Pending,
    Passed,
    Skipped,
}

pub struct Thread {
    /// `None` for a remark on the whole request.
    pub place: Option<Place>,
    pub is_resolved: bool,
    /// `None` if the forge takes no reply to it.
    pub reply_to: Option<String>,
    /// `None` if this user cannot resolve it through the forge's API.
    pub resolve_as: Option<String>,
    /// Oldest first.
    pub notes: Vec<Note>,
}

#[derive(Clone)]
pub struct Note {
    /// Unique among all the notes of a request.
    pub id: String,
    pub author: String,
    pub text: String,
}

/// Where a thread was made.
pub struct Place {
    pub path: String,
    pub side: Side,
    /// 1-based. `None` for the whole file.
    pub lines: Option<RangeInclusive<usize>>,
    /// The request's head at the time.
    pub head: String,
    /// The lines that the forge shows above the thread, as a unified hunk. May be empty.
    pub hunk: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

pub struct FileDiff {
    pub path: String,
    pub old_path: String,
    /// The hunks that take comments. `None` if the forge does not say, and shows what git does.
    pub patch: Option<String>,
}

pub struct Unpublished {
    pub id: String,
    pub texts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum PostVerdict {
    #[default]
    Comment,
    Approve,
    RequestChanges,
}

pub struct NewReview {
    pub verdict: PostVerdict,
    pub body: String,
    pub comments: Vec<(Position, String)>,
}

/// Lines of a request's diff, all in one hunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub path: String,
    pub old_path: String,
    pub side: Side,
    /// 1-based, on `side`.
    pub lines: RangeInclusive<usize>,
    /// The last line's number on the old side, if the request leaves that line unchanged.
    pub unchanged_from: Option<usize>,
}

impl Thread {
    /// Remarks on the whole request that take no reply and cannot be resolved.
    pub fn lone(note: Note) -> Self {
        Self {
            place: None,
            is_resolved: false,
            reply_to: None,
            resolve_as: None,
            notes: vec![note],
        }
    }
}
