//! Keeps the store sound and small: backs it up, restores a backup, and prunes old records.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use countersign_workspace::{Context, Error, Home, Result, locks, wake};
use rusqlite::params;

use crate::checkpoints::{Snapshots, Sweep};
use crate::documents::plan_path;
use crate::proposals::Proposals;
use crate::reviews::Review;
use crate::runs::{Runs, Status};
use crate::scrub::scrub_if_due;
use crate::store::{self, Store, UPKEEP_LOCK};
use crate::{ProposalId, RunId};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const BACKUP_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// Runs and snapshots are kept at least this long.
const RUN_LIFE: Duration = DAY.saturating_mul(30);
/// So many of each workspace's runs and reviews are kept, however old.
const NEWEST_KEPT: u32 = 20;
/// An unfinished prompt or an open diff may still need content that no record names.
const CONTENT_LIFE: Duration = DAY.saturating_mul(7);

#[derive(Clone, Copy)]
pub struct Upkeep<'a> {
    pub(crate) store: &'a Store,
}

impl Upkeep<'_> {
    /// Whether a backup is due. It costs a look at three files.
    pub fn is_due(home: &Home) -> bool {
        has_aged(home, &store::backup_path(home), BACKUP_INTERVAL)
            && !locks::is_held(home, UPKEEP_LOCK)
    }

    /// Whether the store is so small that its upkeep takes only milliseconds.
    pub fn is_quick(home: &Home) -> bool {
        store::store_path(home).metadata().is_ok_and(|file| file.len() < 1 << 20)
    }

    /// Prunes if that is due, backs up, and deletes the contents that nothing needs. That last step
    /// needs a moment in which no checkpoint is taken, and waits no longer than `patience` for one.
    pub fn run(&self, patience: Duration) -> Result<()> {
        let (home, began) = (&self.store.home, Instant::now());
        let _alone = locks::lock(home, UPKEEP_LOCK)?;
        let (backup, pruned) = (store::backup_path(home), home.data.join("pruned"));
        let prunes = has_aged(home, &pruned, DAY);
        if prunes {
            self.prune((home.clock)())?;
        }
        let mirrored = Store::at(home, &backup).and_then(|backup| backup.mirror());
        // Damage that is only in the backup is mended by starting it anew.
        if mirrored.is_err() && store::is_damaged(&backup) {
            return fs::remove_file(&backup).context("cannot remove the damaged backup");
        }
        mirrored.map_err(|error| error.during("cannot back up the store"))?;
        while !self.sweep(prunes)? {
            if began.elapsed() >= patience {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(500));
        }
        if prunes { fs::write(&pruned, ".").context("cannot note the pruning") } else { Ok(()) }
    }

    /// Deletes old copies and, if it `prunes`, the old contents that no record names. False if a
    /// checkpoint got in the way.
    fn sweep(&self, prunes: bool) -> Result<bool> {
        let cutoff = self.store.home.now().saturating_sub(CONTENT_LIFE.as_millis() as u64);
        let unnamed = if prunes { self.store.unnamed_contents(cutoff, "")? } else { Vec::new() };
        Sweep::new(self.store)?.delete(unnamed, cutoff)
    }

    /// Erases what is kept of secret files and no longer needed. A failure, as on a full disk, is
    /// logged, and the next call tries again.
    pub fn erase_secrets(&self) {
        let erase = || {
            for (proposal, run) in self.erase_ended_loans()? {
                // An editor that was closed before the decision has left the hunks in the plan.
                let Some(plan) = run.map(|run| plan_path(&self.store.home, run)) else { continue };
                let (text, id) = (fs::read_to_string(&plan), format!("({proposal})"));
                let shows_it = |line: &str| line.starts_with("## ") && line.ends_with(&id);
                if text.is_ok_and(|text| text.lines().any(shows_it)) {
                    fs::remove_file(&plan).context(plan.display())?;
                }
            }
            scrub_if_due(self.store)
        };
        if let Err(error) = erase() {
            tracing::warn!("cannot erase secrets from the store: {error}");
        }
    }

    /// While a checkpoint is being taken, this is left to the peer that takes it.
    fn erase_ended_loans(&self) -> Result<Vec<(ProposalId, Option<RunId>)>> {
        if !self.store.has_ended_loans()? {
            return Ok(Vec::new());
        }
        let erase = |sweep: &Sweep| self.store.erase_lent_secrets(&sweep.listed);
        let Some(ended) = Sweep::new(self.store)?.if_still(erase)? else { return Ok(Vec::new()) };
        self.store.empty_log().map(|()| ended)
    }

    /// The offer to restore, for as long as a damaged store's backup has not been.
    pub fn restore_offer(&self) -> Option<Error> {
        let backup = store::backups_set_aside(&self.store.home).pop()?;
        let hint = store::restore_hint(&self.store.home, &backup);
        Some(Error::new("an earlier store was damaged").hint(hint))
    }

    /// Adds what the backups of damaged stores hold to this store. Returns how many there were.
    pub fn restore(&self) -> Result<usize> {
        let Self { store } = *self;
        store.home.require_developer("restore a backup")?;
        let (runs, proposals) = (Runs { store }, Proposals { store });
        let backups = store::backups_set_aside(&store.home);
        for backup in &backups {
            // Opened by itself first, to bring it to this store's format.
            drop(Store::at(&store.home, backup)?);
            let live: Vec<_> = runs.live()?.iter().map(|run| run.id).collect();
            let waiting: Vec<_> = proposals.waiting()?.iter().map(|one| one.id).collect();
            // What was live or waited at the time of the backup may have ended since.
            store.absorb(backup, || {
                for run in runs.live()?.iter().filter(|run| !live.contains(&run.id)) {
                    runs.end(run.id, Status::Interrupted, None)?;
                }
                for proposal in proposals.waiting()?.iter().filter(|it| !waiting.contains(&it.id)) {
                    proposals.withdraw(proposal.id)?;
                }
                Ok(())
            })?;
            fs::rename(backup, backup.with_file_name("restored.db")).context(backup.display())?;
        }
        Ok(backups.len())
    }

    fn prune(&self, now: SystemTime) -> Result<()> {
        let home = &self.store.home;
        let cutoff = home.now().saturating_sub(RUN_LIFE.as_millis() as u64);
        for run in self.prune_records(cutoff)? {
            let _ = fs::remove_file(plan_path(home, run));
        }
        Snapshots { store: self.store }.prune(cutoff)?;
        // An editor may still have the copies of a review open that has only just ended.
        for entry in home.data.join("reviews").read_dir().into_iter().flatten().flatten() {
            let is_open = |id| {
                self.store
                    .find::<Review>(id)
                    .is_ok_and(|it| it.is_some_and(|it| it.outcome.is_none()))
            };
            let is_old =
                entry.metadata().and_then(|it| it.modified()).is_ok_and(|made| made + DAY < now);
            if is_old && entry.file_name().to_string_lossy().parse().is_ok_and(|id| !is_open(id)) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        // The lock files of peers that were killed.
        for lock in home.peers().read_dir().into_iter().flatten().flatten() {
            let is_old =
                lock.metadata().and_then(|file| file.modified()).is_ok_and(|made| made + DAY < now);
            let name = lock.file_name().to_string_lossy().strip_suffix(".lock").map(str::to_owned);
            if is_old && name.is_some_and(|name| !locks::is_held(home, name)) {
                let _ = fs::remove_file(lock.path());
            }
        }
        Ok(())
    }

    /// Deletes the ended runs that started before `cutoff`, and the ended reviews, but for each
    /// workspace's newest. A run stays for as long as any of it is unread. Returns the runs.
    fn prune_records(&self, cutoff: u64) -> Result<Vec<RunId>> {
        let Self { store } = self;
        let surplus = |table| {
            format!(
                "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY workspace ORDER BY id DESC) AS age
                 FROM {table}) WHERE age > {NEWEST_KEPT}"
            )
        };
        let old_runs = format!(
            "DELETE FROM runs WHERE NOT live AND record ->> 'started' < ? AND id IN ({})
             AND 'r' || id NOT IN (SELECT record ->> 'run' FROM checkpoints)
             AND 'r' || id NOT IN (SELECT run FROM edits WHERE NOT record ->> 'settled') RETURNING id",
            surplus("runs")
        );
        store.write(|| {
            let runs = store.values::<i64>(&old_runs, params![cutoff as i64])?;
            for run in &runs {
                store.execute("DELETE FROM proposals WHERE run = 'r' || ?", [run])?;
                store.execute("DELETE FROM journal WHERE run = 'r' || ?", [run])?;
                store.execute("DELETE FROM edits WHERE run = 'r' || ?", [run])?;
                store.execute("DELETE FROM ledgers WHERE id = ?", [run])?;
            }
            for table in ["decisions", "notices", "refusals"] {
                let old = format!("DELETE FROM {table} WHERE record ->> 'time' < ?");
                store.execute(&old, [cutoff as i64])?;
            }
            let old_reviews = surplus("reviews");
            store.execute(
                &format!("DELETE FROM reviews WHERE NOT open AND id IN ({old_reviews})"),
                [],
            )?;
            // What was read stays for as long as a round of its review does.
            let unneeded = "DELETE FROM readings WHERE record ->> '$.diff.rounds' NOT IN
                            (SELECT ifnull(record ->> 'first', record ->> 'id') FROM reviews)";
            store.execute(unneeded, [])?;
            Ok(runs.into_iter().map(RunId::from).collect())
        })
    }
}

/// Whether this file is missing or older than `interval`, and the store has been written since.
fn has_aged(home: &Home, file: &Path, interval: Duration) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    modified(&wake::bell(home)).is_some_and(|written| {
        modified(file).is_none_or(|last| last <= written && last + interval <= (home.clock)())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Peer;
    use crate::comments::{Author, CommentKind, NewComment, Target};
    use countersign_workspace::{Hash, Workspace};

    #[test]
    fn old_runs_and_their_contents_are_pruned_and_comments_never() {
        let folder = tempfile::tempdir().unwrap();
        let (workspace, home) =
            (Workspace::at(folder.path()).unwrap(), Home::at(&folder.path().join("home")).unwrap());
        let peer = Peer::open(home.clone()).unwrap();
        let path = workspace.root.join("a");
        let target = Some(Target { path, text: b"commented".to_vec(), span: Some(0..3) });
        let new = NewComment {
            target,
            kind: CommentKind::Comment,
            author: Author::Developer,
            body: "x".into(),
            replacement: None,
        };
        let comment = peer.comments().add(&workspace, new).unwrap();
        peer.comments().resolve(comment.id, None, Author::Developer).unwrap();
        for number in 0..=NEWEST_KEPT {
            let patch = format!("--- /dev/null\n+++ b/{number}\n@@ -0,0 +1 @@\n+{number}\n");
            let (_, id) = peer
                .gate()
                .propose_patch(&workspace, &workspace.root, "patch", patch.as_bytes(), Ok)
                .unwrap();
            peer.gate().decide(id, &crate::gate::Decision::approve()).unwrap();
        }
        let left = |clock| {
            let peer = Peer::open(Home { clock, ..home.clone() }).unwrap();
            let _ = fs::remove_file(home.data.join("pruned"));
            peer.upkeep().run(Duration::ZERO).unwrap();
            let has = |content: &str| peer.content(&Hash::of(content.as_bytes())).is_ok();
            (peer.runs().list(&workspace, 99).unwrap().len(), ["0\n", "1\n", "commented"].map(has))
        };
        assert_eq!(left(|| SystemTime::now() + RUN_LIFE - DAY), (21, [true, true, true]));
        assert_eq!(left(|| SystemTime::now() + RUN_LIFE + DAY), (20, [false, true, true]));
        assert!(peer.comments().get(comment.id).is_ok());
    }
}
