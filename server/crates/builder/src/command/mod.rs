//! Runs a shell command line with a time limit and capped output, and leaves no process behind.

mod capture;
mod piped;
#[cfg(test)]
#[cfg(target_os = "linux")]
pub(crate) mod tests;

use std::path::Path;
use std::time::Duration;

use countersign_workspace::{Context, Result, fail};
use tokio::process::Command;
use tokio::time::timeout;

use self::capture::Capture;
pub(crate) use self::{capture::keep_ends, piped::Piped};
use countersign_workspace::process::{ProcessTree, shell};
use countersign_workspace::secrets::KEY_VARIABLES;

/// A command line, and the conditions that it runs under.
#[derive(Clone, Copy, Debug)]
pub struct ShellCommand<'a> {
    pub line: &'a str,
    pub folder: &'a Path,
    pub time_limit: Duration,
    /// Bytes of output to keep: half from its start and half from its end.
    pub output_limit: usize,
    /// Variables to set. The command also inherits ours, except for the providers' keys.
    pub add_variables: &'a [(&'a str, &'a str)],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub ending: Ending,
    /// Standard output and error in the order written, with a line where bytes were left out.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Death by a signal counts as 128 plus its number, as in a shell.
    Exited(i32),
    TimedOut,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }
}

/// How long to keep reading when a process that could not be ended still holds the pipe.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);

impl<'a> ShellCommand<'a> {
    pub fn new(line: &'a str, folder: &'a Path) -> Self {
        Self {
            line,
            folder,
            time_limit: Duration::from_secs(600),
            output_limit: 32 * 1024,
            add_variables: &[],
        }
    }

    /// Runs the command. Whatever it started is ended when it exits, when its time is up, and
    /// when the future is dropped. A command that fails is an `Outcome`, not an error.
    pub async fn run(self) -> Result<Outcome> {
        self.run_through(|shell| Ok(Command::new(shell))).await
    }

    /// Like [`Self::run`], with the shell started by the command that `wrap` makes from its path.
    pub(crate) async fn run_through(
        self,
        wrap: impl FnOnce(&Path) -> Result<Command>,
    ) -> Result<Outcome> {
        if !self.folder.is_dir() {
            fail!("cannot run a command in {}: there is no such folder", self.folder.display());
        }
        let mut command = wrap(&shell()?)?;
        command.args(["-c", "--", self.line]);
        command.current_dir(self.folder).envs(self.add_variables.iter().copied());
        for name in KEY_VARIABLES {
            command.env_remove(name);
        }
        let (mut process_tree, mut pipe) =
            ProcessTree::spawn_captured(command).context("cannot start the command")?;
        let mut capture = Capture::new(self.output_limit);
        let status = {
            let mut reading = std::pin::pin!(capture.read_all(&mut pipe));
            let mut waiting = std::pin::pin!(async {
                let status = timeout(self.time_limit, process_tree.wait()).await;
                process_tree.end().await;
                status
            });
            tokio::select! {
                () = &mut reading => waiting.await,
                status = &mut waiting => {
                    timeout(DRAIN_LIMIT, reading).await.ok();
                    status
                }
            }
        };
        let ending = match status {
            Ok(code) => Ending::Exited(code.context("cannot wait for the command")?),
            Err(_) => Ending::TimedOut,
        };
        Ok(Outcome { ending, output: capture.text() })
    }
}
