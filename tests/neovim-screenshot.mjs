// Makes docs/images/neovim.png, from the demo's project: tests/run tests/neovim-screenshot.mjs
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startNeovim } from "./support/neovim.mjs";
import { startCamera } from "./support/screenshot.mjs";
import { repository, world } from "./support/world.mjs";

const demo = path.join(repository, "fixtures/demo");

test("a picture of Neovim", async (t) => {
  const w = world(t);
  fs.cpSync(path.join(demo, "project"), w.root, { recursive: true });
  for (const turn of ["first", "second"]) w.ok("exec", "--", "patch", "--no-backup-if-mismatch", "-p1", "-i", path.join(demo, `${turn}-turn.patch`));
  w.ok("exec", "--", "sh", "-c", "sed -i 's/^TAX_PERCENT = 20/TAX_PERCENT = 21/' invoice.py; echo 'version = 1' > uv.lock");
  w.ok("comment", "add", "customers.py", "--quote", '"regular": 45', "-m", "I only asked for the city. Why 45 days?");
  const init = `vim.o.number, vim.o.ruler, vim.o.showtabline, vim.o.laststatus = true, false, 0, 3 vim.cmd("colorscheme retrobox | hi! link DiagnosticError Statement")`;
  const nvim = await startNeovim(w, { init, columns: 150, rows: 28 });
  await nvim.see("(:Countersign unread)");
  nvim.command("Countersign unread");
  await nvim.see("4 of 4 files left");
  nvim.type("j:\n");
  await nvim.see("Why 45 days?");
  await (await startCamera(t))(nvim, path.join(repository, "docs/images/neovim.png"));
});
