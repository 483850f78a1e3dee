//! `review` puts files or changes before the developer, waits for the decision and prints the
//! feedback. `reviews` lists them.

use std::path::PathBuf;

use bstr::ByteSlice;
use clap::Args;
use countersign_forge::PostVerdict;
use countersign_review::Peer;
use countersign_review::comments::{Author, CommentKind, NewComment, Target};
use countersign_review::reviews::{Listing, Review, ReviewDecision, ReviewSubject};
use countersign_text::visible::visible;
use countersign_workspace::files::{FILE_LIMIT, read_input};
use countersign_workspace::paths::real_path;
use countersign_workspace::version_control::Comparison;
use countersign_workspace::{Result, fail};
use serde_json::json;

use super::draw::{self, BOLD, DIM};
use super::exit::Exit;
use super::pull_requests::{self, RequestArguments};
use super::terminal::{Terminal, split_answer};
use crate::session::Session;

#[derive(Args)]
pub struct ReviewArguments {
    /// Files and folders, in order; `-` reads a document from standard input
    #[arg(required_unless_present = "changes")]
    paths: Vec<PathBuf>,
    /// The work tree against its merge base with BASE, by default HEAD; or a range A..B
    #[arg(long, value_name = "BASE", num_args = 0..=1, default_missing_value = "HEAD", group = "changes")]
    diff: Option<String>,
    /// What is staged
    #[arg(long, group = "changes")]
    staged: bool,
    /// One commit
    #[arg(long, value_name = "REV", group = "changes")]
    commit: Option<String>,
    #[command(flatten)]
    request: RequestArguments,
    /// Print the review's id and return; it stays open
    #[arg(long)]
    no_wait: bool,
    #[arg(long)]
    json: bool,
}

impl ReviewArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Session { peer, workspace, .. } = session;
        let (review, _open) = match self.request.open(session)? {
            Some(review) => (review, None),
            None if self.no_wait => {
                (peer.reviews().start(workspace, self.subject(session)?)?, None)
            }
            None => {
                let (review, open) = peer.reviews().open(workspace, self.subject(session)?)?;
                (review, Some(open))
            }
        };
        if self.no_wait {
            match self.json {
                true => draw::json(&json!({ "id": review.id, "round": review.round }))?,
                false => say!("{}", review.id),
            }
            return Ok(Exit::Done);
        }
        let id = review.id;
        let in_editor = !peer.editors().on(workspace)?.is_empty();
        match Terminal::open(&peer.home).filter(|_| !in_editor) {
            Some(terminal) => ask(&terminal, peer, &review)?,
            None if review.stays_open => note!("Waiting for a verdict on review {id}."),
            None => note!(
                "Waiting for a decision on review {id}, in an editor or by `countersign approve {id}` or `deny {id}`."
            ),
        }
        let outcome = peer.wait_for(|| Ok(peer.reviews().get(id)?.outcome))?;
        match self.json {
            true => draw::deliver(&serde_json::to_string_pretty(&outcome.json)?)?,
            false => draw::deliver(outcome.markdown.trim_end())?,
        }
        peer.reviews().mark_delivered(&outcome)?;
        Ok(Exit::done_if(outcome.decision.approves()))
    }

    fn subject(&self, Session { peer, workspace, .. }: &Session) -> Result<ReviewSubject> {
        let is_input = |path: &PathBuf| path.as_os_str() == "-";
        let comparison = (self.diff.as_deref().map(Comparison::named))
            .or(self.commit.clone().map(Comparison::Commit))
            .or(self.staged.then_some(Comparison::Staged));
        match (comparison, &self.paths[..]) {
            (None, [path]) if is_input(path) => {
                let document = read_input("standard input", std::io::stdin(), FILE_LIMIT)?;
                peer.reviews().document_subject(workspace, "standard input", &document)
            }
            (_, paths) if paths.iter().any(is_input) => {
                fail!("standard input is reviewed by itself")
            }
            (Some(comparison), paths) => ReviewSubject::compared(workspace, comparison, paths),
            (None, paths) => ReviewSubject::paths(workspace, paths),
        }
    }
}

pub fn list(Session { peer, workspace, .. }: &Session, json: bool) -> Result<()> {
    let reviews = peer.reviews().recent(workspace)?;
    let decision = |review: &Review| review.outcome.as_ref().map(|outcome| outcome.decision);
    if json {
        let row = |it: &Review| json!({ "id": it.id, "title": it.title, "round": it.round, "decision": decision(it) });
        return draw::json(&Vec::from_iter(reviews.iter().map(row)));
    }
    for review in &reviews {
        let state = decision(review).map_or("open", ReviewDecision::words);
        say!(
            "{BOLD}{}{BOLD:#} {} {DIM}(round {}, {state}){DIM:#}",
            review.id,
            visible(&review.title),
            review.round
        );
    }
    if reviews.is_empty() {
        note!("There has been no review here.");
    }
    Ok(())
}

fn ask(terminal: &Terminal, peer: &Peer, review: &Review) -> Result<()> {
    const PROMPT: &str = "a [NOTE] approve, r [NOTE] request changes, c [FILE:]LINE TEXT comment, \
        v FILE view, k FILE mark as read, s show again, q close:";
    let (reviews, is_request) =
        (peer.reviews(), countersign_forge::is_elsewhere(peer, review)?.is_some());
    let prompt = if is_request { format!("p [NOTE] post, {PROMPT}") } else { PROMPT.to_owned() };
    let show = || {
        let listing = reviews.listing(review)?;
        note!("{}", draw::document(&reviews.document(review, &listing, false)?.text));
        reviews.note_shown(review, &listing).map(|()| listing)
    };
    let mut listing = show()?;
    if let [only] = &review.files[..] {
        view(&Target::file(&only.path)?);
    }
    while let Some(answer) =
        terminal.ask(&prompt, || Ok(reviews.get(review.id)?.outcome.is_some()))?
    {
        let (key, text) = split_answer(&answer);
        let decide = |decision| reviews.decide(review.id, decision, text).map(drop);
        let post = |verdict| {
            pull_requests::post(peer, Some(terminal), review.id, verdict, text, false).map(drop)
        };
        let done = match (&*key, text) {
            ("a", _) if is_request => post(PostVerdict::Approve),
            ("r", _) if is_request => post(PostVerdict::RequestChanges),
            ("p", _) if is_request => post(PostVerdict::Comment),
            ("a", _) => decide(ReviewDecision::Approve),
            ("r", _) => decide(ReviewDecision::RequestChanges),
            ("q", None) => decide(ReviewDecision::Close),
            ("c", Some(text)) => comment(peer, review, &listing, text),
            ("v", Some(file)) => target(review, &listing, Some(file)).map(|file| view(&file)),
            ("k", Some(file)) => {
                let hunks = listing.left_under(&[review.workspace.root.join(file)], false);
                reviews
                    .keep(review, &listing, &hunks, &[])
                    .map(|kept| note!("Marked {} as read.", kept.what))
            }
            ("s", None) => show().map(|shown| listing = shown),
            _ => Ok(()),
        };
        done.unwrap_or_else(|error| draw::error(&error));
    }
    Ok(())
}

fn view(file: &Target) {
    for (line, number) in file.text.lines().zip(1..) {
        note!("{DIM}{number:>5}{DIM:#} {}", visible(&line.to_str_lossy()));
    }
}

/// A file as the review shows it or, if it does not, as it is on disk.
fn target(review: &Review, listing: &Listing, name: Option<&str>) -> Result<Target> {
    let path = match (name, &listing.files[..]) {
        (Some(name), _) => real_path(&review.workspace.root.join(name))?,
        (None, [only]) => only.whole.path.clone(),
        (None, _) => fail!("say which file, as in `c src/main.rs:12 TEXT`"),
    };
    listing.side(review, &path, false).or_else(|_| Target::file(&path))
}

fn comment(peer: &Peer, review: &Review, listing: &Listing, typed: &str) -> Result<()> {
    let (place, body) = typed.split_once(' ').unwrap_or((typed, ""));
    let (file, lines) =
        place.rsplit_once(':').map_or((None, place), |(file, lines)| (Some(file), lines));
    let target = Some(target(review, listing, file)?.at(lines)?);
    let new = NewComment {
        target,
        kind: CommentKind::Comment,
        author: Author::Developer,
        body: body.to_owned(),
        replacement: None,
    };
    let id = peer.comments().add(&review.workspace, new)?.id;
    peer.forge_threads().note_series(id, &review.series)?;
    note!("Added draft {id}.");
    Ok(())
}
