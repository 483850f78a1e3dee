import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { editor, range } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

const add = (w, file, ...rest) => w.ok("comment", "add", file, ...rest);
const list = (w, ...paths) => w.json("comment", "list", ...paths);
const place = ({ anchor, start, end }) => (start ? `${anchor} ${start.line}:${start.column}-${end.line}:${end.column}` : anchor);
/** Waits until the file's diagnostics cover exactly these texts. */
const covers = (e, file, texts) =>
  e.until(() => {
    assert.deepEqual(
      e.diagnostics(file).map((one) => e.slice(file, one.range)),
      texts,
    );
    return true;
  });

test("a comment goes on a line, a range, a quote or a file", (t) => {
  const w = world(t, { "a.txt": "\uFEFFone é two\r\nthree\r\n" });
  add(w, "a.txt", "--at", "1", "-m", "line");
  add(w, "a.txt", "--at", "1:7-2:3", "-m", "range");
  add(w, "a.txt", "--quote", "hree", "-m", "- quote");
  add(w, "a.txt", "-m", "file");
  assert.deepEqual(
    list(w).map((one) => [one.body, one.path, one.state, one.quote, place(one)]),
    [
      ["file", "a.txt", "draft", null, "exact"],
      ["line", "a.txt", "draft", "one é two", "exact 1:1-1:10"],
      ["range", "a.txt", "draft", "two\r\nth", "exact 1:7-2:3"],
      ["- quote", "a.txt", "draft", "hree", "exact 2:2-2:6"],
    ],
  );
});

test("bad input is refused with its cause, and stores nothing", (t) => {
  const w = world(t, { "a.txt": "x\nx\n", "b.bin": Buffer.from([1, 0, 2]), "wide.txt": Buffer.from("\uFEFFhi", "utf16le") });
  w.write("big.txt", "");
  fs.truncateSync(w.path("big.txt"), 17 << 20);
  for (const [words, cause] of [
    [["add", "gone.txt", "-m", "m"], /no file .*gone\.txt/],
    [["add", "b.bin", "-m", "m"], /b\.bin is a binary file/],
    [["add", "wide.txt", "-m", "m"], /UTF-16/],
    [["add", "big.txt", "-m", "m"], /big\.txt is larger than the limit of 16 MiB/],
    [["add", ".", "-m", "m"], /a folder/],
    [["add", "a.txt", "--at", "9", "-m", "m"], /has 2 lines/],
    [["add", "a.txt", "--at", "1:5", "-m", "m"], /no column 5/],
    [["add", "a.txt", "--at", "0", "-m", "m"], /not a range/],
    [["add", "a.txt", "--at", "2-1", "-m", "m"], /ends before it starts/],
    [["add", "a.txt", "--quote", "x", "-m", "m"], /lines 1, 2/],
    [["add", "a.txt", "--quote", "y", "-m", "m"], /does not contain/],
    [["add", "a.txt", "-m", " "], /empty/],
    [["add", "a.txt", "-m", "m".repeat(65537)], /64 KiB/],
    [["resolve", "c9"], /no comment c9/],
    [["reply", "nonsense", "-m", "m"], /no comment nonsense/],
  ]) {
    const { status, stderr } = w.run("comment", ...words);
    assert.equal(status, 2, words.join(" ").slice(0, 80));
    assert.match(stderr, cause);
  }
  assert.deepEqual(list(w), []);
});

test("only what is new is sent", (t) => {
  const w = world(t, { "a.txt": "alpha\nbeta\n" });
  const a = add(w, "a.txt", "--at", "1", "-m", "first remark");
  assert.equal(w.ok("send"), `## a.txt\n\n### Comment ${a}, line 1\n\n\`\`\`\nalpha\n\`\`\`\n\nfirst remark`);
  w.ok("comment", "resolve", a);
  const b = add(w, "a.txt", "--at", "2", "-m", "second remark");
  assert.deepEqual(w.json("send").map((one) => one.id), [b]);
  assert.equal(w.ok("send"), "");
  w.ok("comment", "reply", b, "-m", "and this too");
  assert.match(w.ok("send"), /second remark\n\nDeveloper: and this too/);
  assert.deepEqual(list(w).map((one) => one.state), ["sent"]);
});

test("a send that cannot be printed keeps the drafts", (t) => {
  const w = world(t, { "a.txt": "alpha\n" });
  add(w, "a.txt", "-m", "remark");
  assert.equal(w.run("-c", "countersign send >/dev/full", { program: "sh" }).status, 2);
  assert.equal(list(w)[0].state, "draft");
});

test("a comment never moves to a twin, and comes back with its text", (t) => {
  const w = world(t, { "a.rs": "a.unwrap();\nb.unwrap();\n", "b.md": "Ask Marta first.\n" });
  add(w, "a.rs", "--at", "2:3-2:11", "-m", "no unwrap");
  add(w, "b.md", "--quote", "Marta", "-m", "who?");
  const before = list(w);
  w.write("a.rs", "a.unwrap();\nb?;\n");
  w.write("b.md", "Smart parts.\n");
  const [code, prose] = list(w);
  assert.match(place(code), /^(unanchored|changed 2:)/);
  assert.deepEqual([prose.anchor, prose.start, prose.end, prose.quote], ["unanchored", null, null, "Marta"]);
  fs.rmSync(w.path("a.rs"));
  assert.deepEqual(list(w).map(place), ["unanchored", "unanchored"]);
  w.write("a.rs", "a.unwrap();\nb.unwrap();\n");
  w.write("b.md", "Ask Marta first.\n");
  assert.deepEqual(list(w), before);
  w.write("b.md", "Smart parts.\n");
  assert.match(w.ok("send"), /unanchored.*\n\n```\nMarta\n```\n\nwho\?/);
});

test("an unanchored comment can be placed again, and keeps its quote", (t) => {
  const w = world(t, { "a.md": "Ask Marta first.\n" });
  const id = add(w, "a.md", "--quote", "Marta", "-m", "who?");
  w.write("a.md", "Something else.\nCall the owner.\n");
  w.ok("comment", "place", id, "a.md", "--quote", "owner");
  assert.deepEqual([place(list(w)[0]), list(w)[0].quote], ["changed 2:10-2:15", "Marta"]);
});

const POEM = "The first line of it\nThe second line of it\nThe third line of it\n";

test("comments are keyed by real path, and a copy has none", (t) => {
  const w = world(t, { "real.md": POEM });
  fs.symlinkSync("real.md", w.path("link.md"));
  add(w, "link.md", "--at", "2", "-m", "remark");
  w.write("copy.md", POEM);
  assert.deepEqual(list(w, "real.md"), list(w, "link.md"));
  assert.deepEqual(list(w).map((one) => one.path), ["real.md"]);
  assert.deepEqual(list(w, "copy.md"), []);
});

test("comments follow a renamed file, a renamed folder and a moved project", (t) => {
  const w = world(t, { "src/a.md": POEM });
  add(w, "src/a.md", "--at", "2", "-m", "remark");
  fs.renameSync(w.path("src/a.md"), w.path("src/b.md"));
  w.write("src/b.md", `New\n${POEM}`);
  assert.deepEqual(list(w).map((one) => [one.path, place(one)]), [["src/b.md", "exact 3:1-3:22"]]);
  fs.renameSync(w.path("src"), w.path("lib"));
  assert.equal(list(w)[0].path, "lib/b.md");
  fs.renameSync(w.root, `${w.root}-moved`);
  w.root += "-moved";
  assert.deepEqual(list(w).map((one) => [one.path, place(one)]), [["lib/b.md", "exact 3:1-3:22"]]);
});

const manifest = (name) => `{\n  "name": "${name}",\n  "version": "1.0.0",\n  "main": "index.js",\n  "license": "MIT"\n}\n`;
const idsIn = (w, cwd) => w.json("comment", "list", { cwd }).map(({ id }) => id);

test("comments stay with a project through each rename, and go to no other with a similar file", (t) => {
  const w = world(t, { "shop/package.json": manifest("shop"), "shop/web/package.json": manifest("web"), "blog/package.json": manifest("blog") });
  const id = add(w, "package.json", "--quote", "MIT", "--suggest", "ISC", { cwd: "shop" });
  for (const [from, to] of [["shop", "store"], ["store", "market"]]) {
    fs.renameSync(w.path(from), w.path(to));
    w.write(`${to}/saved`, manifest(to));
    fs.renameSync(w.path(`${to}/saved`), w.path(`${to}/package.json`));
    w.write(`new-${to}/package.json`, manifest(from));
    assert.deepEqual(["blog", `new-${to}`, `${to}/web`, to].map((cwd) => idsIn(w, cwd)), [[], [], [], [id]]);
  }
  w.ok("comment", "apply", id, { cwd: "market" });
  assert.match(w.read("market/package.json"), /ISC/);
});

test("comments follow a project that is copied and removed, as in a move to another disk", (t) => {
  for (const hasGit of [false, true]) {
    const w = world(t, { "shop/package.json": manifest("shop"), "twin/package.json": manifest("shop") });
    if (hasGit) for (const words of [["init"], ["add", "."], ["commit", "-m", "First"]]) w.git(words, { cwd: "shop" });
    const id = add(w, "package.json", "--at", "5", "-m", "remark", { cwd: "shop" });
    assert.deepEqual(idsIn(w, "shop"), [id]);
    w.ok("-Rp", "shop", "far", { program: "cp" });
    fs.rmSync(w.path("shop"), { recursive: true });
    if (hasGit) w.write("far/package.json", manifest("far"));
    assert.deepEqual([idsIn(w, "twin"), idsIn(w, "far")], [[], [id]]);
  }
});

test("the comments of a deleted file do not go to an older twin", async (t) => {
  const w = world(t, { "a.md": POEM, "twin.md": POEM });
  await w.until(() => Date.now() > fs.statSync(w.path("twin.md")).ctimeMs + 5);
  add(w, "a.md", "--at", "2", "-m", "remark");
  fs.rmSync(w.path("a.md"));
  assert.deepEqual(list(w).map((one) => [one.path, one.anchor]), [["a.md", "unanchored"]]);
});

test("a suggestion and a deletion are applied, and can be undone", (t) => {
  const w = world(t, { "a.txt": "\uFEFFkeep\r\nold name\r\ndrop\r\nend" });
  const suggestion = add(w, "a.txt", "--quote", "old", "--suggest", "new");
  const deletion = add(w, "a.txt", "--at", "3", "--delete");
  w.ok("comment", "apply", suggestion);
  w.ok("comment", "apply", deletion);
  assert.equal(w.read("a.txt"), "\uFEFFkeep\r\nnew name\r\nend");
  assert.deepEqual(list(w), []);
  assert.equal(w.run("comment", "apply", deletion).status, 1);
  w.ok("undo");
  assert.equal(w.read("a.txt"), "\uFEFFkeep\r\nnew name\r\ndrop\r\nend");
  assert.deepEqual(list(w).map(({ id }) => id), [deletion]);
  w.ok("redo");
  w.ok("undo", "--since", "r1");
  assert.deepEqual(list(w).map(({ id }) => id), [suggestion, deletion]);
});

test("a suggestion follows code that is moved, renamed or reformatted, but not into another block", (t) => {
  const [load, save] = ["def load(p):/    check(p)/    return read(p)/", "def save(p, data):/    write(p, data)/    return True/"];
  for (const [before, quote, now, applies] of [
    ["[dev]/debug = false/", "debug = false", "[dev]/log = 1/[prod]/debug = false/", false],
    ["debug = false/", "false", "log = 1/[prod]/debug = false/", false],
    [load, "check(p)", "def load(p):/    return cached(p)//def remove(p):/    check(p)/    return unlink(p)/", false],
    [`${load}/${save}`, "check(p)", `${save}/${load}`, true],
    [`${load}/${save}`, "write(p, data)", `${save}/${load}`, true],
    [load, "check(p)", load.replace("load", "fetch"), true],
    [load, "check", load.replaceAll("(p)", "(path)"), true],
    [load, "check(p)", load.replaceAll("    ", "\t"), true],
    [load, "check(p)", load.replace("load(p)", "load(/    p,/)"), true],
    ["fn a() {/    send(first, second);/}/", "second", "fn a() {/    send(/        first,/        second,/    );/}/", true],
    ["fn a() {/    send(/        first,/        second,/    );/}/", "second", "fn a() {/    send(first, second);/}/", true],
  ]) {
    const w = world(t, { f: before.replaceAll("/", "\n") });
    const id = add(w, "f", "--quote", quote, "--suggest", "NEW");
    const text = now.replaceAll("/", "\n");
    w.write("f", text);
    list(w);
    if (!applies) {
      assert.match(w.run("comment", "apply", id).stderr, /may be in another block/, now);
      assert.equal(w.read("f"), text);
      w.ok("comment", "place", id, "f", "--quote", quote);
    }
    assert.equal(w.run("comment", "apply", id).stderr, "", now);
    assert.equal(w.read("f"), text.replace(quote, "NEW"));
  }
});

test("an editor's own undo and redo reopen and resolve a suggestion, whatever a second editor shows", async (t) => {
  const [before, after] = ["keep\r\nold name\r\n", "keep\r\nnew name\r\n"];
  const w = world(t, { "a.txt": `\uFEFF${before}` });
  add(w, "a.txt", "--quote", "old", "--suggest", "new");
  const [e, other] = [await editor(w), await editor(w)];
  for (const one of [e, other]) one.open("a.txt");
  const apply = async (text) => {
    await e.run(await e.action("a.txt", 1, "Apply suggestion"));
    await e.until(() => e.text("a.txt") === text);
    await covers(e, "a.txt", []);
  };
  await apply(after);
  await other.until(() => other.text("a.txt") === after);
  for (const [text, open] of [[before, ["old"]], [after, []], [before, ["old"]]]) {
    e.type("a.txt", null, text);
    // Typing through a mark hides it at once, so the diagnostics do not tell that the store has followed.
    await e.until(() => list(w).map(({ state }) => state).join() === open.map(() => "draft").join());
    await covers(e, "a.txt", open);
  }

  // The change goes into a buffer, and that is discarded.
  e.save("a.txt");
  other.close("a.txt");
  e.type("a.txt", range(2, 0), "mine");
  await e.actions("a.txt");
  await apply(`${after}mine`);
  e.close("a.txt");
  await e.until(() => list(w).length === 1);
});

test("an applied suggestion stays resolved when its line is rewritten or left on a branch", async (t) => {
  const w = world(t, { "a.txt": "old\n", "b.txt": "old\n", "c.txt": "old\n" });
  w.git("init", "-qb", "main");
  w.git("add", ".");
  w.git("commit", "-qm", "Start");
  w.git("switch", "-qc", "topic");
  const apply = (file) => w.ok("comment", "apply", add(w, file, "--at", "1", "--suggest", "new"));
  apply("a.txt");
  w.git("commit", "-qam", "Apply");
  w.git("switch", "-q", "main");
  for (const file of ["b.txt", "c.txt"]) apply(file);
  w.write("b.txt", "newer\n");
  w.write("c.txt", "old\n");
  const e = await editor(w);
  await e.until(() => e.diagnostics("c.txt").length === 1);
  assert.deepEqual(list(w).map(({ path }) => path), ["c.txt"]);
});

test("nothing in a comment acts on the terminal or in hover", async (t) => {
  const w = world(t, { "a.txt": "x\n" });
  add(w, "a.txt", "--at", "1", "-m", "\x1b[2J \u202e ![i](http://localhost/i.png) [go](command:quit)");
  for (const printed of [w.ok("comment", "list"), w.ok("send")]) {
    assert.ok(!printed.includes("\x1b") && !printed.includes("\u202e"), printed);
  }
  const e = await editor(w);
  e.open("a.txt");
  assert.doesNotMatch(await e.until(() => e.hover("a.txt", 0)), /[^\\]\]\(|\u202e/);
});

for (const encoding of ["utf-8", "utf-16", "utf-32"]) {
  test(`ranges count in ${encoding}`, async (t) => {
    const w = world(t, { "a.rs": '\f// \u2028\nlet s = "😀é"; bad()\n' });
    add(w, "a.rs", "--quote", "bad", "-m", "from the terminal");
    const e = await editor(w, { encoding });
    assert.equal(e.encoding, encoding);
    const [closed] = await e.until(() => e.diagnostics("a.rs").length && e.diagnostics("a.rs"));
    assert.deepEqual([closed.source, closed.severity], ["countersign", 3]);
    assert.match(closed.message, /^Unsent draft comment: from the terminal/);
    e.open("a.rs");
    assert.equal(e.slice("a.rs", closed.range), "bad");
    await e.command("countersign.comment", { uri: e.uri("a.rs"), range: closed.range, text: "from the editor" });
    assert.deepEqual(list(w).map(place), ["exact 2:15-2:18", "exact 2:15-2:18"]);
    e.type("a.rs", range(1, 0), "😀 ");
    await covers(e, "a.rs", ["bad", "bad"]);
  });
}

test("a plain editor adds, edits, answers, sends, resolves and deletes by code action", async (t) => {
  const w = world(t, { "a.md": "one\ntwo\n", "b.md": "three\n" });
  const e = await editor(w);
  const typeInto = async (file, line, title, text) => {
    const { uri } = await e.run(await e.action(file, line, title));
    await e.until(() => e.buffers.has(e.uri(uri)));
    e.type(uri, null, `${text}\n`);
    e.save(uri);
    await e.run(await e.action(uri, 0, title));
    e.close(uri);
  };
  e.open("a.md");
  e.open("b.md");
  await typeInto("a.md", 1, "Add a comment", "frist");
  await typeInto("a.md", 1, "Edit c1", "first");
  await typeInto("a.md", 1, "Reply to c1", "more");
  assert.match(await e.until(async () => /more/.exec(await e.hover("a.md", 1))?.input), /first[^]*Developer.*more/);
  await typeInto("b.md", 0, "Add a comment", "second");
  e.close("a.md");
  const { feedback, message } = await e.run(await e.action("b.md", 0, /^Send 2 comments$/));
  assert.match(message, /^Sent 2 comments/);
  assert.match(feedback, /## a\.md[^]*two[^]*first[^]*## b\.md[^]*second/);
  await e.until(() => ["a.md", "b.md"].every((file) => e.diagnostics(file)[0].message.startsWith("Sent")));
  await e.run(await e.action("b.md", 0, "Resolve c2"));
  e.open("a.md");
  await e.run(await e.action("a.md", 1, "Delete c1"));
  await e.until(() => [...e.published.values()].flat().length === 0);
  assert.deepEqual(list(w), []);
});

test("comments and half-typed text outlive a killed server", async (t) => {
  const w = world(t, { "a.md": "one\ntwo\nthree\n" });
  const first = await editor(w);
  first.open("a.md");
  for (const line of [0, 1, 2]) await first.command("countersign.comment", { uri: w.uri("a.md"), range: range(line, 0), text: "x" });
  const { uri } = await first.run(await first.action("a.md", 0, "Add a comment"));
  w.write(new URL(uri).pathname, "half typed");
  await first.kill();
  w.write("a.md", "zero\none\ntwo\nthree\n");
  const e = await editor(w);
  await e.until(() => e.diagnostics(uri).length === 1);
  await e.command("countersign.submit", { uri });
  await assert.rejects(e.command("countersign.submit", { uri }), /already submitted/);
  e.open("a.md");
  await covers(e, "a.md", ["one", "two", "three", "one"]);
});

test("typing moves a comment in that editor only, and a change on disk moves it everywhere", async (t) => {
  const w = world(t, { "a.txt": "let total = price * count;\n" });
  add(w, "a.txt", "--quote", "price * count", "-m", "overflow?");
  const [e, other] = [await editor(w), await editor(w)];
  e.open("a.txt");
  await covers(e, "a.txt", ["price * count"]);
  e.type("a.txt", range(0, 0), "// new\n");
  e.type("a.txt", range(1, 18, 1, 19), "+");
  await covers(e, "a.txt", ["price + count"]);
  await e.until(() => /has changed/.test(e.diagnostics("a.txt")[0].message));
  assert.equal(place(list(w)[0]), "exact 1:13-1:26");
  e.type("a.txt", null, "// nothing\n");
  await e.until(() => /unanchored.*price \* count/.test(e.diagnostics("a.txt")[0].message));
  assert.deepEqual(e.diagnostics("a.txt")[0].range, range(0, 0));
  w.write("a.txt", "\n\nlet total = price * count;\n");
  await other.until(() => other.diagnostics("a.txt")[0].range.start.line === 2);
});

test("a stale edit is refused and its text is kept, and what was sent stays sent", async (t) => {
  const w = world(t, { "a.txt": "x\n" });
  const id = add(w, "a.txt", "--at", "1", "-m", "original");
  const [a, b] = [await editor(w), await editor(w)];
  a.open("a.txt");
  const { uri } = await a.run(await a.action("a.txt", 0, `Edit ${id}`));
  await a.until(() => a.buffers.has(a.uri(uri)));
  a.type(uri, null, "from a");
  a.save(uri);
  await b.command("countersign.editComment", { id, generation: 1, text: "from b" });
  await assert.rejects(a.command("countersign.submit", { uri }), /at generation 2, not 1[^]*your text is kept/);
  await b.command("countersign.send", {});
  await assert.rejects(a.command("countersign.submit", { uri }), /generation 3/);
  await assert.rejects(a.command("countersign.submit", { uri }), /already sent/);
  assert.equal(w.read(new URL(uri).pathname), "from a");
  const stale = w.run("comment", "edit", id, "--generation", "1", "-m", "from the terminal");
  assert.equal(stale.status, 1);
  assert.match(stale.stderr, /generation 3[^]*from the terminal/);
  assert.deepEqual(list(w).map((one) => [one.body, one.state]), [["from b", "sent"]]);
});

test("a comment on an untitled buffer follows it into its file", async (t) => {
  const w = world(t);
  const e = await editor(w);
  e.open("untitled:Untitled-1", POEM);
  await e.command("countersign.comment", { uri: "untitled:Untitled-1", range: range(1, 0), text: "remark" });
  await covers(e, "untitled:Untitled-1", ["The second line of it"]);
  const added = Date.now();
  await w.until(() => Date.now() > added + 20);
  w.write("saved.md", POEM);
  e.close("untitled:Untitled-1");
  e.open("saved.md");
  await covers(e, "saved.md", ["The second line of it"]);
});

test("several folders, a file opened alone and a rename in the editor all keep their comments", async (t) => {
  const w = world(t, { "one/a.txt": "a\n", "two/b.txt": "b\n", "three/c.txt": "c\n" });
  for (const file of ["one/a.txt", "two/b.txt", "three/c.txt"]) add(w, file, "--at", "1", "-m", "remark");
  const e = await editor(w, { folders: ["one", "two"] });
  await e.until(() => e.diagnostics("one/a.txt").length && e.diagnostics("two/b.txt").length);
  assert.deepEqual(e.diagnostics("three/c.txt"), []);
  const folder = (name) => ({ uri: e.uri(name), name });
  e.notify("workspace/didChangeWorkspaceFolders", { event: { added: [folder("three")], removed: [folder("two")] } });
  await e.until(() => e.diagnostics("three/c.txt").length && !e.diagnostics("two/b.txt").length);
  fs.renameSync(w.path("one/a.txt"), w.path("three/z.txt"));
  e.notify("workspace/didRenameFiles", { files: [{ oldUri: e.uri("one/a.txt"), newUri: e.uri("three/z.txt") }] });
  await e.until(() => e.diagnostics("three/z.txt").length && !e.diagnostics("one/a.txt").length);
  const alone = await editor(w, { folders: [] });
  alone.open("two/b.txt");
  await covers(alone, "two/b.txt", ["b"]);
});

test("a code action does not wait for the anchoring of 200 rewritten lines", async (t) => {
  const lines = (word) => Array.from({ length: 20000 }, (_, at) => (at % 100 ? `same(${at % 7});` : `check(${at}, ${word});`));
  const w = world(t, { "big.txt": lines("before").join("\n") });
  for (let line = 1; line <= 20000; line += 100) add(w, "big.txt", "--at", line, "-m", "remark");
  const e = await editor(w);
  e.open("big.txt");
  await e.until(() => e.diagnostics("big.txt").length === 200);
  e.type("big.txt", null, lines("after").join("\n"));
  const from = e.messages.length;
  // A reply that nobody asked for is kept among the messages, so its place in the order shows.
  const params = { textDocument: { uri: e.uri("big.txt") }, range: range(0, 0), context: { diagnostics: [] } };
  e.send({ id: "at once", method: "textDocument/codeAction", params });
  const placed = ({ params }) => params?.version === 2 && params.diagnostics.length === 200;
  await e.until(() => e.messages.slice(from).some(placed));
  const replied = e.messages.findIndex((message) => message.id === "at once");
  assert.ok(replied >= 0 && replied < e.messages.findIndex(placed));
  await covers(e, "big.txt", lines("after").filter((line) => line.startsWith("check")));
});

test("comments come back to their file after a branch switch took them to its like", (t) => {
  const w = world(t, { "new.md": `${POEM}Mine\n` });
  add(w, "new.md", "--at", "4", "-m", "remark");
  const before = list(w);
  fs.renameSync(w.path("new.md"), w.path("other.md"));
  w.write("other.md", `${POEM}Other\n`);
  assert.equal(list(w)[0].path, "other.md");
  w.write("new.md", `${POEM}Mine\n`);
  assert.deepEqual(list(w), before);
});
