//! Builds a view: finds the place of each thing in the files that the editor shows.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bstr::ByteSlice;
use countersign_builder::plans::Report;
use countersign_review::comments::{Comment, Placed, comments_document};
use countersign_review::documents::{Document, Topic, comments_path};
use countersign_review::proposals::{HunkKind, Proposal, Verdict};
use countersign_review::reviews::ReviewCopy;
use countersign_review::runs::{Run, Status};
use countersign_review::{Peer, RunId};
use countersign_text::Span;
use countersign_text::lines::{Lines, without_bom};
use countersign_text::merge::LineMap;
use countersign_workspace::files::saved_text;
use countersign_workspace::{Error, Hash, Result};
use ropey::Rope;

use super::comments::{Commented, Marks, stamp};
use crate::lsp::positions::decoded_span;
use crate::lsp::snapshot::Snapshot;
use crate::lsp::uris;
use crate::lsp::view::{About, FileView, Mark, Place, RecentRun, View, Waiting};
use countersign_builder::plans::plan_document;
use countersign_review::comments::Anchor;

pub struct ViewBuilder<'a> {
    peer: &'a Peer,
    snapshot: &'a Snapshot,
    pub cache: &'a mut Cache,
    pub view: View,
    /// Our own documents that had to be written again.
    pub written: BTreeSet<PathBuf>,
    pub warnings: Vec<Error>,
    /// How many more closed files, or ended runs, it may read.
    pub allowance: usize,
}

/// What one refresh leaves for the next.
#[derive(Default)]
pub struct Cache {
    /// What each of our documents said when it was last made.
    pub rendered: HashMap<PathBuf, Hash>,
    /// Runs that are done and have nothing waiting. Only a new journal entry changes those.
    pub settled: HashMap<RunId, Report>,
}

impl<'a> ViewBuilder<'a> {
    pub fn new(
        peer: &'a Peer,
        snapshot: &'a Snapshot,
        cache: &'a mut Cache,
        allowance: usize,
    ) -> Self {
        let (view, written, warnings) = Default::default();
        Self { peer, snapshot, cache, view, written, warnings, allowance }
    }

    /// Marks a file in each form in which the editor shows it: its buffers, else its saved text.
    pub fn mark(
        &mut self,
        path: &Path,
        mut marks: impl FnMut(&[u8]) -> Result<Vec<(Place, About)>>,
    ) -> Result<()> {
        let buffers = self.snapshot.documents.iter().filter(|(_, (own, _))| own == path);
        let mut forms: Vec<_> = buffers
            .map(|(uri, (_, text))| (uri.clone(), text.to_string().into_bytes(), Some(text)))
            .collect();
        if forms.is_empty() {
            forms.push((self.snapshot.uri(path), saved_text(path).unwrap_or_default(), None));
        }
        for (uri, bytes, buffer) in forms {
            let decoded = bytes.to_str_lossy();
            let content = Some(Hash::of(decoded.as_bytes()));
            let new = || Arc::new(FileView { content: content.clone(), marks: Vec::new() });
            let file = Arc::make_mut(self.view.files.entry(uri).or_insert_with(new));
            let is_utf8 = decoded.as_bytes() == bytes;
            for (place, about) in marks(&bytes)? {
                let place = match place {
                    // It was written between two reads, and its watch brings another refresh.
                    _ if file.content != content => Place::Unknown,
                    Place::At(span) => Place::At(decoded_span(&bytes, is_utf8, span)),
                    other => other,
                };
                file.marks.push(Mark::new(place, about));
            }
            let text = buffer.cloned().unwrap_or_else(|| Rope::from_str(&decoded));
            file.fill_ranges(&text, self.snapshot.encoding);
        }
        Ok(())
    }

    pub fn comments(&mut self, file: &mut Commented) -> Result<()> {
        let Commented { path, uri, comments, marks, .. } = file;
        let is_open = self.snapshot.documents.values().any(|(own, _)| own == path);
        if is_open || self.view.files.contains_key(uri) {
            return self.place_comments(path, comments);
        }
        if matches!(marks, Marks::Outdated(_)) && !self.defers() {
            let stamp = stamp(path).map(|stamp| stamp.as_of(SystemTime::now()));
            self.place_comments(path, comments)?;
            *marks = Marks::Current(self.view.files[uri].clone(), stamp);
        } else if let Marks::Current(view, _) | Marks::Outdated(Some(view)) = marks {
            self.view.files.insert(uri.clone(), view.clone());
        }
        Ok(())
    }

    /// Whether to leave a closed file or an ended run to the next refresh, so that what the
    /// developer is looking at does not wait for them all.
    fn defers(&mut self) -> bool {
        let defers = self.allowance == 0;
        self.allowance = self.allowance.saturating_sub(1);
        self.view.is_partial |= defers;
        defers
    }

    fn place_comments(&mut self, path: &Path, comments: &[Comment]) -> Result<()> {
        let peer = self.peer;
        let buffer = self.snapshot.documents.values().find(|(own, _)| own == path);
        // An untitled buffer has no other readers, so its typing may move its anchors.
        let saved = match buffer {
            Some((_, text)) if !path.is_absolute() => Some(text.to_string().into_bytes()),
            _ => saved_text(path),
        };
        let on_disk = peer.comments().update_places_in(comments.to_vec(), saved.as_deref())?;
        self.mark(path, |text| {
            let placed = match &saved {
                Some(saved) if saved == text => on_disk.clone(),
                None if text.is_empty() => on_disk.clone(),
                _ => peer.comments().place_in(comments.to_vec(), Some(text))?,
            };
            Ok(placed.into_iter().map(comment_mark).collect())
        })
    }

    /// Lists the comments that no file shows. Their document is made once there is one.
    pub fn list<'c>(&mut self, comments: impl Iterator<Item = &'c Comment>) -> Result<()> {
        self.view.listed = comments.map(|comment| (comment.id, comment.clone())).collect();
        let path = comments_path(&self.peer.home, &self.snapshot.workspace_of(None)?.root);
        self.view.list_uri = self.snapshot.uri(&path);
        if self.view.listed.is_empty() && !path.exists() {
            return Ok(());
        }
        self.document(comments_document(path, &Vec::from_iter(self.view.listed.values().cloned())))
    }

    pub fn proposal(&mut self, proposal: Proposal) -> Result<()> {
        let (id, hunks) = (proposal.id, self.peer.proposals().hunks(&proposal)?);
        for ((path, expected), (_, numbers)) in
            self.peer.proposals().expected(&proposal)?.into_iter().zip(proposal.numbered_files())
        {
            let own =
                || hunks[numbers.clone()].iter().filter(|hunk| hunk.verdict == Verdict::Waiting);
            let Some(expected) =
                expected.filter(|file| file.is_text() && own().next().is_some() && path.exists())
            else {
                continue;
            };
            self.mark(&path, |text| {
                let place = line_finder(&expected.content, text);
                let mark = |hunk: &countersign_review::proposals::Hunk| {
                    let (place, stale) = match hunk.kind {
                        HunkKind::Rename | HunkKind::Mode => (Place::Top, false),
                        _ => place(hunk.lines.clone()),
                    };
                    (
                        place,
                        About::Hunk { proposal: id, number: hunk.number, stale, repeated: false },
                    )
                };
                Ok(own().map(mark).collect())
            })?;
        }
        let waiting = hunks.into_iter().filter(|hunk| hunk.verdict == Verdict::Waiting);
        let hunks = waiting
            .map(|hunk| (self.snapshot.uri(&hunk.path), hunk))
            .map(|(uri, hunk)| (hunk, uri))
            .collect();
        self.view.proposals.insert(id, Waiting { proposal, hunks });
        Ok(())
    }

    /// If this document is a review's copy of a file, draws in it that file's comments on its text.
    pub fn comments_in_copy(&mut self, document: &Path, files: &[Commented]) -> Result<()> {
        let peer = self.peer;
        let copied = ReviewCopy::at(&peer.home, document).and_then(|copy| {
            Some((
                peer.reviews().get(copy.review).ok()?.workspace.root.join(copy.path),
                copy.is_old,
            ))
        });
        let Some((path, is_old)) = copied else { return Ok(()) };
        let comments =
            files.iter().filter(|file| file.path == path).flat_map(|file| &file.comments);
        self.mark(document, |text| {
            let placed = match is_old {
                true => peer.comments().on_old_side(&path, text)?,
                false => peer.comments().place_in(
                    comments.clone().filter(|it| !it.old_side).cloned().collect(),
                    Some(text),
                )?,
            };
            Ok(placed
                .into_iter()
                .filter(|it| it.anchor != Anchor::Unanchored)
                .map(comment_mark)
                .collect())
        })
    }

    pub fn run(&mut self, run: Run) -> Result<()> {
        let id = run.id;
        let waits = self.view.proposals.values().any(|waiting| waiting.proposal.run == id);
        let is_settled = run.status == Status::Done && !waits;
        let report = match self.cache.settled.remove(&id).filter(|_| is_settled) {
            Some(report) => report,
            None if is_settled && self.defers() => return Ok(()),
            None => {
                self.document(plan_document(self.peer, &run)?)?;
                Report::of(self.peer, run.clone())?
            }
        };
        self.cache.settled.extend(is_settled.then(|| (id, report.clone())));
        let plan_uri =
            self.snapshot.uri(&countersign_review::documents::plan_path(&self.peer.home, id));
        self.view.runs.push(RecentRun { run, report, plan_uri });
        Ok(())
    }

    /// Keeps one of our documents current on disk, unless somebody is typing in it, and marks it.
    fn document(&mut self, document: Document) -> Result<()> {
        let Document { path, text, .. } = &document;
        let hash = Hash::of(text.as_bytes());
        if self.cache.rendered.get(path) != Some(&hash)
            && !self.peer.editors().unsaved_paths()?.contains(path)
        {
            if saved_text(path).as_deref() != Some(text.as_bytes()) {
                self.warnings.extend(document.write(&self.peer.home).err());
            }
            self.written.insert(path.clone());
            self.cache.rendered.insert(path.clone(), hash);
        }
        let Document { path, text, places, .. } = document;
        if places.is_empty() {
            return Ok(());
        }
        let plan_uri = uris::of(&path);
        let files = self.view.files.iter().filter(|(uri, _)| **uri != plan_uri);
        let in_files: BTreeSet<_> = (files.flat_map(|(_, file)| &file.marks))
            .filter_map(|mark| match mark.about {
                About::Hunk { proposal, number, .. } => Some((proposal, number)),
                _ => None,
            })
            .collect();
        self.mark(&path, |shown| {
            let place = line_finder(text.as_bytes(), shown);
            let mark = |(topic, lines): &(Topic, Span)| {
                let (place, is_missing) = place(lines.clone());
                let about = match *topic {
                    // Nothing is offered on text that does not show what it would act on.
                    Topic::Proposal(proposal, None) if is_missing => {
                        return Some((Place::Top, About::Unshown(proposal)));
                    }
                    Topic::Proposal(..) | Topic::Comment(_) if is_missing => return None,
                    Topic::Comment(comment) => About::Listed(comment),
                    Topic::Proposal(proposal, None) => About::Proposal(proposal),
                    Topic::Proposal(proposal, Some(number)) => About::Hunk {
                        proposal,
                        number,
                        stale: false,
                        repeated: in_files.contains(&(proposal, number)),
                    },
                    Topic::Fault(ref fault) => About::Fault(fault.clone()),
                };
                Some((place, about))
            };
            Ok(places.iter().filter_map(mark).collect())
        })
    }
}

fn comment_mark(Placed { comment, anchor, span, .. }: Placed) -> (Place, About) {
    (span.map_or(Place::Top, Place::At), About::Comment { comment: Box::new(comment), anchor })
}

/// Finds lines of `base` in `text`, and says whether they have changed.
fn line_finder<'a>(base: &[u8], text: &'a [u8]) -> impl Fn(Span) -> (Place, bool) + 'a {
    let line_map = LineMap::new(without_bom(base), text);
    let lines = Lines::new(text);
    move |wanted| match line_map.place(wanted) {
        Ok(found) => (Place::At(lines.span(found)), false),
        Err(change) => (Place::At(lines.span(change.new.clone())), true),
    }
}
