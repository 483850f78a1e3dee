//! Marks hunks of a review as read, and with them what agents wrote there.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use countersign_text::hunk::{self, Hunk};
use countersign_text::merge::shows;
use countersign_workspace::{Error, Hash, Result, locks};

use super::listed::{ListedFile, with_context};
use super::listing::Listing;
use super::reading::Reading;
use super::review::Review;
use super::rounds::Reviews;
use super::versions::Versions;
use crate::changes::{ChangedHunk, FileStatus};
use crate::editors::Editors;
use crate::unread::{HunkRef, Source, Unread, UnreadDecision};

impl Reviews<'_> {
    /// Marks these hunks of `shown` as read, and keeps the `unread` ones of the unread diff in the same
    /// decision. The marks are by content, so they cannot cover what has changed since.
    pub fn keep(
        &self,
        review: &Review,
        shown: &Listing,
        hunks: &[HunkRef],
        unread: &[HunkRef],
    ) -> Result<UnreadDecision> {
        self.store.home.require_developer("keep")?;
        if hunks.is_empty() && unread.is_empty() {
            return Err(Error::conflict("nothing is unread there"));
        }
        // Each mark builds on the one before, and a second click is to find its hunk gone.
        let name = format!("readings-{}", Hash::of_path(&review.workspace.root));
        let _alone = locks::lock(&self.store.home, name)?;
        let mut by_file = BTreeMap::<&Path, Vec<&str>>::new();
        hunks.iter().for_each(|hunk| by_file.entry(&hunk.path).or_default().push(&hunk.id));
        let mut versions = shown.versions.clone();
        versions.pairs.retain(|pair| by_file.contains_key(&*pair.path));
        let listing = Listing::new(self.store, review, versions, &Listing::default())?;
        let (mut read, mut unread, mut fresh) = (Vec::new(), unread.to_vec(), None);
        let sources = Unread { store: self.store }.sources(&review.workspace)?;
        for (path, ids) in by_file {
            let is_left = |file: &&ListedFile| {
                ids.iter().all(|id| file.left.iter().any(|hunk| hunk.id == *id))
            };
            let Some(file) = listing.file(path).filter(is_left) else {
                let cause = format!(
                    "what is unread in {} has changed since it was shown",
                    review.workspace.name(path)
                );
                return Err(
                    Error::conflict(cause).hint("nothing was marked as read; look at it again")
                );
            };
            let (chosen, left): (Vec<_>, Vec<_>) =
                file.left.iter().partition(|hunk| ids.contains(&&*hunk.id));
            let spans = chosen
                .iter()
                .filter(|hunk| hunk.note.is_none())
                .map(|it| Hunk { old: it.old.clone(), new: it.new.clone() });
            let form = file.pair.form().filter(|_| left.iter().all(|hunk| hunk.note.is_none()));
            read.push((file, hunk::apply(file.known(), &file.pair.new, spans), form));
            if let Ok(at) = sources.binary_search_by(|source| source.path.cmp(&file.pair.path)) {
                unread.extend(self.agents_hunks(
                    review,
                    shown,
                    file,
                    &sources[at],
                    &left,
                    &mut fresh,
                )?);
            }
        }
        let diff = shown.diff_name(review);
        let chosen = if hunks.is_empty() { &unread } else { hunks };
        Unread { store: self.store }.keep_with(&review.workspace, &unread, chosen, |decision| {
            for (file, known, form) in read {
                let (before, after) = (self.store.keep(&file.pair.old)?, self.store.keep(&known)?);
                let (path, diff) = (file.pair.path.clone(), diff.clone());
                self.store
                    .insert(|id| Ok(Reading { id, decision, path, diff, before, after, form }))?;
            }
            Ok(())
        })
    }

    /// The hunks of the unread diff that a file's diff shows, but for its hunks that are `left`.
    /// `fresh` holds the review's versions as they are now, once they have been needed.
    fn agents_hunks(
        &self,
        review: &Review,
        shown: &Listing,
        file: &ListedFile,
        source: &Source,
        left: &[&ChangedHunk],
        fresh: &mut Option<Versions>,
    ) -> Result<Vec<HunkRef>> {
        let (unread, pair) = (Unread { store: self.store }, &file.pair);
        let today = Editors { store: self.store }.current(&pair.path).map(|current| current.file);
        let is_as_shown = match today.as_ref().ok() {
            // Only git can tell whether a file that has no lines to compare is still the same.
            _ if pair.changes.is_empty() => {
                let now = match fresh {
                    Some(now) => now,
                    None => fresh.insert(Versions::of(self.store, review, None)?),
                };
                shown.versions.is_work_tree
                    && review.comparison.is_some()
                    && now.pairs.contains(pair)
            }
            Some(Some(today)) => pair.modes[1] != 0 && shows(&today.content, &pair.new),
            _ => pair.modes[1] == 0,
        };
        let agents = unread.file(&review.workspace, source, today)?;
        let Some(agents) = agents.filter(|_| is_as_shown) else { return Ok(Vec::new()) };
        let was_shown = |hunk: &ChangedHunk| {
            if hunk.note.is_some() || agents.status == FileStatus::Deleted {
                return left.is_empty()
                    && (pair.note.is_some() || agents.status == file.whole.status);
            }
            let holds = |own: &ChangedHunk| {
                let has_lines = [hunk.new.start, hunk.new.end]
                    .iter()
                    .all(|end| with_context(&own.new).contains(end));
                // An agent may have removed lines that the base never had, and so no diff with it shows.
                let has_removal =
                    || hunk.removed.lines().all(|line| own.removed.as_bytes().contains_str(line));
                own.note.is_none() && has_lines && (!hunk.new.is_empty() || has_removal())
            };
            let meets = |own: &&ChangedHunk| {
                own.note.is_none() && own.new.start <= hunk.new.end && hunk.new.start <= own.new.end
            };
            file.whole.hunks.iter().chain(&file.left).any(holds) && !left.iter().any(meets)
        };
        let hunks = HunkRef::all_of(&agents).zip(&agents.hunks);
        Ok(hunks.filter(|(_, hunk)| was_shown(hunk)).map(|(named, _)| named).collect())
    }
}
