// Reviewing a branch on the screen of changed files.
import assert from "node:assert/strict";

const name = (number) => `f${String(number).padStart(2, "0")}.txt`;
const text = (number, word, top = "") => `${top}file ${number}\na\nb\nc\n${word}\nd\n`;

export function branch(code, w) {
  return code.scenario("a branch of 30 files is reviewed by keyboard in two rounds, with a rebase between", async () => {
    const commit = (message, numbers, content) => {
      for (const number of numbers) w.write(`lib/${name(number)}`, content(number));
      w.git("add", "--all");
      w.git("commit", "--quiet", "--message", message);
    };
    const all = Array.from({ length: 30 }, (_, at) => at + 1);
    w.git("switch", "--quiet", "--create", "main");
    commit("Start", all, (number) => text(number, "quiet"));
    w.git("switch", "--quiet", "--create", "shout");
    commit("Shout in ten", all.slice(0, 10), (number) => text(number, "LOUD"));
    commit("Shout in the rest", all.slice(10), (number) => text(number, "LOUD"));
    const at = (number) => code.at(`${name(number)} (review)`, 5);
    const review = (words) => code.row("Waiting", words).waitFor();
    const oldSide = (words) => code.page.locator(".editor.original .view-lines > .view-line", { hasText: words }).first().waitFor();
    const choose = async (words) => {
      await code.option(words).waitFor();
      await code.type(words);
      await code.option(words).and(code.page.locator(".focused")).waitFor();
      await code.press("Enter");
    };

    await code.press("Control+k", "Shift+r");
    await choose("This branch against main");
    await at(1);
    await review("30 of 30 files unread");
    await code.lens("Mark as read").waitFor();
    await code.press("Control+k", "a");
    await code.write("Too loud.");
    await code.press("Control+Enter");
    await code.row("Comments", "Too loud.").waitFor();
    await code.picture("review");

    await code.press("Control+k", "Shift+BracketRight");
    await review(/commit 1 of 2: Shout in ten.*10 of 10 files/);
    await at(1);
    await code.press("Control+k", "Shift+BracketRight");
    await at(11);
    await code.press("Control+k", "Shift+y");
    await choose("Show all commits together");
    await at(1);
    for (const number of all.slice(1)) await code.key("Alt+y", () => at(number), number === 2 ? undefined : 400);
    await code.key("Alt+y", () => code.input.waitFor(), 400);
    await review("0 of 30 files unread");
    await code.picture("read");
    await choose("Request changes in");
    await code.page.locator(".tab").first().waitFor({ state: "detached" });

    w.git("switch", "--quiet", "main");
    commit("Add a heading", [2], (number) => text(number, "quiet", "heading\n"));
    w.git("rebase", "--quiet", "main", "shout");
    commit("Calm down", [1], (number) => text(number, "Calm"));
    await code.press("Control+k", "Shift+r");
    await choose("This branch against main");
    await review("1 of 30 files unread · round 2");
    await at(1);
    await oldSide("LOUD");
    await code.press("Control+k", "Shift+h");
    await oldSide("quiet");
    await code.reload();
    await review("1 of 30 files unread · round 2");
    await oldSide("LOUD");
    await code.command("Countersign: Open the Review's Page");
    await code.editor.getByText(/Too.loud/).first().waitFor();
    await code.picture("round");
    await code.press("Control+k", "]");
    await at(1);
    await code.key("Alt+y", () => code.input.waitFor());
    await choose("Approve review");
    await code.status(/Review v\d+: approved/).waitFor();
    assert.equal(w.git("status", "--porcelain"), "");
  });
}
