//! Finds a commented file again by its content, where its path is no help.

use std::path::Path;

use countersign_workspace::paths::real_path;
use countersign_workspace::{Result, Workspace};

use super::comment::{Comment, Former};
use super::threads::Comments;
use crate::editors::Editors;
use countersign_workspace::renames::{ALIKE, Renames, likeness_to};

impl Comments<'_> {
    /// Keys the comments of each file that is gone by the file in `workspace` that it has become.
    pub fn follow_files(&self, workspace: &Workspace) -> Result<()> {
        for Comment { id, generation, path, seen, range, former, .. } in self.moved(workspace)? {
            self.store.write(|| {
                match self.store.find::<Comment>(id)?.filter(|now| now.generation == generation) {
                    Some(now) => self.store.put(&Comment { path, seen, range, former, ..now }),
                    None => Ok(()),
                }
            })?;
        }
        Ok(())
    }

    /// The comments whose file has moved or come back, as [`Self::follow_files`] would store them.
    pub(super) fn moved(&self, workspace: &Workspace) -> Result<Vec<Comment>> {
        let mut moved = self.returned(workspace)?;
        let sql = "SELECT DISTINCT path, workspace FROM comments WHERE open = 1 AND path NOT NULL";
        let commented: Vec<(String, String)> = self.store.rows(sql, [], |row| row.try_into())?;
        let (unsaved, renames) =
            (Editors { store: self.store }.unsaved_paths()?, Renames::new(workspace));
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
            let found = if exists {
                // A file that was moved has left a link behind.
                real_path(path).ok().filter(|real| real.is_file())
            } else {
                let text = self.store.content(&seen.content)?;
                let rest = path.strip_prefix(made_in).ok().filter(|_| !made_in.exists());
                let in_moved_project = rest.map(|rest| workspace.root.join(rest));
                in_moved_project
                    .filter(|now| likeness_to(&text, now) >= ALIKE)
                    .or_else(|| ours.then(|| renames.find(&text, seen.inode, seen.time))?)
            };
            for mut comment in comments.into_iter().filter(|_| found.is_some()) {
                let Some(seen) = comment.seen.clone() else { continue };
                let former = Former { path: path.to_owned(), seen, range: comment.range.clone() };
                comment.former.get_or_insert(Box::new(former));
                moved.push(Comment { path: found.clone(), ..comment });
            }
        }
        Ok(moved)
    }

    /// The comments whose former file is there again and is the closer match, back on that file.
    fn returned(&self, workspace: &Workspace) -> Result<Vec<Comment>> {
        let mut returned = Vec::new();
        for mut comment in self.open_that(&workspace.root, "record ->> 'former' NOT NULL")? {
            let former =
                comment.former.take().filter(|it| it.path.is_file() && !it.path.is_symlink());
            let Some(Former { path, seen, range }) = former.map(|former| *former) else { continue };
            let text = self.store.content(&seen.content)?;
            let back = likeness_to(&text, &path);
            if back >= ALIKE
                && comment.path.as_ref().is_none_or(|now| back > likeness_to(&text, now))
            {
                returned.push(Comment { path: Some(path), seen: Some(seen), range, ..comment });
            }
        }
        Ok(returned)
    }
}
