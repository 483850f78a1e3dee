use std::time::SystemTime;

use countersign_workspace::Home;

use super::Checkpoint;
use super::commands::HOOK_PATIENCE;
use crate::runs::Status;
use crate::testing::{World, lines};
use crate::undo::UndoOptions;
use crate::{Peer, RunId};

impl World {
    fn begin(&self, run: RunId) -> Checkpoint {
        self.peer.checkpoints().begin(run, "command").unwrap().unwrap()
    }

    /// Ends the run and undoes it. Returns `f`, or the cause of the refusal.
    fn undo(&self, run: RunId) -> String {
        self.peer.runs().end(run, Status::Done, None).unwrap();
        let undone = self.peer.undo().run(run, &UndoOptions::default());
        undone.map_or_else(|error| error.cause, |_| self.read("f"))
    }

    fn changed(&self, run: RunId) -> Vec<String> {
        let writes =
            self.peer.journal().history(run).unwrap().standing.into_iter().flat_map(|e| e.writes);
        writes.map(|write| self.workspace.name(&write.path)).collect()
    }
}

/// `f` is "a x b". Each event is `command WORDS`, or `save FROM > WORDS`.
#[track_caller]
fn check_saves(events: &[&str], undone: &str) {
    let world = World::new("a x b");
    let run = world.start();
    let checkpoint = world.begin(run);
    world.write("other", "made");
    for event in events {
        match event.strip_prefix("save ").and_then(|save| save.split_once(" > ")) {
            Some((from, words)) => {
                world.write("f", words);
                let path = world.workspace.root.join("f");
                world.peer.checkpoints().record_save(&path, &lines(from), &lines(words)).unwrap();
            }
            None => world.write("f", event.strip_prefix("command ").unwrap()),
        }
    }
    world.peer.checkpoints().finish(checkpoint).unwrap();
    assert_eq!(world.undo(run), undone);
}

#[test]
fn saves_during_a_command_survive_undo() {
    check_saves(&["save a x b > a x mine"], "a x mine");
    check_saves(&["save a x b > a x mine", "command A x mine"], "a x mine");
    check_saves(&["command A x b", "save A x b > A x mine"], "a x mine");
    check_saves(&["command A x b", "save A x b > A x 1", "save A x 1 > A x 2"], "a x 2");
    // The editor had not reloaded, and wrote over the command's change.
    check_saves(&["command A x b", "save a x b > a x mine"], "a x mine");
    check_saves(
        &["command A x b", "save A x b > mine x b"],
        "cannot undo run r1: f:1 was changed after the run wrote it",
    );
}

#[test]
fn commands_of_one_run_overlap_and_no_change_is_lost_or_doubled() {
    let world = World::new("a");
    let (run, other) = (world.start(), world.start());
    let first = world.begin(run);
    world.write("1", "made");
    let second = world.begin(run);
    world.write("2", "made");
    world.peer.checkpoints().finish(first.clone()).unwrap();
    world.write("3", "made");
    assert!(world.peer.checkpoints().begin(other, "waits").unwrap().is_none());
    assert_eq!(world.peer.checkpoints().in_the_way(other).unwrap().unwrap().id, second.id);
    world.peer.checkpoints().finish(second).unwrap();
    world.write("mine", "typed");
    assert!(world.peer.checkpoints().finish(first).unwrap().is_none());
    assert_eq!(world.changed(run), ["1", "2", "3"]);
}

#[test]
fn a_hook_that_never_comes_is_not_waited_for() {
    let mut world = World::new("a");
    let (ended, silent, next) = (world.start(), world.start(), world.start());
    world.begin(ended);
    world.write("1", "made");
    world.peer.runs().end(ended, Status::Done, None).unwrap();
    world.peer = Peer::open(Home {
        clock: || SystemTime::now() - 2 * HOOK_PATIENCE,
        ..world.peer.home.clone()
    })
    .unwrap();
    world.begin(silent);
    world.peer = Peer::open(Home { clock: SystemTime::now, ..world.peer.home.clone() }).unwrap();
    world.write("mine", "typed");
    world.begin(next);
    assert_eq!(world.changed(ended), ["1"]);
    assert!(world.changed(silent).is_empty());
}
