//! The name of a content.

use std::fmt::{self, Display};
use std::path::Path;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The first 128 bits of a content's BLAKE3 hash, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, TS)]
pub struct Hash(pub String);

impl Hash {
    pub fn of(content: &[u8]) -> Self {
        Self(blake3::hash(content).to_hex()[..32].to_owned())
    }

    /// Of the path itself, and not of the file there.
    pub fn of_path(path: &Path) -> Self {
        Self::of(path.as_os_str().as_encoded_bytes())
    }
}

impl Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
