// Real Neovim in a terminal, with this repository's plugin and no other settings.
//
//   const nvim = await startNeovim(w, { files: ["a.txt"] });
//   nvim.command("Countersign comment Too vague.");
//   await nvim.see("Unsent draft");
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import path from "node:path";
import { Terminal } from "./tmux.mjs";
import { repository, tool } from "./world.mjs";

let editors = 0;

/**
 * Starts Neovim in the world `w`, and waits until the server has answered it. Options, beside a terminal's:
 *   files      what to open
 *   version    "nvim" or "nvim-oldest"
 *   init       Lua for its init.lua
 *   plugin     false: leave the installation of the plugin to the test
 *   ready      false: do not wait for the server
 */
export async function startNeovim(w, { files = [], version = "nvim", init = "", plugin = true, ready = true, ...options } = {}) {
  const program = tool(version);
  const name = path.join(w.base, `nvim-${++editors}`);
  const installation = plugin ? `vim.opt.runtimepath:prepend(${JSON.stringify(path.join(repository, "neovim"))})` : "";
  w.write(`${name}.lua`, `${SETTINGS}\n${installation}\n${init}\n`);
  const nvim = new Neovim(w, [program, "-u", `${name}.lua`, "--listen", name, ...files], options);
  Object.assign(nvim, { program, socket: name });
  await nvim.until(() => nvim.lua(ready ? `#vim.lsp.get_clients({ name = "countersign" }) == 1` : "vim.v.vim_did_enter"));
  return nvim;
}

class Neovim extends Terminal {
  /** Types an Ex command. */
  command(line) {
    this.type(`:${line}\n`);
  }

  /** Leaves Insert mode. Unlike Escape, these keys cannot run into the next one and become Alt. */
  normal() {
    this.press("C-\\", "C-n");
  }

  /** Waits until the plugin knows of a decision that waits. Its notice may give way to another message. */
  waiting() {
    return this.until(() => /\d waiting/.test(this.lua(`require("countersign").status()`)));
  }

  /** Picks the entry that matches from the list of `vim.ui.select`. */
  async choose(title) {
    const source = typeof title === "string" ? title.replace(/[^\w\s]/g, "\\$&") : title.source;
    await this.see("Type number");
    const [, number] = await this.see(new RegExp(`^(\\d+): ${source}`, "m"));
    this.type(`${number}\n`);
    await this.gone("Type number");
  }

  /** Asks for code actions with Neovim's own keys, and picks one. */
  async codeAction(title) {
    this.type("gra");
    await this.choose(title);
  }

  /** Waits for the floating prompt with this title, types in it and submits it. */
  async answer(title, text) {
    await this.see(new RegExp(`╭.*${title}`));
    this.type(text);
    this.press("C-s");
    await this.gone(new RegExp(`╭.*${title}`));
  }

  /** The value of a Lua expression. It is for looking: tests act through keys. */
  lua(expression) {
    const call = `luaeval('vim.json.encode({ ${expression.replaceAll("'", "''")} })')`;
    const options = { cwd: this.world.base, env: this.world.env, encoding: "utf8", timeout: 10_000, killSignal: "SIGKILL" };
    const { status, stdout, stderr } = spawnSync(this.program, ["--clean", "--headless", "--server", this.socket, "--remote-expr", call], options);
    assert.equal(status, 0, `Neovim did not evaluate ${expression}: ${stderr}`);
    return JSON.parse(stdout)[0];
  }

  /** The lines of a file's buffer, or of the current one, each with a line feed. */
  text(file) {
    return this.lua(`vim.fn.getbufline(${this.#buffer(file)}, 1, "$")`).map((line) => `${line}\n`).join("");
  }

  modified(file) {
    return this.lua(`vim.bo[${this.#buffer(file)}].modified`);
  }

  /** The current file's name and the cursor's line, as "a.txt:3". */
  place() {
    return this.lua(`vim.fn.expand("%:.") .. ":" .. vim.fn.line(".")`);
  }

  #buffer(file) {
    return file ? `vim.fn.bufnr(${JSON.stringify(this.world.path(file))})` : "vim.fn.bufnr()";
  }
}

const SETTINGS = `
vim.o.swapfile, vim.o.shadafile, vim.o.more, vim.o.termguicolors = false, "NONE", false, true
vim.opt.shortmess:append("I")
`;

/** Proposes new texts ({ path: text, or null to delete }) as one edit, and returns its id. */
export function proposeTexts(w, texts) {
  const patches = Object.entries(texts).map(([file, text]) => {
    const [before, after] = [w.exists(file) ? file : "/dev/null", text === null ? "/dev/null" : file];
    return spawnSync("diff", ["-u", "--label", before, "--label", after, w.path(before), "-"], { input: text ?? "" }).stdout;
  });
  return w.ok("propose", "--no-wait", { input: Buffer.concat(patches) });
}

/** Lines "line 1" to "line N". */
export const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");

/** Has a run write new texts ({ path: text, or null to delete }), which are then unread. */
export function writeTexts(w, texts) {
  const steps = Object.entries(texts).map(([file, text], index) => {
    if (text === null) return `rm '${file}'`;
    w.write(`../text-${index}`, text);
    return `mkdir -p '${path.dirname(file)}' && cat ../text-${index} > '${file}'`;
  });
  w.ok("exec", "--", "sh", "-c", steps.join(" && "));
}
