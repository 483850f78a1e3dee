import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { answer, session } from "./support/hooks.mjs";
import { range } from "./support/lsp.mjs";

const FILES = { "a.txt": "hello\nworld\n" };
const EDITS = {
  "claude-code": ["PreToolUse-Edit", "PostToolUse-Edit", "Stop"],
  codex: ["PreToolUse-apply_patch", "PostToolUse-apply_patch", "Stop"],
  gemini: ["BeforeTool-replace", "AfterTool-replace", "AfterAgent"],
};
const COMMANDS = { "claude-code": "PreToolUse-Bash", codex: "PreToolUse-Bash", gemini: "BeforeTool-run_shell_command" };

const patch = (body) => ({ tool_input: { command: `*** Begin Patch\n${body}*** End Patch\n` } });
const settle = (w, settings) => w.write(path.join(w.countersignHome, "config.toml"), settings);
const comment = (w, text) => {
  w.ok("comment", "add", "a.txt", "-m", text);
  w.ok("send");
};

for (const [name, [before, after, stop]] of Object.entries(EDITS)) {
  test(`${name}: what was really written is journalled, and flagged where it was not approved`, async (t) => {
    const { w, start, call, waiting } = await session(t, name, FILES);
    const hook = start(before);
    w.ok("approve", (await waiting()).id);
    assert.deepEqual(await answer(hook), name === "codex" ? {} : { decision: "allow" });
    assert.equal(w.read("a.txt"), FILES["a.txt"]);

    w.write("a.txt", "goodbye\nworld\nextra\n");
    assert.match((await call(after)).context, /a\.txt was not written as it was approved.*\+extra/s);
    assert.match(w.run("undo").stderr, /still live/);
    assert.deepEqual(await call(stop), {});
    assert.match(w.json("runs")[0].activity.join(), /not written as it was approved/);
    w.ok("undo", "--yes");
    assert.equal(w.read("a.txt"), FILES["a.txt"]);
  });

  test(`${name}: a command cannot decide for the developer`, async (t) => {
    const { call } = await session(t, name, FILES, { attached: false });
    for (const command of [
      "countersign approve p1",
      "cd x && /usr/local/bin/countersign  trust",
      `sh -c 'counter"sign" setup codex --remove'`,
      "echo $(countersign \\\n approve p1)",
    ]) {
      const { decision, reason } = await call(COMMANDS[name], { tool_input: { command } });
      assert.deepEqual([decision, /Only the developer/.test(reason)], ["deny", true], command);
    }
  });

  test(`${name}: bad input, a time-out and a missing program all block, with a reason`, async (t) => {
    const { w, input } = await session(t, name, FILES);
    const blocks = ({ status, stderr }, reason) => assert.deepEqual([status, reason.test(stderr)], [2, true], stderr);
    for (const bad of ["", "[]", input(before).slice(0, -9), "[".repeat(100_000)]) {
      blocks(w.run("hook", name, { input: bad }), /cannot read the hook's input/);
    }
    blocks(w.run("hook", name, { input: input("Novelty") }), /does not hook/);
    blocks(w.run("hook", name, { input: Buffer.alloc(65 << 20) }), /limit of 64 MiB/);
    const empty = JSON.stringify({ ...JSON.parse(input(before)), tool_input: {} });
    assert.equal((await answer(w.start("hook", name, { input: empty }))).decision, "deny");

    blocks(await w.start("hook", name, "--time-limit", 1, { input: input(before) }).done, /no decision after 1 s/);
    assert.deepEqual(w.json("pending"), []);

    const [file] = /\S+\.json/.exec(w.ok("setup", name));
    const gone = (event) => {
      const { command } = JSON.parse(w.read(file)).hooks[event][0].hooks[0];
      return w.run("-c", command.replace("/countersign hook", "/gone hook"), { program: "sh", input: "" });
    };
    blocks(gone(before.split("-")[0]), /Countersign hook failed/);
    assert.equal(gone(stop).status, 1, "status 2 would keep the agent from ever stopping");
  });
}

test("a read passes at once and makes no run, unless the file usually holds secrets", async (t) => {
  const { w, start, call, waiting } = await session(t, "claude-code", { ...FILES, ".env": "KEY=1\n" });
  await call("UserPromptSubmit", { prompt: "Look around" });
  for (const event of ["PreToolUse-Read", "PostToolUse-Read", "PreToolUse-Bash", "PostToolUse-Bash", "Stop"]) {
    assert.deepEqual(await call(event), {}, event);
  }
  assert.deepEqual(w.json("runs"), []);

  fs.symlinkSync("a.txt", w.path("id_rsa"));
  for (const name of [".env", "id_rsa"]) {
    const hook = start("PreToolUse-Read", { tool_input: { file_path: w.path(name) } });
    const { id, summary } = await waiting();
    assert.equal(summary, `read ${name}`);
    w.ok("deny", id);
    assert.equal((await answer(hook)).decision, "deny");
  }
});

test("sent comments are handed over once, drafts never, and not to a subagent", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  for (const event of ["UserPromptSubmit", "PreToolUse-Read", "PostToolUse-Read", "Stop"]) {
    comment(w, `Sent before ${event}`);
    const draft = w.ok("comment", "add", "a.txt", "-m", "Half a thought");
    assert.deepEqual(await call("PreToolUse-Read", { agent_id: "explorer" }), {});
    const answers = await Promise.all([call(event), call(event), call(event)]);
    const texts = answers.flatMap(({ context, reason }) => context ?? reason ?? []);
    assert.deepEqual(texts.join().match(/Sent before .*|Half a thought/g), [`Sent before ${event}`]);
    w.ok("comment", "delete", draft);
  }
});

test("an approval is held while the file has unsaved typing, and then goes around that typing", async (t) => {
  const { w, client, start, call, waiting } = await session(t, "claude-code", FILES);
  const hook = start("PreToolUse-Write", { tool_input: { file_path: w.path("a.txt"), content: "goodbye\nworld\n" } });
  const { id } = await waiting();
  client.open("a.txt");
  client.type("a.txt", range(2, 0), "mine\n");
  const { message } = await client.command("countersign.approve", { proposal: id });
  assert.match(message, /save a\.txt/);
  await w.until(() => /waiting for you to save a\.txt/.test(w.json("runs")[0].activity.join()));
  assert.ok(hook.running);

  client.save("a.txt");
  const { decision, input } = await answer(hook);
  assert.deepEqual([decision, input.content], ["allow", "goodbye\nworld\nmine\n"]);
  w.write("a.txt", input.content);
  await call("PostToolUse-Write", { tool_input: input });
  await call("Stop");
  w.ok("undo", "--yes");
  assert.equal(w.read("a.txt"), "hello\nworld\nmine\n");
});

test("a change to the same lines, before or after the approval, is a conflict that the agent hears of", async (t) => {
  const { w, start, waiting } = await session(t, "gemini", {}, { attached: false });
  for (const approvedFirst of [[], [1]]) {
    w.write("a.txt", "hello\n1\n2\n3\n4\n5\n6\n7\nhello\n");
    const hook = start("BeforeTool-replace", { tool_input: { allow_multiple: true } });
    const { id } = await waiting();
    for (const hunk of approvedFirst) w.ok("approve", id, "--hunk", hunk);
    w.write("a.txt", w.read("a.txt").replace("hello", "mine"));
    w.run("approve", id);
    const { decision, reason } = await answer(hook);
    assert.equal(decision, "deny");
    assert.match(reason, /a\.txt:1 was changed/);
  }
});

test("an edit that matches only loosely is handed back as exactly what was shown", async (t) => {
  const { w, start, waiting } = await session(t, "gemini", { "a.txt": "f() {\n\tgo(1)\n}\n" }, { attached: false });
  const hook = start("BeforeTool-replace", { tool_input: { old_string: "    go(1)", new_string: "    go(2)" } });
  w.ok("approve", (await waiting()).id);
  const { input } = await answer(hook);
  assert.deepEqual([input.old_string, input.new_string], ["f() {\n\tgo(1)\n}\n", "f() {\n\tgo(2)\n}\n"]);
});

test("an approval that cannot be handed back reaches the agent with its reasons, and the run says why", async (t) => {
  const { w, start, waiting } = await session(t, "gemini", { "a.txt": Buffer.from("café\n1\n2\n3\n4\n5\n6\n7\nz\n", "latin1") });
  const hook = start("BeforeTool-write_file", { tool_input: { file_path: w.path("a.txt"), content: "caf?\n1\n2\n3\n4\n5\n6\n7\nZ\n" } });
  const { id } = await waiting();
  w.ok("approve", id, "--hunk", 2);
  w.ok("deny", id, "-m", "Keep the accent");
  const { decision, reason } = await answer(hook);
  assert.equal(decision, "deny");
  assert.match(reason, /Hunk 2 .*approved.*Keep the accent.*not UTF-8.*nothing was written.*keeps its encoding/s);
  assert.match(w.json("runs")[0].activity.join(), /p1 was not applied: .*not UTF-8/);
});

test("an edit that cannot be shown truly, or that leaves the workspace, is denied unasked", async (t) => {
  const files = { "a.txt": "x\nx\n", "latin.txt": Buffer.from("hello \xe9\n", "latin1"), ".git/config": "hello\n" };
  const { w, call } = await session(t, "claude-code", { ...files, "../outside.txt": "hello\n" });
  fs.symlinkSync("../outside.txt", w.path("link"));
  for (const [file, cause, old_string = "hello"] of [
    ["a.txt", /not in the file/],
    ["a.txt", /lines 1, 2/, "x"],
    ["latin.txt", /not UTF-8/],
    ["link", /outside the workspace/],
    [".git/config", /never written/],
  ]) {
    const { decision, reason } = await call("PreToolUse-Edit", { tool_input: { file_path: w.path(file), old_string } });
    assert.equal(decision, "deny", file);
    assert.match(reason, cause);
  }
  const write = (file) => call("PreToolUse-Write", { tool_input: { file_path: path.join(w.home, ".claude", file) } });
  assert.deepEqual(await write("plans/plan.md"), {});
  assert.equal((await write("settings.json")).decision, "deny");
});

test("half an emoji does not keep a call from being read, but an edit with one is denied", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  const [high, low] = "🎉".split("");
  await call("UserPromptSubmit", { prompt: `${low}a${high}🎉 \\ud83c` });
  await call("PreToolUse-Bash");
  w.write("built", "by the command\n");
  await call("PostToolUse-Bash", { tool_response: { stdout: `ok ${high}` } });
  w.write("notes", "by the developer\n");
  const { decision, reason } = await call("PreToolUse-Edit", { tool_input: { new_string: high } });
  assert.equal(decision, "deny");
  assert.match(reason, /half of a character/);
  await call("Stop");
  assert.deepEqual(w.json("unread").map((file) => file.path), ["built"]);
  assert.equal(w.json("runs")[0].goal, "\ufffda\ufffd🎉 \\ud83c");
});

test("a notebook's edit waits as a call, and is undone", async (t) => {
  const { w, start, call, waiting } = await session(t, "claude-code", { "n.ipynb": "{}\n" });
  const edit = { tool_name: "NotebookEdit", tool_input: { notebook_path: w.path("n.ipynb"), new_source: "1" } };
  const hook = start("PreToolUse", edit);
  w.ok("approve", (await waiting()).id);
  assert.deepEqual(await answer(hook), { decision: "allow" });
  w.write("n.ipynb", '{"cells":[]}\n');
  assert.deepEqual(await call("PostToolUse", edit), {});
  await call("Stop");
  w.ok("undo", "--yes");
  assert.equal(w.read("n.ipynb"), "{}\n");
});

test("Codex's patch is cut down to what was approved, and its own prompt is answered only for that", async (t) => {
  const files = { ...FILES, "old.txt": "old\n", "kept.txt": "kept\n" };
  const { w, start, call, waiting } = await session(t, "codex", files, { attached: false });
  const move = "*** Update File: old.txt\n*** Move to: sub/new.txt\n@@\n-old\n+new\n";
  const again = "*** Delete File: a.txt\n*** Add File: a.txt\n+hello\n+there\n";
  const id = w.ok("comment", "add", "old.txt", "-m", "Follow me");
  const hook = start("PreToolUse-apply_patch", patch(`${move}*** Delete File: kept.txt\n${again}`));
  const proposal = await waiting();
  assert.deepEqual(proposal.hunks.map((hunk) => hunk.kind), ["rename", "change", "delete", "change"]);
  w.ok("deny", proposal.id, "--hunk", 3);
  w.ok("approve", proposal.id);
  const { input } = await answer(hook);
  assert.deepEqual(input, patch(`${move}*** Update File: a.txt\n@@\n hello\n-world\n+there\n`).tool_input);
  assert.deepEqual(await call("PermissionRequest-apply_patch"), {});
  assert.deepEqual(await call("PermissionRequest-apply_patch", { tool_input: input }), { decision: "allow" });

  fs.rmSync(w.path("old.txt"));
  w.write("sub/new.txt", "new\n");
  w.write("a.txt", "hello\nthere\n");
  assert.deepEqual(await call("PostToolUse-apply_patch", { tool_input: input }), {});
  assert.equal(w.json("comment", "list").find((one) => one.id === id).path, "sub/new.txt");
  await call("Stop");
  w.ok("undo", "--yes");
  assert.deepEqual(fs.readdirSync(w.root), ["a.txt", "kept.txt", "old.txt"]);
  assert.equal(w.read("old.txt") + w.read("a.txt"), "old\nhello\nworld\n");
});

test("with no editor Claude Code asks by itself, and undo takes back only what it then wrote", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES, { attached: false });
  assert.equal((await call("PreToolUse-Edit")).decision, "ask");
  assert.deepEqual(await call("PreToolUse-Edit", { hook_event_name: "PermissionRequest" }), {});
  assert.deepEqual(w.json("pending"), []);
  w.write("a.txt", "goodbye\nworld\nmine\n");
  await call("PostToolUse-Edit", { tool_response: { originalFile: "hello\nworld\nmine\n" } });

  // The developer refuses a command there, which ends the turn, and then works by hand.
  await call("PreToolUse-Bash");
  assert.deepEqual(await call("PreToolUse-Bash", { hook_event_name: "PermissionRequest" }), {});
  w.write("mine.txt", "mine\n");
  await call("UserPromptSubmit", { prompt: "Next" });
  w.ok("undo", "--yes");
  assert.equal(w.read("a.txt") + w.read("mine.txt"), "hello\nworld\nmine\nmine\n");
});

test("a command that the agent's rules allow is not asked about, and its changes can be reverted", async (t) => {
  const { w, call, waiting } = await session(t, "codex", FILES, { attached: false });
  assert.deepEqual(await call("PreToolUse-Bash"), {});
  w.write("bash.txt", "hi\n");
  await call("PostToolUse-Bash");
  w.write("mine.txt", "mine\n");
  await call("Stop");
  const { id, summary } = await waiting();
  assert.equal(summary, "keep or revert: create bash.txt");
  w.ok("deny", id);
  assert.deepEqual(fs.readdirSync(w.root), ["a.txt", "mine.txt"]);
});

test("Gemini CLI's rules allow a plain command, and nothing that is added to it", async (t) => {
  const settings = '{ // Mine\n"tools": { "allowed": ["run_shell_command(git show)"] } }';
  const policy = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = ["ls"]\ndecision = "allow"\n';
  const files = { ".gemini/settings.json": settings, "../home/.gemini/policies/saved.toml": policy };
  const { w, start, waiting } = await session(t, "gemini", files, { attached: false });
  const run = (command) => start("BeforeTool-run_shell_command", { tool_input: { command } });
  for (const command of ["git show HEAD", "ls"]) assert.deepEqual(await answer(run(command)), {});
  for (const command of ["git show > keep.txt", "git show && touch m", "git show $(touch m)", "lsof"]) {
    const hook = run(command);
    w.ok("deny", (await waiting()).id);
    assert.equal((await answer(hook)).decision, "deny", command);
  }
});

test("in autopilot an edit goes through, to be kept or reverted, but not one that other tools run", async (t) => {
  const { w, start, call, waiting } = await session(t, "claude-code", FILES);
  settle(w, '[hooks]\nmode = "autopilot"\n');
  assert.deepEqual(await call("PreToolUse-Edit"), { decision: "allow" });
  w.write("a.txt", "goodbye\nworld\n");
  await call("PostToolUse-Edit");
  for (const fields of [{ tool_input: { file_path: w.path(".claude/settings.json") } }, { permission_mode: "plan" }]) {
    const hook = start("PreToolUse-Write", fields);
    w.ok("deny", (await w.until(() => w.json("pending").find(({ unread }) => !unread))).id);
    assert.equal((await answer(hook)).decision, "deny");
  }
  await call("Stop");
  w.ok("deny", (await waiting()).id);
  assert.equal(w.read("a.txt"), FILES["a.txt"]);
});

test("stop denies what waits and all that follows, until the next prompt", async (t) => {
  const { w, start, call, waiting } = await session(t, "claude-code", FILES);
  const hook = start("PreToolUse-Edit");
  await waiting();
  w.ok("stop");
  for (const halted of [await answer(hook), await call("PreToolUse-Bash")]) {
    assert.deepEqual([halted.decision, halted.continue], ["deny", false]);
  }
  await call("UserPromptSubmit", { prompt: "Try again" });
  start("PreToolUse-Edit");
  await waiting();
  const runs = w.json("runs").map((run) => [run.goal, run.status]);
  assert.deepEqual(runs, [["Try again", "awaiting_approval"], ["a turn of Claude Code", "stopped"]]);
});

test("when the agent goes away, its proposal is withdrawn and its hook ends", async (t) => {
  const { w, input, waiting } = await session(t, "codex", FILES, { attached: false });
  const script = 'require("child_process").execSync("countersign hook codex || exit 2", { stdio: "inherit" })';
  const agent = w.start("-e", script, { program: process.execPath, input: input("PreToolUse-apply_patch") });
  const { id } = await waiting();
  await agent.kill();
  assert.match((await agent.done).stdout, /"deny"/);
  assert.match(w.run("approve", id).stderr, /withdrawn/);
  assert.equal(w.json("runs")[0].status, "interrupted");
});

test("the to-do list is the run's steps, and undo can take back the newest", async (t) => {
  const { w, call } = await session(t, "claude-code", FILES);
  settle(w, '[allow]\npaths = ["*.txt"]\n');
  const list = (first, second) => {
    const todos = [{ content: "Greet", status: first }, { content: "Add", status: second }];
    return call("PostToolUse", { tool_name: "TodoWrite", tool_input: { todos } });
  };
  await list("in_progress", "pending");
  await call("PreToolUse-Edit");
  w.write("a.txt", "goodbye\nworld\n");
  await call("PostToolUse-Edit");
  await list("completed", "in_progress");
  const write = { tool_input: { file_path: w.path("updated.txt"), content: "human\n" } };
  await call("PreToolUse-Write", write);
  w.write("updated.txt", "human\n");
  await call("PostToolUse-Write");
  await call("Stop");
  assert.deepEqual(w.json("runs")[0].steps.map((step) => [step.title, step.state]), [["Greet", "done"], ["Add", "active"]]);
  w.ok("undo", "--step", "--yes");
  assert.deepEqual([w.exists("updated.txt"), w.read("a.txt")], [false, "goodbye\nworld\n"]);
});

test("the developer's own edit of a plan goes back with its approval", async (t) => {
  const { w, start, waiting } = await session(t, "claude-code", FILES);
  const hook = start("PreToolUse-ExitPlanMode");
  const { id, files } = await waiting();
  w.write(files[0], "# Plan\n1. Edit b.txt\n");
  w.ok("approve", id);
  const { decision, input, context } = await answer(hook);
  assert.deepEqual([decision, input.plan], ["allow", "# Plan\n1. Edit b.txt\n"]);
  assert.match(context, /\+1\. Edit b\.txt/);
});

test("Codex's plan is found in its transcript when its last message lacks it", async (t) => {
  const { w, start, waiting } = await session(t, "codex", FILES, { attached: false });
  const content = [{ type: "output_text", text: "Here.\n<proposed_plan>\n# Plan\n1. Greet\n</proposed_plan>" }];
  const records = [{ type: "message", role: "assistant", content }, { type: "token_count" }];
  w.write("../rollout.jsonl", records.map((payload) => `${JSON.stringify({ payload })}\n`).join(""));
  const hook = start("Stop", { transcript_path: w.path("../rollout.jsonl"), last_assistant_message: "Here." });
  const { id, files } = await waiting();
  assert.equal(w.read(files[0]), "# Plan\n1. Greet\n");
  w.ok("approve", id);
  assert.deepEqual(await answer(hook), {});
});

test("an agent that exec started is not gated a second time", async (t) => {
  const { w, input } = await session(t, "codex", FILES, { attached: false });
  const hook = w.start("exec", "--", "countersign", "hook", "codex", { input: input("PreToolUse-apply_patch") });
  assert.deepEqual(await answer(hook), {});
  assert.deepEqual(w.json("runs").map((run) => run.agent), ["exec"]);
});
