// Kinds of work that go on, round after round, while a fault cuts their processes short.
import assert from "node:assert/strict";
import fs from "node:fs";
import { editor, range } from "../lsp.mjs";
import { generator } from "./faults.mjs";

const FILES = ["a", "b", "c", "d", "e", "f"];
/** Long enough that a half-written file would show. */
const TAIL = "a line that never changes\n".repeat(2000);
const text = (lines) => lines.map((one) => `${one}\n`).join("") + TAIL;
let workers = 0;

class Worker {
  rounds = 0;

  constructor(w, fault, folder) {
    Object.assign(this, { w, fault, folder, random: generator(workers++) });
  }

  /** Goes on until the fault has struck so often, in all workers together. */
  async work(times) {
    for (; this.fault.total < times; this.rounds++) await this.round(`round ${this.rounds}`);
    await this.check();
  }

  /** What must hold at the end. */
  async check() {}

  /** The result, with `cut` set if the fault struck. */
  async #ended(kind, started) {
    const result = started.result ?? (await new Promise((done) => started.child.on("close", () => done(started.result))));
    const cut = Boolean(kind) && this.fault.struck(result);
    if (cut) this.fault.count(kind);
    else assert.notEqual(result.status, 2, started.describe());
    await started.stop();
    return { ...result, cut };
  }

  shaky(kind, words, options = {}) {
    return this.fault.during(kind, this.random, () => {
      const started = this.w.start(words, { cwd: this.folder, ...options });
      return { started, done: this.#ended(kind, started) };
    });
  }

  async sure(words, options = {}) {
    const result = await this.#ended(undefined, this.w.start(words, { cwd: this.folder, ...options }));
    assert.equal(result.status, 0, `${words}: ${result.stderr}`);
    return result.stdout.trim();
  }

  async shakyEditor(command, argument) {
    const e = await editor(this.w, { folders: [this.folder] });
    const ask = () => ({ started: e.server, done: e.command(command, argument).catch(() => undefined) });
    const answer = await this.fault.during(command, this.random, ask);
    e.server.child.stdin.end();
    await this.#ended(`the server in ${command}`, e.server);
    return answer;
  }
}

/** Comments, proposes, approves, undoes and redoes, and lets an agent work, in a plain folder. */
export class Writer extends Worker {
  /** The comments that were acknowledged. */
  comments = [];
  /** The lines that all of this writer's files start with. */
  lines = [];

  /** Without a `model`, the Builder is left out. */
  constructor(w, fault, folder, model) {
    super(w, fault, folder);
    this.model = model;
    for (const file of FILES) w.write(`${folder}/${file}`, TAIL);
    fs.linkSync(w.path(`${folder}/f`), w.path(`${folder}/linked`));
  }

  async round(name) {
    await this.comment(name);
    await this.edit(name);
    await this.agent(name);
  }

  async check() {
    const stored = JSON.parse(await this.sure(["comment", "list", "--json"])).map((one) => one.body);
    assert.deepEqual(this.comments.filter((body) => !stored.includes(body)), []);
    assert.equal(new Set(stored).size, stored.length);
  }

  /** Whether the files start with `line`. They are whole at once, and agree once a process has started. */
  async has(line) {
    const versions = [this.lines, [line, ...this.lines]].map(text);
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
        const { status, cut } = await this.shaky(verb, [verb, run]);
        has = await this.has(line);
        assert.ok(cut || has === wanted, `${verb} ended with ${status} and did nothing`);
      }
    }
    this.lines.unshift(line);
  }

  /** Whatever an agent's process got done before it died, undo takes all of it back. */
  async agent(line) {
    const { model } = this;
    const script = `echo ${line} >made.new && mv made.new made`;
    const hook = JSON.stringify({ hook_event_name: "UserPromptSubmit", session_id: this.folder, cwd: this.w.path(this.folder), prompt: line });
    await this.shaky("hook", ["hook", "claude-code"], { input: hook });
    if (this.rounds % 2 || !model) await this.shaky("exec", ["exec", "--", "sh", "-c", script]);
    else await this.shaky("build", ["build", "Write", "--mode", "autopilot", "--model", model.name], { env: model.env });
    for (const run of JSON.parse(await this.sure(["runs", "--json"]))) {
      if (run.changed.some((file) => file.startsWith("made"))) await this.sure(["undo", "--yes", run.id]);
    }
    assert.deepEqual(fs.readdirSync(this.w.path(this.folder)), [...FILES, "linked"]);
  }
}

/** In a repository, a hooked agent switches branches and edits, and the edit is kept or reverted. */
export class Reader extends Worker {
  lines = [];

  constructor(w, fault, folder) {
    super(w, fault, folder);
    const git = (...words) => w.git(...words, { cwd: folder });
    this.write(this.lines);
    git("init", "--quiet", "--initial-branch", "main");
    for (const branch of ["odd", "even"]) {
      git("switch", "--quiet", "--create", branch);
      for (let number = 0; number < 40; number++) w.write(`${folder}/git/${number % 4}/${branch}${number}`, `${branch} ${number}\n${TAIL.slice(0, 1000)}`);
      w.write(`${folder}/git/both`, `${branch}\n`);
      git("add", ".");
      git("commit", "--quiet", "--message", branch);
    }
  }

  write(lines) {
    for (const file of FILES) this.w.write(`${this.folder}/${file}`, text(lines));
  }

  /** Calls the hook until it answers. */
  async hook(event, command) {
    const call = { hook_event_name: event, session_id: this.folder, cwd: this.w.path(this.folder), permission_mode: "bypassPermissions" };
    const input = JSON.stringify({ ...call, tool_name: "Bash", tool_input: { command } });
    while ((await this.shaky(`hook ${event}`, ["hook", "claude-code"], { input })).cut);
  }

  async round(line) {
    const words = ["switch", "--quiet", this.rounds % 2 ? "even" : "odd"];
    await this.hook("PreToolUse", line);
    await this.sure(words, { program: "git" });
    this.write([line, ...this.lines]);
    await this.shaky("upkeep", ["upkeep"]);
    await this.hook("PostToolUse", line);
    await this.hook("Stop");

    const unread = async () => JSON.parse(await this.sure(["unread", "--json"])).map((file) => [file.path, file.hunks.map(({ diff }) => diff.match(/^[+-].*/gm)).join()]);
    const [verb, all] = [this.random() < 0.5 ? "keep" : "revert", FILES.map((file) => [file, `+${line}`])];
    assert.deepEqual(await unread(), all, "the agent's edit is unread, and nothing that git brought");
    for (let isDecided = false; !isDecided; ) {
      const { cut } = await this.shaky(verb, [verb, "--all"]);
      const left = await unread();
      isDecided = left.length === 0;
      if (!isDecided) assert.deepEqual([left, cut], [all, true], `${verb} is all or nothing`);
      const expected = text(isDecided && verb === "revert" ? this.lines : [line, ...this.lines]);
      for (const file of FILES) assert.ok(this.w.read(`${this.folder}/${file}`) === expected, `${file} is wrong after ${verb}`);
    }
    if (verb === "keep") this.lines.unshift(line);
  }
}

/** Posts drafts to a `forge`, as reviews of the pull request that is open as `review`. */
export class Poster extends Worker {
  drafts = [];

  constructor(w, fault, forge, review) {
    super(w, fault, ".");
    Object.assign(this, { forge, review });
  }

  async round(name) {
    for (const line of [5, 11]) {
      this.drafts.push(`Line ${line} in ${name}`);
      await this.sure(["comment", "add", "src/cart.js", "--at", line, "-m", this.drafts.at(-1)]);
    }
    const hasDrafts = async () => JSON.parse(await this.sure(["comment", "list", "--json"])).some(({ state }) => state === "draft");
    for (let isPosted = false; !isPosted; ) {
      const { cut } = await this.shaky("post", ["post", this.review]);
      isPosted = !(await hasDrafts());
      assert.ok(isPosted || cut, "a post ended and left drafts");
    }
  }

  async check() {
    const { comments } = await this.forge.posted();
    assert.deepEqual(comments.map(({ body }) => body).sort(), this.drafts.sort(), "each draft is posted once");
  }
}
