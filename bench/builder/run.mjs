// node bench/builder/run.mjs --model PROVIDER:NAME [--verbose] [tuning|held-out|TASK...]
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { world } from "../../tests/support/world.mjs";
import { program, withCleanup } from "../search/corpus.mjs";
import { HELD_OUT, TUNING } from "./tasks.mjs";

const options = { model: { type: "string" }, verbose: { type: "boolean" }, seconds: { type: "string", default: "900" } };
const { values, positionals } = parseArgs({ allowPositionals: true, options });
if (!values.model) throw new Error("name the model with --model PROVIDER:NAME");
const binary = program();
const keys = Object.entries(process.env).filter(([name]) => /^(ANTHROPIC|OPENAI|GEMINI|GOOGLE|OLLAMA)_|^COUNTERSIGN_(MODEL|CONTEXT)/.test(name));

/** Nobody is there: whatever autopilot asks is denied. */
async function attempt(t, { files, goal, comment, repair, check, judge, missing }) {
  const w = world(t, files);
  const own = { program: binary, env: { PATH: process.env.PATH, ...Object.fromEntries(keys) } };
  if (comment) w.ok("comment", "add", comment[0], "--quote", comment[1], "-m", comment[2], own);
  const words = repair ? ["repair", "--check", repair] : ["build", "--start", ...(comment ? ["--recipe", "address-comments"] : [goal])];
  const began = performance.now();
  const agent = w.start(words, "--model", values.model, "--mode", "autopilot", "--max-seconds", values.seconds, own);
  while (!agent.result) {
    await sleep(2000);
    for (const { id } of w.json("pending", own).filter(({ unread }) => !unread)) w.run("deny", id, "-m", "Nobody is there. Do without it.", own);
  }
  if (values.verbose) console.error(agent.stdout + agent.stderr + w.ok("unread", own));
  const [run] = w.json("runs", own);
  if (!run) throw new Error(agent.stderr);
  const passes = ([program, ...words]) => w.run(words, { ...own, program }).status === 0;
  const isUntouched = () => fs.readdirSync(w.root).length === Object.keys(files).length && Object.entries(files).every(([name, text]) => w.exists(name) && w.read(name) === text);
  const named = check ?? repair;
  return {
    passed: missing ? run.status === "paused" && run.gaps.length > 0 && isUntouched() : run.status === "done" && passes(judge),
    falselyDone: run.status === "done" && named !== undefined && !passes(["sh", "-c", named]),
    status: run.status,
    seconds: Math.round((performance.now() - began) / 1000),
  };
}

console.log("| Task | Judged | Run | Seconds |\n|---|---|---|---|");
for (const [set, tasks] of Object.entries({ tuning: TUNING, "held-out": HELD_OUT })) {
  const results = [];
  for (const [name, task] of Object.entries(tasks)) {
    if (positionals.length && !positionals.includes(set) && !positionals.includes(name)) continue;
    await withCleanup(async (t) => results.push(await attempt(t, task)));
    const { passed, status, seconds } = results.at(-1);
    console.log(`| ${name} | ${passed ? "right" : "wrong"} | ${status} | ${seconds} |`);
  }
  const count = (field) => results.filter((result) => result[field]).length;
  if (results.length) console.log(`| **${set}** | ${count("passed")} of ${results.length} | ${count("falselyDone")} done with the named check failing | |`);
}
