//! Finds a comment's file again by content, once that file or the comment's text has moved.

use std::path::Path;

use countersign_workspace::files::saved_text;
use countersign_workspace::paths::real_path;
use countersign_workspace::platform::file_id;
use countersign_workspace::renames::{ALIKE, Renames, likeness_to};
use countersign_workspace::scan::listing::Stamp;
use countersign_workspace::version_control::Repository;
use countersign_workspace::{Hash, Result, Workspace};

use super::comment::{Comment, Former, Seen};
use super::departure::Source;
use super::place::by_file;
use super::threads::Comments;
use crate::editors::Editors;

/// A comment in another file than the store says, and that file's text if the store lacks it.
type Moved = (Comment, Option<Vec<u8>>);

impl Comments<'_> {
    /// Keys each comment by the file in `workspace` that its own has become, or that its text went to.
    pub fn follow_files(&self, workspace: &Workspace) -> Result<()> {
        self.follow_removed_work_trees(workspace)?;
        self.store_moves(workspace)
    }

    /// Hands the comments of this repository's removed work trees to its main one. Each goes to the
    /// same file there if that is alike, and is otherwise unanchored.
    pub fn follow_removed_work_trees(&self, workspace: &Workspace) -> Result<()> {
        let Some(repository) = Repository::around(&workspace.root) else { return Ok(()) };
        let made_in = self.store.values::<String>("SELECT DISTINCT workspace FROM comments", [])?;
        for gone in made_in.iter().filter(|root| !Path::new(root).exists()) {
            let left = || {
                let main_root = repository.main_root().to_string_lossy();
                let condition = "workspace = ? AND record ->> 'main_root' = ?";
                self.store.select::<Comment>(condition, [gone, &*main_root])
            };
            if left()?.is_empty() {
                continue;
            }
            // A bare repository has no main work tree, so its first stands in.
            let Some(root) = repository.work_trees().into_iter().next() else { continue };
            let heir = Workspace { root };
            self.store_moves(&heir)?;
            self.store.write(|| {
                let hand_over = |it| self.store.put(&Comment { workspace: heir.clone(), ..it });
                left()?.into_iter().try_for_each(hand_over)
            })?;
        }
        Ok(())
    }

    fn store_moves(&self, workspace: &Workspace) -> Result<()> {
        for (moved, text) in self.followed(workspace)?.1 {
            let Comment { id, generation, workspace, path, seen, range, former, .. } = moved;
            self.store.write(|| {
                text.map(|text| self.store.keep(&text)).transpose()?;
                match self.store.find::<Comment>(id)?.filter(|now| now.generation == generation) {
                    Some(now) => {
                        self.store.put(&Comment { workspace, path, seen, range, former, ..now })
                    }
                    None => Ok(()),
                }
            })?;
        }
        Ok(())
    }

    /// The workspace's unresolved comments: those that are in the file they were in, and the others.
    pub(super) fn followed(&self, workspace: &Workspace) -> Result<(Vec<Comment>, Vec<Moved>)> {
        let renames = Renames::new(workspace);
        let renamed = self.renamed(workspace, &renames)?;
        let renamed_ids = Vec::from_iter(renamed.iter().map(|comment| comment.id));
        let mut all = self.open(&workspace.root)?;
        all.retain(|comment| !renamed_ids.contains(&comment.id));
        all.extend(renamed);
        let (mut stayed, mut moved) = (Vec::new(), Vec::new());
        for (path, comments) in by_file(all) {
            let path = path.as_deref().filter(|path| workspace.contains(path));
            let source = path.map(|path| Source::read(self.store, workspace, path));
            for comment in comments {
                let departed = source.as_ref().map(|source| source.departed(&comment, &renames));
                match departed.transpose()?.flatten() {
                    Some((comment, text)) => moved.push((comment, Some(text))),
                    None if renamed_ids.contains(&comment.id) => moved.push((comment, None)),
                    None => stayed.push(comment),
                }
            }
        }
        Ok((stayed, moved))
    }

    /// The comments whose file has moved or come back.
    fn renamed(&self, workspace: &Workspace, renames: &Renames) -> Result<Vec<Comment>> {
        let mut moved = self.returned(workspace)?;
        let sql = "SELECT DISTINCT path, workspace FROM comments WHERE open = 1 AND path NOT NULL";
        let commented: Vec<(String, String)> = self.store.rows(sql, [], |row| row.try_into())?;
        let unsaved = Editors { store: self.store }.unsaved_paths()?;
        for (path, made_in) in &commented {
            let (path, made_in) = (Path::new(path), Path::new(made_in));
            let ours = workspace.contains(path) || workspace.root == made_in;
            // An untitled buffer is gone once no editor holds it, and may have been saved.
            let exists = match path.is_absolute() {
                true => path.symlink_metadata().is_ok(),
                false => unsaved.contains(path),
            };
            let stays =
                if ours { exists && !path.is_symlink() } else { exists || made_in.exists() };
            if stays {
                continue;
            }
            let mut comments = self.open(path)?;
            comments.retain(|it| {
                it.path.as_deref() == Some(path) && moved.iter().all(|other| other.id != it.id)
            });
            let seen = comments.iter().filter_map(|comment| comment.seen.as_ref());
            let Some(seen) = seen.max_by_key(|seen| seen.time) else { continue };
            let text = self.store.content(&seen.content)?;
            let rest = path.strip_prefix(made_in).ok().filter(|_| !made_in.exists());
            let namesake = rest.map(|rest| workspace.root.join(rest));
            let namesake = namesake.filter(|now| likeness_to(&text, now) >= ALIKE);
            if let Some(now) = &namesake
                && comments.iter().any(|comment| has_project_moved(comment, workspace, now))
            {
                moved.extend(comments.into_iter().map(|it| in_moved_project(it, workspace, now)));
                continue;
            }
            let found = if exists {
                // A file that was moved has left a link behind.
                real_path(path).ok().filter(|real| real.is_file())
            } else {
                namesake
                    .filter(|_| comments.iter().any(|it| is_from_other_work_tree(it, workspace)))
                    .or_else(|| ours.then(|| renames.find(&text, seen.inode, seen.time))?)
            };
            for mut comment in comments.into_iter().filter(|_| found.is_some()) {
                let Some(seen) = comment.seen.clone() else { continue };
                let former = Former {
                    path: path.to_owned(),
                    seen,
                    range: comment.range.clone(),
                    lost_text: false,
                };
                comment.former.get_or_insert(Box::new(former));
                moved.push(Comment { path: found.clone(), ..comment });
            }
        }
        Ok(moved)
    }

    /// The comments whose former file is the closer match again, back on that file.
    fn returned(&self, workspace: &Workspace) -> Result<Vec<Comment>> {
        let mut returned = Vec::new();
        for mut comment in self.open_that(&workspace.root, "record ->> 'former' NOT NULL")? {
            let former =
                comment.former.take().filter(|it| it.path.is_file() && !it.path.is_symlink());
            let Some(Former { path, seen, range, lost_text }) = former.map(|former| *former) else {
                continue;
            };
            let Some(now) = &comment.path else { continue };
            let is_back = match range.as_ref().zip(comment.range.as_ref()).filter(|_| lost_text) {
                Some((there, here)) => {
                    let source = |path| Source::read(self.store, workspace, path);
                    !source(now).has_lines_of(here)? && source(&path).has_lines_of(there)?
                }
                None => {
                    let text = self.store.content(&seen.content)?;
                    let back = likeness_to(&text, &path);
                    back >= ALIKE && back > likeness_to(&text, now)
                }
            };
            if is_back {
                returned.push(Comment { path: Some(path), seen: Some(seen), range, ..comment });
            }
        }
        Ok(returned)
    }
}

/// Whether the comment's project has become `workspace`, in which its file would be `now`. That the
/// two files are alike does not show it: so is the `package.json` of any other project.
fn has_project_moved(comment: &Comment, workspace: &Workspace, now: &Path) -> bool {
    let (Some(seen), Ok(file)) = (&comment.seen, now.metadata()) else { return false };
    let is_renamed = match &seen.trail {
        Some(trail) => {
            let is_inside = workspace.root.parent().is_some_and(|up| trail.has_root_around(up));
            trail.has_root_around(&workspace.root) && !is_inside
        }
        None => seen.inode.is_some() && seen.inode == file_id(now, &file).map(|id| id.1),
    };
    // A move to another disk makes new files, with the old ones' times and history.
    let Stamp { modified, changed, .. } = Stamp::of(&file);
    let [modified, changed] = [modified, changed].map(|time| time as u64 / 1_000_000);
    let is_old_file =
        || modified <= seen.time && saved_text(now).is_some_and(|it| Hash::of(&it) == seen.content);
    // All folders of a repository have its history, so that speaks only for a whole, other one.
    let is_other_repository =
        Workspace::is_repository(&workspace.root) && !workspace.contains(&comment.workspace.root);
    let baseline =
        comment.range.iter().filter(|_| is_other_repository).find_map(|it| it.baseline.as_ref());
    is_renamed
        || (changed > seen.time
            && (is_old_file() || baseline.is_some_and(|it| it.is_of(workspace))))
}

/// It keeps nothing of the old folder, whose name another project may take.
fn in_moved_project(comment: Comment, workspace: &Workspace, now: &Path) -> Comment {
    let seen = comment.seen.map(|seen| Seen::new(workspace, now, seen.content, seen.time));
    let (workspace, path) = (workspace.clone(), Some(now.to_owned()));
    Comment { workspace, path, seen, former: None, ..comment }
}

fn is_from_other_work_tree(comment: &Comment, workspace: &Workspace) -> bool {
    let is_ours = |main_root: &Path| {
        Repository::around(&workspace.root).is_some_and(|it| it.main_root() == main_root)
    };
    comment.main_root.as_deref().is_some_and(is_ours)
}
