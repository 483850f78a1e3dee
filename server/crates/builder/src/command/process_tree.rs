//! Starts a program so that it can be ended together with all of its descendants.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop, ProcessSession};
use tokio::process::Command;
use tokio::time::timeout;

use super::watchdog::{Mark, Watchdog, Watched};

/// A child process and all that it starts. They end when this is dropped or Countersign dies.
#[derive(Debug)]
pub(crate) struct ProcessTree {
    pub child: Box<dyn ChildWrapper>,
    ended: bool,
    watchdog: Watchdog,
}

impl ProcessTree {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mark = Mark::put_on(&mut command);
        // A session of its own also takes away the terminal, so nothing can prompt there.
        let mut child = CommandWrap::from(command).wrap(KillOnDrop).wrap(ProcessSession).spawn()?;
        let watchdog = Watchdog::start(Watched::Group, child.id(), &mark).inspect_err(|_| {
            child.start_kill().ok();
        })?;
        Ok(Self { child, ended: false, watchdog })
    }

    /// Waits for the first process alone, and gives its exit status as a shell would.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status = self.child.inner_mut().wait().await?;
        Ok(status.signal().map(|signal| 128 + signal).or(status.code()).unwrap_or(1))
    }

    /// Ends every process, and waits until that is done.
    pub async fn end(&mut self) {
        self.kill();
        let ending = async {
            self.watchdog.end_all().await;
            self.wait().await.ok();
        };
        timeout(Duration::from_secs(5), ending).await.ok();
    }

    /// Kills the process group, at most once: the system may reuse its id later.
    fn kill(&mut self) {
        if !std::mem::replace(&mut self.ended, true) {
            self.child.start_kill().ok();
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.kill();
    }
}
