use std::sync::atomic::{AtomicBool, Ordering};

use countersign_workspace::files::{File, Side};
use countersign_workspace::{Error, Result, Workspace};

use super::lock::lock_workspace;
use super::{Entry, Origin, Stage, Write};
use crate::RunId;
use crate::testing::{World, lines};

impl World {
    /// Commits edits, each a file's name and its words before and after.
    fn commit(&self, run: RunId, edits: &[[&str; 3]], finish: Result<()>) -> Result<()> {
        let mut stage = Stage::new(&self.peer.store, &self.workspace)?;
        for [name, before, after] in edits {
            let [from, to] = [before, after].map(|words| Side {
                path: self.path(name),
                file: (!words.is_empty()).then(|| File::new(lines(words))),
            });
            stage.edit(from, to, &self.workspace.root).map_err(|it| it.into_error("since"))?;
        }
        stage.commit(run, None, Origin::Decision, |_| finish)
    }
}

#[test]
fn an_edit_is_merged_and_journalled_as_it_was_made() {
    let world = World::new("a b c mine");
    let run = world.start();
    world.commit(run, &[["f", "a b c", "A b c"]], Ok(())).unwrap();
    assert_eq!(world.read("f"), "A b c mine");
    let entries = world.peer.journal().history(run).unwrap().standing;
    let before = world.peer.load(&entries[0].writes[0].before).unwrap().unwrap();
    assert_eq!((entries.len(), before.content), (1, lines("a b c mine")));
}

#[test]
fn a_conflict_or_a_failure_changes_no_file() {
    let world = World::new("mine b");
    let run = world.start();
    let conflict = world.commit(run, &[["new/g", "", "g"], ["f", "a b", "A b"]], Ok(()));
    assert_eq!(conflict.unwrap_err().cause, "f:1 was changed since");
    let edits = [["new/g", "", "g"], ["f", "mine b", "mine B"]];
    assert_eq!(world.commit(run, &edits, Err(Error::new("no"))).unwrap_err().cause, "no");
    assert_eq!((&*world.read("f"), world.path("new").exists()), ("mine b", false));
    assert!(world.peer.store.all::<Entry>().unwrap().is_empty());
}

#[test]
fn a_dead_peers_intent_is_rolled_back_by_content_and_never_by_a_read() {
    let world = World::new("new");
    world.write("g", "somebody else's");
    let keep = |words| world.peer.keep_file(&Some(File::new(lines(words)))).unwrap();
    let write = |name| Write {
        path: world.path(name),
        renamed_from: None,
        before: keep("old"),
        after: keep("new"),
        editor: None,
        floor: world.workspace.root.clone(),
        is_moved_in: false,
    };
    let (run, writes, origin) = (world.start(), vec![write("f"), write("g")], Origin::Policy);
    let intent = |id| Ok(Entry { id, run, step: None, origin, writes, done: false });
    world.peer.store.insert(intent).unwrap();
    assert!(world.peer.journal().history(run).unwrap().standing.is_empty());
    assert_eq!(world.read("f"), "new");
    world.peer.recover().unwrap();
    assert_eq!([world.read("f"), world.read("g")], ["old", "somebody else's"]);
}

#[test]
fn the_history_follows_undo_and_redo() {
    let world = World::new("a");
    let (run, journal) = (world.start(), world.peer.journal());
    let record = |origin| journal.record(run, None, origin, Vec::new()).unwrap().id;
    let standing = || Vec::from_iter(journal.history(run).unwrap().standing.iter().map(|it| it.id));
    let [first, second] = [Origin::Decision, Origin::Policy].map(record);
    record(Origin::Undo { entries: vec![second], skipped: Vec::new(), part_of: None });
    assert_eq!(standing(), [first]);
    record(Origin::Redo);
    assert_eq!(standing(), [first, second]);
}

#[test]
fn a_write_lock_keeps_out_the_workspaces_above_and_below_and_no_others() {
    let world = World::new("a");
    let lock = |name| lock_workspace(&world.peer.home, &Workspace { root: world.path(name) });
    drop(["a", "ab", "b/a"].map(|name| lock(name).unwrap()));

    let (home, is_taken) = (&world.peer.home, &AtomicBool::new(false));
    let nested = ["a", "a/b", "a/b/c", "a/b"].map(|name| Workspace { root: world.path(name) });
    std::thread::scope(|scope| {
        for workspace in &nested {
            scope.spawn(move || {
                for _ in 0..50 {
                    let _alone = lock_workspace(home, workspace).unwrap();
                    assert!(!is_taken.swap(true, Ordering::SeqCst));
                    std::thread::sleep(std::time::Duration::from_micros(200));
                    is_taken.store(false, Ordering::SeqCst);
                }
            });
        }
    });
}
