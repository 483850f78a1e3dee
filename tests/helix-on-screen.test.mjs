// In an editor with no plugin too, a decision acts on what is on the screen and no typing is lost.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { complete, plan, shell, site } from "./support/builder.mjs";
import { startHelix } from "./support/helix.mjs";
import { held } from "./support/model.mjs";
import { proposeTexts, writeTexts } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const BEFORE = "// one\n// two\n// three\n// four\n// five\n// six\n// seven\n// eight\n// nine\n// ten\n";

/** Helix on a.rs, once the server has drawn a comment on its first line. */
async function ready(w) {
  w.ok("comment", "add", "a.rs", "--at", "1", "-m", "Ready.");
  const helix = startHelix(w, "a.rs");
  await helix.see("Ready.");
  return helix;
}

async function type(helix, keys, shown) {
  helix.type(keys);
  await helix.see(shown);
  helix.press("Escape");
  await helix.see(" NOR ");
}

test("an edited proposal is merged with what was saved while it was being edited", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  proposeTexts(w, { "a.rs": BEFORE.replace("two", "TWO") });
  await helix.see("p1 waits for you");
  helix.type("2G");
  await helix.act("Approve a.rs after editing it…");
  await helix.see(/prompts\//);
  await type(helix, "2GA and mine", "TWO and mine");
  w.write("a.rs", `${BEFORE}// saved\n`);
  await helix.act("Approve this version");
  await helix.until(() => w.read("a.rs") === `${BEFORE.replace("two", "TWO and mine")}// saved\n`);
});

test("a plan that is reworded and not saved starts as it reads", async (t) => {
  const { w, newest } = await site(t, { "a.rs": BEFORE }, [plan("Delete it all", "Tidy"), shell("touch ran"), held(complete())]);
  const helix = await ready(w);
  await helix.act("Start a build…");
  await helix.answer("Start a build", "Anything");
  await helix.see("p1 waits for you");
  await helix.act("Show run r1");
  await helix.see("Delete it all");
  await type(helix, "/it all\ncnothing", "Delete nothing");
  await helix.act("Start run r1");
  await helix.until(() => w.json("pending").some(({ kind }) => kind === "command"));
  await helix.see("touch ran");
  assert.deepEqual([newest().steps[0].title, w.exists("ran")], ["Delete nothing", false]);
});

test("an action that waited in the menu while the file changed acts on nothing else", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  helix.type("2G");
  await helix.act("Add a comment…", async () => {
    writeTexts(w, { "a.rs": `// top\n${BEFORE}` });
    await helix.see(/1 +\/\/ top/);
  });
  await helix.answer("Add a comment", "On two.");
  assert.equal(w.json("comment", "list")[1].quote.trim(), "// two");

  helix.type("gg");
  await helix.act("Keep this hunk", async () => {
    writeTexts(w, { "a.rs": `// unseen\n${BEFORE}` });
    await helix.see(/1 +\/\/ unseen/);
  });
  await helix.see(/changed/);
  assert.equal(w.run("unread", "--check").status, 1);
});

test("a reply is still taken after the agent has resolved the thread and renamed the file", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  w.ok("send");
  await helix.see("Sent comment");
  await helix.act("Reply");
  await helix.see("Type here");
  w.ok("comment", "resolve", "c1", { env: { COUNTERSIGN_RUN: "r1" } });
  fs.renameSync(w.path("a.rs"), w.path("b.rs"));
  await helix.answer("Reply", "Not yet.");
  const [{ path, replies }] = w.json("comment", "list");
  assert.deepEqual([path, replies.map(({ body }) => body)], ["b.rs", ["Not yet."]]);
});

test("an approval into unsaved typing says that the file must be saved", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  await type(helix, "9GA typed", "nine typed");
  proposeTexts(w, { "a.rs": BEFORE.replace("two", "TWO") });
  await helix.see(/● +2 +\/\/ two/);
  helix.type("2G");
  await helix.act("Approve: change");
  await helix.see(/TWO[^]*nine typed[^]*save/);
  assert.equal(w.read("a.rs"), BEFORE);
});

test("typing outlives a restart of the server, and submitting it leads back to the file", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  helix.type("5G");
  await helix.act("Add a comment…");
  await helix.see("Type here");
  await type(helix, "iHalf", "Half");
  helix.type(":lsp-stop\n");
  await helix.gone("Type here");
  await type(helix, "A and the rest.", "Half and the rest.");
  helix.type(":lsp-restart\n");
  await helix.see("Type here");
  await helix.act("Add a comment");
  await helix.see(/● +5 +\/\/ five[^]*a\.rs.* 5:1/);
  assert.deepEqual(w.json("comment", "list").map(({ body }) => body), ["Ready.", "Half and the rest."]);
});

test("a doubled Enter decides one hunk, and a suggestion whose run is undone is open again", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  proposeTexts(w, { "a.rs": BEFORE.replace("two", "TWO").replace("four", "FOUR") });
  await helix.see(/● +2 +\/\/ two/);
  helix.type("2G");
  await helix.act("Approve hunk 1");
  helix.press("Enter");
  await helix.see(/ 2 +\/\/ TWO[^]*● +4 +\/\/ four/);

  w.ok("comment", "add", "a.rs", "--at", "9", "--suggest", "// NINE");
  await helix.see(/● +9 +\/\/ nine/);
  helix.type("9G");
  await helix.act("Apply");
  await helix.see(/^ +9 +\/\/ NINE[^]*Applied and resolved/m);
  // Once a later write is drawn, the menu has the run too.
  w.ok("comment", "add", "a.rs", "--at", "6", "-m", "Later.");
  await helix.see(/● +6 +\/\/ six/);
  await helix.act("Undo run r2");
  await helix.see(/● +9 +\/\/ nine/);
  assert.equal(w.read("a.rs"), BEFORE.replace("two", "TWO"));
});

test("a suggestion is typed and edited as code, and a draft that was resolved by mistake comes back", async (t) => {
  const w = world(t, { "a.rs": BEFORE });
  const helix = await ready(w);
  helix.type("5G");
  await helix.act("Suggest a replacement…");
  await helix.see(/1 +\/\/ five[^]*suggestion\.rs/);
  await type(helix, "A!", "five!");
  await helix.act("Suggest a replacement");
  await helix.see(/● +5 +\/\/ five/);
  await helix.act("Edit suggestion c2");
  await helix.see(/1 +\/\/ five![^]*suggestion\.rs/);
  await helix.act("Discard this text");
  await helix.gone("suggestion.rs");

  await helix.act("Resolve c2");
  await helix.gone(/● +5 +\/\/ five/);
  fs.rmSync(w.path("a.rs"));
  await helix.act("Show the resolved comments");
  await helix.see(/c2 on a\.rs/);
  helix.type("/c2 on\n");
  await helix.act("Reopen c2");
  await helix.until(() => w.json("comment", "list").length === 2);
});
