//! What is kept of a comment.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::visible::one_line;
use countersign_workspace::baseline::Baseline;
use countersign_workspace::platform::file_id;
use countersign_workspace::renames::Trail;
use countersign_workspace::secrets::mask;
use countersign_workspace::{Error, Hash, Result, Workspace, untrusted};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::progress::Delivery;
use crate::{CommentId, RunId, record};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comment {
    pub id: CommentId,
    /// Where it was made. It shows there even if its file lies elsewhere.
    pub workspace: Workspace,
    /// The root of the main work tree, if it was made in another, which may be removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) main_root: Option<PathBuf>,
    /// The file's real path, or an untitled buffer's URI. `None` for the whole review.
    pub path: Option<PathBuf>,
    pub kind: CommentKind,
    pub author: Author,
    pub body: String,
    /// What a suggestion puts in place of its range.
    pub replacement: Option<String>,
    pub replies: Vec<Reply>,
    pub state: CommentState,
    /// Rises with each change, so that one made from an outdated view can be refused.
    pub generation: u32,
    /// Whether an agent has been handed all of it that was sent.
    pub delivered: bool,
    /// The agent that it was sent to. Without one, it goes to the next that works here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    /// What it is on a pull request, if it came from one or was posted to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<Box<ForgeThread>>,
    /// The series of the review in which it was made, if not in a file of the workspace itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// Its range is in the old side of a diff, and does not follow the file.
    #[serde(default)]
    pub old_side: bool,
    /// It is resolved with an agent's answer, which the developer has yet to dismiss.
    #[serde(default)]
    pub unseen: bool,
    /// It was resolved before it was ever sent, so it is still the developer's alone.
    #[serde(default)]
    pub(super) resolved_as_draft: bool,
    /// The run that made the change which it suggests.
    pub(super) applied_by: Option<RunId>,
    pub(super) range: Option<Range>,
    pub(super) seen: Option<Seen>,
    pub(super) former: Option<Box<Former>>,
}

record!(Comment, CommentId, "comments", "comment");

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CommentKind {
    #[default]
    Comment,
    Question,
    Suggestion,
    Deletion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Developer,
    Agent,
    /// Anyone else who writes on a pull request.
    Colleague,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum CommentState {
    Draft,
    Sent,
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Reply {
    pub author: Author,
    pub body: String,
    /// False until the next send carries it.
    pub sent: bool,
    /// It stands on a pull request, and so is no draft whatever `sent` says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub note: Option<ForgeNote>,
}

/// One remark on a pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct ForgeNote {
    pub id: String,
    /// Its author's name on the forge.
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ForgeThread {
    /// The request's address.
    pub request: String,
    /// The comment's opening.
    pub note: ForgeNote,
    /// As the forge last had it.
    pub is_resolved: bool,
    /// The developer has resolved or reopened it since, which the next post carries.
    pub to_resolve: Option<bool>,
    /// The developer has sent it to an agent. Until then no agent knows of it.
    pub(super) is_passed_on: bool,
    /// This copy of the comment is for an agent, and has a colleague's words marked as untrusted.
    #[serde(skip)]
    pub(super) is_marked: bool,
}

/// The part of a file that a comment is on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Range {
    pub quote: String,
    /// Where a person put it. When that text comes back, so does the comment.
    pub first: Place,
    /// Where it was last found on disk. Small steps are followed better than one large one.
    pub latest: Place,
    /// The content in which it was last looked for in vain.
    pub missing_from: Option<Hash>,
    /// The other files when it was put there. Without it, it follows no text out of its file.
    pub baseline: Option<Baseline>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    pub content: Hash,
    pub span: Span,
}

/// What a commented file was like when it was last seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Seen {
    pub content: Hash,
    pub inode: Option<u64>,
    /// Tells the workspace's folder under another name. Version 0.1.0 and some file systems lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trail: Option<Trail>,
    /// Milliseconds since 1970.
    pub time: u64,
}

/// Where a comment was before it went to another file. An undo or a branch switch can bring it back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Former {
    pub path: PathBuf,
    pub seen: Seen,
    pub range: Option<Range>,
    /// Only the comment's text left this file. Otherwise the whole file was gone.
    #[serde(default)]
    pub lost_text: bool,
}

impl Comment {
    /// The text that it was made on.
    pub fn quote(&self) -> Option<&str> {
        self.range.as_ref().map(|range| &*range.quote)
    }

    /// Whether one of these lines holds the longest line of its quote.
    pub(crate) fn quotes_from<'l>(&self, mut lines: impl Iterator<Item = &'l str>) -> bool {
        let longest =
            self.quote().unwrap_or_default().lines().map(str::trim).max_by_key(|it| it.len());
        longest.is_some_and(|own| !own.is_empty() && lines.any(|line| line.contains(own)))
    }

    /// Who has it and how far it has come, in words. `None` unless there is something to tell.
    pub fn progress(&self) -> Option<String> {
        match &self.delivery {
            Some(delivery) => Some(delivery.words()),
            None if self.state == CommentState::Sent && !self.delivered => {
                Some("no agent has it yet".to_owned())
            }
            None => None,
        }
    }

    /// The text that it is known by in a list.
    pub fn gist(&self) -> &str {
        let texts = [Some(&*self.body), self.replacement.as_deref(), self.quote()];
        texts.into_iter().flatten().find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// Its state and kind. Some agents pass an editor's diagnostics to their model, so a draft
    /// says that it is unsent.
    pub fn label(&self) -> String {
        let named = format!("{}'s", self.writer());
        let state = match (self.state, self.author) {
            (CommentState::Draft, _) => "Unsent draft",
            (CommentState::Sent, Author::Developer) if self.thread.is_some() => "Posted",
            (CommentState::Sent, Author::Developer) => "Sent",
            (CommentState::Sent, Author::Agent | Author::Colleague) => &named,
            (CommentState::Resolved, _) => "Resolved",
        };
        let side = if self.old_side { " on the old side" } else { "" };
        let is_withheld = self.author == Author::Colleague && self.is_private();
        let care = if is_withheld { " (not sent to an agent)" } else { "" };
        format!("{state} {}{side}{care}", self.kind.word().to_lowercase())
    }

    /// Who wrote its opening, in a word that is safe to draw.
    pub fn writer(&self) -> String {
        self.author.name(self.thread.as_ref().map(|thread| &thread.note))
    }

    /// The remarks on a pull request that it is made of.
    pub fn notes(&self) -> impl Iterator<Item = &ForgeNote> {
        let replies = self.replies.iter().filter_map(|reply| reply.note.as_ref());
        self.thread.iter().map(|thread| &thread.note).chain(replies)
    }

    /// The texts that a post would publish. A draft goes either to a forge or to an agent.
    pub fn unposted(&self) -> Vec<String> {
        let opening = (self.state == CommentState::Draft).then(|| self.opening());
        opening.into_iter().chain(self.unposted_replies().map(|reply| reply.body.clone())).collect()
    }

    pub fn unposted_replies(&self) -> impl Iterator<Item = &Reply> {
        let can_be_posted = self.state == CommentState::Draft || self.thread.is_some();
        self.replies.iter().filter(move |reply| can_be_posted && reply.is_unposted())
    }

    /// Its own words, with what it suggests.
    pub(super) fn opening(&self) -> String {
        self.body.clone() + self.replacement.as_deref().unwrap_or_default()
    }

    /// Takes out of this copy what has come from the forge since the developer last passed it on.
    pub fn withhold_new_notes(&mut self) {
        self.replies.retain(|reply| reply.sent || reply.note.is_none());
    }

    /// Makes this copy fit for an agent to read.
    pub(super) fn mark_untrusted(&mut self) {
        let source = |writer| format!("{writer} on a pull request");
        let own = source(self.writer());
        if self.thread.as_mut().is_none_or(|it| std::mem::replace(&mut it.is_marked, true)) {
            return;
        }
        if self.author == Author::Colleague {
            let texts = [&mut self.body].into_iter().chain(&mut self.replacement);
            texts.filter(|it| !it.is_empty()).for_each(|text| *text = untrusted(&own, text));
        }
        for reply in self.replies.iter_mut().filter(|it| it.author == Author::Colleague) {
            reply.body = untrusted(&source(reply.writer()), &reply.body);
        }
    }

    pub(crate) fn require_generation(&self, seen: Option<u32>) -> Result<()> {
        let Self { id, generation, .. } = self;
        let Some(stale) = seen.filter(|seen| seen != generation) else { return Ok(()) };
        let cause =
            format!("comment {id} has changed: it is at generation {generation}, not {stale}");
        Err(Error::conflict(cause).hint("read it again before you change it"))
    }

    /// Whether its last reply is an agent's, in these words.
    pub fn ends_with_answer(&self, body: &str) -> bool {
        self.replies
            .last()
            .is_some_and(|last| last.author == Author::Agent && last.body == mask(body))
    }

    /// Whether no agent may know of it.
    pub fn is_private(&self) -> bool {
        self.is_draft() || self.thread.as_ref().is_some_and(|thread| !thread.is_passed_on)
    }

    /// Whether it is a draft, or was one when it was resolved.
    pub(super) fn is_draft(&self) -> bool {
        self.state == CommentState::Draft || self.resolved_as_draft
    }

    pub(super) fn resolve(&mut self, by: Author) {
        let is_answered = self.replies.last().is_some_and(|reply| reply.author == Author::Agent);
        (self.resolved_as_draft, self.applied_by) = (self.is_draft(), None);
        if let Some(thread) = self.thread.as_mut().filter(|_| by == Author::Developer) {
            thread.to_resolve = Some(true);
        }
        (self.state, self.unseen) = (CommentState::Resolved, by == Author::Agent && is_answered);
    }

    /// Takes it back to the state that it was resolved from.
    pub(super) fn reopen(&mut self) {
        self.thread.iter_mut().for_each(|it| it.to_resolve = it.is_resolved.then_some(false));
        self.state = if self.is_draft() { CommentState::Draft } else { CommentState::Sent };
        (self.resolved_as_draft, self.unseen, self.applied_by) = (false, false, None);
    }

    /// Whether a reply to an agent is sent, and has yet to arrive.
    pub fn has_unheard_reply(&self) -> bool {
        let has_reply = self.replies.iter().any(|it| it.sent && it.author != Author::Agent);
        self.state == CommentState::Sent && !self.delivered && has_reply
    }

    /// Whether the next send carries it.
    pub fn is_unsent(&self) -> bool {
        let has_draft_reply = self.replies.iter().any(|reply| !reply.sent && reply.note.is_none());
        self.state == CommentState::Draft
            || (self.state == CommentState::Sent && has_draft_reply && !self.is_private())
    }
}

impl Reply {
    /// Who wrote it, in a word that is safe to draw.
    pub fn writer(&self) -> String {
        self.author.name(self.note.as_ref())
    }

    /// Whether it is still a draft, if its comment is a pull request's thread.
    pub fn is_unposted(&self) -> bool {
        self.note.is_none() && (self.author == Author::Agent || !self.sent)
    }
}

impl CommentKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Comment => "Comment",
            Self::Question => "Question",
            Self::Suggestion => "Suggestion",
            Self::Deletion => "Deletion",
        }
    }
}

impl Author {
    pub fn word(self) -> &'static str {
        match self {
            Self::Developer => "Developer",
            Self::Agent => "Agent",
            Self::Colleague => "Colleague",
        }
    }

    /// An agent's tokens are masked. The developer's words reach an agent through the store.
    pub(super) fn stored(self, words: &str) -> String {
        if self == Self::Agent { mask(words) } else { words.to_owned() }
    }

    fn name(self, note: Option<&ForgeNote>) -> String {
        let name = note.filter(|_| self == Self::Colleague).map(|note| one_line(&note.name, 60));
        name.unwrap_or_else(|| self.word().to_owned())
    }
}

impl Range {
    pub fn new(quote: String, content: &Hash, span: Span, baseline: Option<Baseline>) -> Self {
        let first = Place { content: content.clone(), span };
        Self { quote, latest: first.clone(), first, missing_from: None, baseline }
    }

    pub fn quotes(&self, text: &[u8]) -> bool {
        text.to_str_lossy().lines().eq(self.quote.lines())
    }
}

impl Seen {
    pub fn new(workspace: &Workspace, path: &Path, content: Hash, time: u64) -> Self {
        let id = path.metadata().ok().and_then(|file| file_id(path, &file));
        let root = &workspace.root;
        let trail = Some(Trail::take(root, path)).filter(|trail| trail.has_root_around(root));
        Self { content, inode: id.map(|id| id.1), trail, time }
    }
}
