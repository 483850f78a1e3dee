//! `review`: puts files before the developer, waits for the decision and prints the feedback.

use std::path::PathBuf;

use bstr::ByteSlice;
use clap::Args;
use countersign_review::Peer;
use countersign_review::comments::{Author, CommentKind, NewComment, Target};
use countersign_review::reviews::{Review, ReviewDecision, ReviewSubject};
use countersign_text::visible::visible;
use countersign_workspace::files::{FILE_LIMIT, read_input};
use countersign_workspace::paths::real_path;
use countersign_workspace::{Result, fail};

use super::draw::{self, DIM};
use super::exit::Exit;
use super::terminal::{Terminal, split_answer};
use crate::session::Session;

#[derive(Args)]
pub struct ReviewArguments {
    /// Files and folders, in order; `-` reads a document from standard input
    #[arg(required_unless_present = "diff")]
    paths: Vec<PathBuf>,
    /// What has changed since a git revision
    #[arg(long, value_name = "REV", num_args = 0..=1, default_missing_value = "HEAD")]
    diff: Option<String>,
    #[arg(long)]
    json: bool,
}

impl ReviewArguments {
    pub fn run(self, session: &Session) -> Result<Exit> {
        let Session { peer, workspace, .. } = session;
        let (review, _open) = peer.reviews().open(workspace, self.subject(session)?)?;
        let id = review.id;
        let in_editor = !peer.editors().on(workspace)?.is_empty();
        match Terminal::open(&peer.home).filter(|_| !in_editor) {
            Some(terminal) => ask(&terminal, peer, &review)?,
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
        match (&self.diff, &self.paths[..]) {
            (None, [path]) if is_input(path) => {
                let document = read_input("standard input", std::io::stdin(), FILE_LIMIT)?;
                peer.reviews().document_subject(workspace, "standard input", &document)
            }
            (_, paths) if paths.iter().any(is_input) => {
                fail!("standard input is reviewed by itself")
            }
            (Some(revision), paths) => ReviewSubject::diff(workspace, revision, paths),
            (None, paths) => ReviewSubject::paths(workspace, paths),
        }
    }
}

fn ask(terminal: &Terminal, peer: &Peer, review: &Review) -> Result<()> {
    const PROMPT: &str = "a [NOTE] approve, r [NOTE] request changes, c [FILE:]LINE TEXT comment, v FILE view, q close:";
    note!("{}", draw::document(&peer.reviews().document(review)?.text));
    if let [only] = &review.files[..] {
        view(&Target::file(&only.path)?);
    }
    while let Some(answer) =
        terminal.ask(PROMPT, || Ok(peer.reviews().get(review.id)?.outcome.is_some()))?
    {
        let (key, text) = split_answer(&answer);
        let decide = |decision| peer.reviews().decide(review.id, decision, text).map(drop);
        let done = match (&*key, text) {
            ("a", _) => decide(ReviewDecision::Approve),
            ("r", _) => decide(ReviewDecision::RequestChanges),
            ("q", None) => decide(ReviewDecision::Close),
            ("c", Some(text)) => comment(peer, review, text),
            ("v", Some(file)) => target(review, Some(file)).map(|file| view(&file)),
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

fn target(review: &Review, name: Option<&str>) -> Result<Target> {
    match (name, &review.files[..]) {
        (Some(name), _) => Target::file(&real_path(&review.workspace.root.join(name))?),
        (None, [only]) => Target::file(&only.path),
        (None, _) => fail!("say which file, as in `c src/main.rs:12 TEXT`"),
    }
}

fn comment(peer: &Peer, review: &Review, typed: &str) -> Result<()> {
    let (place, body) = typed.split_once(' ').unwrap_or((typed, ""));
    let (file, lines) =
        place.rsplit_once(':').map_or((None, place), |(file, lines)| (Some(file), lines));
    let target = Some(target(review, file)?.at(lines)?);
    let new = NewComment {
        target,
        kind: CommentKind::Comment,
        author: Author::Developer,
        body: body.to_owned(),
        replacement: None,
    };
    note!("Added draft {}.", peer.comments().add(&review.workspace, new)?.id);
    Ok(())
}
