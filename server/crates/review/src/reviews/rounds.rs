//! Opens reviews, round after round, and ends them.

use std::path::PathBuf;

use super::listing::Listing;
use super::review::{Outcome, Review, ReviewDecision, ReviewFile};
use super::shown::{changed_since_shown, store_shown};
use super::subject::ReviewSubject;
use super::versions::Versions;
use crate::ReviewId;
use crate::comments::{Author, Comment, CommentKind, Comments, Feedback, NewComment, Placed};
use crate::delivery::Deliveries;
use crate::store::Store;
use countersign_text::visible::visible;
use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Error, Result, Workspace, count, files};

#[derive(Clone, Copy)]
pub struct Reviews<'a> {
    pub(crate) store: &'a Store,
}

impl Reviews<'_> {
    /// Opens a review, which stays open for as long as the lock is kept.
    pub fn open(&self, workspace: &Workspace, subject: ReviewSubject) -> Result<(Review, Lock)> {
        let (review, versions) = self.prepare(workspace, subject)?;
        self.store.write(|| {
            let review = self.add(review, &versions)?;
            locks::lock(&self.store.home, review.id).map(|presence| (review, presence))
        })
    }

    /// Opens a review that nobody waits for. If its series has such a one open, that one goes on,
    /// with this subject.
    pub fn start(&self, workspace: &Workspace, subject: ReviewSubject) -> Result<Review> {
        let (review, versions) = self.prepare(workspace, subject)?;
        self.store.write(|| {
            let is_same = |open: &Review| {
                open.stays_open && (&open.workspace, &open.series) == (workspace, &review.series)
            };
            let Some(open) = self.pending(workspace)?.into_iter().find(is_same) else {
                return self.add(Review { stays_open: true, ..review }, &versions);
            };
            let Review { title, description, comparison, .. } = review;
            let review = Review { title, description, comparison, ..open };
            self.store.put(&review).map(|()| review)
        })
    }

    /// The review that a subject makes, as yet without its id, and its files as they are.
    fn prepare(&self, workspace: &Workspace, subject: ReviewSubject) -> Result<(Review, Versions)> {
        let ReviewSubject { title, description, series, comparison, paths, files: named } = subject;
        let decided = "workspace = ? AND record ->> 'series' = ? AND record ->> '$.outcome.decision' <> 'close' ORDER BY id DESC LIMIT 1";
        let earlier = self
            .store
            .select::<Review>(decided, [&*workspace.root.to_string_lossy(), &series])?
            .pop();
        let earlier = earlier.filter(|it| {
            it.outcome.as_ref().is_some_and(|it| it.decision != ReviewDecision::Approve)
        });
        let file = |(path, text): (PathBuf, Vec<u8>)| {
            let before =
                |earlier: &Review| match earlier.files.iter().find(|file| file.path == path) {
                    Some(before) => Ok(before.text.clone()),
                    None => self.store.keep(b""),
                };
            let (base, text) = (earlier.as_ref().map(before).transpose()?, self.store.keep(&text)?);
            Ok(ReviewFile { path, text, base, modes: None, renamed_from: None, note: None })
        };
        let review = Review {
            id: ReviewId::from(0),
            workspace: workspace.clone(),
            round: earlier.as_ref().map_or(1, |review| review.round + 1),
            earlier: earlier.as_ref().map(|review| review.id),
            first: earlier.as_ref().map(Review::rounds),
            files: self
                .store
                .write_quietly(|| named.into_iter().map(file).collect::<Result<_>>())?,
            stays_open: false,
            shown: None,
            outcome: None,
            title,
            description,
            series,
            comparison,
            paths,
        };
        let versions = self.versions(&review, None)?;
        versions.require_changes(&review.title).map(|()| (review, versions))
    }

    fn add(&self, review: Review, versions: &Versions) -> Result<Review> {
        self.store.insert(|id| {
            Ok(Review { id, shown: Some(store_shown(self.store, versions)?), ..review })
        })
    }

    /// Both sides of each file now. With the start of a `commit`'s id, those of that commit alone.
    pub fn versions(&self, review: &Review, commit: Option<&str>) -> Result<Versions> {
        Versions::of(self.store, review, commit)
    }

    /// What is left to read of `versions`. An `earlier` listing saves work.
    pub fn list(&self, review: &Review, versions: Versions, earlier: &Listing) -> Result<Listing> {
        Listing::new(self.store, review, versions, earlier)
    }

    /// All of a review's files as they are now.
    pub fn listing(&self, review: &Review) -> Result<Listing> {
        self.list(review, self.versions(review, None)?, &Listing::default())
    }

    /// The files of a listing that have changed since the developer was shown them.
    pub fn changed_since_shown(&self, review: &Review, listing: &Listing) -> Result<Vec<PathBuf>> {
        changed_since_shown(self.store, review, listing)
    }

    /// Remembers that the developer has just been shown all of this listing.
    pub fn note_shown(&self, review: &Review, listing: &Listing) -> Result<()> {
        if self.store.home.inside_run || review.outcome.is_some() || listing.commit().is_some() {
            return Ok(());
        }
        let shown = Some(store_shown(self.store, &listing.versions)?);
        if shown == review.shown {
            return Ok(());
        }
        self.store.write(|| self.store.put(&Review { shown, ..self.get(review.id)? }))
    }

    /// The workspace's reviews, open or not, newest first.
    pub fn recent(&self, workspace: &Workspace) -> Result<Vec<Review>> {
        self.store.select("workspace = ? ORDER BY id DESC", [workspace.root.to_string_lossy()])
    }

    pub fn get(&self, id: ReviewId) -> Result<Review> {
        self.store.get(id)
    }

    /// Closes each review whose asker has gone away. Its drafts stay for the next round.
    pub(crate) fn close_abandoned(&self) -> Result<()> {
        let open = self.store.values::<i64>(
            "SELECT id FROM reviews WHERE open = 1 AND record ->> 'stays_open' IS NOT 1",
            [],
        )?;
        for id in open.into_iter().map(ReviewId::from) {
            if !locks::is_held(&self.store.home, id) {
                self.store.update(id, |review: &mut Review| {
                    let nothing =
                        Feedback { workspace: review.workspace.clone(), comments: Vec::new() };
                    let closed = outcome(review, ReviewDecision::Close, None, &nothing);
                    review.outcome.get_or_insert(closed);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    pub fn is_any_open(&self) -> Result<bool> {
        Ok(!self
            .store
            .values::<bool>("SELECT 1 FROM reviews WHERE open = 1 LIMIT 1", [])?
            .is_empty())
    }

    /// The open reviews of this workspace, or of any of its files.
    pub fn pending(&self, workspace: &Workspace) -> Result<Vec<Review>> {
        let mut open: Vec<Review> = self.store.select("open = 1 ORDER BY id", [])?;
        open.retain(|review| {
            review.workspace.overlaps(workspace)
                || review.files.iter().any(|file| workspace.contains(&file.path))
        });
        Ok(open)
    }

    /// The unresolved comments on the whole review, then on each of its files in order.
    pub fn comments(&self, review: &Review, versions: &Versions) -> Result<Vec<Placed>> {
        let mut comments = Comments { store: self.store }.placed(&review.workspace)?;
        for file in review.files.iter().filter(|file| !review.workspace.contains(&file.path)) {
            comments.retain(|placed| placed.comment.path.as_ref() != Some(&file.path));
            comments.extend(
                Comments { store: self.store }.placed(&Workspace { root: file.path.clone() })?,
            );
        }
        let order: std::collections::HashMap<_, _> = versions.paths().zip(1..).collect();
        let rank = |placed: &Placed| {
            placed.comment.path.as_ref().map_or(Some(0), |path| order.get(path).copied())
        };
        comments.retain(|placed| rank(placed).is_some());
        comments.sort_by_key(rank);
        Ok(comments)
    }

    /// Ends a review. Any decision but closing carries its drafts, so none is left behind unread:
    /// an approval with drafts or a note is an approval with notes.
    pub fn decide(
        &self,
        id: ReviewId,
        decision: ReviewDecision,
        note: Option<&str>,
    ) -> Result<Outcome> {
        if decision != ReviewDecision::Close {
            self.store.home.require_developer("decide a review")?;
        }
        let note = note.filter(|note| !note.trim().is_empty());
        files::check_size("the note", note.map_or(0, str::len), crate::comments::LIMIT)?;
        self.close_abandoned()?;
        let review = self.get(id)?;
        let listing = match self.listing(&review) {
            // A review whose branch is gone can still be closed.
            Err(_) if decision == ReviewDecision::Close => Listing::default(),
            listing => listing?,
        };
        if decision.approves() && review.outcome.is_none() {
            self.require_shown(&review, &listing)?;
        }
        self.store.write(|| {
            let mut review = self.get(id)?;
            if let Some(outcome) = &review.outcome {
                return Err(Error::conflict(format!(
                    "review {id} has ended: {}",
                    outcome.decision.words()
                )));
            }
            let mut comments = self.comments(&review, &listing.versions)?;
            comments.retain(|placed| {
                decision != ReviewDecision::Close
                    && (placed.comment.is_unsent() || !placed.comment.delivered)
            });
            let decision = match decision {
                ReviewDecision::Approve if note.is_some() || !comments.is_empty() => {
                    ReviewDecision::ApproveWithNotes
                }
                other => other,
            };
            let feedback = Feedback { workspace: review.workspace.clone(), comments };
            match review.stays_open {
                true => drop(Deliveries { store: self.store }.send(&feedback, None)?),
                false => Comments { store: self.store }.mark_sent(&feedback, false)?,
            }
            let mut outcome = outcome(&review, decision, note, &feedback);
            if let Some(note) = note.filter(|_| review.stays_open) {
                self.send_note(&review, note)?;
            }
            if review.comparison.is_some() {
                outcome.unread = listing.left();
                review.files = listing.versions.stored(self.store)?;
            }
            self.store.put(&Review { outcome: Some(outcome.clone()), ..review })?;
            Ok(outcome)
        })
    }

    /// Ends a review whose verdict has gone to a forge. Nothing goes to an agent.
    pub fn end_as_posted(&self, id: ReviewId, decision: ReviewDecision) -> Result<()> {
        let listing = self.listing(&self.get(id)?).unwrap_or_default();
        let ended = self.store.update(id, |review: &mut Review| {
            if review.outcome.is_none() {
                let nothing =
                    Feedback { workspace: review.workspace.clone(), comments: Vec::new() };
                review.files = listing.versions.stored(self.store)?;
                review.outcome = Some(Outcome {
                    unread: listing.left(),
                    ..outcome(review, decision, None, &nothing)
                });
            }
            Ok(())
        });
        ended.map(drop)
    }

    /// Refuses, once, if something has changed since it was shown.
    pub fn require_shown(&self, review: &Review, listing: &Listing) -> Result<()> {
        let changed = self.changed_since_shown(review, listing)?;
        let names = Vec::from_iter(changed.iter().take(5).map(|path| review.workspace.name(path)));
        let names = match changed.len().saturating_sub(5) {
            _ if names.is_empty() => return Ok(()),
            0 => names.join(", "),
            more => format!("{} and {more} more", names.join(", ")),
        };
        self.note_shown(review, listing)?;
        let cause = format!(
            "review {} is not approved, since this changed after it was shown: {names}",
            review.id
        );
        Err(Error::conflict(cause).hint("read it, and then approve again").terminal_hint(format!(
            "see it with `countersign show {}`, and then approve again",
            review.id
        )))
    }

    /// With nobody waiting for the decision, its note reaches an agent as a comment on the whole review.
    fn send_note(&self, review: &Review, note: &str) -> Result<()> {
        let (comments, workspace) = (Comments { store: self.store }, review.workspace.clone());
        let (kind, author) = (CommentKind::Comment, Author::Developer);
        let added = comments.add(
            &workspace,
            NewComment { target: None, kind, author, body: note.to_owned(), replacement: None },
        )?;
        let feedback = Feedback { workspace, comments: comments.place_in(vec![added], None)? };
        Deliveries { store: self.store }.send(&feedback, None).map(drop)
    }

    /// Names the drafts that are still unsent once a review has ended, if there are any.
    pub fn left_behind(&self, id: ReviewId) -> Result<Option<String>> {
        let workspace = self.get(id)?.workspace;
        let drafts = Comments { store: self.store }.drafts(&workspace)?.comments;
        let name = |Placed { comment, .. }: &Placed| match &comment.path {
            Some(path) => format!("{} on {}", comment.id, workspace.name(path)),
            None => comment.id.to_string(),
        };
        let names = Vec::from_iter(drafts.iter().map(name)).join(", ");
        Ok((!drafts.is_empty())
            .then(|| format!("It leaves {} unsent: {names}", count(drafts.len(), "draft"))))
    }

    /// Call this once whoever asked has the feedback. Until then the next agent is handed it.
    pub fn mark_delivered(&self, outcome: &Outcome) -> Result<()> {
        self.store.write(|| {
            for (id, generation) in &outcome.carried {
                let stored = self.store.find::<Comment>(*id)?;
                if let Some(mut comment) = stored.filter(|now| now.generation == *generation) {
                    comment.delivered = true;
                    self.store.put(&comment)?;
                }
            }
            Ok(())
        })
    }
}

fn outcome(
    review: &Review,
    decision: ReviewDecision,
    note: Option<&str>,
    feedback: &Feedback,
) -> Outcome {
    let title = format!("# Review of {}: {}\n", review.title, decision.words());
    let parts = [
        title,
        note.map(|note| format!("{}\n", visible(note.trim_end()))).unwrap_or_default(),
        feedback.markdown(),
    ];
    let markdown = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
    let json = serde_json::json!({
        "id": review.id, "round": review.round, "decision": decision, "note": note, "comments": feedback.listed(),
    });
    let comments = feedback.comments.iter().map(|placed| &placed.comment);
    let carried =
        comments.map(|comment| (comment.id, comment.generation + u32::from(comment.is_unsent())));
    Outcome { decision, markdown, json, unread: 0, carried: carried.collect() }
}
