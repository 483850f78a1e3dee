import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { numbered, proposeTexts, startNeovim } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

for (const version of ["nvim", "nvim-oldest"]) {
  test(`${version}: an edit joins unsaved typing, which is not saved`, async (t) => {
    const w = world(t, { "a.txt": "a\nb\n" });
    const nvim = await startNeovim(w, { version, files: ["a.txt"] });
    const id = proposeTexts(w, { "a.txt": "a\nB\n" });
    await nvim.see("hunk 1 · waiting");
    nvim.type("Omine");
    nvim.normal();
    await nvim.see(/mine.*\n.*a.*\n- b.*\n.*B/);
    nvim.type("G:Countersign approve\n");
    await nvim.until(() => nvim.text() === "mine\na\nB\n");
    assert.deepEqual([w.read("a.txt"), nvim.modified()], ["a\nb\n", true]);
    await nvim.until(() => w.ok("show", id).includes("approved"));
    nvim.type("u");
    await nvim.until(() => nvim.text() === "mine\na\nb\n");
  });

  test(`${version}: saving and closing a diff approve nothing, and an edited one is written as edited`, async (t) => {
    const w = world(t, { "a%{1}.txt": "timeout=10\r\n# vim: set tabstop=3 :\r\n" });
    const nvim = await startNeovim(w, { version, init: "vim.o.modeline = true" });
    proposeTexts(w, { "a%{1}.txt": "timeout=30\r\n# vim: set tabstop=3 :\r\n" });
    await nvim.see("(:Countersign next)");
    nvim.command("Countersign diff");
    await nvim.see(/^ a%\{1\}\.txt .*yours to edit.*\n.*timeout=10 .*timeout=30$/m);
    assert.equal(nvim.lua("vim.bo.tabstop"), 8);
    nvim.command("wq");
    await nvim.gone("timeout=10");
    assert.equal(w.json("pending").length, 1);

    nvim.command("Countersign diff");
    await nvim.see("timeout=30");
    nvim.type("f3r6:w\n");
    await nvim.see("timeout=60");
    assert.match(w.read("a%{1}.txt"), /timeout=10/);
    nvim.command("Countersign approve");
    await nvim.gone("yours to edit");
    assert.equal(w.read("a%{1}.txt"), "timeout=60\r\n# vim: set tabstop=3 :\r\n");
    assert.deepEqual([w.json("pending"), nvim.lua("vim.fn.tabpagenr('$')"), nvim.lua("vim.v.errmsg")], [[], 1, ""]);
  });

  test(`${version}: clean buffers follow changed, new and deleted files with no question, and keep their view`, async (t) => {
    const w = world(t, { "a.txt": numbered(200), "old.txt": "old\n" });
    const files = ["-O", "a.txt", "new.txt", "old.txt"];
    const nvim = await startNeovim(w, { version, files, init: "vim.o.autoread = false" });
    nvim.type("100Gzz");
    await nvim.see("line 100");
    const row = nvim.lua("vim.fn.winline()");
    const id = proposeTexts(w, { "a.txt": `top\nmore\n${numbered(200)}`, "new.txt": "new\n", "old.txt": null });
    w.ok("approve", id);
    await nvim.until(() => nvim.text("a.txt").startsWith("top\n") && nvim.text("new.txt") + nvim.text("old.txt") === "new\n\n");
    assert.deepEqual([nvim.place(), nvim.lua("vim.fn.winline()")], ["a.txt:102", row]);
    w.ok("undo");
    await nvim.until(() => nvim.text("a.txt") === numbered(200) && nvim.text("new.txt") + nvim.text("old.txt") === "\nold\n");
    assert.deepEqual([nvim.place(), nvim.lua("vim.v.errmsg"), nvim.lua("vim.o.autoread")], ["a.txt:100", "", false]);
  });
}

test("changed words are marked, and a long proposed line is shown whole", async (t) => {
  const w = world(t, { "a.txt": "let size = compute(width);\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"], columns: 60 });
  proposeTexts(w, { "a.txt": `let size = compute(height);\n${"x".repeat(150)}THE_END\n` });
  await nvim.see("THE_END");
  const marks = nvim.lua(`vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_get_namespaces().countersign, 0, -1, { details = true })`);
  const [, , start, { end_col }] = marks.find((mark) => mark[3].hl_group === "CountersignRemovedWord");
  assert.equal(nvim.text().slice(start, end_col), "width");
  const added = marks.find((mark) => mark[3].virt_lines)[3].virt_lines[0];
  assert.deepEqual(added.filter((chunk) => chunk[1] === "CountersignAddedWord").map((chunk) => chunk[0]), ["height"]);

  nvim.command("Countersign inline");
  await nvim.gone("THE_END");
  await nvim.see(/^W let size/m);
  nvim.type("K");
  await nvim.see("+let size = compute(height);");
});

test("next, the quickfix list and the diff go through a proposal's files", async (t) => {
  const w = world(t, { "a.txt": numbered(20), "b.txt": numbered(20) });
  const init = `
    vim.keymap.set("n", "]w", "<Plug>(countersign-next)")
    vim.keymap.set("n", "[w", "<Plug>(countersign-previous)")
    vim.api.nvim_create_autocmd("User", { pattern = "CountersignWaiting", callback = function(event)
      vim.g.told = (vim.g.told or "") .. event.data.proposal.id
    end })`;
  const nvim = await startNeovim(w, { files: ["a.txt"], init });
  const changed = numbered(20).replace("line 3\n", "third\n").replace("line 18\n", "");
  const id = proposeTexts(w, { "a.txt": changed, "b.txt": changed, "c.txt": "created\n" });
  await nvim.see("(:Countersign next)");
  for (const [keys, place] of [["]w", "a.txt:3"], ["]w", "a.txt:18"], ["]w", "b.txt:3"], ["[w", "a.txt:18"]]) {
    nvim.type(keys);
    await nvim.until(() => nvim.place() === place);
  }
  nvim.command("Countersign approve --file");
  await nvim.until(() => nvim.place() === "b.txt:3");
  assert.equal(w.read("a.txt"), changed);

  nvim.command("Countersign pending");
  await nvim.see(/b\.txt\|3\|.*\n.*b\.txt\|18\|/);
  nvim.command("cclose | Countersign diff");
  await nvim.see(/b\.txt.*hunk 1 of 2[^]*2 files.*\n M +\+1 +-2 +b\.txt.*\n A +\+1 +c\.txt/);
  nvim.type("]w]w");
  await nvim.see(/create c\.txt.*\n.*created/);
  nvim.command("Countersign deny");
  await nvim.gone("created");
  await nvim.until(() => nvim.lua("#vim.fn.getqflist()") === 2);
  await nvim.see("third");
  nvim.command("Countersign approve --all");
  await nvim.until(() => nvim.lua("#vim.fn.getqflist()") === 0);
  assert.deepEqual([w.read("b.txt"), w.exists("c.txt"), nvim.lua("vim.g.told")], [changed, false, id]);
});

test("many hunks are listed by file in the plan window, where a click goes to one and a key decides one", async (t) => {
  const names = ["a", "b", "c", "d", "e"].map((name) => `${name}.txt`);
  const w = world(t, Object.fromEntries(names.map((name) => [name, numbered(20)])));
  const changed = numbered(20).replace("line 3\n", "third\n").replace("line 18\n", "");
  proposeTexts(w, Object.fromEntries(names.map((name) => [name, changed])));
  const nvim = await startNeovim(w, { init: "vim.o.mousetime = 60000" });
  nvim.command("Countersign plan");
  const rows = (await nvim.see("change e.txt +1 -2")).split("\n");
  const row = rows.findIndex((line) => line.includes("change b.txt")) + 1;
  nvim.type(`\x1b[<0;90;${row}M\x1b[<0;90;${row}m`.repeat(2));
  await nvim.until(() => nvim.place() === "b.txt:3");
  nvim.type(":Countersign plan\na");
  await nvim.until(() => nvim.text("b.txt") === changed);
  assert.deepEqual(names.filter((name) => w.read(name) === changed), ["b.txt"]);
});

test("files as people save them keep their bytes, and their buffers stay clean", async (t) => {
  const files = { "bom.txt": "\xEF\xBB\xBFa\r\nold\r\nc", "latin.txt": "caf\xE9\nold\n", "mixed.txt": "a\r\nold\nc\n", "real.txt": "a\nold\n" };
  const w = world(t, Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text, "latin1")])));
  fs.symlinkSync("real.txt", w.path("link.txt"));
  const nvim = await startNeovim(w);
  for (const [name, text] of Object.entries(files)) {
    nvim.command(`edit ${name.replace("real", "link")}`);
    await nvim.until(() => nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })") === 1 && nvim.text().includes("old"));
    const wanted = Buffer.from(text.replace("old", "fresh"), "latin1");
    proposeTexts(w, { [name]: wanted });
    await nvim.see(/^- old.*\n\+ fresh/m);
    nvim.type("2G:Countersign approve\n");
    await nvim.until(() => nvim.text().includes("fresh"));
    assert.deepEqual([w.bytes(name), nvim.modified()], [wanted, false], name);
  }
});

test("a proposal leaves the command-line window and its typing alone", async (t) => {
  const w = world(t, { "a.txt": "old\n", "b.txt": "b\n" });
  const nvim = await startNeovim(w, { files: ["-O", "a.txt", "b.txt"] });
  nvim.type("q:iecho 6");
  await nvim.see("echo 6");
  const id = proposeTexts(w, { "a.txt": "fresh\n", "b.txt": null });
  await nvim.see("+ fresh");
  w.ok("approve", id);
  await nvim.gone("+ fresh");
  nvim.type(" * 7\n");
  await nvim.until(() => nvim.text("a.txt") + nvim.text("b.txt") === "fresh\n\n");
  assert.deepEqual([nvim.lua("vim.v.errmsg"), nvim.lua(`vim.fn.histget(":")`)], ["", "echo 6 * 7"]);
  nvim.press("C-w", "l", "u");
  await nvim.until(() => nvim.text("b.txt") === "b\n");
});

test("a review is reached from its notice, and its decision carries the comments", async (t) => {
  const w = world(t, { "plan.md": "# Plan\n\nDrop the table.\n" });
  const nvim = await startNeovim(w);
  const review = w.start("review", "plan.md");
  await nvim.see(/Review: .*\(:Countersign next\)/);
  nvim.command("Countersign next");
  await nvim.see("Drop the table.");
  nvim.type("G:Countersign comment Back it up first.\n");
  await nvim.see("Unsent draft");
  nvim.command("Countersign deny");
  await nvim.choose(/Request changes in review \w+$/);
  const { status, stdout } = await review.done;
  assert.equal(status, 1);
  assert.match(stdout, /Drop the table\.[^]*Back it up first\./);
});

test("lines that are only put in are marked as such, without colours too", async (t) => {
  const w = world(t, { "a.txt": "one\ntwo\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  proposeTexts(w, { "a.txt": "one\nbetween\ntwo\n" });
  await nvim.see(/^ {2}one *\n\+ between/m);
});

for (const [how, file, keyword] of [["a syntax file", "a.py", "return"], ["Tree-sitter", "a.lua", "return"]]) {
  test(`proposed lines have the colours that ${how} gives the file, and line up with it`, async (t) => {
    const [open, close] = file === "a.py" ? ['"""', '"""'] : ["--[[", "]]"];
    const text = (number, word) => `${open}\n${word} in a note\n${close}\n\n\n\n\n\n\n\n\t${keyword} ${number}\n`;
    const w = world(t, { [file]: text(1, "if") });
    const nvim = await startNeovim(w, { files: [file], init: `vim.o.number = true vim.cmd.colorscheme("habamax")` });
    proposeTexts(w, { [file]: text(2, "while") });
    const column = (text) => nvim.screen().split("\n").find((row) => row.includes(text)).indexOf(text);
    await nvim.until(() => column(`${keyword} 1`) === column(`${keyword} 2`));

    /** The colour in which each occurrence of a word is drawn. */
    const inks = (word) => nvim.screen({ colours: true }).split(word).slice(0, -1).map((_, index, parts) => parts.slice(0, index + 1).join("").match(/38;2;[\d;]+/g).at(-1));
    const [[inFile, proposed], [inNote, proposedInNote]] = [inks(keyword), inks("note")];
    assert.deepEqual([proposed, inks("while")[0], proposedInNote], [inFile, inNote, inNote]);
    assert.notEqual(inFile, inNote);
  });
}

test("the menu starts with what fits the cursor, and a decision moves on to the next hunk", async (t) => {
  const w = world(t, { "a.txt": numbered(30), "b.txt": numbered(5) });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  const entries = async () => (await nvim.see("Type number")).match(/(?<=^\d+: ).*/gm);
  nvim.command("Countersign");
  assert.deepEqual(await entries(), ["Add a comment…", "Build, repair or ask…", "Connect an agent…", "Review changes…", "More…"]);
  nvim.type("5\n");
  await nvim.choose("Suggest deleting this");
  await nvim.see("Unsent draft");

  const changed = numbered(30).replace("line 3\n", "three\nmore\nlines\n").replace("line 20\n", "twenty\n");
  proposeTexts(w, { "a.txt": changed, "b.txt": numbered(4) });
  await nvim.see("+ three");
  nvim.type("3G:Countersign\n");
  assert.deepEqual((await entries()).map((entry) => entry.split(" ")[0]), ["Approve", "Deny", "Approve", "Deny", "Add", "Send", "More…"]);
  await nvim.choose("Approve hunk 1:");
  await nvim.until(() => nvim.place() === "a.txt:22" && nvim.text().includes("three"));
  await nvim.see(/^- line 20 *\n\+ twenty/m);
  nvim.command("Countersign! deny");
  await nvim.answer("Deny with a reason", "No.");
  await nvim.until(() => nvim.place() === "b.txt:5");
});
