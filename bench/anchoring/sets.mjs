// The benchmark's sets. Each is a list of { name, before, after, others, cases: [{ range, truth }] }.
// A truth of null means removed. `others` are the files that changed with it.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { changedFiles, folder, read } from "./packages.mjs";
import { drawRange, fromPositions, random } from "./ranges.mjs";

/** Each line of the file is `source old-version new-version file range truth`, and the truth's file if that is another. */
export function labelled(list) {
  const pairs = new Map();
  for (const line of fs
    .readFileSync(new URL(list, import.meta.url), "utf8")
    .trim()
    .split("\n")) {
    const [source, from, to, file, range, truth, movedTo] = line.split(" ");
    const name = `${source} ${from} ${file}`;
    if (!pairs.has(name)) {
      const isBeside = (other) => other !== file && path.dirname(other) === path.dirname(file);
      const others = changedFiles(source, [from, to], isBeside);
      pairs.set(name, { name, before: read(source, from, file), after: read(source, to, file), others, cases: [] });
    }
    const { before, after, cases } = pairs.get(name);
    const place = () => (movedTo ? [...fromPositions(read(source, to, movedTo), truth), movedTo] : fromPositions(after, truth));
    cases.push({ range: fromPositions(before, range), truth: truth === "removed" ? null : place() });
  }
  return [...pairs.values()];
}

const prettier = createRequire(import.meta.url)(`${folder("npm:prettier", "3.3.3")}/index.cjs`);
const pretty = (text, filepath, printWidth) =>
  prettier.format(text, { filepath, printWidth, proseWrap: "always", trailingComma: "none" });
const rustfmt = (input, _, width) =>
  execFileSync("rustfmt", ["--edition=2021", `--config=max_width=${width},trailing_comma=Never`], {
    input,
    encoding: "utf8",
  });

const code = [
  ["npm:express", "4.18.2", "lib/response.js", pretty],
  ["npm:commander", "11.0.0", "lib/help.js", pretty],
  ["npm:rxjs", "7.5.0", "src/internal/ajax/ajax.ts", pretty],
  ["crate:ignore", "0.4.22", "src/gitignore.rs", rustfmt],
  ["crate:regex", "1.8.0", "src/dfa.rs", rustfmt],
];
const prose = [
  ["crate:regex", "1.8.0", "PERFORMANCE.md", pretty],
  ["npm:node-gyp", "10.0.0", "README.md", pretty],
  ["crate:serde_json", "1.0.100", "README.md", pretty],
];

export const formattedCode = () => formatted(code);
export const rewrappedProse = () => formatted(prose);

/** A formatter keeps the letters in order, so a range's truth is where its letters are now. */
async function formatted(files) {
  const pairs = [];
  for (const [source, version, file, format] of files) {
    const texts = await Promise.all([60, 100].map((width) => format(read(source, version, file), file, width)));
    for (const [before, after] of [texts, texts.toReversed()]) {
      const [from, to] = [before, after].map((text) => [...text.matchAll(/\w/g)].map((it) => it.index));
      if (from.length !== to.length) throw new Error(`the formatter changed the letters of ${file}`);
      const cases = draw(before, file, 120).flatMap((range) => {
        const [first, last] = [from.findIndex((at) => at >= range[0]), from.findLastIndex((at) => at < range[1])];
        if (first < 0 || last < first) return [];
        const [head, tail] = [before.slice(range[0], from[first]), before.slice(from[last] + 1, range[1])];
        const truth = [to[first] - head.length, to[last] + 1 + tail.length];
        // Where the formatter changed the marks at an end, or nothing near, there is no truth or no question.
        const known = after.startsWith(head, truth[0]) && after.endsWith(tail, truth[1]);
        const line = (text, at) => text.slice(text.lastIndexOf("\n", at) + 1, text.indexOf("\n", at));
        const touched =
          line(before, range[0]) !== line(after, truth[0]) || before.slice(...range) !== after.slice(...truth);
        return known && touched ? [{ range, truth }] : [];
      });
      pairs.push({ name: file, before, after, cases });
    }
  }
  return pairs;
}

/** Of the paragraphs of real files, a tenth are removed and a tenth moved. */
export function shuffled() {
  return [...code, ...prose].map(([source, version, file]) => {
    const before = read(source, version, file);
    const pick = random(file);
    const paragraphs = [...before.matchAll(/.+?(\n\n+|$)/gs)].map((it) => ({
      text: it[0],
      from: it.index,
      fate: pick([..."rm........"]),
    }));
    const order = paragraphs.filter((it) => it.fate === ".");
    for (const it of paragraphs) if (it.fate === "m") order.splice(pick([...order.keys()]), 0, it);
    let after = "";
    for (const it of order) [it.to, after] = [after.length, after + it.text];
    const cases = draw(before, file, 250).flatMap((range) => {
      const home = paragraphs.findLast((it) => it.from <= range[0]);
      const twins = paragraphs.filter((it) => it.text === home.text).length;
      if (range[1] > home.from + home.text.length || twins > 1) return [];
      return [{ range, truth: home.fate === "r" ? null : range.map((at) => at - home.from + home.to) }];
    });
    return { name: file, before, after, cases };
  });
}

/** In real files, lines lose a word to another, are removed, or gain a twin of a line that stays. */
export function mutated() {
  return [...code, ...prose].map(([source, version, file]) => {
    const before = read(source, version, file);
    const pick = random(file);
    const [lines, words] = [before.split(/(?<=\n)/), before.match(/\w{3,}/g)];
    const cases = [];
    let [from, after] = [0, ""];
    const fates = lines.map(() => pick([..."wwrt............"]));
    const twins = lines.filter((_, at) => fates[at] !== "r");
    for (const [at, line] of lines.entries()) {
      const [found, fate] = [pick([...line.matchAll(/\w{2,}/g)]), fates[at]];
      const whole = (text, at) => [at + text.search(/\S/), at + text.trimEnd().length];
      if (fate === "t") after += pick(twins);
      if (found && fate === "w") {
        const word = pick(words.filter((it) => it !== found[0]));
        const edited = line.slice(0, found.index) + word + line.slice(found.index + found[0].length);
        const part = (text, at) => [at + found.index, at + found.index + text.length];
        cases.push({ range: part(found[0], from), truth: part(word, after.length) });
        cases.push({ range: whole(line, from), truth: whole(edited, after.length) });
        after += edited;
      } else if (found && fate === "r") {
        cases.push({ range: whole(line, from), truth: null });
      } else {
        after += line;
      }
      from += line.length;
    }
    return { name: file, before, after, cases };
  });
}

function draw(text, seed, count) {
  const pick = random(seed);
  const lines = [...text.split("\n").entries()].filter(([, line]) => /\w/.test(line));
  return Array.from({ length: count }, () => drawRange(text, pick(lines)[0], pick)).filter(Boolean);
}
