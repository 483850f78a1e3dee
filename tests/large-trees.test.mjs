// What keeps a large repository light: its share of the store, its locks, the backup and watches.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { editor } from "./support/lsp.mjs";
import { change, propose } from "./support/patches.mjs";
import { backUp, kept } from "./support/stored.mjs";
import { binary, world } from "./support/world.mjs";

const source = (name) => Array.from({ length: 300 }, (_, at) => `let ${name}_${at} = compute("${name}", ${at * 7});\n`).join("");
const SOURCES = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`src/${at % 3}/file${at}.js`, source(`value${at}`)]));
const sh = (w, script, options = {}) => w.ok("exec", "--", "sh", "-c", script, options);
const unread = (w, options = {}) => w.json("unread", options).map((file) => file.path).sort();

function query(w, sql, name = "store.db") {
  const database = new DatabaseSync(path.join(w.countersignHome, name));
  try {
    database.exec("PRAGMA busy_timeout = 10000");
    return Object.values(database.prepare(sql).get());
  } finally {
    database.close();
  }
}

const contents = (w, name) => query(w, "SELECT count(*) FROM contents", name)[0];

function repository(t, files = SOURCES) {
  const w = world(t, files);
  for (const words of [["init", "--quiet", "--initial-branch", "main"], ["add", "."], ["commit", "--quiet", "-m", "All"]]) w.git(words);
  return w;
}

/** Puts a `git` on the PATH that first runs `script`, with git's words in `$*`. */
function wrapGit(w, script) {
  const wrapper = path.join(w.base, "bin/git");
  w.write(wrapper, `#!/bin/sh\n${script}\nPATH=\${PATH#*:} exec git "$@"\n`);
  fs.chmodSync(wrapper, 0o755);
  w.addToPath(wrapper);
}

test("a content is stored once, compressed, whichever work trees and runs have it", (t) => {
  const w = repository(t);
  sh(w, "true");
  const bytes = Object.values(SOURCES).join("").length;
  assert.ok(query(w, "SELECT sum(length(bytes)) FROM contents")[0] < bytes / 3);
  assert.deepEqual(kept(w, /value7_3 /), ["store.db: value7_3 "], "the backup has no copies");
  w.git("worktree", "add", "--quiet", "../other");
  sh(w, "cp src/0/file0.js copy.js; rm src/1/file1.js", { cwd: "../other" });
  assert.equal(contents(w), 20);
  backUp(w);
  assert.equal(contents(w, "backup.db"), 2);
  w.ok("undo", "--yes", { cwd: "../other" });
  assert.equal(w.read("../other/src/1/file1.js"), SOURCES["src/1/file1.js"]);
});

test("a copy goes once no work tree has it", (t) => {
  const w = repository(t);
  w.git("worktree", "add", "--quiet", "../other");
  sh(w, "true", { cwd: "../other" });
  for (const edit of ["first", "second"]) {
    w.write("src/0/file0.js", source(edit));
    sh(w, "true");
  }
  assert.equal(contents(w), 22);
  backUp(w);
  assert.equal(contents(w), 21);
  sh(w, "rm src/0/file0.js", { cwd: "../other" });
  w.ok("undo", "--yes", { cwd: "../other" });
  assert.equal(w.read("../other/src/0/file0.js"), SOURCES["src/0/file0.js"]);

  w.write("../other/only-here.js", source("only"));
  sh(w, "true", { cwd: "../other" });
  assert.equal(contents(w), 22);
  w.git("worktree", "remove", "--force", "../other");
  backUp(w);
  assert.equal(contents(w), 21);
});

test("a denied secret that is equal to its sample leaves the sample's copy", (t) => {
  const w = world(t, { ".env.example": "A=1\n" });
  sh(w, "true");
  w.ok("deny", propose(w, "--- /dev/null\n+++ b/.env\n@@ -0,0 +1 @@\n+A=1\n"));
  sh(w, "rm .env.example");
  w.ok("undo", "--yes");
  assert.equal(w.read(".env.example"), "A=1\n");
});

test("a checkout's files are not read from git, but for those that the command edited too", (t) => {
  const w = repository(t);
  w.git("switch", "--quiet", "--create", "far");
  for (const file of Object.keys(SOURCES)) w.write(file, `// far\n${SOURCES[file]}`);
  w.git("commit", "--quiet", "-am", "Far");
  wrapGit(w, `case "$*" in *cat-file*) tee -a ${w.base}/asked | PATH=\${PATH#*:} git "$@"; exit; esac`);
  sh(w, "git switch --quiet main; echo edited >>src/0/file0.js; chmod +x src/1/file1.js");
  assert.deepEqual(unread(w), ["src/0/file0.js", "src/1/file1.js"]);
  const wasRead = (file) => w.read("../asked").includes(w.git("rev-parse", `main:${file}`));
  assert.deepEqual(["src/0/file0.js", "src/2/file2.js"].map(wasRead), [true, false]);
});

test("a folder that is not read again still shows its changed files, and one that gains a name is", async (t) => {
  const w = world(t, { ...SOURCES, ".gitignore": "*.local\n", "src/2/notes.local": "mine\n" });
  // Only a folder that has been still for a moment is remembered.
  await sleep(200);
  sh(w, "echo more >>src/0/file0.js; echo new >src/1/new.js");
  assert.deepEqual(unread(w), ["src/0/file0.js", "src/1/new.js"]);
  w.ok("keep", "--all");
  w.write(".gitignore", "");
  sh(w, "echo more >>src/2/notes.local; mv src/0 src/swap; mv src/1 src/0; mv src/swap src/1");
  w.ok("undo", "--yes");
  assert.deepEqual(["src/2/notes.local", "src/1/new.js"].map((file) => w.read(file)), ["mine\n", "new\n"]);
  assert.equal(w.exists("src/0/new.js"), false);
});

test("while a checkpoint reads one project, another is commented on, changed and checkpointed", async (t) => {
  const w = repository(t, { ...SOURCES, "a.txt": "a\n" });
  w.write("../elsewhere/a.txt", "a\n");
  const [there, held, go] = [{ cwd: "../elsewhere" }, path.join(w.base, "held"), path.join(w.base, "go")];
  const own = propose(w, change("a.txt", 1, "a", "A"));
  wrapGit(w, `case "$*" in *diff-tree*) touch ${held}; until [ -e ${go} ]; do sleep 0.05; done; esac`);
  const commit = "echo more >>src/0/file0.js; git -c user.name=Agent -c user.email=agent@example.invalid commit --quiet -am More";
  const reading = w.start("exec", "--", "sh", "-c", commit);
  await w.until(() => w.exists(held));
  const approving = w.start("approve", own);

  w.ok("comment", "add", "a.txt", "-m", "Remark", there);
  w.ok("approve", w.ok("propose", "--no-wait", { ...there, input: change("a.txt", 1, "a", "B") }), there);
  sh(w, "echo made >made.txt", there);
  w.ok("revert", "--all", there);
  assert.deepEqual([w.read("../elsewhere/a.txt"), w.exists("../elsewhere/made.txt"), w.read("a.txt")], ["B\n", false, "a\n"]);

  w.write(go, "");
  assert.deepEqual([(await reading.done).status, (await approving.done).status], [0, 0]);
  assert.deepEqual([w.read("a.txt"), unread(w)], ["A\n", ["src/0/file0.js"]]);
});

test("a large store is backed up after the command has ended", async (t) => {
  const noise = createHash("shake256", { outputLength: 2 << 20 }).update("noise").digest();
  const w = world(t, { "a.txt": "a\n" });
  w.ok("comment", "add", "a.txt", "-m", "First");
  w.write("noise.bin", noise);
  sh(w, "true");
  const backup = new DatabaseSync(path.join(w.countersignHome, "backup.db"));
  w.defer(() => backup.close());
  // A command that made the backup itself would wait for this lock, and then complain of it.
  backup.exec("BEGIN IMMEDIATE");
  fs.utimesSync(path.join(w.countersignHome, "backup.db"), 0, 0);
  const { status, stderr } = w.run("comment", "add", "a.txt", "-m", "Second");
  backup.exec("ROLLBACK");
  assert.deepEqual([status, stderr.includes("error")], [0, false]);
  await w.until(() => query(w, "SELECT count(*) FROM comments", "backup.db")[0] === 2);
});

test("`runs` lists the newest twenty, and says how to get the rest", (t) => {
  const w = world(t);
  const listed = (...words) => w.ok("runs", ...words).match(/^r\d+/gm);
  for (let run = 0; run < 20; run++) sh(w, "true");
  assert.deepEqual([listed().length, w.run("runs").stderr], [20, ""]);
  sh(w, "true");
  assert.deepEqual([listed().length, listed()[0], listed("--all").length, w.json("runs").length], [20, "r21", 21, 21]);
  assert.match(w.run("runs").stderr, /runs --all/);
});

// The limits are those of a user namespace of the test's own. With one watch, the store has it.
for (const [limit, most] of [["max_inotify_instances", 0], ["max_inotify_watches", 0], ["max_inotify_watches", 1]]) {
  test(`with ${limit} at ${most}, all goes on and the developer is told`, async (t) => {
    const w = world(t, { "a.txt": "one\ntwo\n", "src/b.txt": "b\n" });
    const script = `echo ${most} >/proc/sys/user/${limit} && exec "$@"`;
    const limited = ["--user", "--map-root-user", "sh", "-c", script, "sh", binary];
    const e = await editor(w, { program: "unshare", args: [...limited, "lsp"] });
    const lines = (file) => e.diagnostics(file).map(({ range }) => range.start.line).join();
    w.ok("comment", "add", "a.txt", "--at", 2, "-m", "Remark");
    sh(w, "echo more >>src/b.txt");
    await e.until(() => lines("a.txt") === "1" && lines("src/b.txt") === "1");
    w.write("a.txt", "zero\none\ntwo\n");
    w.write("src/b.txt", "a\nb\nmore\n");
    await e.until(() => lines("a.txt") === "2" && lines("src/b.txt") === "2");
    const told = () => e.received("window/showMessage").filter(({ message }) => /refuses more file watches/.test(message));
    await e.until(() => told().length > 0);
    assert.equal(told().length, 1);
    if (most > 0) return;

    const waiting = w.start(limited, "propose", { program: "unshare", input: change("a.txt", 1, "zero", "0") });
    const { id } = await w.until(() => w.json("pending").find(({ summary }) => summary === "edit a.txt"));
    w.ok("approve", id);
    assert.equal((await waiting.done).status, 0);
    assert.match(w.run(limited, "doctor", { program: "unshare" }).stdout, /refuses more file watches/);
  });
}
