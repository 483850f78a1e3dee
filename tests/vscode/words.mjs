// What is said about changes: a walk through them, a review that has ended, and an agent's last message.
import assert from "node:assert/strict";
import { scriptedAgent } from "../support/acp.mjs";
import { conversation } from "../support/conversation.mjs";

export function walk(code, w) {
  return code.scenario("a walk shows each stop in its diff, and a finished review names what it left and can be read again", async () => {
    for (const name of ["first", "second"]) w.write(`walk/${name}.txt`, `the ${name}\n`);
    w.git("add", "walk");
    w.git("commit", "--quiet", "--message", "Add two");
    const elsewhere = "notes/a-file-that-is-not-under-review.txt";
    w.write(elsewhere, "a note\n");
    const answer = code.page.locator('.monaco-editor[data-uri^="countersign-answer"]');
    const tab = (name) => code.page.locator(".tab.active", { hasText: name }).waitFor();
    w.write(`${w.countersignHome}/config.toml`, scriptedAgent(w, "guide", [(agent) => agent.say("Begin anywhere.")]));
    await code.press("Control+k", "Shift+r");
    await code.pick(/^The last commit/);
    await code.at("first.txt (added, review)");
    await code.click(code.row("Waiting", "2 of 2 files"), "Walk Me Through This");
    await code.pick(/^Walk me through this$/);
    const link = answer.locator(".detected-link", { hasText: "walk/second.txt" }).first();
    await link.click();
    await tab("second.txt (added, review)");
    await code.row("Waiting", /^first\.txt/).click();
    await code.at("first.txt (added, review)");
    await tab("Answer");
    await code.click(code.row("Waiting", "2 of 2 files"), "Walk Me Through This");
    await code.pick("with guide");
    await answer.getByText(/Answered.by.*guide/).waitFor();

    const drafts = [["walk/first.txt", "Name it better."], [elsewhere, "Elsewhere."]].map(([file, text]) => w.ok("comment", "add", file, "--at", "1", "-m", text));
    await code.press("Control+k", "Shift+y");
    await code.pick(/^Request changes in review v\d+(?!\d|, with)/);
    await code.notice(`unsent: ${drafts[1]} on ${elsewhere}`).waitFor();
    await code.press("Control+k", "Shift+r");
    await code.pick(/^Review v\d+.*changes requested/);
    await code.editor.getByText(/Name.it.better/).first().waitFor();
    await code.command("View: Close All Editor Groups");
    for (const { id } of w.json("comment", "list")) w.ok("comment", "delete", id);
  });
}

export function lastMessage(code, w) {
  return code.scenario("a comment on an agent's last message reaches that agent", async () => {
    const agent = conversation(w, "talker");
    await agent.prompt("Plan the move");
    await agent.stop("Shall I?\nI would drop the table.");
    await code.click(code.row("Inbox", /idle.*: Plan the move/), "Open Its Last Message");
    await code.at("message.md", 1);
    await code.press("ArrowDown");
    await code.at("message.md", 2);
    await code.press("Control+k", "a");
    await code.write("Back it up first.");
    await code.press("Control+Enter");
    await code.row("Comments", /Back it up first.*draft/).waitFor();
    await code.click(code.view("Comments"), "Send Comments");
    await code.thread("Back it up first.").getByText(/claude-code/).waitFor();
    assert.match(await agent.prompt(), /drop the table[^]*Back it up first\./);
  });
}
