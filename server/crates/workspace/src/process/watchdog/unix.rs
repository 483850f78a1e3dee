//! A killed process cleans up nothing, but its pipes close, and a small shell waits for that.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::process::Stdio;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop, ProcessSession};
use tokio::process::{Child, Command};

/// Dropping it ends what it watches.
#[derive(Debug)]
pub struct Watchdog(Child);

/// A variable in a program's environment, by which its descendants are found. Each mark has a
/// different name, so a program that runs inside another carries both.
struct Mark(String);

#[derive(Clone, Copy)]
enum Watched {
    /// It leads a process group, which is killed at once.
    Group,
    /// It shares our group and terminal, and has three seconds to clean up.
    Program,
}

/// Lists the processes that have the variable `$2`.
#[cfg(target_os = "linux")]
const MARKED: &str = r#"marked() { grep -lsF "$2=" /proc/[0-9]*/environ | cut -d/ -f3; }"#;
#[cfg(not(target_os = "linux"))]
const MARKED: &str = r#"marked() {
    ps -AEww -o pid= -o command= | MARK=$2 awk 'index($0, ENVIRON["MARK"] "=") { print $1 }'
}"#;

/// `$1` is a process or, negated, a group. The variable `$2` finds the processes outside it, such as
/// daemons. `$3` is the time to clean up, in tenths of a second.
const SCRIPT: &str = r#"
    read -r _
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

/// Starts a program in a session of its own, where it has no terminal to prompt on.
pub fn start_apart(mut command: Command) -> io::Result<(Box<dyn ChildWrapper>, Watchdog)> {
    let mark = Mark::put_on(&mut command);
    let mut child = CommandWrap::from(command).wrap(KillOnDrop).wrap(ProcessSession).spawn()?;
    let watchdog = Watchdog::start(Watched::Group, child.id(), &mark).inspect_err(|_| {
        child.start_kill().ok();
    })?;
    Ok((child, watchdog))
}

impl Mark {
    fn put_on(command: &mut Command) -> Self {
        let number = RandomState::new().hash_one(std::process::id());
        let name = format!("COUNTERSIGN_FAMILY_{number:016X}");
        command.env(&name, "1");
        Self(name)
    }
}

impl Watchdog {
    /// Starts a program that shares this process's terminal.
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let mark = Mark::put_on(&mut command);
        let child = command.kill_on_drop(true).spawn()?;
        let watchdog = Self::start(Watched::Program, child.id(), &mark);
        Ok((child, watchdog.map_err(|it| io::Error::other(format!("cannot start /bin/sh: {it}")))?))
    }

    fn start(watched: Watched, process: Option<u32>, Mark(mark): &Mark) -> io::Result<Self> {
        let process = process.ok_or_else(|| io::Error::other("the process has no id"))?;
        let (target, tenths) = match watched {
            Watched::Group => (format!("-{process}"), "0"),
            Watched::Program => (process.to_string(), "30"),
        };
        Command::new("/bin/sh")
            .args([
                "-c",
                &format!("{MARKED}{SCRIPT}"),
                "countersign-watchdog",
                &target,
                mark,
                tenths,
            ])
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
