//! What the developer has yet to read, as the loop holds it: the unread diff, and the open reviews.

use std::collections::{BTreeMap, BTreeSet};

use countersign_review::changes::{ChangedFile, ChangedHunk, reading_order};
use countersign_review::unread::Source;
use countersign_workspace::{Hash, Workspace};

use super::document::Splice;
use super::ext::Location;
use super::review_list::{ReviewList, next_place};
use super::view::drawn;
use countersign_review::ReviewId;

#[derive(Default)]
pub struct UnreadList {
    /// By URI.
    pub files: BTreeMap<String, UnreadFile>,
    /// Every file that has been in the list since it was last empty.
    seen: BTreeSet<String>,
    /// The URIs of the folded files, by reason.
    pub groups: BTreeMap<&'static str, BTreeSet<String>>,
    /// Whether there is a keep or a revert to take back.
    pub has_decision: bool,
    pub reviews: BTreeMap<ReviewId, ReviewList>,
}

#[derive(Clone, PartialEq)]
pub struct UnreadFile {
    pub workspace: Workspace,
    pub source: Source,
    pub file: ChangedFile,
}

impl UnreadList {
    /// Adds, replaces or removes a file. False if that changes nothing.
    pub fn set(&mut self, uri: &str, unread: Option<UnreadFile>) -> bool {
        if self.files.get(uri) == unread.as_ref() {
            return false;
        }
        if let Some(reason) = self.files.remove(uri).and_then(|old| old.file.folded) {
            self.groups.entry(reason).or_default().remove(uri);
            self.groups.retain(|_, uris| !uris.is_empty());
        }
        if let Some(unread) = unread {
            unread
                .file
                .folded
                .iter()
                .for_each(|it| _ = self.groups.entry(it).or_default().insert(uri.to_owned()));
            self.seen.insert(uri.to_owned());
            self.files.insert(uri.to_owned(), unread);
        }
        true
    }

    /// Starts the count of files anew once all is read.
    pub fn forget_if_empty(&mut self) {
        if self.files.is_empty() {
            self.seen.clear();
        }
    }

    pub fn total(&self) -> usize {
        self.seen.len()
    }

    /// The files that are folded for this reason, and a hash that names their hunks.
    pub fn group(&self, reason: &str) -> (Vec<&UnreadFile>, Hash) {
        let files = Vec::from_iter(
            self.groups.get(reason).into_iter().flatten().map(|uri| &self.files[uri]),
        );
        let ids =
            String::from_iter(files.iter().flat_map(|it| &it.file.hunks).map(|hunk| &*hunk.id));
        (files, Hash::of(ids.as_bytes()))
    }

    /// The hunks that are drawn on any of these 0-based lines.
    pub fn on_lines(&self, uri: &str, first: u32, last: u32) -> impl Iterator<Item = &ChangedHunk> {
        let hunks = self.files.get(uri).into_iter().flat_map(|unread| &unread.file.hunks);
        hunks.filter(move |hunk| drawn(hunk).start.line <= last && first <= drawn(hunk).last_line())
    }

    /// The place of the hunk that is read after this one, or of the first. It wraps around.
    pub fn next(&self, after: Option<(&str, &ChangedHunk)>) -> Option<Location> {
        let mut files = Vec::from_iter(&self.files);
        files.sort_by_cached_key(|(_, it)| reading_order(&it.workspace, &it.file));
        let hunks = files
            .into_iter()
            .flat_map(|(uri, it)| it.file.hunks.iter().map(move |hunk| (&**uri, hunk)));
        next_place(&Vec::from_iter(hunks), after)
    }

    /// Moves the hunks below an edit along with it, until the file has been traced again.
    pub fn follow(&mut self, uri: &str, splice: &Splice) {
        let reviewed =
            self.reviews.values_mut().filter_map(|list| Some(&mut list.files.get_mut(uri)?.file));
        let files =
            self.files.get_mut(uri).map(|unread| &mut unread.file).into_iter().chain(reviewed);
        let hunks = files.flat_map(|file| &mut file.hunks);
        for hunk in hunks.filter(|hunk| hunk.new.start > *splice.lines.end() as usize) {
            let [start, end] = [hunk.new.start, hunk.new.end]
                .map(|it| it.saturating_add_signed(splice.added_lines as isize));
            hunk.new = start..end;
        }
    }
}
