// node bench/search/recall.mjs [--vectors] [--misses] [QUESTIONS…]: recall at 5 by words, and
// with --vectors also by vectors and by both. QUESTIONS names a .tsv file here, without that ending.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import { parseArgs, promisify } from "node:util";
import { startOllama } from "../../tests/support/ollama.mjs";
import { world } from "../../tests/support/world.mjs";
import { WORKSPACES, program, withCleanup } from "./corpus.mjs";

const options = { vectors: { type: "boolean" }, misses: { type: "boolean" } };
const { values, positionals } = parseArgs({ allowPositionals: true, options });
const RANKINGS = values.vectors ? ["words", "vectors", "both"] : ["words"];

/** The lines of the item that `FILE:TEXT` names, from its doc comment to its end. */
function item(w, label) {
  const [, path, text] = label.match(/^(.+?):(.+)$/);
  const lines = w.read(path).split("\n");
  const at = lines.findIndex((line) => line.includes(text) && !line.trim().startsWith("//"));
  assert.ok(at >= 0, `no line matches ${label}`);
  const first = lines.findLastIndex((line, number) => number < at && !/^\s*(\/\/|#\[|@)/.test(line)) + 1;
  if (path.endsWith(".py")) {
    const indent = (line) => line.search(/\S/);
    const isOutside = (line, number) => number > at && /^\s*[^\s)]/.test(line) && indent(line) <= indent(lines[at]);
    const next = lines.findIndex(isOutside);
    return { path, first: first + 1, last: next < 0 ? lines.length : next };
  }
  const closing = `${lines[at].match(/^ */)[0]}}`;
  const last = lines[at].endsWith(";") ? at : lines.indexOf(closing, at);
  return { path, first: first + 1, last: last + 1 };
}

async function measure(t, binary, set) {
  const w = world(t);
  for (const [name, folder] of WORKSPACES[set]()) fs.cpSync(folder, w.path(name), { recursive: true });
  const rows = fs.readFileSync(new URL(`${set}.tsv`, import.meta.url), "utf8").split("\n");
  const questions = rows
    .filter((row) => row && !row.startsWith("#"))
    .map((row) => row.split("\t"))
    .map(([kind, query, ...labels]) => ({ kind, query, answers: labels.map((label) => item(w, label)) }));

  const ollama = values.vectors ? await startOllama(t, "embedding") : undefined;
  if (ollama) w.write(`${w.countersignHome}/config.toml`, `embedding_model = "ollama:${ollama.embedding}"\n`);
  const run = (...words) => promisify(execFile)(binary, words, { cwd: w.root, env: { ...w.env, ...ollama?.env } });
  console.log(`\n${set}: ${(await run("index")).stdout}`);

  for (const question of questions) {
    for (const by of RANKINGS) {
      const { stdout, stderr } = await run("search", "--json", "--limit", "5", "--by", by, question.query);
      assert.equal(stderr, "", "the search fell back");
      question[by] = JSON.parse(stdout).some(({ path, start, end }) =>
        question.answers.some((it) => it.path === path && start.line <= it.last && end.line >= it.first),
      );
      if (!question[by] && values.misses) console.error(`${by} missed: ${question.query}`);
    }
  }
  console.log(`| Questions | ${RANKINGS.join(" | ")} |\n|---|${"---|".repeat(RANKINGS.length)}`);
  for (const kind of [...new Set(questions.map((it) => it.kind)), "all"]) {
    const asked = questions.filter((it) => kind === "all" || it.kind === kind);
    const hits = RANKINGS.map((by) => asked.filter((it) => it[by]).length);
    const cells = hits.map((count) => `${count} (${Math.round((100 * count) / asked.length)}%)`);
    console.log(`| ${kind}, ${asked.length} | ${cells.join(" | ")} |`);
  }
}

const binary = program();
for (const set of positionals.length > 0 ? positionals : Object.keys(WORKSPACES)) {
  await withCleanup((t) => measure(t, binary, set));
}
