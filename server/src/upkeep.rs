//! Has the store backed up and pruned by a short process of its own, so that nobody waits for it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use countersign_review::{Peer, Upkeep, set_aside_if_damaged};
use countersign_workspace::process::start_again;
use countersign_workspace::{Context, Home, Result};

pub const COMMAND: &str = "upkeep";
/// How long that process waits for checkpoints to pause, and how soon a failed one is followed.
const PATIENCE: Duration = Duration::from_secs(60);

/// Does what is due. The upkeep of a store that is still tiny is done on the spot.
pub fn keep_up(peer: &Peer) -> Result<()> {
    peer.upkeep().erase_secrets();
    match Upkeep::is_quick(&peer.home) && Upkeep::is_due(&peer.home) {
        true => peer.upkeep().run(Duration::ZERO),
        false => start_if_due(&peer.home),
    }
}

/// Starts the process, unless the store is tiny or one has only just been started.
pub fn start_if_due(home: &Home) -> Result<()> {
    let is_started = || {
        let started = marker(home).metadata().and_then(|file| file.modified());
        started.is_ok_and(|time| time.elapsed().is_ok_and(|since| since < PATIENCE))
    };
    if !Upkeep::is_due(home) || Upkeep::is_quick(home) || is_started() {
        return Ok(());
    }
    const DOING: &str = "cannot start the store's backup";
    File::create(marker(home)).context(DOING)?;
    start_again(COMMAND).map_err(|error| error.during(DOING))
}

/// The process itself. Nobody reads its output, so a failure goes to the log.
pub fn run(home: Home) -> Result<()> {
    let done = Peer::open(home.clone()).and_then(|peer| peer.upkeep().run(PATIENCE));
    done.map_err(|error| set_aside_if_damaged(&home, error))
        .inspect_err(|error| tracing::warn!("{error}"))?;
    // There is none if the process was started by hand.
    let _ = fs::remove_file(marker(&home));
    Ok(())
}

/// A file that is there from the start of the process until it has succeeded.
fn marker(home: &Home) -> PathBuf {
    home.data.join("upkeep-started")
}
