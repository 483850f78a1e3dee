//! Rids the data of version 0.1.0 of the secrets that it kept, once. Comments stay as they are, and
//! so does every content that the journal names, so that each undo still works.

use std::fs;
use std::path::{Path, PathBuf};

use countersign_workspace::files::{self, File};
use countersign_workspace::secrets::{holds_secrets, mask};
use countersign_workspace::{Context, Hash, Home, Result, fail, locks};

use crate::checkpoints::{Snapshots, Sweep};
use crate::edits::{AgentEdit, SECRET, Size};
use crate::proposals::Proposal;
use crate::reviews::Review;
use crate::store::{Store, UPKEEP_LOCK, backup_path, unscrubbed_marker};

/// Each step can be done twice, so a scrub that is cut short is simply begun again.
pub fn scrub_if_due(store: &Store) -> Result<()> {
    let (home, marker) = (&store.home, unscrubbed_marker(&store.home));
    if !marker.exists() || locks::is_held(home, UPKEEP_LOCK) {
        return Ok(());
    }
    let _alone = locks::lock(home, UPKEEP_LOCK)?;
    if !marker.exists() {
        return Ok(());
    }
    scrub_store(store)?;
    let set_aside = entries(&home.data.join("damaged"));
    let set_aside = set_aside.flat_map(|at| ["backup.db", "restored.db"].map(|name| at.join(name)));
    for backup in set_aside.chain([backup_path(home)]).filter(|backup| backup.exists()) {
        // A damaged backup must not keep the rest from being scrubbed.
        if let Err(error) = Store::at(home, &backup).and_then(|backup| scrub_store(&backup)) {
            tracing::warn!("cannot scrub {}: {error}", backup.display());
        }
    }
    scrub_files(store)?;
    fs::remove_file(&marker).context(marker.display())
}

fn scrub_store(store: &Store) -> Result<()> {
    store.write(|| {
        store.mask_all_records()?;
        let holds = |relative: &Path, content: &Hash| {
            holds_secrets(relative, &store.content(content).unwrap_or_default())
        };
        for mut proposal in store.all::<Proposal>()? {
            proposal.secret = proposal.files().iter().any(|file| {
                let mut paths = file.paths().map(|path| proposal.workspace.relative(path));
                paths.any(|path| file.contents().any(|content| holds(path, content)))
            });
            if proposal.secret {
                store.put(&proposal)?;
                proposal.lend_contents(store)?;
            }
        }
        for mut edit in store.all::<AgentEdit>()? {
            let (path, mut sides) =
                (edit.workspace.relative(&edit.path), edit.before.iter().chain(&edit.after));
            if sides.any(|side| holds(path, &side.content)) {
                (edit.before, edit.after, edit.omitted) = (None, None, Some(SECRET.to_owned()));
                edit.size = Some(Size { file: true, ..Size::default() });
                store.put(&edit)?;
            }
        }
        for mut review in store.select::<Review>("NOT open", [])? {
            review.files.retain(|file| {
                let mut sides = file.base.iter().chain([&file.text]);
                !sides.any(|side| holds(review.workspace.relative(&file.path), side))
            });
            store.put(&review)?;
        }
        Snapshots { store }.drop_secret_copies()
    })?;
    let is_done = store.write(|| {
        let (mut sweep, ever) = (Sweep::new(store)?, i64::MAX as u64);
        let erased = sweep.if_still(|sweep| store.erase_lent_secrets(&sweep.listed))?;
        // A content that no record names has no path to be judged by, and may be a secret's preview.
        let unnamed = store.unnamed_contents(ever, &named_by_prompts(&store.home))?;
        Ok(erased.is_some() && sweep.delete(unnamed, ever)?)
    })?;
    if !is_done {
        fail!("a checkpoint is being taken");
    }
    store.compact()
}

/// The records of unfinished prompts, which name the contents that they were begun on.
fn named_by_prompts(home: &Home) -> String {
    let prompts = entries(&home.data.join("prompts"));
    prompts.filter_map(|folder| fs::read_to_string(folder.join(".prompt.json")).ok()).collect()
}

fn scrub_files(store: &Store) -> Result<()> {
    let under = |folder| entries(&store.home.data.join(folder));
    let commented = store.values::<String>("SELECT path FROM comments WHERE path NOT NULL", [])?;
    let (commented_plans, plans): (Vec<_>, Vec<_>) =
        under("plans").partition(|plan| commented.iter().any(|path| Path::new(path) == plan));
    // These are made again when they are next needed, or are no longer used.
    let indexes = under("index").filter(|path| path.extension().is_some_and(|it| it != "lock"));
    for path in indexes.chain(plans).chain(under("answers")).chain(under("sessions")) {
        let removed =
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        removed.context(path.display())?;
    }
    let logs = ["countersign.log", "countersign.log.old"].map(|name| store.home.data.join(name));
    let added = under("added").flat_map(|folder| entries(&folder));
    let added = added.filter(|path| path.extension().is_some_and(|it| it == "md"));
    for path in added.chain(logs).chain(commented_plans) {
        if let Ok(text) = fs::read_to_string(&path) {
            files::write(&path, &File { content: mask(&text).into(), mode: 0o600 })?;
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
