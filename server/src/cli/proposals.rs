//! `propose`, `pending`, `approve`, `deny` and `close`: makes, lists and decides proposals and
//! reviews.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use countersign_review::ReviewId;
use countersign_review::gate::{Allowance, Decision, Selection};
use countersign_review::proposals::{Proposal, Verdict};
use countersign_review::reviews::ReviewDecision;
use countersign_workspace::files::{INPUT_LIMIT, read_input};
use countersign_workspace::{Error, Result, count, fail};
use serde_json::{Value, json};

use super::draw::{self, BOLD, DIM};
use super::exit::Exit;
use super::terminal::Terminal;
use super::{changes, unread};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum ProposalsCommand {
    /// Propose the unified diff on standard input, and wait for the decision
    Propose {
        /// Print the proposal's id and return; approval then applies it
        #[arg(long)]
        no_wait: bool,
    },
    /// List what waits for a decision
    Pending {
        #[arg(long)]
        json: bool,
    },
    /// Approve a proposal or a review, or answer a question
    Approve {
        #[command(flatten)]
        choice: DecisionArguments,
        /// From now on also allow this very command, or edits to paths that match PATTERN
        #[arg(long, value_name = "PATTERN", num_args = 0..=1, require_equals = true)]
        allow: Option<Option<String>>,
        /// Allow it in this workspace for good, not only in this run
        #[arg(long, requires = "allow")]
        for_good: bool,
    },
    /// Deny a proposal, or request changes in a review
    Deny(DecisionArguments),
    /// List the open and the past reviews; `show` opens one
    Reviews {
        #[arg(long)]
        json: bool,
    },
    /// Close a review without a decision, and keep its drafts
    Close { id: String },
}

#[derive(Args)]
pub struct DecisionArguments {
    id: String,
    /// Only this hunk, counting from 1
    #[arg(long, value_name = "N")]
    hunk: Option<usize>,
    /// A note, a reason or an answer for the agent
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
}

impl ProposalsCommand {
    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Propose { no_wait } => return propose(session, no_wait),
            Self::Pending { json } => pending(session, json)?,
            Self::Approve { choice, allow, for_good } => {
                let allowance = allow.map(|pattern| Allowance { pattern, for_good });
                decide(session, choice, Decision { allowance, ..Decision::approve() })?;
            }
            Self::Deny(choice) => decide(session, choice, Decision::deny())?,
            Self::Reviews { json } => super::reviews::list(session, json)?,
            Self::Close { id } => {
                drop(session.peer.reviews().decide(id.parse()?, ReviewDecision::Close, None)?)
            }
        }
        Ok(Exit::Done)
    }
}

fn propose(Session { peer, workspace, folder }: &Session, no_wait: bool) -> Result<Exit> {
    if std::io::stdin().is_terminal() {
        return Err(Error::new("propose reads a patch from standard input")
            .hint("pipe one in, as in `countersign propose < change.patch`"));
    }
    let patch = read_input("the patch", std::io::stdin(), INPUT_LIMIT)?;
    let attend = |id| (!no_wait).then(|| peer.proposals().attend(id)).transpose();
    let (Proposal { id, summary, .. }, _waiting) =
        peer.gate().propose_patch(workspace, folder, "patch", &patch, attend)?;
    if no_wait {
        say!("{id}");
        return Ok(Exit::Done);
    }
    match Terminal::open(&peer.home) {
        Some(terminal) => terminal.decide(peer, id)?,
        None => note!(
            "Waiting for a decision on {id} ({summary}), in an editor or by `countersign approve {id}`."
        ),
    }
    let proposal = peer.wait_for(|| peer.proposals().decided(id))?;
    say!(
        "{}",
        countersign_text::visible::visible(peer.gate().outcome_on_disk(&proposal)?.trim_end())
    );
    Ok(Exit::done_if(proposal.is_approved()))
}

fn pending(Session { peer, workspace, .. }: &Session, as_json: bool) -> Result<()> {
    let (proposals, reviews) =
        (peer.proposals().pending(workspace)?, peer.reviews().pending(workspace)?);
    // A review whose files cannot be listed, as when its base is gone, still has to be closed.
    let reviews = Vec::from_iter(
        reviews.into_iter().map(|it| (peer.reviews().versions(&it, None).unwrap_or_default(), it)),
    );
    let unread = peer.unread().list(workspace, &[])?;
    let offer =
        (!unread.is_empty()).then(|| peer.unread().offer(workspace, &unread)).transpose()?;
    if as_json {
        let mut all: Vec<Value> = Vec::new();
        for proposal in &proposals {
            let hunks = peer.proposals().hunks(proposal)?.into_iter().map(|hunk| {
                json!({
                    "path": workspace.slashed(&hunk.path), "number": hunk.number,
                    "kind": hunk.kind, "verdict": hunk.verdict, "line": hunk.lines.start + 1, "diff": hunk.diff,
                    "repeats": hunk.repeats,
                })
            });
            all.push(json!({
                "id": proposal.id, "run": proposal.run, "kind": proposal.subject.kind(), "summary": proposal.summary,
                "caution": proposal.caution, "detail": proposal.subject.detail().map(|(_, text)| text),
                "hunks": hunks.collect::<Vec<_>>(),
            }));
        }
        all.extend(offer.map(|(id, offer)| changes::offer_json(id, &offer, &unread)));
        all.extend(reviews.iter().map(|(versions, review)| {
            let files = versions.paths().map(|path| workspace.slashed(path));
            json!({
                "id": review.id, "run": null, "kind": "review", "summary": format!("review {}", review.title),
                "hunks": [], "files": files.collect::<Vec<_>>(),
            })
        }));
        return draw::json(&all);
    }
    for Proposal { id, run, summary, verdicts, .. } in &proposals {
        let waiting = verdicts.iter().filter(|verdict| **verdict == Verdict::Waiting).count();
        let hunks = match verdicts.len() {
            1 => String::new(),
            all => format!(", {waiting} of {all} hunks waiting"),
        };
        say!("{BOLD}{id}{BOLD:#} {summary} {DIM}(run {run}{hunks}){DIM:#}");
    }
    if let Some((id, _)) = &offer {
        say!(
            "{BOLD}{id}{BOLD:#} {} {DIM}(`countersign unread`){DIM:#}",
            changes::summary(workspace, &unread)
        );
    }
    for (versions, review) in &reviews {
        let files = count(versions.paths().count(), "file");
        say!("{BOLD}{}{BOLD:#} review {} {DIM}({files}){DIM:#}", review.id, review.title);
    }
    if proposals.is_empty() && offer.is_none() && reviews.is_empty() {
        note!("Nothing waits for a decision.");
    }
    Ok(())
}

fn decide(
    Session { peer, .. }: &Session,
    choice: DecisionArguments,
    decision: Decision,
) -> Result<()> {
    let DecisionArguments { id, hunk, message: text } = choice;
    if let Ok(review) = id.parse::<ReviewId>() {
        if hunk.is_some() || decision.allowance.is_some() {
            fail!("{review} is a review, which is decided as a whole");
        }
        let decision =
            if decision.approve { ReviewDecision::Approve } else { ReviewDecision::RequestChanges };
        note!("{review}: {}.", peer.reviews().decide(review, decision, text.as_deref())?.words());
        peer.reviews().left_behind(review)?.iter().for_each(|drafts| note!("{drafts}."));
        return Ok(());
    }
    if let Some(offer) = peer.unread().find_offer(id.parse()?)? {
        let (hunks, workspace) = (peer.unread().offered_hunks(&offer, hunk)?, &offer.workspace);
        return match decision.approve {
            true => unread::keep(peer, workspace, &hunks),
            false => unread::revert(peer, workspace, &hunks, text.as_deref()),
        };
    }
    let selection = hunk.map_or(Selection::All, Selection::Hunk);
    let proposal = peer.gate().decide(id.parse()?, &Decision { selection, text, ..decision })?;
    note!("{id}: {}.", proposal.tally());
    let (unsaved, writes) = (peer.editors().unsaved_paths()?, decision.approve);
    let paths = proposal.files().iter().map(|file| &file.path);
    for path in paths.filter(|path| writes && unsaved.contains(*path)) {
        note!("{} has unsaved typing in an editor. Save it there.", proposal.workspace.name(path));
    }
    Ok(())
}
