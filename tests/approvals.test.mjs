import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { editor, range } from "./support/lsp.mjs";
import { change, numbered, propose, waitingProposal } from "./support/patches.mjs";
import { world } from "./support/world.mjs";

const RICH = { capabilities: { experimental: { countersign: true } }, initializationOptions: { reloadsFiles: true } };
const TWO_HUNKS = change("a.txt", 2, "line 2", "TWO") + change("a.txt", 9, "line 9", "NINE").replace(/^---.*\n\+\+\+.*\n/, "");

/** Waits until the other peers can know of the editor's typing. */
const typed = (e, file) => e.hover(file, 0);

test("each hunk is a warning with its diff and its actions, and the first action approves", async (t) => {
  const w = world(t, { "a.txt": numbered(10) });
  const e = await editor(w);
  e.open("a.txt");
  const { id, agent } = await waitingProposal(w, TWO_HUNKS);
  await e.until(() => e.diagnostics("a.txt").length === 2);
  assert.deepEqual(
    e.diagnostics("a.txt").map((one) => [one.source, one.severity, one.code, e.slice("a.txt", one.range)]),
    [["countersign", 2, id, "line 2"], ["countersign", 2, id, "line 9"]],
  );
  assert.match(await e.hover("a.txt", 8), /```diff\n[^]*-line 9\n\+NINE\n/);
  const actions = (await e.actions("a.txt", 8)).filter((action) => action.diagnostics);
  assert.ok(actions.length > 5 && actions.every((one) => /^(Approve|Deny)/.test(one.title) && one.command && !one.edit && !one.isPreferred));
  await e.run(actions[0]);
  assert.equal(w.read("a.txt"), numbered(10).replace("line 9", "NINE"));
  await e.until(() => e.text("a.txt") === w.read("a.txt"));
  await assert.rejects(e.run(actions[0]), /hunk 2 no longer waits/);
  const { uri } = await e.run(await e.action("a.txt", 1, "Deny hunk 1 with a reason"));
  await e.command("countersign.submit", { uri, text: "keep the old name" });
  const { status, stdout } = await agent.done;
  assert.equal(status, 1);
  assert.match(stdout, /1 approved, 1 denied[^]*reason \(hunk 1\): keep the old name/);
  await e.until(() => e.diagnostics("a.txt").length === 0);
  await e.run(await e.action("a.txt", 0, "Undo run"));
  assert.equal(w.read("a.txt"), numbered(10));
  await e.until(() => e.text("a.txt") === numbered(10));
  assert.deepEqual(e.received("window/showDocument").map((shown) => shown.uri), [uri, w.uri("a.txt")]);
});

test("a whole file or the whole proposal is decided at once", async (t) => {
  const w = world(t, { "a.txt": numbered(10), "b.txt": "b\n", "c.txt": "c\n" });
  const e = await editor(w);
  propose(w, TWO_HUNKS + change("b.txt", 1, "b", "B") + change("c.txt", 1, "c", "C"));
  await e.run(await e.action("a.txt", 1, "Approve all 2 hunks of a.txt"));
  await e.run(await e.action("b.txt", 0, "Deny all of"));
  assert.deepEqual(["a.txt", "b.txt", "c.txt"].map((file) => w.read(file)), [
    numbered(10).replace("line 2", "TWO").replace("line 9", "NINE"), "b\n", "c\n",
  ]);
  assert.deepEqual(w.json("pending"), []);
  assert.deepEqual(e.received("workspace/applyEdit"), []);
});

for (const from of ["the editor", "a terminal"]) {
  test(`an approval from ${from} goes into an unsaved buffer, and saves nothing`, async (t) => {
    const w = world(t, { "a.txt": "a\nb\n" });
    const e = await editor(w);
    e.open("a.txt");
    e.type("a.txt", range(0, 0), "mine\n");
    await typed(e, "a.txt");
    const id = propose(w, change("a.txt", 2, "b", "B"));
    if (from === "the editor") await e.run(await e.action("a.txt", 2, "Approve"));
    else assert.equal((await w.start("approve", id).done).status, 0);
    assert.deepEqual([e.text("a.txt"), w.read("a.txt")], ["mine\na\nB\n", "a\nb\n"]);
    assert.equal((await w.start("undo").done).status, 0);
    assert.deepEqual([e.text("a.txt"), w.read("a.txt")], ["mine\na\nb\n", "a\nb\n"]);
  });
}

test("an editor that only claims to have applied an edit is not believed", async (t) => {
  const w = world(t, { "a.txt": "a\nb\n", "b.txt": "x\n" });
  const e = await editor(w);
  e.handlers["workspace/applyEdit"] = () => ({ applied: true });
  e.open("a.txt");
  e.type("a.txt", range(0, 0), "mine\n");
  await typed(e, "a.txt");
  const id = propose(w, change("a.txt", 2, "b", "B") + change("b.txt", 1, "x", "X"));
  const { status, stderr } = await w.start("approve", id).done;
  assert.equal(status, 1);
  assert.match(stderr, /did not apply/);
  assert.deepEqual([w.read("a.txt"), w.read("b.txt"), w.json("pending").length], ["a\nb\n", "x\n", 1]);
});

test("unsaved typing in two editors, or in a file to delete, is a conflict that changes nothing", async (t) => {
  const w = world(t, { "a.txt": "a\nb\n" });
  const editors = [await editor(w), await editor(w)];
  for (const e of editors) {
    e.open("a.txt");
    e.type("a.txt", range(0, 0), "mine\n");
    await typed(e, "a.txt");
  }
  const id = propose(w, change("a.txt", 2, "b", "B"));
  const refused = await w.start("approve", id).done;
  assert.equal(refused.status, 1);
  assert.match(refused.stderr, /two editors/);
  await editors[1].kill();
  const deletion = propose(w, "--- a/a.txt\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-a\n-b\n");
  assert.equal((await w.start("approve", deletion).done).status, 1);
  assert.equal((await w.start("approve", id).done).status, 0);
  assert.deepEqual([editors[0].text("a.txt"), w.read("a.txt")], ["mine\na\nB\n", "a\nb\n"]);
});

test("a stale buffer is not taken for unsaved typing", async (t) => {
  const w = world(t, { "a.txt": "a\r\nb" });
  const e = await editor(w);
  e.open("a.txt", "a\r\nb\r\n");
  await typed(e, "a.txt");
  w.write("a.txt", "top\r\na\r\nb");
  await w.start("approve", propose(w, change("a.txt", 2, "a", "A"))).done;
  assert.equal(w.read("a.txt"), "top\r\nA\r\nb");
  await e.until(() => e.text("a.txt") === "top\r\nA\r\nb\r\n");
});

test("an editor that reloads is only told of a write", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  const e = await editor(w, RICH);
  e.open("a.txt");
  const id = propose(w, change("a.txt", 1, "a", "A"));
  const [hunk] = await e.until(() => e.received("countersign/proposals").at(-1).proposals[0].hunks);
  assert.deepEqual([hunk.removed, hunk.added, hunk.location], [["a"], ["A"], { uri: e.uri("a.txt"), range: range(0, 0, 1, 0) }]);
  await e.command(hunk.actions[0].command, hunk.actions[0].argument);
  await e.until(() => e.received("countersign/didWrite").some(({ uris }) => uris.includes(e.uri("a.txt"))));
  await e.until(() => e.received("countersign/runProgress").at(-1).status === "done");
  assert.equal(e.received("countersign/runProgress")[0].status, "awaiting_approval");
  assert.deepEqual([e.received("workspace/applyEdit"), e.received("$/progress"), w.read("a.txt")], [[], [], "A\n"]);
  assert.equal(w.run("approve", id).status, 1);
});

test("the developer's own version is written, and the agent is told", async (t) => {
  const latin = (text) => Buffer.from(text, "latin1");
  const w = world(t, { "a.ini": latin("# caf\xe9\r\ntimeout=10\r\nend") });
  const e = await editor(w);
  const { agent } = await waitingProposal(w, change("a.ini", 2, "timeout=10", "timeout=30"));
  const { uri } = await e.run(await e.action("a.ini", 1, /^Approve a\.ini after editing/));
  await e.until(() => e.buffers.has(e.uri(uri)));
  e.type(uri, null, `${e.text(uri).replace("30", "60").replaceAll("\r", "")}\n`);
  e.save(uri);
  const approve = await e.action(uri, 0, "Approve this version");
  assert.equal(w.json("pending").length, 1);
  await e.run(approve);
  assert.deepEqual(w.bytes("a.ini"), latin("# caf\xe9\r\ntimeout=60\r\nend"));
  const { status, stdout } = await agent.done;
  assert.equal(status, 0);
  assert.match(stdout, /changed your edit of a\.ini[^]*-timeout=30\n\+timeout=60/);
});

test("saving, closing, fixing all and leaving approve nothing", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  const e = await editor(w);
  e.open("a.txt");
  propose(w, change("a.txt", 1, "a", "A"));
  const { uri } = await e.run(await e.action("a.txt", 0, /after editing/));
  await e.until(() => e.buffers.has(e.uri(uri)));
  for (const file of [uri, "a.txt"]) e.save(file);
  e.close(uri);
  for (const context of [{ only: ["source.fixAll"] }, { only: ["source"] }, { only: ["quickfix"], triggerKind: 2 }]) {
    assert.deepEqual(await e.actions("a.txt", 0, context), []);
  }
  assert.equal(e.diagnostics("a.txt").length, 1);
  assert.equal((await e.quit()).status, 0);
  assert.deepEqual([w.read("a.txt"), w.json("pending").length], ["a\n", 1]);
});

test("a new file waits in the plan document, which any buffer leads to", async (t) => {
  const w = world(t, { "other.txt": "x\n" });
  const e = await editor(w);
  e.open("other.txt");
  propose(w, "--- /dev/null\n+++ b/src/new.txt\n@@ -0,0 +1 @@\n+hello\n");
  await e.run(await e.action("other.txt", 0, "Show p1"));
  const { uri, selection } = await e.until(() => e.received("window/showDocument")[0]);
  assert.match(e.text(uri), /awaiting approval[^]*create src\/new\.txt[^]*\+hello/);
  await e.until(() => e.diagnostics(uri).length === 1);
  await e.run(await e.action(uri, selection.start.line, "Approve"));
  assert.equal(w.read("src/new.txt"), "hello\n");
  await e.until(() => /\*\*done\*\*/.test(e.text(uri)) && e.diagnostics(uri).length === 0);
  await e.until(() => e.received("$/progress").at(-1).value.kind === "end");
  w.ok("undo");
  assert.deepEqual(fs.readdirSync(w.root), ["other.txt"]);
});

test("the severities are settings", async (t) => {
  const w = world(t, { "a.txt": "a\n", "countersign.toml": '[diagnostics]\nproposal = "error"\ncomment = "hint"\n' });
  propose(w, change("a.txt", 1, "a", "A"));
  w.ok("comment", "add", "a.txt", "-m", "remark");
  const e = await editor(w);
  await e.until(() => e.diagnostics("a.txt").length);
  assert.deepEqual(e.diagnostics("a.txt").map((one) => one.severity), [1, 4]);
});

test("bad messages get their cause, and the server goes on", async (t) => {
  const w = world(t, { "[é] a.txt": "x\n" });
  const e = await editor(w);
  e.frame("{not json");
  e.frame(Buffer.from([0x22, 0xff, 0x22]));
  e.raw("Content-Type: none\r\n\r\nstray bytes");
  e.send({ id: "odd", method: 7 });
  e.send({ id: 999, result: null });
  e.notify("textDocument/didChange", { textDocument: { uri: e.uri("never-opened"), version: 2 }, contentChanges: [{ text: "" }] });
  e.notify("textDocument/didOpen", { nonsense: true });
  await assert.rejects(e.request("no/such", {}), { code: -32601 });
  await assert.rejects(e.command("countersign.nothing"), /no command countersign\.nothing/);
  await assert.rejects(e.command("countersign.approve", 5), /bad argument/);
  await assert.rejects(e.command("countersign.approve", { proposal: "p9" }), /no proposal p9/);
  await assert.rejects(e.command("countersign.comment", { uri: e.uri("gone"), text: "x" }), /no file/);
  const errors = e.messages.filter((message) => message.error).map(({ id, error }) => [id, error.code]);
  assert.deepEqual(errors, [[null, -32700], [null, -32700], [null, -32700], ["odd", -32600]]);
  const raw = `file://${w.path("[é] a.txt")}`;
  e.notify("textDocument/didOpen", { textDocument: { uri: raw, languageId: "", version: 1, text: "typed\nx\n" } });
  await e.command("countersign.comment", { uri: raw, range: range(1, 0), text: "still here" });
  await e.until(() => e.received("textDocument/publishDiagnostics").some((sent) => sent.uri === raw && sent.diagnostics.length));
  e.server.child.stdin.end();
  assert.equal((await e.server.done).status, 1);
  assert.match(w.read(`${w.countersignHome}/countersign.log`), /malformed message/);
});

test("a burst of changes is taken in order", async (t) => {
  const w = world(t, { "a.txt": "end\n" });
  const e = await editor(w);
  e.open("a.txt");
  for (let at = 0; at < 500; at++) e.type("a.txt", range(0, at), String(at % 10));
  await e.command("countersign.comment", { uri: e.uri("a.txt"), range: range(0, 0), text: "all of it" });
  assert.equal(`${w.json("comment", "list")[0].quote}\n`, e.text("a.txt"));
});

test("an undo that was discarded with its buffer can be made again", async (t) => {
  const w = world(t, { "a.txt": "a\nb\n" });
  w.ok("approve", propose(w, change("a.txt", 2, "b", "B")));
  const e = await editor(w);
  e.open("a.txt");
  e.type("a.txt", range(0, 0), "mine\n");
  await typed(e, "a.txt");
  assert.match((await w.start("undo").done).stdout, /in its unsaved buffer/);
  e.close("a.txt");
  await typed(e, "a.txt");
  w.ok("undo");
  assert.equal(w.read("a.txt"), "a\nb\n");
  assert.match(w.run("undo").stderr, /already undone/);
});

test("a byte that is not UTF-8 never reaches a buffer as a stand-in", async (t) => {
  const latin = (text) => Buffer.from(text, "latin1");
  const w = world(t, { "a.txt": latin("café\nb\n") });
  const e = await editor(w);
  e.open("a.txt", "café\nb\n");
  await typed(e, "a.txt");
  w.ok("approve", propose(w, latin(change("a.txt", 2, "b", "thé"))));
  await e.until(() => e.received("window/showMessage").some(({ message }) => /reload it/.test(message)));
  assert.deepEqual([w.bytes("a.txt"), e.text("a.txt")], [latin("café\nthé\n"), "café\nb\n"]);
});

test("one file that is unsaved under two names is a conflict", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  fs.symlinkSync("a.txt", w.path("link.txt"));
  const e = await editor(w);
  for (const file of ["a.txt", "link.txt"]) e.open(file, `mine in ${file}\na\n`);
  await typed(e, "a.txt");
  assert.match((await w.start("approve", propose(w, change("a.txt", 1, "a", "A"))).done).stderr, /two buffers/);
});

test("a file that is saved under a new name during a command is the developer's", async (t) => {
  const w = world(t);
  const e = await editor(w);
  const command = w.start("exec", "--", "sh", "-c", "touch ../started; until [ -e ../go ]; do sleep 0.05; done; touch theirs");
  await w.until(() => w.exists("../started"));
  w.write("mine.txt", "mine\n");
  e.open("mine.txt");
  e.save("mine.txt");
  await typed(e, "mine.txt");
  w.write("../go", "");
  await command.done;
  w.ok("undo", "--yes");
  assert.deepEqual(fs.readdirSync(w.root), ["mine.txt"]);
});

test("a hunk whose place is in doubt among twins is shown as one that would conflict", async (t) => {
  const w = world(t, { "a.txt": "a {\nlog\n}\n" });
  propose(w, change("a.txt", 2, "log", "trace"));
  const e = await editor(w);
  e.open("a.txt");
  await e.until(() => e.diagnostics("a.txt").length === 1);
  assert.doesNotMatch(e.diagnostics("a.txt")[0].message, /would conflict/);
  e.type("a.txt", null, "a {\nx\n}\nmine {\nlog\n}\n");
  await e.until(() => /would conflict/.test(e.diagnostics("a.txt")[0].message));
});
