//! Random histories on real git, after which undo must remove the agent's edits and no others.
//!
//! Each edit has a line or a file to itself, so the files show which edits they hold.
//! `HISTORIES=0..2000` chooses other seeds than the quick ones.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use countersign_review::runs::{NewRun, RunKind, Status};
use countersign_review::undo::UndoOptions;
use countersign_review::{Peer, RunId};
use countersign_workspace::process::Process;
use countersign_workspace::{Hash, Home, Workspace};

#[test]
fn undo_removes_the_agents_edits_and_no_others() {
    let seeds = std::env::var("HISTORIES").unwrap_or("0..40".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut refused = 0;
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut history = History::new(seed);
        for _ in 0..3 + history.below(4) {
            history.turn();
        }
        refused += usize::from(history.check_undo());
    }
    println!("{seeds}: in {refused}, undo first refused because work was put away");
}

const EDITS: usize = 60;

/// The edits that are made in a set of files, by number.
type Edits = BTreeSet<usize>;
type Files = BTreeMap<String, String>;

/// The files with these edits. Every tenth makes a file, and the one after it deletes one.
fn files(edits: &Edits) -> Files {
    let mut files = Files::new();
    for edit in 0..EDITS {
        let (name, text) = match (edit % 10, edits.contains(&edit)) {
            (0, false) | (1, true) => continue,
            (0 | 1, _) => (format!("folder{}/file{edit}", edit % 4), format!("only {edit}\n")),
            (kind, is_made) => {
                let line = match (kind % 3, is_made) {
                    (0, false) | (1, true) => String::new(),
                    (_, false) => format!("old {edit}\n"),
                    (_, true) => format!("new {edit}\n"),
                };
                (format!("text{}", edit % 2), format!("before {edit}\n{line}after {edit}\n"))
            }
        };
        files.entry(name).or_default().push_str(&text);
    }
    files
}

/// The edits that a tree with these lines holds.
fn edits_in(text: &str) -> Edits {
    let lines: BTreeSet<_> = text.lines().collect();
    let has = |word: &str, edit: usize| lines.contains(&*format!("{word} {edit}"));
    let is_made = |&edit: &usize| match edit % 10 {
        0 => has("only", edit),
        1 => !has("only", edit),
        kind if kind % 3 == 1 => !has("old", edit),
        _ => has("new", edit),
    };
    (0..EDITS).filter(is_made).collect()
}

struct History {
    peer: Peer,
    workspace: Workspace,
    run: RunId,
    seed: u64,
    draws: u64,
    unused: Vec<usize>,
    agents: Edits,
    colleagues: Edits,
    /// The uncommitted edits that the agent threw away.
    thrown_away: Edits,
    log: Vec<String>,
    _folder: tempfile::TempDir,
}

impl History {
    fn new(seed: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::at(&folder.path().join("project")).unwrap();
        fs::create_dir(&workspace.root).unwrap();
        let peer = Peer::open(Home::at(&folder.path().join("home")).unwrap()).unwrap();
        let kind = RunKind::Turn { process: Process::this() };
        let run = peer.runs().start(NewRun::new(&workspace, kind, "test", "")).unwrap().id;
        let mut history = Self {
            peer,
            workspace,
            run,
            seed,
            draws: 0,
            unused: Vec::from_iter(0..EDITS),
            agents: Edits::new(),
            colleagues: Edits::new(),
            thrown_away: Edits::new(),
            log: Vec::new(),
            _folder: folder,
        };
        history.git("init -q --template= -b main");
        history.publish("\nreset refs/heads/main\nfrom :1\n\nreset refs/heads/side\nfrom :1\n", "");
        history.git("reset --hard");
        history
    }

    /// What a colleague, the developer and one of the agent's commands do next.
    fn turn(&mut self) {
        if self.below(2) == 0 {
            let edit = self.fresh_edit();
            self.log.push(format!("a colleague commits {edit}"));
            self.colleagues.insert(edit);
            self.publish("", "from refs/heads/upstream^0\n");
        }
        for _ in 0..self.below(3) {
            if self.below(3) == 0 {
                self.use_git();
            } else {
                self.edit();
            }
        }
        self.log.push("the agent's command begins".into());
        let checkpoint = self.peer.checkpoints().begin(self.run, "command").unwrap();
        if self.below(6) == 0
            && let Some(uncommitted) = self.uncommitted_and_nowhere_else()
        {
            self.thrown_away.extend(uncommitted);
            let reset = ["reset --hard", "reset --hard HEAD~"][self.below(2)];
            self.git(reset).or_else(|| self.git("reset --hard"));
            self.git("clean -fd");
        }
        for _ in 0..1 + self.below(4) {
            if self.below(5) < 2 {
                let edit = self.edit();
                self.agents.insert(edit);
            } else {
                self.use_git();
            }
        }
        self.peer.checkpoints().finish(checkpoint).unwrap();
        self.log.push("the agent's command ends".into());
    }

    fn use_git(&mut self) {
        const COMMANDS: [&str; 20] = [
            "add -A; commit -m work",
            "add -A; commit -m work",
            "commit -am work",
            "commit -m work text0",
            "rev-parse HEAD~; commit -a --amend -m work",
            "stash",
            "stash -u",
            // Git logs nothing for the very same stash in the same second, so each is numbered.
            "stash push -m# text1",
            "stash pop",
            "stash pop",
            "stash apply",
            "switch side",
            "switch main",
            "stash; switch side; stash pop",
            "pull --rebase --autostash . upstream",
            "rebase --autostash main",
            "merge --autostash --no-edit upstream",
            "rev-parse upstream~; cherry-pick --keep-redundant-commits upstream",
            "reset --soft HEAD~",
            "reset HEAD~",
        ];
        for command in COMMANDS[self.below(COMMANDS.len())].split("; ") {
            if self.git(&command.replace('#', &self.log.len().to_string())).is_none() {
                // An untracked file can be in a rebase's way.
                if command.contains("rebase") {
                    self.git("rebase --abort");
                }
                break;
            }
        }
    }

    /// Returns whether undo had to be refused at first.
    fn check_undo(&mut self) -> bool {
        self.peer.runs().end(self.run, Status::Done, None).unwrap();
        let journalled = self.journalled();
        let own = &self.agents | &self.thrown_away;
        assert_eq!(journalled, own, "{}", self.describe());
        if own.is_empty() {
            return false;
        }
        let undo = |history: &Self| history.peer.undo().run(history.run, &UndoOptions::default());
        let mut before = self.edits();
        let missing = &(&self.agents - &self.thrown_away) - &before;
        let is_put_away = !missing.is_empty() && !missing.is_disjoint(&self.put_away());
        if is_put_away {
            let cause = undo(self).err().unwrap_or_else(|| panic!("{}", self.describe())).cause;
            let names_place = cause.contains("in the stash") || cause.contains("on the branch");
            assert!(names_place && self.edits() == before, "{cause}\n{}", self.describe());
            self.gather();
            before = self.edits();
        }
        undo(self).unwrap_or_else(|error| panic!("{error}\n{}", self.describe()));
        let expected = &(&before | &self.thrown_away) - &self.agents;
        assert_eq!(self.edits(), expected, "{}", self.describe());
        assert_eq!(self.read(), files(&expected), "{}", self.describe());
        is_put_away
    }

    /// The edits that the journal's writes make or take back.
    fn journalled(&self) -> Edits {
        let entries = self.peer.journal().history(self.run).unwrap().standing;
        let writes = entries.into_iter().flat_map(|entry| entry.writes);
        let changed = writes.flat_map(|write| {
            let [before, after] = [write.before, write.after].map(|side| {
                let content = self.peer.load(&side).unwrap().map(|file| file.content);
                edits_in(&String::from_utf8(content.unwrap_or_default()).unwrap())
            });
            &before ^ &after
        });
        changed.collect()
    }

    /// Git could bring back any other edit in the same command, which would then have lost nothing.
    fn uncommitted_and_nowhere_else(&mut self) -> Option<Edits> {
        let uncommitted = &self.edits() - &edits_in(&self.git("grep -h . HEAD").unwrap());
        uncommitted.is_disjoint(&(&self.put_away() | &self.colleagues)).then_some(uncommitted)
    }

    /// The edits that a branch or a stash holds.
    fn put_away(&mut self) -> Edits {
        let mut all = Edits::new();
        for branch in ["main", "side"] {
            all.extend(edits_in(&self.git(&format!("grep -h . {branch}")).unwrap()));
        }
        for stash in self.git("stash list --format=%H").unwrap().lines() {
            let [base, tip] =
                ["^", ""].map(|end| self.git(&format!("grep -h . {stash}{end}")).unwrap());
            let untracked = self.git(&format!("grep -h . {stash}^3")).unwrap_or_default();
            all.extend(&edits_in(&(tip + &untracked)) - &edits_in(&base));
        }
        all
    }

    /// The developer brings all branches and stashes together.
    fn gather(&mut self) {
        let stashes = self.git("stash list").unwrap().lines().count();
        let merges = ["merge --no-edit main", "merge --no-edit side"].map(String::from);
        for command in (0..stashes).map(|at| format!("stash apply {at}")).chain(merges) {
            for command in ["add -A", "commit -m all", &command] {
                self.git(command);
            }
        }
    }

    fn edit(&mut self) -> usize {
        let (edit, mut edits) = (self.fresh_edit(), self.edits());
        self.log.push(format!("edit {edit}"));
        let old = files(&edits);
        edits.insert(edit);
        let new = files(&edits);
        for name in old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)) {
            let path = self.workspace.root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            new.get(name)
                .map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it))
                .unwrap();
        }
        edit
    }

    /// Commits the colleagues' edits to the branch `upstream`.
    fn publish(&mut self, then: &str, parent: &str) {
        let mut script = format!(
            "commit refs/heads/upstream\nmark :1\ncommitter C <c@example.invalid> 1 +0000\ndata 0\n{parent}deleteall\n"
        );
        for (name, text) in files(&self.colleagues) {
            script += &format!("M 644 inline {name}\ndata {}\n{text}", text.len());
        }
        let mut git = self.command("fast-import --quiet").stdin(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all((script + then).as_bytes()).unwrap();
        assert!(git.wait().unwrap().success());
    }

    /// What git prints, unless it refuses.
    fn git(&mut self, words: &str) -> Option<String> {
        let output = self.command(words).output().unwrap();
        self.log.push(format!("git {words} ({})", output.status));
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    fn command(&self, words: &str) -> Command {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        for setting in ["user.name=A", "user.email=a@example.invalid", "maintenance.auto=false"] {
            git.args(["-c", setting]);
        }
        git.args(words.split(' ')).current_dir(&self.workspace.root);
        git
    }

    fn read(&self) -> Files {
        let entries = Workspace::walk(&self.workspace.root).standard_filters(false).build();
        let read = |path: &_| Some((self.workspace.name(path), fs::read_to_string(path).ok()?));
        entries.flatten().filter_map(|entry| read(entry.path())).collect()
    }

    fn edits(&self) -> Edits {
        edits_in(&String::from_iter(self.read().into_values()))
    }

    fn fresh_edit(&mut self) -> usize {
        let at = self.below(self.unused.len());
        self.unused.swap_remove(at)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.draws += 1;
        let hash = Hash::of(format!("{} {}", self.seed, self.draws).as_bytes());
        usize::from_str_radix(&hash.0[..6], 16).unwrap() % limit
    }

    fn describe(&self) -> String {
        format!("seed {}:\n{}", self.seed, self.log.join("\n"))
    }
}
