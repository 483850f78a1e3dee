//! `status`: every work tree of the repository, with its agents and what waits there.

use clap::Args;
use countersign_agents::hook::end_interrupted_turns;
use countersign_review::agents::Agent;
use countersign_review::inbox::Row;
use countersign_text::visible::one_line;
use countersign_workspace::Result;
use serde_json::{Value, json};

use super::draw::{self, BOLD, DIM};
use super::exit::Exit;
use crate::session::Session;

#[derive(Args)]
pub struct StatusArguments {
    #[arg(long)]
    json: bool,
}

impl StatusArguments {
    pub fn run(self, Session { peer, workspace, .. }: &Session) -> Result<Exit> {
        end_interrupted_turns(peer)?;
        peer.comments().follow_removed_work_trees(workspace)?;
        let mut rows = Vec::new();
        for mut row in peer.inbox().rows(workspace)? {
            peer.checkpoints().finish_abandoned(&row.workspace)?;
            // Drafts are the developer's alone.
            row.drafts = if peer.home.inside_run { 0 } else { row.drafts };
            rows.push((peer.unread().list(&row.workspace, &[])?.len(), row));
        }
        if self.json {
            draw::json(&Vec::from_iter(rows.iter().map(|(unread, row)| as_json(row, *unread))))?;
        } else {
            rows.iter().try_for_each(|(unread, row)| print(row, *unread))?;
        }
        Ok(Exit::Done)
    }
}

fn as_json(row: &Row, unread: usize) -> Value {
    let agent = |Agent { id, name, activity, can_be_woken, goal, .. }: &Agent| json!({ "id": id, "name": name, "state": activity, "can_be_woken": can_be_woken, "goal": goal });
    json!({
        "root": row.workspace.root.to_string_lossy(),
        "branch": row.branch,
        "unread": unread,
        "waiting": row.waiting.len(),
        "drafts": row.drafts,
        "agents": Vec::from_iter(row.agents.iter().map(agent)),
    })
}

fn print(row: &Row, unread: usize) -> Result<()> {
    let root = one_line(&row.workspace.root.to_string_lossy(), usize::MAX);
    say!("{BOLD}{}{BOLD:#} {DIM}{root}{DIM:#}: {}", row.name(), row.summary(unread));
    for agent in &row.agents {
        say!("    {:<4} {}", agent.id, agent.describe());
    }
    for (id, summary) in &row.waiting {
        say!("    {id:<4} waits: {}", one_line(summary, 100));
    }
    Ok(())
}
