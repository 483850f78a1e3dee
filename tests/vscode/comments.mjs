// Comments and reviews.
import assert from "node:assert/strict";
import { code, comments, page, TEN, titleButton, w } from "./window.mjs";

code.scenario("a thread is made from the gutter, edited, answered, sent and resolved", async () => {
  w.write("thread.txt", TEN);
  await code.open("thread.txt");
  await code.clickGutter("three");
  await code.write("Why three?");
  await code.button("Add Comment", page.locator(".review-widget")).click();
  const thread = code.thread("Unsent draft");
  await code.click(thread.locator(".review-comment"), "Edit");
  await page.locator(".review-widget .monaco-editor.focused").waitFor();
  await code.press("Control+End");
  await code.type(" Say.");
  await code.button("Save", thread).click();
  await w.until(() => comments("thread.txt")[0].body === "Why three? Say.");
  assert.equal(comments("thread.txt")[0].quote, "three");

  await thread.getByText("Reply…").click();
  await code.write("And soon.");
  await code.press("Control+Enter");
  await thread.locator(".review-comment", { hasText: "And soon." }).waitFor();
  await code.click(code.view("Comments"), "Send Comments");
  await code.notice("on the clipboard").waitFor();
  await w.until(async () => /Why three\? Say\.[^]*And soon\./.test(await page.evaluate("navigator.clipboard.readText()")));

  w.write("thread.txt", "Nothing of it is left.\n");
  await code.thread("unanchored").getByText("three", { exact: true }).waitFor();
  await code.open("thread.txt");
  await code.press("Shift+End");
  await code.click(code.row("Comments", "unanchored"), "Place on the Selection");
  await code.row("Comments", "Ln 1").waitFor();
  w.write("thread.txt", "Nothing of that is left.\n");
  await code.clickOnce(code.button("Resolve", code.thread("its text has changed")));
  await w.until(() => comments("thread.txt").length === 0);
  await page.locator(".review-widget").waitFor({ state: "detached" });
});

code.scenario("a comment stays on its line when the file changes while it is typed, and refused text is kept", async () => {
  w.write("moving.txt", TEN);
  await code.open("moving.txt", 4);
  await code.codeAction("Add a comment…");
  await code.write("On four.");
  w.write("moving.txt", `new\nlines\n${TEN}`);
  await code.shows(`new\nlines\n${TEN}`);
  await code.press("Control+Enter");
  const { id, quote } = await w.until(() => comments("moving.txt")[0]);
  assert.equal(quote, "four");

  const thread = code.thread("Unsent draft");
  await code.click(thread.locator(".review-comment"), "Edit");
  await code.write("Mine: ");
  w.ok("comment", "edit", id, "-m", "From a terminal.");
  await code.row("Comments", "From a terminal.").waitFor();
  await code.button("Save", thread).click();
  await code.notice(id).waitFor();
  await code.button("Save", thread).click();
  await w.until(() => comments("moving.txt")[0].body.includes("Mine: "));

  await thread.getByText("Reply…").click();
  await code.write("Too long: ");
  await page.evaluate((text) => navigator.clipboard.writeText(text), `${`${"long ".repeat(12)}\n`.repeat(1100)}tail`);
  await code.press("Control+v");
  const tail = thread.locator(".comment-form .view-line", { hasText: "tail" });
  await tail.waitFor();
  await code.press("Control+Enter");
  await code.notice("64 KiB").waitFor();
  await tail.waitFor();
  await code.click(thread.locator(".review-comment"), "Delete");
  await code.button("Delete", code.dialog("its replies")).click();
  await w.until(() => comments("moving.txt").length === 0);
});

code.scenario("a suggestion for whole lines is typed in an editor, submitted as it was typed, and applied from its thread", async () => {
  w.write("suggest.ini", TEN);
  await code.open("suggest.ini", 2);
  await code.press("Shift+ArrowDown");
  await code.command("Countersign: Suggest a Replacement");
  await code.at("suggestion.ini");
  await code.press("Control+End");
  await code.type("\nand a half ");
  await code.editor.getByText(/and.a.half/).waitFor();
  await code.press("Control+Enter");
  await page.locator(".tab", { hasText: "suggestion.ini" }).waitFor({ state: "detached" });
  await code.row("Comments", "and a half").click();
  await code.clickOnce(code.button("Apply Suggestion", code.thread("+ and a half")));
  await code.shows(TEN.replace("two", "two\nand a half "));
});

code.scenario("a comment in an untitled buffer follows its line", async () => {
  await code.command("File: New Untitled Text File");
  await code.at("Untitled-1");
  await code.type("alpha\nbeta");
  await page.locator(".tab.dirty", { hasText: "alpha" }).waitFor();
  await code.editor.locator(".comment-range-glyph").nth(1).waitFor({ state: "attached" });
  await code.editor.locator(".view-line", { hasText: "beta" }).click();
  await code.press("Control+k", "a");
  await code.write("Not saved yet.");
  await code.press("Control+Enter");
  await code.row("Comments", /Not saved yet.*Ln 2/).waitFor();
  await code.thread("Unsent draft").getByText("Not saved yet.").waitFor();
  assert.deepEqual(w.json("comment", "list").map(({ quote, body }) => [quote, body]), [["beta", "Not saved yet."]]);
  await code.editor.locator(".view-line", { hasText: "alpha" }).first().click();
  await code.press("Home", "Enter");
  await code.row("Comments", /Not saved yet.*Ln 3/).waitFor();
});

code.scenario("a review ends in one decision, which carries the comments", async () => {
  w.write("plan.txt", TEN);
  const review = w.start("review", "plan.txt");
  await code.row("Waiting", /^plan\.txt$/).click();
  await code.editor.click();
  await code.command("Countersign: Comment on This File");
  await code.write("Too long.");
  await code.press("Control+Enter");
  await code.row("Comments", "Too long.").waitFor();
  await titleButton("Finish Review…").click();
  await code.pick(/Request changes.*with a note/);
  await code.answer("Request changes", "Halve it.");
  const { status, stdout } = await review.done;
  assert.equal(status, 1);
  for (const text of ["Too long.", "Halve it."]) assert.ok(stdout.includes(text), stdout);
});

code.scenario("of two reviews one is picked, by a title that stays text", async () => {
  const files = ["plain.txt", "$(zap).txt"];
  for (const file of files) w.write(file, TEN);
  const reviews = files.map((file) => w.start("review", file));
  for (const file of files) await code.row("Waiting", file).waitFor();
  await code.command("Countersign: Finish Review…");
  await page.locator(".quick-input-list").getByText("$(zap).txt").click();
  await code.pick(/^Approve/);
  assert.equal((await reviews[1].done).status, 0);
  await code.row("Waiting", "$(zap).txt").waitFor({ state: "detached" });
  await code.command("Countersign: Finish Review…");
  await code.pick(/^Approve/);
  assert.equal((await reviews[0].done).status, 0);
});
