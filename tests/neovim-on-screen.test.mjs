// A decision acts on what is on the screen, no typing is lost, and every answer can be read.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { complete, plan, shell, site } from "./support/builder.mjs";
import { held } from "./support/model.mjs";
import { numbered, proposeTexts, startNeovim, writeTexts } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const KEYS = `vim.keymap.set("n", "gy", "<Plug>(countersign-approve)")`;
const comments = (w) => w.json("comment", "list");
/** Runs the program as an agent does. */
const asAgent = (w, ...words) => w.ok(words, { env: { COUNTERSIGN_RUN: "r1" } });

test("an edited diff outlives a crash, and is merged with what was saved since", async (t) => {
  const w = world(t, { "a.txt": numbered(20) });
  proposeTexts(w, { "a.txt": numbered(20).replace("line 3\n", "third\n") });
  const first = await startNeovim(w);
  await first.waiting();
  first.command("Countersign diff");
  await first.see("yours to edit");
  first.type("A time");
  await first.until(() => w.ok("-r", "third time", `${w.countersignHome}/prompts`, { program: "grep" }));
  w.write("a.txt", `${numbered(20)}saved\n`);
  process.kill(first.lua("vim.fn.getpid()"), "SIGKILL");

  const second = await startNeovim(w, { files: ["a.txt"] });
  await second.see("+ third");
  second.command("Countersign prompts");
  await second.choose("line 1");
  await second.answer("Approve this version", "");
  await second.see(/^ *third time$[^]*^ *saved$/m);
  assert.equal(w.read("a.txt"), `${numbered(20).replace("line 3\n", "third time\n")}saved\n`);
});

test("what is typed in a diff just before the approval counts, be it only white space", async (t) => {
  const w = world(t, { "a.txt": "old\n" });
  proposeTexts(w, { "a.txt": "new\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  await nvim.waiting();
  nvim.command("Countersign diff");
  await nvim.see("yours to edit");
  nvim.type(">>:Countersign approve\n");
  await nvim.gone("yours to edit");
  assert.equal(w.read("a.txt"), "\tnew\n");
});

test("a plan that is reworded and not saved starts as it reads, and a second key runs no command", async (t) => {
  const { w, newest } = await site(t, {}, [plan("Delete it all", "Tidy"), shell("touch ran"), held(complete())]);
  const nvim = await startNeovim(w, { init: KEYS });
  nvim.command("Countersign build Anything");
  await nvim.waiting();
  nvim.command("Countersign! plan");
  await nvim.see("Delete it all");
  nvim.type(":%s/Delete it all/Delete nothing/\n:Countersign next\n");
  await nvim.read("approve deny");
  nvim.type("aa");
  await nvim.read("│ touch ran");
  await nvim.see("▶ Delete nothing");
  assert.deepEqual([newest().steps[0].title, w.exists("ran")], ["Delete nothing", false]);
});

test("a key that is pressed twice or held down decides one hunk", async (t) => {
  const w = world(t, { "a.txt": numbered(30) });
  const changed = numbered(30).replace(/line (3|13|23)\n/g, "changed $1\n");
  proposeTexts(w, { "a.txt": changed });
  // The repeats come from within Neovim, so that their pace does not depend on this machine's.
  const hold = `vim.api.nvim_create_autocmd("CursorMoved", { callback = function()
    if vim.fn.line(".") == 13 then vim.api.nvim_input("gygy") return true end
  end })`;
  const nvim = await startNeovim(w, { files: ["a.txt"], init: `${KEYS}\n${hold}` });
  await nvim.see("+ changed 3");
  nvim.type("3Ggygy");
  await nvim.until(() => nvim.place() === "a.txt:13");
  await nvim.read(/^ *changed 3$[^]*^\+ changed 13/m);
  assert.equal(w.read("a.txt"), numbered(30).replace("line 3\n", "changed 3\n"));
  nvim.type("gy");
  await nvim.until(() => nvim.place() === "a.txt:23");
});

test("a conflict shows both sides, and is settled in the diff", async (t) => {
  const w = world(t, { "a.txt": "one\nsize = 1\nthree\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  proposeTexts(w, { "a.txt": "one\nsize = 2\nthree\n" });
  await nvim.see("+ size = 2");
  nvim.type("2G$r9:write\n");
  await nvim.see("the file has changed here since");
  nvim.command("Countersign approve");
  await nvim.see(/Conflict[^]*size = 9[^]*size = 2/);
  nvim.command("Countersign approve");
  await nvim.see("marker");
  nvim.type("\n:g/^[<=>|]\\|= [12]/d\n:s/three/size = 11\\rthree/\n:Countersign approve\n");
  await nvim.gone("Conflict");
  assert.equal(w.read("a.txt"), "one\nsize = 9\nsize = 11\nthree\n");
});

test("an approval into unsaved typing says that the file must be saved", async (t) => {
  const w = world(t, { "a.txt": numbered(9) });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  nvim.type("Gddgg");
  proposeTexts(w, { "a.txt": numbered(9).replace("line 1", "first") });
  await nvim.see("+ first");
  nvim.command("Countersign approve");
  await nvim.until(() => nvim.lua(`require("countersign.state").runs[1].status`) === "done");
  await nvim.see("save a.txt so that the agent can see it");
});

test("an undo that conflicts offers to do the rest", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n" });
  writeTexts(w, { "a.txt": "agent's a\n", "b.txt": "agent's b\n" });
  w.write("a.txt", "my a\n");
  const nvim = await startNeovim(w, { files: ["b.txt"] });
  await nvim.see("+ agent's b");
  nvim.command("Countersign undo");
  await nvim.see("╭ Undo run r1");
  nvim.type("\n");
  assert.doesNotMatch(await nvim.see("cannot undo"), /--skip/);
  await nvim.choose("Do the rest, and leave as it is: a.txt");
  await nvim.gone("agent's b");
  assert.deepEqual([w.read("a.txt"), w.read("b.txt")], ["my a\n", "b\n"]);
});

test("threads, and a comment that is being typed, stay on their lines while a program rewrites the file", async (t) => {
  const w = world(t, { "a.txt": numbered(24) });
  for (const line of [8, 12]) w.ok("comment", "add", "a.txt", "--at", line, "-m", `About ${line}`);
  const nvim = await startNeovim(w, { files: ["a.txt"], rows: 44 });
  await nvim.see("About 12");
  nvim.type("16G:Countersign comment\n");
  await nvim.see("╭ Add a comment");
  nvim.type("About");
  writeTexts(w, { "a.txt": `import\n${numbered(24).replace("line 23", "late")}` });
  await nvim.see("+ import");
  await nvim.answer("Add a comment", " 16");
  const onTheirLines = /line 8\n.*\n.*About 8 *\n[^]*line 12\n.*\n.*About 12 *\n[^]*line 16\n.*\n.*About 16/;
  await nvim.see(onTheirLines);
  w.ok("-i", "-e", "3d", "-e", "s/line 21/other/", "a.txt", { program: "sed" });
  nvim.command("checktime");
  await nvim.see("other");
  await nvim.see(onTheirLines);
});

test("a reply and a comment are still taken after the agent has resolved the thread and renamed the file", async (t) => {
  const w = world(t, { "a.txt": numbered(20) });
  const id = w.ok("comment", "add", "a.txt", "--at", "2", "-m", "Why?");
  w.ok("send");
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  await nvim.see("Why?");
  nvim.type("2G:Countersign reply\n");
  await nvim.see("╭ Reply");
  asAgent(w, "comment", "resolve", id);
  await nvim.gone("Why?");
  await nvim.answer("Reply", "Not yet.");
  await nvim.see(/Why\?.*\n.*You · unsent.*\n.*Not yet\./);

  nvim.type("9G:Countersign comment\n");
  await nvim.see("╭ Add a comment");
  w.ok("exec", "--", "mv", "a.txt", "b.txt");
  await nvim.answer("Add a comment", "Nine.");
  nvim.command("edit b.txt");
  await nvim.see(/line 9\n.*\n.*Nine\./);
});

test("an agent's answer stays until it is dismissed, and resolved comments are listed and reopened", async (t) => {
  const w = world(t, { "a.txt": "one\ntwo\n" });
  const [onLine, onAll] = [["a.txt", "--at", "1"], []].map((place) => w.ok("comment", "add", place, "-m", `Change ${place[0] ?? "it all"}.`));
  w.ok("send");
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  await nvim.see("Change a.txt.");
  asAgent(w, "comment", "reply", onLine, "-m", "I will not change this.");
  asAgent(w, "comment", "resolve", onLine);
  await nvim.see(/↳ Agent.*\n.*I will not change this\..*\n.*resolve dismisses this/);
  nvim.command("Countersign resolve");
  await nvim.gone("↳ Agent");

  asAgent(w, "comment", "reply", onAll, "-m", "All of it\nis done.");
  await nvim.see(`The agent answered ${onAll}`);
  nvim.command("Countersign next comment");
  await nvim.see(/Change it all\..*\n.*↳ Agent.*\n.*All of it.*\n.*is done\./);

  nvim.command("Countersign comments --resolved");
  await nvim.see(new RegExp(`^${onLine}\\|.*Change a\\.txt`, "m"));
  nvim.type("\n:Countersign reopen\n");
  await nvim.see(`Reopened ${onLine}`);
  nvim.command("edit a.txt");
  await nvim.see(/one\n.*Sent comment.*\n.*Change a\.txt\./);
});

test("a suggestion is edited as code, and a comment can be made on a proposed line", async (t) => {
  const w = world(t, { "a.py": "size = 1\nname = 'a'\n" });
  w.ok("comment", "add", "a.py", "--at", "1", "--suggest", "size = 2");
  const nvim = await startNeovim(w, { files: ["a.py"] });
  await nvim.see("+ size = 2");
  nvim.command("Countersign edit");
  await nvim.see(/╭ Edit suggestion.*\n.*size = 2/);
  assert.equal(nvim.lua("vim.bo.filetype"), "python");
  await nvim.answer("Edit suggestion", "A0");
  await nvim.see("┃ + size = 20");

  proposeTexts(w, { "a.py": "size = 1\nname = 'b'\n" });
  await nvim.waiting();
  nvim.command("Countersign diff");
  await nvim.see("yours to edit");
  nvim.command("Countersign comment");
  await nvim.answer("Add a comment", "Why b?");
  await nvim.see(/name = 'a'.*name = 'b'.*\n.*Unsent draft comment.*\n.*Why b\?/);

  // A diff that is edited stays as it is when its file changes.
  nvim.type("A  # mine");
  nvim.normal();
  await nvim.see("# mine");
  w.write("a.py", "import os\nsize = 1\nname = 'a'\n");
  nvim.command("Countersign comment And this?");
  assert.equal((await w.until(() => comments(w).find(({ body }) => body === "And this?"))).quote, "name = 'a'");
});

test("undo means the newest run that changed something in the work tree in view", async (t) => {
  const w = world(t, { "a.txt": "one\n", "../other/b.txt": "one\n" });
  for (const cwd of [".", "../other"]) w.git("init", "--quiet", { cwd });
  w.ok("approve", proposeTexts(w, { "a.txt": "two\n" }));
  w.ok("exec", "--", "true");
  w.ok("exec", "--", "sh", "-c", "echo two > b.txt", { cwd: "../other" });
  const nvim = await startNeovim(w, { files: ["-o", "a.txt", "../other/b.txt"] });
  await nvim.until(() => nvim.lua(`#require("countersign.state").runs`) === 3);
  nvim.command("Countersign undo");
  await nvim.see("Undid run r1");
  assert.deepEqual([w.read("a.txt"), w.read("../other/b.txt")], ["one\n", "two\n"]);
});

test("a comment on a deleted file can still be read, a resolved draft comes back, and so does an undone suggestion", async (t) => {
  const w = world(t, { "a.txt": "one\n", "b.txt": "colour\n" });
  w.ok("comment", "add", "a.txt", "--at", "1", "-m", "On a.");
  w.ok("comment", "add", "b.txt", "--at", "1", "--suggest", "color");
  const nvim = await startNeovim(w, { files: ["b.txt"] });
  await nvim.see("┃ + color");
  for (const [away, back] of [["resolve", "reopen"], ["apply", "undo"]]) {
    nvim.command(`Countersign ${away}`);
    await nvim.gone("┃ + color");
    if (away === "apply") await nvim.until(() => nvim.text() === "color\n");
    nvim.command(`Countersign ${back}`);
    if (back === "reopen") await nvim.choose(/.*color/);
    await nvim.see(/colour\n.*Unsent draft suggestion/);
  }
  nvim.command("Countersign apply");
  await nvim.until(() => nvim.text() === "color\n");
  await nvim.gone("┃ + color");
  nvim.type("u");
  await nvim.see(/colour\n.*Unsent draft suggestion/);
  fs.rmSync(w.path("a.txt"));
  await nvim.until(() => nvim.lua(`require("countersign.state").comments[1].listed or require("countersign.state").comments[2].listed`));
  nvim.command("Countersign next comment");
  await nvim.see(/On files that are gone[^]*> one.*\n.*On a\./);
  assert.deepEqual([comments(w).length, nvim.lua("vim.v.errmsg")], [2, ""]);
});

test("a review that ends names the drafts that it leaves behind, in full", async (t) => {
  const w = world(t, { "plan.md": "# Plan\n", "other.txt": "one\n" });
  w.ok("comment", "add", "other.txt", "--at", "1", "-m", "Elsewhere.");
  const nvim = await startNeovim(w, { files: ["plan.md"], columns: 50 });
  const review = w.start("review", "plan.md");
  await nvim.see("under review");
  nvim.command("Countersign approve");
  await nvim.see("Type number");
  nvim.type("1\n");
  await nvim.until(() => /approved.*draft.*other\.txt/.test(nvim.screen().replaceAll("\n", "")));
  assert.equal((await review.done).status, 0);
});

test("an action from a picker that stayed open while the file was reloaded lands on no other line", async (t) => {
  const w = world(t, { "a.txt": numbered(9) });
  const picker = `vim.ui.select = function(items, options, choose)
    _G.pick = function(title) choose(vim.iter(items):find(function(item) return vim.startswith(options.format_item(item), title) end)) end
    print("The picker is open")
  end`;
  const nvim = await startNeovim(w, { files: ["a.txt"], init: picker });
  async function pickLate(keys, top, title) {
    nvim.type(`/line 5\n${keys}`);
    await nvim.see("The picker is open");
    writeTexts(w, { "a.txt": `${top}\n${w.read("a.txt")}` });
    await nvim.see(`+ ${top}`);
    nvim.command(`lua pick("${title}")`);
  }
  await pickLate("gra", "first", "Add a comment…");
  await nvim.answer("Add a comment", "On five.");
  assert.deepEqual(comments(w).map(({ quote }) => quote.trim()), ["line 5"]);
  await pickLate("gra", "second", "Ask about this");
  await nvim.see("the file changed while the menu was open");
  await pickLate(":Countersign\n", "third", "Add a comment…");
  await nvim.answer("Add a comment", "Again.");
  assert.deepEqual(comments(w).map(({ quote }) => quote.trim()), ["line 5", "line 5"]);
});

test("fenced code in a thread keeps its layout and its own colour, and the words after it do not", async (t) => {
  const w = world(t, { "a.txt": numbered(3) });
  const code = `    if (ready) { ${"call(); ".repeat(8)}}`;
  w.ok("comment", "add", "a.txt", "--at", 2, "-m", `Like this:\n\`\`\`js\n${code}\n\n\tdone();\n\`\`\`\nThanks.\n\`\`\`\nnever closed`);
  w.ok("comment", "reply", "c1", "-m", "Plain again.");
  const nvim = await startNeovim(w, { files: ["a.txt"], init: `vim.api.nvim_set_hl(0, "CountersignCode", { fg = "#010203" })` });
  await nvim.see(/┃ ```js *\n.*┃ {5}if \(ready\) \{ (call\(\); ){8}\} *\n.*┃ *\n.*┃ +done\(\);[^]*Plain again/);
  const coloured = nvim.screen({ colours: true }).split("\n").filter((row) => row.includes("38;2;1;2;3m"));
  const words = ["Like this", "if (ready)", "done()", "Thanks", "never closed", "Plain again"];
  assert.deepEqual(words.filter((word) => coloured.some((row) => row.includes(word))), ["if (ready)", "done()", "never closed"]);
});
