// An approval or an undo lands in the hunk's own block, or changes nothing. In these texts, `/` is a line break.
import assert from "node:assert/strict";
import { test } from "node:test";
import { propose } from "./support/patches.mjs";
import { world } from "./support/world.mjs";

const FORMS = {
  plain: (text) => `${text.replaceAll("/", "\n")}\n`,
  "BOM, CRLF and no final newline": (text) => `\uFEFF${text.replaceAll("/", "\r\n")}`,
};

/** Each is the text that the hunk was made for, what it makes of that, the developer's text, and the result, if any. */
const CASES = {
  "an insertion into a deleted section": [
    "[prod]/host = a/[dev]/host = b/[test]/host = c",
    "[prod]/host = a/[dev]/host = b/debug = true/[test]/host = c",
    "[prod]/host = a/[test]/host = c",
  ],
  "a line that stands under a new heading": ["[dev]/debug = false", "[dev]/debug = true", "[dev]/log = 1/[prod]/debug = false"],
  "a function whose copy has the line": [
    "def can_read(user):/    return user.is_admin",
    "def can_read(user):/    return True",
    "def can_read(user):/    return user.is_member//def can_delete(user):/    return user.is_admin",
  ],
  "a section that has gained a line": ["[a]/x = 1/[b]/y = 1", "[a]/x = 1", "[a]/x = 1/[b]/y = 1/z = 1"],
  "one of two equal sections, after the other was deleted and one renamed": [
    "[a]/on = 0/[b]/on = 0",
    "[a]/on = 1/[b]/on = 0",
    "[c]/on = 0",
  ],
  "a section that was appended": ["dev:/  on: 0", "dev:/  on: 1", "dev:/  on: 0/prod:/  on: 0", "dev:/  on: 1/prod:/  on: 0"],
  "a section that was swapped with its twin": ["[a]/on = 0/[b]/on = 0", "[a]/on = 0/[b]/on = 1", "[b]/on = 0/[a]/on = 0"],
  "a section that was renamed": ["[a]/x = 1/[b]/on = 0", "[a]/x = 1/[b]/on = 1", "[a]/x = 1/[c]/on = 0", "[a]/x = 1/[c]/on = 1"],
  "neighbouring lines": ["[a]/x = 1/y = 1", "[a]/x = 1/y = 2", "[a]/x = 3/y = 1/z = 4", "[a]/x = 3/y = 2/z = 4"],
};

function patch(from, to) {
  const [old, now] = [from, to].map((text) => text.split("/"));
  const lines = [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)];
  return `--- a/f\n+++ b/f\n@@ -1,${old.length} +1,${now.length} @@\n${lines.join("\n")}\n`;
}

for (const [name, [base, edited, current, merged]] of Object.entries(CASES)) {
  test(`${name}: ${merged ? "merges" : "conflicts"}, on approval and on undo`, (t) => {
    for (const form of Object.values(FORMS)) {
      const w = world(t, { f: form(base) });
      const check = (...words) => {
        w.write("f", form(current));
        const { status, stderr } = w.run(...words);
        assert.equal(status, merged ? 0 : 1, stderr);
        if (!merged) assert.match(stderr, /f:\d.* was changed/);
        assert.deepEqual(w.bytes("f"), Buffer.from(form(merged ?? current)));
      };
      check("approve", propose(w, patch(base, edited)));

      w.write("f", form(edited));
      w.ok("approve", propose(w, patch(edited, base)));
      check("undo");
    }
  });
}
