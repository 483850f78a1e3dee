//! Notices that changes which are to be undone are in a stash or on another branch. Undo would find
//! nothing to do, and they would come back later from a run that is called undone.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use countersign_text::hunk;
use countersign_workspace::files::{self, File};
use countersign_workspace::version_control::{Objects, Repository, Shelf};
use countersign_workspace::{Error, Result, Workspace};

use super::reversal::Reversal;
use crate::journal::carry;

pub(super) fn require_none(workspace: &Workspace, reversals: &[Reversal]) -> Result<()> {
    let (found, mut places) = (find(reversals), BTreeMap::<_, Vec<_>>::new());
    for (path, place) in &found {
        places.entry(place).or_default().push(workspace.name(path));
    }
    let Some(first) = places.values().flatten().next() else { return Ok(()) };
    let causes = places
        .iter()
        .map(|(place, names)| format!("its changes to {} are {place}", names.join(", ")));
    let error = Error::conflict(Vec::from_iter(causes).join("; "))
        .hint("bring them back, and undo again")
        .terminal_hint(format!(
            "bring them back, or leave a file with `--skip {}`",
            shell_words::quote(first)
        ));
    Err(Error { in_the_way: found.into_iter().map(|(path, _)| path).collect(), ..error })
}

/// Each file that lacks a change which version control has put away, and the place.
fn find(reversals: &[Reversal]) -> Vec<(PathBuf, String)> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    reversals.iter().for_each(|one| by_path.entry(&*one.from.path).or_default().push(one));
    let (mut repositories, mut found) = (BTreeMap::new(), Vec::new());
    for (path, reversals) in by_path {
        let here = held(files::read(path).ok().flatten(), &reversals);
        let lacks_some = here.contains(&false);
        let Some(repository) = lacks_some.then(|| Repository::around(path)).flatten() else {
            continue;
        };
        let name = path.strip_prefix(&repository.root).unwrap_or(path);
        let mut search = || {
            let (shelves, objects) = match repositories.entry(repository.root.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert((repository.shelves()?, repository.objects()?)),
            };
            place(shelves, objects, name, &reversals, &here)
        };
        match search() {
            Ok(place) => found.extend(place.map(|place| (path.to_owned(), place))),
            Err(error) => tracing::warn!("cannot look for {} elsewhere: {error}", path.display()),
        }
    }
    found
}

/// The first shelf whose own work has a change that is not `here`.
fn place(
    shelves: &[Shelf],
    objects: &mut Objects,
    name: &Path,
    reversals: &[&Reversal],
    here: &[bool],
) -> Result<Option<String>> {
    for shelf in shelves {
        let (base, mut tip) = (objects.file(&shelf.base, name)?, objects.file(&shelf.tip, name)?);
        if let (None, Some(untracked)) = (&tip, &shelf.untracked) {
            tip = objects.file(untracked, name)?;
        }
        if base != tip {
            let [base, tip] = [base, tip].map(|content| held(content.map(File::new), reversals));
            if (0..here.len()).any(|at| tip[at] && !base[at] && !here[at]) {
                return Ok(Some(shelf.place.clone()));
            }
        }
    }
    Ok(None)
}

/// For each hunk of each reversal, whether this file has the change that it takes back.
fn held(mut file: Option<File>, reversals: &[&Reversal]) -> Vec<bool> {
    let mut held = Vec::new();
    for Reversal { from, to, .. } in reversals {
        let [from, to] = [&from.file, &to.file]
            .map(|side| side.as_ref().map(|it| File::new(it.content.clone())));
        file = file.map(|file| File::new(file.content));
        let parts = match (&from, &to) {
            (Some(old), Some(new)) if old.is_text() && new.is_text() => {
                let part = |one| Some(File::new(hunk::apply(&old.content, &new.content, one)));
                let hunks = hunk::hunks(&old.content, &new.content);
                // A long list is taken in a few parts, since each costs a merge.
                hunks
                    .chunks(hunks.len().div_ceil(16).max(1))
                    .map(|some| part(some.to_vec()))
                    .collect()
            }
            _ => vec![to.clone()],
        };
        let takes_back = |part| carry(&from, part, &file).is_some_and(|without| without != file);
        held.extend(parts.iter().map(takes_back));
        file = carry(&from, &to, &file).unwrap_or(file);
    }
    held
}
