//! Confines a command with bubblewrap. It starts from an empty file system and sees only the
//! system's folders, toolchains and the workspace. It has no network, and its writes outside the
//! workspace go to memory and are gone when it ends.

mod allowed;
mod diagnosis;
mod mounts;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use countersign_workspace::{Context, Error, Result, fail};
use tokio::process::Command;

use self::allowed::Variables;
pub use self::diagnosis::likely_cause;
use self::mounts::Mounts;
pub use self::mounts::Protected;
use crate::command::{Outcome, ShellCommand};

/// A sandbox for one workspace, which has been seen to work.
#[derive(Clone, Debug)]
pub struct Sandbox {
    program: PathBuf,
    workspace: PathBuf,
    /// What every command sees, before the workspace and its protected paths.
    mounts: Mounts,
    variables: Variables,
}

impl Sandbox {
    /// Finds bubblewrap and runs a command in it. The error says why there is no sandbox.
    pub async fn detect(workspace: &Path) -> Result<Self> {
        Self::detect_with(workspace, env::vars_os().collect()).await
    }

    async fn detect_with(workspace: &Path, variables: Variables) -> Result<Self> {
        if !cfg!(target_os = "linux") {
            fail!("the sandbox needs Linux");
        }
        let workspace = workspace.canonicalize().context(workspace.display())?;
        let mounts = allowed::mounts(&workspace, &variables)?;
        // A repository must not be able to supply its own sandbox.
        let program = allowed::search_path(&variables)
            .map(|folder| folder.join("bwrap"))
            .find(|path| path.is_file() && !mounts::passes_through(path, &workspace))
            .ok_or_else(|| {
                Error::new("bubblewrap (`bwrap`) is not on PATH")
                    .hint("install your system's `bubblewrap` package")
            })?;
        let sandbox = Self { program, workspace, mounts, variables: allowed::variables(variables) };

        let trial = ShellCommand {
            time_limit: Duration::from_secs(30),
            ..ShellCommand::new("exit 0", &sandbox.workspace)
        };
        let outcome = sandbox.run(trial, &Protected::default()).await;
        let outcome = outcome.map_err(|error| error.during("cannot try bubblewrap"))?;
        if !outcome.succeeded() {
            let said = outcome.output.lines().next().unwrap_or("it gave no reason");
            return Err(Error::new(format!("bubblewrap cannot make a sandbox here: {said}"))
                .hint(diagnosis::remedy(said)));
        }
        Ok(sandbox)
    }

    pub async fn run(&self, command: ShellCommand<'_>, protected: &Protected) -> Result<Outcome> {
        command.run_through(|shell| self.wrap(shell, command.folder, protected)).await
    }

    /// The command that runs `program` inside. Arguments added to it go to `program`.
    fn wrap(&self, program: &Path, folder: &Path, protected: &Protected) -> Result<Command> {
        let folder = folder.canonicalize().context(folder.display())?;
        if !folder.starts_with(&self.workspace) {
            fail!("cannot run a sandboxed command in {}, outside the workspace", folder.display());
        }
        let mut command = Command::new(&self.program);
        // Not `--clearenv`: bubblewrap's own environment can be read inside, in `/proc/1`.
        command.env_clear().envs(&self.variables);
        // Without `--cap-drop`, root could undo the mounts.
        command.args(["--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"]);
        command.args(self.mounts.arguments(&self.workspace, protected)?);
        command.arg("--chdir").arg(folder).arg("--").arg(program);
        Ok(command)
    }
}
