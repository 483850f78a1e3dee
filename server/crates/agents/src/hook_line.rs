//! The command lines by which agents call the hook. An agent lets a call through when its hook
//! cannot be started or dies, so each line says what is to happen then.
//!
//! On Windows, agents run hooks in PowerShell. That has no `||` before version 7, and turns any
//! failed program's status into 1.

use std::path::Path;
use std::process::Command;

/// The reason for a denial where the hook gave no answer.
pub const FAILED: &str = "Blocked, because the Countersign hook failed. Do not work around this: \
    ask the developer to run countersign doctor.";

/// Whether hook lines are for PowerShell, and not for a POSIX shell.
pub const IS_POWERSHELL: bool = cfg!(windows);

/// A call of the hook, in the words of this system's shell.
pub struct HookLine(String);

impl HookLine {
    pub fn new(agent: &str, program: &Path) -> Self {
        let start = if IS_POWERSHELL { "& " } else { "" };
        Self(format!("{start}{} hook {agent}", quote(&program.to_string_lossy())))
    }

    /// The same for the waiter.
    pub fn waiting(&self) -> Self {
        Self(format!("{} --wait", self.0))
    }

    pub fn alone(&self) -> &str {
        &self.0
    }

    /// A failure ends in status 2 with a reason, which blocks the call.
    pub fn or_block(&self) -> String {
        self.or(&match IS_POWERSHELL {
            true => format!("[Console]::Error.WriteLine({}); exit 2", quote(FAILED)),
            false => format!("sh -c 'echo \"{FAILED}\" >&2; exit 2'"),
        })
    }

    pub fn or_exit(&self, status: u8) -> String {
        self.or(&format!("exit {status}"))
    }

    /// A failure ends well, with this answer.
    pub fn or_answer(&self, answer: &str) -> String {
        self.or(&format!("echo {}{}", quote(answer), if IS_POWERSHELL { "; exit 0" } else { "" }))
    }

    /// Success ends in status 2, with the output on standard error, and a failure in 0.
    pub fn then_interrupt(&self) -> String {
        let call = &self.0;
        match IS_POWERSHELL {
            true => format!(
                "$said = {call} ; if ($LASTEXITCODE -eq 0) \
                 {{ [Console]::Error.WriteLine($said); exit 2 }}; exit 0"
            ),
            false => format!("{call} >&2 && exit 2 || exit 0"),
        }
    }

    fn or(&self, otherwise: &str) -> String {
        match IS_POWERSHELL {
            // The variable is not set, and so is not 0, if the program could not be started.
            true => format!("{} ; if ($LASTEXITCODE -ne 0) {{ {otherwise} }}", self.0),
            false => format!("{} || {otherwise}", self.0),
        }
    }

    /// The shell that runs this call as an agent does.
    pub fn in_shell(&self) -> Command {
        let (program, options) = match IS_POWERSHELL {
            true => ("powershell", &["-NoProfile", "-NonInteractive", "-Command"][..]),
            false => ("sh", &["-c"][..]),
        };
        let mut shell = Command::new(program);
        shell.args(options).arg(&self.0);
        shell
    }
}

fn quote(text: &str) -> String {
    if !IS_POWERSHELL {
        return shell_words::quote(text).into_owned();
    }
    // PowerShell takes each of these for a single quote.
    let doubled = |text: String, mark: char| text.replace(mark, &format!("{mark}{mark}"));
    format!("'{}'", "'‘’‚‛".chars().fold(text.to_owned(), doubled))
}
