use std::time::SystemTime;

use countersign_workspace::{Hash, Home, locks};

use super::commands::HOOK_PATIENCE;
use super::snapshot::lock_name;
use super::{Checkpoint, Sweep};
use crate::runs::Status;
use crate::testing::{World, lines};
use crate::undo::UndoOptions;
use crate::{Peer, RunId};

impl World {
    fn begin(&self, run: RunId) -> Checkpoint {
        self.peer.checkpoints().begin(run, "command").unwrap()
    }

    fn finish(&self, run: RunId) {
        let oldest = self.peer.checkpoints().of_run(run).unwrap().remove(0);
        self.peer.checkpoints().finish(oldest).unwrap();
    }

    /// Each unread file with the runs that it is booked to, such as "f r1 r2".
    fn booked(&self) -> Vec<String> {
        let files = self.peer.unread().list(&self.workspace, &[]).unwrap().into_iter();
        let mut rows = Vec::from_iter(files.map(|file| {
            let runs = &file.hunks[0].runs;
            assert_eq!(file.care.is_some(), runs.len() > 1);
            runs.iter().fold(self.workspace.name(&file.path), |row, run| format!("{row} {run}"))
        }));
        rows.sort();
        rows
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
    let run = world.start();
    let first = world.begin(run);
    world.write("1", "made");
    let second = world.begin(run);
    world.write("2", "made");
    world.peer.checkpoints().finish(first.clone()).unwrap();
    world.write("3", "made");
    world.peer.checkpoints().finish(second).unwrap();
    world.write("mine", "typed");
    assert!(world.peer.checkpoints().finish(first).unwrap().is_none());
    assert_eq!(world.changed(run), ["1", "2", "3"]);
}

#[test]
fn a_command_whose_end_is_never_reported_does_not_stay_open() {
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

/// Plays events such as `begin 1`, `ask 1`, `end 1` and `over 1` for three runs. Any other word is a
/// file that is made then.
fn play(events: &str) -> (World, [RunId; 3]) {
    let world = World::new("old");
    let (runs, checkpoints) = ([(); 3].map(|()| world.start()), world.peer.checkpoints());
    for event in events.split(", ") {
        match event.split_once(' ').map(|(verb, at)| (verb, runs[at.parse::<usize>().unwrap() - 1]))
        {
            Some(("begin", run)) => drop(world.begin(run)),
            Some(("ask", run)) => checkpoints.asked_about(world.begin(run)).unwrap(),
            Some(("end", run)) => world.finish(run),
            Some((_, run)) => checkpoints.finish_all_of(run).unwrap(),
            None => world.write(event, event),
        }
    }
    (world, runs)
}

#[track_caller]
fn check_booked(events: &str, unread: &[&str]) {
    assert_eq!(play(events).0.booked(), unread);
}

#[test]
fn what_changes_while_two_runs_commands_overlap_is_either_run_s() {
    check_booked("begin 1, a, begin 2, b, end 2, c, end 1", &["a r1", "b r1 r2", "c r1"]);
    check_booked("begin 1, a, begin 2, b, end 1, c, end 2", &["a r1", "b r1 r2", "c r2"]);
    check_booked("begin 1, begin 2, a, begin 3, b, end 1", &["a r1 r2", "b r1 r2 r3"]);
    check_booked("begin 1, begin 2, a, over 1, b, end 2", &["a r1 r2", "b r2"]);
}

#[test]
fn a_command_that_was_refused_at_the_agent_s_prompt_gets_nothing() {
    check_booked("ask 1, mine, over 1", &[]);
    check_booked("ask 1, mine, begin 1, a, end 1, also_mine, over 1", &["a r1"]);
    check_booked("ask 1, mine, ask 1, a, end 1, also_mine, over 1", &["a r1"]);
    check_booked("ask 1, mine, begin 2, a, end 2, also_mine, over 1", &["a r2"]);
}

#[test]
fn a_command_that_was_allowed_at_the_agent_s_prompt_loses_nothing() {
    check_booked("ask 1, a, begin 2, b, end 2, c, end 1", &["a r1", "b r1 r2", "c r1"]);
    check_booked("ask 1, ask 2, a, begin 3, end 3, end 1, end 2", &["a r1 r2"]);
    check_booked("ask 1, ask 2, a, begin 3, end 3, over 2, end 1", &["a r1"]);
}

#[test]
fn either_run_s_undo_asks_about_a_shared_change_and_takes_it_back_once() {
    for order in [[0, 1], [1, 0]] {
        let (world, runs) = play("begin 1, a, begin 2, f, end 1, c, end 2");
        let ([first, second], undo) = (order.map(|at| runs[at]), world.peer.undo());
        let warning = format!("Run {second} had a command running too, and may have changed f.");
        assert_eq!(undo.overlaps(first, &UndoOptions::default()).unwrap(), [warning]);
        assert_eq!(world.undo(first), "old");
        assert_eq!(world.changed(second).len(), 1);
        undo.redo(first, &UndoOptions::default()).unwrap();
        assert_eq!((world.read("f"), world.changed(second).len()), ("f".to_owned(), 2));

        undo.run(first, &UndoOptions { skip: vec![world.path("f")], ..Default::default() })
            .unwrap();
        assert_eq!(world.undo(second), "old");
        assert!(undo.remains(first).unwrap().changed.is_empty());
        assert!(world.booked().is_empty());
    }
    let (world, runs) = play("begin 1, begin 2, f, end 2");
    world.write("f", "later");
    world.finish(runs[0]);
    runs.iter().for_each(|run| drop(world.peer.runs().end(*run, Status::Done, None)));
    world.peer.undo().run(runs[0], &UndoOptions { since: true, ..Default::default() }).unwrap();
    assert_eq!(world.read("f"), "old");
}

#[test]
fn a_sweep_deletes_no_copy_that_an_update_may_count_on() {
    let world = World::new("old");
    let (run, store) = (world.start(), &world.peer.store);
    let update = |words| {
        world.write("f", words);
        world.begin(run);
        world.finish(run);
    };
    let has_old = || store.has_content(&Hash::of(&lines("old"))).unwrap();
    let delete = |sweep: Sweep| sweep.delete(Vec::new(), 0).unwrap();
    update("old");
    update("new");

    let updating = locks::lock(&store.home, lock_name(&world.workspace)).unwrap();
    assert!(!delete(Sweep::new(store).unwrap()) && has_old());
    drop(updating);
    let begun = Sweep::new(store).unwrap();
    // An update is told from the last one by its time.
    std::thread::sleep(std::time::Duration::from_millis(2));
    update("old");
    assert!(!delete(begun) && has_old());
    update("new");
    assert!(delete(Sweep::new(store).unwrap()) && !has_old());
}
