//! Follows a comment whose text has left its file for another.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::path::Path;
use std::rc::Rc;

use countersign_text::anchor::Mapper;
use countersign_text::anchor::elsewhere::{Change, Clues, follow};
use countersign_workspace::baseline::Baseline;
use countersign_workspace::files::saved_text;
use countersign_workspace::renames::Renames;
use countersign_workspace::secrets::holds_secrets;
use countersign_workspace::{Hash, Result, Workspace};

use super::comment::{Comment, Former, Range, Seen};
use super::target::Target;
use crate::store::Store;

/// How many of the files that changed are compared with the comment's own.
const MOST_FILES: usize = 16;

/// Notes which other files have the target's text now, so that a comment never goes to one of those.
pub(super) fn baseline(workspace: &Workspace, time: u64, target: &Target) -> Option<Baseline> {
    let clues = Clues::new(&target.text, target.span.as_ref()?);
    Baseline::take(workspace, time, &target.path, |text| clues.has_twin_in(text))
}

/// A commented file as it is saved now. One that is gone is empty.
pub(super) struct Source<'a> {
    store: &'a Store,
    workspace: &'a Workspace,
    path: &'a Path,
    text: Vec<u8>,
    content: Hash,
    /// The version that was loaded last. Most of a file's comments were made on the same one.
    earlier: RefCell<Option<(Hash, Rc<Vec<u8>>)>>,
}

impl<'a> Source<'a> {
    pub fn read(store: &'a Store, workspace: &'a Workspace, path: &'a Path) -> Self {
        let text = saved_text(path).unwrap_or_default();
        Self { store, workspace, path, content: Hash::of(&text), text, earlier: RefCell::default() }
    }

    /// The comment in the file that its text went to, and that file's text, if it went to one.
    pub fn departed(
        &self,
        comment: &Comment,
        files: &Renames,
    ) -> Result<Option<(Comment, Vec<u8>)>> {
        let (Some(range), Some(seen)) = (&comment.range, &comment.seen) else { return Ok(None) };
        let Some(target) = self.destination(comment, range, files)? else { return Ok(None) };
        let (content, time) = (Hash::of(&target.text), self.store.home.now());
        let former = comment.former.clone().unwrap_or_else(|| {
            let (path, seen, range) = (self.path.to_owned(), seen.clone(), Some(range.clone()));
            Box::new(Former { path, seen, range, lost_text: true })
        });
        let baseline = baseline(self.workspace, time, &target);
        let moved = Comment {
            range: target
                .span
                .map(|span| Range::new(range.quote.clone(), &content, span, baseline)),
            seen: Some(Seen::new(self.workspace, &target.path, content, time)),
            path: Some(target.path),
            former: Some(former),
            ..comment.clone()
        };
        Ok(Some((moved, target.text)))
    }

    /// Whether this file has the lines that the range was first put on.
    pub fn has_lines_of(&self, range: &Range) -> Result<bool> {
        if range.first.content == self.content {
            return Ok(true);
        }
        let first = self.earlier(&range.first.content)?;
        let found = Mapper::new(&first, &self.text).map(range.first.span.clone()).span();
        Ok(found
            .is_some_and(|found| Clues::new(&first, &range.first.span).is_at(&self.text, &found)))
    }

    fn earlier(&self, content: &Hash) -> Result<Rc<Vec<u8>>> {
        let text = match self.earlier.take() {
            Some((loaded, text)) if loaded == *content => text,
            _ => Rc::new(self.store.content(content)?),
        };
        self.earlier.replace(Some((content.clone(), text.clone())));
        Ok(text)
    }

    fn destination(
        &self,
        comment: &Comment,
        range: &Range,
        files: &Renames,
    ) -> Result<Option<Target>> {
        let Some(baseline) =
            range.baseline.as_ref().filter(|_| range.first.content != self.content)
        else {
            return Ok(None);
        };
        if files.only_changed(self.path, baseline.time) {
            return Ok(None);
        }
        let first = self.earlier(&range.first.content)?;
        let clues = Clues::new(&first, &range.first.span);
        if clues.are_all_in(&self.text) {
            return Ok(None);
        }
        let mut likely = Vec::from_iter(files.changed_since(baseline.time));
        likely.retain(|(path, new)| *path != self.path && clues.point_to(new));
        likely.sort_by_cached_key(|(_, new)| Reverse(clues.count_in(new)));
        likely.truncate(MOST_FILES);
        // The store would keep the file that a comment goes to.
        likely.retain(|(path, new)| !holds_secrets(self.workspace.relative(path), new));
        if likely.is_empty() || self.has_lines_of(range)? {
            return Ok(None);
        }
        // A new file may be a deleted one under another name, so those are compared too.
        let Some(mut deleted) = baseline.deleted_files(self.workspace) else { return Ok(None) };
        let former = comment.former.as_ref().map(|former| &former.path);
        deleted.retain(|path| path != self.path && Some(path) != former);
        let others = likely.into_iter();
        let others: Vec<_> = (others.chain(deleted.iter().map(|path| (&**path, &[][..]))))
            .filter_map(|(path, new)| Some((path, baseline.old_text(self.workspace, path)?, new)))
            .collect();
        let changes = Vec::from_iter(others.iter().map(|(_, old, new)| Change { old, new }));

        // After a cut and before its paste, the latest place may be the call that replaced the text.
        let latest = self.earlier(&range.latest.content)?;
        let mut places = vec![(&latest, &range.latest.span), (&first, &range.first.span)];
        places.dedup();
        let arrival = places
            .into_iter()
            .find_map(|(old, span)| follow(Change { old, new: &self.text }, span, &changes));
        Ok(arrival.map(|arrival| {
            let (path, _, text) = others[arrival.file];
            Target { path: path.to_owned(), text: text.to_vec(), span: Some(arrival.span) }
        }))
    }
}
