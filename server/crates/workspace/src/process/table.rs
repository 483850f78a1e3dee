//! Other processes, as the system's process table shows them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// Windows keeps the number of a parent that has ended, and uses it again, so parents can form a loop.
const MOST_ANCESTORS: usize = 256;

/// A process that may since have ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    /// In seconds. It tells this process from a later one with the same number.
    started: Option<u64>,
}

impl Process {
    pub fn new(pid: u32) -> Self {
        // Linux counts from the boot, whose own time moves whenever the clock is set.
        let origin = || System::boot_time().ok().filter(|_| cfg!(target_os = "linux"));
        let started = look_up(pid, |process| {
            let is_running = process.status() != ProcessStatus::Zombie;
            is_running.then(|| process.start_time().saturating_sub(origin().unwrap_or(0)))
        });
        Self { pid, started }
    }

    pub fn this() -> Self {
        Self::new(std::process::id())
    }

    pub fn is_alive(&self) -> bool {
        self.started.is_some() && *self == Self::new(self.pid)
    }

    /// Whether a shell that it started since this time, in seconds since 1970, is still running.
    /// An agent runs each command through one.
    pub fn runs_shell_since(&self, time: u64) -> bool {
        let Ok(mut table) = System::new() else { return false };
        let details = ProcessRefreshKind::nothing().without_tasks();
        table.refresh_processes_specifics(ProcessesToUpdate::All, false, details);
        let own: Vec<_> = ancestors().collect();
        table.processes().values().any(|process| {
            let parent_of = |pid: &Pid| table.process(*pid)?.parent();
            let mut above = std::iter::successors(process.parent(), parent_of).take(MOST_ANCESTORS);
            // Both the boot's time and the start after it are rounded down.
            process.start_time() + 2 >= time
                && process.status() != ProcessStatus::Zombie
                && is_shell(&process.name().to_string_lossy())
                && !own.contains(&process.pid().as_u32())
                && above.any(|pid| pid.as_u32() == self.pid)
        })
    }

    /// Whether it started this process, directly or not.
    pub fn is_ancestor(&self) -> bool {
        ancestors().any(|pid| pid == self.pid)
    }
}

/// How a running process was started.
pub struct Invocation {
    pub pid: u32,
    pub program: PathBuf,
    /// Without the program's name.
    pub arguments: Vec<String>,
    pub folder: PathBuf,
}

/// The running processes with this name that may be looked at, such as this user's own.
pub fn invocations(name: &str) -> Vec<Invocation> {
    let Ok(mut table) = System::new() else { return Vec::new() };
    let details = ProcessRefreshKind::nothing().without_tasks();
    table.refresh_processes_specifics(ProcessesToUpdate::All, false, details);
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let named = Vec::from_iter(table.processes_by_exact_name(name.as_ref()).map(|it| it.pid()));
    let always = UpdateKind::Always;
    let details = details.with_exe(always).with_cmd(always).with_cwd(always);
    table.refresh_processes_specifics(ProcessesToUpdate::Some(&named), false, details);
    let read = |pid: &Pid| {
        let process = table.process(*pid)?;
        let arguments = process.cmd().iter().skip(1).map(|it| it.to_string_lossy().into_owned());
        let (program, folder) = (process.exe()?.to_owned(), process.cwd()?.to_owned());
        Some(Invocation { pid: pid.as_u32(), program, arguments: arguments.collect(), folder })
    };
    named.iter().filter_map(read).collect()
}

/// This process's parent, which changes when that one dies.
pub fn parent() -> u32 {
    #[cfg(unix)]
    return std::os::unix::process::parent_id();
    #[cfg(windows)]
    return parent_of(std::process::id()).unwrap_or(0);
}

/// This process's parent, then that one's parent, and so on.
pub fn ancestors() -> impl Iterator<Item = u32> {
    std::iter::successors(Some(parent()), |pid| parent_of(*pid)).take(MOST_ANCESTORS)
}

fn parent_of(pid: u32) -> Option<u32> {
    let (parent, started) = look_up(pid, |it| Some((it.parent()?.as_u32(), it.start_time())))?;
    let is_the_same = || look_up(parent, |it| Some(it.start_time() <= started)) == Some(true);
    (!cfg!(windows) || is_the_same()).then_some(parent)
}

/// Whether this is the name of a shell's program.
pub fn is_shell(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    ["sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "pwsh", "powershell", "cmd"].contains(&name)
}

/// The name of a process's program.
pub fn name(pid: u32) -> Option<String> {
    look_up(pid, |process| Some(process.name().to_string_lossy().into_owned()))
}

fn look_up<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
    let (mut table, pid) = (System::new().ok()?, Pid::from_u32(pid));
    let details = ProcessRefreshKind::nothing().without_tasks();
    table.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, details);
    read(table.process(pid)?)
}

#[cfg(test)]
mod tests {
    use std::process::Stdio;

    use super::*;

    #[test]
    fn a_process_is_alive_until_it_ends() {
        let mut shell = std::process::Command::new(if cfg!(windows) { "cmd" } else { "sh" });
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let process = Process::new(child.id());
        assert!(process.is_alive() && !process.is_ancestor());
        assert!(!Process { started: Some(0), ..process.clone() }.is_alive());
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!process.is_alive());
        assert!(Process::new(parent()).is_ancestor());
    }
}
