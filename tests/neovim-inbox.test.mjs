// Several agents and work trees from one window, and the way from a comment to its answer.
import assert from "node:assert/strict";
import { test } from "node:test";
import { conversation } from "./support/conversation.mjs";
import { answer } from "./support/hooks.mjs";
import { numbered, startNeovim } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const change = (line, text) => numbered(9).replace(`line ${line}\n`, `${text}\n`);

/** Goes to the inbox's line that matches, and opens it. */
async function open(nvim, line) {
  await nvim.see(new RegExp(`Inbox[^]*${line}`));
  nvim.type(`/\\v${line}\n\n`);
}

test("two agents in two work trees are reviewed from one window", async (t) => {
  const w = world(t, { "f.txt": numbered(9), ".gitignore": ".worktrees\n" });
  w.git("init", "--initial-branch=main");
  w.git("add", ".");
  w.git("commit", "--message", "Begin");
  w.git("worktree", "add", "-b", "beside", "../beside");
  w.git("worktree", "add", "-b", "inside", ".worktrees/inside");
  w.ok("mode", "autopilot");
  const [beside, inside] = [conversation(w, "1", "../beside"), conversation(w, "2", ".worktrees/inside")];
  const nvim = await startNeovim(w);
  for (const [agent, text] of [[beside, "from beside"], [inside, "from inside"]]) {
    await agent.prompt();
    await agent.write("f.txt", change(2, text));
  }
  await beside.stop("Shall I go on?");
  nvim.command("Countersign inbox");
  await nvim.see(/read afterwards[^]* beside .*1 file unread.*\n.*○ claude-code.*\n inside .*1 file unread.*\n.*● claude-code/);

  await open(nvim, "beside ");
  await nvim.read(/line 2 .*from beside[^]*1 of 1 file left.*\n.*\[beside\] f\.txt/);
  nvim.type("c");
  await nvim.answer("Add a comment", "Name it better.");
  await nvim.read("Name it better.");
  nvim.type("y");
  await nvim.see(/Inbox[^]* beside .*1 draft/);
  nvim.type("s");
  await nvim.see(/Sent 1 comment.*the feedback is yanked/);
  assert.match(await beside.prompt(), /from beside[^]*Name it better\./);

  await open(nvim, "inside ");
  await nvim.read(/line 2 .*from inside[^]*\[inside\] f\.txt/);
  nvim.type("r");
  await nvim.answer("Revert with a reason", "Leave line two.");
  await nvim.see("Inbox");
  assert.match(await inside.step(), /Leave line two\./);
  assert.deepEqual([w.read("../beside/f.txt"), w.read(".worktrees/inside/f.txt"), w.read("f.txt")], [change(2, "from beside"), numbered(9), numbered(9)]);

  nvim.type("m");
  await nvim.see("edits wait");
  await inside.stop();
  await inside.prompt();
  const again = inside.propose("f.txt", change(2, "from inside"));
  await open(nvim, "◆ ");
  await nvim.see(/Proposed[^]*line 2 .*from inside.*\n.*reverted this before: "Leave line two/);
  nvim.command("Countersign deny I meant it.");
  assert.match((await answer(again)).reason, /I meant it\./);

  const command = beside.call("PermissionRequest", { tool_name: "Bash", tool_input: { command: "make release" } });
  await open(nvim, "◆ .*make release");
  await nvim.read(/│ make release[^]*approve deny/);
  nvim.type("a");
  assert.equal((await command).decision, "allow");
  assert.deepEqual(w.json("status").map(({ unread, waiting, drafts }) => unread + waiting + drafts), [0, 0, 0]);
  assert.equal(nvim.lua("vim.v.errmsg"), "");
});

test("a thread says who has it and shows the change that answers it, and a last message takes comments", async (t) => {
  const w = world(t, { "f.txt": numbered(9) });
  w.ok("mode", "autopilot");
  const [writer, other] = [conversation(w, "1"), conversation(w, "2")];
  await writer.prompt();
  await writer.write("f.txt", change(2, "vague"));
  await writer.stop();
  await other.prompt();
  await other.stop("I would drop the table.\nShall I?");
  const nvim = await startNeovim(w, { files: ["f.txt"], columns: 160 });
  await nvim.see("+ vague");
  nvim.type("2G:Countersign comment Be exact.\n");
  await nvim.see("Unsent draft");
  nvim.command("Countersign send");
  await nvim.see(/→ claude-code \(a1\) is idle[^]*the feedback is yanked/);
  assert.match(nvim.lua(`vim.fn.getreg('"')`), /Be exact\./);
  assert.match(await writer.prompt(), /Be exact\./);
  await nvim.see("→ arrived");
  await writer.write("f.txt", change(2, "exact"));
  await writer.stop();
  await nvim.see(/→ .*changed this[^]*┃ +-vague *\n.*┃ +\+exact/);

  nvim.type("8G:Countersign comment Your view?\n");
  await nvim.see("Unsent draft");
  nvim.command("Countersign send --to");
  await nvim.see("Type number");
  await nvim.choose("claude-code (a2)");
  await nvim.see(/Your view\?.*\n.*→ claude-code \(a2\)/);
  assert.match(await other.prompt(), /Your view\?/);
  await other.stop("I would drop the table.\nShall I?");
  await nvim.see(/Your view\?.*\n.*changed nothing, and said:.*\n.*I would drop the table.*\n.*Shall I\?/);

  nvim.command("Countersign message a2");
  await nvim.until(() => nvim.place().includes("message.md"));
  nvim.type("/drop the\n:Countersign comment Back it up first.\n");
  await nvim.see("Unsent draft");
  nvim.command("Countersign send");
  await nvim.see("→ claude-code (a2)");
  assert.match(await other.prompt(), /drop the table[^]*Back it up first\./);
});
