// Undo of a hooked agent's turn that did not go by the book.
import assert from "node:assert/strict";
import { test } from "node:test";
import { agent } from "./support/agents.mjs";
import { session } from "./support/hooks.mjs";
import { call as toolCall } from "./support/model.mjs";
import { world } from "./support/world.mjs";

const FILES = { "a.txt": "hello\nworld\n" };
const claude = (t, files = {}) => session(t, "claude-code", { ...FILES, ...files }, { attached: false });

async function edited({ w, call }) {
  await call("PreToolUse-Edit");
  w.write("a.txt", "goodbye\nworld\n");
  await call("PostToolUse-Edit");
}

test("a command whose agent quits before it reports the end is undone, and not the run before", async (t) => {
  const { w, call } = await claude(t);
  w.ok("exec", "touch", "earlier");
  await call("PreToolUse-Bash");
  w.write("a.txt", "changed\n");
  await call("SessionEnd");
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("a.txt"), w.exists("earlier")], [FILES["a.txt"], true]);
});

test("what changes after the agent asked about a command in its own prompt is not that command's", async (t) => {
  const { w, call } = await claude(t);
  const command = { tool_name: "Bash", tool_input: { command: "make" } };
  await call("PreToolUse", command);
  await call("PermissionRequest", command);
  w.write("a.txt", "mine\n");
  await call("PreToolUse-Bash");
  w.write("made", "");
  await call("PostToolUse-Bash");
  w.write("a.txt", "mine again\n");
  await call("SessionEnd");
  assert.deepEqual(w.json("runs")[0].changed, ["made"]);
});

test("undo --yes stops a turn that is idle, but not one whose command runs", async (t) => {
  const hooked = await claude(t);
  const { w, call } = hooked;
  await edited(hooked);
  await call("PreToolUse-Bash");
  const command = w.start("-c", "echo > made; sleep 600; :", { program: "sh" });
  await w.until(() => w.exists("made"));
  assert.match(w.run("undo", "--yes").stderr, /still live/);
  await command.stop();
  assert.match(w.run("undo").stderr, /still live/);
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("a.txt"), w.exists("made")], [FILES["a.txt"], false]);
  assert.equal((await call("PreToolUse-Bash")).continue, false);
});

const OWN_HOOK = { hooks: { PostToolUse: [{ matcher: "Edit|Write", hooks: [{ type: "command", command: "fix" }] }] } };
for (const [what, files, text, undone] of [
  ["a new layout is part of the run", {}, "  goodbye;\n  world;\n", FILES["a.txt"]],
  ["any change is part of the run if the agent has a hook of its own", { ".claude/settings.json": JSON.stringify(OWN_HOOK) }, "GOODBYE\nworld\n", FILES["a.txt"]],
  ["another change is the developer's", {}, "goodbye\nworld\nmine\n", "hello\nworld\nmine\n"],
]) {
  test(`just after an edit, ${what}`, async (t) => {
    const hooked = await claude(t, files);
    await edited(hooked);
    hooked.w.write("a.txt", text);
    await hooked.call("Stop");
    hooked.w.ok("undo", "--yes");
    assert.equal(hooked.w.read("a.txt"), undone);
  });
}

test("after Esc in the real Claude Code, undo takes back the turn and not what came later", async (t) => {
  const w = world(t, FILES);
  const { open } = await agent(t, w, "claude-code", [{ calls: [toolCall("Bash", { command: "echo > made; tail -f made" })] }]);
  w.ok("setup", "claude-code");
  w.write(".claude/settings.json", JSON.stringify({ permissions: { allow: ["Bash"] } }));
  const terminal = await open("Make it", "--permission-mode", "default");
  await terminal.until(() => w.exists("made"));
  terminal.press("Escape");
  await terminal.see(/Interrupted/);
  const seen = Date.now();
  await w.until(() => Date.now() > seen + 500);
  w.write("a.txt", "mine\n");
  await w.until(() => assert.match(w.run("undo").stderr, /--skip\.\n +made\nerror/) ?? true);
  w.ok("undo", "--yes");
  assert.deepEqual([w.json("runs")[0].status, w.exists("made"), w.read("a.txt")], ["interrupted", false, "mine\n"]);
  terminal.type("/exit");
  await terminal.see(/Exit the/);
  terminal.press("Enter");
  await terminal.ended();
});
