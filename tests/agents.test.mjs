// The real agents, through the hooks that `setup` installs. Only the model is scripted.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { TOOLS } from "./support/agent-tools.mjs";
import { agent, trustCodexHooks } from "./support/agents.mjs";
import { editor } from "./support/lsp.mjs";
import { call } from "./support/model.mjs";
import { tool, world } from "./support/world.mjs";

const NUMBERS = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
const windows = (text) => `\uFEFFtop\n${text}`.replaceAll("\n", "\r\n");

/** The hook that waits under this process of ours, then the shells between the agent and it. */
function waitingHook(pid, shells = []) {
  const words = fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
  if (words[0].endsWith("/countersign") && words[1] === "hook" && words[3] !== "--wait") return [pid, ...shells];
  const above = /sh$/.test(words[0]) ? [pid, ...shells] : [];
  const lists = fs.readdirSync(`/proc/${pid}/task`).map((task) => `/proc/${pid}/task/${task}/children`);
  const children = lists.flatMap((list) => fs.readFileSync(list, "utf8").split(" ").filter(Boolean));
  return children.map((child) => waitingHook(Number(child), above)).find(Boolean);
}

async function ready(t, name, files, replies) {
  const w = world(t, files);
  const started = await agent(t, w, name, replies(w));
  w.ok("setup", name);
  if (name === "codex") {
    assert.match(w.run("doctor").stdout, /error codex: .* not trusted/);
    await trustCodexHooks(w, started);
  }
  assert.match(w.ok("doctor"), new RegExp(`ok +${name}: the hook in .* answers`));
  const waiting = (summary) => w.until(() => w.json("pending").find((one) => summary.test(one.summary)));
  return { w, ...started, waiting, client: await editor(w) };
}

for (const [name, tools] of Object.entries(TOOLS)) {
  test(`${name}: decisions and comments reach the model, a killed hook blocks, and undo restores`, async (t) => {
    // Copilot CLI creates no folders.
    const amendedFile = name === "copilot" ? "new.amended" : "new/amended.txt";
    const files = { "a.txt": "hello\nworld\n", "b.txt": windows(NUMBERS) };
    const { w, model, prompt, waiting, client } = await ready(t, name, files, (w) =>
      [
        tools.first([w.path("a.txt"), w.path("b.txt")]),
        [tools.replace(w.path("a.txt"), "hello", "goodbye")],
        [tools.create(w.path("denied.txt"), "no\n")],
        [tools.replace(w.path("b.txt"), NUMBERS, NUMBERS.replace("1", "one").replace("9", "nine"))],
        [tools.create(w.path(amendedFile), "timeout=30\n")],
        [tools.create(w.path("killed.txt"), "no\n")],
        [tools.create(w.path("killed-with-its-shell.txt"), "no\n")],
        [tools.command("touch refused.txt")],
        [tools.command("touch made.txt")],
        [tools.command("countersign trust"), tools.command("countersign comment reply c1 -m 'It is greeted'")],
      ].map((calls) => ({ calls })),
    );
    const comment = (text) => {
      w.ok("comment", "add", "a.txt", "--at", "2", "-m", text);
      w.ok("send");
    };
    model.push(() => (comment("One more thing"), "Done."), "Now done.");
    comment("Greet the planet");
    const running = prompt("Tidy the project");

    await waiting(/edit a.txt/);
    assert.equal(w.read("a.txt"), "hello\nworld\n");
    client.open("a.txt");
    await client.run(await client.action("a.txt", 0, "Approve"));

    w.ok("deny", (await waiting(/create denied/)).id, "-m", "That file belongs elsewhere");

    const partial = await waiting(/edit b.txt/);
    w.write("b.txt", windows(`${NUMBERS}\nmine\n`));
    w.ok("approve", partial.id, "--hunk", 1, "-m", "Spell numbers out");
    w.ok("deny", partial.id, "--hunk", 2, "-m", "Nine stays a digit");

    const amended = { proposal: (await waiting(/amended/)).id, uri: w.uri(amendedFile) };
    const { preview } = await client.command("countersign.preview", amended);
    await client.command("countersign.approve", { ...amended, preview: preview.hash, text: "timeout=60\n" });

    for (const [summary, count] of [[/killed.txt/, 1], [/its-shell/, Infinity]]) {
      await waiting(summary);
      const processes = await w.until(() => waitingHook(running.pid));
      processes.slice(0, count).reverse().forEach((pid) => process.kill(pid, "SIGKILL"));
    }

    w.ok("deny", (await waiting(/touch refused/)).id, "-m", "Touch nothing there");
    w.ok("approve", (await waiting(/touch made/)).id, "-m", "Only this once");
    assert.equal((await running.done).status, 0, running.describe());

    const told = [
      [0, "Greet the planet"],
      [3, "That file belongs elsewhere"],
      [4, "Spell numbers out"],
      [4, "Nine stays a digit"],
      [5, "+timeout=60"],
      [6, "the Countersign hook failed"],
      [8, "Touch nothing there"],
      [9, "Only this once"],
      [10, "Only the developer runs"],
      // A plugin cannot hold its agent back from exiting. On a terminal, the agent would be woken.
      [["opencode", "pi"].includes(name) ? -1 : 11, "One more thing"],
    ];
    const firstWith = (text) => model.requests.findIndex((request) => request.raw.includes(text));
    assert.deepEqual(told.map(([, text]) => [firstWith(text), text]), told);
    assert.equal(firstWith("not written as it was approved"), -1);

    const { replies } = w.json("comment", "list").find(({ id }) => id === "c1");
    assert.deepEqual(replies.map(({ author, body }) => [author, body]), [["agent", "It is greeted"]]);

    const listing = () => fs.readdirSync(w.root).filter((file) => !file.startsWith("."));
    assert.deepEqual(listing(), ["a.txt", "b.txt", "made.txt", amendedFile.split("/")[0]]);
    assert.equal(w.read("a.txt"), "goodbye\nworld\n");
    assert.equal(w.read("b.txt"), windows(`${NUMBERS.replace("1", "one")}\nmine\n`));
    assert.equal(w.read(amendedFile), "timeout=60\n");
    // Approving a command is not reading what it wrote.
    assert.deepEqual(w.json("pending").map(({ summary }) => summary), ["keep or revert: create made.txt"]);
    const runs = w.json("runs").map((run) => [run.agent, run.goal, run.status, run.steps.map((step) => step.title)]);
    assert.deepEqual(runs, [[name, "Tidy the project", "done", ["copilot", "pi"].includes(name) ? [] : ["Tidy up"]]]);

    w.ok("undo", "--yes");
    assert.deepEqual(listing(), ["a.txt", "b.txt"]);
    assert.equal(w.read("a.txt"), "hello\nworld\n");
    assert.equal(w.read("b.txt"), windows(`${NUMBERS}\nmine\n`));
  });
}

const SEARCHES = {
  // It has this tool only if asked, and otherwise searches with commands.
  "claude-code": [call("Grep", { pattern: "TOKEN", output_mode: "content" }), "--tools", "Grep"],
  gemini: [call("grep_search", { pattern: "TOKEN" })],
  copilot: [call("grep", { pattern: "TOKEN", output_mode: "content" })],
  opencode: [call("grep", { pattern: "TOKEN" })],
  pi: [call("grep", { pattern: "TOKEN" }), "--tools", "grep"],
};

for (const [name, [search, ...flags]] of Object.entries(SEARCHES)) {
  test(`${name}: a search shows a secret file only after approval`, async (t) => {
    const replies = () => [{ calls: [search] }, { calls: [search] }, "Done."];
    const { w, model, prompt, waiting } = await ready(t, name, { ".dev.vars": "TOKEN=hunter2\n" }, replies);
    w.addToPath(tool("ripgrep"));
    const running = prompt("Find the token", ...flags);
    w.ok("deny", (await waiting(/read .dev.vars/)).id);
    w.ok("approve", (await waiting(/read .dev.vars/)).id);
    assert.equal((await running.done).status, 0, running.describe());
    assert.equal(model.requests.findIndex((request) => request.raw.includes("hunter2")), 2);
  });
}

/** Comments on the plan that waits, and asks for changes. */
async function sendBack(w, waiting) {
  const { id, files } = await waiting(/review plan/);
  w.ok("comment", "add", files[0], "--quote", "Delete everything", "-m", "Keep the tests");
  w.ok("deny", id);
}

const PLAN = "# Plan\n\n1. Delete everything\n";

test("claude-code: its terminal says that it waits, and its plan is a review", async (t) => {
  const planFile = (request) => request.raw.match(/\/[^ "]*\/plans\/[\w-]+\.md/)[0];
  const { w, model, open, waiting } = await ready(t, "claude-code", {}, (w) => [
    (request) => ({ calls: [call("Write", { file_path: planFile(request), content: PLAN })] }),
    { calls: [call("ExitPlanMode")] },
    { calls: [call("ExitPlanMode")] },
    { calls: [call("Bash", { command: `touch ${w.path("made.txt")}` })] },
    { calls: [call("Bash", { command: `touch ${w.path("answered-there.txt")}` })] },
    "All finished.",
  ]);
  const terminal = await open("Plan the work", "--permission-mode", "plan");
  await terminal.see("Waiting for Countersign");
  await sendBack(w, waiting);
  assert.match((await model.request(2)).results.at(-1), /Delete everything.*Keep the tests/s);
  w.ok("approve", (await waiting(/review plan/)).id, "-m", "Go gently");
  assert.match((await model.request(3)).raw, /Go gently/);
  w.ok("approve", (await waiting(/touch/)).id);
  // Its own prompt for a command is up at the same time, and either answer counts.
  await waiting(/answered-there/);
  await terminal.see(/answered-there.*Do you want to proceed/s);
  await terminal.until(() => (terminal.press("Enter"), w.exists("answered-there.txt")));
  await terminal.see("All finished.");
  await w.until(() => w.json("runs")[0].status === "done");
  assert.deepEqual(w.json("runs")[0].changed, ["answered-there.txt", "made.txt"]);
  terminal.type("/exit");
  await terminal.see(/Exit the/);
  terminal.press("Enter");
  await terminal.ended();
});

test("codex: its plan is a review, and a patch through its shell is asked about once", async (t) => {
  const cmd = "cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a\n@@\n-1\n+2\n*** End Patch\nEOF";
  const { w, model, start, waiting } = await ready(t, "codex", { "sub/a": "1\n" }, () => [
    `<proposed_plan>\n${PLAN}</proposed_plan>`,
    { calls: [call("exec_command", { cmd })] },
    "Done.",
  ]);
  // In this sandbox Codex would ask about the patch by itself too.
  const running = start("exec", "--skip-git-repo-check", "--sandbox", "read-only", "Plan the work");
  await sendBack(w, waiting);
  const { id } = await waiting(/edit sub\/a/);
  w.write("mine.txt", "mine\n");
  w.ok("approve", id);
  assert.equal((await running.done).status, 0);
  assert.match(model.requests[1].raw, /Keep the tests/);
  assert.equal(w.read("sub/a"), "2\n");
  assert.deepEqual(w.json("runs")[0].changed, ["sub/a"]);
});

test("gemini: its plan is a review", async (t) => {
  const planFile = (request) => `${request.system.match(/`([^`]*\/plans\/)`/)[1]}plan.md`;
  const { w, model, start, waiting } = await ready(t, "gemini", {}, () => [
    (request) => ({ calls: [call("write_file", { file_path: planFile(request), content: PLAN })] }),
    { calls: [call("write_file", { file_path: "plan.md", content: "Either here or there.\n" })] },
    { calls: [call("exit_plan_mode", { plan_filename: "plan.md" })] },
    "Done.",
  ]);
  const running = start("--approval-mode", "plan", "--prompt", "Plan the work");
  await sendBack(w, waiting);
  assert.equal((await running.done).status, 0);
  assert.match(model.requests[3].results.join(), /absolute path.*Keep the tests/s);
});
