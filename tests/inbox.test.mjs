// `status` and the inbox: several work trees, seen from one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { conversation } from "./support/conversation.mjs";
import { answer } from "./support/hooks.mjs";
import { editor } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

/** A repository in autopilot, with a work tree beside it and one inside it. */
function trees(t) {
  const w = world(t, { f: "one\ntwo\nthree\n", ".gitignore": ".worktrees\n" });
  w.git("init", "-b", "main");
  w.git("add", ".");
  w.git("commit", "-m", "first");
  w.git("worktree", "add", "-b", "beside", "../x");
  w.git("worktree", "add", "--detach", ".worktrees/inside");
  w.ok("mode", "autopilot");
  return w;
}

test("status has a row for each work tree, with only its own agents and counts", async (t) => {
  const w = trees(t);
  const [beside, inside, gone] = [conversation(w, "1", "../x"), conversation(w, "2", ".worktrees/inside"), conversation(w, "3")];
  for (const agent of [beside, inside, gone]) await agent.prompt();
  await gone.close();
  await beside.write("f", "ONE\ntwo\nthree\n");
  await beside.write("g", "new\n");
  await beside.stop();
  await inside.write("f", "one\ntwo\nTHREE\n");
  w.ok("comment", "add", ".worktrees/inside/f", "-m", "Made from the main work tree");
  w.start("propose", { cwd: ".worktrees/inside", input: "--- /dev/null\n+++ b/h\n@@ -0,0 +1 @@\n+h\n" });
  await w.until(() => w.json("status").some(({ waiting }) => waiting));
  const rows = w.json("status");
  assert.deepEqual(
    rows.map(({ root, branch, unread, waiting, drafts, agents }) => [root, branch, unread, waiting, drafts, agents.map(({ name, state }) => `${name} ${state}`)]),
    [
      [w.root, "main", 0, 0, 0, []],
      [w.path(".worktrees/inside"), null, 1, 1, 1, ["claude-code working"]],
      [w.path("../x"), "beside", 2, 0, 0, ["claude-code idle"]],
    ],
  );
  assert.deepEqual(w.json("status", { cwd: "../x" }), rows);
  assert.match(w.ok("status"), /beside .*: 2 files unread\n {4}a\d+ +claude-code, idle/);
  w.ok("keep", "../x/g");
  assert.equal(w.json("status")[2].unread, 1);
});

test("a plain folder has one row, and an agent that was killed is not in it", async (t) => {
  const w = world(t);
  const input = JSON.stringify({ session_id: "1", cwd: w.root, hook_event_name: "UserPromptSubmit", prompt: "Go" });
  const script = `require("child_process").execFileSync("countersign", ["hook", "claude-code"], { input: process.argv[1] }); process.stdin.resume()`;
  const agent = w.start("-e", script, input, { program: process.execPath, input: null });
  await w.until(() => w.json("status")[0].agents.length === 1);
  await agent.kill();
  assert.deepEqual(w.json("status"), [{ root: w.root, branch: null, unread: 0, waiting: 0, drafts: 0, agents: [] }]);
});

test("the comments of a removed work tree are listed and sent in the main one", (t) => {
  const w = trees(t);
  w.write("../x/only", "only here\n");
  const add = (...words) => w.ok("comment", "add", words, { cwd: "../x" });
  add("f", "--at", 2, "-m", "On a shared file");
  add("only", "--at", 1, "-m", "On a file that goes");
  add("-m", "On the whole review");
  assert.deepEqual(w.json("comment", "list"), []);
  w.git("worktree", "remove", "--force", "../x");
  assert.deepEqual(w.json("status").map(({ drafts }) => drafts), [3, 0]);
  const listed = w.json("comment", "list").map(({ id, path, anchor, quote }) => [id, path, anchor, quote]);
  assert.deepEqual(listed.sort(), [
    ["c1", "f", "exact", "two"],
    ["c2", w.path("../x/only"), "unanchored", "only here"],
    ["c3", null, "exact", null],
  ]);
  assert.equal(w.json("send").length, 3);
});

test("two agents in two work trees are reviewed from one window", async (t) => {
  const w = trees(t);
  const client = await editor(w, { capabilities: { experimental: { countersign: true } } });
  const last = (method) => client.received(`countersign/${method}`).at(-1);
  const row = (name) => last("inbox").rows.find((row) => row.name === name);
  const run = ({ command, argument }) => client.command(command, argument);
  const [here, beside] = [conversation(w, "1"), conversation(w, "2", "../x")];
  for (const agent of [here, beside]) {
    await agent.prompt();
    await agent.write("f", "ONE\ntwo\nthree\n");
  }
  await client.until(() => row("main").unread === 1 && row("beside").unread === 1);
  assert.deepEqual([row("main").shown, row("beside").shown, client.diagnostics("../x/f")], [true, false, []]);

  assert.match((await client.command("countersign.mode", {})).message, /copilot/);
  await client.until(() => last("inbox").mode === "copilot");
  const hook = beside.propose("g", "new\n");
  const proposal = await client.until(() => last("proposals").proposals[0]);
  assert.equal(proposal.summary, "create g (in beside)");
  await run(proposal.actions.find(({ kind }) => kind === "approve"));
  assert.equal((await answer(hook)).decision, "allow");

  await run(row("beside").actions[0]);
  const file = await client.until(() => client.received("countersign/unread").flatMap(({ files }) => files).find(({ uri }) => uri === w.uri("../x/f")));
  await client.command("countersign.comment", { uri: file.uri, text: "BESIDE" });
  await client.command("countersign.send", {});
  assert.equal(await here.step(), "");
  assert.match(await beside.step(), /## f\n[^]*BESIDE/);
  await run(file.actions.find(({ kind }) => kind === "revert"));
  assert.deepEqual([w.read("f"), w.read("../x/f")], ["ONE\ntwo\nthree\n", "one\ntwo\nthree\n"]);
  await client.until(() => row("main").unread === 1 && row("beside").unread === 0);
});

test("a plain editor shows another work tree's unread hunks when it is asked to", async (t) => {
  const w = trees(t);
  w.ok("exec", "sh", "-c", "echo four >> f", { cwd: ".worktrees/inside" });
  const client = await editor(w);
  client.open("f");
  await client.run(await client.action("f", 0, "Show the work tree inside here: 1 file unread"));
  await client.until(() => client.diagnostics(".worktrees/inside/f").length === 1);
  await client.run(await client.action("f", 0, "Hide the work tree inside"));
  await client.until(() => client.diagnostics(".worktrees/inside/f").length === 0);
});
