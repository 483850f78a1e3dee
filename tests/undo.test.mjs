import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { editor, range } from "./support/lsp.mjs";
import { startTerminal } from "./support/tmux.mjs";
import { tool, world } from "./support/world.mjs";

const sh = (line) => ["exec", "--", "sh", "-c", line];
const changed = (w, id = "r1") => w.json("runs").find((run) => run.id === id).changed;

/** Applies a patch as a run of its own. */
function edit(w, patch) {
  w.ok("approve", w.ok("propose", "--no-wait", { input: patch }));
}

/** Starts a command that runs `before`, and `after` once the returned function is called. */
async function paused(w, before, after = ":") {
  const exec = w.start(sh(`${before}; touch ../began; until [ -e ../go ]; do sleep 0.05; done; ${after}`));
  await w.until(() => w.exists("../began"));
  const finish = async () => {
    w.write("../go", "");
    assert.equal((await exec.done).status, 0, exec.describe());
  };
  return Object.assign(finish, { exec });
}

/** Every name under a folder, with its mode and its bytes or target. */
function tree(w, folder = ".") {
  const describe = (entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isSymbolicLink()) return ["link", fs.readlinkSync(w.path(file))];
    return [fs.statSync(w.path(file)).mode, entry.isFile() ? w.bytes(file).toString("latin1") : tree(w, file)];
  };
  const entries = fs.readdirSync(w.path(folder), { withFileTypes: true });
  return Object.fromEntries(entries.map((entry) => [entry.name, describe(entry)]));
}

function stored(w) {
  const files = fs.readdirSync(w.countersignHome).filter((name) => name.startsWith("store.db"));
  return Buffer.concat(files.map((name) => fs.readFileSync(path.join(w.countersignHome, name))));
}

function refused(w, words, message) {
  const { status, stderr } = w.run(words, "--yes");
  assert.equal(status, 1, stderr);
  assert.match(stderr, message);
}

test("undo reverts one run, and leaves other runs and the developer's files", (t) => {
  const w = world(t, { a: "a\n", b: "b\n" });
  edit(w, "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+A\n");
  w.ok(sh("echo B > b"));
  w.write("notes.txt", "mine\n");
  w.ok("undo", "--yes", "r1");
  assert.deepEqual(["a", "b", "notes.txt"].map((file) => w.read(file)), ["a\n", "B\n", "mine\n"]);
  refused(w, ["undo", "r1"], /already undone/);
});

test("a line added to a file that the run created is a named conflict", (t) => {
  const w = world(t);
  edit(w, "--- /dev/null\n+++ b/n.rs\n@@ -0,0 +1 @@\n+new\n");
  w.write("n.rs", "new\nmine\n");
  refused(w, "undo", /cannot undo run r1: n\.rs was changed after the run wrote it/);
  assert.equal(w.read("n.rs"), "new\nmine\n");
});

test("undo is all or nothing, names each conflict, and can skip them", (t) => {
  const w = world(t, { a: "1\n2\n", b: "1\n2\n", c: "1\n2\n" });
  w.ok(sh("sed -i s/2/two/ a b c"));
  w.write("a", "1\nmine\n");
  w.write("b", "mine\n1\ntwo\n");
  fs.rmSync(w.path("c"));
  const before = tree(w);
  refused(w, "undo", /c was deleted or renamed after the run wrote it; a:2 was changed after/);
  assert.deepEqual(tree(w), before);
  w.ok("undo", "--yes", "--skip", "a", "--skip", "c");
  assert.deepEqual([w.read("a"), w.read("b"), w.exists("c")], ["1\nmine\n", "mine\n1\n2\n", false]);
});

test("with no terminal, what changed during a command is listed and needs --yes", async (t) => {
  const w = world(t, { f: "a\n" });
  const finish = await paused(w, "echo b > f");
  w.write("notes", "mine\n");
  await finish();
  const { status, stderr } = w.run("undo");
  assert.deepEqual([status, w.read("f"), w.read("notes")], [1, "b\n", "mine\n"]);
  assert.match(stderr, / f\n +notes\n[^]*--yes/);
});

test("undo and redo pass over newer runs that changed nothing", (t) => {
  const w = world(t, { f: "a\n" });
  w.ok(sh("echo b > f"));
  w.ok("exec", "true");
  assert.match(w.run("undo", "--yes").stderr, /newest run that changed something is r1: .*echo b/);
  assert.equal(w.read("f"), "a\n");
  assert.match(w.ok("redo"), /Redid run r1/);
});

test("an ignored file that a command deleted or changed is named as not restorable", (t) => {
  const ignored = { "data.db": "1", "local.json": "1", "data/kept": "1", "data/rows": "1", "build/out": "1", "a.log": "1" };
  const w = world(t, { ".gitignore": "data*\nlocal.json\nbuild\n*.log\n", f: "a\n", ...ignored });
  assert.match(w.run(sh("rm -r data.db data/rows build a.log; echo > local.json; echo b > f")).stderr, /data\.db changed too/);
  const lost = ["data/rows", "data.db", "local.json"].map((name) => `${name} is ignored, and cannot be restored`);
  assert.equal(w.ok("undo", "--yes"), ["Undid run r1.", "changed f", ...lost].join("\n    "));
  assert.match(w.ok("runs"), /partly undone/);
});

test("an ignored file that a command moved into view is moved back", (t) => {
  const w = world(t, { ".gitignore": "data*\n", "data.db": "only copy", "data/rows": "rows" });
  w.ok(sh("mv data.db old.db; mv data tables"));
  assert.doesNotMatch(w.ok("undo", "--yes"), /cannot be restored/);
  assert.deepEqual([w.read("data.db"), w.read("data/rows"), w.exists("old.db"), w.exists("tables")], ["only copy", "rows", false, false]);
});

test("undo keeps a copy of each file that a command moved in from outside", async (t) => {
  const outside = { "../logo.png": "logo", "../new.png": "new", "../newer.png": "newer", "../lib/x": "x", "debug.log": "log" };
  const w = world(t, { ".gitignore": "*.log\n", "old.png": "old", ...outside });
  await sleep(50);
  w.ok(sh("mv ../logo.png ../lib .; mv ../new.png old.png; mv debug.log notes"));
  w.ok(sh("mv ../newer.png old.png; mv logo.png icon.png"));
  const [, folder] = w.ok("undo", "--yes", "--since", "r1").match(/moved in from outside is now in (.*)/);
  assert.deepEqual([fs.readdirSync(w.root).sort(), w.read("old.png")], [[".gitignore", "old.png"], "old"]);
  const kept = fs.readdirSync(folder, { recursive: true }).filter((name) => name !== "lib").sort();
  assert.deepEqual(kept.map((name) => `${name}: ${w.read(path.join(folder, name))}`), ["lib/x: x", "logo.png: logo", "notes: log", "old.png: new", "old.png.2: newer"]);
});

test("copies, links, renamed files and the run's own do not count as moved in", async (t) => {
  const w = world(t, { a: "1\n", b: "2\n", "../theirs": "3\n" });
  await sleep(50);
  w.ok(sh("cp -p ../theirs copy; ln a link; mv b c; echo new > ../draft; mv ../draft new"));
  assert.doesNotMatch(w.ok("undo", "--yes"), /moved in/);
  assert.deepEqual(fs.readdirSync(w.root).sort(), ["a", "b"]);
});

test("a change to a file with two names is undone in both", (t) => {
  const w = world(t, { a: "1\n" });
  fs.linkSync(w.path("a"), w.path("b"));
  w.ok(sh("echo 2 >> a"));
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("a"), w.read("b"), fs.statSync(w.path("a")).nlink], ["1\n", "1\n", 2]);
});

test("a run is only partly undone while a skipped file or a discarded buffer keeps its changes", async (t) => {
  const w = world(t, { a: "1\nx\n", b: "1\nx\n" });
  const state = () => w.json("runs").map((run) => [run.undone, run.partly_undone, ...run.changed])[0];
  w.ok(sh("sed -i s/1/2/ a b"));
  w.ok("undo", "--yes", "--skip", "a");
  assert.deepEqual(state(), [false, true, "a"]);
  assert.match(w.ok("runs"), /done, partly undone/);

  const client = await editor(w);
  client.open("a");
  client.type("a", range(2, 0), "typed\n");
  await client.action("a", 0, /^Undo run r1 \(1 file/);
  assert.match((await w.start("undo", "--yes").done).stdout, /in its unsaved buffer/);
  client.reload("a");
  await client.action("a", 0, /^Undo run r1 \(1 file/);
  assert.deepEqual(state(), [false, true, "a"]);
  assert.equal((await w.start("undo", "--yes").done).status, 0);
  assert.deepEqual([state(), w.read("a")], [[true, false], "1\nx\n"]);
});

test("--since takes back a run and all later ones, or nothing, and one redo brings them back", async (t) => {
  const w = world(t, { f: "0\n", g: "g\n" });
  for (const line of ["echo 1 > f", "echo 2 > f", "true", "echo 3 > f; echo G > g"]) w.ok(sh(line));
  const state = () => [w.read("f") + w.read("g"), ...w.json("runs").filter((run) => run.undone).map((run) => run.id)];
  w.write("g", "mine\n");
  refused(w, ["undo", "--since", "r2"], /g:1 was changed/);
  assert.deepEqual(state(), ["3\nmine\n"]);
  w.write("g", "G\n");
  for (const run of [[], ["r2"]]) {
    assert.match(w.ok("undo", "--yes", "--since", "r2"), /^Undid runs r2, r4\./);
    assert.deepEqual(state(), ["1\ng\n", "r4", "r2"]);
    w.ok("redo", run);
    assert.deepEqual(state(), ["3\nG\n"]);
  }
  const client = await editor(w);
  client.open("f");
  await client.action("f", 0, "Go back to before this run");
  await client.command("countersign.undo", { run: "r1", since: true, confirmed: true });
  assert.deepEqual(state(), ["0\ng\n", "r4", "r2", "r1"]);
});

test("an edit keeps a file's extended attributes, and none writes where version control keeps its data", (t) => {
  const w = world(t, { f: "a\n" });
  const [set, get] = ["setfattr", "getfattr"].map((name) => ({ program: path.join(path.dirname(tool("attr")), name) }));
  w.ok("-n", "user.origin", "-v", "here", "f", set);
  edit(w, "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n");
  assert.deepEqual([w.read("f"), w.ok("--only-values", "-n", "user.origin", "f", get)], ["b\n", "here"]);
  for (const file of [".hg/hgrc", "sub/.JJ/config"]) {
    const { status, stderr } = w.run("propose", "--no-wait", { input: `--- /dev/null\n+++ b/${file}\n@@ -0,0 +1 @@\n+x\n` });
    assert.deepEqual([status, /never written/.test(stderr)], [2, true], stderr);
  }
});

test("a later undo reverts what was skipped, and redo takes them back one by one", (t) => {
  const w = world(t, { a: "1\n", b: "1\n", "d/c": "1\n", ".env": "1\n" });
  const files = () => ["a", "b", "d/c"].map((name) => w.read(name).trim()).join("");
  w.ok(sh("sed -i s/1/2/ a b d/c .env"));
  w.ok("undo", "--yes", "--skip", "a", "--skip", "d", "--skip", ".env");
  assert.equal(files(), "212");
  refused(w, ["undo", "--skip", "a", "--skip", "d"], /already undone/);
  w.ok("undo", "--yes", "--skip", "a");
  assert.equal(files(), "211");
  w.ok("undo", "--yes");
  assert.equal(files(), "111");
  refused(w, "undo", /already undone/);
  for (const expected of ["211", "212", "222"]) {
    w.ok("redo");
    assert.equal(files(), expected);
  }
});

for (const [what, line] of Object.entries({
  "an edit and a deletion": "sed -i s/a/b/ f; rm g",
  "bytes that are not text": "printf '\\0\\1' >> image; sed -i s/end/END/ odd",
  "modes and links": "chmod 700 f; ln -sfn g link; rm g; ln -s /nowhere g",
  "new, moved and deleted folders": "mkdir -p n/e/w; echo > n/e/w/f; mv d moved",
  "a folder that becomes a file, and a file that becomes a folder": "rm -r d f; echo > d; mkdir f; echo > f/x",
  "a folder that becomes a link": "mv d real; ln -s real d",
  "a link that becomes a folder": "rm alias; mkdir alias; echo other > alias/x",
  "a change that keeps the size and the time": "touch -r f ../time; echo z > f; touch -r ../time f",
})) {
  test(`without git, undo and redo restore ${what}`, (t) => {
    const odd = Buffer.from("\xEF\xBB\xBFcaf\xE9\r\nend", "latin1");
    const w = world(t, { f: "a\n", g: "g\n", image: "\0", odd, "d/x": "x\n", "d/e/y": "y\n" });
    fs.symlinkSync("f", w.path("link"));
    fs.symlinkSync("d", w.path("alias"));
    const before = tree(w);
    w.ok(sh(line));
    const after = tree(w);
    assert.notDeepEqual(after, before);
    for (let round = 0; round < 2; round++) {
      w.ok("undo", "--yes");
      assert.deepEqual(tree(w), before);
      w.ok("redo");
      assert.deepEqual(tree(w), after);
    }
  });
}

test("changes between commands belong to neither", async (t) => {
  const w = world(t, { f: "1\n", g: "1\n" });
  // Only then does a checkpoint trust the files' times, and not read them again.
  await w.until(() => Date.now() - fs.statSync(w.path("g")).ctimeMs > 2100);
  w.ok("exec", "true");
  w.write("f", "2\n");
  w.ok(sh("echo 3 > f; touch -r g ../time; echo 3 > g; touch -r ../time g"));
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("f"), w.read("g")], ["2\n", "1\n"]);
});

test("a command that edits the ignore rules neither creates nor deletes the files they name", (t) => {
  const w = world(t, { ".gitignore": "build/\n*.log\n", "build/out": "old\n", "a.log": "old\n", "src/f": "a\n" });
  w.ok(sh("printf 'src/\\ndeps/\\n' > .gitignore; echo b > src/f; mkdir deps; touch deps/x src/new b.log"));
  assert.deepEqual(changed(w), [".gitignore", "b.log", "src/f"]);
  w.ok("undo", "--yes");
  assert.deepEqual(["build/out", "a.log", "src/f"].map((file) => w.read(file)), ["old\n", "old\n", "a\n"]);
});

test("ignore rules reach as far as they do in git", (t) => {
  const w = world(t, {
    "../.gitignore": "*\n",
    "../home/.config/git/ignore": "*.swp\n",
    ".git/info/exclude": "private\n",
    ".gitignore": "\uFEFF*.o\r\n!keep.o\r\n",
    "sub/.gitignore": "/local\n",
    "nested/.git/HEAD": "",
  });
  w.ok(sh("touch f.swp private a.o keep.o local sub/local sub/b.o nested/c.o"));
  assert.deepEqual(changed(w), ["keep.o", "local", "nested/c.o"]);
});

test("secrets never reach the store, and undo names what it cannot restore", (t) => {
  const w = world(t, { ".env": "KEY=first-secret\n", "site.pem": "second-secret\n", f: "plain-text\n" });
  w.env.NEW = "third-secret";
  const { stderr } = w.run(sh("echo KEY=$NEW > .env; mv site.pem moved; echo > f; echo > \"$(printf 'caf\\351')\""));
  assert.match(stderr, /Undo does not cover \.env \(usually holds secrets\), site\.pem/);
  assert.match(stderr, /\.env changed too, and undo cannot restore it/);
  const lost = [".env", "caf\uFFFD", "moved", "site.pem"];
  refused(w, "undo", new RegExp(lost.map((name) => `${name} was changed by a command and cannot be restored`).join("; ")));
  w.ok("undo", "--yes", lost.flatMap((name) => ["--skip", name]));
  assert.equal(w.read("f"), "plain-text\n");
  w.ok("exec", "true");
  assert.ok(stored(w).includes("plain-text"));
  assert.ok(!stored(w).includes("-secret"));
});

test("the store keeps one copy of the workspace, however often that changes", (t) => {
  const w = world(t);
  for (let round = 0; round < 8; round++) {
    w.write("data", Buffer.alloc(1 << 20, round));
    w.ok("exec", "true");
  }
  assert.ok(stored(w).length < 4 << 20, `${stored(w).length} bytes`);
});

test("a store inside the workspace is not part of it", (t) => {
  const w = world(t);
  w.env.COUNTERSIGN_HOME = w.path("data");
  w.ok("exec", "touch", "f");
  assert.deepEqual(changed(w), ["f"]);
});

test("undo refuses while the run is live, and leaves out what another run wrote meanwhile", async (t) => {
  const w = world(t, { f: "a\nx\nb\n", g: "g\n" });
  const finish = await paused(w, "sed -i s/a/A/ f", "echo end >> f");
  refused(w, "undo", /it is still live/);
  edit(w, "--- a/f\n+++ b/f\n@@ -2,2 +2,2 @@\n x\n-b\n+B\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-g\n+G\n");
  await finish();
  assert.deepEqual(changed(w), ["f"]);
  w.ok("undo", "--yes", "r1");
  assert.deepEqual([w.read("f"), w.read("g")], ["a\nx\nB\n", "G\n"]);
});

test("what the developer saves in an editor while a command runs survives undo", async (t) => {
  const w = world(t, { "mine.txt": "\uFEFFold\r\n", ".env": "A=1\n", first: "a\nx\nb\n", later: "a\nx\nb\n" });
  const client = await editor(w);
  const files = ["mine.txt", "new.txt", ".env", "first", "later"];
  for (const file of files) client.open(file);
  await client.hover("first", 0);
  const finish = await paused(w, "sed -i s/b/B/ first", "sed -i s/b/B/ later");
  client.reload("first");
  await client.hover("first", 0);
  for (const file of files) {
    client.type(file, range(0, 0), "typed ");
    client.save(file);
  }
  // The server answers in order, so by then it has heard of the saves.
  await client.hover("first", 0);
  await finish();
  assert.deepEqual(changed(w), ["first", "later"]);
  w.ok("undo", "--yes");
  const expected = ["\uFEFFtyped old\r\n", "typed ", "typed A=1\n", "typed a\nx\nb\n", "typed a\nx\nb\n"];
  assert.deepEqual(files.map((file) => w.read(file)), expected);
  assert.ok(!stored(w).includes("A=1"));
});

test("a killed run in an awkward workspace touches no .git, stores little, and names its gaps", async (t) => {
  const w = world(t, { ".gitignore": "deps/\n", f: "a\n", "nested/g": "g\n", "disk.img": "" });
  fs.truncateSync(w.path("disk.img"), 5e9);
  for (let number = 0; number < 3000; number++) w.write(`deps/${number % 30}/${number}`, `ignored-${number}`);
  for (const cwd of [".", "nested"]) w.git("init", "-q", { cwd });
  const { exec } = await paused(w, "echo b > f; rm nested/g; echo >> disk.img; echo inside-git | tee .git/x nested/.git/x");
  const repositories = [tree(w, ".git"), tree(w, "nested/.git")];
  await exec.kill();
  assert.match(exec.stderr, /Undo does not cover disk\.img \(too large\)/);
  refused(w, "undo", /disk\.img was changed by a command and cannot be restored/);
  w.ok("undo", "--yes", "--skip", "disk.img");
  assert.deepEqual([w.read("f"), w.read("nested/g")], ["a\n", "g\n"]);
  assert.deepEqual([tree(w, ".git"), tree(w, "nested/.git")], repositories);
  assert.ok(stored(w).length < 1 << 20);
  for (const text of ["ignored-", "repositoryformatversion", "inside-git\n"]) assert.ok(!stored(w).includes(text), text);
});

test("a killed run is not blamed for what the developer does later, and blocks nobody", async (t) => {
  const w = world(t, { f: "a\n", g: "g\n", mine: "1\n", "docs/old": "old\n" });
  const { exec } = await paused(w, "echo b > f; rm g");
  await exec.kill();
  const killed = Date.now();
  await w.until(() => Date.now() - killed > 1200);
  w.write("mine", "2\n");
  w.write("notes.txt", "mine\n");
  w.ok("exec", "touch", "later");
  assert.deepEqual([changed(w, "r1"), changed(w, "r2")], [["f", "g"], ["later"]]);
  w.ok("undo", "--yes", "r1");
  assert.deepEqual(["f", "g", "mine", "notes.txt"].map((file) => w.read(file)), ["a\n", "g\n", "2\n", "mine\n"]);
});

test("on a terminal, undo lists what commands changed and asks first", async (t) => {
  const w = world(t, { "listed.txt": "a\n" });
  w.ok(sh("echo b > listed.txt"));
  for (const [answer, status, content] of [["\n", 1, "b\n"], ["y\n", 0, "a\n"]]) {
    const terminal = startTerminal(w, ["countersign", "undo"]);
    await terminal.see(/listed\.txt\nRevert them too\?/);
    terminal.type(answer);
    assert.deepEqual([await terminal.ended(), w.read("listed.txt")], [status, content]);
  }
});
