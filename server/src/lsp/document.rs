//! A document that the editor has open.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use countersign_review::RequestId;
use countersign_text::Span;
use countersign_text::merge::shows;
use countersign_workspace::Hash;
use countersign_workspace::files::saved_text;
use ropey::Rope;
use tower_lsp_server::ls_types::TextDocumentContentChangeEvent;

use super::positions::Encoding;

pub struct Document {
    /// The real path, or the URI of an untitled buffer.
    pub path: PathBuf,
    pub text: Rope,
    pub version: i32,
    /// The file's content when the buffer was last in step with it. The protocol has no word for
    /// "unsaved", and a buffer that differs from the disk may only be stale.
    pub saved: Vec<u8>,
    /// What `saved` was before the buffer was found to match the disk, and when that was.
    earlier: Option<(Vec<u8>, Instant)>,
    pub unsaved: bool,
    /// Countersign has written the file since `saved`.
    pub behind: bool,
    /// What `saved` was when the buffer last failed to catch up with the file.
    stuck_at: Option<Hash>,
    /// An edit that the editor was sent and has not yet shown.
    pub pending_edit: Option<PendingEdit>,
    /// The changes that the refresh now under way has not seen. `None` if it has not seen the
    /// document at all.
    pub typed_during_refresh: Option<Vec<Splice>>,
}

pub struct PendingEdit {
    pub ticket: u64,
    pub before: String,
    pub after: String,
    pub purpose: Purpose,
}

pub enum Purpose {
    /// A peer asked for it.
    Peer(RequestId),
    /// To catch up with this content on disk.
    CatchUp(Vec<u8>),
}

/// An edit that replaced the bytes of `span` with `length` others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splice {
    pub span: Span,
    pub length: usize,
    /// The 0-based lines that it touched, as they were, and how many more lines there are now.
    pub lines: RangeInclusive<u32>,
    pub added_lines: i32,
}

impl Document {
    pub fn new(path: PathBuf, text: &str, version: i32) -> Self {
        let saved = saved_text(&path).unwrap_or_default();
        let unsaved = !path.is_absolute() || !shows(text.as_bytes(), &saved);
        Self {
            path,
            text: Rope::from_str(text),
            version,
            saved,
            earlier: None,
            unsaved,
            behind: false,
            stuck_at: None,
            pending_edit: None,
            typed_during_refresh: None,
        }
    }

    /// Makes a change, and returns the part of it that really changed something.
    pub fn change(
        &mut self,
        change: &TextDocumentContentChangeEvent,
        encoding: Encoding,
    ) -> Splice {
        let span = change
            .range
            .map_or(0..self.text.len_bytes(), |range| encoding.span(&self.text, range.into()));
        let (old, new) = (self.text.byte_slice(span.clone()).to_string(), change.text.as_bytes());
        let start = old.bytes().zip(new).take_while(|(a, b)| a == *b).count();
        let end = old
            .bytes()
            .skip(start)
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(|(a, b)| a == *b)
            .count();
        let chars = self.text.byte_to_char(span.start)..self.text.byte_to_char(span.end);
        let span = span.start + start..span.end - end;
        let line = |offset| self.text.byte_to_line(offset) as u32;
        let (lines, count) = (line(span.start)..=line(span.end), self.text.len_lines());
        self.text.remove(chars.clone());
        self.text.insert(chars.start, &change.text);
        let added_lines = self.text.len_lines() as i32 - count as i32;
        let splice = Splice { span, length: new.len() - start - end, lines, added_lines };
        self.typed_during_refresh.iter_mut().for_each(|splices| splices.push(splice.clone()));
        splice
    }

    /// Finds out whether the buffer holds typing that the disk does not.
    pub fn compare_with_disk(&mut self) {
        if !self.path.is_absolute() {
            return;
        }
        let (text, disk) = (self.text.to_string(), saved_text(&self.path).unwrap_or_default());
        if shows(text.as_bytes(), &disk) {
            if disk != self.saved {
                self.earlier = Some((std::mem::replace(&mut self.saved, disk), Instant::now()));
            }
            self.behind = false;
        }
        self.unsaved = !shows(text.as_bytes(), &self.saved);
    }

    /// Gives up on catching up with the file.
    pub fn leave_behind(&mut self) {
        (self.behind, self.stuck_at) = (false, Some(Hash::of(&self.saved)));
    }

    /// Whether it has been neither saved nor reloaded since it was left behind.
    pub fn is_left_behind(&self) -> bool {
        self.stuck_at.as_ref().is_some_and(|saved| *saved == Hash::of(&self.saved))
    }

    /// Takes note of a save, and returns the content that its typing started from.
    pub fn mark_saved(&mut self) -> Vec<u8> {
        /// A save reaches the disk before it is reported, and until then looks like a reload.
        const REPORT_DELAY: Duration = Duration::from_secs(2);
        // Another program may already have written the file again.
        let text = self.text.to_string().into_bytes();
        let written = saved_text(&self.path).filter(|disk| shows(&text, disk)).unwrap_or(text);
        let from = std::mem::replace(&mut self.saved, written);
        (self.unsaved, self.behind, self.stuck_at) = (!self.path.is_absolute(), false, None);
        match self.earlier.take() {
            Some((earlier, at)) if from == self.saved && at.elapsed() < REPORT_DELAY => earlier,
            _ => from,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use tower_lsp_server::ls_types::Range;

    use super::*;
    use crate::lsp::positions::tests::{TEXT, cursors, encodings};

    proptest! {
        #[test]
        fn incremental_changes_keep_the_editors_text(
            mut text in TEXT,
            encoding in encodings(),
            changes in prop::collection::vec((any::<Index>(), any::<Index>(), TEXT), 1..8),
        ) {
            let mut document = Document::new("untitled:1".into(), &text, 0);
            for (a, b, typed) in changes {
                let cursors = cursors(&text, encoding);
                let (a, b) = (a.get(&cursors), b.get(&cursors));
                let ((start, from), (end, to)) = (*a.min(b), *a.max(b));
                let before = text.clone().into_bytes();
                text.replace_range(start..end, &typed);
                let change = TextDocumentContentChangeEvent { range: Some(Range::new(from, to)), range_length: None, text: typed };
                let Splice { span, length, .. } = document.change(&change, encoding);
                prop_assert_eq!(document.text.to_string(), text.clone());
                prop_assert_eq!(&before[..span.start], &text.as_bytes()[..span.start]);
                prop_assert_eq!(&before[span.end..], &text.as_bytes()[span.start + length..]);
            }
        }
    }
}
