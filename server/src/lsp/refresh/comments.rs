//! The comments that an editor shows, and the marks of the closed files among them.
//! There can be hundreds, and most refreshes find them as they were.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use countersign_review::Peer;
use countersign_review::comments::Comment;
use countersign_review::settings::Diagnostics;
use countersign_workspace::scan::listing::Stamp;
use countersign_workspace::{Hash, Result, Workspace};

use crate::lsp::snapshot::Snapshot;
use crate::lsp::view::FileView;

/// How many of a folder's resolved comments an editor lists.
const RESOLVED: u32 = 50;

#[derive(Default)]
pub struct Comments {
    /// Those on no file.
    pub general: Vec<Comment>,
    /// The newest that are resolved and out of view.
    pub resolved: Vec<Comment>,
    pub files: Vec<Commented>,
    inputs: Inputs,
}

pub struct Commented {
    pub path: PathBuf,
    /// Its URI while it is closed.
    pub uri: String,
    /// Oldest first.
    pub comments: Vec<Comment>,
    pub marks: Marks,
    is_gone: bool,
}

/// A file's marks while it is closed and has only comments.
pub enum Marks {
    /// Those made last, if any were.
    Outdated(Option<Arc<FileView>>),
    /// With the file's stamp from before it was read.
    Current(Arc<FileView>, Option<Stamp>),
}

/// All that the marks depend on, besides the files.
#[derive(Default, PartialEq)]
struct Inputs {
    digests: Vec<Hash>,
    folders: Vec<(String, Workspace)>,
    severities: Diagnostics,
}

impl Comments {
    /// Reads them again if they have changed.
    pub fn refresh(
        &mut self,
        peer: &Peer,
        snapshot: &Snapshot,
        scopes: &[Workspace],
        severities: Diagnostics,
    ) -> Result<()> {
        self.resolved.clear();
        for scope in scopes {
            self.resolved.extend(
                peer.comments().resolved(scope, RESOLVED)?.into_iter().filter(|it| !it.unseen),
            );
        }
        let digests = scopes.iter().map(|scope| peer.comments().digest(scope));
        let digests = digests.collect::<Result<_>>()?;
        let inputs = Inputs { digests, folders: snapshot.folders.clone(), severities };
        if inputs == self.inputs {
            return Ok(());
        }
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for scope in scopes {
            for (path, own) in peer.comments().by_file(scope)? {
                // Scopes can overlap.
                let all = by_file.entry(path).or_default();
                all.extend(own);
                all.sort_by_key(|comment| comment.id);
                all.dedup_by_key(|comment| comment.id);
                all.shrink_to_fit();
            }
        }
        let looks_same = severities == self.inputs.severities;
        let mut earlier: HashMap<_, _> =
            self.files.drain(..).map(|file| (file.path, (file.comments, file.marks))).collect();
        let general = by_file.remove(&None).unwrap_or_default();
        let files = by_file.into_iter().filter_map(|(path, comments)| {
            let path = path?;
            let (old, mut marks) = earlier.remove(&path).unwrap_or((vec![], Marks::Outdated(None)));
            let version =
                |comment: &Comment| (comment.id, comment.generation, comment.delivery.clone());
            if !looks_same || !old.iter().map(version).eq(comments.iter().map(version)) {
                marks.outdate();
            }
            Some(Commented {
                uri: snapshot.closed_uri(&path),
                is_gone: is_gone(&path),
                path,
                comments,
                marks,
            })
        });
        (self.general, self.files, self.inputs) = (general, files.collect(), inputs);
        Ok(())
    }

    /// Those that no file shows.
    pub fn listed(&self) -> impl Iterator<Item = &Comment> {
        let gone = self.files.iter().filter(|file| file.is_gone).flat_map(|file| &file.comments);
        self.general.iter().chain(gone).chain(&self.resolved)
    }

    /// How many files have to be read again.
    pub fn outdated(&self) -> usize {
        self.files.iter().filter(|file| matches!(file.marks, Marks::Outdated(_))).count()
    }

    pub fn notice_changed_files(&mut self) {
        for Commented { path, marks, is_gone: gone, .. } in &mut self.files {
            *gone = is_gone(path);
            if matches!(marks, Marks::Current(_, then) if *then != stamp(path)) {
                marks.outdate();
            }
        }
    }
}

impl Marks {
    fn outdate(&mut self) {
        if let Self::Current(view, _) = self {
            *self = Self::Outdated(Some(view.clone()));
        }
    }
}

pub fn stamp(path: &Path) -> Option<Stamp> {
    path.symlink_metadata().ok().map(|file| Stamp::of(&file))
}

fn is_gone(path: &Path) -> bool {
    path.is_absolute() && !path.exists()
}
