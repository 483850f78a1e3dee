//! Addresses comments, and follows each until the turn in which it arrived has ended.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use countersign_workspace::{Error, Result, Workspace, count, fail};

use super::answer::{answered, has_open_command, with_message};
use super::message;
use super::recipient::Recipients;
use crate::agents::{Activity, Agent, Agents};
use crate::comments::{Comment, CommentState, Comments, Delivery, DeliveryState, Feedback, Placed};
use crate::edits::AgentEdit;
use crate::store::Store;
use crate::{AgentId, CommentId};

#[derive(Clone, Copy)]
pub struct Deliveries<'a> {
    pub(crate) store: &'a Store,
}

/// Where the comments of one send have gone. `None` stands for the next agent to work there.
pub struct Sent(Vec<(CommentId, Option<Delivery>)>);

impl Deliveries<'_> {
    /// What a send carries from these workspaces: the drafts and new replies or, with `ids`, those
    /// comments. If there are none and it `redirects`, it carries what has not arrived yet.
    pub fn to_send(
        &self,
        workspaces: &[Workspace],
        ids: &[CommentId],
        redirects: bool,
    ) -> Result<Feedback> {
        let workspace = workspaces.first().ok_or_else(|| Error::new("no folder is open"))?.clone();
        let (mut comments, mut seen) = (Vec::new(), BTreeSet::new());
        for workspace in workspaces {
            self.comments().follow_removed_work_trees(workspace)?;
            let placed = self.comments().placed(workspace)?.into_iter();
            comments.extend(placed.filter(|placed| seen.insert(placed.comment.id)));
        }
        if let Some(id) = ids.iter().find(|id| !seen.contains(id)) {
            fail!("there is no unresolved comment {id} here");
        }
        let redirects = redirects && !comments.iter().any(|placed| placed.comment.is_unsent());
        comments.retain(|Placed { comment, .. }| match ids {
            [] => comment.is_unsent() || (redirects && !comment.delivered),
            ids => ids.contains(&comment.id),
        });
        if ids.is_empty() {
            comments.iter_mut().for_each(|placed| placed.comment.withhold_new_notes());
        }
        Ok(Feedback { workspace, comments })
    }

    /// Sends each comment `to` that agent or, by default, to the one that wrote its lines.
    pub fn send(&self, feedback: &Feedback, to: Option<&Agent>) -> Result<Sent> {
        let mut recipients = Recipients::new(self.store)?;
        let mut sent = Vec::new();
        for placed in &feedback.comments {
            let agent = if to.is_some() { to } else { recipients.of(placed)? };
            sent.push((placed.comment.id, agent.map(on_its_way)));
        }
        let chosen = BTreeMap::from_iter(sent.iter().cloned());
        self.comments().mark(feedback, |comment| {
            (comment.delivered, comment.delivery) = (false, chosen[&comment.id].clone());
        })?;
        Ok(Sent(sent))
    }

    /// Call this once an agent has all of the feedback. `None` is an agent that is not known here.
    pub fn mark_arrived(&self, feedback: &Feedback, agent: Option<AgentId>) -> Result<()> {
        let agent = agent.map(|id| self.agents().find(id)).transpose()?.flatten();
        let first_edit = Some(self.store.next_id::<AgentEdit>()?);
        let arrived = agent.map(|agent| Delivery {
            state: DeliveryState::Arrived,
            first_edit,
            ..on_its_way(&agent)
        });
        self.comments().mark(feedback, |comment| {
            if !std::mem::replace(&mut comment.delivered, true) {
                comment.delivery.clone_from(&arrived);
            }
        })
    }

    /// Keeps the message with which an agent ends its turn, with each comment that it has been given.
    pub fn note_message(&self, agent: Option<AgentId>, text: &str) -> Result<()> {
        self.store.write_unsynced(|| {
            for mut comment in self.under_way()? {
                let has =
                    |it: &Delivery| Some(it.agent) == agent && it.state == DeliveryState::Arrived;
                if let Some(delivery) = comment.delivery.take_if(|it| has(it)) {
                    comment.delivery = Some(with_message(delivery, text));
                    self.store.put(&comment)?;
                }
            }
            Ok(())
        })
    }

    /// The file of an agent's last message, on which comments can be made as on any other.
    pub fn last_message(&self, agent: &Agent) -> Result<PathBuf> {
        message::write(self.store, agent)
    }

    /// The agent that ended a turn here last.
    pub fn last_speaker(&self, workspace: &Workspace) -> Result<Agent> {
        let speaker = self.agents().of(workspace)?.into_iter().rfind(|it| it.message.is_some());
        speaker.ok_or_else(|| Error::new("no open agent has ended a turn with a message here"))
    }

    /// Brings each comment that is on its way up to date with its agent.
    pub(crate) fn follow_agents(&self) -> Result<()> {
        let mut agents = BTreeMap::new();
        for comment in self.under_way()? {
            let Some(earlier) = &comment.delivery else { continue };
            if let Entry::Vacant(new) = agents.entry(earlier.agent) {
                new.insert(self.agents().find(earlier.agent)?);
            }
            let agent = agents[&earlier.agent].as_ref();
            let now = match earlier.state {
                DeliveryState::Arrived if agent.is_some_and(is_working) => continue,
                DeliveryState::Arrived
                    if agent.is_none() && has_open_command(self.store, earlier.agent)? =>
                {
                    continue;
                }
                DeliveryState::Arrived => Some(answered(self.store, &comment, earlier)?),
                _ => agent.filter(|_| comment.state == CommentState::Sent).map(on_its_way),
            };
            if now != comment.delivery {
                self.store.write_unsynced(|| match self.store.find::<Comment>(comment.id)? {
                    Some(mut stored) if stored.delivery == comment.delivery => {
                        stored.delivery = now;
                        self.store.put(&stored)
                    }
                    _ => Ok(()),
                })?;
            }
        }
        Ok(())
    }

    fn under_way(&self) -> Result<Vec<Comment>> {
        // An index serves exactly this condition.
        self.store.select("record ->> '$.delivery.state' <> 'turn_ended'", [])
    }

    fn agents(&self) -> Agents<'_> {
        Agents { store: self.store }
    }

    fn comments(&self) -> Comments<'_> {
        Comments { store: self.store }
    }
}

impl Sent {
    /// Such as "Sent 2 comments: builder (r7) will hear at its next step".
    pub fn words(&self) -> String {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, delivery) in &self.0 {
            groups.entry(delivery.as_ref().map(Delivery::words)).or_default().push(id.to_string());
        }
        let sent = format!("Sent {}", count(self.0.len(), "comment"));
        let is_split = groups.len() > 1;
        let describe = |(words, ids): (Option<String>, Vec<String>)| {
            let words = words.unwrap_or("the next agent to work here will hear".to_owned());
            if is_split { format!("{words} ({})", ids.join(", ")) } else { words }
        };
        match Vec::from_iter(groups.into_iter().map(describe)) {
            _ if self.0.iter().all(|(_, delivery)| delivery.is_none()) => sent,
            groups => format!("{sent}: {}", groups.join("; ")),
        }
    }

    /// Whether some comment reaches no agent until the developer prompts one.
    pub fn has_unheard(&self) -> bool {
        self.0
            .iter()
            .any(|(_, it)| it.as_ref().is_none_or(|it| it.state == DeliveryState::NextPrompt))
    }
}

fn is_working(agent: &Agent) -> bool {
    agent.activity == Activity::Working
}

fn on_its_way(agent: &Agent) -> Delivery {
    let state = match (is_working(agent), agent.can_be_woken) {
        (true, _) => DeliveryState::NextStep,
        (false, true) => DeliveryState::Waking,
        (false, false) => DeliveryState::NextPrompt,
    };
    let (change, elsewhere, message, first_edit) = Default::default();
    let name = agent.name.clone();
    Delivery { agent: agent.id, name, state, change, elsewhere, message, first_edit }
}
