//! The state machine, on a real store and a real folder.

use std::fs;
use std::path::PathBuf;

use countersign_review::Peer;
use countersign_review::gate::NewProposal;
use countersign_review::proposals::{FileChange, Writer};
use countersign_review::runs::Status;
use countersign_review::steps::StepState;
use countersign_workspace::files::{self, File};
use countersign_workspace::process::Process;
use countersign_workspace::{Home, Workspace};

use super::life::{Conversation, Event, RunOwner};
use super::proposing::Decided;
use super::state::{Memory, Task};

struct World {
    peer: Peer,
    workspace: Workspace,
    _folder: tempfile::TempDir,
}

impl World {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        fs::create_dir(&workspace.root).unwrap();
        let peer = Peer::open(Home::at(&folder.path().join("home")).unwrap()).unwrap();
        Self { peer, workspace, _folder: folder }
    }

    /// A new value each time, as each call of a hook has.
    fn session(&self, session: &'static str) -> Conversation<'_> {
        let owner = RunOwner::Conversation {
            agent: "agent",
            title: "Agent",
            model: None,
            process: Process::this,
            transcript: None,
        };
        Conversation::new(Memory::new(&self.peer, "agent", session), self.workspace.clone(), owner)
    }

    fn handle(&self, event: Event<'_>) {
        self.session("one").handle(event).unwrap();
    }

    /// Lets the agent create a file, and returns the paths under which it reports that.
    fn expect_file(&self, content: &str) -> Vec<PathBuf> {
        let (path, conversation) = (self.workspace.root.join("a.txt"), self.session("one"));
        let after = Some(File::new(content.as_bytes().to_vec()));
        let changes =
            vec![FileChange { path: path.clone(), renamed_to: None, before: None, after }];
        let offer = NewProposal::Edit { changes: changes.clone(), writer: Writer::Agent };
        let (proposal, origin) = conversation.propose(offer, None).unwrap();
        let decided = Decided { proposal, origin };
        conversation.expect_edit(&decided, vec![path.clone()], &changes, true).unwrap();
        vec![path]
    }

    /// How many entries the newest run has journalled. A run with nothing to show is discarded.
    fn journalled(&self) -> usize {
        let runs = self.peer.runs().list(&self.workspace, 1).unwrap();
        runs.first().map_or(0, |run| self.peer.journal().history(run.id).unwrap().standing.len())
    }
}

#[test]
fn a_turn_has_one_run_which_the_next_prompt_interrupts() {
    let world = World::new();
    world.handle(Event::Prompted(Some(" Greet ")));
    assert!(world.peer.runs().list(&world.workspace, 1).unwrap().is_empty());
    world.expect_file("hello\n");
    let run = world.session("one").run().unwrap();
    assert_eq!(world.peer.runs().list(&world.workspace, 9).unwrap().len(), 1);
    assert_eq!(run.goal, "Greet");
    assert_eq!(world.session("two").run().unwrap().goal, "a turn of Agent");
    world.handle(Event::Prompted(None));
    assert_eq!(world.peer.runs().get(run.id).unwrap().status, Status::Interrupted);
}

#[test]
fn an_edit_that_differs_from_the_approval_is_journalled_and_told() {
    let world = World::new();
    let paths = world.expect_file("hello\n");
    fs::write(&paths[0], "other\n").unwrap();
    world.handle(Event::EditMade { paths: &paths, overwritten: None });
    assert_eq!(world.journalled(), 2, "what was approved, and the rest");
    let news = world.session("one").deliver(true, |_| Ok(true)).unwrap().unwrap();
    assert!(news.texts[0].contains("+other"));
}

#[test]
fn an_unreported_edit_is_the_agents_only_if_it_has_the_expected_content() {
    for (written, entries) in [("hello\n", 1), ("the developer's\n", 0)] {
        let world = World::new();
        let paths = world.expect_file("hello\n");
        files::write(&paths[0], &File::new(written.as_bytes().to_vec())).unwrap();
        world.handle(Event::TurnEnded);
        assert_eq!(world.journalled(), entries, "{written}");
    }
}

#[test]
fn an_unreported_command_ran_unless_the_agent_asked_about_it_itself() {
    for (is_asked, ending) in [false, true].into_iter().flat_map(|it| {
        [Event::TurnEnded, Event::Prompted(None), Event::Closed].map(|ending| (it, ending))
    }) {
        let world = World::new();
        let conversation = world.session("one");
        conversation.begin_command(&conversation.run().unwrap(), "touch b").unwrap();
        if is_asked {
            world.handle(Event::CommandAskedAbout("touch b"));
        }
        fs::write(world.workspace.root.join("b"), "b\n").unwrap();
        world.handle(ending);
        assert_eq!(world.journalled(), usize::from(!is_asked));
    }
}

#[test]
fn a_note_is_kept_until_it_goes_out_or_the_conversation_closes() {
    let world = World::new();
    let conversation = world.session("one");
    conversation.tell("Careful").unwrap();
    assert!(!world.session("two").has_news(true).unwrap());
    assert!(conversation.deliver(true, |_| Ok(false)).unwrap().is_none());
    assert_eq!(conversation.deliver(true, |_| Ok(true)).unwrap().unwrap().texts, ["Careful"]);
    assert!(!conversation.has_news(true).unwrap());
    conversation.tell("Late").unwrap();
    world.handle(Event::Closed);
    assert!(!conversation.has_news(true).unwrap());
}

#[test]
fn a_renamed_task_keeps_its_step_and_only_open_tasks_outlive_the_turn() {
    let world = World::new();
    let report = |key: &str, title: Option<&str>, state| {
        let task = Task { key: key.to_owned(), title: title.map(str::to_owned), state };
        world.handle(Event::Tasks { tasks: vec![task], whole: false });
        world.session("one").run().unwrap().steps
    };
    let first = report("1", Some("Greet"), None)[0].id;
    assert_eq!(report("1", Some("Wave"), Some(StepState::Done))[0].id, first);
    report("2", Some("Leave"), None);
    world.handle(Event::Prompted(None));
    let steps = report("2", None, Some(StepState::Active));
    assert_eq!(
        Vec::from_iter(steps.iter().map(|it| (&*it.title, it.state))),
        [("Leave", StepState::Active)]
    );
}
