//! How each file of a review was when it was last shown, so that no decision covers a later change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use countersign_workspace::scan::in_parallel;
use countersign_workspace::{Hash, Result};

use super::listing::Listing;
use super::review::Review;
use super::versions::Versions;
use crate::store::Store;

type Shown = BTreeMap<String, Hash>;

/// The value for [`Review::shown`].
pub fn store_shown(store: &Store, versions: &Versions) -> Result<Hash> {
    let files = in_parallel(&versions.pairs, |pair| {
        (pair.path.to_string_lossy().into_owned(), pair.fingerprint())
    });
    store.keep(&serde_json::to_vec(&Shown::from_iter(files))?)
}

/// The files that have come, gone or changed since they were shown, and have not been read since.
pub fn changed_since_shown(
    store: &Store,
    review: &Review,
    listing: &Listing,
) -> Result<Vec<PathBuf>> {
    let Some(shown) = &review.shown else { return Ok(Vec::new()) };
    let (mut shown, mut changed): (Shown, _) =
        (serde_json::from_slice(&store.content(shown)?)?, Vec::new());
    for file in &listing.files {
        let is_same =
            shown.remove(&*file.pair.path.to_string_lossy()) == Some(file.pair.fingerprint());
        // A document of ours, such as a plan, is changed by the developer alone.
        let is_ours = file.pair.path.starts_with(&store.home.data);
        changed.extend((!is_same && !is_ours && !file.is_read()).then(|| file.pair.path.clone()));
    }
    changed.extend(shown.into_keys().map(PathBuf::from));
    Ok(changed)
}
