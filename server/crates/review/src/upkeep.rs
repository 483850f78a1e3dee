//! Keeps the store sound and small: backs it up, restores a backup, and prunes old records.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use countersign_workspace::{Context, Error, Result, locks, wake};
use rusqlite::params;

use crate::RunId;
use crate::checkpoints::Snapshots;
use crate::documents::plan_path;
use crate::proposals::Proposals;
use crate::reviews::Review;
use crate::runs::{Runs, Status};
use crate::scrub::scrub_if_due;
use crate::store::{self, Store, UPKEEP_LOCK};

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
    /// Backs up and prunes when that is due. Otherwise it costs a query and a look at four files.
    pub fn run_if_due(&self) -> Result<()> {
        self.erase_secrets();
        let home = &self.store.home;
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let Some(written) = modified(&wake::bell(home)) else { return Ok(()) };
        let (now, backup, pruned) =
            ((home.clock)(), store::backup_path(home), home.data.join("pruned"));
        let is_due = |path, interval| {
            modified(path).is_none_or(|last| last <= written && last + interval <= now)
        };
        let (backs_up, prunes) = (is_due(&backup, BACKUP_INTERVAL), is_due(&pruned, DAY));
        if !(backs_up || prunes) || locks::is_held(home, UPKEEP_LOCK) {
            return Ok(());
        }
        let _alone = locks::lock(home, UPKEEP_LOCK)?;
        if prunes {
            self.prune(now)?;
            fs::write(&pruned, ".").context("cannot note the pruning")?;
        }
        if backs_up {
            let mirrored = Store::at(home, &backup).and_then(|backup| backup.mirror());
            // Damage that is only in the backup is mended by starting it anew.
            if mirrored.is_err() && store::is_damaged(&backup) {
                return fs::remove_file(&backup).context("cannot remove the damaged backup");
            }
            mirrored.map_err(|error| error.during("cannot back up the store"))?;
        }
        Ok(())
    }

    /// Erases what is kept of secret files and no longer needed. A failure, as on a full disk, is
    /// logged, and the next call tries again.
    pub fn erase_secrets(&self) {
        let erase = || {
            for (proposal, run) in self.store.erase_lent_secrets()? {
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
        let cutoff = |life: Duration| home.now().saturating_sub(life.as_millis() as u64);
        for run in self.prune_records(cutoff(RUN_LIFE))? {
            let _ = fs::remove_file(plan_path(home, run));
        }
        Snapshots { store: self.store }.prune(cutoff(RUN_LIFE))?;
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
        self.store.prune_contents(cutoff(CONTENT_LIFE), "")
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Peer;
    use crate::comments::{Author, CommentKind, NewComment, Target};
    use countersign_workspace::{Hash, Home, Workspace};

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
            peer.upkeep().prune(clock()).unwrap();
            let has = |content: &str| peer.content(&Hash::of(content.as_bytes())).is_ok();
            (peer.runs().list(&workspace, 99).unwrap().len(), ["0\n", "1\n", "commented"].map(has))
        };
        assert_eq!(left(|| SystemTime::now() + RUN_LIFE - DAY), (21, [true, true, true]));
        assert_eq!(left(|| SystemTime::now() + RUN_LIFE + DAY), (20, [false, true, true]));
        assert!(peer.comments().get(comment.id).is_ok());
    }
}
