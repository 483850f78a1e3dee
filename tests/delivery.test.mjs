// The way from a comment to its answer, and what else an agent hears of the developer's decisions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { conversation } from "./support/conversation.mjs";
import { answer } from "./support/hooks.mjs";
import { editor } from "./support/lsp.mjs";
import { world } from "./support/world.mjs";

const LINES = Array.from({ length: 20 }, (_, at) => `line ${at + 1}\n`).join("");
const change = (w, line, text) => w.read("f").replace(`line ${line}\n`, text);

/** Two idle conversations in autopilot. The first has rewritten line 2 of f, and then the second line 18. */
async function two(t) {
  const w = world(t, { f: LINES });
  w.ok("mode", "autopilot");
  const [first, second] = [conversation(w, "first"), conversation(w, "second")];
  for (const [agent, line, text] of [
    [first, 2, "by the first\n"],
    [second, 18, "by the second\n"],
  ]) {
    await agent.prompt();
    await agent.write("f", change(w, line, text));
    await agent.stop(`I wrote line ${line}.\nShall I go on?`);
  }
  return { w, first, second, ids: w.json("status")[0].agents.map(({ id }) => id) };
}

const comment = (w, at, body) => w.ok("comment", "add", "f", "--at", at, "-m", body);
const marks = (text) => text.match(/\b[A-Z]+_MARK\b/g) ?? [];
const deliveries = (w) => w.json("comment", "list").map(({ delivery }) => delivery && [delivery.agent, delivery.state]);

test("a comment goes to the conversation that wrote its lines, else to the newest, and is heard once", async (t) => {
  const { w, first, second, ids } = await two(t);
  comment(w, 2, "FIRST_MARK");
  comment(w, 10, "NOBODY_MARK");
  comment(w, 18, "SECOND_MARK");
  assert.match(w.run("send").stderr, /cannot be woken, so it will hear at its next prompt \(c1\)/);
  assert.deepEqual(deliveries(w), [ids[0], ids[1], ids[1]].map((id) => [id, "next_prompt"]));
  assert.deepEqual(marks(await second.prompt()), ["NOBODY_MARK", "SECOND_MARK"]);
  assert.deepEqual(deliveries(w).map(([, state]) => state), ["next_prompt", "arrived", "arrived"]);
  assert.deepEqual(marks(await first.prompt()), ["FIRST_MARK"]);
  assert.deepEqual([await first.step(), await second.step()], ["", ""]);
});

test("a comment goes to the writer of its line although the file was renamed since", async (t) => {
  const { w, first, second } = await two(t);
  w.ok("f", "renamed", { program: "mv" });
  w.ok("comment", "add", "renamed", "--at", 2, "-m", "FIRST_MARK");
  w.ok("send");
  assert.deepEqual([marks(await second.prompt()), marks(await first.prompt())], [[], ["FIRST_MARK"]]);
});

test("a comment on a removed line goes to the conversation that removed it", async (t) => {
  const { w, first, second } = await two(t);
  w.ok("comment", "add", "f", "--at", 2, "--old", "unread", "-m", "OLD_MARK");
  w.ok("send");
  assert.deepEqual([marks(await second.prompt()), marks(await first.prompt())], [[], ["OLD_MARK"]]);
});

test("--to chooses another agent, with whom the thread then stays", async (t) => {
  const { w, first, second, ids } = await two(t);
  const id = comment(w, 2, "FIRST_MARK");
  const refused = w.run("send", "--to", "a99");
  assert.deepEqual([refused.status, refused.stdout, w.json("comment", "list")[0].state], [2, "", "draft"]);
  w.ok("send");
  w.ok("send", "--to", ids[1]);
  assert.deepEqual([marks(await first.prompt()), marks(await second.prompt())], [[], ["FIRST_MARK"]]);
  w.ok("comment", "reply", id, "-m", "REPLY_MARK");
  w.ok("send");
  assert.deepEqual([marks(await first.step()), marks(await second.step())], [[], ["FIRST_MARK", "REPLY_MARK"]]);
});

test("a comment whose agent closes before it has heard goes to the next that works there", async (t) => {
  const { w, first, second } = await two(t);
  comment(w, 2, "FIRST_MARK");
  w.ok("send");
  await first.close();
  assert.match(w.ok("comment", "list"), /no agent has it yet/);
  assert.deepEqual(marks(await second.prompt()), ["FIRST_MARK"]);
});

test("when the turn ends, each comment shows its agent's change there, or that there was none", async (t) => {
  const { w, first, second, ids } = await two(t);
  for (const at of [2, 7, 12]) comment(w, at, `on ${at}`);
  w.ok("send", "--to", ids[0]);
  await first.prompt();
  await first.write("f", w.read("f").replace("by the first", "by the first, mended"));
  w.write("f", change(w, 7, "line 7, by the developer\n"));
  await second.prompt();
  await second.write("f", change(w, 12, "line 12, by the second\n"));
  assert.deepEqual(w.json("comment", "list").map(({ delivery }) => delivery.change), [null, null, null]);
  await first.stop();
  const changes = w.json("comment", "list").map(({ delivery }) => delivery.change?.match(/^[-+].*/gm));
  assert.deepEqual(changes, [["-by the first", "+by the first, mended"], undefined, undefined]);
  assert.match(w.ok("show", "c1"), /changed this\n[^]*\+by the first, mended/);
  assert.match(w.ok("show", "c2"), /changed nothing/);
});

test("a comment that only the turn's last message answers shows that message, and never an earlier turn's", async (t) => {
  const { w, first, ids } = await two(t);
  const messages = () => w.json("comment", "list").map(({ delivery }) => delivery.message);
  for (const at of [2, 7, 12]) comment(w, at, `on ${at}`);
  w.ok("send", "--to", ids[0]);
  await first.prompt();
  await first.write("f", w.read("f").replace("by the first", "mended"));
  await first.call("PreToolUse", { tool_name: "Bash", tool_input: { command: "countersign comment reply c3 -m No." } });
  const said = "Line 7 is right:\nit guards the [limit](command:quit).";
  await first.stop(said);
  await first.close();
  assert.deepEqual(messages(), [null, said, null]);
  assert.match(w.ok("show", "c2"), /changed nothing here.*, and said:\n +Line 7 is right:\n +it guards/);
  const e = await editor(w);
  e.open("f");
  await e.until(() => e.diagnostics("f").some(({ message }) => message.includes("and said: Line 7 is right")));
  assert.match(await e.hover("f", 6), /it guards the \\\[limit/);

  const second = conversation(w, "second");
  w.ok("comment", "reply", "c2", "-m", "Are you sure?");
  w.ok("send", "--to", ids[1]);
  await second.prompt();
  await second.stop();
  assert.match(w.ok("show", "c2"), /changed nothing$/);
});

test("long feedback arrives whole, in parts, and is delivered only with the last", async (t) => {
  const { w, first } = await two(t);
  const words = Array.from({ length: 3000 }, (_, at) => `wörd${at}.`);
  comment(w, 2, words.join(" "));
  w.ok("send");
  const parts = [await first.prompt()];
  assert.equal(w.json("comment", "list")[0].delivered, false);
  for (let part; (part = await first.stop()); ) parts.push(part);
  assert.deepEqual(parts.filter((part) => part.length > 10_000), []);
  assert.deepEqual(parts.join(" ").match(/wörd\d+\./g), words);
  assert.equal(w.json("comment", "list")[0].delivered, true);
});

test("an agent answers in the thread as itself, and nothing waits for that", async (t) => {
  const { w, first } = await two(t);
  w.ok("mode", "copilot");
  await editor(w);
  const id = comment(w, 2, "Why?");
  const draft = comment(w, 3, "Private");
  w.ok("send", id);
  assert.match(await first.prompt(), /countersign comment reply ID/);
  const run = (command, event = "PreToolUse") => first.call(event, { tool_name: "Bash", tool_input: { command } });
  const command = `countersign comment reply ${id} -m 'It saves a \`countersign send\`.'`;
  const { decision, input } = await run(command);
  assert.equal(decision, "allow");
  assert.equal((await run(input.command, "PermissionRequest")).decision, "allow");
  for (const ran of [input.command, command]) w.ok("-c", ran, { program: "sh" });
  assert.deepEqual(w.json("comment", "list")[0].replies.map(({ author, body }) => [author, body]), [["agent", "It saves a `countersign send`."]]);
  assert.match((await run(`countersign comment reply ${draft} -m x`)).reason, /there is no comment/);
});

test("an agent cannot resolve a thread before it has heard the newest reply", async (t) => {
  const { w, first } = await two(t);
  const id = comment(w, 2, "Why?");
  w.ok("send");
  await first.prompt();
  w.ok("comment", "reply", id, "-m", "ALSO_MARK");
  w.ok("send");
  const resolve = () => first.call("PreToolUse", { tool_name: "Bash", tool_input: { command: `countersign comment resolve ${id}` } });
  const { decision, reason } = await resolve();
  assert.deepEqual([decision, marks(reason), w.json("comment", "list").length], ["deny", ["ALSO_MARK"], 1]);
  assert.equal((await resolve()).decision, "allow");
  assert.deepEqual(w.json("comment", "list"), []);
});

test("a program without hooks hears a reply by listing the comments, and can then resolve", (t) => {
  const w = world(t, { f: LINES });
  const id = comment(w, 2, "Why?");
  w.ok("send");
  w.ok("comment", "reply", id, "-m", "ALSO_MARK");
  w.ok("send");
  const inRun = (...words) => w.run("exec", "--", "countersign", "comment", ...words);
  assert.match(inRun("resolve", id).stderr, /stays open/);
  assert.deepEqual(marks(inRun("list").stdout), ["ALSO_MARK"]);
  assert.equal(inRun("resolve", id).status, 0);
});

test("a revert and an undo reach the agent whose work it was, once", async (t) => {
  const { w, first, second } = await two(t);
  w.ok("revert", "f", "--hunk", 1, "-m", "Too clever.");
  assert.equal(await second.prompt(), "");
  await second.stop();
  assert.match(await first.prompt(), /reverted 1 hunk of f\. Their reason: Too clever\.[^]*\+by the first/);
  w.ok("take-back");
  assert.match(await first.step(), /took back their revert/);
  w.ok("revert", "f", "--hunk", 1);
  w.ok("take-back");
  assert.equal(await first.step(), "");
  w.ok("revert", "f", "--hunk", 1);
  assert.match(await first.step(), /reverted 1 hunk of f\.\n/);
  w.ok("undo", w.json("runs").find(({ goal }) => goal.endsWith("second")).id);
  assert.equal(await first.step(), "");
  assert.match(await second.prompt(), /undid your changes in f from run/);
  assert.equal(await second.step(), "");
});

test("an undo of several runs tells each agent of its own part", async (t) => {
  const { w, first, second } = await two(t);
  const [earlier, later] = ["first", "second"].map((name) => w.json("runs").find(({ goal }) => goal.endsWith(name)).id);
  w.ok("exec", "--", "touch", "other");
  w.ok("undo", "--yes", "--since", earlier);
  assert.match(await first.prompt(), new RegExp(`undid your changes in f from run ${earlier} `));
  assert.match(await second.prompt(), new RegExp(`undid your changes in f from run ${later} `));
  for (const agent of [first, second]) await agent.stop();
  w.ok("redo");
  for (const agent of [first, second]) assert.match(await agent.prompt(), /restored your changes in f from run/);
});

test("a hunk that writes again what was reverted or denied says so, with the reason", async (t) => {
  const { w, first } = await two(t);
  const client = await editor(w);
  w.ok("revert", "f", "--hunk", 1, "-m", "Too clever.");
  await first.prompt();
  await first.write("f", change(w, 2, "  by the first\n"));
  assert.deepEqual(w.json("unread")[0].hunks.map(({ repeats }) => repeats), ['You reverted this before: "Too clever."', undefined]);
  assert.match(w.ok("unread"), /Too clever/);
  await client.until(() => client.diagnostics("f").some(({ message }) => message.includes("Too clever")));

  w.ok("mode", "copilot");
  const propose = async (text) => {
    const hook = first.propose("f", change(w, 10, text));
    const { id, hunks } = await w.until(() => w.json("pending").find(({ unread }) => !unread));
    return { id, hook, repeats: hunks[0].repeats };
  };
  const seen = [];
  for (const [text, reason] of [
    ["sleep(100)\n", ["-m", "No sleeping."]],
    ["wait(100)\n", []],
    ["sleep(100)\n", []],
    ["sleep(100)\n", []],
  ]) {
    const { id, hook, repeats } = await propose(text);
    seen.push(repeats);
    if (repeats) await client.until(() => client.diagnostics("f").some(({ code, message }) => code === id && message.includes(repeats)));
    w.ok("deny", id, reason);
    await answer(hook);
  }
  assert.deepEqual(seen, [null, null, ...Array(2).fill('You denied this before: "No sleeping."')]);
});

test("a comment on an agent's last message goes to that agent, with its quote", async (t) => {
  const { w, first, second, ids } = await two(t);
  assert.equal(w.ok("message"), "I wrote line 18.\nShall I go on?");
  w.ok("comment", "add", w.ok("message", ids[0], "--path"), "--at", 2, "-m", "YES_MARK");
  await first.prompt();
  await first.stop("Something else.");
  w.ok("send");
  assert.equal(await second.prompt(), "");
  assert.match(await first.prompt(), /## Your message\n\n### Comment c1, line 2\n\n```\nShall I go on\?\n```\n\nYES_MARK/);
});

test("a plain editor comments on a last message, picks an agent, and follows the comment to its answer", async (t) => {
  const { w, first, ids } = await two(t);
  const client = await editor(w);
  client.open("f");
  const { uri } = await client.run(await client.action("f", 0, `Read the last message of claude-code (${ids[0]})`));
  await client.until(() => client.text(uri) === "I wrote line 2.\nShall I go on?\n");
  comment(w, 18, "SECOND_MARK");
  const picker = await client.run(await client.action("f", 0, "Send 1 comment to…"));
  await client.until(() => client.text(picker.uri));
  const sent = await client.run(await client.action(picker.uri, 0, `Send to: ${ids[0]}`));
  assert.equal(sent.unheard, true);
  const shows = (words) => client.until(() => client.diagnostics("f").some(({ message }) => message.includes(words)));
  await shows("will hear at its next prompt");
  assert.deepEqual(marks(await first.prompt()), ["SECOND_MARK"]);
  await shows(`arrived at claude-code (${ids[0]})`);
  await first.write("f", w.read("f").replace("by the second\n", "by the second, mended\n"));
  await first.stop();
  client.reload("f");
  await shows("changed this");
  assert.match(await client.hover("f", 17), /changed this\n\n```diff\n[^]*\+by the second, mended/);
  await client.run(await client.action("f", 0, "Switch to copilot"));
  assert.match(w.ok("mode"), /^copilot/);
});

test("a file stays on an editor's unread list while a command rewrites it", async (t) => {
  const { w, first } = await two(t);
  const client = await editor(w);
  const messages = () => client.diagnostics("f").map(({ message }) => message.split(",")[0]);
  await client.until(() => messages().length === 2);
  const command = { tool_name: "Bash", tool_input: { command: "format" } };
  await first.call("PreToolUse", command);
  w.write("f", LINES.replace("line 2\n", "two\n"));
  await client.until(() => messages().join() === "Unread: a command that is still running has changed it");
  w.write("f", LINES);
  await first.call("PostToolUse", command);
  await client.until(() => messages().length === 0);
});
