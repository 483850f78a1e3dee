// The one window that all scenarios share, with its workspace and its model.
import { after, afterEach } from "node:test";
import { site } from "../support/builder.mjs";
import { LOOK, startVSCode } from "../support/vscode.mjs";

/** The model's next replies. */
export const script = [];
export const { w, model, newest, settings } = await site({ after }, {}, [], { otherwise: () => script.shift() ?? { status: 400 } });
export const code = await startVSCode(w, { trust: true, settings: { "[ini]": { "files.trimTrailingWhitespace": true } }, env: { OLLAMA_HOST: "http://127.0.0.1:0" } });
export const { page } = code;

export const TEN = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\n";
export const comments = (file) => w.json("comment", "list", file);
export const holds = (file, text) => w.until(() => w.read(file) === text, () => w.read(file));
export const decided = () => w.until(() => w.json("pending").length === 0);
export const ended = (status) => w.until(() => newest().status === status, () => JSON.stringify(newest()));
export const change = (file, line, from, to) => `--- a/${file}\n+++ b/${file}\n@@ -${line} +${line} @@\n-${from}\n+${to}\n`;
export const twoHunks = (file) => `${change(file, 2, "two", "TWO")}@@ -9 +9 @@\n-nine\n+NINE\n`;
export const propose = (input) => w.ok("propose", "--no-wait", { input });
export const look = () => page.waitForTimeout(LOOK);
export const titleButton = (name) => code.button(name, page.locator(".editor-group-container.active .editor-actions"));

// So that one failure does not cause the next.
afterEach(() => {
  for (const { id, status } of w.json("runs")) if (/ing/.test(status)) w.run("stop", id);
  w.run("keep", "--all");
  for (const { id } of w.json("pending")) w.run("deny", id);
  for (const { id } of [...w.json("comment", "list"), ...w.json("comment", "list", "--resolved")]) w.run("comment", "delete", id);
  script.length = 0;
});

export async function startRun(goal, mode = "Copilot") {
  await code.press("Control+k", "g");
  await code.answer("Start a run", goal);
  await code.pick(mode);
}
