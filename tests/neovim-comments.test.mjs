import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { startNeovim } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const comments = (w) => w.json("comment", "list");

for (const version of ["nvim", "nvim-oldest"]) {
  test(`${version}: a thread is made on a selection, edited, sent, answered and resolved`, async (t) => {
    const w = world(t, { "a.txt": 'first\nlet s = "😀é"; bad()\n' });
    const init = `vim.keymap.set("x", "gl", "<Plug>(countersign-comment)")`;
    const nvim = await startNeovim(w, { version, files: ["a.txt"], init });
    nvim.type("jfbvegl");
    await nvim.answer("Add a comment", "Rename it");
    await nvim.see("┃ Rename it");
    assert.deepEqual(comments(w).map(({ quote, body }) => [quote, body]), [["bad", "Rename it"]]);

    nvim.command("Countersign edit");
    await nvim.answer("Edit comment", "A, please.");
    await nvim.see("┃ Rename it, please.");
    nvim.command("Countersign send");
    await nvim.see("Sent 1 comment; the feedback is");
    assert.match(nvim.lua(`vim.fn.getreg('"')`), /a\.txt[^]*Rename it, please\./);
    nvim.command("Countersign reply To good().");
    await nvim.see(/You · unsent.*\n.*To good\(\)\./);
    nvim.command("Countersign resolve");
    await nvim.gone("Rename it");
    assert.deepEqual([comments(w), nvim.lua("vim.v.errmsg")], [[], ""]);
  });

  test(`${version}: a comment in an unnamed buffer follows its text into a file`, async (t) => {
    const w = world(t);
    const nvim = await startNeovim(w, { version });
    nvim.type("ialpha beta\ngamma delta");
    nvim.normal();
    nvim.command("Countersign comment Greek?");
    await nvim.see(/gamma delta.*\n.*Unsent draft/);
    nvim.type("ggyyP");
    await nvim.see(/alpha.*\n.*alpha.*\n.*gamma delta.*\n.*Unsent draft/);
    await nvim.until(() => nvim.lua(`require("countersign.state").comments[1].range.start.line`) === 2);
    assert.equal(nvim.lua("#vim.api.nvim_list_bufs()"), 1);
    nvim.command("write notes.txt");
    await nvim.until(() => comments(w)[0].path === "notes.txt");
    assert.equal(comments(w)[0].start.line, 3);
  });

  test(`${version}: a comment in a renamed buffer is stored on its own line`, async (t) => {
    const w = world(t, { "a.txt": "one\ntwo\nthree\n" });
    const nvim = await startNeovim(w, { version, files: ["a.txt"] });
    await nvim.until(() => nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })") === 1);
    fs.renameSync(w.path("a.txt"), w.path("b.txt"));
    for (const [rename, file] of [["file", "b.txt"], ["saveas", "c.txt"]]) {
      nvim.type(`:silent ${rename} ${file}\nggOtop`);
      nvim.normal();
      nvim.type(`Gk:Countersign comment After ${rename}.\n`);
      const { path, quote } = await nvim.until(() => comments(w).find(({ body }) => body === `After ${rename}.`));
      assert.deepEqual([path, quote], [file, "two"]);
    }
    assert.equal(nvim.lua("vim.v.errmsg"), "");
  });
}

test("text in a prompt survives closing it, and a crash", async (t) => {
  const w = world(t, { "a.txt": "one\ntwo\n" });
  const first = await startNeovim(w, { files: ["a.txt"] });
  first.type("j:Countersign comment\n");
  await first.see("╭ Add a comment");
  first.type("A long");
  first.normal();
  first.type("q");
  await first.see("Your text is kept");
  first.command("Countersign prompts");
  await first.choose("A long");
  await first.see("╭ Add a comment");
  first.type("A thought");
  await first.until(() => w.ok("-r", "A long thought", `${w.countersignHome}/prompts`, { program: "grep" }));
  process.kill(first.lua("vim.fn.getpid()"), "SIGKILL");

  const second = await startNeovim(w);
  await second.see("Text that you typed earlier is kept");
  assert.deepEqual(comments(w), []);
  second.command("Countersign prompts");
  await second.choose("A long thought");
  await second.answer("Add a comment", "");
  assert.deepEqual(comments(w).map(({ quote, body }) => [quote.trim(), body]), [["two", "A long thought"]]);
});

test("two prompts can be open at once", async (t) => {
  const w = world(t, { "a.txt": "one\n" + "\n".repeat(10) + "two\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  nvim.command("Countersign comment");
  await nvim.see("╭ Add a comment");
  nvim.type("First");
  nvim.normal();
  nvim.press("C-w", "p", "G");
  nvim.command("Countersign question");
  await nvim.answer("Ask the agent a question", "Second");
  nvim.press("C-w", "w");
  await nvim.answer("Add a comment", "");
  assert.deepEqual(comments(w).map(({ body }) => body), ["First", "Second"]);
});

test("an empty or discarded prompt leaves nothing behind, and a refused one stays open", async (t) => {
  const w = world(t, { "a.txt": "one\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  for (const [typed, key] of [["", "q"], ["Never mind", "Q"]]) {
    nvim.command("Countersign comment");
    await nvim.see("╭ Add a comment");
    nvim.type(typed);
    nvim.normal();
    nvim.type(key);
    await nvim.gone("╭ Add a comment");
    await nvim.until(() => fs.readdirSync(`${w.countersignHome}/prompts`).length === 0);
  }
  nvim.command("Countersign comment");
  await nvim.see("╭ Add a comment");
  nvim.press("C-s");
  await nvim.see("your text is kept");
  assert.match(nvim.screen(), /╭ Add a comment/);
  assert.deepEqual(comments(w), []);
});

test("comments are listed, visited, marked when their text goes, applied and deleted", async (t) => {
  const w = world(t, { "a.txt": "keep this line\nMarta was here\n", "b.txt": "x\ncolour = 1\n" });
  w.ok("comment", "add", "a.txt", "--quote", "Marta was here", "-m", "Who?");
  const nvim = await startNeovim(w, { files: ["b.txt"] });
  nvim.type("j:Countersign suggest\n");
  await nvim.answer("Suggest a replacement", "fux");
  await nvim.see("┃ + color = 1");
  nvim.command("Countersign comments");
  await nvim.see(/a\.txt\|2.*Who\?.*\nb\.txt\|2.*color = 1/);
  nvim.command("cclose | Countersign apply");
  await nvim.until(() => nvim.text() === "x\ncolor = 1\n");

  nvim.command("Countersign next comment");
  await nvim.until(() => nvim.place() === "a.txt:2");
  nvim.type("dd");
  await nvim.see(/unanchored.*\n.*> Marta was here.*\n.*Who\?.*\n.*keep this line/);
  nvim.command("Countersign delete");
  await nvim.gone("┃ Who?");
  assert.deepEqual(comments(w), []);
});

test("below a CR inside a line, no comment is stored and no edit is made on the wrong line", async (t) => {
  const w = world(t, { "a.txt": "one\rstill one\ntwo\nthree\nfour\nfive\n" });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  nvim.type("5G:Countersign comment On five.\n");
  await nvim.see("line 1 has a CR inside it");
  assert.deepEqual(comments(w), []);
  nvim.type("2GA typed");
  nvim.normal();
  await nvim.see("two typed");
  await w.start("exec", "--", "sed", "-i", "s/four/FOUR/", "a.txt").done;
  await nvim.see("unread · r1");
  assert.equal(nvim.text(), "one\rstill one\ntwo typed\nthree\nfour\nfive\n");
});
