//! Finds what answers a comment: the change that its agent made at its place after it had arrived,
//! or else the message with which that agent ended its turn.

use std::collections::{BTreeMap, BTreeSet};

use countersign_workspace::Result;

use crate::AgentId;
use crate::agents::Agents;
use crate::changes::ChangedHunk;
use crate::comments::{Author, Comment, CommentKind, Comments, Delivery, DeliveryState, Placed};
use crate::edits::{AgentEdit, lines_of};
use crate::runs::{Run, Status};
use crate::store::Store;
use crate::unread::Unread;

/// So many lines of a change are kept with the comment.
const SHOWN_LINES: usize = 200;
/// So many bytes of a message are.
const SHOWN_BYTES: usize = 8 << 10;

/// The `delivery` of a comment whose agent has ended its turn.
pub fn answered(store: &Store, comment: &Comment, delivery: &Delivery) -> Result<Delivery> {
    let edits = edits_since(store, delivery)?;
    let has_reply =
        comment.replies.iter().rfind(|it| it.sent).is_some_and(|it| it.author == Author::Agent);
    let (workspace, is_question) = (&comment.workspace, comment.kind == CommentKind::Question);
    let mut elsewhere = BTreeSet::from_iter(edits.iter().map(|edit| edit.path.clone()));
    let (mut comment, mut change) = (comment.clone(), Vec::new());
    for edit in &edits {
        if edit.renamed_from.is_some() && edit.renamed_from == comment.path {
            comment.path = Some(edit.path.clone());
        }
    }
    if let Some(path) = comment.path.clone().filter(|path| elsewhere.contains(path)) {
        // The disk may hold later changes, or lack an edit that went into an unsaved buffer.
        let (file, left) = Unread { store }.net_change(workspace, &path, &edits)?;
        let placed = Comments { store }.place_in(vec![comment], Some(lines_of(&left)))?;
        let hunks = file.into_iter().flat_map(|file| file.hunks);
        let (here, others): (Vec<_>, Vec<_>) =
            hunks.partition(|hunk| placed.iter().any(|placed| touches(hunk, placed)));
        for hunk in here {
            change.extend(hunk.note.into_iter().chain(hunk.diff.lines().map(str::to_owned)));
        }
        if others.is_empty() {
            elsewhere.remove(&path);
        }
    }
    if change.len() > SHOWN_LINES {
        let left_out = change.split_off(SHOWN_LINES).len();
        change.push(format!("… and {left_out} more lines"));
    }
    let delivery = match summary(store, delivery.agent)? {
        Some(text) => with_message(delivery.clone(), &text),
        None => delivery.clone(),
    };
    Ok(Delivery {
        message: delivery.message.filter(|_| !has_reply && (change.is_empty() || is_question)),
        state: DeliveryState::TurnEnded,
        change: (!change.is_empty()).then(|| change.join("\n") + "\n"),
        elsewhere: elsewhere.iter().map(|path| workspace.name(path)).collect(),
        ..delivery
    })
}

/// An agent that is kept from stopping ends one turn with several messages, and any may be the answer.
pub fn with_message(delivery: Delivery, text: &str) -> Delivery {
    let mut all =
        delivery.message.map(|earlier| earlier + "\n\n").unwrap_or_default() + text.trim();
    if all.len() > SHOWN_BYTES {
        all.replace_range(all.floor_char_boundary(SHOWN_BYTES).., "…");
    }
    Delivery { message: Some(all), ..delivery }
}

/// The last message of the Builder or of an ACP agent is the summary of its run.
fn summary(store: &Store, agent: AgentId) -> Result<Option<String>> {
    let AgentId::Run(id) = agent else { return Ok(None) };
    let done = store.find::<Run>(id)?.filter(|run| run.status == Status::Done);
    Ok(done.and_then(|run| run.summary).filter(|text| !text.trim().is_empty()))
}

/// Whether a command of this agent's has yet to be journalled, as after the agent was killed.
pub fn has_open_command(store: &Store, agent: AgentId) -> Result<bool> {
    for run in store.values::<String>("SELECT record ->> 'run' FROM checkpoints", [])? {
        if (Agents { store }).of_run(run.parse()?)? == agent {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The agent's own edits since the comment arrived.
fn edits_since(store: &Store, delivery: &Delivery) -> Result<Vec<AgentEdit>> {
    let all: Vec<AgentEdit> =
        store.select("id >= ? ORDER BY id", [delivery.first_edit.map(i64::from)])?;
    let runs = BTreeSet::from_iter(all.iter().map(|edit| edit.run));
    let authors = runs.into_iter().map(|run| Ok((run, Agents { store }.of_run(run)?)));
    let authors = authors.collect::<Result<BTreeMap<_, _>>>()?;
    Ok(all.into_iter().filter(|edit| authors[&edit.run] == delivery.agent).collect())
}

/// Lines that are only put in or taken out count from either side of the comment.
fn touches(hunk: &ChangedHunk, placed: &Placed) -> bool {
    let (comment, new) = (&placed.comment, &hunk.new);
    match placed.line_span() {
        // A change that cannot be shown may be anywhere in the file.
        _ if comment.quote().is_none() || hunk.diff.is_empty() => true,
        Some(own) if hunk.old.is_empty() || new.is_empty() => {
            new.start <= own.end && own.start <= new.end
        }
        Some(own) => new.start < own.end && own.start < new.end,
        None => comment.quotes_from(hunk.lines('-').chain(hunk.lines('+'))),
    }
}
