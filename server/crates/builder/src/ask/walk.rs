//! A guided tour that is prepared before any model is asked, and the one of a review's changes.

use std::time::SystemTime;

use bstr::ByteSlice;
use countersign_review::Peer;
use countersign_review::reviews::{ListedFile, Listing, Review, ReviewCopy};
use countersign_text::lines::{Lines, Position, without_bom};
use countersign_workspace::Result;

use super::answer::Stop;
use crate::search::Passage;
use crate::tools::{capped, untrusted};

pub const QUESTION: &str = "Walk me through this change: what it is for, then the few places that \
    matter most, in the order in which to read them.";
/// The most stops that a tour in reading order has, and the most lines of each.
const STOPS: usize = 20;
const STOP_LINES: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Walk {
    /// What a model or an agent is told.
    pub context: String,
    /// The lines that the context shows, which may therefore be cited.
    pub shown: Vec<Passage>,
    /// The answer if neither gives one.
    pub text: String,
    /// The tour if neither gives one.
    pub stops: Vec<Stop>,
}

impl Walk {
    /// Its stops are the files that are not folded, in reading order.
    pub fn of_review(peer: &Peer, review: &Review, listing: &Listing) -> Result<Self> {
        let copies =
            ReviewCopy::make_all(&peer.home, review, &listing.versions, SystemTime::now())?;
        let name = |file: &ListedFile| review.workspace.name(&file.whole.path);
        let facts = |file: &ListedFile| {
            let (added, removed) = file.whole.line_counts();
            format!("{}, +{added} -{removed}", file.whole.status.word())
        };
        let unfolded = || listing.files.iter().filter(|file| file.whole.folded.is_none());
        let commits = listing.commit().map_or(&listing.versions.commits[..], std::slice::from_ref);
        let messages = commits.iter().map(|commit| format!("Commit: {}\n", commit.message));
        let names = listing.files.iter().map(|file| format!("{}: {}\n", name(file), facts(file)));
        let diffs = unfolded().map(|file| {
            format!(
                "--- {}\n{}",
                name(file),
                String::from_iter(file.whole.hunks.iter().map(|hunk| &*hunk.diff))
            )
        });
        let parts = [
            ("the change", String::from_iter(messages.chain(names))),
            ("its diff", diffs.collect()),
        ];
        let mut context =
            String::from_iter(parts.map(|(what, text)| untrusted(what, &capped(&text)) + "\n\n"));
        if !copies.is_empty() {
            context += "Some of these files are not checked out as the diff has them, and cannot be cited.\n\n";
        }
        let stop = |file: &ListedFile| {
            let (lines, path) = (Lines::new(without_bom(file.sides(true)[1])), &file.whole.path);
            let hunk =
                file.left.iter().chain(&file.whole.hunks).find(|hunk| hunk.note.is_none())?;
            let first = hunk.new.start.min(lines.count().checked_sub(1)?);
            let last = hunk.new.end.clamp(first + 1, first + STOP_LINES) - 1;
            let excerpt = Vec::from_iter((first..=last).map(|at| lines.content(at).to_str_lossy()))
                .join("\n");
            let passage = Passage {
                path: name(file),
                start: Position { line: first + 1, column: 1 },
                end: Position { line: last + 1, column: lines.content(last).chars().count() + 1 },
                excerpt,
                extracted: false,
                page: None,
                file: copies.get(path).unwrap_or(path).clone(),
            };
            let care = file
                .whole
                .care
                .as_ref()
                .map(|why| format!("; take care: {why}"))
                .unwrap_or_default();
            Some(Stop { passage, note: Some(facts(file) + &care) })
        };
        Ok(Self {
            context,
            stops: unfolded().filter_map(stop).take(STOPS).collect(),
            ..Self::default()
        })
    }
}
