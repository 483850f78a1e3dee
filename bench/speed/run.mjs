// node bench/speed/run.mjs [--scale N] [GROUP...]: each ratio with its baseline from the same run.
import { fork } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { world } from "../../tests/support/world.mjs";
import { program, withCleanup } from "../search/corpus.mjs";
import { anchors, decisions, idle, keystrokes, startup } from "./editing.mjs";
import { limits } from "./limits.mjs";
import { repository } from "./repository.mjs";
import { reviews } from "./reviews.mjs";
import { runs } from "./runs.mjs";
import { tree } from "./trees.mjs";
import { unread } from "./unread.mjs";

const GROUPS = { anchors, startup, decisions, keystrokes, tree, idle, limits, unread, reviews, repository, runs };
const { values, positionals } = parseArgs({ allowPositionals: true, options: { scale: { type: "string", multiple: true, default: ["1", "10"] } } });
const binary = program();

async function measure(t, name, scale) {
  for (const [work, ours, baseline, against, target, unit = "ms"] of await GROUPS[name](world(t), binary, scale)) {
    const [a, b] = [ours, baseline].map((figure) => `${figure.toFixed(figure < 2 ? 2 : figure < 100 ? 1 : 0)} ${unit}`);
    const missed = ours / baseline > target ? ", **missed**" : "";
    console.log(`| ${work} | ${scale}× | ${a} | ${b}, ${against} | ${(ours / baseline).toFixed(2)} | ${target}${missed} |`);
  }
}

// Each group gets a process of its own: one whose heap has grown takes longer to start others.
if (process.send) {
  await withCleanup((t) => measure(t, positionals[0], Number(values.scale[0])));
} else {
  console.log("| Work | Size | Countersign | Baseline | Ratio | Target |\n|---|---|---|---|---|---|");
  for (const scale of values.scale) {
    for (const name of positionals.length ? positionals : Object.keys(GROUPS)) {
      const group = fork(import.meta.filename, ["--scale", scale, name], { env: { ...process.env, COUNTERSIGN: binary } });
      const [status] = await once(group, "exit");
      if (status !== 0) process.exitCode = 1;
    }
  }
}
