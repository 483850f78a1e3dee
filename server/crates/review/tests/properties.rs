//! What must hold for any text, on a real store and real files.
#![cfg(test)]

use std::fs;
use std::path::PathBuf;

use countersign_review::Peer;
use countersign_review::comments::{Anchor, Author, CommentKind, NewComment, Target};
use countersign_review::gate::{Decision, NewProposal, Selection};
use countersign_review::proposals::{FileChange, Proposal, Writer};
use countersign_review::runs::{NewRun, RunKind};
use countersign_review::undo::UndoOptions;
use countersign_workspace::files::{File, saved_text};
use countersign_workspace::{Home, Workspace};
use proptest::prelude::*;
use proptest::sample::Index;

struct World {
    peer: Peer,
    workspace: Workspace,
    file: PathBuf,
    _folder: tempfile::TempDir,
}

impl World {
    fn new(content: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        let file = workspace.root.join("file");
        fs::create_dir(&workspace.root).unwrap();
        fs::write(&file, content).unwrap();
        let peer = Peer::open(Home::at(&folder.path().join("home")).unwrap()).unwrap();
        Self { peer, workspace, file, _folder: folder }
    }

    fn propose(&self, content: &[u8]) -> Proposal {
        let run = self
            .peer
            .runs()
            .start(NewRun::new(&self.workspace, RunKind::Patch, "test", "test"))
            .unwrap();
        let (before, after) = (Some(File::new(self.read())), Some(File::new(content.to_vec())));
        let changes = vec![FileChange { path: self.file.clone(), renamed_to: None, before, after }];
        self.peer
            .gate()
            .propose(run.id, NewProposal::Edit { changes, writer: Writer::Countersign }, None)
            .unwrap()
    }

    fn read(&self) -> Vec<u8> {
        fs::read(&self.file).unwrap()
    }
}

/// Few distinct lines, so that there are many twins, in all the ways that files are saved.
fn text() -> impl Strategy<Value = Vec<u8>> {
    let line = prop::sample::select(vec![
        &b"a\n"[..],
        b"b\n",
        b"c\r\n",
        b"}\n",
        b"\n",
        b"\xFF\n",
        "é = f(x);\n".as_bytes(),
    ]);
    (any::<bool>(), prop::collection::vec(line, 0..25), any::<bool>()).prop_map(
        |(bom, lines, unfinished)| {
            [
                if bom { &b"\xEF\xBB\xBF"[..] } else { b"" },
                &lines.concat(),
                if unfinished { b"end" } else { b"" },
            ]
            .concat()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, failure_persistence: None, ..Default::default() })]

    #[test]
    fn hunks_can_be_decided_in_any_order_and_undone(
        old in text(),
        new in text(),
        choices in prop::collection::vec((any::<Index>(), any::<bool>()), 30),
        approve_all: bool,
    ) {
        prop_assume!(old != new);
        let world = World::new(&old);
        let mut proposal = world.propose(&new);
        let mut waiting: Vec<_> = (1..=proposal.verdicts.len()).collect();
        for (which, approve) in choices.into_iter().take(waiting.len()) {
            let selection = Selection::Hunk(waiting.remove(which.index(waiting.len())));
            let decision = Decision { approve: approve || approve_all, selection, ..Decision::approve() };
            proposal = world.peer.gate().decide(proposal.id, &decision).unwrap();
        }
        let result = world.read();
        let at_once = world.peer.proposals().expected(&proposal).unwrap().remove(0).1.unwrap().content;
        prop_assert_eq!(&result, if approve_all { &new } else { &at_once });
        if result != old {
            world.peer.undo().run(proposal.run, &UndoOptions::default()).unwrap();
            prop_assert_eq!(world.read(), old);
            world.peer.undo().redo(proposal.run, &UndoOptions::default()).unwrap();
            prop_assert_eq!(world.read(), result);
        }
    }

    #[test]
    fn apply_then_undo_keeps_the_developers_lines(
        changed in prop::collection::vec(0..3u8, 12),
        typed_before: bool,
    ) {
        // Each line is left alone, or changed by the agent (1) or by the developer (2).
        let version = |by: &[u8]| {
            let line = |(at, who)| format!("line {at}{}\n", if by.contains(who) { " changed" } else { "" });
            changed.iter().enumerate().map(line).collect::<String>().into_bytes()
        };
        prop_assume!(changed.contains(&1));
        let world = World::new(&version(&[]));
        let proposal = world.propose(&version(&[1]));
        fs::write(&world.file, version(if typed_before { &[2] } else { &[] })).unwrap();
        world.peer.gate().decide(proposal.id, &Decision::approve()).unwrap();
        prop_assert_eq!(world.read(), version(if typed_before { &[1, 2] } else { &[1] }));
        fs::write(&world.file, version(&[1, 2])).unwrap();
        world.peer.undo().run(proposal.run, &UndoOptions::default()).unwrap();
        prop_assert_eq!(world.read(), version(&[2]));
    }

    #[test]
    fn no_edits_lose_a_comment_or_put_it_outside_its_file(
        first in text(),
        ranges in prop::collection::vec((any::<Index>(), any::<Index>()), 1..5),
        edits in prop::collection::vec(prop::option::weighted(0.9, (any::<Index>(), any::<Index>(), text())), 1..6),
    ) {
        use bstr::ByteSlice;
        let between = |text: &[u8], a: Index, b: Index| {
            let stops: Vec<_> = text.char_indices().map(|(at, ..)| at).chain([text.len()]).collect();
            let (a, b) = (*a.get(&stops), *b.get(&stops));
            a.min(b)..a.max(b)
        };
        let world = World::new(&first);
        let whole = Target::file(&world.file).unwrap();
        for (a, b) in ranges {
            let target = Some(Target { span: Some(between(&whole.text, a, b)), ..whole.clone() });
            let new = NewComment { target, kind: CommentKind::Comment, author: Author::Developer, body: "x".into(), replacement: None };
            world.peer.comments().add(&world.workspace, new).unwrap();
        }
        let listed = || {
            let mut all = world.peer.comments().update_places(&world.workspace).unwrap();
            all.sort_by_key(|placed| placed.comment.id);
            all
        };
        let (at_first, mut content) = (listed(), first.clone());
        for edit in edits {
            match edit {
                Some((a, b, typed)) => {
                    content.splice(between(&content, a, b), typed);
                    fs::write(&world.file, &content).unwrap();
                }
                None => drop(fs::remove_file(&world.file)),
            }
            let text = saved_text(&world.file).unwrap_or_default();
            let now = listed();
            prop_assert_eq!(now.len(), at_first.len());
            for (placed, was) in now.iter().zip(&at_first) {
                prop_assert_eq!(placed.comment.quote(), was.comment.quote());
                prop_assert_eq!(placed.span.is_none(), placed.anchor == Anchor::Unanchored);
                prop_assert!(placed.span.clone().is_none_or(|span| text.get(span).is_some()));
            }
        }
        fs::write(&world.file, &first).unwrap();
        for (placed, was) in listed().iter().zip(&at_first) {
            prop_assert_eq!((placed.anchor, &placed.span), (Anchor::Exact, &was.span));
        }
    }
}
