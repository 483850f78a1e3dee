//! Each work tree of a repository with its agents, and with what waits there for the developer.

use std::path::{Path, PathBuf};

use countersign_text::visible::one_line;
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Result, Workspace, count};

use crate::agents::{Agent, Agents};
use crate::comments::Comments;
use crate::proposals::Proposals;
use crate::reviews::Reviews;
use crate::store::Store;

/// One workspace. What is unread there takes longer to find, and is counted apart.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub workspace: Workspace,
    pub branch: Option<String>,
    pub agents: Vec<Agent>,
    /// The id and the summary of each proposal and review that waits for a decision.
    pub waiting: Vec<(String, String)>,
    /// How many comments the next send would carry.
    pub drafts: usize,
}

#[derive(Clone, Copy)]
pub struct Inbox<'a> {
    pub(crate) store: &'a Store,
}

impl Inbox<'_> {
    /// A row for each workspace of this one's repository. A plain folder has only its own.
    pub fn rows(&self, workspace: &Workspace) -> Result<Vec<Row>> {
        let Self { store } = *self;
        let (repository, agents) = (Repository::around(&workspace.root), Agents { store }.open()?);
        let mut roots = vec![workspace.root.clone()];
        if let Some(repository) = &repository {
            roots = repository.work_trees();
            // Jj keeps no list of where its workspaces are.
            for root in agents.iter().map(|agent| &agent.workspace.root) {
                if !roots.contains(root) && repository.has_work_tree(root) {
                    roots.push(root.clone());
                }
            }
        }
        let proposals = Proposals { store }.waiting()?;
        let row = |root: &Path| {
            let workspace = Workspace { root: root.to_owned() };
            // One work tree may lie inside another.
            let innermost = |path: &Path| roots.iter().filter(|it| path.starts_with(it)).max();
            let is_here = |path: &Path| innermost(path).is_some_and(|own| own == root);
            let proposals = proposals.iter().filter(|it| is_here(&it.workspace.root));
            let reviews = Reviews { store }.pending(&workspace)?.into_iter();
            let reviews = reviews.filter(|it| is_here(&it.workspace.root));
            let waiting = (proposals.map(|it| (it.id.to_string(), it.summary.clone())))
                .chain(reviews.map(|it| (it.id.to_string(), format!("review {}", it.title))));
            let is_made_here = |(path, made_in): &&(Option<PathBuf>, PathBuf)| {
                is_here(path.as_ref().filter(|it| innermost(it).is_some()).unwrap_or(made_in))
            };
            Ok(Row {
                branch: Repository::at(root).and_then(|own| own.branch()),
                agents: agents.iter().filter(|it| is_here(&it.workspace.root)).cloned().collect(),
                waiting: waiting.collect(),
                drafts: Comments { store }.unsent(&workspace)?.iter().filter(is_made_here).count(),
                workspace,
            })
        };
        roots.iter().map(|root| row(root)).collect()
    }
}

impl Row {
    /// Its branch or else its folder's name, by which a person tells it from the others.
    pub fn name(&self) -> String {
        let folder = || self.workspace.root.file_name().unwrap_or_default().to_string_lossy();
        one_line(&self.branch.clone().unwrap_or(folder().into()), 100)
    }

    /// Such as "2 files unread, 1 waiting".
    pub fn summary(&self, unread: usize) -> String {
        let counts = [
            (unread, format!("{} unread", count(unread, "file"))),
            (self.waiting.len(), format!("{} waiting", self.waiting.len())),
            (self.drafts, count(self.drafts, "draft")),
        ];
        match Vec::from_iter(counts.into_iter().filter(|it| it.0 > 0).map(|it| it.1)) {
            none if none.is_empty() => "nothing to read".to_owned(),
            some => some.join(", "),
        }
    }
}
