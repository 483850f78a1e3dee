//! Works out exactly what a post would publish, and where. It changes nothing on the forge.

use std::path::PathBuf;

use countersign_review::comments::{Comment, CommentState, Placed};
use countersign_review::reviews::Review;
use countersign_review::{CommentId, Peer, ReviewId};
use countersign_workspace::locks::Lock;
use countersign_workspace::version_control::{Comparison, Repository};
use countersign_workspace::{Error, Result, Workspace, files};

use crate::forge::{PostVerdict, Request, State, Thread};
use crate::link::Link;
use crate::open::link_of;
use crate::placing::{Destination, Diff};
use crate::record::{Opened, Summary};
use crate::settle::settle;
use crate::wording::{paragraphs, without_commands};

/// For as long as it lives, no other peer posts to its request.
pub struct Post<'a> {
    pub(crate) link: Link<'a>,
    pub(crate) review: Review,
    pub(crate) request: Request,
    pub(crate) opened: Opened,
    /// The ids of the notes that are on the forge already.
    pub(crate) known: Vec<String>,
    pub(crate) summary: Summary,
    /// `None` if there is no new review, but only replies and the like.
    pub(crate) body: Option<String>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) resolutions: Vec<Resolution>,
    /// The files to mark as viewed.
    pub(crate) viewed: Vec<String>,
    /// What stays here, and why.
    pub kept_back: Vec<String>,
    _alone: Lock,
}

/// What is new in one comment.
pub struct Entry {
    pub comment: Comment,
    pub destination: Destination,
    pub text: String,
}

pub struct Resolution {
    pub comment: Comment,
    /// A thread's [`Thread::resolve_as`].
    pub thread: String,
    pub is_resolved: bool,
}

impl<'a> Post<'a> {
    pub fn prepare(
        peer: &'a Peer,
        review: ReviewId,
        verdict: PostVerdict,
        message: Option<&str>,
    ) -> Result<Self> {
        peer.home.require_developer("post a review")?;
        let message = message.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned);
        files::check_size(
            "the message",
            message.as_ref().map_or(0, String::len),
            countersign_review::comments::LIMIT,
        )?;
        let (review, link, number) = link_of(peer, review)?;
        let (mut opened, _alone) = Opened::lock(peer, &review.workspace, &review.series)?;
        let request = link.request(number)?;
        let threads = settle(&link, &request, &mut opened)?;
        let known =
            threads.iter().flat_map(|thread| &thread.notes).map(|note| note.id.clone()).collect();
        let (entries, resolutions, viewed, kept_back) = Default::default();
        let summary = Summary { verdict, message };
        let mut post = Self {
            link,
            review,
            request,
            opened,
            known,
            summary,
            body: None,
            entries,
            resolutions,
            viewed,
            kept_back,
            _alone,
        };
        post.check_verdict()?;
        if verdict == PostVerdict::Approve {
            post.require_shown()?;
        }
        post.gather(&threads)?;
        post.name_drafts_elsewhere()?;
        post.body = post.body();
        post.viewed = post.viewed()?;
        Ok(post)
    }

    pub fn is_empty(&self) -> bool {
        self.body.is_none()
            && !self.approves_apart()
            && self.entries.is_empty()
            && self.resolutions.is_empty()
            && self.viewed.is_empty()
    }

    /// Whether it may repeat a call that got no answer, which the forge may yet act on.
    pub fn may_repeat(&self) -> bool {
        self.opened.attempt.is_some() && (self.body.is_some() || !self.entries.is_empty())
    }

    pub(crate) fn approves_apart(&self) -> bool {
        self.link.project.kind.approves_apart && self.summary.verdict == PostVerdict::Approve
    }

    /// Such as "pull request #7".
    pub fn name(&self) -> String {
        self.link.project.name(self.request.listing.number)
    }

    fn check_verdict(&self) -> Result<()> {
        let (Self { link, request, .. }, name) = (self, self.name());
        let act = match self.summary.verdict {
            PostVerdict::Comment => return Ok(()),
            PostVerdict::Approve => "approve",
            PostVerdict::RequestChanges => "request changes to",
        };
        let refused = |cause| Err(Error::new(cause).hint("post your comments without a verdict"));
        if request.listing.author == link.user && !link.project.kind.approves_apart {
            return refused(format!(
                "{} does not let you {act} your own {}",
                link.project.kind.title,
                link.project.noun()
            ));
        }
        if request.state != State::Open {
            return refused(format!("cannot {act} {name}, which is no longer open"));
        }
        Ok(())
    }

    /// Refuses an approval that would cover changes which the developer has not heard of.
    fn require_shown(&mut self) -> Result<()> {
        let name = self.name();
        let Self { link, request, opened, review, .. } = self;
        let reviews = link.peer.reviews();
        let now = [link.commits.merge_base(&request.base, &request.head)?, request.head.clone()];
        let is_known = opened.known.as_ref() == Some(&now);
        let newest =
            reviews.recent(&review.workspace)?.into_iter().find(|it| it.series == review.series);
        if let Some(Review { id, .. }) = newest.filter(|it| !is_known && it.id != review.id) {
            return Err(Error::conflict(format!("{name} was opened again, as review {id}"))
                .hint("read that one, and approve it"));
        }
        let change = if request.head != opened.head {
            Some("new commits since it was opened, which an approval would cover")
        } else {
            let has_moved = opened.base.as_ref().is_some_and(|shown| *shown != now[0]);
            has_moved.then_some("another base since it was opened, and so other changes")
        };
        opened.known = Some(now);
        link.peer.table().put(opened)?;
        match change {
            Some(change) => Err(Error::conflict(format!("{name} has {change}"))
                .hint("open it again and read them, and then approve")),
            None if is_known || review.outcome.is_some() => Ok(()),
            None => reviews.require_shown(review, &reviews.listing(review)?),
        }
    }

    /// The last commit of the developer's branch, if the review shows that and the request lacks it.
    pub(crate) fn other_tip(&self) -> Option<String> {
        let Some(Comparison::WorkTree { branch, .. }) = &self.review.comparison else {
            return None;
        };
        self.link.commits.tip(branch.as_deref()).ok().filter(|tip| *tip != self.opened.head)
    }

    fn gather(&mut self, threads: &[Thread]) -> Result<()> {
        let Self { link, request, opened, review, .. } = self;
        let (peer, kind) = (link.peer, link.project.kind);
        let base = link.commits.merge_base(&request.base, &request.head)?;
        let diff =
            Diff { link, request, base, shown: &opened.head, files: link.forge.files(request)? };
        let mut comments = peer.comments().placed(&review.workspace)?;
        comments.retain(|it| it.comment.state == CommentState::Draft);
        for comment in peer.forge_threads().of(&review.workspace, &review.series)? {
            comments.extend(peer.comments().place_in(vec![comment], None)?);
        }
        let is_current = link.is_current(request);
        for placed @ Placed { comment, .. } in &comments {
            let thread = comment.notes().find_map(|note| {
                threads.iter().find(|it| it.notes.iter().any(|it| it.id == note.id))
            });
            if let Some(why) = objection(&diff, review, opened, is_current, comment)? {
                self.kept_back.push(format!("{} stays a draft: {why}.", comment.id));
            } else if !comment.unposted().is_empty() {
                let (destination, text) =
                    diff.place(placed, thread, !opened.dropped.contains(&comment.id))?;
                self.entries.push(Entry {
                    comment: comment.clone(),
                    destination,
                    text: without_commands(kind, &text),
                });
            }
            let wish = comment.thread.as_ref().and_then(|own| own.to_resolve);
            let Some((is_resolved, thread)) =
                wish.zip(thread).filter(|(wish, it)| *wish != it.is_resolved)
            else {
                continue;
            };
            match thread.resolve_as.clone() {
                Some(thread) => self.resolutions.push(Resolution {
                    comment: comment.clone(),
                    thread,
                    is_resolved,
                }),
                None if thread.place.is_some() => self.kept_back.push(format!(
                    "{} is {} only here: {} does not let Countersign do that.",
                    comment.id,
                    if is_resolved { "resolved" } else { "reopened" },
                    kind.title
                )),
                None => {}
            }
        }
        Ok(())
    }

    /// A draft belongs to its work tree, and the request may have been opened in several.
    fn name_drafts_elsewhere(&mut self) -> Result<()> {
        let (peer, Review { workspace, series: url, .. }) = (self.link.peer, &self.review);
        let roots = Repository::at(&workspace.root).map(|it| it.work_trees()).unwrap_or_default();
        // The drafts of a work tree inside this one have been gathered.
        for root in roots.into_iter().filter(|root| !workspace.contains(root)) {
            let other = Workspace { root };
            let Some(opened) = Opened::find(peer, &other, url)? else { continue };
            let is_for_request = |it: &Comment| match (&it.thread, &it.series) {
                (Some(thread), _) => thread.request == *url,
                (_, Some(series)) => series == url,
                _ => !opened.is_elsewhere || Some(it.id) > opened.newest_before,
            };
            for it in peer.comments().by_file(&other)?.into_values().flatten() {
                if it.workspace != *workspace && is_for_request(&it) && !it.unposted().is_empty() {
                    self.kept_back.push(format!(
                        "{} stays a draft: it can be posted only from its own work tree, {}.",
                        it.id,
                        other.root.display()
                    ));
                }
            }
        }
        Ok(())
    }

    fn body(&self) -> Option<String> {
        let (Summary { verdict, message }, kind) = (&self.summary, self.link.project.kind);
        let before = self.opened.summary.as_ref();
        let message = message.as_ref().filter(|_| before.is_none_or(|it| it.message != *message));
        let in_review = Vec::from_iter(
            self.entries.iter().filter(|it| !matches!(it.destination, Destination::Thread(_))),
        );
        let is_new_verdict = *verdict != PostVerdict::Comment
            && !self.approves_apart()
            && before.is_none_or(|it| it.verdict != *verdict);
        if message.is_none() && in_review.is_empty() && !is_new_verdict {
            return None;
        }
        // Forges want words with this verdict, and one that lacks it has only the words.
        let stand_in = (*verdict == PostVerdict::RequestChanges
            && (message.is_none() || kind.approves_apart))
            .then(|| "Changes requested.".to_owned());
        let opening =
            paragraphs(stand_in.into_iter().chain(message.map(|it| without_commands(kind, it))));
        let unplaced = in_review
            .iter()
            .filter(|it| matches!(it.destination, Destination::Body))
            .map(|it| it.text.clone());
        let parts =
            Vec::from_iter([opening].into_iter().filter(|it| !it.is_empty()).chain(unplaced));
        Some(parts.join("\n\n---\n\n"))
    }

    /// The files that are read here, in the very version that the request has.
    fn viewed(&self) -> Result<Vec<String>> {
        let Self { link, request, opened, review, .. } = self;
        let mut paths = link.forge.unviewed(request)?;
        if paths.is_empty() {
            return Ok(paths);
        }
        let listing = link.peer.reviews().listing(review)?;
        paths.retain(|path| {
            let file =
                listing.file(&review.workspace.root.join(path)).filter(|file| file.is_read());
            file.is_some_and(|file| {
                let read = countersign_text::lines::without_bom(file.sides(true)[1]);
                link.commits.is_same_file([&opened.head, &request.head], path)
                    && link.commits.text(&request.head, path).is_none_or(|text| text == read)
            })
        });
        Ok(paths)
    }

    pub(crate) fn parts(&self, is_it: impl Fn(&Entry) -> bool) -> Vec<(CommentId, Vec<String>)> {
        self.entries
            .iter()
            .filter(|it| is_it(it))
            .map(|it| (it.comment.id, it.comment.unposted()))
            .collect()
    }
}

/// Why a draft is not for this request, or not for other people's eyes.
fn objection(
    diff: &Diff,
    review: &Review,
    opened: &Opened,
    is_current: bool,
    comment: &Comment,
) -> Result<Option<&'static str>> {
    let (Link { peer, workspace, commits, .. }, path) = (diff.link, comment.path.as_ref());
    if comment.thread.is_some() {
        return Ok(None);
    }
    let belongs = match &comment.series {
        Some(series) if Opened::find(peer, workspace, series)?.is_some() => {
            *series == review.series
        }
        _ if is_current => true,
        // The workspace holds other work, and the developer's drafts on that.
        _ => {
            Some(comment.id) > opened.newest_before
                && (path.is_none() || diff.has_text_of(comment)?)
        }
    };
    let is_outside = |path: &PathBuf| {
        path.ancestors().find(|folder| Workspace::is_repository(folder)) != Some(&workspace.root)
            || commits.ignores(&workspace.slashed(path))
    };
    let is_in_request = || {
        let name = diff.name(comment).unwrap_or_default();
        diff.files
            .iter()
            .any(|file| file.path == name || (comment.old_side && file.old_path == name))
    };
    // Such as a file of another branch.
    let is_nowhere = |path: &PathBuf| {
        !path.exists()
            && comment.series.as_ref() != Some(&review.series)
            && !is_in_request()
            && diff.name(comment).and_then(|it| commits.text(&diff.request.head, &it)).is_none()
    };
    Ok(match path {
        _ if !belongs => Some("it was not made on this request"),
        Some(path) if is_outside(path) => Some("its file is not part of the repository"),
        Some(path) if workspace.secret(path).is_some() && !is_in_request() => {
            Some("its file holds secrets")
        }
        Some(path) if is_nowhere(path) => {
            Some("its file is in neither the request nor the work tree")
        }
        _ => None,
    })
}
