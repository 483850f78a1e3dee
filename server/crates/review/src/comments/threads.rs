//! Comments and their threads.

use std::path::Path;

use bstr::ByteSlice;
use countersign_workspace::baseline::Baseline;
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Error, Hash, Result, Workspace, fail, files};

use super::comment::{Author, Comment, CommentKind, CommentState, Range, Reply, Seen};
use super::departure::baseline;
use super::progress::DeliveryState;
use super::target::Target;
use crate::store::{Store, within};
use crate::{CommentId, RunId};

/// The longest comment, reply or note.
pub const LIMIT: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct NewComment {
    /// `None` for the whole review.
    pub target: Option<Target>,
    pub kind: CommentKind,
    pub author: Author,
    pub body: String,
    pub replacement: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Comments<'a> {
    pub(crate) store: &'a Store,
}

impl Comments<'_> {
    pub fn add(&self, workspace: &Workspace, new: NewComment) -> Result<Comment> {
        let NewComment { target, kind, author, body, replacement } = new;
        let edits = matches!(kind, CommentKind::Suggestion | CommentKind::Deletion);
        if edits && target.as_ref().is_none_or(|target| target.span.is_none()) {
            fail!("a suggestion or a deletion needs a range");
        }
        if (kind == CommentKind::Suggestion) != replacement.is_some() {
            fail!("a suggestion, and no other kind of comment, has a replacement");
        }
        check_text(&body, edits)?;
        check_text(replacement.as_deref().unwrap_or(""), true)?;
        let body = author.stored(&body);
        let baseline =
            target.as_ref().and_then(|it| baseline(workspace, self.store.home.now(), it));
        let linked = Repository::around(&workspace.root).filter(|it| it.main_root() != it.root);
        self.store.insert(|id| {
            let mut comment = Comment {
                id,
                main_root: linked.map(|it| it.main_root().to_owned()),
                workspace: workspace.clone(),
                path: None,
                kind,
                author,
                body,
                replacement,
                replies: Vec::new(),
                state: if author == Author::Agent {
                    CommentState::Sent
                } else {
                    CommentState::Draft
                },
                generation: 1,
                delivered: author == Author::Agent,
                delivery: None,
                thread: None,
                series: None,
                old_side: false,
                unseen: false,
                resolved_as_draft: false,
                applied_by: None,
                range: None,
                seen: None,
                former: None,
            };
            target.map_or(Ok(()), |target| self.put_on(&mut comment, &target, baseline))?;
            Ok(comment)
        })
    }

    /// Adds a comment whose target is the old side of a diff, such as a removed line.
    pub fn add_on_old_side(&self, workspace: &Workspace, new: NewComment) -> Result<Comment> {
        if matches!(new.kind, CommentKind::Suggestion | CommentKind::Deletion) {
            fail!("the old side cannot be changed, so it takes no suggestion");
        }
        self.store.write(|| {
            let comment = Comment { old_side: true, seen: None, ..self.add(workspace, new)? };
            self.store.put(&comment).map(|()| comment)
        })
    }

    pub fn get(&self, id: CommentId) -> Result<Comment> {
        let comment = self.readable(self.store.get(id)?);
        comment.ok_or_else(|| Error::new(format!("there is no comment {id}")))
    }

    /// What this process may read of a comment. Inside a run, that is only what has been sent.
    pub(super) fn readable(&self, mut comment: Comment) -> Option<Comment> {
        if self.store.home.inside_run {
            require_visible(&comment, Author::Agent).ok()?;
            comment.replies.retain(|reply| reply.sent);
            comment.mark_untrusted();
        }
        Some(comment)
    }

    /// Rewrites a draft or, in a pull request's thread, the newest reply that is not posted. With a
    /// `generation`, only if nobody has changed it since that one.
    pub fn edit(&self, id: CommentId, generation: Option<u32>, body: &str) -> Result<Comment> {
        self.change(id, generation, |comment| {
            if let Some(at) = draft_reply(comment) {
                body.clone_into(&mut comment.replies[at].body);
                return check_text(body, false);
            }
            check_text(
                body,
                matches!(comment.kind, CommentKind::Suggestion | CommentKind::Deletion),
            )?;
            require_draft(comment)?;
            body.clone_into(&mut comment.body);
            Ok(())
        })
    }

    /// Rewrites what a draft suggestion puts in place of its range.
    pub fn edit_replacement(
        &self,
        id: CommentId,
        generation: Option<u32>,
        text: &str,
    ) -> Result<Comment> {
        check_text(text, true)?;
        self.change(id, generation, |comment| {
            require_draft(comment)?;
            let Some(replacement) = &mut comment.replacement else {
                fail!("comment {id} is not a suggestion");
            };
            text.clone_into(replacement);
            Ok(())
        })
    }

    /// A reply of the developer's opens a resolved thread again, and waits for the next send.
    /// An agent that gives its last answer once more adds nothing.
    pub fn reply(&self, id: CommentId, author: Author, body: &str) -> Result<Comment> {
        check_text(body, false)?;
        self.change(id, None, |comment| {
            require_visible(comment, author)?;
            if author == Author::Agent && comment.ends_with_answer(body) {
                return Ok(());
            }
            match (comment.state, author) {
                (CommentState::Resolved, Author::Developer) => comment.reopen(),
                (CommentState::Resolved, Author::Agent) => comment.unseen = true,
                _ => {}
            }
            comment.replies.push(Reply {
                author,
                body: author.stored(body),
                sent: author == Author::Agent,
                note: None,
            });
            Ok(())
        })
    }

    /// The developer also dismisses an answer by resolving its comment again.
    pub fn resolve(&self, id: CommentId, generation: Option<u32>, by: Author) -> Result<Comment> {
        self.change(id, generation, |comment| {
            require_visible(comment, by)?;
            if by == Author::Agent && comment.is_unsent() {
                fail!("the developer is still writing on comment {id}");
            }
            if by == Author::Agent && comment.has_unheard_reply() {
                let cause = format!("comment {id} stays open: the developer has sent a new reply");
                return Err(Error::conflict(cause).hint("read it among the open comments first"));
            }
            comment.resolve(by);
            Ok(())
        })
    }

    /// A draft becomes a draft again. Any other comment of the developer's goes to its agent again.
    pub fn reopen(&self, id: CommentId) -> Result<Comment> {
        self.store.home.require_developer("reopen a comment")?;
        self.change(id, None, |comment| {
            if comment.state != CommentState::Resolved {
                return Err(Error::conflict(format!("comment {id} is not resolved")));
            }
            comment.reopen();
            comment.delivered = comment.author == Author::Agent || comment.thread.is_some();
            if let Some(delivery) = comment.delivery.as_mut().filter(|_| !comment.delivered) {
                delivery.state = DeliveryState::NextStep;
            }
            Ok(())
        })
    }

    /// Resolves a comment whose change this run has made.
    pub(crate) fn mark_applied(&self, comment: &Comment, run: RunId) -> Result<Comment> {
        self.change(comment.id, Some(comment.generation), |comment| {
            comment.resolve(Author::Developer);
            comment.applied_by = Some(run);
            Ok(())
        })
    }

    /// The comment whose change this run has made, unless it was resolved or reopened by hand since.
    pub(crate) fn applied_by(&self, run: RunId) -> Result<Option<Comment>> {
        Ok(self.store.select("record ->> 'applied_by' = ?", [run.to_string()])?.pop())
    }

    /// Has an applied comment resolved if its change `stands`, and else open.
    pub(crate) fn follow_change(&self, applied: &Comment, stands: bool) -> Result<()> {
        if (applied.state == CommentState::Resolved) != stands {
            self.change(applied.id, Some(applied.generation), |comment| {
                if stands {
                    comment.resolve(Author::Developer)
                } else {
                    comment.reopen()
                }
                comment.applied_by = applied.applied_by;
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Of a pull request's thread, it deletes only the newest reply that is not posted.
    pub fn delete(&self, id: CommentId, generation: Option<u32>) -> Result<()> {
        self.store.home.require_developer("delete a comment")?;
        self.store.write(|| {
            let mut comment = self.change(id, generation, |_| Ok(()))?;
            match draft_reply(&comment) {
                Some(at) => drop(comment.replies.remove(at)),
                None if comment.thread.is_some() => {
                    let cause = format!("comment {id} stands on a pull request");
                    return Err(Error::conflict(cause).hint("resolve it instead"));
                }
                None => return self.store.delete::<Comment>(id),
            }
            self.store.put(&comment)
        })
    }

    /// Puts a comment on other text, by hand. It keeps its quote.
    pub fn place(&self, id: CommentId, target: &Target) -> Result<Comment> {
        let baseline = baseline(&self.get(id)?.workspace, self.store.home.now(), target);
        self.change(id, None, |comment| self.put_on(comment, target, baseline))
    }

    /// Keys the comments of a renamed file, or of all in a renamed folder, by the new path.
    pub fn rename_file(&self, from: &Path, to: &Path) -> Result<()> {
        self.store.write(|| {
            for mut comment in self.in_view(from)? {
                let Some(Ok(rest)) = comment.path.as_ref().map(|path| path.strip_prefix(from))
                else {
                    continue;
                };
                comment.path = Some(to.components().chain(rest.components()).collect());
                self.store.put(&comment)?;
            }
            Ok(())
        })
    }

    /// The unresolved comments on what lies under `root`, or made there on something else.
    pub(super) fn open(&self, root: &Path) -> Result<Vec<Comment>> {
        self.open_that(root, "true")
    }

    /// Those of them that meet an SQL `condition`.
    pub(super) fn open_that(&self, root: &Path, condition: &str) -> Result<Vec<Comment>> {
        let condition = format!("{} AND {condition} ORDER BY id", is_open_in_root());
        self.store.select(&condition, [root.to_string_lossy()])
    }

    /// The unresolved ones, and then those with an answer that the developer has yet to dismiss.
    pub(super) fn in_view(&self, root: &Path) -> Result<Vec<Comment>> {
        Ok([self.open(root)?, self.store.select(&is_unseen_in_root(), [root.to_string_lossy()])?]
            .concat())
    }

    /// The workspace's resolved comments, newest first.
    pub fn resolved(&self, workspace: &Workspace, limit: u32) -> Result<Vec<Comment>> {
        let condition = format!("open = 0 AND {} ORDER BY id DESC LIMIT {limit}", is_in_root());
        self.store.select(&condition, [workspace.root.to_string_lossy()])
    }

    /// Changes whenever one of the comments of [`Self::by_file`] does, and is quick to compute.
    pub fn digest(&self, workspace: &Workspace) -> Result<Hash> {
        let [open, unseen] = [is_open_in_root(), is_unseen_in_root()]
            .map(|condition| format!("SELECT record FROM comments WHERE {condition}"));
        let sql = format!("{open} UNION ALL {unseen}");
        let records = self.store.values::<String>(&sql, [workspace.root.to_string_lossy()])?;
        Ok(Hash::of(records.concat().as_bytes()))
    }

    fn put_on(
        &self,
        comment: &mut Comment,
        target: &Target,
        baseline: Option<Baseline>,
    ) -> Result<()> {
        files::check_size(target.path.display(), target.text.len(), files::FILE_LIMIT)?;
        let content = self.store.keep(&target.text)?;
        let quote = comment.range.take().map(|range| range.quote);
        comment.range = target.span.clone().map(|span| {
            let quote =
                quote.unwrap_or_else(|| target.text[span.clone()].to_str_lossy().into_owned());
            Range::new(quote, &content, span, baseline)
        });
        comment.seen =
            Some(Seen::new(&comment.workspace, &target.path, content, self.store.home.now()));
        (comment.path, comment.former, comment.old_side) = (Some(target.path.clone()), None, false);
        Ok(())
    }

    fn change(
        &self,
        id: CommentId,
        generation: Option<u32>,
        change: impl FnOnce(&mut Comment) -> Result<()>,
    ) -> Result<Comment> {
        self.store.update(id, |comment: &mut Comment| {
            comment.require_generation(generation)?;
            comment.generation += 1;
            change(comment)
        })
    }
}

/// SQL for "the comment lies under `?1` or was made there".
fn is_in_root() -> String {
    format!("(workspace = ?1 OR {})", within("path", "?1"))
}

pub(super) fn is_open_in_root() -> String {
    format!("open = 1 AND {}", is_in_root())
}

fn is_unseen_in_root() -> String {
    format!("open = 0 AND {} AND record ->> 'unseen'", is_in_root())
}

/// Where the newest reply that is not posted stands, in a pull request's thread.
fn draft_reply(comment: &Comment) -> Option<usize> {
    comment.thread.as_ref().and(comment.replies.iter().rposition(Reply::is_unposted))
}

fn require_draft(comment: &Comment) -> Result<()> {
    match comment.state {
        CommentState::Draft => Ok(()),
        _ if comment.thread.is_some() => {
            Err(Error::conflict(format!("comment {} stands on a pull request", comment.id))
                .hint("reply to it instead"))
        }
        _ if comment.is_private() => {
            Err(Error::conflict(format!("comment {} is resolved", comment.id))
                .hint("reopen it first"))
        }
        _ => Err(Error::conflict(format!("comment {} was already sent", comment.id))
            .hint("reply to it instead")),
    }
}

fn check_text(text: &str, may_be_empty: bool) -> Result<()> {
    if text.trim().is_empty() && !may_be_empty {
        fail!("the comment is empty");
    }
    files::check_size("the comment", text.len(), LIMIT)
}

/// An agent does not know of drafts.
fn require_visible(comment: &Comment, to: Author) -> Result<()> {
    if to == Author::Agent && comment.is_private() {
        fail!("there is no comment {}", comment.id);
    }
    Ok(())
}
