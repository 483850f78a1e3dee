//! Keeps and reverts, and takes either back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use countersign_workspace::files::{self, Side};
use countersign_workspace::{Error, Result, Workspace};
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::list::Unread;
use super::sources::Source;
use super::trace::{Loaded, Trace, TracedHunk};
use super::words::{describe, words_by_author};
use crate::agents::Agents;
use crate::changes::ChangedFile;
use crate::edits::{Mark, MarkKind};
use crate::journal::{Entry, Origin, Stage};
use crate::notices::Notices;
use crate::refusals::{Refusals, Refuser};
use crate::{AgentId, DecisionId, EditId, EntryId, RunId, record};

/// A hunk as it was shown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
pub struct HunkRef {
    pub path: PathBuf,
    pub id: String,
}

/// A keep or a revert, for as long as it can be taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnreadDecision {
    pub id: DecisionId,
    pub workspace: Workspace,
    /// Milliseconds since 1970.
    pub time: u64,
    /// Such as "2 hunks of src/main.rs".
    pub what: String,
    pub revert: Option<Revert>,
    /// The edits that it marked.
    edits: BTreeSet<EditId>,
}

record!(UnreadDecision, DecisionId, "decisions", "keep or revert");

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revert {
    /// The journal entry of its writes.
    entry: Option<EntryId>,
    /// The agents whose hunks these were, each of which is told.
    authors: Vec<AgentId>,
}

impl UnreadDecision {
    /// What to tell the developer once it is taken back.
    pub fn taken_back(&self) -> String {
        format!(
            "Took back the {} of {}",
            if self.revert.is_some() { "revert" } else { "keep" },
            self.what
        )
    }
}

impl HunkRef {
    pub fn all_of(file: &ChangedFile) -> impl Iterator<Item = Self> {
        file.hunks.iter().map(|hunk| Self { path: file.path.clone(), id: hunk.id.clone() })
    }
}

impl Unread<'_> {
    /// Marks these hunks as read. If one of them is no longer as it was shown, none is.
    pub fn keep(&self, workspace: &Workspace, hunks: &[HunkRef]) -> Result<UnreadDecision> {
        require_some(hunks)?;
        self.keep_with(workspace, hunks, hunks, |_| Ok(()))
    }

    /// Keeps `hunks`, and does `also` in the same decision, which is described by the `chosen` ones.
    pub fn keep_with(
        &self,
        workspace: &Workspace,
        hunks: &[HunkRef],
        chosen: &[HunkRef],
        also: impl FnOnce(DecisionId) -> Result<()>,
    ) -> Result<UnreadDecision> {
        self.store.home.require_developer("keep")?;
        // A stage keeps other decisions out, so that a second click finds the hunk gone.
        let _alone = Stage::new(self.store, workspace)?;
        let mut marks = Vec::new();
        self.each_file(workspace, hunks, |loaded, _, chosen| {
            for hunk in chosen {
                for (kind, parts) in
                    [(MarkKind::Read, &hunk.shown), (MarkKind::Overwritten, &hunk.overwritten)]
                {
                    marks.extend(parts.iter().map(|(at, part)| {
                        (loaded.edit(*at).id, Mark { kind, by: None, part: part.clone() })
                    }));
                }
            }
            Ok(())
        })?;
        self.store.write(|| {
            let decision = self.record(workspace, chosen, marks, None)?;
            also(decision.id).map(|()| decision)
        })
    }

    /// Takes these hunks out of their files, all or none. Their agents are told, with the `reason`.
    pub fn revert(
        &self,
        workspace: &Workspace,
        hunks: &[HunkRef],
        reason: Option<&str>,
    ) -> Result<UnreadDecision> {
        self.store.home.require_developer("revert")?;
        require_some(hunks)?;
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        files::check_size("the reason", reason.map_or(0, str::len), crate::comments::LIMIT)?;
        let mut stage = Stage::new(self.store, workspace)?;
        let (mut marks, mut sides, mut newest) =
            (Vec::new(), Vec::<(Side, Side, PathBuf)>::new(), RunId::from(0));
        let mut reverted = Vec::new();
        self.each_file(workspace, hunks, |loaded, trace, chosen| {
            let mut floor = &loaded.path;
            let ids = BTreeSet::from_iter(chosen.iter().map(|hunk| trace.id(hunk)));
            let shown = trace
                .changed_file(&self.store.home, workspace)
                .into_iter()
                .flat_map(|file| file.hunks);
            reverted.extend(
                shown.filter(|it| ids.contains(&it.id)).map(|it| (loaded.path.clone(), it)),
            );
            for hunk in chosen {
                if let Some(why) = &hunk.omitted {
                    let cause = format!("cannot revert {}: {why}", workspace.name(&loaded.path));
                    return Err(
                        Error::conflict(cause).hint("look at the file yourself, and then keep it")
                    );
                }
                for (edit, part) in
                    hunk.all_parts().map(|(at, part)| (loaded.edit(*at), part.clone()))
                {
                    marks.push((edit.id, Mark { kind: MarkKind::Reverted, by: None, part }));
                    (floor, newest) = (floor.min(&edit.floor), newest.max(edit.run));
                }
            }
            sides.push((trace.today(), trace.without(chosen), floor.clone()));
            Ok(())
        })?;
        // What leaves a path goes before what takes it.
        sides.sort_by_key(|(from, to, _)| {
            (to.file.is_some(), from.file.is_none(), from.path == to.path)
        });
        for (from, to, floor) in sides {
            stage.edit(from, to, &floor).map_err(|failure| failure.into_error("since"))?;
        }
        let words = words_by_author(Agents { store: self.store }, workspace, &reverted, reason)?;
        stage.commit(newest, None, Origin::Revert, |entry| {
            let revert =
                Revert { entry: entry.map(|it| it.id), authors: words.keys().copied().collect() };
            let decision = self.record(workspace, hunks, marks, Some(revert))?;
            for (path, hunk) in &reverted {
                let by = Refuser::Revert(decision.id);
                Refusals { store: self.store }.add(path, &hunk.diff, by, reason)?;
            }
            for (author, text) in words {
                let holds_in = reason.map(|_| decision.workspace.clone());
                Notices { store: self.store }.of_revert(decision.id, author, text, holds_in)?;
            }
            Ok(decision)
        })
    }

    /// Takes back a keep or a revert, by default the workspace's latest. Its hunks are unread again.
    pub fn take_back(
        &self,
        workspace: &Workspace,
        id: Option<DecisionId>,
    ) -> Result<UnreadDecision> {
        self.store.home.require_developer("take a decision back")?;
        let mut stage = Stage::new(self.store, workspace)?;
        let decision = match id {
            Some(id) => self.store.find::<UnreadDecision>(id)?,
            None => self.latest_decision(workspace)?,
        };
        let decision =
            decision.ok_or_else(|| Error::conflict("there is no keep or revert to take back"))?;
        let forget = || {
            for edit in &decision.edits {
                self.edits().change_marks(*edit, |marks| {
                    marks.retain(|mark| mark.by != Some(decision.id))
                })?;
            }
            self.store
                .execute("DELETE FROM readings WHERE decision = ?", [decision.id.to_string()])?;
            if let Some(Revert { authors, .. }) = &decision.revert {
                Refusals { store: self.store }.take_back(decision.id)?;
                Notices { store: self.store }.take_back(decision.id, authors, &decision.what)?;
            }
            self.store.delete::<UnreadDecision>(decision.id)
        };
        match decision.revert.as_ref().and_then(|revert| revert.entry) {
            None => self.store.write(forget)?,
            Some(entry) => {
                let Entry { run, writes, .. } = self.store.get(entry)?;
                for write in writes.iter().rev() {
                    let from =
                        Side { path: write.path.clone(), file: self.store.load(&write.after)? };
                    let to = Side {
                        path: write.old_path().clone(),
                        file: self.store.load(&write.before)?,
                    };
                    stage
                        .edit(from, to, &write.floor)
                        .map_err(|failure| failure.into_error("after the revert"))?;
                }
                stage.commit(run, None, Origin::Revert, |_| forget())?;
            }
        }
        Ok(decision)
    }

    /// An editor may have only a folder of the repository open, and they share their decisions.
    pub fn latest_decision(&self, workspace: &Workspace) -> Result<Option<UnreadDecision>> {
        let root = Workspace::around(&workspace.root)?.root;
        Ok(self
            .store
            .select("workspace = ? ORDER BY id DESC LIMIT 1", [root.to_string_lossy()])?
            .pop())
    }

    /// Traces each file that `hunks` name, and finds them in it.
    fn each_file(
        &self,
        workspace: &Workspace,
        hunks: &[HunkRef],
        mut act: impl FnMut(&Loaded, &Trace, &[&TracedHunk]) -> Result<()>,
    ) -> Result<()> {
        let mut by_file = BTreeMap::<&Path, BTreeSet<&str>>::new();
        hunks.iter().for_each(|hunk| _ = by_file.entry(&hunk.path).or_default().insert(&hunk.id));
        let mut sources = None;
        for (path, ids) in by_file {
            let mut attempt = |source: &Source| {
                let loaded = self.load(source, self.today(path), false)?;
                let trace = loaded.trace();
                let chosen = Vec::from_iter(
                    trace.hunks.iter().filter(|hunk| ids.contains(&*trace.id(hunk))),
                );
                (chosen.len() == ids.len()).then(|| act(&loaded, &trace, &chosen)).transpose()
            };
            // Finding what others have renamed takes a look at every file, so it comes second.
            if attempt(&Source::at(path))?.is_some() {
                continue;
            }
            let sources: &Vec<Source> = match &sources {
                Some(sources) => sources,
                None => sources.insert(self.sources(workspace)?),
            };
            let renamed =
                sources.iter().find(|source| source.path == path && !source.former.is_empty());
            if renamed.map(attempt).transpose()?.flatten().is_none() {
                let cause = format!(
                    "what is unread in {} has changed since it was shown",
                    workspace.name(path)
                );
                return Err(
                    Error::conflict(cause).hint("nothing was kept or reverted; look at it again")
                );
            }
        }
        Ok(())
    }

    fn record(
        &self,
        workspace: &Workspace,
        hunks: &[HunkRef],
        marks: Vec<(EditId, Mark)>,
        revert: Option<Revert>,
    ) -> Result<UnreadDecision> {
        self.store.insert(|id| {
            let edits = marks.iter().map(|(edit, _)| *edit).collect();
            for (edit, mark) in marks {
                self.edits()
                    .change_marks(edit, |marks| marks.push(Mark { by: Some(id), ..mark }))?;
            }
            let (time, what) =
                (self.store.home.now(), describe(workspace, hunks.iter().map(|it| &it.path)));
            Ok(UnreadDecision {
                id,
                workspace: Workspace::around(&workspace.root)?,
                time,
                what,
                revert,
                edits,
            })
        })
    }
}

fn require_some(hunks: &[HunkRef]) -> Result<()> {
    if hunks.is_empty() { Err(Error::conflict("nothing is unread there")) } else { Ok(()) }
}
