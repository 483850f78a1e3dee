//! Ends a program and all that it started, even if Countersign is killed. A killed process cleans
//! up nothing, but its pipes close, and a small shell waits for that.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};

/// Dropping it ends what it watches.
#[derive(Debug)]
pub struct Watchdog(Child);

/// A variable in a program's environment, by which its descendants are found. Each mark has a
/// different name, so a program that runs inside another carries both.
pub struct Mark(String);

#[derive(Clone, Copy)]
pub enum Watched {
    /// It leads a process group, which is killed at once.
    Group,
    /// It shares our group and terminal, and has three seconds to clean up.
    Program,
}

/// `$1` is a process or, negated, a group. Where there is a `/proc`, the variable `$2` finds the
/// processes outside it, such as daemons. `$3` is the time to clean up, in tenths of a second.
const SCRIPT: &str = r#"
    read -r _
    marked() { grep -lsF "$2=" /proc/[0-9]*/environ | cut -d/ -f3; }
    alive() { kill -s 0 -- "$1" && echo "$1"; marked "$@"; }
    tenths=$3
    [ "$tenths" = 0 ] || kill -s TERM -- $(alive "$@" | sort -u)
    while [ $((tenths -= 1)) -ge 0 ]; do [ -n "$(alive "$@")" ] || exit; sleep 0.1; done
    kill -s KILL -- "$1"
    for _ in 1 2 3 4 5; do
        found=$(marked "$@")
        [ -n "$found" ] || break
        kill -s KILL $found
    done
"#;

impl Mark {
    pub fn put_on(command: &mut Command) -> Self {
        let number = RandomState::new().hash_one(std::process::id());
        let name = format!("COUNTERSIGN_FAMILY_{number:016X}");
        command.env(&name, "1");
        Self(name)
    }
}

impl Watchdog {
    pub fn start(watched: Watched, process: Option<u32>, Mark(mark): &Mark) -> io::Result<Self> {
        let process = process.ok_or_else(|| io::Error::other("the process has no id"))?;
        let (target, tenths) = match watched {
            Watched::Group => (format!("-{process}"), "0"),
            Watched::Program => (process.to_string(), "30"),
        };
        Command::new("/bin/sh")
            .args(["-c", SCRIPT, "countersign-watchdog", &target, mark, tenths])
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/")
            // Out of reach of a Ctrl-C that ends Countersign's own group.
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(Self)
    }

    /// Ends what it watches, and waits until that is done.
    pub async fn end_all(&mut self) {
        // Waiting closes the shell's input first.
        self.0.wait().await.ok();
    }

    /// Stops watching, and leaves the watched processes running.
    pub async fn dismiss(mut self) {
        self.0.kill().await.ok();
    }
}
