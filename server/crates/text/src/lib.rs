//! Spans, anchors, hunks and merges over bytes. Nothing here does I/O.

pub mod anchor;
pub mod apply_patch;
pub mod hunk;
pub mod known;
pub mod lines;
pub mod merge;
pub mod patch;
pub mod replace;
pub mod visible;
pub mod weave;

/// A range of bytes; the end is exclusive.
pub type Span = std::ops::Range<usize>;
