// Helix stands for every editor with no plugin.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedAgent } from "./support/acp.mjs";
import { complete, edit, mentions, plan, read, site } from "./support/builder.mjs";
import { startHelix } from "./support/helix.mjs";
import { held } from "./support/model.mjs";
import { proposeTexts, writeTexts } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const BEFORE = "// one\n// two\n// three\n// four\n// five\n// six\n// seven\n// eight\n// nine\n// ten\n";

test("comment, build, deny one hunk, approve another, watch and undo", async (t) => {
  const proposed = BEFORE.replace("two", "TWO").replace("nine", "NINE");
  const ending = held(complete("Shouted."));
  const replies = [plan("Shout"), read("a.rs"), edit("a.rs", BEFORE, proposed), ending];
  const { w, model } = await site(t, { "a.rs": BEFORE }, replies);
  w.ok("comment", "add", "a.rs", "--at", "1", "-m", "From a terminal.");
  const helix = startHelix(w, "a.rs");
  await helix.see("From a terminal.");

  helix.type("5G");
  await helix.act("Add a comment…");
  await helix.answer("Add a comment", "Keep five.");
  await helix.see(/Unsent draft comment: Keep five\.[^]*a\.rs.* 5:1/);
  await helix.act("Send 2 comments");
  await helix.see("Sent comment: Keep five.");
  await helix.act("Start a build…");
  await helix.answer("Start a build", "Shout two and nine");

  await helix.see(/● +2 +\/\/ two/);
  helix.type("2G k");
  await helix.see("+// TWO");
  helix.press("Escape");
  await helix.gone("+// TWO");
  await helix.act("Deny hunk 1 with a reason…");
  await helix.answer("Deny hunk 1 with a reason", "Two stays quiet.");
  helix.type("9G");
  await helix.act("Approve hunk 2:");
  await helix.see(/ 2 +\/\/ two[^]* 9 +\/\/ NINE/);
  assert.equal(w.read("a.rs"), BEFORE.replace("nine", "NINE"));
  const request = await model.request(3);
  assert.match(request.results.at(-1), /Two stays quiet\./);
  assert.equal(mentions(request, "Keep five."), 1);

  await helix.act("Show run r1");
  await helix.see("[ ] Shout *(in progress)*");
  ending.release();
  await helix.see("[x] Shout");
  await helix.act("Undo run r1");
  await helix.see("done, undone");
  helix.type("ga");
  await helix.see(/ 9 +\/\/ nine/);
  assert.equal(w.read("a.rs"), BEFORE);

  helix.type(":write\n");
  await helix.see("file modified by an external process");
  helix.type(":reload-all\n:quit-all\n");
  assert.equal(await helix.ended(), 0, "no buffer is left that cannot be reloaded");
});

test("a newcomer connects an agent, and chooses a model before any goal is asked for", async (t) => {
  const lookup = ({ path }) => path === "/v1/models" && { body: { data: [{ id: "small" }, { id: "large" }] } };
  const { w } = await site(t, { "a.rs": BEFORE, "../home/.gemini/installation_id": "1" }, [], { lookup });
  w.write(`${w.countersignHome}/config.toml`, "");
  Object.assign(w.env, { OPENAI_API_KEY: "", OLLAMA_HOST: "http://127.0.0.1:0" });
  w.ok("comment", "add", "a.rs", "--at", "1", "-m", "Ready.");
  const helix = startHelix(w, "a.rs");
  await helix.see("Ready.");
  await helix.act("Connect an agent…");
  await helix.see("gemini (installed, not connected)");
  await helix.act("Connect an agent: gemini");
  await helix.see("autopilot (edits go through");
  await helix.act("Approve each edit first, or read afterwards? autopilot");
  await helix.see("Left to do: Start Gemini CLI");
  assert.equal(w.ok("mode"), "autopilot");
  assert.match(w.read(".gemini/settings.json"), /hook gemini/);

  await helix.act("Start a build…");
  await helix.see("openai:large (ready)");
  await helix.act("Choose a model: openai:large");
  await helix.see("The Builder now uses openai:large");
  await helix.act("Start a build…");
  await helix.see("Type here");
});

test("what an agent writes under an open file is read hunk by hunk, and blamed", async (t) => {
  const w = world(t, { "a.rs": BEFORE, "b.rs": "// b\n" });
  w.git("init");
  w.ok("comment", "add", "a.rs", "--at", "5", "-m", "On five.");
  const helix = startHelix(w, "a.rs");
  await helix.see(/● +5 +\/\/ five/);
  writeTexts(w, { "a.rs": `// top\n${BEFORE.replace("nine", "NINE")}`, "b.rs": "// B\n" });
  await helix.see(/● +1 +\/\/ top[^]*● +6 +\/\/ five[^]*● +10 +\/\/ NINE/);
  helix.type("gg");
  await helix.act("Keep this hunk, and show the next");
  await helix.see(/was: \/\/ nine[^]* 10:1/);
  await helix.act("Keep this hunk, and show the next");
  await helix.see(/was: \/\/ b[^]*b\.rs/);
  await helix.act("Revert this hunk with a reason…");
  await helix.answer("Revert this hunk with a reason", "Keep it small.");
  await helix.see(/ 1 +\/\/ b/);
  w.ok("unread", "--check");

  helix.type(":open a.rs\n10G k");
  await helix.see(/wrote this line .* in run r1 · read/);
  helix.press("Escape");
  await helix.gone("wrote this line");
  await helix.act("Go back to before this run");
  await helix.see(/prompts\/.*undo\.md/);
  await helix.act("Undo");
  await helix.see(/ 1 +\/\/ one[^]* 9 +\/\/ nine/);
});

test("a comment that is being typed stays on its line, and an agent's last word can be read and reopened", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  w.ok("comment", "add", "a.rs", "--at", "1", "-m", "Ready.");
  const helix = startHelix(w, "a.rs");
  await helix.see("Ready.");
  helix.type("7G");
  await helix.act("Add a comment…");
  await helix.see("Type here");
  writeTexts(w, { "a.rs": `// top\n${BEFORE}` });
  await helix.answer("Add a comment", "On seven.");
  await helix.see(/● +8 +\/\/ seven/);
  assert.equal(w.json("comment", "list")[1].quote.trim(), "// seven");

  w.ok("send");
  for (const words of [["reply", "c2", "-m", "I will not change this."], ["resolve", "c2"]]) w.ok("comment", words, { env: { COUNTERSIGN_RUN: "r1" } });
  helix.type("8G");
  await helix.see("I will not change this.");
  await helix.act("Dismiss the answer");
  await helix.gone(/● +8 +\/\/ seven/);
  await helix.act("Show the resolved comments");
  await helix.see(/c2 on a\.rs/);
  helix.type("/c2 on\n");
  await helix.act("Reopen c2");
  await helix.gone("c2 on a.rs");
  helix.type(":open a.rs\n");
  await helix.see(/● +8 +\/\/ seven/);
});

test("a conflict is settled in the file's own language, and an undo that conflicts does the rest", async (t) => {
  const w = world(t, { "a.rs": "// size 1\n", "b.rs": "// b\n" });
  proposeTexts(w, { "a.rs": "// size 2\n", "b.rs": "// B\n" });
  w.write("a.rs", "// size 9\n");
  const helix = startHelix(w, "a.rs");
  await helix.see("this would conflict");
  await helix.act("Approve a.rs after editing it…");
  await helix.see(/<<<<<<<[^]*size 9[^]*size 2[^]*>>>>>>>/);
  helix.type("%d");
  await helix.answer("Approve this version", "// size 11");
  await helix.see(/ 1 +\/\/ size 11/);
  w.ok("approve", "p1");

  w.write("b.rs", "// mine\n");
  await helix.act("Undo run r1");
  assert.doesNotMatch(await helix.see("prompts/"), /--skip/);
  await helix.act("Undo");
  await helix.see(/ 1 +\/\/ size 9/);
  assert.equal(w.read("b.rs"), "// mine\n");
});

test("an ACP agent is started from the menu, and its edit waits there", async (t) => {
  const w = world(t, { "a.rs": "// a\n" });
  w.write(`${w.countersignHome}/config.toml`, scriptedAgent(w, "mine", [({ edit }) => edit("a.rs", "// A\n")]));
  w.ok("comment", "add", "a.rs", "--at", "1", "-m", "Ready.");
  const helix = startHelix(w, "a.rs");
  await helix.see("Ready.");
  await helix.act("Start a build with mine…");
  await helix.answer("Start a build with mine", "Shout");
  await helix.see("p1 waits for you");
  await helix.act("Approve: change");
  await helix.until(() => w.json("runs")[0].status === "done");
  assert.deepEqual([w.read("a.rs"), w.json("runs")[0].agent], ["// A\n", "mine"]);
});
