// A hooked agent's turns and commands where they leave the usual path, from calls as the agents make them.
import assert from "node:assert/strict";
import test from "node:test";
import { answer, session } from "./support/hooks.mjs";

const FILES = { "a.txt": "hello\nworld\n" };
const unread = (w) => w.json("unread").map((file) => file.path);
const statuses = (w) => w.json("runs").map((run) => run.status);

test("a request to leave Claude Code's sandbox is shown, and waits although its text is allowed", async (t) => {
  const { w, start, call, waiting } = await session(t, "claude-code", { "../countersign/config.toml": '[allow]\ncommands = ["make"]\n' });
  const make = (more) => ({ tool_name: "Bash", tool_input: { command: "make", ...more } });
  assert.deepEqual(await call("PermissionRequest", make({ run_in_background: true })), { decision: "allow" });
  const hook = start("PermissionRequest", make({ dangerouslyDisableSandbox: true }));
  const { id } = await waiting();
  assert.match(w.ok("show", id), /asks to leave Claude Code's sandbox/);
  w.ok("deny", id);
  assert.equal((await answer(hook)).decision, "deny");
});

test("Gemini CLI's turn stays one run when its session's id changes", async (t) => {
  const { w, call } = await session(t, "gemini", FILES, { attached: false });
  const as = (session_id) => ({ session_id, transcript_path: w.path("../chat.jsonl") });
  w.ok("mode", "autopilot");
  await call("BeforeAgent", { ...as("first"), prompt: "Greet" });
  await call("BeforeTool-replace", as("second"));
  w.write("a.txt", "goodbye\nworld\n");
  await call("AfterTool-replace", as("third"));
  await call("AfterAgent", as("first"));
  assert.deepEqual(w.json("runs").map((run) => [run.goal, run.status, run.changed]), [["Greet", "done", ["a.txt"]]]);
});

const REFUSALS = {
  "claude-code": ["PreToolUse", "Bash", "PermissionDenied", {}, "Stop"],
  gemini: ["BeforeTool", "run_shell_command", "Notification", { notification_type: "ToolPermission" }, "AfterAgent"],
  opencode: ["before", "bash", "asking", {}, "stop"],
};
for (const [name, [before, tool_name, refusal, fields, stop]] of Object.entries(REFUSALS)) {
  test(`${name}: after it has refused a command itself, an edit is the developer's`, async (t) => {
    const { w, call } = await session(t, name, { ...FILES, "../countersign/config.toml": '[allow]\ncommands = ["make"]\n' }, { attached: false });
    const make = { tool_name, tool_input: { command: "make" } };
    await call(before, make);
    await call(refusal, { ...make, ...fields });
    w.write("a.txt", "mine\n");
    await call(stop);
    assert.deepEqual(unread(w), []);
  });
}

test("a server in the background keeps its run live until the next prompt, but does not hold up an undo", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  const serve = async (id, file) => {
    const command = { tool_name: "Bash", tool_input: { command: "serve", run_in_background: true }, transcript_path: w.path("../chat.jsonl") };
    await call("UserPromptSubmit", { prompt: "Serve it" });
    await call("PreToolUse", command);
    await call("PostToolUse", { ...command, tool_response: { backgroundTaskId: id } });
    await call("Stop", { background_tasks: ["one", id].map((id) => ({ id, type: "shell", status: "running" })) });
    w.write(file, "x\n");
  };
  await serve("one", "first.txt");
  await serve("two", "second.txt");
  w.ok("status");
  assert.deepEqual(statuses(w), ["running", "done"]);
  w.ok("undo", "--yes");
  assert.deepEqual([unread(w), w.exists("second.txt")], [["first.txt"], false]);
});

test("Codex's subagent keeps its run live past the stop, and Esc interrupts a turn", async (t) => {
  const { w, call } = await session(t, "codex", FILES, { attached: false });
  const command = async (file, fields) => {
    await call("PreToolUse", { tool_name: "Bash", tool_input: { command: "make" }, ...fields });
    w.write(file, "x\n");
    await call("PostToolUse", { tool_name: "Bash", tool_input: { command: "make" }, ...fields });
  };
  await call("UserPromptSubmit", { prompt: "Delegate" });
  await call("UserPromptSubmit", { prompt: "Do this part", agent_id: "sub" });
  await command("main.txt");
  await call("Stop");
  await command("sub.txt", { agent_id: "sub" });
  await call("SubagentStop", { agent_id: "sub" });
  assert.deepEqual(w.json("runs").map((run) => [run.goal, run.status, run.changed]), [["Delegate", "done", ["main.txt", "sub.txt"]]]);
  await call("UserPromptSubmit", { prompt: "Go on" });
  await command("next.txt");
  await call("Interrupt");
  assert.deepEqual(statuses(w), ["interrupted", "done"]);
});

test("an agent whose work tree is removed in mid-turn goes on in the one that it returns to", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  w.git("init");
  w.git("commit", "--allow-empty", "-m", "First");
  w.git("worktree", "add", "../x");
  const write = async (file, cwd) => {
    const fields = { cwd, permission_mode: "acceptEdits", tool_input: { file_path: w.path(file), content: "x\n" } };
    assert.deepEqual(await call("PreToolUse-Write", fields), { decision: "allow" });
    w.write(file, "x\n");
    await call("PostToolUse-Write", fields);
  };
  await write("../x/there.txt", w.path("../x"));
  w.git("worktree", "remove", "--force", "../x");
  await write("here.txt", w.root);
  await call("Stop");
  assert.deepEqual([unread(w), statuses(w)], [["here.txt"], ["done"]]);
});

test("Pi's several replacements are each found in the file as it was", async (t) => {
  const { w, start, call, waiting } = await session(t, "pi", { "a.txt": "one\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n8\r\ntwo\r\n" }, { attached: false });
  const edit = (...pairs) => ({ tool_name: "edit", tool_input: { path: "a.txt", edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) } });
  assert.match((await call("before", edit(["one\n2", "x"], ["2\n3", "y"]))).reason, /two of the edits overlap/);
  const hook = start("before", edit(["two", "three"], ["one", "two"]));
  const { id } = await waiting();
  assert.match(w.ok("show", id), /-one.*\+two.*-two.*\+three/s);
  w.ok("deny", id, "--hunk", 2);
  w.ok("approve", id);
  const { input } = JSON.parse((await hook.done).stdout);
  assert.deepEqual(input.edits.map((one) => one.newText), ["two\n2\n3\n4\n5\n6\n7\n8\ntwo\n"]);
});

test("long feedback comes in parts that Claude Code does not cut", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  const words = Array.from({ length: 2500 }, (_, index) => `word${index}.`);
  w.ok("comment", "add", "a.txt", "-m", words.join(" "));
  w.ok("send");
  const parts = [(await call("UserPromptSubmit", { prompt: "Go" })).context];
  for (let part; (part = (await call("Stop")).reason); ) parts.push(part);
  assert.deepEqual(parts.filter((part) => part.length > 10_000), []);
  assert.deepEqual(parts.join(" ").match(/word\d+\./g), words);
});
