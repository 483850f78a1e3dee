// Installing the plugin, and starting its server.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { plan } from "./support/builder.mjs";
import { KEY, startModel } from "./support/model.mjs";
import { startNeovim } from "./support/neovim.mjs";
import { repository, world } from "./support/world.mjs";

const PLUGIN = path.join(repository, "neovim");
const filesIn = (folder) => fs.readdirSync(folder, { recursive: true }).filter((name) => !name.startsWith(".")).sort();

async function assertWorks(nvim) {
  nvim.command("Countersign comment Installed.");
  await nvim.see("┃ Installed.");
  nvim.command("help :Countersign-approve");
  await nvim.see("Decides the hunk");
}

test("vim.pack installs it from the repository's root", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  for (const name of ["plugin", "neovim"]) fs.cpSync(path.join(repository, name), w.path(`../origin/${name}`), { recursive: true });
  for (const words of [["init"], ["add", "."], ["commit", "-m", "Plugin"]]) w.git(words, { cwd: "../origin" });
  const init = `vim.pack.add({ "${w.uri("../origin")}" }, { confirm = false })\nvim.o.cmdheight = 6`;
  await assertWorks(await startNeovim(w, { files: ["a.txt"], plugin: false, init }));
});

test("setup installs the whole plugin, which finds the binary without PATH, and removes it again", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  const folder = path.join(w.home, ".local/share/nvim/site/pack/countersign/start/countersign");
  w.ok("setup", "neovim", "--dry-run");
  assert.equal(w.exists(folder), false);
  w.ok("setup", "neovim");
  w.write(`${folder}/lua/countersign/outdated.lua`, "");
  w.ok("setup", "neovim");
  assert.deepEqual(filesIn(folder), ["countersign-binary", ...filesIn(PLUGIN)], "server/src/cli/neovim.rs lists the files");
  await assertWorks(await startNeovim(w, { files: ["a.txt"], plugin: false, env: { PATH: "/usr/bin:/bin" } }));
  w.ok("setup", "neovim", "--remove");
  assert.equal(w.exists(folder), false);

  w.write(`${folder}/mine.lua`, "");
  assert.match(w.run("setup", "neovim").stderr, /was not installed by/);
  assert.equal(w.exists(`${folder}/mine.lua`), true);
});

test("a missing binary, a mismatched one and a wrong setting each say what to do", async (t) => {
  const w = world(t);
  const missing = await startNeovim(w, { ready: false, env: { PATH: "/usr/bin:/bin" } });
  await missing.see("`countersign` is not installed  (:checkhealth countersign)");
  missing.command("checkhealth countersign");
  await missing.see("cargo install");

  const mismatched = await startNeovim(w, { ready: false, init: `require("countersign.client").PROTOCOL = 0` });
  await mismatched.see("versions differ; update the plugin");
  mismatched.command("checkhealth countersign");
  await mismatched.see("countersign setup neovim");

  const mistyped = await startNeovim(w, { init: "vim.g.countersign = { inlined = true }" });
  await mistyped.see("vim.g.countersign.inlined is not a setting");
  mistyped.command("checkhealth countersign");
  await mistyped.see("The server is running");
});

test("a crashed server is started again, with the buffer's unsaved text", async (t) => {
  const w = world(t, { "a.txt": "a\n" });
  // With room for Neovim's own report of the crash.
  const nvim = await startNeovim(w, { files: ["a.txt"], init: "vim.o.cmdheight = 4" });
  nvim.type("ounsaved words");
  nvim.normal();
  await nvim.see("unsaved words");
  const server = () => nvim.lua("vim.api.nvim_get_proc_children(vim.fn.getpid())")[0];
  const crashed = server();
  process.kill(crashed, "SIGKILL");
  await nvim.until(() => server() && server() !== crashed);
  nvim.command("Countersign comment Still here.");
  await nvim.see(/unsaved words.*\n.*\n.*Still here\./);
});

test("it attaches beside another server, leaves K alone, and adds another repository's folder", async (t) => {
  const w = world(t, { "a.txt": "word\n", "../other/b.txt": "b\n", "../other/.git/HEAD": "" });
  const init = `vim.api.nvim_create_user_command("Man", "echo 'manual of ' . <q-args>", { nargs = 1 })
    vim.g.loaded_man = true`;
  const nvim = await startNeovim(w, { files: ["a.txt"], init });
  nvim.type("K");
  await nvim.see("manual of word");
  nvim.command(`lua vim.lsp.start({ name = "other", cmd = { "countersign", "lsp" } })`);
  await nvim.until(() => nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })") === 2);

  w.ok("comment", "add", "b.txt", "--at", "1", "-m", "Over here.", { cwd: "../other" });
  nvim.command("edit ../other/b.txt");
  await nvim.see("┃ Over here.");
  assert.equal(nvim.lua(`#vim.lsp.get_clients({ name = "countersign" })[1].workspace_folders`), 2);
});

test("subcommands and flags complete, each has help, and a wrong one is named", async (t) => {
  const nvim = await startNeovim(world(t));
  nvim.type(":Countersign undo --st\t");
  await nvim.see(":Countersign undo --step");
  nvim.type("s\n");
  await nvim.see("undo has no flag --steps");
  nvim.command("Countersign aprove");
  await nvim.see("there is no subcommand aprove");
  const tags = fs.readFileSync(path.join(PLUGIN, "doc/tags"), "utf8");
  for (const name of nvim.lua(`vim.fn.getcompletion("Countersign ", "cmdline")`)) {
    assert.ok(tags.includes(`:Countersign-${name}\t`), `${name} needs help, and then :helptags neovim/doc`);
  }
});

test("an agent is connected from the menu, which says what is left to do", async (t) => {
  const w = world(t, { "../home/.codex/config.toml": "" });
  const nvim = await startNeovim(w);
  nvim.command("Countersign");
  await nvim.see("Connect an agent…");
  nvim.type(`${nvim.screen().match(/(\d+): Connect/)[1]}\n`);
  // One list follows the other at once, so each is known by its entries.
  for (const entry of ["Codex \\(installed, not connected", "Read afterwards"]) {
    const [, number] = await nvim.see(new RegExp(`^(\\d+): ${entry}[^]*Type number`, "m"));
    nvim.type(`${number}\n`);
  }
  await nvim.until(() => /Codex is set up, but .*Left to do: start Codex, and trust/.test(nvim.screen().replaceAll("\n", "")));
  assert.match(w.read(".codex/hooks.json"), /hook codex/);
  assert.equal(w.ok("mode"), "autopilot");
});

test("with no model, one is picked and its key typed before the goal is asked for", async (t) => {
  const w = world(t);
  const model = await startModel(t, [plan("One", "Two")], { provider: "anthropic" });
  w.env.ANTHROPIC_BASE_URL = model.env.ANTHROPIC_BASE_URL;
  const nvim = await startNeovim(w);
  nvim.command("Countersign build");
  assert.doesNotMatch(await nvim.see("The Builder has no model"), /Start a build|--model/);
  await nvim.choose(/anthropic:\S+ \(needs a key/);
  await nvim.see("ANTHROPIC_API_KEY, for as long as");
  nvim.type(`${KEY}\n`);
  await nvim.answer("Start a build", "Do it");
  assert.equal((await model.request(0)).headers["x-api-key"], KEY);
  assert.match(w.read(`${w.countersignHome}/config.toml`), /^model = "anthropic:/);
  assert.equal(w.run("-rl", KEY, w.base, { program: "grep" }).stdout, "", "the key is kept nowhere");
});
