//! A keep or a revert in words, for the developer and for the agents whose hunks were reverted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use countersign_text::visible::fenced;
use countersign_workspace::{Result, Workspace, count};

use crate::AgentId;
use crate::agents::Agents;
use crate::changes::ChangedHunk;

/// An agent is shown the reverted hunks if they take no more bytes than this.
const SHOWN: usize = 2000;

/// Such as "2 hunks of src/main.rs", from the path of each hunk.
pub fn describe<'a>(workspace: &Workspace, paths: impl Iterator<Item = &'a PathBuf>) -> String {
    let hunks = Vec::from_iter(paths);
    let names = Vec::from_iter(BTreeSet::from_iter(&hunks).iter().map(|path| workspace.name(path)));
    let files = if names.len() <= 5 { names.join(", ") } else { count(names.len(), "file") };
    format!("{} of {files}", count(hunks.len(), "hunk"))
}

/// What each agent is told of those of the reverted hunks that it had a part in.
pub fn words_by_author(
    agents: Agents,
    workspace: &Workspace,
    reverted: &[(PathBuf, ChangedHunk)],
    reason: Option<&str>,
) -> Result<BTreeMap<AgentId, String>> {
    let runs = BTreeSet::from_iter(reverted.iter().flat_map(|(_, hunk)| &hunk.runs));
    let authors = runs.into_iter().map(|run| Ok((run, agents.of_run(*run)?)));
    let authors = authors.collect::<Result<BTreeMap<_, _>>>()?;
    let words = |author: AgentId| {
        let is_own =
            |(_, hunk): &&(_, ChangedHunk)| hunk.runs.iter().any(|run| authors[run] == author);
        let own = Vec::from_iter(reverted.iter().filter(is_own));
        let what = describe(workspace, own.iter().map(|(path, _)| path));
        let why = reason.map(|reason| format!(" Their reason: {reason}")).unwrap_or_default();
        let diff = |(path, hunk): &&(PathBuf, ChangedHunk)| {
            format!("+++ {}\n{}", workspace.name(path), hunk.diff)
        };
        let diff = Some(String::from_iter(own.iter().map(diff))).filter(|it| it.len() <= SHOWN);
        format!(
            "The developer reverted {what}.{why}\n{}Do not make that change again unless you are \
            asked, and read each file again before you edit it.",
            diff.map(|diff| fenced("diff", &diff)).unwrap_or_default()
        )
    };
    Ok(BTreeSet::from_iter(authors.values()).into_iter().map(|it| (*it, words(*it))).collect())
}
