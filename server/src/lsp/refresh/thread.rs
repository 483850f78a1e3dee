//! The thread on which refreshes are made, one at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use countersign_review::Peer;
use countersign_workspace::{Error, Home, Result};

use super::reader::{Reader, Refreshed};
use super::watch::FileWatch;
use crate::lsp::snapshot::Snapshot;

pub struct RefreshThread {
    /// `None` ends the thread.
    requests: mpsc::Sender<Option<(Snapshot, bool)>>,
    ended: mpsc::Receiver<()>,
}

impl RefreshThread {
    /// Calls `file_changed` when a file that has marks is written, and `done` after each refresh.
    pub fn spawn(
        home: Home,
        file_changed: impl Fn() + Clone + Send + 'static,
        done: impl Fn(Result<Refreshed>) + Send + 'static,
    ) -> Self {
        let ((requests, received), (end, ended)) = (mpsc::channel(), mpsc::channel());
        std::thread::spawn(move || {
            let open = || {
                let watch = FileWatch::new(file_changed.clone());
                Reader::new(Peer::open(home.clone())?, watch)
            };
            let mut opened = open();
            while let Ok(Some((snapshot, files_changed))) = received.recv() {
                opened = opened.or_else(|_| open());
                let reader = opened.as_mut().map_err(|error| error.clone());
                let refresh = || reader?.refresh(&snapshot, files_changed);
                let result = catch_unwind(AssertUnwindSafe(refresh))
                    .unwrap_or_else(|_| Err(Error::new("an internal error; see the log")));
                done(result);
                opened.iter().for_each(Reader::keep_up);
            }
            drop(opened);
            let _ = end.send(());
        });
        Self { requests, ended }
    }

    /// Starts a refresh. False if the thread is gone.
    pub fn start(&self, snapshot: Snapshot, files_changed: bool) -> bool {
        self.requests.send(Some((snapshot, files_changed))).is_ok()
    }
}

impl Drop for RefreshThread {
    /// Waits for the thread to close the store. The last peer to close it merges its write-ahead
    /// log, which would otherwise slow down the next hook.
    fn drop(&mut self) {
        let _ = self.requests.send(None);
        let _ = self.ended.recv_timeout(Duration::from_secs(1));
    }
}
