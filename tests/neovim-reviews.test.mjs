// Reviewing a branch in the screen of changed files.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedAgent } from "./support/acp.mjs";
import { FILES, tour } from "./support/ask.mjs";
import { site } from "./support/builder.mjs";
import { numbered, startNeovim } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const NAMES = Array.from({ length: 30 }, (_, at) => `f${String(at + 1).padStart(2, "0")}.txt`);
const KEPT = numbered(8);

function commit(w, message, files) {
  for (const [file, text] of Object.entries(files)) w.write(file, text);
  w.git("add", "--all");
  w.git("commit", "--message", message);
}

/** A repository on the branch "topic", which has one commit for each of `commits` ({ message: files }). */
function branch(w, base, commits) {
  w.git("init", "--initial-branch=main");
  commit(w, "Begin", base);
  w.git("switch", "--create", "topic");
  for (const [message, files] of Object.entries(commits)) commit(w, message, files);
  return w;
}

const each = (names, text) => Object.fromEntries(names.map((name) => [name, text(name)]));
const changed = (name) => numbered(40).replace("line 20\n", `new in ${name}\n`);

test("a branch of 30 files is read over two rounds, with a rebase between", async (t) => {
  const w = branch(world(t), each(NAMES, () => numbered(40)), { "Change them all": each(NAMES, changed) });
  const nvim = await startNeovim(w);
  nvim.command("Countersign review");
  await nvim.choose(/.*main/);
  for (const [at, name] of NAMES.entries()) {
    // A command that is typed out needs no pause before it, which keeps this test short.
    const byKey = at < 8;
    await nvim[byKey ? "read" : "see"](new RegExp(`line 20 .*new in ${name}[^]* ${30 - at} of 30 files left`));
    if (name === "f07.txt") {
      nvim.type("c");
      await nvim.answer("Add a comment", "Say it better.");
      await nvim.read("Say it better.");
    }
    nvim.type(byKey ? "y" : ":Countersign keep\n");
  }
  await nvim.see(/Read, changed[^]* 0 of 30 files left[^]*✓ M .*f30\.txt/);
  nvim.type("f");
  await nvim.choose(/Request changes in review v1$/);
  await nvim.gone("files left");

  commit(w, "Answer the review", { "f07.txt": changed("f07.txt").replace("new in", "better in") });
  w.git("switch", "main");
  commit(w, "A colleague's work", each(NAMES, () => `by a colleague\n${numbered(40)}`));
  w.git("switch", "topic");
  w.git("rebase", "main");
  nvim.command("Countersign review main");
  await nvim.read(/new in f07\.txt .*better in f07\.txt[^]*Say it better\.[^]* 1 of 30 files left · round 2/);
  nvim.type("w");
  await nvim.see(/line 20 .*better in f07\.txt[^]*whole diff/);
  nvim.type("o");
  await nvim.see(/# Review v2[^]*Answer the review/);
  nvim.command("quit");
  await nvim.read("whole diff");
  nvim.type("y");
  await nvim.see(" 0 of 30 files left");
  nvim.type("f");
  await nvim.choose(/Approve review v2$/);
  await nvim.gone("files left");

  nvim.command("Countersign review");
  await nvim.choose(/.*v1/);
  await nvim.see("# Review v1");
});

for (const version of ["nvim", "nvim-oldest"]) {
  test(`${version}: a range is stepped through by commit, and takes comments on what is not on disk`, async (t) => {
    const w = branch(world(t), { "a.txt": `one\n${KEPT}gone\n` }, { First: { "a.txt": `two\n${KEPT}` }, Second: { "a.txt": `three\n${KEPT}`, "b.txt": "new file\n" } });
    w.git("switch", "main");
    const nvim = await startNeovim(w, { version });
    nvim.command("Countersign review");
    const [, other] = await nvim.see(/^(\d+): Another revision or range/m);
    nvim.type(`${other}\nmain..topic\n`);
    await nvim.see(/one .*three[^]*2 of 2 files left/);
    nvim.type(">");
    await nvim.see(/one .*two[^]*commit 1 of 2: First/);
    nvim.type("c");
    await nvim.answer("Add a comment", "Why two?");
    await nvim.see(/two.*\n.*\n.*Why two\?/);
    nvim.type("nc");
    await nvim.answer("Add a comment", "Why remove it?");
    await nvim.see(/gone.*\n.*\n.*Why remove it\?/);
    nvim.type(">");
    await nvim.see(/two .*three[^]*commit 2 of 2: Second/);
    nvim.type("=");
    await nvim.read(/one .*three/);
    nvim.type("Y");
    await nvim.see(/new file[^]*1 of 2 files left[^]*✓ M .*a\.txt/);
    nvim.type("u");
    await nvim.see("2 of 2 files left");
    assert.match(w.ok("send"), /a\.txt[^]*two[^]*Why two\?[^]*gone[^]*Why remove it\?/);
    assert.deepEqual([w.read("a.txt"), nvim.lua("vim.v.errmsg")], [`one\n${KEPT}gone\n`, ""]);
  });
}

test("a file that changes while the review is open is shown before the approval counts", async (t) => {
  const w = branch(world(t), { "a.txt": "old\n" }, { Change: { "a.txt": "harmless\n" } });
  const nvim = await startNeovim(w);
  const review = w.start("review", "--diff", "main");
  await nvim.waiting();
  nvim.command("Countersign next");
  await nvim.read(/old .*harmless/);
  nvim.type("y");
  await nvim.see("0 of 1 file left");
  nvim.type("f");
  await nvim.see("Type number");
  w.write("a.txt", "harmful\n");
  await nvim.choose(/Approve review v1$/);
  await nvim.see(/changed after it was shown: a\.txt[^]*Press ENTER/);
  nvim.press("Escape");
  await nvim.see(/harmless .*harmful[^]*1 of 1 file left/);
  nvim.type("f");
  await nvim.choose("Approve review v1 (1 file unread)");
  assert.equal((await review.done).status, 0);
});

test("files that did not change are listed, and each is shown whole", async (t) => {
  const w = world(t, { "a.md": numbered(20), "b.md": "About b\n" });
  const nvim = await startNeovim(w);
  w.ok("review", "a.md", "b.md", "--no-wait");
  await nvim.waiting();
  nvim.command("Countersign next");
  await nvim.read(/line 1 *\n[^]*line 20[^]*2 of 2 files left/);
  nvim.type("y");
  await nvim.see(/About b[^]*1 of 2 files left/);
});

test("a walk through the changes moves the screen from stop to stop", async (t) => {
  const { replies, release } = tour();
  const { w } = await site(t, {}, replies);
  branch(w, { "limits.py": "# In seconds.\nMOST = 5\n", "retry.py": "" }, { "Back off": FILES });
  const nvim = await startNeovim(w, { columns: 160 });
  nvim.command("Countersign review main");
  await nvim.see(/MOST = 5 .*MOST = 60/);
  nvim.type("W");
  await nvim.see(/retry\.py +hunk 1 of 1[^]*def pause/);
  await nvim.see("The pause doubles");
  release();
  await nvim.see(/MOST = 5 .*MOST = 60/);
  await nvim.read("Answered by the model");
  nvim.type("y");
  await nvim.see(/1 of 2 files left[^]*✓ M .*limits\.py/);
});

test("an installed ACP agent is offered for the walk, and can be named", async (t) => {
  const w = world(t);
  w.write(`${w.countersignHome}/config.toml`, scriptedAgent(w, "guide", [(agent) => agent.say("Begin with the limit.")]));
  branch(w, { "limits.py": "MOST = 5\n" }, { "Back off": { "limits.py": "MOST = 60\n" } });
  const nvim = await startNeovim(w, { columns: 160 });
  nvim.command("Countersign review main");
  await nvim.see(/MOST = 5 .*MOST = 60/);
  nvim.type("W");
  await nvim.choose("Walk me through this, with guide");
  await nvim.see("Begin with the limit.");
  nvim.command("Countersign walk --agent=absent");
  await nvim.see("no agent absent");
});
