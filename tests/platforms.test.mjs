// The main paths, with nothing that only Linux has. scripts/wine runs them against the Windows program.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { answer } from "./support/hooks.mjs";
import { editor, range } from "./support/lsp.mjs";
import { change, propose } from "./support/patches.mjs";
import { isWindows, platformWorld } from "./support/platform.mjs";
import { startTerminal } from "./support/tmux.mjs";

const FILE = "src/é dir/a.txt";
const NOT_ON_LINUX = { skip: !isWindows && process.platform === "linux" };
const UNDER_WINE = { skip: !isWindows || process.platform === "win32" };
const create = (name) => `--- /dev/null\n+++ b/${name}\n@@ -0,0 +1 @@\n+x\n`;
const unread = (w) => w.json("unread").map(({ path, status }) => `${status} ${path}`);

/** An input of Claude Code's hook. */
function event(w, name, tool_name, tool_input) {
  return JSON.stringify({ session_id: "s", cwd: w.native("."), hook_event_name: name, prompt: "Go", tool_name, tool_input });
}

test("a comment reaches an editor, and follows its text and its file", async (t) => {
  const w = platformWorld(t, { [FILE]: "one\r\ntwo\r\n", "twin.txt": "one\r\ntwo\r\n" });
  const e = await editor(w);
  e.open(FILE);
  w.ok("comment", "add", path.basename(FILE), "--at", "2", "-m", "Why two?", { cwd: path.dirname(FILE) });
  await e.until(() => e.diagnostics(FILE).length === 1);
  e.type(FILE, range(0, 0), "zero\r\n");
  await e.until(() => e.diagnostics(FILE)[0].range.start.line === 2);
  assert.equal(e.slice(FILE, e.diagnostics(FILE)[0].range), "two");
  e.save(FILE);
  e.close(FILE);
  assert.match(w.ok("comment", "list"), /src\/é dir\/a\.txt:3/);
  w.ok("exec", "--", w.shell(isWindows ? "move src moved" : "mv src moved"));
  assert.match(w.ok("comment", "list"), /moved\/é dir\/a\.txt:3/);
  assert.equal((await e.quit()).status, 0);
});

test("a proposal is approved over LSP, on disk or in an unsaved buffer, and undone", async (t) => {
  const w = platformWorld(t, { "src/a.txt": "\uFEFFa\r\nb\r\n", "b.txt": "a\nb\n" });
  const e = await editor(w);
  e.open("b.txt");
  e.type("b.txt", range(0, 0), "typed\n");
  await e.hover("b.txt", 0);
  const agent = w.start("propose", { input: change("src/a.txt", 2, "b", "B") + change("b.txt", 2, "b", "B") });
  await e.run(await e.action("src/a.txt", 1, "Approve all of"));
  assert.equal((await agent.done).status, 0);
  assert.deepEqual([w.read("src/a.txt"), w.read("b.txt"), e.text("b.txt")], ["\uFEFFa\r\nB\r\n", "a\nb\n", "typed\na\nB\n"]);
  assert.equal((await w.start("undo").done).status, 0);
  assert.deepEqual([w.read("src/a.txt"), e.text("b.txt")], ["\uFEFFa\r\nb\r\n", "typed\na\nb\n"]);
});

test("an editor drops the proposal of an agent that was killed, though no file event tells of it", NOT_ON_LINUX, async (t) => {
  const w = platformWorld(t, { "a.txt": "a\n" });
  const e = await editor(w);
  const agent = w.start("propose", { input: change("a.txt", 1, "a", "A") });
  await e.until(() => e.diagnostics("a.txt").length === 1);
  await agent.kill();
  await e.until(() => e.diagnostics("a.txt").length === 0);
  assert.equal(w.read("a.txt"), "a\n");
});

test("what a program wrote is unread, and is kept, reverted, undone and redone", (t) => {
  const w = platformWorld(t, { "src/gone.txt": "gone\n", "src/kept.txt": "kept\n" });
  const line = "echo new>src/new.txt&& echo more>>src/kept.txt&& rm src/gone.txt";
  w.ok("exec", "--", w.shell(isWindows ? line.replaceAll("/", "\\").replace("rm", "del") : line));
  assert.deepEqual(unread(w).sort(), ["added src/new.txt", "changed src/kept.txt", "deleted src/gone.txt"]);
  w.ok("keep", "src/kept.txt");
  w.ok("revert", w.native("src/gone.txt"));
  assert.deepEqual([unread(w), w.read("src/gone.txt")], [["added src/new.txt"], "gone\n"]);
  w.ok("undo", "--yes");
  assert.deepEqual([unread(w), w.exists("src/new.txt"), w.read("src/kept.txt")], [[], false, "kept\n"]);
  w.ok("redo");
  assert.match(w.read("src/new.txt") + w.read("src/kept.txt"), /^new\r?\nkept\nmore\r?\n$/);
});

for (const how of ["stopped", "killed"]) {
  test(`all that a program started ends when its run is ${how}`, async (t) => {
    const w = platformWorld(t, { "a.txt": "a\n", "wait.patch": change("a.txt", 1, "a", "A") });
    const exec = w.start("exec", "--", w.shell(`${w.program} propose <wait.patch&& echo over`));
    await w.until(() => w.json("pending").length === 1);
    if (how === "killed") await exec.kill();
    else w.ok("stop", w.json("runs").find(({ agent }) => agent === "exec").id);
    // This waits for the last process that has the output open.
    assert.doesNotMatch((await exec.done).stdout, /over/);
    await w.until(() => w.json("pending").length === 0);
  });
}

test("a hooked agent's edit waits for a decision, and its command is unread", async (t) => {
  const w = platformWorld(t, { [FILE]: "hello\n" });
  const e = await editor(w);
  const start = (...call) => ({ done: w.hook(event(w, ...call)) });
  const edit = ["Edit", { file_path: w.native(FILE), old_string: "hello", new_string: "bye" }];
  await answer(start("UserPromptSubmit"));
  const hook = start("PreToolUse", ...edit);
  await e.run(await e.action(FILE, 0, "Approve"));
  assert.equal((await answer(hook)).decision, "allow");
  w.write(FILE, "bye\n");
  await answer(start("PostToolUse", ...edit));

  const command = ["Bash", { command: "make" }];
  await answer(start("PreToolUse", ...command));
  w.write("src/made.txt", "made\n");
  await answer(start("PostToolUse", ...command));
  await answer(start("Stop"));
  assert.deepEqual(unread(w), ["added src/made.txt"]);
  w.ok("undo", "--yes");
  assert.deepEqual([w.read(FILE), w.exists("src/made.txt")], ["hello\n", false]);
});

/** A hook's line, for a program that is no longer there. */
const gone = (line) => line.replace(/countersign(?=(\.exe)?'? hook)/, "gone");

const GATES = {
  "claude-code": [".claude/settings.local.json", "PreToolUse", "Bash"],
  codex: [".codex/hooks.json", "PreToolUse", "Bash"],
  gemini: [".gemini/settings.json", "BeforeTool", "run_shell_command"],
  copilot: [".github/hooks/countersign.json", "preToolUse", "bash"],
};
for (const [agent, [file, name, tool]] of Object.entries(GATES)) {
  test(`the line that setup gives ${agent} answers, and denies if the hook fails or is gone`, (t) => {
    const w = platformWorld(t);
    w.ok("setup", agent);
    const written = w.read(file);
    w.ok("setup", agent);
    assert.equal(w.read(file), written);
    const [entry] = JSON.parse(written).hooks[name];
    const line = entry[isWindows ? "powershell" : "bash"] ?? entry.hooks[0].command;
    const command = { command: `${w.program} approve p1` };
    const call = { sessionId: "s", cwd: w.native("."), toolName: tool, toolArgs: command };
    const denied = w.hookLine(line, agent === "copilot" ? JSON.stringify(call) : event(w, name, tool, command));
    assert.deepEqual([denied.status, /"deny".*Only the developer/.test(denied.stdout)], [0, true], denied.stderr);

    for (const { status, stdout, stderr } of [w.hookLine(line, "{"), w.hookLine(gone(line), "{}")]) {
      assert.equal(status, agent === "copilot" ? 0 : 2, stderr);
      assert.match(agent === "copilot" ? JSON.parse(stdout).permissionDecisionReason : stderr, /hook failed/);
    }
    w.ok("setup", agent, "--remove");
    assert.equal(w.exists(file), false);
  });
}

test("the waiter's line wakes Claude Code only when the waiter ends well", (t) => {
  const w = platformWorld(t, { "a.txt": "a\n" });
  w.ok("setup", "claude-code");
  const hooks = JSON.parse(w.read(GATES["claude-code"][0])).hooks.Stop.flatMap((group) => group.hooks);
  const { command } = hooks.find((hook) => hook.asyncRewake);
  assert.equal(w.hookLine(command, "{").status, 0);
  assert.equal(w.hookLine(gone(command), "{}").status, 0);
  if (!w.launcher) return;
  // Under Wine the agent is no process that the waiter could see, so a script plays the waiter.
  w.write(w.launcher, "#!/bin/sh\necho Address the comments\n");
  assert.deepEqual(w.hookLine(command, ""), { status: 2, stdout: "", stderr: "Address the comments\n" });
});

test("a question on Windows' console takes an edited answer, and ends when it is decided elsewhere", UNDER_WINE, async (t) => {
  const w = platformWorld(t, { "a.txt": "a\n", "b.txt": "b\n" });
  const [first, second] = [propose(w, change("a.txt", 1, "a", "A")), propose(w, change("b.txt", 1, "b", "B"))];
  const terminal = startTerminal(w, [w.launcher, "unread"]);
  await terminal.see(new RegExp(`${first}[^]*approve`));
  w.ok("deny", first);
  await terminal.see(new RegExp(`decided elsewhere[^]*${second}[^]*approve`));
  terminal.type("n\x7Fy\n");
  await w.until(() => w.read("b.txt") === "B\n");
  assert.equal(w.read("a.txt"), "a\n");
});

test("no spelling of a guarded path gets past its guard", (t) => {
  const w = platformWorld(t, { ".git/description": "", "countersign.toml": "" });
  const refusal = (name) => {
    const { status, stderr } = w.run("propose", { input: create(name) });
    return status === 2 ? stderr : `${name} ended with ${status}`;
  };
  for (const name of [".GIT/config", ".git./config", "GIT~1/config", ".git::$INDEX_ALLOCATION/config", ".g\u200Cit/config"]) {
    assert.match(refusal(name), /never written|cannot be a file on Windows/);
  }
  if (!isWindows) return;
  for (const name of ["NUL", "src/aux.c", "a.txt:stream", "a.txt."]) assert.match(refusal(name), /cannot be a file on Windows/);
  assert.match(refusal("C:/outside.txt"), /outside the workspace/);
});

test("a file has one set of comments however its name is spelled", NOT_ON_LINUX, (t) => {
  const w = platformWorld(t, { "Source/Main.txt": "a\n" });
  w.ok("comment", "add", w.native("source/MAIN.TXT").toLowerCase(), "--at", "1", "-m", "Here.");
  assert.match(w.ok("comment", "list"), /^\S+ +Source\/Main\.txt:1/);
});

test("a path of more than 260 characters is edited and undone", async (t) => {
  const long = `${"a-long-folder-name/".repeat(16)}a.txt`;
  const w = platformWorld(t, { [long]: "a\n" });
  const agent = w.start("propose", { input: change(long, 1, "a", "A") });
  w.ok("approve", (await w.until(() => w.json("pending")[0])).id);
  assert.deepEqual([(await agent.done).status, w.read(long)], [0, "A\n"]);
  w.ok("undo");
  assert.equal(w.read(long), "a\n");
});

test("a store that has grown is backed up by a process of its own", NOT_ON_LINUX, async (t) => {
  const w = platformWorld(t, { "large.bin": randomBytes(3 << 20) });
  w.ok("exec", "--", w.shell("exit 0"));
  const [backup, marker] = ["backup.db", "upkeep-started"].map((name) => path.join(w.countersignHome, name));
  await w.until(() => !w.exists(marker));
  fs.rmSync(backup, { force: true });
  w.ok("runs");
  await w.until(() => w.exists(backup) && !w.exists(marker));
});

test("search finds a file and a converted page, and the demo plays to its end", (t) => {
  const w = platformWorld(t, { "src/notes.md": "# Walruses\n\nThey have tusks.\n", "../page.html": "<p>Narwhals have one tusk.</p>" });
  assert.match(w.ok("search", "walruses"), /src\/notes\.md/);
  w.ok("index", "add", w.native("../page.html"));
  assert.match(w.ok("search", "narwhals"), /one tusk/);
  assert.match(w.ok("demo"), /Undid run r3: 2 files/);
});
