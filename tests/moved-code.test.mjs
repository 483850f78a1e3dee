// Comments follow code into another file, whoever moved it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { editor } from "./support/lsp.mjs";
import { propose } from "./support/patches.mjs";
import { world } from "./support/world.mjs";

const TOTAL = "def total(order):\n    rate = lookup_rate(order.region)\n    net = sum(item.price for item in order.items)\n    return net * (1 + rate)\n";
const BILL = "def bill(order):\n    print(order.customer, total(order))\n";
const [BEFORE, AFTER] = [`${TOTAL}\n${BILL}`, `from tax import total\n\n${BILL}`];
const UTIL = "def clamp(value):\n    return max(value, 0)\n";

/** A workspace with comments on the function's name, on a line of its body, and on a line that stays. */
function commented(t, { git = false, uncommitted = {}, files = {} } = {}) {
  const w = world(t, { "shop.py": BEFORE, "util.py": UTIL, ...files });
  if (git) {
    w.git("init", "--quiet", "--initial-branch=main");
    commit(w);
  }
  for (const [file, text] of Object.entries(uncommitted)) w.write(file, text);
  for (const where of [["--at", "1:5-1:10"], ["--at", "3"], ["--quote", "order.customer"]]) w.ok("comment", "add", "shop.py", ...where, "-m", "remark");
  return w;
}

function commit(w) {
  w.git("add", "--all");
  w.git("commit", "--quiet", "-m", "Change");
}

const places = (w) => w.json("comment", "list").map((one) => `${one.path}:${one.start?.line ?? "?"} ${one.anchor}`).sort();
const HOME = ["shop.py:1 exact", "shop.py:3 exact", "shop.py:7 exact"];
const inFile = (file, line) => ["shop.py:4 exact", `${file}:${line} exact`, `${file}:${line + 2} exact`].sort();

test("comments go with a function that an agent extracts, and come back with an undo", (t) => {
  const w = commented(t, { git: true });
  const signed = (sign, text) => text.replaceAll(/^(?=.)/gm, sign);
  const removal = `--- a/shop.py\n+++ b/shop.py\n@@ -1,4 +1 @@\n${signed("-", TOTAL)}+from tax import total\n`;
  w.ok("approve", propose(w, `${removal}--- /dev/null\n+++ b/tax.py\n@@ -0,0 +1,4 @@\n${signed("+", TOTAL)}`));
  assert.deepEqual(places(w), inFile("tax.py", 1));
  w.ok("undo");
  assert.deepEqual(places(w), HOME);
});

test("comments follow a commit into an existing file, and a branch switch back", (t) => {
  const w = commented(t, { git: true });
  w.git("switch", "--quiet", "-c", "split");
  w.write("shop.py", AFTER);
  w.write("util.py", `${UTIL}\n${TOTAL}`);
  commit(w);
  assert.deepEqual(places(w), inFile("util.py", 4));
  w.git("switch", "--quiet", "main");
  assert.deepEqual(places(w), HOME);
  w.git("switch", "--quiet", "split");
  assert.deepEqual(places(w), inFile("util.py", 4));
});

test("without git, comments follow a cut and a later paste, and a file that is split up", (t) => {
  const w = commented(t);
  w.write("shop.py", AFTER);
  assert.ok(places(w).includes("shop.py:? unanchored"));
  w.write("util.py", `${UTIL}\n${TOTAL}`.replaceAll("\n", "\r\n"));
  assert.deepEqual(places(w), inFile("util.py", 4));

  const split = commented(t);
  fs.rmSync(split.path("shop.py"));
  split.write("shop/tax.py", TOTAL);
  split.write("shop/bill.py", BILL);
  assert.deepEqual(places(split), ["shop/bill.py:2 exact", "shop/tax.py:1 exact", "shop/tax.py:3 exact"]);
});

test("comments go neither to a twin that was there before, nor to a copy, nor to one of two places", (t) => {
  const twin = { "twin.py": TOTAL };
  const staysHome = (w) => assert.deepEqual(places(w).filter((place) => !place.startsWith("shop.py")), []);
  for (const setting of [{ files: twin }, { git: true, files: twin }, { git: true, uncommitted: twin }]) {
    const w = commented(t, setting);
    w.write("shop.py", BILL);
    w.write("twin.py", `import math\n\n${TOTAL}`);
    staysHome(w);
  }
  const w = commented(t);
  w.write("copy.py", TOTAL);
  w.write("shop.py", BEFORE.replace("item.price", "item.cost"));
  staysHome(w);
  w.write("other.py", TOTAL);
  w.write("shop.py", BILL);
  staysHome(w);
});

test("an editor shows the comments in the file that the code went to", async (t) => {
  const w = commented(t, { git: true });
  const e = await editor(w);
  const covered = (file) => e.diagnostics(file).map(({ range }) => `${range.start.line}:${range.start.character}-${range.end.character}`).sort();
  await e.until(() => covered("shop.py").length === 3);
  // An agent writes the new file first, and takes the function out in a later step.
  w.write("lib/tax.py", TOTAL);
  w.write("shop.py", `import tax\n${BEFORE}`);
  await e.until(() => e.diagnostics("shop.py").every((one) => one.range.start.line > 0));
  w.write("shop.py", AFTER);
  await e.until(() => covered("lib/tax.py").length === 2 && covered("shop.py").length === 1);
  assert.deepEqual(covered("lib/tax.py"), ["0:4-9", "2:0-49"]);
});
