//! Runs real commands, to check their output, their limits and that no process outlives them.

use std::{
    env,
    fs::{self, File},
    path::Path,
    process::Stdio,
    time::Duration,
};

use tempfile::tempdir;

use super::{Ending, Outcome, ShellCommand};

/// Starts children that share a lock on the file `lock`: a plain one, one in a session of its
/// own, and one with an empty environment. The lock is free only once all are gone.
pub(crate) const START_CHILDREN: &str = "exec 9>lock; flock 9; sleep 300 & \
    setsid sh -c 'touch left; exec sleep 300' & env -i sleep 300 & \
    until [ -e left ]; do sleep 0.05; done; touch started";

pub(crate) async fn until(what: &str, condition: impl Fn() -> bool) {
    for _ in 0..3000 {
        if condition() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("gave up waiting until {what}");
}

pub(crate) async fn children_start(folder: &Path) {
    until("the children start", || folder.join("started").exists()).await;
    assert!(File::open(folder.join("lock")).unwrap().try_lock().is_err());
}

pub(crate) async fn children_end(folder: &Path) {
    let lock = folder.join("lock");
    until("the children end", || File::open(&lock).unwrap().try_lock().is_ok()).await;
}

async fn run(line: &str) -> Outcome {
    ShellCommand::new(line, tempdir().unwrap().path()).run().await.unwrap()
}

#[tokio::test]
async fn gives_both_streams_in_order_and_the_exit_status() {
    let outcome = run(r"echo a; echo b >&2; cat; printf 'c\xff'; exit 3").await;
    assert_eq!((outcome.ending, outcome.output.as_str()), (Ending::Exited(3), "a\nb\nc\u{fffd}"));
    assert_eq!(run("kill -9 $$").await.ending, Ending::Exited(137));
    assert_eq!(run("--version").await.ending, Ending::Exited(127));
}

#[tokio::test]
async fn keeps_the_start_and_end_of_long_output() {
    let folder = tempdir().unwrap();
    let line = "printf start; head -c 50000000 /dev/zero; printf 'end!!'";
    let command = ShellCommand { output_limit: 10, ..ShellCommand::new(line, folder.path()) };
    let outcome = command.run().await.unwrap();
    assert_eq!(outcome.output, "start\n[50000000 bytes left out]\nend!!");
}

#[tokio::test]
async fn names_a_missing_folder() {
    let folder = tempdir().unwrap().path().join("gone");
    let error = ShellCommand::new("true", &folder).run().await.unwrap_err();
    assert!(error.cause.ends_with("gone: there is no such folder"), "{error}");
}

#[tokio::test]
async fn background_children_neither_hang_the_command_nor_outlive_it() {
    let folder = tempdir().unwrap();
    let line = format!("{START_CHILDREN}; echo done");
    let outcome = ShellCommand::new(&line, folder.path()).run().await.unwrap();
    assert_eq!((outcome.ending, outcome.output.as_str()), (Ending::Exited(0), "done\n"));
    children_end(folder.path()).await;
}

#[tokio::test]
async fn the_time_limit_ends_a_command_that_never_stops_writing() {
    let folder = tempdir().unwrap();
    let line = format!("{START_CHILDREN}; trap '' TERM; yes");
    // On a loaded machine a short limit can pass before the children have started.
    for seconds in [1, 30] {
        let time_limit = Duration::from_secs(seconds);
        let command = ShellCommand { time_limit, ..ShellCommand::new(&line, folder.path()) };
        let outcome = command.run().await.unwrap();
        assert_eq!(outcome.ending, Ending::TimedOut);
        if outcome.output.starts_with("y\ny\n") {
            return children_end(folder.path()).await;
        }
    }
    panic!("the output so far was lost");
}

#[tokio::test]
async fn dropping_the_future_ends_every_child() {
    let folder = tempdir().unwrap();
    let line = format!("{START_CHILDREN}; wait");
    tokio::select! {
        outcome = ShellCommand::new(&line, folder.path()).run() => panic!("{outcome:?}"),
        () = children_start(folder.path()) => {}
    }
    children_end(folder.path()).await;
}

#[tokio::test]
async fn children_do_not_outlive_a_killed_parent() {
    // The parent to kill is this same test, run again with the variable set.
    if let Some(folder) = env::var_os("KILLED_PARENT_FOLDER") {
        let line = format!("{START_CHILDREN}; wait");
        ShellCommand::new(&line, Path::new(&folder)).run().await.unwrap();
        return;
    }
    let folder = tempdir().unwrap();
    let mut parent = tokio::process::Command::new(fs::read_link("/proc/self/exe").unwrap())
        .arg("children_do_not_outlive_a_killed_parent")
        .env("KILLED_PARENT_FOLDER", folder.path())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    children_start(folder.path()).await;
    parent.kill().await.unwrap();
    children_end(folder.path()).await;
}
