// What helps a small model through a small task, and leaves a large one as free as before.
import assert from "node:assert/strict";
import { test } from "node:test";
import { AUTOPILOT, complete, does, edit, mentions, site } from "./support/builder.mjs";

const FILES = { "stats.py": "old line\n", "other.py": "unnamed text\n", ".env": "KEY=hidden-value\n" };
const SMALL = {
  provider: "ollama",
  lookup: ({ path }) => (path === "/api/show" ? { body: { capabilities: ["tools"], model_info: { "general.parameter_count": 3e9 } } } : undefined),
};
/** A reply as Ollama gives it when it is held to a schema. */
const held = (name, args) => JSON.stringify({ why: "So.", name, arguments: args });
const CHANGE = { path: "stats.py", old_text: "old", new_text: "new" };

test("a small goal comes with the files that it names, and is done with no plan", async (t) => {
  const { w, model, ends, states } = await site(t, FILES, [edit("stats.py", "old", "new"), complete()]);
  await ends(w.start("build", "Fix stats.py, with .env and gone.csv.", AUTOPILOT));
  const [first, second] = model.requests;
  const counts = ["old line", "unnamed text", "hidden-value", "There is no file gone.csv."].map((text) => mentions(first, text));
  assert.deepEqual([counts, w.read("stats.py"), states()], [[1, 0, 0, 1], "new line\n", ["done"]]);
  assert.deepEqual([first.tools.includes("plan"), first.tools.includes("fetch"), second.tools, first.body.tool_choice], [true, true, first.tools, undefined]);
});

test("a small model gets fewer tools, and each of its replies is held to a call", async (t) => {
  const { w, model, ends } = await site(t, FILES, [held("edit_file", CHANGE), held("finish", { summary: "Done." })], SMALL);
  await ends(w.start("build", "Fix stats.py", AUTOPILOT));
  const { tools, body } = model.requests[0];
  assert.deepEqual([w.read("stats.py"), tools.includes("plan"), tools.includes("fetch")], ["new line\n", false, false]);
  assert.deepEqual(body.format.anyOf.map(({ properties }) => properties.name.const), tools);
});

test("a call that is only written as text is never run, and the next reply is forced to be one", async (t) => {
  const text = JSON.stringify({ name: "edit_file", arguments: CHANGE });
  for (const [provider, forced] of [["openai", (body) => body.tool_choice], ["ollama", (body) => body.format], ["gemini", (body) => body.toolConfig]]) {
    const { w, model, ends } = await site(t, FILES, [], { provider, otherwise: text });
    await ends(w.start("build", "Fix stats.py", AUTOPILOT), 1, "paused");
    assert.deepEqual([w.read("stats.py"), model.requests.map(({ body }) => Boolean(forced(body)))], ["old line\n", [false, true, true, true]], provider);
  }
});

test("a server that cannot force a call is asked again without", async (t) => {
  const otherwise = ({ body }) => (body.tool_choice ? { status: 400, message: "tool_choice is not supported" } : complete());
  const { w, model, ends } = await site(t, FILES, ["Let me see."], { otherwise });
  await ends(w.start("build", "Fix stats.py", AUTOPILOT));
  assert.equal(model.requests.length, 3);
});

test("a commented file comes with its comment", async (t) => {
  const { w, model, ends } = await site(t, { "a.txt": "commented\nfurther down\n" }, [complete()]);
  w.ok("comment", "add", "a.txt", "--at", "1", "-m", "Why?");
  await ends(w.start("build", "--recipe", "address-comments"));
  assert.equal(mentions(model.requests[0], "further down"), 1);
});

test("a sentence under `produces` is no path", async (t) => {
  const steps = [{ title: "Read", produces: ["Understanding of mean() in stats.py", "updated stats.py"] }];
  const { w, ends } = await site(t, FILES, [does("plan", { steps }), complete()]);
  await ends(w.start("build", "Explain it"));
});

test("a run is not done while the check that its goal names fails", async (t) => {
  const goal = "Change stats.py so that `grep -q new stats.py` passes.";
  const finishes = (count) => Array.from({ length: count }, (_, at) => complete(`Try ${at}.`));
  const { w, model, ends, settings } = await site(t, FILES, [...finishes(5), edit("stats.py", "old", "new"), complete()]);
  settings('[allow]\ncommands = ["grep -q new stats.py"]\n');
  assert.match((await ends(w.start("build", goal, AUTOPILOT), 1, "paused")).stdout, /check `grep -q new stats.py` still does not pass/);
  await ends(w.start("resume"));
  assert.match(model.requests[5].results[0], /Not accepted: `grep -q new stats.py` does not pass\. The command exited with status 1/);
});

test("what a small model lacks is a gap at once", async (t) => {
  const { w, model, ends, newest } = await site(t, FILES, [held("raise_requirement", { unmet: "The sum", missing: "sales.csv" })], SMALL);
  await ends(w.start("build", "Put the sum of sales.csv in stats.py", AUTOPILOT), 1, "paused");
  assert.deepEqual([newest().gaps.length, model.requests.length], [1, 1]);
});

test("a small model is told what it has changed, and what is left", async (t) => {
  const other = { path: "other.py", old_text: "unnamed", new_text: "named" };
  const { w, model, ends } = await site(t, FILES, [held("edit_file", CHANGE), held("edit_file", other), held("finish", { summary: "Done." })], SMALL);
  await ends(w.start("build", "Fix stats.py and other.py", AUTOPILOT));
  const told = model.requests.map(({ body }) => body.messages.at(-1).content);
  assert.match(told[1], /changes to stats\.py are made\. You have not changed other\.py yet/);
  assert.match(told[2], /changes to other\.py, stats\.py are made\. If that was all, call finish/);
});

test("a small model's edit is not made twice, and its next reply must be another call", async (t) => {
  const twice = held("edit_file", { path: "stats.py", old_text: "old line", new_text: "old line;" });
  const { w, model, ends } = await site(t, FILES, [twice, twice, held("read_file", { path: "stats.py" }), held("finish", { summary: "Done." })], SMALL);
  await ends(w.start("build", "Fix stats.py", AUTOPILOT));
  const mayEdit = model.requests.map(({ body }) => body.format.anyOf.some(({ properties }) => properties.name.const === "edit_file"));
  assert.deepEqual([w.read("stats.py"), mayEdit], ["old line;\n", [true, true, false, true]]);
});

test("each edit of a small model's repair is checked, and the file comes again while faults are left", async (t) => {
  const files = { "a.c": "int a = x;\nint b = y;\n" };
  const mend = (old_text, new_text) => held("edit_file", { path: "a.c", old_text, new_text });
  const { w, model, ends } = await site(t, files, [mend("x;", "1;"), mend("y;", "2;")], SMALL);
  await ends(w.start("repair", "--check", "cc -fsyntax-only a.c", AUTOPILOT));
  assert.match(model.requests[1].body.messages.at(-1).content, /a\.c holds:[^]*int a = 1;[^]*Mend these faults:[^]*a\.c:2/);
  assert.deepEqual([w.read("a.c"), model.requests.length], ["int a = 1;\nint b = 2;\n", 2]);
});
