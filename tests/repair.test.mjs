// Repair from the command line, under the real cargo and the real tsc.
import assert from "node:assert/strict";
import fs from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { test } from "node:test";
import { scriptedAgent } from "./support/acp.mjs";
import { AUTOPILOT, complete, does, edit, mentions, shell, site } from "./support/builder.mjs";
import { repository, tool, world } from "./support/world.mjs";

const finish = does("finish");
/** Reports each line of a.txt that says "bad", in the common form. */
const NO_BAD = `! grep -Hn bad a.txt`;

function withCargo(w, source) {
  w.write("Cargo.toml", '[package]\nname = "broken"\nversion = "0.1.0"\nedition = "2021"\n');
  w.write(".gitignore", "target\nCargo.lock\n");
  w.write("src/lib.rs", source);
  const folders = process.env.PATH.split(path.delimiter);
  w.addToPath(folders.map((folder) => path.join(folder, "cargo")).find(fs.existsSync));
  w.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? path.join(homedir(), ".rustup");
}

/** Approves each proposal of a run in turn, which must be of these kinds, and returns them. */
async function approve({ w, waiting }, ...expected) {
  const seen = [];
  for (const [kind, ...words] of expected.map((one) => [one].flat())) {
    const { id } = await waiting(kind);
    seen.push(w.ok("show", id));
    w.ok("approve", id, words);
  }
  return seen;
}

test("a broken crate is mended by rustc's fix, one question and the model, and is one undo", async (t) => {
  const made = await site(t, {}, [edit("src/lib.rs", '"one"', "1"), finish]);
  const { w, model, ends } = made;
  const broken = [
    "\uFEFFpub fn order(a: u8) -> Ordering { a.cmp(&1) }",
    "pub fn same(a: Ordering) -> Ordering { a }",
    "pub fn count() -> u8 { let é = 1; é += 1; é }",
    'pub fn one() -> u8 { "one" }',
    "",
  ].join("\r\n");
  withCargo(w, broken);
  const repair = w.start("repair");
  const [check, question] = await approve(made, "command", ["question", "-m", "use std::cmp::Ordering;"], "edit", "edit");
  assert.match(check, /cargo check/);
  assert.match(question, /std::cmp::Ordering[^]*std::sync::atomic::Ordering/);
  assert.match((await ends(repair)).stdout, /Repaired: `cargo check .*` passes/);
  const mended = broken.replace("pub", "use std::cmp::Ordering;\r\n\r\npub").replace("let é", "let mut é");
  assert.equal(w.read("src/lib.rs"), mended.replace('"one"', "1"));
  assert.match(model.requests[0].raw, /src\/lib.rs:6: mismatched types/);
  assert.equal(mentions(model.requests[0], "compiler-message"), 0);
  w.ok("check", { program: "cargo" });
  w.ok("undo", "--yes");
  assert.equal(w.read("src/lib.rs"), broken);
});

test("with no model, rustc's fixes are made and the rest is named, and a resume checks again", async (t) => {
  const w = world(t);
  withCargo(w, 'pub fn count() -> u8 { let n = 1; n += 1; n }\npub fn one() -> u8 { "one" }\n');
  w.write(`${w.countersignHome}/config.toml`, 'checks = ["cargo check"]\n[allow]\npaths = ["src/*"]\n');
  const { status, stdout } = await w.start("repair").done;
  assert.equal(status, 1);
  assert.match(stdout, /needs a model[^]*1 fault left:\nsrc\/lib.rs:2: mismatched types/);
  assert.match(w.read("src/lib.rs"), /let mut n/);
  w.write("src/lib.rs", w.read("src/lib.rs").replace('"one"', "1"));
  assert.match(w.ok("resume"), /`cargo check` passes/);
});

test("a TypeScript project is mended in autopilot, with one question where two fixes are possible", async (t) => {
  const choices = ["Make the port a number", "Make the field a string"];
  const replies = [
    does("ask_developer", { question: "Is the port a number or a string?", choices }),
    (request) =>
      request.results.at(-1).includes(choices[1]) ? edit("a.ts", "port: number", "port: string") : edit("b.ts", '"80"', "80"),
    finish,
    edit("b.ts", "lenght", "length"),
    finish,
  ];
  const files = {
    "tsconfig.json": '{ "compilerOptions": { "strict": true, "types": [], "lib": ["es5"], "skipLibCheck": true } }',
    "a.ts": "export interface Site { port: number }\n",
    "b.ts": 'import type { Site } from "./a";\nexport const site: Site = { port: "80" };\nexport const size = "a".lenght;\n',
  };
  const made = await site(t, files, replies);
  const { w, model, ends, newest } = made;
  fs.cpSync(path.join(repository, "node_modules/typescript"), w.path("node_modules/typescript"), { recursive: true });
  fs.mkdirSync(w.path("node_modules/.bin"));
  fs.symlinkSync("../typescript/bin/tsc", w.path("node_modules/.bin/tsc"));
  w.write(".gitignore", "node_modules\n");
  [process.execPath, tool("bubblewrap")].forEach((program) => w.addToPath(program));
  const repair = w.start("repair", AUTOPILOT);
  await approve(made, ["question", "-m", "2"]);
  await ends(repair);
  assert.match(model.requests[0].raw, /b.ts:2: error TS2322.*b.ts:3: error TS2551/);
  assert.deepEqual([w.read("a.ts"), w.read("b.ts").includes('"80"')], ["export interface Site { port: string }\n", true]);
  assert.deepEqual(
    newest().steps.map((step) => step.summary),
    ["1 fault left", "0 faults left"],
  );
});

test("with nothing to check, or nothing wrong, it says which and asks no model", async (t) => {
  const { w, model } = await site(t, { "a.txt": "good\n" }, []);
  assert.match(w.ok("repair"), /nothing to check/);
  w.write("countersign.toml", 'checks = ["touch ran"]\n');
  assert.match(w.ok("repair"), /nothing to check.*countersign trust/);
  assert.deepEqual([w.json("runs"), w.exists("ran")], [[], false]);
  assert.match((await w.start("repair", "--check", NO_BAD).done).stdout, /Nothing is wrong/);
  assert.deepEqual([w.json("runs")[0].status, w.json("runs")[0].changed, model.requests], ["done", [], []]);
  assert.equal(w.run("repair", "--check", " ").status, 2);
});

test("a suggested check that is denied is not run, and that is no success", async (t) => {
  const { w, waiting, ends } = await site(t, { "package.json": '{ "scripts": { "check": "touch ran" } }' }, []);
  const repair = w.start("repair");
  w.ok("deny", (await waiting("command")).id);
  assert.match((await ends(repair, 1, "stopped")).stdout, /Nothing was checked/);
  assert.equal(w.exists("ran"), false);
});

test("the model's word mends nothing, even where the check names no place", async (t) => {
  const { w, model, ends } = await site(t, {}, [complete("All fixed.")]);
  const { stdout } = await ends(w.start("repair", "--check", "echo it broke; exit 3"), 1, "paused");
  assert.match(stdout, /did not fall[^]*exited with status 3: it broke/);
  assert.equal(model.requests.length, 1);
});

test("rounds end at the cap although the count falls", async (t) => {
  const names = ["a", "b", "c", "d", "e", "f", "g"];
  const replies = names.flatMap((name) => [edit("a.txt", `bad ${name}`, "good"), finish]);
  const { w, model, settings, ends } = await site(t, { "a.txt": names.map((name) => `bad ${name}\n`).join("") }, replies);
  settings(`checks = ["${NO_BAD}"]\n[allow]\npaths = ["*"]\n`);
  assert.match((await ends(w.start("repair"), 1, "paused")).stdout, /all 5 rounds[^]*2 faults left/);
  assert.equal(model.requests.length, 10);
  await ends(w.start("resume"));
});

test("in autopilot an edit that weakens a test asks, in a build too, and so does a repair's command", async (t) => {
  const files = { "a.txt": "bad\n", "test_a.py": "def test_a():\n    assert f() == 4\n" };
  const weaken = edit("test_a.py", "4", "5");
  const replies = [weaken, shell("rm test_a.py"), edit("a.txt", "bad", "good"), finish, weaken, complete()];
  const { w, waiting, ends, build } = await site(t, files, replies);
  w.addToPath(tool("bubblewrap"));
  const deny = async (kind) => {
    const { id } = await waiting(kind);
    assert.match(w.ok("show", id), /may (weaken|change) a test/);
    w.ok("deny", id);
  };
  const repair = w.start("repair", "--check", NO_BAD, AUTOPILOT);
  await deny("edit");
  await deny("command");
  await ends(repair);
  const building = build(1, ...AUTOPILOT);
  await deny("edit");
  await ends(building);
  assert.equal(w.read("test_a.py"), files["test_a.py"]);
});

test("in autopilot a check runs in the sandbox, although the developer named it", async (t) => {
  const { w, ends } = await site(t, {}, []);
  w.addToPath(tool("bubblewrap"));
  w.write(`${w.home}/private`, "");
  await ends(w.start("repair", "--check", "test ! -e ~/private", AUTOPILOT));
});

test("the developer's own agent does the rounds, and only the checks say when it is done", (t) => {
  const w = world(t, { "a.txt": "bad\nbad\n" });
  const play = (...turns) => w.write(`${w.countersignHome}/config.toml`, scriptedAgent(w, "mine", turns));
  play(
    ({ edit }) => edit("a.txt", "good\nbad\n"),
    ({ say }) => say("All is mended."),
  );
  assert.match(w.run("repair", "--check", NO_BAD, "--agent", "mine", "--model", "openai:x").stderr, /mine has its own model/);
  const stalled = w.run("repair", "--check", NO_BAD, "--agent", "mine", "--mode", "autopilot");
  assert.equal(stalled.status, 1);
  assert.match(stalled.stdout, /1 fault left:\na\.txt:2/);
  const prompts = w.read("../log").trim().split("\n").map(JSON.parse).filter((entry) => entry.prompt);
  assert.deepEqual(prompts.map(({ prompt, pid }) => [/a\.txt:1/.test(prompt), /a\.txt:2/.test(prompt), pid]), [
    [true, true, prompts[0].pid],
    [false, true, prompts[0].pid],
  ]);

  play(({ edit }) => edit("a.txt", "good\ngood\n"));
  assert.match(w.ok("resume"), /Repaired/);
  assert.deepEqual(w.json("runs").map(({ agent, status }) => [agent, status]), [["mine", "done"]]);
  w.ok("undo", "--yes");
  assert.equal(w.read("a.txt"), "bad\nbad\n");
});
