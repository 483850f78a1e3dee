//! What a workspace's repositories did while a command ran, as a checkpoint needs it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_workspace::Result;
use countersign_workspace::files::{File, LINK};
use countersign_workspace::scan::listing::{Node, NodeKind, Stamp};
use countersign_workspace::version_control::{
    Activity, Blob, Mark, Objects, Repository, StepKind, Story,
};

use super::combine::{Clash, combine};
use super::replay::{Edit, own_edits};
use super::snapshot::Snapshot;

#[derive(Default)]
pub(super) struct Repositories {
    /// Where each now stands, by its root.
    pub marks: BTreeMap<PathBuf, Mark>,
    activities: Vec<Activity>,
}

impl Repositories {
    /// What they did is read only if a command `has_run` since the snapshot's marks. A repository
    /// that cannot be read counts as a plain folder.
    pub fn read(snapshot: &Snapshot, found: &[Repository], has_run: bool) -> Self {
        let (mut all, since) = (Self::default(), Duration::from_millis(snapshot.updated));
        let warn = |root: &Path, error| tracing::warn!("cannot read {}: {error}", root.display());
        for repository in found.iter().filter(|repository| repository.root.to_str().is_some()) {
            let earlier = snapshot.marks.get(&repository.root);
            let read = match has_run {
                true => repository.activity_since(earlier, since),
                false => repository.mark(earlier).map(|mark| (mark, None)),
            };
            if let Ok((mark, activity)) = read.map_err(|error| warn(&repository.root, error)) {
                all.marks.insert(repository.root.clone(), mark);
                all.activities.extend(activity);
            }
        }
        for (root, last) in &snapshot.marks {
            if has_run && !root.join(".git").exists() && !all.marks.contains_key(root) {
                let removal = Repository::removal(root, last).map_err(|error| warn(root, error));
                all.activities.extend(removal.ok().flatten());
            }
        }
        all
    }

    /// Each file that they touched, with the path that it began at. `changed` has the files that
    /// differ, as they were and as they are.
    pub fn files(
        &mut self,
        changed: &BTreeMap<PathBuf, [Option<&Node>; 2]>,
    ) -> BTreeMap<PathBuf, Option<PathBuf>> {
        let lacks =
            |side: usize| move |it: &Path| changed.get(it).is_some_and(|it| it[side].is_none());
        for activity in &mut self.activities {
            if let Err(error) = activity.add_sparse_steps(lacks(0), lacks(1)) {
                tracing::warn!("cannot follow a sparse checkout: {error}");
            }
        }
        let stories = self.activities.iter().flat_map(|activity| &activity.stories);
        stories.map(|(path, story)| (path.clone(), story.origin.clone())).collect()
    }

    /// Whether a file whose content is not known, with this stamp or none, is just as a checkout or
    /// the like left it. A reset does not count, since it may have thrown work away.
    pub fn brought(&mut self, path: &Path, stamp: Option<Stamp>) -> bool {
        self.story(path).is_some_and(|(activity, story)| {
            let did = |kind| story.steps.iter().any(|step| step.kind == kind);
            let is_moved = did(StepKind::Moved) || story.origin.is_none();
            is_moved && !did(StepKind::Recorded) && activity.is_untouched(path, stamp)
        })
    }

    /// Whether version control only moved the file, and from just its `old` copy to just its `new`
    /// one. That is so for most files of a checkout, and takes no content to tell.
    pub fn only_moved(&self, path: &Path, old: &Option<Node>, new: &Option<Node>) -> bool {
        let story = self.activities.iter().rev().find_map(|activity| activity.stories.get(path));
        let Some([step]) = story.map(|story| &story.steps[..]) else { return false };
        matches!(step.kind, StepKind::Moved | StepKind::ProbablyMoved)
            && is_same(old, &step.from)
            && is_same(new, &step.to)
    }

    /// The command's part of a `whole` change, after which the file had this stamp.
    pub fn own_edits(&mut self, whole: Edit, stamp: Option<Stamp>) -> Vec<Edit> {
        let path = whole.path.clone();
        let only_commits =
            |story: &Story| story.steps.iter().all(|step| step.kind == StepKind::Recorded);
        let Some((activity, story)) = self.story(&path).filter(|(_, it)| !only_commits(it)) else {
            return vec![whole];
        };
        let steps = story.steps.iter().map(|step| {
            let [before, after] = [&step.from, &step.to].map(|it| load(&mut activity.objects, it));
            Ok((step.kind, Edit { path: step.path.clone(), before: before?, after: after? }))
        });
        match steps.collect::<Result<Vec<_>>>().map(|steps| own_edits(whole.clone(), &steps)) {
            Ok(edits) if edits.is_empty() => edits,
            _ if whole.before.is_none() && whole.after.is_none() && activity.is_left_out(&path) => {
                Vec::new()
            }
            Ok(edits) if !activity.is_converted(&path) => edits,
            _ if self.brought(&path, stamp) => Vec::new(),
            _ => vec![whole],
        }
    }

    fn story(&mut self, path: &Path) -> Option<(&mut Activity, Story)> {
        self.activities.iter_mut().rev().find_map(|activity| {
            let story = activity.stories.get(path)?.clone();
            Some((activity, story))
        })
    }
}

fn is_same(node: &Option<Node>, blob: &Option<Blob>) -> bool {
    // Git knows only whether a file is a link, and whether it is executable.
    let form = |mode: u32| if mode == LINK { LINK } else { mode & 0o100 };
    match (node, blob) {
        (None, None) => true,
        (
            Some(Node { kind: NodeKind::Copied(_, Some(own)), stamp, .. }),
            Some(Blob::Stored { id, mode }),
        ) => own.starts(id) && form(stamp.mode) == form(*mode),
        _ => false,
    }
}

fn load(objects: &mut Objects, blob: &Option<Blob>) -> Result<Option<File>> {
    let file =
        |content, mode: u32| File { content, mode: if mode == LINK { LINK } else { mode & 0o777 } };
    Ok(match blob {
        None => None,
        Some(Blob::Stored { id, mode }) => Some(file(objects.read(id)?, *mode)),
        Some(Blob::Written { content, mode }) => Some(file(content.clone(), *mode)),
        Some(Blob::Merge(sides)) => {
            let [base, ours, theirs] = sides.each_ref().map(|side| load(objects, side));
            combine(&base?, &ours?, &theirs?, Clash::Marked)
        }
    })
}
