//! Keeps comments in step with the threads of a pull request. It talks to no forge.

use countersign_workspace::{Result, Workspace};

use super::comment::{Author, Comment, CommentKind, CommentState, ForgeNote, ForgeThread, Reply};
use super::place::Placed;
use super::target::Target;
use super::threads::{Comments, NewComment};
use crate::CommentId;
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct ForgeThreads<'a> {
    pub(crate) store: &'a Store,
}

/// A remark that stands on the forge.
#[derive(Clone, Debug)]
pub struct Published {
    pub note: ForgeNote,
    /// The developer, if it was written under their own account.
    pub author: Author,
    pub body: String,
}

/// The start of a thread that is new here.
pub struct NewThread {
    pub first: Published,
    pub target: Option<Target>,
    pub is_on_old_side: bool,
    pub replacement: Option<String>,
}

impl ForgeThreads<'_> {
    /// The workspace's comments that are threads of the request at this address, resolved or not.
    pub fn of(&self, workspace: &Workspace, request: &str) -> Result<Vec<Comment>> {
        let condition = "workspace = ? AND record ->> '$.thread.request' = ? ORDER BY id";
        self.store.select(condition, [&*workspace.root.to_string_lossy(), request])
    }

    /// The same in every workspace, since a request can be opened in several work trees.
    pub fn everywhere(&self, request: &str) -> Result<Vec<Comment>> {
        self.store.select("record ->> '$.thread.request' = ?", [request])
    }

    pub fn add(&self, workspace: &Workspace, request: &str, new: NewThread) -> Result<Comment> {
        let NewThread { first, target, is_on_old_side, replacement } = new;
        // A forge's texts may be empty or longer than ours, so they are put in after the checks.
        let (kind, body) = (CommentKind::Comment, "…".to_owned());
        let new = NewComment { target, kind, author: first.author, body, replacement: None };
        self.store.write(|| {
            let mut comment = match is_on_old_side {
                true => self.comments().add_on_old_side(workspace, new)?,
                false => self.comments().add(workspace, new)?,
            };
            set_opening(&mut comment, first.body, replacement);
            become_thread(&mut comment, request, first.note);
            self.store.put(&comment).map(|()| comment)
        })
    }

    /// Takes over a colleague's edit of a thread's opening, and of what it suggests. No agent reads
    /// the new words until the developer passes the thread on again.
    pub fn rewrite(&self, id: CommentId, new: NewThread) -> Result<()> {
        let NewThread { first, target, replacement, .. } = new;
        // Its words can differ from the note's without an edit, as when they name a file that is not here.
        let old = self.store.get::<Comment>(id)?;
        if (&old.body, old.kind, &replacement) == (&first.body, CommentKind::Comment, &None) {
            return Ok(());
        }
        // A suggestion can now be for other lines.
        let target = target.filter(|_| replacement.is_some());
        self.store.write(|| {
            self.change(id, |comment| {
                set_opening(comment, first.body, replacement);
                comment.range.take_if(|_| target.is_some());
                comment.thread.iter_mut().for_each(|thread| thread.is_passed_on = false);
                comment.delivered = true;
            })?;
            target.map_or(Ok(()), |target| self.comments().place(id, &target).map(drop))
        })
    }

    /// Adds a reply from the forge, which opens its thread again, or takes over an edit of one.
    /// Either way no agent reads the new words until the developer passes the thread on again.
    pub fn bring(&self, id: CommentId, remark: Published) -> Result<()> {
        let Published { note, author, body } = remark;
        self.change(id, |comment| {
            let known = comment.replies.iter_mut().find(|it| it.note.as_ref() == Some(&note));
            match known {
                Some(reply) => (reply.body, reply.sent) = (body, false),
                None => {
                    comment.replies.push(Reply { author, body, sent: false, note: Some(note) });
                    comment.reopen();
                    comment.thread.iter_mut().for_each(|thread| thread.to_resolve = None);
                }
            }
        })
    }

    /// Records whether the forge has the thread resolved. The comment follows, unless that would
    /// hide a reply that is still to be posted.
    pub fn set_resolved(&self, id: CommentId, is_resolved: bool) -> Result<()> {
        self.change(id, |comment| {
            if !is_resolved {
                comment.reopen();
            } else if comment.unposted().is_empty() {
                comment.state = CommentState::Resolved;
            }
            if let Some(thread) = &mut comment.thread {
                (thread.is_resolved, thread.to_resolve) = (is_resolved, None);
            }
        })
    }

    /// Records that these of a comment's [`Comment::unposted`] texts now stand on the forge as
    /// `note`. One that was rewritten meanwhile stays a draft.
    pub fn mark_posted(
        &self,
        id: CommentId,
        workspace: &Workspace,
        request: &str,
        texts: &[String],
        note: &ForgeNote,
    ) -> Result<()> {
        if self.store.find::<Comment>(id)?.is_none() {
            return Ok(());
        }
        self.change(id, |comment| {
            let mut texts = texts.iter().peekable();
            if comment.thread.is_none() {
                if texts.next() != Some(&comment.opening()) {
                    return;
                }
                // It may have been made in an editor that has only a folder of the work tree open.
                comment.workspace = workspace.clone();
                become_thread(comment, request, note.clone());
            }
            for reply in comment.replies.iter_mut().filter(|reply| reply.note.is_none()) {
                if texts.next_if(|text| **text == reply.body).is_some() {
                    reply.note = Some(note.clone());
                }
            }
        })
    }

    /// Remembers the review in which a new comment was made, so that it is posted to no other.
    pub fn note_series(&self, id: CommentId, series: &str) -> Result<()> {
        self.store.write(|| {
            self.store.put(&Comment { series: Some(series.to_owned()), ..self.store.get(id)? })
        })
    }

    /// A comment in the text on which it was made.
    pub fn as_made(&self, comment: &Comment) -> Result<Option<Placed>> {
        let Some(range) = &comment.range else { return Ok(None) };
        self.place(comment, &self.store.content(&range.first.content)?)
    }

    /// A comment in any text, whichever side it was made on.
    pub fn place(&self, comment: &Comment, text: &[u8]) -> Result<Option<Placed>> {
        let comment = Comment { old_side: false, ..comment.clone() };
        Ok(self.comments().place_in(vec![comment], Some(text))?.pop())
    }

    fn change(&self, id: CommentId, change: impl FnOnce(&mut Comment)) -> Result<()> {
        let changed = self.store.update(id, |comment: &mut Comment| {
            comment.generation += 1;
            change(comment);
            Ok(())
        });
        changed.map(drop)
    }

    fn comments(&self) -> Comments<'_> {
        Comments { store: self.store }
    }
}

fn set_opening(comment: &mut Comment, body: String, replacement: Option<String>) {
    comment.kind = match replacement.as_deref() {
        Some("") => CommentKind::Deletion,
        Some(_) => CommentKind::Suggestion,
        None => CommentKind::Comment,
    };
    (comment.body, comment.replacement) = (body, replacement.filter(|it| !it.is_empty()));
}

fn become_thread(comment: &mut Comment, request: &str, note: ForgeNote) {
    let is_passed_on = !comment.is_private();
    if comment.state == CommentState::Draft {
        comment.state = CommentState::Sent;
    }
    (comment.delivered, comment.resolved_as_draft) = (comment.delivered || !is_passed_on, false);
    let (request, to_resolve) = (request.to_owned(), None);
    let thread = ForgeThread {
        request,
        note,
        is_resolved: false,
        to_resolve,
        is_passed_on,
        is_marked: false,
    };
    comment.thread = Some(Box::new(thread));
}
