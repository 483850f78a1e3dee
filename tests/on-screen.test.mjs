// In a plain editor, a decision acts on what is shown, and everyone hears what happened.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { complete, does, plan, shell, site } from "./support/builder.mjs";
import { editor, range } from "./support/lsp.mjs";
import { held } from "./support/model.mjs";
import { change, numbered, waitingProposal } from "./support/patches.mjs";
import { world } from "./support/world.mjs";

const lineOf = (e, uri, text) => e.text(uri).split("\n").findIndex((line) => line.includes(text));
const shown = (e, name) => e.until(() => [...e.buffers.keys()].findLast((uri) => uri.endsWith(name)));

test("a plan is approved as typed, and a page that does not show a command offers no decision on it", async (t) => {
  const { w, waiting, newest } = await site(t, {}, [plan("First", "Second"), shell("echo unseen > ran.txt")]);
  const e = await editor(w);
  await e.command("countersign.build", { text: "Goal" });
  await waiting("plan");
  w.write("a.txt", "a\n");
  e.open("a.txt");
  await e.run(await e.action("a.txt", 0, "Show run"));
  const uri = await shown(e, ".md");
  await e.until(() => e.text(uri).includes("## Waiting"));
  const [heading, second] = [lineOf(e, uri, "## Waiting"), lineOf(e, uri, "Second")];
  e.type(uri, range(second, 6, second, 12), "Reworded");
  await e.run(await e.action(uri, heading, "Approve"));
  const { id } = await waiting("command");
  assert.deepEqual(newest().steps.map(({ title }) => title), ["First", "Reworded"]);
  await e.until(() => e.diagnostics(uri).some(({ message }) => message.includes(`does not show ${id}`)));
  for (const line of [0, heading]) assert.deepEqual((await e.actions(uri, line)).filter((action) => action.diagnostics), []);
});

test("two sends at once send the drafts once, and start one run", async (t) => {
  const { w } = await site(t, { "a.txt": "a\n" }, [held(plan("Never"))]);
  const e = await editor(w);
  const twice = (argument) => Promise.all([1, 2].map(() => e.command("countersign.send", argument)));
  w.ok("comment", "add", "a.txt", "-m", "Once.");
  assert.equal((await twice({})).filter(({ feedback }) => feedback).length, 1);
  w.ok("comment", "add", "a.txt", "-m", "For the Builder.");
  assert.deepEqual((await twice({ builder: true })).map(({ id }) => id), ["r1", "r1"]);
});

test("a conflict shows both sides, and is settled in its prompt", async (t) => {
  const w = world(t, { "a.txt": numbered(5) });
  const e = await editor(w);
  const { agent } = await waitingProposal(w, change("a.txt", 2, "line 2", "theirs"));
  w.write("a.txt", `top\n${numbered(5).replace("line 2", "mine")}`);
  e.open("a.txt");
  await e.run(await e.action("a.txt", 2, /after editing it/));
  const uri = await e.until(() => [...e.buffers.keys()].find((uri) => uri.includes("/prompts/")));
  assert.match(e.text(uri), /line 1\n<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> proposed\nline 3/);
  await assert.rejects(e.run(await e.action(uri, 0, "Approve")), /still has a conflict's markers/);
  e.type(uri, range(2, 0, 7, 0), "both\n");
  w.write("a.txt", `${w.read("a.txt")}later\n`);
  e.reload("a.txt");
  await e.run(await e.action(uri, 0, "Approve"));
  assert.equal(w.read("a.txt"), `top\n${numbered(5).replace("line 2", "both")}later\n`);
  assert.equal((await agent.done).status, 0);
});

test("an approval that lands in an unsaved buffer is told to the agent and to the developer", async (t) => {
  const w = world(t, { "a.txt": numbered(5) });
  const e = await editor(w);
  e.open("a.txt");
  e.type("a.txt", range(0, 0), "mine\n");
  const { agent } = await waitingProposal(w, change("a.txt", 4, "line 4", "FOUR"));
  const { message, unsaved } = await e.run(await e.action("a.txt", 4, "Approve"));
  assert.match(message, /save a.txt/);
  assert.deepEqual(unsaved, [w.uri("a.txt")]);
  assert.match((await agent.done).stdout, /a.txt is not on disk yet/);
});

test("an undo that conflicts opens a prompt that undoes the rest", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n" });
  w.ok("approve", w.ok("propose", "--no-wait", { input: change("a.txt", 1, "a", "A") + change("b.txt", 1, "b", "B") }).trim());
  w.write("b.txt", "mine\n");
  const e = await editor(w);
  e.open("a.txt");
  await assert.rejects(e.run(await e.action("a.txt", 0, "Undo run")), (error) => /b.txt/.test(error.message) && !error.message.includes("--"));
  assert.equal(w.read("a.txt"), "A\n");
  await e.run(await e.action(await shown(e, "undo.md"), 0, "Undo the rest"));
  assert.deepEqual([w.read("a.txt"), w.read("b.txt")], ["a\n", "mine\n"]);
});

test("an agent's answer stays until it is dismissed, on a line and on the whole review", async (t) => {
  const answers = [does("resolve_comment", { id: "c1", body: "I will not change this." }), does("resolve_comment", { id: "c2", body: "Tests are there." })];
  const { w } = await site(t, { "a.txt": "a\n" }, [plan("Answer"), ...answers, complete()]);
  w.ok("comment", "add", "a.txt", "--at", "1", "-m", "Rename this.");
  w.ok("comment", "add", "-m", "Add tests.");
  w.ok("send");
  assert.equal((await w.start("build", "Answer", "--start").done).status, 0);
  assert.match(w.run("comment", "list").stderr, /resolved c1 with an answer/);
  const e = await editor(w);
  e.open("a.txt");
  await e.until(() => e.diagnostics("a.txt")[0]?.message.includes("I will not change this."));
  await e.run(await e.action("a.txt", 0, "Dismiss"));
  await e.until(() => e.diagnostics("a.txt").length === 0);

  await e.run(await e.action("a.txt", 0, "Show the resolved comments"));
  const list = await shown(e, "comments.md");
  await e.until(async () => (await e.hover(list, lineOf(e, list, "Add tests.")))?.includes("Tests are there."));
  await e.run(await e.action(list, lineOf(e, list, "Rename this."), "Reopen c1"));
  await e.until(() => e.diagnostics("a.txt")[0]?.message.startsWith("Sent comment: Rename this."));
  assert.deepEqual(w.json("comment", "list", "--resolved").map(({ id }) => id), ["c2"]);
});

test("a resolved draft stays private and comes back as a draft, as does a suggestion whose run is undone", (t) => {
  const w = world(t, { "a.txt": "a\nb\n" });
  const states = (...flags) => w.json("comment", "list", ...flags).map(({ id, state }) => `${id} ${state}`);
  w.ok("comment", "add", "a.txt", "--at", "1", "-m", "Not yet.");
  w.ok("comment", "resolve", "c1");
  assert.doesNotMatch(w.ok("exec", "--", "countersign", "comment", "list", "--resolved"), /Not yet/);
  w.ok("comment", "reopen", "c1");
  assert.equal(w.run("comment", "reopen", "c1").status, 1);
  w.ok("comment", "add", "a.txt", "--at", "2", "--suggest", "B");
  w.ok("comment", "apply", "c2");
  assert.deepEqual([states(), states("--resolved")], [["c1 draft"], ["c2 resolved"]]);
  w.ok("undo");
  assert.deepEqual(states(), ["c1 draft", "c2 draft"]);
  w.ok("redo");
  assert.deepEqual(states("--resolved"), ["c2 resolved"]);
});

test("a suggestion is typed and edited in its file's language, and follows a rename meanwhile", async (t) => {
  const w = world(t, { "a.py": numbered(9) });
  const e = await editor(w);
  e.open("a.py");
  await e.run(await e.action("a.py", 3, "Suggest a replacement"));
  const uri = await shown(e, "suggestion.py");
  e.type(uri, range(0, 0, 0, 4), "LINE");
  fs.renameSync(w.path("a.py"), w.path("b.py"));
  w.write("b.py", `top\n${numbered(9)}`);
  await e.run(await e.action(uri, 0, "Suggest"));
  assert.deepEqual(w.json("comment", "list").map(({ path, start, quote }) => [path, start.line, quote]), [["b.py", 5, "line 4"]]);
  e.open("b.py");
  const { uri: again } = await e.run(await e.action("b.py", 4, "Edit suggestion"));
  await e.until(() => e.buffers.has(again));
  assert.equal(e.text(again), "LINE 4");
  e.type(again, range(0, 6), "!");
  await e.run(await e.action(again, 0, "Edit suggestion"));
  assert.equal(w.json("comment", "list")[0].replacement, "LINE 4!");
});

test("finishing a review names the drafts that it leaves behind", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n" });
  w.ok("comment", "add", "b.txt", "--at", "1", "-m", "Elsewhere.");
  const review = w.start("review", "a.txt");
  const e = await editor(w);
  e.open("a.txt");
  assert.match((await e.run(await e.action("a.txt", 0, "Approve review"))).message, /leaves 1 draft unsent: c1 on b.txt/);
  assert.equal((await review.done).status, 0);
});
