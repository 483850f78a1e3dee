//! Keeps the open reviews' lists and pages up to date, on a thread of its own, since it waits for git.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use countersign_builder::acp::Agent;
use countersign_review::documents::{documented_review, review_path};
use countersign_review::reviews::{ListedFile, Listing, Review, ReviewCopy, Versions};
use countersign_review::{Peer, ReviewId};
use countersign_workspace::files::saved_text;
use countersign_workspace::{Error, Result};

use super::watch::FileWatch;
use crate::lsp::review_list::{ReviewList, ReviewedFile, Viewing};
use crate::lsp::snapshot::Snapshot;
use countersign_review::changes::{ChangedHunk, reading_order};

/// Only the listed files are watched. A new file or a commit is found by asking git again after this
/// long or, so that it takes little of the machine, after so many times as long as git took.
const PAUSE: Duration = Duration::from_secs(2);
const PAUSE_FACTOR: u32 = 30;

pub struct Request {
    pub snapshot: Snapshot,
    pub viewings: BTreeMap<ReviewId, Viewing>,
    pub files_changed: bool,
    /// Each is dropped once the editor has been told.
    pub waiters: Vec<mpsc::Sender<()>>,
}

#[derive(Default)]
pub struct Listed {
    /// All the open reviews; `None` for one whose list is as it was.
    pub lists: BTreeMap<ReviewId, Option<ReviewList>>,
    /// The pages that had to be written again.
    pub written: Vec<PathBuf>,
    /// Why git could not list a review. Each is told once.
    pub warnings: Vec<Error>,
}

pub struct ReviewThread(mpsc::Sender<Request>);

impl ReviewThread {
    pub fn spawn(
        file_touched: impl Fn() + Send + 'static,
        listed: impl Fn(Result<Listed>, Vec<mpsc::Sender<()>>) + Send + 'static,
    ) -> Self {
        let ((requests, received), watch) =
            (mpsc::channel::<Request>(), FileWatch::new(file_touched));
        std::thread::spawn(move || {
            let Ok(mut request) = received.recv() else { return };
            let mut lister =
                Lister { watch, peer: None, tracked: BTreeMap::new(), ended: Vec::new() };
            loop {
                for mut later in received.try_iter() {
                    later.files_changed |= request.files_changed;
                    later.waiters.append(&mut request.waiters);
                    request = later;
                }
                listed(lister.list(&request), std::mem::take(&mut request.waiters));
                let due = lister.tracked.values().map(|tracked| tracked.due).min();
                let next = match due {
                    Some(due) => {
                        received.recv_timeout(due.saturating_duration_since(Instant::now()))
                    }
                    None => received.recv().map_err(RecvTimeoutError::from),
                };
                match next {
                    Ok(next) => request = next,
                    Err(RecvTimeoutError::Timeout) => request.files_changed = false,
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        });
        Self(requests)
    }

    pub fn request(&self, request: Request) {
        let _ = self.0.send(request);
    }
}

struct Lister {
    watch: FileWatch,
    peer: Option<Peer>,
    tracked: BTreeMap<ReviewId, Tracked>,
    /// The reviews whose page says that they have ended.
    ended: Vec<ReviewId>,
}

struct Tracked {
    /// As they are on disk, with the copies of the new sides that are not.
    versions: Versions,
    copies: HashMap<PathBuf, PathBuf>,
    /// When git is to be asked again.
    due: Instant,
    failure: Option<Error>,
    listing: Arc<Listing>,
    /// What the last list was made from besides `listing`: the record, the choice and the URIs.
    told: Option<(String, Viewing, Vec<String>)>,
}

impl Lister {
    fn list(&mut self, request: &Request) -> Result<Listed> {
        let (snapshot, mut listed) = (&request.snapshot, Listed::default());
        let peer = match self.peer.take().filter(|peer| !peer.is_outdated()) {
            Some(peer) => peer,
            None => Peer::open(snapshot.home.clone())?,
        };
        let (peer, mut open) = (&*self.peer.insert(peer), BTreeMap::new());
        for scope in snapshot.scopes() {
            open.extend(
                peer.reviews().pending(&scope)?.into_iter().map(|review| (review.id, review)),
            );
        }
        let in_view =
            snapshot.documents.values().filter_map(|(path, _)| documented_review(&peer.home, path));
        for id in self.tracked.keys().copied().chain(in_view).filter(|id| !open.contains_key(id)) {
            if let Some(review) = peer
                .reviews()
                .get(id)
                .ok()
                .filter(|it| it.outcome.is_some() && !self.ended.contains(&id))
            {
                listed.written.extend(write_page(
                    peer,
                    &review,
                    &peer.reviews().listing(&review)?,
                    false,
                )?);
                self.ended.push(id);
            }
        }
        self.tracked.retain(|id, _| open.contains_key(id));
        for (id, review) in open {
            let tracked = self.tracked.entry(id).or_insert_with(|| Tracked {
                versions: Versions::default(),
                copies: HashMap::new(),
                due: Instant::now(),
                failure: None,
                listing: Arc::default(),
                told: None,
            });
            let list = tracked.update(peer, review, request, &mut listed)?;
            listed.lists.insert(id, list);
        }
        let files = self.tracked.values().flat_map(|tracked| tracked.versions.paths());
        self.watch.only(files, request.files_changed);
        Ok(listed)
    }
}

impl Tracked {
    fn update(
        &mut self,
        peer: &Peer,
        review: Review,
        request: &Request,
        listed: &mut Listed,
    ) -> Result<Option<ReviewList>> {
        let Request { snapshot, viewings, files_changed, waiters } = request;
        let (viewing, record) = (
            viewings.get(&review.id).cloned().unwrap_or_default(),
            serde_json::to_string(&review)?,
        );
        let is_other =
            |(told, was, _): &(String, Viewing, _)| *told != record || was.commit != viewing.commit;
        if *files_changed || self.due <= Instant::now() || self.told.as_ref().is_none_or(is_other) {
            let failure = self.fetch(peer, &review, &viewing).err();
            let failure = failure.map(|error| error.during(format_args!("review {}", review.id)));
            listed.warnings.extend(failure.clone().filter(|_| failure != self.failure));
            self.failure = failure;
        }
        let (mut versions, unsaved) = (self.versions.clone(), peer.editors().unsaved_paths()?);
        for (path, text) in snapshot.documents.values().filter(|(path, _)| unsaved.contains(path)) {
            versions.put_unsaved(path, text.to_string().as_bytes());
        }
        let listing = peer.reviews().list(&review, versions, &self.listing)?;
        listed.written.extend(write_page(peer, &review, &listing, viewing.whole)?);
        let uri = |file: &ListedFile| {
            snapshot.uri(self.copies.get(&file.whole.path).unwrap_or(&file.whole.path))
        };
        let uris = Vec::from_iter(listing.files.iter().map(uri));
        let told = Some((record, viewing.clone(), uris.clone()));
        // Typing moves the loop's hunks, so an open file's are sent again even if they are as before.
        let is_open = uris.iter().any(|uri| snapshot.documents.contains_key(uri));
        if told == self.told && listing == *self.listing && !is_open && waiters.is_empty() {
            return Ok(None);
        }
        (self.told, self.listing) = (told, Arc::new(listing));
        let file = |(at, listed): (usize, &ListedFile)| {
            let (file, ids) = (listed.shown(viewing.whole), |hunk: &ChangedHunk| hunk.id.clone());
            let left = file
                .hunks
                .iter()
                .map(|hunk| listed.left_of(hunk).into_iter().map(ids).collect())
                .collect();
            let order = match review.comparison {
                Some(_) => reading_order(&review.workspace, &file),
                None => format!("{at:09}"),
            };
            ReviewedFile { file, left, all_left: listed.left.iter().map(ids).collect(), order }
        };
        let files = uris.into_iter().zip(self.listing.files.iter().enumerate().map(file)).collect();
        let page_uri = snapshot.uri(&review_path(&peer.home, review.id));
        let is_elsewhere = countersign_forge::is_elsewhere(peer, &review)?;
        // Settings that cannot be read are reported by the refresh.
        let settings = peer.settings(&review.workspace);
        Ok(Some(ReviewList {
            agents: settings.map(|it| Agent::installed(&it, &review.workspace)).unwrap_or_default(),
            review,
            is_elsewhere,
            viewing,
            listing: self.listing.clone(),
            page_uri,
            files,
        }))
    }

    /// If it fails, the last list stays.
    fn fetch(&mut self, peer: &Peer, review: &Review, viewing: &Viewing) -> Result<()> {
        let (began, asked) = (Instant::now(), SystemTime::now());
        let fetched = peer.reviews().versions(review, viewing.commit.as_deref());
        self.due = Instant::now() + PAUSE.max(began.elapsed() * PAUSE_FACTOR);
        let versions = fetched?;
        self.copies = ReviewCopy::make_all(&peer.home, review, &versions, asked)?;
        // The listing shares the texts of the earlier ones.
        if versions != self.versions {
            self.versions = versions;
        }
        Ok(())
    }
}

/// Gives the page's path if it had to be written. It is left alone while somebody types in it.
pub fn write_page(
    peer: &Peer,
    review: &Review,
    listing: &Listing,
    whole: bool,
) -> Result<Option<PathBuf>> {
    let page = peer.reviews().document(review, listing, whole)?;
    if saved_text(&page.path).as_deref() == Some(page.text.as_bytes())
        || peer.editors().unsaved_paths()?.contains(&page.path)
    {
        return Ok(None);
    }
    page.write(&peer.home).map(|()| Some(page.path))
}
