//! Windows ends all of a job's processes when its handle is closed, as it is when Countersign dies.
//! `unix.rs` says what each call is for.

use std::io;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};

/// Dropping it ends what it watches.
#[derive(Debug)]
pub struct Watchdog(Option<Job>);

/// The child has a job of its own, which leaves nothing to watch.
pub fn start_apart(command: Command) -> io::Result<(Box<dyn ChildWrapper>, Watchdog)> {
    const HIDDEN_CONSOLE: CreationFlags = CreationFlags(0x0800_0000);
    let mut command = CommandWrap::from(command);
    Ok((command.wrap(KillOnDrop).wrap(HIDDEN_CONSOLE).wrap(JobObject).spawn()?, Watchdog(None)))
}

impl Watchdog {
    /// Unlike the job of [`start_apart`], this one can let its processes go.
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let mut limits = ExtendedLimitInfo::new();
        let job =
            Job::create_with_limit_info(limits.limit_kill_on_job_close().limit_breakaway_ok())?;
        let mut child = command.kill_on_drop(true).spawn()?;
        match child.raw_handle().map(|process| job.assign_process(process as isize)) {
            // A program that has ended already cannot join a job.
            Some(Err(error)) if child.try_wait()?.is_none() => Err(error.into()),
            _ => Ok((child, Self(Some(job)))),
        }
    }

    pub async fn end_all(&mut self) {
        self.0 = None;
    }

    pub async fn dismiss(self) {
        if let Some(job) = self.0 {
            job.set_extended_limit_info(&ExtendedLimitInfo::new()).ok();
        }
    }
}
