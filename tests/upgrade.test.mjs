// The store that version 0.1.0 wrote in fixtures/released/make.mjs. What must go has LEAK in it.
import assert from "node:assert/strict";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { complete, mentions, site, together, write } from "./support/builder.mjs";
import { kept } from "./support/stored.mjs";
import { repository } from "./support/world.mjs";

async function upgraded(t, replies = []) {
  const made = await site(t, {}, replies);
  const { w } = made;
  const fixture = (name) => w.read(path.join(repository, "fixtures/released", name)).replaceAll("/project", w.root);
  for (const [file, content] of Object.entries(JSON.parse(fixture("files.json")))) w.write(file, content);
  for (const name of ["store.db", "backup.db", "damaged/1/backup.db"]) {
    w.write(path.join(w.countersignHome, name), "");
    const database = new DatabaseSync(path.join(w.countersignHome, name));
    database.exec(fixture("store.sql"));
    // A dump has no free pages, in which that version left what it deleted.
    database.exec(`PRAGMA secure_delete = OFF; INSERT INTO copies VALUES (9, '', '${"LEAK-freed ".repeat(9000)}')`);
    database.exec("DELETE FROM copies WHERE snapshot = 9");
    database.close();
  }
  return { ...made, said: JSON.parse(fixture("runs.json")) };
}

test("every kind of run reads as it did, but for its tokens", async (t) => {
  const { w, said } = await upgraded(t);
  assert.deepEqual(new Set(said.map((run) => run.agent)), new Set(["patch", "exec", "comment", "claude-code", "builder", "repair"]));
  const expected = JSON.parse(JSON.stringify(said).replace(/LEAK[\w-]*/g, "[masked]"));
  const asReleased = (run, at) => Object.fromEntries(Object.keys(said[at]).map((key) => [key, run[key]]));
  assert.deepEqual(w.json("runs").map(asReleased), expected);
  for (const { id } of said) w.ok("show", id);
});

test("what waited or was withdrawn is unread, what was kept is not, and a secret is only named", async (t) => {
  const { w } = await upgraded(t);
  const unread = new Map(w.json("unread").map((file) => [file.path, file.hunks.map((hunk) => hunk.diff).join("")]));
  assert.deepEqual([...unread.keys()].sort(), [".dev.vars.test", "check.txt", "exec.txt", "first.txt", "hooked.txt", "twice.txt"]);
  assert.match(unread.get("twice.txt"), /\n-0\n\+2\n$/);
  assert.equal(unread.get(".dev.vars.test"), "");
});

test("a paused build is resumed with its recipe, its budgets and its ledger", async (t) => {
  const { w, model, said } = await upgraded(t, [together(write("totals.txt", "1\n"), complete())]);
  const paused = said.find((run) => run.agent === "builder");
  assert.equal(paused.gaps.length, 1);
  w.write("sales.csv", "1\n");
  const { status, stderr } = await w.start("resume", paused.id).done;
  assert.equal(status, 0, stderr);
  const run = w.json("runs").find(({ id }) => id === paused.id);
  assert.deepEqual([run.status, run.steps.map((step) => step.state), run.gaps], ["done", ["done", "done"], []]);
  assert.deepEqual([run.escalations, run.budgets.steps.used], [paused.escalations, paused.budgets.steps.used + 1]);
  assert.equal(mentions(model.requests[0], "Report, with"), 1);
});

test("secrets are scrubbed from all that was kept, and comments and undo are as they were", async (t) => {
  const { w, said } = await upgraded(t);
  const others = ["index/a.db", "plans/r4.md", "sessions/a.json", "answers/a/answer.md", "added/a/b.md", "countersign.log"];
  for (const file of others) w.write(path.join(w.countersignHome, file), "API_TOKEN=LEAK1beside\n");
  const inStore = kept(w, /LEAK(-denied|-proposed|-copied|4f9|1argument|-prompt|-hooked|1goal|-freed)/);
  assert.equal(inStore.filter((found) => found.startsWith("store.db")).length, 9);

  const comments = w.json("comment", "list");
  assert.deepEqual(kept(w, /LEAK[\w-]*/), []);
  assert.deepEqual(
    comments.map(({ body, quote, anchor }) => [body, quote, anchor]),
    [["Is PASSWORD=KEPT-in-comment right?", "TWO", "exact"]],
  );
  for (const run of said.filter(({ changed }) => changed.length > 0)) w.ok("undo", run.id, "--yes");
  assert.deepEqual(["a.txt", "check.txt", ".env.staging"].map((file) => w.read(file)), ["one\ntwo\n", "bad\n", "A=1\nB=KEPT-for-undo\n"]);
  assert.equal(w.read(".dev.vars.test"), "A=KEPT-for-undo\n");
  assert.deepEqual(["exec.txt", "hooked.txt", "first.txt"].filter((file) => w.exists(file)), []);
});

test("a command that was cut off before the upgrade can still be undone", async (t) => {
  const { w } = await upgraded(t);
  const database = new DatabaseSync(path.join(w.countersignHome, "store.db"));
  const open = { id: "k99", run: "r8", workspace: w.root, command: "make", step: null, keeper: { hook: { until: 2 ** 52 } }, ready: true };
  database.prepare("INSERT INTO checkpoints VALUES (99, ?)").run(JSON.stringify(open));
  database.close();
  w.write("first.txt", "changed by the command\n");
  // A file that has no copy counts as changed, since the test has made it anew.
  w.ok("undo", "r8", "--yes", [".dev.vars", ".dev.vars.test", ".env.local", ".env.staging", "gcp.json"].flatMap((file) => ["--skip", file]));
  assert.equal(w.read("first.txt"), "first\n");
  assert.deepEqual(kept(w, /LEAK[\w-]*/), []);
});

test("a plan that has a comment on it stays", async (t) => {
  const { w } = await upgraded(t);
  const plan = path.join(w.countersignHome, "plans/r7.md");
  w.write(plan, "First, with TOKEN=LEAK1plan\n");
  const database = new DatabaseSync(path.join(w.countersignHome, "store.db"));
  database.prepare("UPDATE comments SET record = json_set(record, '$.path', ?, '$.range', NULL) WHERE open").run(plan);
  database.close();
  assert.deepEqual(w.json("comment", "list").map(({ anchor }) => anchor), ["exact"]);
  assert.equal(w.read(plan), "First, with TOKEN=[masked]\n");
});
