// The mapper and its baselines. Each takes two texts and ranges of the first, and gives ranges of the second or null.
// A range in one of the `others`, the files that changed with it, has that file's name as its third item.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { folder } from "./packages.mjs";

const build = ["build", "--release", "-p", "countersign-text", "--example", "anchor", "--message-format=json"];
const built = execFileSync("cargo", build, {
  cwd: new URL(".", import.meta.url),
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
});
const mapper = built
  .trim()
  .split("\n")
  .map(JSON.parse)
  .findLast((message) => message.executable).executable;

const DiffMatchPatch = createRequire(import.meta.url)(folder("npm:diff-match-patch", "1.0.5"));

export const methods = {
  "first exact match"(before, after, ranges, others = []) {
    return ranges.map(([start, end]) => {
      const quote = before.slice(start, end);
      const file = [{ after }, ...others].find((it) => it.after.includes(quote));
      const at = file?.after.indexOf(quote);
      return file ? [at, at + quote.length, ...(file.name ? [file.name] : [])] : null;
    });
  },

  "character diff"(before, after, ranges) {
    const differ = new DiffMatchPatch();
    const edits = differ.diff_main(before, after);
    differ.diff_cleanupSemantic(edits);
    // An end that falls in replaced text takes in the whole replacement.
    const place = (offset, isEnd) => {
      let [from, to] = [0, 0];
      for (const [index, { 0: sign, 1: text }] of edits.entries()) {
        if (sign <= 0 && offset < from + text.length + isEnd) {
          if (sign === 0) return to + offset - from;
          return isEnd && edits[index + 1]?.[0] === 1 ? to + edits[index + 1][1].length : to;
        }
        if (sign <= 0) from += text.length;
        if (sign >= 0) to += text.length;
      }
      return to;
    };
    return ranges.map(([start, end]) => [place(start, 0), place(end, 1)]).map((it) => (it[0] < it[1] ? it : null));
  },

  Countersign(before, after, ranges, others = []) {
    const files = [{ before, after }, ...others];
    const spans = ranges.map((range) => range.map((offset) => Buffer.byteLength(before.slice(0, offset))));
    const output = execFileSync(mapper, { input: JSON.stringify([files.map((it) => [it.before, it.after]), spans]) });
    return JSON.parse(output).map((found) => {
      if (!found) return null;
      const [file, ...span] = found;
      const range = span.map((offset) => Buffer.from(files[file].after).toString("utf8", 0, offset).length);
      return file === 0 ? range : [...range, files[file].name];
    });
  },
};
