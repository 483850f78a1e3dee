// Deciding on hunks, in their files and in the diff.
import assert from "node:assert/strict";
import { startNeovim } from "../support/neovim.mjs";
import { change, code, decided, holds, page, propose, TEN, titleButton, twoHunks, w } from "./window.mjs";

const APPROVE = ["Control+k", "y"];

code.scenario("hunks are walked and decided by keys and lenses, and unsaved typing is neither lost nor saved", async () => {
  w.write("keys.txt", TEN);
  w.write("other.txt", TEN);
  propose(twoHunks("keys.txt") + change("other.txt", 5, "five", "FIVE"));
  await code.status("1 waiting").click();
  await code.at("keys.txt", 2);
  await code.thread(/Proposed\s*TWO/).waitFor();
  await code.press("Control+k", "]");
  await code.at("keys.txt", 9);
  await code.press("Control+k", "]");
  await code.at("other.txt", 5);
  await code.clickOnce(code.lens("Deny"));
  await code.thread(/Proposed\s*FIVE/).waitFor({ state: "detached" });
  await code.press("Control+k", "[");
  await code.at("keys.txt", 9);
  await code.key(APPROVE, () => code.shows(TEN.replace("nine", "NINE")));
  await code.at("keys.txt", 2);

  await code.press("Control+Home");
  await code.type("mine\n");
  await code.row("Waiting", "Ln 3").waitFor();
  await code.lens("Approve").nth(1).waitFor({ state: "detached" });
  await code.clickOnce(code.lens("Approve"));
  await code.shows(`mine\n${TEN.replace("two", "TWO").replace("nine", "NINE")}`);
  await decided();
  assert.deepEqual([w.read("keys.txt"), w.read("other.txt")], [TEN.replace("nine", "NINE"), TEN]);
});

code.scenario("saving or closing a diff approves nothing; the edited side is what approval writes", async () => {
  w.write("diff.txt", "timeout=10\r\n");
  propose(change("diff.txt", 1, "timeout=10", "timeout=30"));
  await code.open("diff.txt");
  await code.lens("Diff +1 −1").click();
  await code.shows("timeout=30\n");
  await code.editor.click();
  await code.press("Control+Home", "End", "Backspace", "Backspace", "6", "0");
  await page.locator(".tab.dirty").waitFor();
  await code.press("Control+s");
  await page.locator(".tab.dirty").waitFor({ state: "detached" });
  await code.command("View: Close Editor");
  await code.at("diff.txt");

  await code.clickOnce(code.lens("Approve"));
  await code.button("Cancel", code.dialog("You edited the proposed diff.txt")).click();
  assert.deepEqual([w.read("diff.txt"), w.json("pending").length], ["timeout=10\r\n", 1]);
  await code.open("diff.txt");
  await code.codeAction("after editing it");
  await code.shows("timeout=60\n");
  await code.editor.click();
  await code.press("Control+Home", "End", "0");
  await code.clickOnce(titleButton("Approve"));
  await holds("diff.txt", "timeout=600\r\n");
  await page.locator(".tab", { hasText: "(proposed)" }).waitFor({ state: "detached" });
});

code.scenario("a proposal over several files opens in one diff, which follows each decision", async () => {
  w.write("many/a.txt", TEN);
  w.write("many/b [é].txt", TEN);
  const created = "--- /dev/null\n+++ b/many/new.txt\n@@ -0,0 +1 @@\n+fresh\n";
  propose(change("many/a.txt", 1, "one", "UNO") + change("many/b [é].txt", 1, "one", "EINS") + created);
  await code.row("Waiting", "3 files").click();
  const shown = (text) => page.locator(".multiDiffEntry .view-line", { hasText: text }).first();
  for (const text of ["UNO", "EINS", "fresh"]) await shown(text).waitFor();
  await code.click(code.row("Waiting", /^a\.txt/), "Deny");
  await shown("UNO").waitFor({ state: "hidden" });
  await code.clickOnce(titleButton("Approve"));
  await holds("many/new.txt", "fresh\n");
  assert.deepEqual([w.read("many/a.txt"), w.read("many/b [é].txt")], [TEN, TEN.replace("one", "EINS")]);
  await page.locator(".tab").waitFor({ state: "detached" });
});

code.scenario("a key that decides a file's diff opens the next file", async () => {
  for (const file of ["step/a.txt", "step/b.txt"]) w.write(file, TEN);
  propose(change("step/a.txt", 1, "one", "UNO") + change("step/b.txt", 1, "one", "EINS"));
  await code.row("Waiting", /^a\.txt\+1 −1 · step/).click();
  await code.at("a.txt (proposed)");
  await code.key(APPROVE, () => code.at("b.txt (proposed)"));
  await code.shows(TEN.replace("one", "EINS"));
  assert.deepEqual([w.read("step/a.txt"), w.read("step/b.txt")], [TEN.replace("one", "UNO"), TEN]);
});

code.scenario("autosave, Fix All and Auto Fix approve nothing", async (t) => {
  const source = (word) => `export const limit = 10;\nexport ${word}function later() {\n  await later();\n}\n`;
  // Up to a second's delay, a tab never shows as unsaved.
  code.configure({ "files.autoSave": "afterDelay", "files.autoSaveDelay": 2000 });
  t.after(() => code.configure({}));
  w.write("fix.ts", source(""));
  propose(change("fix.ts", 1, "export const limit = 10;", "export const limit = 30;"));
  await code.open("fix.ts");
  await code.lens("Diff +1 −1").click();
  await code.shows(source("").replace("10", "30"));
  await code.editor.click();
  await code.press("Control+Home", "End", "ArrowLeft", "0");
  await page.locator(".tab.dirty").waitFor();
  await page.locator(".tab.dirty").waitFor({ state: "detached" });
  await code.command("View: Close Editor");
  await code.at("fix.ts", 1);

  // TypeScript's own fix shows that Fix All ran, and that autosave is on.
  await code.editor.locator(".squiggly-error").first().waitFor();
  await code.command("Fix All");
  await holds("fix.ts", source("async "));
  await code.press("Control+Home");
  await code.command("Auto Fix...");
  // With no preferred fix, VS Code lists the others.
  await page.locator(".action-widget .monaco-list-row", { hasText: "Approve: change fix.ts:1" }).waitFor();
  await code.press("Escape");
  await code.shows(source("async "));
  for (const sign of [code.lens("Approve"), code.row("Waiting", "limit = 30"), code.status("1 waiting")]) await sign.waitFor();
  assert.deepEqual([w.read("fix.ts"), w.json("pending").length], [source("async "), 1]);
});

code.scenario("VS Code and Neovim on one folder see each other's comments and decisions", async () => {
  w.write("both.txt", TEN);
  const nvim = await startNeovim(w, { files: ["both.txt"] });
  nvim.command("5Countersign comment From Neovim.");
  await code.row("Comments", "From Neovim.").click();
  await code.thread("From Neovim.").getByText("Reply…").click();
  await code.write("From VS Code.");
  await code.press("Control+Enter");
  await nvim.see("From VS Code.");

  propose(twoHunks("both.txt"));
  await nvim.see("NINE");
  nvim.type("9G");
  nvim.command("Countersign approve");
  await code.shows(TEN.replace("nine", "NINE"));
  await code.thread(/Proposed\s*NINE/).waitFor({ state: "detached" });
  await code.clickOnce(code.lens("Approve").first());
  await nvim.until(() => nvim.text() === TEN.replace("two", "TWO").replace("nine", "NINE"));
  await decided();
  nvim.command("qall");
  assert.equal(await nvim.ended(), 0);
});
