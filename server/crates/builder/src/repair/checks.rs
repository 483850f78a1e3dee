//! Runs the checks, under the same rules as any other command.

use countersign_review::gate::NewProposal;
use countersign_review::proposals::Subject;
use countersign_workspace::{Result, count};

use super::faults::CodeFault;
use super::output;
use super::suggest::with_fixes;
use crate::command::{Outcome, ShellCommand};
use crate::driver::Driver;
use crate::sandbox::{Sandbox, likely_cause};
use crate::tools::{Shell, capped, untrusted};

/// Far more than a model is shown, so that every fault is counted.
const OUTPUT_LIMIT: usize = 32 << 20;

#[derive(Clone, Copy)]
pub(super) struct Checker<'a> {
    pub driver: &'a Driver,
    pub sandbox: Option<&'a Sandbox>,
}

impl Checker<'_> {
    /// Asks whether a suggested check may run. It runs the repository's code, and the developer did
    /// not name it.
    pub async fn may_run(&self, check: &str) -> Result<bool> {
        self.approves(check, self.sandbox.is_some(), None).await
    }

    /// Runs a check. Returns its faults, and the output to show the model.
    pub async fn run(&self, shell: &Shell<'_>, check: &str) -> Result<(Vec<CodeFault>, String)> {
        self.driver.log(format_args!("checking with `{check}`"))?;
        let mut outcome = self.execute(shell, check, self.sandbox).await?;
        let (mut found, mut shown) = output::read(&self.driver.workspace, check, &outcome);
        // Asked each time, because autopilot may have written more code since.
        if found.iter().all(|fault| fault.line == 0)
            && let Some(reason) = self.sandbox.and_then(|_| likely_cause(&outcome))
        {
            let caution = format!("it would run outside the sandbox, where it failed: {reason}");
            if self.approves(check, false, Some(caution)).await? {
                outcome = self.execute(shell, check, None).await?;
                (found, shown) = output::read(&self.driver.workspace, check, &outcome);
            }
        }
        if found.is_empty() {
            return self.driver.log(format_args!("`{check}` passes")).map(|()| Default::default());
        }
        self.driver.log(format_args!("`{check}` finds {}", count(found.len(), "fault")))?;
        // A fault without a file and line gets the output's last line, so that it tells the
        // developer something.
        if let [CodeFault { line: 0, message, .. }] = &mut found[..] {
            let last = shown.lines().rfind(|line| !line.trim().is_empty());
            last.iter().for_each(|last| message.extend([": ", last.trim()]));
        }
        Ok((found, format!("`{check}` fails:\n{}\n", untrusted("output", &capped(&shown)))))
    }

    async fn approves(
        &self,
        check: &str,
        sandboxed: bool,
        caution: Option<String>,
    ) -> Result<bool> {
        let subject = Subject::Command { command: check.to_owned(), sandboxed };
        Ok(self.driver.propose(NewProposal::Other(subject), caution).await?.is_approved())
    }

    async fn execute(
        &self,
        shell: &Shell<'_>,
        check: &str,
        sandbox: Option<&Sandbox>,
    ) -> Result<Outcome> {
        let line = with_fixes(check);
        let plain = ShellCommand::new(&line, &self.driver.workspace.root);
        let running =
            shell.run_guarded(ShellCommand { output_limit: OUTPUT_LIMIT, ..plain }, sandbox);
        Ok(self.driver.checkpointed(check, running).await??.0)
    }
}
