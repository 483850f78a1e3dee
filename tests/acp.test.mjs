// The ACP client against a scripted agent. A turn's source text runs in the agent's process.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { scriptedAgent } from "./support/acp.mjs";
import { editor, range } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

const LINES = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

function site(t, files, turns, name = "scripted") {
  const w = world(t, files);
  const log = w.path("../log");
  const play = (turns) => w.write(`${w.countersignHome}/config.toml`, scriptedAgent(w, name, turns));
  w.write(log, "");
  play(turns);
  const entries = () => w.read(log).split("\n").slice(0, -1).map(JSON.parse);
  const newest = () => w.json("runs")[0];
  return {
    w,
    play,
    newest,
    noted: (key) => entries().flatMap((entry) => (key in entry ? [entry[key]] : [])),
    build: (...flags) => w.start("build", "The goal", "--agent", name, ...flags),
    waiting: (summary) => w.until(() => w.json("pending").find((proposal) => summary.test(proposal.summary))),
    async ends(started, exit = 0, status = "done") {
      const result = await started.done;
      assert.deepEqual([result.status, newest().status], [exit, status], started.describe());
      return result;
    },
  };
}

const isGone = (pid) => !fs.existsSync(`/proc/${pid}`) || /\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));

test("an agent is put in the mode that asks, and its plan and words become the run's", async (t) => {
  const turn = async ({ update, say, call, note }) => {
    const plan = (...states) =>
      update("plan", { entries: states.map((status, at) => ({ content: `Step ${at}`, status, priority: "low" })) });
    console.log("A banner, which is no message");
    update("from_a_later_protocol", {});
    plan("in_progress", "pending");
    await call({ kind: "execute", rawInput: { command: "make", workdir: "sub" } }, () => {});
    plan("completed", "completed");
    note({ run: process.env.COUNTERSIGN_RUN });
    say("All \x1b[2Jdone.");
  };
  const { w, build, waiting, noted, newest, ends } = site(t, {}, [turn], "claude");
  const started = build();
  const { id, kind, caution } = await waiting(/^run make$/);
  assert.deepEqual([kind, caution], ["command", "it runs in sub"]);
  const steps = () => newest().steps.map((step) => `${step.id} ${step.state}`);
  assert.deepEqual([newest().status, ...steps()], ["awaiting_approval", "1 active", "2 pending"]);
  w.ok("approve", id);
  const { stdout, stderr } = await ends(started);
  assert.deepEqual(steps(), ["1 done", "2 done"]);
  assert.deepEqual([noted("modeId"), noted("chosen"), noted("run")], [["default"], ["allow_once"], [newest().id]]);
  assert.match(stdout, /All .*done\./);
  assert.ok(!(stdout + stderr).includes("\x1b"));
  assert.match(stderr, /2 of 25 steps, \d+ of 1800 seconds/);
  assert.equal(newest().budgets.tokens, null);
});

test("a note and a comment sent in mid-turn reach the agent before its next call, once", async (t) => {
  const first = async ({ edit }) => {
    await edit("a", "A\n");
    await edit("b", "B\n");
  };
  const { w, build, waiting, noted, ends } = site(t, { a: "a\n" }, [first]);
  const started = build();
  const { id } = await waiting(/edit a/);
  w.ok("comment", "add", "a", "-m", "SENT");
  const client = await editor(w);
  await client.command("countersign.send", { builder: true });
  w.ok("comment", "add", "a", "-m", "DRAFT");
  w.ok("approve", id, "-m", "NOTE");
  await ends(started);
  assert.deepEqual([w.read("a"), w.exists("b"), noted("chosen")], ["A\n", false, ["allow_once", "cancelled"]]);
  assert.deepEqual(
    noted("prompt").map((prompt) => prompt.match(/NOTE|SENT|DRAFT/g)),
    [null, ["NOTE", "SENT"]],
  );
});

test("what the agent would not write as approved is written for it", async (t) => {
  const turns = [
    ({ edit }) => edit("a", "one\n2\n3\n4\n5\n6\n7\n8\nnine\n"),
    ({ edit }) => edit("b", "one\n2\n3\n4\n5\n6\n7\n8\n9\n"),
  ];
  const { w, build, waiting, noted, ends } = site(t, { a: LINES, b: LINES }, turns);
  const started = build();
  const partly = await waiting(/edit a/);
  w.ok("deny", partly.id, "--hunk", 2, "-m", "Leave the nine");
  w.ok("approve", partly.id);
  const stale = await waiting(/edit b/);
  w.write("b", `${LINES}mine\n`);
  w.write("notes", "mine\n");
  w.ok("approve", stale.id);
  await ends(started);
  const edited = LINES.replace("1", "one");
  assert.deepEqual([w.read("a"), w.read("b")], [edited, `${edited}mine\n`]);
  assert.match(noted("prompt")[1], /Leave the nine[^]*has written what was approved/);
  assert.deepEqual(w.json("pending"), []);
  w.ok("undo", "--yes");
  assert.deepEqual(["a", "b", "notes"].map((file) => w.read(file)), [LINES, `${LINES}mine\n`, "mine\n"]);
});

test("an editor starts an agent, whose approved edit waits for unsaved typing", async (t) => {
  const turn = ({ edit }) => edit("a", "1\n2\n3\n4\n5\n6\n7\n8\nnine\n");
  const { w, waiting, newest, noted } = site(t, { a: LINES }, [turn]);
  const client = await editor(w);
  client.open("a");
  client.type("a", range(0, 0), "mine\n");
  await client.command("countersign.build", { text: "The goal", agent: "scripted" });
  w.ok("approve", (await waiting(/edit a/)).id);
  await w.until(() => w.ok("show", newest().id).includes("save a, which has unsaved typing"));
  assert.deepEqual([w.read("a"), noted("chosen")], [LINES, []]);
  client.save("a");
  await w.until(() => newest().status === "done");
  assert.equal(w.read("a"), `mine\n${LINES.replace("9", "nine")}`);
});

test("a write that differs from the approved one is flagged, and one made unasked is offered to revert", async (t) => {
  const turn = async ({ edit, fs }) => {
    fs.writeFileSync("unasked", "x\n");
    await edit("a", "A\n", "OTHER\n");
    fs.rmSync("gone");
  };
  const { w, build, waiting, noted, newest, ends } = site(t, { a: "a\n", gone: "g\n" }, [turn]);
  const started = build();
  w.ok("approve", (await waiting(/edit a/)).id);
  await ends(started);
  assert.match(w.ok("show", newest().id), /a was not written as it was approved/);
  assert.match(noted("prompt")[1], /-A\n\+OTHER/);
  const offer = await waiting(/^keep or revert/);
  assert.deepEqual(offer.hunks.map((hunk) => hunk.path), ["a", "gone", "unasked"]);
  w.ok("deny", offer.id, "--hunk", 3);
  assert.deepEqual([w.exists("unasked"), w.exists("gone")], [false, false]);
  w.ok("undo", "--yes");
  assert.deepEqual([w.read("a"), w.read("gone")], ["a\n", "g\n"]);
});

test("two edits of one file that are asked for at once both land", async (t) => {
  const turn = ({ edit }) =>
    Promise.all([edit("a", "one\n2\n3\n4\n5\n6\n7\n8\n9\n"), edit("a", "1\n2\n3\n4\n5\n6\n7\n8\nnine\n")]);
  const again = ({ edit, fs }) => edit("a", fs.readFileSync("a", "utf8").replace("9", "nine"));
  const { w, build, ends } = site(t, { a: LINES }, [turn, again]);
  await ends(build("--mode", "autopilot"));
  assert.equal(w.read("a"), LINES.replace("1", "one").replace("9", "nine"));
});

test("reads and writes through the client are confined and gated", async (t) => {
  const turns = [
    async ({ request, note }) => {
      const read = async (path, more) =>
        (await request("fs/read_text_file", { path, ...more })).result?.content ?? null;
      note({ read: [await read("a", { line: 2, limit: 1 }), await read("../script.mjs"), await read("missing")] });
      await request("fs/write_text_file", { path: "a", content: "a\nB\n" });
      note({ read: await read(".env") });
    },
    ({ request }) => request("fs/write_text_file", { path: "denied", content: "x" }),
    ({ request }) => request("fs/write_text_file", { path: "../outside", content: "x" }),
    ({ edit }) => edit("countersign.toml", "mode = 'autopilot'\n"),
  ];
  const { w, build, waiting, noted, ends } = site(t, { a: "\ufeffa\r\nb\r\n", ".env": "KEY=1\n" }, turns);
  const started = build();
  w.ok("approve", (await waiting(/edit a/)).id);
  w.ok("deny", (await waiting(/read \.env/)).id);
  w.ok("deny", (await waiting(/create denied/)).id, "-m", "REASON");
  await ends(started);
  assert.deepEqual(noted("read"), [["b\r\n", null, null], null]);
  assert.equal(w.read("a"), "\ufeffa\r\nB\r\n");
  assert.deepEqual(["denied", "../outside", "countersign.toml"].filter((file) => w.exists(file)), []);
  assert.match(noted("prompt").slice(2).join("|"), /REASON[^]*\|.*outside the workspace[^]*\|.*only the developer/);
});

test("a link with a secret's name is read only after approval", async (t) => {
  const turn = async ({ request, note }) =>
    note({ read: (await request("fs/read_text_file", { path: ".env" })).result?.content ?? null });
  const { w, build, waiting, noted, ends } = site(t, { values: "KEY=1\n" }, [turn, turn]);
  fs.symlinkSync("values", w.path(".env"));
  const started = build();
  w.ok("deny", (await waiting(/read \.env/)).id);
  w.ok("approve", (await waiting(/read \.env/)).id);
  await ends(started);
  assert.deepEqual(noted("read"), [null, "KEY=1\n"]);
});

test("the time budget leaves out waits, and a paused run resumes from its plan", async (t) => {
  const turn = async ({ edit, update, forever }) => {
    update("plan", { entries: [{ content: "The step", status: "in_progress", priority: "low" }] });
    await edit("a", "A\n");
    await forever();
  };
  const { w, build, play, waiting, noted, ends } = site(t, { a: "a\n" }, [turn]);
  const started = build("--max-seconds", 6);
  const { id } = await waiting(/edit a/);
  const asked = performance.now();
  await w.until(() => performance.now() > asked + 6000);
  w.ok("approve", id);
  assert.match((await ends(started, 1, "paused")).stdout, /budget of 6 seconds/);
  assert.equal(w.read("a"), "A\n");
  play([]);
  await ends(w.start("resume", "--max-seconds", 600));
  assert.match(noted("prompt")[1], /The goal[^]*resumed[^]*\[current\] The step/);
});

test("a stop ends the agent, and its work can be undone", async (t) => {
  const turn = ({ fs, forever }) => (fs.writeFileSync("a", "A\n"), forever());
  const { w, build, noted, ends } = site(t, { a: "a\n" }, [turn]);
  const started = build();
  await w.until(() => w.read("a") === "A\n");
  w.ok("stop");
  await ends(started, 1, "stopped");
  await w.until(() => isGone(noted("pid")[0]));
  w.ok("undo", "--yes");
  assert.equal(w.read("a"), "a\n");
});

test("an agent that dies fails its run with its last words, and what it asked is withdrawn", async (t) => {
  const turn = ({ edit }) => (console.error(`Bad key ${process.env.OPENAI_API_KEY}`), edit("a", "A\n"));
  const { w, build, waiting, noted, newest, ends } = site(t, { a: "a\n" }, [turn]);
  w.env.OPENAI_API_KEY = "dummy-key-123456";
  const started = build();
  await waiting(/edit a/);
  process.kill(noted("pid")[0], "SIGKILL");
  await ends(started, 2, "failed");
  assert.match(newest().summary, /its program ended; it wrote: Bad key \[masked OPENAI_API_KEY\]/);
  assert.deepEqual([w.json("pending"), w.read("a")], [[], "a\n"]);
});

test("comments outlive a prompt that fails for want of a sign-in", async (t) => {
  const turn = () => Promise.reject({ code: -32000, message: "Authentication required" });
  const { w, build, play, noted, ends } = site(t, { a: "a\n" }, [turn]);
  w.ok("comment", "add", "a", "-m", "SENT");
  await (await editor(w)).command("countersign.send", {});
  assert.match((await ends(build(), 2, "failed")).stderr, /Authentication required[^]*sign in/);
  play([]);
  await ends(build());
  assert.match(noted("prompt")[1], /SENT/);
});

test("an agent that cannot start is named with the next step, and makes no run", (t) => {
  const { w } = site(t, { "countersign.toml": '[agents]\nown = ["true"]\n' }, []);
  const refusal = (...words) => {
    const { status, stderr } = w.run("build", "The goal", "--agent", ...words, { env: { PATH: w.home } });
    assert.equal(status, 2);
    return stderr;
  };
  assert.match(refusal("opencode"), /`opencode`, which is not installed[^]*install the npm package opencode-ai/);
  assert.match(refusal("own"), /there is no agent own[^]*scripted.*countersign trust/);
  assert.match(refusal("scripted", "--max-cost", 1), /cannot be counted/);
  assert.deepEqual(w.json("runs"), []);
});
