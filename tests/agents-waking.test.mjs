// Sending wakes a real agent that is idle on its terminal. Only the model is scripted.
import assert from "node:assert/strict";
import test from "node:test";
import { TOOLS } from "./support/agent-tools.mjs";
import { hookedAgent, processes } from "./support/agents.mjs";
import { world } from "./support/world.mjs";

const agents = (w) => w.json("status")[0].agents;
const waiters = (w) => processes(w, "--wait").filter((pid) => !processes(w, "-c ").includes(pid));

/** Waits until the one open agent has said `text`, is idle, and has one waiter. */
async function idle(w, terminal, text) {
  await terminal.see(text);
  await terminal.until(() => {
    assert.deepEqual(agents(w).map((agent) => [agent.state, agent.can_be_woken]), [["idle", true]]);
    return waiters(w).length === 1;
  });
}

function send(w, text) {
  const id = w.ok("comment", "add", "a.txt", "--at", "1", "-m", text);
  w.ok("send");
  return id;
}

async function command(terminal, text, described) {
  terminal.type(text);
  await terminal.see(described);
  terminal.press("Enter");
}

/** How each agent's conversation is ended. */
const LEAVE = {
  "claude-code": (_, w) => process.kill(processes(w, "/claude ").find((pid) => !processes(w, "loopback").includes(pid)), "SIGKILL"),
  // Its daemon goes on, and would still run a prompt.
  codex: (terminal) => command(terminal, "/quit", /exit Codex/),
  opencode: (terminal) => terminal.press("C-c"),
  pi: (terminal) => terminal.press("C-d"),
};

for (const [name, leave] of Object.entries(LEAVE)) {
  test(`${name}: each send wakes it, it answers in the thread, and no waiter outlives it`, async (t) => {
    const w = world(t);
    const tools = TOOLS[name];
    const { model, open } = await hookedAgent(t, w, name, [{ calls: [tools.create(w.path("a.txt"), "hello\n")] }, "Written."]);
    w.ok("mode", "autopilot");
    const terminal = await open("Write a greeting");
    await idle(w, terminal, "Written.");
    // From here on, anything that needed a decision would wait for ever.
    w.ok("mode", "copilot");

    for (const [question, answer] of [["Why hello", "It is polite"], ["Why so short", "Run countersign keep if it will do"]]) {
      const next = model.requests.length;
      const reply = () => ({ calls: [tools.command(`countersign comment reply ${id} -m '${answer}'`)] });
      model.push(reply, `Answered ${next}.`);
      const id = send(w, question);
      assert.match((await model.request(next)).raw, new RegExp(question));
      await idle(w, terminal, `Answered ${next}.`);
      const { replies } = w.json("comment", "list").find((one) => one.id === id);
      assert.deepEqual(replies.map(({ author, body }) => [author, body]), [["agent", answer]]);
    }
    assert.match(agents(w)[0].goal, /Write a greeting/, "it is still listed with the developer's prompt");

    await leave(terminal, w);
    await terminal.ended();
    await w.until(() => waiters(w).length === 0);
    assert.deepEqual(agents(w).filter((agent) => agent.can_be_woken), []);
    assert.equal(model.requests.length, 6);
  });
}

test("claude-code: /clear leaves only the new conversation's waiter, which wakes it", async (t) => {
  const w = world(t, { "a.txt": "hello\n" });
  const { model, open } = await hookedAgent(t, w, "claude-code", ["Looked.", "Answered."]);
  const terminal = await open("Look around");
  await idle(w, terminal, "Looked.");
  const [{ id }] = agents(w);
  await command(terminal, "/clear", /Start a new session/);
  await terminal.until(() => agents(w)[0].id !== id);
  await idle(w, terminal, "");
  send(w, "Why hello");
  await idle(w, terminal, "Answered.");
  assert.deepEqual([/Why hello/, /Look around/].map((text) => text.test(model.requests[1].raw)), [true, false]);
});
