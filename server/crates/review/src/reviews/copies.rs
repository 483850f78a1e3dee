//! Read-only copies of the sides of a review that are not on disk, for an editor to open.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use countersign_text::lines::without_bom;
use countersign_workspace::files::{self, File};
use countersign_workspace::{Context, Hash, Home, Result};

use super::review::Review;
use super::versions::Versions;
use crate::ReviewId;
use crate::documents::review_path;

/// What a copy is of. A comment that is made in it belongs to the file itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReviewCopy {
    pub review: ReviewId,
    pub is_old: bool,
    /// From the root of the review's workspace.
    pub path: PathBuf,
}

impl ReviewCopy {
    /// Makes the copy of one text of a file. It never changes, so no editor has to reload it.
    pub fn make(
        home: &Home,
        review: &Review,
        path: &Path,
        is_old: bool,
        text: &[u8],
    ) -> Result<PathBuf> {
        let version = format!("{}-{:.8}", if is_old { "old" } else { "new" }, Hash::of(text));
        let inside = path.strip_prefix(&review.workspace.root).context(path.display())?;
        let place = Self::folder(home, review.id).join(version).join(inside);
        if !place.exists() {
            home.folder(place.parent().unwrap_or(&place))?;
            files::write(&place, &File { content: without_bom(text).to_vec(), mode: 0o400 })?;
        }
        Ok(place)
    }

    /// Copies each new side that is not on disk, and gives the copies by their file's path. `asked` is
    /// a time before the `versions` were fetched.
    pub fn make_all(
        home: &Home,
        review: &Review,
        versions: &Versions,
        asked: SystemTime,
    ) -> Result<HashMap<PathBuf, PathBuf>> {
        let copy = |(path, text): (&Path, _)| {
            Ok((path.to_owned(), Self::make(home, review, path, false, text)?))
        };
        versions.not_on_disk(asked).map(copy).collect()
    }

    /// `None` for any file that is not such a copy.
    pub fn at(home: &Home, place: &Path) -> Option<Self> {
        let mut parts = place.strip_prefix(home.data.join("reviews")).ok()?.components();
        let review = parts.next()?.as_os_str().to_str()?.parse().ok()?;
        let is_old = parts.next()?.as_os_str().to_str()?.starts_with("old");
        Some(Self { review, is_old, path: parts.collect() })
    }

    /// The folder that holds all of a review's copies.
    pub fn folder(home: &Home, review: ReviewId) -> PathBuf {
        review_path(home, review).with_extension("")
    }
}
