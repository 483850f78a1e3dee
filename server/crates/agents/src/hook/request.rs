//! Reads a hook's call from standard input, and finds its conversation.

use countersign_review::Peer;
use countersign_text::lines::without_bom;
use countersign_workspace::files::{INPUT_LIMIT, read_input};
use countersign_workspace::process;
use countersign_workspace::{Context, Error, RUN_VARIABLE, Result, Workspace};

use super::process::agent_process;
use crate::adapter::Hooks;
use crate::adapters;
use crate::call::{Input, Phase, without_half_characters};
use crate::conversation::{Conversation, Memory, RunOwner};
use crate::guard::NO_RUN;

pub struct Request {
    pub agent: &'static Hooks,
    pub phase: Phase,
    pub input: Input,
    /// The process that started the hook. Once that is gone, nobody reads the answer.
    pub parent: u32,
}

impl Request {
    /// `None` for a call from another agent that has borrowed this one's hooks. Its own gate it.
    pub fn read(agent: &'static Hooks) -> Result<Option<Self>> {
        let parent = process::parent();
        let bytes = read_input("the hook's input", std::io::stdin(), INPUT_LIMIT)?;
        let mended = without_half_characters(&bytes);
        let bytes = without_bom(mended.as_ref().unwrap_or(&bytes));
        let mut borrowers = adapters::with_hooks().filter_map(|other| other.borrows_hooks);
        if borrowers.any(|(lender, is_own_call)| lender == agent.name && is_own_call(bytes)) {
            return Ok(None);
        }
        let mut input = (agent.read)(bytes).context("cannot read the hook's input")?;
        input.had_half_character |= mended.is_some();
        let event = &input.hook_event_name;
        let Some(&(_, phase)) = agent.events.iter().find(|(name, _)| name == event) else {
            return Err(Error::new(format!("Countersign does not hook {}'s {event}", agent.title))
                .hint(format!("install the hooks with `countersign setup {}`", agent.name)));
        };
        let phase = match phase {
            Phase::Stop if input.agent_id.is_some() => Phase::SubagentStop,
            phase => phase,
        };
        Ok(Some(Self { agent, phase, input, parent }))
    }

    pub fn memory<'a>(&self, peer: &'a Peer) -> Memory<'a> {
        Memory::new(peer, self.agent.name, &self.input.session_id)
    }

    pub fn conversation<'a>(&'a self, peer: &'a Peer, workspace: Workspace) -> Conversation<'a> {
        let Self { agent, input, .. } = self;
        let owner = RunOwner::Conversation {
            agent: agent.name,
            title: agent.title,
            model: input.model.as_deref(),
            process: agent_process,
            transcript: input.transcript_path.as_deref(),
        };
        Conversation::new(self.memory(peer), workspace, owner)
            .of_subagent(input.agent_id.as_deref())
    }
}

/// Whether `exec` or `build` started the agent, as a run that already answers for it. Or `ask` did,
/// whose refusals a hook's approval would get round.
pub fn is_gated_already(peer: &Peer, workspace: &Workspace) -> bool {
    let id = std::env::var(RUN_VARIABLE).unwrap_or_default();
    let run = id.parse().ok().and_then(|id| peer.runs().get(id).ok());
    id == NO_RUN
        || run.is_some_and(|run| run.status.is_live() && run.workspace.contains(&workspace.root))
}
