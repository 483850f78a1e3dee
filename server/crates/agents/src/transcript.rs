//! Reads the end of the file in which an agent writes its conversation down, one JSON value a line.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use serde_json::Value;

/// The first thing that `pick` finds in the records of the last `length` bytes, newest first.
pub fn search<T>(
    path: &Path,
    length: u64,
    pick: impl FnOnce(&mut dyn Iterator<Item = Value>) -> Option<T>,
) -> Option<T> {
    let (mut file, mut tail) = (File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(length))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    pick(&mut tail.rsplit(|byte| *byte == b'\n').flat_map(serde_json::from_slice))
}

/// A record's `timestamp`, in milliseconds since 1970.
pub fn time_of(record: &Value) -> Option<u64> {
    let time: jiff::Timestamp = record["timestamp"].as_str()?.parse().ok()?;
    time.as_millisecond().try_into().ok()
}
