// What a run's state means, for each view that shows it.

import type { RunProgress } from "../protocol";
import { count } from "../text";

/** Such as `2/5`, or nothing for a run with no steps. */
export function progress({ steps }: RunProgress): string {
  return steps.length ? `${steps.filter(({ state }) => state === "done").length}/${steps.length}` : "";
}

export function statusWords(run: RunProgress): string {
  if (run.undone) return "undone";
  if (run.partly_undone && !run.live) return "partly undone";
  return [run.status.replace("_", " "), gaps(run)].filter(Boolean).join(" with ");
}

/** Such as `2 gaps`: the requirements that the run gave up. */
export function gaps(run: RunProgress): string {
  return run.gaps.length ? count(run.gaps.length, "gap") : "";
}
