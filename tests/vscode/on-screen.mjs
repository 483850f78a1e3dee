// A decision acts on what was on the screen, and counts once.
import assert from "node:assert/strict";
import fs from "node:fs";
import { complete, edit, plan, shell } from "../support/builder.mjs";
import { held } from "../support/model.mjs";
import { numbered } from "../support/patches.mjs";
import { change, code, decided, ended, holds, look, newest, page, propose, script, startRun, TEN, titleButton, twoHunks, w } from "./window.mjs";

const tab = (text) => page.locator(".tab", { hasText: text });

code.scenario("an edited diff is merged from the text that it started from, across a reload, which a run reports", async () => {
  script.push(held(plan("Never")));
  await startRun("Outlive a reload");
  w.write("base.txt", TEN);
  propose(change("base.txt", 2, "two", "TWO"));
  await code.row("Waiting", /^base\.txt/).click();
  await code.shows(TEN.replace("two", "TWO"));
  await code.editor.locator(".view-line", { hasText: "TWO" }).click();
  await code.press("End", "!");
  await page.locator(".tab.dirty").waitFor();
  w.write("base.txt", `${TEN}saved since\n`);
  const backups = () => fs.globSync(`${code.data}/User/Backups/*/*/*`);
  await w.until(() => backups().some((file) => w.read(file).includes("TWO!")), "VS Code has not backed the text up");
  await code.reload();
  await code.button("Resume", code.notice("was interrupted: Outlive a reload")).waitFor();
  await tab("base.txt (proposed)").click();
  await code.shows(TEN.replace("two", "TWO!"));
  await code.picture("reloaded");
  await code.clickOnce(titleButton("Approve"));
  await holds("base.txt", `${TEN.replace("two", "TWO!")}saved since\n`);
  await tab("base.txt").first().waitFor({ state: "detached" });
});

code.scenario("a plan starts as it is typed, and a double click neither runs the next command nor undoes the run", async () => {
  w.write("typed.txt", TEN);
  script.push(plan("First", "Second"), shell("echo one > one.txt"), shell("echo two > two.txt"), edit("typed.txt", "two", "TWO"), held(complete()));
  await startRun("Take my words");
  await code.row("Waiting", "start a plan").click();
  await code.editor.locator(".view-line", { hasText: "Second" }).first().click();
  await code.press("End");
  await code.type(" reworded");
  await page.locator(".tab.dirty").waitFor();
  await code.doubleClick(code.lens("Approve"));
  await code.row("Runs", "Second reworded").waitFor();
  await code.editor.locator(".view-line", { hasText: /Waiting:.run.echo.one/ }).waitFor();
  assert.equal(w.exists("one.txt"), false);

  // With typing in it, the page falls behind, and offers nothing that it does not show.
  await code.press("Control+End", "x");
  await code.row("Waiting", "echo one").hover();
  await code.doubleClick(code.button("Approve", code.row("Waiting", "echo one")));
  await code.row("Waiting", "echo two").waitFor();
  // VS Code drops a redraw of lenses when the editor loses the focus, and makes it up when it gets it back.
  await code.command("View: Focus Active Editor Group");
  await code.lens("Approve").waitFor({ state: "detached" });
  assert.deepEqual([w.exists("one.txt"), w.exists("two.txt")], [true, false]);
  await code.click(code.row("Waiting", "echo two"), "Deny");
  await code.click(code.row("Waiting", /TWO/), "Approve");
  await holds("typed.txt", TEN.replace("two", "TWO"));
  await code.row("Runs", /Take my words.*running/).hover();
  await code.doubleClick(code.button("Stop Run", code.row("Runs", "Take my words")));
  await code.row("Runs", /Take my words.*stopped/).waitFor();
  await ended("stopped");
  assert.deepEqual([w.read("typed.txt"), w.exists("one.txt"), newest().steps[1].title], [TEN.replace("two", "TWO"), true, "Second reworded"]);
});

code.scenario("a double click decides one hunk, keys act on the focused row, and a hidden view misses nothing", async () => {
  for (const file of ["rows.txt", "open.txt", "late.txt"]) w.write(file, TEN);
  propose(twoHunks("rows.txt") + change("open.txt", 5, "five", "FIVE"));
  await code.row("Waiting", "TWO").hover();
  await code.doubleClick(code.button("Approve", code.row("Waiting", "TWO")));
  await code.row("Waiting", "TWO").waitFor({ state: "detached" });
  await code.row("Waiting", /^open\.txt/).click();
  await code.shows(TEN.replace("five", "FIVE"));
  assert.equal(w.read("rows.txt"), TEN.replace("two", "TWO"));

  await code.command("Countersign: Focus on Waiting View");
  await code.press("ArrowUp");
  await code.row("Waiting", "NINE").and(page.locator(".focused")).waitFor();
  await code.key(["Control+k", "n"], () => code.row("Waiting", "NINE").waitFor({ state: "detached" }));
  await code.row("Waiting", "FIVE").waitFor();
  await code.shows(TEN.replace("five", "FIVE"));

  await code.press("Control+b");
  await page.locator(".sidebar").waitFor({ state: "hidden" });
  propose(change("late.txt", 3, "three", "THREE"));
  await code.button("Show", code.notice("Waiting for you")).click();
  await code.at("late.txt", 3);
});

code.scenario("a doubled key approves one hunk, even if the cursor has reached the next by the second press", async () => {
  w.write("again.txt", TEN);
  propose(twoHunks("again.txt"));
  await code.open("again.txt", 2);
  await code.lens("Approve").nth(1).waitFor();
  await look();
  // The stopped server holds the first press up, so that the second is too soon however slow this machine is.
  const server = code.serverPid();
  process.kill(server, "SIGSTOP");
  try {
    await code.press("Control+k", "y", "Control+k", "]");
    await code.at("again.txt", 9);
    await code.press("Control+k", "y");
    await code.status(/doubled key|only just been drawn/).waitFor();
  } finally {
    process.kill(server, "SIGCONT");
  }
  await holds("again.txt", TEN.replace("two", "TWO"));
  await code.key(["Control+k", "n"], decided);
  assert.equal(w.read("again.txt"), TEN.replace("two", "TWO"));
});

code.scenario("a key decides no hunk that is scrolled out of view", async () => {
  w.write("away.txt", numbered(200));
  propose(change("away.txt", 2, "line 2", "SECOND"));
  await code.open("away.txt", 2);
  await code.lens("Approve").waitFor();
  await code.press("Alt+PageDown");
  await code.editor.getByText(/^line.2$/).waitFor({ state: "detached" });
  await code.key(["Control+k", "y"], () => code.editor.getByText(/^line.2$/).waitFor());
  await code.key(["Control+k", "n"], decided);
  assert.equal(w.read("away.txt"), numbered(200));
});

code.scenario("a conflict shows both sides and is settled there, unsaved text is named, and undo does the rest", async () => {
  for (const file of ["clash.txt", "calm.txt"]) w.write(file, TEN);
  const agent = w.start("propose", { input: change("clash.txt", 2, "two", "TWO") + change("calm.txt", 2, "two", "TWO") });
  await code.row("Waiting", /^clash\.txt/).waitFor();
  await code.open("clash.txt", 2);
  await code.press("End");
  await code.type(" mine");
  await code.lens("Settle the conflict").click();
  await tab("conflict").waitFor();
  await page.locator(".monaco-diff-editor .view-line", { hasText: /two.mine/ }).first().waitFor();
  await code.shows(TEN.replace("two", "TWO"));
  await code.picture("conflict");
  await code.clickOnce(titleButton("Approve"));
  await code.notice("save clash.txt").waitFor();
  await code.click(code.row("Waiting", /^calm\.txt/), "Approve");
  assert.match((await agent.done).stdout, /clash.txt is not on disk yet/);
  await code.button("Save", code.notice("save clash.txt")).click();
  await holds("clash.txt", TEN.replace("two", "TWO"));
  await decided();

  w.write("clash.txt", TEN.replace("two", "later"));
  await code.click(code.row("Runs", /done/), "Undo Run");
  assert.doesNotMatch(await code.dialog("clash.txt").innerText(), /--skip/);
  await code.picture("undo");
  await code.button("Undo the Rest", code.dialog("clash.txt")).click();
  await holds("calm.txt", TEN);
  assert.equal(w.read("clash.txt"), TEN.replace("two", "later"));
});
