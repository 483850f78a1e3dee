//! Opens reviews, round after round, and ends them.

use countersign_text::visible::visible;
use countersign_workspace::locks::{self, Lock};
use countersign_workspace::{Error, Result, Workspace, count, files};

use super::review::{Outcome, Review, ReviewDecision, ReviewFile};
use super::subject::{ReviewSubject, Reviewed};
use crate::ReviewId;
use crate::comments::{Comment, Comments, Feedback, Placed};
use crate::store::Store;

#[derive(Clone, Copy)]
pub struct Reviews<'a> {
    pub(crate) store: &'a Store,
}

impl Reviews<'_> {
    /// Opens a review, which stays open for as long as the lock is kept.
    pub fn open(&self, workspace: &Workspace, subject: ReviewSubject) -> Result<(Review, Lock)> {
        self.store.write(|| {
            let recent: Vec<Review> = self.store.select(
                "workspace = ? ORDER BY id DESC LIMIT 50",
                [workspace.root.to_string_lossy()],
            )?;
            let earlier =
                recent.iter().filter(|review| review.title == subject.title).find_map(|review| {
                    let decision = review.outcome.as_ref()?.decision;
                    (decision != ReviewDecision::Close).then_some((review, decision))
                });
            let earlier = earlier
                .filter(|(_, decision)| *decision != ReviewDecision::Approve)
                .map(|pair| pair.0);
            let mut files = Vec::new();
            for Reviewed { path, text, base } in subject.files {
                let before =
                    earlier.and_then(|review| review.files.iter().find(|file| file.path == path));
                let base = match (before, base) {
                    (Some(before), _) => Some(before.text.clone()),
                    (None, None) if earlier.is_none() => None,
                    (None, base) => Some(self.store.keep(&base.unwrap_or_default())?),
                };
                files.push(ReviewFile { path, text: self.store.keep(&text)?, base });
            }
            let (workspace, round) =
                (workspace.clone(), earlier.map_or(1, |review| review.round + 1));
            let review = self.store.insert(|id| {
                Ok(Review { id, workspace, title: subject.title, round, files, outcome: None })
            })?;
            let presence = locks::lock(&self.store.home, review.id)?;
            Ok((review, presence))
        })
    }

    pub fn get(&self, id: ReviewId) -> Result<Review> {
        self.store.get(id)
    }

    /// Closes each review whose asker has gone away. Its drafts stay for the next round.
    pub(crate) fn close_abandoned(&self) -> Result<()> {
        let open = self.store.values::<i64>("SELECT id FROM reviews WHERE open = 1", [])?;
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
    pub fn comments(&self, review: &Review) -> Result<Vec<Placed>> {
        let mut comments = Comments { store: self.store }.placed(&review.workspace)?;
        for file in review.files.iter().filter(|file| !review.workspace.contains(&file.path)) {
            comments.retain(|placed| placed.comment.path.as_ref() != Some(&file.path));
            comments.extend(
                Comments { store: self.store }.placed(&Workspace { root: file.path.clone() })?,
            );
        }
        let order: std::collections::HashMap<_, _> =
            review.files.iter().map(|file| &file.path).zip(1..).collect();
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
        self.store.write(|| {
            let review = self.get(id)?;
            if let Some(outcome) = &review.outcome {
                return Err(Error::conflict(format!(
                    "review {id} has ended: {}",
                    outcome.decision.words()
                )));
            }
            let mut comments = self.comments(&review)?;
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
            Comments { store: self.store }.mark_sent(&feedback, false)?;
            let outcome = outcome(&review, decision, note, &feedback);
            self.store.put(&Review { outcome: Some(outcome.clone()), ..review })?;
            Ok(outcome)
        })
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
    Outcome { decision, markdown, json, carried: carried.collect() }
}
