//! Publishes a post. Each call is recorded before it is made, so that it can be settled afterwards.

use countersign_review::reviews::ReviewDecision;
use countersign_workspace::{Error, Result, count};

use crate::forge::{NewReview, PostVerdict};
use crate::http::Answer;
use crate::link::Link;
use crate::placing::Destination;
use crate::post::{Entry, Post};
use crate::record::{Attempt, Expected, Opened};
use crate::settle::{account_for, is_same_text, settle, spot};

impl Post<'_> {
    /// Returns a sentence on what was done. A verdict also ends the review here. If it
    /// [may repeat](Self::may_repeat) something, the developer must have agreed to that.
    pub fn publish(self) -> Result<String> {
        let (mut opened, name) = (self.opened.clone(), self.name());
        if let Some(unanswered) = opened.attempt.take_if(|_| self.may_repeat()) {
            opened.abandoned.extend(unanswered.expected.into_iter().map(|it| it.text));
        }
        let decision = match self.summary.verdict {
            PostVerdict::Comment => None,
            PostVerdict::Approve => Some(ReviewDecision::Approve),
            PostVerdict::RequestChanges => Some(ReviewDecision::RequestChanges),
        };
        if let Err(error) = self.send(&mut opened) {
            // If this fails too, the next post or opening settles it.
            let _ = account_for(&self.link, &self.request, &mut opened);
            let step = error.hint.as_ref().map(|hint| format!("{hint}. ")).unwrap_or_default();
            let hint = format!(
                "{step}What was not posted is still a draft, and posting again repeats nothing unasked"
            );
            return Err(error.during(format_args!("cannot post to {name}")).hint(hint));
        }
        let dropped = opened.dropped.len();
        if opened.attempt.is_some() {
            let settled = settle(&self.link, &self.request, &mut opened);
            settled.map_err(|error| {
                error.during(format_args!("posted to {name}, but cannot read it back"))
            })?;
        }
        if let Some(ids) = opened.dropped.get(dropped..).filter(|ids| !ids.is_empty()) {
            let ids = Vec::from_iter(ids.iter().map(ToString::to_string)).join(", ");
            return Err(Error::conflict(format!(
                "posted to {name}, but the forge does not show {ids}"
            ))
            .hint("each is still a draft, and the next post puts it into the review's body"));
        }
        decision.map_or(Ok(()), |decision| {
            self.link.peer.reviews().end_as_posted(self.review.id, decision)
        })?;
        Ok(match decision.map(ReviewDecision::words) {
            _ if self.is_empty() => format!("Nothing is new for {name}."),
            verdict => {
                let verdict = verdict.map(|words| format!(": {words}")).unwrap_or_default();
                format!("Posted {} to {name}{verdict}.", count(self.entries.len(), "comment"))
            }
        })
    }

    fn send(&self, opened: &mut Opened) -> Result<()> {
        let Self { link: Link { forge, peer, user, .. }, request, .. } = self;
        if let Some(body) = &self.body {
            self.clear_unpublished(opened)?;
            let (review, expected) = self.new_review(body);
            self.attempt(opened, expected, || forge.review(request, &review))?;
        }
        for entry in &self.entries {
            if let Destination::Thread(to) = &entry.destination {
                self.attempt(opened, vec![expected(entry, to.clone())], || {
                    forge.reply(request, to, &entry.text)
                })?;
            }
        }
        // The rest can be done twice to the same effect.
        for it in &self.resolutions {
            forge.resolve(request, &it.thread, it.is_resolved)?;
            peer.forge_threads().set_resolved(it.comment.id, it.is_resolved)?;
        }
        forge.mark_viewed(request, &self.viewed)?;
        if self.approves_apart() {
            forge.approve(request, user)?;
        }
        Ok(())
    }

    /// The review, and the notes by which it will be known.
    fn new_review(&self, body: &str) -> (NewReview, Vec<Expected>) {
        let (mut comments, mut all) = (Vec::new(), Vec::new());
        for entry in &self.entries {
            if let Destination::Lines(at) = &entry.destination {
                comments.push((at.clone(), entry.text.clone()));
                all.push(expected(entry, spot(&at.path, at.side, *at.lines.end())));
            }
        }
        if !body.is_empty() || all.is_empty() {
            let parts = self.parts(|it| matches!(it.destination, Destination::Body));
            all.push(Expected {
                text: body.to_owned(),
                spot: None,
                parts,
                summary: None,
                is_accepted: false,
            });
        }
        all.iter_mut().for_each(|it| it.summary = Some(self.summary.clone()));
        (NewReview { verdict: self.summary.verdict, body: body.to_owned(), comments }, all)
    }

    /// Removes what a failed attempt has left unpublished. Anything else is the developer's own
    /// work on the forge's page, which must be neither published unseen nor thrown away.
    fn clear_unpublished(&self, opened: &mut Opened) -> Result<()> {
        let Self { link, request, .. } = self;
        let all = link.forge.unpublished(request, &link.user)?;
        let is_ours = |text: &String| opened.abandoned.iter().any(|own| is_same_text(own, text));
        if !all.iter().flat_map(|it| &it.texts).all(is_ours) {
            return Err(Error::conflict(
                "you have begun a review on its page, which would be published too",
            )
            .hint("finish or discard it there first"));
        }
        all.iter().try_for_each(|it| link.forge.discard(request, it))?;
        opened.abandoned.clear();
        Ok(())
    }

    fn attempt(
        &self,
        opened: &mut Opened,
        new: Vec<Expected>,
        call: impl FnOnce() -> Answer<()>,
    ) -> Result<()> {
        let peer = self.link.peer;
        let mut attempt = opened.attempt.take().unwrap_or_else(|| Attempt {
            known: self.known.clone(),
            expected: Vec::new(),
            time: 0,
        });
        let first = attempt.expected.len();
        attempt.expected.extend(new);
        attempt.time = peer.home.now();
        peer.table().put(&Opened { attempt: Some(attempt.clone()), ..opened.clone() })?;
        let answer = call();
        match &answer {
            Ok(()) => attempt.expected[first..].iter_mut().for_each(|it| it.is_accepted = true),
            Err(failure) if failure.is_in_doubt => {}
            Err(_) => opened.abandoned.extend(attempt.expected.drain(first..).map(|it| it.text)),
        }
        attempt.time = peer.home.now();
        opened.attempt = Some(attempt).filter(|it| !it.expected.is_empty());
        peer.table().put(opened)?;
        Ok(answer?)
    }
}

fn expected(entry: &Entry, spot: String) -> Expected {
    let parts = vec![(entry.comment.id, entry.comment.unposted())];
    Expected {
        text: entry.text.clone(),
        spot: Some(spot),
        parts,
        summary: None,
        is_accepted: false,
    }
}
