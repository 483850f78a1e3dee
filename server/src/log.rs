//! The log: one file that all processes append to, and its predecessor.

use countersign_workspace::platform::private_file;
use std::fs::{self};
use std::io::{self, Write};
use std::path::PathBuf;

use countersign_workspace::Home;
use countersign_workspace::secrets::mask;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

const LIMIT: u64 = 1 << 20;

pub fn path(home: &Home) -> PathBuf {
    home.data.join("countersign.log")
}

/// `COUNTERSIGN_LOG` names the level.
pub fn start(home: &Home) {
    let level = std::env::var("COUNTERSIGN_LOG").ok().and_then(|level| level.parse().ok());
    let log = tracing_subscriber::fmt().with_max_level(level.unwrap_or(Level::INFO));
    log.with_writer(Log(Some(path(home)))).log_internal_errors(false).init();
}

#[derive(Clone)]
struct Log(Option<PathBuf>);

impl MakeWriter<'_> for Log {
    type Writer = Self;

    fn make_writer(&self) -> Self {
        self.clone()
    }

    /// Libraries log whole requests, which can hold keys and the developer's text.
    fn make_writer_for(&self, event: &Metadata<'_>) -> Self {
        Self(self.0.clone().filter(|_| event.target().starts_with("countersign")))
    }
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let Some(path) = &self.0 else { return Ok(line.len()) };
        if path.metadata().is_ok_and(|file| file.len() >= LIMIT) {
            fs::rename(path, path.with_extension("log.old"))?;
        }
        let masked = mask(&String::from_utf8_lossy(line));
        private_file().append(true).create(true).open(path)?.write_all(masked.as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
