// Whether a hooked agent's edits wait: by the agent's own mode, by `mode`, and by setup's question.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { answer, session } from "./support/hooks.mjs";
import { editor } from "./support/lsp.mjs";
import { startTerminal } from "./support/tmux.mjs";
import { world } from "./support/world.mjs";

const FILES = { "a.txt": "hello\nworld\n" };

/** Makes a call that has to wait, and denies it. */
async function waits({ w, start }, ...event) {
  const hook = start(...event);
  w.ok("deny", (await w.until(() => w.json("pending").find(({ unread }) => !unread))).id);
  assert.equal((await answer(hook)).decision, "deny");
}

for (const permission_mode of ["acceptEdits", "bypassPermissions"]) {
  test(`in Claude Code's ${permission_mode} mode an edit goes through and is unread, but for those that always ask`, async (t) => {
    const hooked = await session(t, "claude-code", FILES);
    const { w, call } = hooked;
    assert.deepEqual(await call("PreToolUse-Edit", { permission_mode }), { decision: "allow" });
    w.write("a.txt", "goodbye\nworld\n");
    await call("PostToolUse-Edit", { permission_mode });
    assert.deepEqual(w.json("unread").map((file) => file.path), ["a.txt"]);
    for (const file of [".env", ".vscode/tasks.json", ".github/hooks/x.json", ".pi/extensions/x.ts", "opencode.json"]) {
      await waits(hooked, "PreToolUse-Write", { permission_mode, tool_input: { file_path: w.path(file) } });
    }
  });
}

test("an edit is unread although its agent died before reporting it", async (t) => {
  const { w, input } = await session(t, "claude-code", FILES, { attached: false });
  const script = 'require("child_process").execSync("countersign hook claude-code", { stdio: "inherit" })';
  w.ok("-e", script, { program: process.execPath, input: input("PreToolUse-Edit", { permission_mode: "acceptEdits" }) });
  w.write("a.txt", "goodbye\nworld\n");
  assert.deepEqual(w.json("unread").map((file) => file.path), ["a.txt"]);
});

test("an open editor learns of that edit without any command", async (t) => {
  const { w, input } = await session(t, "claude-code", FILES, { attached: false });
  const attached = await editor(w);
  const script = 'require("child_process").execSync("countersign hook claude-code", { stdio: "inherit" }); fs.writeFileSync("a.txt", "goodbye\\nworld\\n")';
  w.ok("-e", script, { program: process.execPath, input: input("PreToolUse-Edit", { permission_mode: "acceptEdits" }) });
  await w.until(() => attached.diagnostics("a.txt").some(({ code }) => code === "unread"));
});

test("a line that the developer saves just before an edit is theirs, and no departure from what was approved", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  const permission_mode = "acceptEdits";
  await call("PreToolUse-Edit", { permission_mode });
  w.write("a.txt", "goodbye\nworld\nmine\n");
  assert.deepEqual(await call("PostToolUse-Edit", { permission_mode, tool_response: { originalFile: "hello\nworld\nmine\n" } }), {});
  assert.deepEqual(w.json("blame", "a.txt").map(({ line }) => line), [1]);
});

test("undo asks about a line that was saved while an edit waited at the agent's own prompt", async (t) => {
  const { w, call } = await session(t, "codex", FILES, { attached: false });
  w.ok("mode", "autopilot");
  const turn = async (written) => {
    await call("PreToolUse-apply_patch");
    w.write("a.txt", written);
    await call("PostToolUse-apply_patch");
    await call("Stop");
    return w.run("undo");
  };
  assert.equal((await turn("goodbye\nworld")).status, 0);
  assert.equal(w.read("a.txt"), FILES["a.txt"]);
  const asked = await turn("goodbye\nworld\nmine\n");
  assert.match(asked.stderr, /a\.txt.*--yes/s);
  assert.deepEqual([asked.status, w.read("a.txt")], [1, "goodbye\nworld\nmine\n"]);
});

test("an agent that edits a file before another has reported its own edit there keeps its line", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  const first = { permission_mode: "acceptEdits" };
  const second = { ...first, session_id: "second", tool_input: { old_string: "world", new_string: "moon" }, tool_response: {} };
  await call("PreToolUse-Edit", first);
  w.write("a.txt", "goodbye\nworld\n");
  await call("PreToolUse-Edit", second);
  w.write("a.txt", "goodbye\nmoon\n");
  await call("PostToolUse-Edit", second);
  assert.deepEqual(await call("PostToolUse-Edit", first), {});
  assert.deepEqual(w.json("blame", "a.txt").map(({ run }) => run), ["r1", "r2"]);
  w.ok("revert", "--all");
  assert.equal(w.read("a.txt"), FILES["a.txt"]);
});

test("a switch in the agent or with `mode` counts in mid-turn, and the settings win", async (t) => {
  const hooked = await session(t, "claude-code", FILES);
  const { w, call } = hooked;
  assert.equal(w.ok("mode"), "copilot");
  await waits(hooked, "PreToolUse-Edit");
  assert.deepEqual(await call("PreToolUse-Edit", { permission_mode: "acceptEdits" }), { decision: "allow" });
  await waits(hooked, "PreToolUse-Edit", { permission_mode: "auto" });
  assert.equal(w.ok("mode", "autopilot"), "autopilot");
  assert.deepEqual(await call("PreToolUse-Edit"), { decision: "allow" });
  w.ok("mode", "copilot");
  await waits(hooked, "PreToolUse-Edit", { permission_mode: "acceptEdits" });
  assert.equal(w.json("runs").length, 1);
  assert.match(w.run("exec", "--", "countersign", "mode", "autopilot").stderr, /from inside a run/);
});

test("the mode holds in each work tree of the repository, and in no other repository", (t) => {
  const w = world(t, { ...FILES, "../other/a.txt": "" });
  w.git("init");
  w.git("commit", "--allow-empty", "-m", "First");
  w.git("worktree", "add", "../x");
  w.git("worktree", "add", ".worktrees/y");
  w.ok("mode", "autopilot", { cwd: "../x" });
  const modes = () => [".", "../x", ".worktrees/y", "../other"].map((cwd) => w.ok("mode", { cwd }));
  assert.deepEqual(modes(), ["autopilot", "autopilot", "autopilot", "copilot"]);
  w.ok("mode", "copilot");
  assert.deepEqual(modes(), ["copilot", "copilot", "copilot", "copilot"]);
});

test("a project's section counts however its path is spelled, and `mode` overrides it", (t) => {
  const w = world(t);
  fs.symlinkSync(w.root, w.path("../z-link"));
  for (const [root, mode] of [[`${w.root}/`, "autopilot"], [w.path("../z-link"), "autopilot"], [".", "copilot"]]) {
    w.write(`${w.countersignHome}/config.toml`, `[projects.${JSON.stringify(root)}.hooks]\nmode = "autopilot"\n`);
    assert.equal(w.ok("mode"), mode, root);
    w.ok("mode", "copilot");
    assert.equal(w.ok("mode"), "copilot", root);
  }
});

test("choosing a mode leaves the settings' BOM and line ends", (t) => {
  const w = world(t, { "../own/config.toml": "\uFEFF# Mine\r\nchecks = []\r\n" });
  w.env.COUNTERSIGN_HOME = w.path("../own");
  w.ok("mode", "autopilot");
  assert.match(w.bytes("../own/config.toml").toString(), /^\uFEFF# Mine\r\nchecks = \[\]\r\n(.*\r\n)*mode = "autopilot"\r\n$/);
});

test("setup asks a person for the mode, once", async (t) => {
  const w = world(t);
  const first = startTerminal(w, ["countersign", "setup", "claude-code"]);
  await first.see("Approve each edit first (a), or read afterwards (r)?");
  first.type("r\n");
  assert.equal(await first.ended(), 0);
  assert.equal(w.ok("mode"), "autopilot");
  assert.equal(await startTerminal(w, ["countersign", "setup", "codex"]).ended(), 0);
});
