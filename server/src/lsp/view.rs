//! All that the editor is shown. A refresh makes it, and typing moves its marks in between.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use countersign_builder::plans::Report;
use countersign_review::comments::{Anchor, Comment};
use countersign_review::proposals::{Hunk, Proposal};
use countersign_review::runs::Run;
use countersign_review::settings::{Diagnostics, Mode};
use countersign_review::{CommentId, ProposalId};
use countersign_text::Span;
use countersign_workspace::Hash;
use ropey::Rope;

use super::document::Splice;
use super::ext::{Location, PromptKind, Range};
use super::positions::{Encoding, line_content, without_line_end};
use countersign_review::changes::ChangedHunk;
use countersign_review::inbox::Row;
use tower_lsp_server::ls_types;

#[derive(Default)]
pub struct View {
    /// By URI.
    pub files: BTreeMap<String, Arc<FileView>>,
    /// The comments that no file shows, and the document that lists them.
    pub listed: BTreeMap<CommentId, Comment>,
    pub list_uri: String,
    pub proposals: BTreeMap<ProposalId, Waiting>,
    /// The recent runs, newest first.
    pub runs: Vec<RecentRun>,
    pub inbox: Vec<Row>,
    pub mode: Option<Mode>,
    pub severities: Diagnostics,
    /// Closed files or ended runs were left to the next refresh, which follows at once.
    pub is_partial: bool,
}

pub struct RecentRun {
    pub run: Run,
    pub report: Report,
    pub plan_uri: String,
}

/// Each waiting proposal's and hunk's place, and whether it is stale.
pub type Places = HashMap<(ProposalId, Option<usize>), (Location, bool)>;

/// A proposal that waits for a decision.
pub struct Waiting {
    pub proposal: Proposal,
    /// The hunks that still wait, each with the URI of its file.
    pub hunks: Vec<(Hunk, String)>,
}

/// The marks of one file. It keeps no text, so closed files cost little memory.
#[derive(Clone)]
pub struct FileView {
    /// The text that the marks were placed in, until typing changes it.
    pub content: Option<Hash>,
    pub marks: Vec<Mark>,
}

/// Something that is shown at a place in a file.
#[derive(Clone)]
pub struct Mark {
    pub place: Place,
    pub about: About,
    /// `None` while its place is unknown, and between an edit and the next [`FileView::fill_ranges`].
    pub ranges: Option<Ranges>,
    /// Its diagnostic as JSON, but for the range. It is sent again on every keystroke.
    pub encoded: OnceLock<Option<String>>,
}

/// A mark's place in the editor's positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ranges {
    pub whole: Range,
    pub drawn: Range,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    At(Span),
    /// About the whole file, or about text that is gone.
    Top,
    /// An edit has cut through it. It is not shown until the next refresh has found it again.
    Unknown,
}

#[derive(Clone)]
pub enum About {
    Comment {
        comment: Box<Comment>,
        anchor: Anchor,
    },
    /// In a plan document a hunk is `repeated` if it has a place in its own file too.
    Hunk {
        proposal: ProposalId,
        number: usize,
        stale: bool,
        repeated: bool,
    },
    Proposal(ProposalId),
    /// It belongs in this plan document, but the editor's text of that does not show it.
    Unshown(ProposalId),
    /// A comment's line in the document of comments.
    Listed(CommentId),
    Prompt {
        title: String,
        kind: PromptKind,
    },
    Fault(String),
}

impl View {
    pub fn places(&self) -> Places {
        let mut places = Places::new();
        for (uri, file) in &self.files {
            for mark in &file.marks {
                let (key, stale) = match mark.about {
                    About::Hunk { proposal, number, stale, repeated: false } => {
                        ((proposal, Some(number)), stale)
                    }
                    About::Proposal(proposal) => ((proposal, None), false),
                    About::Unshown(proposal) => ((proposal, None), true),
                    _ => continue,
                };
                let range = mark.ranges.map(|ranges| ranges.whole).unwrap_or_default();
                places.insert(key, (Location { uri: uri.clone(), range }, stale));
            }
        }
        places
    }

    pub fn hunk(&self, proposal: ProposalId, number: usize) -> Option<(&Waiting, &Hunk, &str)> {
        let waiting = self.proposals.get(&proposal)?;
        let at = waiting.hunks.binary_search_by_key(&number, |(hunk, _)| hunk.number).ok()?;
        Some((waiting, &waiting.hunks[at].0, &waiting.hunks[at].1))
    }
}

/// How a comment that no file shows stands to its text.
pub fn listed_anchor(comment: &Comment) -> Anchor {
    let is_gone = comment.path.as_ref().is_some_and(|path| path.is_absolute() && !path.exists());
    if is_gone { Anchor::Unanchored } else { Anchor::Exact }
}

impl FileView {
    /// Moves the marks with an edit. False if one was lost. [`Self::fill_ranges`] has to follow.
    pub fn follow(&mut self, splice: &Splice) -> bool {
        self.content = None;
        self.marks.iter_mut().map(|mark| mark.follow(splice)).filter(|kept| !kept).count() == 0
    }

    /// Works out the ranges that are missing.
    pub fn fill_ranges(&mut self, text: &Rope, encoding: Encoding) {
        for mark in self.marks.iter_mut().filter(|mark| mark.ranges.is_none()) {
            mark.ranges = mark.spans(text).map(|(whole, drawn)| {
                let range = encoding.range(text, &whole);
                let drawn = if drawn == whole { range } else { encoding.range(text, &drawn) };
                Ranges { whole: range, drawn }
            });
        }
    }

    pub fn was_placed_in(&self, text: &str) -> bool {
        self.content == Some(Hash::of(text.as_bytes()))
    }

    /// The marks on any of these 0-based lines.
    pub fn on_lines(&self, first: u32, last: u32) -> impl Iterator<Item = &Mark> {
        self.marks.iter().filter(move |mark| {
            mark.ranges.is_some_and(|Ranges { whole, drawn }| {
                matches!(mark.about, About::Prompt { .. })
                    || (drawn.start.line <= last && first <= whole.last_line())
            })
        })
    }
}

impl Mark {
    pub fn new(place: Place, about: About) -> Self {
        Self { place, about, ranges: None, encoded: OnceLock::new() }
    }

    pub fn lose(&mut self) {
        (self.place, self.ranges) = (Place::Unknown, None);
    }

    fn follow(&mut self, Splice { span: cut, length, lines, added_lines }: &Splice) -> bool {
        // Only ranges on or beside the edited lines have to be counted again.
        match &mut self.ranges {
            Some(Ranges { whole, .. }) if whole.end.line + 1 < *lines.start() => {}
            Some(Ranges { whole, drawn }) if drawn.start.line > lines.end() + 1 => {
                for at in [&mut whole.start, &mut whole.end, &mut drawn.start, &mut drawn.end] {
                    at.line = at.line.wrapping_add_signed(*added_lines);
                }
            }
            _ => self.ranges = None,
        }
        let Place::At(span) = &mut self.place else { return true };
        let moved = |offset: usize| offset - cut.len() + length;
        let splits = span.start <= cut.start && cut.end <= span.end && cut.len() * 2 < span.len();
        if cut.end <= span.start {
            *span = moved(span.start)..moved(span.end);
        } else if cut.start < span.end && splits {
            span.end = moved(span.end);
            if let About::Comment { anchor, .. } = &mut self.about {
                (*anchor, self.encoded) = (Anchor::Changed, OnceLock::new());
            }
        } else if cut.start < span.end {
            self.lose();
        }
        self.place != Place::Unknown
    }

    /// The whole span, and the part that is underlined. An insertion is drawn on the line before.
    fn spans(&self, text: &Rope) -> Option<(Span, Span)> {
        let line = |offset| line_content(text, text.byte_to_line(offset));
        let whole = match &self.place {
            Place::At(span) => span.clone(),
            Place::Top => 0..0,
            Place::Unknown => return None,
        };
        let drawn = match self.about {
            About::Comment { .. } => whole.clone(),
            _ if whole.is_empty() => line(whole.start.saturating_sub(1)),
            About::Proposal(_) => line(whole.start),
            _ => without_line_end(text, whole.clone()),
        };
        Some((whole, drawn))
    }
}

/// The whole lines on which a hunk is drawn. A removal is drawn on the line before it.
pub fn drawn(hunk: &ChangedHunk) -> Range {
    let start = hunk.new.start.saturating_sub(usize::from(hunk.new.is_empty()));
    let [start, end] =
        [start, hunk.new.end.max(start + 1)].map(|line| ls_types::Position::new(line as u32, 0));
    Range { start, end }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use tower_lsp_server::ls_types::{self, TextDocumentContentChangeEvent};

    use super::*;
    use crate::lsp::document::Document;
    use crate::lsp::positions::tests::{TEXT, cursors, encodings};

    proptest! {
        #[test]
        fn a_range_that_typing_has_moved_is_the_one_counted_anew(
            text in TEXT,
            encoding in encodings(),
            spans in prop::collection::vec(any::<(Index, Index)>(), 1..8),
            changes in prop::collection::vec((any::<Index>(), 0..4usize, "(a|\n|\r){0,3}"), 1..4),
        ) {
            let places = cursors(&text, encoding);
            let mark = |(a, b): &(Index, Index)| {
                let (a, b) = (a.get(&places).0, b.get(&places).0);
                Mark::new(Place::At(a.min(b)..a.max(b)), About::Fault(String::new()))
            };
            let mut document = Document::new("untitled:1".into(), &text, 0);
            let mut file = FileView { content: None, marks: spans.iter().map(mark).collect() };
            file.fill_ranges(&document.text, encoding);
            for (at, length, typed) in changes {
                let places = cursors(&document.text.to_string(), encoding);
                let at = at.index(places.len());
                let range = ls_types::Range::new(places[at].1, places[(at + length).min(places.len() - 1)].1);
                let change = TextDocumentContentChangeEvent { range: Some(range), range_length: None, text: typed };
                file.follow(&document.change(&change, encoding));
                let mut anew = file.clone();
                anew.marks.iter_mut().for_each(|mark| mark.ranges = None);
                let [moved, anew] = [&mut file, &mut anew].map(|file| {
                    file.fill_ranges(&document.text, encoding);
                    Vec::from_iter(file.marks.iter().map(|mark| mark.ranges))
                });
                prop_assert_eq!(moved, anew);
            }
        }
    }
}
