//! The agents that are open now, and so can be sent comments: outside agents' conversations, and
//! live runs such as the Builder's.

use std::fmt::{self, Display};
use std::str::FromStr;

use countersign_text::visible::one_line;
use countersign_workspace::process::Process;
use countersign_workspace::{Context, Error, Hash, Result, Workspace};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::runs::{Run, RunKind, Runs};
use crate::store::Store;
use crate::{AgentId, ConversationId, RunId};

/// An agent that has taken no prompt this long after it was woken is not going to.
const WAKING_MILLISECONDS: u64 = 30_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    pub id: AgentId,
    /// What its runs are listed under, such as `builder`.
    pub name: String,
    pub workspace: Workspace,
    pub activity: Activity,
    /// A process waits to wake it when it is idle and is sent comments.
    pub can_be_woken: bool,
    /// What it was last asked to do.
    pub goal: Option<String>,
    /// When that was, in milliseconds since 1970.
    pub prompted: u64,
    pub runs: Vec<RunId>,
    /// The content of the message with which it last ended a turn.
    pub message: Option<Hash>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    Idle,
    /// It has said that it is gone. Its conversation may be resumed.
    #[ts(skip)]
    Closed,
}

/// What a conversation makes known of itself, as the field `presence` of its stored state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Presence {
    pub name: String,
    pub workspace: Workspace,
    pub process: Process,
    pub activity: Activity,
    pub goal: Option<String>,
    pub prompted: u64,
    pub runs: Vec<RunId>,
    /// The process that waits to wake it.
    pub waiter: Option<Process>,
    /// When its waiter went to wake it, unless it has been prompted since.
    pub woken: Option<u64>,
    pub message: Option<Hash>,
}

#[derive(Clone, Copy)]
pub struct Agents<'a> {
    pub(crate) store: &'a Store,
}

impl Agents<'_> {
    /// All that are open, in any workspace. The one that was prompted last comes last.
    pub fn open(&self) -> Result<Vec<Agent>> {
        let now = self.store.home.now();
        let conversations = self.conversations("open = 1", [])?.into_iter();
        let mut agents =
            Vec::from_iter(conversations.filter_map(|it| Agent::of_conversation(it, now)));
        for run in self.runs().live()? {
            if agents.iter().all(|agent| !agent.runs.contains(&run.id)) {
                agents.extend(Agent::of_run(run));
            }
        }
        agents.sort_by_key(|agent| (agent.prompted, agent.id));
        Ok(agents)
    }

    /// Those that work in this work tree.
    pub fn of(&self, workspace: &Workspace) -> Result<Vec<Agent>> {
        let mut agents = self.open()?;
        agents.retain(|agent| agent.workspace.shares_work_tree(workspace));
        Ok(agents)
    }

    /// The agent, if it is still open.
    pub fn find(&self, id: AgentId) -> Result<Option<Agent>> {
        Ok(match id {
            AgentId::Run(id) => self.store.find::<Run>(id)?.and_then(Agent::of_run),
            AgentId::Conversation(id) => {
                let found = self.conversations("id = ?", [i64::from(id)])?.pop();
                found.and_then(|it| Agent::of_conversation(it, self.store.home.now()))
            }
        })
    }

    /// The open agent that a person has named by its id.
    pub fn named(&self, text: &str) -> Result<Agent> {
        let found = AgentId::from_str(text).ok().map(|id| self.find(id)).transpose()?.flatten();
        found.ok_or_else(|| {
            Error::new(format!("there is no open agent {text}"))
                .hint("`countersign status` prints the agents with their ids")
        })
    }

    /// Whose run this is, whether or not they are still open.
    pub fn of_run(&self, run: RunId) -> Result<AgentId> {
        let sql =
            "SELECT conversations.id FROM conversations, json_each(record, '$.state.presence.runs')
                   WHERE value = ?";
        let conversation = self.store.values::<i64>(sql, [run.to_string()])?.pop();
        Ok(conversation.map_or(AgentId::Run(run), |id| AgentId::Conversation(id.into())))
    }

    /// The open conversation whose agent started this process, directly or not.
    pub fn above_this_process(&self) -> Result<Option<AgentId>> {
        let mut open = self.conversations("open = 1", [])?;
        open.retain(|(_, it)| it.process.is_ancestor() && it.process.is_alive());
        let newest = open.into_iter().max_by_key(|(_, presence)| presence.prompted);
        Ok(newest.map(|(id, _)| AgentId::Conversation(id)))
    }

    fn conversations(
        &self,
        condition: &str,
        parameters: impl rusqlite::Params,
    ) -> Result<Vec<(ConversationId, Presence)>> {
        let sql = format!(
            "SELECT id, record -> '$.state.presence' FROM conversations
             WHERE open NOT NULL AND {condition}"
        );
        let rows: Vec<(i64, String)> = self.store.rows(&sql, parameters, |row| row.try_into())?;
        let parse = |(id, json): (i64, String)| {
            Ok((id.into(), serde_json::from_str(&json).context("a conversation is damaged")?))
        };
        rows.into_iter().map(parse).collect()
    }

    fn runs(&self) -> Runs<'_> {
        Runs { store: self.store }
    }
}

impl Agent {
    /// Its name, whether it is working, and its goal, on one line.
    pub fn describe(&self) -> String {
        let state = match (self.activity, self.can_be_woken) {
            (Activity::Working, _) => "working",
            (_, true) => "idle",
            (_, false) => "idle until you prompt it",
        };
        let goal = self.goal.as_ref().map(|goal| format!(": {}", one_line(goal, 80)));
        format!("{}, {state}{}", one_line(&self.name, 60), goal.unwrap_or_default())
    }

    fn of_conversation((id, presence): (ConversationId, Presence), now: u64) -> Option<Self> {
        let can_be_woken = presence.waiter.is_some_and(|waiter| waiter.is_alive())
            || presence.woken.is_some_and(|time| now < time + WAKING_MILLISECONDS);
        let Presence { name, workspace, process, activity, goal, prompted, runs, message, .. } =
            presence;
        (activity != Activity::Closed && process.is_alive()).then_some(Self {
            id: AgentId::Conversation(id),
            name,
            workspace,
            activity,
            can_be_woken,
            goal,
            prompted,
            runs,
            message,
        })
    }

    /// A patch and a program under `exec` have no way to hear anything.
    fn of_run(run: Run) -> Option<Self> {
        (run.status.is_live() && !matches!(run.kind, RunKind::Patch | RunKind::Exec)).then(|| {
            Self {
                id: AgentId::Run(run.id),
                name: run.agent,
                workspace: run.workspace,
                activity: Activity::Working,
                can_be_woken: false,
                goal: Some(run.goal),
                prompted: run.started,
                runs: vec![run.id],
                message: None,
            }
        })
    }
}

/// Such as "builder (r7)".
impl Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", one_line(&self.name, 60), self.id)
    }
}
