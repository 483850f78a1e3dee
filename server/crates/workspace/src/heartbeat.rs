//! Tells afterwards when a killed process died: it keeps touching a file for as long as it works.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::platform::is_deleted;
use crate::{Context, Result};

const INTERVAL: Duration = Duration::from_millis(200);
/// Allows for a late beat, and for a command that outlives the killed process by a moment.
const GRACE: Duration = Duration::from_secs(1);

/// Creates the file, and touches it until it is deleted or `is_working` turns false.
pub fn start(
    path: &Path,
    content: &[u8],
    is_working: impl Fn() -> bool + Send + 'static,
) -> Result<()> {
    let created = File::create(path).and_then(|mut file| file.write_all(content).map(|()| file));
    let file = created.context(format_args!("cannot create {}", path.display()))?;
    let path = path.to_owned();
    std::thread::spawn(move || {
        while is_deleted(&file, &path).is_ok_and(|deleted| !deleted)
            && is_working()
            && file.set_modified(SystemTime::now()).is_ok()
        {
            std::thread::sleep(INTERVAL);
        }
    });
    Ok(())
}

/// The latest time at which the work can have ended.
pub fn ended(path: &Path) -> Option<SystemTime> {
    Some(path.metadata().ok()?.modified().ok()? + GRACE)
}
