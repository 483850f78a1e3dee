// Reading what agents wrote: the list, the diff, comments on either side, and the keys.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { agent } from "../support/agents.mjs";
import { call } from "../support/model.mjs";
import { numbered } from "../support/patches.mjs";
import { code, holds, look, page, settings, TEN, titleButton, w } from "./window.mjs";

const writes = (line) => w.ok("exec", "--", "sh", "-c", line);
const unread = () => w.json("unread").map(({ path, hunks }) => `${path} ${hunks.length}`);
const oldSide = page.locator(".editor-group-container.active .editor.original");
const drawn = (side, text) => side.locator(".view-lines > .view-line", { hasText: text }).first();

/** Presses Alt+Y, and again after each of these gaps. Like a keyboard, it waits for no answer. */
async function repeatKeep(gaps) {
  await page.keyboard.down("Alt");
  const presses = [page.keyboard.down("y")];
  for (const gap of gaps) {
    await setTimeout(gap);
    presses.push(page.keyboard.down("y"));
  }
  await Promise.all(presses);
  for (const name of ["y", "Alt"]) await page.keyboard.up(name);
}

code.scenario("Claude Code's five turns are read to zero by keyboard", async (t) => {
  const files = {
    "shop/cart.py": "def total(items):\n    return sum(items)\n\n\ndef count(items):\n    check(items)\n    return len(items)\n",
    "shop/legacy.py": "def old_total(items):\n    return 0\n",
    "shop/test_cart.py": "def test_total():\n    assert total([1]) == 1\n    total([])\n",
    "shop/Cargo.lock": "version = 1\n",
    "shop/yarn.lock": "version 1\n",
  };
  for (const [file, text] of Object.entries(files)) w.write(file, text);
  const edit = (file, old_string, new_string) => [[call("Read", { file_path: w.path(file) })], [call("Edit", { file_path: w.path(file), old_string, new_string })]];
  const shell = (command) => [[call("Bash", { command })]];
  const turns = {
    "Add tax": edit("shop/cart.py", "sum(items)", "sum(items) * 1.2"),
    "Name the rate": [[call("Write", { file_path: w.path("shop/rates.py"), content: "TAX = 1.2\n" })], ...edit("shop/cart.py", "1.2", "TAX")],
    "Make it faster": edit("shop/cart.py", "    check(items)\n", ""),
    "Make the tests pass": shell("sed -i /assert/d shop/test_cart.py"),
    "Clean up": shell("rm shop/legacy.py; sed -i s/1/2/ shop/Cargo.lock shop/yarn.lock"),
  };
  const claude = await agent(t, w, "claude-code", Object.values(turns).flatMap((replies) => [...replies.map((calls) => ({ calls })), "Done."]));
  settings('[hooks]\nmode = "autopilot"\n');
  w.ok("setup", "claude-code");
  t.after(() => (settings(""), w.ok("setup", "claude-code", "--remove")));
  for (const [turn, prompt] of Object.keys(turns).entries()) {
    const running = claude.prompt(prompt, turn ? "--continue" : [], "--allowedTools", "Edit,Write,Bash");
    assert.equal((await running.done).status, 0, running.describe());
  }
  await code.status("6 of 6 files unread").waitFor();
  const rows = await w.until(async () => {
    const all = await code.view("Waiting").getByRole("treeitem").allTextContents();
    return all.length === 6 && all.at(-1).includes("2 files") && all;
  });
  assert.match(rows.join("\n"), /^Unread6 of 6 files\ntest_cart.py−1 · shop · it may weaken a test.*\ncart.py\+1 −2 · shop\nlegacy.pydeleted −2 · shop\nrates.pyadded \+1 · shop\nLock files2 files folded$/);

  await code.key("Alt+y", () => code.at("test_cart.py (unread)", 2));
  await drawn(oldSide, /assert.total/).waitFor();
  await code.lens("Revert").waitFor();
  await code.picture("care");
  await code.key("Alt+n", () => code.at(/^cart\.py \(unread/, 2));
  await code.status("5 of 6 files unread").waitFor();
  await drawn(code.editor, /sum\(items\).\*.TAX/).waitFor();
  await w.until(async () => (await drawn(oldSide, /return.sum/).locator("span > span").evaluateAll((all) => new Set(all.map((one) => one.ownerDocument.defaultView.getComputedStyle(one).color)).size)) > 1, "it has no syntax colours");
  await code.command("Show or Focus Hover");
  await page.locator(".monaco-hover", { hasText: "Name the rate" }).waitFor();
  await code.picture("blame");
  await code.press("Escape");
  await code.key("Alt+y", () => code.status("Ln 6,").waitFor());
  await code.key("Shift+Alt+n", () => code.input.waitFor());
  await code.answer("with a reason", "We still need the check.");
  await code.at("legacy.py (deleted, unread)");
  await drawn(oldSide, /old_total/).waitFor();
  await code.picture("deleted");
  await code.key("Alt+y", () => code.at("rates.py (added, unread)"));
  await code.key("Alt+y", () => code.at("Lock files (folded)"));
  await code.shows("2 files folded: lock files\n\nshop/Cargo.lock: changed, +1 -1\nshop/yarn.lock: changed, +1 -1\n");
  await code.picture("folded");
  await code.key("Alt+y", () => code.status("files unread").waitFor({ state: "hidden" }));
  await page.locator(".tab").first().waitFor({ state: "detached" });
  assert.deepEqual(unread(), []);
  assert.deepEqual([w.read("shop/cart.py"), w.read("shop/test_cart.py")], [files["shop/cart.py"].replace("sum(items)", "sum(items) * TAX"), files["shop/test_cart.py"]]);

  await code.key("Alt+u", () => code.at("Lock files (folded)"));
  await code.key("Alt+u", () => code.at("rates.py (added, unread)"));
});

code.scenario("a held key, a doubled key and a double click each keep one thing, and never what an agent has just written", async () => {
  for (const name of "abcde") w.write(`pace/${name}.txt`, TEN);
  writes("sed -i s/two/TWO/ pace/*.txt; sed -i s/nine/NINE/ pace/c.txt");
  await code.row("Waiting", /^a\.txt/).click();
  await code.at("a.txt (unread)", 2);
  await look();
  await repeatKeep([600, ...Array(40).fill(30)]);
  await code.at("b.txt (unread)", 2);
  await code.key(() => repeatKeep([0]), () => code.at("c.txt (unread)", 2));
  await code.lens("Keep").nth(1).waitFor();
  await code.doubleClick(code.lens("Keep").first());
  await code.at("c.txt (unread)", 9);
  await setTimeout(1000);
  assert.deepEqual(unread(), ["pace/c.txt 1", "pace/d.txt 1", "pace/e.txt 1"]);

  writes("sed -i s/NINE/NEUF/ pace/c.txt");
  await code.press("Alt+y");
  await drawn(code.editor, "NEUF").waitFor();
  await page.locator(".statusbar-item, .notification-toast", { hasText: /only just been drawn|has changed since it was shown|Nothing is unread at/ }).first().waitFor();
  assert.deepEqual(unread(), ["pace/c.txt 1", "pace/d.txt 1", "pace/e.txt 1"]);

  await code.reload();
  await drawn(oldSide, "nine").waitFor();
  await code.status("3 of 3 files unread").waitFor();
  await look();
  await code.clickOnce(titleButton("Keep This File"));
  await code.at("d.txt (unread)", 2);
  // The developer's own line is on both sides, and outlives the revert.
  await code.press("Control+End");
  await code.type("mine");
  await drawn(oldSide, "mine").waitFor();
  await code.press("Control+s");
  await look();
  await code.clickOnce(code.lens("Revert"));
  await holds("pace/d.txt", `${TEN}mine`);
  await code.at("e.txt (unread)", 2);
  // That comes last. Until then the diff may take the focus, which would close a menu.
  await page.locator(".tab", { hasText: "d.txt" }).waitFor({ state: "detached" });

  await code.menu(code.row("Runs", /NEUF/), "Go Back to Before This Run");
  await code.button("OK", page.locator(".quick-input-widget")).click();
  await holds("pace/c.txt", TEN.replace("two", "TWO").replace("nine", "NINE"));
});

code.scenario("the cursor stays on its hunk while an agent rewrites the file, and a deletion is shown before it is kept", async () => {
  w.write("under.txt", numbered(20));
  writes("sed -i 's/^line 10$/TEN/' under.txt");
  await code.row("Waiting", /^under\.txt/).click();
  await code.at("under.txt (unread)", 10);
  await code.lens("Keep").waitFor();
  w.write("../rewritten.txt", `top\n${numbered(20).replace("line 10", "TEN").replace("line 16", "SIXTEEN")}`);
  writes("cp ../rewritten.txt under.new && mv under.new under.txt");
  await code.lens("Keep").nth(2).waitFor();
  await code.at("under.txt (unread)", 11);

  writes("rm under.txt");
  await code.row("Waiting", /^under\.txtdeleted/).waitFor();
  await code.clickOnce(titleButton("Keep This File"));
  await code.at("under.txt (deleted, unread)");
  assert.deepEqual(w.json("unread").map(({ status }) => status), ["deleted"]);
});

code.scenario("comments go on either side, on a removed line in the file and in a deleted file; the list follows a branch", async (t) => {
  w.write("sides/kept.txt", TEN);
  w.write("sides/gone.txt", "first\nsecond\n");
  const git = (...words) => w.git("-C", "sides", ...words);
  git("init", "-qb", "main");
  git("add", "-A");
  git("commit", "-qm", "start");
  t.after(() => w.run("-rf", "sides/.git", { program: "/bin/rm" }));
  writes("cd sides; rm gone.txt; sed -i '/two/d; s/six/SIX/; /nine/d' kept.txt");
  const submit = async (text) => {
    await code.write(text);
    await code.press("Control+Enter");
    await code.row("Comments", text).waitFor();
  };

  await code.open("sides/kept.txt");
  await code.under(7, code.thread(/Before\s*nine/));
  await code.picture("inline");
  await code.click(code.thread(/Before\s*nine/), "Comment on This Hunk");
  await submit("Nine stays.");
  await code.under(7, code.thread("Nine stays."));

  await code.lens("Diff +1 −1").click();
  await code.at("kept.txt (unread)", 5);
  await code.thread(/Before/).waitFor({ state: "detached" });
  await oldSide.locator(".review-widget", { hasText: "Nine stays." }).waitFor();
  await code.press("Control+k", "a");
  await submit("Too loud.");
  await drawn(oldSide, "two").click();
  await code.press("Control+k", "a");
  await submit("Where is two?");
  await oldSide.locator(".review-widget", { hasText: "Where is two?" }).waitFor();
  await code.editor.locator(".squiggly-info").first().waitFor();
  await code.editor.locator(".squiggly-info").nth(1).waitFor({ state: "detached" });
  await code.picture("comments");
  await drawn(oldSide, "two").click();
  await code.press("Control+k", "]");
  await code.at("kept.txt (unread)", 5);

  await code.row("Waiting", /^gone\.txt/).click();
  await code.at("gone.txt (deleted, unread)");
  await code.lens("Keep").waitFor();
  const line = await w.until(() => drawn(oldSide, "second").boundingBox());
  const gutter = await w.until(() => oldSide.locator(".comment-range-glyph").first().boundingBox());
  await page.mouse.move(gutter.x, line.y + 5);
  await page.mouse.click(gutter.x + 1, line.y + 8);
  await submit("This was in use.");
  await oldSide.locator(".review-widget", { hasText: "This was in use." }).waitFor();
  const listed = w.json("comment", "list").map(({ path, start, old_side, quote }) => [path, start.line, old_side, quote.trim()].join(" "));
  assert.deepEqual(listed.sort(), ["sides/gone.txt 2 true second", "sides/kept.txt 2 true two", "sides/kept.txt 5 false SIX", "sides/kept.txt 9 true nine"]);

  git("checkout", "-qb", "work");
  git("commit", "-qam", "work");
  git("checkout", "-q", "main");
  await code.status("files unread").waitFor({ state: "hidden" });
  await code.lens("Keep").waitFor({ state: "detached" });
  git("checkout", "-q", "work");
  await code.status("2 of 2 files unread").waitFor();
});
