//! The console on Windows. `unix.rs` says what each call is for.
//!
//! A read of a whole line cannot be ended there, and would take keys that are meant for a later
//! question. So this reads single keys, and shows them on standard error.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc;
use std::time::Duration;

use crossterm::event::{self, KeyCode, KeyModifiers};

pub struct Bell(mpsc::Receiver<()>);

impl Bell {
    pub fn new() -> io::Result<(Self, impl Fn() + Send + 'static)> {
        let (sender, receiver) = mpsc::sync_channel(1);
        Ok((Self(receiver), move || sender.try_send(()).unwrap_or(())))
    }
}

pub struct Tty {
    /// What has been typed of the next line.
    line: RefCell<String>,
}

impl Tty {
    pub fn open() -> Option<Self> {
        File::open("CONIN$").ok().map(|_| Self { line: RefCell::default() })
    }

    /// A console has no jobs in the background.
    pub fn is_in_front(&self) -> bool {
        true
    }

    /// Windows' shells set the modes that they need at each prompt.
    pub fn restore_modes(&self) {}

    pub fn discard_typed(&self) -> io::Result<()> {
        while event::poll(Duration::ZERO)? {
            event::read()?;
        }
        self.line.take();
        Ok(())
    }

    pub fn read_line(&self, Bell(bell): &Bell) -> io::Result<Option<Vec<u8>>> {
        let mut line = self.line.borrow_mut();
        loop {
            if !event::poll(Duration::from_millis(50))? {
                match bell.try_recv() {
                    Ok(()) => return Ok(None),
                    Err(_) => continue,
                }
            }
            let Some(key) = event::read()?.as_key_press_event() else { continue };
            // AltGr, which types ordinary characters, counts as Ctrl with Alt.
            let is_control = key.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL;
            match key.code {
                KeyCode::Enter => {
                    io::stderr().write_all(b"\r\n")?;
                    return Ok(Some((std::mem::take(&mut *line) + "\n").into()));
                }
                KeyCode::Char('d' | 'z') if is_control => return Ok(Some(Vec::new())),
                KeyCode::Backspace if line.pop().is_some() => {
                    io::stderr().write_all(b"\x08 \x08")?;
                }
                KeyCode::Char(character) if !is_control => {
                    line.push(character);
                    write!(io::stderr(), "{character}")?;
                }
                _ => {}
            }
        }
    }
}
