//! Writes a hook's answer, and with it the notes and sent comments that it has room for.

use std::io::Write;

use countersign_workspace::{Context, Result};

use super::request::Request;
use crate::call::{Answer, Phase};
use crate::conversation::{Conversation, Event, News};

/// What each delivery begins with.
pub const NEWS: &str = "From Countersign:";

pub fn reply(request: &Request, conversation: &Conversation, answer: Answer) -> Result<()> {
    let Request { agent, phase, input, .. } = request;
    let has_room = match (phase, &answer) {
        _ if input.takes_no_text => false,
        (_, Answer::Halt(_)) => false,
        (Phase::Stop, _) => !conversation.is_stopped()?,
        (Phase::Prompt | Phase::After, _) | (_, Answer::Deny(_)) => true,
        (Phase::Before, _) => agent.takes_context_before_call,
        _ => false,
    };
    let (answer, taken) = match answer {
        Answer::Deny(reason) => {
            let reason = conversation.fit(reason, agent.room)?;
            let taken = reason.len();
            (Answer::Deny(reason), taken)
        }
        answer => (answer, 0),
    };
    let may_end = *phase == Phase::Stop && !matches!(answer, Answer::Deny(_));
    let send = |news: &News| {
        if may_end && !news.calls_for_work {
            return Ok(false);
        }
        let news = format!("{NEWS}\n{}", news.texts.join("\n"));
        match &answer {
            Answer::Deny(reason) => {
                print(request, Answer::Deny(format!("{reason}\n\n{news}")), None)?
            }
            _ if may_end => print(request, Answer::Deny(news), None)?,
            answer => print(request, answer.clone(), Some(news))?,
        }
        Ok(true)
    };
    // A subagent has a task of its own, and would keep the comments from the one in charge.
    let (room, with_comments) =
        (agent.room.saturating_sub(taken + NEWS.len() + 3), input.agent_id.is_none());
    if has_room && conversation.deliver_within(room, with_comments, send)?.is_some() {
        return Ok(());
    }
    if may_end {
        conversation.handle(Event::TurnEnded)?;
        return print(request, Answer::Pass, None);
    }
    print(request, answer, None)
}

pub fn print(request: &Request, answer: Answer, context: Option<String>) -> Result<()> {
    let Request { agent, phase, input, .. } = request;
    let output = (agent.output)(&input.hook_event_name, *phase, answer, context);
    writeln!(std::io::stdout(), "{output}").context("cannot answer the agent")
}
