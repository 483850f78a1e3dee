//! Random histories on a real store and real git. Each line's text tells who wrote it, which
//! Countersign does not know. After every step, the unread diff must add exactly the agents' lines
//! that are in the files and were not kept, and remove only what an agent removed.
//!
//! `HISTORIES=1000..3000 cargo test --workspace --test unread` runs other seeds.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use countersign_review::changes::ChangedFile;
use countersign_review::runs::{NewRun, RunKind, Status};
use countersign_review::undo::UndoOptions;
use countersign_review::unread::HunkRef;
use countersign_review::{Peer, RunId};
use countersign_workspace::process::Process;
use countersign_workspace::{ErrorKind, Home, Workspace};

const FILES: [&str; 3] = ["a", "b", "c"];
const STEPS: usize = 25;

type Lines = BTreeSet<String>;

struct History {
    peer: Peer,
    workspace: Workspace,
    random: u64,
    lines_made: usize,
    runs: Vec<RunId>,
    /// The agents' lines that were kept, by each keep or revert that stands.
    decisions: Vec<Lines>,
    /// Every line that an agent removed.
    removed: Lines,
    /// Known lines that an agent removed, since when only agents have changed their file.
    owed: BTreeMap<String, String>,
    log: Vec<String>,
    _folder: tempfile::TempDir,
}

#[test]
fn the_unread_diff_is_exactly_what_agents_wrote_and_nobody_kept() {
    let seeds = std::env::var("HISTORIES").unwrap_or_else(|_| "0..40".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let fails = |seed: &u64| {
        let play = || {
            let mut history = History::new(*seed);
            for _ in 0..STEPS {
                history.step();
                history.check();
            }
        };
        std::panic::catch_unwind(play).is_err()
    };
    let failed = Vec::from_iter((first.parse().unwrap()..end.parse().unwrap()).filter(fails));
    assert_eq!(failed, [0; 0]);
}

impl History {
    fn new(seed: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        fs::create_dir(&workspace.root).unwrap();
        let mut history = Self {
            peer: Peer::open(Home::at(&folder.path().join("home")).unwrap()).unwrap(),
            workspace,
            random: seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1,
            lines_made: 0,
            runs: Vec::new(),
            decisions: Vec::new(),
            removed: Lines::new(),
            owed: BTreeMap::new(),
            log: vec![format!("seed {seed}")],
            _folder: folder,
        };
        for name in &FILES[..2] {
            let lines = Vec::from_iter((0..12).map(|_| history.line("developer")));
            fs::write(history.workspace.root.join(name), lines.join("\n") + "\n").unwrap();
        }
        history.git(
            "git init -qb one --template= && git add -A && git commit -qm x && git branch two",
        );
        history
    }

    fn step(&mut self) {
        const COMMIT: &str = "git add -A; git commit -qm x";
        const OTHER: &str =
            "$(git branch --format '%(refname:short)' | grep -vx $(git branch --show-current))";
        match self.below(20) {
            0..6 => self.agent_edits(),
            6..9 => {
                let name = self.edit("developer");
                self.owed.retain(|_, file| file != name);
            }
            9..11 => self.decide(true),
            11 => self.decide(false),
            12 => self.take_back(),
            13..15 => self.undo_or_redo(),
            15 => self.anyone_runs(COMMIT),
            16..18 => self.anyone_runs(&format!("{COMMIT}; git switch -q {OTHER}")),
            18 => self.anyone_runs(&format!("{COMMIT}; git rebase -q {OTHER} || git rebase --abort")),
            _ if !self.workspace.root.join(".git/refs/stash").exists() => {
                self.anyone_runs("git stash -uq");
            }
            _ => self.git(&format!(
                "{COMMIT}; git stash pop -q || {{ git reset -q --hard; git clean -fdq; git stash drop -q; }}"
            )),
        }
    }

    fn check(&self) {
        let (files, present) = (self.unread(), self.present());
        let [added, removed] = ['+', '-'].map(|sign| lines_of(&files, sign));
        let story = || {
            let diffs = files.iter().flat_map(|file| &file.hunks).map(|hunk| &*hunk.diff);
            format!("{}\n{}", self.log.join("\n"), String::from_iter(diffs))
        };
        let unread = present.iter().filter(|line| line.starts_with("agent") && !self.is_kept(line));
        assert_eq!(added, unread.cloned().collect(), "{}", story());
        assert!(removed.is_subset(&self.removed) && removed.is_disjoint(&present), "{}", story());
        assert!(
            self.owed.keys().all(|line| removed.contains(line)),
            "{:?}\n{}",
            self.owed,
            story()
        );
    }

    fn agent_edits(&mut self) {
        let kind = RunKind::Turn { process: Process::this() };
        let run =
            self.peer.runs().start(NewRun::new(&self.workspace, kind, "test", "")).unwrap().id;
        for _ in 0..=self.below(2) {
            let checkpoint = self.peer.checkpoints().begin(run, "edit").unwrap();
            let (before, name) = (self.present(), self.edit("agent"));
            self.peer.checkpoints().finish(checkpoint).unwrap();
            for line in before.difference(&self.present()) {
                self.removed.insert(line.clone());
                if !line.starts_with("agent") || self.is_kept(line) {
                    self.owed.insert(line.clone(), name.to_owned());
                }
            }
        }
        self.runs.push(self.peer.runs().end(run, Status::Done, None).unwrap().id);
    }

    /// Changes, adds and removes a few lines of one file, or deletes it, and returns its name.
    fn edit(&mut self, author: &str) -> &'static str {
        let name = FILES[self.below(FILES.len())];
        let path = self.workspace.root.join(name);
        let mut lines = Vec::from_iter(self.text(name).lines().map(str::to_owned));
        for _ in 0..=self.below(3) {
            let start = self.below(lines.len() + 1);
            let end = (start + self.below(3)).min(lines.len());
            let new = Vec::from_iter((0..self.below(4)).map(|_| self.line(author)));
            lines.splice(start..end, new);
        }
        match self.below(25) {
            0 => drop(fs::remove_file(path)),
            _ => fs::write(path, String::from_iter(lines.iter().map(|it| format!("{it}\n"))))
                .unwrap(),
        }
        self.note(&format!("{author} edits {name}"));
        name
    }

    fn decide(&mut self, keeps: bool) {
        let files = self.unread();
        let hunks =
            Vec::from_iter(files.iter().flat_map(|file| HunkRef::all_of(file).zip(&file.hunks)));
        let Some((id, hunk)) = hunks.get(self.below(hunks.len().max(1))).cloned() else { return };
        let [added, removed] = ['+', '-'].map(|sign| named(hunk.lines(sign)));
        let mut expected = self.present();
        if keeps {
            self.peer.unread().keep(&self.workspace, &[id]).unwrap();
        } else {
            self.peer.unread().revert(&self.workspace, &[id], None).unwrap();
            expected = &(&expected - &added) | &removed;
        }
        self.note(&format!("{} -{removed:?} +{added:?}", if keeps { "keep" } else { "revert" }));
        assert_eq!(self.present(), expected, "{}", self.log.join("\n"));
        self.owed.retain(|line, _| !removed.contains(line));
        self.decisions.push(if keeps { added } else { Lines::new() });
    }

    fn take_back(&mut self) {
        match self.peer.unread().take_back(&self.workspace, None) {
            Ok(_) => drop(self.decisions.pop()),
            Err(error) => assert_eq!(error.kind, ErrorKind::Conflict, "{error}"),
        }
        self.owed.clear();
        self.note("take back");
    }

    fn undo_or_redo(&mut self) {
        let back = self.below(3);
        let Some(&run) = self.runs.iter().nth_back(back) else { return };
        let (undo, options) = (self.peer.undo(), UndoOptions::default());
        if let Err(error) = undo.redo(run, &options).or_else(|_| undo.run(run, &options)) {
            return assert_eq!(error.kind, ErrorKind::Conflict, "{error}");
        }
        self.owed.clear();
        self.note(&format!("undo or redo {run}"));
    }

    /// Half of the time an agent runs this, in a checkpoint. It is none of the agent's work.
    fn anyone_runs(&mut self, line: &str) {
        if self.log.len().is_multiple_of(2) {
            return self.git(line);
        }
        let kind = RunKind::Turn { process: Process::this() };
        let run =
            self.peer.runs().start(NewRun::new(&self.workspace, kind, "test", "")).unwrap().id;
        let checkpoint = self.peer.checkpoints().begin(run, line).unwrap();
        self.git(line);
        let entry = self.peer.checkpoints().finish(checkpoint).unwrap();
        assert!(entry.is_none(), "{entry:?}\n{}", self.log.join("\n"));
        self.peer.runs().end(run, Status::Done, None).unwrap();
    }

    fn git(&mut self, line: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&self.workspace.root);
        shell.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        for who in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{who}_NAME"), "x")
                .env(format!("GIT_{who}_EMAIL"), "x@example.com");
        }
        shell.output().unwrap();
        assert!(self.workspace.root.join(".git/refs/heads/two").exists());
        self.owed.clear();
        self.note(line);
    }

    /// One line in five is a brace, which has twins and no author.
    fn line(&mut self, author: &str) -> String {
        self.lines_made += 1;
        if self.below(5) == 0 { "}".to_owned() } else { format!("{author}{}", self.lines_made) }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random ^= self.random << 13;
        self.random ^= self.random >> 7;
        self.random ^= self.random << 17;
        (self.random >> 16) as usize % limit
    }

    fn note(&mut self, what: &str) {
        let texts =
            FILES.map(|name| format!("\n    {name}: {}", self.text(name).replace('\n', " ")));
        self.log.push(format!("{what}{}", texts.concat()));
    }

    fn is_kept(&self, line: &String) -> bool {
        self.decisions.iter().any(|kept| kept.contains(line))
    }

    fn unread(&self) -> Vec<ChangedFile> {
        self.peer.unread().list(&self.workspace, &[]).unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.workspace.root.join(name)).unwrap_or_default()
    }

    fn present(&self) -> Lines {
        named(FILES.map(|name| self.text(name)).concat().lines())
    }
}

fn lines_of(files: &[ChangedFile], sign: char) -> Lines {
    named(files.iter().flat_map(|file| &file.hunks).flat_map(|hunk| hunk.lines(sign)))
}

fn named<'a>(lines: impl Iterator<Item = &'a str>) -> Lines {
    lines.filter(|line| *line != "}").map(str::to_owned).collect()
}
