// Keeps a held or doubled key from deciding on something that the developer has had no time to see.

import { setTimeout } from "node:timers/promises";
import { type Change, keyOf } from "./list";

/** In milliseconds. Presses that are closer than this are one. */
const DOUBLED = 350;
/** A held key first repeats within this time, and then at least every `REPEAT`. */
const [FIRST_REPEAT, REPEAT] = [1200, 150];
/** How long a thing is on the screen before it can be decided: one that was asked for, and one that an agent put there. */
export const [SHOWN, ARRIVED] = [200, 1000];

export class Pace {
  private lastPress = -Infinity;
  private readonly readyAt = new Map<string, number>();

  /** Whether this press of a key counts. */
  async press(): Promise<boolean> {
    const now = performance.now();
    const gap = now - this.lastPress;
    this.lastPress = now;
    if (gap < DOUBLED) return false;
    // VS Code does not say whether a key is held. If it is, another press follows at once.
    if (gap < FIRST_REPEAT) await setTimeout(REPEAT);
    return this.lastPress === now;
  }

  hold(change: Change, time: number): void {
    this.readyAt.set(nameOf(change), Math.max(performance.now() + time, this.readyAt.get(nameOf(change)) ?? 0));
  }

  isReady(change: Change): boolean {
    return performance.now() >= (this.readyAt.get(nameOf(change)) ?? 0);
  }
}

function nameOf({ list, file, group }: Change): string {
  return `${list.review} ${group ? group.reason : keyOf(file.uri)}`;
}
