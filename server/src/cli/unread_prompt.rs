//! Goes through the waiting proposals and the unread diff on a terminal, one question for each hunk.

use std::collections::BTreeSet;
use std::path::PathBuf;

use countersign_review::Peer;
use countersign_review::changes::{ChangedFile, FileStatus};
use countersign_review::comments::{Author, CommentKind, NewComment, Target};
use countersign_review::unread::HunkRef;
use countersign_text::lines::{Lines, without_bom, without_line_end};
use countersign_workspace::{Result, Workspace, count};

use super::changes;
use super::draw::{self, DIM};
use super::terminal::{Terminal, split_answer};

const OF_HUNK: &str =
    "k keep, r [REASON] revert, f keep the file, c TEXT comment, s skip, u take back, q quit:";
const OF_GROUP: &str = "k keep them all, o open, s skip, u take back, q quit:";

struct Reading<'a> {
    peer: &'a Peer,
    workspace: &'a Workspace,
    skipped: BTreeSet<HunkRef>,
    /// The folded groups that the developer has opened.
    opened: BTreeSet<&'static str>,
}

pub fn go_through(
    terminal: &Terminal,
    peer: &Peer,
    workspace: &Workspace,
    paths: &[PathBuf],
) -> Result<()> {
    // These come first, since an agent waits for them.
    for proposal in peer.proposals().pending(workspace)?.iter().filter(|_| paths.is_empty()) {
        terminal.decide_by_hunk(peer, proposal)?;
    }
    let mut reading =
        Reading { peer, workspace, skipped: BTreeSet::new(), opened: BTreeSet::new() };
    let mut seen = BTreeSet::new();
    loop {
        // Listed anew for each question, so that what is shown is what is there.
        let files = peer.unread().list(workspace, paths)?;
        seen.extend(files.iter().map(|file| file.path.clone()));
        let due = files.iter().find_map(|file| Some((file, reading.due(file).next()?.0)));
        let Some((file, at)) = due else {
            match files.len() {
                0 => note!("Nothing is unread."),
                left => note!("Still unread: {}.", count(left, "file")),
            }
            return Ok(());
        };
        note!("\n{DIM}{} of {} left{DIM:#}", files.len(), count(seen.len(), "file"));
        let folded =
            file.folded.filter(|reason| paths.is_empty() && !reading.opened.contains(reason));
        let (shown, keys) = if folded.is_some() {
            let group = Vec::from_iter(files.iter().filter(|file| file.folded == folded));
            group.iter().for_each(|file| note!("{}", changes::heading(workspace, file)));
            (Vec::from_iter(group.into_iter().flat_map(HunkRef::all_of)), OF_GROUP)
        } else {
            note!(
                "{}\n{}",
                changes::heading(workspace, file),
                changes::hunk(at + 1, &file.hunks[at])
            );
            (Vec::from_iter(HunkRef::all_of(file).nth(at)), OF_HUNK)
        };
        let Some(answer) = terminal.ask(keys, || Ok(false))? else { return Ok(()) };
        let (key, text) = split_answer(&answer);
        let unread = peer.unread();
        let done = match (&*key, text, folded) {
            ("q", None, _) => return Ok(()),
            ("k" | "y", None, _) => unread.keep(workspace, &shown).map(drop),
            ("u", None, _) => {
                unread.take_back(workspace, None).map(|it| note!("{}.", it.taken_back()))
            }
            ("r", reason, None) => unread.revert(workspace, &shown, reason).map(drop),
            ("f", None, None) => {
                unread.keep(workspace, &Vec::from_iter(reading.due(file).map(|it| it.1))).map(drop)
            }
            ("c", Some(text), None) => reading.comment(file, at, text),
            (key, ..) => {
                reading.skipped.extend(shown.into_iter().filter(|_| key == "s"));
                reading.opened.extend(folded.filter(|_| key == "o"));
                Ok(())
            }
        };
        done.unwrap_or_else(|error| draw::error(&error));
    }
}

impl Reading<'_> {
    /// A file's hunks that were not skipped, each with its place among them all.
    fn due(&self, file: &ChangedFile) -> impl Iterator<Item = (usize, HunkRef)> {
        HunkRef::all_of(file).enumerate().filter(|(_, hunk)| !self.skipped.contains(hunk))
    }

    /// Comments on a hunk's new lines or, if it has none, on those that it removed.
    fn comment(&self, file: &ChangedFile, at: usize, body: &str) -> Result<()> {
        let (unread, hunk) = (self.peer.unread(), &file.hunks[at]);
        let is_old =
            file.status == FileStatus::Deleted || (hunk.new.is_empty() && !hunk.old.is_empty());
        let [old, new] = unread.sides(&unread.source(self.workspace, &file.path)?)?;
        let (side, lines) = if is_old { (old, &hunk.old) } else { (new, &hunk.new) };
        let text = side.file.map(|file| without_bom(&file.content).to_vec()).unwrap_or_default();
        let span = Lines::new(&text).span(lines.clone());
        let span = span.start..span.start + without_line_end(&text[span]).len();
        // The file may have changed while the comment was typed.
        let now = unread.list(self.workspace, std::slice::from_ref(&file.path))?;
        let is_as_shown = now.iter().flat_map(|file| &file.hunks).any(|now| now == hunk);
        let span = (is_as_shown && !lines.is_empty()).then_some(span);
        let new = NewComment {
            target: Some(Target { path: file.path.clone(), text, span }),
            kind: CommentKind::Comment,
            author: Author::Developer,
            body: body.to_owned(),
            replacement: None,
        };
        let comments = self.peer.comments();
        let added = if is_old {
            comments.add_on_old_side(self.workspace, new)
        } else {
            comments.add(self.workspace, new)
        };
        note!("Added draft {}. `countersign send` sends it.", added?.id);
        Ok(())
    }
}
