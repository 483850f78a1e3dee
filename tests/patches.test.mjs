import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { change, numbered, propose, waitingProposal } from "./support/patches.mjs";
import { repository, world } from "./support/world.mjs";

function refused(result, status, cause) {
  assert.equal(result.status, status, result.stderr);
  assert.match(result.stderr, cause);
}

/** The id that git gives the files as they are now. */
function tree(w) {
  w.git("add", "--all", "--force");
  return w.git("write-tree");
}

test("this repository's own commits go in through propose, and out through undo", (t) => {
  const w = world(t);
  w.git("clone", "--quiet", "--no-hardlinks", repository, ".");
  const isPlain = (commit) => {
    const files = w.git("show", "--format=", "--numstat", commit).split("\n");
    return files.length > 3 && !files.some((line) => line.startsWith("-")) && !/ 120000 /.test(w.git("show", "--format=", "--summary", commit));
  };
  const commits = w.git("rev-list", "--min-parents=1", "--max-parents=1", "-n", "40", "HEAD").split("\n").filter(isPlain).slice(0, 4);
  assert.ok(commits.length > 0);
  for (const commit of commits) {
    w.git("checkout", "--quiet", "--force", `${commit}^`);
    w.ok("approve", propose(w, `${w.git("format-patch", "--stdout", "-M", "-1", commit)}\n`));
    assert.equal(tree(w), w.git("rev-parse", `${commit}^{tree}`), commit);
    w.ok("undo");
    assert.equal(tree(w), w.git("rev-parse", `${commit}^^{tree}`), commit);
  }
});

test("every kind of change, in every form of patch, gives the same tree", (t) => {
  const w = world(t, {
    "edit.txt": numbered(30), "old/moved.txt": `moved\n${numbered(20)}`, "gone/deleted.txt": "bye\n", "run.sh": "true\n",
    "sp ace é.txt": "no newline", "crlf.txt": "a\r\nb\r\n", "becomes-folder": "file\n", "becomes-file/inner": "inner\n",
  });
  w.git("init", "--quiet");
  const before = tree(w);
  w.git("commit", "--quiet", "-m", "Before");
  w.write("edit.txt", numbered(30).replace("line 3\n", "").replace("line 25", "changed"));
  for (const gone of ["old", "gone", "becomes-folder", "becomes-file"]) fs.rmSync(w.path(gone), { recursive: true });
  w.write("new/moved.txt", `moved\n${numbered(21)}`);
  w.write("new/empty.txt", "");
  w.write("sp ace é.txt", "still no newline");
  w.write("crlf.txt", "a\r\nX\r\nb\r\n");
  w.write("becomes-folder/inner", "now inside\n");
  w.write("becomes-file", "now a file\n");
  fs.chmodSync(w.path("run.sh"), 0o755);
  const after = tree(w);
  w.git("commit", "--quiet", "-m", "After");
  const diff = (...options) => `${w.git("diff", ...options, "HEAD^", "HEAD")}\n`;
  const forms = [diff(), diff("--no-renames"), diff("--no-prefix"), diff("-U0"), diff("--color"), `Here it is:\n\n\`\`\`diff\n${diff()}\`\`\`\n`];
  forms.push(`${w.git("format-patch", "--stdout", "-1")}\n`);
  w.git("checkout", "--quiet", "HEAD^");
  for (const patch of forms) {
    w.ok("approve", propose(w, patch));
    assert.equal(tree(w), after, patch);
    assert.ok(!w.exists("gone"));
    w.ok("undo");
    assert.equal(tree(w), before, patch);
    assert.ok(!w.exists("new"));
  }
  assert.equal(w.json("runs")[0].goal, "After");
  w.ok("redo");
  assert.equal(tree(w), after);
});

test("a patch between two names of one file, or made in a subfolder, finds its file", (t) => {
  const w = world(t, { "src/a.txt": "a\n" });
  w.git("init", "--quiet");
  w.ok("approve", propose(w, "--- src/a.txt.orig\t2026-01-01\n+++ src/a.txt\t2026-01-02\n@@ -1 +1 @@\n-a\n+b\n"));
  w.ok("approve", propose(w, "--- src/a.txt\n+++ /elsewhere/new.txt\n@@ -1 +1 @@\n-b\n+c\n"));
  w.ok("approve", w.ok("propose", "--no-wait", { input: change("a.txt", 1, "c", "d"), cwd: "src" }));
  assert.equal(w.read("src/a.txt"), "d\n");
});

test("a patch from a backup to its file never changes the backup", (t) => {
  const w = world(t, { "x.c": "new\n", "y.c": "later\n", "z.c": "old\n", "z.c.new": "new\n" });
  const between = (from, to) => `--- ${from}\n+++ ${to}\n@@ -1 +1 @@\n-old\n+new\n`;
  for (const [backup, file, cause] of [
    ["x.c.orig", "x.c", /x\.c has this change already/],
    ["x.c~", "x.c", /x\.c has this change already/],
    ["x.old.c", "x.c", /x\.c has this change already/],
    ["y.c.orig", "y.c", /does not fit/],
  ]) {
    w.write(backup, "old\n");
    assert.match(w.run("propose", "--no-wait", { input: between(backup, file) }).stderr, cause);
  }
  w.ok("approve", propose(w, between("z.c", "z.c.new")));
  assert.equal(w.read("z.c"), "new\n");
});

test("an edit merges with the developer's later changes", (t) => {
  const w = world(t, { "a.txt": "x=1\n" });
  const id = propose(w, change("a.txt", 1, "x=1", "x=2"));
  w.write("a.txt", "x=1\ny=3\n");
  w.ok("approve", id);
  assert.equal(w.read("a.txt"), "x=2\ny=3\n");
  w.ok("undo");
  assert.equal(w.read("a.txt"), "x=1\ny=3\n");
});

test("neither an approval nor an undo lands in the developer's copy of a function", (t) => {
  const code = (name, line) => `fn ${name}() {\n  load();\n  ${line}\n}\n\n`;
  const w = world(t, { "a.rs": code("a", "log();") });
  const patch = change("a.rs", 3, "  log();", "  trace();");
  const id = propose(w, patch);
  w.write("a.rs", code("a", "mine();") + code("b", "log();"));
  refused(w.run("approve", id), 1, /a\.rs:\d.* was changed/);
  assert.equal(w.read("a.rs"), code("a", "mine();") + code("b", "log();"));

  w.write("a.rs", code("a", "log();"));
  w.ok("approve", propose(w, patch));
  w.write("a.rs", code("a", "mine();") + code("b", "trace();"));
  refused(w.run("undo"), 1, /a\.rs:\d.* was changed/);
  assert.equal(w.read("a.rs"), code("a", "mine();") + code("b", "trace();"));
});

test("an overlap changes no file and goes back to the agent", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n" });
  const { id, agent } = await waitingProposal(w, change("a.txt", 1, "a", "A") + change("b.txt", 1, "b", "B"));
  w.write("b.txt", "mine\n");
  refused(w.run("approve", id), 1, /b\.txt:1 was changed/);
  assert.deepEqual([w.read("a.txt"), w.read("b.txt")], ["a\n", "mine\n"]);
  const { status, stdout } = await agent.done;
  assert.equal(status, 1);
  assert.match(stdout, /conflict: b\.txt:1 was changed/);
});

test("bytes, mode and links outside an edit stay as they were", (t) => {
  const bytes = (text) => Buffer.from(text, "latin1");
  const original = bytes("\xEF\xBB\xBFa\r\nb\r\n\xFF\nc");
  const w = world(t, { "real.txt": original });
  fs.chmodSync(w.path("real.txt"), 0o750);
  fs.linkSync(w.path("real.txt"), w.path("hard.txt"));
  fs.symlinkSync("real.txt", w.path("soft.txt"));
  w.ok("approve", propose(w, "--- a/soft.txt\n+++ b/soft.txt\n@@ -1,2 +1,3 @@\n a\n+X\n b\n"));
  assert.deepEqual(w.bytes("hard.txt"), bytes("\xEF\xBB\xBFa\r\nX\r\nb\r\n\xFF\nc"));
  assert.equal(fs.statSync(w.path("real.txt")).mode & 0o777, 0o750);
  assert.equal(fs.readlinkSync(w.path("soft.txt")), "real.txt");
  w.ok("undo");
  assert.deepEqual(w.bytes("hard.txt"), original);
});

test("a hunk keeps its number, and a decision counts once", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n" });
  const id = propose(w, `--- a/a.txt\n+++ b/a.txt\n@@ -1 +1,2 @@\n a\n+once\n${change("b.txt", 1, "b", "B")}`);
  const racers = await Promise.all(Array.from({ length: 6 }, () => w.start("approve", id, "--hunk", 1).done));
  assert.deepEqual(racers.map((one) => one.status).sort(), [0, 1, 1, 1, 1, 1]);
  assert.equal(w.read("a.txt"), "a\nonce\n");
  const [{ hunks, kind, run }] = w.json("pending");
  assert.deepEqual([kind, hunks.map((hunk) => [hunk.path, hunk.verdict])], ["edit", [["a.txt", "approved"], ["b.txt", "waiting"]]]);
  refused(w.run("undo"), 1, /still live/);
  refused(w.run("approve", id, "--hunk", 3), 2, /no hunk 3/);
  w.ok("deny", id, "--hunk", 2, "-m", "not b");
  assert.match(w.ok("show", id), /Hunk 2: change b\.txt:1 \(denied\)\n@@ -1,1 \+1,1 @@\n-b\n\+B\n\ndenied: not b/);
  assert.ok(w.ok("show", id, { env: { CLICOLOR_FORCE: "1" } }).includes("\x1b[32m+B"));
  assert.deepEqual(w.json("runs").map((one) => [one.id, one.status]), [[run, "done"]]);
});

test("what a dead agent proposed can no longer be approved", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  const { id, agent } = await waitingProposal(w, change("a.txt", 1, "a", "A"));
  await agent.kill();
  refused(w.run("approve", id), 1, /withdrawn/);
  assert.deepEqual([w.read("a.txt"), w.json("pending"), w.json("runs")[0].status], ["a\n", [], "interrupted"]);
});

test("a run's own processes cannot approve or trust", (t) => {
  const w = world(t, { "a.txt": "a\n", "countersign.toml": '[allow]\npaths = ["**"]\n' });
  const id = propose(w, change("a.txt", 1, "a", "A"));
  for (const words of [["approve", id], ["trust"]]) refused(w.run(words, { env: { COUNTERSIGN_RUN: "r1" } }), 2, /inside a run/);
  assert.equal(w.read("a.txt"), "a\n");
});

test("a project's settings widen the policy only while they are trusted as they are", (t) => {
  const w = world(t, { "a.txt": "a\n", "build.rs": "a\n", "countersign.toml": '[allow]\npaths = ["*"]\n' });
  const goesThrough = (file, from) => {
    propose(w, change(file, 1, from, `${from}+`));
    return w.read(file) === `${from}+\n`;
  };
  assert.ok(!goesThrough("a.txt", "a"));
  w.ok("trust");
  assert.ok(goesThrough("a.txt", "a"));
  assert.ok(!goesThrough("build.rs", "a"));
  w.write("countersign.toml", '[allow]\npaths = ["**"]\n');
  assert.ok(!goesThrough("a.txt", "a+"));
  w.ok("approve", w.json("pending").findLast(({ unread }) => !unread).id, "--allow=*.txt", "--for-good");
  assert.ok(goesThrough("a.txt", "a++"));
  w.write("countersign.toml", "\n[alow]\n");
  refused(w.run("propose", "--no-wait", { input: change("a.txt", 1, "a+++", "b") }), 2, /countersign\.toml:2: unknown field `alow`/);
});

test("a bad patch is refused with its cause, and leaves no run", (t) => {
  const w = world(t, { "a.txt": "a\n", "b.bin": "a\n\0\n", "countersign.toml": "#\n", ".git/config": "a\n", "../outside.txt": "a\n" });
  fs.symlinkSync("../outside.txt", w.path("link.txt"));
  for (const [input, cause] of [
    ["", /cannot read the patch/],
    ["just words\n", /cannot read the patch/],
    [change("gone.txt", 1, "a", "A"), /gone\.txt, which does not exist/],
    [change("a.txt", 1, "other", "A"), /a\.txt/],
    [change("b.bin", 1, "a", "A"), /binary/],
    ["--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+new\n", /already exists/],
    [change("../outside.txt", 1, "a", "A"), /outside the workspace/],
    [change("link.txt", 1, "a", "A"), /outside the workspace/],
    [change(".git/config", 1, "a", "A"), /never written/],
    [change("countersign.toml", 1, "#", "##"), /only the developer/],
    [Buffer.alloc((64 << 20) + 1, "a"), /limit of 64 MiB/],
  ]) {
    refused(w.run("propose", "--no-wait", { input }), 2, cause);
  }
  assert.deepEqual(w.json("runs"), []);
  for (const verb of ["show", "approve", "deny", "undo"]) refused(w.run(verb, "p404"), 2, /there is no .*p404/);
});

test("a read-only file is named, and the proposal still waits", (t) => {
  const w = world(t, { "a.txt": "a\n" });
  const id = propose(w, change("a.txt", 1, "a", "A"));
  fs.chmodSync(w.path("a.txt"), 0o444);
  refused(w.run("approve", id), 2, /a\.txt is read-only/);
  fs.chmodSync(w.path("a.txt"), 0o644);
  w.ok("approve", id);
  assert.equal(w.read("a.txt"), "A\n");
  assert.equal(fs.statSync(`${w.countersignHome}/store.db`).mode & 0o777, 0o600);
});

test("lines at a file's edge are not added twice, nor to the wrong file", (t) => {
  const w = world(t, { f: "a\n", "sub/f": "a\n", "sub/f.new": "a\nb\n" });
  w.git("init", "--quiet");
  const input = "--- f\n+++ f.new\n@@ -1 +1,2 @@\n a\n+b\n";
  w.ok("approve", w.ok("propose", "--no-wait", { input, cwd: "sub" }));
  assert.deepEqual(["f", "sub/f", "sub/f.new"].map((file) => w.read(file)), ["a\n", "a\nb\n", "a\nb\n"]);
  refused(w.run("propose", "--no-wait", { input: "--- a/sub/f\n+++ b/sub/f\n@@ -1 +1,2 @@\n a\n+b\n" }), 2, /already has/);
  refused(w.run("undo", "--skip", "typo"), 2, /did not change typo/);
});

test("a patch from a subfolder changes the file that was meant, or names both", (t) => {
  const w = world(t, { README: "a\n", "web/README": "a\n", "web/only": "a\n" });
  w.git("init", "--quiet");
  tree(w);
  w.git("commit", "--quiet", "-m", "First");
  const diff = (files, ...options) => {
    for (const file of files) w.write(file, "b\n");
    tree(w);
    const patch = `${w.git("-C", "web", "diff", "--cached", ...options)}\n`;
    w.git("reset", "--quiet", "--hard");
    return patch;
  };
  const inWeb = (input) => w.run("propose", "--no-wait", { input, cwd: "web" });
  const paths = (input) => {
    assert.equal(inWeb(input).status, 0);
    return w.json("pending").at(-1).hunks.map((hunk) => hunk.path);
  };
  refused(inWeb(diff(["web/README"], "--relative")), 2, /for README or for web\/README/);
  refused(inWeb(diff(["web/new"], "--relative")), 2, /for new or for web\/new/);
  const applied = diff(["web/README"], "--relative");
  w.write("web/README", "b\n");
  refused(inWeb(applied), 2, /for README or for web\/README/);
  w.write("web/README", "a\n");
  assert.deepEqual(w.json("runs"), []);
  assert.deepEqual(paths(diff(["web/README", "web/new", "web/only"], "--relative")), ["web/README", "web/new", "web/only"]);
  assert.deepEqual(paths(diff(["web/README"])), ["web/README"]);
  assert.deepEqual(paths(diff(["web/new"])), ["web/new"]);
});

test("a patch between two folders is for the one that is tracked, and else for the current one", (t) => {
  const w = world(t, { README: "a\n", "web/README": "a\n" });
  w.git("init", "--quiet");
  tree(w);
  for (const [file, text] of Object.entries({ "old/README": "a\n", "new/README": "b\n", "new/more": "b\n" })) w.write(file, text);
  const paths = (line) => {
    propose(w, w.run("-c", line, { program: "sh" }).stdout);
    return w.json("pending").at(-1).hunks.map((hunk) => hunk.path).sort();
  };
  assert.deepEqual(paths("diff -u web/README new/README"), ["web/README"]);
  assert.deepEqual(paths("git diff --no-index web/README new/README"), ["web/README"]);
  assert.deepEqual(paths("diff -ruN web new"), ["web/README", "web/more"]);
  assert.deepEqual(paths("diff -ruN old new"), ["README", "more"]);
});

test("a patch in a chat reply is applied whole and without the prose, or its bad line is named", (t) => {
  const w = world(t, { f: "a\nb\n" });
  const patch = "--- a/f\n+++ b/f\n@@ -1,2 +1,4 @@\n a\n b\n+c\n+d\n";
  const forms = [`Here:\n\n${patch}\n- adds c\n- adds d\n`, `\`\`\`diff\n${patch}\`\`\`\n+ adds c\n`, patch.replaceAll("\n", "\r")];
  for (const input of forms) {
    w.ok("approve", propose(w, input));
    assert.equal(w.read("f"), "a\nb\nc\nd\n");
    w.ok("undo");
  }
  for (const [input, cause] of [
    [`${patch}\n+ adds c\n`, /a list after the patch.*line 9 /],
    [patch.replace("+c", "c"), /lost its `\+`.*line 6 /],
    [patch.replace("+c", "  c"), /lost its `\+`.*line 6 /],
    [`${patch}e\n+f\n`, /lost its `\+`.*line 8 /],
    [patch.replace(" b\n", "\u00a0b\n"), /no-break space.*line 5 /],
    [patch.replaceAll(/^/gm, "> "), /quoted.*line 3 /],
  ]) {
    refused(w.run("propose", "--no-wait", { input }), 2, cause);
  }
});

test("settings that were pasted from a page name what came with them", (t) => {
  const w = world(t, { "a.txt": "a\n" });
  for (const [settings, cause] of [
    ['```toml\n[allow]\npaths = ["*"]\n```\n', /countersign\.toml:1: .*Markdown fence/],
    ['[allow]\npaths\u00a0= ["*"]\n', /countersign\.toml:2: .*no-break space/],
    ["[allow]\npaths = [\u201c*\u201d]\n", /countersign\.toml:2: .*curly quote/],
    ['[allow]\rpaths = ["*"]\r', /countersign\.toml:1: .*lone CR/],
  ]) {
    w.write("countersign.toml", settings);
    refused(w.run("propose", "--no-wait", { input: change("a.txt", 1, "a", "b") }), 2, cause);
  }
});
