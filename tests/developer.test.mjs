// What is the developer's alone: their drafts, and the commands that decide for them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { session } from "./support/hooks.mjs";
import { world } from "./support/world.mjs";

test("a run neither reads nor sends drafts and unsent replies", async (t) => {
  const w = world(t, { "a.txt": "a\nb\n" });
  const sent = w.ok("comment", "add", "a.txt", "--at", "1", "-m", "for the agent");
  w.ok("send");
  w.ok("comment", "reply", sent, "-m", "PRIVATE reply");
  const draft = w.ok("comment", "add", "a.txt", "--at", "2", "-m", "PRIVATE draft");
  const review = w.start("review", "a.txt");
  const id = await w.until(() => /\bv\d+/.exec(review.stderr)?.[0]);
  const before = w.json("comment", "list");
  const inside = (command) => {
    const { status, stdout, stderr } = w.run("exec", "--", "countersign", command.split(" "));
    assert.doesNotMatch(stdout + stderr, /PRIVATE/, command);
    return `${status} ${stdout}${stderr}`;
  };
  for (const command of ["comment list", "comment list --json a.txt", `show ${sent}`, `show ${id}`]) {
    assert.match(inside(command), /^0 [^]*for the agent/, command);
  }
  for (const command of [`show ${draft}`, `comment resolve ${draft}`, `comment reply ${draft} -m x`]) {
    assert.match(inside(command), /there is no comment/, command);
  }
  for (const command of ["send", "send --json", `deny ${id}`, `comment place ${draft} a.txt`]) {
    assert.match(inside(command), /^1 [^]*from inside a run/, command);
  }
  assert.deepEqual(w.json("comment", "list"), before);
  assert.match(w.ok("send"), /PRIVATE reply[^]*PRIVATE draft/);
});

test("a hooked agent's own command is not shown drafts", async (t) => {
  const { w, call } = await session(t, "claude-code", { "a.txt": "a\n" }, { attached: false });
  const draft = w.ok("comment", "add", "a.txt", "--at", "1", "-m", "PRIVATE draft");
  const tool_input = { command: `countersign comment list; countersign show ${draft}` };
  await call("PreToolUse-Bash", { tool_input });
  assert.deepEqual(w.json("comment", "list"), []);
  assert.match(w.run("show", draft).stderr, /there is no comment/);
  await call("PostToolUse-Bash", { tool_input });
  assert.match(w.ok("comment", "list"), /PRIVATE draft/);
});

test("hooks deny the same commands that refuse inside a run", async (t) => {
  const { w, call } = await session(t, "claude-code", {}, { attached: false });
  const denies = async (command) =>
    (await call("PreToolUse-Bash", { tool_input: { command: `cd . && countersign ${command}` } })).decision === "deny";
  const refuses = (command) => /from inside a run/.test(w.run(command.split(" "), { env: { COUNTERSIGN_RUN: "r1" } }).stderr);
  const own = "approve p1,deny p1,send,redo,trust,setup gemini,restore,resume,repair,build goal,comment delete c1,comment apply c1,index add a,recipe save a";
  for (const command of own.split(",")) assert.deepEqual([await denies(command), refuses(command)], [true, true], command);
  for (const command of ["keep --all", "revert a", "take-back", "mode autopilot", "post v1"]) assert.ok(await denies(command), command);
  for (const command of ["pending", "comment list", "index list", "search send"]) {
    assert.deepEqual([await denies(command), refuses(command)], [false, false], command);
  }
});
