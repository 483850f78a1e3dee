// Real Helix in a terminal, with the settings of docs/helix.md.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { startTerminal } from "./tmux.mjs";
import { repository, tool } from "./world.mjs";

const [, LANGUAGES] = fs.readFileSync(path.join(repository, "docs/helix.md"), "utf8").match(/```toml\n([^]*?)```/);

export function startHelix(w, file) {
  w.write(`${w.home}/.config/helix/languages.toml`, LANGUAGES);
  const helix = startTerminal(w, [tool("helix"), file], { columns: 140 });

  /** The highlighted entry of a menu, which the default theme draws on white. */
  const selected = () => helix.screen({ colours: true }).match(/48;2;255;255;255m\s*(\w[^\p{Cc}]*)/u)?.[1];

  /** Picks a code action. The menu cannot be filtered, so this steps through it. `whileOpen` runs before Enter. */
  async function act(title, whileOpen) {
    helix.type(" a");
    const seen = [await helix.until(selected)];
    while (!seen.at(-1).startsWith(title)) {
      helix.press("Down");
      seen.push(await helix.until(() => selected() !== seen.at(-1) && selected()));
      assert.notEqual(seen.at(-1), seen[0], `no action starts with "${title}": ${seen}`);
    }
    await whileOpen?.();
    helix.press("Enter");
  }

  /** Types in the file that an action has opened, and submits it. */
  async function answer(title, text) {
    await helix.see("Type here");
    helix.type(`i${text}`);
    await helix.see(text);
    helix.press("Escape");
    await helix.see(" NOR ");
    await act(title);
    await helix.gone("prompts/");
  }

  return Object.assign(helix, { act, answer });
}
