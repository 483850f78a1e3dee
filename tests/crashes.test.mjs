// Kills every kind of process at random moments, with eight writers at once.
// KILLS sets how many kills (100 by default), and SEED which moments are chosen.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { editor, range } from "./support/lsp.mjs";
import { call, startModel } from "./support/model.mjs";
import { world } from "./support/world.mjs";

const KILLS = Number(process.env.KILLS ?? 100);
const FILES = ["a", "b", "c", "d", "e", "f"];
/** Long enough that a half-written file would show. */
const TAIL = "a line that never changes\n".repeat(2000);

function generator(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

class Writer {
  /** How long each kind of work took when it was last let be, in milliseconds. */
  #usual = {};
  /** The comments that were acknowledged. */
  comments = [];
  /** The lines that all of this writer's files start with. */
  lines = [];
  rounds = 0;

  constructor(t, w, number, kills) {
    Object.assign(this, { t, w, kills, folder: `writer${number}` });
    this.random = generator(Number(process.env.SEED ?? 1) * 1000 + number);
    for (const file of FILES) w.write(`${this.folder}/${file}`, TAIL);
    fs.linkSync(w.path(`${this.folder}/f`), w.path(`${this.folder}/linked`));
  }

  /** Awaits `work`, and most times kills `started` somewhere in the time that the work takes. */
  async #underFire(kind, started, work) {
    const began = performance.now();
    const fires = this.#usual[kind] && this.random() < 0.7;
    const shot = fires && sleep(this.random() * this.#usual[kind] * 1.2).then(() => started.child.kill("SIGKILL"));
    const result = await work;
    await shot;
    if (!fires) this.#usual[kind] = performance.now() - began;
    return result;
  }

  async #ended(kind, started) {
    const result = started.result ?? (await new Promise((done) => started.child.on("close", () => done(started.result))));
    if (result.signal) this.kills[kind] = (this.kills[kind] ?? 0) + 1;
    else assert.notEqual(result.status, 2, started.describe());
    await started.stop();
    return result;
  }

  shaky(kind, words, options = {}) {
    const started = this.w.start(words, { cwd: this.folder, ...options });
    return this.#underFire(kind, started, this.#ended(kind, started));
  }

  async sure(words, options = {}) {
    const result = await this.#ended("none", this.w.start(words, { cwd: this.folder, ...options }));
    assert.equal(result.status, 0, `${words}: ${result.stderr}`);
    return result.stdout.trim();
  }

  async shakyEditor(command, argument) {
    const e = await editor(this.w, { folders: [this.folder] });
    const answer = await this.#underFire(command, e.server, e.command(command, argument).catch(() => undefined));
    e.server.child.stdin.end();
    await this.#ended(`the server in ${command}`, e.server);
    return answer;
  }

  /** Whether the files start with `line`. They are whole at once, and agree once a process has started. */
  async has(line) {
    const versions = [this.lines, [line, ...this.lines]].map((lines) => lines.map((one) => `${one}\n`).join("") + TAIL);
    const states = (files) => files.map((file) => versions.indexOf(this.w.read(`${this.folder}/${file}`)));
    assert.ok(!states(FILES.slice(0, -1)).includes(-1), `half written, or written twice, in ${this.folder}`);
    await this.sure(["runs"]);
    const settled = new Set(states([...FILES, "linked"]));
    assert.ok(settled.size === 1 && !settled.has(-1), `${this.folder} is partly changed: ${[...settled]}`);
    assert.deepEqual(fs.readdirSync(this.w.path(this.folder)), [...FILES, "linked"]);
    return settled.has(1);
  }

  async comment(body) {
    const added = await this.shaky("comment add", ["comment", "add", "a", "--at", "1", "-m", body]);
    if (added.stdout) this.comments.push(body);
    const argument = { uri: this.w.uri(`${this.folder}/b`), range: range(0, 0), text: `${body} in the editor` };
    if (await this.shakyEditor("countersign.comment", argument)) this.comments.push(argument.text);
    await this.shaky("send", ["send"]);
  }

  async edit(line) {
    const first = this.lines[0] ?? TAIL.split("\n")[0];
    const input = FILES.map((file) => `--- a/${file}\n+++ b/${file}\n@@ -1 +1,2 @@\n+${line}\n ${first}\n`).join("");
    await this.shaky("propose", ["propose", "--no-wait"], { input });
    const waiting = async () => JSON.parse(await this.sure(["pending", "--json"])).find((one) => one.summary === "edit 6 files");
    const { id, run } = (await waiting()) ?? ((await this.sure(["propose", "--no-wait"], { input })) && (await waiting()));
    for (let applied = false; !applied; ) {
      const said = this.random() < 0.5 ? (await this.shaky("approve", ["approve", id])).status === 0 : await this.shakyEditor("countersign.approve", { proposal: id });
      applied = await this.has(line);
      assert.ok(applied || !said, "an acknowledged approval was not applied");
      assert.equal(Boolean(await waiting()), !applied, "a proposal waits exactly as long as it is not applied");
    }
    for (const [verb, wanted] of [["undo", false], ["redo", true]]) {
      for (let has = !wanted; has !== wanted; ) {
        const { status } = await this.shaky(verb, [verb, run]);
        has = await this.has(line);
        assert.ok(status === null || has === wanted, `${verb} ended with ${status} and did nothing`);
      }
    }
    this.lines.unshift(line);
  }

  /** Whatever an agent's process got done before it died, undo takes all of it back. */
  async agent(line, model) {
    const script = `echo ${line} >made.new && mv made.new made`;
    const hook = JSON.stringify({ hook_event_name: "UserPromptSubmit", session_id: this.folder, cwd: this.w.path(this.folder), prompt: line });
    await this.shaky("hook", ["hook", "claude-code"], { input: hook });
    if (this.rounds % 2) await this.shaky("exec", ["exec", "--", "sh", "-c", script]);
    else await this.shaky("build", ["build", "Write", "--mode", "autopilot", "--model", model.name], { env: model.env });
    for (const run of JSON.parse(await this.sure(["runs", "--json"]))) {
      if (run.changed.some((file) => file.startsWith("made"))) await this.sure(["undo", "--yes", run.id]);
    }
    assert.deepEqual(fs.readdirSync(this.w.path(this.folder)), [...FILES, "linked"]);
  }
}

test(`${KILLS} kills lose no comment, leave no file half written, and count no decision twice`, async (t) => {
  const w = world(t);
  const reply = ({ tools, results }) => {
    if (!tools.includes("write_file")) return { calls: [call("plan", { steps: [{ title: "Write" }] })] };
    return { calls: [results.length ? call("finish", { summary: "Done" }) : call("write_file", { path: "made", content: "made\n" })] };
  };
  const model = await startModel(t, [], { otherwise: reply });
  const kills = {};
  const total = () => Object.values(kills).reduce((sum, count) => sum + count, 0);
  const writers = Array.from({ length: 8 }, (_, number) => new Writer(t, w, number, kills));
  await Promise.all(
    writers.map(async (writer) => {
      for (; total() < KILLS; writer.rounds++) {
        const name = `round ${writer.rounds}`;
        await writer.comment(name);
        await writer.edit(name);
        await writer.agent(name, model);
      }
    }),
  );
  for (const writer of writers) {
    const stored = JSON.parse(await writer.sure(["comment", "list", "--json"])).map((one) => one.body);
    assert.deepEqual(writer.comments.filter((body) => !stored.includes(body)), []);
    assert.equal(new Set(stored).size, stored.length);
  }
  t.diagnostic(`${total()} kills: ${JSON.stringify(kills)}`);
});
