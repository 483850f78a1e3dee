//! The inbox as the loop holds it: the view's rows, with how many files are unread in each.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use countersign_review::agents::Agent;
use countersign_review::inbox::Row;
use countersign_text::visible::one_line;
use countersign_workspace::{Result, Workspace};

use super::actions::inbox::{on_agent, on_work_tree};
use super::buffers::Buffers;
use super::ext::{AgentView, InboxRow, WaitingView};
use super::refresh::unread::{Traced, UnreadThread};
use super::snapshot::Snapshot;
use super::unread_list::UnreadList;
use super::uris;

/// What is unread in the work trees that the editor is not shown.
#[derive(Default)]
pub struct Elsewhere {
    /// Started once there is such a work tree, and some agent has written something.
    pub thread: Option<UnreadThread>,
    /// The path of each unread file, by URI.
    files: HashMap<String, PathBuf>,
}

impl Elsewhere {
    /// An editor that has just those work trees open, and no file, for the thread to trace.
    pub fn snapshot(rows: &[Row], real: &Snapshot) -> Snapshot {
        let hidden = rows.iter().filter(|row| !is_shown(row, &real.folders));
        let folders = hidden.map(|row| (uris::of(&row.workspace.root), row.workspace.clone()));
        Snapshot { folders: folders.collect(), documents: BTreeMap::new(), ..real.clone() }
    }

    pub fn update(&mut self, traced: Result<Traced>) {
        let traced =
            traced.inspect_err(|error| tracing::warn!("cannot count what is unread: {error}"));
        for (uri, unread) in traced.into_iter().flat_map(|traced| traced.files) {
            match unread {
                Some(unread) => self.files.insert(uri, unread.file.path),
                None => self.files.remove(&uri),
            };
        }
    }
}

pub fn describe(
    rows: &[Row],
    buffers: &Buffers,
    unread: &UnreadList,
    elsewhere: &Elsewhere,
) -> Vec<InboxRow> {
    let folders = buffers.snapshot().folders;
    // The main work tree comes first, and may hold the others.
    let is_in = |workspace: &Workspace, path: &PathBuf| {
        let holding = rows.iter().map(|row| &row.workspace).filter(|it| it.contains(path));
        holding.max() == Some(workspace)
    };
    let describe = |row: &Row| {
        let shown = is_shown(row, &folders);
        let is_here = |path: &&PathBuf| is_in(&row.workspace, path);
        let unread = match shown {
            true if rows.len() == 1 => unread.files.len(),
            true => unread.files.values().map(|it| &it.file.path).filter(is_here).count(),
            false => elsewhere.files.values().filter(is_here).count(),
        };
        let agent = |agent: &Agent| AgentView {
            id: agent.id,
            name: one_line(&agent.name, 60),
            state: agent.activity,
            can_be_woken: agent.can_be_woken,
            label: agent.describe(),
            actions: on_agent(agent, row.drafts),
        };
        let waiting = |(id, summary): &(String, String)| WaitingView {
            id: id.clone(),
            summary: one_line(summary, 200),
        };
        let mut described = InboxRow {
            uri: uris::of(&row.workspace.root),
            name: row.name(),
            summary: row.summary(unread),
            shown,
            unread,
            drafts: row.drafts,
            waiting: row.waiting.iter().map(waiting).collect(),
            agents: row.agents.iter().map(agent).collect(),
            actions: Vec::new(),
        };
        if !shown || buffers.shows_work_tree(&row.workspace) {
            described.actions.push(on_work_tree(&described));
        }
        described
    };
    rows.iter().map(describe).collect()
}

/// Whether one of the editor's folders is this work tree, or a part of it.
fn is_shown(row: &Row, folders: &[(String, Workspace)]) -> bool {
    folders.iter().any(|(_, folder)| folder.shares_work_tree(&row.workspace))
        || folders
            .iter()
            .any(|(_, it)| it.contains(&row.workspace.root) && !Workspace::is_repository(&it.root))
}
