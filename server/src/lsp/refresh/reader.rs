//! Reads all that the editor is to show.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use countersign_review::proposals::Proposal;
use countersign_review::{EntryId, Peer, RunId};
use countersign_workspace::{Result, Workspace, polling};

use super::comments::Comments;
use super::marks::{Cache, ViewBuilder};
use super::suggestions::Applied;
use super::watch::FileWatch;
use crate::lsp::prompt_files;
use crate::lsp::snapshot::Snapshot;
use crate::lsp::view::{About, Place, View};

/// How many of a workspace's runs an editor is told about, besides those that need attention.
const RECENT_RUNS: u32 = 20;
/// How many closed files and ended runs a refresh reads. Each refresh that follows a partial one
/// reads four times as many.
const ALLOWANCE: usize = 4;

/// Holds what one refresh leaves for the next.
pub struct Reader {
    peer: Peer,
    watch: FileWatch,
    journal_seen: EntryId,
    comments: Comments,
    applied: Applied,
    cache: Cache,
    allowance: usize,
    /// Those of the inbox at the last refresh.
    work_trees: Vec<Workspace>,
    /// The runs that were live then. The editor hears how each ends, whichever work tree it is in.
    live_runs: Vec<RunId>,
}

pub struct Refreshed {
    pub view: View,
    /// The files that Countersign has written since the last refresh.
    pub written: BTreeSet<PathBuf>,
    /// What is wrong, but did not stop the refresh.
    pub warnings: Vec<countersign_workspace::Error>,
}

impl Reader {
    pub fn new(peer: Peer, watch: FileWatch) -> Result<Self> {
        let (journal_seen, (comments, cache)) = (peer.journal().end()?, Default::default());
        Ok(Self {
            peer,
            live_runs: Vec::new(),
            watch,
            journal_seen,
            comments,
            applied: Applied::default(),
            cache,
            allowance: ALLOWANCE,
            work_trees: Vec::new(),
        })
    }

    /// With `files_changed`, it also looks for commented files that are gone.
    pub fn refresh(&mut self, snapshot: &Snapshot, files_changed: bool) -> Result<Refreshed> {
        if self.peer.is_outdated() {
            self.peer = Peer::open(snapshot.home.clone())?;
            self.journal_seen = self.peer.journal().end()?;
        }
        let mut refreshed = self
            .read(snapshot, files_changed)
            .map_err(|error| countersign_review::set_aside_if_damaged(&snapshot.home, error))?;
        refreshed.warnings.extend(self.peer.upkeep().restore_offer());
        self.allowance = if refreshed.view.is_partial { self.allowance * 4 } else { ALLOWANCE };
        Ok(refreshed)
    }

    /// Sees to the store's upkeep, since an editor lives long.
    pub fn keep_up(&self) {
        if let Err(error) = crate::upkeep::keep_up(&self.peer) {
            tracing::warn!("{}", countersign_review::set_aside_if_damaged(&self.peer.home, error));
        }
    }

    fn read(&mut self, snapshot: &Snapshot, files_changed: bool) -> Result<Refreshed> {
        let Self { peer, comments, cache, .. } = self;
        peer.recover()?;
        countersign_agents::hook::end_turns_of_dead_agents(peer)?;
        let mut builder = ViewBuilder::new(peer, snapshot, cache, self.allowance);
        let entries = peer.journal().after(self.journal_seen)?;
        builder.cache.settled.retain(|run, _| entries.iter().all(|entry| entry.run != *run));
        match snapshot.workspace_of(None).and_then(|workspace| peer.settings(&workspace)) {
            Ok(it) => {
                (builder.view.severities, builder.view.mode) = (it.diagnostics, it.hooks.mode)
            }
            Err(error) => builder.warnings.push(error),
        }
        builder.warnings.extend(countersign_builder::tools::hold_back_abandoned(peer).err());
        let scopes = snapshot.scopes();
        let (mut proposals, mut runs) = (BTreeMap::new(), BTreeMap::new());
        for scope in &scopes {
            builder.warnings.extend(peer.checkpoints().finish_abandoned(scope).err());
            if files_changed {
                peer.comments().follow_files(scope)?;
            }
            proposals.extend(peer.proposals().pending(scope)?.into_iter().map(|one| (one.id, one)));
            runs.extend(peer.runs().list(scope, RECENT_RUNS)?.into_iter().map(|one| (one.id, one)));
        }
        builder.view.inbox = snapshot.inbox(peer)?;
        let work_trees = Vec::from_iter(builder.view.inbox.iter().map(|row| row.workspace.clone()));
        if std::mem::replace(&mut self.work_trees, work_trees) != self.work_trees {
            scopes.iter().try_for_each(|scope| peer.comments().follow_removed_work_trees(scope))?;
        }
        for row in builder.view.inbox.iter().filter(|row| !row.waiting.is_empty()) {
            // An agent is held up by what waits, so that is shown unless another editor shows it.
            if peer.editors().on(&row.workspace)?.is_empty() {
                let waiting = peer.proposals().pending(&row.workspace)?;
                proposals.extend(waiting.into_iter().map(|one| (one.id, one)));
            }
            if snapshot.folders.first().is_some_and(|(_, it)| !it.shares_work_tree(&row.workspace))
            {
                let own = proposals.values_mut().filter(|it| it.workspace == row.workspace);
                own.for_each(|proposal| proposal.summary += &format!(" (in {})", row.name()));
            }
        }
        let open = || snapshot.documents.values().map(|(path, _)| path);
        let planned =
            open().filter_map(|path| countersign_review::documents::planned_run(&peer.home, path));
        for id in proposals
            .values()
            .map(|proposal| proposal.run)
            .chain(planned)
            .chain(self.live_runs.drain(..))
        {
            if !runs.contains_key(&id) {
                runs.extend(peer.runs().get(id).map(|run| (id, run)));
            }
        }
        self.live_runs.extend(runs.values().filter(|run| run.status.is_live()).map(|run| run.id));
        let followed = self.applied.follow(peer, snapshot, runs.values(), self.journal_seen);
        followed.unwrap_or_else(|error| tracing::warn!("cannot follow a suggestion: {error}"));
        comments.refresh(peer, snapshot, &scopes, builder.view.severities)?;

        // Watched before they are read, so that no change falls in between.
        let edited = proposals.values().flat_map(Proposal::files).flat_map(|file| file.paths());
        let commented = comments.files.iter().map(|file| &file.path);
        self.watch.only(commented.chain(edited), files_changed);
        builder.warnings.extend(polling::refusal());
        if files_changed {
            comments.notice_changed_files();
        }

        proposals.into_values().try_for_each(|proposal| builder.proposal(proposal))?;
        // Ended runs get the part of the allowance that the commented files leave.
        builder.allowance = self.allowance.saturating_sub(comments.outdated());
        runs.into_values().rev().try_for_each(|run| builder.run(run))?;
        builder.allowance = self.allowance;
        comments.files.iter_mut().try_for_each(|file| builder.comments(file))?;
        open().try_for_each(|path| builder.comments_in_copy(path, &comments.files))?;
        builder.list(comments.listed())?;
        for (path, title, kind) in prompt_files::unfinished(&peer.home, &scopes) {
            let prompt = || (Place::Top, About::Prompt { title: title.clone(), kind });
            builder.mark(&path, |_| Ok(vec![prompt()]))?;
        }
        let ViewBuilder { view, mut written, warnings, .. } = builder;
        for entry in entries {
            self.journal_seen = entry.id;
            let on_disk = entry.writes.into_iter().filter(|write| write.editor.is_none());
            written.extend(
                on_disk.flat_map(|write| write.renamed_from.into_iter().chain([write.path])),
            );
        }
        let concerns = |path: &PathBuf| {
            cache.rendered.contains_key(path)
                || scopes.iter().any(|scope: &Workspace| scope.contains(path))
        };
        written.retain(concerns);
        Ok(Refreshed { view, written, warnings })
    }
}
