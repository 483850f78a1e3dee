// The real agents as people run them: in their own modes, in the background, in several work trees,
// and with turns that end badly. Only the model is scripted.
import assert from "node:assert/strict";
import test from "node:test";
import { TOOLS } from "./support/agent-tools.mjs";
import { AGENTS, agent, hookedAgent, processes, trustCodexHooks } from "./support/agents.mjs";
import { editor } from "./support/lsp.mjs";
import { call, held } from "./support/model.mjs";
import { world } from "./support/world.mjs";

const FILES = { "a.txt": "hello\nworld\n" };
const claude = TOOLS["claude-code"];
const each = (...calls) => calls.map((one) => ({ calls: [one] }));
const unread = (w, cwd = ".") => w.json("unread", { cwd }).map((file) => file.path).sort();
const statuses = (w) => w.json("runs").map((run) => run.status);
const waiting = (w, summary) => w.until(() => w.json("pending").find((one) => !one.unread && summary.test(one.summary)));

function repository(t, ...trees) {
  const w = world(t, FILES);
  w.git("init");
  w.git("add", ".");
  w.git("commit", "-m", "First");
  for (const tree of trees) w.git("worktree", "add", tree);
  return w;
}

test("claude-code: all that a fresh one writes through its shell in auto mode is unread", async (t) => {
  const w = repository(t);
  // Auto mode's own check of a command needs the real provider.
  const allow = ["sed -i s/hello/goodbye/ a.txt", "./fail", "./late"].map((command) => `Bash(${command})`);
  w.write(".claude/settings.json", JSON.stringify({ permissions: { allow } }));
  w.write("fail", "touch failed.txt; exit 1");
  w.write("late", "until [ -e ../go ]; do sleep 0.1; done; echo late > late.txt");
  w.ok("+x", "fail", "late", { program: "chmod" });
  const { open, env } = await hookedAgent(t, w, "claude-code", [
    ...each(
      claude.command("sed -i s/hello/goodbye/ a.txt"),
      claude.command("./fail"),
      call("Bash", { command: "./late", run_in_background: true }),
    ),
    "Started.",
    "All done.",
  ]);
  await editor(w);
  delete env.ANTHROPIC_MODEL;
  const terminal = await open("Change it");
  await terminal.see("Started.");
  await terminal.see(/auto mode on/);
  await w.until(() => w.json("status")[0].agents[0].state === "idle");
  w.write("../go", "");
  await terminal.see("All done.");
  await w.until(() => statuses(w).join() === "done");
  assert.deepEqual(unread(w), ["a.txt", "failed.txt", "late.txt"]);
});

test("claude-code: a subagent that edits after the turn's stop, and after the next prompt, is part of its run", async (t) => {
  const w = repository(t);
  const [first, second] = ["sub1.txt", "sub2.txt"].map((file) => held({ calls: [claude.create(w.path(file), "x\n")] }));
  const scripts = {
    sub: [first, second, "Both written."],
    main: [
      ...each(claude.create(w.path("main.txt"), "x\n"), call("Agent", { description: "Write", prompt: "SUBTASK", run_in_background: true })),
      "Launched.",
      ...each(claude.create(w.path("next.txt"), "x\n")),
      "Next done.",
      "Heard of it.",
    ],
  };
  const otherwise = ({ body }) => scripts[JSON.stringify(body.messages[0]).includes("SUBTASK") ? "sub" : "main"].shift();
  const { open } = await hookedAgent(t, w, "claude-code", [], { otherwise });
  await editor(w);
  const terminal = await open("Delegate", "--permission-mode", "acceptEdits");
  await terminal.see("Launched.");
  await w.until(() => w.json("status")[0].agents[0].state === "idle");
  first.release();
  await w.until(() => unread(w).includes("sub1.txt"));
  terminal.type("Something else");
  await terminal.see("Something else");
  terminal.press("Enter");
  await w.until(() => statuses(w).join() === "done,running");
  second.release();
  await terminal.see("Heard of it.");
  await w.until(() => statuses(w).join() === "done,done");
  assert.deepEqual(
    w.json("runs").map((run) => [run.goal, run.changed]),
    [["Something else", ["next.txt"]], ["Delegate", ["main.txt", "sub1.txt", "sub2.txt"]]],
  );
});

test("claude-code: a refusal at its own prompt and an API error each end the run, with nobody asking", async (t) => {
  const w = repository(t);
  const { open } = await hookedAgent(t, w, "claude-code", [
    ...each(claude.create(w.path("one.txt"), "x\n"), claude.command("python3 -V")),
    ...each(claude.create(w.path("two.txt"), "x\n")),
  ]);
  const terminal = await open("Write one", "--permission-mode", "acceptEdits");
  await terminal.see(/python3 -V.*Do you want to proceed/s);
  await w.until(() => processes(w, "hook claude-code ||").every((pid) => processes(w, "--wait").includes(pid)));
  w.write("a.txt", "mine\n");
  terminal.press("Escape");
  await terminal.until(() => statuses(w).join() === "interrupted");
  terminal.type("Write two");
  await terminal.see("Write two");
  terminal.press("Enter");
  await terminal.until(() => statuses(w).join() === "failed,interrupted");
  assert.match(w.json("runs")[0].summary, /API Error: 400/);
  assert.deepEqual(unread(w), ["one.txt", "two.txt"]);
});

test("claude-code: each work tree that it enters or reaches into is a workspace", async (t) => {
  const w = repository(t, ".worktrees/in", "../out");
  const { prompt } = await hookedAgent(t, w, "claude-code", [
    ...each(
      claude.create(w.path("main.txt"), "x\n"),
      claude.create(w.path("../out/reached.txt"), "x\n"),
      claude.command("cd ../out && touch named.txt"),
      claude.command("cd .worktrees/in && touch entered.txt"),
      claude.command("touch there.txt"),
      call("EnterWorktree", { name: "own" }),
      claude.command("touch own.txt"),
    ),
    "Done.",
  ]);
  w.ok("mode", "autopilot");
  const running = prompt("Spread out", "--allowedTools", "Bash,EnterWorktree");
  assert.equal((await running.done).status, 0, running.describe());
  const trees = { "../out": ["named.txt", "reached.txt"], ".worktrees/in": ["entered.txt", "there.txt"], ".claude/worktrees/own": ["own.txt"] };
  for (const [cwd, files] of Object.entries(trees)) {
    assert.deepEqual(unread(w, cwd), files, cwd);
    w.ok("undo", "--yes", { cwd });
    assert.deepEqual(files.filter((file) => w.exists(`${cwd}/${file}`)), [], cwd);
  }
  assert.deepEqual(unread(w), ["main.txt"]);
});

for (const name of ["claude-code", "codex"]) {
  test(`${name}: in a further work tree it is gated once doctor says so`, async (t) => {
    const w = repository(t, "../x");
    const { command, env } = await hookedAgent(t, w, name, [...each(TOOLS[name].create(w.path("../x/new.txt"), "x\n")), "Done."]);
    const cwd = "../x";
    if (name === "codex") {
      assert.match(w.run("doctor", { cwd }).stdout, /error codex: .* skips those hooks in this work tree/);
      w.ok("setup", name, { cwd });
    }
    assert.match(w.ok("doctor", { cwd }), new RegExp(`ok +${name}`));
    w.ok("mode", "autopilot");
    const running = w.start(...command.slice(1), ...AGENTS[name].prompt("Write it"), { program: command[0], env, cwd });
    assert.equal((await running.done).status, 0, running.describe());
    assert.deepEqual([unread(w), unread(w, cwd)], [[], ["new.txt"]]);
  });
}

test("codex: a request to leave its sandbox says so, and what it types into that command waits too", async (t) => {
  const w = world(t, FILES);
  const type = (chars) => (request) => {
    const session_id = Number(request.results[0].match(/session ID (\d+)/)[1]);
    return { calls: [call("write_stdin", { session_id, chars })] };
  };
  const shell = { cmd: "sh", tty: true, yield_time_ms: 250, sandbox_permissions: "require_escalated", justification: "It needs the network" };
  const replies = [...each(call("exec_command", shell)), type("touch no.txt\n"), type("countersign trust\n"), type("touch yes.txt; exit\n"), "Done."];
  const { model, prompt } = await hookedAgent(t, w, "codex", replies);
  const running = prompt("Try it");
  const { id } = await waiting(w, /sh/);
  assert.match(w.ok("show", id), /asks to leave Codex's sandbox, and says: It needs the network/);
  w.ok("approve", id);
  w.ok("deny", (await waiting(w, /touch no/)).id);
  w.ok("approve", (await waiting(w, /touch yes/)).id);
  assert.equal((await running.done).status, 0, running.describe());
  assert.match(model.requests[3].results.at(-1), /Only the developer/);
  assert.deepEqual(unread(w), ["yes.txt"]);
});

test("copilot: Claude Code's hooks in the project neither block it nor gate it twice", async (t) => {
  const w = repository(t);
  const tools = TOOLS.copilot;
  const { prompt } = await hookedAgent(t, w, "copilot", [...each(tools.replace(w.path("a.txt"), "hello", "goodbye"), tools.command("touch b.txt")), "Done."]);
  w.ok("setup", "claude-code");
  await editor(w);
  const running = prompt("Change it");
  w.ok("approve", (await waiting(w, /edit a.txt/)).id);
  w.ok("approve", (await waiting(w, /touch/)).id);
  assert.equal((await running.done).status, 0, running.describe());
  assert.deepEqual(w.json("runs").map((run) => [run.agent, run.changed]), [["copilot", ["a.txt", "b.txt"]]]);
});

for (const name of ["copilot", "opencode", "pi"]) {
  test(`${name}: two edits of one file in one message are both unread, and an API error fails the run`, async (t) => {
    const w = world(t, FILES);
    const { replace } = TOOLS[name];
    const calls = [replace(w.path("a.txt"), "hello", "goodbye"), replace(w.path("a.txt"), "world", "planet")];
    const { model, prompt } = await hookedAgent(t, w, name, [{ calls }]);
    w.ok("mode", "autopilot");
    await prompt("Change it").done;
    assert.equal(w.read("a.txt"), "goodbye\nplanet\n");
    assert.doesNotMatch(model.requests[1].raw, /Countersign/);
    assert.match(w.ok("unread"), /-hello\n-world\n\+goodbye\n\+planet/);
    assert.deepEqual(statuses(w), ["failed"]);
    w.ok("undo", "--yes");
    assert.equal(w.read("a.txt"), FILES["a.txt"]);
  });
}

for (const name of ["codex", "gemini", "copilot", "opencode", "pi"]) {
  test(`${name}: Esc in the middle of a command interrupts the run, and what it wrote is unread`, async (t) => {
    const w = world(t, FILES);
    const cmd = "touch made.txt; sleep 600";
    const running = name === "codex" ? call("exec_command", { cmd, yield_time_ms: 30_000 }) : TOOLS[name].command(cmd);
    const { open } = await hookedAgent(t, w, name, each(running), { otherwise: held("Never.") });
    w.write("../countersign/config.toml", `[allow]\ncommands = ["${cmd}"]\n`);
    const terminal = await open("Make it", ...(name === "gemini" ? ["--approval-mode", "yolo"] : []));
    await terminal.until(() => w.exists("made.txt"));
    // Some ask for a second press.
    await terminal.until(() => w.json("status")[0].agents[0].state === "idle" || terminal.press("Escape"));
    assert.deepEqual([statuses(w), unread(w)], [["interrupted"], ["made.txt"]]);
  });
}

test("codex: Esc ends the run although its hook is killed", async (t) => {
  const w = world(t, FILES);
  const cmd = "touch made.txt; sleep 600";
  const ready = await agent(t, w, "codex", each(call("exec_command", { cmd, yield_time_ms: 30_000 })), { otherwise: held("Never.") });
  w.ok("setup", "codex");
  const settings = JSON.parse(w.read(".codex/hooks.json"));
  settings.hooks.Interrupt[0].hooks[0].command = "sleep 600";
  w.write(".codex/hooks.json", JSON.stringify(settings));
  await trustCodexHooks(w, ready);
  const terminal = await ready.open("Make it");
  await terminal.until(() => w.exists("made.txt"));
  terminal.press("Escape");
  await terminal.until(() => statuses(w).join() === "interrupted");
  assert.deepEqual(unread(w), ["made.txt"]);
});

test("codex: an API error fails the run, and a comment then wakes it", async (t) => {
  const w = world(t, FILES);
  const { open, model } = await hookedAgent(t, w, "codex", each(call("exec_command", { cmd: "touch made.txt" })));
  const terminal = await open("Make it");
  await terminal.until(() => statuses(w).join() === "failed");
  assert.match(w.ok("show", w.json("runs")[0].id), /no more replies/);
  w.ok("comment", "add", "a.txt", "-m", "Try again.");
  w.ok("send");
  await terminal.until(() => model.requests.at(-1).raw.includes("Try again."));
});

for (const name of ["copilot", "opencode", "pi"]) {
  test(`${name}: after \`stop\`, its further calls change nothing`, async (t) => {
    const w = world(t, FILES);
    const { command, create } = TOOLS[name];
    const late = held({ calls: [create(w.path("late.txt"), "x\n")] });
    const { model, prompt } = await hookedAgent(t, w, name, [...each(command("touch made.txt")), late, ...each(command("touch later.txt")), "Done."]);
    w.ok("mode", "autopilot");
    const running = prompt("Make it", ...(name === "copilot" ? ["--allow-all-tools"] : []));
    await w.until(() => model.requests.length === 2);
    w.ok("stop");
    late.release();
    await running.done;
    assert.equal(model.requests.length, name === "copilot" ? 4 : 2, "only Copilot CLI goes on with its turn");
    assert.deepEqual([statuses(w), unread(w), w.exists("late.txt"), w.exists("later.txt")], [["stopped"], ["made.txt"], false, false]);
  });
}
