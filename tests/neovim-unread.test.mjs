// Reading what agents wrote: in the files, and in the screen of changed files.
import assert from "node:assert/strict";
import { test } from "node:test";
import { agent } from "./support/agents.mjs";
import { call } from "./support/model.mjs";
import { numbered, startNeovim, writeTexts } from "./support/neovim.mjs";
import { world } from "./support/world.mjs";

const CHANGED = numbered(40).replace("line 3\n", "third\n").replace("line 30\n", "");
const unread = (w) => w.json("unread").map(({ path, hunks }) => `${path} ${hunks.length}`);

for (const version of ["nvim", "nvim-oldest"]) {
  test(`${version}: unread hunks are drawn in their files, where a keep or a revert moves on`, async (t) => {
    const w = world(t, { "a.txt": numbered(40), "b.txt": "b\n" });
    const nvim = await startNeovim(w, { version, files: ["a.txt"] });
    writeTexts(w, { "a.txt": CHANGED, "b.txt": "b\nmore\n" });
    await nvim.see(/^- line 3 *\n\+ third *\n.*unread · r1/m);
    assert.equal(nvim.lua(`require("countersign").status()`), "2 unread");
    nvim.type(":Countersign next\n:Countersign revert Leave three.\n");
    await nvim.until(() => nvim.place() === "a.txt:29");
    await nvim.see(/line 29 *\n- line 30/);
    nvim.command("Countersign keep");
    await nvim.until(() => nvim.place() === "b.txt:2");
    assert.deepEqual([w.read("a.txt"), unread(w)], [numbered(40).replace("line 30\n", ""), ["b.txt 1"]]);

    nvim.command("Countersign keep");
    await nvim.gone("+ more");
    // The pinned 0.11 lacks the Markdown parser that Neovim's hover needs.
    if (version === "nvim") {
      nvim.type("K");
      await nvim.see(/wrote this line .* in run r1 · read/);
    }
    nvim.command("Countersign take-back");
    await nvim.see("+ more");
    assert.equal(nvim.lua("vim.v.errmsg"), "");
  });

  test(`${version}: the screen lists the files, shows the real one, and takes comments on both sides`, async (t) => {
    const w = world(t, { "a.txt": numbered(40), "gone.txt": "was here\n" });
    writeTexts(w, { "a.txt": CHANGED, "gone.txt": null, "logo.png": "\0\x01" });
    const nvim = await startNeovim(w, { version });
    await nvim.see("(:Countersign unread)");
    nvim.command("Countersign unread");
    await nvim.see(/line 3 .*third[^]*3 of 3 files left.*\n M +\+1 +-2 +a\.txt +2 hunks.*\n D +-1 +gone\.txt.*\n A +logo\.png .*binary/);
    assert.doesNotMatch(nvim.screen(), /approve|deny/i);

    nvim.type("c");
    await nvim.answer("Add a comment", "On the new side.");
    await nvim.see(/On the new side\..*\n.*line 4 .*line 4/);
    nvim.type("nc");
    await nvim.answer("Add a comment", "On the old side.");
    await nvim.see(/line 30.*\n.*old side.*\n.*On the old side\..*\n.*line 31 .*line 31/);
    nvim.type("j");
    await nvim.see("was here");
    nvim.type("c");
    await nvim.answer("Add a comment", "Why delete it?");
    assert.match(w.ok("send"), /third[^]*On the new side\.[^]*old line 30[^]*On the old side\.[^]*gone\.txt[^]*was here[^]*Why delete it\?/);

    nvim.type("k");
    await nvim.see("third");
    nvim.type("\nccmy own");
    await nvim.see(/M +-1 +a\.txt/);
    nvim.type(" words");
    nvim.normal();
    nvim.command("write");
    await nvim.until(() => w.read("a.txt") === CHANGED.replace("third", "my own words"));
    nvim.command("tabclose | edit a.txt");
    nvim.type("G");
    await nvim.see("- line 30");
    assert.deepEqual(nvim.lua("{ vim.wo.diff, vim.wo.winbar, vim.wo.foldmethod, vim.v.errmsg }"), [false, "", "manual", ""]);
  });
}

test("the list's keys act on the row that has the cursor, once it has been shown", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n" });
  writeTexts(w, { "a.txt": "new a\n", "b.txt": "new b\n", "c.txt": "new c\n" });
  const nvim = await startNeovim(w);
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.read("new a");
  nvim.type("jx");
  await nvim.read(/new b[^]*not shown yet/);
  assert.equal(unread(w).length, 3);
  nvim.type("xxx");
  await nvim.read(/new c[^]*2 of 3 files left/);
  assert.deepEqual(["a.txt", "b.txt", "c.txt"].map((file) => w.read(file)), ["new a\n", "b\n", "new c\n"]);
  nvim.type("u");
  await nvim.see("3 of 3 files left");
});

test("a move in the list holds when news from the server comes at the same moment", async (t) => {
  const w = world(t, { "a.txt": "a\n", "b.txt": "b\n" });
  writeTexts(w, { "a.txt": "new a\n", "b.txt": "new b\n" });
  const nvim = await startNeovim(w, { init: `vim.keymap.set("n", "J", "<Cmd>doautocmd User CountersignUnread<CR>j")` });
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.see("new a");
  nvim.type("J");
  await nvim.see("new b");
});

test("a hunk that an agent rewrites under the cursor is shown anew, and a key at that moment keeps nothing", async (t) => {
  const w = world(t, { "a.txt": "old\n" });
  writeTexts(w, { "a.txt": "harmless\n" });
  const nvim = await startNeovim(w);
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.read("harmless");
  nvim.command(`au User CountersignUnread call nvim_input("y")`);
  await nvim.see("nvim_input");
  writeTexts(w, { "a.txt": "harmful\n" });
  await nvim.read(/old .*harmful/);
  assert.deepEqual(unread(w), ["a.txt 1"]);
  nvim.type("y");
  await nvim.see("Nothing is unread");
});

test("a long removal is shown from its start, and the screen opens again after its windows were split", async (t) => {
  const w = world(t, { "a.txt": numbered(200) });
  writeTexts(w, { "a.txt": numbered(150).replace(numbered(60), "") });
  const nvim = await startNeovim(w);
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.read(/^▌ line 1 [^]*^▌ line 20 /m);
  nvim.type("y");
  await nvim.see(/^▌ line 151 [^]*^▌ line 170 /m);
  nvim.press("C-f", "C-f");
  await nvim.see(/^▌ line 200 /m);
  nvim.type(":split\n:Countersign plan\n:Countersign unread\n");
  await nvim.see(/^▌ line 151 /m);
  assert.deepEqual(nvim.lua("{ vim.fn.tabpagenr('$'), vim.fn.winnr('$'), vim.v.errmsg }"), [2, 3, ""]);
});

test("a deletion is decided from its empty side too", async (t) => {
  const w = world(t, { "a.txt": "gone\n" });
  writeTexts(w, { "a.txt": null });
  const nvim = await startNeovim(w);
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.read(/^▌ gone/m);
  nvim.type("\nx");
  await nvim.gone("left");
  assert.equal(w.read("a.txt"), "gone\n");
});

test("a secret is named, and neither shown nor stored", async (t) => {
  const w = world(t, { ".env": "PASSWORD=correct-horse\n" });
  w.ok("exec", "--", "sh", "-c", "echo DEBUG=1 >> .env");
  const nvim = await startNeovim(w);
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.see(/hunk 1 of 1.*holds secrets/);
  assert.doesNotMatch(nvim.screen(), /correct-horse/);
  assert.equal(w.run("-rl", "correct-horse", w.countersignHome, { program: "grep" }).stdout, "");
});

test("going back to before a run undoes it and all later ones", async (t) => {
  const w = world(t, { "a.txt": "zero\n" });
  for (const text of ["one\n", "two\n", "three\n"]) writeTexts(w, { "a.txt": text });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  await nvim.see("+ three");
  nvim.command("Countersign plan r2");
  await nvim.see("Other runs");
  nvim.type(".");
  await nvim.choose("Go back to before");
  await nvim.answer("Undo run r2", "");
  await nvim.see("+ one");
  assert.equal(w.read("a.txt"), "one\n");
});

test("five turns of Claude Code are read to zero by keyboard", async (t) => {
  const files = { "cart.py": "def total(items):\n    return sum(items)\n", "old.py": "LEGACY = True\n", "notes.md": numbered(20), "package-lock.json": "{}\n" };
  const w = world(t, files);
  const edit = (file, old_string, new_string) => [{ calls: [call("Read", { file_path: w.path(file) })] }, { calls: [call("Edit", { file_path: w.path(file), old_string, new_string })] }];
  const turns = {
    "Add a discount": [...edit("cart.py", "sum(items)", "sum(items) * 0.9"), ...edit("notes.md", "line 2\n", "Discounts\n")],
    "Test it": [{ calls: [call("Write", { file_path: w.path("test_cart.py"), content: "assert total([10]) == 9\n" })] }],
    "Round it": edit("cart.py", "sum(items) * 0.9", "round(sum(items) * 0.9)"),
    "Clean up": [{ calls: [call("Bash", { command: `rm old.py; echo '{"a": 1}' > package-lock.json; echo a > yarn.lock` })] }],
    "Document it": edit("notes.md", "line 18\n", "Nonsense\n"),
  };
  const claude = await agent(t, w, "claude-code", [...Object.values(turns).flatMap((replies) => [...replies, "Done."]), "Understood."]);
  w.write(`${w.countersignHome}/config.toml`, '[hooks]\nmode = "autopilot"\n');
  w.ok("setup", "claude-code");
  const nvim = await startNeovim(w, { files: ["cart.py"] });
  for (const [index, prompt] of Object.keys(turns).entries()) {
    const { status, stderr } = await claude.prompt(prompt, index > 0 ? ["--continue"] : [], "--allowedTools", "Bash").done;
    assert.equal(status, 0, stderr);
  }
  await nvim.see(/^- +return sum\(items\) *\n\+ +return round\(sum\(items\) \* 0\.9\)/m);
  nvim.type("2GK");
  await nvim.see(/claude-code.* wrote this line[^]*Round it/);

  nvim.command("Countersign unread");
  for (const [shown, keys] of [
    [/return sum\(items\) .*round\(sum[^]*6 of 6 files left/, "y"],
    [/notes\.md +hunk 1 of 2[^]*Discounts[^]*5 of 6/, "y"],
    [/notes\.md +hunk 1 of 1[^]*Nonsense/, "r"],
    ["╭ Revert with a reason", "That is not true.\x13"],
    [/LEGACY = True[^]*4 of 6/, "y"],
    [/assert total[^]*3 of 6/, "y"],
    [/"a": 1[^]*2 of 6.*\n.*lock files/i, "y"],
  ]) {
    await nvim.read(shown);
    nvim.type(keys);
  }
  await nvim.see("Nothing is unread");
  w.ok("unread", "--check");
  assert.deepEqual([w.read("notes.md"), nvim.lua("vim.fn.tabpagenr('$')")], [numbered(20).replace("line 2\n", "Discounts\n"), 1]);

  await claude.prompt("Go on", "--continue").done;
  assert.match(claude.model.requests.at(-1).raw, /That is not true\./);
});

test("a decision with a range is refused, and does not act at the cursor", async (t) => {
  const w = world(t, { "a.txt": numbered(40) });
  writeTexts(w, { "a.txt": CHANGED });
  const nvim = await startNeovim(w, { files: ["a.txt"] });
  await nvim.see("+ third");
  for (const name of ["revert", "keep", "approve", "deny"]) {
    nvim.type(`3G:29Countersign ${name}\n`);
    await nvim.see(`${name} takes no range`);
  }
  assert.deepEqual([w.read("a.txt"), unread(w)], [CHANGED, ["a.txt 2"]]);
});
