//! The terminal that controls this process, whatever its standard streams are.

use std::fs::File;
use std::io::{self, PipeReader, Read};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};

pub struct Tty {
    device: File,
    /// Its settings when it was opened, such as whether it echoes.
    modes: Option<Termios>,
}

impl Tty {
    pub fn open() -> Option<Self> {
        let mut tty = Self { device: File::open("/dev/tty").ok()?, modes: None };
        tty.modes = tty.is_in_front().then(|| termios::tcgetattr(&tty.device).ok()).flatten();
        Some(tty)
    }

    /// Whether this process is the job in the foreground, which alone gets the keys.
    pub fn is_in_front(&self) -> bool {
        termios::tcgetpgrp(&self.device) == Ok(rustix::process::getpgrp())
    }

    /// Takes back the settings that a killed program left.
    pub fn restore_modes(&self) {
        if let Some(modes) = self.modes.as_ref().filter(|_| self.is_in_front()) {
            let _ = termios::tcsetattr(&self.device, OptionalActions::Now, modes);
        }
    }

    pub fn discard_typed(&self) -> io::Result<()> {
        Ok(termios::tcflush(&self.device, QueueSelector::IFlush)?)
    }

    /// Waits for a line, which is empty at the end of input. `None` if `wake` has bytes first.
    pub fn read_line(&self, mut wake: &PipeReader) -> io::Result<Option<Vec<u8>>> {
        let mut buffer = [0; 4096];
        let mut sources =
            [PollFd::new(&self.device, PollFlags::IN), PollFd::new(wake, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
        if sources[0].revents().is_empty() {
            return wake.read(&mut buffer).map(|_| None);
        }
        let length = (&self.device).read(&mut buffer)?;
        Ok(Some(buffer[..length].to_vec()))
    }
}
