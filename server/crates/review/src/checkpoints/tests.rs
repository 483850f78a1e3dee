use std::time::SystemTime;

use countersign_workspace::Home;

use super::Checkpoint;
use super::commands::HOOK_PATIENCE;
use crate::gate::{Decision, Selection};
use crate::proposals::{Proposal, Verdict};
use crate::runs::Status;
use crate::steps::{NewStep, StepState, Steps};
use crate::testing::{World, lines};
use crate::undo::UndoOptions;
use crate::{Peer, RunId};

impl World {
    fn begin(&self, run: RunId) -> Checkpoint {
        self.peer.checkpoints().begin(run, "command").unwrap().unwrap()
    }

    /// A new step of the run, in which a command writes `f`.
    fn step(&self, run: RunId, words: &str) {
        let next = |steps: &mut Steps| {
            steps.iter_mut().for_each(|step| step.state = StepState::Done);
            let new = steps.number(vec![NewStep::titled("")]);
            steps.extend(new);
            steps.begin_next();
        };
        self.peer.runs().change_steps(run, next).unwrap();
        let checkpoint = self.begin(run);
        self.write("f", words);
        self.peer.checkpoints().finish(checkpoint).unwrap();
    }

    fn offer(&self, run: RunId) -> Proposal {
        self.peer.checkpoints().offer_to_revert(run).unwrap().unwrap()
    }

    fn revert(&self, offer: &Proposal, selection: Selection) {
        self.peer.gate().decide(offer.id, &Decision { selection, ..Decision::deny() }).unwrap();
    }

    /// Ends the run and undoes it. Returns `f`, or the cause of the refusal.
    fn undo(&self, run: RunId, step: bool) -> String {
        self.peer.runs().end(run, Status::Done, None).unwrap();
        let undone = self.peer.undo().run(run, &UndoOptions { step, skip: Vec::new() });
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
    assert_eq!(world.undo(run, false), undone);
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

#[test]
fn an_offer_is_the_net_effect_without_what_the_developer_did_in_between() {
    let world = World::new("a x b y c");
    let run = world.start();
    world.step(run, "a1 x b y c1");
    world.write("f", "a1 x mine y c1");
    world.step(run, "a2 x mine y c");
    let offer = world.offer(run);
    assert_eq!(offer.verdicts.len(), 1);
    assert!(world.peer.checkpoints().offer_to_revert(run).unwrap().is_none());
    world.revert(&offer, Selection::All);
    assert_eq!(world.read("f"), "a x mine y c");
    assert_eq!(world.undo(run, false), "a x mine y c");
}

#[test]
fn undoing_a_step_leaves_reverted_hunks_reverted() {
    let world = World::new("a x b y c z d");
    let run = world.start();
    world.step(run, "A x B y c z d");
    world.step(run, "A x B y C z D");
    let offer = world.offer(run);
    world.revert(&offer, Selection::Hunk(1));
    world.revert(&offer, Selection::Hunk(3));
    assert_eq!(world.undo(run, true), "a x B y c z d");
    let verdicts = world.peer.proposals().get(offer.id).unwrap().verdicts;
    assert_eq!([verdicts[1], verdicts[3]], [Verdict::Waiting, Verdict::Withdrawn]);
    assert_eq!(world.undo(run, true), "a x b y c z d");
    assert_eq!(world.undo(run, true), "cannot undo run r1: it is already undone");
    for redone in ["a x B y c z d", "a x B y c z D"] {
        world.peer.undo().redo(run, &UndoOptions::default()).unwrap();
        assert_eq!(world.read("f"), redone);
    }
}

proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig::with_cases(24))]

    /// For each line of each step, 0 changes it, 1 adds a line and 2 deletes it.
    #[test]
    fn undo_restores_the_start_whatever_was_reverted(
        steps in proptest::collection::vec(proptest::collection::vec(0..12, 8), 1..4),
        reverted: u8,
        by_step: bool,
    ) {
        let start = "a b c d e f g h";
        let world = World::new(start);
        let run = world.start();
        for (step, choices) in steps.iter().enumerate() {
            let now = world.read("f");
            let words = now.split(' ').zip(choices.iter().cycle()).map(|(word, choice)| match choice {
                0 => format!("{word}{step}"),
                1 => format!("{word} new{word}{step}"),
                2 => String::new(),
                _ => word.to_owned(),
            });
            world.step(run, &words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "));
        }
        if let Some(offer) = world.peer.checkpoints().offer_to_revert(run).unwrap() {
            let chosen = (0..offer.verdicts.len().min(8)).filter(|at| reverted >> at & 1 == 1);
            chosen.for_each(|at| world.revert(&offer, Selection::Hunk(at + 1)));
        }
        steps.iter().for_each(|_| drop(world.undo(run, by_step)));
        proptest::prop_assert_eq!(world.read("f"), start);
    }
}
