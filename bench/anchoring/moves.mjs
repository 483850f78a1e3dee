// The sets in which real commits and releases moved lines to another file. The truth comes from equal lines alone.
import { execFileSync } from "node:child_process";
import { changedFiles } from "./packages.mjs";
import { drawRange, random } from "./ranges.mjs";

const SOURCE = /\.(rs|py|js|mjs|ts|lua|md)$/;
/** A moved run has this many lines with a word in them, and at least this many characters. */
const [RUN, LENGTH] = [6, 150];

const git = (...words) =>
  execFileSync("git", words, { cwd: new URL(".", import.meta.url), encoding: "utf8", maxBuffer: 1 << 28 });

/** This project's commits up to its first release, each as { name, files: [{ name, before, after }] }. */
export function commits() {
  const log = git("log", "--format=%x00%h", "--raw", "--no-abbrev", "--no-renames", "--no-merges", "8aadb81");
  const text = (id) => (/^0+$/.test(id) ? "" : git("cat-file", "blob", id));
  return log
    .split("\0")
    .map((commit) => commit.trim().split(/\n+/))
    .map(([name, ...rows]) => ({ name, rows: rows.map((row) => row.split(/\s/)).filter((row) => SOURCE.test(row[5])) }))
    .filter(({ rows }) => rows.length > 1)
    .map(({ name, rows }) => ({
      name,
      files: rows.map((row) => ({ name: row[5], before: text(row[2]), after: text(row[3]) })),
    }));
}

/** Pairs of releases between which code was split up. */
const RELEASES = {
  tuning: [
    ["pypi:flask", "2.3.0", "3.0.0"],
    ["pypi:werkzeug", "1.0.1", "2.0.0"],
    ["pypi:httpx", "0.23.0", "0.24.0"],
    ["pypi:click", "7.1.2", "8.0.0"],
    ["pypi:urllib3", "1.26.15", "2.0.2"],
    ["npm:commander", "7.2.0", "8.0.0"],
    ["npm:node-gyp", "8.4.1", "10.0.0"],
    ["crate:cc", "1.0.73", "1.0.90"],
    ["crate:serde_json", "1.0.60", "1.0.100"],
    ["pypi:black", "21.4b2", "21.5b1"],
    ["pypi:jinja2", "2.11.3", "3.0.0"],
    ["pypi:starlette", "0.27.0", "0.37.0"],
    ["pypi:pytest", "7.4.0", "8.0.0"],
    ["npm:axios", "0.27.2", "1.2.0"],
    ["npm:fastify", "3.0.0", "4.0.0"],
    ["crate:hyper", "0.14.10", "0.14.27"],
    ["crate:indexmap", "1.9.3", "2.2.6"],
  ],
  "held out": [
    ["pypi:rich", "10.0.0", "13.0.0"],
    ["pypi:pydantic", "2.0", "2.6.0"],
    ["pypi:tqdm", "4.30.0", "4.66.0"],
    ["npm:yargs", "13.3.2", "15.4.1"],
    ["npm:mocha", "6.0.0", "8.0.1"],
    ["crate:clap", "3.0.0", "3.2.25"],
    ["crate:rayon", "1.0.3", "1.8.0"],
    ["crate:tokio", "1.20.0", "1.29.0"],
  ],
};

/** The releases of this part, in the same form. */
export const releases = (part) =>
  RELEASES[part].map(([source, ...versions]) => ({
    name: `${source} ${versions[0]}`,
    files: changedFiles(source, versions, (name) => SOURCE.test(name)),
  }));

/** Ranges in moved runs: up to 30 for each file that lost some and still exists. */
export function moved(changes) {
  return changes.flatMap(({ name, files }) => {
    const places = movedLines(files);
    const sources = files.filter((file) => file.after && places.has(file));
    const pairs = sources.map((file) => {
      const [pick, lines] = [random(`${name} ${file.name}`), places.get(file)];
      const ranges = Array.from({ length: 30 }, () => drawRange(file.before, pick([...lines.keys()]), pick));
      const cases = [...new Map(ranges.filter(Boolean).map((it) => [String(it), it])).values()].flatMap((range) => {
        const [first, last] = range.map((offset) => file.before.slice(0, offset).split("\n").length - 1);
        const [start, end] = [lines.get(first), lines.get(last)];
        // A line that is still there as well has two right answers.
        const count = (text) => text.split("\n").filter((line) => line.trim() === start.text).length;
        if (!start || start.to !== end?.to || count(file.after) >= count(file.before)) return [];
        const truth = [range[0] + start.shift, range[1] + end.shift];
        const words = (text, span) => text.slice(...span).replace(/\s+/g, " ");
        const isWhole = words(file.before, range) === words(start.to.after, truth);
        return isWhole ? [{ range, truth: [...truth, start.to.name] }] : [];
      });
      return { ...file, name: `${name} ${file.name}`, others: files.filter((it) => it !== file), cases, lines };
    });
    return pairs.filter((it) => it.cases.length > 0);
  });
}

/** The same ranges as if they were removed: without the files that got their runs, or three long lines of those. */
export function withheld(changes) {
  return moved(changes).map((pair) => {
    const lines = [...pair.lines.values()];
    const long = [...new Set(lines.map((line) => line.text))].filter((text) => text.length > 20);
    const gains = (file) => long.filter((text) => file.after.includes(text) && !file.before.includes(text));
    const others = pair.others.filter((file) => !lines.some((line) => line.to === file) && gains(file).length < 3);
    return { ...pair, others, cases: pair.cases.map(({ range }) => ({ range, truth: null })) };
  });
}

/**
 * For each file, its 0-based lines that went to another, with that file and how far their offsets shift.
 * They lie in a run that, indentation aside, all the old texts have once and all the new texts have once.
 */
function movedLines(files) {
  const [before, after] = ["before", "after"].map((side) => {
    const runs = new Map();
    for (const file of files) {
      const lines = wordedLines(file[side]);
      for (let at = 0; at + RUN <= lines.length; at++) {
        const run = lines.slice(at, at + RUN);
        const key = run.map((line) => line.text).join("\n");
        runs.set(key, runs.has(key) ? null : { file, run });
      }
    }
    return runs;
  });
  const places = new Map();
  for (const [key, from] of before) {
    const to = after.get(key);
    if (!from || !to || key.length < LENGTH || from.file === to.file) continue;
    if (!places.has(from.file)) places.set(from.file, new Map());
    for (const [at, line] of from.run.entries())
      places.get(from.file).set(line.number, { text: line.text, to: to.file, shift: to.run[at].offset - line.offset });
  }
  return places;
}

function wordedLines(text) {
  let end = 0;
  const lines = text.split("\n").map((line, number) => {
    end += line.length + 1;
    return { number, text: line.trim(), offset: end - 1 - line.trimStart().length };
  });
  return lines.filter((line) => /\w/.test(line.text));
}
