//! What the store remembers of a conversation between its events.

use std::path::PathBuf;

use countersign_review::agents::{Activity, Presence};
use countersign_review::journal::{Origin, Write};
use countersign_review::runs::Run;
use countersign_review::steps::StepState;
use countersign_review::{CommentId, ConversationId, OwnRecord, Peer, RunId, record};
use countersign_workspace::{Hash, Result, Workspace, locks};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    /// Where the conversation works. An agent's current folder wanders, so it cannot tell.
    pub workspace: Option<Workspace>,
    /// The prompt of this turn.
    pub goal: Option<String>,
    /// This turn's run, once it has needed one.
    pub run: Option<RunId>,
    pub edits: Vec<ExpectedEdit>,
    /// Until this time, in milliseconds since 1970, the agent's other hooks may rewrite its edits.
    pub hooks_run_until: u64,
    /// Where the agent writes the conversation down.
    pub transcript: Option<PathBuf>,
    /// What the model has yet to be told.
    pub notes: Vec<String>,
    /// A comment of which only the start has gone out.
    pub rest: Option<Rest>,
    /// The review crate reads this from the stored record, to list the agent and to address it.
    pub presence: Option<Presence>,
    /// The agent's to-do list, whose open items outlive a turn.
    pub tasks: Vec<Task>,
}

/// What is left to deliver of a long comment.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Rest {
    pub comment: CommentId,
    /// How many replies it had, besides the agent's. With another one it is delivered anew.
    pub replies: usize,
    pub text: String,
}

/// An edit that the agent has been left to make, and has not reported yet.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ExpectedEdit {
    pub run: RunId,
    /// The paths as the call names them, by which its report is recognised.
    pub paths: Vec<PathBuf>,
    /// `after` is what was approved, or the same as `before` where that is not known.
    pub writes: Vec<Write>,
    pub origin: Origin,
    /// False if the agent's own prompt decides.
    pub approved: bool,
}

/// An item of the agent's to-do list. In an update, a field that is `None` stays as it was.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// The agent's id for the item or, if it has none, the title.
    pub key: String,
    pub title: Option<String>,
    pub state: Option<StepState>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    id: ConversationId,
    key: String,
    /// When it last changed, in milliseconds since 1970.
    changed: u64,
    state: State,
}

record!(Stored, ConversationId, "conversations", "conversation");
impl OwnRecord for Stored {}

/// One conversation's place in the store.
pub struct Memory<'a> {
    pub(super) peer: &'a Peer,
    key: String,
}

impl<'a> Memory<'a> {
    /// `session` tells the conversation from the same agent's others.
    pub fn new(peer: &'a Peer, agent: &str, session: &str) -> Self {
        Self { peer, key: format!("{agent} {session}") }
    }

    /// Each of this agent's conversations that is in a live run and has a transcript.
    pub fn in_live_runs(peer: &'a Peer, agent: &str) -> Result<Vec<(Self, Run, PathBuf)>> {
        let mut found = Vec::new();
        for run in peer.runs().live()?.into_iter().filter(|run| run.agent == agent) {
            let table = peer.table::<Stored>();
            let stored = table.select("record ->> '$.state.run' = ?", [&run.id.to_string()])?.pop();
            if let Some(Stored { key, state: State { transcript: Some(path), .. }, .. }) = stored {
                found.push((Self { peer, key }, run, path));
            }
        }
        Ok(found)
    }

    /// The workspace of the conversation's latest turn, if it has had one.
    pub fn workspace(&self) -> Result<Option<Workspace>> {
        Ok(self.read()?.workspace)
    }

    /// `None` until something has been remembered.
    pub(super) fn id(&self) -> Result<Option<ConversationId>> {
        Ok(self.find()?.map(|stored| stored.id))
    }

    pub(super) fn read(&self) -> Result<State> {
        Ok(self.find()?.map(|stored| stored.state).unwrap_or_default())
    }

    /// Agents run hooks side by side, so each change is made under a lock. A transaction would
    /// not do, because a change may scan the workspace. The state is kept even if `change` fails,
    /// since part of its work may be done.
    pub(super) fn update<T>(&self, change: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        let _alone = locks::lock(&self.peer.home, Hash::of(self.key.as_bytes()))?;
        let (id, earlier) = self.find()?.map(|stored| (stored.id, stored.state)).unzip();
        let earlier = earlier.unwrap_or_default();
        let mut state = earlier.clone();
        let result = change(&mut state);
        if state != earlier {
            let stored =
                |id| Stored { id, key: self.key.clone(), changed: self.peer.home.now(), state };
            // A power cut ends the agent too, so this does not wait for the disk.
            let store = self.peer.table();
            self.peer.atomically_unsynced(|| match id {
                Some(id) => store.put(&stored(id)),
                None => store.insert(|id| Ok(stored(id))).map(drop),
            })?;
        }
        result
    }

    /// Forgets all but which runs were this conversation's, since it may be resumed. Deletes the
    /// conversations that have been silent for long.
    pub fn forget(&self) -> Result<()> {
        const KEPT_MILLISECONDS: u64 = 30 * 24 * 60 * 60 * 1000;
        self.update(|state| {
            let close =
                |it| Presence { activity: Activity::Closed, waiter: None, message: None, ..it };
            *state = State { presence: state.presence.take().map(close), ..State::default() };
            Ok(())
        })?;
        let (store, cutoff) =
            (self.peer.table::<Stored>(), self.peer.home.now().saturating_sub(KEPT_MILLISECONDS));
        let is_over = format!("key = ? AND open IS NULL OR record ->> 'changed' < {cutoff}");
        self.peer.atomically_unsynced(|| {
            store.select(&is_over, [&self.key])?.iter().try_for_each(|it| store.delete(it.id))
        })
    }

    fn find(&self) -> Result<Option<Stored>> {
        Ok(self.peer.table::<Stored>().select("key = ?", [&self.key])?.pop())
    }
}
