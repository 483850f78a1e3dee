//! These run the real bubblewrap, the pinned one if it can be installed, against files and
//! servers of their own.

use std::{
    env, fs,
    net::TcpListener,
    os::unix::{
        fs::{PermissionsExt, symlink},
        net::UnixListener,
    },
    path::PathBuf,
};

use tempfile::TempDir;

use super::{Protected, Sandbox, Variables, likely_cause};
use crate::command::{
    Outcome, ShellCommand,
    tests::{START_CHILDREN, children_end, children_start},
};

/// A made-up home folder, with the workspace at `home/project`.
struct Machine {
    root: TempDir,
    workspace: PathBuf,
    variables: Variables,
    protected: Protected,
}

impl Machine {
    fn new() -> Self {
        let mut machine = Self::with_real_home();
        machine.variables.insert("HOME".into(), machine.path("home").into());
        machine.variables.retain(|name, _| name == "HOME" || name == "PATH");
        machine
    }

    fn with_real_home() -> Self {
        let root = tempfile::tempdir().unwrap();
        let workspace = root.path().join("home/project");
        fs::create_dir_all(&workspace).unwrap();
        let mut variables: Variables = env::vars_os().collect();
        let install = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/install");
        let printed =
            std::process::Command::new(install).arg("bubblewrap").output().unwrap().stdout;
        if let Some((folder, _)) = String::from_utf8(printed).unwrap().rsplit_once('/') {
            variables
                .insert("PATH".into(), format!("{folder}:{}", env::var("PATH").unwrap()).into());
        }
        Self { root, workspace, variables, protected: Protected::default() }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    /// `path` is relative to the workspace.
    fn write(&self, path: &str, text: &str) {
        let path = self.workspace.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.workspace.join(path)).unwrap()
    }

    fn put_on_path(&mut self, folder: &str) {
        let mut path = self.path(folder).into_os_string();
        path.push(":");
        path.push(&self.variables[std::ffi::OsStr::new("PATH")]);
        self.variables.insert("PATH".into(), path);
    }

    async fn detect(&self) -> countersign_workspace::Result<Sandbox> {
        Sandbox::detect_with(&self.workspace, self.variables.clone()).await
    }

    async fn inside(&self, line: &str) -> Outcome {
        let sandbox = self.detect().await.unwrap();
        let command = ShellCommand {
            add_variables: &[("COUNTERSIGN_RUN", "7")],
            ..ShellCommand::new(line, &self.workspace)
        };
        sandbox.run(command, &self.protected).await.unwrap()
    }

    async fn passes(&self, line: &str) -> String {
        let outcome = self.inside(line).await;
        assert!(outcome.succeeded(), "{line}: {outcome:?}");
        outcome.output
    }

    /// Returns the reason for which the sandbox is blamed.
    async fn fails(&self, line: &str) -> Option<&'static str> {
        let outcome = self.inside(line).await;
        assert!(!outcome.succeeded() && !outcome.output.contains("bwrap:"), "{line}: {outcome:?}");
        likely_cause(&outcome)
    }

    async fn outside(&self, line: &str) {
        let outcome = ShellCommand::new(line, &self.workspace).run().await.unwrap();
        assert!(outcome.succeeded(), "{line}: {outcome:?}");
    }
}

#[tokio::test]
async fn only_writes_to_the_workspace_last() {
    let machine = Machine::new();
    machine.write("../notes", "mine");
    machine.passes("echo new > made; echo lost > ~/notes; echo lost > ../../x; mktemp").await;
    assert_eq!((machine.read("made"), machine.read("../notes")), ("new\n".into(), "mine".into()));
    assert!(!machine.path("x").exists());
}

#[tokio::test]
async fn read_only_paths_cannot_be_changed_moved_or_replaced() {
    let mut machine = Machine::new();
    let files = [".git/config", "vendor/lib/.git/HEAD", "crate/build.rs", "scripts/env"];
    files.iter().for_each(|file| machine.write(file, "kept"));
    symlink("scripts/env", machine.workspace.join(".envrc")).unwrap();
    let listed = [".git", "vendor/lib/.git", "crate/build.rs", ".envrc", "missing"];
    machine.protected.read_only = listed.map(PathBuf::from).into();
    for line in [
        "echo x > .git/config",
        "mkdir .git/hooks",
        "mv .git old",
        "rm -r vendor/lib/.git",
        "mv vendor other",
        "sed -i s/kept/x/ crate/build.rs",
        "ln crate/build.rs alias",
        "echo x >> .envrc",
    ] {
        let reason = machine.fails(line).await;
        assert!(reason.is_some_and(|reason| reason.contains("protected path")), "{line}");
    }
    files.iter().for_each(|file| assert_eq!(machine.read(file), "kept"));
    assert_eq!(machine.passes("touch crate/lib.rs; cat .git/config").await, "kept");
    assert!(!machine.workspace.join("missing").exists());
}

#[tokio::test]
async fn secrets_and_the_store_cannot_be_read() {
    let mut machine = Machine::new();
    let hidden = [".env", "app/key.pem", ".store/data", ".vscode/.env", "../tools/share/store/a"];
    let unlisted = [
        "../.ssh/id_ed25519",
        "../.npmrc",
        "../.cargo/credentials.toml",
        "../.local/share/keyrings/login",
        "../../elsewhere/file",
    ];
    hidden.iter().chain(&unlisted).for_each(|file| machine.write(file, "hunter2"));
    machine.write("../.cargo/config.toml", "[registry]\ntoken = 'hunter2'");
    machine.write("../.cargo/registry/crate", "cached");
    machine.write("../tools/bin/tool", "#!/bin/sh\ncat ~/tools/share/data");
    machine.write("../tools/share/data", "tool ");
    machine.write("../.local/bin/other", "");
    // Neither a link that a command left nor a careless PATH widens the view.
    symlink("../.ssh", machine.workspace.join("bin")).unwrap();
    for folder in ["home/tools/bin", "home/.local/bin", "home/project/bin", "home", ""] {
        machine.put_on_path(folder);
    }
    let listed = [".env", "app/key.pem", ".store", ".vscode/.env", "../tools/share/store"];
    machine.protected.hidden = listed.map(PathBuf::from).into();
    machine.protected.read_only = vec![".vscode".into(), "bin".into(), ".store/data".into()];

    assert_eq!(machine.passes("tool; cat ~/.cargo/registry/crate").await, "tool cached");
    assert_eq!(machine.passes("grep -Rls hunter2 ../..; true").await, "");
    assert!(machine.fails("cat .env").await.is_some());
    for line in ["echo x > .env", "rm .env", "touch .store/new", "touch ~/.cargo/registry/x"] {
        machine.fails(line).await;
    }
    hidden.iter().for_each(|file| assert_eq!(machine.read(file), "hunter2"));
}

#[tokio::test]
async fn the_environment_holds_only_known_variables() {
    let mut machine = Machine::new();
    machine.variables.insert("DATABASE_URL".into(), "hunter2".into());
    machine.variables.insert("LC_TIME".into(), "C".into());
    let seen = machine.passes("env; cat /proc/[0-9]*/environ; true").await;
    assert!(seen.contains("LC_TIME=C") && seen.contains("COUNTERSIGN_RUN=7"), "{seen}");
    assert!(!seen.contains("hunter2") && !seen.contains("CARGO_MANIFEST_DIR"), "{seen}");
}

#[tokio::test]
async fn servers_and_sockets_outside_cannot_be_reached() {
    let machine = Machine::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let _agent = UnixListener::bind(machine.path("agent.sock")).unwrap();
    for line in [connect.as_str(), "test -S ../../agent.sock"] {
        machine.outside(line).await;
        machine.fails(line).await;
    }
    assert_eq!(machine.fails(&connect).await, Some("it needs a service outside the sandbox"));
}

#[tokio::test]
async fn root_keeps_no_privileges() {
    let check = "grep CapEff /proc/self/status; test ! -w /proc/sys/kernel/core_pattern";
    assert_eq!(Machine::new().passes(check).await, "CapEff:\t0000000000000000\n");
}

#[tokio::test]
async fn dropping_the_future_ends_sandboxed_children() {
    let machine = Machine::new();
    let line = format!("{START_CHILDREN}; wait");
    tokio::select! {
        outcome = machine.inside(&line) => panic!("{outcome:?}"),
        () = children_start(&machine.workspace) => {}
    }
    children_end(&machine.workspace).await;
}

#[tokio::test]
async fn a_home_folder_behind_a_link_works() {
    let mut machine = Machine::new();
    machine.write("../.cargo/registry/crate", "cached");
    machine.write("../.npmrc", "hunter2");
    symlink("home", machine.path("linked")).unwrap();
    machine.variables.insert("HOME".into(), machine.path("linked").into());
    machine.workspace = machine.path("linked/project");
    assert_eq!(machine.passes("cat ~/.cargo/registry/crate; test ! -e ~/.npmrc").await, "cached");
}

#[tokio::test]
async fn git_reads_the_history_of_a_linked_worktree() {
    let machine = Machine::new();
    let commit = "git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit \
        --allow-empty -m first";
    let setup =
        format!("git init ../main && cd ../main && {commit} && git worktree add ../project");
    machine.outside(&setup).await;
    assert_eq!(machine.passes("git status --short && git log --format=%s").await, "first\n");
    assert!(machine.fails(commit).await.is_some());
}

#[tokio::test]
async fn detection_says_why_there_is_no_sandbox() {
    let mut machine = Machine::new();
    machine.variables.insert("PATH".into(), "".into());
    machine.write("bin/bwrap", "#!/bin/sh\n");
    machine.put_on_path("home/project/bin");
    assert_eq!(machine.detect().await.unwrap_err().cause, "bubblewrap (`bwrap`) is not on PATH");

    // Written by a child: a file that this process has just had open may be too busy to run.
    let script = r"#!/bin/sh\necho bwrap: no namespaces >&2; exit 1\n";
    machine.outside(&format!("printf '{script}' > ../../bwrap; chmod +x ../../bwrap")).await;
    machine.put_on_path("");
    assert!(machine.detect().await.unwrap_err().cause.ends_with("here: bwrap: no namespaces"));

    machine.workspace = machine.path("home");
    assert!(machine.detect().await.unwrap_err().cause.ends_with("home, in the workspace"));
}

#[tokio::test]
async fn cargo_test_passes_with_a_fetched_dependency() {
    let machine = Machine::with_real_home();
    let manifest = "[package]\nname = 'sample'\nedition = '2021'\n[dependencies]\nitoa = '1'\n";
    let test = "#[test] fn formats() { assert_eq!(itoa::Buffer::new().format(42), \"42\"); }";
    machine.write("Cargo.toml", manifest);
    machine.write("src/lib.rs", test);
    // Countersign depends on this crate too, so it is in the cache.
    machine.outside("cargo fetch --offline").await;
    assert!(machine.passes("cargo test").await.contains("test formats ... ok"));

    machine.write("src/lib.rs", &test.replace("(42)", "(41)"));
    assert_eq!(machine.fails("cargo test --lib").await, None);
    machine.write("Cargo.toml", &format!("{manifest}never-fetched = '1'"));
    assert_eq!(machine.fails("cargo test").await, Some("it needs the network"));
}

#[tokio::test]
async fn a_rust_toolchain_outside_the_home_folder_works() {
    let mut machine = Machine::new();
    for (name, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let usual = env::home_dir().unwrap().join(usual).into_os_string();
        machine.variables.insert(name.into(), env::var_os(name).unwrap_or(usual));
    }
    assert!(machine.passes("cargo --version").await.starts_with("cargo "));
}

#[tokio::test]
async fn npm_test_passes_with_an_installed_dependency() {
    let mut machine = Machine::with_real_home();
    let manifest =
        r#"{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}"#;
    let test = "require('node:test')('knows numbers', () => \
        require('node:assert').ok(require('is-number')('42')))";
    machine.write("package.json", manifest);
    machine.write("a.test.js", test);
    machine.outside("npm install --prefer-offline --ignore-scripts --no-audit --no-fund").await;
    machine.write(".npmrc", "");
    machine.protected.hidden.push(".npmrc".into());
    assert!(machine.passes("npm test").await.contains("knows numbers"));
    assert_eq!(machine.fails("npm install is-odd").await, Some("it needs the network"));
}
