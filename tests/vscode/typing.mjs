// A comment stays on its line, typing is never lost, and answers are seen.
import assert from "node:assert/strict";
import fs from "node:fs";
import { complete, does, plan } from "../support/builder.mjs";
import { numbered } from "../support/patches.mjs";
import { change, code, comments, page, propose, script, TEN, w } from "./window.mjs";

const box = (text) => code.thread(text).filter({ has: page.locator(".view-line", { hasText: text }) });
const add = (...words) => w.ok("comment", "add", ...words).trim();

/** Has the Builder call these tools on what was sent. */
async function answer(...calls) {
  script.push(plan("Answer"), ...calls, complete());
  assert.equal((await w.start("build", "Answer the comments", "--start").done).status, 0);
}

code.scenario("threads, hunks and open boxes stay on their lines, and the view stays, when a program rewrites the file around them", async () => {
  const rewrite = (top, word) => w.write("drift.txt", top + numbered(90).replace("line 2\n", `${word}\n`).replace("line 65\n", `${word}\n`));
  rewrite("", "first");
  add("drift.txt", "--at", "4", "-m", "On four.");
  propose(change("drift.txt", 7, "line 7", "SEVEN"));
  await code.row("Comments", "On four.").click();
  await code.under(4, code.thread("On four."));
  rewrite("", "second");
  await code.editor.getByText("second").first().waitFor();
  await code.under(4, code.thread("On four."));
  await code.under(7, code.thread("SEVEN"));

  // Both are now far above the view. The file changes before the first word is typed, and often after it.
  await code.open("drift.txt", 60);
  await code.clickGutter(/line.60/);
  await code.thread("New comment").waitFor();
  rewrite("import a\n", "third");
  await code.editor.getByText("third").first().waitFor();
  await code.write("On");
  for (const imports of [1, 2, 3, 4, 5]) {
    if (imports > 1) rewrite("import a\n".repeat(imports), `word${imports}`);
    await code.thread(`New comment on line ${60 + imports}: line 60`).waitFor();
  }
  await code.write(" sixty.");
  await code.editor.locator(".view-line", { hasText: /line.63/ }).click();
  await code.under(65, box("On sixty."));
  await code.picture("drift");
  await code.doubleClick(code.button("Add Comment", box("On sixty.")));
  await code.row("Comments", /On sixty.*Ln 65/).waitFor();
  await code.under(65, code.thread(/Unsent draft.*On sixty\./));
  await code.open("drift.txt");
  await code.under(9, code.thread("On four."));
  await code.under(12, code.thread("SEVEN"));
  assert.deepEqual(comments("drift.txt").map(({ quote, body }) => [quote, body]), [["line 4", "On four."], ["line 60", "On sixty."]]);
});

code.scenario("a hunk's line, and a line that has a comment, take one in the ordinary box", async () => {
  w.write("twice.py", "def f():\n    return 1\n\n\nprint(f())\n");
  propose(change("twice.py", 2, "    return 1", "    return 'two'"));
  await code.open("twice.py", 2);
  const proposed = code.thread("Proposed").locator(".monaco-tokenized-source");
  await w.until(async () => (await proposed.evaluate((code) => new Set([...code.querySelectorAll("span")].map((span) => span.className)).size)) > 2);
  const left = (holder) => holder.evaluate((element) => {
    const walker = element.ownerDocument.createTreeWalker(element, globalThis.NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes("return"));
    const range = element.ownerDocument.createRange();
    range.setStart(walker.currentNode, walker.currentNode.data.indexOf("return"));
    range.setEnd(walker.currentNode, walker.currentNode.data.length);
    return range.getBoundingClientRect().left;
  });
  await code.picture("hunk");
  // Text that is being drawn anew has no place, and measures 0.
  const offset = (await w.until(() => left(proposed))) - (await w.until(() => left(code.editor.locator(".view-lines").first())));
  assert.ok(Math.abs(offset) <= 4, `the proposed line is ${offset} pixels from under the file's`);

  await code.clickOnce(code.button("Comment on This Hunk", code.thread("Proposed")));
  await code.write("Why a string?");
  await code.picture("box");
  await code.press("Control+Enter");
  await code.row("Comments", "Why a string?").waitFor();
  await code.open("twice.py", 2);
  await code.press("Control+k", "a");
  await page.locator(".review-widget .monaco-editor.focused").waitFor();
  await code.press("Escape");
  await code.thread("New comment").waitFor({ state: "detached" });
  await code.at("twice.py", 2);
  await code.press("Control+k", "a");
  await code.write("And why two?");
  await code.button("Ask a Question", box("And why two?")).click();
  await code.row("Comments", /And why two.*Ln 2/).waitFor();
  assert.deepEqual(comments("twice.py").map(({ kind, quote }) => [kind, quote]), [["comment", "    return 1"], ["question", "    return 1"]]);
  assert.equal(await page.locator(".tab").count(), 1);
});

code.scenario("typing outlives a resolved thread, a renamed file, a closed tab and a reload", async () => {
  w.write("kept.txt", TEN);
  const id = add("kept.txt", "--at", "2", "-m", "About two.");
  w.ok("send");
  await code.row("Comments", "About two.").click();
  await code.thread("About two.").getByText("Reply…").click();
  await code.write("Half a reply");
  await answer(does("resolve_comment", { id }));
  await code.thread("Resolved comment").waitFor();
  await code.type(", and the rest.");
  await code.press("Control+Enter");
  await code.thread("Sent comment").locator(".review-comment", { hasText: "Half a reply, and the rest." }).waitFor();

  await code.thread("About two.").getByText("Reply…").click();
  await code.write("Before the rename.");
  await code.clickGutter("eight");
  await code.thread("New comment").locator(".monaco-editor.focused").waitFor();
  await code.write("About eight.");
  fs.renameSync(w.path("kept.txt"), w.path("moved.txt"));
  await code.row("Comments", /^moved\.txt/).waitFor();
  await code.command("View: Close All Editors");
  await code.row("Comments", /About eight.*not submitted · moved.txt/).waitFor();
  await code.row("Comments", /Before the rename.*not submitted · moved.txt/).click();
  await code.button("Save", box("Before the rename.")).click();
  await code.thread("About two.").locator(".review-comment", { hasText: "Before the rename." }).waitFor();
  await code.under(8, box("About eight."));
  await box("About eight.").locator(".view-line").click();
  await code.press("End");
  await code.write(" More.");
  await code.command("Countersign: Comment on the Whole Review");
  await page.locator(".quick-input-title", { hasText: "whole review" }).waitFor();
  await code.input.fill("On all of it.");
  await w.until(() => code.kept("lines").includes("On all of it."));
  await code.press("Escape");
  await code.input.waitFor({ state: "hidden" });
  await code.reload();
  await code.under(8, box("About eight. More."));
  await code.picture("kept");
  await code.button("Add Comment", box("About eight.")).click();
  await code.thread("Unsent draft").getByText("About eight. More.").waitFor();
  assert.deepEqual(comments("moved.txt").map(({ quote, replies }) => [quote, replies.length]), [["two", 2], ["eight", 0]]);
  await code.command("Countersign: Comment on the Whole Review");
  await w.until(async () => (await code.input.inputValue()) === "On all of it.");
  await code.press("Enter");
  await code.row("Comments", "On all of it.").waitFor();
});

code.scenario("an agent's answer stays until it is dismissed, with its code as code, and can be reopened", async () => {
  w.write("answer.txt", TEN);
  const [onLine, onAll] = [add("answer.txt", "--at", "3", "-m", "Change this."), add("-m", "Add tests.")];
  w.ok("send");
  await code.open("answer.txt");
  const body = "I will not change `three`:\n```js\nconst a = [1](2);\n```\nSee [this](command:workbench.action.closeFolder).";
  await answer(does("resolve_comment", { id: onLine, body }), does("reply_to_comment", { id: onAll, body: "They are in tests/." }));
  const thread = code.thread("I will not change");
  await thread.locator("code", { hasText: "three" }).waitFor();
  await thread.locator(".monaco-tokenized-source", { hasText: "const a = [1](2);" }).waitFor();
  assert.equal(await thread.locator(".comment-body a").count(), 0);
  await code.status("1 answer").waitFor();
  await code.picture("answer");
  await code.clickOnce(code.button("Dismiss", thread));
  await thread.waitFor({ state: "detached" });

  await code.button("Show", code.notice("They are in tests/.")).click();
  await code.thread("Add tests.").getByText("They are in tests/.").waitFor();
  await code.row("Comments", /Change this.*answer.txt/).click();
  await code.picture("resolved");
  await code.clickOnce(code.button("Reopen", code.thread("I will not change")));
  await code.row("Comments", /Change this.*Ln 3.*sent/).waitFor();

  add("-m", "Frist draft.");
  await code.row("Comments", "Frist draft.").click();
  await code.click(code.thread("Frist draft.").locator(".review-comment"), "Edit");
  await page.locator(".review-widget .monaco-editor.focused").waitFor();
  await code.press("Control+a");
  await code.write("First draft.");
  await code.press("Control+Enter");
  await code.row("Comments", "First draft.").waitFor();
});

code.scenario("there is a way back from a resolved draft, an applied suggestion and a deleted file", async () => {
  w.write("back.py", "a = 1\nb = 2\n");
  add("back.py", "--at", "2", "--suggest", "b = 3");
  await code.click(code.row("Comments", "b = 3"), "Resolve");
  await code.click(code.row("Comments", /b = 3.*back.py/), "Reopen");
  await code.row("Comments", /b = 3.*Ln 2 · draft/).click();
  await code.click(code.thread("+ b = 3").locator(".review-comment"), "Edit the Suggestion");
  await code.at("suggestion.py");
  await code.shows("b = 3");
  await code.status("Python").waitFor();
  await code.press("End", "0", "Control+Enter");
  await code.clickOnce(code.button("Apply Suggestion", code.thread("+ b = 30")));
  await code.shows("a = 1\nb = 30\n");
  const [open, resolved] = [code.row("Comments", /b = 30.*Ln 2 · draft/), code.row("Comments", /b = 30.*back.py/)];
  await resolved.waitFor();
  await code.open("back.py");
  await code.press("Control+z");
  await open.waitFor();
  await code.press("Control+y");
  await resolved.waitFor();
  await code.click(code.row("Runs", /Apply comment.*done/), "Undo Run");
  await open.waitFor();

  fs.rmSync(w.path("back.py"));
  await code.row("Comments", "its file is gone").click();
  await code.thread("its file is gone").getByText("+ b = 30").waitFor();
  assert.equal(await page.locator(".notification-toast .codicon-error").count(), 0);
});

code.scenario("a run's last words answer a comment, and a long list of resolved ones is a click away", async () => {
  w.write("many.txt", TEN);
  for (const at of [1, 2, 3, 4, 5, 6]) w.ok("comment", "resolve", add("many.txt", "--at", at, "-m", `Remark ${at}.`));
  await code.row("Comments", "Remark 6.").click();
  await code.thread("Remark 6.").waitFor();

  add("many.txt", "--at", "8", "--question", "-m", "Why eight?");
  w.ok("send");
  script.push(plan("Answer"), complete("It comes after `seven`."));
  assert.equal((await w.start("build", "Answer the comments", "--start").done).status, 0);
  await code.row("Comments", /Why eight.*and said: /).click();
  await code.thread("changed nothing, and said:").locator("code", { hasText: "seven" }).waitFor();
});
