//! An open review as the loop holds it.

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_review::changes::{ChangedFile, ChangedHunk};
use countersign_review::reviews::{Listing, Review};

use super::ext::{Location, Range};
use super::view::drawn;

pub struct ReviewList {
    pub review: Review,
    pub viewing: Viewing,
    pub listing: Arc<Listing>,
    pub page_uri: String,
    /// For a pull request: whether it is not checked out.
    pub is_elsewhere: Option<bool>,
    /// The installed ACP agents, any of which can lead a walk.
    pub agents: Vec<String>,
    /// By the URI of the new side, which is the file or a copy.
    pub files: BTreeMap<String, ReviewedFile>,
}

/// What the developer has chosen to see of a review.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Viewing {
    pub whole: bool,
    /// The id of the one commit.
    pub commit: Option<String>,
}

#[derive(PartialEq)]
pub struct ReviewedFile {
    /// With the hunks that are shown.
    pub file: ChangedFile,
    /// For each of those, the ids of what is left to read in it.
    pub left: Vec<Vec<String>>,
    /// The ids of all that is left, which may be a change that the whole diff no longer has.
    pub all_left: Vec<String>,
    /// Files are read in the order of these strings.
    pub order: String,
}

impl ReviewedFile {
    /// The shown hunks that are not read, with the ids of what is left in each.
    pub fn unread(&self) -> impl Iterator<Item = (&ChangedHunk, &[String])> {
        let hunks = self.file.hunks.iter().zip(&self.left);
        hunks.filter(|(_, left)| !left.is_empty()).map(|(hunk, left)| (hunk, &**left))
    }
}

impl ReviewList {
    /// The URIs of the files that have come, gone or changed.
    pub fn changed_since(&self, earlier: Option<&Self>) -> Vec<String> {
        let old = |uri: &String| earlier?.files.get(uri);
        let gone = earlier
            .into_iter()
            .flat_map(|list| list.files.keys())
            .filter(|uri| !self.files.contains_key(*uri));
        self.files
            .iter()
            .filter(|(uri, file)| old(uri) != Some(file))
            .map(|(uri, _)| uri)
            .chain(gone)
            .cloned()
            .collect()
    }

    /// The unread hunks that are marked in a file. A file that was named is not marked as a whole.
    pub fn marked(&self, uri: &str) -> impl Iterator<Item = (&ChangedHunk, &[String])> {
        let hunks = self.files.get(uri).into_iter().flat_map(ReviewedFile::unread);
        hunks.filter(|(hunk, _)| hunk.note.is_none() || self.review.comparison.is_some())
    }

    /// Those of them that are drawn on any of these 0-based lines.
    pub fn on_lines(
        &self,
        uri: &str,
        first: u32,
        last: u32,
    ) -> impl Iterator<Item = (&ChangedHunk, &[String])> {
        self.marked(uri).filter(move |(hunk, _)| {
            drawn(hunk).start.line <= last && first <= drawn(hunk).last_line()
        })
    }

    /// The place of the unread hunk after this one, or of the first. It wraps around.
    pub fn next(&self, after: Option<(&str, &ChangedHunk)>) -> Option<Location> {
        let mut files = Vec::from_iter(&self.files);
        files.sort_by_key(|(_, file)| &file.order);
        let hunks = files
            .into_iter()
            .flat_map(|(uri, file)| file.unread().map(move |(hunk, _)| (&**uri, hunk)));
        next_place(&Vec::from_iter(hunks), after)
    }
}

/// The place of the hunk that follows `after` in a list, or of the first. It wraps around.
pub fn next_place(
    hunks: &[(&str, &ChangedHunk)],
    after: Option<(&str, &ChangedHunk)>,
) -> Option<Location> {
    let at = hunks.iter().position(|hunk| Some(*hunk) == after).map_or(0, |at| at + 1);
    let (uri, hunk) = hunks.get(at).or(hunks.first()).filter(|next| Some(**next) != after)?;
    let start = drawn(hunk).start;
    Some(Location { uri: (*uri).to_owned(), range: Range { start, end: start } })
}
