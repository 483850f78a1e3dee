//! Ends the turns that are over although their agent has not said so.

use countersign_review::Peer;
use countersign_review::runs::Run;
use countersign_workspace::Result;

use crate::adapters;
use crate::conversation::{Conversation, Event, Memory, RunOwner};

/// Ends those that the developer cut short, and those whose agent died in an edit.
pub fn end_interrupted_turns(peer: &Peer) -> Result<()> {
    end_turns(peer, false)
}

/// Also ends those that only a command in the background keeps open, such as a server.
pub fn end_turns_before_undo(peer: &Peer) -> Result<()> {
    end_turns(peer, true)
}

/// Ends only those whose agent died in an edit. That reads no transcript.
pub fn end_turns_of_dead_agents(peer: &Peer) -> Result<()> {
    let dead = Memory::with_unreported_edits(peer)?;
    dead.into_iter().try_for_each(|(memory, run)| conversation(memory, run).handle(Event::Closed))
}

fn end_turns(peer: &Peer, gives_up_commands: bool) -> Result<()> {
    end_turns_of_dead_agents(peer)?;
    for agent in adapters::with_hooks() {
        let Some(interruption) = agent.interruption else { continue };
        for (memory, run, transcript) in Memory::in_live_runs(peer, agent.name)? {
            let conversation = conversation(memory, run);
            if let Some(cut) = interruption(&transcript) {
                conversation.handle(Event::Interrupted(cut))?;
            }
            if gives_up_commands {
                conversation.handle(Event::CommandsGivenUp)?;
            }
        }
    }
    Ok(())
}

fn conversation(memory: Memory<'_>, run: Run) -> Conversation<'_> {
    let owner = RunOwner::Caller { run: run.id, observer: Box::new(|_| ()) };
    Conversation::new(memory, run.workspace, owner)
}
