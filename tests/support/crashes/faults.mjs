// What cuts a process short. A fault's `during(kind, random, start)` starts some work, which gives
// { started, done }, lets the fault strike, and resolves to what `done` does.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Numbers from 0 to 1, the same for each SEED. */
export function generator(number) {
  let seed = Number(process.env.SEED ?? 1) * 1000 + number;
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

class Fault {
  /** How often each kind of work was cut short. */
  counts = {};

  count(kind) {
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
  }

  get total() {
    return Object.values(this.counts).reduce((sum, count) => sum + count, 0);
  }

  toString() {
    return `${this.total}: ${JSON.stringify(this.counts)}`;
  }
}

/** Most times, kills the process somewhere in the time that its work takes. */
export class Kills extends Fault {
  /** How long each kind of work took when it was last let be, in milliseconds. */
  #usual = {};

  async during(kind, random, start) {
    const [began, { started, done }] = [performance.now(), start()];
    const fires = this.#usual[kind] && random() < 0.7;
    const shot = fires && sleep(random() * this.#usual[kind] * 1.2).then(() => started.child.kill("SIGKILL"));
    const result = await done;
    await shot;
    if (!fires) this.#usual[kind] = performance.now() - began;
    return result;
  }

  struck({ signal }) {
    return Boolean(signal);
  }
}

/** Most times, leaves the work only a little room on a small disk, so that it runs out part way. */
export class FullDisk extends Fault {
  constructor(folder) {
    super();
    const { blocks, bsize } = fs.statfsSync(folder);
    assert.ok(blocks * bsize <= 64 << 20, `${folder} is not a small disk of the test's own`);
    this.folder = folder;
  }

  async during(_, random, start) {
    const [{ bavail, bsize }, filler] = [fs.statfsSync(this.folder), `${this.folder}/filler`];
    const left = Math.floor(random() ** 2 * 120);
    try {
      if (random() < 0.7) fs.writeFileSync(filler, Buffer.alloc(Math.max(0, bavail - left) * bsize));
    } catch (error) {
      // An editor's server may have taken some of the room meanwhile.
      if (error.code !== "ENOSPC") throw error;
    }
    try {
      return await start().done;
    } finally {
      fs.rmSync(filler, { force: true });
    }
  }

  /** A failure counts only if it names the cause. A hook names it in its answer. */
  struck({ status, stdout, stderr }) {
    return /\bfull\b|No space left/.test(status === 0 ? stdout : stderr);
  }
}
