import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { complete, plan, site } from "./support/builder.mjs";
import { startTerminal } from "./support/tmux.mjs";
import { repository, tool, world } from "./support/world.mjs";

const ORIGINAL = fs.readFileSync(path.join(repository, "fixtures/demo/project/invoice.py"), "utf8");

function invoice(w) {
  const project = fs.readdirSync(w.env.TMPDIR).find((name) => name.startsWith("countersign-demo-"));
  return w.read(path.join(w.env.TMPDIR, project, "invoice.py"));
}

test("without a terminal it plays the script to its end and undoes it, and asks no model", async (t) => {
  const { w, model } = await site(t, {}, []);
  const { status, stdout, stderr } = await w.start("demo").done;
  assert.equal(status, 0, stderr);
  assert.match(stderr, /replies are scripted[^]*Take care: it may weaken a test[^]*Kept 3 hunks[^]*\+def total\(items, discount=0\):[^]*python3 -B -m unittest/);
  assert.match(stdout, /done[^]*Undid run r3: 2 files/);
  assert.deepEqual([invoice(w), model.requests, fs.readdirSync(w.root)], [ORIGINAL, [], []]);
  assert.match(w.run("demo", "--in", "terminal").stderr, /there is no terminal/);
});

test("it opens Neovim with its own plugin, and leaving stops the run", async (t) => {
  const w = world(t);
  w.addToPath(tool("nvim"));
  const terminal = startTerminal(w, ["countersign", "demo"]);
  await terminal.see("Demo, with scripted replies");
  for (const [shown, keys] of [
    [/y keep[^]*may weaken a test[^]*2 of 2 files left/, "x"],
    [/"regular": 45[^]*1 of 2 files left/, "Y"],
    ["● awaiting start", "]wgy"],
    ["def total(items, discount=0):", "]wgy"],
  ]) {
    await terminal.read(shown);
    terminal.type(keys);
  }
  await terminal.until(() => invoice(w).includes("discount=0"));
  terminal.type(":qa\n");
  assert.equal(await terminal.ended(), 0);
  await terminal.see(/r3 +stopped/);
  assert.match(invoice(w), /cents \/\/ 100/, "the hunk that still waited was not applied");
});

test("in the terminal it uses the model that is set up", async (t) => {
  const { w, model } = await site(t, {}, [plan("Look", "Think"), complete(), complete()], { otherwise: "All done." });
  const terminal = startTerminal(w, ["countersign", "demo", "--in", "terminal"]);
  await terminal.see(/2 of 2 files left[^]*test_customers\.py[^]*k keep/);
  terminal.type("q\n");
  await terminal.see(/Now the Builder[^]*approve/);
  terminal.type("y\n");
  assert.equal(await terminal.ended(), 0);
  assert.match(model.requests[0].raw, /percentage discount/);
});

test("it opens VS Code only if the extension is there", async (t) => {
  const w = world(t);
  w.write("../bin/code", `#!/bin/sh\necho "$@" >> "$HOME/opened"\ncat "$HOME/extensions"\n`);
  fs.chmodSync(w.path("../bin/code"), 0o755);
  w.addToPath(w.path("../bin/code"));
  w.write(`${w.home}/extensions`, "some.other\n");
  assert.match(w.run("demo", "--in", "vscode").stderr, /does not list Countersign's extension/);

  w.write(`${w.home}/extensions`, "some.other\ncountersign.countersign\n");
  const demo = w.start("demo", "--in", "vscode");
  await w.until(() => demo.stderr.includes("Waiting for p1"));
  assert.match(w.read(`${w.home}/opened`), /countersign-demo-\w+ .*invoice\.py/);
});
