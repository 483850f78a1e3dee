//! Tells the editor of runs, proposals, comments and reviews: in full if it asked for our
//! notifications, else through the protocol's own progress and messages.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use countersign_review::comments::{Author, Comment, CommentState};
use countersign_review::reviews::{Review, ReviewCopy};
use countersign_review::{ReviewId, RunId};
use countersign_text::visible::{one_line, visible};
use tower_lsp_server::ls_types::MessageType;

use super::actions::{self, decisions};
use super::changed_files;
use super::editor::Editor;
use super::ext::{
    CommentView, HunkView, Location, Notification, ProposalView, ReviewView, RunProgress,
};
use super::ext::{FoldedGroup, ReviewUpdate, UnreadUpdate};
use super::progress::Progress;
use super::queue::Queue;
use super::review_list::ReviewList;
use super::snapshot::Snapshot;
use super::unread_list::UnreadList;
use super::view::{About, Place, RecentRun, View, Waiting, listed_anchor};
use countersign_review::inbox::Row;

/// Remembers what the editor has been told, so that it is told only of changes.
pub struct Notifier {
    editor: Editor,
    /// The last notification of each method, and for runs of each run.
    latest: HashMap<(Discriminant<Notification>, Option<RunId>), Notification>,
    progress: Progress,
    /// The proposals and answers that a message has announced.
    announced: HashSet<String>,
    has_unread: bool,
}

impl Notifier {
    pub fn new(editor: Editor, queue: &Queue<Self>) -> Self {
        let progress = Progress::new(editor.clone(), queue.part(|own| &mut own.progress));
        Self {
            editor,
            latest: HashMap::new(),
            progress,
            announced: HashSet::new(),
            has_unread: false,
        }
    }

    pub fn notify(&mut self, view: &View, snapshot: &Snapshot) {
        if self.editor.is_plain {
            self.announce(view);
            return view.runs.iter().for_each(|recent| self.progress.update(&recent.report));
        }
        let runs = view.runs.iter().rev().map(|recent| (Some(recent.run.id), run(view, recent)));
        let lists = [proposals(view)].into_iter().chain(comments(view, snapshot));
        for (run, notification) in runs.chain(lists.map(|list| (None, list))) {
            self.send_if_new(run, notification);
        }
    }

    pub fn send_if_new(&mut self, run: Option<RunId>, notification: Notification) {
        let key = (discriminant(&notification), run);
        if self.latest.get(&key) != Some(&notification) {
            self.editor.send(&notification);
            self.latest.insert(key, notification);
        }
    }

    /// Tells of the open reviews, and of the files of each that have come, gone or `changed`. The
    /// `new` ones have just opened.
    pub fn reviews_changed(
        &mut self,
        lists: &BTreeMap<ReviewId, ReviewList>,
        changed: Vec<(ReviewId, Vec<String>)>,
        new: &[ReviewId],
    ) {
        if self.editor.is_plain {
            let review = new.last().map(|id| &lists[id].review).filter(|review| !review.stays_open);
            let tell = |review: &Review| {
                self.editor.tell(
                    MessageType::INFO,
                    format_args!("{} waits for you: review {}", review.id, review.title),
                )
            };
            return review.into_iter().for_each(tell);
        }
        self.send_if_new(
            None,
            Notification::Reviews { reviews: lists.values().map(review).collect() },
        );
        for (review, uris) in changed {
            let Some(list) = lists.get(&review).filter(|_| !uris.is_empty()) else { continue };
            let (kept, gone) =
                uris.into_iter().partition::<Vec<_>, _>(|uri| list.files.contains_key(uri));
            let reasons = BTreeSet::from_iter(list.files.values().filter_map(|it| it.file.folded));
            let group = |reason| FoldedGroup {
                reason,
                actions: Vec::from_iter(actions::reviews::on_group(list, reason)),
            };
            let update = UnreadUpdate {
                files: kept.iter().map(|uri| changed_files::of_reviewed(list, uri)).collect(),
                gone,
                groups: reasons.into_iter().map(group).collect(),
                left: list.listing.left(),
                total: list.files.len(),
            };
            self.editor.send(&Notification::ReviewFiles(ReviewUpdate { review, update }));
        }
    }

    /// Tells of these files of the unread diff, which have come, gone or changed. `guests` are
    /// the other work trees that the editor is shown.
    pub fn unread_changed(&mut self, list: &UnreadList, uris: Vec<String>, guests: &[&Row]) {
        if self.editor.is_plain {
            if std::mem::replace(&mut self.has_unread, !list.files.is_empty()) != self.has_unread {
                let news = if self.has_unread {
                    "An agent's changes are unread"
                } else {
                    "Nothing is unread"
                };
                self.editor.tell(MessageType::INFO, news);
            }
            return;
        }
        let (kept, gone) =
            uris.into_iter().partition::<Vec<_>, _>(|uri| list.files.contains_key(uri));
        let group = |reason: &&'static str| FoldedGroup {
            reason,
            actions: vec![actions::unread::on_group(list, reason)],
        };
        self.editor.send(&Notification::Unread(UnreadUpdate {
            files: kept
                .iter()
                .map(|uri| changed_files::of_unread(uri, &list.files[uri], guests))
                .collect(),
            gone,
            groups: list.groups.keys().map(group).collect(),
            left: list.files.len(),
            total: list.total(),
        }));
    }

    /// An editor moves what it has drawn when it replaces text, so it is told all places again.
    pub fn forget_places(&mut self) {
        self.latest.retain(|_, sent| {
            !matches!(sent, Notification::Comments { .. } | Notification::Proposals { .. })
        });
    }

    /// One message for what has begun to wait, since it may be in a file that is not in view.
    fn announce(&mut self, view: &View) {
        let proposals = view
            .proposals
            .iter()
            .map(|(id, waiting)| (id.to_string(), waiting.proposal.summary.clone()));
        let marks = view.files.values().flat_map(|file| &file.marks);
        let on_files = marks.filter_map(|mark| match &mark.about {
            About::Comment { comment, .. } => Some(&**comment),
            _ => None,
        });
        let answers = on_files.chain(view.listed.values()).filter_map(|comment| {
            let is_in_view = comment.unseen || comment.state != CommentState::Resolved;
            let answer =
                comment.replies.last().filter(|it| is_in_view && it.author == Author::Agent)?;
            Some((format!("The answer to {}", comment.id), one_line(&answer.body, 200)))
        });
        let waiting: BTreeMap<_, _> = proposals.chain(answers).collect();
        if let Some((id, summary)) = waiting.iter().rfind(|(id, _)| !self.announced.contains(*id)) {
            self.editor.tell(MessageType::INFO, format_args!("{id} waits for you: {summary}"));
        }
        self.announced = waiting.into_keys().collect();
    }
}

fn run(view: &View, recent: &RecentRun) -> Notification {
    Notification::RunProgress(Box::new(RunProgress {
        report: recent.report.clone(),
        plan_uri: recent.plan_uri.clone(),
        live: recent.report.status.is_live(),
        actions: actions::runs::on_run(view, recent),
    }))
}

/// `None` while typing has left a comment without a place; the next refresh follows at once.
fn comments(view: &View, snapshot: &Snapshot) -> Option<Notification> {
    let lines = view.files.get(&view.list_uri).into_iter().flat_map(|file| &file.marks);
    let lines: HashMap<_, _> = lines
        .filter_map(|mark| match mark.about {
            About::Listed(id) => Some((id, mark.ranges?.drawn)),
            _ => None,
        })
        .collect();
    let describe = |comment: &Comment, uri, range, anchor| CommentView {
        id: comment.id,
        uri,
        range,
        old: comment.old_side,
        listed: view.listed.contains_key(&comment.id).then(|| Location {
            uri: view.list_uri.clone(),
            range: lines.get(&comment.id).copied().unwrap_or_default(),
        }),
        unseen: comment.unseen,
        anchor,
        state: comment.state,
        kind: comment.kind,
        author: comment.author,
        name: comment.thread.as_ref().map(|thread| thread.note.name.clone()),
        unposted: comment.thread.is_some() && !comment.unposted().is_empty(),
        generation: comment.generation,
        unsent: comment.is_unsent(),
        label: comment.label(),
        body: comment.body.clone(),
        quote: comment.quote().map(str::to_owned),
        replacement: comment.replacement.clone(),
        replies: comment.replies.clone(),
        delivery: comment.delivery.clone(),
        progress: comment.progress(),
        actions: actions::comments::on_comment(comment, anchor),
    };
    // While a review's copy of a file is open, the comments on its text are shown there.
    let is_copy = |uri: &str| {
        snapshot
            .documents
            .get(uri)
            .is_some_and(|(path, _)| ReviewCopy::at(&snapshot.home, path).is_some())
    };
    let (mut comments, mut resolved, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    let (copies, files) = view.files.iter().partition::<Vec<_>, _>(|(uri, _)| is_copy(uri));
    for (uri, file) in copies.into_iter().chain(files) {
        for mark in &file.marks {
            let About::Comment { comment, anchor } = &mark.about else { continue };
            // A file that is open under two names has each comment twice.
            if (view.listed.contains_key(&comment.id) && !is_copy(uri)) || !seen.insert(comment.id)
            {
                continue;
            }
            let range = Some(mark.ranges?.whole).filter(|_| mark.place != Place::Top);
            comments.push(CommentView {
                listed: None,
                ..describe(comment, Some(uri.clone()), range, *anchor)
            });
        }
    }
    for comment in view.listed.values().filter(|comment| !seen.contains(&comment.id)) {
        let uri = comment.path.as_ref().map(|path| snapshot.uri(path));
        let is_resolved = comment.state == CommentState::Resolved && !comment.unseen;
        let list = if is_resolved { &mut resolved } else { &mut comments };
        list.push(describe(comment, uri, None, listed_anchor(comment)));
    }
    comments.sort_by(|a, b| {
        (&a.uri, a.range.map(|range| range.start)).cmp(&(&b.uri, b.range.map(|range| range.start)))
    });
    Some(Notification::Comments { comments, resolved })
}

fn proposals(view: &View) -> Notification {
    let places = view.places();
    let describe = |waiting: &Waiting| {
        let proposal = &waiting.proposal;
        let (location, is_unshown) = places.get(&(proposal.id, None))?;
        let hunks = waiting.hunks.iter().map(|(hunk, uri)| {
            let (location, stale) = places
                .get(&(proposal.id, Some(hunk.number)))
                .cloned()
                .unwrap_or((location.clone(), false));
            let lines = |text: &str| text.lines().map(|line| visible(line).into_owned()).collect();
            HunkView {
                number: hunk.number,
                kind: hunk.kind,
                title: hunk.title.clone(),
                uri: uri.clone(),
                location,
                stale,
                removed: lines(&hunk.removed),
                added: lines(&hunk.added),
                repeats: hunk.repeats.clone(),
                actions: decisions::on_hunk(waiting, hunk, uri),
            }
        });
        let hunks = Vec::from_iter(hunks);
        Some(ProposalView {
            id: proposal.id,
            run: proposal.run,
            kind: proposal.subject.kind(),
            summary: proposal.summary.clone(),
            caution: proposal.caution.clone(),
            detail: proposal.subject.detail().map(|(_, text)| visible(&text).into_owned()),
            files: changed_files::of_proposal(waiting, &hunks),
            location: location.clone(),
            shown: !is_unshown,
            hunks,
            actions: decisions::on_proposal(view, waiting),
        })
    };
    Notification::Proposals { proposals: view.proposals.values().filter_map(describe).collect() }
}

fn review(list: &ReviewList) -> ReviewView {
    let ReviewList { review, listing, viewing, page_uri, files, .. } = list;
    let mut uris = Vec::from_iter(files.keys().cloned());
    uris.sort_by_key(|uri| &files[uri].order);
    ReviewView {
        id: review.id,
        title: review.title.clone(),
        round: review.round,
        uri: page_uri.clone(),
        files: uris,
        left: listing.left(),
        total: files.len(),
        whole: viewing.whole,
        commit: listing
            .versions
            .commit
            .map(|at| actions::reviews::commit_title(&listing.versions.commits, at)),
        actions: actions::reviews::on_review(list),
    }
}
