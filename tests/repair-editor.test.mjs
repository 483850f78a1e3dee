// Repair as a plain LSP client starts it, with other tools' diagnostics as the validator.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { does, edit, site } from "./support/builder.mjs";
import { editor, range } from "./support/lsp.mjs";

const finish = does("finish");
const mend = edit("a.txt", "bad", "good");
const on = (line, message, more) => ({ range: range(line, 0, line, 3), message, severity: 1, source: "lint", ...more });

async function desk(t, replies, settings = "") {
  const made = await site(t, { "a.txt": "bad\nugly\n" }, replies);
  made.settings(`${settings}\n[allow]\npaths = ["*"]\n`);
  const client = await editor(made.w);
  client.open("a.txt");
  const uri = made.w.uri("a.txt");
  return {
    ...made,
    client,
    forward: (diagnostics, more) => client.notify("countersign/diagnostics", { uri, diagnostics, ...more }),
    edited: () => client.until(() => client.text("a.txt").includes("good")),
    reaches: (status) => made.w.until(() => made.newest().status === status && made.newest()),
  };
}

const fixes = (actions) => actions.filter((action) => action.title.startsWith("Fix with the Builder"));

test("the action is on other tools' diagnostics, once, and is never an automatic fix", async (t) => {
  const { client, forward } = await desk(t, []);
  const diagnostics = [on(0, "it is bad"), on(0, "a comment", { source: "countersign" })];
  const offered = async (line, context) => fixes(await client.actions("a.txt", line, context));
  assert.deepEqual(await offered(0), []);
  const [action] = await offered(0, { diagnostics, only: ["quickfix"] });
  assert.deepEqual([action.kind, action.isPreferred, action.edit], ["quickfix", undefined, undefined]);
  forward(diagnostics);
  assert.deepEqual([(await offered(0)).length, (await offered(0, { diagnostics })).length], [1, 1]);
  assert.deepEqual(await offered(1), []);
  assert.deepEqual(await offered(0, { diagnostics, only: ["source.fixAll"] }), []);
  assert.deepEqual(await offered(0, { diagnostics, only: ["quickfix"], triggerKind: 2 }), []);
});

test("one diagnostic is fixed when a fresh set lacks it, and the others are left alone", async (t) => {
  const { client, model, forward, edited, reaches } = await desk(t, [mend, finish]);
  forward([on(0, "it is bad", { severity: 2 }), on(1, "it is ugly")]);
  await client.run(await client.action("a.txt", 0, "Fix with the Builder: it is bad"));
  await edited();
  forward([on(1, "it is ugly")]);
  assert.match((await reaches("done")).summary, /editor no longer reports it/);
  assert.match(model.requests[0].raw, /a.txt:1: it is bad/);
  assert.doesNotMatch(model.requests[0].raw, /it is ugly/);
});

describe("once the wait for the editor is over", { concurrency: true }, () => {
  test("a fix that trades the diagnostic for a new error is no repair", async (t) => {
    const { client, forward, edited, reaches } = await desk(t, [mend, finish]);
    forward([on(0, "it is bad")]);
    await client.run(await client.action("a.txt", 0, "Fix with the Builder"));
    await edited();
    forward([on(0, "it is worse")]);
    assert.match((await reaches("paused")).summary, /did not fall[^]*it is worse/);
  });

  test("no stale set says that it is fixed, and a resume goes by the fresh one", async (t) => {
    const { w, client, forward, waiting, settings, edited, reaches } = await desk(t, [mend, finish]);
    settings("");
    assert.match((await client.command("countersign.repair", {})).message, /nothing to check/);
    forward([on(0, "it is bad")]);
    const { id: run } = await client.command("countersign.repair", {});
    const { id: proposal } = await waiting("edit");
    forward([]);
    await client.command("countersign.approve", { proposal });
    await edited();
    forward([], { version: 1 });
    client.close("a.txt");
    forward([]);
    assert.match((await reaches("paused")).summary, /no fresh diagnostics for a.txt/);
    assert.match(w.run("resume").stderr, /resume it in the editor/);
    client.open("a.txt");
    forward([]);
    await client.command("countersign.resume", { run });
    await reaches("done");
  });
});

test("where the editor forwards nothing, a check that reports the same line decides", async (t) => {
  const { w, client, reaches } = await desk(t, [mend, finish], `checks = ["! grep -Hn 'bad\\\\|ugly' a.txt"]`);
  await client.run(fixes(await client.actions("a.txt", 0, { diagnostics: [on(0, "in other words")] }))[0]);
  await reaches("done");
  assert.equal(w.read("a.txt"), "good\nugly\n");
});

test("what no validator reports is never called fixed", async (t) => {
  const { client, reaches } = await desk(t, [mend, finish], 'checks = ["true"]');
  await client.run(fixes(await client.actions("a.txt", 0, { diagnostics: [on(0, "it is bad")] }))[0]);
  assert.match((await reaches("paused")).summary, /not known whether the repair worked/);
});
