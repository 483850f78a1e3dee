//! A real store and a real workspace, for the tests of this crate.

use std::fs;
use std::path::PathBuf;

use countersign_workspace::process::Process;
use countersign_workspace::{Home, Workspace};

use crate::runs::{NewRun, RunKind};
use crate::{Peer, RunId};

pub struct World {
    pub peer: Peer,
    pub workspace: Workspace,
    _folder: tempfile::TempDir,
}

impl World {
    /// A workspace whose file `f` holds these words, one to a line.
    pub fn new(words: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        fs::create_dir(&workspace.root).unwrap();
        let peer = Peer::open(Home::at(&folder.path().join("home")).unwrap()).unwrap();
        let world = Self { peer, workspace, _folder: folder };
        world.write("f", words);
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.workspace.root.join(name)
    }

    pub fn write(&self, name: &str, words: &str) {
        fs::write(self.path(name), lines(words)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        let text = fs::read_to_string(self.path(name)).unwrap();
        text.lines().collect::<Vec<_>>().join(" ")
    }

    /// Starts a turn of an agent that lives as long as the test.
    pub fn start(&self) -> RunId {
        let kind = RunKind::Turn { process: Process::this() };
        self.peer.runs().start(NewRun::new(&self.workspace, kind, "test", "")).unwrap().id
    }
}

pub fn lines(words: &str) -> Vec<u8> {
    words.split(' ').flat_map(|word| format!("{word}\n").into_bytes()).collect()
}
