//! Which workspace a call belongs to. Each work tree is one, wherever it lies. Any other folder that
//! the agent wanders into, such as a submodule, belongs to the workspace that it came from.

use std::path::Path;

use countersign_workspace::paths::real_path;
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Result, Workspace, fail};

use crate::call::{Command, Phase};
use crate::edit::Edit;

/// Where an agent is whose current folder is `folder`, and that was in `last` before.
pub fn of_agent(last: Option<&Workspace>, folder: &Path, phase: Phase) -> Result<Workspace> {
    let here = Workspace::around(folder)?;
    let Some(last) = last.filter(|last| **last != here && last.root.exists()) else {
        return Ok(here);
    };
    let is_linked = Repository::at(&last.root).is_some_and(|it| it.main_root() != it.root);
    let has_left = is_linked && here.contains(&last.root);
    let has_moved = phase == Phase::Prompt && !last.contains(&here.root);
    Ok(work_tree(last, &here.root).unwrap_or(if has_left || has_moved {
        here
    } else {
        last.clone()
    }))
}

/// The workspace of the files of an edit, by an agent that is in `own`.
pub fn of_edit(own: &Workspace, edit: &Edit) -> Result<Workspace> {
    let places = edit.files().into_iter().map(|path| of_path(own, &path));
    let mut places = places.collect::<Result<Vec<_>>>()?;
    places.dedup();
    if let [one, other, ..] = &places[..] {
        let (one, other) = (one.root.display(), other.root.display());
        fail!("it changes both {one} and {other}; make one edit for each work tree");
    }
    Ok(places.pop().unwrap_or_else(|| own.clone()))
}

pub fn of_path(own: &Workspace, path: &Path) -> Result<Workspace> {
    Ok(work_tree(own, &real_path(path)?).unwrap_or_else(|| own.clone()))
}

/// The repository's other work trees that a command names, as in `cd ../other && make`.
pub fn named_by(own: &Workspace, command: &Command) -> Vec<Workspace> {
    let trees = Repository::at(&own.root).map(|it| it.work_trees()).unwrap_or_default();
    if trees.len() < 2 {
        return Vec::new();
    }
    let mut words = shell_words::split(&command.text).unwrap_or_default();
    let is_mark = |it: char| it.is_whitespace() || "'\"`;&|<>()=,".contains(it);
    words.extend(command.text.split(is_mark).map(str::to_owned));
    let tree_of = |word: &String| {
        let in_home =
            word.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        let path = real_path(&in_home.unwrap_or_else(|| command.folder.join(word))).ok()?;
        trees.iter().filter(|root| path.starts_with(root)).max()
    };
    let named = Vec::from_iter(words.iter().filter_map(tree_of));
    let others = trees.iter().filter(|root| **root != own.root && named.contains(root));
    others.map(|root| Workspace { root: root.clone() }).collect()
}

/// The work tree that holds a real path, if it is of the same repository as `own` or lies in it.
fn work_tree(own: &Workspace, path: &Path) -> Option<Workspace> {
    let mut tops = path.ancestors().filter(|it| *it == own.root || Workspace::is_repository(it));
    let is_workspace = |top: &&Path| {
        *top == own.root
            || Repository::at(top).is_some_and(|found| {
                found.has_work_tree(&own.root) || found.main_root() != *top && own.contains(top)
            })
    };
    tops.find(is_workspace).map(|root| Workspace { root: root.to_owned() })
}
