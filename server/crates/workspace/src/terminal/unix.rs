//! The terminal on Linux and macOS.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;

use nix::errno::Errno;
use nix::sys::select::{FdSet, select};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};

/// Lets another thread end a wait for a line.
pub struct Bell(PipeReader);

impl Bell {
    /// The bell, and the function that rings it.
    pub fn new() -> io::Result<(Self, impl Fn() + Send + 'static)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self(reader), move || drop((&writer).write(b"."))))
    }
}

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

    /// Waits for a line, which is empty at the end of input. `None` if the bell rings first.
    pub fn read_line(&self, Bell(bell): &Bell) -> io::Result<Option<Vec<u8>>> {
        let mut buffer = [0; 4096];
        let mut ready = FdSet::new();
        loop {
            ready.insert(self.device.as_fd());
            ready.insert(bell.as_fd());
            // On macOS, `poll` does not work for this device.
            match select(None, &mut ready, None, None, None) {
                Err(Errno::EINTR) => {}
                other => break other.map(drop)?,
            }
        }
        if !ready.contains(self.device.as_fd()) {
            return (&*bell).read(&mut buffer).map(|_| None);
        }
        let length = (&self.device).read(&mut buffer)?;
        Ok(Some(buffer[..length].to_vec()))
    }
}
