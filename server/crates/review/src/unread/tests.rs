use std::fs;

use super::{HunkRef, Source};
use crate::RunId;
use crate::changes::ChangedFile;
use crate::runs::Status;
use crate::steps::{NewStep, StepState, Steps};
use crate::testing::World;
use crate::undo::UndoOptions;

impl World {
    /// A run whose one command does `work`.
    fn agent(&self, work: impl FnOnce()) -> RunId {
        let run = self.start();
        self.step(run, work);
        self.peer.runs().end(run, Status::Done, None).unwrap().id
    }

    /// A new step of the run, whose command does `work`.
    fn step(&self, run: RunId, work: impl FnOnce()) {
        let next = |steps: &mut Steps| {
            steps.iter_mut().for_each(|step| step.state = StepState::Done);
            let new = steps.number(vec![NewStep::titled("")]);
            steps.extend(new);
            steps.begin_next();
        };
        self.peer.runs().change_steps(run, next).unwrap();
        let checkpoint = self.peer.checkpoints().begin(run, "command").unwrap();
        work();
        self.peer.checkpoints().finish(checkpoint).unwrap();
    }

    fn files(&self) -> Vec<ChangedFile> {
        self.peer.unread().list(&self.workspace, &[]).unwrap()
    }

    fn hunks(&self) -> Vec<HunkRef> {
        self.files().iter().flat_map(HunkRef::all_of).collect()
    }

    /// Such as "f changed: -a +A, -c".
    fn unread(&self) -> Vec<String> {
        let file = |file: &ChangedFile| {
            let hunks = file.hunks.iter().map(|hunk| {
                let lines = hunk.diff.lines().filter(|line| line.starts_with(['+', '-']));
                Vec::from_iter(hunk.note.as_deref().into_iter().chain(lines)).join(" ")
            });
            let (name, hunks) = (self.workspace.name(&file.path), Vec::from_iter(hunks).join(", "));
            format!("{name} {}: {hunks}", file.status.word())
        };
        self.files().iter().map(file).collect()
    }

    fn keep(&self, hunks: &[HunkRef]) {
        self.peer.unread().keep(&self.workspace, hunks).unwrap();
    }

    fn revert(&self, hunks: &[HunkRef]) {
        self.peer.unread().revert(&self.workspace, hunks, None).unwrap();
    }

    fn take_back_run(&self, run: RunId, step: bool) {
        self.peer.undo().run(run, &UndoOptions { step, ..UndoOptions::default() }).unwrap();
    }
}

#[test]
fn later_runs_add_to_one_net_diff_that_leaves_the_developers_lines_out() {
    let world = World::new("a x b y c");
    let first = world.agent(|| world.write("f", "a1 x b y c1"));
    world.write("f", "a1 x mine y c1");
    let second = world.agent(|| world.write("f", "a2 x mine y c"));
    assert_eq!(world.unread(), ["f changed: -a +a2"]);
    assert_eq!(world.files()[0].hunks[0].runs, [first, second]);
    world.revert(&world.hunks());
    assert_eq!((&*world.read("f"), world.unread()), ("a x mine y c", vec![]));
    world.peer.unread().take_back(&world.workspace, None).unwrap();
    assert_eq!(world.unread(), ["f changed: -a +a2"]);
}

#[test]
fn a_keep_is_of_the_hunk_as_it_was_shown_and_counts_once() {
    let world = World::new("a x b");
    world.agent(|| world.write("f", "A x B"));
    let shown = world.hunks();
    world.agent(|| world.write("f", "A more x B"));
    let keep = |hunks| world.peer.unread().keep(&world.workspace, hunks).is_ok();
    assert_eq!([keep(&shown), keep(&shown[1..]), keep(&shown[1..])], [false, true, false]);
    assert_eq!(world.unread(), ["f changed: -a +A +more"]);
    world.peer.unread().take_back(&world.workspace, None).unwrap();
    assert_eq!(world.unread(), ["f changed: -a +A +more, -b +B"]);
}

#[test]
fn what_was_written_over_unseen_is_unread_when_an_undo_brings_it_back() {
    let world = World::new("a x");
    world.agent(|| world.write("f", "first x"));
    let second = world.agent(|| world.write("f", "second x"));
    world.keep(&world.hunks());
    assert_eq!(world.unread(), [""; 0]);
    world.take_back_run(second, false);
    assert_eq!(world.unread(), ["f changed: -a +first"]);
}

#[test]
fn files_are_followed_through_renames_and_reverted_whole() {
    let world = World::new("one two three four five six");
    let rename = |from, to| fs::rename(world.path(from), world.path(to)).unwrap();
    world.agent(|| world.write("f", "one two three four five SIX"));
    rename("f", "mine");
    assert_eq!(world.unread(), ["mine changed: -six +SIX"]);
    world.agent(|| {
        rename("mine", "g");
        fs::create_dir(world.path("new")).unwrap();
        fs::write(world.path("new/image"), b"\0").unwrap();
    });
    let expected = ["g renamed: -six +SIX, renamed from mine", "new/image added: binary, 1 bytes"];
    assert_eq!(world.unread(), expected);
    world.revert(&world.hunks());
    assert_eq!(world.read("mine"), "one two three four five six");
    assert_eq!(["g", "new"].map(|name| world.path(name).exists()), [false, false]);
    assert_eq!(world.unread(), [""; 0]);
}

#[test]
fn reverting_a_new_file_leaves_what_the_developer_added_to_it() {
    let world = World::new("a");
    world.agent(|| world.write("new", "x y"));
    world.write("new", "x mine y");
    assert_eq!(world.unread(), ["new changed: +x, +y"]);
    world.revert(&world.hunks());
    assert_eq!(world.read("new"), "mine");
}

#[test]
fn blame_knows_the_run_of_each_line_and_whether_it_was_read() {
    let world = World::new("a b c");
    let first = world.agent(|| world.write("f", "A b c"));
    world.keep(&world.hunks());
    let second = world.agent(|| world.write("f", "A b C"));
    world.write("f", "mine A b C");
    let lines = world.peer.unread().blame(&Source::at(&world.path("f"))).unwrap();
    let lines = Vec::from_iter(lines.iter().map(|it| (it.line, it.run, it.read)));
    assert_eq!(lines, [(2, first, true), (4, second, false)]);
}

#[test]
fn undoing_a_step_leaves_reverted_hunks_reverted() {
    let world = World::new("a x b y c z d");
    let run = world.start();
    world.step(run, || world.write("f", "A x B y c z d"));
    world.step(run, || world.write("f", "A x B y C z D"));
    world.peer.runs().end(run, Status::Done, None).unwrap();
    let hunks = world.hunks();
    world.revert(&[hunks[0].clone(), hunks[2].clone()]);
    world.write("f", "mine x B y c z D");
    world.take_back_run(run, true);
    assert_eq!(world.unread(), ["f changed: -b +B"]);
    world.take_back_run(run, true);
    assert_eq!(world.read("f"), "mine x b y c z d");
    for redone in ["mine x B y c z d", "mine x B y c z D"] {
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
            let words = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
            world.step(run, || world.write("f", &words));
        }
        world.peer.runs().end(run, Status::Done, None).unwrap();
        let is_changed = world.read("f") != start;
        for (_, hunk) in (0..8).zip(world.hunks()).filter(|(at, _)| reverted >> at & 1 == 1) {
            world.revert(&[hunk]);
        }
        if is_changed {
            world.take_back_run(run, false);
        }
        proptest::prop_assert_eq!(world.read("f"), start);
    }
}
