//! This process: its program, its limits and the signals that it is sent.

use std::io;
use std::path::PathBuf;
use std::task::{self, Poll};

use crate::{Context, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    Quit,
    Terminate,
    HangUp,
}

/// Once a signal has been listened for, it no longer ends the process.
pub struct Signals(Vec<(Signal, Listener)>);

type Listener = Box<dyn FnMut(&mut task::Context) -> Poll<Option<()>> + Send>;

impl Signals {
    pub fn listen(signals: &[Signal]) -> Result<Self> {
        let listeners = signals.iter().map(|&signal| Ok((signal, listener(signal)?)));
        listeners.collect::<io::Result<_>>().map(Self).context("cannot listen for signals")
    }

    pub async fn next(&mut self) -> Signal {
        std::future::poll_fn(|context| {
            let mut all = self.0.iter_mut();
            let sent = all.find_map(|(signal, poll)| poll(context).is_ready().then_some(*signal));
            sent.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

#[cfg(unix)]
fn listener(signal: Signal) -> io::Result<Listener> {
    use tokio::signal::unix::{self, SignalKind};
    let mut sent = unix::signal(match signal {
        Signal::Interrupt => SignalKind::interrupt(),
        Signal::Quit => SignalKind::quit(),
        Signal::Terminate => SignalKind::terminate(),
        Signal::HangUp => SignalKind::hangup(),
    })?;
    Ok(Box::new(move |context| sent.poll_recv(context)))
}

#[cfg(windows)]
fn listener(signal: Signal) -> io::Result<Listener> {
    use tokio::signal::windows;
    macro_rules! listen {
        ($event:ident) => {{
            let mut sent = windows::$event()?;
            Ok(Box::new(move |context| sent.poll_recv(context)))
        }};
    }
    match signal {
        Signal::Interrupt => listen!(ctrl_c),
        Signal::Quit => listen!(ctrl_break),
        Signal::Terminate => listen!(ctrl_shutdown),
        Signal::HangUp => listen!(ctrl_close),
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

/// Starts this program again with one argument, to work by itself without input or output.
#[cfg(unix)]
pub fn start_again(argument: &str) -> Result<()> {
    use std::process::{Command, Stdio};
    let mut command = Command::new(this_program()?);
    command.arg(argument).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(Error::new)?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// The standard library would hand it all of this process's pipes, and whoever reads those, such as
/// an agent from its hook, would then wait for both processes.
#[cfg(windows)]
pub fn start_again(argument: &str) -> Result<()> {
    let line = format!("\"{}\" {argument}", this_program()?.display());
    let (hidden, startup) = (winsafe::co::CREATE::NO_WINDOW, &mut Default::default());
    let started =
        winsafe::CreateProcess(None, Some(&line), None, None, false, hidden, &[], None, startup);
    started.map(drop).map_err(Error::new)
}

/// Has the system end this process once it has used this much processor time or memory.
#[cfg(unix)]
pub fn limit_this_process(seconds: u64, bytes: u64) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    for (resource, most) in [(Resource::Cpu, seconds), (Resource::As, bytes), (Resource::Core, 0)] {
        // It fails only where the limit is lower already.
        let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
    }
}

/// On Windows only the time limit of whoever started this process holds.
#[cfg(windows)]
pub fn limit_this_process(_seconds: u64, _bytes: u64) {}
