//! Where each comment is today.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use countersign_text::Span;
use countersign_text::anchor::{Mapper, Placement};
use countersign_text::lines::{Lines, Position};
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Hash, Result, Workspace, files};
use serde::Serialize;
use ts_rs::TS;

use super::comment::{Comment, Place, Range, Seen};
use super::threads::Comments;

#[derive(Clone, Debug)]
pub struct Placed {
    pub comment: Comment,
    pub anchor: Anchor,
    /// `None` if it is unanchored, or not on a range.
    pub span: Option<Span>,
    pub start: Option<Position>,
    pub end: Option<Position>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    Exact,
    Changed,
    Unanchored,
}

/// `None` holds the comments on the whole review.
pub type ByFile = BTreeMap<Option<PathBuf>, Vec<Comment>>;

impl Comments<'_> {
    /// The comments that an editor draws, as they are stored, by file.
    pub fn by_file(&self, workspace: &Workspace) -> Result<ByFile> {
        Ok(by_file(self.in_view(&workspace.root)?))
    }

    /// The workspace's resolved comments where they are on disk, in the order of files and lines.
    pub fn placed_resolved(&self, workspace: &Workspace) -> Result<Vec<Placed>> {
        let mut comments = self.resolved(workspace, u32::MAX)?;
        comments.reverse();
        place_all(comments, |comments, text| self.place_in(comments, text))
    }

    /// The workspace's unresolved comments where they are on disk, in the order of files and lines.
    pub fn placed(&self, workspace: &Workspace) -> Result<Vec<Placed>> {
        let (mut comments, moved) = self.followed(workspace)?;
        let mut placed = Vec::new();
        for (comment, text) in moved {
            match text {
                // The store lacks this text, so it could not be compared with a later one.
                Some(text) => placed.extend(self.place_in(vec![comment], Some(&text))?),
                None => comments.push(comment),
            }
        }
        placed.extend(place_all(comments, |comments, text| self.place_in(comments, text))?);
        placed.sort_by_cached_key(|it| (it.comment.path.clone(), it.start, it.comment.id));
        Ok(placed)
    }

    /// Like [`Self::placed`], and stores where each was found, as the start of its next search.
    pub fn update_places(&self, workspace: &Workspace) -> Result<Vec<Placed>> {
        self.follow_files(workspace)?;
        place_all(self.open(&workspace.root)?, |comments, text| {
            self.update_places_in(comments, text)
        })
    }

    /// Places one file's comments in its saved text, and remembers that for every peer.
    pub fn update_places_in(
        &self,
        comments: Vec<Comment>,
        text: Option<&[u8]>,
    ) -> Result<Vec<Placed>> {
        let placed = self.place_in(comments, text)?;
        let Some(text) = text else { return Ok(placed) };
        let content = Hash::of(text);
        let is_new = |placed: &&Placed| {
            placed.comment.seen.as_ref().is_some_and(|seen| seen.content != content)
        };
        // A secret that was typed since is not stored, so the next search starts from the older text.
        let is_secret = |Placed { comment, .. }: &Placed| {
            comment
                .path
                .as_ref()
                .is_some_and(|it| holds_secrets(comment.workspace.relative(it), text))
        };
        if placed.iter().find(is_new).is_none_or(is_secret) {
            return Ok(placed);
        }
        let remembered = self.store.write(|| {
            self.store.keep(text)?;
            for Placed { comment: read, span, .. } in placed.iter().filter(is_new) {
                let stored = self.store.find::<Comment>(read.id)?;
                let Some(mut comment) =
                    stored.filter(|now| now.generation == read.generation && now.path == read.path)
                else {
                    continue;
                };
                comment.seen = comment.path.as_ref().map(|path| {
                    Seen::new(&comment.workspace, path, content.clone(), self.store.home.now())
                });
                if let Some(range) = &mut comment.range {
                    range.missing_from = span.is_none().then(|| content.clone());
                    if let Some(span) = span.clone() {
                        range.latest = Place { content: content.clone(), span };
                    }
                }
                self.store.put(&comment)?;
            }
            Ok(())
        });
        // Comments can still be read when the store is full or locked.
        if let Err(error) = remembered {
            tracing::warn!("cannot remember where comments are: {error}");
        }
        Ok(placed)
    }

    /// Places one file's comments in any text of it, such as an unsaved one, and remembers nothing.
    pub fn place_in(&self, comments: Vec<Comment>, text: Option<&[u8]>) -> Result<Vec<Placed>> {
        let (old, comments) =
            comments.into_iter().partition::<Vec<_>, _>(|comment| comment.old_side);
        let mut placed = self.find_in(comments, text)?;
        // These have no span in the file, and keep the lines on which they were made.
        for comment in old {
            let first =
                comment.range.as_ref().map(|range| self.store.content(&range.first.content));
            let found =
                self.find_in(vec![comment], Some(&first.transpose()?.unwrap_or_default()))?;
            placed.extend(found.into_iter().map(|placed| Placed { span: None, ..placed }));
        }
        Ok(placed)
    }

    /// The text on which a person put the comment, and its range there.
    pub(crate) fn first_place(&self, comment: &Comment) -> Result<Option<(Vec<u8>, Span)>> {
        let Some(Range { first, .. }) = &comment.range else { return Ok(None) };
        Ok(Some((self.store.content(&first.content)?, first.span.clone())))
    }

    /// Places a file's comments on the old side in the text which that side has now.
    pub fn on_old_side(&self, path: &Path, text: &[u8]) -> Result<Vec<Placed>> {
        self.find_in(self.open_that(path, "path = ?1 AND record ->> 'old_side'")?, Some(text))
    }

    fn find_in(&self, comments: Vec<Comment>, text: Option<&[u8]>) -> Result<Vec<Placed>> {
        let comments = Vec::from_iter(comments.into_iter().filter_map(|it| self.readable(it)));
        let ranges: Vec<_> = comments.iter().map(|comment| comment.range.as_ref()).collect();
        let spans = match text {
            Some(text) => self.locate(&ranges, text)?,
            None => vec![None; ranges.len()],
        };
        let lines = Lines::new(text.unwrap_or_default());
        let place = |(comment, span): (Comment, Option<Span>)| {
            let anchor = match (&comment.range, &span, text) {
                (Some(range), Some(span), Some(text)) if range.quotes(&text[span.clone()]) => {
                    Anchor::Exact
                }
                (Some(_), Some(_), _) => Anchor::Changed,
                (None, ..) if text.is_some() || comment.path.is_none() => Anchor::Exact,
                _ => Anchor::Unanchored,
            };
            let point = |offset| lines.position(offset);
            let (start, end) =
                span.clone().map(|span| (point(span.start), point(span.end))).unzip();
            Placed { comment, anchor, span, start, end }
        };
        Ok(comments.into_iter().zip(spans).map(place).collect())
    }

    fn locate(&self, ranges: &[Option<&Range>], text: &[u8]) -> Result<Vec<Option<Span>>> {
        let content = Hash::of(text);
        let sought = |range: &&Range| range.missing_from.as_ref() != Some(&content);
        let latest: Vec<_> =
            ranges.iter().map(|range| range.filter(sought).map(|range| &range.latest)).collect();
        let mut spans = self.map(&latest, text, &content)?;
        // What is not where it was last seen may be back where it was first put.
        let returned = ranges.iter().zip(&spans).map(|(range, span)| {
            let range = range.filter(sought).filter(|range| range.latest.content != content)?;
            let exact = span.clone().is_some_and(|span| range.quotes(&text[span]));
            let first_line = range.quote.lines().next().unwrap_or("");
            let may_be_back =
                || range.first.content == content || (!exact && text.contains_str(first_line));
            (range.first != range.latest && may_be_back()).then_some(&range.first)
        });
        let returned = self.map(&returned.collect::<Vec<_>>(), text, &content)?;
        for ((span, range), back) in spans.iter_mut().zip(ranges).zip(returned) {
            if let (Some(range), Some(back)) = (range, back)
                && (range.first.content == content || range.quotes(&text[back.clone()]))
            {
                *span = Some(back);
            }
        }
        Ok(spans)
    }

    /// One diff serves all the places that lie in the same earlier content.
    fn map(
        &self,
        places: &[Option<&Place>],
        text: &[u8],
        content: &Hash,
    ) -> Result<Vec<Option<Span>>> {
        let mut spans = vec![None; places.len()];
        let mut groups: HashMap<&Hash, Vec<(usize, Span)>> = HashMap::new();
        for (at, place) in places.iter().enumerate() {
            match place {
                Some(place) if place.content == *content => spans[at] = Some(place.span.clone()),
                Some(place) => {
                    groups.entry(&place.content).or_default().push((at, place.span.clone()))
                }
                None => {}
            }
        }
        for (earlier, group) in groups {
            let earlier = self.store.content(earlier)?;
            let mapper = Mapper::new(&earlier, text);
            for (at, span) in group {
                if let Placement::Exact(span) | Placement::Changed(span) = mapper.map(span) {
                    spans[at] = Some(span);
                }
            }
        }
        Ok(spans)
    }
}

pub(super) fn by_file(comments: Vec<Comment>) -> ByFile {
    let mut files = ByFile::new();
    for comment in comments {
        files.entry(comment.path.clone()).or_default().push(comment);
    }
    files
}

fn place_all(
    comments: Vec<Comment>,
    place: impl Fn(Vec<Comment>, Option<&[u8]>) -> Result<Vec<Placed>>,
) -> Result<Vec<Placed>> {
    let mut placed = Vec::new();
    for (path, comments) in by_file(comments) {
        let mut file = place(comments, path.as_deref().and_then(files::saved_text).as_deref())?;
        file.sort_by_key(|placed| placed.span.as_ref().map(|span| span.start));
        placed.append(&mut file);
    }
    Ok(placed)
}
