//! Looks for changes at intervals, where the system does not report them. It has only so many
//! watches for each user, and an editor with a large project open can take them all.

use std::fmt::Display;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use crate::Error;
use crate::stamp::Stamp;

static REFUSAL: OnceLock<Error> = OnceLock::new();

/// Goes on until it is dropped.
pub struct Poll {
    _alive: mpsc::Sender<()>,
}

impl Poll {
    /// Calls `changed` after the first `look`, and after each that differs from the one before.
    pub fn start<T: PartialEq>(
        interval: Duration,
        look: impl Fn() -> T + Send + 'static,
        changed: impl Fn() + Send + 'static,
    ) -> Self {
        let (_alive, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            let mut last = None;
            while dropped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let before = last.replace(look());
                if before != last {
                    changed();
                }
            }
        });
        Self { _alive }
    }
}

/// A look at one file, which differs after each change to it.
pub fn look_at(file: &Path) -> Option<Stamp> {
    let now = SystemTime::now();
    file.symlink_metadata().ok().map(|file| Stamp::of(&file).as_of(now))
}

pub fn note_refusal(cause: impl Display) {
    REFUSAL.get_or_init(|| {
        let notice = Error::new(format!(
            "the system refuses more file watches ({cause}), so changes show up to a second late"
        ));
        notice.hint(match cfg!(target_os = "linux") {
            true => "raise `fs.inotify.max_user_watches` and `max_user_instances` with sysctl",
            false => "close other programs that watch many files",
        })
    });
}

/// What to tell the developer, if this process has been refused a watch.
pub fn refusal() -> Option<Error> {
    REFUSAL.get().cloned()
}
