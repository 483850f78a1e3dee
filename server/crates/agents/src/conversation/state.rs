//! What the store remembers of a conversation between its events.

use std::path::PathBuf;

use countersign_review::agents::{Activity, Presence};
use countersign_review::journal::{Origin, Write};
use countersign_review::runs::{Run, Status};
use countersign_review::steps::StepState;
use countersign_review::{CommentId, ConversationId, OwnRecord, Peer, RunId, record};
use countersign_workspace::{Hash, Result, Workspace, locks};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    /// Where the conversation works. An agent's current folder wanders, so it cannot tell.
    pub workspace: Option<Workspace>,
    /// The latest turn.
    pub turn: Turn,
    /// The turns before it whose subagents are still at work.
    pub earlier: Vec<Turn>,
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

/// All that one prompt has set going.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Turn {
    pub goal: Option<String>,
    /// One for each work tree in which it has needed one.
    pub runs: Vec<RunId>,
    /// Its runs stay live for as long as any of this goes on.
    pub background: Vec<Background>,
    /// How the agent in charge has ended it, and the runs' summary.
    pub ending: Option<(Status, Option<String>)>,
}

/// Work that an agent has started, and does not wait for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Background {
    /// The agent's id for it.
    pub id: String,
    /// `None` for a subagent.
    pub command: Option<String>,
    /// The agent says at each stop whether this still goes on, and hears when it has ended.
    pub is_listed: bool,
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
    /// How many more calls are part of it, besides the one whose report comes last.
    pub further_calls: usize,
    /// One of the calls has been reported as made.
    pub is_made: bool,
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

impl State {
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.earlier.iter().chain([&self.turn])
    }

    /// The turn that started this subagent. The agent in charge is always in the latest.
    pub fn turn_of(&mut self, subagent: Option<&str>) -> &mut Turn {
        let started = |turn: &&mut Turn| subagent.is_some_and(|id| turn.has_started(id));
        self.earlier.iter_mut().find(started).unwrap_or(&mut self.turn)
    }
}

impl Turn {
    pub fn has_started(&self, id: &str) -> bool {
        self.background.iter().any(|work| work.id == id)
    }

    pub fn has_in_background(&self, command: &str) -> bool {
        self.background.iter().any(|work| work.command.as_deref() == Some(command))
    }
}

impl<'a> Memory<'a> {
    /// `session` tells the conversation from the same agent's others.
    pub fn new(peer: &'a Peer, agent: &str, session: &str) -> Self {
        Self { peer, key: format!("{agent} {session}") }
    }

    /// Each of this agent's conversations that is in a live run and has a transcript.
    pub fn in_live_runs(peer: &'a Peer, agent: &str) -> Result<Vec<(Self, Run, PathBuf)>> {
        const HAS_RUN: &str =
            "open = 1 AND ? IN (SELECT value FROM json_each(record, '$.state.turn.runs'))";
        let mut found = Vec::new();
        for run in peer.runs().live()?.into_iter().filter(|run| run.agent == agent) {
            let table = peer.table::<Stored>();
            let stored = table.select(HAS_RUN, [&run.id.to_string()])?.pop();
            if let Some(Stored { key, state: State { transcript: Some(path), .. }, .. }) = stored {
                found.push((Self { peer, key }, run, path));
            }
        }
        Ok(found)
    }

    /// Each conversation whose agent has died before it reported an edit, with that edit's run.
    pub fn with_unreported_edits(peer: &'a Peer) -> Result<Vec<(Self, Run)>> {
        let expecting = "open = 1 AND json_array_length(record, '$.state.edits') > 0";
        let mut found = Vec::new();
        for Stored { key, state, .. } in peer.table().select(expecting, [])? {
            if state.presence.is_some_and(|it| !it.process.is_alive())
                && let Ok(run) = peer.runs().get(state.edits[0].run)
            {
                found.push((Self { peer, key }, run));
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
