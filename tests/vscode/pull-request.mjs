// A pull request on a real Gitea: its threads come in, and the review goes back.
import assert from "node:assert/strict";

export function pullRequest(code, w, forge) {
  return code.scenario("a pull request's threads have their authors, and only what was shown is posted", async () => {
    await forge.comment({ path: "src/cart.js", line: 11, body: "Why a tenth? [x](command:workbench.action.closeFolder)" });
    await code.command("Countersign: Review a Pull Request…");
    await code.pick(/#1 Add a discount/);
    await code.at("cart.js (review)", 5);
    await code.press("Control+k", "a");
    await code.write("Round it.");
    await code.press("Control+Enter");
    await code.row("Comments", "Round it.").waitFor();
    await code.row("Comments", /Why a tenth.*by alice/).click();
    await code.at("cart.js (review)", 11);
    const thread = code.thread("Why a tenth?");
    await thread.locator(".author", { hasText: "alice" }).waitFor();
    assert.equal(await thread.locator(".comment-body a").count(), 0);
    await thread.getByText("Reply…").click();
    await code.write("It is the rule.");
    await code.press("Control+Enter");
    await thread.locator(".review-comment", { hasText: /Draft.*It is the rule/ }).waitFor();
    await code.picture("pull-request");

    await code.press("Control+k", "Shift+y");
    await code.pick(/^Request changes/);
    await code.answer("opening words", "Nearly there.");
    await code.at("post.md");
    for (const words of [/Nearly.there/, /Round.it/, /It.is.the.rule/]) await code.editor.getByText(words).first().waitFor();
    await code.picture("post");
    await code.press("Control+s");
    assert.deepEqual(await forge.posted(), { reviews: [], comments: [] });
    await code.doubleClick(code.button("Post the Review", code.page.locator(".editor-group-container.active .editor-actions")));
    await code.page.locator(".tab", { hasText: "post.md" }).waitFor({ state: "detached" });
    const { reviews, comments } = await forge.posted();
    assert.deepEqual(reviews.map(({ verdict, body }) => [verdict, body.includes("Nearly there.")]), [["request_changes", true]]);
    assert.deepEqual(comments.map(({ line, body }) => `${line} ${body.split("\n")[0]}`).sort(), ["11 It is the rule.", "5 Round it."]);
    for (const { id } of w.json("pending")) w.run("deny", id);
    for (const { id } of w.json("comment", "list")) w.run("comment", "resolve", id);
  });
}
