// Work over a whole tree.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tool } from "../../tests/support/world.mjs";
import { sources } from "../search/corpus.mjs";
import { command, medians } from "./measure.mjs";

const LINES = 40;
/** A name, a query, and the same for ripgrep. */
const SEARCHES = [
  ["a name in one file", "marker777", "marker777"],
  ["a question", "How is a symlink loop detected?", "symlink|loop|detected"],
];

/** Real code to fill files with. */
export function sourceLines() {
  return sources().flatMap(([, folder]) =>
    fs.readdirSync(folder).filter((name) => name.endsWith(".rs")).flatMap((name) => fs.readFileSync(path.join(folder, name), "utf8").split("\n")),
  );
}

export async function tree(w, program, scale) {
  const lines = sourceLines();
  w.write(".gitignore", "target/\n*.log\n");
  for (let number = 0; number < 50_000 * scale; number++) {
    const from = (number * 37) % (lines.length - LINES);
    const name = `part${Math.floor(number / 1000)}/module${Math.floor(number / 20)}/file${number}.rs`;
    w.write(name, `// marker${number}\n${lines.slice(from, from + LINES).join("\n")}\n`);
  }
  // Until a file is two seconds old, neither git nor Countersign trusts its times.
  await sleep(2100);
  const git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", "-c", "core.looseCompression=0"];
  for (const words of [["init"], ["add", "."], ["commit", "--quiet", "-m", "All"]]) command(w, [...git, ...words]);
  const exec = () => command(w, [program, "exec", "--", "true"]) / 2;
  exec();
  command(w, [program, "index"]);
  command(w, ["sync"]);
  const rows = [["A checkpoint of an unchanged tree", ...(await medians(9, exec, () => command(w, ["git", "status"]))), "`git status`", 2]];
  for (const [title, query, pattern] of SEARCHES) {
    const search = () => command(w, [program, "search", "--json", query], { check: (found) => JSON.parse(found).length > 0 });
    const ripgrep = [tool("ripgrep"), "--files-with-matches", "--ignore-case", pattern, "."];
    rows.push([`Warm search for ${title}`, ...(await medians(9, search, () => command(w, ripgrep))), "ripgrep", 1]);
  }
  return rows;
}
