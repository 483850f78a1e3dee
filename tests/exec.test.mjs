import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { editor } from "./support/lsp.mjs";
import { startTerminal } from "./support/tmux.mjs";
import { world } from "./support/world.mjs";

const sh = (line) => ["exec", "--", "sh", "-c", line];
const runs = (w) => w.json("runs").map(({ status, changed }) => [status, ...changed]);
const hunks = (w) =>
  w.json("pending").map(({ hunks }) => hunks.filter((hunk) => hunk.verdict === "waiting").map((hunk) => `${hunk.path}:${hunk.line}`));
const isRunning = (w, file) => /^[^Z]/.test(w.run("-o", "stat=", "-p", w.read(file).trim(), { program: "ps" }).stdout);
const started = (w, file) => w.until(() => w.read(file).endsWith("\n"));
const WAIT = "until [ -e ../go ]; do sleep 0.05; done";

test("the streams, the folder and the arguments are the program's own", (t) => {
  const w = world(t, { ".git/HEAD": "", "sub/f": "" });
  const line = 'cat; echo "$COUNTERSIGN_RUN $1 ${PWD##*/}"; echo warning >&2';
  const { status, stdout, stderr } = w.run(sh(line), "sh", "--a  b", { input: "in\n", cwd: "sub" });
  assert.deepEqual([status, stdout], [0, "in\nr1 --a  b sub\n"]);
  assert.equal(stderr, "warning\nRun r1 done: 0 files changed.\n");
  assert.deepEqual(w.json("pending"), []);
});

test("a program that fails exits 1, and its changes are journalled", (t) => {
  const w = world(t);
  const { status, stderr } = w.run(sh("echo a > f; exit 7"));
  assert.equal(status, 1);
  assert.match(stderr, /Run r1 failed \(exit status: 7\): 1 file changed/);
  assert.deepEqual(runs(w), [["failed", "f"]]);
});

test("a missing program is named, and holds nobody up", (t) => {
  const w = world(t);
  const { status, stderr } = w.run("exec", "--", "no-such-formatter");
  assert.equal(status, 2);
  assert.match(stderr, /there is no program no-such-formatter/);
  w.ok("exec", "true");
  assert.deepEqual(runs(w), [["done"], ["failed"]]);
});

test("a program that is stopped has time to clean up, and is then killed", async (t) => {
  const w = world(t, {});
  const exec = w.start(sh("trap 'sleep 0.3; echo tidy > f' TERM; echo $$ > ../child; while :; do sleep 0.05; done"));
  await started(w, "../child");
  w.ok("stop");
  assert.equal((await exec.done).status, 1);
  assert.deepEqual([w.read("f"), isRunning(w, "../child")], ["tidy\n", false]);
});

for (const [way, status, end] of [
  ["stop", "stopped", (w) => w.ok("stop")],
  ["SIGINT", "stopped", (_, exec) => exec.kill("SIGINT")],
  ["SIGTERM", "stopped", (_, exec) => exec.kill("SIGTERM")],
  ["SIGKILL", "interrupted", (_, exec) => exec.kill("SIGKILL")],
]) {
  test(`${way} ends the program and its children, and undo still works`, async (t) => {
    const w = world(t, { f: "a\n" });
    const exec = w.start(sh("echo b > f; setsid sleep 600 & echo $! > ../child; wait"));
    await started(w, "../child");
    assert.ok(isRunning(w, "../child"));
    await end(w, exec);
    assert.equal((await exec.done).status, way === "SIGKILL" ? null : 1);
    await w.until(() => !isRunning(w, "../child"));
    assert.deepEqual(runs(w), [[status, "f"]]);
    assert.deepEqual(hunks(w), [["f:1"]]);
    w.ok("undo", "--yes");
    assert.equal(w.read("f"), "a\n");
  });
}

test("a program can use the terminal, and Ctrl-C is its own to handle", async (t) => {
  const w = world(t);
  const line = 'trap "echo caught" INT; echo ready; until read -r name; do :; done; echo "$name" > f; trap - INT; echo again; read -r _';
  const terminal = startTerminal(w, ["countersign", ...sh(line)]);
  await terminal.see("ready");
  terminal.press("C-c");
  await terminal.see("caught");
  terminal.type("typed\n");
  await terminal.see("again");
  terminal.press("C-c");
  assert.equal(await terminal.ended(), 1);
  assert.equal(w.read("f"), "typed\n");
  assert.deepEqual(runs(w), [["stopped", "f"]]);
});

test("no command waits for another, and what changes while two overlap is either's", async (t) => {
  const w = world(t, { "sub/f": "" });
  const first = w.start(sh(`echo > early; echo > ../began; ${WAIT}; echo > late`));
  await started(w, "../began");
  w.ok(sh("echo > b"), { cwd: "sub" });
  w.ok(sh("echo > c"));
  w.write("../go", "");
  assert.equal((await first.done).status, 0);
  assert.deepEqual(
    w.json("unread").map(({ path, hunks, care }) => [path, hunks[0].runs.join(), care]),
    [
      ["c", "r1,r3", "it may be r1's or r3's, since their commands overlapped"],
      ["sub/b", "r1,r2", "it may be r1's or r2's, since their commands overlapped"],
      ["early", "r1", null],
      ["late", "r1", null],
    ],
  );
  const asked = w.run("undo", "r1");
  assert.equal(asked.status, 1);
  assert.match(asked.stderr, /Run r2 had a command running too, and may have changed sub\/b\.\nRun r3 .* changed c\./);
  w.ok("undo", "r1", "--yes", "--skip", "c");
  assert.deepEqual(["early", "late", "sub/b", "c"].filter((file) => w.exists(file)), ["c"]);
  assert.deepEqual(runs(w), [["done", "c"], ["done"], ["done", "c"]]);
});

test("an exec inside an exec is a run of its own", (t) => {
  const w = world(t, { "sub/f": "" });
  w.ok(sh("echo > a; countersign exec touch b; (cd sub; countersign exec touch c); echo > d"));
  assert.deepEqual(runs(w), [["done", "c"], ["done", "b"], ["done", "a", "d"]]);
});

test("hunks are kept or reverted one by one, and undo and redo still work", (t) => {
  const w = world(t, { f: "a\nx\nb\ny\nc\n", gone: "old\n" });
  fs.mkdirSync(w.path("empty"));
  w.ok(sh("sed -i 's/[abc]/&&/' f; rm gone; mkdir empty/new; echo new > empty/new/n"));
  assert.deepEqual(hunks(w), [["empty/new/n:1", "f:1", "f:3", "f:5", "gone:1"]]);
  for (const hunk of [1, 3, 5]) w.ok("deny", "p1", "--hunk", hunk);
  w.ok("approve", "p1", "--hunk", 2);
  assert.deepEqual([w.read("f"), w.read("gone"), fs.readdirSync(w.path("empty"))], ["aa\nx\nb\ny\ncc\n", "old\n", []]);

  // A reverted hunk's lines are the developer's again.
  w.write("f", "aa\nx\nmine\ny\ncc\n");
  w.write("gone", "mine\n");
  assert.equal(w.ok("undo", "--yes"), "Undid run r1.\n    changed f");
  assert.deepEqual([w.read("f"), w.read("gone"), hunks(w)], ["a\nx\nmine\ny\nc\n", "mine\n", []]);
  w.ok("redo");
  assert.equal(w.read("f"), "aa\nx\nmine\ny\ncc\n");
  w.ok("undo", "--yes");
  assert.equal(w.read("f"), "a\nx\nmine\ny\nc\n");
});

test("a hunk that a later run rewrites waits as one, and no earlier listing covers it", (t) => {
  const w = world(t, { f: "a\nx\nb\n" });
  w.ok(sh("sed -i 's/[ab]/&1/' f"));
  const [earlier] = w.json("pending");
  w.ok(sh("sed -i 's/a1/a2/' f"));
  assert.equal(w.run("approve", earlier.id, "--hunk", 1).status, 1);
  w.ok("approve", earlier.id);
  assert.deepEqual(hunks(w), [["f:1"]]);
  w.ok("deny", w.json("pending")[0].id);
  assert.deepEqual([w.read("f"), hunks(w)], ["a\nx\nb1\n", []]);
});

test("an editor offers to revert what a killed run wrote, with no command in between", async (t) => {
  const w = world(t, { f: "a\n" });
  const client = await editor(w);
  const exec = w.start(sh(`echo b > f; echo > ../began; ${WAIT}`));
  await started(w, "../began");
  client.open("f");
  await exec.kill();
  await client.run(await client.action("f", 0, /^Revert/));
  await w.until(() => w.read("f") === "a\n");
});

test("a cache folder is no part of a run, even where nothing ignores it", (t) => {
  const w = world(t);
  w.ok("exec", "--", "sh", "-c", "mkdir target && touch target/CACHEDIR.TAG target/output && touch source");
  assert.deepEqual(w.json("runs")[0].changed, ["source"]);
});
