//! The waiter: the one process of a conversation that wakes its agent when it is sent comments.
//!
//! It only gives the agent a prompt. The hook of that prompt hands the comments over, so they count
//! as delivered only if the agent has really woken.

use countersign_review::Peer;
use countersign_workspace::process::{self, Process};
use countersign_workspace::{Home, Result};

use super::place;
use super::process::agent_process;
use super::request::{Request, is_gated_already};
use crate::adapter::Hooks;
use crate::call::Phase;
use crate::conversation::{Conversation, Event, WAKING_PROMPT};

/// Waits for the conversation of the call on standard input. Says whether it has woken the agent.
pub fn wait(agent: &'static Hooks, home: Home) -> Result<bool> {
    let (Some(request), Some(waking)) = (&Request::read(agent)?, &agent.waking) else {
        return Ok(false);
    };
    let (peer, own) = (&Peer::open(home)?, agent_process());
    let last = request.memory(peer).workspace()?;
    let workspace = place::of_agent(last.as_ref(), &request.input.cwd, request.phase)?;
    let mut terminal = (waking.terminal)(&own, &workspace);
    if terminal.is_none() || is_gated_already(peer, &workspace) {
        return Ok(false);
    }
    let conversation = &request.conversation(peer, workspace.clone());
    if request.phase == Phase::Start {
        conversation.handle(Event::Opened)?;
    }
    let mut notice_interruption = interruptions(request, conversation);
    let is_due = conversation.wait_for_comments(|| {
        terminal = terminal
            .take()
            .filter(Process::is_alive)
            .or_else(|| (waking.terminal)(&own, &workspace));
        notice_interruption()?;
        Ok(terminal.is_some() && process::parent() == request.parent)
    })?;
    if is_due {
        (waking.prompt)(&request.input, &own, WAKING_PROMPT).map(|()| true)
    } else {
        Ok(false)
    }
}

/// A check that ends the turn if the developer has cut it short since the last check.
fn interruptions(request: &Request, conversation: &Conversation) -> impl FnMut() -> Result<()> {
    let (mut length, mut handled) = (None, None);
    move || {
        let (Some(read), Some(path)) = (request.agent.interruption, &request.input.transcript_path)
        else {
            return Ok(());
        };
        let now = path.metadata().ok().map(|file| file.len());
        let cut = (std::mem::replace(&mut length, now) != now).then(|| read(path)).flatten();
        match cut.filter(|cut| handled.replace(cut.time) != Some(cut.time)) {
            Some(cut) => conversation.handle(Event::Interrupted(cut)),
            None => Ok(()),
        }
    }
}
