//! Starts a program so that it can be ended together with all of its descendants.

use std::io;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
#[cfg(unix)]
use std::os::{fd::OwnedFd as Owned, unix::process::ExitStatusExt};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::ChildWrapper;
use tokio::process::{ChildStdout, Command};
use tokio::time::timeout;

use super::watchdog::{Watchdog, start_apart};

/// A child process and all that it starts. They end when this is dropped or Countersign dies.
#[derive(Debug)]
pub struct ProcessTree {
    pub child: Box<dyn ChildWrapper>,
    ended: bool,
    watchdog: Watchdog,
}

impl ProcessTree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        let (child, watchdog) = start_apart(command)?;
        Ok(Self { child, ended: false, watchdog })
    }

    /// Starts it with no input, and with one pipe for both outputs, so that their lines stay in order.
    pub fn spawn_captured(mut command: Command) -> io::Result<(Self, ChildStdout)> {
        let (reader, writer) = io::pipe()?;
        let reader = ChildStdout::from_std(Owned::from(reader).into())?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        Ok((Self::spawn(command)?, reader))
    }

    /// Waits for the first process alone, and gives its exit status as a shell would.
    pub async fn wait(&mut self) -> io::Result<i32> {
        let status = self.child.inner_mut().wait().await?;
        Ok(exit_code(status))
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

/// As a shell gives it: death by a signal is 128 plus that signal's number.
fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = status.signal() {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// Whether Ctrl-C ended a program that did not catch it.
pub fn died_of_interrupt(status: ExitStatus) -> bool {
    #[cfg(unix)]
    return status.signal() == Some(rustix::process::Signal::INT.as_raw());
    #[cfg(windows)]
    return status.code() == Some(0xC000_013A_u32 as i32);
}
