//! This process: its program, its limits and the signals that it is sent.

use std::path::PathBuf;

use futures_util::future::select_all;
use rustix::process::{Resource, Rlimit, setrlimit};
use tokio::signal::unix::{self, SignalKind};

use crate::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    Quit,
    Terminate,
    HangUp,
}

/// Once a signal has been listened for, it no longer ends the process.
pub struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub fn listen(signals: &[Signal]) -> Result<Self> {
        let listen = |signal: &Signal| {
            let kind = match signal {
                Signal::Interrupt => SignalKind::interrupt(),
                Signal::Quit => SignalKind::quit(),
                Signal::Terminate => SignalKind::terminate(),
                Signal::HangUp => SignalKind::hangup(),
            };
            Ok((*signal, unix::signal(kind).context("cannot listen for signals")?))
        };
        signals.iter().map(listen).collect::<Result<_>>().map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        let (_, which, _) = select_all(self.0.iter_mut().map(|it| Box::pin(it.1.recv()))).await;
        self.0[which].0
    }
}

/// A path by which this program can be started again.
pub fn this_program() -> Result<PathBuf> {
    // This name still works after an upgrade has replaced the file.
    #[cfg(target_os = "linux")]
    if let Some(link) = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists()) {
        return Ok(link);
    }
    std::env::current_exe().context("cannot find this program")
}

/// Has the system end this process once it has used this much processor time or memory.
pub fn limit_this_process(seconds: u64, bytes: u64) {
    for (resource, most) in [(Resource::Cpu, seconds), (Resource::As, bytes), (Resource::Core, 0)] {
        // It fails only where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}
