// Budgets, stops and crashes, and resuming after each.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { AUTOPILOT, complete, mentions, plan, read, shell, site, together, write } from "./support/builder.mjs";
import { held } from "./support/model.mjs";
import { tool } from "./support/world.mjs";

const ALLOW_SLEEPER = "[allow]\ncommands = ['sh sleeper']\n";
const sleeper = { sleeper: "echo made > made.txt; sleep 600 & echo $! > ../pid; wait\n" };

/** Waits for the sleeper's child, and returns a function that says whether it has ended. */
async function sleeping(w) {
  const stat = `/proc/${await w.until(() => Number(w.read("../pid")))}/stat`;
  return () => !fs.existsSync(stat) || / Z /.test(fs.readFileSync(stat, "utf8"));
}

test("a run that is killed at each stage resumes from its plan, and finishes", async (t) => {
  const { w, model, settings, waiting, ends, newest, states } = await site(t, sleeper, [held(plan("Lost"))]);
  settings(ALLOW_SLEEPER);
  let run = w.start("build", "The goal");
  async function killAndResume(status, ...replies) {
    assert.equal(newest().status, status);
    await run.kill();
    assert.equal(newest().status, "interrupted");
    assert.ok(w.json("pending").every((proposal) => proposal.summary.startsWith("keep or revert")));
    model.push(...replies);
    run = w.start("resume");
  }

  await model.request(0);
  await killAndResume("planning", plan("Write", "Check"));
  const first = await waiting("plan");
  await killAndResume("awaiting_start", held(write("a.txt", "lost\n"), { midway: true }));
  const second = await waiting("plan");
  assert.equal(w.run("approve", first.id).status, 1);
  w.ok("approve", second.id);
  await model.request(2);
  await killAndResume("running", write("a.txt", "unapproved\n"));
  await waiting("edit");
  await killAndResume("awaiting_approval", write("a.txt", "kept\n"), shell("sh sleeper"));
  w.ok("approve", (await waiting("edit")).id);
  const ended = await sleeping(w);
  await killAndResume("running", complete("Wrote a.txt."), held(complete()));
  await w.until(ended);
  assert.match((await model.request(6)).raw, /create a.txt\): approved/);
  await model.request(7);
  assert.deepEqual(states(), ["done", "active"]);
  await killAndResume("running", complete());

  await ends(run);
  assert.deepEqual([mentions(model.requests[8], "The goal\n"), mentions(model.requests[8], "Wrote a.txt.")], [1, 1]);
  assert.deepEqual([w.read("a.txt"), w.json("runs").length], ["kept\n", 1]);
  assert.match(w.run("resume").stderr, /it is done/);
  w.ok("undo", "--yes");
  assert.deepEqual([w.exists("a.txt"), w.exists("made.txt")], [false, false]);
});

test("stop closes a stream at once, and so does Ctrl-C", async (t) => {
  const stream = () => held(write("a.txt", "a\n"), { midway: true });
  const { w, model, build, ends } = await site(t, {}, [stream(), stream()]);
  const run = build(1, AUTOPILOT);
  await model.request(0);
  assert.match(w.run("resume").stderr, /it is live/);
  w.ok("stop");
  await ends(run, 1, "stopped");
  const again = w.start("resume");
  await model.request(1);
  await again.kill("SIGINT");
  await ends(again, 1, "stopped");
  assert.ok(!w.exists("a.txt"));
});

test("stop ends a command's children, and what the command did can be undone", async (t) => {
  const { w, settings, build, ends } = await site(t, sleeper, [shell("sh sleeper")]);
  settings(ALLOW_SLEEPER);
  const run = build(1);
  const ended = await sleeping(w);
  w.ok("stop");
  await ends(run, 1, "stopped");
  await w.until(ended);
  w.ok("undo", "--yes");
  assert.ok(!w.exists("made.txt"));
});

test("a protected file that a command made before a kill is held back, and a later one is not", async (t) => {
  const made = shell("echo x > .envrc; mkdir -p sub/.git; touch ready; sleep 600");
  const { w, build } = await site(t, { "build.rs": "old\n" }, [made]);
  w.addToPath(tool("bubblewrap"));
  const run = build(1, AUTOPILOT);
  await w.until(() => w.exists("ready"));
  await run.kill();
  const killed = Date.now();
  await w.until(() => Date.now() > killed + 1500);
  w.write("mine/.envrc", "mine\n");
  w.ok("undo", "--yes");
  const files = [".envrc", "sub/.git", "ready", "sub/.git.held", "build.rs", "mine/.envrc"];
  assert.deepEqual(files.filter((file) => w.exists(file)), files.slice(3));
});

test("a repository or editor settings that the developer makes during a sandboxed command stay", async (t) => {
  const made = shell("mkdir -p .vscode; echo x > .vscode/tasks.json; git init -q its; git -C its config core.fsmonitor x; touch ready; until [ -e go ]; do sleep 0.05; done");
  const { w, build, ends } = await site(t, {}, [made, shell("true"), complete()]);
  w.addToPath(tool("bubblewrap"));
  const run = build(1, AUTOPILOT);
  await w.until(() => w.exists("ready"));
  w.git("init", "-q");
  w.write(".vscode/launch.json", "{}\n");
  w.write("go", "");
  await ends(run);
  const files = [".vscode/tasks.json", "its/.git", "its/.git.held", ".git/HEAD", ".vscode/launch.json"];
  assert.deepEqual(files.filter((file) => w.exists(file)), files.slice(2));
});

test("an undone step is done again on resume", async (t) => {
  const step = (name) => together(write(name, "x\n"), complete());
  const { w, model, build, ends, states } = await site(t, {}, [step("a"), step("b"), step("c")]);
  await ends(build(2, "--start", AUTOPILOT));
  w.ok("undo", "--step", "--yes");
  assert.deepEqual([states(), w.exists("a"), w.exists("b")], [["done", "undone"], true, false]);
  await ends(w.start("resume"));
  assert.match(model.requests[2].raw, /\[done\] Step 1.*\[current\] Step 2/);
});

test("a breach on a reply's second call keeps the step that its first completed", async (t) => {
  const replies = [together(complete(), write("late.txt", "x\n")), complete()];
  const { w, build, ends, states } = await site(t, {}, replies);
  assert.match((await ends(build(2, "--start", "--max-steps", 1, AUTOPILOT), 1, "paused")).stdout, /budget of 1 step/);
  assert.deepEqual([states(), w.exists("late.txt")], [["done", "active"], false]);
  assert.match((await ends(w.start("resume"), 1, "paused")).stderr, /--raise/);
  await ends(w.start("resume", "--raise"));
});

test("tokens and money bind before a call, and tokens bind without reported usage", async (t) => {
  const costly = { ...write("a.txt", "a\n"), usage: { input: 10_000, output: 5000 } };
  const wordy = { ...costly, text: "word ".repeat(12_000), usage: null };
  const { w, model, settings, build, ends, newest } = await site(t, {}, [costly, costly, wordy]);
  settings(`[prices."${model.name}"]\ninput = 100\noutput = 200\n`);
  await ends(build(1, "--max-tokens", 12_000, AUTOPILOT), 1, "paused");
  assert.deepEqual(newest().budgets.tokens, { used: 15_000, limit: 12_000 });
  await ends(build(1, "--max-cost", 1.5, AUTOPILOT), 1, "paused");
  assert.deepEqual(newest().budgets.cost, { used: 2, limit: 1.5 });
  await ends(build(1, "--max-tokens", 12_000, AUTOPILOT), 1, "paused");
  assert.deepEqual([model.requests.length, w.exists("a.txt")], [3, false]);
});

test("a turn whose input alone would cross a budget does not start, until that is raised", async (t) => {
  const { w, model, settings, build, ends, newest } = await site(t, {}, [complete(), complete()]);
  settings(`[prices."${model.name}"]\ninput = 100\noutput = 200\n`);
  for (const [done, limit] of ["--max-tokens=200", "--max-cost=0.02"].entries()) {
    assert.match((await ends(build(1, limit), 1, "paused")).stdout, /has no room for the next turn/);
    assert.match((await ends(w.start("resume"), 1, "paused")).stderr, /--raise/);
    assert.deepEqual([model.requests.length, newest().budgets.tokens.used], [done, 0]);
    await ends(w.start("resume", "--raise"));
  }
});

test("time runs out inside a command, and not while the developer is asked", async (t) => {
  const { w, build, waiting, ends, newest } = await site(t, sleeper, [shell("sh sleeper")]);
  const run = build(1, "--max-seconds", 5);
  const { id } = await waiting("command");
  const asked = Date.now();
  await w.until(() => Date.now() > asked + 5200);
  assert.equal(newest().status, "awaiting_approval");
  w.ok("approve", id);
  assert.match((await ends(run, 1, "paused")).stdout, /budget of 5 seconds/);
  await w.until(await sleeping(w));
});

test("a model that repeats a call, alternates two, or never finishes a step is paused", async (t) => {
  let turn = 0;
  let next;
  const { model, settings, build, ends } = await site(t, {}, [], { otherwise: () => next(turn++) });
  settings("[budgets]\nturns = 12\n");
  for (const [reply, turns, why] of [
    [() => read("a"), 4, /keeps repeating/],
    [(at) => read(`${at % 2}`), 7, /keeps repeating/],
    [(at) => read(`${at}`), 12, /12 turns/],
  ]) {
    [next, model.requests.length] = [reply, 0];
    assert.match((await ends(build(1), 1, "paused")).stdout, why);
    assert.equal(model.requests.length, turns);
  }
});

test("an unreachable model fails the run with the cause, and the run resumes when it is back", async (t) => {
  const [gone, back] = [await site(t, {}, []), await site(t, {}, [complete()])];
  gone.model.close();
  assert.match((await gone.ends(gone.build(1), 2, "failed")).stderr, /hint: check the network and OPENAI_BASE_URL/);
  await gone.ends(gone.w.start("resume", { env: back.model.env }));
});
