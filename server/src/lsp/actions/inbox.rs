//! The actions on the inbox's work trees and agents.

use countersign_review::agents::Agent;
use countersign_review::settings::Mode;

use crate::lsp::ext::{
    Action, ActionKind, InboxRow, LastMessage, SendComments, SetMode, ShowWorkTree,
};
use crate::lsp::uris;

pub fn on_agent(agent: &Agent, drafts: usize) -> Vec<Action> {
    let read = LastMessage { agent: Some(agent.id), uri: None, show: None };
    let read = ActionKind::LastMessage.action(format!("Read the last message of {agent}"), read);
    let uri = Some(uris::of(&agent.workspace.root));
    let send = SendComments { uri, text: Some(agent.id.to_string()), ..SendComments::default() };
    let send = ActionKind::Send.action(format!("Send the drafts to {agent}"), send);
    agent
        .message
        .is_some()
        .then_some(read)
        .into_iter()
        .chain((drafts > 0).then_some(send))
        .collect()
}

/// For a work tree that is not one of the editor's own folders.
pub fn on_work_tree(row: &InboxRow) -> Action {
    let command = ShowWorkTree { uri: row.uri.clone(), shown: Some(!row.shown) };
    match row.shown {
        true => {
            ActionKind::HideWorkTree.action(format!("Hide the work tree {}", row.name), command)
        }
        false => {
            let title = format!("Show the work tree {} here: {}", row.name, row.summary);
            ActionKind::ShowWorkTree.action(title, command)
        }
    }
}

/// The actions that need nothing under the cursor.
pub fn anywhere(rows: Vec<InboxRow>, mode: Option<Mode>, uri: &str) -> Vec<Action> {
    let mut actions = Vec::new();
    let has_agents = rows.iter().any(|row| !row.agents.is_empty());
    for row in rows {
        let has_work = row.unread + row.drafts + row.waiting.len() + row.agents.len() > 0;
        actions.extend(row.actions.into_iter().filter(|_| has_work || row.shown));
        let of_agents = row.agents.into_iter().flat_map(|agent| agent.actions);
        actions.extend(of_agents.filter(|it| row.shown && it.kind == ActionKind::LastMessage));
    }
    let (title, mode) = match mode {
        Some(Mode::Autopilot) => ("Switch to copilot: approve each edit first", Mode::Copilot),
        _ => ("Switch to autopilot: read edits afterwards", Mode::Autopilot),
    };
    let switch = SetMode { mode: Some(mode), uri: Some(uri.to_owned()) };
    actions.extend(has_agents.then(|| ActionKind::AtCursor.action(title, switch)));
    actions
}
