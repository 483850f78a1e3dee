//! The tool that runs commands.

use std::cell::OnceCell;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use countersign_review::proposals::Subject;
use countersign_workspace::{RUN_VARIABLE, Result, fail};

use super::approval::once_approved;
use super::protected::{CommandGuard, irreplaceable};
use super::result::{ToolResult, untrusted};
use super::schema::{ArgType, Arguments};
use super::tool;
use crate::command::{Ending, Outcome, ShellCommand};
use crate::driver::Driver;
use crate::models::Tool;
use crate::sandbox::{Sandbox, likely_cause};

pub(super) fn describe(sandboxed: bool) -> Tool {
    let parameters = [
        ("command", ArgType::Text, ""),
        ("timeout_seconds?", ArgType::Number, "600 by default"),
        ("outside_sandbox?", ArgType::Flag, "Only if the sandbox broke it; the developer is asked"),
    ];
    let mut description = "Run a shell command in the workspace's root. It gets no input, and \
        whatever it starts ends with it."
        .to_owned();
    if sandboxed {
        description += " It runs in a sandbox with no network, and can write only the workspace.";
    }
    tool("run_command", &description, &parameters[..2 + usize::from(sandboxed)])
}

/// Runs the commands of one run.
pub(crate) struct Shell<'a> {
    driver: &'a Driver,
    /// Commands that run in it need no approval in autopilot.
    pub sandbox: Option<&'a Sandbox>,
    /// Listed once, before the first command, so that commands may change what earlier ones made.
    irreplaceable: OnceCell<Vec<PathBuf>>,
}

impl<'a> Shell<'a> {
    pub fn new(driver: &'a Driver, sandbox: Option<&'a Sandbox>) -> Self {
        Self { driver, sandbox, irreplaceable: OnceCell::new() }
    }

    /// With a `caution`, the developer is asked whatever the mode.
    pub(crate) async fn run_command(
        &self,
        given: Arguments<'_>,
        caution: Option<String>,
    ) -> Result<ToolResult> {
        let line = given.text("command")?;
        if line.trim().is_empty() {
            fail!("the command is empty");
        }
        let sandbox = self.sandbox.filter(|_| !given.flag("outside_sandbox"));
        // A command that is allowed for good may run code that autopilot wrote unasked. So it
        // leaves the sandbox without asking only if it was allowed in this run.
        let allowed = self.driver.run()?.allowed.has_command(line);
        let caution = (self.sandbox.is_some() && sandbox.is_none() && !allowed)
            .then(|| "it would run outside the sandbox".to_owned())
            .or(caution);
        let subject = Subject::Command { command: line.to_owned(), sandboxed: sandbox.is_some() };
        let seconds = given.number("timeout_seconds").filter(|seconds| *seconds > 0);
        once_approved(self.driver, subject, caution, async {
            self.driver.checkpointed(line, self.execute(line, sandbox, seconds)).await?
        })
        .await
    }

    /// Runs a check as any command is run. Gives what to tell the model, unless it passed.
    pub(crate) async fn failure_of(&self, line: &str) -> Result<Option<String>> {
        let (subject, mut passed) = (
            Subject::Command { command: line.to_owned(), sandboxed: self.sandbox.is_some() },
            false,
        );
        let run = async {
            let result =
                self.driver.checkpointed(line, self.execute(line, self.sandbox, None)).await??;
            passed = matches!(result, ToolResult::Plain(_));
            Ok(result)
        };
        let (ToolResult::Plain(text) | ToolResult::Notable(text)) =
            once_approved(self.driver, subject, None, run).await?;
        Ok((!passed).then_some(text))
    }

    async fn execute(
        &self,
        line: &str,
        sandbox: Option<&Sandbox>,
        seconds: Option<usize>,
    ) -> Result<ToolResult> {
        let plain = ShellCommand::new(line, &self.driver.workspace.root);
        let time_limit = seconds.map_or(plain.time_limit, |it| Duration::from_secs(it as u64));
        let (outcome, held) =
            self.run_guarded(ShellCommand { time_limit, ..plain }, sandbox).await?;
        let ending = match outcome.ending {
            Ending::Exited(status) => format!("exited with status {status}"),
            Ending::TimedOut => format!("was ended after {} seconds", time_limit.as_secs()),
        };
        self.driver.log(format_args!("the command {ending}"))?;
        let mut text = format!("The command {ending}.\n{}", untrusted("output", &outcome.output));
        if let Some(reason) = sandbox.and_then(|_| likely_cause(&outcome)) {
            let _ = write!(
                text,
                "\nThe sandbox may be the cause: {reason}. If so, ask for it with outside_sandbox."
            );
        }
        for what in &held {
            let _ = write!(text, "\n{what}. If it is needed, propose it with move_file.");
        }
        Ok(if outcome.succeeded() && held.is_empty() {
            ToolResult::Plain
        } else {
            ToolResult::Notable
        }(text))
    }

    /// Runs a command, in the sandbox if one is given. Also returns a message for each new file
    /// that the guard renamed.
    pub(crate) async fn run_guarded(
        &self,
        command: ShellCommand<'_>,
        sandbox: Option<&Sandbox>,
    ) -> Result<(Outcome, Vec<String>)> {
        let run = self.driver.id.to_string();
        let command = ShellCommand { add_variables: &[(RUN_VARIABLE, &run)], ..command };
        let Some(sandbox) = sandbox else { return Ok((command.run().await?, Vec::new())) };
        let kept = self.irreplaceable.get_or_init(|| irreplaceable(&self.driver.workspace));
        let mut guard = CommandGuard::new(self.driver, kept)?;
        Ok((sandbox.run(command, &guard.protected).await?, guard.hold_back()?))
    }
}
