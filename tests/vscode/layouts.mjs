// A window with two editor groups, and one with two folders.
import assert from "node:assert/strict";
import { proposeTexts } from "../support/neovim.mjs";

/** The window must show the buttons of every group. */
export function twoGroups(code, w) {
  return code.scenario("a button in a diff's title decides on that diff, whichever has the focus", async () => {
    for (const file of ["left.txt", "right.txt"]) w.write(file, "old\n");
    proposeTexts(w, { "left.txt": "new\n" });
    const right = proposeTexts(w, { "right.txt": "new\n" });
    // The rows move until these three for each proposal are the only ones.
    await code.row("Waiting", /^right\.txt/).waitFor();
    await w.until(async () => (await code.view("Waiting").getByRole("treeitem").count()) === 6);
    await code.row("Waiting", /^left\.txt/).click();
    await code.at("left.txt (proposed)");
    await code.command("View: New Editor Group to the Right");
    await code.page.locator(".editor-group-container.active.empty").waitFor();
    await code.row("Waiting", /^right\.txt/).click();
    await code.at("right.txt (proposed)");
    await code.clickOnce(code.button("Approve", code.page.locator(".editor-group-container:not(.active) .editor-actions")));
    await w.until(() => w.json("pending").length === 1);
    assert.deepEqual([w.read("left.txt"), w.read("right.txt")], ["new\n", "old\n"]);
    w.ok("deny", right);
    await code.page.locator(".tab").first().waitFor({ state: "detached" });
  });
}

/** The window stays on both folders. */
export function twoFolders(code, w) {
  return code.scenario("typing outlives the reload with which a second folder is added, and each folder has its own whole review", async () => {
    w.write("first.txt", "one\n");
    w.write("../second/second.txt", "two\n");
    await code.open("first.txt");
    await code.press("Control+k", "a");
    await code.write("Typed before.");
    w.write("../both.code-workspace", JSON.stringify({ folders: [{ path: w.root }, { path: w.path("../second") }] }));
    // In a browser, VS Code can miss its first reading of that file, and then has no folder at all.
    await w.until(async () => {
      await code.page.goto(new URL(`/?workspace=${encodeURIComponent(w.path("../both.code-workspace"))}`, code.page.url()).href);
      await code.page.locator(".explorer-folders-view").getByRole("treeitem", { name: "second", exact: true }).waitFor({ timeout: 20_000 });
      return true;
    });
    await code.page.locator('.activitybar [aria-label^="Countersign"]').first().click();
    await code.row("Comments", /Typed before.*not submitted · first\.txt/).waitFor();

    await code.command("Countersign: Comment on the Whole Review");
    await code.pick(/^second/);
    await code.page.locator(".quick-input-title", { hasText: "whole review" }).waitFor();
    await code.input.fill("On the second.");
    await code.press("Enter");
    const onReview = (cwd) => w.json("comment", "list", { cwd }).filter((one) => one.body === "On the second.");
    await w.until(() => onReview("../second").length === 1);
    assert.deepEqual([onReview("../second")[0].path, onReview(".")], [null, []]);
  });
}
