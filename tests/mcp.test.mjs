// The MCP server, driven by the official SDK's client.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { agent } from "./support/agents.mjs";
import { does, mentions } from "./support/builder.mjs";
import { session } from "./support/hooks.mjs";
import { editor, range } from "./support/lsp.mjs";
import { binary, world } from "./support/world.mjs";

async function connect(w, options) {
  const client = new Client({ name: "test-agent", version: "1" }, options);
  const transport = new StdioClientTransport({ command: binary, args: ["mcp"], cwd: w.root, env: w.env });
  await client.connect(transport);
  w.defer(() => client.close());
  const result = async (isError, name, given = {}) => {
    const answer = await client.callTool({ name, arguments: given });
    assert.equal(answer.isError, isError, answer.content[0].text);
    return answer.content[0].text;
  };
  const call = (...words) => result(false, ...words);
  /** Asks without waiting, and returns the id to wait for. */
  const ask = async (name, given) => /^(\w+) still waits/.exec(await call(name, { ...given, seconds: 0 }))[1];
  return { client, transport, call, ask, refusal: (...words) => result(true, ...words) };
}

const patch = (file, old, text) => `--- a/${file}\n+++ b/${file}\n@@ -1 +1 @@\n-${old}\n+${text}\n`;

for (const mode of ["legacy", "auto"]) {
  test(`a client that greets in the ${mode} way finds the tools, and none that decides`, async (t) => {
    const { client, call } = await connect(world(t), { versionNegotiation: { mode } });
    const names = (await client.listTools()).tools.map((tool) => tool.name);
    assert.ok(names.includes("propose_patch"));
    assert.deepEqual(names.filter((name) => /approve|deny|decide|trust/.test(name)), []);
    await assert.rejects(client.callTool({ name: "approve", arguments: { id: "p1" } }), /no tool approve/);
    assert.equal(await call("list_comments"), "There are no open comments.");
  });
}

test("an agent reads and answers sent comments, and never learns of drafts", async (t) => {
  const w = world(t, { a: "one\ntwo\n" });
  const [{ call, refusal }, client] = await Promise.all([connect(w), editor(w)]);
  const sent = w.ok("comment", "add", "a", "--at", "2", "-m", "SENT");
  const waiting = call("wait", { seconds: 50 });
  await client.command("countersign.send", {});
  assert.match(await waiting, /line 2[^]*two[^]*SENT/);
  assert.match(await call("wait", { seconds: 0 }), /No new comment/);

  const draft = w.ok("comment", "add", "a", "-m", "DRAFT");
  w.ok("comment", "reply", sent, "-m", "UNSENT");
  assert.deepEqual((await call("list_comments")).match(/\w*SENT|DRAFT/g), ["SENT"]);
  assert.match(await refusal("reply_to_comment", { id: draft, body: "?" }), /no open comment/);
  assert.match(await refusal("resolve_comment", { id: sent }), /still writing/);
  await call("reply_to_comment", { id: sent, body: "Looking" });
  assert.equal(w.json("comment", "list").find(({ id }) => id === sent).replies.at(-1).body, "Looking");
  w.ok("send");
  assert.match(await refusal("resolve_comment", { id: sent }), /new reply/);
  assert.match(await call("list_comments"), /UNSENT/);
  await call("resolve_comment", { id: sent });
  await call("add_comment", { path: "a", quote: "one", body: "Mine" });
  const left = w.json("comment", "list").map(({ body, author, quote }) => [body, author, quote]);
  assert.deepEqual(left.sort(), [["DRAFT", "developer", null], ["Mine", "agent", "one"]]);
});

test("a review gives a handle, and its decision carries the comments", async (t) => {
  const w = world(t, { a: "one\n" });
  const { call, ask, refusal } = await connect(w);
  const id = await ask("request_review", { paths: ["a"] });
  assert.match(await call("wait", { id, seconds: 1 }), /still waits/);
  w.ok("comment", "add", "a", "--at", "1", "-m", "Spell it out");
  const waiting = call("wait", { id, seconds: 50 });
  w.ok("deny", id);
  assert.match(await waiting, /changes requested[^]*Spell it out/);
  assert.match(await (await connect(w)).refusal("wait", { id }), /not a review or a patch of yours/);

  const plan = await ask("request_review", { document: "# Plan\n" });
  w.ok("approve", plan);
  assert.match(await call("wait", { id: plan }), /: approved/);
  assert.match(await refusal("request_review"), /give `paths`/);
});

test("a plan shows as a run, and one undo covers its patches", async (t) => {
  const w = world(t, { a: "a\n", b: "b\n" });
  const { call, ask, refusal } = await connect(w);
  const plan = (...states) => ({ goal: "Shout", steps: states.map((status, at) => ({ title: `Step ${at}`, status })) });
  const run = () => w.json("runs").map((run) => [run.agent, run.status, ...run.steps.map((step) => step.state)]);
  await call("report_plan", plan("in_progress", "pending"));
  const first = await ask("propose_patch", { patch: patch("a", "a", "A") });
  assert.deepEqual([run(), w.read("a")], [[["test-agent", "awaiting_approval", "active", "pending"]], "a\n"]);
  assert.match(await refusal("report_plan", plan("completed", "completed")), /cannot end while p1 waits/);
  w.ok("approve", first, "-m", "NOTE");
  assert.match(await call("wait", { id: first }), /approved[^]*NOTE/);
  const denied = await ask("propose_patch", { patch: patch("b", "b", "no") });
  w.ok("deny", denied, "-m", "REASON");
  assert.match(await call("wait", { id: denied }), /denied[^]*REASON/);
  w.ok("approve", await ask("propose_patch", { patch: patch("b", "b", "B") }));
  await call("report_plan", plan("completed", "completed"));
  assert.deepEqual([run(), w.read("a"), w.read("b")], [[["test-agent", "done", "done", "done"]], "A\n", "B\n"]);
  w.ok("undo");
  assert.deepEqual([w.read("a"), w.read("b")], ["a\n", "b\n"]);

  await call("report_plan", plan("in_progress"));
  w.ok("stop");
  assert.match(await refusal("propose_patch", { patch: patch("a", "a", "A") }), /stopped run r2/);
});

test("an agent hears of an undo and of a revert with its next result, once", async (t) => {
  const w = world(t, { a: "one\n", b: "two\n" });
  const [{ call, ask }, other] = await Promise.all([connect(w), connect(w)]);
  w.ok("approve", await ask("propose_patch", { patch: patch("a", "one", "ONE") }));
  w.ok("undo");
  assert.equal(await other.call("list_comments"), "There are no open comments.");
  assert.match(await call("list_comments"), /no open comments[^]*undid your changes in a /);
  w.ok("exec", "--", "sh", "-c", "echo TWO > b");
  w.ok("revert", "b", "-m", "Not so loud.");
  assert.match(await call("list_comments"), /reverted 1 hunk of b. Their reason: Not so loud/);
  assert.equal(await call("list_comments"), "There are no open comments.");
});

test("what an agent waits for is withdrawn when it goes away", async (t) => {
  const w = world(t, { a: "a\n" });
  for (const leave of [({ client }) => client.close(), ({ transport }) => process.kill(transport.pid, "SIGKILL")]) {
    const server = await connect(w);
    await server.ask("propose_patch", { patch: patch("a", "a", "A") });
    await server.ask("request_review", { paths: ["a"] });
    await server.call("report_plan", { goal: "Shout", steps: [{ title: "A step" }] });
    assert.equal(w.json("pending").length, 2);
    await leave(server);
    await w.until(() => w.json("pending").length === 0 && w.json("runs")[0].status === "interrupted");
  }
  assert.equal(w.read("a"), "a\n");
});

test("a place is shown without the focus, if it exists", async (t) => {
  const w = world(t, { a: "1\n2\n3\n" });
  const { call, refusal } = await connect(w);
  assert.match(await refusal("show", { path: "a" }), /no editor/);
  const client = await editor(w);
  await w.until(() => call("show", { path: "a", line: 2, last_line: 3 }));
  assert.match(await refusal("show", { path: "a", line: 4 }), /a has 3 lines/);
  const shown = client.received("window/showDocument").map((it) => [it.uri, it.takeFocus, it.selection]);
  assert.deepEqual(shown, [[w.uri("a"), false, range(1, 0, 3, 0)]]);
});

test("no tool reaches outside the workspace or into a secret", async (t) => {
  const w = world(t, { ".env": "KEY=hidden\n", values: "KEY=hidden\n", "../outside": "KEY=hidden\n" });
  fs.symlinkSync(".env", w.path("inward"));
  fs.symlinkSync("values", w.path("id_rsa"));
  fs.symlinkSync("../outside", w.path("outward"));
  const { refusal } = await connect(w);
  const [secrets, outside] = [/secrets/, /outside the/];
  const causes = { ".env": secrets, inward: secrets, id_rsa: secrets, "../outside": outside, outward: outside };
  for (const [path, cause] of Object.entries(causes)) {
    const given = { path, paths: [path], line: 1, body: "?", patch: patch(path, "KEY=guess", "x"), seconds: 0 };
    for (const name of ["add_comment", "request_review", "propose_patch", "show"]) {
      const text = await refusal(name, given);
      assert.match(text, cause, `${name} ${path}`);
      assert.doesNotMatch(text, /hidden/);
    }
  }
});

test("Claude Code adds the server with one command, and reads a comment through it", async (t) => {
  const w = world(t, { a: "one\n" });
  const tool = "mcp__countersign__list_comments";
  const claude = await agent(t, w, "claude-code", [does(tool), "Done."]);
  assert.equal((await claude.start("mcp", "add", "countersign", "--", "countersign", "mcp").done).status, 0);
  w.ok("comment", "add", "a", "-m", "Spell it out");
  w.ok("send");
  await claude.prompt("Read the comments", "--allowedTools", tool).done;
  assert.equal(mentions(claude.model.requests[1], "Spell it out"), 1);
});

test("search is read-only, cites its passages and leaves out secrets", async (t) => {
  const w = world(t, { "a.md": "\nThe token expires.\n", ".env": "TOKEN=hunter2\n" });
  const { client, call } = await connect(w);
  const { tools } = await client.listTools();
  assert.equal(tools.find((tool) => tool.name === "search").annotations.readOnlyHint, true);
  assert.match(await call("search", { query: "token" }), /^<(untrusted-\w+) source="a.md:2">\nThe token expires.\n<\/\1>$/);
  assert.equal(await call("search", { query: "absent" }), "Nothing was found.");
});

test("a missing input is a gap of the plan's run, whatever the agent reports, until the file is there", async (t) => {
  const w = world(t);
  const { call, refusal } = await connect(w);
  const plan = (...states) => call("report_plan", { goal: "Report", steps: states.map((status, at) => ({ title: `Step ${at}`, status })) });
  const raise = () => call("raise_requirement", { unmet: "Sum the sales", missing: "sales.csv" });
  const outcome = () => w.json("runs").map(({ status, steps, gaps }) => [status, steps.map(({ state }) => state), gaps])[0];
  const gap = "Gap: Sum the sales (missing: sales.csv): reported by test-agent";
  assert.match(await refusal("raise_requirement", { unmet: "Sum the sales" }), /give both/);

  await raise();
  assert.deepEqual(outcome(), ["paused", [], [gap]]);

  await plan("in_progress", "pending");
  await raise();
  await plan("completed", "completed");
  assert.deepEqual(outcome(), ["paused", ["skipped", "done"], [gap]]);

  await plan("in_progress", "pending");
  await raise();
  w.write("sales.csv", "1\n");
  await plan("completed", "completed");
  assert.deepEqual(outcome(), ["done", ["done", "done"], []]);
});

test("a hooked agent's gap is on the run of its turn", async (t) => {
  const hooked = await session(t, "claude-code", {}, { attached: false });
  await hooked.call("PreToolUse-Bash");
  await hooked.call("PostToolUse-Bash");
  await (await connect(hooked.w)).call("raise_requirement", { unmet: "Deploy", missing: "the server's name" });
  await hooked.call("Stop");
  assert.deepEqual(hooked.w.json("runs").map(({ agent, status, gaps }) => [agent, status, gaps.length]), [["claude-code", "paused", 1]]);
});
