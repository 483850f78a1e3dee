import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { editor, range } from "./support/lsp.mjs";
import { change, propose } from "./support/patches.mjs";
import { startTerminal } from "./support/tmux.mjs";
import { world } from "./support/world.mjs";

const agent = (w, line) => w.ok("exec", "--", "sh", "-c", line);
const changedLines = ({ diff }) => diff.split("\n").filter((line) => /^[-+]/.test(line)).join(" ");
/** Such as ["f: -a +A", "g: +new"], one for each hunk. */
const unread = (w, ...paths) => w.json("unread", paths).flatMap(({ path, hunks }) => hunks.map((hunk) => `${path}: ${changedLines(hunk)}`));
const LETTERS = "a\nx\nb\ny\nc\n";

function repository(t, files) {
  const w = world(t, files);
  w.git("init", "-qb", "main");
  commit(w);
  return w;
}

function commit(w) {
  w.git("add", "-A");
  w.git("commit", "-qm", "work");
}

test("turns add up to one net diff, without the developer's lines", (t) => {
  const w = world(t, { f: LETTERS, gone: "old\n" });
  agent(w, "sed -i 's/[ab]/&1/' f; rm gone");
  w.write("f", `top\n${w.read("f").replace("y", "mine")}`);
  agent(w, "sed -i 's/a1/a2/; s/b1/b/' f; echo new > n");
  const [file, ...others] = w.json("unread");
  assert.deepEqual([file.path, file.old_path, file.status, file.read], ["f", null, "changed", false]);
  assert.deepEqual(file.hunks, [{ line: 2, diff: "@@ -1,5 +1,5 @@\n top\n-a\n+a2\n x\n b\n mine\n", runs: ["r1", "r2"] }]);
  assert.deepEqual(others.map(({ path, status }) => [path, status]), [["gone", "deleted"], ["n", "added"]]);
  assert.equal(w.run("unread", "--check").status, 1);

  w.ok("revert", "--all");
  assert.deepEqual([w.read("f"), w.read("gone"), w.exists("n")], ["top\na\nx\nb\nmine\nc\n", "old\n", false]);
  assert.equal(w.run("unread", "--check").status, 0);
  w.ok("take-back");
  assert.deepEqual(unread(w), ["f: -a +a2", "gone: -old", "n: +new"]);
});

test("it follows content through a commit, a stash, another branch and a rebase", (t) => {
  const w = repository(t, { f: LETTERS, old: "on both\n" });
  w.git("switch", "-qc", "feature");
  agent(w, "sed -i s/a/A/ f; sed -i /b/d f; echo new > n");
  const written = ["f: -a +A", "f: -b", "n: +new"];
  w.git("stash", "-qu");
  assert.deepEqual(unread(w), []);
  w.git("stash", "pop", "-q");
  commit(w);
  assert.deepEqual(unread(w), written);
  w.git("switch", "-q", "main");
  assert.deepEqual(unread(w), []);
  w.write("f", `${LETTERS}colleague\n`);
  agent(w, "echo main >> old");
  commit(w);
  assert.deepEqual(unread(w), ["old: +main"]);
  w.ok("keep", "old");
  w.git("switch", "-q", "feature");
  w.git("rebase", "-q", "main");
  assert.deepEqual(unread(w), written);
});

const TEXT = Array.from({ length: 12 }, (_, at) => `this is line ${at + 1} of the file\n`).join("");
const developer = (w, line) => w.ok("-ec", line, { program: "sh" });

for (const [what, line, path] of [
  ["its folder is renamed", "mv src lib", "lib/f"],
  ["it is saved and its folder is renamed", "echo mine >> src/f; sed -i s/mine/own/ src/f; mv src lib", "lib/f"],
  ["another file takes its name", "mv src/f src/g; echo 'see g' > src/f", "src/g"],
  ["it is renamed and much is added to it", "mv src/f src/g; seq -f 'line %g of my own' 60 >> src/g; sed -i s/own/mine/ src/g", "src/g"],
]) {
  test(`an agent's line stays unread when ${what}`, (t) => {
    const w = repository(t, { "src/f": TEXT });
    agent(w, "sed -i '3a new' src/f");
    developer(w, line);
    assert.deepEqual(unread(w), [`${path}: +new`]);
    const before = w.read(path);
    w.ok("revert", path);
    assert.equal(w.read(path), before.replace("new\n", ""));
  });
}

test("each kind of change moves with its folder, and with the whole repository", (t) => {
  const w = repository(t, { "src/gone": "gone\n", "src/old": TEXT, "src/stays": "stays\n" });
  agent(w, "cd src; rm gone; mv old renamed; printf 'a\\0' > binary; echo twin | tee one two");
  const moved = { cwd: `${w.root}-moved` };
  const listed = (...options) => w.json("unread", ...options).map(({ path, old_path, status }) => `${path} ${old_path ?? status}`).sort();
  const expected = ["lib/binary added", "lib/gone deleted", "lib/one added", "lib/renamed lib/old", "lib/two added"];
  developer(w, "mv src lib");
  assert.deepEqual(listed(), expected);
  fs.renameSync(w.root, moved.cwd);
  assert.deepEqual(listed(moved), expected);
  w.ok("revert", "--all", moved);
  assert.deepEqual([fs.readdirSync(`${moved.cwd}/lib`).sort(), w.exists(w.root)], [["gone", "old", "stays"], false]);
});

for (const tree of ["../other", ".worktrees/other"]) {
  test(`what was unread in the removed work tree ${tree} is unread in the main one, once it is merged`, (t) => {
    const w = repository(t, { ".gitignore": ".worktrees\n", f: TEXT, gone: "gone\n" });
    w.git("worktree", "add", "-q", tree);
    w.ok("exec", "--", "sh", "-c", "sed -i '3a new' f; rm gone", { cwd: tree });
    w.git("commit", "-qam", "work", { cwd: tree });
    w.git("worktree", "remove", tree);
    assert.deepEqual(unread(w), []);
    w.git("merge", "-q", "other");
    assert.deepEqual(unread(w), ["f: +new", "gone: -gone"]);
    w.ok("revert", "--all");
    assert.deepEqual([w.read("f"), w.read("gone")], [TEXT, "gone\n"]);
  });
}

test("a file of the developer's is not taken for the agent's copy of it, once that is gone", (t) => {
  const w = repository(t, { f: TEXT });
  agent(w, "cp f copy");
  developer(w, "rm copy; echo mine >> f");
  assert.deepEqual(unread(w), []);
  developer(w, "sed -i s/mine/own/ f");
  assert.deepEqual(unread(w), []);
});

test("a line that a formatter has wrapped stays unread, and is kept or reverted whole", (t) => {
  const w = world(t, { f: "start();\nend();\n" });
  agent(w, `sed -i "1a remove('all', true)" f`);
  w.write("f", 'start();\nremove(\n  "all",\n  true,\n);\nend();\n');
  assert.deepEqual(unread(w), ['f: +remove( +  "all", +  true, +);']);
  w.ok("keep", "f");
  assert.deepEqual(unread(w), []);
  w.ok("take-back");
  w.ok("revert", "f");
  assert.equal(w.read("f"), "start();\nend();\n");
});

test("hunks are kept by number, and a keep does not cover what came after the diff was printed", (t) => {
  const w = world(t, { f: LETTERS, g: "g\n" });
  agent(w, "sed -i 's/[abc]/&1/' f; echo more >> g");
  w.ok("keep", "f", "--hunk", "1,3");
  assert.match(w.ok("unread"), /^f changed, \+1 -1\nHunk 1 \(r1\)\n@@[^]*-b\n\+b1[^]*g changed/);
  agent(w, "sed -i s/b1/b2/ f");
  for (const words of [["--all"], ["f"], ["--hunk", 1]]) {
    const { status, stderr } = w.run("keep", words);
    assert.deepEqual([status, /f has changed since you saw/.test(stderr)], [1, true], stderr);
  }
  w.ok("keep", "g");
  w.ok("unread", "f");
  w.ok("keep", "--all");
  assert.deepEqual(unread(w), []);
  assert.equal(w.run("unread", "--check", "mistyped").status, 2);
});

test("an agent can neither keep nor revert, and what was approved is read", (t) => {
  const w = world(t, { f: "a\n", g: "a\n" });
  w.ok("approve", propose(w, change("g", 1, "a", "approved")));
  agent(w, "echo b > f");
  for (const words of ["keep --all", "revert --all", "take-back"]) {
    assert.match(w.run("exec", "--", "sh", "-c", `countersign ${words}`).stderr, /developer's decision/);
  }
  assert.deepEqual(unread(w), ["f: -a +b"]);
  assert.deepEqual(w.json("blame", "g").map(({ line, run, agent, read }) => [line, run, agent, read]), [[1, "r1", "patch", true]]);
  assert.match(w.ok("blame", "f"), /r2 exec, just now, unread: sh -c 'echo b > f'\n +1 b/);
});

test("what cannot be shown is named, what needs care comes first, and what needs none is folded", (t) => {
  const moved = "one()\ntwo()\nthree()\n";
  const w = world(t, {
    ".env": "A=1\n", "a_test.py": "def test():\n    assert x\n    go()\n", "b_test.py": "b\n", "code.py": "if x:\n    y\n", "Cargo.lock": "1\n",
    "from.js": `stays()\n${moved}`, "to.js": "here()\n", "space.c": "int x;\n", "gen.go": "// Code generated. DO NOT EDIT.\n1\n", script: "s\n", big: "",
  });
  fs.truncateSync(w.path("big"), 20e6);
  agent(w, `echo A=2 > .env; sed -i /assert/d a_test.py; echo c >> b_test.py; sed -i 's/^ *y/y/' code.py; echo 2 | tee -a Cargo.lock gen.go big;
    tail -n 3 from.js >> to.js; sed -i 2,4d from.js; sed -i 's/^/  /' space.c; chmod 755 script; printf '\\0' > image; ln -s code.py link; echo > .envrc`);
  assert.deepEqual(
    w.json("unread").map(({ path, hunks, note, care, folded }) => [path, hunks.length, care ?? folded ?? note]),
    [
      [".env", 0, "it holds secrets"],
      [".envrc", 1, "other tools run it without asking"],
      ["a_test.py", 1, "it may weaken a test or a check: it removes or changes an assertion"],
      ["big", 0, "cannot be shown: no copy of it could be taken"],
      ["code.py", 1, null],
      ["image", 0, "binary, 1 bytes"],
      ["link", 0, "a link to code.py"],
      ["script", 0, "mode 644 to 755"],
      ["b_test.py", 1, null],
      ["from.js", 1, "code that was only moved"],
      ["to.js", 1, "code that was only moved"],
      ["gen.go", 1, "generated files"],
      ["Cargo.lock", 1, "lock files"],
      ["space.c", 1, "white space only"],
    ],
  );
  w.ok("keep", "--folded");
  assert.match(w.run("revert", "--all").stderr, /cannot revert \.env: it holds secrets/);
  w.ok("keep", ".env", "big");
  w.ok("revert", "--all");
  assert.deepEqual([w.json("unread"), w.exists("image"), fs.statSync(w.path("script")).mode & 0o777], [[], false, 0o644]);
});

test("a revert leaves the BOM, the line ends and the missing final newline as they were", (t) => {
  const original = "\uFEFFa\r\nx\r\nb\r\ny\r\nend";
  const w = world(t, { f: original });
  w.write("../new", "\uFEFFtop\r\na\r\nx\r\ny\r\nend\r\nmore");
  agent(w, "cp ../new f");
  assert.deepEqual(unread(w), ["f: +top", "f: -b", "f: -end +end␍ +more"]);
  for (const hunk of [3, 1, 1]) w.ok("revert", "f", "--hunk", hunk);
  assert.equal(w.read("f"), original);
});

test("a work tree inside the workspace has its own diff", (t) => {
  const w = repository(t, { f: "a\n", ".gitignore": ".worktrees\n" });
  w.git("worktree", "add", "-q", ".worktrees/x");
  w.ok("exec", "--", "sh", "-c", "echo b > f", { cwd: ".worktrees/x" });
  assert.deepEqual([unread(w), w.json("unread", { cwd: ".worktrees/x" }).map(({ path }) => path)], [[], ["f"]]);
});

for (const [what, before, after, path = "f"] of [
  ["its path is used again", "git branch old", "git worktree add -q ../w old"],
  ["the file is renamed", ":", "git mv f renamed", "renamed"],
  ["the repository is bare", "git clone -q --bare . ../bare; rm -r .git f; git -C ../bare worktree add -q \"$PWD\" main", ":"],
]) {
  test(`the merged work of a removed work tree is unread although ${what}, until a review is read`, (t) => {
    const w = repository(t, { f: TEXT });
    developer(w, `${before}; git worktree add -q ../w -b work`);
    w.ok("exec", "--", "sed", "-i", "3a new", "f", { cwd: "../w" });
    w.git("-C", "../w", "commit", "-qam", "work");
    developer(w, `git merge -q work; git worktree remove ../w; ${after}`);
    assert.deepEqual(unread(w), [`${path}: +new`]);
    w.ok("keep", "--all", "--review", w.ok("review", "--diff", "HEAD~", "--no-wait").trim());
    assert.deepEqual([unread(w), w.json("blame", path).map(({ line, read }) => [line, read])], [[], [[4, true]]]);
  });
}

test("what was kept stays read and has its author, once its file is renamed", (t) => {
  const w = repository(t, { f: TEXT });
  agent(w, "sed -i '3a new' f");
  w.ok("keep", "--all");
  w.git("mv", "f", "renamed");
  assert.deepEqual(w.json("blame", "renamed").map(({ line, run }) => [line, run]), [[4, "r1"]]);
  const shown = w.ok("show", w.ok("review", "--diff", "--no-wait").trim());
  assert.match(shown, /renamed from f/);
  assert.doesNotMatch(shown, /^\+new/m);
});

test("with a review open, a keep covers no hunk that neither it nor `unread` has shown", (t) => {
  const w = repository(t, { f: TEXT });
  agent(w, "sed -i '1a first' f");
  const review = w.ok("review", "--diff", "--no-wait").trim();
  agent(w, "sed -i '$a late' f");
  assert.match(w.run("keep", "f").stderr, /f has changed since review v1 was shown/);
  w.ok("deny", review);
  w.git("add", "f");
  agent(w, "sed -i '7a unstaged' f");
  w.ok("review", "--staged", "--no-wait");
  w.ok("keep", "f");
  assert.ok(unread(w).includes("f: +unstaged"));
});

test("a run is not called undone while a file that it made is there under another name", (t) => {
  const w = world(t, { "../new": TEXT });
  agent(w, "mkdir src; cat ../new > src/f; cat ../new > twin");
  developer(w, "mv src lib");
  const refused = w.run("undo", "--yes");
  assert.match(refused.stderr, /src\/f was moved to lib\/f/);
  assert.deepEqual([refused.status, w.json("runs")[0].undone], [1, false]);
  developer(w, "rm lib/f");
  w.ok("undo", "--yes");
});

test("a comment on a removed line or in a deleted file is sent with its file, old line and quote", (t) => {
  const w = world(t, { f: "top\ncheck()\nrest\n", gone: "first\nsecond\n" });
  agent(w, "sed -i /check/d f; rm gone");
  w.ok("comment", "add", "f", "--at", 2, "--old", "unread", "-m", "Why?");
  w.ok("comment", "add", "gone", "--at", 2, "--old", "unread", "-m", "Still used");
  w.ok("keep", "--all");
  assert.match(w.ok("send"), /## f\n\n### Comment c1, old line 2[^]*check\(\)[^]*Why\?[^]*## gone\n\n### Comment c2, old line 2[^]*second[^]*Still used/);
});

test("the reason for a revert reaches the agent once", (t) => {
  const w = world(t, { f: "a\n" });
  agent(w, "echo b > f");
  w.ok("revert", "f", "-m", "We keep a.");
  const input = JSON.stringify({ session_id: "s", cwd: w.root, hook_event_name: "UserPromptSubmit", prompt: "Go on" });
  assert.match(w.ok("hook", "claude-code", { input }), /reverted 1 hunk of f\. Their reason: We keep a\./);
  assert.doesNotMatch(w.ok("hook", "claude-code", { input }), /reverted/);
});

test("a run is shown as its net diff, and listed with its time and line counts", (t) => {
  const w = world(t, { f: "one\ntwo\nthree\n" });
  agent(w, "mv f g; echo four >> g");
  w.ok("keep", "--all");
  assert.match(w.ok("runs"), /\+1 -0, just now/);
  assert.match(w.ok("show", "r1"), /g renamed, \+1 -0[^]*\+four[^]*renamed from f/);
});

test("on a terminal it goes through proposals and hunks with one answer each", async (t) => {
  const w = world(t, { f: LETTERS, p: "p\n", "Cargo.lock": "1\n", "yarn.lock": "1\n" });
  agent(w, "sed -i 's/[abc]/&1/' f; echo 2 | tee Cargo.lock yarn.lock");
  propose(w, change("p", 1, "p", "P"));
  const terminal = startTerminal(w, ["countersign", "unread"], { rows: 150 });
  for (const [shown, answer] of [
    [/\+P[^]*approve.*:\s*$/, "y"],
    [/3 of 3 files left[^]*\+a1[^]*quit:\s*$/, "k"],
    [/quit: k\n[^]*\+b1[^]*quit:\s*$/, "c Why?"],
    [/Added draft c1[^]*quit:\s*$/, "r No."],
    [/r No\.[^]*\+c1[^]*quit:\s*$/, "s"],
    [/Cargo\.lock.*\nyarn\.lock.*folded: lock files\nk keep them all.*\s*$/, "k"],
  ]) {
    await terminal.see(shown);
    terminal.type(`${answer}\n`);
  }
  assert.equal(await terminal.ended(), 0);
  assert.deepEqual([w.read("p"), w.read("f"), unread(w)], ["P\n", "a1\nx\nb\ny\nc1\n", ["f: -c +c1"]]);
  assert.equal(w.json("comment", "list")[0].quote, "b1");
});

test("a plain editor reads it through diagnostics, hover and code actions, in an unsaved buffer too", async (t) => {
  const w = world(t, { f: LETTERS, g: "g\n" });
  const client = await editor(w);
  const lines = (file) => client.diagnostics(file).map((one) => one.range.start.line).join();
  client.open("f");
  agent(w, "sed -i 's/[ac]/&1/' f; echo more >> g");
  await client.until(() => lines("f") === "0,4" && lines("g") === "1");
  client.reload("f");
  assert.match(await client.hover("f", 0), /Unread[^]*-a\n\+a1[^]*\*\*exec\*\* wrote this line just now, in run r1 · unread/);
  client.type("f", range(2, 0), "typed\n");
  await client.until(() => lines("f") === "0,5");

  const keep = await client.action("f", 0, "Keep this hunk, and show the next");
  await client.run(keep);
  await assert.rejects(client.run(keep), /has changed since it was shown/);
  await client.until(() => lines("f") === "5" && client.received("window/showDocument").length === 1);
  assert.match(await client.hover("f", 0), /· read/);
  await client.run(await client.action("f", 5, "Revert this hunk"));
  await client.until(() => lines("f") === "");
  assert.deepEqual([client.text("f"), w.read("f")], ["a1\nx\ntyped\nb\ny\nc\n", "a1\nx\nb\ny\nc1\n"]);

  w.write("g", "g\n");
  await client.until(() => lines("g") === "");
  w.write("g", "mine\ng\nmore\n");
  await client.until(() => lines("g") === "2");
});

test("a client with a screen is sent what changed in the list, and both sides of a file", async (t) => {
  const w = world(t, { f: "a\nb\n", "Cargo.lock": "1\n" });
  agent(w, "sed -i /a/d f; echo 2 > Cargo.lock");
  const client = await editor(w, { capabilities: { experimental: { countersign: true } } });
  const latest = () => client.received("countersign/unread").at(-1);
  const act = ({ command, argument }) => client.command(command, argument);
  await client.until(() => latest().left === 2);
  const file = client.received("countersign/unread").flatMap(({ files }) => files).find(({ name }) => name === "f");
  assert.deepEqual(file.hunks.map(({ line, count, other }) => [line, count, other]), [[0, 0, ["a"]]]);

  const { before, after, base } = await act(file.sides);
  assert.deepEqual([before, after], ["a\nb\n", "b\n"]);
  const { id } = await client.command("countersign.comment", { uri: file.uri, range: range(0, 0), base, old: true, text: "Why?" });
  assert.deepEqual((await act(file.sides)).comments, [{ id, range: range(0, 0, 0, 1) }]);

  await act(latest().groups[0].actions[0]);
  await client.until(() => latest().left === 1);
  assert.deepEqual(latest(), { files: [], gone: [client.uri("Cargo.lock")], groups: [], left: 1, total: 2 });
  await client.command("countersign.takeBack", {});
  await client.until(() => latest().left === 2);
});

test("an editor follows an unread file whose folder is renamed", async (t) => {
  const w = world(t, { "src/f": TEXT });
  agent(w, "sed -i '3a new' src/f");
  const client = await editor(w, { capabilities: { experimental: { countersign: true } } });
  const lists = (name) => client.until(() => client.received("countersign/unread").some(({ files }) => files.some((file) => file.name === name)));
  await lists("src/f");
  developer(w, "mv src lib");
  await lists("lib/f");
});

test("what an agent writes stays listed while unsaved typing keeps it out of the buffer", async (t) => {
  const w = world(t, { f: TEXT });
  const client = await editor(w);
  client.open("f");
  client.type("f", range(9, 0), "mine ");
  await w.start("exec", "--", "sed", "-i", "-e", "2cTWO", "-e", "10cTEN", "f").done;
  await w.until(() => client.diagnostics("f").some(({ message }) => /unsaved typing: reload it/.test(message)));
  const listed = async () => JSON.parse((await w.start("unread", "--json").done).stdout).flatMap((file) => file.hunks.map((hunk) => hunk.line));
  assert.deepEqual(await listed(), [2, 10]);
  client.type("f", null, w.read("f"));
  await w.until(() => client.diagnostics("f").map((one) => one.range.start.line).join() === "1,9");
});
