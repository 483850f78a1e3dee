// Prints the anchoring benchmark. `--misses SET` prints Countersign's misses in the sets whose names hold SET.
import { parseArgs } from "node:util";
import { methods } from "./methods.mjs";
import { commits, moved, releases, withheld } from "./moves.mjs";
import { toPositions } from "./ranges.mjs";
import { formattedCode, labelled, mutated, rewrappedProse, shuffled } from "./sets.mjs";

const sets = {
  "releases, tuning": () => labelled("tuning.txt"),
  "releases, held out": () => labelled("held-out.txt"),
  "code at two widths": formattedCode,
  "prose at two widths": rewrappedProse,
  "paragraphs moved and removed": shuffled,
  "words replaced, lines removed": mutated,
  "moved to another file, tuning": () => moved([...commits(), ...releases("tuning")]),
  "moved to another file, held out": () => moved(releases("held out")),
  "moved to a withheld file, tuning": () => withheld([...commits(), ...releases("tuning")]),
  "moved to a withheld file, held out": () => withheld(releases("held out")),
};

function verdict(found, truth) {
  if (String(found) === String(truth)) return "exact";
  if (!found) return "lost";
  return truth && found[2] === truth[2] && found[0] < truth[1] && truth[0] < found[1] ? "overlaps" : "wrong";
}

function show(own, found, others = []) {
  if (!found) return "nothing";
  const [range, file] = [found.slice(0, 2), found[2]];
  const text = file ? others.find((it) => it.name === file).after : own;
  const quote = text.slice(...range).replace(/\s*\n\s*/g, "⏎");
  const [head, tail] = [text.slice(0, range[0]).split("\n").at(-1), text.slice(range[1]).split("\n")[0]];
  const shortened = quote.length > 160 ? `${quote.slice(0, 80)} … ${quote.slice(-80)}` : quote;
  return `${file ?? ""} ${toPositions(text, range)} ${head.trimStart().slice(-50)}«${shortened}»${tail.slice(0, 50)}`;
}

const { misses } = parseArgs({ options: { misses: { type: "string" } } }).values;
console.log("| set | method | ranges | exact | overlaps | lost | wrong text |\n|---|---|---|---|---|---|---|");
for (const [set, load] of Object.entries(sets).filter(([name]) => new RegExp(misses ?? "").test(name))) {
  const pairs = await load();
  // A character diff cannot leave its file.
  const able = Object.keys(methods).filter((method) => method !== "character diff" || !set.startsWith("moved"));
  for (const method of misses ? ["Countersign"] : able) {
    const counts = { ranges: 0, exact: 0, overlaps: 0, lost: 0, wrong: 0 };
    for (const { name, before, after, others, cases } of pairs) {
      const answers = methods[method](
        before,
        after,
        cases.map((it) => it.range),
        others,
      );
      for (const [index, { range, truth }] of cases.entries()) {
        const result = verdict(answers[index], truth);
        counts.ranges++;
        counts[result]++;
        if (!misses || result === "exact") continue;
        console.log(
          `${result}: ${name}\n  old   ${show(before, range)}\n  truth ${show(after, truth, others)}\n  found ${show(after, answers[index], others)}`,
        );
      }
    }
    console.log(`| ${[set, method, ...Object.values(counts)].join(" | ")} |`);
  }
}
