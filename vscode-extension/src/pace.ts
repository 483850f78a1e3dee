// Keeps a held or doubled key from deciding on something that the developer has had no time to see.

import { setTimeout } from "node:timers/promises";
import { say } from "./session";

export const TOO_SOON = "This has only just been drawn. Look at it, and try again.";

/** In milliseconds. Presses that are closer than this are one: those of a key, and those of a chord of two. */
export const [KEY, CHORD] = [350, 700];
/** A held key first repeats within this time, and then at least every `REPEAT`. */
const [FIRST_REPEAT, REPEAT] = [1200, 150];
/** How long a thing is on the screen before it can be decided: one that was asked for, and one that an agent put there. */
export const [SHOWN, ARRIVED] = [200, 1000];

export class Pace<Thing> {
  isBusy = false;
  private lastPress = -Infinity;
  private readonly readyAt = new Map<string, number>();

  constructor(
    private readonly doubled: number,
    private readonly nameOf: (thing: Thing) => string,
  ) {}

  /** Does the work of a key, if this press of it counts. */
  async onKey(work: () => unknown): Promise<void> {
    const now = performance.now();
    const gap = now - this.lastPress;
    this.lastPress = now;
    if (gap < this.doubled) return say("A doubled key counts once.");
    // VS Code does not say whether a key is held. If it is, another press follows at once.
    if (gap < FIRST_REPEAT) await setTimeout(REPEAT);
    if (this.lastPress === now) await this.alone(work);
  }

  /** What is asked for meanwhile is dropped, since it was meant for a screen that is going. */
  async alone(work: () => unknown): Promise<void> {
    if (this.isBusy) return say(TOO_SOON);
    this.isBusy = true;
    try {
      await work();
    } finally {
      this.isBusy = false;
    }
  }

  hold(thing: Thing, time: number): void {
    const name = this.nameOf(thing);
    this.readyAt.set(name, Math.max(performance.now() + time, this.readyAt.get(name) ?? 0));
  }

  isReady(thing: Thing): boolean {
    return performance.now() >= (this.readyAt.get(this.nameOf(thing)) ?? 0);
  }
}
