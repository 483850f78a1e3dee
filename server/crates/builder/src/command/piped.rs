//! Starts an MCP server or an ACP agent with pipes, and keeps its standard error for error
//! messages.

use std::process::Stdio;
use std::time::Duration;

use countersign_workspace::{Context, Result, fail};
use futures_util::future::{BoxFuture, FutureExt, Shared};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::capture::Capture;
use countersign_workspace::process::ProcessTree;

/// A program that speaks a protocol on its standard input and output.
pub(crate) struct Piped {
    pub process_tree: ProcessTree,
    errors: Shared<BoxFuture<'static, String>>,
}

impl Piped {
    pub fn start(mut command: Command, name: &str) -> Result<(Self, (ChildStdout, ChildStdin))> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process_tree =
            ProcessTree::spawn(command).context(format!("cannot start `{name}`"))?;
        let child = &mut process_tree.child;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            fail!("cannot open pipes to `{name}`");
        };
        // Always read: a program stalls once this pipe is full.
        let reading = tokio::spawn(async move {
            let mut capture = Capture::new(1000);
            capture.read_all(errors).await;
            capture.text()
        });
        let errors = reading.map(Result::unwrap_or_default).boxed().shared();
        Ok((Self { process_tree, errors }, (output, input)))
    }

    /// The start and end of its standard error, if that closes soon.
    pub async fn last_words(&self) -> Option<String> {
        let words = timeout(Duration::from_secs(2), self.errors.clone()).await.ok()?;
        Some(words.trim().to_owned()).filter(|words| !words.is_empty())
    }
}
