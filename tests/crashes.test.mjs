// Cuts every kind of process short at random moments: by a kill, with ten at work on one store at
// once, and by a disk that fills. KILLS and FILLS set how often, and SEED which moments are chosen.
import assert from "node:assert/strict";
import { once } from "node:events";
import path from "node:path";
import { test } from "node:test";
import { Kills } from "./support/crashes/faults.mjs";
import { Poster, Reader, Writer } from "./support/crashes/workers.mjs";
import { commands } from "./support/forges/commands.mjs";
import { github } from "./support/forges/github.mjs";
import { call, startModel } from "./support/model.mjs";
import { repository, tool, world } from "./support/world.mjs";

const KILLS = Number(process.env.KILLS ?? 100);
const FILLS = Number(process.env.FILLS ?? 20);

test(`${KILLS} kills lose no comment or change, leave no file half written, and count nothing twice`, async (t) => {
  const [w, clone, kills] = [world(t), world(t), new Kills()];
  const reply = ({ tools, results }) => {
    if (!tools.includes("write_file")) return { calls: [call("plan", { steps: [{ title: "Write" }] })] };
    return { calls: [results.length ? call("finish", { summary: "Done" }) : call("write_file", { path: "made", content: "made\n" })] };
  };
  const model = await startModel(t, [], { otherwise: reply });
  clone.countersignHome = clone.env.COUNTERSIGN_HOME = w.countersignHome;
  const forge = await github(clone);
  const workers = [
    ...Array.from({ length: 7 }, (_, number) => new Writer(w, kills, `writer${number}`, model)),
    ...Array.from({ length: 2 }, (_, number) => new Reader(w, kills, `reader${number}`)),
    new Poster(clone, kills, forge, await commands(clone).open()),
  ];
  await Promise.all(workers.map((worker) => worker.work(KILLS)));
  t.diagnostic(`${kills}`);
});

test(`nor does a disk that fills ${FILLS} times`, async (t) => {
  const w = world(t);
  const disk = ["--dev-bind", "/", "/", "--size", 32 << 20, "--tmpfs", w.env.TMPDIR];
  const script = [process.execPath, path.join(repository, "tests/support/crashes/full-disk.mjs"), FILLS];
  const { SEED, CARGO_TARGET_DIR } = process.env;
  const started = w.start(disk, script, { program: tool("bubblewrap"), env: { SEED, CARGO_TARGET_DIR } });
  assert.deepEqual(await once(started.child, "close"), [0, null], started.describe());
  t.diagnostic(started.stdout.trim());
});
