// The Builder as a plain LSP client starts and steers it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { complete, does, edit, mentions, plan, read, shell, site, together, write } from "./support/builder.mjs";
import { editor, range } from "./support/lsp.mjs";
import { held } from "./support/model.mjs";

/** A site with an editor on it. */
async function desk(t, files, replies) {
  const made = await site(t, files, replies);
  const client = await editor(made.w, { capabilities: { experimental: { countersign: true } } });
  const progress = () => client.received("countersign/runProgress").at(-1);
  const reaches = (status) => client.until(() => progress().status === status && progress());
  return { ...made, client, reaches };
}

test("what is wrong from the start is the command's error", async (t) => {
  const { w, client, settings } = await desk(t, {}, []);
  await assert.rejects(client.command("countersign.build", { recipe: "nothing" }), /no recipe or file nothing/);
  await assert.rejects(client.command("countersign.build", { text: "Goal", model: "nobody" }), /nobody/);
  settings("[budgets\n");
  await assert.rejects(client.command("countersign.build", { text: "Goal" }), /config.toml:2/);
  assert.deepEqual(w.json("runs"), []);
});

test("a file that is written whole without being read keeps its unsaved typing", async (t) => {
  const { w, client, waiting, reaches } = await desk(t, { "a.txt": "a\nb\nc\n" }, [write("a.txt", "a\nb\nC\n"), complete()]);
  client.open("a.txt");
  client.type("a.txt", range(0, 0), "mine\n");
  await client.command("countersign.build", { text: "Goal" });
  await w.start("approve", (await waiting("edit")).id).done;
  await reaches("done");
  assert.equal(client.text("a.txt"), "mine\na\nb\nC\n");
});

test("the model reads unsaved typing, and its command waits until the edit is saved", async (t) => {
  const look = together(read("a.txt"), does("grep", { pattern: "mine" }));
  const replies = [look, edit("a.txt", "b", "B"), shell("cat a.txt"), complete()];
  const { w, model, client, settings, waiting, newest, reaches } = await desk(t, { "a.txt": "a\nb\n" }, replies);
  settings('[allow]\ncommands = ["cat a.txt"]\n');
  client.open("a.txt");
  client.type("a.txt", range(0, 0), "mine\n");
  await client.command("countersign.build", { text: "Goal", uri: w.uri("a.txt"), range: range(1, 0, 3, 0) });
  // The editor lives in this process, so nothing may block it while it is asked for the edit.
  await w.start("approve", (await waiting("edit")).id).done;
  await w.until(() => newest().activity.at(-1).includes("save a.txt"));
  assert.equal(mentions(model.requests[0], "a.txt in view, at lines 2 to 3"), 1);
  assert.match(model.requests[1].results.join(), /mine\na\nb\n.*a.txt:1:mine/s);
  assert.deepEqual([client.text("a.txt"), w.read("a.txt"), model.requests.length], ["mine\na\nB\n", "a\nb\n", 3]);
  client.save("a.txt");
  await reaches("done");
  assert.match(model.requests[3].results.at(-1), /mine\na\nB\n/);
});

test("an edited plan waits for a new decision, and a comment on it is planned again", async (t) => {
  const replies = [plan("First", "Second"), plan("Better", "Last"), complete(), complete()];
  const { w, model, client, waiting, reaches } = await desk(t, {}, replies);
  await client.command("countersign.build", { text: "Goal" });
  const { planUri: uri } = await reaches("awaiting_start");
  const first = await waiting("plan");
  client.open(uri);
  client.type(uri, null, client.text(uri).replace("- [ ] Second", "- [ ] Mine\n- [ ] Third"));
  client.save(uri);
  await w.until(async () => (await waiting("plan")).summary === "start a plan of 3 steps");
  await assert.rejects(client.command("countersign.approve", { proposal: first.id }), /withdrawn/);

  await client.command("countersign.comment", { uri, text: "too many steps" });
  await client.command("countersign.send", { uri, builder: true });
  assert.match((await model.request(1)).raw, /Mine.*too many steps/);
  await w.until(async () => (await waiting("plan")).summary === "start a plan of 2 steps");
  await client.command("countersign.approve", { proposal: (await waiting("plan")).id });
  assert.deepEqual(
    (await reaches("done")).steps.map((step) => step.title),
    ["Better", "Last"],
  );
});

test("comments start a run that outlives its editor, and another editor resumes and saves it", async (t) => {
  const { w, model, client, newest } = await desk(t, { "a.txt": "a\n" }, [held(complete()), complete()]);
  await client.command("countersign.comment", { uri: w.uri("a.txt"), text: "rename this" });
  const { id: run } = await client.command("countersign.send", { uri: w.uri("a.txt"), builder: true });
  await model.request(0);
  await client.quit();
  assert.deepEqual([newest().status, w.json("comment", "list")[0].state], ["interrupted", "draft"]);

  const next = await editor(w);
  await next.command("countersign.resume", { run });
  await w.until(() => newest().status === "done");
  assert.equal(mentions(model.requests[1], "rename this"), 1);
  await next.command("countersign.saveRecipe", { run, text: "mine\n" });
  assert.equal((await next.command("countersign.recipes", {})).recipes.at(-1).name, "mine");
});

test("a run that is done is offered for resuming only once a step of it is undone", async (t) => {
  const { w, client, reaches } = await desk(t, { "a.txt": "a\n" }, [plan("Change it"), edit("a.txt", "a", "A"), complete()]);
  client.open("a.txt");
  await client.command("countersign.build", { text: "Goal", mode: "autopilot", start: true });
  await reaches("done");
  await client.action("a.txt", 0, /^Save run \S+ as a recipe/);
  assert.ok((await client.actions("a.txt")).every(({ title }) => !title.startsWith("Resume")));
  w.ok("undo", "--step", "--yes");
  await client.action("a.txt", 0, "Resume run");
});
