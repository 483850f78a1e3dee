import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { inspect } from "node:util";

export { tool } from "./tool.mjs";

export const repository = fileURLToPath(new URL("../..", import.meta.url));
export const binary = path.resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "debug/countersign");

/** How long any one wait may take, in milliseconds. Only a failing test waits that long. */
export const PATIENCE = 60_000;

/**
 * A temporary workspace that holds `files` ({ path: string or bytes }), with a home and a store of
 * its own. All that is started through it ends with the test `t`.
 */
export function world(t, files = {}) {
  const made = new World();
  t.after(() => made.close());
  for (const [file, content] of Object.entries(files)) made.write(file, content);
  return made;
}

/**
 * Waits until `condition` returns something truthy, and returns that. An error that it throws
 * counts as "not yet", so it can hold assertions. `context` adds to the failure's message.
 */
export async function until(condition, context = "", limit = PATIENCE) {
  const deadline = performance.now() + limit;
  for (let pause = 5; ; pause = Math.min(pause * 2, 200)) {
    let last;
    try {
      last = await condition();
      if (last) return last;
    } catch (error) {
      last = error;
    }
    if (performance.now() > deadline) {
      const more = typeof context === "function" ? context() : context;
      assert.fail(`waited ${limit} ms for ${condition}\nlast result: ${inspect(last)}\n${more}`);
    }
    await sleep(pause);
  }
}

class World {
  /** Holds the workspace and the homes, and whatever a test keeps outside the workspace. */
  base = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "countersign-")));
  root = path.join(this.base, "workspace");
  home = path.join(this.base, "home");
  countersignHome = path.join(this.base, "countersign");
  /** The whole environment of what is started. Tests may add to it. */
  env = {
    PATH: [path.dirname(binary), "/usr/bin", "/bin"].join(path.delimiter),
    HOME: this.home,
    COUNTERSIGN_HOME: this.countersignHome,
    TMPDIR: path.join(this.base, "tmp"),
    LANG: "C.UTF-8",
    // Not an address, so that no test reaches an Ollama that runs on this machine.
    OLLAMA_HOST: "none://",
  };
  #started = [];
  #cleanups = [];

  constructor() {
    for (const folder of [this.root, this.home, this.countersignHome, this.env.TMPDIR]) fs.mkdirSync(folder);
  }

  path(file) {
    return path.resolve(this.root, file);
  }

  uri(file) {
    return pathToFileURL(this.path(file)).href;
  }

  write(file, content) {
    fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
    fs.writeFileSync(this.path(file), content);
  }

  /** The file as text, with its BOM if it has one. */
  read(file) {
    return this.bytes(file).toString();
  }

  bytes(file) {
    return fs.readFileSync(this.path(file));
  }

  exists(file) {
    return fs.lstatSync(this.path(file), { throwIfNoEntry: false }) !== undefined;
  }

  /** Lets what is started find this program, and those beside it, by name. */
  addToPath(program) {
    this.env.PATH = path.dirname(program) + path.delimiter + this.env.PATH;
  }

  /**
   * Runs the binary to its end and returns { status, stdout, stderr }. The last argument may be
   * { input, env, cwd, program }. This blocks the test's own servers and clients, so use `start`
   * for a command that needs their answer.
   */
  run(...words) {
    const { program, args, options, input } = this.#invocation(words);
    const limits = { timeout: PATIENCE, killSignal: "SIGKILL", maxBuffer: Infinity };
    const { status, stdout, stderr, error } = spawnSync(program, args, { ...options, ...limits, input });
    // A program may refuse its input without reading it all.
    if (error && error.code !== "EPIPE") assert.fail(`${program} ${args.join(" ")}: ${error.message}\n${stderr}`);
    return { status, stdout: stdout.toString(), stderr: stderr.toString() };
  }

  /** Like `run`, but requires success and returns the output without its last line end. */
  ok(...words) {
    const { status, stdout, stderr } = this.run(...words);
    assert.equal(status, 0, `${inspect(words)} exited with ${status}\n${stdout}${stderr}`);
    return stdout.replace(/\n$/, "");
  }

  /** Like `ok`, with `--json` added and the output parsed. */
  json(...words) {
    const [args, options] = splitOptions(words);
    return JSON.parse(this.ok(...args.filter((word) => word !== "--json"), "--json", options));
  }

  git(...words) {
    const [args, options] = splitOptions(words);
    return this.ok("-c", "user.name=Test", "-c", "user.email=test@example.invalid", ...args, { ...options, program: "git" });
  }

  /** Like `run`, but returns a `Started` at once. With `input: null`, standard input stays open. */
  start(...words) {
    const { program, args, options, input } = this.#invocation(words);
    const started = new Started(spawn(program, args, { ...options, detached: true }));
    if (input !== null) started.child.stdin.end(input);
    this.#started.push(started);
    return started;
  }

  /** Like the exported `until`, and a failure shows what the started processes have said. */
  until(condition, context = "") {
    const more = () => (typeof context === "function" ? context() : context);
    return until(condition, () => [more(), ...this.#started.map((started) => started.describe())].join("\n"));
  }

  /** Runs `cleanup` when the test ends, latest first, before processes end and files go. */
  defer(cleanup) {
    this.#cleanups.unshift(cleanup);
  }

  async close() {
    try {
      // A cleanup that is left out can leave a server open, and the test's process would never end.
      const failures = [];
      for (const cleanup of this.#cleanups) await Promise.resolve().then(cleanup).catch((error) => failures.push(error));
      if (failures.length > 0) throw failures[0];
    } finally {
      await Promise.all(this.#started.map((started) => started.stop()));
      // A large store is backed up by a process of its own, which would write among what is removed.
      const isBackingUp = () => fs.existsSync(path.join(this.countersignHome, "upkeep-started"));
      for (let tries = 0; isBackingUp() && tries < 200; tries++) await sleep(50);
      fs.rmSync(this.base, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  #invocation(words) {
    const [args, { program = binary, cwd = ".", env, input }] = splitOptions(words);
    return { program, args, input, options: { cwd: this.path(cwd), env: { ...this.env, ...env } } };
  }
}

/** A running program in a process group of its own. `stdout` and `stderr` grow as it prints. */
class Started {
  stdout = "";
  stderr = "";
  /** { status, signal, stdout, stderr }, once it has ended. */
  result;

  constructor(child) {
    this.child = child;
    this.pid = child.pid;
    live.add(this);
    for (const stream of ["stdout", "stderr"]) {
      const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
      child[stream].on("data", (bytes) => (this[stream] += decoder.decode(bytes, { stream: true })));
    }
    // Writing to a program that has ended is no fault of its own: its result tells.
    child.stdin.on("error", () => {});
    child.on("error", (error) => (this.stderr += `${error.message}\n`));
    child.on("close", (status, signal) => {
      this.result = { status, signal, stdout: this.stdout, stderr: this.stderr };
    });
  }

  /** A promise of `result`. */
  get done() {
    return until(
      () => this.result,
      () => this.describe(),
    );
  }

  /** Signals the program alone, as a crash would leave its children, and waits for its exit. */
  async kill(signal = "SIGKILL") {
    this.child.kill(signal);
    await until(
      () => !this.running,
      () => this.describe(),
    );
  }

  get running() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Gives the program a moment to end children that left its group, then ends the group. */
  async stop() {
    this.signalGroup("SIGTERM");
    for (let tries = 0; this.running && tries < 100; tries++) await sleep(20);
    this.signalGroup("SIGKILL");
    for (const stream of this.child.stdio) stream.destroy();
    live.delete(this);
  }

  signalGroup(signal) {
    try {
      if (this.pid) process.kill(-this.pid, signal);
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }

  describe() {
    const state = this.running ? "running" : `ended with ${this.child.exitCode ?? this.child.signalCode}`;
    return `${this.child.spawnargs.join(" ")} (${state})\n${this.stdout.slice(-1500)}${this.stderr.slice(-3000)}`;
  }
}

function splitOptions(words) {
  const last = words.at(-1);
  const hasOptions = typeof last === "object" && !Array.isArray(last);
  return [(hasOptions ? words.slice(0, -1) : words).flat().map(String), hasOptions ? last : {}];
}

// Groups of their own do not hear the terminal's Ctrl-C.
const live = new Set();
process.on("exit", () => live.forEach((started) => started.signalGroup("SIGKILL")));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
