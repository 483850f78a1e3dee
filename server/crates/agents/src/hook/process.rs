//! Finds the agent's process from inside its hook.

use countersign_review::presence::{Process, parent_of};

/// The nearest process above this one that is not just a shell around the hook.
pub fn agent_process() -> Process {
    const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "timeout"];
    let parent = std::os::unix::process::parent_id() as i32;
    let mut above = std::iter::successors(Some(parent), |&pid| parent_of(pid));
    Process::new(above.find(|&pid| !SHELLS.contains(&&*name_of(pid))).unwrap_or(parent))
}

fn name_of(pid: i32) -> String {
    #[cfg(target_os = "linux")]
    let name = std::fs::read(format!("/proc/{pid}/comm"));
    #[cfg(not(target_os = "linux"))]
    let name = {
        let mut ps = std::process::Command::new("ps");
        ps.args(["-c", "-o", "comm=", "-p", &pid.to_string()]).output().map(|output| output.stdout)
    };
    String::from_utf8_lossy(&name.unwrap_or_default()).trim().to_owned()
}
