//! Ends the turns that the developer cut short in an agent that does not report it.

use countersign_review::Peer;
use countersign_workspace::Result;

use crate::adapters;
use crate::conversation::{Conversation, Event, Memory, RunOwner};

pub fn end_interrupted_turns(peer: &Peer) -> Result<()> {
    for agent in adapters::with_hooks() {
        let Some(interrupted_at) = agent.interrupted_at else { continue };
        for (memory, run, transcript) in Memory::in_live_runs(peer, agent.name)? {
            if let Some(time) = interrupted_at(&transcript) {
                let owner = RunOwner::Caller { run: run.id, observer: Box::new(|_| ()) };
                Conversation::new(memory, run.workspace, owner).handle(Event::Interrupted(time))?;
            }
        }
    }
    Ok(())
}
