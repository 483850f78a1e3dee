//! What a conversation makes known to the developer's side, and the one process that waits to wake it.

use countersign_review::AgentId;
use countersign_review::agents::{Activity, Presence};
use countersign_workspace::Result;
use countersign_workspace::process::Process;
use countersign_workspace::secrets::mask;

use super::answering;
use super::life::{Conversation, RunOwner};
use super::news::{self, Mailbox, News};
use super::state::State;

/// What the waiter tells an idle agent.
pub const WAKING_PROMPT: &str =
    "Address the review comments that the developer has sent in Countersign.";

impl Conversation<'_> {
    /// Whether there is anything to deliver. It takes no lock and writes nothing.
    pub fn has_news(&self, with_comments: bool) -> Result<bool> {
        self.mailbox(with_comments)?.has_news()
    }

    /// Delivers all of the news at once.
    pub fn deliver(
        &self,
        with_comments: bool,
        send: impl FnOnce(&News) -> Result<bool>,
    ) -> Result<Option<News>> {
        self.deliver_within(usize::MAX, with_comments, send)
    }

    /// Offers as much of the news as fits in `room` bytes to `send`, which says whether it went out.
    /// Only then does it count as delivered, and is returned. Two callers never get the same news.
    pub fn deliver_within(
        &self,
        room: usize,
        with_comments: bool,
        send: impl FnOnce(&News) -> Result<bool>,
    ) -> Result<Option<News>> {
        let mailbox = self.mailbox(with_comments)?;
        if !mailbox.has_news()? {
            return Ok(None);
        }
        // It is at work before the comments arrive, or their turn would seem to be over already.
        let activity = self.memory.read()?.presence.map(|presence| presence.activity);
        let wakes = activity != Some(Activity::Working) && !mailbox.comments()?.is_empty();
        self.memory.update(|state| {
            wakes.then(|| self.set_activity(state, Activity::Working));
            Ok(())
        })?;
        self.memory.update(|state| {
            let news = self.mailbox(with_comments)?.deliver(state, room, send);
            if wakes && !matches!(news, Ok(Some(_))) {
                self.set_activity(state, activity.unwrap_or(Activity::Idle));
            }
            news
        })
    }

    /// Cuts a text to `room` bytes. The rest is delivered later, before any other news.
    pub fn fit(&self, text: String, room: usize) -> Result<String> {
        news::fit(&self.memory, text, room)
    }

    /// If a command only answers comments, records that as the agent's. Returns the harmless
    /// command that is to run in its place.
    pub fn answer_comment(&self, command: &str) -> Result<Option<String>> {
        answering::record(self.peer, command)
    }

    /// Takes the place of the conversation's earlier waiter, and waits until the conversation is
    /// idle and has been sent comments. False if there is nobody left to wake, another waiter has
    /// come, or `go_on` says so.
    pub fn wait_for_comments(&self, mut go_on: impl FnMut() -> Result<bool>) -> Result<bool> {
        let this = Some(Process::this());
        self.memory.update(|state| {
            if state.presence.is_none() {
                self.announce(state, Activity::Idle);
            }
            state.presence.iter_mut().for_each(|presence| presence.waiter.clone_from(&this));
            Ok(())
        })?;
        let agent = self.agent()?;
        let is_due = self.peer.wait_for(|| {
            let goes_on = go_on()?;
            let is_ours = |it: &Presence| goes_on && it.waiter == this && it.process.is_alive();
            Ok(
                match self.memory.read()?.presence.filter(is_ours).map(|it| (it.activity, it.woken))
                {
                    None | Some((Activity::Closed, _)) => Some(false),
                    // The prompt that an earlier waiter has given is still on its way.
                    Some((Activity::Working, _) | (_, Some(_))) => None,
                    Some((Activity::Idle, None)) => {
                        (!self.peer.comments().addressed_to(agent)?.is_empty()).then_some(true)
                    }
                },
            )
        })?;
        self.memory.update(|state| {
            let woken =
                state.presence.as_mut().filter(|it| is_due && it.activity == Activity::Idle);
            Ok(woken.map(|presence| presence.woken = Some(self.peer.home.now())).is_some())
        })
    }

    /// Lists the conversation as working or idle in this workspace, with its goal. A
    /// resumed conversation has a new process, so that is looked for again.
    pub(super) fn announce(&self, state: &mut State, activity: Activity) {
        let RunOwner::Conversation { agent, process, .. } = self.owner else { return };
        let earlier = state.presence.take();
        let (runs, waiter, message, task) =
            earlier.map(|it| (it.runs, it.waiter, it.message, it.goal)).unwrap_or_default();
        // The developer tells agents apart by their own prompts, and not by ours.
        let was_woken = state.turn.goal.as_deref() == Some(WAKING_PROMPT);
        state.presence = Some(Presence {
            name: agent.to_owned(),
            workspace: state.workspace.clone().unwrap_or_else(|| self.workspace.clone()),
            process: process(),
            activity,
            goal: if was_woken { task } else { state.turn.goal.clone() },
            prompted: self.peer.home.now(),
            runs,
            waiter,
            woken: None,
            message,
        });
    }

    pub(super) fn set_activity(&self, state: &mut State, activity: Activity) {
        let Some(presence) = &mut state.presence else { return self.announce(state, activity) };
        if presence.activity != activity && activity == Activity::Working {
            presence.prompted = self.peer.home.now();
        }
        (presence.activity, presence.woken) = (activity, None);
    }

    /// Keeps the message with which the agent ends its turn.
    pub(super) fn keep_message(&self, state: &mut State, text: &str) -> Result<()> {
        if state.presence.is_none() {
            self.announce(state, Activity::Working);
        }
        if let Some(presence) = state.presence.as_mut().filter(|_| !text.trim().is_empty()) {
            let text = mask(text);
            presence.message = Some(self.peer.atomically_unsynced(|| {
                self.peer.deliveries().note_message(self.agent()?, &text)?;
                self.peer.keep(text.as_bytes())
            })?);
        }
        Ok(())
    }

    fn agent(&self) -> Result<Option<AgentId>> {
        Ok(match self.owner {
            RunOwner::Caller { run, .. } => Some(AgentId::Run(run)),
            RunOwner::Conversation { .. } => self.memory.id()?.map(AgentId::Conversation),
        })
    }

    fn mailbox(&self, is_in_charge: bool) -> Result<Mailbox<'_>> {
        let Self { peer, memory, workspace, .. } = self;
        let has_hooks = matches!(self.owner, RunOwner::Conversation { .. });
        Ok(Mailbox { peer, memory, workspace, agent: self.agent()?, is_in_charge, has_hooks })
    }
}
